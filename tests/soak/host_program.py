"""What users' programs do around resultsdb. Each function runs in a process of its own."""

import multiprocessing
import os
import resource
import signal
import threading
import time
from contextlib import nullcontext, suppress

import duckdb
import joblib
import sqlalchemy as sa

import resultsdb
from resultsdb.ingest.load import load
from resultsdb.runtime import host_program
from resultsdb.store.duckdb.own_connections import locking_descriptor
from resultsdb.store.location import locate


def outcome(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except (resultsdb.ResultsError, duckdb.IOException, KeyboardInterrupt) as error:
        return f"{type(error).__name__}: {error}"
    return "done"


def try_to_write(path):
    return outcome(duckdb.connect, path)


def write_without_room(db, scores):
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    return {
        "log": outcome(db.log, "new", "first", fold=1, accuracy=0.5),
        "ingest": outcome(db.ingest, scores),
        "tag": outcome(db.tag, learner="L1", family="other"),
        "rename": outcome(db.rename, "learner", "L1", "renamed"),
        "remove": outcome(db.remove, learner="L2", yes=True),
        "refresh": outcome(db.refresh, from_scratch=True),
    }


def log_in_fork_during_a_call(path, outlasts_the_wait):
    """The outcome of a child's `log`. It is forked while another thread is writing."""
    forks, is_inside, may_leave = (
        multiprocessing.get_context("fork"),
        *[threading.Event() for _ in range(2)],
    )

    def write():
        with locate(path).connect("write"):
            is_inside.set()
            may_leave.wait(None if outlasts_the_wait else 0.3)

    if outlasts_the_wait:
        host_program._LONGEST_FORK_WAIT_SECONDS = 0.05
    os.environ["RESULTSDB_WAIT"] = "20"
    threading.Thread(target=write).start()
    is_inside.wait()
    with forks.Pool(1) as pool:
        may_leave.set()
        db = resultsdb.connect(path)
        return pool.apply(outcome, (db.log, "child", "d"), {"fold": 1, "accuracy": 0.5})


def log_under_joblib(db, backend, scores):
    multiprocessing.set_start_method("fork", force=True)
    joblib.Parallel(2, backend)(
        joblib.delayed(db.log)(learner, dataset, fold=fold, accuracy=value)
        for (learner, dataset, fold, _), value in scores.items()
    )
    if backend == "loky":
        joblib.externals.loky.get_reusable_executor().shutdown()


def signal_a_long_query(path, ending):
    """What was raised, and then whether this process still has the file."""

    def leave(*_):
        raise SystemExit

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, leave)
    number = signal.SIGTERM if ending == "the program's own handler" else signal.SIGINT
    endless = sa.select(sa.text("sum(hash(range))")).select_from(sa.text("range(100000000000)"))
    try:
        with locate(path).connect("create") as store:
            threading.Timer(0.3, os.kill, (os.getpid(), number)).start()
            with suppress(RuntimeError) if ending == "swallowed" else nullcontext():
                try:
                    store.arrays(sa.select(endless.scalar_subquery().label("total")))
                finally:
                    if ending == "with no rollback":  # as after a second Ctrl-C
                        store.connection.invalidate()
    except BaseException as error:
        return type(error), locking_descriptor(path) is not None
    return None


def log_while_a_library_swallows_ctrl_c(db):
    ensure_ids = load.catalogue.ensure_ids

    def swallowing(*arguments):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
            time.sleep(60)
        return ensure_ids(*arguments)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    load.catalogue.ensure_ids = swallowing
    interrupted = outcome(db.log, "interrupted", "d", fold=1, accuracy=0.5)
    load.catalogue.ensure_ids = ensure_ids
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return interrupted, outcome(db.log, "next", "d", fold=1, accuracy=0.5)
