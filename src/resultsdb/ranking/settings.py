"""What a user can choose about a ranking."""

import json

from resultsdb.errors import ResultsError
from resultsdb.options import StoredOptions
from resultsdb.parameters import OptionValues
from resultsdb.stats.settings import PairTest, check_alpha

# Raise this with any change to how verdicts are reached: what is cached is then recomputed.
# The views that define `is_current` repeat the number.
RULES_VERSION = 1


class Settings(OptionValues, of=StoredOptions):
    """Each field is the option of the same name."""

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            check_alpha(self.alpha)
            self.pair_test(self.test_train_ratio or 0.0)
        except ValueError as error:
            raise ResultsError(str(error)) from None

    def pair_test(self, test_train_ratio: float = 0.0, relative: bool = False) -> PairTest:
        return PairTest(self.test, self.tolerance, self.zeros, relative, test_train_ratio)

    def to_json(self) -> str:
        """Only what differs from the defaults."""
        return json.dumps(self.stated(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls().changed(json.loads(text))
