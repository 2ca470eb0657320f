"""Designs, info, history and tags of datasets, a smaller cache, and no stored prediction errors."""

import json
import re
import unicodedata
from fnmatch import fnmatchcase

import sqlalchemy as sa
from alembic import op
from alembic.util import CommandError

revision = "resultsdb_0002"
down_revision = "resultsdb_0001"

_PARTS = ("repeat", "seed", "fold", "instance")
_ROWS_A_STATEMENT = 100_000
_CACHE_TABLES = {
    "tested_runs": """
        id integer not null, measure_id integer not null, run_id integer, revision integer,
        method bigint not null""",
    "pair_tests": """
        twice_w_plus bigint not null, p_value double precision, first_id integer not null,
        second_id integer not null, n integer not null, n_nonzero integer not null,
        n_larger integer not null, first_learner_id integer not null, winners smallint not null""",
    "pair_statistics": """
        first_id integer not null, second_id integer not null, first_statistic double precision,
        second_statistic double precision, slot smallint not null""",
    "ranked_cells": """
        analysis_id integer not null, cell integer not null, measure_id integer not null,
        n_cases integer not null, slot integer not null, test varchar not null,
        unpaired_test varchar not null, zeros varchar not null, enough_cases integer not null,
        enough_unpaired integer not null, most_differences integer not null, dataset_id integer,
        larger_is_better boolean not null, losses bigint not null, possible bigint not null""",
    "verdict_counts": """
        analysis_id integer not null, cell integer not null, learner_id integer not null,
        wins integer not null, ties integer not null, losses integer not null,
        too_few integer not null, tested_run_id integer, statistic double precision""",
    "leaderboard_rows": """
        analysis_id integer not null, line integer not null, learner_id integer not null,
        missing integer not null, rank integer, wins bigint, ties bigint, losses bigint,
        possible bigint, failed bigint not null, loss_pct double precision,
        mean_rank double precision, score double precision""",
}
_KEYED_TABLES = {
    *("alembic_version", "counters", "studies", "learners", "datasets", "measures", "runs"),
    *("tags", "tags_of_datasets", "ingests", "saved_analyses", "rankings"),
}
_NEW_NAMES = {
    *("bare_labels", "tags_of_datasets", "snapshots", "snapshot_rows", "info", "amended_scores"),
    *("overwritten_scores", "split_instances", "tested_runs", "verdict_counts", "leaderboard_rows"),
    *("dataset_tags", "leaderboard_history", "replaced_scores", "run_info"),
    *("_errors", "_verdict_names"),
}


def upgrade() -> None:
    _refuse_names_in_use()
    _add_designs()
    _add_case_parts()
    _let_classes_differ_in_case()
    _derive_errors_when_read()
    _add_dataset_tags()
    _spell_out_bracket_globs()
    _start_history()  # from the rankings that are about to go
    _remake_cache()
    _add_info_and_replaced_scores()
    _drop_keys_on_duckdb()  # last, as it also sees to the tables made above


def _on_postgres() -> bool:
    return op.get_context().dialect.name == "postgresql"


def _refuse_names_in_use() -> None:
    """An analyst's own view called `leaderboard_history`, say, would be replaced by ours."""
    query = (
        "select lower(table_name) from information_schema.tables"
        " where table_catalog = current_database() and table_schema = current_schema()"
    )
    if _on_postgres():
        query = (
            "select relname from pg_class"
            " where relnamespace = to_regnamespace(quote_ident(current_schema()))"
        )
    if taken := _NEW_NAMES & set(op.get_bind().exec_driver_sql(query).scalars()):
        raise CommandError(
            f"this version needs the names of your own tables or views: {', '.join(sorted(taken))}."
            " Rename yours, with ALTER TABLE or ALTER VIEW, and run `resultsdb db upgrade` again."
        )


def _add_designs() -> None:
    for name, kind in {
        "cases_are": sa.String(),
        "folds": sa.Integer(),
        "test_train_ratio": sa.Double(),
        "by_order": sa.Boolean(),
        "by_user": sa.Boolean(),
    }.items():
        op.add_column("datasets", sa.Column(name, kind))
    op.execute(
        "create table bare_labels"
        " (dataset_id integer not null, measure_id integer not null, part varchar not null)"
    )
    # Of the bare labels, only those of classes predicted without splits are known for instances.
    op.execute("""
        insert into bare_labels
        select distinct runs.dataset_id, measures.id, 'instance'
        from summaries
        join runs on runs.id = summaries.run_id
        join measures on measures.id = summaries.measure_id
        where measures.key in ('accuracy', 'log_loss') and runs.id in (
            select run_id from class_predictions join cases on cases.id = split_id where key = ''
        )
    """)


def _add_case_parts() -> None:
    for part in _PARTS:
        op.add_column("cases", sa.Column(part, sa.String))
    connection = op.get_bind()
    labels = connection.execute(
        sa.text("select id, name from cases where name like '%=%' or key like '%fold%'")
    )
    rows = [
        (case, *map(parts.get, _PARTS)) for case, name in labels.all() if (parts := _parts(name))
    ]
    # There can be millions, which go far quicker as JSON than as a parameter for each value.
    elements = "unnest(cast(:rows as json[]))"
    if _on_postgres():
        elements = "json_array_elements(cast(:rows as json))"
    assignments = ", ".join(f"{part} = (own ->> {n})" for n, part in enumerate(_PARTS, start=1))
    update = sa.text(
        f"update cases set {assignments} from (select {elements} as own) as spelled"
        " where cast(own ->> 0 as integer) = cases.id"
    )
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        connection.execute(update, {"rows": json.dumps(rows[start : start + _ROWS_A_STATEMENT])})


def _parts(label: str) -> dict[str, str]:
    """The parts that a label spells, by the rules of this revision."""
    if "=" not in label:
        return found if len(found := _numbered(label)) > 1 else {}
    pieces, parts = re.split(r", (?=[^,=]+=)", label), dict[str, str]()
    while len(pieces) > 1 or (pieces and pieces != [label]):
        name, _, value = pieces.pop(0).partition("=")
        found = {} if name == "instance" else _numbered(value)
        if name == "instance" and "=" in value:
            return parts | {name: ", ".join([value, *pieces])}
        if len(found) > (name in _PARTS):
            parts = found | parts
        elif name in _PARTS:
            parts[name] = value
        elif name in ("iteration", "trial", "sample"):
            parts.setdefault("repeat", value)
    return parts


def _numbered(text: str) -> dict[str, str]:
    if not re.fullmatch(r"(?i)((fold|rep|repeat)\d+[._ ]?){1,2}", text):
        return {}
    found = re.findall(r"(?i)(f?)[a-z]+(\d+)", text)
    return {"fold" if is_fold else "repeat": str(int(number)) for is_fold, number in found}


def _let_classes_differ_in_case() -> None:
    if _on_postgres():
        for constraint in ("key", "pkey", "study_id_fkey"):
            op.execute(f"alter table classes drop constraint classes_{constraint}")
        return
    # DuckDB cannot drop a constraint.
    op.execute("alter table classes rename to classes_before")
    op.execute(
        "create table classes (id integer not null, study_id integer not null,"
        " name varchar not null, key varchar not null)"
    )
    op.execute("insert into classes from classes_before")
    op.execute("drop table classes_before")


def _add_dataset_tags() -> None:
    op.create_table(
        "tags_of_datasets",
        sa.Column("dataset_id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("name", "key", "value")),
        sa.PrimaryKeyConstraint("dataset_id", "key"),
        *[sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"])] * _on_postgres(),
    )


def _spell_out_bracket_globs() -> None:
    """Brackets are now literal, so an analysis that selected `svm[12]` names what that matched."""
    connection = op.get_bind()
    saved = connection.execute(sa.text("select id, study_id, settings from saved_analyses"))
    for analysis, study, text in saved.all():
        settings = json.loads(text)
        for kind in settings.keys() & {"learner", "dataset", "measure"}:
            query = sa.text(f"select key, name from {kind}s where study_id = :study order by id")
            names = dict(connection.execute(query, {"study": study}).all())
            settings[kind] = [name for each in settings[kind] for name in _matched(each, names)]
        if settings != json.loads(text):
            connection.execute(
                sa.text("update saved_analyses set settings = :settings where id = :id"),
                {"settings": json.dumps(settings, ensure_ascii=False), "id": analysis},
            )


def _matched(pattern: str, names: dict[str, str]) -> list[str]:
    glob = unicodedata.normalize("NFC", pattern.strip().casefold().replace("\xa0", " "))
    if "[" not in glob or glob in names:
        return [pattern]
    return [name for key, name in names.items() if fnmatchcase(key, glob)] or [pattern]


def _start_history() -> None:
    op.execute(
        "create table snapshots (id integer not null, analysis_id integer not null,"
        " computed_at timestamp with time zone not null, last_ingest_id integer,"
        " method varchar not null, measures varchar not null)"
    )
    op.execute(
        "create table snapshot_rows (snapshot_id integer not null, line integer not null,"
        " learner_id integer not null, missing integer not null, rank integer, wins bigint,"
        " ties bigint, losses bigint, possible bigint, failed bigint, loss_pct double precision,"
        " mean_rank double precision, score double precision)"
    )
    if _on_postgres():
        op.create_index("snapshot_rows_by_snapshot", "snapshot_rows", ["snapshot_id"])
    op.execute(
        "insert into snapshots select analysis_id, analysis_id, computed_at,"
        "  (select max(id) from ingests"
        "   where ingests.study_id = saved.study_id and ingested_at <= computed_at),"
        "  test || ' across ' || across || ', rules 1'"
        "   || coalesce(', with ' || nullif(rankings.settings, '{}'), ''), '{}'"
        " from rankings join saved_analyses as saved on saved.id = analysis_id"
        " where across is not null"
    )
    op.execute(
        "insert into snapshot_rows select analysis_id, line, learner_id, missing, rank, wins, ties,"
        " losses, possible, null, loss_pct, mean_rank, null from places"
    )
    op.execute(
        "insert into counters select 'snapshots', max(id) from snapshots having count(*) > 0"
    )


def _remake_cache() -> None:
    """Its tests and rankings follow older rules, so none could be used again."""
    if _on_postgres():
        _empty_views("comparisons", "leaderboard", "dataset_losses")
        _empty_views("learner_dataset_losses", "learner_measure_losses")
    op.execute("drop view if exists _standing_names")
    for table in (
        "entrants",
        "pair_tests",
        "pair_statistics",
        "ranked_cells",
        "standings",
        "places",
    ):
        op.drop_table(table)
    for table in ("rankings", "adjusted_p_values"):
        op.execute(f"delete from {table}")
    op.execute("delete from counters where name = 'entrants'")
    for table, columns in _CACHE_TABLES.items():
        op.execute(f"create table {table} ({columns})")
    if _on_postgres():
        for table in ("pair_tests", "pair_statistics"):
            op.create_index(f"{table}_by_pair", table, ["first_id", "second_id"])
        op.create_index("verdict_counts_by_learner", "verdict_counts", ["learner_id"])


def _empty_views(*names: str) -> None:
    """Free the tables below these views, which stay with their grants and what depends on them."""
    columns = sa.text(
        "select string_agg(format('null::%s as %I', format_type(atttypid, atttypmod), attname),"
        " ', ' order by attnum) from pg_attribute where attrelid = to_regclass(:view)"
        " and attnum > 0"
    )
    for name in names:
        if nulls := op.get_bind().execute(columns, {"view": name}).scalar():
            op.get_bind().exec_driver_sql(f"create or replace view {name} as select {nulls}")


def _add_info_and_replaced_scores() -> None:
    op.execute(
        "create table overwritten_scores (run_id integer not null, measure_id integer not null,"
        " case_id integer not null, ingest_id integer not null, replaced_by integer not null,"
        " split_id integer, value double precision)"
    )
    op.execute(
        "create table info (id integer not null, run_id integer not null,"
        " ingest_id integer not null, case_id integer,"
        " key varchar not null, value varchar not null)"
    )
    if _on_postgres():
        for table in ("overwritten_scores", "info"):
            op.create_index(f"{table}_by_run", table, ["run_id"])


def _drop_keys_on_duckdb() -> None:
    """DuckDB aborts the process if a commit fails after a key was deleted and added again."""
    if _on_postgres():
        return
    found = op.get_bind().exec_driver_sql(
        "select table_name, string_agg("
        """  '"' || column_name || '" ' || data_type || if(is_nullable, '', ' not null'),"""
        "  ', ' order by column_index)"
        " from duckdb_columns() where table_oid in ("
        "  select table_oid from duckdb_constraints()"
        "  where constraint_type in ('PRIMARY KEY', 'UNIQUE')"
        "   and database_name = current_database() and schema_name = current_schema())"
        " group by table_name order by table_name"
    )
    for table, columns in found.all():
        if table in _KEYED_TABLES:  # the others are analysts' own
            op.execute(f"alter table {table} rename to {table}_with_keys")
            op.execute(f"create table {table} ({columns})")
            op.execute(f"insert into {table} from {table}_with_keys")
            op.execute(f"drop table {table}_with_keys")


def _derive_errors_when_read() -> None:
    for name in ("instances_repeat", "accuracy_by_instance"):
        op.add_column("datasets", sa.Column(name, sa.Boolean))
    op.execute(
        "create table split_instances (dataset_id integer not null, split_id integer not null,"
        " instance_id integer not null, case_id integer not null)"
    )
    op.execute(
        "create table amended_scores (run_id integer not null, measure_id integer not null,"
        " case_id integer not null, value double precision)"
    )
    predicted = """(
        select distinct dataset_id, split_id, instance_id
        from numeric_predictions join runs on runs.id = run_id
    ) as predicted"""
    op.execute(f"""
        insert into split_instances
        select dataset_id, split_id, instance_id, cases.id
        from {predicted}
        join datasets on datasets.id = dataset_id and ids_restart
        join cases as splits on splits.id = split_id
        join cases as instances on instances.id = instance_id
        join cases on cases.study_id = datasets.study_id and cases.key = case
            when splits.key = '' then instances.key
            else splits.key || ', instance=' || instances.key
        end
    """)
    op.execute(f"""
        update datasets set instances_repeat = not ids_restart and id in (
            select dataset_id from {predicted} group by dataset_id, instance_id having count(*) > 1
        )
        where ids_restart is not null
    """)
    op.execute("""
        update datasets set accuracy_by_instance = false
        where id in (select dataset_id from runs where id in (select run_id from class_predictions))
    """)
    op.execute(
        "delete from scores where measure_id in (select id from measures where from_predictions)"
    )
