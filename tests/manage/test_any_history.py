"""Random histories of changes on both engines, against plain dictionaries.

RESULTSDB_TEST_HISTORIES sets how many are tried.
"""

import os
import random
from collections import Counter, defaultdict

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


class History:
    """Does each step to the databases and to the model."""

    def __init__(self, seed, dbs):
        self.rng, self.dbs = random.Random(seed), dbs
        self.rows = {}  # (learner, dataset, case, measure): (value, ingest)
        self.directions, self.tags, self.ingests = {}, {}, set()
        self.analyses = {"default": {}}
        self.replaced = []  # (key, value, ingest, the ingest that replaced it)
        self.info = set()  # (learner, dataset, commit, ingest)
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
        mode = rng.choice(["add", "replace", "replace", "replace_runs"])
        options = {"no_refresh": rng.random() < 0.4} | ({} if mode == "add" else {mode: True})
        if is_scores:
            table = as_table(new)
            options["higher_is_better"] = [m for m in measures if m not in self.directions]
        else:
            rows = [(*key[:2], *key[2], actual(key[2]), value) for key, value in new.items()]
            columns = ["learner", "dataset", "fold", "instance", "actual", "predicted"]
            table, options["task"] = pd.DataFrame(rows, columns=columns), "regression"
        changed = {k: v for k, v in new.items() if k not in self.rows or self.rows[k][0] != v}
        if mode == "add" and any(self.rows.get(key, [None])[0] is not None for key in changed):
            return self.refused("would change", "ingest", table, **options)
        commit, before = rng.choice([None, "c1", "c2"]), dict(self.rows)
        options["info"] = {"commit": commit} if commit else None
        (ingest_id,) = self.do("ingest", table, **options).ingest_id
        if mode == "replace_runs":
            series = {(key[:2], key[3]) for key in new}
            self.keep(lambda key, _: key in new or (key[:2], key[3]) not in series)
        self.rows |= {key: (value, ingest_id) for key, value in changed.items()}
        lost = (k for k in before if mode != "add" and self.rows.get(k) != before[k])
        self.replaced += [(key, *before[key], ingest_id) for key in lost]
        for run in {key[:2] for key in new} if commit else ():
            is_known = any(fact[:3] == (*run, commit) for fact in self.info)
            if not is_known or any(key[:2] == run for key in changed):
                self.info.add((*run, commit, ingest_id))
        self.directions |= dict.fromkeys(options.get("higher_is_better", []), "higher")
        self.ingests |= {ingest_id} - {None}
        return None

    def keep(self, stays):
        self.rows = {key: row for key, row in self.rows.items() if stays(key, row[1])}

    def remove(self):
        key, (_, ingest_id) = self.rng.choice(sorted(self.rows.items(), key=repr))
        example = {kind: key[place] for kind, place in PLACE.items() if key[place]}
        example["ingest"] = ingest_id
        which = {kind: example[kind] for kind in self.some(sorted(example), 2)}

        def stays(key, ingest_id):
            own = {kind: key[place] for kind, place in PLACE.items()} | {"ingest": ingest_id}
            return any(own[kind] != name for kind, name in which.items())

        if any(stays(key, row[1]) for key, row in self.rows.items()):
            self.do("remove", yes=True, **which)
            before, had_results = self.ingests_in_use(), self.runs_by_ingest()
            self.undo_replacing(stays)
            runs, measures = ({key[at] for key in self.rows} for at in (slice(2), 3))
            self.replaced = [
                (key, value, ingest, by)
                for key, value, ingest, by in self.replaced
                if stays(key, ingest) and stays(key, by) and key[:2] in runs and key[3] in measures
            ]
            bereft = had_results - self.runs_by_ingest()
            self.info = {
                (*run, commit, ingest)
                for *run, commit, ingest in self.info
                if stays((*run, None, None), ingest) and tuple(run) in runs
                if (*run, ingest) not in bereft
            }
            self.ingests -= before - self.ingests_in_use()
            self.follow_in_snapshots(lambda name: name if name in self.present("learner") else None)
            self.directions = {m: self.directions[m] for m in self.present("measure")}
            self.tags = {k: v for k, v in self.tags.items() if k in self.present("learner")}

    def undo_replacing(self, stays):
        """A score is as it would be if the ingests that go had never touched it."""
        touched = defaultdict(set)
        for key, _, *ingests in [*self.replaced, *((k, *row) for k, row in self.rows.items())]:
            touched[key].update(each for each in ingests if stays(key, each))
        self.keep(stays)
        past, self.replaced = self.replaced, []
        for key, value, ingest, by in past:
            later = [each for each in touched[key] if each > by]
            if not key[3] or stays(key, by) or not stays(key, ingest):
                self.replaced.append((key, value, ingest, by))
            elif later:
                self.replaced.append((key, value, ingest, min(later)))
            else:
                self.rows[key] = value, ingest

    def runs_by_ingest(self):
        stored = [(key, row[1]) for key, row in self.rows.items()]
        return {(*key[:2], ingest) for key, ingest in stored + [r[::2] for r in self.replaced]}

    def ingests_in_use(self):
        uses = (*self.runs_by_ingest(), *self.replaced, *self.info)
        return {each[-1] for each in uses}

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

        self.rows = {tuple(map(now, key)): row for key, row in self.rows.items()}
        self.replaced = [(tuple(map(now, key)), *rest) for key, *rest in self.replaced]
        self.info = {tuple(map(now, fact)) for fact in self.info}
        self.follow_in_snapshots(now)
        self.directions = {now(name): each for name, each in self.directions.items()}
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
            self.directions[measure] = self.rng.choice(["higher", "lower"])
            self.do("measure", measure, **{f"{self.directions[measure]}_is_better": True})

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
        scores = {key: value for key, value in self.scores().items() if key[0] in learners}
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
        assert sorted(info) == sorted(self.info)
        old = "select learner, dataset, measure, value, ingest_id, replaced_by from replaced_scores"
        expected = [
            (*key[:2], key[3], value, *ingests)
            if key[3]
            else (*key[:2], "mar", value and value - actual(key[2]), *ingests)
            for key, value, *ingests in self.replaced
        ]
        found = [row for row in rows_of(store, old) if row[2] == "mar" or row[2] in self.directions]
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
        assert {each for (each,) in query(db, "select ingest_id from ingest_log")} == self.ingests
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
