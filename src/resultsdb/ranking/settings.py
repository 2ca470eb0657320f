"""What a user can choose about a ranking."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsError
from resultsdb.options.declarations import StoredOptions
from resultsdb.options.parameters import OptionValues
from resultsdb.stats.settings import PairTest, check_alpha

if TYPE_CHECKING:
    from resultsdb.stats.registry import TestRecord


class Settings(OptionValues, of=StoredOptions):
    """Each field is the option of the same name."""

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
