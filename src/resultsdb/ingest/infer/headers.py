"""Headers of a wide table that say two things: `svm_acc`, `f1_rf`, `SVM mean` beside `SVM std`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import digits
from typing import NamedTuple

from resultsdb.experiment.measures import SPREADS, describe
from resultsdb.experiment.names import name_key
from resultsdb.ingest.vocabulary import CASE_ROLES, is_measure

_JOINT = re.compile(r"[\s_~/:.-]++(?!\(.*\).)")  # a bracket in the middle goes with the name
# The words by which a header may differ from the name that it is about, by their kind.
_MARKS = {
    "mean": "mean|avg|average",
    "test": "test|testing",
    "spread": "|".join([r"std[ _.]?(?:err(?:or)?|dev)", *sorted(SPREADS - {"iqr", "variance"})]),
    "extreme": "median|min|max",
    "other": r"count|iqr|variance|rank|(?:ci[ _.]?)?(?:lower|upper|lo|hi|lb|ub)"
    r"|train|training|val|valid|validation|dev",
}
_MARKED = [
    (kind, re.compile(pattern, re.I))
    for kind, words in _MARKS.items()
    for pattern in (
        rf"(?P<stem>.*?[^\s_.(-])[\s_.(-]+(?P<word>{words})\.?\)?",
        rf"(?P<word>{words})[\s_.-]+(?P<stem>.+)",
    )
]
# pandas and R number a header that comes again.
_BARE_SPREAD = re.compile(r"(±|\+/?-|std|stdev|sd)(\.+\d+)?", re.I)
_DIGITS, _WORD = re.compile(r"\d+"), re.compile(r"^(\D.*[\W_])?[^\W\d_]{3,}(?![^\W_])")
_LONGEST = 200
_CASE = "|".join(sorted(CASE_ROLES, key=len, reverse=True))
_NUMBERED = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?P<stem>)(?P<word>{_CASE})?[ _#.=-]*(?P<label>\d+)(?:\.0)?",
        rf"(?P<stem>.+?)[ _.(-]+(?P<word>{_CASE})[ _#.=-]*(?P<label>\d+)\)?",
        rf"(?P<word>{_CASE})[ _#.=-]*(?P<label>\d+)[ _.-]+(?P<stem>.+)",
        r"(?P<stem>.+?)(?P<word>)[ _.-](?P<label>\d+)",
    )
]


@dataclass(frozen=True)
class Numbered:
    """`acc_fold3` is the stem `acc` and the part `fold` with the label `3`."""

    stem: str
    part: str
    label: str
    is_spelled: bool
    """Whether the header names the part."""


@lru_cache(maxsize=4096)
def numbered(header: str) -> Numbered | None:
    matches = (pattern.fullmatch(header) for pattern in _NUMBERED if len(header) <= _LONGEST)
    match = next(filter(None, matches), None)
    if not match:
        return None
    stem, word = match["stem"], (match["word"] or "").lower()
    if stem and not word and not is_measure(stem):
        return None
    return Numbered(stem, CASE_ROLES[word or "fold"], match["label"], bool(word))


def count_up(numerals: Collection[str]) -> bool:
    """Whether they are the numbers from 0 or 1 on, in any order."""
    numbers = {int(numeral[:9]) for numeral in numerals}
    return min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)


def differ_in_words(labels: Sequence[str]) -> bool:
    """As `random` and `scaffold` do, unlike `1st` and `2nd`, or `run1`, `run2` and `run2_again`."""
    kinds = Counter(_DIGITS.sub("", label) for label in labels)
    worded = sum(bool(_WORD.search(label)) for label in labels)
    return 2 * worded >= len(labels) >= 2 * max(kinds.values(), default=1)


def running_stem(names: Sequence[str]) -> str | None:
    """What stands before the number in `L1`, `L2`, `L3`. None unless each is one above the last."""
    stems = {name.rstrip(digits) for name in names}
    if len(stems) != 1 or len(names) < 3 or stems & set(names):
        return None
    stem = stems.pop()
    numbers = [int(name.removeprefix(stem)[:9]) for name in names]
    return stem if numbers == list(range(numbers[0], numbers[0] + len(names))) else None


def are_cases(headers: Sequence[str]) -> bool | None:
    """Whether the columns are folds or runs. None where they may be, as `acc_1, acc_2, acc_3`."""
    cases = {header: number for header in headers if (number := numbered(header))}
    stems = {case.stem for case in cases.values()}
    are_spelled = all(case.is_spelled for case in cases.values())
    if len(cases) < max(2 * len(stems), len(headers) / (2 if are_spelled or any(stems) else 1)):
        return False
    if are_spelled:
        return True
    # Bare numbers may be the ids of datasets, unless they count up from the start.
    numbers = {case.label for case in cases.values()}
    if not count_up(numbers):
        return False
    if not any(stems):
        return True
    is_own_measure = any(describe(header).direction for header in cases)  # as `BLEU-2`
    return False if is_own_measure or len(numbers) < 3 else None


class _Marked(NamedTuple):
    stem: str
    kind: str = ""
    word: str = ""


@lru_cache(maxsize=4096)
def _marked(header: str) -> _Marked:
    for kind, pattern in _MARKED if len(header) <= _LONGEST else ():
        if match := pattern.fullmatch(header):
            return _Marked(match["stem"], kind, match["word"].lower())
    return _Marked(header)


@lru_cache(maxsize=16)  # the files of a folder mostly share their headers
def without_companions(headers: tuple[str, ...]) -> dict[str, str]:
    """The name in each header, but for those that only go with another, as `svm_std` with `svm`.

    `SE-ResNet` beside `ResNet` is a learner, and so is one `svm_rank` beside `svm`, unless `rf`
    has the like.
    """
    marked = {header: _marked(header) for header in headers}
    mains = {name_key(m.stem): m.kind for m in marked.values() if m.kind in ("", "mean", "test")}
    mains |= {name_key(header): "" for header in headers if name_key(header) not in mains}
    beside = {h: m for h, m in marked.items() if m.kind in ("spread", "extreme", "other")}
    beside = {header: m for header, m in beside.items() if name_key(m.stem) in mains}
    counts = Counter(m.word for m in beside.values())
    with_spread = {m.stem for m in beside.values() if m.kind == "spread"}
    companions = set()
    for header, (stem, kind, word) in beside.items():
        is_suffixed = header.startswith(stem) and (kind == "spread" or mains[name_key(stem)])
        if (counts[word] > 1 or is_suffixed) and (kind != "extreme" or stem in with_spread):
            companions.add(header)
    stems = {name_key(marked[header].stem) for header in companions}
    bare = list(filter(_BARE_SPREAD.fullmatch, headers))
    companions.update(header for header in bare if len(bare) > 1 or header.lower() != "sd")
    return {
        header: stem if kind in ("mean", "test") and name_key(stem) in stems else header
        for header, (stem, kind, _) in marked.items()
        if header not in companions
    }


def restates(header: str, headers: Iterable[str]) -> bool:
    """Whether it is the median, least or greatest of something whose mean is there too."""
    stem, kind, _ = _marked(header)
    return kind == "extreme" and (stem, "mean") in (_marked(other)[:2] for other in headers)


def names_and_measures(headers: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The name and the measure in each header, if all or most have both."""
    for measure_first in (False, True):
        halves = [_halves(header, measure_first) for header in headers]
        known = [next(filter(_has_measure, cuts), None) for cuts in halves]
        names = {pair[0] for pair in known if pair}
        # A measure that the catalogue lacks is told by the name beside it.
        told = [
            pair or next((half for half in reversed(cuts) if half[0] in names), None)
            for pair, cuts in zip(known, halves, strict=True)
        ]
        pairs = {header: pair for header, pair in zip(headers, told, strict=True) if pair}
        if len(pairs) < min(len(headers), max(len(headers) / 2, 4)) or len(names) < 2:
            continue
        measures = {name_key(measure) for _, measure in pairs.values()}
        is_full = len(pairs) >= len(names) * len(measures) * (0.75 if len(pairs) > 8 else 1)
        # `focal_loss` and `hinge_loss` are learners.
        are_losses = all(measure.endswith("loss") for measure in measures)
        if (is_full or (all(known) and len(pairs) > len(names))) and not are_losses:
            return pairs
    return {}


def _halves(header: str, measure_first: bool) -> list[tuple[str, str]]:
    """Longest measure first, so that `svm_balanced_accuracy` is of `svm`."""
    if len(header) > _LONGEST or (describe(header).kind != "cost" and describe(header).direction):
        return []
    cuts = [(header[: joint.start()], header[joint.end() :]) for joint in _JOINT.finditer(header)]
    halves = [(name, measure) for measure, name in reversed(cuts)] if measure_first else cuts
    return [half for half in halves if all(half)]


def _has_measure(half: tuple[str, str]) -> bool:
    spec = describe(half[1])
    return bool(spec.direction) and spec.kind != "cost"
