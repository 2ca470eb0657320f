"""PostgreSQL's roles: readers, who get the views and nothing else, and the rights one lacks.

Ranking with other options needs the scores and cached tests by id. So beside the public views
a reader gets a second schema with a read-only view of each table, which resultsdb puts first
on its search path. Whoever may use that schema is a reader.
"""

from collections.abc import Iterable
from typing import Any

from psycopg import sql

from resultsdb.errors import ResultsError
from resultsdb.store import tables
from resultsdb.store.base import Access
from resultsdb.store.schema import view_definitions

# The server cuts a name off at 63 bytes.
_MIRROR = """(
    case when octet_length(current_schema()) <= 55 then current_schema()
    else md5(current_schema()) end || '_readers'
)"""
_MIRRORED = ["alembic_version", "_outdated_selections", *tables.metadata.tables]


def enter_mirror_if_reader(driver: Any) -> bool:
    """Returns whether this role has the views but not the tables."""
    entered = driver.execute(
        "select set_config('search_path',"
        "  quote_ident(nspname) || ', ' || current_setting('search_path'), true)"
        f" from pg_namespace where nspname = {_MIRROR} and has_schema_privilege(oid, 'usage')"
        "  and not coalesce(has_table_privilege(to_regclass('scores'), 'select'),"
        "                   has_schema_privilege(current_schema(), 'create'))"
    )
    return bool(entered.fetchall())


def readers(driver: Any) -> list[str]:
    roles = driver.execute(
        "select rolname from pg_namespace, aclexplode(nspacl)"
        " join pg_roles on pg_roles.oid = grantee"
        f" where nspname = {_MIRROR} and privilege_type = 'USAGE' and grantee <> nspowner"
    )
    return [role for (role,) in roles]


def drop_mirror_views(driver: Any) -> None:
    """They would stand in the way of a change to a table."""
    names = driver.execute(
        f"select schemaname, viewname from pg_views where schemaname = {_MIRROR}"
    )
    if views := [sql.Identifier(*name) for name in names]:
        driver.execute(sql.SQL("drop view {}").format(sql.SQL(", ").join(views)))


def grant(driver: Any, role: str) -> None:
    if not driver.execute("select 1 from pg_roles where rolname = %s", [role]).fetchall():
        name = _quoted(role)
        raise ResultsError(
            f"There is no role {role}. Make it first, in psql: "
            f"create role {name} login; and then \\password {name}"
        )
    ours, mirror, database, owner = driver.execute(
        f"select current_schema(), {_MIRROR}, current_database(), tableowner from pg_tables"
        " where schemaname = current_schema() and tablename = 'scores'"
    ).fetchone()
    existing = driver.execute("select viewname from pg_views where schemaname = %s", [mirror])
    present = {name for (name,) in existing}

    def run(statement: str, *parts: Iterable[sql.Identifier]) -> None:
        driver.execute(sql.SQL(statement).format(*map(sql.SQL(", ").join, parts)))

    reader = [sql.Identifier(role)]
    # They go to the tables' owner, who must be able to grant and upgrade after a superuser has.
    to_owner = [sql.Identifier(owner)]
    if not driver.execute("select from pg_namespace where nspname = %s", [mirror]).rowcount:
        run("create schema {} authorization {}", [sql.Identifier(mirror)], to_owner)
    # Replacing a view would wait for every reader, and hold up new ones meanwhile.
    for table in (name for name in _MIRRORED if name not in present):
        view, source = sql.Identifier(mirror, table), sql.Identifier(ours, table)
        run("create view {} as select * from {}", [view], [source])
        run("alter view {} owner to {}", [view], to_owner)
    public = (sql.Identifier(ours, name) for name in view_definitions() if name[0] != "_")
    mirrored = (sql.Identifier(mirror, table) for table in _MIRRORED)
    run("grant connect on database {} to {}", [sql.Identifier(database)], reader)
    run("grant usage on schema {} to {}", map(sql.Identifier, (ours, mirror)), reader)
    run("grant select on {} to {}", [*public, *mirrored], reader)
    # To grant what is not ours to give brings only a warning.
    for kind, right, name in (("database", "connect", database), ("schema", "usage", ours)):
        has_it = f"select has_{kind}_privilege(%s, %s, %s)"
        if not driver.execute(has_it, [role, name, right]).fetchone()[0]:
            raise ResultsError(
                f"{role} cannot enter the {kind}, and this role cannot let it in. "
                + _ask_for(f"{right} on {kind} {_quoted(name)}", role)
            )


def remedy(driver: Any, access: Access) -> str:
    """The grant that this role needs, once the server has refused it something."""
    role, database, schema, owner, is_owner, may_add_tables, may_add_schemas = driver.execute(
        "select current_user, current_database(), coalesce(nspname, current_schema(), 'public'),"
        "  pg_get_userbyid(relowner), pg_has_role(relowner, 'usage'),"
        "  has_schema_privilege(coalesce(nspname, current_schema()), 'create'),"
        "  has_database_privilege(current_database(), 'create')"
        " from (select) as one left join pg_class on pg_class.oid = to_regclass('saved_analyses')"
        " left join pg_namespace on pg_namespace.oid = relnamespace"
    ).fetchone()
    if access == "read":
        return f"Its owner can run `resultsdb db grant-reader {role}`."
    if owner and not is_owner:
        return f"The tables belong to {owner}. " + _ask_for(_quoted(owner), role)
    if not may_add_tables:
        return _ask_for(f"usage, create on schema {_quoted(schema)}", role)
    return "" if may_add_schemas else _ask_for(f"create on database {_quoted(database)}", role)


def _ask_for(right: str, role: str) -> str:
    return f"An administrator can run this in the database: grant {right} to {_quoted(role)};"


def _quoted(name: str) -> str:
    return sql.Identifier(name).as_string()
