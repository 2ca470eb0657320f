"""Tags of instances, and keys on DuckDB's small tables."""

from alembic import op
from alembic.util import CommandError

revision = "resultsdb_0003"
down_revision = "resultsdb_0002"

_NAMED = (
    "id integer not null, study_id integer not null, name varchar not null, key varchar not null"
)
_NEW_TABLES = {
    "case_tag_keys": _NAMED,
    "case_tag_values": _NAMED,
    "tags_of_cases": """
        dataset_id integer not null, key_id integer not null, instance_id integer not null,
        ingest_id integer not null, value_id integer not null""",
    "score_rows": """
        analysis_id integer not null, line integer not null, measure_id integer not null,
        learner_id integer not null, rank integer not null, aggregate varchar not null,
        estimate double precision, low double precision, high double precision""",
}
_NEW_VIEWS = {"case_tags", "learner_scores"}
_ON_POSTGRES = [
    "alter table case_tag_keys add primary key (id),"
    " add constraint case_tag_keys_key unique (study_id, key),"
    " add foreign key (study_id) references studies (id)",
    "create index tags_of_cases_by_dataset on tags_of_cases (dataset_id, key_id)",
]
_KEYED_BY_ID = (
    *("studies", "learners", "datasets", "measures", "runs", "ingests", "saved_analyses"),
    "case_tag_keys",
)


def upgrade() -> None:
    _refuse_names_in_use()
    for table, columns in _NEW_TABLES.items():
        op.execute(f"create table {table} ({columns})")
    for column in ("cluster_tag", "time_tag"):
        op.execute(f"alter table datasets add column {column} varchar")
    # This stays last, as it makes DuckDB's small tables again with the columns that they then have.
    if _on_postgres():
        for statement in _ON_POSTGRES:
            op.execute(statement)
    else:
        for table in _KEYED_BY_ID:
            _add_key_on_duckdb(table)


def _on_postgres() -> bool:
    return op.get_context().dialect.name == "postgresql"


def _refuse_names_in_use() -> None:
    """An analyst's own view called `case_tags`, say, would be replaced by ours."""
    query = (
        "select lower(table_name) from information_schema.tables"
        " where table_catalog = current_database() and table_schema = current_schema()"
    )
    if _on_postgres():
        query = (
            "select relname from pg_class"
            " where relnamespace = to_regnamespace(quote_ident(current_schema()))"
        )
    if taken := {*_NEW_TABLES, *_NEW_VIEWS} & set(op.get_bind().exec_driver_sql(query).scalars()):
        raise CommandError(
            f"this version needs the names of your own tables or views: {', '.join(sorted(taken))}."
            " Rename yours, with ALTER TABLE or ALTER VIEW, and run `resultsdb db upgrade` again."
        )


def _add_key_on_duckdb(table: str) -> None:
    """A row that is there twice becomes one."""
    run = op.get_bind().exec_driver_sql
    rivals = f"select id from (select distinct * from {table}) group by id having count(*) > 1"
    if shared := run(rivals).scalars().all():
        raise CommandError(
            f"different rows of its table {table} have the id {shared[0]}. Delete the wrong one,"
            " and run `resultsdb db upgrade` again."
        )
    columns = run(
        "select string_agg("
        """  '"' || column_name || '" ' || data_type || if(is_nullable, '', ' not null'),"""
        "  ', ' order by column_index)"
        f" from duckdb_columns() where table_name = '{table}'"
        "  and database_name = current_database() and schema_name = current_schema()"
    ).scalar_one()
    op.execute(f"create temporary table rows_without_key as select distinct * from {table}")
    op.execute(f"drop table {table}")
    op.execute(f"create table {table} ({columns}, primary key (id))")
    op.execute(f"insert into {table} from rows_without_key order by id")
    op.execute("drop table rows_without_key")
