-- One row per learner and analysis, best first. loss_pct is 100 * losses / possible. An
-- unranked learner comes last and has only missing, the counted cells it has no result in, and
-- failed, its failed or absent cases. score is its mean, if one bounded measure is ranked.

select
    ranking.study,
    ranking.analysis,
    leaderboard_rows.rank,
    learners.name as learner,
    leaderboard_rows.wins,
    leaderboard_rows.ties,
    leaderboard_rows.losses,
    leaderboard_rows.possible,
    leaderboard_rows.loss_pct,
    leaderboard_rows.missing,
    leaderboard_rows.mean_rank,
    ranking.is_current,
    leaderboard_rows.failed,
    leaderboard_rows.score
from leaderboard_rows
join _ranking_names as ranking on ranking.analysis_id = leaderboard_rows.analysis_id
join learners on learners.id = leaderboard_rows.learner_id
order by leaderboard_rows.analysis_id, leaderboard_rows.line
