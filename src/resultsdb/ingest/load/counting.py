"""Renumbering folds, for `--count-from`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.labels import combine, groups, name_at
from resultsdb.store.shifts import BARE, NUMBER
from resultsdb.tabular.grouping import Flags

_OPTION = re.compile(rf"(fold|repeat|instance|{BARE})=([01])")


def renumbered(batch: Batch, count_from: Sequence[str]) -> Batch:
    """With each learner's folds, or the like, starting where `--count-from fold=0` says."""
    for option in count_from:
        if not (match := _OPTION.fullmatch(option.replace(" ", "").lower())):
            raise ResultsError(
                f"--count-from takes fold, repeat, instance or {BARE} with 0 or 1, as in fold=0, "
                f"and not {option}."
            )
        part, first = match[1], int(match[2])
        changes: dict[str, Any] = {}
        if scores := batch.scores:
            bare = (batch.designs.get(name_key(n), Design()).bare for n in scores.dataset.names)
            is_meant = np.array([part == BARE or each in (None, part) for each in bare])
            case = _shifted(
                scores.case, scores.learner, part, first, is_meant[scores.dataset.codes]
            )
            changes["scores"] = replace(scores, case=case)
        for kind in ("predictions", "class_predictions"):
            if rows := getattr(batch, kind):
                name = "instance" if part == "instance" else "split"
                labels = _shifted(getattr(rows, name), rows.learner, part, first, True)
                changes[kind] = replace(rows, **{name: labels})
        tags = batch.case_tags
        if tags and part == "instance":
            instance = _shifted(tags.instance, tags.dataset, part, first, True)
            changes["case_tags"] = replace(tags, instance=instance)
        batch = _with_info_moved(batch, replace(batch, **changes))
    return batch


def _with_info_moved(before: Batch, after: Batch) -> Batch:
    """Info stays with the results that it came with."""
    if not (info := before.info):
        return after
    moves = {}
    kinds = {"scores": "case", "predictions": "split", "class_predictions": "split"}
    for kind, name in kinds.items():
        if old := getattr(before, kind):
            columns = [old.learner, old.dataset, getattr(old, name)]
            new = getattr(getattr(after, kind), name)
            for row in groups(columns)[1].tolist():
                moves[tuple(name_key(name_at(each, row)) for each in columns)] = name_at(new, row)
    case = combine(
        [info.learner, info.dataset, info.case],
        lambda names: moves.get(tuple(map(name_key, names)), names[2]),
    )
    return replace(after, info=replace(info, case=case))


def _shifted(labels: Labels, learner: Labels, part: str, first: int, bare: Flags | bool) -> Labels:
    """`bare` says in which rows a label that is only a number is one of this part."""
    pattern = re.compile(rf"^{NUMBER}$|(?:(?<=^{part}=)|(?<=, {part}=)){NUMBER}(?=, |$)")
    found = (pattern.search(name) for name in labels.names)
    numbers = np.array([int(match[0]) if match else -1 for match in found])[labels.codes]
    is_bare = np.array([name.isdecimal() for name in labels.names])[labels.codes]
    counted = (numbers >= 0) & (bare | ~is_bare)
    least = np.full(len(learner.names), 2)
    np.minimum.at(least, learner.codes[counted], numbers[counted])
    moves = Labels(["", "moved"], (counted & (least == 1 - first)[learner.codes]).astype(np.int32))

    def spell(names: Sequence[str]) -> str:
        label, is_moved = names
        return pattern.sub(lambda n: str(int(n[0]) + 2 * first - 1), label) if is_moved else label

    return combine([labels, moves], spell)
