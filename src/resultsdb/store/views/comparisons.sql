-- One row per verdict, from each side. dataset is NULL where learners are compared across
-- datasets. w_plus sums the ranks where learner has the larger value. effect_size is the
-- rank-biserial correlation, positive where learner is better.

with meetings as not materialized (
    select
        own.analysis_id, own.cell, own.learner_id, other.learner_id as opponent_id,
        own.entrant_id as own_id, other.entrant_id as other_id,
        own.statistic, other.statistic as opponent_statistic
    from standings as own
    join standings as other
        on other.analysis_id = own.analysis_id
        and other.cell = own.cell
        and other.learner_id <> own.learner_id
),

tests as not materialized (
    select
        pair_tests.first_id, pair_tests.second_id, n, n_nonzero, p_value,
        cast(twice_w_plus as double precision) / 2 as w_plus,
        cast(twice_w_minus as double precision) / 2 as w_minus,
        winner, ranks_disagree, first_statistic, second_statistic,
        pair_statistics.first_id is not null as cases_differ
    from pair_tests
    left join pair_statistics
        on pair_statistics.first_id = pair_tests.first_id
        and pair_statistics.second_id = pair_tests.second_id
),

-- A pair is stored once, so it is read once from each side. A missing learner has no test.
evidence as (
    select
        analysis_id, cell, learner_id, opponent_id,
        n, n_nonzero, w_plus, w_minus, p_value, winner, ranks_disagree,
        case when cases_differ then first_statistic else statistic end as statistic,
        case when cases_differ then second_statistic else opponent_statistic end
            as opponent_statistic
    from meetings
    join tests on first_id = own_id and second_id = other_id
    union all
    select
        analysis_id, cell, learner_id, opponent_id,
        n, n_nonzero, w_minus, w_plus, p_value, -winner, ranks_disagree,
        case when cases_differ then second_statistic else statistic end,
        case when cases_differ then first_statistic else opponent_statistic end
    from meetings
    join tests on first_id = other_id and second_id = own_id
    union all
    select
        analysis_id, cell, learner_id, opponent_id,
        null, null, null, null, null, cast(case when other_id is null then 0 else -1 end as smallint),
        false, statistic, opponent_statistic
    from meetings
    where own_id is null
    union all
    select
        analysis_id, cell, learner_id, opponent_id,
        null, null, null, null, null, cast(1 as smallint), false, statistic, opponent_statistic
    from meetings
    where own_id is not null and other_id is null
),

measured as (
    select
        ranking.study, ranking.analysis, ranking.is_current, ranking.alpha, ranking.min_effect,
        ranked_cells.dataset_id, ranked_cells.measure_id, ranked_cells.enough_cases,
        learner_id, opponent_id, n, n_nonzero, w_plus, w_minus, evidence.p_value,
        winner, ranks_disagree, statistic, opponent_statistic,
        coalesce(adjusted_p_values.p_adjusted, evidence.p_value) as p_adjusted,
        case when larger_is_better then w_plus - w_minus else w_minus - w_plus end
            / nullif(w_plus + w_minus, 0) as effect_size
    from evidence
    join _ranking_names as ranking on ranking.analysis_id = evidence.analysis_id
    join ranked_cells
        on ranked_cells.analysis_id = evidence.analysis_id and ranked_cells.cell = evidence.cell
    left join adjusted_p_values
        on adjusted_p_values.analysis_id = evidence.analysis_id
        and adjusted_p_values.cell = evidence.cell
        and adjusted_p_values.p_value = evidence.p_value
    where coalesce(ranking.baseline_id, learner_id) in (learner_id, opponent_id)
        -- Across datasets, two learners that share none are not compared.
        and (ranked_cells.dataset_id is not null or n > 0)
),

judged as (
    select
        study, analysis, is_current, dataset_id, measure_id, learner_id, opponent_id,
        n, n_nonzero, w_plus, w_minus, p_value, p_adjusted, effect_size,
        winner, ranks_disagree, statistic, opponent_statistic,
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
    datasets.name as dataset,
    measures.name as measure,
    learners.name as learner,
    opponents.name as opponent,
    case
        when reason not in ('significant', 'missing') or winner = 0 then 'tie'
        when winner > 0 then 'win'
        else 'loss'
    end as outcome,
    reason,
    n,
    n_nonzero,
    w_plus,
    w_minus,
    p_value,
    p_adjusted,
    judged.statistic,
    opponent_statistic,
    effect_size,
    ranks_disagree and reason = 'significant' as ranks_disagree,
    is_current
from judged
join learners on learners.id = judged.learner_id
join learners as opponents on opponents.id = judged.opponent_id
join measures on measures.id = judged.measure_id
left join datasets on datasets.id = judged.dataset_id
