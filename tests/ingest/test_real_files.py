import pytest
from ingest.helpers import batch_of, scores_of

from resultsdb.errors import ResultsError


@pytest.mark.parametrize(
    ("path", "options", "learners", "datasets", "cases"),
    [
        ("amlb/results_medium-8c1h.csv", {}, 5, 19, 10),
        ("amlb", {}, 6, 20, 10),
        ("tsml/predictions", {}, 3, 3, 3),
        ("bbtcomp", {"case_by_order": True}, 16, 132, 4),
        ("fev/chronos_zeroshot", {}, 3, 27, 1),
        ("fev/fev_bench", {}, 3, 100, 1),
        ("gift-eval", {}, 4, 97, 1),
        ("lecture/two_way.csv", {}, 2, 3, 5),
        ("papers", {}, 4, 14, 1),
        ("tabarena", {}, 3, 51, 30),
        ("talent", {}, 31, 120, 1),
        ("tsml/regression", {}, 23, 63, 30),
        ("tsml/univariate", {}, 40, 142, 30),
        ("weka", {}, 5, 2, 100),
    ],
)
def test_real_scores_are_read_with_one_call(shared, path, options, learners, datasets, cases):
    scores = batch_of(shared / "data" / path, **options).scores
    found = [len(labels.names) for labels in (scores.learner, scores.dataset, scores.case)]
    assert found == [learners, datasets, cases]


@pytest.mark.parametrize(
    ("path", "count"), [("effort", 113_760), ("tsml/predictions/regression", 183)]
)
def test_real_predictions_are_read_with_one_call(shared, path, count):
    assert len(batch_of(shared / "data" / path).predictions.actual) == count


@pytest.mark.parametrize(
    ("folder", "measure"),
    [
        ("Accuracy", "accuracy"),
        ("BalAcc", "balanced_accuracy"),
        ("LogLoss", "log_loss"),
        ("AUROC", "auc"),
    ],
)
def test_scores_of_tsml_predictions_equal_tsml_evals_own(shared, folder, measure):
    root = shared / "data/tsml/predictions"
    expected = scores_of(root / "expected" / folder / "all_resamples", as_measure=measure)
    assert len(expected) == 27
    assert scores_of(root / "classification", measure=measure) == pytest.approx(expected, rel=1e-9)


def test_stacked_tables_are_refused_with_the_cause(shared):
    with pytest.raises(ResultsError, match="several tables are stacked"):
        batch_of(shared / "data/messy")


def test_fev_knows_the_direction_of_its_quantile_loss(shared):
    assert batch_of(shared / "data/fev/fev_bench").measures["sql"].direction == "lower"
