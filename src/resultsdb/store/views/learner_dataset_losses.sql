-- One row per ranked learner, dataset and analysis, summed over the measures. No rows where
-- learners are compared across datasets.

select
    study,
    analysis,
    learner,
    dataset,
    cast(sum(wins) as bigint) as wins,
    cast(sum(ties) as bigint) as ties,
    cast(sum(losses) as bigint) as losses,
    cast(sum(wins + ties + losses) as bigint) as possible,
    cast(100 * sum(losses) as double precision) / nullif(sum(wins + ties + losses), 0) as loss_pct,
    is_current
from _verdict_names
where dataset is not null
group by study, analysis, learner, dataset, is_current
