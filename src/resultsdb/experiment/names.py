"""How names are spelled, matched and mentioned."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_WHOLE_NUMBER_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_LITERAL = re.compile(r"(\[)|\\([*?])")


def clean_name(text: str) -> str:
    """The spelling that is stored."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: str) -> str:
    """What two spellings of one name have in common. A pasted no-break space is a space."""
    return unicodedata.normalize("NFC", name.strip().casefold().replace("\xa0", " "))


def name_keys(names: list[str]) -> list[str]:
    """Each name's key. A million ids are mostly plain numbers, which are their own."""
    return names if are_numerals(names) else list(map(name_key, names))


def are_numerals(names: Sequence[str]) -> bool:
    """Whether all are plain digits, with nothing to clean, fold or parse."""
    digits = "".join(names)
    return digits.isascii() and digits.isdecimal() and all(names)


def matching(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names that any pattern picks: as an exact name if there is one, else as a glob.

    Only `*` and `?` are wildcards, and not after a backslash. Brackets are common in names.
    """
    keys = [name_key(name) for name in names]
    known = set(keys)
    picked: set[str] = set()
    for pattern in map(name_key, patterns):
        glob = _LITERAL.sub(r"[\1\2]", pattern)
        picked.update([pattern] if pattern in known else (k for k in known if fnmatchcase(k, glob)))
    return [name for name, key in zip(names, keys, strict=True) if key in picked]


def as_pattern(name: str) -> str:
    """The glob that picks this name and no other."""
    return re.sub(r"[*?]", r"\\\g<0>", name)


def unmatched(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The patterns that pick none of the names."""
    known = set(map(name_key, names))
    return [p for p in patterns if name_key(p) not in known and not matching([p], names)]


def clean_case_label(text: str) -> str:
    """Like `clean_name`, but fold `3.0` is fold `3`: pandas writes one for the other."""
    label = clean_name(text)
    whole = label.endswith("0") and _WHOLE_NUMBER_WITH_POINT.fullmatch(label)
    return whole[1] if whole else label


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 learner`, `1,200 learners`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, cut short with a count when there are many."""
    every = list(names)
    shown = every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1:,} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)
