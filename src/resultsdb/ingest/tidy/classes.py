"""The measures of predicted classes, for all runs and splits at once.

`chances` has a row for each probability, with the position of its prediction as `entry`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.ingest.cases import all_folds
from resultsdb.ingest.class_measures import label_measures
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import Codes, Floats, Mask
from resultsdb.ingest.read.categoricals import (
    concatenated,
    constant,
    groups,
    names_of,
    renamed,
    stacked,
    text_of,
    where,
)
from resultsdb.ingest.tidy.duplicates import origin, place

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # scikit-learn clips here too
_LEAST_SLACK = 0.01  # a softmax in half precision is off by nearly this much
_MOST_SLACK = 0.25
_OF_SEVERAL_CLASSES = ("balanced_accuracy", "macro_f1", "auc")


def _codes(frame: pd.DataFrame, chances: pd.DataFrame) -> tuple[Codes, Codes, Codes, int]:
    """The actual, predicted and probable classes in one numbering, and how many there are."""
    texts = [text_of(frame, "actual"), text_of(frame, "predicted"), text_of(chances, "label")]
    classes = concatenated(texts)
    actual, predicted, probable = np.split(classes.codes, [len(frame), 2 * len(frame)])
    return actual, predicted, probable, len(classes.categories)


def _groups(frame: pd.DataFrame, *columns: str) -> tuple[Codes, Codes]:
    return groups([text_of(frame, column) for column in columns])


def class_scores(frame: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    """Each measure for each split; without splits, accuracy and log loss for each instance.

    A fold that lacks a class flatters a learner that never predicts it. Where that is common, as
    under leave-one-out, the measures of all classes come from all of a repeat's predictions.
    """
    scores = _scores_by_split(frame, chances)
    datasets = _with_tiny_folds(frame)
    if datasets.empty:
        return scores
    split = text_of(frame, "split")
    pooled = _scores_by_split(
        frame.assign(split=renamed(split, list(map(all_folds, names_of(split))))), chances
    )
    is_replaced, replaces = (
        part["dataset"].isin(datasets) & part["measure"].isin(_OF_SEVERAL_CLASSES)
        for part in (scores, pooled)
    )
    # One fold on its own has nothing to be pooled with.
    has_folds = frame.groupby("dataset", observed=True)["split"].nunique() > 1
    replaces &= pooled["dataset"].isin(has_folds.index[has_folds])
    return stacked([scores[~is_replaced], pooled[replaces]])


def _with_tiny_folds(frame: pd.DataFrame) -> pd.Index:
    """The datasets whose splits have one class, or lack a fifth of the classes on average."""
    classes = frame.loc[where(text_of(frame, "split"), bool), ["dataset", "split", "actual"]]
    by_dataset = classes.drop_duplicates().groupby("dataset", observed=True)
    n_splits, n_classes = by_dataset["split"].nunique(), by_dataset["actual"].nunique()
    is_tiny = (n_classes == 1) | (5 * by_dataset.size() <= 4 * n_splits * n_classes)
    return is_tiny.index[is_tiny]


def _scores_by_split(frame: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    actual, predicted, probable, n_classes = _codes(frame, chances)
    answered, has_split = (where(text_of(frame, name), bool) for name in ("predicted", "split"))
    labels = concatenated([text_of(frame, "split"), text_of(frame, "instance")])
    frame = frame.assign(case=labels[np.arange(len(frame)) + np.where(has_split, 0, len(frame))])
    group, examples = _groups(frame, "learner", "dataset", "case")
    is_split, failed = has_split[examples], np.bincount(group, answered) == 0
    measures = {
        name: (values, is_split | (name == "accuracy"))
        for name, values in label_measures(group, actual, predicted, answered, n_classes).items()
    }
    if len(chances):
        entry, chance = chances["entry"].to_numpy(), chances["chance"].to_numpy()
        is_actual, gives_any = probable == actual[entry], np.bincount(entry, None, len(frame)) > 0
        of_actual = np.where(gives_any & answered, 0, np.nan)
        of_actual[entry[is_actual]] = chance[is_actual]
        loss = np.bincount(group, -np.log(of_actual.clip(_LEAST_PROBABILITY, 1))) / np.bincount(
            group
        )
        offered = (np.bincount(group, gives_any) > 0) | failed
        has_two_classes = np.bincount(group, actual != actual[examples][group]) > 0
        auc = _auc(group[entry], probable, chance, is_actual, len(examples))
        measures["log_loss"] = loss + 0.0, offered
        measures["auc"] = (
            np.where(np.isnan(loss), np.nan, auc),
            offered & is_split & has_two_classes,
        )
    cases = frame[["learner", "dataset", "case", "file", "column"]].iloc[examples]
    scores = [
        cases.assign(measure=constant(name, len(cases)), value=np.where(failed, np.nan, values))[
            has
        ]
        for name, (values, has) in measures.items()
    ]
    return stacked([part for part in scores if len(part)])


def _auc(group: Codes, label: Codes, chance: Floats, is_actual: Mask, n_groups: int) -> Floats:
    """Each class against the rest, weighted by how often it occurs."""
    rank = pd.Series(chance).groupby([group, label]).rank()
    counts = pd.DataFrame(
        {"positives": is_actual, "negatives": ~is_actual, "ranks": rank * is_actual}
    )
    sums = counts.groupby([group, label]).sum()
    won = sums["ranks"] - sums["positives"] * (sums["positives"] + 1) / 2
    owner = sums.index.get_level_values(0)
    total = np.bincount(owner, won / sums["negatives"].clip(lower=1), n_groups)
    return np.asarray(total / np.maximum(np.bincount(owner, sums["positives"], n_groups), 1))


def check_actuals(frame: pd.DataFrame, plans: Sequence[Plan]) -> None:
    instance, examples = _groups(frame, "dataset", "split", "instance")
    actual = text_of(frame, "actual")
    differs = actual.codes != actual.codes[examples][instance]
    if differs.any():
        one = int(np.argmax(differs))
        rows = one, int(examples[instance[one]])
        first, second = (f"{actual[row]!r} at {place(frame, row, plans)}" for row in rows)
        raise ResultsError(
            f"The actuals disagree between learners: instance {frame['instance'].iloc[one]!r} of "
            f"{frame['dataset'].iloc[one]!r} is {first}, but {second}. Learners must share their "
            "instances; name the columns that identify one with --instance-column or --case-column."
        )


def check_predictions(frame: pd.DataFrame, chances: pd.DataFrame, plans: Sequence[Plan]) -> None:
    """Refuse labels and probabilities that cannot be what the learner meant."""
    actual, predicted, probable, n_classes = _codes(frame, chances)
    run, _ = _groups(frame, "learner", "dataset")

    def doubt(rows: Mask, problem: str, is_trustable: bool = False) -> Doubt:
        at = int(np.argmax(rows))
        row, plan = frame.iloc[at], origin(frame, at, plans)[0]
        said = problem.format(predicted=row["predicted"], actual=row["actual"], total=total[at])
        return Doubt(
            f"{place(frame, at, plans)}: {row['learner']!r} on {row['dataset']!r} {said}",
            [TRUST if is_trustable else plan.ignoring(plan.of("probability"))],
        )

    total, slack = _totals(chances, len(frame))
    dataset = text_of(frame, "dataset").codes.astype(np.int64)
    occurring = pd.unique(dataset * n_classes + actual)
    has_choice = np.bincount(occurring // n_classes)[dataset] > 1
    names_one = np.bincount(run, np.isin(dataset * n_classes + predicted, occurring)) > 0
    foreign = where(text_of(frame, "predicted"), bool) & has_choice & ~names_one[run]
    if foreign.any():
        raise doubt(
            foreign,
            "predicts no class that occurs: {predicted!r} is not a class such as {actual!r}. "
            "Spell predicted and actual classes alike; for quantities, pass --task regression; "
            "if it truly is always wrong, --trust-scales.",
            is_trustable=True,
        )
    if (np.abs(total - 1) > slack).any():
        raise doubt(
            np.abs(total - 1) > slack,
            "has probabilities that sum to {total:.3g}, not 1. Divide each row by its sum, or "
            "leave the probabilities out with --ignore-column.",
        )
    against = _contradicted(chances, probable, run, predicted)
    if against.any():
        raise doubt(
            against,
            "predicts {predicted!r} where its probabilities speak against that class. Check that "
            "each column of probabilities is named after its own class, or leave them out with "
            "--ignore-column.",
        )


def _totals(chances: pd.DataFrame, size: int) -> tuple[Floats, Floats]:
    """Each prediction's sum of probabilities (NaN with none), and how far rounding may move it."""
    entry, chance = chances["entry"].to_numpy(), chances["chance"].to_numpy()
    given, half_unit = np.bincount(entry, None, size), np.full(size, 0.05)
    for decimals in 1, 2, 3:
        half_unit[entry[np.abs(chance.round(decimals) - chance) > 1e-9]] = 0.05 / 10**decimals
    slack = np.clip(given * half_unit + 1e-9, _LEAST_SLACK, _MOST_SLACK)
    return np.where(given > 0, np.bincount(entry, chance, size), np.nan), slack


def _contradicted(chances: pd.DataFrame, probable: Codes, run: Codes, predicted: Codes) -> Mask:
    """The rows of a class that a run predicts where it finds it less likely than elsewhere.

    A tuned threshold also picks classes that are not the likeliest, but it keeps their order.
    """
    entry, chance = chances["entry"].to_numpy(), chances["chance"].to_numpy()
    highest, against = np.zeros(len(run)), np.zeros(len(run), np.bool_)
    np.maximum.at(highest, entry, chance)
    named = probable == predicted[entry]
    outdone = named & (chance < highest[entry] - _LEAST_SLACK)
    if outdone.any():
        rows = pd.DataFrame(
            {"named": named, "outdone": outdone, "chance": chance, "when_named": chance * named}
        )
        sums = rows.assign(every=1).groupby([run[entry], probable]).transform("sum")
        count = sums["named"]
        is_usual = (2 * sums["outdone"] > count) & (count >= np.minimum(3, sums["every"] / 2))
        is_lower = sums["when_named"] / count.clip(lower=1) <= sums["chance"] / sums["every"]
        against[entry[outdone & (is_usual & is_lower).to_numpy()]] = True
    return against
