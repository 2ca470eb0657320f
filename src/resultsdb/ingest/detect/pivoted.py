"""Tables whose headers each give several names, as `pivot_table` makes from two columns."""

import numpy as np

from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.detect.cases import case_label, score_case_parts
from resultsdb.ingest.detect.named_levels import NAME_ROLES, names_by_role
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import drop_summaries
from resultsdb.names import clean_case_label, listed


def read_pivoted(roles: Roles) -> Reading | None:
    kinds = {tuple(names_by_role(column.name)) for column in roles.free()} - {()}
    if len(kinds) != 1:
        return None
    (across,) = kinds
    if roles.table.columns[-1].name.rpartition("_")[2] == "All":  # margins
        roles.drop(np.arange(roles.table.size) == roles.table.size - 1, "summaries (All)")
    drop_summaries(roles, is_wide=True)
    down = {role: roles.labels(role) for role in NAME_ROLES if role not in across}
    parts = score_case_parts(roles, list(down.values()))
    blocks: list[Block] = []
    for column in roles.free():
        if header := names_by_role(column.name):
            roles.use("value", [column])
            learner, dataset, measure = (
                down[role] if role in down else roles.constant(header.pop(role))
                for role in NAME_ROLES
            )
            splits = {role: roles.constant(clean_case_label(n)) for role, n in header.items()}
            key = learner, dataset, case_label(roles, parts | splits), measure
            blocks.append(ScoreBlock(column.name, *key, roles.numbers(column)))
    return Reading(f"a column for each {listed(across)}", blocks)
