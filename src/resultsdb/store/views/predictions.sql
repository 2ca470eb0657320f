-- One row per prediction. Numbers are in actual and predicted, class labels in actual_class
-- and predicted_class. A failed prediction is NULL.

with both_kinds as (
    select
        run_id, split_id, instance_id, ingest_id, actual, predicted,
        cast(null as integer) as actual_class_id, cast(null as integer) as predicted_class_id
    from numeric_predictions
    union all
    select
        run_id, split_id, instance_id, ingest_id,
        cast(null as double precision), cast(null as double precision), actual, predicted
    from class_predictions
)

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    case
        when datasets.ids_restart and splits.name <> ''
            then splits.name || ', instance=' || instances.name
        else instances.name
    end as case_label,
    nullif(splits.name, '') as split,
    both_kinds.actual,
    both_kinds.predicted,
    instances.name as instance,
    actual_classes.name as actual_class,
    predicted_classes.name as predicted_class,
    both_kinds.ingest_id
from both_kinds
join runs on runs.id = both_kinds.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join cases as splits on splits.id = both_kinds.split_id
join cases as instances on instances.id = both_kinds.instance_id
left join classes as actual_classes on actual_classes.id = both_kinds.actual_class_id
left join classes as predicted_classes on predicted_classes.id = both_kinds.predicted_class_id
