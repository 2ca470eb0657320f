-- One row per verdict, from each side. dataset is NULL where learners are compared across
-- datasets. w_plus sums the ranks where learner has the larger value. effect_size is the
-- rank-biserial correlation, positive where learner is better. test is NULL where one is missing.
-- The paired t-test has no ranks. Its effect_size is the mean difference over their root mean square.

-- Names are joined first, so that a filter on them narrows the pairs before any test is read.
with pairs as (
    select
        ranking.study, ranking.analysis, ranking.is_current, ranking.alpha, ranking.min_effect,
        datasets.name as dataset, measures.name as measure,
        learners.name as learner, opponents.name as opponent,
        own.analysis_id, own.cell, ranked_cells.larger_is_better,
        ranked_cells.slot, ranked_cells.zeros, ranked_cells.test, ranked_cells.unpaired_test,
        ranked_cells.enough_cases, ranked_cells.enough_unpaired,
        own.tested_run_id as own_id, other.tested_run_id as other_id,
        -- A pair is stored once, with the later tested run first.
        greatest(own.tested_run_id, other.tested_run_id) as later_id,
        least(own.tested_run_id, other.tested_run_id) as earlier_id,
        own.tested_run_id > other.tested_run_id as is_first,
        case
            when own.tested_run_id > other.tested_run_id then own.learner_id else other.learner_id
        end as later_learner_id,
        own.statistic, other.statistic as opponent_statistic
    from verdict_counts as own
    join learners on learners.id = own.learner_id
    join verdict_counts as other
        on other.analysis_id = own.analysis_id
        and other.cell = own.cell
        and other.learner_id <> own.learner_id
    join learners as opponents on opponents.id = other.learner_id
    join _ranking_names as ranking on ranking.analysis_id = own.analysis_id
    join ranked_cells on ranked_cells.analysis_id = own.analysis_id and ranked_cells.cell = own.cell
    join measures on measures.id = ranked_cells.measure_id
    left join datasets on datasets.id = ranked_cells.dataset_id
    where ranking.baseline_id is null or ranking.baseline_id in (own.learner_id, other.learner_id)
),

-- A missing learner has no tested run, and so no test.
evidence as (
    select
        study, analysis, is_current, dataset, measure, learner, opponent,
        alpha, min_effect, larger_is_better, is_first, n, n_nonzero, tests.p_value,
        coalesce(adjusted.p_adjusted, tests.p_value) as p_adjusted,
        case when n_larger > 0 then unpaired_test when n_larger = 0 then test end as test,
        case when n_larger > 0 then enough_unpaired else enough_cases end as enough_cases,
        cast(twice_w_plus as double precision) / 2 as first_ranks,
        cast(
            case
                when n_larger > 0 then 2 * cast(n as bigint) * n_larger
                -- With no ranks, twice 2^40 is split between the sides to give the effect size.
                when test = 'paired-t' then least(n_nonzero, 1) * 2199023255552
                when zeros = 'drop' then cast(n_nonzero as bigint) * (n_nonzero + 1)
                when zeros = 'pratt' then cast(n_nonzero as bigint) * (2 * n - n_nonzero + 1)
                else cast(n as bigint) * (n + 1)
            end - twice_w_plus as double precision
        ) / 2 as second_ranks,
        case
            when is_first then ((cast(winners as integer) >> (2 * pairs.slot)) & 3) - 1
            when not is_first then 1 - ((cast(winners as integer) >> (2 * pairs.slot)) & 3)
            when own_id is not null then 1
            when other_id is not null then -1
            else 0
        end as winner,
        case
            when ragged.first_id is null then statistic
            when is_first then first_statistic
            else second_statistic
        end as statistic,
        case
            when ragged.first_id is null then opponent_statistic
            when is_first then second_statistic
            else first_statistic
        end as opponent_statistic
    from pairs
    left join pair_tests as tests
        on tests.first_id = later_id
        and tests.second_id = earlier_id
        and tests.first_learner_id = later_learner_id
    left join pair_statistics as ragged
        on ragged.first_id = later_id and ragged.second_id = earlier_id and ragged.slot = pairs.slot
    left join adjusted_p_values as adjusted
        on adjusted.analysis_id = pairs.analysis_id
        and adjusted.cell = pairs.cell
        and adjusted.p_value = tests.p_value
    -- Across datasets, two learners that share none are not compared.
    where dataset is not null or n > 0
),

measured as (
    select
        study, analysis, is_current, dataset, measure, learner, opponent, test,
        alpha, min_effect, enough_cases, n, n_nonzero, p_value, p_adjusted,
        winner, statistic, opponent_statistic,
        case when is_first then first_ranks else second_ranks end as w_plus,
        case when is_first then second_ranks else first_ranks end as w_minus,
        case
            when is_first = larger_is_better then first_ranks - second_ranks
            else second_ranks - first_ranks
        end / nullif(first_ranks + second_ranks, 0) as effect_size
    from evidence
),

judged as (
    select
        study, analysis, is_current, dataset, measure, learner, opponent,
        n, n_nonzero, w_plus, w_minus, p_value, p_adjusted, effect_size,
        winner, statistic, opponent_statistic, test,
        case
            when n is null then 'missing'
            when p_adjusted < alpha and winner = 0 then 'equal_statistic'
            when p_adjusted < alpha and abs(effect_size) < min_effect then 'negligible_effect'
            when p_adjusted < alpha then 'significant'
            when n > 0 and n_nonzero = 0 then 'identical'
            when n_nonzero < enough_cases then 'too_few_cases'
            else 'not_significant'
        end as reason
    from measured
)

select
    study,
    analysis,
    dataset,
    measure,
    learner,
    opponent,
    case
        when reason not in ('significant', 'missing') or winner = 0 then 'tie'
        when winner > 0 then 'win'
        else 'loss'
    end as outcome,
    reason,
    n,
    n_nonzero,
    case when test <> 'paired-t' then w_plus end as w_plus,
    case when test <> 'paired-t' then w_minus end as w_minus,
    p_value,
    p_adjusted,
    statistic,
    opponent_statistic,
    effect_size,
    reason = 'significant' and winner * effect_size < 0 as ranks_disagree,
    is_current,
    test
from judged
