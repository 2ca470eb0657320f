"""The learners, datasets or cases of a table, be they in its headers or in its rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from resultsdb.experiment.names import are_numerals, listed
from resultsdb.ingest.doubt import TRUST, Doubt, Remedy
from resultsdb.ingest.infer.plan import Plan, Role, Use
from resultsdb.ingest.read.categoricals import Text, groups, names_of, renamed, text_of, where
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tidy.melt import SCORE_KEY, Melted
from resultsdb.ingest.vocabulary import CASE_ROLES, OTHER_STEPS, is_summary_word, is_unnamed

_SUMS_UP = Use("ignored", "header", "it sums up other columns")
_ROLES_OF_HEADERS: dict[str, Role] = {"learner": "learner", "dataset": "dataset", "fold": "case"}
_MOST_NAMES = 20_000  # more are ids, and not worth a pattern match each
_COMPARED_CELLS = 60


@dataclass(frozen=True)
class Axis:
    """Its names are in the cells of `column`, or else in `headers`."""

    melted: Melted
    role: Role
    names: list[str]
    column: Column | None
    headers: Mapping[Column, str]

    @property
    def plan(self) -> Plan:
        return self.melted.plan

    def without(self, names: Collection[str], use: Use = _SUMS_UP) -> Plan:
        if not self.column:
            return self.plan.changing(dict.fromkeys(self._columns(names), use))
        rows = where(self.plan.table.text(self.column), names.__contains__)
        return self.plan.skipping(rows, f"summaries ({listed(names)})")

    def remedy(self, names: Collection[str]) -> Remedy:
        if self.column:
            return self.plan.leaving_out(self.column, names)
        return self.plan.ignoring(self._columns(names))

    def doubt(self, names: Collection[str], cause: str) -> Doubt:
        said = f"{self.plan.table.name}: {listed(map(repr, names))} {cause}"
        return Doubt(said, [self.remedy(names), TRUST])

    @cached_property
    def summary_words(self) -> list[str]:
        return list(filter(is_summary_word, self.names))

    @cached_property
    def by_row(self) -> Text:
        """The name of each row of the frame."""
        frame = self.melted.frame
        if self.column:
            text = self.plan.table.text(self.column)
            is_row_for_row = frame.index.equals(pd.RangeIndex(len(text)))
            return text if is_row_for_row else text[frame.index.to_numpy()]
        by_header = {column.name: name for column, name in self.headers.items()}
        headers = text_of(frame, "column")
        return renamed(headers, [by_header.get(header, "") for header in names_of(headers)])

    @cached_property
    def values(self) -> pd.DataFrame:
        """A row of scores for each name, in some cells that they share. Measures label the cells.

        It is empty where the axis is only a part of its role's names.
        """
        frame, is_whole = self.melted.frame, len(self.plan.of(self.role)) == bool(self.column)
        if not is_whole or self.role not in SCORE_KEY:
            return pd.DataFrame()
        keys = [text_of(frame, key) for key in SCORE_KEY if key != self.role]
        is_suspect = where(self.by_row, {self.names[-1], *self.summary_words}.__contains__)
        suspects = np.flatnonzero(is_suspect)[-3 * _COMPARED_CELLS :]
        scores = frame["value"].to_numpy()
        finest, *others = sorted(keys, key=lambda key: -len(key.categories))
        is_theirs = np.bincount(finest.codes[suspects], minlength=len(finest.categories)) > 0
        rows = np.flatnonzero(is_theirs.take(finest.codes))
        for key in others:
            rows = rows[np.isin(key.codes[rows], key.codes[suspects], kind="table")]
        near = rows[np.isfinite(scores[rows])]
        cell, examples = groups([key[near] for key in keys])
        rows, cell = near[cell < _COMPARED_CELLS], cell[cell < _COMPARED_CELLS]
        measures = text_of(frame, "measure")[near[examples[:_COMPARED_CELLS]]]
        matrix = np.full((len(self.by_row.categories), len(measures)), np.nan)
        matrix[self.by_row.codes[rows], cell] = scores[rows]
        return pd.DataFrame(matrix, self.by_row.categories, measures.tolist()).dropna(how="all")

    def _columns(self, names: Collection[str]) -> list[Column]:
        return [column for column, name in self.headers.items() if name in names]


def axes(melted: Melted) -> Iterator[Axis]:
    plan = melted.plan
    headed = {
        column: plan.uses[column].names
        for column in plan.of("score")
        if not plan.table.is_derived(column)
    }
    for part, role in _ROLES_OF_HEADERS.items():
        if headers := {column: names[part] for column, names in headed.items() if part in names}:
            yield Axis(melted, role, list(dict.fromkeys(headers.values())), None, headers)
    for column in plan.table.columns:
        if of_rows := _role_of_rows(plan, column):
            names = plan.table.distinct(column)[-2 if of_rows == "instance" else -_MOST_NAMES :]
            if of_rows != "case" or not are_numerals(names) or column.key in OTHER_STEPS:
                yield Axis(melted, of_rows, names, column, {})


def _role_of_rows(plan: Plan, column: Column) -> Role | None:
    use = plan.uses.get(column)
    if not use:  # rows that pair by order may still name their summaries among the folds
        is_index = column.position == 0 and is_unnamed(column.name) and plan.is_wide
        return "case" if column.is_numeric and (is_index or column.key in CASE_ROLES) else None
    if use.role == "case" and (use.called or CASE_ROLES.get(column.key)) == "instance":
        return "instance"
    is_key = use.role in ("learner", "dataset", "case", "instance")
    return use.role if is_key or (use.role == "measure" and plan.is_wide) else None
