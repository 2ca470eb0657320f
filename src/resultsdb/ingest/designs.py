"""Each dataset's design, from its case labels and what its table says about them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from resultsdb.design import Design, Part
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.labels import Floats, groups
from resultsdb.measures import name_words
from resultsdb.names import name_key

_WORDS: dict[Part, str] = {
    "fold": "fold split",
    "repeat": "repeat rep repetition run trial execution",
    "seed": "seed",
    "instance": "instance question query doc document example item",
}
_PART_BY_WORD = {word: part for part, words in _WORDS.items() for word in words.split()}
_NAMED = re.compile(r"(?:^|, )([^=,]+)=")
_NUMBERED = re.compile(r"(?<![a-z])(fold|repeat|rep|run|seed)[ _#-]?(\d+)", re.I)


def part_named(name: str) -> Part | None:
    """The part that a header such as `cv_fold` stands for."""
    return next(filter(None, map(_PART_BY_WORD.get, name_words(name))), None)


def designs_of(
    dataset: Labels, case: Labels, stated: Design, ratios: Mapping[str, float]
) -> dict[str, Design]:
    """By the dataset's `name_key`. `stated.bare` is the part of labels that do not name theirs."""
    # An instance's own name may be anything, `run-3` included.
    found = [n for n in case.names if "=" in n or not (n.isdecimal() or stated.bare == "instance")]
    named = {label: dict(_parts(label)) for label in found}
    folds = {parts["fold"] for parts in named.values() if "fold" in parts}
    kinds = {label: frozenset(parts) for label, parts in named.items() if parts or not label}
    on_dataset: list[set[frozenset[Part] | None]] = [set() for _ in dataset.names]
    if len(every := set(map(kinds.get, case.names))) == 1:
        on_dataset = [every] * len(dataset.names)
    else:
        for row in groups([dataset, case])[1].tolist():
            on_dataset[dataset.codes[row]].add(kinds.get(case.names[case.codes[row]]))
    is_spelled_out = any("fold" in parts and "fold=" not in n for n, parts in named.items())
    designs = {}
    for name, own in zip(dataset.names, on_dataset, strict=True):
        bare = stated.bare if None in own else None
        parts = frozenset([bare] if bare else []).union(*filter(None, own))
        design = replace(stated, parts=parts, bare=bare)
        if is_spelled_out and len(parts) == 1:
            design = replace(design, bare="fold")
        elif is_spelled_out:
            design = replace(design, folds=stated.folds or len(folds))
        if not stated.test_train_ratio and parts & {"fold", "repeat"}:
            design = replace(design, test_train_ratio=ratios.get(name))
        if design != Design():
            designs[name_key(name)] = design
    return designs


def size_ratios(dataset: Labels, train: Floats, test: Floats) -> dict[str, float]:
    """Test size over training size, by dataset, summed over its rows as Weka does."""
    known = (train > 0) & (test > 0) & np.isfinite(train + test)
    trained, tested = (np.bincount(dataset.codes, np.where(known, n, 0)) for n in (train, test))
    totals = zip(dataset.names, tested.tolist(), trained.tolist(), strict=False)
    return {name: round(of_test / of_train, 12) for name, of_test, of_train in totals if of_train}


def _parts(label: str) -> Iterator[tuple[Part, str]]:
    """Of `repeat=1, fold=3`, caret's `Fold3.Rep1` and tidymodels' `id=Repeat1, id2=Fold3`."""
    _, *pieces = _NAMED.split(label)
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        if part := "repeat" if name == "iteration" else part_named(name):
            yield part, value
    for word, number in _NUMBERED.findall(label):
        yield _PART_BY_WORD[word.lower()], number
