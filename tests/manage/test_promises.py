"""The store's promises, on random histories of every kind of call.

Where `test_any_history.py` holds a history to plain dictionaries, here a study is held to a fresh
one that only some of its calls have made. RESULTSDB_TEST_HISTORIES sets how many are tried.
"""

import os
import random
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
import pytest
from manage.study_views import CONTENT, shown
from manage.test_any_history import close

from resultsdb import ResultsError
from support.databases import tag_cases
from support.studies import query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

SEEDS = range(int(os.environ.get("RESULTSDB_TEST_HISTORIES", "1")))
VIEWS = (*CONTENT, "case_tags", "leaderboard")
FACTS = "select distinct learner, dataset, case_label, key, value from run_info where study = '{}'"
STATED = """
    select name, cases_are, folds, test_train_ratio, cluster_tag, time_tag, repeats_are
    from datasets
    where study_id in (select id from studies where name = '{}') order by name
"""


@dataclass
class Call:
    verb: str
    arguments: tuple = ()
    options: dict = field(default_factory=dict)
    ingest_id: int | None = None
    whole: pd.DataFrame | None = None
    """The table of which this call brings a part."""

    def run(self, db, study):
        if self.verb == "tag_cases":
            return tag_cases(db, *self.arguments, study=study)
        quick = {"no_refresh": True} if self.verb == "ingest" else {}
        verb = partial(getattr(db, self.verb), **self.options, **quick, study=study)
        try:
            return verb(*self.arguments)
        except ResultsError as refusal:
            if self.whole is None or "with one class each" not in str(refusal):
                raise
            return verb(self.whole, replace=True)  # as the refusal says

    def as_file(self):
        """A `db.log` call as the same row in a file."""
        if self.verb != "log" or "tags" in self.options:
            return self
        row = {"learner": self.arguments[0], "dataset": self.arguments[1], **self.options}
        options = {"replace": row.pop("replace")}
        return Call("ingest", (pd.DataFrame([row]),), options) if "accuracy" in row else self


class Calls:
    """Few names and values, so that calls often meet. Every history begins with `first`."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def first(self):
        rows = [(name, "seeds", 9, 0.5, 1.5) for name in "AB"]
        columns = ["learner", "dataset", "seed", "accuracy", "merit"]
        return Call("ingest", (pd.DataFrame(rows, columns=columns),))

    def any(self):
        kinds = [self.scores] * 4 + [self.classes, self.numbers, self.logged] * 2
        kinds += [self.instances, self.repeats]
        return self.rng.choice([*kinds, self.exported, self.case_tags, self.by_user])()

    def mode(self):
        return self.rng.choice([{}, {}, {"replace": True}, {"replace_runs": True}])

    def value(self, usual):
        return self.rng.choices([usual, usual / 2, None], [12, 1, 2])[0]

    def span(self, size):
        start = self.rng.randrange(size)
        return self.rng.choice([range(size), range(start, size), range(start + 1)])

    def learners(self):
        return self.rng.sample("ABC", self.rng.randint(1, 3))

    def scores(self):
        rng, options = self.rng, self.mode()
        dataset, part = rng.choice([("seeds", "seed"), ("folds", "fold")])
        cases = [(name, case) for name in self.learners() for case in self.span(4)]
        rows = [(n, dataset, c + 2, self.value(0.5 + c / 8), 1.5 + c) for n, c in cases]
        table = pd.DataFrame(rows, columns=["learner", "dataset", part, "accuracy", "merit"])
        if rng.random() < 0.3:
            table = table.assign(n_train=90, n_test=rng.choice([10, 10, 30]))
        extras = [{"info": {"commit": "c1"}}, {"lower_is_better": "merit"}, {"folds": 2}, {}, {}]
        return Call("ingest", (table.astype({"accuracy": float}),), options | rng.choice(extras))

    def instances(self):
        cases = [(name, i) for name in self.learners() for i in self.span(6)]
        rows = [(n, "questions", f"q{i}", self.value(1.0)) for n, i in cases]
        table = pd.DataFrame(rows, columns=["learner", "dataset", "instance", "accuracy"])
        option = self.rng.choice(["cluster_column", "time_column", "tag_column"])
        column, size = self.rng.choice(["visit", "visit", "wave"]), self.rng.choice([2, 2, 3])
        table[column] = [i // size for _, i in cases]
        return Call("ingest", (table.astype({"accuracy": float}),), {option: column} | self.mode())

    def repeats(self):
        rows = [(n, "repeats", i, 0.5 + i / 8) for n in self.learners() for i in range(3)]
        header = self.rng.choice(["repeat", "trial", "resample"])
        table = pd.DataFrame(rows, columns=["learner", "dataset", header, "accuracy"])
        return Call("ingest", (table,), self.mode())

    def predictions(self, dataset, task, actual, predicted):
        fold, instances = self.rng.randrange(2), self.span(4)
        cases = [(name, 4 * fold + i) for name in self.learners() for i in instances]
        rows = [(name, dataset, fold, i, actual(i), predicted(name, i)) for name, i in cases]
        columns = ["learner", "dataset", "fold", "instance", "actual", "predicted"]
        options = {"task": task, "trust_scales": True} | self.mode()
        return Call("ingest", (pd.DataFrame(rows, columns=columns),), options)

    def classes(self):
        def predicted(name, i):
            return "xy"[(i // 2 + (name == "A") + (self.rng.random() < 0.08)) % 2]

        return self.predictions("classes", "classification", lambda i: "xy"[i % 2], predicted)

    def numbers(self):
        call = self.predictions(
            "numbers", "regression", lambda i: i + 0.5, lambda _, i: self.value(i)
        )
        call.options |= self.rng.choice([{}, {"measure": "mar"}])
        return call

    def logged(self):
        rng, seed = self.rng, self.rng.randrange(4)
        scores = {"accuracy": 0.5 + seed / 8, "merit": 1.5 + seed}
        failed = {"error": "MemoryError: no room"}
        tagged = scores | {"tags": {"size": rng.choice("sl")}}
        options = {"seed": seed + 2, "replace": rng.random() < 0.4}
        options |= rng.choice([scores, failed, failed, scores | failed, tagged])
        return Call("log", (rng.choice("ABC"), "seeds"), options)

    def exported(self):
        rng = self.rng
        rows = [
            ("score", "A", "seeds", "9", "merit", 1.5, None, None),
            ("tag", "A", None, None, None, None, "size", rng.choice("sl")),
            ("dataset_tag", None, "seeds", None, None, None, "size", rng.choice("sl")),
            (
                "measure",
                None,
                None,
                None,
                "merit",
                None,
                "direction",
                rng.choice(["higher", "lower"]),
            ),
        ]
        columns = "resultsdb_record learner dataset case_label measure value property setting"
        options = {"replace": rng.random() < 0.5}
        return Call("ingest", (pd.DataFrame(rows, columns=columns.split()),), options)

    def case_tags(self):
        rows = [("seeds", f"q{i}", "topic", self.rng.choice("aab")) for i in self.span(3)]
        return Call("tag_cases", (rows, self.rng.choice(["add", "replace"])))

    def by_user(self):
        return self.rng.choice(
            [
                Call("tag", (), {"learner": "A", "size": self.rng.choice(["m", None])}),
                Call("measure", ("merit",), {"higher_is_better": True}),
                Call("design", (), {"dataset": "seeds", "test_train_ratio": 0.5}),
                Call("design", (), {"dataset": "seeds", "reset": True}),
            ]
        )


def state(db, study):
    db.refresh(study=study)
    others = {
        "info": sorted(query(db, FACTS.format(study)), key=repr),
        "designs": query(db, STATED.format(study)),
    }
    return shown(db, study, VIEWS) | others


def made_by(db, calls, study):
    """None if one of the calls is refused."""
    try:
        for call in calls:
            call.run(db, study)
    except ResultsError:
        return None
    return state(db, study)


def history(db, calls, size):
    """The calls that were taken, each with the id of its ingest."""
    taken, last = [], 0
    for call in [calls.first(), *(calls.any() for _ in range(size))]:
        try:
            call.run(db, "kept")
        except ResultsError:
            continue
        ((latest,),) = query(db, "select max(ingest_id) from ingest_log where study = 'kept'")
        if latest > last:
            call.ingest_id = last = latest
        if call.ingest_id or call.verb in ("tag", "measure", "design"):
            taken.append(call)
    return taken


@pytest.mark.parametrize("seed", SEEDS)
def test_removing_an_ingest_leaves_what_the_others_alone_would_have_made(db, url, seed):
    calls = Calls(2 * seed + url.startswith("postgresql"))  # another history on each engine
    taken = history(db, calls, 12)
    ingests = [call for call in taken[1:] if call.ingest_id]
    for turn, removed in enumerate(calls.rng.sample(ingests, min(3, len(ingests)))):
        others = [call for call in taken if call is not removed]
        # Rows of `db.log` go in as files here, so the two must also store the same.
        expected = made_by(db, map(Call.as_file, others), f"fresh {turn}")
        try:
            db.remove(ingest=removed.ingest_id, study="kept", yes=True)
        except ResultsError:
            assert expected is None
        else:
            taken = others
            assert expected is None or state(db, "kept") == close(expected)
    db.check(study="kept")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_and_batching_of_ingests_do_not_change_the_result(file_db, seed):
    calls = Calls(seed)
    wholes = [calls.first(), calls.scores(), calls.classes(), calls.numbers()]
    parts = []
    for whole in wholes:
        table = whole.arguments[0].sample(frac=1, random_state=seed)
        whole.options = {key: value for key, value in whole.options.items() if "replace" not in key}
        cut = calls.rng.randint(1, len(table))
        # The parts may overlap.
        halves = table[:cut], table[cut - calls.rng.randint(0, 1) :]
        parts += [
            Call("ingest", (half,), whole.options, whole=table) for half in halves if len(half)
        ]
    failures = [Call("log", (name, "seeds"), {"seed": 7, "error": "OOM"}) for name in "ABC"]
    expected = made_by(file_db, wholes + failures, "whole")
    shuffled = calls.rng.sample(parts + failures, len(parts + failures))
    assert made_by(file_db, shuffled, "parts") == close(expected)
    file_db.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_selection_equals_a_fresh_one_or_shows_as_not_current(file_db, seed):
    db, rng = file_db, random.Random(seed)

    def results():
        dataset, learners = rng.choice("xyz"), ["a_1", "a_2", "b_1", rng.choice(["b_2", "c_1"])]
        rows = [(n, dataset, k, rng.random(), rng.random()) for n in learners for k in range(6)]
        columns = ["learner", "dataset", "fold", "val_loss", "test_accuracy"]
        table = pd.DataFrame(rows, columns=columns)
        sized = table.assign(n_train=90, n_test=10)
        db.ingest(rng.choice([table, sized]), replace=True, no_refresh=True, study="kept")
        db.tag(pattern="{family}_{setting}", study="kept")

    def any_of(what, column):
        return rng.choice(db.list(what, study="kept")[column].tolist())

    def select(into):
        db.select(by="family", on="val_loss", into=into, study="kept")

    changes = [
        results,
        lambda: db.remove(ingest=any_of("ingests", "ingest_id"), study="kept", yes=True),
        lambda: db.remove(dataset=any_of("datasets", "dataset"), study="kept", yes=True),
        lambda: db.rename(
            "dataset", any_of("datasets", "dataset"), f"d{rng.random()}", study="kept"
        ),
        lambda: db.rename("measure", "test_accuracy", "test_f1", study="kept"),
        lambda: db.design(cases_are="runs", study="kept"),
        lambda: db.tag(dataset="*", size=rng.choice("sl"), study="kept"),
        lambda: db.log("a_1", "x", fold=2, error="OOM", replace=True, study="kept"),
    ]
    for _ in range(5):  # so that no removal empties the study
        results()
    select("tuned")
    for turn, change in enumerate(rng.sample(changes, 4)):
        change()
        select(f"fresh {turn}")
        fresh = close(state(db, f"fresh {turn}"))
        is_same = state(db, "tuned") == fresh
        current = query(db, "select is_current from analyses where study = 'tuned'")
        assert is_same or current == [(False,)]
        select("tuned")
        assert state(db, "tuned") == fresh
        assert query(db, "select is_current from analyses where study = 'tuned'") == [(True,)]
    db.check(study="tuned")
