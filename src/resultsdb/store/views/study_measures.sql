-- One row per measure of a study. direction is higher or lower for the values that are better,
-- or NULL while unknown. kind is quality, cost, training, spread or secondary. A validation
-- score is ranked by default only in a study that has no other measure of quality.

with marked as (
    select
        *,
        direction is not null and kind = 'quality' as is_quality,
        -- The words of a name are split as in `name_words`.
        lower(regexp_replace(name, '([a-z][a-z])([A-Z])', '\1 \2', 'g'))
            ~ '^(.*[[:punct:] ])?(val|valid|validation)([[:punct:] ].*)?$' as is_validation
    from measures
)

select
    studies.name as study,
    marked.name as measure,
    marked.direction,
    marked.statistic,
    marked.kind,
    marked.is_quality and not (
        marked.is_validation
        and bool_or(marked.is_quality and not marked.is_validation) over (partition by studies.id)
    ) as ranked_by_default,
    marked.has_units,
    marked.from_predictions
from marked
join studies on studies.id = marked.study_id
