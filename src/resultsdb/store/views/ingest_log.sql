-- One row per ingested file or frame.

select
    studies.name as study,
    ingests.id as ingest_id,
    ingests.file,
    ingests.checksum,
    ingests.row_count as "rows",
    ingests.ingested_at as "time",
    ingests.layout
from ingests
join studies on studies.id = ingests.study_id
