"""What a user can choose about a ranking."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from resultsdb.errors import ResultsError
from resultsdb.stats.settings import (
    DEFAULT_TOLERANCE,
    Correction,
    PairTest,
    TestName,
    Zeros,
    check_alpha,
    check_choice,
)

# Raise this with any change to how verdicts are reached: what is cached is then recomputed.
# The views that define `is_current` repeat the number.
RULES_VERSION = 1

Across = Literal["cases", "datasets"]
Missing = Literal["lose", "skip", "common"]
DecideBy = Literal["statistic", "ranks"]

_LISTS = ("measure", "dataset", "learner", "tag")
_NUMBERS = ("alpha", "tolerance", "min_effect", "test_train_ratio")


@dataclass(frozen=True)
class Settings:
    """Each field is the option of the same name."""

    measure: tuple[str, ...] = ()
    dataset: tuple[str, ...] = ()
    learner: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    alpha: float = 0.05
    across: Across | None = None
    missing: Missing = "lose"
    tolerance: float = DEFAULT_TOLERANCE
    test: TestName = "signed-rank"
    zeros: Zeros = "drop"
    correction: Correction = "none"
    decide_by: DecideBy = "statistic"
    min_effect: float = 0.0
    baseline: str | None = None
    test_train_ratio: float | None = None

    def __post_init__(self) -> None:
        try:
            check_alpha(self.alpha)
            check_choice("--across", "cases" if self.across is None else self.across, Across)
            check_choice("--missing", self.missing, Missing)
            check_choice("--correction", self.correction, Correction)
            check_choice("--decide-by", self.decide_by, DecideBy)
            self.pair_test(self.test_train_ratio or 0.0)
        except ValueError as error:
            raise ResultsError(str(error)) from None
        if not 0 <= self.min_effect <= 1:
            raise ResultsError(f"--min-effect must be from 0 to 1, not {self.min_effect}.")

    def pair_test(self, test_train_ratio: float = 0.0, relative: bool = False) -> PairTest:
        return PairTest(self.test, self.tolerance, self.zeros, relative, test_train_ratio)

    def changed(self, options: Mapping[str, Any]) -> "Settings":
        """With these options in place of its own. None leaves one as it is."""
        known = [field.name for field in fields(self)]
        for name in options.keys() - known:
            raise ResultsError(f"There is no option {name}. A ranking takes: {', '.join(known)}.")
        given = {name: value for name, value in options.items() if value is not None}
        return replace(self, **{name: _tidy(name, value) for name, value in given.items()})

    def to_json(self) -> str:
        """Only what differs from the defaults."""
        defaults = asdict(Settings())
        chosen = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        return json.dumps(chosen, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls().changed(json.loads(text))


def as_texts(value: Any) -> tuple[str, ...]:
    """A repeatable option, given once or as a collection. A mapping gives KEY=VALUE pairs."""
    if isinstance(value, Mapping):
        return tuple(f"{key}={each}" for key, each in value.items())
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if is_several else [value]))


def _tidy(name: str, value: Any) -> Any:
    if name in _LISTS:
        return as_texts(value)
    if name not in _NUMBERS:
        return str(value)
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ResultsError(f"{name} must be a number, not {value!r}.") from None
