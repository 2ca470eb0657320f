-- One row per score, including those derived from predictions. A failed score is NULL.
-- For mdmre and pred25 from predictions, value is the MRE that they are tested on.
-- For rmse, it is the squared residual.
-- instance, fold, repeat and seed are the parts of the case, and NULL where it has none.

with labelled as (
    select
        id, name, instance, fold, repeat, seed,
        case when coalesce(instance, fold, repeat, seed) is null then nullif(name, '') end as bare
    from cases
),

-- An instance that is predicted in several splits has the mean of its errors.
pooled as (
    select
        study, learner, dataset, measure, tested_on_id, run_id, instance_id,
        max(ingest_id) as ingest_id,
        case
            when count(error) < count(*) then null
            when min(error) = max(error) or max(error) < 1e-315::float8 then max(error)
            -- PostgreSQL's sum raises an error on overflow.
            when max(error) < 1e290::float8
                then sum(least(error, 1e290::float8)) / count(*)
            else sum(greatest(error, 1) / 4294967296) / count(*) * 4294967296
        end as error
    from _errors
    where instances_repeat
    group by study, learner, dataset, measure, tested_on_id, run_id, instance_id
)

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    labelled.name as case_label,
    measures.name as measure,
    case when amended_scores.run_id is null then scores.value else amended_scores.value end as value,
    scores.ingest_id,
    coalesce(labelled.instance, case part when 'instance' then labelled.bare end) as instance,
    coalesce(labelled.fold, case part when 'fold' then labelled.bare end) as fold,
    coalesce(labelled.repeat, case part when 'repeat' then labelled.bare end) as repeat,
    coalesce(labelled.seed, case part when 'seed' then labelled.bare end) as seed
from scores
join runs on runs.id = scores.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join measures on measures.id = scores.measure_id
join labelled on labelled.id = scores.case_id
left join bare_labels
    on bare_labels.dataset_id = datasets.id and bare_labels.measure_id = measures.id
left join amended_scores
    on amended_scores.run_id = scores.run_id
    and amended_scores.measure_id = scores.measure_id
    and amended_scores.case_id = scores.case_id

union all

select
    _errors.study,
    _errors.learner,
    _errors.dataset,
    case
        when _errors.ids_restart and splits.name <> ''
            then splits.name || ', instance=' || instances.name
        else instances.name
    end,
    _errors.measure,
    _errors.error,
    _errors.ingest_id,
    instances.name,
    case when _errors.ids_restart then splits.fold end,
    case when _errors.ids_restart then splits.repeat end,
    case when _errors.ids_restart then splits.seed end
from _errors
join cases as splits on splits.id = _errors.split_id
join cases as instances on instances.id = _errors.instance_id
where not _errors.instances_repeat

union all

select
    pooled.study,
    pooled.learner,
    pooled.dataset,
    instances.name,
    pooled.measure,
    case when amended_scores.run_id is null then pooled.error end,
    pooled.ingest_id,
    instances.name,
    null,
    null,
    null
from pooled
join cases as instances on instances.id = pooled.instance_id
left join amended_scores
    on amended_scores.run_id = pooled.run_id
    and amended_scores.measure_id = pooled.tested_on_id
    and amended_scores.case_id = pooled.instance_id
