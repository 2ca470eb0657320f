"""Inside a notebook or a training job: its own connections, its forks and its Ctrl-C."""

import duckdb
import pytest
import sqlalchemy as sa
from soak import host_program
from soak.forked import in_child
from soak.processes import litter
from soak.scores import assert_sound, fresh_ranking, made_up, stored

import resultsdb
from resultsdb.store.location import locate
from resultsdb.store.schema import open_store
from support.studies import as_table, board, query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

FIRST, SECOND = (made_up(name, ["a", "b", "c"], [name]) for name in ("first", "second"))


def attached(path, options=""):
    notebook = duckdb.connect()
    return notebook.execute(f"attach '{path}' as theirs {options}; use theirs")


NOTEBOOKS = {
    "connect": duckdb.connect,
    "connect read-only": lambda path: duckdb.connect(path, read_only=True),
    "attach": attached,
    "attach read-only": lambda path: attached(path, "(read_only)"),
}


@pytest.mark.parametrize("how", NOTEBOOKS)
def test_notebook_keeps_its_lock_and_its_settings_through_our_calls(how, folder):
    path = folder / "results.duckdb"
    db, scores = resultsdb.connect(path), FIRST
    db.ingest(as_table(FIRST), no_refresh=True)
    with NOTEBOOKS[how](path) as notebook:
        assert board(db) == fresh_ranking(FIRST)
        if how == "connect":
            db.ingest(as_table(SECOND))
            scores = FIRST | SECOND
        else:
            with pytest.raises(resultsdb.ResultsError, match="connection in this program"):
                db.ingest(as_table(SECOND))
        assert stored(db) == scores
        assert notebook.sql("select count(*) from results").fetchall() == [(len(scores),)]
        assert notebook.sql("select current_setting('enable_external_access')").fetchone()[0]
        assert "Could not set lock" in in_child(host_program.try_to_write, path)
    db.refresh()
    assert_sound(db, scores)
    assert not litter(folder)


def test_notebook_gets_its_threads_back_after_a_statement_has_failed(folder):
    path = folder / "results.duckdb"
    resultsdb.connect(path).ingest(as_table(FIRST))
    threads = "select current_setting('threads')"
    with duckdb.connect(path) as notebook:
        notebook.execute("set threads = 3")

        def fail_on_one_thread():
            with open_store(locate(path), "write") as store, store.one_thread():
                assert notebook.sql(threads).fetchall() == [(1,)]
                store.execute(sa.text("select error('on purpose')"))

        with pytest.raises(sa.exc.DBAPIError, match="on purpose"):
            fail_on_one_thread()
        assert notebook.sql(threads).fetchall() == [(3,)]


def test_file_that_is_open_without_a_lock_can_be_written(folder):
    db = resultsdb.connect(folder / "results.duckdb")
    db.ingest(as_table(FIRST))
    with (folder / "results.duckdb").open("rb"):
        db.ingest(as_table(SECOND))
    assert stored(db) == FIRST | SECOND


@pytest.mark.parametrize(
    ("is_long", "said"), [(False, "done"), (True, "forked during a long call")]
)
def test_child_forked_during_a_call_does_not_wait_for_a_thread_that_it_lacks(is_long, said, folder):
    db = resultsdb.connect(folder / "results.duckdb")
    db.ingest(as_table(FIRST))
    assert said in in_child(
        host_program.log_in_fork_during_a_call, folder / "results.duckdb", is_long
    )
    assert len(stored(db)) == len(FIRST) + (not is_long)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_log_under_joblib_stores_every_score(backend, folder):
    db, scores = resultsdb.connect(folder / "results.duckdb"), made_up(1, "ab", "d", n_folds=3)
    in_child(host_program.log_under_joblib, db, backend, scores)
    assert stored(db) == scores
    assert not litter(folder)


def test_ctrl_c_that_a_library_swallows_still_ends_the_call_and_only_that_one(new_url):
    db = resultsdb.connect(new_url())
    outcomes = in_child(host_program.log_while_a_library_swallows_ctrl_c, db)
    assert outcomes == ("KeyboardInterrupt: ", "done")
    assert query(db, "select learner from results") == [("next",)]


@pytest.mark.parametrize(
    ("ending", "raised"),
    [
        ("with no rollback", KeyboardInterrupt),
        ("swallowed", KeyboardInterrupt),
        ("the program's own handler", SystemExit),
    ],
)
def test_signal_ends_a_long_query_and_frees_the_file(ending, raised, folder):
    outcome = in_child(host_program.signal_a_long_query, folder / "results.duckdb", ending)
    assert outcome == (raised, False)
