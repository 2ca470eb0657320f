"""Tables whose headers each give two names, as `pivot_table` makes from two columns."""

import numpy as np

from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.layouts.cases import case_label, score_case_parts
from resultsdb.ingest.layouts.compound_headers import names_by_role
from resultsdb.ingest.layouts.roles import Roles
from resultsdb.ingest.layouts.rows import drop_summaries

_ROLES = ("learner", "dataset", "measure")


def read_pivoted(roles: Roles) -> Reading | None:
    across = {role for column in roles.free() for role in names_by_role(column.name)}
    if len(across) != 2:
        return None
    if roles.table.columns[-1].name == "All":  # margins
        roles.drop(np.arange(roles.table.size) == roles.table.size - 1, "summaries (All)")
    drop_summaries(roles, is_wide=True)
    (down,) = set(_ROLES) - across
    rows = {down: roles.labels(down)}
    case = case_label(roles, score_case_parts(roles, [rows[down]]))
    blocks: list[Block] = []
    for column in roles.free():
        if header := names_by_role(column.name):
            roles.use("value", [column])
            names = rows | {role: roles.constant(name) for role, name in header.items()}
            learner, dataset, measure = map(names.__getitem__, _ROLES)
            blocks.append(
                ScoreBlock(column.name, learner, dataset, case, measure, roles.numbers(column))
            )
    return Reading(f"a column for each {' and '.join(r for r in _ROLES if r in across)}", blocks)
