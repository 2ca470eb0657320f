"""Headers of several named levels, as one text: `dataset=iris, learner=svm`."""

import re
from collections.abc import Sequence

from resultsdb.ingest.detect.vocabulary import CASE_ROLES, ROLES, header_key, is_measure

NAME_ROLES = ("learner", "dataset", "measure")
_SPLIT_ROLES = ("repeat", "seed", "fold")
_ROLE_BY_KEY = {key: role for role in NAME_ROLES for keys in ROLES[role] for key in keys} | {
    key: role for key, role in CASE_ROLES.items() if role in _SPLIT_ROLES
}
_ROLE_MARK = re.compile(f"(?:^|, )({'|'.join(NAME_ROLES + _SPLIT_ROLES)})=")


def roles_of_levels(levels: Sequence[str]) -> list[str]:
    """What the levels of a header hold, if there are several and their names all say so."""
    roles = [_ROLE_BY_KEY.get(header_key(level), "") for level in levels]
    return roles if all(roles) and len(levels) == len(set(roles)) > 1 else []


def header_of_levels(levels: Sequence[str], parts: Sequence[str]) -> str:
    """Where the levels' names do not say what they hold, the parts are joined: `iris_svm`."""
    # pandas leaves the level of several `values` unnamed.
    is_split = any(_ROLE_BY_KEY.get(header_key(level)) in _SPLIT_ROLES for level in levels)
    if (is_split or len(levels) > 2) and not levels[0] and is_measure(parts[0]):
        levels = ["measure", *levels[1:]]
    if (roles := roles_of_levels(levels)) and all(parts):
        return ", ".join(map("{}={}".format, roles, parts))
    return "_".join(filter(None, parts))


def names_by_role(header: str) -> dict[str, str]:
    """The reverse of `header_of_levels`. Empty for any other header."""
    before, *marked = _ROLE_MARK.split(header)
    names = dict(zip(marked[::2], marked[1::2], strict=True))
    return names if len(names) > 1 and not before else {}
