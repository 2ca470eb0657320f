"""Which test suits a cell, given the design of its cases."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from resultsdb.experiment.design import Design
from resultsdb.experiment.names import counted
from resultsdb.ranking.settings import Settings
from resultsdb.stats.registry import CORRECTED_T, PAIRED_T, RANK_SUM, SIGNED_RANK, TESTS, TestRecord
from resultsdb.stats.settings import TestName

CaseKind = Literal["instances", "folds", "resamples", "runs", "unstated"]

FEWEST_TO_RANK = 6
"""With fewer paired cases, signed ranks cannot reach a p-value of 0.05."""
FEWEST_FOLDS = 5
"""With fewer, most of what the corrected t-test sees is chance, so datasets are compared."""
MOST_FOLDS_TO_RANK = 10
"""More folds share so much training data that signed ranks find too many false wins."""

# Test sets that add up to more than the data must overlap. Their sizes are rounded, hence the room.
_MOST_COVERAGE_OF_FOLDS = 1.2
_USUAL_HOLDOUT_RATIO = 0.25


class CaseCounts(NamedTuple):
    """What the choice needs to know of a cell's cases."""

    usual: int
    folds: int
    """The different folds among the usual cases, or 0 where their labels name none."""
    held_by_most: int
    held_by_all: int
    held_by_two: int
    are_equally_many: bool
    """Whether every learner has as many."""
    averaged: str = ""
    """How instances make units, in words that follow "instances". Empty where each is one."""
    seeds_vary: bool = False
    is_of_means: bool = False
    """Whether instances have scores that are only reported as a mean, which ranks do not test."""
    repeats_of_instances: int = 1
    """How many times each instance is among them, where its copies cannot be told apart."""


@dataclass(frozen=True)
class TestChoice:
    """How the learners of a cell are tested.

    Attributes:
        kind: What the cases are.
        test: The test of each pair.
        test_train_ratio: How far the cases overlap, whichever test is used. 0 where they do not.
        reason: What the cases are in a reader's words, which follow "the cases are".
        paired_from: If set, two learners that share fewer labels get the rank-sum test instead.
        used: The tests that some pair may get.
        n_folds: How many there are, where the cases are folds.
        seeds_vary: Whether the cases are instances whose scores vary with a training seed.
        is_assumed: Whether the cases are hold-outs whose ratio nobody gave.
    """

    kind: CaseKind
    test: TestName
    test_train_ratio: float
    reason: str
    paired_from: int | None = None
    used: tuple[TestName, ...] = ()
    n_folds: int = 0
    seeds_vary: bool = False
    is_assumed: bool = False

    @property
    def record(self) -> TestRecord:
        return TESTS[self.test]

    @property
    def needs_correction(self) -> bool:
        """Whether the cases share so much that a test which ignores it overstates the evidence."""
        return self.kind == "resamples" or self.n_folds > MOST_FOLDS_TO_RANK or self.seeds_vary

    @property
    def overstates(self) -> bool:
        """Whether the test is such a one."""
        is_allowed_for = (
            self.record is PAIRED_T if self.seeds_vary else self.record.allows_for_overlap
        )
        return self.needs_correction and not is_allowed_for

    @property
    def title(self) -> str:
        return title_of(self.used or [self.test])

    def least_p(self, m: int, n: int) -> float:
        """The least p-value that two learners with so many cases could get."""
        return min(TESTS[name].least_p(m, n) for name in self.used or [self.test])


def title_of(tests: Collection[TestName]) -> str:
    """The tests in a reader's words, as in `Wilcoxon signed-rank or rank-sum`."""
    titles = [record.title for name, record in TESTS.items() if name in tests]
    return " or ".join(titles).replace(" or Wilcoxon", " or")


def reasons_of(choices: Iterable[TestChoice]) -> str:
    """What the cases of several cells are, as in `5 to 10 folds or instances`."""
    choices = list(dict.fromkeys(choices))
    sizes = sorted({choice.n_folds for choice in choices if choice.n_folds})
    span = f"{sizes[0]:,} {'or' if len(sizes) == 2 else 'to'} {sizes[-1]:,} folds" if sizes else ""
    reasons = (span if cases.n_folds and len(sizes) > 1 else cases.reason for cases in choices)
    return " or ".join(dict.fromkeys(reasons))


def case_kind(design: Design, counts: CaseCounts, settings: Settings) -> CaseKind:
    parts, said = design.parts, design.cases_are
    if said == "runs" or not counts.held_by_most:
        return "runs"
    if said == "instances" or (not said and "instance" in parts):
        return "instances" if counts.repeats_of_instances == 1 else "resamples"
    ratio, n_folds = _known_ratio(design, settings), design.folds or counts.folds
    if counts.usual > n_folds > 1 or said == "resamples":
        return "resamples"
    if said or design.folds or n_folds == counts.usual:
        coverage = counts.usual * ratio / (1 + ratio) if ratio else 1
        return "resamples" if coverage > _MOST_COVERAGE_OF_FOLDS else "folds"
    if ratio and counts.usual > 1:
        return "resamples"
    is_unpaired = settings.named_test is not None and not settings.named_test.is_paired
    has_uneven_order = design.by_order and not counts.are_equally_many
    return "runs" if parts or has_uneven_order or is_unpaired else "unstated"


@lru_cache(maxsize=256)
def choose_test(design: Design, counts: CaseCounts, settings: Settings) -> TestChoice:
    kind = case_kind(design, counts, settings)
    ratio = _ratio(design, counts, settings)
    reasons = {
        "instances": f"instances{counts.averaged}",
        "folds": counted(counts.usual, "fold") if counts.usual > 1 else "single scores",
        "resamples": "overlapping resamples",
        "runs": "independent runs",
        "unstated": "paired by order" if design.by_order else "paired by label",
    }
    overlaps = kind in ("folds", "resamples")
    n_folds = counts.usual if kind == "folds" and counts.usual > 1 else 0
    named = settings.named_test
    if not (overlaps or (named and named.allows_for_overlap)):
        ratio = 0.0
    choice = TestChoice(kind, SIGNED_RANK.name, ratio, reasons[kind], n_folds=n_folds)
    if kind == "resamples" and _lacks_ratio(design, counts, settings):
        choice = replace(choice, is_assumed=True)
    if kind == "instances":
        test = PAIRED_T if counts.is_of_means else SIGNED_RANK
        return replace(choice, test=(named or test).name, seeds_vary=counts.seeds_vary)
    if named:
        return replace(choice, test=named.name)
    if choice.needs_correction or 1 < n_folds < FEWEST_TO_RANK:
        return replace(choice, test=CORRECTED_T.name)
    if kind == "runs":
        used = {
            SIGNED_RANK.name: counts.held_by_two >= FEWEST_TO_RANK,
            RANK_SUM.name: counts.held_by_all < FEWEST_TO_RANK,
        }
        names = tuple(name for name, is_used in used.items() if is_used)
        return replace(choice, paired_from=FEWEST_TO_RANK, used=names)
    return choice


def _ratio(design: Design, counts: CaseCounts, settings: Settings) -> float:
    """Of test size to training size, should the cases overlap."""
    if (known := _known_ratio(design, settings)) is not None:
        return known
    if counts.repeats_of_instances > 1:
        # This makes the variance of the mean that of the instances, each counted once.
        return (counts.repeats_of_instances - 1) / counts.usual
    if _lacks_ratio(design, counts, settings):
        return _USUAL_HOLDOUT_RATIO
    n_folds = next((k for k in (design.folds, counts.folds) if k and k > 1), counts.usual)
    return 1 / max(n_folds - 1, 1)


def _lacks_ratio(design: Design, counts: CaseCounts, settings: Settings) -> bool:
    has_folds = design.folds or counts.folds > 1
    return (
        design.cases_are == "resamples" and not has_folds and _known_ratio(design, settings) is None
    )


def _known_ratio(design: Design, settings: Settings) -> float | None:
    given = settings.test_train_ratio
    return design.test_train_ratio if given is None else given
