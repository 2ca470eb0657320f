-- One row per score, including those derived from predictions. A failed score is NULL.
-- For mdmre and pred25 from predictions, value is the MRE that they are tested on.

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    cases.name as case_label,
    measures.name as measure,
    scores.value,
    scores.ingest_id
from scores
join runs on runs.id = scores.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join measures on measures.tested_on_id = scores.measure_id
join cases on cases.id = scores.case_id
