"""What a user can choose about a ranking."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.options.declarations import Across, DecideBy, Missing, StoredOptions
from resultsdb.options.parameters import OptionValues, declared
from resultsdb.stats.settings import (
    DEFAULT_TOLERANCE,
    AggregateName,
    Correction,
    PairTest,
    TestOption,
    Zeros,
    check_alpha,
)

if TYPE_CHECKING:
    from resultsdb.stats.registry import TestRecord


@dataclass(frozen=True, kw_only=True)
class Settings(OptionValues):
    """Each field is the option of the same name."""

    parameters = declared(StoredOptions)

    measure: tuple[str, ...] = ()
    dataset: tuple[str, ...] = ()
    learner: tuple[str, ...] = ()
    without_dataset: tuple[str, ...] = ()
    without_learner: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    dataset_tag: tuple[str, ...] = ()
    case_tag: tuple[str, ...] = ()
    alpha: float = 0.05
    across: Across | None = None
    missing: Missing = "lose"
    tolerance: float = DEFAULT_TOLERANCE
    test: TestOption = "auto"
    zeros: Zeros = "drop"
    correction: Correction = "none"
    decide_by: DecideBy = "statistic"
    min_effect: float = 0.0
    baseline: str | None = None
    test_train_ratio: float | None = None
    aggregate: AggregateName | None = None
    normalize: bool = False
    weight_by: str | None = None
    resamples: int = 1000
    seed: int = 0
    keeps_scores: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            check_alpha(self.alpha)
            self.pair_test(self.test_train_ratio or 0.0)
        except ValueError as error:
            raise ResultsError(str(error)) from None

    @property
    def named_test(self) -> "TestRecord | None":
        """None where each cell's design chooses."""
        from resultsdb.stats.registry import TESTS  # late, as a cached ranking needs no NumPy

        return None if self.test == "auto" else TESTS[self.test]

    @property
    def selection_notes(self) -> list[str]:
        """A sentence that names the part of the study, or none for the whole of it."""
        choices = {
            "learners named": self.learner,
            "learners with": self.tag,
            "all learners but": self.without_learner,
            "datasets named": self.dataset,
            "datasets with": self.dataset_tag,
            "all datasets but": self.without_dataset,
            "instances with": self.case_tag,
        }
        phrases = [f"{words} {listed(names)}" for words, names in choices.items() if names]
        return [f"Selected: {'; '.join(phrases)}."] if phrases else []

    def pair_test(self, test_train_ratio: float = 0.0, relative: bool = False) -> PairTest:
        """The test where no design chooses, as across datasets."""
        test = PairTest(
            tolerance=self.tolerance,
            zeros=self.zeros,
            relative=relative,
            test_train_ratio=test_train_ratio,
        )
        return test if self.test == "auto" else replace(test, name=self.test)

    def to_json(self) -> str:
        """Only what differs from the defaults."""
        return json.dumps(self.stated(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls().changed(json.loads(text))
