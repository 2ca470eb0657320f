"""Results, cached tests and cached rankings."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "resultsdb_0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "bool": sa.Boolean,
    "smallint": sa.SmallInteger,
    "int": sa.Integer,
    "bigint": sa.BigInteger,
    "double": sa.Double,
    "text": sa.String,
    "time": sa.DateTime(timezone=True),
}
_NAMED = "id:int study_id:int name:text key:text"


def _create(
    table: str,
    columns: str,
    primary_key: str = "",
    unique: str = "",
    parents: dict[str, str] | None = None,
) -> None:
    """`columns` lists `name:type`, with `?` after those that may be NULL."""
    parts: list[Any] = []
    for column in columns.split():
        name, kind = column.rstrip("?").split(":")
        nullable = column.endswith("?")
        parts.append(sa.Column(name, _TYPES[kind], nullable=nullable, autoincrement=False))
    if primary_key:
        parts.append(sa.PrimaryKeyConstraint(*primary_key.split()))
    if unique:
        parts.append(sa.UniqueConstraint(*unique.split(), name=f"{table}_key"))
    if _on_postgres():
        parts += [sa.ForeignKeyConstraint([c], [f"{p}.id"]) for c, p in (parents or {}).items()]
    op.create_table(table, *parts)


def _create_named(table: str, columns: str = "") -> None:
    _create(table, f"{_NAMED} {columns}", "id", "study_id key", {"study_id": "studies"})


def _on_postgres() -> bool:
    return op.get_context().dialect.name == "postgresql"


def upgrade() -> None:
    _create_results()
    _create_cache()
    if _on_postgres():
        op.create_index("cases_by_id", "cases", ["id"])
        for table in ("scores", "numeric_predictions", "class_predictions", "summaries"):
            op.create_index(f"{table}_by_run", table, ["run_id"])
        op.create_index("pair_tests_by_first", "pair_tests", ["first_id"])
        op.create_index("pair_statistics_by_pair", "pair_statistics", ["first_id", "second_id"])
        op.create_index("standings_by_learner", "standings", ["learner_id"])
        op.create_index(
            "adjusted_p_values_by_cell", "adjusted_p_values", ["analysis_id", "cell", "p_value"]
        )


def _create_results() -> None:
    _create("counters", "name:text last_id:int", "name")
    _create("studies", "id:int name:text key:text revision:int", "id", "key")
    _create_named("learners")
    _create(
        "tags",
        "learner_id:int name:text key:text value:text",
        "learner_id key",
        parents={"learner_id": "learners"},
    )
    _create_named("datasets", "ids_restart:bool? zero_actuals:int?")
    _create_named(
        "measures",
        "direction:text? statistic:text kind:text has_units:bool from_predictions:bool "
        "tested_on_id:int",
    )
    _create_named("classes")
    _create("cases", _NAMED)
    _create(
        "runs",
        "id:int learner_id:int dataset_id:int",
        "id",
        "learner_id dataset_id",
        {"learner_id": "learners", "dataset_id": "datasets"},
    )
    _create(
        "ingests",
        "id:int study_id:int file:text checksum:text layout:text row_count:bigint ingested_at:time",
        "id",
        parents={"study_id": "studies"},
    )
    _create("scores", "run_id:int measure_id:int case_id:int ingest_id:int value:double?")
    prediction = "run_id:int split_id:int instance_id:int ingest_id:int"
    _create("numeric_predictions", f"{prediction} actual:double predicted:double?")
    _create("class_predictions", f"{prediction} actual:int predicted:int?")
    _create(
        "summaries",
        "run_id:int measure_id:int revision:int n:int n_failed:int "
        "statistic:double? mean:double? median:double? std:double?",
    )
    _create_named("saved_analyses", "settings:text")


def _create_cache() -> None:
    _create("entrants", "id:int measure_id:int run_id:int? revision:int? method:bigint")
    _create(
        "pair_tests",
        "first_id:int second_id:int n:int n_nonzero:int twice_w_plus:bigint twice_w_minus:bigint "
        "p_value:double? winner:smallint ranks_disagree:bool first_learner_id:int",
    )
    _create(
        "pair_statistics",
        "first_id:int second_id:int first_statistic:double? second_statistic:double?",
    )
    _create(
        "rankings",
        "analysis_id:int revision:int rules_version:int settings:text test:text correction:text "
        "missing:text remarks:text alpha:double tolerance:double min_effect:double "
        "baseline_id:int? across:text? problem:text? computed_at:time",
        "analysis_id",
        parents={"analysis_id": "saved_analyses"},
    )
    _create(
        "ranked_cells",
        "analysis_id:int cell:int measure_id:int n_cases:int enough_cases:int "
        "most_differences:int dataset_id:int? larger_is_better:bool losses:bigint possible:bigint",
    )
    _create(
        "standings",
        "analysis_id:int cell:int learner_id:int wins:int ties:int losses:int too_few:int "
        "entrant_id:int? statistic:double?",
    )
    _create("adjusted_p_values", "analysis_id:int cell:int p_value:double p_adjusted:double")
    _create(
        "places",
        "analysis_id:int line:int learner_id:int missing:int rank:int? wins:bigint? ties:bigint? "
        "losses:bigint? possible:bigint? loss_pct:double? mean_rank:double?",
    )
