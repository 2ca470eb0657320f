"""The files of particular tools, recognised by their columns."""

from resultsdb.ingest.detect.tools import answers, benchmarks, r, scikit_learn, trackers, weka

TOOLS = (
    benchmarks.tsml_predictions,
    benchmarks.tsml_results,
    weka.experimenter,
    scikit_learn.cv_results,
    scikit_learn.cross_validate,
    scikit_learn.classification_report,
    benchmarks.amlb_results,
    benchmarks.amlb_predictions,
    benchmarks.fev,
    benchmarks.tabarena,
    trackers.mlflow,
    trackers.downloaded_table,
    trackers.openml,
    trackers.optuna,
    r.tidymodels,
    r.mlr3,
    benchmarks.jmetal,
    answers.right_or_wrong,
)
