-- One row per score that --replace overwrote or --replace-runs dropped, as results showed it.
-- ingest_id brought it, and replaced_by is the ingest that took its place.

with labelled as (
    select
        id, name, instance, fold, repeat, seed,
        case when coalesce(instance, fold, repeat, seed) is null then nullif(name, '') end as bare
    from cases
)

-- Only the error of a numeric prediction has a split, and its case is then its instance.
select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    case
        when splits.name <> '' then splits.name || ', instance=' || labelled.name
        else labelled.name
    end as case_label,
    measures.name as measure,
    overwritten.value,
    overwritten.ingest_id,
    case
        when overwritten.split_id is not null then labelled.name
        else coalesce(labelled.instance, case part when 'instance' then labelled.bare end)
    end as instance,
    coalesce(splits.fold, labelled.fold, case part when 'fold' then labelled.bare end) as fold,
    coalesce(splits.repeat, labelled.repeat, case part when 'repeat' then labelled.bare end) as repeat,
    coalesce(splits.seed, labelled.seed, case part when 'seed' then labelled.bare end) as seed,
    overwritten.replaced_by
from overwritten_scores as overwritten
join ingests on ingests.id = overwritten.replaced_by
join runs on runs.id = overwritten.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join measures on measures.id = overwritten.measure_id
join labelled on labelled.id = overwritten.case_id
left join cases as splits
    on splits.id = overwritten.split_id and (datasets.ids_restart or datasets.instances_repeat)
left join bare_labels
    on bare_labels.dataset_id = datasets.id and bare_labels.measure_id = measures.id
where overwritten.replaced_by <> overwritten.ingest_id and ingests.mode is distinct from 'add'
