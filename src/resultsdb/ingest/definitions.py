"""A dataset's definition: its version, revision, horizon or fingerprint, as its tool states it.

Results under two definitions never pair. A key that only one of them states is no difference.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.doubt import Doubt

Definition = Mapping[str, str]
DOCUMENTS = "documents_"
"""Starts a key that ends in a digest of the instances' ids. Its value is one of their content."""
# It is not among the printed commands, since only the user can know that it is right.
_PAIRING = " If that changes no score, pass --unlike-tasks pair."


class Defined(NamedTuple):
    results: str
    """Whose they are, for a message."""
    dataset: str
    definition: Definition


def agreed(statements: Iterable[Defined]) -> dict[str, dict[str, str]]:
    """All that is stated of each dataset. Refuses two statements that differ."""
    definitions: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    first: dict[tuple[str, str], str] = {}
    for results, name, definition in statements:
        dataset = spellings.setdefault(name_key(name), name)
        known = definitions.setdefault(dataset, {})
        for key, value in definition.items():
            known.setdefault(key, value)
            first.setdefault((dataset, key), results)
        if keys := [key for key, value in definition.items() if known[key] != value]:
            differences = (_difference(key, definition[key], known[key]) for key in keys)
            pairing = "" if any(DOCUMENTS in key for key in keys) else _PAIRING
            raise Doubt(
                f"{results} and {first[dataset, keys[0]]} are unpaired, as they mean different "
                f"tasks by {dataset}: {listed(differences, most=4)}.{pairing}",
                [{"unlike_tasks": "separate"}],
                "Or else leave one out.",
            )
    return definitions


def _difference(key: str, value: str, other: str) -> str:
    if DOCUMENTS in key:
        return "different documents under the same ids"
    return f"{key} {value} against {other}"
