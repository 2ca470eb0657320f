"""Optuna's trials."""

import re

from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.read.categoricals import names_of, renamed
from resultsdb.ingest.tools.shared import with_settings

_VALUE = re.compile("values?(?:_(.+))?", re.I)


def optuna(plan: Plan) -> Plan | None:
    """`trials_dataframe`: each trial is a learner."""
    number = plan.column("number")
    if not (number and plan.has_columns("state", "datetimestart")):
        return None
    plan = plan.tool("Optuna trials", case=[])
    if "learner" not in plan.settled:
        study = f"{plan.names['learner']} " if "learner" in plan.names else ""
        trials = plan.table.names(number, "trial")
        names = renamed(trials, [f"{study}trial {name}" for name in names_of(trials)])
        plan = plan.deriving("learner", names, [number])
    plan = with_settings(plan, "params_")
    matches = {column: _VALUE.fullmatch(column.name) for column in plan.free()}
    values = {column: match[1] or "value" for column, match in matches.items() if match}
    given = plan.names.get("measure") or next(iter(plan.options.directed), None)
    measures = dict.fromkeys(values, given) if given and len(values) == 1 else values
    return plan.measuring(measures)
