-- One row per numeric prediction and measure from predictions, with that prediction's error.
-- The ratio measures have no row where the actual is 0.

-- PostgreSQL raises an error where a double overflows or vanishes, so those cases are foreseen.
-- It also works out a column again wherever it is named, so plain_gap spares most rows all that.
with residuals as (
    select
        run_id, split_id, instance_id, ingest_id,
        abs(actual) as actual,
        abs(predicted) as predicted,
        case
            when least(abs(actual), abs(predicted)) < 1 then abs(actual - predicted)
            when abs(actual / 2 - predicted / 2) > 8.988465674311579e307::float8 then 'Infinity'::float8
            else abs(actual - predicted)
        end as gap,
        case
            when least(abs(actual), abs(predicted)) < 1e-100::float8 then null
            when greatest(abs(actual), abs(predicted)) > 1e100::float8 then null
            when abs(actual - predicted) > 1e-6::float8 * abs(actual) then abs(actual - predicted)
        end as plain_gap
    from numeric_predictions
),

-- Values within the default tolerance, 1e-7 of the larger, are equal.
tolerated as (
    select
        run_id, split_id, instance_id, ingest_id, actual, predicted, plain_gap,
        case
            when gap > 1.7976931348623157e308::float8 or greatest(actual, predicted) < 1e-315::float8 then gap
            when gap <= 1e-7::float8 * greatest(actual, predicted) then 0
            else gap
        end as gap
    from residuals
),

ratios as (
    select
        run_id, split_id, instance_id, ingest_id, actual, coalesce(plain_gap, gap) as gap,
        coalesce(plain_gap / actual, case
            when gap is null or gap = 0 then gap
            when actual = 0 or predicted > 1.7976931348623157e308::float8 then 'Infinity'::float8
            when gap > 1.7976931348623157e308::float8 then 1 + predicted / actual
            when gap > least(actual, 1) * 1.7976931348623157e308::float8 then 'Infinity'::float8
            else gap / actual
        end) as over_actual,
        coalesce(plain_gap / predicted, case
            when gap is null or gap = 0 then gap
            when predicted = 0 or predicted > 1.7976931348623157e308::float8 then 'Infinity'::float8
            when gap > 1.7976931348623157e308::float8 then 1 + actual / predicted
            when gap > least(predicted, 1) * 1.7976931348623157e308::float8 then 'Infinity'::float8
            else gap / predicted
        end) as over_predicted
    from tolerated
)

select
    studies.name as study,
    learners.name as learner,
    datasets.name as dataset,
    measures.name as measure,
    datasets.ids_restart,
    datasets.instances_repeat,
    measures.tested_on_id,
    ratios.run_id,
    ratios.split_id,
    ratios.instance_id,
    ratios.ingest_id,
    case measures.key
        when 'mar' then gap
        when 'rmse' then case
            when gap > 1.3407807929942596e154::float8 then 'Infinity'::float8
            when gap < 1.6e-162::float8 then 0
            else gap * gap
        end
        when 'mmer' then over_predicted
        when 'mbre' then greatest(over_actual, over_predicted)
        when 'mibre' then least(over_actual, over_predicted)
        else over_actual
    end as error
from ratios
join runs on runs.id = ratios.run_id
join learners on learners.id = runs.learner_id
join datasets on datasets.id = runs.dataset_id
join studies on studies.id = learners.study_id
join measures on measures.study_id = studies.id and measures.from_predictions
where measures.key in ('mar', 'rmse') or ratios.actual <> 0
