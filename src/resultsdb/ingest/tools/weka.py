"""Weka's Experimenter."""

import hashlib
import re

from resultsdb.experiment.credentials import masked
from resultsdb.experiment.measures import word_set
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.read.arff import unescape
from resultsdb.ingest.read.categoricals import combined, names_of, renamed

# Most other columns restate these, and would count twice in a ranking. --measure reads any.
_MEASURES = word_set("""
    percentcorrect kappastatistic meanabsoluteerror rootmeansquarederror correlationcoefficient
    elapsedtimetraining elapsedtimetesting serializedmodelsize
""")
# These are the first class's alone, so their weighted averages over all classes take their place.
_OF_ONE_CLASS = word_set(
    "irprecision irrecall fmeasure matthewscorrelation areaunderroc areaunderprc"
)
_PACKAGE = re.compile(r"\bweka\.(?:[a-z]\w*\.)+")
_SHORT = 40


def experimenter(plan: Plan) -> Plan | None:
    dataset, scheme, options = map(plan.column, ("keydataset", "keyscheme", "keyschemeoptions"))
    if not (dataset and scheme and options):
        return None
    plan = plan.tool("Weka Experimenter", case=["keyrun", "keyfold"])
    if "dataset" not in plan.settled:
        names = plan.table.names(dataset, "dataset")
        plan = plan.deriving(
            "dataset", renamed(names, list(map(_unquoted, names_of(names)))), [dataset]
        )
    if "learner" not in plan.settled:
        parts = [
            renamed(text, [masked(_PACKAGE.sub("", _unquoted(cell))) for cell in names_of(text)])
            for text in (plan.table.names(scheme, "learner"), plan.table.text(options))
        ]
        learner = combined(parts, lambda names: _shortened(" ".join(names).strip()))
        plan = plan.deriving("learner", learner, [scheme, options])
        for key, labels in zip(("scheme", "options"), parts, strict=True):
            plan = plan.deriving("learner tag", labels, called=key)
    weighted = {
        key if not plan.column(f"weightedavg{key}") else f"weightedavg{key}"
        for key in _OF_ONE_CLASS
    }
    measures = [column for column in plan.free() if column.key in _MEASURES | weighted]
    plan = plan.having(sizes=("numberoftraininginstances", "numberoftestinginstances"))
    return plan.measuring({column: column.name for column in measures})


def _unquoted(cell: str) -> str:
    """Weka's own quotes survive a trip through a spreadsheet or pandas."""
    text = cell.strip().replace("\0", "")
    return unescape(text[1:-1]).strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


def _shortened(name: str) -> str:
    """A digest keeps long settings apart, whichever learners are read with them."""
    if len(name) <= _SHORT:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{name[: _SHORT - 8].rpartition(' ')[0] or name[: _SHORT - 8]} #{digest}"
