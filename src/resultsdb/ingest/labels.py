"""Making and joining the `Labels` of a batch. It needs no pandas, which `db.log` must not load."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.ingest.batch import Labels

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]


def encode(cells: Iterable[str]) -> Labels:
    seen: dict[str, int] = {}
    codes = coded(cells, seen)
    return Labels(list(seen), codes)


def coded(names: Iterable[str], seen: dict[str, int]) -> NDArray[np.int32]:
    """Each name's position in `seen`, which gains the new ones."""
    return np.array([seen.setdefault(name, len(seen)) for name in names], np.int32)


def constant(name: str, size: int) -> Labels:
    return Labels([name], np.zeros(size, np.int32))


def name_at(labels: Labels, row: int) -> str:
    return labels.names[int(labels.codes[row])]


def concatenate(parts: Sequence[Labels]) -> Labels:
    seen: dict[str, int] = {}
    recoded: dict[int, NDArray[np.int32]] = {}  # many parts may share one list of names
    for part in parts:
        if id(part.names) not in recoded:
            recoded[id(part.names)] = coded(part.names, seen)
    codes = [recoded[id(part.names)][part.codes] for part in parts]
    return Labels(list(seen), np.concatenate(codes))


def row_keys(columns: Sequence[Codes], counts: Sequence[int]) -> Codes:
    """One number a row, equal where all its codes are. Each column has `counts` distinct ones."""
    keys: Codes = np.zeros(len(columns[0]), np.int32 if math.prod(counts) < 2**31 else np.int64)
    span = 1
    for codes, count in zip(columns, counts, strict=True):
        if span * count >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        if count > 1:
            keys *= count
            keys += codes
            span *= count
    return keys


def groups(parts: Sequence[Labels]) -> tuple[NDArray[np.int32], Rows]:
    """Each row's group of equal parts, and one row of each group."""
    keys = row_keys([part.codes for part in parts], [len(part.names) for part in parts])
    _, examples, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return inverse.astype(np.int32), examples


def combine(parts: Sequence[Labels], spell: Callable[[Sequence[str]], str]) -> Labels:
    """One label for each combination of the parts that occurs."""
    codes, examples = groups(parts)
    spelled = encode(spell([name_at(part, row) for part in parts]) for row in examples.tolist())
    return Labels(spelled.names, spelled.codes[codes])
