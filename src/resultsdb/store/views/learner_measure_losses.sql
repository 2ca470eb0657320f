-- One row per ranked learner, measure and analysis, summed over the datasets.

select
    study,
    analysis,
    learner,
    measure,
    cast(sum(wins) as bigint) as wins,
    cast(sum(ties) as bigint) as ties,
    cast(sum(losses) as bigint) as losses,
    cast(sum(wins + ties + losses) as bigint) as possible,
    cast(100 * sum(losses) as double precision) / nullif(sum(wins + ties + losses), 0) as loss_pct,
    is_current
from _verdict_names
group by study, analysis, learner, measure, is_current
