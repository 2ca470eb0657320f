"""Which spellings in one call are one name: `SVM` and `svm` are, but not classes `a` and `A`."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from resultsdb.experiment.names import name_key, name_keys
from resultsdb.ingest.read.categoricals import Text, combined, groups, names_of, renamed, text_of

Respell = Callable[[Text, Text], Text]
"""From the datasets and the labels of some rows, to those labels as they are to be spelled."""


def variants(text: Text) -> list[list[str]]:
    """The spellings of each name that has several."""
    names = names_of(text)
    keys = name_keys(names)
    if keys == names:
        return []
    by_key = defaultdict(list)
    for key, name in zip(keys, names, strict=True):
        by_key[key].append(name)
    return [spellings for spellings in by_key.values() if len(spellings) > 1]


def with_names_joined(frame: pd.DataFrame) -> pd.DataFrame:
    """Learners, datasets and measures, each in its first spelling; and likewise the cases."""
    for role in frame.columns.intersection(["learner", "dataset", "measure"]):
        text = text_of(frame, role)
        if first := {name: spellings[0] for spellings in variants(text) for name in spellings}:
            frame = frame.assign(**{role: renamed(text, [first.get(n, n) for n in names_of(text)])})
    for role in frame.columns.intersection(["case", "split", "instance"]):
        if variants(text_of(frame, role)):
            respell = respelling(frame, role, name_key)
            frame = frame.assign(**{role: respell(text_of(frame, "dataset"), text_of(frame, role))})
    return frame


def respelling(frame: pd.DataFrame, column: str, key: Callable[[str], str]) -> Respell:
    """A label has one spelling on a dataset, unless a run there has two, as the ids `aB`, `Ab`."""
    texts = [text_of(frame, name) for name in ("learner", "dataset", column)]
    rows = groups(texts)[1]
    rows = rows[np.argsort(texts[2].codes[rows], kind="stable")]
    seen = list(zip(*(text[rows].tolist() for text in texts), strict=True))
    in_run = Counter((learner, dataset, key(label)) for learner, dataset, label in seen)
    apart = {(dataset, label) for (_, dataset, label), count in in_run.items() if count > 1}
    apart_anywhere = {label for _, label in apart}
    first = {name_key(label): label for _, _, label in reversed(seen)}
    spellings: dict[tuple[str, str], str] = {}
    for _, dataset, label in seen:
        spelling = label if key(label) in apart_anywhere else first[name_key(label)]
        spellings.setdefault((dataset, key(label)), spelling)

    def spell(dataset: str, label: str) -> str:
        place = dataset, key(label)
        return label if place in apart else spellings.get(place, label)

    return lambda datasets, labels: combined([datasets, labels], lambda names: spell(*names))
