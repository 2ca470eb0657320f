-- Private, and may change: one row per cached ranking, with the names that the views show.

select
    rankings.analysis_id,
    studies.name as study,
    saved_analyses.name as analysis,
    rankings.revision = studies.revision and rankings.rules_version = {rules_version}
        and studies.id not in (select study_id from _outdated_selections) as is_current,
    rankings.alpha,
    rankings.min_effect,
    rankings.baseline_id
from rankings
join saved_analyses on saved_analyses.id = rankings.analysis_id
join studies on studies.id = saved_analyses.study_id
