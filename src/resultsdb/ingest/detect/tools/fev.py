"""Summaries from the forecast evaluation library fev."""

from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.detect.long import score_blocks
from resultsdb.ingest.detect.roles import Roles
from resultsdb.measures import MeasureSpec, describe

# The scaled and the mean quantile loss, whose names mean other things elsewhere.
_SPECS = {"SQL": MeasureSpec("lower"), "MQL": MeasureSpec("lower", has_units=True)}


def read_fev(roles: Roles) -> Reading | None:
    if not roles.has_columns("evalmetric", "testerror", "horizon"):
        return None
    roles.prefer("learner", "modelname")
    names = ("taskname", "datasetname", "datasetconfig")
    roles.prefer("dataset", *[key for key in names if roles.column(key)][:1])
    roles.prefer("case")
    specs = {c: _SPECS.get(c.name.upper()) or describe(c.name) for c in roles.free()}
    known = [column for column, spec in specs.items() if spec.direction]
    if sum(specs[column].kind == "quality" for column in known) > 1:
        known = [column for column in known if column is not roles.column("testerror")]  # a copy
    measures = {c: c.name for c in known if c.sample or specs[c].kind == "quality"}
    blocks = score_blocks(roles, measures)
    own = {b.column.lower(): _SPECS[b.column.upper()] for b in blocks if b.column.upper() in _SPECS}
    return Reading("fev", blocks, measures=own)
