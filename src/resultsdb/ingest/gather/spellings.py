"""Which spellings in one call are one name: `SVM` and `svm` are, but not classes `a` and `A`."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from resultsdb.experiment.names import name_key, name_keys
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.labels import groups, in_order_of_use, renamed

Key = Callable[[str], str]

_TRUTHS = {"true": "1", "false": "0"}


def class_key(name: str) -> str:
    """What two spellings of one class have in common. Tools write 1 for True."""
    key = name_key(name)
    return _TRUTHS.get(key, key)


def variants(names: list[str]) -> list[list[str]]:
    """The spellings of each name that has several."""
    keys = name_keys(names)
    if keys == names:
        return []
    by_key = defaultdict(list)
    for key, name in zip(keys, names, strict=True):
        by_key[key].append(name)
    return [spellings for spellings in by_key.values() if len(spellings) > 1]


def joined(labels: Labels) -> Labels:
    """Learners, datasets or measures, each in its first spelling."""
    first = {name: spellings[0] for spellings in variants(labels.names) for name in spellings}
    return renamed(labels, [first.get(name, name) for name in labels.names]) if first else labels


def joined_cases(labels: Labels, learner: Labels, dataset: Labels) -> Labels:
    """Two spellings within one run, as of the ids `aB` and `Ab`, are two cases. Others are one."""
    if not variants(labels.names):
        return labels
    return Spellings(labels, learner, dataset, name_key).of(labels, dataset.codes)


def class_spellings(actual: Labels, learner: Labels, dataset: Labels) -> "Spellings":
    """The actuals tell how a class is spelled, and whether `a` and `A` are two."""
    return Spellings(actual, learner, dataset, class_key)


class Spellings:
    """The one spelling that each name has on each dataset, unless a run there has two."""

    def __init__(self, labels: Labels, learner: Labels, dataset: Labels, key: Key) -> None:
        self._key = key
        keys = list(map(key, labels.names))
        rows = groups([learner, dataset, labels])[1]
        rows = rows[np.argsort(labels.codes[rows], kind="stable")]
        who, on, codes = (each.codes[rows].tolist() for each in (learner, dataset, labels))
        in_run = Counter(zip(who, on, (keys[code] for code in codes), strict=True))
        self._apart = {(where, name) for (_, where, name), count in in_run.items() if count > 1}
        apart_anywhere = {name for _, name in self._apart}
        first = {name_key(name): name for name in reversed(labels.names)}
        self._spellings: dict[tuple[int, str], str] = {}
        for where, code in zip(on, codes, strict=True):
            name = labels.names[code]
            spelling = name if keys[code] in apart_anywhere else first[name_key(name)]
            self._spellings.setdefault((where, keys[code]), spelling)

    def of(self, labels: Labels, datasets: NDArray[np.int32]) -> Labels:
        """The labels in these spellings, given each row's dataset."""
        on = Labels([""] * (int(datasets.max(initial=0)) + 1), datasets)
        codes, rows = groups([on, labels])
        pairs = zip(datasets[rows].tolist(), labels.codes[rows].tolist(), strict=True)
        names = [self._spell(where, labels.names[code]) for where, code in pairs]
        spelled = renamed(Labels(names, codes), names)
        return in_order_of_use(spelled) if names else spelled

    def _spell(self, dataset: int, name: str) -> str:
        key = dataset, self._key(name)
        return name if key in self._apart else self._spellings.get(key, name)
