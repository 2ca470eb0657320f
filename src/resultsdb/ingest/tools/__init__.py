"""The tools whose files are recognised. To add one, write a module like the others and list it.

A function for a table states only what is particular to the tool. The later steps of `infer` find
the rest, as they do for any table.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Tool:
    tables: Sequence[Recogniser] = ()
    """One for each kind of table that it writes."""
    logs: LogFormat | None = None
    """Where it spreads an experiment over many files."""
    text: TextFormat | None = None
    """Where its tables need a reader of their own."""
    by_products: Callable[[Sequence[Path]], Iterable[Path]] | None = None
    """Of a folder's files, those that it writes beside its results or works out from them."""


TOOLS = (
    Tool(
        [tsml.tsml_predictions, tsml.tsml_results],
        text=TextFormat(tsml.is_tsml, tsml.read_tsml),
        by_products=tsml.by_products,
    ),
    Tool([weka.experimenter]),
    Tool([sklearn_search.cv_results]),
    Tool([sklearn_folds.cross_validate]),
    Tool([sklearn_report.classification_report]),
    Tool([amlb.amlb_results, amlb.amlb_predictions], by_products=amlb.by_products),
    Tool([fev.fev]),
    Tool([tabarena.tabarena]),
    Tool([mlflow.mlflow, mlflow.downloaded]),
    Tool([wandb.downloaded]),
    Tool([openml.openml]),
    Tool([optuna.optuna]),
    Tool([ray.ray_tune]),
    Tool([tidymodels.tidymodels]),
    Tool([mlr3.mlr3]),
    Tool([jmetal.jmetal]),
    Tool([arenas.refuse_battles]),
    Tool([answers.right_or_wrong]),
    Tool(logs=LogFormat("lm-evaluation-harness", lm_eval.is_lm_eval, lm_eval.read_lm_eval)),
    Tool(
        logs=LogFormat(
            "Inspect", inspect_ai.is_inspect, inspect_ai.read_inspect, inspect_ai.COMPANIONS
        )
    ),
    Tool(logs=LogFormat("MTEB", mteb.is_mteb, mteb.read_mteb, mteb.COMPANIONS)),
    Tool(logs=LogFormat("ASlib", aslib.is_aslib, aslib.read_aslib, aslib.COMPANIONS)),
    Tool(logs=LogFormat("nnU-Net", nnunet.is_nnunet, nnunet.read_nnunet)),
    Tool(logs=LogFormat("trec_eval or ir_measures", trec.is_trec, trec.read_trec)),
)
TABLES = [recogniser for tool in TOOLS for recogniser in tool.tables]
LOG_FORMATS = [tool.logs for tool in TOOLS if tool.logs]
TEXT_FORMATS = [tool.text for tool in TOOLS if tool.text]


def by_products(paths: Sequence[Path]) -> set[Path]:
    return {path for tool in TOOLS if tool.by_products for path in tool.by_products(paths)}
