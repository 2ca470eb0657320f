"""Join the blocks of every table in a call, so that no key repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.labels import Floats, Mask, Rows, concatenate, name_at, row_keys, take
from resultsdb.ingest.gather.blocks import Block, ScoreBlock
from resultsdb.ingest.gather.spellings import joined, joined_cases, variants
from resultsdb.ingest.key_advice import duplicate_key
from resultsdb.ingest.plan import ReadingPlan

B = TypeVar("B", bound=Block)

_NAMES = ("learner", "dataset", "measure")


@dataclass(frozen=True)
class Origin:
    """The way back to a table. It is read again only to explain an error, which saves memory."""

    source: int
    replan: Callable[[], ReadingPlan]
    kept: Rows | None = None
    """The plan's rows that a block has, where it has not all."""


class Stack(Generic[B]):
    """Blocks of one kind, end to end."""

    def __init__(self, blocks: Sequence[tuple[Origin, B]], notes: list[str]) -> None:
        self.origins = [origin for origin, _ in blocks]
        self.blocks = [block for _, block in blocks]
        self.starts = np.cumsum([0, *(len(block.learner.codes) for block in self.blocks)])
        self.kept: Rows | None = None
        self.notes = notes
        """Gains what the report should say of the whole call."""
        masks = [b.present if isinstance(b, ScoreBlock) else None for b in self.blocks]
        if any(mask is not None for mask in masks):
            sized = zip(masks, np.diff(self.starts), strict=True)
            whole = [np.ones(size, np.bool_) if mask is None else mask for mask, size in sized]
            self.kept = np.flatnonzero(np.concatenate(whole))

    def labels(self, field: str) -> Labels:
        joined = concatenate([getattr(block, field) for block in self.blocks])
        return joined if self.kept is None else take(joined, self.kept)

    def floats(self, field: str) -> Floats:
        arrays = [getattr(block, field) for block in self.blocks]
        return self._kept(arrays[0] if len(arrays) == 1 else np.concatenate(arrays))

    def sources(self) -> NDArray[np.int32]:
        numbers = np.array([origin.source for origin in self.origins], np.int32)
        if not numbers.any():
            return self._kept(np.zeros(self.starts[-1], np.int32))
        return self._kept(np.repeat(numbers, np.diff(self.starts)))

    def row(self, entry: int) -> tuple[str, ReadingPlan, int]:
        """Where an entry came from: in words, and as a row of a plan."""
        entry = entry if self.kept is None else int(self.kept[entry])
        block = int(np.searchsorted(self.starts, entry, side="right")) - 1
        origin, row = self.origins[block], entry - int(self.starts[block])
        plan, row = origin.replan(), row if origin.kept is None else int(origin.kept[row])
        return f"{plan.table.place(row)}, column {self.blocks[block].column!r}", plan, row

    def unique_keys(
        self, fields: Sequence[str], values: Callable[[], list[Floats]]
    ) -> dict[str, Labels]:
        """The key columns, once repeats are dropped. Repeats whose `values` differ are refused."""
        typed = {field: self.labels(field) for field in fields}
        run = {field: joined(typed[field]) for field in _NAMES if field in typed}
        for field in run:
            if alike := [" = ".join(map(repr, each)) for each in variants(typed[field].names)]:
                self.notes.append(f"joined the spellings of a {field}: {listed(alike)}")
        keys = {
            field: run.get(field) or joined_cases(labels, run["learner"], run["dataset"])
            for field, labels in typed.items()
        }
        ordered = row_keys(list(keys.values()))
        if (ordered[1:] > ordered[:-1]).all():
            return keys
        ordered.sort()
        if not (ordered[1:] == ordered[:-1]).any():
            return keys
        compared = values()
        numbers = row_keys(list(keys.values()))
        order = np.lexsort((np.isnan(compared[0]), numbers))  # real values before failed ones
        is_first: Mask = np.r_[True, ordered[1:] != ordered[:-1]]
        firsts = order[is_first][np.cumsum(is_first) - 1]
        differs = np.zeros(len(order), np.bool_)
        for array in compared:
            differs |= (array[order] != array[firsts]) & ~np.isnan(array[order])
        if differs.any():
            at = np.flatnonzero(differs)[np.argmin(order[differs])]
            one, other = int(firsts[at]), int(order[at])
            self._refuse_spellings(typed, one, other)
            raise self._conflict(keys, one, other, int(differs.sum()))
        rows = np.sort(order[is_first])
        self.kept = rows if self.kept is None else self.kept[rows]
        return {field: take(labels, rows) for field, labels in keys.items()}

    def _kept(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if self.kept is None else array[self.kept]

    def _refuse_spellings(self, typed: dict[str, Labels], one: int, other: int) -> None:
        for role, labels in typed.items():
            if (name := name_at(labels, one)) != (other_name := name_at(labels, other)):
                raise ResultsError(
                    f"{name!r} at {self.row(one)[0]} and {other_name!r} at {self.row(other)[0]} "
                    f"differ only in letter case, so they are one {role}, with two different "
                    "values. If they are two, rename one; if not, remove one of the rows."
                )

    def _conflict(self, keys: dict[str, Labels], one: int, other: int, count: int) -> ResultsError:
        (place, plan, row), (other_place, other_plan, other_row) = self.row(one), self.row(other)
        named = ((role, name_at(labels, one)) for role, labels in keys.items())
        key = ", ".join(f"{role} {name!r}" for role, name in named if name)
        cause = (
            f"Duplicate key with different values: {key} is at {place} and at {other_place} "
            f"({counted(count, 'conflict')} in all)."
        )
        in_one_table = self.sources()[one] == self.sources()[other]
        return duplicate_key(cause, plan, row, other_plan, other_row, in_one_table)
