"""A dataset's definition: its version, revision, horizon or fingerprint, as its tool states it.

Results under two definitions never pair. A key that only one of them states is no difference.
"""

from collections import defaultdict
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
    earlier: dict[str, list[Defined]] = defaultdict(list)
    for statement in statements:
        results, name, definition = statement
        dataset = spellings.setdefault(name_key(name), name)
        known = definitions.setdefault(dataset, {})
        if keys := [key for key, value in definition.items() if known.get(key, value) != value]:
            first = next(other for other in earlier[dataset] if keys[0] in other.definition)
            differences = (_difference(key, definition[key], known[key]) for key in keys)
            pairing = "" if any(DOCUMENTS in key for key in keys) else _PAIRING
            raise Doubt(
                f"{results} and {first.results} are unpaired, as they mean different "
                f"tasks by {dataset}: {listed(differences, most=4)}.{pairing}",
                [{"unlike_tasks": "separate"}],
                "Or else leave one out.",
            )
        known.update(definition)
        earlier[dataset].append(statement)
    return definitions


def _difference(key: str, value: str, other: str) -> str:
    if DOCUMENTS in key:
        return "different documents under the same ids"
    return f"{key} {value} against {other}"
