"""What a set of names is likely to be, by their header and by the names themselves.

This only orders advice. Nothing is stored on the strength of it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from resultsdb.experiment.measures import describe, name_words, word_set
from resultsdb.ingest.infer.headers import running_stem
from resultsdb.ingest.infer.plan import NAME_ROLES, Plan, Role
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    ROLES,
    header_key,
    is_average,
    is_id,
    is_size,
    is_usual_learner,
    is_worded_like_measure,
    looks_like_setting,
)

SURE, LIKELY, FAINT = 3.0, 1.5, 0.75
"""What a piece of evidence counts for."""
COMPOUND = 0.5
"""What speaks against a name made of several columns."""
# Beside the usual headers. A long one also stands for the words that start with it, as `Methode`.
_HINTS: dict[Role, str] = {
    "learner": "algorit metod optimi detector encoder codec variant llm experiment setup "
    "config hidden weight loss criterion",
    "dataset": "daten game domain func function horizon predlen dim noise corruption severity lang "
    "language class category series target site region cohort scenario attack",
    "measure": "indicator criterion statistic",
    "case": "randomstate",
    "instance": "sample question query subject patient image sentence",
}
_USUAL = {
    "learner": ROLES["learner"],
    "dataset": ROLES["dataset"],
    "measure": ROLES["measure"][:-1],
    "case": [[word for word, part in CASE_ROLES.items() if part != "instance"]],
    "instance": ROLES["instance"][:2],
}
_HEADERS = {role: word_set(hints).union(*_USUAL[role]) for role, hints in _HINTS.items()}
_LONG_HINT = 5
_USUAL_DATASET = re.compile(
    r"iris|wine|adult|digits|diabetes|\w*mnist|cifar\d*|svhn|imagenet\w*|coco|cora|citeseer|pubmed"
    r"|imdb|ett[hm]\d|mmlu|gsm8k|hellaswag|squad|humaneval|sphere|ackley|rastrigin|cartpole|english"
)
_NUMBERED_FILE = re.compile(r"\d(\.[a-z]{2,4})+$", re.I)
_MOST_NAMES = 50
_SENTENCE = 7  # words


Evidence = Iterator[tuple[Role, float]]


class Key(NamedTuple):
    """Some of the names in a column, and the role that a reading gives them."""

    role: Role
    header: str
    names: Sequence[str]

    @property
    def regret(self) -> float:
        by_role = regrets(self.header, self.names)
        *_, of_cases = by_role.values()
        return by_role.get(self.role, of_cases)


def keys_of(plan: Plan) -> list[Key]:
    """But for the instances of predictions, which may have any names."""
    columns = plan.of("learner", "dataset", "measure", "case")
    texts = {column: plan.table.text(column) for column in columns}
    return [
        Key(plan.uses[column].role, column.name, text.categories[:_MOST_NAMES].tolist())
        for column, text in texts.items()
    ]


def regrets(header: str, names: Sequence[str]) -> dict[Role, float]:
    """How much less likely each role is than the likeliest. The last is `case` or `instance`."""
    names = [name for name in names[:_MOST_NAMES] if name.strip()]
    points = dict.fromkeys(_HINTS, 0.0)
    for role, weight in chain(by_header := list(_by_header(header)), _by_names(names)):
        points[role] += weight
    as_case, as_instance = points.pop("case"), points.pop("instance")
    are_numbers = bool(names) and all(map(str.isdecimal, names))
    if are_numbers and not by_header:
        as_case += _counting_up(list(map(int, names)))
    # Pooling as cases may give a wrong test, where keeping apart only gives more tests.
    otherwise = -FAINT if are_numbers else -SURE
    points["instance" if as_instance else "case"] = as_case + as_instance or otherwise
    return {role: max(points.values()) - points[role] for role in points}


def compound_regret(roles: Sequence[Role]) -> float:
    """For the names that would be made of several columns, given each key column's role."""
    return COMPOUND * sum(roles.count(role) > 1 for role in NAME_ROLES)


def hinted(header: str) -> list[Role]:
    """The roles that a word of this header speaks of."""
    words = [header_key(header), *name_words(header)]
    stems = {word[:end] for word in words for end in range(_LONG_HINT, len(word))}
    stems.update(words, (word.removesuffix("s") for word in words))
    return [role for role, hints in _HEADERS.items() if stems & hints]


def _by_header(header: str) -> Evidence:
    roles, key = hinted(header), header_key(header)
    if "instance" in roles and not (is_id(header) or key.endswith(("name", "file"))):
        roles.remove("instance")  # as in `image_size`
    if usual := [role for role, keys in _HEADERS.items() if {key, key.removesuffix("s")} & keys]:
        yield from ((role, SURE) for role in usual)
    elif roles:  # words of several roles say nothing, except that the numbers do not tell
        yield roles[0], LIKELY if len(roles) == 1 else 0
    elif header and is_id(header):
        yield "instance", LIKELY
    elif is_size(header):
        yield "dataset", SURE
    elif looks_like_setting(header) or (len(header) == 1 and header.isalpha()):
        yield "learner", SURE


def _by_names(names: list[str]) -> Evidence:
    def share(test: Callable[[str], object]) -> float:
        return sum(map(bool, map(test, names))) / max(len(names), 1)

    def some(test: Callable[[str], object]) -> float:
        """A few well-known names speak for the rest."""
        return min(1, 3 * share(lambda name: any(map(test, [name, *name_words(name)]))))

    yield "learner", SURE * some(is_usual_learner)
    yield "dataset", SURE * some(_USUAL_DATASET.fullmatch)
    yield "measure", SURE * share(_is_known_measure) + LIKELY * share(is_worded_like_measure)
    yield "measure", -SURE * any(map(is_average, names))  # measures have no mean
    yield "instance", 2 * SURE * share(_names_an_instance)
    if (stem := running_stem(names)) and hinted(stem):  # `run 1` and `task 1` say what they are
        yield from ((role, SURE) for role in hinted(stem))
    elif stem:
        yield "learner", -SURE
        yield "measure", -SURE
    elif share(is_number) == 1 > share(str.isdecimal):
        yield "learner", FAINT  # as a setting


def _counting_up(numbers: list[int]) -> float:
    """Folds and runs count from 0 or 1, though so do a setting's two levels."""
    if min(numbers) > 1 or max(numbers) - min(numbers) >= len(set(numbers)):
        return 0
    return SURE if len(set(numbers)) > 2 else FAINT


def _names_an_instance(name: str) -> bool:
    """As a numbered file does, or a sentence."""
    return bool(_NUMBERED_FILE.search(name)) or len(name.split()) > _SENTENCE


def _is_known_measure(name: str) -> bool:
    return bool(describe(name).direction)
