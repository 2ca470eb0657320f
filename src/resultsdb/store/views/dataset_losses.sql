-- One row per dataset and analysis: the losses of all learners there. n_cases is the largest
-- number of usual cases among its measures. No rows where learners are compared across datasets.

with totals as (
    select
        analysis_id,
        dataset_id,
        max(n_cases) as n_cases,
        cast(sum(losses) as bigint) as losses,
        cast(sum(possible) as bigint) as possible
    from ranked_cells
    group by analysis_id, dataset_id
)

select
    ranking.study,
    ranking.analysis,
    datasets.name as dataset,
    totals.n_cases,
    totals.losses,
    totals.possible,
    cast(100 * totals.losses as double precision) / nullif(totals.possible, 0) as loss_pct,
    ranking.is_current
from totals
join _ranking_names as ranking on ranking.analysis_id = totals.analysis_id
join datasets on datasets.id = totals.dataset_id
