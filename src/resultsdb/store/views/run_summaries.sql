-- One row per run and measure. n counts its scores, failed ones included. The figures cover
-- those with a value, and statistic is the one by which the measure is compared.

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    measures.name as measure,
    summaries.n,
    summaries.n_failed,
    summaries.statistic,
    summaries.mean,
    summaries.median,
    summaries.std
from summaries
join runs on runs.id = summaries.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join measures on measures.id = summaries.measure_id
