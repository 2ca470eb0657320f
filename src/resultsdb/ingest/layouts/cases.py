"""Case labels: `3` from one part, `repeat=1, fold=3` from several, whatever their order."""

from collections.abc import Mapping, Sequence

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.labels import combine, constant, occurrence
from resultsdb.ingest.layouts.roles import Roles
from resultsdb.ingest.layouts.vocabulary import CASE_ROLES, header_key
from resultsdb.names import clean_case_label, name_key

_ORDER = ("repeat", "seed", "fold", "instance")
# Our own output leaves these empty for a run that has no cases or no splits.
_MAY_BE_EMPTY = ("case", "caselabel", "split")


def case_columns(roles: Roles, use: str = "case") -> list[Column]:
    """Those the user or a tool named, else every usual one."""
    columns = roles.assigned("case")
    if columns is None:
        usual = [c for c in roles.free() if header_key(c.name) in CASE_ROLES and _is_filled(c)]
        whole = [c for c in usual if CASE_ROLES[header_key(c.name)] == "case"]
        columns = whole[:1] or usual
        roles.assign("case", columns)
    roles.use(use, columns)
    return columns


def column_parts(roles: Roles, columns: Sequence[Column]) -> dict[str, Labels]:
    parts: dict[str, Labels] = {}
    for column in sorted(columns, key=lambda column: header_key(column.name)):
        key = header_key(column.name)
        role = CASE_ROLES.get(key.removeprefix("key"), name_key(column.name) or "index")
        is_shared = any(
            c is not column and CASE_ROLES.get(header_key(c.name)) == role for c in columns
        )
        needed = None if key in _MAY_BE_EMPTY else "case"
        parts[key if is_shared else role] = roles.table.names(column, needed, clean_case_label)
    return parts


def case_parts(roles: Roles, use: str = "case") -> dict[str, Labels]:
    parts = column_parts(roles, case_columns(roles, use))
    for role in ("case", "repeat", "seed", "fold"):
        if name := roles.from_path.get(role) or roles.defaults.get(role):
            parts.setdefault(role, roles.constant(clean_case_label(name)))
    return parts


def score_case_parts(roles: Roles, run: Sequence[Labels]) -> dict[str, Labels]:
    """`run` is what rows are counted within, when they pair by order."""
    if not roles.options.case_by_order:
        return case_parts(roles)
    if not roles.options.case_column:
        roles.assign("case", [])
    parts = case_parts(roles)
    roles.note("cases are numbered by row order")
    return parts | {"order": occurrence([constant("", roles.table.size), *run, *parts.values()])}


def case_label(roles: Roles, parts: Mapping[str, Labels]) -> Labels:
    if len(parts) < 2:
        return next(iter(parts.values()), constant("", roles.table.size))
    order = sorted(parts, key=lambda r: (_ORDER.index(r) if r in _ORDER else len(_ORDER), r))

    def spell(names: Sequence[str]) -> str:
        return ", ".join(f"{role}={name}" for role, name in zip(order, names, strict=True))

    return roles.checked(combine([parts[role] for role in order], spell))


def _is_filled(column: Column) -> bool:
    return bool(column.sample) or any(name.strip() for name in column.text().names)
