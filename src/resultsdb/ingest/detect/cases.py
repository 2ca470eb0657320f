"""Case labels: `3` from one part, `repeat=1, fold=3` from several, whatever their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.designs import part_named
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.vocabulary import CASE_ROLES, header_key
from resultsdb.ingest.labels import combine, constant, groups, occurrence, where
from resultsdb.names import clean_case_label, name_key

_ORDER = ("repeat", "seed", "fold", "instance")
# Our own output leaves these empty for a run that has no cases or no splits.
_MAY_BE_EMPTY = ("case", "caselabel", "split")


def case_columns(roles: Roles, use: str = "case") -> list[Column]:
    """Those the user or a tool named, else every usual one."""
    columns = roles.assigned("case")
    if columns is None:
        usual = [c for c in roles.free() if header_key(c.name) in CASE_ROLES and _is_filled(c)]
        usual = [column for column in usual if not column.has_fractions]
        whole = [c for c in usual if CASE_ROLES[header_key(c.name)] == "case"]
        columns = whole[:1] or usual
        roles.assign("case", columns)
        if {"iteration", "seed"} <= {CASE_ROLES[header_key(c.name)] for c in columns}:
            roles.note("each iteration is a case; if they are steps of training, keep only one")
    roles.use(use, columns)
    return columns


def column_parts(
    roles: Roles, columns: Sequence[Column], run: Sequence[Labels] = ()
) -> dict[str, Labels]:
    """Given the `run` of each row, a column may be empty for a whole run, as a seed can be."""
    keys = {column: header_key(column.name) for column in columns}
    usual = [CASE_ROLES.get(key.removeprefix("key")) for key in keys.values()]
    parts: dict[str, Labels] = {}
    for (column, key), role in zip(keys.items(), usual, strict=True):
        needed = (
            None if run or key in _MAY_BE_EMPTY else "instance" if role == "instance" else "case"
        )
        labels = roles.table.names(column, needed, clean_case_label)
        if run and "" in labels.names and key not in _MAY_BE_EMPTY:
            _check_gaps(roles, column, labels, run)
        is_usual = role and usual.count(role) == 1
        parts[role if role and is_usual else name_key(column.name) or "index"] = labels
    return parts


def case_parts(roles: Roles, use: str = "case", run: Sequence[Labels] = ()) -> dict[str, Labels]:
    parts = column_parts(roles, case_columns(roles, use), run)
    for role in ("case", "repeat", "seed", "fold"):
        name = roles.from_path.get(role) or roles.defaults.get(role)
        if role in roles.derived:
            parts[role] = roles.derived[role]
        elif name and (role not in parts or parts[role].names != [clean_case_label(name)]):
            parts[f"file {role}" if role in parts else role] = roles.constant(
                clean_case_label(name)
            )
    return parts


def score_case_parts(roles: Roles, run: Sequence[Labels]) -> dict[str, Labels]:
    """`run` is what rows are counted within, when they pair by order."""
    if not roles.options.case_by_order:
        return case_parts(roles, run=run)
    if not roles.options.case_column:
        roles.assign("case", [])
    parts = case_parts(roles)
    roles.note("cases are numbered by row order")
    if roles.derived.get("fold"):
        return parts
    return parts | {"order": occurrence([constant("", roles.table.size), *run, *parts.values()])}


def case_label(roles: Roles, parts: Mapping[str, Labels]) -> Labels:
    known = [part for name in parts if (part := part_named(name))]
    roles.design = replace(
        roles.design,
        bare=("fold" if "fold" in known else known[0]) if len(known) == len(parts) > 0 else None,
        by_order="order" in parts,
    )
    if len(parts) < 2:
        return next(iter(parts.values()), constant("", roles.table.size))
    order = sorted(parts, key=lambda r: (_ORDER.index(r) if r in _ORDER else len(_ORDER), r))

    def spell(names: Sequence[str]) -> str:
        filled = {role: name for role, name in zip(order, names, strict=True) if name}
        if len(filled) == 1:
            return "".join(filled.values())
        return ", ".join(f"{role}={name}" for role, name in filled.items())

    return roles.checked(combine([parts[role] for role in order], spell))


def _is_filled(column: Column) -> bool:
    return bool(column.sample) or any(name.strip() for name in column.text().names)


def _check_gaps(roles: Roles, column: Column, labels: Labels, run: Sequence[Labels]) -> None:
    group, _ = groups(run)
    filled = where(labels, bool)
    if (gaps := ~filled & (np.bincount(group, filled) > 0)[group]).any():
        problem = "the case is empty. Fill it in, or remove the row."
        raise roles.table.fault(int(np.argmax(gaps)), column, problem)
