-- One row per fact about a run or a case, such as a commit or why it failed. case_label is NULL
-- for a whole run. Join on ingest_id to find the scores that a fact came with.

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    cases.name as case_label,
    info.key,
    info.value,
    info.ingest_id
from info
join runs on runs.id = info.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
left join cases on cases.id = info.case_id
where info.is_repeat is not true
