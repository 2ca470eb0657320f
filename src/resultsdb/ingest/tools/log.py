"""What every tool's reader gives: one model's scores on one task."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard, TypeVar

from resultsdb.experiment.credentials import masked, names_secret
from resultsdb.experiment.design import Part
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.labels import Floats

# Unlike `think_end_token` or `secret_word`, these are sure to change no score.
_CREDENTIAL = re.compile(
    r"((use_)?auth|hf|access|api)?_?token|\w*(api_?key|passw(or)?d|secret(\w*key)?|credentials)",
    re.I,
)
_PROMPT = re.compile(r"prompt|message|instructions|template$")
_LONGEST_SETTING = 200
_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class CaseScores(NamedTuple):
    ids: Sequence[str]
    values: Floats
    """NaN where one failed."""
    repeats: Sequence[str] = ()


@dataclass(eq=False)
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
    definition: dict[str, str] = field(default_factory=dict)
    """Of its task, as the tool states it."""
    rounding: float = 1e-9
    """How far its printed figures may be from the exact ones."""
    time: str | None = None
    """Sorts reruns. With none, a second log of the same run is not taken for a rerun."""
    is_complete: bool = True
    is_named_by_user: bool = False
    learner: str = ""
    """The model, with the settings that tell it from the other runs of the call."""
    dataset_tags: dict[str, str] = field(default_factory=dict)

    @property
    def measures(self) -> list[str]:
        return [*self.cases, *self.totals]

    def mean(self, measure: str) -> float:
        cases = self.cases.get(measure)
        return float(cases.values.mean()) if cases else self.totals[measure]


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict[_Key, list[_Item]](list)
    for name, run in groupby(items, key):  # which is quicker than an item at a time
        groups[name] += run
    return groups


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float)


def is_figure(value: Any) -> TypeGuard[float | str]:
    """Whether a tool's total is a number, though it may have been saved as text."""
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def is_credential(key: str) -> bool:
    return bool(_CREDENTIAL.fullmatch(key))


def settings_of(given: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """As flat, masked text, without what is unset or a credential. A prompt gives a digest."""
    settings: dict[str, str] = {}
    for key, value in given.items():
        if value in (None, "", [], {}) or is_credential(key):
            continue
        if names_secret(key) or not _is_more_than_a_word(key, value):
            settings[prefix + key] = masked(str(value), key)
        elif isinstance(value, dict):
            settings |= settings_of(value, f"{prefix}{key}.")
        else:
            settings[prefix + key] = f"text {zlib.crc32(masked(ascii(value)).encode()):08x}"
    return settings


def _is_more_than_a_word(key: str, value: object) -> bool:
    if isinstance(value, dict) or (isinstance(value, list) and not all(map(is_number, value))):
        return True
    is_text = isinstance(value, str) and (_PROMPT.search(key) or len(value.split()) > 1)
    return bool(is_text) or len(str(value)) > _LONGEST_SETTING
