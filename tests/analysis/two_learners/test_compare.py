"""`compare`'s differences and overall verdict, and one answer from every command."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from resultsdb.analysis.two_learners.differences import overall
from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.ranking.plan import make_plan
from support.studies import runs


def on_datasets(values, case="fold"):
    """From [learners, datasets, cases]."""
    tables = (
        runs(dataset=f"d{i}", **dict(zip("ABC", each, strict=False)))
        for i, each in enumerate(np.swapaxes(values, 0, 1))
    )
    return pd.concat(tables).rename(columns={"fold": case})


@pytest.fixture(scope="module")
def twelve(studies):
    values = np.random.default_rng(0).normal([[[0.81]], [[0.8]], [[0.8]]], 0.01, (3, 12, 8))
    return studies.add(on_datasets(values, "seed")), values


def test_a_difference_has_the_interval_that_suits_its_design(studies):
    a, b = np.random.default_rng(0).normal(0.8, 0.02, (2, 8))
    paired = stats.ttest_rel(a, b).confidence_interval()
    table = runs(A=a, B=b)
    seeds = table.rename(columns={"fold": "seed"})
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    folds = np.mean(a - b) + (paired - np.mean(a - b)) * np.sqrt(1 + 8 / 7)
    for source, test, expected in [
        (seeds, "signed-rank", paired),
        (seeds.assign(seed=range(16)), "rank-sum", welch),
        (table, "signed-rank", folds),
    ]:
        found = studies.add(source)("compare A B")
        assert found.figures("test", "difference") == (test, approx(np.mean(a - b)))
        assert found.figures("low", "high") == approx(tuple(expected))


def test_too_few_cases_have_no_interval(studies):
    found = studies.add(runs(A=[0.5, 0.7, 0.9], B=[0.4, 0.5, 0.6]))("compare A B")
    assert found.figures("difference", "low") == (approx(0.2), None)
    assert "on 5 cases" in found.said


def test_it_ends_with_the_verdict_across_datasets(studies, twelve):
    run, values = twelve
    a, b = values[:2].mean(axis=2)
    low, high = stats.ttest_rel(a, b).confidence_interval()
    p_value = stats.wilcoxon(a, b).pvalue
    assert run("compare A B").said.splitlines()[-1] == (
        f"Over 12 datasets in accuracy, A is better than B (p = {p_value:.3g}; difference "
        f"{np.mean(a - b):.3g}, from {low:.3g} to {high:.3g}), by Wilcoxon signed-rank tests of "
        "the datasets' scores."
    )
    with ask(Target(studies.db, run.study), {}) as question:
        plan = make_plan(question.store, question.study, question.settings)
        pairs = overall(plan, plan.selection.measures[0], *np.triu_indices(3, 1))
        assert (pairs.outcome.tolist(), pairs.p_value[0]) == ([1, 1, 0], approx(p_value))
        assert (pairs.n[0], pairs.interval.low[0]) == (12, approx(low))


def test_few_datasets_take_the_overall_verdict_and_interval_from_their_cases(studies):
    values = np.random.default_rng(0).normal([[[0.8]], [[0.78]]], 0.02, (2, 3, 8))
    gaps = values[0] - values[1]
    variances = gaps.var(axis=1, ddof=1) / 8 / 3**2
    df = variances.sum() ** 2 / (variances**2 / 7).sum()
    truth = stats.t(df, gaps.mean(), np.sqrt(variances.sum()))
    low, high = truth.interval(0.95)
    assert studies.add(on_datasets(values, "seed"))("compare A B").said.splitlines()[-1] == (
        f"Over 3 datasets in accuracy, A is better than B (p = {2 * truth.cdf(0):.3g}; difference "
        f"{gaps.mean():.3g}, from {low:.3g} to {high:.3g}), by t-tests of the mean difference, "
        "which hold for these datasets only."
    )
    single = studies.add(on_datasets(values[..., :1], "seed"))("compare A B")
    assert "neither is significantly better, as too few datasets differ" in single.said


@pytest.mark.parametrize("measure", ["rmse", "MASE"])
def test_an_unbounded_measure_has_a_relative_difference_across_datasets(studies, measure):
    b = 10.0 ** np.arange(12)
    a = b * np.append(np.linspace(0.7, 0.9, 11), 1.1)
    table = on_datasets(np.array([a, b])[..., None]).rename(columns={"accuracy": measure})
    found = studies.add(table)("compare A B")
    relative = (a - b) / ((a + b) / 2)
    assert a.mean() > b.mean()
    assert found.figures("outcome", "difference") == ("win", approx(relative.mean()))
    assert found.figures("low", "high") == approx(
        stats.ttest_1samp(relative, 0).confidence_interval()
    )


def test_no_sentence_calls_a_learner_better_where_ranks_and_scores_disagree(studies):
    gaps = np.append(np.arange(1, 12), -100) / 1000
    values = np.array([0.5 + gaps, np.full(12, 0.5)])
    across_datasets = studies.add(on_datasets(values[..., None]))("compare A B")
    assert across_datasets.figures("outcome", "difference") == ("win", approx(gaps.mean()))
    run = studies.add(on_datasets(values[:, None], "seed"))
    for said in (across_datasets.said, run("compare A B").said):
        assert "the test's ranks favour A, but B has the better score" in said
        assert "better than" not in said
    assert "B has the better score, but ranks favour A" in run("stats signed-rank A B").said


def test_the_difference_rests_on_the_datasets_of_its_p_value(studies):
    values = np.random.default_rng(0).normal([[[0.8]], [[0.7]], [[0.5]]], 0.01, (3, 12, 1))
    run = studies.add(on_datasets(values).query("learner != 'A' or dataset != 'd0'"))
    a, b, c = values[..., 0]
    skipped = run("compare A B --missing skip")
    assert skipped.figures("n", "difference") == (11, approx(np.mean((a - b)[1:])))
    lost = run("compare A B")
    assert lost.figures("n", "difference") == (12, approx(np.mean(np.append(c[0], a[1:]) - b)))
    assert "1 failed or missing result counted as infinitely bad" in lost.said


def test_a_margin_is_met_where_two_one_sided_tests_both_reject(studies):
    a, b = np.random.default_rng(0).normal([[0.81], [0.8]], 0.01, (2, 8))
    low, high = stats.ttest_rel(a, b).confidence_interval(0.9)
    table = runs(A=a, B=b).rename(columns={"fold": "seed"})
    run = studies.add(table)
    errors = studies.add(table.rename(columns={"accuracy": "error_rate"}))
    assert low > 0
    for margin, of_better, of_worse in [
        (1.01 * high, "equivalent", "equivalent"),
        (0.99 * high, "no worse", "unknown"),
    ]:
        assert list(run(f"compare A B --margin {margin}")[0].values())[-1] == of_better
        assert run(f"compare B A --margin {margin}").figures("within_margin") == (of_worse,)
        assert errors(f"compare A B --margin {margin}").figures("within_margin") == (of_worse,)


def test_a_correction_can_be_for_one_pairs_cells(twelve):
    run, _ = twelve
    plain = run("compare A B")
    p_values = np.array(plain.column("p_value"))
    corrected = run("compare A B --correct-over cells --correction bh")
    assert corrected.column("p_adjusted") == approx(stats.false_discovery_control(p_values))
    holm = run("compare A B --correct-over cells")
    assert min(holm.column("p_adjusted")) == approx(12 * p_values.min())
    assert "win" in plain.column("outcome")
    assert set(holm.column("outcome")) == {"tie"}


def test_every_command_counts_an_absent_fold_as_failed(studies):
    values = np.random.default_rng(0).normal([[[0.8]], [[0.81]], [[0.7]]], 0.002, (3, 8, 10))
    values[:, :, 0] -= 0.3
    values[2, :, 0] -= 0.2
    table = on_datasets(values)
    is_skipped = (table.learner == "B") & (table.fold == 0)
    absent = studies.add(table[~is_skipped])
    blank = studies.add(table.assign(accuracy=table.accuracy.mask(is_skipped)))
    pairs = [f"stats {verb} A B" for verb in ("signed-rank", "rank-sum", "effect-size")]
    many = ["scores", "stats friedman", "stats stability"]
    for line in ["compare A B", "stats bayes A B --samples 500", *pairs, *many]:
        assert absent(line) == blank(line)
    assert absent("scores").column("learner") == absent("stats friedman").column("learner")
    assert absent("scores")[0]["learner"] == "A"
    assert "B has failed or absent scores" in absent("stats anova", 1).said


def test_tests_that_need_independent_cases_conclude_nothing_from_overlapping_folds(studies):
    a, b = np.random.default_rng(0).normal([[0.81], [0.8]], 0.01, (2, 30))
    table = runs(A=a, B=b)
    run = studies.add(table.assign(repeat=table.fold // 3, fold=table.fold % 3))
    assert run("compare A B").figures("test", "outcome") == ("corrected-t", "tie")
    for verb in ("signed-rank", "rank-sum", "bayes --across cases --test signed-rank"):
        found = run(f"stats {verb} A B")
        assert found.figures("outcome") == (None,)
        assert "No conclusion is drawn on d" in found.said
        assert "A is significantly" not in found.said
    assert run("stats signed-rank A B").figures("p_value") == approx((stats.wilcoxon(a, b).pvalue,))
    tukey = run("stats anova --show tukey")
    assert tukey.figures("differs") == (None,)
    assert "differs significantly" not in tukey.said
    (p_value,) = run("compare A B").figures("p_value")
    assert run("stats bayes A B").figures("p_worse") == approx((p_value / 2,))


def test_samples_of_an_instance_count_once_everywhere(studies):
    table = runs(A=np.arange(12) / 20 + 0.1, B=np.arange(12)[::-1] / 20)
    once = table.rename(columns={"fold": "instance"})
    one, many = studies.add(once), studies.add(pd.concat(once.assign(seed=i) for i in range(4)))
    for verb in ("signed-rank A B", "effect-size A B", "bayes A B", "anova", "stability"):
        assert one(f"stats {verb}") == many(f"stats {verb}")


def test_stability_on_one_dataset_resamples_its_instances(studies):
    right = np.arange(40)
    table = runs(A=1 * (right < 30), B=1 * (right < 29), C=1 * (right < 5))
    found = studies.add(table.rename(columns={"fold": "instance"}))("stats stability")
    # B shares first place whenever the one instance that tells it from A is not drawn.
    shared = 100 * (39 / 40) ** 40 / 2
    assert found.column("chance_first_pct") == approx([100 - shared, shared, 0], abs=2)
    assert (found.column("low"), found.column("high")) == ([1, 1, 3], [1, 2, 3])
    assert "other instances could give another winner" in found.said
    few = studies.add(runs(A=[0.5, 0.6], B=[0.4, 0.5]))
    assert "needs 5 cases" in few("stats stability", 1).said
