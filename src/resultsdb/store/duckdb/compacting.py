"""Writing a DuckDB database out afresh, with analysts' own tables and views."""

from pathlib import Path

import duckdb

from resultsdb.errors import ResultsError


def write_compact_copy(driver: duckdb.DuckDBPyConnection, copy: Path) -> None:
    """Every table of the copy is read back, and compared by a sum of its rows' hashes."""
    sizes = driver.execute("select database_name, block_size from pragma_database_size()")
    ((name, block_size),) = sizes.fetchall()
    old, new, path = _quoted(name), _quoted(f"{name} compacted"), str(copy).replace("'", "''")
    driver.execute(f"attach '{path}' as {new} (block_size {block_size})")
    driver.execute(f"copy from database {old} to {new}")
    driver.execute(f"detach {new}")
    driver.execute(f"attach '{path}' as {new} (read_only)")
    tables = "select schema_name, table_name from duckdb_tables() where database_name = "
    for schema, table in driver.execute(f"{tables} current_database()").fetchall():
        within = f"{_quoted(schema)}.{_quoted(table)}"
        original, copied = (
            driver.execute(
                f"select count(*), sum(hash(*columns(*))) from {database}.{within}"
            ).fetchall()
            for database in (old, new)
        )
        if original != copied:
            raise ResultsError(f"The copy of the table {table} differs, so nothing was changed.")
    driver.execute(f"detach {new}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
