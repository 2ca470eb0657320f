-- One row per learner of each stored leaderboard that differed from the one before, oldest first.
-- computed_at tells the snapshots apart. Compare ranks only where the method is the same.

select
    studies.name as study,
    saved_analyses.name as analysis,
    snapshot_rows.rank,
    learners.name as learner,
    snapshot_rows.wins,
    snapshot_rows.ties,
    snapshot_rows.losses,
    snapshot_rows.possible,
    snapshot_rows.loss_pct,
    snapshot_rows.missing,
    snapshot_rows.mean_rank,
    coalesce(ranking.is_current and stored.across is not null and snapshots.id = latest.id, false)
        as is_current,
    snapshot_rows.failed,
    snapshot_rows.score,
    snapshots.computed_at,
    ingests.id as last_ingest_id,
    snapshots.method
from snapshot_rows
join snapshots on snapshots.id = snapshot_rows.snapshot_id
join (select analysis_id, max(id) as id from snapshots group by analysis_id) as latest
    on latest.analysis_id = snapshots.analysis_id
join saved_analyses on saved_analyses.id = snapshots.analysis_id
join studies on studies.id = saved_analyses.study_id
join learners on learners.id = snapshot_rows.learner_id
left join ingests on ingests.id = snapshots.last_ingest_id
left join rankings as stored on stored.analysis_id = snapshots.analysis_id
left join _ranking_names as ranking on ranking.analysis_id = snapshots.analysis_id
order by snapshots.id, snapshot_rows.line
