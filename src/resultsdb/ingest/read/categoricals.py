"""Columns of text are categoricals, so that a name is cleaned or tested once, not in every row.

pandas' own `factorize` and `map` do not serve for text: one ends a name at a NUL, and the other
spells out every row as soon as two names become one.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from resultsdb.ingest import labels
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.labels import Codes, Mask, Rows

if TYPE_CHECKING:
    Text: TypeAlias = pd.Categorical[Any]
else:
    Text = pd.Categorical


_FIRST_ROWS = 100_000  # which often show all the names


def from_codes(codes: Codes, names: Sequence[str]) -> Text:
    dtype = pd.CategoricalDtype(pd.Index(names, dtype=object))
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def from_labels(column: Labels) -> Text:
    return from_codes(column.codes, column.names)


def to_labels(text: Text) -> Labels:
    names = names_of(text)
    if len(names) == 1:  # zeros take no memory until they are written
        return labels.constant(names[0], len(text))
    text = trimmed(text)
    return Labels(names_of(text), text.codes.astype(np.int32, copy=False))


def encoded(cells: Iterable[str]) -> Text:
    return from_labels(labels.encode(cells))


def constant(name: str, size: int) -> Text:
    return from_codes(np.zeros(size, np.int8), [name])


def names_of(text: Text) -> list[str]:
    return list(text.categories.tolist())


def text_of(frame: pd.DataFrame, column: str) -> Text:
    text = frame[column].array
    assert isinstance(text, pd.Categorical)
    return text


def where(text: Text, test: Callable[[str], object]) -> Mask:
    """Which rows have a name that passes the test."""
    passes = np.array([bool(test(name)) for name in names_of(text)], np.bool_)
    if passes.all() or not passes.any():
        return np.full(len(text), passes.any())
    return np.asarray(passes[text.codes])


def renamed(text: Text, names: Sequence[str]) -> Text:
    """With one new name for each old one. Names that are then equal become one."""
    if names == names_of(text):
        return text
    if len(set(names)) == len(names):
        return from_codes(text.codes, names)
    merged = labels.encode(names)
    return from_codes(merged.codes[text.codes], merged.names)


def trimmed(text: Text) -> Text:
    """With its names in the order of their first use, and without the unused ones."""
    used = pd.unique(text.codes[:_FIRST_ROWS])
    if len(used) < len(text.categories):
        used = pd.unique(text.codes)
    if np.array_equal(used, np.arange(len(text.categories))):
        return text
    codes = np.zeros(len(text.categories), text.codes.dtype)
    codes[used] = np.arange(len(used))
    return from_codes(codes[text.codes], text.categories[used].tolist())


def concatenated(parts: Sequence[Text]) -> Text:
    if len(parts) == 1:
        return parts[0]
    return from_labels(labels.concatenate([Labels(names_of(part), part.codes) for part in parts]))


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As `pd.concat`, which would spell out categoricals whose names differ."""
    if len(frames) == 1:
        return frames[0]
    columns = {
        name: concatenated([text_of(frame, name) for frame in frames])
        if isinstance(dtype, pd.CategoricalDtype)
        else np.concatenate([frame[name].to_numpy() for frame in frames])
        for name, dtype in zip(frames[0].columns, frames[0].dtypes, strict=True)
    }
    return pd.DataFrame(columns, np.concatenate([frame.index for frame in frames]), copy=False)


def row_keys(parts: Sequence[Text]) -> Codes:
    return labels.row_keys([part.codes for part in parts], [len(part.categories) for part in parts])


def groups(parts: Sequence[Text]) -> tuple[Rows, Rows]:
    """Each row's group of equal parts, in their order of first use; and a row of each group."""
    group, keys = pd.factorize(row_keys(parts))
    examples = np.empty(len(keys), np.intp)
    examples[group] = np.arange(len(group))
    return group, examples


def n_distinct(parts: Sequence[Text]) -> int:
    return len(pd.unique(row_keys(parts)))


def is_constant_within(text: Text, keys: Sequence[Text]) -> bool:
    return n_distinct([*keys, text]) == n_distinct(keys)


def combined(parts: Sequence[Text], spell: Callable[[Sequence[str]], str]) -> Text:
    """One name for each combination of the parts that occurs."""
    group, examples = groups(parts)
    columns = [part[examples].tolist() for part in parts]
    spelled = labels.encode(map(spell, zip(*columns, strict=True)))
    return from_codes(spelled.codes[group], spelled.names)


def numbered(parts: Sequence[Text], first: int = 1) -> Text:
    """Number the rows of each group of equal parts in their order."""
    keys = pd.Series(row_keys(parts))
    places = keys.groupby(keys).cumcount().to_numpy()
    return from_codes(places, [str(first + place) for place in range(places.max() + 1)])
