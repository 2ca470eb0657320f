"""The measures of predicted classes, for all runs and splits at once."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import ClassPredictions, Labels
from resultsdb.ingest.cells.labels import (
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
from resultsdb.ingest.gather.assemble import Origin, Stack
from resultsdb.ingest.gather.blocks import ClassBlock, ScoreBlock
from resultsdb.ingest.gather.spellings import class_spellings
from resultsdb.ingest.plan import Doubt, Remedy

Codes = NDArray[np.int32]
Chances = dict[int, tuple[Rows, Floats]]
"""For each class: the predictions that give it a probability, and those probabilities."""

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # scikit-learn clips here too
_LEAST_SLACK = 0.01  # a softmax in half precision is off by nearly this much
_MOST_SLACK = 0.25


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

    by_labels = label_measures(group, actual, predicted, answered, len(classes.names))
    measures = {
        name: (values, is_split | (name == "accuracy")) for name, values in by_labels.items()
    }
    failed = np.bincount(group, answered) == 0
    if chances := _chances(stack, found, classes.names):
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


def label_measures(
    group: Codes, actual: Codes, predicted: Codes, answered: Mask, classes: int
) -> dict[str, Floats]:
    """Each group's measures that need no probabilities.

    Recall is averaged over the classes that occur, and F1 over those that occur or are named.
    """
    base = group.astype(np.int64) * classes
    both = np.concatenate([base + actual, (base + predicted)[answered]])
    pairs, pair = np.unique(both, return_inverse=True)
    of_actual, of_predicted = pair[: len(group)], pair[len(group) :]
    occurs = np.bincount(of_actual, minlength=len(pairs))
    named = np.bincount(of_predicted, minlength=len(pairs))
    hits = np.bincount(of_actual, actual == predicted, minlength=len(pairs))
    owner = pairs // classes
    recall = np.bincount(owner, hits / np.maximum(occurs, 1)) / np.bincount(owner, occurs > 0)
    return {
        "accuracy": np.bincount(owner, hits) / np.bincount(group),
        "balanced_accuracy": recall,
        "macro_f1": np.bincount(owner, 2 * hits / (occurs + named)) / np.bincount(owner),
    }


def _chances(stack: Stack[ClassBlock], found: ClassPredictions, classes: list[str]) -> Chances:
    """A class that is none of `classes` gets a code beyond theirs."""
    codes = {name: code for code, name in enumerate(classes)}
    spellings = class_spellings(found.actual, found.learner, found.dataset)
    position = np.arange(stack.starts[-1])
    if stack.kept is not None:
        position[:] = -1
        position[stack.kept] = np.arange(len(stack.kept))
    parts: dict[int, list[tuple[Rows, Floats]]] = defaultdict(list)
    for start, block in zip(stack.starts, stack.blocks, strict=False):
        for name, chance in block.probabilities.items():
            rows = position[start : start + len(chance)]
            given = (rows >= 0) & ~np.isnan(chance)
            rows, chance = rows[given], chance[given]
            spelled = spellings.of(constant(name, len(rows)), found.dataset.codes[rows])
            for at, spelling in enumerate(spelled.names):
                own = spelled.codes == at
                parts[codes.setdefault(spelling, len(codes))].append((rows[own], chance[own]))
    return {
        code: (np.concatenate([r for r, _ in part]), np.concatenate([c for _, c in part]))
        for code, part in parts.items()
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


def check_predictions(stack: Stack[ClassBlock], found: ClassPredictions) -> None:
    """Refuse labels and probabilities that cannot be what the learner meant."""
    size = len(found.source)
    classes = concatenate([found.actual, found.predicted])
    actual, predicted = classes.codes[:size], classes.codes[size:]
    answered = where(found.predicted, bool)
    run, _ = groups([found.learner, found.dataset])

    def fault(row: int, problem: str, remedy: Remedy | None = None) -> Doubt:
        who = f"{name_at(found.learner, row)!r} on {name_at(found.dataset, row)!r}"
        place, plan, *_ = stack.row(row)
        remedy = remedy or plan.ignoring(plan.of("probability"))
        return Doubt(f"{place}: {who} {problem}", [remedy])

    base = found.dataset.codes.astype(np.int64) * len(classes.names)
    occurring = np.unique(base + actual)
    has_choice = np.bincount(occurring // len(classes.names))[found.dataset.codes] > 1
    names_one = np.bincount(run, np.isin(base + predicted, occurring)) > 0
    if (foreign := answered & has_choice & ~names_one[run]).any():
        row = int(np.argmax(foreign))
        raise fault(
            row,
            f"predicts no class that occurs: {name_at(found.predicted, row)!r} is not a class "
            f"such as {name_at(found.actual, row)!r}. Spell predicted and actual classes alike; "
            "for quantities, pass --task regression; if it truly is always wrong, --trust-scales.",
            {"trust_scales": True},
        )
    chances = _chances(stack, found, classes.names)
    total, slack = _totals(chances, size)
    if (unsound := np.abs(total - 1) > slack).any():
        row = int(np.argmax(unsound))
        raise fault(
            row,
            f"has probabilities that sum to {total[row]:.3g}, not 1. Divide each row by its sum, "
            "or leave the probabilities out with --ignore-column.",
        )
    if (against := _contradicted(chances, run, predicted)).any():
        row = int(np.argmax(against))
        raise fault(
            row,
            f"predicts {name_at(found.predicted, row)!r} where its probabilities speak against "
            "that class. Check that each column of probabilities is named after its own class, "
            "or leave them out with --ignore-column.",
        )


def _totals(chances: Chances, size: int) -> tuple[Floats, Floats]:
    """Each prediction's sum of probabilities (NaN with none), and how far rounding may move it."""
    total, given, half_unit = np.zeros(size), np.zeros(size), np.full(size, 0.05)
    for rows, chance in chances.values():
        total[rows] += chance
        given[rows] += 1
        for decimals in 1, 2, 3:
            finer = rows[np.abs(chance.round(decimals) - chance) > 1e-9]
            half_unit[finer] = np.minimum(half_unit[finer], 0.05 / 10**decimals)
    slack = np.clip(given * half_unit + 1e-9, _LEAST_SLACK, _MOST_SLACK)
    return np.where(given > 0, total, np.nan), slack


def _contradicted(chances: Chances, run: Codes, predicted: Codes) -> Mask:
    """The rows of a class that a run predicts where it finds it less likely than elsewhere.

    A tuned threshold also picks classes that are not the likeliest, but it keeps their order.
    """
    highest, found = np.zeros(len(run)), np.zeros(len(run), np.bool_)
    for rows, chance in chances.values():
        highest[rows] = np.maximum(highest[rows], chance)
    for code, (rows, chance) in chances.items():
        owner, named = run[rows], predicted[rows] == code
        outdone = named & (chance < highest[rows] - _LEAST_SLACK)
        count, every = np.bincount(owner, named), np.bincount(owner)
        when_named = np.bincount(owner, chance * named) / np.maximum(count, 1)
        overall = np.bincount(owner, chance) / np.maximum(every, 1)
        is_usual = (2 * np.bincount(owner, outdone) > count) & (count >= np.minimum(3, every / 2))
        found[rows] |= outdone & (is_usual & (when_named <= overall))[owner]
    return found
