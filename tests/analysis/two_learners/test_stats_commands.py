"""signed-rank, rank-sum, effect-size and bayes on stored results."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import resultsdb
from support.studies import as_table, plain_rows, random_scores, runs, steady

CRASHER = runs("rmse", A=[1, 2, 3, 4, 5, None], B=[2, 4, 6, 8, 10, 12])


@pytest.fixture(scope="module")
def run(studies):
    return studies.add(steady())


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_signed_rank_agrees_with_compare_despite_gaps_failures_and_infinities(studies):
    names, seen = ["measure", "dataset", "outcome", "w_plus", "p_value"], set()
    db = resultsdb.connect(studies.db)
    for seed in (0, 1, 2, 5, 27):
        study = f"random{seed}"
        table = as_table(random_scores(seed)).rename(columns={"fold": "case"})
        db.ingest(table, study=study, no_refresh=True)
        options = {"study": study, "alpha": 0.1, "missing": ("lose", "lose", "skip")[seed % 3]}
        try:
            compared = db.compare("L0", "L1", test="signed-rank", **options)
        except resultsdb.ResultsError:
            continue
        if compared.dataset.isna().all():
            options["across"] = "datasets"  # On a single dataset, only `compare` would choose it.
        tested = db.stats.signed_rank("L0", "L1", **options)
        assert set(plain_rows(compared[names])) <= set(plain_rows(tested[names]))
        seen |= {*compared.outcome, *compared.reason, options.get("across")}
    assert seen >= {"win", "tie", "loss", "missing", "datasets", None}


def test_the_mean_picks_the_winner_as_on_the_leaderboard_unless_ranks_decide(studies):
    table = runs("rmse", A=[*range(201, 212), 100], B=[200] * 12)
    run = studies.add(table.rename(columns={"fold": "instance"}))
    found = run("stats signed-rank A B")
    assert found.figures("p_value", "outcome") == (approx(0.03418, abs=5e-6), "win")
    assert "against the ranks" in found.said
    assert run("stats signed-rank A B --decide-by ranks").figures("outcome") == ("loss",)


def test_a_failure_is_the_worst_value_or_is_refused(studies):
    run = studies.add(CRASHER)
    assert run("stats signed-rank A B").figures("w_plus", "w_minus", "p_value") == (6, 15, 0.4375)
    assert run("stats rank-sum A B").figures("n_a", "w_a") == (6, 1 + 2.5 + 4 + 5.5 + 7 + 12)
    effects = {row["effect"]: row["value"] for row in run("stats effect-size A B")}
    assert (effects["cohens_d"], effects["rank_biserial"]) == (None, approx(9 / 21))
    assert "--test signed-rank" in run("stats bayes A B", 1).said
    assert "A has failed or absent scores on d" in run("stats anova", 1).said
    assert run("stats signed-rank A B --missing skip").figures("w_plus", "w_minus") == (0, 15)
    assert run("stats anova --missing skip").column("df") == [1, 9]


def test_a_measure_with_no_direction_is_tested_without_calling_either_better(studies):
    run = studies.add(runs("score", A=range(10, 18), B=range(8), C=[*range(7), None]))
    found = run("stats signed-rank B A")
    assert found.figures("p_value", "outcome") == (2**-7, "smaller")
    assert "B is significantly smaller than A" in found.said
    assert "--higher-is-better" in run("stats rank-sum A C", 1).said


def test_unmatched_seeds_suit_the_rank_sum_test_only(studies):
    table = runs(A=[0.9, 0.8, 0.85, 0.95], B=[0.5, 0.6, 0.7, 0.65, 0.55])
    run = studies.add(table.assign(fold=range(9)))
    assert run("stats rank-sum A B").figures("p_value", "outcome") == (approx(2 / 126), "win")
    assert "stats rank-sum" in run("stats signed-rank A B", 1).said
    assert run("stats effect-size A B").column("value")[2:] == [1, 1, None]


def test_an_unranked_learner_loses_the_datasets_it_lacks(studies):
    rows = [(name, f"d{i}", 0.5 + i / 100) for name in "BC" for i in range(12)]
    table = pd.DataFrame([*rows, ("A", "d0", 0.9)], columns=["learner", "dataset", "accuracy"])
    run = studies.add(table)
    assert run("stats signed-rank A B").figures("w_plus", "w_minus", "outcome") == (1, 77, "loss")
    assert run("stats signed-rank A B --missing skip").figures("n", "outcome") == (1, "tie")


def test_without_variance_t_and_d_are_undefined(studies):
    run = studies.add(runs(A=[0.75] * 5, B=[0.875] * 5))
    compared = run("compare A B --test corrected-t")
    assert compared.figures("p_value", "outcome") == (0, "loss")
    assert run("stats effect-size A B").column("value")[:3] == [None, None, -1]
    assert run("stats bayes A B").figures("effect_size") == (None,)
    assert run("stats anova")[0]["f"] is None


def test_the_correlated_t_posterior_favours_the_lower_error(studies):
    a, b = np.random.default_rng(1).normal([[5], [5.5]], 0.4, (2, 10))
    run = studies.add(runs("rmse", A=a, B=b))
    posterior = stats.t(9, (b - a).mean(), (b - a).std(ddof=1) * np.sqrt(1 / 10 + 1 / 9))
    expected = posterior.sf(0.2), posterior.cdf(0.2) - posterior.cdf(-0.2), posterior.cdf(-0.2)
    assert run("stats bayes A B --rope 0.2").figures("p_better", "p_rope", "p_worse") == approx(
        expected
    )
    assert "practically equivalent" in run("stats bayes A B --rope 5").said


def test_bayes_across_datasets_repeats_with_its_seed(run):
    line = "stats bayes L0 L1 --rope 0.04 --samples 2000"
    assert run(line) == run(line) != run(f"{line} --seed 1")
    assert run(line).figures("dataset", "n") == (None, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("signed-rank L0", "Name two learners"),
        ("signed-rank L0 l0", "two different learners"),
        ("signed-rank L0 L11", "Did you mean L1"),
        ("signed-rank L0 L1 --explain", "Choose one with --dataset."),
        ("signed-rank --n 0", "--n must be a whole number"),
        ("signed-rank --n 9 --alpha 5", "Alpha must be"),
        ("rank-sum L0 L1 --sizes 3 4", "without data"),
        ("effect-size --means 1 2", "Pass --sds"),
        ("effect-size --means 1 2 --sds -1 1 --sizes 3 3", "at least 0"),
        ("bayes L0 L1 --rope -1", "--rope"),
        ("anova --by learner --by learner", "different factors"),
        ("anova --by dataset --dataset d0", "only d0"),
        ("anova --show tukey", "one-way"),
        ("friedman --dataset d0", "at least two datasets"),
        ("stability --resamples 0", "--resamples"),
        ("stability --show measures", "two measures"),
    ],
)
def test_a_mistake_is_named(run, line, message):
    assert message in run(f"stats {line}", 1).said


def test_the_api_refuses_an_option_that_would_be_ignored(studies, run):
    with pytest.raises(resultsdb.ResultsError, match="no option correction"):
        resultsdb.connect(studies.db, run.study).stats.signed_rank("L0", "L1", correction="holm")


PAIR_VERBS = ["signed-rank", "rank-sum", "effect-size", "bayes"]
STUDY_VERBS = ["anova", "friedman", "stability", "duplicates"]


@pytest.mark.parametrize("verb", PAIR_VERBS + STUDY_VERBS)
def test_a_table_fits_80_columns(run, monkeypatch, verb):
    monkeypatch.setenv("COLUMNS", "80")
    table = run(f"stats {verb} {'L0 L1' * (verb in PAIR_VERBS)}", format="table")
    assert max(map(len, table.splitlines())) <= 80
    assert table.splitlines()[1].startswith("--")


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_the_api_gives_the_commands_rows_on_each_engine(db, run):
    db.ingest(steady())
    for verb in PAIR_VERBS + STUDY_VERBS:
        learners = ["L0", "L1"] * (verb in PAIR_VERBS)
        frame = getattr(db.stats, verb.replace("-", "_"))(*learners)
        rows = run(f"stats {verb} {' '.join(learners)}")
        assert plain_rows(frame) == [approx(tuple(row.values())) for row in rows]
        assert frame.attrs["notes"] == rows.said.splitlines()
    working = db.stats.signed_rank("L0", "L1", dataset="d0", explain=True)
    assert sorted(working.case) == list("01234567")


def one_score_a_dataset(**values):
    table = runs("rmse", **values)
    return table.assign(dataset="d" + table.pop("fold").astype(str))


@pytest.fixture(scope="module")
def always_ahead(studies):
    """A has a tenth less error on each of eight datasets, whose scales differ widely."""
    scales = 3.0 ** np.arange(8)
    return studies.add(one_score_a_dataset(A=0.9 * scales, B=scales))


def test_one_tailed_test_of_the_wrong_tail_does_not_claim_no_difference(always_ahead, run):
    said = always_ahead("stats signed-rank A B --alternative greater").said
    assert "A is not significantly worse than B" in said
    assert "large effect the other way" in said
    said = run("stats signed-rank L0 L1 --alternative less").said
    assert "L0 is significantly worse than L1 in 0 of 2 one-tailed tests." in said


@pytest.mark.parametrize("test", ["signed-rank", "rank-sum"])
def test_greater_pred25_means_smaller_errors(studies, test):
    actual = np.arange(10.0, 20.0)
    frames = [
        pd.DataFrame({"learner": name, "case": range(10), "actual": actual, "predicted": predicted})
        for name, predicted in {"A": actual + 1, "B": actual + 9}.items()
    ]
    run = studies.add(pd.concat(frames).assign(dataset="d"), "--task regression")
    answer = run(f"stats {test} A B --measure pred25 --measure mmre --alternative greater")
    assert {row["measure"]: row["outcome"] for row in answer} == {"pred25": "win", "mmre": "tie"}
    assert "A is significantly larger than B in 1 of 2" in answer.said


def test_effect_size_across_datasets_concludes_from_the_paired_effect(always_ahead):
    answer = always_ahead("stats effect-size A B")
    assert answer[0]["magnitude"] == "negligible"
    assert "A is better than B in rmse across datasets: a large effect" in answer.said


def test_effect_size_of_several_comparisons_says_who_is_ahead(run):
    assert "L1 is worse with a large effect in 2" in run("stats effect-size L1 L0").said


def test_bayes_does_not_decide_on_one_difference_among_ties(studies, always_ahead):
    answer = studies.add(one_score_a_dataset(A=[1] * 8, B=[1] * 7 + [2]))("stats bayes A B")
    assert answer.figures("p_better", "outcome") == (1, "undecided")
    assert "overconfident" in answer.said
    assert always_ahead("stats bayes A B").figures("outcome") == ("better",)
