"""Headers of a wide table that say two things: `svm_acc`, `f1_rf`, `SVM mean` beside `SVM std`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from resultsdb.experiment.measures import SPREADS, describe
from resultsdb.experiment.names import name_key
from resultsdb.ingest.vocabulary import CASE_ROLES, is_measure, may_be_fact

_JOINT = re.compile(r"[\s_~/:.-]+")
_AFTER_OR_BEFORE = r"(.*?[^\s_.(-])[\s_.(-]+(?:{0})\.?\)?|(?:{0})[\s_.-]+(.+)"
_SPREAD_WORDS = "|".join([r"std[ _.]?(?:err(?:or)?|dev)", *sorted(SPREADS), "count"])
_SPREAD = re.compile(_AFTER_OR_BEFORE.format(_SPREAD_WORDS), re.I)
_MEAN = re.compile(_AFTER_OR_BEFORE.format("mean|avg|average"), re.I)
_OTHER_AGGREGATE = re.compile(_AFTER_OR_BEFORE.format("median|min|max"), re.I)
_COMPANION = re.compile(r"(.+?)[\s_.(-]+((?:ci[ _.]?)?(?:lower|upper|lo|hi|lb|ub)|rank)\)?", re.I)
_OF_TEST = re.compile(_AFTER_OR_BEFORE.format("test|testing"), re.I)
_OF_OTHER_SET = re.compile(_AFTER_OR_BEFORE.format("train|training|val|valid|validation|dev"), re.I)
# pandas and R number a header that comes again.
_BARE_SPREAD = re.compile(r"(±|\+/?-|std|stdev|sd)(\.+\d+)?", re.I)
_ALSO_METHODS = ("count", "iqr", "variance")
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
    numbers = {int(case.label) for case in cases.values()}
    if min(numbers) > 1 or max(numbers) - min(numbers) >= len(numbers):
        return False
    if not any(stems):
        return True
    if all(f".{case.label}" in header for header, case in cases.items()):  # as R numbers them
        return None if stems.intersection(headers) else True
    is_own_measure = any(describe(header).direction for header in cases)  # as `BLEU-2`
    return False if is_own_measure or len(numbers) < 3 else None


def is_mean(header: str) -> bool:
    return bool(_stem(_MEAN, header))


def is_cost_of(header: str, headers: Sequence[str]) -> bool:
    """As `svm_time` beside `svm` or `svm_acc`."""
    words = {word for word in _JOINT.split(header) if not may_be_fact(word)}
    others = (other for other in headers if not may_be_fact(other))
    return describe(header).kind == "cost" and any(words <= set(_JOINT.split(h)) for h in others)


@lru_cache(maxsize=16)  # the files of a folder mostly share their headers
def without_spreads(headers: tuple[str, ...]) -> dict[str, str]:
    """The name in each header, but for those that give the spread of another."""
    means = {header: _stem(_MEAN, header) or header for header in headers}
    stems = {name_key(stem) for stem in means.values()}
    averaged = {name_key(stem) for header, stem in means.items() if stem != header}
    patterns = _MEAN, _SPREAD, _OTHER_AGGREGATE
    all_aggregate = all(any(_stem(kind, header) for kind in patterns) for header in headers)
    spreads = {}
    for header in headers:
        stem = _stem(_SPREAD, header)
        # `SE-ResNet` beside `ResNet` is a learner, and so is `nb_count` beside `nb`.
        if header.startswith(stem):
            beside = averaged if header.lower().endswith(_ALSO_METHODS) else stems
        else:
            beside = averaged if all_aggregate else set()
        if stem and name_key(stem) in beside:
            spreads[header] = name_key(stem)
    # One `svm_rank` beside `svm` is a learner, but not if `rf` has the like.
    matches = (_COMPANION.fullmatch(header) for header in headers if len(header) <= _LONGEST)
    companions = {m[0]: name_key(m[1]) for m in matches if m and name_key(m[1]) in stems}
    spreads |= companions if len(companions) > 1 else {}
    bare = [header for header in headers if _BARE_SPREAD.fullmatch(header)]
    spreads |= {header: "" for header in bare if len(bare) > 1 or header.lower() != "sd"}
    has_spread = set(spreads.values())
    summed_up = averaged & has_spread
    return {
        header: stem if name_key(stem) in has_spread else header
        for header, stem in means.items()
        if header not in spreads and name_key(_stem(_OTHER_AGGREGATE, header)) not in summed_up
    }


def of_test_set(names: Sequence[str]) -> dict[str, str | None]:
    """`svm_test` beside `svm_train` is of `svm`, and the other is of no learner."""
    tested = {_stem(_OF_TEST, name) or name for name in names}
    others = {name: stem for name in names if (stem := _stem(_OF_OTHER_SET, name)) in tested}
    stems = set(others.values())
    if len(stems) < min(2, len(names) - len(others)):
        return {}
    return {n: stem for n in names if (stem := _stem(_OF_TEST, n)) in stems} | dict.fromkeys(others)


def restated(headers: Sequence[str]) -> tuple[str, str] | None:
    """A mean and its median, least or greatest, where every header is one of these."""
    means = {_stem(_MEAN, header): header for header in headers if _stem(_MEAN, header)}
    others = [header for header in headers if header not in means.values()]
    if others and {_stem(_OTHER_AGGREGATE, header) for header in others} == set(means):
        return means[_stem(_OTHER_AGGREGATE, others[0])], others[0]
    return None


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


@lru_cache(maxsize=4096)
def _stem(pattern: re.Pattern[str], header: str) -> str:
    match = pattern.fullmatch(header) if len(header) <= _LONGEST else None
    return match[1] or match[2] if match else ""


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
