"""What a dataset's cases are, which decides how learners may be tested on them."""

from dataclasses import dataclass
from typing import Literal

Part = Literal["repeat", "seed", "fold", "instance"]
CasesAre = Literal["instances", "folds", "runs"]


@dataclass(frozen=True)
class Design:
    """The default says nothing: the cases are unstated."""

    parts: frozenset[Part] = frozenset()
    """The parts that the dataset's case labels have."""
    bare: Part | None = None
    """The part that a label such as `3` stands for. Longer ones read `repeat=1, fold=3`."""
    cases_are: CasesAre | None = None
    """What the user or a recognised tool said, which outranks the parts."""
    folds: int | None = None
    """How many consecutive splits make one repeat, where the labels do not say."""
    test_train_ratio: float | None = None
    by_order: bool = False
    """Whether rows were paired by their order, for want of labels."""
