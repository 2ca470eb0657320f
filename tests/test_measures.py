import pytest

from resultsdb.measures import MeasureSpec, describe


@pytest.mark.parametrize(
    "name",
    [
        "accuracy",
        "acc",
        "test_auc",
        "testAUC",
        "neg_log_loss",
        "test_neg_mean_squared_error",
        "Percent_correct",
        "pred25",
        "F1 (macro)",
        "f1_weighted",
        "R²",
        "top5_accuracy",
        "ndcg@10",
        "Accuracy (%)",
        "explained_variance",
        "-RMSE",
        "test -logloss",
        "test-auc",
    ],
)
def test_usual_name_is_higher_is_better(name):
    assert (describe(name).direction, describe(name).kind) == ("higher", "quality")


@pytest.mark.parametrize(
    "name", ["RMSE", "LogLoss", "eval_metrics/MASE[0.5]", "eval_metrics/sMAPE[0.5]", "mdmre"]
)
def test_usual_name_is_a_mean_that_is_lower_is_better(name):
    spec = describe(name)
    assert (spec.direction, spec.kind, spec.statistic) == ("lower", "quality", "mean")


@pytest.mark.parametrize(
    "name", ["score", "test_score", "value", "accuracy_drop", "1-auc", "error_reduction", "neg"]
)
def test_unknown_name_has_no_direction(name):
    assert describe(name) == MeasureSpec()


@pytest.mark.parametrize("name", ["neg_log_likelihood", "-log_likelihood"])
def test_negated_likelihood_is_lower_is_better(name):
    assert describe(name).direction == "lower"


@pytest.mark.parametrize(
    "name", ["f1_neg", "neg_recall", "loss_neg", "time_auc", "survival_time_cindex", "neg_time"]
)
def test_name_with_two_readings_has_no_direction(name):
    assert describe(name).direction is None


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("train_accuracy", "training"),
        ("accuracy (train)", "training"),
        ("accuracy_std", "spread"),
        ("std_test_score", "spread"),
        ("fit_time", "cost"),
        ("time_train_s", "cost"),
    ],
)
def test_costs_spreads_and_training_scores_are_not_quality(name, kind):
    assert describe(name).kind == kind


def test_only_measures_on_the_scale_of_the_data_have_units():
    names = ["rmse", "neg_mean_absolute_error", "fit_time", "mape", "log_loss", "accuracy"]
    assert [describe(name).has_units for name in names] == [True] * 3 + [False] * 3
