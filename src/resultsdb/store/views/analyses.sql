-- One row per analysis, with the settings of its last ranking. is_current is false once the
-- study has changed since then, or the one that it was selected from. problem says why there is
-- no ranking, if there is none.

select
    studies.name as study,
    saved_analyses.name as analysis,
    rankings.test,
    rankings.alpha,
    rankings.correction,
    rankings.across,
    rankings.missing,
    rankings.tolerance,
    rankings.computed_at,
    coalesce(rankings.revision = studies.revision and rankings.rules_version = {rules_version}, false)
        and studies.id not in (select study_id from _outdated_selections) as is_current,
    saved_analyses.settings,
    rankings.problem
from saved_analyses
join studies on studies.id = saved_analyses.study_id
left join rankings on rankings.analysis_id = saved_analyses.id
