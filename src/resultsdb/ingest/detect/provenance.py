"""The columns that say where a result came from, known by their headers alone.

Any other text is left out, as it may hold what nobody meant to share.
"""

import re

from resultsdb.experiment.measures import name_words
from resultsdb.ingest.gather.info import ERROR, is_failure_key
from resultsdb.ingest.plan import ReadingPlan, Use
from resultsdb.ingest.vocabulary import header_key

_COMMIT = re.compile(
    r"(git|code|source|github|mlflowsourcegit)?(commit|revision)(hash|sha|id)?"
    r"|git(sha|hash|rev|branch|tag|describe)|githubsha"
)
_USUAL = re.compile(
    rf"{_COMMIT.pattern}|sha"
    r"|(mlflow|wandb|neptune|comet|clearml|aim|tracker|slurm|slurmarray)?(run|job)(id|uuid)"
    r"|(model|run)?(config|configuration)(file|path|name|id|hash)?|hparams|(hyper)?param(eter)?s"
)
# These explain a failure in a row that failed, and are free text in any other.
_MAY_EXPLAIN = ("message", "msg", "reason", "info", "statusmessage")


def numbered_commits(plan: ReadingPlan) -> ReadingPlan:
    """Before the scores are sought, as a short hash can be all digits, or read `12e4567`."""
    found = (c for c in plan.free() if _COMMIT.fullmatch(header_key(c.name)) and c.is_numeric)
    return plan.marking("info", found, "header")


def usual(plan: ReadingPlan) -> ReadingPlan:
    spare = [
        column
        for column in plan.table.columns
        if not (use := plan.uses.get(column)) or (use.role, use.basis) == ("ignored", "tool")
    ]
    own_id = ["id"] if plan.layout == "Weights & Biases" else []
    facts = [
        column
        for column in spare
        if _USUAL.fullmatch(key := header_key(column.name))
        or key in own_id
        or "version" in name_words(column.name)[-1:]
        or (is_failure_key(column.name) and not column.is_numeric)
    ]
    reasons = [c for c in spare if header_key(c.name) in _MAY_EXPLAIN and not c.is_numeric]
    uses = dict.fromkeys(facts, Use("info", "header"))
    uses |= dict.fromkeys(reasons, Use("info", "header", "in the rows that failed", called=ERROR))
    return plan.changing(uses)
