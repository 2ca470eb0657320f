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
from resultsdb.ingest.check import last_step
from resultsdb.ingest.columns import Column
from resultsdb.ingest.explain import layout_option, role_options
from resultsdb.ingest.files import stem
from resultsdb.ingest.labels import groups
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.path_pattern import likely_patterns
from resultsdb.ingest.plan import FROM_PATH, NAME_ROLES, ROLE_OPTIONS, Doubt, Plan, Remedy, Role
from resultsdb.ingest.vocabulary import (
    OTHER_STEPS,
    ROLES,
    header_key,
    is_measure,
    is_training_step,
    looks_like_setting,
    step_key,
)
from resultsdb.measures import describe, name_words, word_set
from resultsdb.names import counted, listed
from resultsdb.parameters import flags

_MOST_OFFERS = 4
_MOST_STEPS = 4
# A small input gets the most attempts, and a large one a few.
_ATTEMPTS, _CELLS_READ = (3, 80), 10_000_000
_MOST_FILES_SHOWN = 20

_ID_WORDS = word_set("id uid uuid guid hash nr no number index idx row unnamed time timestamp utc")
_ROLE_WORDS: dict[Role, frozenset[str]] = {
    "dataset": word_set("dataset data env environment task problem benchmark game domain corpus"),
    "measure": word_set("metric measure indicator criterion statistic"),
    "case": word_set("fold split run rep repeat seed trial sample question query subject patient"),
}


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


def advised(doubt: Doubt, options: ReadOptions, call: Call) -> ResultsError:
    """The refusal, with the commands that settle it. One remedy may lead to the next doubt."""
    order = count()
    queue: list[tuple[int, int, int, ReadOptions]] = []

    def consider(doubt: Doubt, options: ReadOptions, cost: int, steps: int) -> None:
        for place, remedy in enumerate(_remedies(doubt, options, call.paths)):
            heapq.heappush(queue, (cost + place, next(order), steps, options.changed(remedy)))

    consider(doubt, options, 0, 1)
    tried, offers, obstacle = {options}, dict[str, tuple[float, ReadOptions]](), ""
    attempts = min(max(_CELLS_READ // max(call.cells, 1), _ATTEMPTS[0]), _ATTEMPTS[1])
    while queue and len(tried) <= attempts:
        cost, _, steps, options = heapq.heappop(queue)
        if options in tried:
            continue
        tried.add(options)
        try:
            gives, fill = _outcome(call.read(options))
        except ResultsError as error:
            if isinstance(error, Doubt) and error.remedies and steps < _MOST_STEPS:
                consider(error, options, cost, steps + 1)
            elif not obstacle and not cost:
                obstacle = f"\nWith {shlex.join(flags(options.stated()))}, it stops here: {error}"
            continue
        if fill:
            offers.setdefault(gives, (fill, options))
        if sum(fill > 0.5 for fill, _ in offers.values()) == _MOST_OFFERS:
            break
    sound = {gives: offer for gives, offer in offers.items() if offer[0] > 0.5} or offers
    if not sound:
        return ResultsError(f"{doubt}{obstacle}")
    lines = [f"\n  {call.spelled(offer)}\n    {gives}" for gives, (_, offer) in sound.items()]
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


def _outcome(batch: Batch) -> tuple[str, float]:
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
    learners, *rest = axes.values()
    cells = len(groups(rest)[1])
    is_shared = len(learners.names) == 1 or cells < len(learners.codes)
    return " × ".join(counts) + kind, is_shared * len(learners.codes) / len(learners.names) / cells


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:21]}..."


def duplicate_key(
    cause: str, plan: Plan, row: int, other: Plan, other_row: int, in_one_table: bool
) -> Doubt:
    """Two rows with one key: each column in which they differ may be a part of it."""
    cells = {column.name: column.cells(other_row, other_row + 1) for column in other.table.columns}
    apart = [
        column
        for column in plan.table.columns
        if _may_be_key(plan, column)
        and cells.get(column.name, column.cells(row, row + 1)) != column.cells(row, row + 1)
    ]
    if steps := [column for column in apart if is_training_step(column.name)]:
        return Doubt(
            f"{cause} The rows differ in {steps[0].name!r}. The steps of training are not cases: "
            "--step picks one for each run.",
            last_step(plan, steps[0]),
        )
    choices = [(n, c, role) for c in apart for n, role in enumerate(_likely_roles(plan, c))]
    choices.sort(key=lambda choice: choice[0])
    remedies = [remedy for _, c, role in choices if (remedy := _as_key(plan, c, role))]
    if counts := [column for column in apart if step_key(column.name) in OTHER_STEPS]:
        remedies[:0] = last_step(plan, counts[0])
    if not in_one_table:
        remedies.append({FROM_PATH: "any"})
    elif all(column.is_numeric for column in apart) and not plan.design.by_order:
        remedies.append(role_options(plan, "case") | {"case_by_order": True})
    if apart:
        titles = listed(map(plan.table.title, apart))
        return Doubt(
            f"{cause} The rows differ in {titles}.",
            remedies,
            "Name the key's columns with --learner-column, --dataset-column and --case-column.",
        )
    if in_one_table:
        how = "They can be paired by their order if each learner lists its folds or runs alike."
        return Doubt(f"{cause} No column tells them apart. {how}", remedies)
    how = "If the paths do, pass --path-pattern with {learner}, {dataset}, {measure} or {case}."
    return Doubt(f"{cause} No column tells them apart.", remedies, how)


def _may_be_key(plan: Plan, column: Column) -> bool:
    """Not a row id, a time or a score."""
    use = plan.uses.get(column)
    if use and (use.basis, use.role) not in (("guess", "score"), ("header", "info")):
        return False
    if (column.sample and not column.could_name) or (is_measure(column.name) and column.is_numeric):
        return False
    words = name_words(column.name)
    is_setting = looks_like_setting(column.name) and _ID_WORDS.isdisjoint(words)
    is_varied = not is_setting and len(set(column.sample)) > len(column.sample) / 2
    if column.has_fractions and (is_varied or (use and "measure" not in use.names)):
        return False
    if len(column.text().names) < plan.table.size or is_training_step(column.name):
        return True
    is_hinted = any(not hints.isdisjoint(words) for hints in _ROLE_WORDS.values())
    is_lone = all(len(each.text().names) == 1 for each in plan.of("learner"))
    is_name = not column.is_numeric and _ID_WORDS.isdisjoint(words)
    return is_setting or is_name or (is_hinted and is_lone)


def _likely_roles(plan: Plan, column: Column) -> list[Role]:
    """Best first. Names are never offered as cases where they could be the datasets."""
    words, names = name_words(column.name), column.text().names
    if 2 * sum(bool(describe(name).direction) for name in names[:50]) > len(names[:50]):
        return ["measure"]
    for role in NAME_ROLES:
        if header_key(column.name) in ROLES[role][0]:
            return [role]
    hinted = [role for role, hints in _ROLE_WORDS.items() if not hints.isdisjoint(words)]
    if "measure" in hinted or "dataset" in hinted:
        return [*hinted, "learner"]
    if column.is_numeric:
        counts_up = {"0", "1"} & set(names) and not column.has_fractions
        is_case = hinted or (counts_up and not looks_like_setting(column.name))
        return ["case", "learner", "dataset"] if is_case else ["learner", "dataset", "case"]
    roles: list[Role] = ["dataset", "learner"] if plan.assumed_dataset else ["learner", "dataset"]
    if not any(describe(each.name).direction for each in plan.of("score")):
        roles.append("measure")
    return [*hinted, *roles] if plan.assumed_dataset else [*hinted, *roles, "case"]


def _as_key(plan: Plan, column: Column, role: Role) -> Remedy | None:
    values = plan.of("score")
    if role == "measure":
        if len(values) != 1 or plan.of("measure"):
            return None
        return {"measure_column": plan.header(column), "value_column": plan.header(values[0])}
    if role == "case" and plan.of("predicted"):
        role = "instance"
    if any(each.is_derived for each in plan.of(role)):
        return None
    headers = [plan.header(each) for each in (*plan.of(role), column)]
    layout = {} if plan.is_of_tool or plan.layout.endswith("measure") else layout_option(plan)
    return {ROLE_OPTIONS[role]: headers, **layout}
