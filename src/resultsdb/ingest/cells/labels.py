"""Working on dictionary-coded text columns without touching each row in Python."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from resultsdb.ingest.batch import Labels
from resultsdb.tabular.grouping import Ints

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_CHUNK = 1 << 20
_DENSE_KEYS = 1 << 16


def encode(cells: Iterable[str]) -> Labels:
    seen: dict[str, int] = {}
    codes = coded(cells, seen)
    return Labels(list(seen), codes)


def constant(name: str, size: int) -> Labels:
    return Labels([name], np.zeros(size, np.int32))


def name_at(labels: Labels, row: int) -> str:
    return labels.names[int(labels.codes[row])]


def where(labels: Labels, test: Callable[[str], object]) -> Mask:
    """Which rows have a name that passes the test."""
    return np.array([bool(test(name)) for name in labels.names], np.bool_)[labels.codes]


def first_row(labels: Labels, name: str) -> int:
    return int(np.argmax(labels.codes == labels.names.index(name)))


def in_order_of_use(labels: Labels) -> Labels:
    """Names as they first appear, without the unused ones."""
    size = len(labels.codes)
    first = np.full(len(labels.names), size)
    for start in range(0, size, _CHUNK):
        chunk = labels.codes[start : start + _CHUNK]
        np.minimum.at(first, chunk, np.arange(start, start + len(chunk)))
        if first.max() < size:
            break
    order = np.argsort(first)[: np.count_nonzero(first < size)]
    codes = np.zeros(len(first), np.int32)
    codes[order] = np.arange(len(order))
    return Labels([labels.names[code] for code in order.tolist()], codes[labels.codes])


def take(labels: Labels, rows: Rows | Mask) -> Labels:
    return in_order_of_use(Labels(labels.names, labels.codes[rows]))


def renamed(labels: Labels, names: Sequence[str]) -> Labels:
    """With one new name for each old one. Names that are then equal become one."""
    if len(set(names)) == len(names):
        return Labels(list(names), labels.codes)
    merged = encode(names)
    return Labels(merged.names, merged.codes[labels.codes])


def concatenate(parts: Sequence[Labels]) -> Labels:
    if len(parts) == 1:
        return parts[0]
    seen: dict[str, int] = {}
    codes = np.zeros(sum(len(part.codes) for part in parts), np.int32)
    recoded: dict[int, NDArray[np.int32]] = {}  # the blocks of one table share their names
    start = 0
    for part in parts:
        if id(part.names) not in recoded:
            recoded[id(part.names)] = coded(part.names, seen)
        stop = start + len(part.codes)
        if len(seen) > 1:
            codes[start:stop] = recoded[id(part.names)][part.codes]
        start = stop
    return Labels(list(seen), codes)


def row_keys(parts: Sequence[Labels]) -> Ints:
    """One number a row, equal where all parts are equal."""
    are_few = math.prod(len(part.names) for part in parts) < 2**31
    keys: Ints = np.zeros(len(parts[0].codes), np.int32 if are_few else np.int64)
    span = 1
    for part in parts:
        if len(part.names) == 1:
            continue
        if span * len(part.names) >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        keys *= len(part.names)
        keys += part.codes
        span *= len(part.names)
    return keys


def groups(parts: Sequence[Labels]) -> tuple[NDArray[np.int32], Rows]:
    """Each row's group of equal parts, and one row of each group."""
    keys = row_keys(parts)
    span = int(keys.max(initial=0)) + 1
    if span > max(len(keys), _DENSE_KEYS):
        _, examples, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return inverse.astype(np.int32), examples
    example = np.full(span, -1)
    example[keys] = np.arange(len(keys))
    used = example >= 0
    return (np.cumsum(used, dtype=np.int32) - 1)[keys], example[used]


def combine(parts: Sequence[Labels], spell: Callable[[Sequence[str]], str]) -> Labels:
    """One label for each combination of the parts that occurs."""
    codes, examples = groups(parts)
    columns = [[part.names[code] for code in part.codes[examples].tolist()] for part in parts]
    combined = Labels([spell(names) for names in zip(*columns, strict=True)], codes)
    return renamed(combined, combined.names)


def occurrence(parts: Sequence[Labels], first: int = 1) -> Labels:
    """Number the rows of each group of equal parts in their order."""
    keys = row_keys(parts)
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    codes = np.empty(len(keys), np.int32)
    codes[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return Labels([str(first + n) for n in range(int(codes.max(initial=-1)) + 1)], codes)


def coded(names: Iterable[str], seen: dict[str, int]) -> NDArray[np.int32]:
    """Each name's position in `seen`, which gains the new ones."""
    return np.array([seen.setdefault(name, len(seen)) for name in names], np.int32)
