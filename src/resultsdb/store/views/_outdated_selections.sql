-- Private, and may change: one row per study that select made, if it or its source has changed
-- since then.

select distinct ingests.study_id
from ingests
join studies on studies.id = ingests.study_id
left join studies as source on source.id = ingests.source_id
where ingests.layout = 'selection' and not coalesce(
    source.revision = ingests.source_revision and studies.revision = ingests.study_revision, false
)
