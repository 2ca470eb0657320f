"""Databases of every revision open whole, and an upgrade is safe."""

import gzip
import json
import re
import shutil
import subprocess
import uuid
import warnings
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory
from manage.study_views import CONTENT, shown

import resultsdb
from resultsdb import ResultsError
from resultsdb.manage import upgrade
from resultsdb.manage.refresh import refresh_study
from resultsdb.store import schema
from resultsdb.store.location import locate
from support.databases import every_view, run_sql
from support.stored_revisions import STORED, views_digest
from support.studies import query, runs, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

REVISIONS = [
    script.revision
    for script in ScriptDirectory.from_config(schema.alembic_config()).walk_revisions()
]
# The views of rankings, and their columns that name a row or say that it is current.
RANKED = {
    "analyses": (0, 1, 3, 4, 5, 6, 7, 9, 10, 11),
    "leaderboard": (0, 1, 3, 7, 11),
    "comparisons": (0, 1, 2, 3, 4, 5, 18),
    "dataset_losses": (0, 1, 2, 5, 7),
    "learner_dataset_losses": (0, 1, 2, 3, 7, 9),
    "learner_measure_losses": (0, 1, 2, 3, 7, 9),
}
NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "resultsdb_9000", "{head}"

def upgrade():
    op.add_column("scores", sa.Column("weight", sa.Double))
    {last_step}
"""


def restore(revision, url):
    if url.startswith("postgresql"):
        dump = gzip.decompress((STORED / f"{revision}.sql.gz").read_bytes())
        psql = ["psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=dump, check=True, stdout=subprocess.DEVNULL)
    else:
        Path(url).write_bytes(gzip.decompress((STORED / f"{revision}.duckdb.gz").read_bytes()))
    return json.loads(gzip.decompress((STORED / f"{revision}.json.gz").read_bytes()))


@pytest.fixture
def release(tmp_path_factory, monkeypatch):
    """Makes this a later version, whose one new revision ends with the given statement."""
    head, folder, config = (
        schema.HEAD,
        tmp_path_factory.mktemp("migrations"),
        schema.alembic_config(),
    )
    shutil.copytree(config.get_main_option("version_locations"), folder, dirs_exist_ok=True)
    config.set_main_option("version_locations", str(folder))

    def install(last_step):
        (folder / "next.py").write_text(NEXT.format(head=head, last_step=last_step))
        monkeypatch.setattr(schema, "HEAD", "resultsdb_9000")
        monkeypatch.setattr(schema, "alembic_config", lambda: config)

    return install


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_stored_database_of_each_revision_upgrades_whole(db, url, monkeypatch, revision):
    stored = restore(revision, url)
    db.upgrade()
    found = every_view(db)
    if revision != schema.HEAD:
        # Rankings are made again, by today's rules, for the same analyses and learners.
        for name, columns in RANKED.items():
            assert {tuple(row[i] for i in columns) for row in found.pop(name)} == {
                tuple(row[i] for i in columns) for row in stored["views"][name]
            }
        # The history goes on, so its earlier leaderboards are no longer the latest.
        kept, earlier = (
            {repr([*row[:11], *row[12:]]) for row in views.pop("leaderboard_history", [])}
            for views in (found, stored["views"])
        )
        assert earlier <= kept
    for name, rows in found.items():
        before = stored["views"].get(name)
        if before:
            assert sorted(repr(list(row[: len(before[0])])) for row in rows) == sorted(
                map(repr, before)
            )
    db.check()
    db.ingest(steady(), study="later")
    # This fails when a table has changed without a revision.
    monkeypatch.setenv("RESULTSDB_URL", url)
    command.check(schema.alembic_config())


def test_analysts_views_of_rankings_outlive_the_new_cache(db, url):
    restore("resultsdb_0001", url)
    wins = "select learner from leaderboard join comparisons using (study, analysis, learner)"
    run_sql(url, f"create view winners as {wins} where study = 'numbers' and outcome = 'win'")
    db.upgrade()
    assert query(db, "select distinct learner from winners") == [("A",)]


@pytest.mark.parametrize("revision", ["resultsdb_0001", "resultsdb_0002"])
def test_an_upgrade_takes_no_name_from_analysts(db, url, revision, tmp_path):
    def relations(where):
        with locate(where).connect("read") as store:
            return store.relations()

    restore(revision, url)
    restore(REVISIONS[REVISIONS.index(revision) - 1], str(tmp_path / "next.duckdb"))
    new = relations(tmp_path / "next.duckdb") - relations(url)
    table, *views = sorted(new)
    run_sql(url, f"create table {table} (mine integer)")
    run_sql(url, *(f"create view {name} as select 1 as mine" for name in views))
    with pytest.raises(ResultsError, match=f"left as it is.*: {', '.join(sorted(new))}. Rename"):
        db.upgrade()
    run_sql(url, *(f"select mine from {name}" for name in new))


def test_an_upgrade_merges_a_row_that_is_there_twice_and_then_keeps_it_single(file_db, tmp_path):
    path = str(tmp_path / "results.duckdb")
    restore("resultsdb_0002", path)
    twice = "insert into learners select * from learners where name = 'L1'"
    run_sql(path, twice, "insert into runs select id, 0, 0 from runs where id = 1")
    with pytest.raises(ResultsError, match="rows of its table runs have the id 1"):
        file_db.upgrade()
    run_sql(path, "delete from runs where learner_id = 0")
    file_db.upgrade()
    file_db.check()
    with pytest.raises(sa.exc.IntegrityError):
        run_sql(path, twice)


def test_a_saved_glob_with_brackets_selects_the_same_after_an_upgrade(db, url):
    restore("resultsdb_0001", url)
    settings = '{"learner": ["l[12]", "L3*"]}'
    run_sql(url, f"update saved_analyses set settings = '{settings}' where name = 'holm'")
    db.upgrade()
    ((settings,),) = query(db, "select settings from analyses where analysis = 'holm'")
    assert json.loads(settings) == {"learner": ["L1", "L2", "L3*"]}


def test_the_first_formats_labels_gain_their_parts_and_pair_with_new_ones(db, url):
    restore("resultsdb_0001", url)
    label = "'seed=it''s \"é\", fold=' || {}"
    run_sql(
        url,
        f"update cases set name = {label.format('name')}, key = {label.format('key')}"
        " where study_id in (select id from studies where key = 'scores')",
    )
    db.upgrade()
    assert set(db.design(study="scores").parts) == {"seed, fold"}
    assert set(db.design(study="classes").parts) == {"instance"}
    ours = "from results where study = 'scores'"
    before = query(db, f"select * {ours} order by 1, 2, 3, 4, 5")
    table = db.sql(f"select learner, dataset, seed, fold, measure, value {ours}")
    assert set(table.seed) == {'it\'s "é"'}
    db.ingest(table, study="scores")
    assert query(db, f"select * {ours} order by 1, 2, 3, 4, 5") == before


def test_an_upgrade_that_is_killed_while_it_ranks_finishes_and_says_what_changed(
    db, url, monkeypatch
):
    def interrupt(store, study, progress):
        if study.name != "scores":
            raise KeyboardInterrupt
        refresh_study(store, study, progress)

    restore("resultsdb_0001", url)
    run_sql(url, "update places set rank = 99 where line = 0")
    monkeypatch.setattr(upgrade, "refresh_study", interrupt)
    with pytest.raises(KeyboardInterrupt):
        db.upgrade()
    monkeypatch.undo()
    with pytest.warns(resultsdb.ResultsWarning) as warned:
        db.upgrade()
    said = "\n".join(str(warning.message) for warning in warned)
    assert re.search(r"scores: The ranking of the analysis default has changed.* from 99 to ", said)
    assert "design --study scores --dataset d0 --cases-are folds" in said
    assert "design --study numbers" not in said
    assert query(db, "select distinct is_current from analyses") == [(True,)]
    with warnings.catch_warnings(action="error"):
        db.upgrade()


def test_ingests_from_before_and_after_an_upgrade_are_undone(db, url):
    restore("resultsdb_0002", url)
    db.upgrade()
    before = shown(db, "scores", [*CONTENT, "replaced_scores"])
    new = runs(dataset="d0", L1=[0.125]).assign(n_train=9, n_test=1)
    directed = {"lower_is_better": "accuracy", "replace_runs": True, "measure": "accuracy"}
    (ingest_id,) = db.ingest(new, study="scores", **directed).ingest_id
    db.remove(ingest=ingest_id, study="scores", yes=True)
    assert shown(db, "scores", before) == before

    db.remove(ingest=3, study="scores", yes=True)
    assert query(db, "select value from results where ingest_id = 2") == [(0.25,)]
    db.check(study="scores")


def as_an_older_version_stored(url, *tables):
    """With no record of modes, of repeated rows, of filled failures or of who said what."""
    db = resultsdb.connect(url)
    for table in tables:
        db.ingest(table, no_refresh=True)
    run_sql(
        url,
        "update ingests set mode = null",
        "delete from repeated_scores",
        "delete from overwritten_scores",
        "update statements set turn = 0, ingest_id = null",
    )
    return db


def folds(learner, *values, first=0):
    rows = [(learner, "d", fold, value) for fold, value in enumerate(values, first)]
    return pd.DataFrame(rows, columns=["learner", "dataset", "fold", "accuracy"])


A, B = folds("a", 0.5, 0.6), folds("b", 0.7, 0.8)


@pytest.mark.parametrize(
    ("tables", "removed", "left"),
    [
        ([A, B], 1, [0.7, 0.8]),
        ([A, folds("a", 0.9, first=2)], 1, [0.9]),
        ([A, pd.concat([A, B])], 2, [0.5, 0.6]),
        ([A, B, folds("b", 0.7, 0.8, 0.9)], 1, [0.7, 0.8, 0.9]),
    ],
)
def test_an_older_versions_ingest_is_removed_where_that_is_exact(tmp_path, tables, removed, left):
    db = as_an_older_version_stored(str(tmp_path / "results.duckdb"), *tables)
    db.remove(ingest=removed, yes=True)
    assert list(db.sql("select value from results order by 1").value) == left


@pytest.mark.parametrize(
    ("tables", "removed", "advice"),
    [
        ([A, pd.concat([A, B])], 1, "Add --ingest for 2,"),
        ([A, folds("a", 0.5, 0.6, 0.9)], 1, "Add --ingest for 2,"),
        ([folds("a", 0.5, None), folds("a", 0.6, first=1)], 2, "Add --ingest for 1,"),
        ([A, B.assign(n_train=9, n_test=1)], 2, "--dataset d` with --reset"),
    ],
)
def test_an_older_versions_ingest_is_kept_where_others_could_change(
    tmp_path, tables, removed, advice
):
    db = as_an_older_version_stored(str(tmp_path / "results.duckdb"), *tables)
    with pytest.raises(ResultsError, match=advice):
        db.remove(ingest=removed, yes=True)
    db.design(reset=True)
    db.remove(ingest=removed if "reset" in advice else [1, 2], yes=True)


def test_an_upgrade_says_that_an_older_selection_is_not_current(file_db, tmp_path):
    path = str(tmp_path / "results.duckdb")
    restore("resultsdb_0002", path)
    run_sql(path, "update ingests set layout = 'selection' where id = 1")
    with pytest.warns(resultsdb.ResultsWarning, match="scores: Its selection .* is not current"):
        file_db.upgrade()


def test_an_upgrade_says_that_stored_runs_are_now_resamples(file_db, tmp_path):
    path = str(tmp_path / "results.duckdb")
    restore("resultsdb_0002", path)
    run_sql(path, "update bare_labels set part = 'repeat' where part = 'fold'")
    with pytest.warns(resultsdb.ResultsWarning) as warned:
        file_db.upgrade()
    said = "\n".join(str(warning.message) for warning in warned)
    assert re.search(r"now tested as overlapping resamples.*--dataset d0 --cases-are runs", said)


def test_an_error_that_an_older_version_logged_becomes_a_failure(file_db, tmp_path):
    path = str(tmp_path / "results.duckdb")
    restore("resultsdb_0002", path)
    run_sql(
        path,
        "insert into cases (id, study_id, name, key) values (9000, 1, '77', '77')",
        "insert into ingests select 9000, 1, 'db.log', '', 'logged', 1, now()",
        "insert into info values (9000, 1, 9000, 9000, 'error', 'OOM')",
    )
    file_db.upgrade()
    failed = "select measure, value from results where case_label = '77' order by 1"
    assert query(file_db, failed) == [("accuracy", None), ("rmse", None)]
    file_db.check()


def test_the_views_have_not_changed_without_a_revision(tmp_path):
    stored = restore(schema.HEAD, str(tmp_path / "results.duckdb"))
    assert stored["views_digest"] == views_digest()


def test_an_upgrade_keeps_results_and_analysts_views_and_backs_up_a_file(
    db, url, release, monkeypatch
):
    db.ingest(steady())
    run_sql(url, "create view winners as select learner from leaderboard where rank = 1")
    before = every_view(db)
    release("pass")
    told = db.upgrade()
    assert every_view(db) == before
    assert query(db, "select * from winners") == [("L0",)]
    assert query(db, "select count(weight) from scores") == [(0,)]
    if not url.startswith("postgresql"):
        monkeypatch.undo()
        (backup,) = Path(url).parent.glob("*.backup.duckdb")
        assert str(backup) in told.attrs["notes"][-1]
        assert every_view(resultsdb.connect(backup)) == before


def test_an_interrupted_upgrade_changes_nothing_and_can_be_run_again(db, release, monkeypatch):
    db.ingest(steady())
    before = every_view(db)
    release("raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        db.upgrade()
    with pytest.raises(ResultsError, match="db upgrade"):
        db.leaderboard()
    release("pass")
    db.upgrade()
    assert every_view(db) == before


def test_an_upgrade_starts_the_history_and_gives_readers_the_new_views(new_postgres_database):
    url, reader = new_postgres_database(), f"r{uuid.uuid4().hex}"
    stored = restore("resultsdb_0001", url)
    # Whoever may use this schema is a reader.
    run_sql(url, f"create role {reader}", "create schema public_readers")
    try:
        run_sql(url, f"grant usage on schema public_readers to {reader}")
        db = resultsdb.connect(url)
        db.upgrade()
        for view in ("run_info", "leaderboard_history", "replaced_scores"):
            assert query(db, f"select has_table_privilege('{reader}', '{view}', 'select')")[0][0]
    finally:
        run_sql(url, f"drop owned by {reader}", f"drop role {reader}")
    first = (
        "select study, analysis, rank, learner from leaderboard_history where method like '%s 1%'"
    )
    assert set(query(db, first)) == {tuple(row[:4]) for row in stored["views"]["leaderboard"]}
    with pytest.warns(resultsdb.ResultsWarning, match="method has changed.*rules 1"):
        db.leaderboard(since=1, study="scores")


def test_grants_survive_an_upgrade(new_postgres_database, release):
    url, reader, other = new_postgres_database(), *(f"r{uuid.uuid4().hex}" for _ in range(2))
    db = resultsdb.connect(url)
    db.ingest(steady())
    run_sql(
        url, f"create role {reader}", f"create role {other}", f"grant select on results to {other}"
    )
    try:
        db.grant_reader(reader)
        release("op.execute('alter table ranked_cells alter most_differences type bigint')")
        db.upgrade()
        rights = [(reader, "leaderboard"), (reader, "public_readers.scores"), (other, "results")]
        for role, view in rights:
            assert query(db, f"select has_table_privilege('{role}', '{view}', 'select')") == [
                (True,)
            ]
    finally:
        run_sql(url, f"drop owned by {reader}, {other}", f"drop role {reader}, {other}")
