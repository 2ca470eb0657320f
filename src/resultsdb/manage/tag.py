"""Setting tags, from KEY=VALUE pairs and from the parts of names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from resultsdb.errors import ResultsError
from resultsdb.experiment.credentials import masked
from resultsdb.experiment.names import clean_name, counted, listed, name_key
from resultsdb.ingest.limits import storable
from resultsdb.ingest.load.statements import record_tags
from resultsdb.ranking.selection import matching
from resultsdb.store import catalogue
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.tags import OWNERS, Tagged, write_tags
from resultsdb.tabular.rows import Rows

Tags = dict[int, dict[str, str]]
"""By id. An empty value removes the tag."""

_PART = re.compile(r"(\{[^{}]*\}|\*)")


def set_tags(
    store: Store,
    study: Study,
    kind: Tagged,
    chosen: Sequence[str],
    stated: dict[str, str],
    pattern: str | None,
) -> tuple[Rows, bool]:
    """The `stated` tags, and the parts of the names. Also returns whether any changed."""
    names = matching(catalogue.names(store, OWNERS[kind], study), chosen, kind)
    parts: Tags = {owner: {} for owner in names}
    notes: list[str] = []
    if pattern:
        parts, notes = _from_names(pattern, names, kind)
    wanted = {owner: tags | stated for owner, tags in parts.items()}
    record_tags(store, kind, wanted)
    changed = write_tags(store, study, kind, wanted)
    rows = [(names[i], k, v or None) for i, tags in wanted.items() for k, v in tags.items()]
    done = f"Changed the tags of {counted(len(wanted), kind)}."
    notes.insert(0, done if changed else "The tags were already so.")
    return Rows((kind, "key", "value"), rows, notes=notes), changed


def parse_pairs(pairs: Sequence[Any]) -> dict[str, str]:
    """From KEY=VALUE texts and from mappings, in which None is the empty value."""
    tags = {}
    for pair in pairs:
        if isinstance(pair, Mapping):
            items = [(str(key), "" if value is None else str(value)) for key, value in pair.items()]
        else:
            key, equals, value = str(pair).partition("=")
            if not equals:
                raise ResultsError(f"A tag is KEY=VALUE, not {pair}. {pair}= would remove one.")
            items = [(key, value)]
        for key, value in items:
            tags[name_key(key)] = _checked_key(key), masked(clean_name(storable(value)), key)
    return dict(tags.values())


def _checked_key(text: str) -> str:
    key = clean_name(text)
    if not key or "=" in key:
        raise ResultsError(f"{text!r} cannot be a tag's key. Give it a name without =.")
    return storable(key)


def _from_names(pattern: str, names: Mapping[int, str], kind: Tagged) -> tuple[Tags, list[str]]:
    """From the left, each part takes as little of the name as it can."""
    pieces = _PART.split(clean_name(pattern))
    texts, parts = pieces[::2], pieces[1::2]
    keys = [_checked_key(part[1:-1]) for part in parts if part != "*"]
    is_sound = all(texts[1:-1]) and not set("{}") & set("".join(texts))
    if not (keys and is_sound and len(set(map(name_key, keys))) == len(keys)):
        raise ResultsError(
            f"--pattern {pattern} needs each key once, in braces, with text between the keys: "
            "'{preprocessor}_{algorithm}'."
        )

    def split(lazy: str) -> dict[int, tuple[str, ...]]:
        groups = [f".*{lazy}" if part == "*" else f"(.+{lazy})" for part in parts]
        joined = "".join(
            re.escape(t) + group for t, group in zip(texts, [*groups, ""], strict=True)
        )
        fits = re.compile(joined, re.DOTALL | re.IGNORECASE).fullmatch
        matches = {owner: fits(name) for owner, name in names.items()}
        return {owner: match.groups() for owner, match in matches.items() if match}

    shortest, longest = split("?"), split("")
    if not shortest:
        raise ResultsError(
            f"--pattern {pattern} fits no {kind}, such as {listed(names.values(), 3)}. "
            "It must match the whole name."
        )
    tags = {
        i: dict(zip(keys, map(clean_name, values), strict=True)) for i, values in shortest.items()
    }
    notes = []
    if unfit := [name for owner, name in names.items() if owner not in shortest]:
        notes.append(f"Left as they were, since the pattern does not fit: {listed(unfit, 12)}.")
    if unclear := [owner for owner in shortest if shortest[owner] != longest[owner]]:
        example = ", ".join(f"{key}={value}" for key, value in tags[unclear[0]].items())
        notes.append(
            f"{listed(names[i] for i in unclear)} could be split in several ways. Each part "
            f"takes as little as it can, from the left, so {names[unclear[0]]} has {example}."
        )
    return tags, notes
