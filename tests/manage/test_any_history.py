"""Random histories of changes on both engines, against plain dictionaries.

RESULTSDB_TEST_HISTORIES sets how many are tried.
"""

import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd
import pytest
import sqlalchemy as sa
from manage.study_views import shown

import resultsdb
from resultsdb import ResultsError
from resultsdb.store.location import locate
from support import reference
from support.studies import as_table, plain_rows, query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

NAMES = {
    "learner": ["a", "b", "c", "e", "f"],
    "dataset": ["x", "y", "z"],
    "measure": ["gain", "yield", "merit"],
}
PLACE = {"learner": 0, "dataset": 1, "measure": 3}
PREDICTED = ""  # in a key, where a score has its measure
STEPS = 14


@dataclass
class Call:
    """An ingest, or without an id a direction that the user set."""

    id: int | None
    mode: str = "add"
    rows: dict = field(default_factory=dict)  # (learner, dataset, case, measure): value
    info: set = field(default_factory=set)  # (learner, dataset, commit)
    directions: dict = field(default_factory=dict)


class ConflictError(Exception):
    pass


def made_by(calls):
    """The rows, the replaced rows and the directions that these calls alone would make."""
    rows, replaced, directions = {}, [], {}
    for call in calls:
        before = dict(rows)
        if call.mode == "replace_runs":
            series = {(key[:2], key[3]) for key in call.rows}
            rows = {k: v for k, v in rows.items() if k in call.rows or (k[:2], k[3]) not in series}
        for key, value in call.rows.items():
            if key not in rows or rows[key][0] != value:
                if call.mode == "add" and rows.get(key, [None])[0] is not None:
                    raise ConflictError
                rows[key] = value, call.id
        if call.mode != "add":
            replaced += [(k, *before[k], call.id) for k in before if rows.get(k) != before[k]]
        directions |= call.directions
    measures = {key[3] for key in rows}
    return rows, replaced, {m: way for m, way in directions.items() if m in measures}


class History:
    """Does each step to the databases and to the model."""

    def __init__(self, seed, dbs):
        self.rng, self.dbs = random.Random(seed), dbs
        self.rows = {}  # (learner, dataset, case, measure): (value, ingest)
        self.calls, self.directions, self.tags = [], {}, {}
        self.analyses = {"default": {}}
        self.replaced = []  # (key, value, ingest, the ingest that replaced it)
        self.snapshots = [{} for _ in dbs]  # {(analysis, time): {learner: the rest of its row}}

    def do(self, verb, *arguments, **options):
        answers = [getattr(db, verb)(*arguments, **options) for db in self.dbs]
        return answers[0]

    def refused(self, cause, verb, *arguments, **options):
        for db in self.dbs:
            with pytest.raises(ResultsError, match=cause):
                getattr(db, verb)(*arguments, **options)

    def present(self, kind):
        return sorted({key[PLACE[kind]] for key in self.rows} - {PREDICTED})

    def some(self, names, most):
        return self.rng.sample(names, min(len(names), self.rng.randint(1, most)))

    def ingest(self):
        rng = self.rng
        is_scores = rng.random() < 0.65
        if is_scores:
            measures, cases = self.some(NAMES["measure"], 2), map(str, range(rng.choice([3, 8, 9])))
        else:
            fold = rng.choice("001")
            measures, cases = [PREDICTED], ((fold, str(i)) for i in range(rng.choice([7, 8])))
        cases, datasets, new = list(cases), self.some(NAMES["dataset"], 3), {}
        for learner in self.some(NAMES["learner"], 5 if self.rows else 50):
            skill = rng.choice([1, 2, 4])
            for key in ((learner, d, c, m) for d in datasets for c in cases for m in measures):
                # Eighths add up exactly, in any order.
                value = None if rng.random() < 0.04 else skill + rng.randrange(12) / 8
                new[key] = value if is_scores or value is None else value + actual(key[2])
        # A file may repeat much of what is stored.
        repeated = rng.choice([0, 0.7, 1])
        new |= {
            key: self.rows[key][0] for key in new if key in self.rows and rng.random() < repeated
        }
        mode = rng.choice(["add", "replace", "replace", "replace_runs"])
        options = {"no_refresh": rng.random() < 0.4} | ({} if mode == "add" else {mode: True})
        if is_scores:
            table = as_table(new)
            options["higher_is_better"] = [m for m in measures if m not in self.directions]
        else:
            rows = [(*key[:2], *key[2], actual(key[2]), value) for key, value in new.items()]
            columns = ["learner", "dataset", "fold", "instance", "actual", "predicted"]
            table, options["task"] = pd.DataFrame(rows, columns=columns), "regression"
        commit = rng.choice([None, "c1", "c2"])
        directed = dict.fromkeys(options.get("higher_is_better", []), "higher")
        call = Call(None, mode, new, {(*key[:2], commit) for key in new if commit}, directed)
        options["info"] = {"commit": commit} if commit else None
        runs = {key[:2] for key in new}
        if mode == "replace_runs" and {key[3] for key in self.rows if key[:2] in runs} - {
            *measures
        }:
            options["measure"] = measures if is_scores else list(reference.ERROR_MEASURES)
        try:
            made_by([*self.calls, call])
        except ConflictError:
            return self.refused("would change", "ingest", table, **options)
        (call.id,) = self.do("ingest", table, **options).ingest_id
        return self.become([*self.calls, call])

    def become(self, calls):
        self.rows, self.replaced, self.directions = made_by(calls)
        self.calls = calls

    def remove(self):
        call = self.rng.choice([call for call in self.calls if call.rows])
        key = self.rng.choice(sorted(call.rows, key=repr))
        example = {kind: key[place] for kind, place in PLACE.items() if key[place]}
        example["ingest"] = call.id
        which = {kind: example[kind] for kind in self.some(sorted(example), 2)}
        calls = [self.without(call, which) for call in self.calls]
        runs = {key[:2] for call in calls for key in call.rows}
        measures = {key[3] for call in calls for key in call.rows}
        for call in calls:
            call.info = {fact for fact in call.info if fact[:2] in runs}
            call.directions = {m: way for m, way in call.directions.items() if m in measures}
            if call.id and not call.rows and not call.info:
                # What an emptied ingest said goes with it only if it was named.
                call.directions = {} if call.id == which.get("ingest") else call.directions
                call.id = None
        if not runs:
            return None
        try:
            self.become(calls)
        except ConflictError:
            return self.refused("alone it would have been refused", "remove", yes=True, **which)
        self.do("remove", yes=True, **which)
        self.follow_in_snapshots(lambda name: name if name in self.present("learner") else None)
        self.tags = {k: v for k, v in self.tags.items() if k in self.present("learner")}
        return None

    @staticmethod
    def without(call, which):
        def stays(key):
            names = {kind: key[place] for kind, place in PLACE.items()} | {"ingest": call.id}
            return any(names[kind] != name for kind, name in which.items())

        rows = {key: value for key, value in call.rows.items() if stays(key)}
        bereft = {key[:2] for key in call.rows} - {key[:2] for key in rows}
        info = {fact for fact in call.info if fact[:2] not in bereft}
        return Call(call.id, call.mode, rows, info, call.directions)

    def follow_in_snapshots(self, now):
        for kept in self.snapshots:
            for snapshot, rows in list(kept.items()):
                kept[snapshot] = {now(name): row for name, row in rows.items() if now(name)}
                if not kept[snapshot]:
                    del kept[snapshot]

    def rename(self):
        kind = self.rng.choice([kind for kind in PLACE if self.present(kind)])
        old, new = self.rng.choice(self.present(kind)), self.rng.choice(NAMES[kind])
        if new != old and new in self.present(kind):
            self.refused("already", "rename", kind, old, new)
            new = f"{old}2" if f"{old}2" not in self.present(kind) else old
        self.do("rename", kind, old, new)

        def now(name):
            return new if name == old else name

        for call in self.calls:
            call.rows = {tuple(map(now, key)): value for key, value in call.rows.items()}
            call.info = {tuple(map(now, fact)) for fact in call.info}
            call.directions = {now(name): way for name, way in call.directions.items()}
        if kind == "measure" and old in self.directions:
            self.calls.append(Call(None, directions={new: self.directions[old]}))
        self.become(self.calls)
        self.follow_in_snapshots(now)
        self.tags = {now(name): each for name, each in self.tags.items()}
        for options in self.analyses.values():
            if "learner" in options:
                options["learner"] = list(map(now, options["learner"]))

    def tag(self):
        learners, value = self.some(self.present("learner"), 4), self.rng.choice(["u", "u", None])
        self.do("tag", learner=learners, team=value)
        self.tags = {k: v for k, v in (self.tags | dict.fromkeys(learners, value)).items() if v}

    def direct(self):
        for measure in self.some(self.present("measure"), 1):
            way = self.rng.choice(["higher", "lower"])
            self.do("measure", measure, **{f"{way}_is_better": True})
            self.become([*self.calls, Call(None, directions={measure: way})])

    def save(self):
        learners = {"learner": self.some(self.present("learner"), 5)}
        choices = [learners, {"tag": "team=u"}, {"alpha": 0.2}, {"missing": "skip"}]
        options = self.rng.choice([*choices, {"across": "datasets"}, {"tolerance": 0.1}])
        if self.expected(options):
            name = self.rng.choice(["one", "two"])
            self.do("leaderboard", save_as=name, **options)
            self.analyses[name] = options

    def refresh(self):
        self.do("refresh")

    def scores(self):
        found = {key: row[0] for key, row in self.rows.items() if key[3]}
        predicted = {key[:3]: row[0] for key, row in self.rows.items() if not key[3]}
        folds = defaultdict(set)
        for _, dataset, (fold, instance) in predicted:
            folds[dataset, instance].add(fold)
        restarting = {dataset for (dataset, _), seen in folds.items() if len(seen) > 1}
        rows = [
            (learner, d, f"{c[0]}, instance={c[1]}" if d in restarting else c[1], actual(c), value)
            for (learner, d, c), value in predicted.items()
        ]
        return found | reference.prediction_scores(rows)

    def expected(self, options):
        """The leaderboard by the reference; empty where there is none."""
        options = dict(options)
        learners = options.pop("learner", self.present("learner"))
        if options.pop("tag", None):
            learners = self.tags
        measures = {name: reference.Measure(each) for name, each in self.directions.items()}
        ranked = {*measures, *reference.ERROR_MEASURES}
        scores = {k: v for k, v in self.scores().items() if k[0] in learners and k[3] in ranked}
        if set(learners) - {key[0] for key in scores}:
            return []
        try:
            errors = reference.ERROR_MEASURES
            rows = reference.leaderboard(
                scores, measures | errors, of_instances=errors, **options
            ).rows
        except ValueError:
            return []
        return [pytest.approx(tuple(row), abs=1e-6) for row in rows]

    def check_rankings(self, store):
        """Whatever the views call current follows the rules."""
        current = dict(rows_of(store, "select analysis, is_current from analyses"))
        assert current.keys() == self.analyses.keys()
        columns = ", ".join(reference.Row._fields)
        lines = rows_of(store, f"select analysis, {columns} from leaderboard")
        for name in filter(current.get, current):
            own = [line[1:] for line in lines if line[0] == name]
            assert own == self.expected(self.analyses[name]), name

    def check_past(self, store):
        info = rows_of(store, "select learner, dataset, value, ingest_id from run_info")
        given = {(*fact, call.id) for call in self.calls for fact in call.info}
        holders = {(*key[:2], ingest) for key, (_, ingest) in self.rows.items()}
        assert {fact[:3] for fact in info} == {fact[:3] for fact in given}
        assert {fact for fact in given if (*fact[:2], fact[3]) in holders} <= set(info) <= given
        assert len(set(info)) == len(info)
        old = "select learner, dataset, measure, value, ingest_id, replaced_by from replaced_scores"
        expected = [
            (*key[:2], key[3], value, *ingests)
            if key[3]
            else (*key[:2], "mar", value and value - actual(key[2]), *ingests)
            for key, value, *ingests in self.replaced
        ]
        measures = {"mar", *self.present("measure")}
        found = [row for row in rows_of(store, old) if row[2] in measures]
        assert Counter(found) == Counter(expected)

    def check_snapshots(self, store, kept):
        """The old ones are as they were, and the last is the leaderboard."""
        columns = "learner, rank, wins, losses, missing"
        found, current = defaultdict(dict), set()
        for analysis, time, is_current, learner, *row in rows_of(
            store, f"select analysis, computed_at, is_current, {columns} from leaderboard_history"
        ):
            found[analysis, time][learner] = row
            current |= {(analysis, learner, *row)} if is_current else set()
        assert kept.items() <= found.items()
        assert current == set(
            rows_of(store, f"select analysis, {columns} from leaderboard where is_current")
        )
        kept |= found

    def check_results(self, db):
        results = query(db, "select learner, dataset, case_label, measure, value from results")
        assert len(results) == len(self.scores())
        assert {row[:4]: row[4] for row in results} == pytest.approx(self.scores())
        logged = {ingest for (ingest,) in query(db, "select ingest_id from ingest_log")}
        assert logged == {call.id for call in self.calls if call.id}
        assert dict(query(db, "select learner, value from learner_tags")) == self.tags
        for kind in ("learner", "dataset"):
            assert sorted(row[0] for row in plain_rows(db.list(f"{kind}s"))) == self.present(kind)


def rows_of(store, sql):
    return list(map(tuple, store.rows(sa.text(sql))))


def actual(case):
    """Differs between folds, so a second fold makes the ids restart."""
    return 1.5 + int(case[1]) + 16 * int(case[0])


def close(views):
    return {view: [pytest.approx(row) for row in rows] for view, rows in views.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("RESULTSDB_TEST_HISTORIES", "2"))))
def test_any_history_leaves_what_a_fresh_study_would_be(seed, tmp_path, new_postgres_database):
    urls = tmp_path / "a.duckdb", new_postgres_database()
    dbs = list(map(resultsdb.connect, urls))
    history = History(seed, dbs)
    steps = ["ingest"] * 4 + ["remove"] * 3 + ["rename", "tag", "direct", "save", "save", "refresh"]
    for step in ["ingest", "ingest", *history.rng.choices(steps, k=STEPS), "refresh"]:
        getattr(history, step)()
        for url, kept in zip(urls, history.snapshots, strict=True):
            with locate(url).connect("read") as store:  # once, as opening costs more than a query
                history.check_rankings(store)
                history.check_snapshots(store, kept)
                history.check_past(store)
    for db in dbs:
        history.check_results(db)
        db.check()
        assert query(db, "select distinct is_current from analyses") == [(True,)]
    ours = shown(dbs[0], "default")
    assert shown(dbs[1], "default") == close(ours)

    fresh = resultsdb.connect(tmp_path / "fresh.duckdb")
    dbs[1].export(tmp_path / "study.csv")
    fresh.ingest(tmp_path / "study.csv")
    for name in history.analyses:
        if history.expected(history.analyses[name]):
            fresh.leaderboard(save_as=name, **history.analyses[name])
    assert shown(fresh, "default") == close(ours)
