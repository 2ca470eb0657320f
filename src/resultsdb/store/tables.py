"""The private tables. Analysts use the views.

Ids come from `counters` and are never reused. The large tables have no keys, which would
cost several times their load: loading keeps them unique under the write lock. DuckDB has only
the keys on `id`. With foreign keys, it could not delete a child and its parent in one
transaction. With a key that is deleted and added again, a commit to a full disk aborts the process.
"""

from typing import Any, NamedTuple

import sqlalchemy as sa

metadata = sa.MetaData()
Key = sa.PrimaryKeyConstraint | sa.UniqueConstraint


def declared_keys() -> list[Key]:
    constraints = (key for table in metadata.sorted_tables for key in table.constraints)
    return [key for key in constraints if isinstance(key, Key) and len(key.columns)]


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _refers(column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"]).ddl_if(dialect="postgresql")


def _index(name: str, *columns: str) -> sa.Index:
    return sa.Index(name, *columns).ddl_if(dialect="postgresql")


def _tags(table: str, owner: str) -> sa.Table:
    return sa.Table(
        table,
        metadata,
        *_required(sa.Integer, f"{owner}_id"),
        *_required(sa.String, "name", "key", "value"),
        sa.PrimaryKeyConstraint(f"{owner}_id", "key"),
        _refers(f"{owner}_id", f"{owner}s"),
    )


def _named(table: str, *rest: Any) -> sa.Table:
    """Things with a name that is unique in their study. `key` is the name as it is matched."""
    return sa.Table(
        table,
        metadata,
        _id(),
        *_required(sa.Integer, "study_id"),
        *_required(sa.String, "name", "key"),
        *rest,
        sa.UniqueConstraint("study_id", "key", name=f"{table}_key"),
        _refers("study_id", "studies"),
    )


def _labels(table: str, *rest: Any) -> sa.Table:
    """There can be millions, and two spellings of one key can be two things. So it has no keys."""
    names = _required(sa.String, "name", "key")
    return sa.Table(table, metadata, *_required(sa.Integer, "id", "study_id"), *names, *rest)


# What was ingested

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    *_required(sa.Integer, "last_id"),
)

studies = sa.Table(
    "studies",
    metadata,
    _id(),
    *_required(sa.String, "name", "key"),
    # Moves on at every change that could alter a ranking.
    *_required(sa.Integer, "revision"),
    sa.UniqueConstraint("key", name="studies_key"),
)

learners = _named("learners")

tags = _tags("tags", "learner")

datasets = _named(
    "datasets",
    # Both are set once the dataset has numeric predictions.
    *_optional(sa.Boolean, "ids_restart"),
    *_optional(sa.Integer, "zero_actuals"),
    # The design of its cases, as `design.Design` describes it.
    *_optional(sa.String, "cases_are"),
    *_optional(sa.Integer, "folds"),
    *_optional(sa.Double, "test_train_ratio"),
    *_optional(sa.Boolean, "by_order", "by_user"),
    # Set once it has numeric predictions: whether an instance is predicted in several splits.
    *_optional(sa.Boolean, "instances_repeat"),
    # Set once it has predicted classes: whether their accuracy is tested on instances.
    *_optional(sa.Boolean, "accuracy_by_instance"),
    # More of its design.
    *_optional(sa.String, "cluster_tag", "time_tag", "repeats_are"),
)

tags_of_datasets = _tags("tags_of_datasets", "dataset")

measures = _named(
    "measures",
    *_optional(sa.String, "direction"),
    *_required(sa.String, "statistic", "kind"),
    *_required(sa.Boolean, "has_units", "from_predictions"),
    # The measure under which its per-case values are stored: nearly always itself.
    *_required(sa.Integer, "tested_on_id"),
)

# The part that a bare label such as `3` stands for. One dataset can have, say, an accuracy for
# each instance and a time for each seed.
bare_labels = sa.Table(
    "bare_labels",
    metadata,
    *_required(sa.Integer, "dataset_id", "measure_id"),
    *_required(sa.String, "part"),
)

classes = _labels("classes")

# The texts of the tags of instances.
case_tag_keys = _named("case_tag_keys")
case_tag_values = _labels("case_tag_values")

# Of cases, splits and instances.
cases = _labels(
    "cases",
    # The parts that the label spells. A bare one, such as `3`, spells none.
    *_optional(sa.String, "repeat", "seed", "fold", "instance"),
    _index("cases_by_id", "id"),
)

runs = sa.Table(
    "runs",
    metadata,
    _id(),
    *_required(sa.Integer, "learner_id", "dataset_id"),
    sa.UniqueConstraint("learner_id", "dataset_id", name="runs_key"),
    _refers("learner_id", "learners"),
    _refers("dataset_id", "datasets"),
)

ingests = sa.Table(
    "ingests",
    metadata,
    _id(),
    *_required(sa.Integer, "study_id"),
    *_required(sa.String, "file", "checksum", "layout"),
    *_required(sa.BigInteger, "row_count"),
    *_required(sa.DateTime(timezone=True), "ingested_at"),
    # Of a selection: its source, the revisions of both studies then, and the measure that chose.
    *_optional(sa.Integer, "source_id", "source_revision", "study_revision"),
    *_optional(sa.String, "chosen_by"),
    # How it met what was stored: add, replace or replace_runs. NULL before revision 0003.
    *_optional(sa.String, "mode"),
    # As in `batch.Source`.
    *_optional(sa.Boolean, "is_log", "is_repeated"),
    _refers("study_id", "studies"),
)

# Only those that were given. The errors of numeric predictions are computed when they are read.
scores = sa.Table(
    "scores",
    metadata,
    *_required(sa.Integer, "run_id", "measure_id", "case_id", "ingest_id"),
    *_optional(sa.Double, "value"),
    _index("scores_by_run", "run_id"),
)

numeric_predictions = sa.Table(
    "numeric_predictions",
    metadata,
    *_required(sa.Integer, "run_id", "split_id", "instance_id", "ingest_id"),
    *_required(sa.Double, "actual"),
    *_optional(sa.Double, "predicted"),
    _index("numeric_predictions_by_run", "run_id"),
)

# `actual` and `predicted` are ids of classes.
class_predictions = sa.Table(
    "class_predictions",
    metadata,
    *_required(sa.Integer, "run_id", "split_id", "instance_id", "ingest_id", "actual"),
    *_optional(sa.Integer, "predicted"),
    _index("class_predictions_by_run", "run_id"),
)

# An instance is the row of `cases` with its bare label, even where only longer labels have scores.
tags_of_cases = sa.Table(
    "tags_of_cases",
    metadata,
    *_required(sa.Integer, "dataset_id", "key_id", "instance_id", "ingest_id", "value_id"),
    _index("tags_of_cases_by_dataset", "dataset_id", "key_id"),
)

# The case of each numeric prediction, in the datasets where ids restart in each split.
split_instances = sa.Table(
    "split_instances",
    metadata,
    *_required(sa.Integer, "dataset_id", "split_id", "instance_id", "case_id"),
)

# What a score counts as, where its run left out a prediction that is part of it.
amended_scores = sa.Table(
    "amended_scores",
    metadata,
    *_required(sa.Integer, "run_id", "measure_id", "case_id"),
    *_optional(sa.Double, "value"),
)


class Ledger(NamedTuple):
    """All the rows of one kind that ingests have given, so that any ingest can be undone."""

    standing: sa.Table
    past: sa.Table
    """The rows that stand no longer. One that never stood is `replaced_by` its own ingest."""
    repeats: sa.Table
    """An ingest gave again all the rows that `holder_id` then had standing in this series."""
    series: tuple[str, ...]
    """The first columns of the key. `--replace-runs` replaces a series as a whole."""
    key: tuple[str, ...]
    values: tuple[str, ...]

    @property
    def tables(self) -> tuple[sa.Table, ...]:
        return self.standing, self.past, self.repeats


def _ledger(standing: sa.Table, n_series: int, *extra: sa.Column[Any]) -> Ledger:
    """The table's columns are its key, `ingest_id` and its values."""
    names, name = tuple(standing.c.keys()), standing.name
    series, n_key = names[:n_series], names.index("ingest_id")
    past = sa.Table(
        f"overwritten_{name}",
        metadata,
        *(sa.Column(column.name, column.type, nullable=column.nullable) for column in standing.c),
        *_required(sa.Integer, "replaced_by"),
        *extra,
        _index(f"overwritten_{name}_by_{series[0].removesuffix('_id')}", series[0]),
    )
    repeats = sa.Table(
        f"repeated_{name}", metadata, *_required(sa.Integer, *series, "ingest_id", "holder_id")
    )
    return Ledger(standing, past, repeats, series, names[:n_key], names[n_key + 1 :])


# Rows with a split are only for the view: the errors of overwritten predictions, by instance.
SCORES = _ledger(scores, 2, sa.Column("split_id", sa.Integer))
NUMBERS = _ledger(numeric_predictions, 1)
CLASSES = _ledger(class_predictions, 1)
CASE_TAGS = _ledger(tags_of_cases, 2)
LEDGERS = (SCORES, NUMBERS, CLASSES, CASE_TAGS)
overwritten_scores = SCORES.past

# What ingests and users have said of learners, datasets and measures. See `load/statements.py`.
statements = sa.Table(
    "statements",
    metadata,
    *_required(sa.Integer, "turn"),
    *_optional(sa.Integer, "ingest_id", "learner_id", "dataset_id", "measure_id"),
    *_required(sa.String, "topic", "key", "value"),
    *_required(sa.Boolean, "overrides"),
)

# Facts about where results came from. One without a case is about its whole run.
info = sa.Table(
    "info",
    metadata,
    *_required(sa.Integer, "id", "run_id", "ingest_id"),
    *_optional(sa.Integer, "case_id"),
    *_required(sa.String, "key", "value"),
    # An earlier ingest gave it too, and this one has no result for it. The view leaves it out.
    *_optional(sa.Boolean, "is_repeat"),
    _index("info_by_run", "run_id"),
)

summaries = sa.Table(
    "summaries",
    metadata,
    # `revision` is the study's when these scores last changed.
    *_required(sa.Integer, "run_id", "measure_id", "revision", "n", "n_failed"),
    *_optional(sa.Double, "statistic", "mean", "median", "std"),
    _index("summaries_by_run", "run_id"),
)

saved_analyses = _named(
    "saved_analyses",
    # JSON of the settings that differ from the defaults.
    *_required(sa.String, "settings"),
)

INGESTED = tuple(metadata.tables.values())
"""All of the above, parents first. The rest is rankings, of today and of the past."""

# The cached tests. Rows are only added and deleted, so a stale ranking still reads as it did.

# Raise this with any change to how verdicts are reached: what is cached is then recomputed.
# The views hold the number too, so it takes a new revision of the schema.
RULES_VERSION = 3

# One learner's scores in one cell, as they were when they were tested by one method.
tested_runs = sa.Table(
    "tested_runs",
    metadata,
    *_required(sa.Integer, "id", "measure_id"),
    # Both are NULL across datasets, where the tests serve one ranking only.
    *_optional(sa.Integer, "run_id", "revision"),
    *_required(sa.BigInteger, "method"),
)

# Each pair once, with the later tested run first, for all the measures that share its values.
pair_tests = sa.Table(
    "pair_tests",
    metadata,
    # Twice a sum of mid-ranks is whole, and whole numbers are much quicker to store.
    *_required(sa.BigInteger, "twice_w_plus"),
    *_optional(sa.Double, "p_value"),
    # `n_larger` is the size of the larger sample if the test is not paired, and else 0.
    *_required(sa.Integer, "first_id", "second_id", "n", "n_nonzero", "n_larger"),
    # Implied by `first_id`, but DuckDB has no index, and by this it skips to one pair's tests.
    *_required(sa.Integer, "first_learner_id"),
    # Who wins if the test is significant, in two bits for each measure, at its cell's `slot`:
    # 2 the first, 0 the second, 1 neither.
    *_required(sa.SmallInteger, "winners"),
    _index("pair_tests_by_pair", "first_id", "second_id"),
)

# Only for pairs whose cases differ. The others have the statistics in `verdict_counts`.
pair_statistics = sa.Table(
    "pair_statistics",
    metadata,
    *_required(sa.Integer, "first_id", "second_id"),
    *_optional(sa.Double, "first_statistic", "second_statistic"),
    *_required(sa.SmallInteger, "slot"),
    _index("pair_statistics_by_pair", "first_id", "second_id"),
)

# The cached rankings, each replaced as a whole.

rankings = sa.Table(
    "rankings",
    metadata,
    sa.Column("analysis_id", sa.Integer, primary_key=True, autoincrement=False),
    *_required(sa.Integer, "revision", "rules_version"),
    *_required(sa.String, "settings", "test", "correction", "missing", "remarks"),
    *_required(sa.Double, "alpha", "tolerance", "min_effect"),
    *_optional(sa.Integer, "baseline_id"),
    # One of the two: how learners were compared, or why they could not be.
    *_optional(sa.String, "across", "problem"),
    *_required(sa.DateTime(timezone=True), "computed_at"),
    _refers("analysis_id", "saved_analyses"),
)

ranked_cells = sa.Table(
    "ranked_cells",
    metadata,
    *_required(sa.Integer, "analysis_id", "cell", "measure_id", "n_cases", "slot"),
    *_required(sa.String, "test", "unpaired_test", "zeros"),
    # The fewest differing cases with which each of the two tests could be significant.
    *_required(sa.Integer, "enough_cases", "enough_unpaired"),
    # The most cases in which any two learners differ.
    *_required(sa.Integer, "most_differences"),
    *_optional(sa.Integer, "dataset_id"),
    *_required(sa.Boolean, "larger_is_better"),
    *_required(sa.BigInteger, "losses", "possible"),
)

# A ranked learner in a cell. One without a tested run is missing there.
verdict_counts = sa.Table(
    "verdict_counts",
    metadata,
    *_required(sa.Integer, "analysis_id", "cell", "learner_id"),
    *_required(sa.Integer, "wins", "ties", "losses", "too_few"),
    *_optional(sa.Integer, "tested_run_id"),
    *_optional(sa.Double, "statistic"),
    _index("verdict_counts_by_learner", "learner_id"),
)

# Within a cell, the adjusted p-value is a function of the p-value.
adjusted_p_values = sa.Table(
    "adjusted_p_values",
    metadata,
    *_required(sa.Integer, "analysis_id", "cell"),
    *_required(sa.Double, "p_value", "p_adjusted"),
    _index("adjusted_p_values_by_cell", "analysis_id", "cell", "p_value"),
)

leaderboard_rows = sa.Table(
    "leaderboard_rows",
    metadata,
    *_required(sa.Integer, "analysis_id", "line", "learner_id", "missing"),
    *_optional(sa.Integer, "rank"),
    *_optional(sa.BigInteger, "wins", "ties", "losses", "possible"),
    *_required(sa.BigInteger, "failed"),
    *_optional(sa.Double, "loss_pct", "mean_rank", "score"),
)

score_rows = sa.Table(
    "score_rows",
    metadata,
    *_required(sa.Integer, "analysis_id", "line", "measure_id", "learner_id", "rank"),
    *_required(sa.String, "aggregate"),
    *_optional(sa.Double, "estimate", "low", "high"),
)

# The history: each leaderboard that differed from the one before.

snapshots = sa.Table(
    "snapshots",
    metadata,
    *_required(sa.Integer, "id", "analysis_id"),
    *_required(sa.DateTime(timezone=True), "computed_at"),
    # The study's latest ingest then, which may have been removed since.
    *_optional(sa.Integer, "last_ingest_id"),
    # In words, and as JSON of each ranked measure's direction and statistic.
    *_required(sa.String, "method", "measures"),
)

snapshot_rows = sa.Table(
    "snapshot_rows",
    metadata,
    *_required(sa.Integer, "snapshot_id", "line", "learner_id", "missing"),
    *_optional(sa.Integer, "rank"),
    *_optional(sa.BigInteger, "wins", "ties", "losses", "possible", "failed"),
    *_optional(sa.Double, "loss_pct", "mean_rank", "score"),
    _index("snapshot_rows_by_snapshot", "snapshot_id"),
)

_REFERRING = {
    studies: "study_id",
    learners: "learner_id",
    datasets: "dataset_id",
    measures: "measure_id tested_on_id",
    runs: "run_id",
    cases: "case_id split_id instance_id",
    classes: "actual predicted",
    case_tag_keys: "key_id",
    case_tag_values: "value_id",
    ingests: "ingest_id replaced_by holder_id",
    snapshots: "snapshot_id",
    saved_analyses: "analysis_id",
    tested_runs: "tested_run_id first_id second_id",
}


def parent_of(column: sa.Column[Any]) -> sa.Table | None:
    """The table whose ids it holds. Such columns go by the same names in every table."""
    parents = (table for table, names in _REFERRING.items() if column.name in names.split())
    return next(parents, None) if isinstance(column.type, sa.Integer) else None


def referring(parent: sa.Table) -> list[sa.Column[int]]:
    """The columns of what was ingested that hold its ids."""
    return [column for table in INGESTED for column in table.c if parent_of(column) is parent]


# This stays below the last table.
for _key in declared_keys():
    if _key.columns.keys() != ["id"]:
        _key.ddl_if(dialect="postgresql")
