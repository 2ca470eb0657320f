"""The tools whose files are recognised. To add one, write a module like the others and list it.

A function for a table states only what is particular to the tool. The later steps of `infer` find
the rest, as they do for any table.
"""

from collections.abc import Sequence
from pathlib import Path

from resultsdb.ingest.infer.steps import Recogniser
from resultsdb.ingest.read.containers import TextFormat
from resultsdb.ingest.tools import (
    amlb,
    answers,
    arenas,
    aslib,
    fev,
    inspect_ai,
    jmetal,
    lm_eval,
    mlflow,
    mlr3,
    mteb,
    nnunet,
    openml,
    optuna,
    ray,
    sklearn_folds,
    sklearn_report,
    sklearn_search,
    tabarena,
    tidymodels,
    trec,
    tsml,
    wandb,
    weka,
)
from resultsdb.ingest.tools.logs import LogFormat

TABLES: list[Recogniser] = [
    tsml.tsml_predictions,
    tsml.tsml_results,
    weka.experimenter,
    sklearn_search.cv_results,
    sklearn_folds.cross_validate,
    sklearn_report.classification_report,
    amlb.amlb_results,
    amlb.amlb_predictions,
    fev.fev,
    tabarena.tabarena,
    mlflow.mlflow,
    mlflow.downloaded,
    wandb.downloaded,
    openml.openml,
    optuna.optuna,
    ray.ray_tune,
    tidymodels.tidymodels,
    mlr3.mlr3,
    jmetal.jmetal,
    arenas.refuse_battles,
    answers.right_or_wrong,
]
LOG_FORMATS = [
    LogFormat("lm-evaluation-harness", lm_eval.is_lm_eval, lm_eval.read_lm_eval),
    LogFormat("Inspect", inspect_ai.is_inspect, inspect_ai.read_inspect, inspect_ai.COMPANIONS),
    LogFormat("MTEB", mteb.is_mteb, mteb.read_mteb, mteb.COMPANIONS),
    LogFormat("ASlib", aslib.is_aslib, aslib.read_aslib, aslib.COMPANIONS),
    LogFormat("nnU-Net", nnunet.is_nnunet, nnunet.read_nnunet),
    LogFormat("trec_eval or ir_measures", trec.is_trec, trec.read_trec),
]
TEXT_FORMATS = [TextFormat(tsml.is_tsml, tsml.read_tsml)]
"""Tables that need a reader of their own."""


def by_products(paths: Sequence[Path]) -> set[Path]:
    """Of a folder's files, those that a tool writes beside its results or works out from them."""
    return {*tsml.by_products(paths), *amlb.by_products(paths)}
