"""Ray Tune's table of results: `get_dataframe`, or a trial's `progress.csv`."""

import re

from resultsdb.ingest.infer.keys import usual
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.tools.shared import with_settings
from resultsdb.ingest.vocabulary import is_unnamed, looks_like_setting

_BOOKKEEPING = re.compile(
    r"pid|node_ip|trial_name|experiment_tag|training_iteration|time_this_iter_s|\w+_since_restore"
)


def ray_tune(plan: Plan) -> Plan | None:
    """Each trial is a learner, and its configuration gives its tags."""
    if not plan.has_columns("trialid", "trainingiteration", "timetotals"):
        return None
    plan = usual(plan.tool("Ray Tune", learner="trialid", case=[]), "dataset")
    plan = with_settings(plan, "config/")
    plan = plan.marking(
        "ignored", [column for column in plan.free() if _BOOKKEEPING.fullmatch(column.name)], "tool"
    )
    measures = [
        column
        for column in plan.free()
        if column.is_numeric and not (is_unnamed(column.name) or looks_like_setting(column.name))
    ]
    return plan.measuring({column: column.name for column in measures})
