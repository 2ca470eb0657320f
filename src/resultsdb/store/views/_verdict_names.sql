-- Private, and may change: one row per ranked learner and cell, with the names that the views show.

select
    ranking.study,
    ranking.analysis,
    datasets.name as dataset,
    measures.name as measure,
    learners.name as learner,
    ranking.is_current,
    verdict_counts.wins,
    verdict_counts.ties,
    verdict_counts.losses
from verdict_counts
join _ranking_names as ranking on ranking.analysis_id = verdict_counts.analysis_id
join ranked_cells
    on ranked_cells.analysis_id = verdict_counts.analysis_id and ranked_cells.cell = verdict_counts.cell
join learners on learners.id = verdict_counts.learner_id
join measures on measures.id = ranked_cells.measure_id
left join datasets on datasets.id = ranked_cells.dataset_id
