"""`compare`'s differences and overall verdict, and one answer from every command."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from resultsdb.analysis.two_learners.compare import overall
from resultsdb.api.question import read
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
    assert "needs 5 cases" in found.said


def test_it_ends_with_the_verdict_across_datasets(studies, twelve):
    run, values = twelve
    a, b = values[:2].mean(axis=2)
    low, high = stats.ttest_rel(a, b).confidence_interval()
    p_value = stats.wilcoxon(a, b).pvalue
    assert run("compare A B").said.splitlines()[-1] == (
        f"Over 12 datasets in accuracy, A is better than B (Wilcoxon signed-rank test, p = "
        f"{p_value:.3g}; mean difference {np.mean(a - b):.3g}, from {low:.3g} to {high:.3g})."
    )
    with read(Target(studies.db, run.study), {}) as question:
        plan = make_plan(question.store, question.study, question.settings)
        outcomes, p_values = overall(plan, plan.selection.measures[0], *np.triu_indices(3, 1))
    assert (outcomes.tolist(), p_values[0]) == ([1, 1, 0], approx(p_value))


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
