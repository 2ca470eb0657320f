"""What a refusal advises. Each command is run first, and offered only if its grid is sound."""

import heapq
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.cells.labels import groups
from resultsdb.ingest.files import likely_patterns, stem
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import FROM_PATH, Doubt, Remedy
from resultsdb.names import counted, listed
from resultsdb.parameters import flags

_MOST_OFFERS = 4
_MOST_STEPS = 4
_FURTHEST = 2  # how much less likely than the best offer one of more steps may be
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


def advised(doubt: Doubt, given: ReadOptions, call: Call) -> ResultsError:
    """The refusal, with the commands that settle it. One remedy may lead to the next doubt."""
    order = count()
    queue: list[tuple[int, int, int, ReadOptions]] = []

    def consider(doubt: Doubt, options: ReadOptions, cost: int, steps: int) -> None:
        for place, remedy in enumerate(_remedies(doubt, options, call.paths)):
            heapq.heappush(
                queue, (cost + place + (steps > 1), next(order), steps, options.changed(remedy))
            )

    consider(doubt, given, 0, 1)
    tried, offers, obstacle = {given}, dict[str, tuple[float, ReadOptions]](), ""
    best: tuple[int, int] | None = None
    attempts = min(max(_CELLS_READ // max(call.cells, 1), _ATTEMPTS[0]), _ATTEMPTS[1])
    while queue and len(tried) <= attempts:
        cost, _, steps, options = heapq.heappop(queue)
        if options in tried or (best and steps > best[1] and cost > best[0] + _FURTHEST):
            continue
        tried.add(options)
        try:
            gives, fill = _outcome(call.read(options), options)
        except ResultsError as error:
            if isinstance(error, Doubt) and error.remedies and steps < _MOST_STEPS:
                consider(error, options, cost, steps + 1)
            elif not obstacle and cost < steps:
                obstacle = f"\nWith {shlex.join(flags(options.stated()))}, it stops here: {error}"
            continue
        if fill:
            offers.setdefault(gives, (fill, options))
        if fill > 0.5:
            best = best or (cost, steps)
        if sum(fill > 0.5 for fill, _ in offers.values()) == _MOST_OFFERS:
            break
    sound = {gives: offer for gives, offer in offers.items() if offer[0] > 0.5} or offers
    if not sound:
        return ResultsError(f"{doubt}{obstacle}")
    # Calling the whole file one learner always works, and compares it with nobody.
    best_first = sorted(sound, key=lambda gives: sound[gives][1].as_learner != given.as_learner)
    lines = [f"\n  {call.spelled(sound[gives][1])}\n    {gives}" for gives in best_first]
    lead = "This reads it:" if len(lines) == 1 else "Each of these reads it, the likeliest first:"
    return ResultsError(f"{doubt.cause}\n{lead}{''.join(lines[:_MOST_OFFERS])}")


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
    learners, *rest = axes.values()
    cells = len(groups(rest)[1])
    is_shared = len(learners.names) == 1 or cells < len(learners.codes)
    return " × ".join(counts) + kind, is_shared * len(learners.codes) / len(learners.names) / cells


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:21]}..."
