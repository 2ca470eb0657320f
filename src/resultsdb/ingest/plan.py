"""How to read one table: a role for each column, with the reason, and the rows that are left out.

Detectors make a plan and change nothing else. `check` then looks at it, and `apply` carries it out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.columns import Column, DerivedColumn
from resultsdb.ingest.cells.labels import Floats, Mask
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.vocabulary import header_key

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
    "partition",
    "step",
    "learner tag",
    "dataset tag",
    "info",
    "input",
    "ignored",
]
"""A `measure` column holds the names of measures. A tool derived another from an `input`."""

Basis = Literal["user", "tool", "header", "guess"]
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

Remedy = Mapping[str, Any]
"""Options that might settle a doubt, by their names in `ReadOptions`."""
FROM_PATH = "from_path"
"""The key of a remedy that stands for each way to get the role that it names from the paths."""


class Doubt(ResultsError):
    """A refusal that other options may settle. They are tried before any is offered."""

    def __init__(self, cause: str, remedies: Iterable[Remedy] = (), otherwise: str = "") -> None:
        super().__init__(f"{cause} {otherwise}".strip())
        self.cause, self.remedies = cause, list(remedies)


@dataclass(frozen=True)
class Use:
    role: Role
    basis: Basis
    reason: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    """What the header of scores or predictions gives: a learner, dataset, measure or case part."""
    called: str = ""
    """The part of a case, the class of a probability, or the key of a tag."""


@dataclass(frozen=True)
class ReadingPlan:
    """Each method returns a new plan. What was said first stands, and the user speaks first."""

    table: Table
    """The rows that the filters leave."""
    options: ReadOptions
    path: Path | None = None
    layout: str = ""
    is_of_tool: bool = False
    uses: Mapping[Column, Use] = field(default_factory=dict)
    settled: frozenset[Role] = frozenset()
    """The roles for which no more columns are sought."""
    names: Mapping[str, str] = field(default_factory=dict)
    """The learner, dataset, measure or case parts that hold for the whole table."""
    filters: tuple[str, ...] = ()
    design: Design = field(default_factory=Design)
    """With `by_order`, rows are numbered within each run, as its cases or its instances."""
    sizes: tuple[str, str] | None = None
    """The `header_key` of the columns with the sizes of the training set and the test set."""
    task: str | None = None
    gaps_are_absent: bool = False
    """Whether an empty score is none at all, unless its row has failed or has no score."""
    measures: Mapping[str, MeasureSpec] = field(default_factory=dict)
    """By `name_key`, where a tool knows better than the catalogue."""
    tags: Mapping[str, dict[str, str]] = field(default_factory=dict)
    dataset_tags: Mapping[str, dict[str, str]] = field(default_factory=dict)
    """Those that a tool states outside the columns, by learner and by dataset."""
    unwanted: tuple[str, ...] = ()
    """The measures that `--measure` leaves out."""
    assumed_dataset: str | None = None
    notes: tuple[str, ...] = ()

    # Looking

    def column(self, *keys: str) -> Column | None:
        """The first column that has one of these `header_key`s."""
        return next((found[0] for key in keys if (found := self.by_key.get(key))), None)

    def has_columns(self, *keys: str) -> bool:
        return all(map(self.table.by_key.__contains__, keys))

    @property
    def by_key(self) -> dict[str, list[Column]]:
        return self.table.by_key

    def free(self) -> list[Column]:
        return [column for column in self.table.columns if column not in self.uses]

    def of(self, *roles: Role) -> list[Column]:
        return [column for column, use in self.uses.items() if use.role in roles]

    def numbers(self, column: Column) -> Floats:
        """For a detector, which must not change them."""
        return self.table.numbers(column, self.options.decimal, keep=True)

    def header(self, column: Column) -> str:
        """What names the column in an option: its header, or its position if that would not do."""
        alike = self.by_key[header_key(column.name)]
        is_own = sum(name_key(each.name) == name_key(column.name) for each in alike) == 1
        return column.name if column.name and is_own else str(self.table.columns.index(column) + 1)

    def headers(self) -> str:
        own = (column for column in self.table.columns if not column.is_derived)
        return listed((repr(column.name[:60]) for column in own), 12)

    def ignoring(self, columns: Iterable[Column]) -> Remedy:
        return {"ignore_column": [*self.options.ignore_column, *map(self.header, columns)]}

    def keeping(self, column: Column, value: str) -> Remedy:
        return {"where": [*self.options.where, f"{self.header(column)}={value}"]}

    def leaving_out(self, column: Column, values: Iterable[str]) -> Remedy:
        return {"where": [*self.options.where, *(f"{self.header(column)}!={v}" for v in values)]}

    # Adding

    def having(self, **fields: Any) -> "ReadingPlan":
        """As `dataclasses.replace`, which is too slow for a folder of many small files."""
        plan = object.__new__(ReadingPlan)
        vars(plan).update(vars(self), **fields)
        return plan

    def changing(self, uses: Mapping[Column, Use]) -> "ReadingPlan":
        """Give columns a use in place of any that they have."""
        return self.having(uses={**self.uses, **uses}) if uses else self

    def using(self, uses: Mapping[Column, Use]) -> "ReadingPlan":
        new = {column: use for column, use in uses.items() if column not in self.uses}
        return self.changing(new)

    def marking(
        self, role: Role, columns: Iterable[Column | None], basis: Basis, reason: str = ""
    ) -> "ReadingPlan":
        """Give free columns a role that others may have too."""
        free = [column for column in columns if column and column not in self.uses]
        return self.changing(dict.fromkeys(free, Use(role, basis, reason))) if free else self

    def settling(
        self, role: Role, columns: Iterable[Column | None], basis: Basis, reason: str = ""
    ) -> "ReadingPlan":
        """Give a role to these columns and no others, unless it is settled already."""
        if role in self.settled:
            return self
        return self.marking(role, columns, basis, reason).having(settled=self.settled | {role})

    def tool(self, layout: str, **keys: str | Sequence[str]) -> "ReadingPlan":
        """A tool's own columns by role, as in `dataset="task", case=["run", "fold"]`."""
        plan = self.having(layout=layout, is_of_tool=True)
        for role, given in keys.items():
            columns = map(self.column, [given] if isinstance(given, str) else given)
            plan = plan.settling(role, columns, "tool")  # type: ignore[arg-type]
        return plan

    def scoring(
        self, names: Mapping[Column, Mapping[str, str]], basis: Basis, reason: str = ""
    ) -> "ReadingPlan":
        """The columns of scores, each with the names that its header gives."""
        if "score" in self.settled:
            return self
        uses = {column: Use("score", basis, reason, given) for column, given in names.items()}
        return self.using(uses).settling("score", [], basis)

    def measuring(self, names: Mapping[Column, str]) -> "ReadingPlan":
        """A tool's columns of scores, each with its measure."""
        return self.scoring({column: {"measure": name} for column, name in names.items()}, "tool")

    def deriving(
        self,
        role: Role,
        labels: Labels,
        inputs: Iterable[Column] = (),
        called: str = "",
        names: Mapping[str, str] | None = None,
    ) -> "ReadingPlan":
        """Add a column that a tool worked out from others."""
        column = DerivedColumn(f"derived {called or role}", labels)
        table = replace(self.table, columns=[*self.table.columns, column])
        uses = {
            **self.giving(role, inputs).uses,
            column: Use(role, "tool", "", names or {}, called),
        }
        return self.having(table=table, uses=uses, settled=self.settled | {role})

    def giving(self, role: Role, inputs: Iterable[Column]) -> "ReadingPlan":
        """Mark the columns from which one with this role was derived."""
        sources = dict.fromkeys(inputs, Use("input", "tool", called=role))
        return self.changing(sources)

    def replacing(self, old: Column, new: Column) -> "ReadingPlan":
        columns = [new if column is old else column for column in self.table.columns]
        uses = {new if column is old else column: use for column, use in self.uses.items()}
        return self.having(table=replace(self.table, columns=columns), uses=uses)

    def naming(self, **names: str) -> "ReadingPlan":
        """Names for the whole table, where neither the user nor a column gives them."""
        return self.having(names={**names, **self.names})

    def designing(self, **facts: Any) -> "ReadingPlan":
        return self.having(design=replace(self.design, **facts))

    def skipping(self, rows: Mask, what: str) -> "ReadingPlan":
        """Leave rows out. The new plan has columns of its own."""
        if not rows.any():
            return self
        if rows.all():
            raise ResultsError(f"{self.table.name} has only {what}, which are not results.")
        table = self.table.without(rows)
        new = dict(zip(self.table.columns, table.columns, strict=True))
        uses = {new[column]: use for column, use in self.uses.items()}
        filters = (*self.filters, f"{what}: {counted(int(rows.sum()), 'row')}")
        return self.having(table=table, uses=uses, filters=filters)

    def noting(self, note: str) -> "ReadingPlan":
        return self.having(notes=(*self.notes, note))

    def passed_over(self, why: str) -> "ReadingPlan":
        """The plan of a table from which nothing is read."""
        nothing = self.having(uses={}, layout=self.layout or "not read")
        return nothing.settling("score", [], "tool").noting(f"skipped: {why}")

    @property
    def reads_nothing(self) -> bool:
        return "score" in self.settled and not self.of("score")
