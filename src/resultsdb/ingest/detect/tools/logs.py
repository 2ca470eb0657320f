"""The table that was made of a harness's logs. Its reader has left nothing to guess."""

from resultsdb.ingest.detect import keys, rows, scores
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import ReadingPlan
from resultsdb.ingest.readers.logs import LogTable


def plan_logs(table: LogTable, options: ReadOptions) -> ReadingPlan:
    plan = keys.stated(table, options, None, {}).tool(
        table.tool,
        learner="learner",
        dataset="dataset",
        case="case",
        measure="measure",
        score="value",
    )
    plan = plan.having(measures=table.measures, tags=table.tags, dataset_tags=table.dataset_tags)
    plan = rows.chosen(plan.designing(bare=table.part))
    return plan if plan.reads_nothing else scores.wanted(plan)
