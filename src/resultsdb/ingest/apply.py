"""Carry out a plan. Every layout goes through here, so its rules hold in all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from resultsdb.experiment.design import PARTS, Design
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_case_label, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cases import bare_part, case_labels, part_names
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import (
    Floats,
    Mask,
    combine,
    first_row,
    groups,
    name_at,
    occurrence,
    renamed,
    where,
)
from resultsdb.ingest.cells.numerals import is_failed, is_number
from resultsdb.ingest.gather.blocks import Block, ClassBlock, NumberBlock, Reading, ScoreBlock
from resultsdb.ingest.gather.curves import step_numbers
from resultsdb.ingest.gather.info import info_of_columns
from resultsdb.ingest.gather.spellings import joined
from resultsdb.ingest.plan import NAME_ROLES, ReadingPlan, Role
from resultsdb.ingest.vocabulary import header_key, status_of

# Our own output leaves these empty for a run that has no cases or no splits.
_MAY_BE_EMPTY = ("case", "caselabel", "split")
_ROUNDING = 1e-6


def apply(plan: ReadingPlan) -> Reading:
    keys = Keys(plan)
    blocks = list(_predictions(keys) if plan.of("predicted") else _scores(keys))
    if not blocks:
        return Reading(plan.layout, [])
    return Reading(
        plan.layout,
        blocks,
        dict(plan.measures),
        {**plan.tags, **_tags(plan, "learner tag", blocks[0].learner)},
        _designs(keys, blocks),
        dataset_tags={**plan.dataset_tags, **_tags(plan, "dataset tag", blocks[0].dataset)},
        info=list(info_of_columns(plan, blocks, keys.failed)),
    )


class Keys:
    """What a plan's key columns say of each row, joined to what a header of values says."""

    def __init__(self, plan: ReadingPlan) -> None:
        self.plan, self.table = plan, plan.table
        self.constant = cache(self.table.constant)
        # Not a cached method, whose cycle would keep the columns in memory long after reading.
        self._of_columns = cache(partial(_names_in_columns, plan))
        self._cases: dict[tuple[tuple[str, str], ...], Labels] = {}

    def names(self, role: Role, header: Mapping[str, str] | None = None) -> Labels:
        """The learner, dataset or measure."""
        own, in_rows = (header or {}).get(role), self._of_columns(role)
        if own and in_rows:
            return self.table.checked(renamed(in_rows, [f"{own}_{n}" for n in in_rows.names]))
        return in_rows or self.constant(own or self.plan.names[role])

    def case(self, header: Mapping[str, str]) -> Labels:
        own = tuple(item for item in header.items() if item[0] not in NAME_ROLES)
        if own not in self._cases:
            self._cases[own] = self.table.checked(case_labels(self.parts(header), self.table.size))
        return self._cases[own]

    def parts(self, header: Mapping[str, str]) -> dict[str, Labels]:
        return self._row_parts | {
            f"inner {part}" if part in self._row_parts else part: self.constant(label)
            for part, label in header.items()
            if part not in NAME_ROLES
        }

    def column_parts(self, columns: Sequence[Column], may_lack: bool = False) -> dict[str, Labels]:
        """With `may_lack`, a column may be empty for a whole run, as a seed can be."""
        parts = {}
        for column, usual in zip(columns, part_names([c.name for c in columns]), strict=True):
            part = self.plan.uses[column].called or usual
            is_needed = header_key(column.name) not in _MAY_BE_EMPTY
            needed = "instance" if part == "instance" else "case"
            labels = self.table.names(
                column, needed if is_needed and not may_lack else None, clean_case_label
            )
            if is_needed and "" in labels.names:
                run, filled = groups(self.run)[0], where(labels, bool)
                if (gaps := ~filled & (np.bincount(run, filled) > 0)[run]).any():
                    problem = "the case is empty. Fill it in, or remove the row."
                    raise self.table.fault(int(np.argmax(gaps)), column, problem)
            parts[part] = labels
        return parts

    @cached_property
    def run(self) -> list[Labels]:
        """What rows are counted within, when they pair by order."""
        keys = [*map(self._of_columns, NAME_ROLES), self.partition]
        keys += [column.text() for column in self.plan.of("step")]
        return [joined(labels) for labels in keys if labels] or [self.constant("one")]

    @cached_property
    def partition(self) -> Labels | None:
        found = self.plan.of("partition")
        return self.table.names(found[0], "partition", name_key) if found else None

    @cached_property
    def step(self) -> Floats | None:
        return next(map(step_numbers, self.plan.of("step")), None)

    @cached_property
    def failed(self) -> Mask | None:
        marks = [
            where(c.text(), lambda n: status_of(n) == "failed") for c in self.plan.of("status")
        ]
        return np.logical_or.reduce(marks) if marks else None

    def numbers(self, column: Column) -> Floats:
        """NaN in the rows of failed runs, whatever they reported."""
        values = self.table.numbers(column, self.plan.options.decimal)
        if self.failed is not None:
            values[self.failed] = np.nan
        return values

    @cached_property
    def _row_parts(self) -> dict[str, Labels]:
        plan = self.plan
        are_scores = not plan.of("predicted")
        by_order = are_scores and plan.design.by_order
        parts = self.column_parts(plan.of("case"), may_lack=are_scores and not by_order)
        for part in ("case", *PARTS):
            label = clean_case_label(plan.names.get(part, ""))
            if label and (part not in parts or parts[part].names != [label]):
                parts[f"file {part}" if part in parts else part] = self.constant(label)
        return parts | ({"order": occurrence([*self.run, *parts.values()])} if by_order else {})


def _names_in_columns(plan: ReadingPlan, role: Role) -> Labels | None:
    if not (columns := plan.of(role)):
        return None
    parts = [plan.table.names(columns[0], role), *map(plan.table.names, columns[1:])]
    if len(parts) == 1:
        return parts[0]
    return plan.table.checked(combine(parts, lambda names: "_".join(filter(None, names))))


def _scores(keys: Keys) -> Iterator[Block]:
    plan = keys.plan
    values = {column: keys.numbers(column) for column in plan.of("score")}
    is_lost = np.ones(plan.table.size, np.bool_)
    for column in values if plan.gaps_are_absent else []:
        if describe(plan.uses[column].names.get("measure", "")).kind == "quality":
            is_lost &= np.isnan(values[column])
    for column, value in values.items():
        header = plan.uses[column].names
        learner, dataset, measure = (keys.names(role, header) for role in NAME_ROLES)
        if keys.partition and keys.partition.names != ["test"]:
            measure = combine(
                [keys.partition, measure], lambda names: "_".join(names).removeprefix("test_")
            )
        case = keys.case(header)
        present = is_lost | ~np.isnan(value) if plan.gaps_are_absent else None
        yield ScoreBlock(column.name, learner, dataset, case, measure, value, present, keys.step)


def _predictions(keys: Keys) -> Iterator[Block]:
    plan, table = keys.plan, keys.table
    (actual,) = plan.of("actual")
    dataset, split = keys.names("dataset"), keys.case({})
    if named := plan.of("instance"):
        instance = table.checked(case_labels(keys.column_parts(named), table.size))
    else:
        instance = occurrence([*keys.run, split])
    truth: Labels | Floats
    if plan.task == "classification":
        truth = class_labels(plan, actual)
    elif not (finite := np.isfinite(truth := table.numbers(actual, plan.options.decimal))).all():
        problem = "the actual value is missing or infinite. Fill it in, or remove the row."
        raise table.fault(int(np.argmin(finite)), actual, problem)
    for column in plan.of("predicted"):
        key = column.name, keys.names("learner", plan.uses[column].names), dataset, split, instance
        if isinstance(truth, Labels):
            answer = predicted_labels(plan, column, truth)
            if keys.failed is not None:
                marks = Labels(["", "failed"], keys.failed.astype(np.int32))
                answer = combine([answer, marks], lambda names: "" if names[1] else names[0])
            yield ClassBlock(
                *key, truth, answer, _probabilities(keys, truth, plan.uses[column].names)
            )
        else:
            yield NumberBlock(*key, truth, keys.numbers(column))


def class_labels(plan: ReadingPlan, column: Column) -> Labels:
    return plan.table.names(column, "actual class", clean_case_label)


def predicted_labels(plan: ReadingPlan, column: Column, actual: Labels) -> Labels:
    """`NA` is a failed prediction, unless it is one of the classes."""
    labels = plan.table.names(column, clean=clean_case_label)
    classes = set(map(name_key, actual.names))
    unknown = [name for name in labels.names if name_key(name) not in classes]
    for name in unknown:
        if is_number(name) and not name.lstrip("-").isdigit():
            raise plan.table.fault(
                first_row(labels, name),
                column,
                f"{name!r} is not a class such as {actual.names[0]!r}. Spell predicted and actual "
                "classes alike, with probabilities in columns of their own; for quantities, pass "
                "--task regression.",
            )
    failed = set(filter(is_failed, unknown))
    return renamed(labels, ["" if name in failed else name for name in labels.names])


def _probabilities(keys: Keys, actual: Labels, of: Mapping[str, str]) -> dict[str, Floats]:
    found = {}
    for column in keys.plan.of("probability"):
        if keys.plan.uses[column].names != of:
            continue
        values = found[keys.plan.uses[column].called] = keys.numbers(column)
        if (outside := (values < -_ROUNDING) | (values > 1 + _ROUNDING)).any():
            problem = "a probability must be between 0 and 1. Correct it, or pass --ignore-column."
            raise keys.table.fault(int(np.argmax(outside)), column, problem)
    if len(found) == 1 and len(others := set(actual.names) - set(found)) == 1:
        found[others.pop()] = 1 - next(iter(found.values()))
    return found


def _tags(plan: ReadingPlan, role: Role, owner: Labels) -> dict[str, dict[str, str]]:
    tags: dict[str, dict[str, str]] = {}
    for column in plan.of(role):
        values = column.text()
        for row in groups([owner, values])[1].tolist():
            if value := plan.table.spelled(name_at(values, row)):
                key = plan.uses[column].called or column.name
                tags.setdefault(name_at(owner, row), {})[key] = value
    return tags


def _designs(keys: Keys, blocks: Sequence[Block]) -> dict[str, Design]:
    plan, first = keys.plan, blocks[0]
    parts = keys.parts(plan.uses[plan.of("score", "predicted")[0]].names)
    design = replace(plan.design, bare=plan.design.bare or bare_part(parts))
    if not isinstance(first, ScoreBlock):
        on_splits = isinstance(first, ClassBlock) and first.split.names != [""]
        bare = design.bare if on_splits else "instance"
        design = replace(design, bare=bare, by_order=on_splits and not plan.of("instance"))
    names = {name for block in blocks for name in block.dataset.names}
    ratios = _size_ratios(plan, first.dataset) if parts.keys() & {"fold", "repeat"} else {}
    return {
        name_key(name): replace(design, test_train_ratio=ratios[name]) if name in ratios else design
        for name in names
    }


def _size_ratios(plan: ReadingPlan, dataset: Labels) -> dict[str, float]:
    """Test size over training size, summed over a dataset's rows as Weka does."""
    columns = list(filter(None, map(plan.column, plan.sizes or ())))
    if len(columns) != 2 or plan.design.test_train_ratio:
        return {}
    train, test = (column.floats(".")[0] for column in columns)
    known = (train > 0) & (test > 0) & np.isfinite(train + test)
    trained, tested = (np.bincount(dataset.codes, np.where(known, n, 0)) for n in (train, test))
    totals = zip(dataset.names, tested.tolist(), trained.tolist(), strict=True)
    return {name: round(of_test / of_train, 12) for name, of_test, of_train in totals if of_train}
