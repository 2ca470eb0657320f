"""MTEB's results: `MODEL/REVISION/TASK.json`, beside a `model_meta.json`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from resultsdb.ingest.files import stem
from resultsdb.ingest.readers.logs.log import (
    CaseScores,
    Found,
    Log,
    is_number,
    load_json,
    settings_of,
)
from resultsdb.measures import MeasureSpec, describe

_META = "model_meta.json"
COMPANIONS = frozenset([_META, "run_settings.jsonl"])
_MAIN = "main_score"
_REVISION = re.compile(r"[0-9a-f]{40}|\d+|external|no_revision_available")
# A result does not name its type of task, but each type's evaluator has scores of its own.
_TYPES = (
    ("v_measure", "Clustering"),
    ("lrap", "MultilabelClassification"),
    ("scores_per_experiment", "Classification"),
    ("max_ap", "PairClassification"),
    ("euclidean_spearman", "STS"),
    ("dot_spearman", "Summarization"),
)


def is_mteb(path: Path, head: str) -> bool:
    has_keys = '"scores"' in head and ('"task_name"' in head or '"mteb_version"' in head)
    is_one = '"mteb_version"' in head or '"main_score"' in head or '"hf_subset"' in head
    return head.lstrip().startswith("{") and has_keys and is_one


def read_mteb(paths: Sequence[Path]) -> Found:
    found = Found()
    models = {folder: _model(folder) for folder in {path.absolute().parent for path in paths}}
    for path in paths:
        result = load_json(path)
        splits = {name: subsets for name, subsets in result["scores"].items() if subsets}
        if not splits:
            found.notes.append(f"skipped {path.name}, which has no scores")
            continue
        task = result.get("task_name") or stem(path)
        chosen = ["test"] if "test" in splits else [n for n in splits if n.startswith("test")]
        if not chosen:  # as MS MARCO, whose test labels are secret
            chosen = [min(splits, key=lambda name: (name == "train", name))]
            task = f"{task} ({chosen[0]})"
        subsets = {
            f"{split}/" * (len(chosen) > 1) + scores.get("hf_subset", "default"): scores
            for split in chosen
            for scores in splits[split]
        }
        model, settings = models[path.absolute().parent]
        log = Log(path, model, task, settings=dict(settings), part=None, size=len(subsets))
        _add_scores(log, subsets)
        found.logs.append(log)
    return found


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
    known = [name for name, value in first.items() if is_number(value) and describe(name).direction]
    for name in _MAIN, *known:
        given = [scores.get(name) for scores in subsets.values()]
        values = np.array(given, float)  # null is NaN
        log.totals[name] = float(values.mean())
        if list(subsets) != ["default"]:
            log.cases[name] = CaseScores(list(subsets), values)
        log.specs[name] = replace(describe(name), kind="secondary")
    log.specs[_MAIN] = MeasureSpec("higher")
    languages = {each for scores in subsets.values() for each in scores.get("languages") or []}
    language = "multilingual" if len(languages) > 1 else next(iter(languages), None)
    log.dataset_tags = settings_of({"type": _type(first), "language": language})


def _type(scores: dict[str, Any]) -> str | None:
    if named := next((name for key, name in _TYPES if key in scores), None):
        return named
    main = {key.split("_")[0] for key, value in scores.items() if value == scores.get(_MAIN)}
    if ("ndcg" in main) != ("map" in main):
        return "Retrieval" if "ndcg" in main else "Reranking"
    return "BitextMining" if {"precision", "recall", "f1", "accuracy"} <= set(scores) else None
