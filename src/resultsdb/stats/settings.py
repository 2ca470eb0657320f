"""The settings of the pairwise test. Imports no numeric library, so that any layer may use it."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

DEFAULT_TOLERANCE = 1e-7

TestName = Literal["signed-rank", "rank-sum", "corrected-t", "paired-t"]
TestOption = Literal["auto", TestName]
"""With `auto`, the design of each dataset's cases chooses."""
Zeros = Literal["drop", "pratt", "split"]
Correction = Literal["none", "holm", "bonferroni", "bh"]
Statistic = Literal["mean", "median", "pred25", "root_mean"]
AggregateName = Literal["mean", "win-rate", "elo", "skill", "iqm"]
Alternative = Literal["two-sided", "greater", "less"]


def check_choice(what: str, value: str, choices: object) -> None:
    """Raise ValueError unless `value` is one of those in the Literal type `choices`."""
    if value not in get_args(choices):
        raise ValueError(f"Unknown {what} {value!r}: use one of {', '.join(get_args(choices))}.")


def check_alpha(alpha: float) -> None:
    """Raise ValueError unless `alpha` can be a significance level."""
    if not 0 < alpha < 1:
        raise ValueError(f"Alpha must be above 0 and below 1, not {alpha}.")


@dataclass(frozen=True)
class PairTest:
    """Everything that a pair's p-value depends on, besides its values.

    Attributes:
        name: The test.
        tolerance: Values are equal when |x − y| ≤ tolerance · max(|x|, |y|).
        zeros: What signed ranks do with equal cases. "drop" leaves them out, "pratt" ranks them
            and then leaves them out, and "split" gives half of their ranks to each side.
        relative: Take (x − y) / (|x| + |y|) as the difference of finite values.
        test_train_ratio: Test size over training size, for the corrected t-test.
        caps_differences: Whether the corrected t-test takes a huge difference to have diverged.
    """

    name: TestName = "signed-rank"
    tolerance: float = DEFAULT_TOLERANCE
    zeros: Zeros = "drop"
    relative: bool = False
    test_train_ratio: float = 0.0
    caps_differences: bool = True

    def __post_init__(self) -> None:
        check_choice("test", self.name, TestName)
        check_choice("treatment of zeros", self.zeros, Zeros)
        if not 0 <= self.tolerance < 1:
            raise ValueError(f"The tolerance must be at least 0 and below 1, not {self.tolerance}.")
        if not 0 <= self.test_train_ratio < math.inf:
            raise ValueError(
                "The ratio of test size to training size must be finite and at least 0, "
                f"not {self.test_train_ratio}."
            )
