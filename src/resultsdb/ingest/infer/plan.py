"""How to read one table: a role for each column, with the reason, and the rows that are left."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.experiment.names import as_pattern, counted, listed, name_key
from resultsdb.ingest.definitions import Definition
from resultsdb.ingest.doubt import Remedy
from resultsdb.ingest.labels import Floats, Mask
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.categoricals import Text, from_codes
from resultsdb.ingest.read.table import Column, Table

Role = Literal[
    "learner",
    "dataset",
    "measure",
    "case",
    "instance",
    "score",
    "actual",
    "predicted",
    "probability",
    "status",
    "failed",
    "partition",
    "step",
    "tag",
    "learner tag",
    "dataset tag",
    "case tag",
    "info",
    "input",
    "ignored",
]
"""A `measure` column holds the names of measures. From an `input`, another column was derived.
`failed` is derived, and filled in the rows that failed. A plain `tag` awaits its owner."""
Basis = Literal["user", "tool", "header", "values", "guess"]
Names = Mapping[str, str]
"""A learner, dataset, measure or the parts of a case, each by its role."""
NAME_ROLES: tuple[Role, ...] = ("learner", "dataset", "measure")
ROLE_OPTIONS: dict[Role, str] = {
    "learner": "learner_column",
    "dataset": "dataset_column",
    "case": "case_column",
    "instance": "instance_column",
    "measure": "measure_column",
    "score": "value_column",
    "actual": "actual_column",
    "predicted": "predicted_column",
}


@dataclass(frozen=True)
class Use:
    role: Role
    basis: Basis
    reason: str = ""
    names: Names = field(default_factory=dict)
    """What the header of scores or predictions gives."""
    called: str = ""
    """The part of a case, the class of a probability, or the key of a tag."""

    @property
    def is_wide(self) -> bool:
        """Whether the header gives more than a measure."""
        return bool(self.names.keys() - {"measure"})


FACT = Use("ignored", "header", "a size, a count or a cost")
UNWANTED = Use("ignored", "user", "--measure leaves it out")


@dataclass(frozen=True)
class Plan:
    """Each method returns a new plan. What was said first stands, and the user speaks first."""

    table: Table
    options: ReadOptions
    path: Path | None = None
    layout: str = ""
    is_of_tool: bool = False
    uses: Mapping[Column, Use] = field(default_factory=dict)
    settled: frozenset[Role] = frozenset()
    """The roles for which no more columns are sought."""
    names: Names = field(default_factory=dict)
    """Those that hold for the whole file."""
    names_by_file: Sequence[Names] = ()
    """The same for each file, where the table was made of several."""
    design: Design = field(default_factory=Design)
    """With `by_order`, rows are numbered within each run, as its cases or its instances."""
    sizes: tuple[str, str] | None = None
    """The keys of the columns with the sizes of the training set and the test set."""
    task: str | None = None
    gaps_are_absent: bool = False
    """Whether an empty score is none at all, unless its row has no score."""
    measures: Mapping[str, MeasureSpec] = field(default_factory=dict)
    """By `name_key`, where a tool knows better than the catalogue."""
    tags: Mapping[str, dict[str, str]] = field(default_factory=dict)
    dataset_tags: Mapping[str, dict[str, str]] = field(default_factory=dict)
    """Those that a tool states outside the columns, by learner and by dataset."""
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """By dataset name."""
    unwanted: tuple[str, ...] = ()
    """The measures that `--measure` leaves out."""
    is_own_dataset: bool = False
    """Whether the dataset is only the file's own name."""
    skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    # Looking

    def column(self, *keys: str) -> Column | None:
        """The first column that has one of these `header_key`s."""
        by_key = self.table.by_key
        return next((by_key[key][0] for key in keys if key in by_key), None)

    def has_columns(self, *keys: str) -> bool:
        return all(map(self.table.by_key.__contains__, keys))

    def free(self) -> list[Column]:
        return [column for column in self.table.columns if column not in self.uses]

    def of(self, *roles: Role) -> list[Column]:
        return [column for column, use in self.uses.items() if use.role in roles]

    def numbers(self, column: Column) -> Floats:
        return self.table.numbers(column, self.options.decimal)

    @property
    def is_wide(self) -> bool:
        return any(use.role == "score" and use.is_wide for use in self.uses.values())

    @property
    def reads_nothing(self) -> bool:
        return "score" in self.settled and not self.of("score")

    def is_declared(self, header: str) -> bool:
        """Whether the user called this column a measure."""
        declared = (*self.options.directed, *self.options.measure)
        return bool(declared) and name_key(header) in map(name_key, declared)

    # Wording remedies

    def header(self, column: Column) -> str:
        """What names the column in an option: its header, or its position if that would not do."""
        alike = self.table.by_key.get(column.key, ())
        twins = sum(name_key(other.name) == name_key(column.name) for other in alike)
        return column.name if column.name and twins == 1 else str(column.position + 1)

    def headers(self) -> str:
        return listed((repr(header[:60]) for header in self.table.headers), 12)

    def ignoring(self, columns: Iterable[Column]) -> Remedy:
        return {"ignore_column": [*self.options.ignore_column, *map(self.header, columns)]}

    def keeping(self, column: Column, pattern: str) -> Remedy:
        return {"where": [*self.options.where, f"{self.header(column)}={pattern}"]}

    def leaving_out(self, column: Column, values: Iterable[str]) -> Remedy:
        conditions = (f"{self.header(column)}!={as_pattern(value)}" for value in values)
        return {"where": [*self.options.where, *conditions]}

    # Adding

    def having(self, **fields: Any) -> "Plan":
        return replace(self, **fields)

    def changing(self, uses: Mapping[Column, Use]) -> "Plan":
        """Give columns a use in place of any that they have."""
        return self.having(uses={**self.uses, **uses}) if uses else self

    def using(self, uses: Mapping[Column, Use]) -> "Plan":
        return self.changing(
            {column: use for column, use in uses.items() if column not in self.uses}
        )

    def marking(
        self, role: Role, columns: Iterable[Column | None], basis: Basis, reason: str = ""
    ) -> "Plan":
        """Give free columns a role that others may have too."""
        free = [column for column in columns if column and column not in self.uses]
        return self.changing(dict.fromkeys(free, Use(role, basis, reason))) if free else self

    def settling(
        self, role: Role, columns: Iterable[Column | None], basis: Basis, reason: str = ""
    ) -> "Plan":
        """Give a role to these columns and no others, unless it is settled already."""
        if role in self.settled:
            return self
        return self.marking(role, columns, basis, reason).having(settled=self.settled | {role})

    def tool(self, layout: str, **keys: str | Sequence[str]) -> "Plan":
        """A tool's own columns by role, as in `dataset="task", case=["run", "fold"]`."""
        plan = self.having(layout=layout, is_of_tool=True)
        for role, given in keys.items():
            columns = map(self.column, [given] if isinstance(given, str) else given)
            plan = plan.settling(role, columns, "tool")  # type: ignore[arg-type]
        return plan

    def scoring(self, names: Mapping[Column, Names], basis: Basis, reason: str = "") -> "Plan":
        """The columns of scores, each with the names that its header gives."""
        if "score" in self.settled:
            return self
        uses = {column: Use("score", basis, reason, given) for column, given in names.items()}
        return self.using(uses).settling("score", [], basis)

    def measuring(self, names: Mapping[Column, str]) -> "Plan":
        """A tool's columns of scores, each with its measure."""
        return self.scoring({column: {"measure": name} for column, name in names.items()}, "tool")

    def adding(self, derived: Sequence[tuple[Use, Text]], inputs: Iterable[Column] = ()) -> "Plan":
        """Add columns that were worked out from the `inputs`, and settle their roles."""
        table = self.table.adding([(use.called or use.role, text) for use, text in derived])
        uses = dict.fromkeys(inputs, Use("input", "tool", called=derived[0][0].role))
        uses |= zip(table.columns[len(self.table.columns) :], (d[0] for d in derived), strict=True)
        settled = self.settled | {use.role for use, _ in derived}
        return self.changing(uses).having(table=table, settled=settled)

    def deriving(
        self, role: Role, text: Text, inputs: Iterable[Column] = (), called: str = ""
    ) -> "Plan":
        return self.adding([(Use(role, "tool", called=called), text)], inputs)

    def failing(self, rows: Mask) -> "Plan":
        """The results in these rows have failed, whatever they say."""
        if not rows.any():
            return self
        return self.deriving("failed", from_codes(rows.astype(np.int8), ["", "failed"]))

    def naming(self, **names: str) -> "Plan":
        """Names for the whole file, where neither the user nor a column gives them."""
        return self.having(names={**names, **self.names})

    def designing(self, **facts: Any) -> "Plan":
        return self.having(design=replace(self.design, **facts))

    def skipping(self, rows: Mask, what: str) -> "Plan":
        if not rows.any():
            return self
        if rows.all():
            raise ResultsError(f"{self.table.name} has only {what}, which are not results.")
        skipped = (*self.skipped, f"{what}: {counted(int(rows.sum()), 'row')}")
        return self.having(table=self.table.without(rows), skipped=skipped)

    def noting(self, note: str) -> "Plan":
        return self.having(notes=(*self.notes, note))

    def passed_over(self, why: str) -> "Plan":
        """The plan of a table from which nothing is read."""
        nothing = self.having(uses={}, layout=self.layout or "not read")
        return nothing.settling("score", [], "tool").noting(f"skipped: {why}")
