"""A plan in words: briefly for the report, and in full for a dry run."""

import shlex
from typing import Any

from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.infer.plan import NAME_ROLES, ROLE_OPTIONS, Plan, Role, Use
from resultsdb.options.parameters import flags

_BASES = {
    "user": "you",
    "tool": "the tool",
    "header": "its header",
    "values": "its values",
    "guess": "a guess",
}
_UNUSED = Use("ignored", "guess", "it fits no role")
_MOST_LINES = 200


def roles(plan: Plan) -> list[str]:
    """Which columns were used, and which were not."""
    by_role: dict[str, list[str]] = {}
    for column in plan.table.columns[: len(plan.table.headers)] if plan.uses else []:
        name = column.name or f"column {column.title}"
        by_role.setdefault(_holds(plan, plan.uses.get(column, _UNUSED)), []).append(name)
    ignored = by_role.pop("ignored", None)
    used = ", ".join(_named(role, names) for role, names in by_role.items())
    sentences = [f"used {used}"] if used else []
    sentences += [f"ignored {listed(ignored, 12)}"] if ignored else []
    return list(map(_printable, sentences))


def notes(plan: Plan) -> list[str]:
    skipped = (f"skipped {what}" for what in plan.skipped)
    return list(map(_printable, [*plan.table.notes, *skipped, *dict.fromkeys(plan.notes)]))


def lines(plan: Plan) -> tuple[str, ...]:
    """A line for each column, and then the options that say the same."""
    if not plan.uses:
        return ()
    rows = [("column", "role", "from", "")]
    columns = plan.table.columns[: len(plan.table.headers)]
    for column in columns[:_MOST_LINES]:
        use = plan.uses.get(column, _UNUSED)
        names = ", ".join(f"{role} {name}" for role, name in use.names.items()) or use.called
        role = f"{use.role} ({names})" if names else use.role
        role = f"part of the {use.called}" if use.role == "input" else role
        rows.append((plan.header(column)[:40], role[:60], _BASES[use.basis], use.reason))
    widths = [max(len(row[at]) for row in rows) for at in range(4)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    more = [f"and {len(columns) - _MOST_LINES:,} more"] if len(columns) > _MOST_LINES else []
    stated = shlex.join(flags(options(plan))) or "none are needed"
    return tuple(map(_printable, [*table, *more, f"As options: {stated}"]))


def options(plan: Plan) -> dict[str, Any]:
    """Those that state the plan, so that nothing is left to a header or a guess."""
    stated = plan.options.stated()
    for role in ROLE_OPTIONS:
        stated |= role_options(plan, role)
    values = plan.of("score", "predicted")
    for role in NAME_ROLES if plan.of("score") else NAME_ROLES[:2]:
        is_given = plan.of(role) or all(role in plan.uses[column].names for column in values)
        is_own = role in plan.table.says or f"{{{role}}}" in stated.get("path_pattern", "")
        if not (
            is_given or is_own or plan.is_of_tool or (plan.is_own_dataset and role == "dataset")
        ):
            stated[f"as_{role}"] = plan.names[role]
    if plan.task:
        stated["task"] = plan.task
    if not plan.is_of_tool:
        stated |= layout_option(plan)
        columns = plan.table.columns[: len(plan.table.headers)]
        if tags := [
            column
            for column in plan.of("learner tag", "dataset tag", "case tag")
            if column in columns
        ]:
            stated["tag_column"] = list(map(plan.header, tags))
        spare = [column for column in columns if plan.uses.get(column, _UNUSED).role == "ignored"]
        unread = [
            column
            for column in spare
            if column.name and plan.uses.get(column, _UNUSED).basis != "user"
        ]
        stated |= plan.ignoring(unread) if unread else {}
    return stated


def role_options(plan: Plan, role: Role) -> dict[str, Any]:
    columns = plan.of(role)
    is_plain = all(
        plan.uses[column].basis != "tool" and not plan.uses[column].names for column in columns
    )
    if not (columns and is_plain):
        return {}
    if role == "case":
        columns = [column for column in columns if plan.uses[column].called != "instance"]
    headers = list(map(plan.header, columns))
    is_one = role in ("measure", "score", "actual", "predicted")
    return {ROLE_OPTIONS[role]: headers[0] if is_one else headers} if headers else {}


def layout_option(plan: Plan) -> dict[str, str]:
    across = plan.layout.removeprefix("a column for each ")
    return {"layout": f"{across}s"} if across in (*NAME_ROLES, "case") else {}


def _holds(plan: Plan, use: Use) -> str:
    if use.role == "input":
        return use.called
    if use.role == "case" and plan.of("predicted"):
        return "split"
    if use.role not in ("score", "predicted"):
        return use.role
    given: list[str] = [name if name in NAME_ROLES else "case" for name in use.names]
    given = given or ["value" if use.role == "score" else "predicted"]
    return min(given, key=lambda role: role == "measure")


def _named(role: str, headers: list[str]) -> str:
    if [name_key(header) for header in headers] == [role]:
        return headers[0]
    is_plural = len(headers) > 1 and role == "measure"
    return f"{listed(headers)} ({role}{'s' if is_plural else ''})"


def _printable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
