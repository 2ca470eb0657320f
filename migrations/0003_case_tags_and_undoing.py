"""Tags of instances, a record of all that ingests give, and keys on DuckDB's small tables."""

import sqlalchemy as sa
from alembic import op
from alembic.util import CommandError

revision = "resultsdb_0003"
down_revision = "resultsdb_0002"

_NAMED = (
    "id integer not null, study_id integer not null, name varchar not null, key varchar not null"
)
_PREDICTION = """
    run_id integer not null, split_id integer not null, instance_id integer not null,
    ingest_id integer not null"""
_REPEAT = "ingest_id integer not null, holder_id integer not null"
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
    "overwritten_tags_of_cases": """
        dataset_id integer not null, key_id integer not null, instance_id integer not null,
        ingest_id integer not null, value_id integer not null, replaced_by integer not null""",
    "overwritten_numeric_predictions": f"""
        {_PREDICTION}, actual double precision not null, predicted double precision,
        replaced_by integer not null""",
    "overwritten_class_predictions": f"""
        {_PREDICTION}, actual integer not null, predicted integer, replaced_by integer not null""",
    "repeated_scores": f"run_id integer not null, measure_id integer not null, {_REPEAT}",
    "repeated_numeric_predictions": f"run_id integer not null, {_REPEAT}",
    "repeated_class_predictions": f"run_id integer not null, {_REPEAT}",
    "repeated_tags_of_cases": f"dataset_id integer not null, key_id integer not null, {_REPEAT}",
    "statements": """
        turn integer not null, ingest_id integer, learner_id integer, dataset_id integer,
        measure_id integer, topic varchar not null, key varchar not null, value varchar not null,
        overrides boolean not null""",
}
_NEW_VIEWS = {"_outdated_selections", "case_tags", "learner_scores"}
_ON_POSTGRES = [
    "alter table case_tag_keys add primary key (id),"
    " add constraint case_tag_keys_key unique (study_id, key),"
    " add foreign key (study_id) references studies (id)",
    "create index tags_of_cases_by_dataset on tags_of_cases (dataset_id, key_id)",
    "create index overwritten_tags_of_cases_by_dataset on overwritten_tags_of_cases (dataset_id)",
    *(
        f"create index {table}_by_run on {table} (run_id)"
        for table in ("overwritten_numeric_predictions", "overwritten_class_predictions")
    ),
]
_KEYED_BY_ID = (
    *("studies", "learners", "datasets", "measures", "runs", "ingests", "saved_analyses"),
    "case_tag_keys",
)


def upgrade() -> None:
    _refuse_names_in_use()
    for table, columns in _NEW_TABLES.items():
        op.execute(f"create table {table} ({columns})")
    for column in ("cluster_tag", "time_tag", "repeats_are"):
        op.execute(f"alter table datasets add column {column} varchar")
    for column in ("source_id", "source_revision", "study_revision"):
        op.add_column("ingests", sa.Column(column, sa.Integer))
    op.add_column("ingests", sa.Column("chosen_by", sa.String))
    _start_the_record()  # DuckDB cannot alter a table after this has updated it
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


def _start_the_record() -> None:
    """Nothing tells who gave the stored tags, designs and directions, so no ingest has them."""
    op.add_column("ingests", sa.Column("mode", sa.String))
    for name in ("is_log", "is_repeated"):
        op.add_column("ingests", sa.Column(name, sa.Boolean))
    op.add_column("info", sa.Column("is_repeat", sa.Boolean))
    op.execute(
        "update ingests set layout = 'logged failure' where layout = 'logged'"
        " and id in (select ingest_id from info where key = 'error')"
        " and id not in (select distinct ingest_id from scores)"
        " and id not in (select distinct ingest_id from overwritten_scores)"
    )

    def state(topic: str, owners: str, query: str) -> None:
        op.execute(
            f"insert into statements ({owners}, key, value, turn, topic, overrides)"
            f" select *, 0, '{topic}', false from ({query}) as said where value is not null"
        )

    state("tag", "learner_id", "select learner_id, name, value from tags")
    state("tag", "dataset_id", "select dataset_id, name, value from tags_of_datasets")
    bare = "select dataset_id, measure_id, 'part' as key, part as value from bare_labels"
    state("bare label", "dataset_id, measure_id", bare)
    for key in ("direction", "statistic", "kind", "has_units"):
        query = f"select id, '{key}' as key, cast({key} as varchar) as value from measures"
        state("measure", "measure_id", query)
    settings = {
        key: f"cast({key} as varchar)" for key in ("cases_are", "folds", "test_train_ratio")
    }
    settings |= {key: f"case when {key} then 'yes' end" for key in ("by_order", "by_user")}
    for key, value in settings.items():
        state("design", "dataset_id", f"select id, '{key}' as key, {value} as value from datasets")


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
