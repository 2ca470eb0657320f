"""Where results came from, from options, `db.log` and columns: a commit, or why a case failed."""

import json
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import clean_name, matching
from resultsdb.ingest.batch import Info, Labels
from resultsdb.ingest.cells.labels import (
    Mask,
    concatenate,
    constant,
    encode,
    groups,
    renamed,
    take,
    where,
)
from resultsdb.ingest.cells.table import name_problem
from resultsdb.ingest.gather.blocks import Block, ClassBlock, NumberBlock, ScoreBlock
from resultsdb.ingest.gather.spellings import joined
from resultsdb.ingest.vocabulary import header_key, status_of

if TYPE_CHECKING:
    from resultsdb.ingest.plan import ReadingPlan

ERROR = "error"
_FAILURE_KEY = re.compile(r"(err|error|exception|fail|failure)(message|msg|reason|text)?|traceback")
_NOTHING = {"", "-", "nan", "na", "n/a", "<na>", "none", "null"}
_NO_FAILURE = _NOTHING | {"false", "no", "ok", "0"}
_EXCEPTION = re.compile(r"\w(Error|Exception)\b|^Error in|Traceback|out of memory|\bfailed\b")


def is_failure_key(key: str) -> bool:
    """Whether info under this key says why a run or a case failed."""
    return bool(_FAILURE_KEY.fullmatch(header_key(key)))


def tells_of_failure(key: str, cell: str) -> bool:
    """A bare `error` also heads settings and kinds of mistake, so there the cell must say it."""
    text = cell.strip().lower()
    if text in _NO_FAILURE or status_of(cell) == "finished" or re.match(r"no err|\w*warning", text):
        return False
    is_sure = header_key(key) not in ("err", "error", "fail", "failure")
    return is_sure or status_of(cell) == "failed" or bool(_EXCEPTION.search(cell))


def stated_info(pairs: Iterable[str]) -> dict[str, str]:
    """From `--info KEY=VALUE`. An empty value, as an unset variable leaves it, is refused."""
    found: dict[str, str] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if not value.strip():
            raise ResultsError(f"--info takes KEY=VALUE, and {pair!r} has no value.")
        if found.setdefault(_checked_key(key), value.strip()) != value.strip():
            raise ResultsError(f"--info gives {key} two values. Pass one.")
    return found


def logged_info(learner: str, dataset: str, case: str, facts: Mapping[Any, Any]) -> Info | None:
    """Of one `db.log` call. None and the empty text say nothing."""
    texts = {_checked_key(str(key)): as_text(value) for key, value in facts.items()}
    if not (texts := {key: text for key, text in texts.items() if text}):
        return None
    of_learner, of_dataset, of_case = (constant(n, len(texts)) for n in (learner, dataset, case))
    source = np.zeros(len(texts), np.int32)
    return Info(of_learner, of_dataset, of_case, encode(texts), encode(texts.values()), source)


def info_of_columns(
    plan: "ReadingPlan", blocks: Sequence[Block], failed: Mask | None
) -> Iterator[Info]:
    """`failed` are the rows whose status says so. A row that gives no result gives no info."""
    for column in plan.of("info"):
        key = plan.uses[column].called or column.name or f"column {plan.header(column)}"
        is_failure = is_failure_key(key)
        cells = (plan.table.as_typed(cell).strip() for cell in column.text().names)
        empty = _NO_FAILURE if is_failure else _NOTHING
        texts = ["" if cell.lower() in empty else cell for cell in cells]
        value = renamed(column.text(), texts)
        if value.names != [""]:
            only_failed = bool(plan.uses[column].called)
            parts = list(_distinct_rows(plan, blocks, value, only_failed, failed))
            learner, dataset, case, value = map(concatenate, zip(*parts, strict=True))
            if not is_failure and len(case.names) > 1:
                case = _whole_where_alike(learner, dataset, case, value)
            rows = np.sort(groups([learner, dataset, case, value])[1])
            if len(rows := rows[where(value, bool)[rows]]):
                learner, dataset, case, value = (
                    take(each, rows) for each in (learner, dataset, case, value)
                )
                source = np.zeros(len(rows), np.int32)
                yield Info(learner, dataset, case, constant(key, len(rows)), value, source)


def _distinct_rows(
    plan: "ReadingPlan",
    blocks: Sequence[Block],
    value: Labels,
    only_failed: bool,
    failed: Mask | None,
) -> Iterator[list[Labels]]:
    """For each block, the learner, dataset, case and value of its results, without repeats."""
    seen = set()
    for block in blocks:
        assert isinstance(block, ScoreBlock | NumberBlock | ClassBlock)
        columns = [
            block.learner,
            block.dataset,
            block.case if isinstance(block, ScoreBlock) else block.split,
            value,
        ]
        masks = list(_results(plan, block)) if isinstance(block, ScoreBlock) else []
        if only_failed:
            no_status = np.zeros(len(value.codes), bool) if failed is None else failed
            masks.append(np.isnan(block.value) if isinstance(block, ScoreBlock) else no_status)
        if masks:
            columns = [take(each, np.logical_and.reduce(masks)) for each in columns]
        elif (identity := tuple(map(id, columns))) in seen:  # the measures of one row
            continue
        else:
            seen.add(identity)
        rows = np.sort(groups(columns)[1])
        yield [take(each, rows) for each in columns]


def _results(plan: "ReadingPlan", block: ScoreBlock) -> Iterator[Mask]:
    if block.present is not None:
        yield block.present
    if plan.options.measure:
        wanted = set(matching(plan.options.measure, block.measure.names))
        yield where(block.measure, wanted.__contains__)


def _whole_where_alike(learner: Labels, dataset: Labels, case: Labels, value: Labels) -> Labels:
    """The cases, with the empty label in the runs whose cases all have one value."""
    run, _ = groups([learner, dataset])
    n_values = np.bincount(run[groups([learner, dataset, value])[1]])
    codes = np.where(n_values[run] == 1, len(case.names), case.codes).astype(np.int32)
    return renamed(Labels([*map(str, range(len(case.names) + 1))], codes), [*case.names, ""])


def joined_info(parts: Sequence[Info]) -> Info | None:
    if not parts:
        return None
    learner, dataset, case, key, value = (
        concatenate([getattr(part, name) for part in parts])
        for name in ("learner", "dataset", "case", "key", "value")
    )
    source = np.concatenate([part.source for part in parts])
    return Info(joined(learner), joined(dataset), case, key, value, source)


def _checked_key(text: str) -> str:
    if not (key := clean_name(text)):
        raise ResultsError("Info needs a key, as in commit=3f2a9c1.")
    if problem := name_problem(key):
        raise ResultsError(problem)
    return key


def as_text(value: Any) -> str:
    if isinstance(value, BaseException):
        return "".join(traceback.format_exception_only(value)).strip()
    if isinstance(value, dict | list | tuple):
        try:
            return json.dumps(value, ensure_ascii=False, default=str)
        except (TypeError, ValueError):  # its keys are not text, or it holds itself
            pass
    return "" if value is None else str(value).strip()
