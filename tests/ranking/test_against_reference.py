"""Random studies, ragged and with failures, against the plain-Python statement of the rules."""

import random

import pandas as pd
import pytest

import resultsdb
from resultsdb.ranking import all_pairs, grids
from resultsdb.ranking.cache import pair_tests as pair_cache
from support import reference
from support.databases import tag_cases
from support.studies import MEASURES, as_table, board, plain_rows, query, random_scores

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

OPTIONS = [
    {},
    {"alpha": 0.2},
    {"across": "cases"},
    {"across": "datasets"},
    {"missing": "skip"},
    {"missing": "skip", "across": "datasets"},
    {"missing": "common"},
    {"tolerance": 0.0213},
]
EVIDENCE = (
    "dataset, measure, outcome, reason, n, n_nonzero, w_plus, w_minus, p_value, p_adjusted, "
    "statistic, opponent_statistic, effect_size, ranks_disagree, test"
)


def expected_board(scores, **options):
    try:
        rows = reference.leaderboard(scores, MEASURES, **options).rows
    except ValueError:
        return None
    return [pytest.approx(tuple(row), abs=1e-6) for row in rows]


@pytest.mark.parametrize("seed", range(20))
def test_leaderboard_follows_the_rules_under_every_option(file_db, seed):
    scores = random_scores(seed)
    file_db.ingest(as_table(scores))
    for options in OPTIONS:
        assert board(file_db, **options) == expected_board(scores, **options), options


def redesigned(scores, parts):
    """The same scores and their table, with each fold's number spread over these parts."""

    def case(learner, number):
        if parts == ("seed",):  # some learners share their seeds, and some do not
            return number + 100 * (learner in ("L1", "L2")) + 200 * (learner == "L3")
        if parts == ("repeat", "fold"):  # and some have repeats of their own
            return {"L1": (0, 7), "L2": (10, 11)}.get(learner, (0, 1))[number % 2], number // 2
        return (number % 2, number // 2) if len(parts) > 1 else number

    scores = {(k[0], k[1], case(k[0], int(k[2])), k[3]): value for k, value in scores.items()}
    table = as_table(scores)
    table[list(parts)] = pd.DataFrame(table.pop("fold").tolist())
    return scores, table


@pytest.mark.parametrize("seed", [1, 2, 5, 6, 11])
@pytest.mark.parametrize(
    "parts",
    [("seed",), ("repeat",), ("repeat", "fold"), ("seed", "instance"), ("repeat", "instance")],
    ids=str,
)
def test_each_design_follows_the_rules_whether_or_not_grids_are_packed(
    file_db, monkeypatch, parts, seed
):
    monkeypatch.setattr(grids, "_is_sparse", lambda *_: seed % 2 == 1)
    scores, table = redesigned(random_scores(seed), parts)
    file_db.ingest(table)
    for options in ({}, {"across": "cases", "alpha": 0.2}, {"missing": "skip"}):
        assert board(file_db, **options) == expected_board(scores, parts=parts, **options), options
    file_db.leaderboard(save_as="mine", across="cases")
    assert_stored_verdicts(file_db, scores, across="cases", parts=parts)
    file_db.check()


@pytest.mark.parametrize("seed", [5, 6, 11, 12])
@pytest.mark.parametrize("parts", [("instance",), ("seed", "instance")], ids=str)
def test_unequal_clusters_follow_the_rules(file_db, monkeypatch, parts, seed):
    monkeypatch.setattr(grids, "_is_sparse", lambda *_: seed == 11)
    scores, table = redesigned(random_scores(seed), parts)
    clusters = {instance: f"p{min(instance % 8, instance % 11)}" for instance in range(1, 40)}
    clusters |= {2: "p1", 3: "p1"}
    file_db.ingest(table)
    tag_cases(
        file_db,
        [(d, str(i), "patient", p) for d in set(table.dataset) for i, p in clusters.items()],
    )
    file_db.design(cluster="patient")
    design = {"parts": parts, "clusters": clusters}
    for options in ({}, {"across": "cases", "alpha": 0.2}, {"across": "cases", "missing": "skip"}):
        assert board(file_db, save_as="mine", **options) == expected_board(
            scores, **design, **options
        )
        assert_stored_verdicts(file_db, scores, **design, **options)
    file_db.check()


@pytest.mark.parametrize(("seed", "n_series"), [(5, 2), (6, 3), (11, 2)])
def test_blocks_of_time_follow_the_rules(file_db, seed, n_series):
    scores, table = redesigned(random_scores(seed), ("instance",))
    table = table.assign(series=table.instance % n_series, ds=table.instance * 7 % 13)
    file_db.ingest(table)
    clusters, times = (
        table.groupby("instance")[name].first().to_dict() for name in ("series", "ds")
    )
    design = {"parts": ("instance",), "clusters": clusters, "times": times, "across": "cases"}
    assert board(file_db, save_as="mine", across="cases") == expected_board(scores, **design)
    assert_stored_verdicts(file_db, scores, **design)


@pytest.mark.parametrize("seed", range(100, 108))
def test_comparisons_view_holds_the_verdicts_of_the_rules(db, seed):
    scores, options = random_scores(seed), OPTIONS[seed % 6]
    db.ingest(as_table(scores))
    db.leaderboard(save_as="mine", **options)
    assert_stored_verdicts(db, scores, **options)


def assert_stored_verdicts(db, scores, **options):
    found = query(
        db,
        "select dataset, measure, learner, opponent, outcome, reason, p_value, test"
        " from comparisons where analysis = 'mine'",
    )
    expected = reference.leaderboard(scores, MEASURES, **options).verdicts
    assert len(found) == len(expected)
    assert {row[:4]: row[4:] for row in found} == {
        key: pytest.approx(tuple(verdict)) for key, verdict in expected.items()
    }


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (247, {}),
        (213, {"across": "datasets"}),
        (214, {"correction": "holm", "alpha": 0.3}),
        (244, {"correction": "bh", "min_effect": 0.9}),
        (236, {"baseline": "L1"}),
        (250, {"missing": "skip", "decide_by": "ranks"}),
        (207, {"test": "rank-sum"}),
        (209, {"zeros": "pratt", "min_effect": 0.5}),
        (211, {"zeros": "split", "min_effect": 0.5}),
        (205, {"test": "paired-t", "min_effect": 0.7}),
        (208, {"test": "corrected-t", "correction": "bonferroni"}),
    ],
)
def test_view_agrees_with_compare_and_adds_up_to_the_leaderboard(db, seed, options):
    db.ingest(as_table(random_scores(seed)))
    lines = [line for line in board(db, save_as="mine", **options) if line[0]]
    counts = ", ".join(f"count(*) filter (where outcome = '{o}')" for o in ("win", "tie", "loss"))
    mine = "from comparisons where analysis = 'mine'"
    totals = query(db, f"select learner, {counts} {mine} group by learner")
    assert {line[1:5] for line in lines} <= set(totals)

    a, b = lines[0][1], options.get("baseline", lines[-1][1])
    stored = query(db, f"select {EVIDENCE} {mine} and learner = '{a}' and opponent = '{b}'")
    compared = plain_rows(db.compare(a, b, analysis="mine"))
    assert compared
    assert {row[:2]: row for row in stored} == {
        row[:2]: pytest.approx(row[:15]) for row in compared
    }


@pytest.mark.parametrize("seed", range(300, 308))
def test_row_order_and_splitting_an_ingest_change_nothing(db, new_file, seed):
    table, rng = as_table(random_scores(seed)), random.Random(seed)
    whole = resultsdb.connect(new_file("whole.duckdb"))
    whole.ingest(table)
    shuffled = table.sample(frac=1, random_state=seed)
    by = rng.choice(["learner", "learner", "dataset", "measure", "value"])
    parts = shuffled.groupby(shuffled[by].map(lambda value: sum(str(value).encode()) % 4))
    for _, part in parts:
        db.ingest(part)
    assert board(db) == board(whole)
    for sql in (
        f"select learner, opponent, {EVIDENCE} from comparisons",
        "select * from run_summaries",
    ):
        assert set(query(db, sql)) == set(query(whole, sql))


@pytest.mark.parametrize("seed", range(400, 404))
def test_small_blocks_and_reads_change_nothing(db, monkeypatch, seed):
    limits = {
        grids: {"_SCORES_A_READ": 20, "_VALUES_KEPT": 0},
        pair_cache: {"_PAIRS_A_READ": 5, "_PAIRS_A_WRITE": 7, "_PAIRS_A_COMMIT": 20},
        all_pairs: {"_PAIRS_A_BLOCK": 3, "_MOST_UNDER_WAY": 0},
    }
    for module, values in limits.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    scores = random_scores(seed)
    db.ingest(as_table(scores))
    for options in ({}, {"alpha": 0.2}):
        assert board(db, **options) == expected_board(scores, **options)
