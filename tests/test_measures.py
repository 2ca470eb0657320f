import tomllib
from collections import Counter
from importlib.resources import files

import pytest

from resultsdb.experiment.measures import (
    MeasureSpec,
    describe,
    how_to_set_direction,
    is_measure_name,
)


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


# The metrics of each library, as it spells them: higher is better | lower is better | neither.
LIBRARIES = {
    "yardstick": """accuracy average_precision bal_accuracy ccc concordance_survival f_meas
        gain_capture iic j_index kap mcc npv ppv pr_auc precision recall roc_auc roc_auc_survival
        roc_aunp roc_aunu rpd rpiq rsq rsq_trad sens sensitivity spec specificity
        | brier_class brier_survival brier_survival_integrated classification_cost huber_loss
        huber_loss_pseudo mae mape mase mn_log_loss poisson_log_loss rmse smape
        | detection_prevalence mpe msd""",
    "caret": """Accuracy Kappa ROC Sens Spec Rsquared AUC prAUC Precision Recall Mean_F1
        Mean_Sensitivity Mean_Pos_Pred_Value Neg_Pred_Value Mean_Neg_Pred_Value Detection_Rate
        Mean_Balanced_Accuracy | RMSE MAE logLoss | AccuracySD RMSESD ROCSD""",
    "mlr3": """classif.acc classif.auc classif.bacc classif.dor classif.fbeta classif.mauc_au1p
        classif.mauc_aunu classif.mauc_mu classif.mcc classif.npv classif.prauc classif.tnr
        regr.ktau regr.rqr regr.rsq regr.srho
        | aic bic classif.bbrier classif.ce classif.fdr classif.fnr classif.fomr classif.logloss
        classif.mbrier oob_error regr.maxae regr.medae regr.medse regr.msle regr.pinball regr.rmsle
        regr.sae regr.sse time_both time_predict time_train
        | classif.tp classif.fn regr.bias regr.pbias selected_features""",
    "Keras": """AUC BinaryAccuracy BinaryIoU ConcordanceCorrelation CosineSimilarity F1Score
        FBetaScore MeanIoU OneHotMeanIoU PearsonCorrelation PrecisionAtRecall R2Score
        SensitivityAtSpecificity SparseTopKCategoricalAccuracy val_top_k_categorical_accuracy
        | BinaryCrossentropy CategoricalHinge val_hinge KLDivergence LogCoshError val_poisson
        MeanSquaredLogarithmicError SparseCategoricalCrossentropy val_squared_hinge
        | Mean Sum TruePositives Poisson""",
    "torchmetrics": """MulticlassAUROC MultilabelF1Score BinaryJaccardIndex BinaryMatthewsCorrCoef
        MulticlassCohenKappa MeanAveragePrecision PanopticQuality InceptionScore DiceScore
        PeakSignalNoiseRatio StructuralSimilarityIndexMeasure SpearmanCorrCoef RetrievalMAP
        RetrievalNormalizedDCG RetrievalRPrecision BERTScore SacreBLEUScore CHRFScore ROUGEScore
        ScaleInvariantSignalNoiseRatio val_acc_step mar_100 BinaryLogAUC ARNIQA
        | val_loss_epoch BinaryCalibrationError MulticlassHammingDistance FrechetInceptionDistance
        ContinuousRankedProbabilityScore TweedieDevianceScore WordErrorRate CharErrorRate
        EditDistance TranslationEditRate RetrievalFallOut DaviesBouldinScore HausdorffDistance
        BinaryHingeLoss SpectralAngleMapper | best_val_loss_epoch""",
    "XGBoost": """auc aucpr pre@5 ndcg@5- map@3 ams@0.15 interval-regression-accuracy test-auc-mean
        | rmsle mphe error@0.7 merror validation_0-mlogloss poisson-nloglik gamma-deviance
        tweedie-nloglik@1.5 cox-nloglik aft-nloglik | test-auc-std""",
    "LightGBM": """auc_mu average_precision ndcg@1 | multi_logloss binary_logloss multi_error@2
        binary_error cross_entropy_lambda kullback_leibler gamma_deviance valid_0_l2 valid_l1-mean
        valid_huber valid_fair valid_tweedie | l1 l2 huber gamma quantile""",
    "GluonTS": """| MSE[mean] abs_error MASE[0.5] sMAPE MSIS ND OWA NRMSE QuantileLoss[0.1]
        wQuantileLoss[0.9] mean_absolute_QuantileLoss mean_wQuantileLoss MAE_Coverage
        average_mean_scaled_quantile_loss | Coverage[0.5] abs_target_sum seasonal_error""",
    "COCO": """AP AP50 AP75 APs APm APl AR@100 mAP50 mAP@[.5:.95] mAP@0.5:0.95 bbox_mAP_50
        metrics/mAP50-95(B) metrics/precision(B) | Top-1_Error top5_err | AR AR(2)""",
    "language models": """acc_norm acc,none exact_match,strict-match pass@1 pass@k pass_at_10 pass1
        pass^4 correct is_correct chrf++ prompt_level_strict_acc
        | word_perplexity byte_perplexity bits_per_byte ter | acc_stderr,none bleu_diff""",
    "search": """ndcg_at_10 ndcg_cut_10 hit@10 Hits@1 P@5 R@100 P(rel=2)@5 RR@10 ERR@20 recip_rank
        Rprec bpref hit_rate_at_5 cosine_spearman | | P R p_10 num_ret""",
    "agents and optimisers": """reward return charts/episodic_return rollout/ep_rew_mean HV
        eval/mean_reward | IGD IGD+ PAR10 regret | reward_std EP GD""",
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_librarys_metrics_point_its_way(library):
    groups = zip(("higher", "lower", None), LIBRARIES[library].split("|"), strict=True)
    expected = {name: direction for direction, names in groups for name in names.split()}
    assert {name: describe(name).direction for name in expected} == expected


def test_every_scorer_of_scikit_learn_is_higher_is_better():
    from sklearn.metrics import get_scorer_names

    assert [n for n in get_scorer_names() if describe(f"test_{n}").direction != "higher"] == []


@pytest.mark.parametrize(
    ("name", "direction", "kind"),
    [
        ("Accuracy (mean)", "higher", "quality"),
        ("Accuracy (mean ± std)", "higher", "quality"),
        ("Accuracy (5-fold CV)", "higher", "quality"),
        ("Mean absolute error (MAE)", "lower", "quality"),
        ("Top-1 (error)", "lower", "quality"),
        ("RMSE (lower is better)", "lower", "quality"),
        ("Accuracy ↓", None, "quality"),
        ("Accuracy (rank)", None, "quality"),
        ("Accuracy (drop)", None, "quality"),
        ("Accuracy (error)", None, "quality"),
        ("Accuracy (std dev)", None, "spread"),
        ("Accuracy (SEM)", None, "spread"),
        ("Accuracy [std]", None, "spread"),
        ("Accuracy (95% CI)", None, "spread"),
        ("Accuracy (standard error)", None, "spread"),
        ("Accuracy (±)", None, "spread"),
        ("Training time (s)", "lower", "cost"),
        ("Time (rank)", None, "cost"),
    ],
)
def test_words_in_brackets_count(name, direction, kind):
    assert (describe(name).direction, describe(name).kind) == (direction, kind)


@pytest.mark.parametrize("name", ["TimesNet", "TimeMixer", "InceptionTime", "Time-LLM", "MemNet"])
def test_learner_with_a_cost_in_its_name_is_no_cost(name):
    assert describe(name) == MeasureSpec()


@pytest.mark.parametrize("name", ["survival_time", "time_series_results", "samples_per_second"])
def test_time_of_something_unknown_has_no_direction(name):
    assert describe(name).direction is None


def test_a_files_name_is_a_measure_only_if_the_whole_of_it_is():
    names = ["test_rmse", "fit_time", "time_series_results", "long_memory", "error_analysis"]
    assert list(filter(is_measure_name, names)) == ["test_rmse", "fit_time"]


def test_no_name_is_in_two_groups_of_the_catalogue():
    groups = tomllib.loads(
        files("resultsdb.experiment").joinpath("measures.toml").read_text("utf-8")
    )
    names = Counter(n for g in groups["measures"] for n in g["names"].replace("_", "").split())
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("name", "better"),
    [
        ("mAR", "higher"),
        ("mar@10", "higher"),
        ("mar", "lower"),
        ("PRED(0.25)", "higher"),
        ("hd95", "lower"),
    ],
)
def test_names_that_look_alike_keep_their_own_directions(name, better):
    assert describe(name).direction == better


def test_a_compound_is_suggested_the_direction_of_its_last_word():
    assert "steep_rmse --lower-is-better`" in how_to_set_direction("steep_rmse")
