-- One row per learner and analysis, best first. loss_pct is 100 * losses / possible. An
-- unranked learner comes last and has only missing, the counted cells it has no result in.

select
    ranking.study,
    ranking.analysis,
    places.rank,
    learners.name as learner,
    places.wins,
    places.ties,
    places.losses,
    places.possible,
    places.loss_pct,
    places.missing,
    places.mean_rank,
    ranking.is_current
from places
join _ranking_names as ranking on ranking.analysis_id = places.analysis_id
join learners on learners.id = places.learner_id
order by places.analysis_id, places.line
