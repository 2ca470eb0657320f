"""What every tool's reader gives: one model's scores on one task."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeGuard, cast

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Part
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.text import unfenced
from resultsdb.ingest.vocabulary import SECRET

_PROMPT = re.compile(r"prompt|message|instructions|template$")
_LONGEST_SETTING = 200
_BUFFER = 1 << 16
_FENCE_BYTES = 16
_LONGEST_PASTE = 1 << 27


class CaseScores(NamedTuple):
    ids: list[str]
    values: Floats
    """NaN where one failed."""
    repeats: list[str] | None = None


@dataclass
class Log:
    path: Path
    model: str
    dataset: str
    """Either is empty where neither the file nor its name says it."""
    subtask: str = ""
    """Its name within the dataset, where the dataset is a group of tasks."""
    settings: dict[str, str] = field(default_factory=dict)
    cases: dict[str, CaseScores] = field(default_factory=dict)
    """By measure."""
    part: Part | None = "instance"
    """What the ids of the cases stand for."""
    totals: dict[str, float] = field(default_factory=dict)
    """The tool's own figures, by measure."""
    group_totals: dict[str, float] = field(default_factory=dict)
    specs: dict[str, MeasureSpec] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)
    """A digest of each instance's content, by its id."""
    size: int = 1
    """How many instances were scored."""
    limit: str = ""
    """The setting that cut the task short, if any did."""
    time: str | None = None
    """Sorts reruns. With none, a second log of the same run is not taken for a rerun."""
    is_complete: bool = True
    is_named_by_user: bool = False
    dataset_tags: dict[str, str] = field(default_factory=dict)


@dataclass
class Found:
    """What one tool's reader made of the files of a call."""

    logs: list[Log] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def open_log(path: Path) -> IO[bytes]:
    """Unpacked, and without the code fence that a pasted one may have."""
    with ExitStack() as closing:
        if path.suffix.lower() == ".gz":
            stream = cast("IO[bytes]", closing.enter_context(gzip.open(path)))
        else:
            stream = closing.enter_context(path.open("rb", buffering=_BUFFER))
        start = stream.read(_FENCE_BYTES)
        stream.seek(0)
        if start.decode(json.detect_encoding(start), "replace").startswith("```"):
            return io.BytesIO(unfenced(as_text(stream).read(_LONGEST_PASTE)).encode())
        closing.pop_all()
    return stream


def as_text(stream: IO[bytes]) -> IO[str]:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors="replace")


def load_json(path: Path) -> Any:
    with open_log(path) as stream:
        try:
            return json.load(as_text(stream))
        except json.JSONDecodeError as error:
            raise not_json(f"{path}, line {error.lineno}", error) from None


def not_json(place: str, error: json.JSONDecodeError) -> ResultsError:
    return ResultsError(
        f"{place}: not valid JSON ({error.msg}). If the job was cut short, remove the file."
    )


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float)


def settings_of(given: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """As flat text, without what is unset or could be a credential. A prompt gives a digest."""
    found: dict[str, str] = {}
    for key, value in given.items():
        if value in (None, "", []) or (SECRET.search(key) and not isinstance(value, bool)):
            continue
        if isinstance(value, dict):
            found |= settings_of(value, f"{prefix}{key}.")
        elif _could_be_prose(key, value):
            found[prefix + key] = f"text {zlib.crc32(ascii(value).encode()):08x}"
        else:
            found[prefix + key] = str(value)
    return found


def _could_be_prose(key: str, value: object) -> bool:
    if isinstance(value, list) and not all(map(is_number, value)):
        return True
    is_text = isinstance(value, str) and (_PROMPT.search(key) or len(value.split()) > 1)
    return bool(is_text) or len(str(value)) > _LONGEST_SETTING
