"""The measures of predicted classes that need no probabilities, for reading and for loading."""

import numpy as np

from resultsdb.ingest.labels import Codes, Floats, Mask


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
