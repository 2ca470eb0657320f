"""What a refusal advises. Each command is run first, and the likeliest experiment comes first."""

import heapq
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pandas as pd

from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.doubt import FROM_PATH, Doubt, Remedy
from resultsdb.ingest.labels import row_keys
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.patterns import likely_patterns
from resultsdb.options.parameters import flags

_MOST_OFFERS = 4
_MOST_STEPS = 4
_FURTHEST = 1  # how much more than the best of its branch an offer may cost
_MOST_ATTEMPTS = 60
# All attempts together go through the input this many times, or through this many cells.
_PASSES, _CELLS = 3, 2_000_000
_MOST_FILES_SHOWN = 20
_NAMING = ("learner_column", "as_learner", "path_pattern", "layout")
_NUMBERS = re.compile(r"[\d.e_+-]*\.[\d.e_+-]*")


@dataclass(frozen=True)
class Refused:
    """The call that was refused."""

    command: Sequence[str]
    inputs: Sequence[object]
    paths: Sequence[Path]
    read: Callable[[ReadOptions], Batch]
    cells: Callable[[], int]
    """How many the last reading went through."""

    def spelled(self, options: ReadOptions) -> str:
        return spelled_call(self.command, self.inputs, options.stated())


def spelled_call(command: Sequence[str], inputs: Sequence[object], options: Remedy) -> str:
    """As a command line, or else as keywords for Python."""
    paths = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    if not command or len(paths) < len(inputs):
        return ", ".join(f"{name}={value!r}" for name, value in options.items())
    verb, *others = command
    shown = paths if len(paths) <= _MOST_FILES_SHOWN else ["FILES"]
    return shlex.join(["resultsdb", verb, *shown, *flags(options), *others])


@dataclass(frozen=True, order=True)
class _Attempt:
    cost: int
    """How unlikely it is: the places of its remedies among the others, and one a step."""
    number: int
    branch: int
    """Which remedy of the first doubt it began with."""
    steps: int
    options: ReadOptions


@dataclass(frozen=True)
class _Offer:
    attempt: _Attempt
    gives: str
    fill: float
    """The share of its grid that is filled."""
    is_poor: bool
    """Whether it gives one learner, or names learners after a score or a learning rate."""

    @property
    def order(self) -> tuple[bool, bool, int, int, int]:
        attempt = self.attempt
        return self.is_poor, self.fill <= 0.5, attempt.cost, attempt.branch, attempt.number


def advised(doubt: Doubt, given: ReadOptions, call: Refused) -> ResultsError:
    """The refusal, with the commands that settle it."""
    search = _Search(given, call)
    offers = sorted(search.run(doubt), key=lambda offer: offer.order)
    refusal = UnnamedLearnerError if {FROM_PATH: "learner"} in doubt.remedies else ResultsError
    if not offers:
        return refusal(f"{doubt}{search.obstacle}")
    offers = [offer for offer in offers if offer.order[:2] == offers[0].order[:2]]
    # Each answer to the first doubt is shown, before a second way to follow one up.
    firsts = {offer.attempt.branch: offer for offer in reversed(offers)}.values()
    shown = sorted(offers, key=lambda offer: offer not in firsts)[:_MOST_OFFERS]
    lines = [
        f"\n  {call.spelled(offer.attempt.options)}\n    {offer.gives}"
        for offer in offers
        if offer in shown
    ]
    lead = "This reads it:" if len(lines) == 1 else "Each of these reads it, the likeliest first:"
    return refusal(f"{doubt.cause}\n{lead}{''.join(lines)}")


@dataclass
class _Search:
    """Tries the cheapest remedy first, and follows up the doubts that it leads to."""

    given: ReadOptions
    call: Refused
    obstacle: str = ""
    """What stops the likeliest reading, if it fails."""
    _queue: list[_Attempt] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def run(self, doubt: Doubt) -> list[_Offer]:
        self._consider(doubt, _Attempt(0, 0, 0, 0, self.given))
        tried, offers, best = {self.given}, dict[str, _Offer](), dict[int, int]()
        spent, size = 0, self.call.cells()
        while self._queue and len(tried) <= _MOST_ATTEMPTS and len(best) < _MOST_OFFERS:
            attempt = heapq.heappop(self._queue)
            is_far = attempt.cost > best.get(attempt.branch, attempt.cost) + _FURTHEST
            is_spare = attempt.branch in best and len(offers) >= _MOST_OFFERS
            if attempt.options in tried or is_far or is_spare:
                continue
            tried.add(attempt.options)
            if offer := self._try(attempt):
                offers.setdefault(offer.gives, offer)
                if not any(offer.order[:2]):
                    best.setdefault(attempt.branch, attempt.cost)
            spent, size = spent + self.call.cells(), max(size, self.call.cells())
            if spent >= max(_PASSES * size, _CELLS):
                break
        return list(offers.values())

    def _try(self, attempt: _Attempt) -> _Offer | None:
        try:
            batch = self.call.read(attempt.options)
        except ResultsError as error:
            if isinstance(error, Doubt) and error.remedies and attempt.steps < _MOST_STEPS:
                self._consider(error, attempt)
            elif not self.obstacle and attempt.cost <= attempt.steps:
                stated = shlex.join(flags(attempt.options.stated()))
                self.obstacle = f"\nWith {stated}, it stops here: {error}"
            return None
        axes = _axes(batch)
        learners, fill = axes["learner"].names, _fill(axes)
        added = attempt.options.stated().items() - self.given.stated().items()
        # A file that has one learner in any case is no fault of the reading.
        names_learners = any(option in _NAMING for option, _ in added)
        is_poor = len(learners) == 1 or all(map(_NUMBERS.fullmatch, learners))
        gives = _gives(batch, axes, attempt.options)
        if not (fill or attempt.options.unlike_tasks):  # there, keeping learners apart is the point
            return None
        return _Offer(attempt, gives, fill, is_poor and names_learners)

    def _consider(self, doubt: Doubt, before: _Attempt) -> None:
        for place, remedy in enumerate(_remedies(doubt, before.options, self.call.paths)):
            branch = before.branch if before.steps else place
            step = 0 if before.steps and _is_only_natural(remedy) else 1
            options = before.options.changed(remedy)
            is_named = options.as_learner != self.given.as_learner
            if options.learner_column and (
                is_named or "{learner}" in remedy.get("path_pattern", "")
            ):
                continue  # the column would outrank that name
            cost, number = before.cost + place + step, next(self._numbers)
            heapq.heappush(self._queue, _Attempt(cost, number, branch, before.steps + 1, options))


def _is_only_natural(remedy: Remedy) -> bool:
    """Leaving something out, or taking `fold_1.csv` for a fold, speaks against no reading."""
    names_split = re.search(r"\{(fold|seed|repeat)\}", remedy.get("path_pattern", ""))
    return bool(names_split) or remedy.keys() <= {"ignore_column", "where"}


def _remedies(doubt: Doubt, options: ReadOptions, paths: Sequence[Path]) -> Iterator[Remedy]:
    for remedy in doubt.remedies:
        role = remedy.get(FROM_PATH)
        if not role:
            yield remedy
        elif len(paths) == 1:
            yield {"as_learner": stem(paths[0])} if role == "learner" else {}
        elif paths:
            if role == "dataset":
                folder = Path(os.path.commonpath([path.absolute() for path in paths])).name
                yield {"as_dataset": folder or "all"}
            if not options.path_pattern:
                yield from ({"path_pattern": text} for text in likely_patterns(paths, role))


def _axes(batch: Batch) -> dict[str, Labels]:
    """The names of what was read, by what they are called."""
    part = batch.class_predictions or batch.predictions or batch.scores
    bare = {design.bare for design in batch.designs.values()}
    case = (bare.pop() if len(bare) == 1 else None) or "case"
    roles = ("learner", "dataset", "case", "split", "instance", "measure")
    labels = {role: getattr(part, role) for role in roles if hasattr(part, role)}
    return {
        case.replace("repeat", "run") if role == "case" else role: column
        for role, column in labels.items()
        if column.names != [""]
    }


def _fill(axes: dict[str, Labels]) -> float:
    """0 if the learners share nothing. Independent runs need not be shared."""
    learner, *others = (
        labels
        for noun, labels in axes.items()
        if noun not in ("seed", "run") and not (noun == "case" and "seed=" in labels.names[0])
    )

    def n_distinct(keys: list[Labels]) -> int:
        return len(pd.unique(row_keys([k.codes for k in keys], [len(k.names) for k in keys])))

    cells, filled = n_distinct(others), n_distinct([learner, *others])
    if len(learner.names) > 1 and cells == filled:
        return 0
    return filled / len(learner.names) / cells


def _gives(batch: Batch, axes: dict[str, Labels], options: ReadOptions) -> str:
    counts = [
        f"{counted(len(labels.names), noun)} ({listed(map(_short, labels.names), 3)})"
        for noun, labels in axes.items()
    ]
    words = [" × ".join(counts)]
    if batch.class_predictions or batch.predictions:
        words.append("as classes" if batch.class_predictions else "as quantities")
    if designs := {design.folds or design.cases_are for design in batch.designs.values()} - {None}:
        said = designs.pop()
        words.append(f"as {said}" if isinstance(said, str) else f"as repeats of {said} folds")
    for better in ("higher", "lower"):
        if named := getattr(options, f"{better}_is_better"):
            words.append(f"where {better} {listed(named)} is better")
    if options.sheet:
        words.append(f"from sheet {listed(options.sheet)}")
    if options.step:
        words.append(f"at step {options.step}")
    return ", ".join(words)


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:21]}..."
