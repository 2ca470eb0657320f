"""Weka's Experimenter."""

import hashlib
import re
from collections.abc import Sequence

from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.detect.long import score_blocks
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.vocabulary import header_key
from resultsdb.ingest.labels import combine, renamed
from resultsdb.ingest.readers.arff import unescape
from resultsdb.measures import word_set

# Most other columns restate these, and would count twice in a ranking. --measure reads any.
_MEASURES = word_set("""
    percentcorrect kappastatistic meanabsoluteerror rootmeansquarederror correlationcoefficient
    irprecision irrecall fmeasure matthewscorrelation areaunderroc areaunderprc elapsedtimetraining
    elapsedtimetesting serializedmodelsize
""")
_PACKAGE = re.compile(r"\bweka\.(?:[a-z]\w*\.)+")
_SHORT = 40


def read_weka(roles: Roles) -> Reading | None:
    if not roles.has_columns("keydataset", "keyscheme", "keyschemeoptions"):
        return None
    roles.prefer("case", "keyrun", "keyfold")
    if roles.prefer("dataset", "keydataset") and roles.find("dataset"):
        names = roles.labels("dataset")
        roles.derive("dataset", renamed(names, [_unquoted(name) for name in names.names]))
    tags: dict[str, dict[str, str]] = {}

    def learner(cells: Sequence[str]) -> str:
        algorithm, settings = (_PACKAGE.sub("", _unquoted(cell)) for cell in cells)
        name = _shortened(f"{algorithm} {settings}".strip())
        tags[name] = {"scheme": algorithm} | ({"options": settings} if settings else {})
        return name

    if roles.prefer("learner", "keyscheme", "keyschemeoptions") and len(roles.find("learner")) == 2:
        scheme, options = roles.find("learner")
        parts = [roles.table.names(scheme, "learner"), options.text()]
        roles.derive("learner", combine(parts, learner))
    measures = {c: c.name for c in roles.free() if header_key(c.name) in _MEASURES}
    return Reading("Weka Experimenter", score_blocks(roles, measures), tags=tags)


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
