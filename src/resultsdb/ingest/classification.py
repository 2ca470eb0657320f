"""The measures of predicted classes, for all runs and splits at once."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from resultsdb.errors import ResultsError
from resultsdb.ingest.assemble import Origin, Stack
from resultsdb.ingest.batch import ClassPredictions, Labels
from resultsdb.ingest.blocks import ClassBlock, ScoreBlock
from resultsdb.ingest.labels import (
    Floats,
    Mask,
    Rows,
    concatenate,
    constant,
    groups,
    name_at,
    take,
    where,
)
from resultsdb.names import name_key

Codes = NDArray[np.int32]
Chances = dict[int, tuple[Rows, Floats]]
"""For each class: the predictions that give it a probability, and those probabilities."""

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # scikit-learn clips here too


def check_actuals(stack: Stack[ClassBlock], found: ClassPredictions) -> None:
    instance, examples = groups([found.dataset, found.split, found.instance])
    differs = found.actual.codes != found.actual.codes[examples][instance]
    if differs.any():
        one = int(np.argmax(differs))
        rows = one, int(examples[instance[one]])
        first, second = (f"{name_at(found.actual, r)!r} at {stack.row(r)[0]}" for r in rows)
        raise ResultsError(
            f"The actuals disagree between learners: instance {name_at(found.instance, one)!r} of "
            f"{name_at(found.dataset, one)!r} is {first}, but {second}. Learners must share their "
            "instances; name the columns that identify one with --instance-column or --case-column."
        )


def class_scores(
    stack: Stack[ClassBlock], found: ClassPredictions
) -> list[tuple[Origin, ScoreBlock]]:
    """Each measure for each split; without splits, accuracy and log loss for each instance."""
    size = len(found.source)
    classes = concatenate([found.actual, found.predicted])
    actual, predicted = classes.codes[:size], classes.codes[size:]
    answered = where(found.predicted, bool)
    has_split = where(found.split, bool)
    case = concatenate([found.split, found.instance])
    case = Labels(case.names, np.where(has_split, case.codes[:size], case.codes[size:]))
    group, examples = groups([found.learner, found.dataset, case])
    sizes = np.bincount(group)
    is_split = has_split[examples]

    balanced, f1 = _by_class(group, actual, predicted, answered, len(classes.names))
    measures = {
        "accuracy": (np.bincount(group, actual == predicted) / sizes, np.ones_like(is_split)),
        "balanced_accuracy": (balanced, is_split),
        "macro_f1": (f1, is_split),
    }
    failed = np.bincount(group, answered) == 0
    if chances := _chances(stack, classes.names):
        of_actual = np.full(size, np.nan)
        gives_any = np.zeros(size, np.bool_)
        for code, (rows, chance) in chances.items():
            gives_any[rows] = True
            of_actual[rows[actual[rows] == code]] = chance[actual[rows] == code]
        of_actual[gives_any & answered & np.isnan(of_actual)] = 0
        loss = np.bincount(group, -np.log(of_actual.clip(_LEAST_PROBABILITY, 1))) / sizes
        offered = (np.bincount(group, gives_any) > 0) | failed
        auc = _auc(group, actual, chances, sizes)
        has_two_classes = np.bincount(group, actual != actual[examples][group]) > 0
        measures["log_loss"] = loss + 0.0, offered
        measures["auc"] = (
            np.where(np.isnan(loss), np.nan, auc),
            offered & is_split & has_two_classes,
        )

    scores = []
    entries = examples if stack.kept is None else stack.kept[examples]
    block_of = np.searchsorted(stack.starts, entries, side="right") - 1
    order = np.argsort(entries)
    for members in np.split(order, np.flatnonzero(np.diff(block_of[order])) + 1):
        block = int(block_of[members[0]])
        whole, rows = stack.origins[block], entries[members] - stack.starts[block]
        origin = replace(whole, kept=rows if whole.kept is None else whole.kept[rows])
        learner, dataset, cases = (
            take(labels, examples[members]) for labels in (found.learner, found.dataset, case)
        )
        for name, (values, present) in measures.items():
            value = np.where(failed[members], np.nan, values[members])
            measure = constant(name, len(members))
            column = stack.blocks[block].column
            scored = ScoreBlock(column, learner, dataset, cases, measure, value, present[members])
            scores.append((origin, scored))
    return scores


def _by_class(
    group: Codes, actual: Codes, predicted: Codes, answered: Mask, classes: int
) -> tuple[Floats, Floats]:
    """Mean recall over the classes that occur, and mean F1 over those that occur or are named."""
    base = group.astype(np.int64) * classes
    both = np.concatenate([base + actual, (base + predicted)[answered]])
    pairs, pair = np.unique(both, return_inverse=True)
    of_actual, of_predicted = pair[: len(group)], pair[len(group) :]
    occurs = np.bincount(of_actual, minlength=len(pairs))
    named = np.bincount(of_predicted, minlength=len(pairs))
    hits = np.bincount(of_actual, actual == predicted, minlength=len(pairs))
    owner = pairs // classes
    recall = np.bincount(owner, hits / np.maximum(occurs, 1)) / np.bincount(owner, occurs > 0)
    return recall, np.bincount(owner, 2 * hits / (occurs + named)) / np.bincount(owner)


def _chances(stack: Stack[ClassBlock], classes: list[str]) -> Chances:
    codes = {name_key(name): code for code, name in enumerate(classes)}
    position = np.arange(stack.starts[-1])
    if stack.kept is not None:
        position[:] = -1
        position[stack.kept] = np.arange(len(stack.kept))
    parts: dict[int, list[tuple[Rows, Floats]]] = defaultdict(list)
    for start, block in zip(stack.starts, stack.blocks, strict=False):
        for name, chance in block.probabilities.items():
            rows = position[start : start + len(chance)]
            given = (rows >= 0) & ~np.isnan(chance)
            if name in codes and given.any():
                parts[codes[name]].append((rows[given], chance[given]))
    return {
        code: (np.concatenate([r for r, _ in found]), np.concatenate([c for _, c in found]))
        for code, found in parts.items()
    }


def _auc(group: Codes, actual: Codes, chances: Chances, sizes: NDArray[np.intp]) -> Floats:
    """Each class against the rest, weighted by how often it occurs."""
    total, weight = np.zeros(len(sizes)), np.zeros(len(sizes))
    for code, (rows, chance) in chances.items():
        order = np.lexsort((chance, group[rows]))
        owner, ordered, positive = group[rows][order], chance[order], actual[rows][order] == code
        tie_starts = np.flatnonzero(np.r_[True, (np.diff(owner) != 0) | (np.diff(ordered) != 0)])
        ties = np.diff(np.r_[tie_starts, len(order)])
        rank = np.repeat(tie_starts + (ties + 1) / 2, ties) - np.searchsorted(owner, owner)
        positives = np.bincount(owner, positive, len(sizes))
        negatives = np.bincount(owner, ~positive, len(sizes))
        won = np.bincount(owner, rank * positive, len(sizes)) - positives * (positives + 1) / 2
        total += won / np.maximum(negatives, 1)
        weight += positives
    return total / np.maximum(weight, 1)
