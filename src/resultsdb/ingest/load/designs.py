"""Joining what a file says of its datasets' designs to what is stored."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from resultsdb.design import Design, Part
from resultsdb.errors import ResultsError
from resultsdb.names import name_key
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import read_designs, write_designs

_CASES_ARE: dict[Part, str] = {
    "instance": "instances",
    "fold": "folds",
    "repeat": "runs",
    "seed": "runs",
}
# Folds of one dataset differ in size by a row or so, and so do the ratios that files give.
_RATIO_TOLERANCE = 0.1


def load_designs(store: Store, study: Study, designs: Mapping[str, Design]) -> bool:
    """`designs` are by the dataset's key. Returns whether any changed."""
    if all(design == Design() for design in designs.values()):
        return False
    stored, changed = read_designs(store, study), {}
    for dataset, name in catalogue.names(store, tables.datasets, study).items():
        new = designs.get(name_key(name))
        if new and (merged := merge_designs(stored[dataset], new, name)) != stored[dataset]:
            changed[dataset] = merged
    write_designs(store, changed)
    return bool(changed)


def merge_designs(old: Design, new: Design, dataset: str) -> Design:
    """Each fills the other's gaps. The user outranks a file, and two files must agree."""
    first, second = (new, old) if new.by_user else (old, new)
    settled: dict[str, Any] = {}
    for field in ("cases_are", "folds", "test_train_ratio"):
        one, other = getattr(first, field), getattr(second, field)
        if one and other and not first.by_user and not _agree(one, other):
            option = "--" + field.replace("_", "-")
            raise ResultsError(
                f"Results for {dataset} disagree on their design, so nothing was stored. Pass "
                f"{option} {_spell(one)} or {option} {_spell(other)} to say which is right, or "
                "--study to keep different experiments apart."
            )
        settled[field] = one or other
    merged = replace(
        Design(**settled),
        bare=old.bare or new.bare,
        by_order=old.by_order or new.by_order,
        by_user=first.by_user,
    )
    if old.bare and new.bare and not merged.cases_are:
        before, now = _CASES_ARE[old.bare], _CASES_ARE[new.bare]
        if before != now:
            raise ResultsError(
                f"Some cases of {dataset} are {old.bare}s and others are {new.bare}s, so nothing "
                f"was stored. If they are the same cases, pass --cases-are {before} or "
                f"--cases-are {now}. If not, pass --study to keep them apart."
            )
    return merged


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, float):
        return math.isclose(one, other, rel_tol=_RATIO_TOLERANCE)
    return bool(one == other)


def _spell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
