"""What each column of a table is for, and the names that follow from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from resultsdb.design import Design
from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.vocabulary import ROLES, header_key, is_measure
from resultsdb.ingest.files import stem
from resultsdb.ingest.labels import Floats, Mask, combine, constant, groups
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.table import Table, name_problem
from resultsdb.names import clean_name, counted, listed, matching, name_key
from resultsdb.parameters import flag

_NAMED_ROLES = ("learner", "dataset", "case", "instance", "measure", "value", "actual", "predicted")
_TASK_KINDS = {"classification", "regression", "binary", "multiclass"}


class Roles:
    """A name comes from a column the user named, else the path, a usual column, or `--as-...`."""

    def __init__(
        self, table: Table, options: ReadOptions, path: Path | None, from_path: Mapping[str, str]
    ) -> None:
        self.table, self.options, self.path, self.from_path = table, options, path, from_path
        self.defaults = dict(table.says)
        """Names to use when nothing else gives one."""
        self.assumed_dataset: str | None = None
        self.offered_measures: list[str] = []
        self.design = Design()
        self.derived: dict[str, Labels] = {}
        self._uses: dict[Column, str] = {}
        self._found: dict[str, list[Column]] = {}
        self._notes: list[str] = []
        self._by_key: dict[str, list[Column]] = {}
        self._index()
        for role in _NAMED_ROLES:
            given = getattr(options, f"{role}_column")
            if headers := [given] if isinstance(given, str) else given:
                self.assign(role, [self._named(header, role) for header in headers])

    def column(self, key: str) -> Column | None:
        """By `header_key`."""
        return next(iter(self._by_key.get(key, [])), None)

    def has_columns(self, *keys: str) -> bool:
        return all(key in self._by_key for key in keys)

    def free(self) -> list[Column]:
        return [column for column in self.table.columns if column not in self._uses]

    def use(self, role: str, columns: Sequence[Column]) -> None:
        self._uses |= dict.fromkeys(columns, role)

    def assign(self, role: str, columns: Sequence[Column]) -> None:
        self._found[role] = list(columns)
        self.use(role, columns)

    def assigned(self, role: str) -> list[Column] | None:
        return self._found.get(role)

    def prefer(self, role: str, *keys: str) -> bool:
        """Take a tool's own columns for a role, unless the user said otherwise."""
        if role in self._found or (role in self.from_path and role != "case"):
            return False
        self.assign(role, [c for key in keys if (c := self.column(key)) and c not in self._uses])
        return True

    def derive(self, role: str, labels: Labels) -> None:
        """Take names that a tool's layout worked out. No rows may be dropped after this."""
        self.derived[role] = self.checked(labels, needed=True)

    def candidates(self, role: str) -> list[Column]:
        """The free columns with the surest usual header for a role."""
        if role in self._found:
            return self._found[role]
        for keys in ROLES[role]:
            found = [c for key in keys for c in self._by_key.get(key, []) if c not in self._uses]
            if role == "dataset":
                found = [c for c in found if not _TASK_KINDS & {s.lower() for s in c.sample}]
            if role in ("learner", "dataset") and keys is not ROLES[role][0]:
                found = [column for column in found if not column.has_fractions]
            if keys is ROLES[role][-1] and getattr(self.options, f"as_{role}", None):
                found = [column for column in found if len(column.text().names) > 1]
            if found:
                return found
        return []

    def find(self, role: str) -> list[Column]:
        if role not in self._found:
            found = [] if role in self.from_path else self.candidates(role)
            if len(found) > 1 and not _say_the_same(found):
                raise ResultsError(
                    f"{self.table.name}: the {role} could be in "
                    f"{listed(repr(c.name) for c in found)}. Choose with {flag(role)}-column"
                    + (", or repeat it to use both." if role in ("learner", "dataset") else ".")
                )
            self.assign(role, found[:1])
        return self._found[role]

    def given(self, role: str) -> str | None:
        """The name that holds for the whole table."""
        stated: str | None = getattr(self.options, f"as_{role}")
        return self.from_path.get(role) or stated or self.defaults.get(role)

    def has(self, role: str) -> bool:
        return bool(self.given(role) or self.find(role))

    def labels(self, role: str) -> Labels:
        """The learner, dataset or measure of each row."""
        if role in self.derived:
            return self.derived[role]
        if not (columns := self.find(role)):
            if name := self.given(role):
                self.note(f"{role}: {name!r}")
            return self.constant(name or self._unnamed(role))
        if getattr(self.options, f"as_{role}"):
            self.note(f"--as-{role} is not used, as the file names its {role}")
        first = self.table.names(columns[0], role)
        if len(columns) == 1:
            return first
        parts = [first, *map(self.table.names, columns[1:])]
        return self.checked(combine(parts, lambda names: "_".join(filter(None, names))))

    def constant(self, name: str) -> Labels:
        return self.checked(constant(clean_name(name), self.table.size), needed=True)

    def checked(self, labels: Labels, needed: bool = False) -> Labels:
        for name in labels.names:
            if problem := name_problem(name) or (needed and not name and "a name is empty."):
                raise ResultsError(f"{self.table.name}: {problem}")
        return labels

    def numbers(self, column: Column) -> Floats:
        return self.table.numbers(column, self.options.decimal)

    def wanted(self, measures: Sequence[str]) -> list[str]:
        """Those that `--measure` keeps, so that the others need not be readable."""
        self.offered_measures += measures
        return matching(self.options.measure or ["*"], measures)

    def drop(self, rows: Mask, what: str) -> None:
        """Leave rows out. Columns fetched before this are stale."""
        if not rows.any():
            return
        if rows.all():
            raise ResultsError(f"{self.table.name} has only {what}, which are not results.")
        self.note(f"skipped {what}: {counted(int(rows.sum()), 'row')}")
        old, self.table = self.table, self.table.without(rows)
        new = dict(zip(old.columns, self.table.columns, strict=True))
        self._uses = {new[column]: role for column, role in self._uses.items()}
        self._found = {role: [new[c] for c in found] for role, found in self._found.items()}
        self._index()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def notes(self) -> list[str]:
        by_role: dict[str, list[str]] = {}
        for column in self.table.columns:
            name = column.name or f"column {self.table.title(column)}"
            by_role.setdefault(self._uses.get(column, "ignored"), []).append(name)
        ignored = by_role.pop("ignored", None)
        used = ", ".join(_use(role, names) for role, names in by_role.items())
        notes = [f"used {used}", *([f"ignored {listed(ignored, 12)}"] if ignored else [])]
        every = [*notes, *self.table.notes, *self._notes]
        return [note.replace("\0", "").encode(errors="replace").decode() for note in every]

    def spare_headers(self) -> set[str]:
        """Of the columns that are ignored, or are measures only for holding numbers."""
        columns = (
            c for c in self.table.columns if self._uses.get(c) in (None, "ignored", "measure")
        )
        return {column.name for column in columns if not is_measure(column.name)}

    def headers(self) -> str:
        return listed((repr(column.name[:60]) for column in self.table.columns), 12)

    def _index(self) -> None:
        self._by_key = {}
        for column in self.table.columns:
            self._by_key.setdefault(header_key(column.name), []).append(column)

    def _named(self, header: str, role: str) -> Column:
        columns = self.table.columns
        exact = [column for column in columns if name_key(column.name) == name_key(header)]
        loose = self._by_key.get(header_key(header), []) if header_key(header) else []
        if found := exact or loose:
            return found[0]
        if header.isdecimal() and 1 <= int(header) <= len(columns):
            return columns[int(header) - 1]
        raise ResultsError(
            f"{self.table.name} has no column {header!r} for {flag(role)}-column. "
            f"It has {self.headers()}."
        )

    def _unnamed(self, role: str) -> str:
        if role == "measure":
            directed = self.options.directed
            name = directed[0] if len(directed) == 1 else "score"
            self.note(f"no measure is named, so it is called {name!r}; --as-measure names it")
            return name
        if role == "dataset" and "{dataset}" not in (self.options.path_pattern or ""):
            name = self.table.says.get("sheet") or (stem(self.path) if self.path else "unnamed")
            self.note(f"no dataset is named, so it is called {name!r}; --as-dataset names it")
            self.assumed_dataset = name
            return name
        text = [column for column in self.free() if column.sample and not column.is_numeric]
        example = self.table.title(text[0]) if text else "COLUMN"
        wide = (
            f" If the columns are {role}s, pass --layout {role}s." if len(self.free()) > 1 else ""
        )
        raise ResultsError(
            f"{self.table.name} does not name its {role}: its columns are {self.headers()}. Pass "
            f"{flag(role)}-column {example}, --as-{role} NAME, or "
            f"a --path-pattern with {{{role}}} that matches it.{wide}"
        )


def _use(role: str, headers: list[str]) -> str:
    if [name_key(header) for header in headers] == [role]:
        return headers[0]
    is_plural = len(headers) > 1 and role == "measure"
    return f"{listed(headers)} ({role}{'s' if is_plural else ''})"


def _say_the_same(columns: Sequence[Column]) -> bool:
    texts = [column.text() for column in columns]
    _, combinations = groups(texts)
    return all(text.names == texts[0].names for text in texts) or (
        all(len(text.names) == len(combinations) for text in texts)
        and not any(column.is_numeric for column in columns)
    )
