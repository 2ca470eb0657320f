"""What a refusal advises. Each command is run first, and offered only if its grid is sound."""

import heapq
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.cells.labels import groups
from resultsdb.ingest.files import likely_patterns, stem
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import FROM_PATH, Doubt, Remedy
from resultsdb.options.parameters import flags

_MOST_OFFERS = 4
_MOST_STEPS = 4
_FURTHEST = 1  # how much more than the best of its branch an offer may cost
# A small input gets the most attempts, and a large one a few.
_ATTEMPTS, _CELLS_READ = (3, 80), 10_000_000
_MOST_FILES_SHOWN = 20


@dataclass(frozen=True)
class Call:
    """The call that was refused."""

    command: Sequence[str]
    inputs: Sequence[object]
    paths: Sequence[Path]
    cells: int
    read: Callable[[ReadOptions], Batch]

    def spelled(self, options: ReadOptions) -> str:
        paths = [os.fspath(each) for each in self.inputs if isinstance(each, str | os.PathLike)]
        if not self.command or len(paths) < len(self.inputs):
            return ", ".join(f"{name}={value!r}" for name, value in options.stated().items())
        verb, *others = self.command
        shown = paths if len(paths) <= _MOST_FILES_SHOWN else ["FILES"]
        return shlex.join(["resultsdb", verb, *shown, *flags(options.stated()), *others])


@dataclass(frozen=True, order=True)
class _Attempt:
    cost: int
    """How unlikely it is: the places of its remedies among the others, and one a step."""
    number: int
    branch: int
    """Which remedy of the first doubt it began with."""
    steps: int
    options: ReadOptions


def advised(doubt: Doubt, given: ReadOptions, call: Call) -> ResultsError:
    """The refusal, with the commands that settle it."""
    offers, obstacle = _search(doubt, given, call)
    refusal = UnnamedLearnerError if {FROM_PATH: "learner"} in doubt.remedies else ResultsError
    if not offers:
        return refusal(f"{doubt}{obstacle}")
    # Each answer to the first doubt is shown, before a second way to follow one up.
    firsts = {attempt.branch: gives for gives, attempt in reversed(offers.items())}.values()
    shown = sorted(offers, key=lambda gives: gives not in firsts)[:_MOST_OFFERS]
    shown.sort(key=lambda each: (offers[each].cost, offers[each].branch, offers[each].number))
    # Calling the whole file one learner always works, and compares it with nobody.
    shown.sort(key=lambda each: offers[each].options.as_learner != given.as_learner)
    lines = [f"\n  {call.spelled(offers[gives].options)}\n    {gives}" for gives in shown]
    lead = "This reads it:" if len(lines) == 1 else "Each of these reads it, the likeliest first:"
    return refusal(f"{doubt.cause}\n{lead}{''.join(lines)}")


def _search(doubt: Doubt, given: ReadOptions, call: Call) -> tuple[dict[str, _Attempt], str]:
    """The readings that work, by what they give; and what stops the likeliest, if it fails."""
    numbers, queue = count(), list[_Attempt]()

    def consider(doubt: Doubt, before: _Attempt) -> None:
        for place, remedy in enumerate(_remedies(doubt, before.options, call.paths)):
            branch = before.branch if before.steps else place
            is_free = before.steps and _is_only_natural(remedy)
            cost, options = before.cost + place + (not is_free), before.options.changed(remedy)
            if options.learner_column and options.as_learner != given.as_learner:
                continue  # the column would outrank that name
            heapq.heappush(queue, _Attempt(cost, next(numbers), branch, before.steps + 1, options))

    consider(doubt, _Attempt(0, 0, 0, 0, given))
    tried, obstacle = {given}, ""
    sound, sparse, best = dict[str, _Attempt](), dict[str, _Attempt](), dict[int, int]()
    most = min(max(_CELLS_READ // max(call.cells, 1), _ATTEMPTS[0]), _ATTEMPTS[1])
    while queue and len(tried) <= most and len(best) < _MOST_OFFERS:
        attempt = heapq.heappop(queue)
        is_far = attempt.cost > best.get(attempt.branch, attempt.cost) + _FURTHEST
        is_spare = attempt.branch in best and len(sound) >= _MOST_OFFERS
        if attempt.options in tried or is_far or is_spare:
            continue
        tried.add(attempt.options)
        try:
            gives, fill = _outcome(call.read(attempt.options), attempt.options)
        except ResultsError as error:
            if isinstance(error, Doubt) and error.remedies and attempt.steps < _MOST_STEPS:
                consider(error, attempt)
            elif not obstacle and attempt.cost <= attempt.steps:
                stated = shlex.join(flags(attempt.options.stated()))
                obstacle = f"\nWith {stated}, it stops here: {error}"
            continue
        if fill > 0.5:
            best.setdefault(attempt.branch, attempt.cost)
        if fill:
            (sound if fill > 0.5 else sparse).setdefault(gives, attempt)
    return sound or sparse, obstacle


def _is_only_natural(remedy: Remedy) -> bool:
    """Leaving something out, or taking `fold_1.csv` for a fold, speaks against no reading."""
    names_split = re.search(r"\{(fold|seed|repeat)\}", remedy.get("path_pattern", ""))
    return bool(names_split) or remedy.keys() <= {"ignore_column", "where"}


def _remedies(doubt: Doubt, options: ReadOptions, paths: Sequence[Path]) -> Iterator[Remedy]:
    for remedy in doubt.remedies:
        if not (role := remedy.get(FROM_PATH)):
            yield remedy
        elif len(paths) == 1:
            yield {f"as_{role}": stem(paths[0])} if role == "learner" else {}
        elif paths and not options.path_pattern:
            folder = Path(os.path.commonpath([path.absolute() for path in paths])).name
            if role == "dataset":
                yield {"as_dataset": folder or "all"}
            yield from ({"path_pattern": each} for each in likely_patterns(paths, role))


def _outcome(batch: Batch, options: ReadOptions) -> tuple[str, float]:
    """What a reading gives, and the share of its grid that is filled: 0 if nothing is shared."""
    part = batch.class_predictions or batch.predictions or batch.scores
    assert part
    bare = {design.bare for design in batch.designs.values()}
    case = (bare.pop() if len(bare) == 1 else None) or "case"
    nouns = {"case": case.replace("repeat", "run")}
    axes: dict[str, Labels] = {
        nouns.get(name, name): labels
        for name in ("learner", "dataset", "case", "split", "instance", "measure")
        if (labels := getattr(part, name, None)) and labels.names != [""]
    }
    counts = [
        f"{counted(len(labels.names), noun)} ({listed(map(_short, labels.names), 3)})"
        for noun, labels in axes.items()
    ]
    kind = (
        ", as classes" if batch.class_predictions else ", as quantities" * bool(batch.predictions)
    )
    if designs := {design.folds or design.cases_are for design in batch.designs.values()} - {None}:
        said = designs.pop()
        kind += f", as {said}" if isinstance(said, str) else f", as repeats of {said} folds"
    for better in ("higher", "lower"):
        if named := getattr(options, f"{better}_is_better"):
            kind += f", where {better} {listed(named)} is better"
    # Independent runs need not be shared for the grid to be sound.
    are_runs = case in ("seed", "repeat") or "seed=" in getattr(part, "case", part.learner).names[0]
    keys = [labels for noun, labels in axes.items() if not (are_runs and noun == nouns["case"])]
    learners, cells, filled = len(keys[0].names), len(groups(keys[1:])[1]), len(groups(keys)[1])
    return " × ".join(counts) + kind, (learners == 1 or cells < filled) * filled / learners / cells


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:21]}..."
