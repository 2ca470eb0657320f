"""MTEB's results: `MODEL/REVISION/TASK.json`, beside a `model_meta.json`.

Before version 1.11 a result had its splits at the top, and seldom a `main_score`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from resultsdb.experiment.measures import MeasureSpec, describe, word_set
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.tools.log import CaseScores, Log, grouped, is_figure, settings_of
from resultsdb.ingest.tools.log_files import load_json, read_text

_META = "model_meta.json"
COMPANIONS = frozenset([_META, "run_settings.jsonl"])
_MAIN = "main_score"
_REVISION = re.compile(r"[0-9a-f]{40}|\d+|external|no_revision_available")
# A result does not name its type of task, but each type's evaluator has scores of its own.
_TYPES = (
    ("v_measure", "Clustering"),
    ("lrap", "MultilabelClassification"),
    ("scores_per_experiment", "Classification"),
    ("accuracy_stderr", "Classification"),
    ("max_ap", "PairClassification"),
    ("euclidean_spearman", "STS"),
    ("dot_spearman", "Summarization"),
)

_OLD_NAME = "mteb_dataset_name"
_OLD_START = re.compile(r'\s*\{\s*"(mteb_|dataset_revision|test|dev|val|train)')
_LARGEST_OLD = 1 << 24
_SIMILARITIES = word_set("cos_sim cosine euclidean manhattan dot max similarity")
# What MTEB takes for an old result's main score: the first of these, but for a few tasks.
_USUAL_MAIN = ("p-MRR", "ndcg_at_10", "v_measure", "max_ap", "cosine_spearman", "map")
_OWN_MAIN = {
    task: score
    for score, tasks in {
        "max_accuracy": "Cmnli LegalBenchPC Ocnli",
        "mrr_at_5": "GermanQuAD-Retrieval",
        "ndcg_at_1": "HunSum2AbstractiveRetrieval LEMBNeedleRetrieval LEMBPasskeyRetrieval",
        "ndcg_at_5": "GermanGovServiceRetrieval",
        "ndcg_at_20": "NeuCLIR2022Retrieval NeuCLIR2023Retrieval",
        "precision_at_1": "FeedbackQARetrieval",
        "recall_at_1": "CrossLingualSemanticDiscriminationWMT19 "
        "CrossLingualSemanticDiscriminationWMT21",
        "recall_at_10": "StatcanDialogueDatasetRetrieval",
        "recall_at_100": "BSARDRetrieval",
    }.items()
    for task in tasks.split()
}
# The tasks that are the mean of others, with what their parts are called and how many there are.
_TOTALS = {
    "CQADupstackRetrieval": (r"CQADupstack\w+Retrieval", 12),
    "CQADupstackRetrieval-Fa": (r"CQADupstack.+-Fa", 12),
    "CQADupstackRetrieval-PL": (r"CQADupstack.+-PL", 12),
    "CQADupstack-NL": (r"CQADupstack.+-NL", 12),
    "SynPerChatbotConvSAClassification": (r"SynPerChatbotConvSA[A-Z][a-z]+", 9),
}
# The tasks that are the mean of some languages of another, which MTEB saves beside them.
_EXCERPTS = {
    "VisualSTS17Eng": "STS17MultilingualVisualSTS",
    "VisualSTS17Multilingual": "STS17MultilingualVisualSTS",
    "VisualSTS-b-Eng": "STSBenchmarkMultilingualVisualSTS",
    "VisualSTS-b-Multilingual": "STSBenchmarkMultilingualVisualSTS",
}
_TOTALS_REVISION = "1"  # the placeholder of `AggregateTaskMetadata`
_ROUNDING = 2e-6  # results are saved to six places


def is_mteb(path: Path, head: str) -> bool:
    has_keys = '"scores"' in head and ('"task_name"' in head or '"mteb_version"' in head)
    is_one = '"mteb_version"' in head or '"main_score"' in head or '"hf_subset"' in head
    if head.lstrip().startswith("{") and has_keys and is_one:
        return True
    # An old result may give its name last.
    return bool(_OLD_START.match(head)) and f'"{_OLD_NAME}"' in read_text(path, _LARGEST_OLD)


def read_mteb(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    logs = []
    models = {folder: _model(folder) for folder in {path.absolute().parent for path in paths}}
    for path in paths:
        result = load_json(path)
        task = result.get("task_name") or result.get(_OLD_NAME) or stem(path)
        every = result["scores"] if "scores" in result else _old_splits(result, task)
        splits = {name: subsets for name, subsets in every.items() if subsets}
        if task == "MSMARCO" and "dev" in splits:  # the only split that MTEB reports for it
            splits = {"dev": splits["dev"]}
        chosen = ["test"] if "test" in splits else [n for n in splits if n.startswith("test")]
        if not chosen:  # MTEB's figure is then the mean of the splits that there are
            chosen = sorted(splits)
            task = f"{task} ({', '.join(chosen)})"
        subsets = {
            (f"{split}/" if len(chosen) > 1 else "") + scores.get("hf_subset", "default"): scores
            for split in chosen
            for scores in splits[split]
        }
        if not any(_MAIN in scores for scores in subsets.values()):
            notes.append(f"skipped {path.name}, which has no main score that is known")
            continue
        model, settings = models[path.absolute().parent]
        log = Log(path, model, task, settings=dict(settings), part=None, size=len(subsets))
        revision = str(result.get("dataset_revision"))
        if revision != "None" and task not in _TOTALS and re.fullmatch(r"\w+", revision):
            log.definition = {"revision": revision[:12]}
        _add_scores(log, subsets)
        logs.append(log)
    return _counted_once(logs, notes)


def _counted_once(logs: list[Log], notes: list[str]) -> list[Log]:
    scored = {log.dataset for log in logs if np.isfinite(log.totals[_MAIN])}
    for total, (pattern, count) in (dict(_other_totals(logs)) | _TOTALS).items():
        if total in scored:
            logs = list(_without_parts(logs, total, pattern, count, notes))
    for excerpt, whole in _EXCERPTS.items():
        if {excerpt, whole} <= scored:
            logs = [log for log in logs if log.dataset != excerpt]
            notes.append(f"skipped {excerpt}, which is a mean of languages of {whole}")
    return logs


def _other_totals(logs: list[Log]) -> Iterator[tuple[str, tuple[str, int]]]:
    """A total does not list its parts, but they are named like it, and it is their mean."""
    for total in (log for log in logs if log.definition.get("revision") == _TOTALS_REVISION):
        name = total.dataset
        others = [log for log in logs if log.path.parent == total.path.parent and log is not total]
        breaks = [word.end() for word in re.finditer(r".[a-z]*", name)]
        for start, end in combinations_with_replacement(breaks, 2):
            pattern = f"{re.escape(name[:start])}.+{re.escape(name[end:])}"
            parts = [log.totals[_MAIN] for log in others if re.fullmatch(pattern, log.dataset)]
            if len(parts) > 1 and math.isclose(fmean(parts), total.mean(_MAIN), abs_tol=_ROUNDING):
                yield name, (pattern, len(parts))


def _without_parts(
    logs: list[Log], total: str, pattern: str, count: int, notes: list[str]
) -> Iterator[Log]:
    """A model that has all the parts, but no file for their total, gets their mean."""
    for own in grouped(logs, lambda log: log.path.parent).values():
        parts = [log for log in own if log.dataset != total and re.fullmatch(pattern, log.dataset)]
        yield from (log for log in own if log not in parts)
        if parts:
            notes.append(f"skipped the parts of {total}, which is their mean")
        if len(parts) == count and all(log.dataset != total for log in own):
            totals = {_MAIN: fmean(log.totals[_MAIN] for log in parts)}
            yield replace(parts[0], dataset=total, totals=totals, cases={}, definition={})


def _old_splits(result: dict[str, Any], task: str) -> dict[str, list[dict[str, Any]]]:
    splits = {}
    for split, given in result.items():
        if isinstance(given, dict):
            subsets = {
                name: scores
                for name, scores in given.items()
                if isinstance(scores, dict) and name not in {*_SIMILARITIES, "v_measures"}
            }
            splits[split] = [
                _old_scores(scores, task) | {"hf_subset": name}
                for name, scores in (subsets or {"default": given}).items()
            ]
    return splits


def _old_scores(given: dict[str, Any], task: str) -> dict[str, Any]:
    scores = {name: value for name, value in given.items() if name != "evaluation_time"}
    for name in filter(lambda name: isinstance(given[name], dict), _SIMILARITIES & given.keys()):
        prefix = name.replace("cos_sim", "cosine")
        scores |= {f"{prefix}_{key}": value for key, value in scores.pop(name).items()}
    main = next((name for name in (_MAIN, _OWN_MAIN.get(task), *_USUAL_MAIN) if name in scores), "")
    return dict(sorted(scores.items())) | ({_MAIN: scores[main]} if main else {})


def _model(folder: Path) -> tuple[str, dict[str, str]]:
    if (folder / _META).is_file() and (meta := load_json(folder / _META)).get("name"):
        settings = {
            "commit": (meta.get("revision") or "")[:12],
            **(meta.get("experiment_kwargs") or {}),
        }
        return meta["name"], settings_of(settings)
    if _REVISION.fullmatch(folder.name) or "__" in folder.parent.name:
        return folder.parent.name.replace("__", "/"), {"commit": folder.name[:12]}
    return folder.name.replace("__", "/"), {}


def _add_scores(log: Log, subsets: dict[str, dict[str, Any]]) -> None:
    """The languages of a task are its cases, and MTEB's figure is their mean."""
    first = next(iter(subsets.values()))
    known = [name for name, value in first.items() if is_figure(value) and describe(name).direction]
    for name in _MAIN, *known:
        given = [scores.get(name) for scores in subsets.values()]
        values = np.fromiter(given, float)  # null is NaN
        log.totals[name] = float(values.mean())
        if list(subsets) != ["default"]:
            log.cases[name] = CaseScores(list(subsets), values)
        log.specs[name] = replace(describe(name), kind="secondary")
    log.specs[_MAIN] = MeasureSpec("higher")
    languages = {name for scores in subsets.values() for name in scores.get("languages") or []}
    language = "multilingual" if len(languages) > 1 else next(iter(languages), None)
    log.dataset_tags = settings_of({"type": _type(first), "language": language})


def _type(scores: dict[str, Any]) -> str | None:
    if named := next((name for key, name in _TYPES if key in scores), None):
        return named
    main = {key.split("_")[0] for key, value in scores.items() if value == scores.get(_MAIN)}
    if ("ndcg" in main) != ("map" in main):
        return "Retrieval" if "ndcg" in main else "Reranking"
    return "BitextMining" if {"precision", "recall", "f1", "accuracy"} <= set(scores) else None
