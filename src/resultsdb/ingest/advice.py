"""What a refusal advises. Each command is run first, and the likeliest experiment comes first."""

import heapq
import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.measures import ERROR_MEASURES
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Batch, Labels, Scores
from resultsdb.ingest.doubt import FROM_PATH, TRUST, Doubt, Remedy
from resultsdb.ingest.infer.likeness import COMPOUND, FAINT, SURE, regrets
from resultsdb.ingest.infer.plan import NAME_ROLES, ROLE_OPTIONS
from resultsdb.ingest.inputs import Inputs
from resultsdb.ingest.labels import row_keys
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.patterns import likely_patterns
from resultsdb.ingest.vocabulary import is_ranked
from resultsdb.options.parameters import flags

_MOST_OFFERS = 4
_MOST_STEPS = 4
_MOST_ATTEMPTS = 40
# All attempts together go through the input this many times, or through this many cells.
_PASSES, _CELLS = 3, 2_000_000
_LATER = 0.1  # what speaks against a remedy for each that its doubt gave before it
_FAILED_CHECK = 0.15  # and against a reading for each check that it then fails
_POOR = SURE - COMPOUND  # one learner is likelier than many that are surely none
_ROLE_OPTIONS = {
    *ROLE_OPTIONS.values(),
    "as_learner",
    "path_pattern",
    "layout",
    "step",
    "case_by_order",
}
_MOST_FILES_SHOWN = 20
_NUMBERS = re.compile(r"[\d.e_+-]*\.[\d.e_+-]*")


class Trial(NamedTuple):
    batch: Batch
    regret: float
    """What speaks against the roles of its columns."""
    in_columns: Collection[str]
    """The roles that columns have. Other names come from headers or paths."""


class Reader(Protocol):
    """What was refused, and can be read again with other options."""

    inputs: Inputs
    cells: int
    """How many the last reading went through."""

    def tried(self, options: ReadOptions) -> Trial: ...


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
    cost: float
    """What speaks against the way to it, as `likeness` counts evidence."""
    number: int
    is_likeliest: bool
    """Whether it began with the first remedy of the first doubt."""
    steps: int
    options: ReadOptions


@dataclass(frozen=True, order=True)
class _Offer:
    cost: float
    """That of its attempt, and its `regret`."""
    attempt: _Attempt
    regret: float
    """How unlike an experiment its result is."""
    is_poor: bool
    """Whether it is hardly an experiment, and so is not shown after one that is."""
    gives: str


def advised(
    doubt: Doubt, given: ReadOptions, reader: Reader, command: Sequence[str]
) -> ResultsError:
    """The refusal, with the commands that settle it."""
    search = _Search(given, reader)
    offers = sorted(search.run(doubt))
    refusal = UnnamedLearnerError if {FROM_PATH: "learner"} in doubt.remedies else ResultsError
    if not offers:
        return refusal(f"{doubt}{search.obstacle}")
    best, shown = offers[0], dict[str, Remedy]()
    for offer in offers:
        is_answer = offer.attempt.steps == 1 and len(doubt.remedies) < _MOST_OFFERS
        if offer.is_poor <= best.is_poor and (is_answer or offer.regret < best.regret + SURE):
            shown.setdefault(offer.gives, offer.attempt.options.stated())
    lines = [
        f"\n  {spelled_call(command, reader.inputs.given, options)}\n    {gives}"
        for gives, options in shown.items()
    ]
    lead = "This reads it:" if len(lines) == 1 else "Each of these reads it, the likeliest first:"
    return refusal(f"{doubt.cause}\n{lead}{''.join(lines[:_MOST_OFFERS])}")


@dataclass
class _Search:
    """Tries the cheapest remedy first, and follows up the doubts that it leads to."""

    given: ReadOptions
    reader: Reader
    obstacle: str = ""
    """What stops the likeliest reading, if it fails."""
    _queue: list[_Attempt] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def run(self, doubt: Doubt) -> list[_Offer]:
        self._consider(doubt, _Attempt(0, 0, True, 0, self.given))
        tried, offers = {self.given}, list[_Offer]()
        spent, size = 0, self.reader.cells
        while self._queue and len(tried) <= _MOST_ATTEMPTS and spent < max(_PASSES * size, _CELLS):
            attempt = heapq.heappop(self._queue)
            # No later attempt can then come first.
            if sum(offer.cost <= attempt.cost for offer in offers) >= _MOST_OFFERS:
                break
            if attempt.options not in tried:
                tried.add(attempt.options)
                offers += filter(None, [self._try(attempt)])
                spent, size = spent + self.reader.cells, max(size, self.reader.cells)
        return offers

    def _try(self, attempt: _Attempt) -> _Offer | None:
        try:
            trial = self.reader.tried(attempt.options)
        except ResultsError as error:
            if isinstance(error, Doubt) and error.remedies and attempt.steps < _MOST_STEPS:
                self._consider(error, attempt)
            elif not self.obstacle and attempt.is_likeliest:
                stated = shlex.join(flags(attempt.options.stated()))
                self.obstacle = f"\nWith {stated}, it stops here: {error}"
            return None
        axes = _axes(trial.batch)
        learners, fill = axes["learner"].names, _fill(axes)
        if not (fill or attempt.options.unlike_tasks):  # there, keeping learners apart is the point
            return None
        added = dict(attempt.options.stated().items() - self.given.stated().items())
        is_poor = len(learners) == 1 or all(map(_NUMBERS.fullmatch, learners)) or fill <= 0.5
        is_poor &= _gives_roles(added)  # else it is no fault of the reading
        gives = _gives(trial.batch, axes, attempt.options)
        regret = _POOR * is_poor + SURE * (1 - fill) + _regret(axes, trial)
        return _Offer(attempt.cost + regret, attempt, regret, is_poor, gives)

    def _consider(self, doubt: Doubt, before: _Attempt) -> None:
        for place, remedy in enumerate(_remedies(doubt, before.options, self.reader.inputs.paths)):
            options = before.options.changed(remedy)
            is_named = options.as_learner != self.given.as_learner
            if options.learner_column and (
                is_named or "{learner}" in remedy.get("path_pattern", "")
            ):
                continue  # the column would outrank that name
            # Roles are judged by what they give. Of other answers, the doubt knows the best.
            cost = before.cost + _LATER * (place + 1)
            cost += SURE if place and not _gives_roles(remedy) else 0
            cost += _FAILED_CHECK if before.steps and TRUST in doubt.remedies else 0
            is_likeliest = before.is_likeliest if before.steps else not place
            attempt = _Attempt(cost, next(self._numbers), is_likeliest, before.steps + 1, options)
            heapq.heappush(self._queue, attempt)


def _gives_roles(options: Remedy) -> bool:
    return not _ROLE_OPTIONS.isdisjoint(options)


def _regret(axes: dict[str, Labels], trial: Trial) -> float:
    """How unlike their roles the names are."""
    elsewhere = [
        regrets("", axes[role].names)[role]
        for role in NAME_ROLES
        if role in axes and role not in trial.in_columns and len(axes[role].names) > 1
    ]
    measures = axes["measure"].names if "measure" in axes else ERROR_MEASURES
    has_nothing_to_rank = not any(map(is_ranked, measures))
    is_lacking = has_nothing_to_rank or _has_learner_without_scores(trial.batch.scores)
    return trial.regret + sum(elsewhere) + FAINT * is_lacking


def _has_learner_without_scores(scores: Scores | None) -> bool:
    if not scores:
        return False
    return len(pd.unique(scores.learner.codes[~np.isnan(scores.value)])) < len(scores.learner.names)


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
