"""Case labels: `3` from one part, `repeat=1, fold=3` from several, whatever their order."""

import re
from collections.abc import Mapping, Sequence

from resultsdb.experiment.design import PARTS, Part, label_parts
from resultsdb.experiment.measures import name_words
from resultsdb.experiment.names import name_key
from resultsdb.ingest.vocabulary import CASE_ROLES, header_key

_WORDS: dict[Part, str] = {
    "fold": "fold split",
    "repeat": "repeat rep repetition run trial execution resample holdout",
    "seed": "seed",
    "instance": "instance question query doc document example item",
}
_PART_BY_WORD = {word: part for part, words in _WORDS.items() for word in words.split()}
_NUMBERED = re.compile(r"([a-z]+)[ _#-]?\d+", re.I)


def part_names(headers: Sequence[str]) -> list[str]:
    """What a label calls each column: its usual part, unless two share it, else its header."""
    usual = [CASE_ROLES.get(header_key(header).removeprefix("key")) for header in headers]
    return [
        part if part and usual.count(part) == 1 else name_key(header) or "index"
        for header, part in zip(headers, usual, strict=True)
    ]


def spell_case(parts: Mapping[str, str]) -> str:
    filled = [name for name in (*PARTS, *sorted(parts.keys() - set(PARTS))) if parts.get(name)]
    if len(filled) == 1:
        return parts[filled[0]]
    return ", ".join(f"{name}={parts[name]}" for name in filled)


def all_folds(split: str) -> str:
    """The label under which the folds of this split's repeat are pooled."""
    parts: dict[str, str] = dict(label_parts(split).items())
    return spell_case(parts | {"fold": "all"}) if split else ""


def bare_part(parts: Mapping[str, Sequence[str]]) -> Part | None:
    """What a label of one value stands for: by that value, as `Fold01`, or by its column."""
    filled = [part for part, labels in parts.items() if "" not in labels] or list(parts)
    if len(filled) != 1:
        return None
    example = max(parts[filled[0]][:2], key=len)
    if "=" in example or ("." in example and filled[0] != "instance"):
        return None
    numbered = filled[0] != "instance" and _NUMBERED.fullmatch(example[:100])
    words = [numbered[1].lower()] if numbered else []
    return next(filter(None, map(_PART_BY_WORD.get, words + name_words(filled[0]))), None)
