-- One row per learner and measure of each analysis that `scores --save-as` saved, best first.
-- low and high are the estimate's 95% interval, and NULL where there is no honest one.

select
    ranking.study,
    ranking.analysis,
    measures.name as measure,
    score_rows.aggregate,
    score_rows.rank,
    learners.name as learner,
    score_rows.estimate,
    score_rows.low,
    score_rows.high,
    ranking.is_current
from score_rows
join _ranking_names as ranking on ranking.analysis_id = score_rows.analysis_id
join measures on measures.id = score_rows.measure_id
join learners on learners.id = score_rows.learner_id
order by score_rows.analysis_id, score_rows.line
