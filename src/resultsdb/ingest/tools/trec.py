"""What trec_eval and ir_measures print: a line for each query and measure, with no header."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.numerals import is_result, parse_number
from resultsdb.ingest.read.text import lines_of
from resultsdb.ingest.tools.log import CaseScores, Log
from resultsdb.ingest.tools.log_files import read_text
from resultsdb.ingest.vocabulary import is_summary_word, is_usual_header

_ALL = "all"
_PARAMETERS = r"(_[\d.,=-]+|(\(.*\))?(@[\d.]+)?)"
_RANKED = re.compile(
    r"(map|map_cut|bpref|Bpref|Rprec|recip_rank|P|R|recall|infAP|ndcg|ndcg_cut|ndcg_rel|Rndcg"
    r"|11pt_avg|binG|G|success|Success|utility|rbp|RBP|set_(P|recall|map|F)|Set(P|R|F|AP)|AP|RR"
    r"|nDCG|n?ERR(_IA)?|alpha_n?DCG|n?NRBP|A?P_IA|StRecall|Compat|BPM|INS[TQ]|SDCG|NERR\d+)"
    + _PARAMETERS
)
# Points of a curve, which would outvote the rest, and variants of the measures above.
_SECONDARY = re.compile(
    r"(iprec_at_recall|IPrec|Rprec_mult|(set_)?relative_P|gm_map|gm_bpref|Judged)" + _PARAMETERS
)
_NO_SCORE = re.compile(
    r"runid|(relstring|num_\w+|Num(Q|Rel|Ret|RelRet)|unj|rbp_resid)" + _PARAMETERS
)
_ROUNDING = 1.001e-4  # each query's score, and their mean, is printed to four places
_SNIFFED_LINES = 20
_JSON_KEYS = ("query_id", "measure", "value")


def is_trec(path: Path, head: str) -> bool:
    lines = head.splitlines()[:_SNIFFED_LINES]
    if len(head) > 2_000 and len(lines) < _SNIFFED_LINES:
        lines = lines[:-1]  # it may be cut
    every = list(map(_cells, lines))
    start = _titles(every)
    rows = list(filter(None, every[start:]))
    if set(map(len, rows)) != {3}:
        return False
    at = _measure_column(rows)
    is_known = 2 * sum(_is_measure(row[at]) for row in rows) > len(rows)
    is_data = _is_measure(rows[0][at]) or "." in rows[0][2].strip("._")
    # R gives the names of its rows no header, and then has a score where a query would be.
    above = every[start - 1] if start else []
    is_header = len(above) == 3 or sum(map(is_usual_header, above)) > 1
    has_header = start and (is_header or "." in rows[0][1 - at])
    return is_known and is_data and not has_header


def _titles(rows: Iterable[list[str]]) -> int:
    """The number of lines above the first that has a value."""

    def is_title(cells: list[str]) -> bool:
        if len(cells) != 3:
            return not "".join(cells).startswith("{")
        return not (cells[0] == "runid" or is_result(cells[2]))

    return len(list(takewhile(is_title, rows)))


def read_trec(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    """A file is a run, and its folder the collection of queries."""
    logs = [_log(path, notes) for path in paths]
    # Some toolkits give every run the same id.
    ids = Counter((log.dataset, log.model) for log in logs)
    for log in logs:
        if ids[log.dataset, log.model] > 1:
            log.model = stem(log.path)
    notes.append("a run is named by its runid or its file, and its dataset by its folder")
    return logs


def _log(path: Path, notes: list[str]) -> Log:
    rows = list(_rows(path, notes))
    at = _measure_column([cells for _, cells in rows[:_SNIFFED_LINES]])
    log = Log(path, stem(path), path.absolute().parent.name, rounding=_ROUNDING)
    by_query: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for number, cells in rows:
        measure, query, value = cells[at], cells[1 - at], cells[2]
        if measure == "runid":
            log.model = value
        is_size = measure in ("num_q", "NumQ") and query == _ALL
        if _NO_SCORE.fullmatch(measure) and not is_size:
            continue
        try:
            score = parse_number(value, "," if "," in value else ".")
            log.size = int(score) if is_size else log.size
        except (ValueError, OverflowError):
            raise ResultsError(f"{path}, line {number}: {value[:60]!r} is not a number.") from None
        if query != _ALL:
            by_query[measure].append((query, score))
        elif not is_size:
            log.totals[measure] = score
    if by_query:  # Then `all` only checks the means, and a geometric one is none.
        log.totals = {m: log.totals[m] for m in by_query if m in log.totals and m[:3] != "gm_"}
    for measure, scores in by_query.items():
        queries, values = zip(*scores, strict=True)
        log.cases[measure] = CaseScores(queries, np.array(values))
        log.documents |= dict.fromkeys(queries, "")
    for measure in filter(_is_measure, log.measures):
        is_ranked = _RANKED.fullmatch(measure)
        log.specs[measure] = MeasureSpec("higher", kind="quality" if is_ranked else "secondary")
    return log


def _rows(path: Path, notes: list[str]) -> Iterator[tuple[int, list[str]]]:
    rows = list(map(_cells, lines_of(read_text(path))))
    start = _titles(rows)
    if any(rows[:start]):
        notes.append(f"skipped the title of {path.name}, above line {start + 1}")
    for number, cells in enumerate(rows[start:], start + 1):
        if len(cells) == 3:
            yield number, cells
        elif cells:
            raise ResultsError(
                f"{path}, line {number}: expected a measure, a query and a value. If the job was "
                "cut short, run it again."
            )


def _cells(line: str) -> list[str]:
    if line.startswith("{"):
        with suppress(json.JSONDecodeError):
            if (record := json.loads(line)).keys() == set(_JSON_KEYS):
                return [str(record[key]).strip() for key in _JSON_KEYS]
        return [line]
    line = line.strip()
    is_spaced = len(line.split()) == 3 or "," not in line
    gap = next((mark for mark in "\t;" if mark in line), None if is_spaced else ",")
    cells = [cell.strip().strip('" ') for cell in line.split(gap)]
    return [] if any(map(_is_added_summary, cells[:-1][:2])) else cells


@lru_cache(maxsize=4096)
def _is_added_summary(cell: str) -> bool:
    """`Total` or `Mean`, for a measure or a query, which neither tool prints."""
    is_printed = cell == _ALL or _is_measure(cell) or any(map(str.isdigit, cell))
    return is_summary_word(cell) and not is_printed


def _measure_column(rows: list[list[str]]) -> int:
    """trec_eval puts the measure first, and ir_measures the query."""
    return max((0, 1), key=lambda at: sum(_is_measure(row[at]) for row in rows))


def _is_measure(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_RANKED, _SECONDARY, _NO_SCORE))
