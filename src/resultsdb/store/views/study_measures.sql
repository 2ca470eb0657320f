-- One row per measure of a study. direction is higher or lower for the values that are better,
-- or NULL while unknown. kind is quality, cost, training, spread or secondary.

select
    studies.name as study,
    measures.name as measure,
    measures.direction,
    measures.statistic,
    measures.kind,
    measures.direction is not null and measures.kind = 'quality' as ranked_by_default,
    measures.has_units,
    measures.from_predictions
from measures
join studies on studies.id = measures.study_id
