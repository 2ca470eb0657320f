"""Where results came from, from options and `db.log`: a commit, or why a case failed."""

import json
import re
import traceback
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import clean_name
from resultsdb.ingest.batch import Info
from resultsdb.ingest.labels import concatenate, constant, encode
from resultsdb.ingest.limits import name_problem
from resultsdb.ingest.vocabulary import header_key, status_of

ERROR = "error"
_FAILURE_KEY = re.compile(r"(err|error|exception|fail|failure)(message|msg|reason|text)?|traceback")
_NOTHING = {"", "-", "nan", "na", "n/a", "<na>", "none", "null"}
_NO_FAILURE = _NOTHING | {"false", "no", "ok", "0"}
_EXCEPTION = re.compile(r"\w(Error|Exception)\b|^Error in|Traceback|out of memory|\bfailed\b")


def is_failure_key(key: str) -> bool:
    """Whether info under this key says why a run or a case failed."""
    return bool(_FAILURE_KEY.fullmatch(header_key(key)))


def words_for_nothing(key: str) -> set[str]:
    return _NO_FAILURE if is_failure_key(key) else _NOTHING


def says_nothing(key: str, cell: str) -> bool:
    return cell.strip().lower() in words_for_nothing(key)


def tells_of_failure(key: str, cell: str) -> bool:
    """A bare `error` also heads settings and kinds of mistake, so there the cell must say it."""
    text = cell.strip().lower()
    if text in _NO_FAILURE or status_of(cell) == "finished" or re.match(r"no err|\w*warning", text):
        return False
    is_sure = header_key(key) not in ("err", "error", "fail", "failure")
    return is_sure or status_of(cell) == "failed" or bool(_EXCEPTION.search(cell))


def stated_info(pairs: Iterable[str]) -> dict[str, str]:
    """From `--info KEY=VALUE`. An empty value, as an unset variable leaves it, is refused."""
    stated: dict[str, str] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if not value.strip():
            raise ResultsError(f"--info takes KEY=VALUE, and {pair!r} has no value.")
        if stated.setdefault(_checked_key(key), value.strip()) != value.strip():
            raise ResultsError(f"--info gives {key} two values. Pass one.")
    return stated


def logged_info(learner: str, dataset: str, case: str, facts: Mapping[Any, Any]) -> Info | None:
    """Of one `db.log` call. None and the empty text say nothing."""
    texts = {_checked_key(str(key)): as_text(value) for key, value in facts.items()}
    if not (texts := {key: text for key, text in texts.items() if text}):
        return None
    of_learner, of_dataset, of_case = (constant(n, len(texts)) for n in (learner, dataset, case))
    source = np.zeros(len(texts), np.int32)
    return Info(of_learner, of_dataset, of_case, encode(texts), encode(texts.values()), source)


def joined_info(parts: Sequence[Info]) -> Info:
    learner, dataset, case, key, value = (
        concatenate([getattr(part, name) for part in parts])
        for name in ("learner", "dataset", "case", "key", "value")
    )
    source = np.concatenate([part.source for part in parts])
    return Info(learner, dataset, case, key, value, source)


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
