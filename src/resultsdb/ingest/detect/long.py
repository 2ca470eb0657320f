"""One row for each run and case: with a column for each measure, or a measure and a value."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.cases import case_columns, case_label, score_case_parts
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import drop_summaries, failed_rows, partition
from resultsdb.ingest.detect.vocabulary import (
    CASE_ROLES,
    header_key,
    is_generic_measure,
    is_measure,
    is_unnamed,
    looks_like_setting,
)
from resultsdb.ingest.labels import Mask, combine, where
from resultsdb.measures import describe
from resultsdb.names import matching, name_key

_BITS = frozenset(["4", "8", "16", "32", "64", "bf16", "fp16", "fp32", "16-mixed", "bf16-mixed"])


@dataclass(frozen=True)
class _Runs:
    """What the score columns of a long table share."""

    roles: Roles
    learner: Labels
    dataset: Labels
    case: Labels
    partition: Labels | None
    failed: Mask | None

    @classmethod
    def of(cls, roles: Roles, *within: Labels) -> "_Runs":
        part = partition(roles)
        learner, dataset = roles.labels("learner"), roles.labels("dataset")
        run = [learner, dataset, *within, *([part] if part else [])]
        case = case_label(roles, score_case_parts(roles, run))
        return cls(roles, learner, dataset, case, part, failed_rows(roles))

    def block(self, column: Column, measure: Labels) -> ScoreBlock:
        value = self.roles.numbers(column)
        if self.failed is not None:
            value[self.failed] = np.nan
        if self.partition and self.partition.names != ["test"]:
            measure = combine(
                [self.partition, measure], lambda names: "_".join(names).removeprefix("test_")
            )
        return ScoreBlock(column.name, self.learner, self.dataset, self.case, measure, value)


def read_measure_and_value(roles: Roles) -> Reading | None:
    if not (roles.candidates("measure") and roles.candidates("value")):
        return None
    if not roles.options.measure_column and all(c.is_numeric for c in roles.candidates("measure")):
        return None
    drop_summaries(roles)
    measure = roles.labels("measure")
    if roles.options.measure:
        wanted = set(roles.wanted(measure.names))
        if not wanted:
            return Reading("measure and value", [])
        roles.drop(~where(measure, wanted.__contains__), "other measures")
        measure = roles.labels("measure")
    value = roles.find("value")[0]
    return Reading("measure and value", [_Runs.of(roles, measure).block(value, measure)])


def read_measure_columns(roles: Roles) -> Reading:
    drop_summaries(roles)
    return Reading("a column for each measure", score_blocks(roles))


def score_blocks(roles: Roles, measures: Mapping[Column, str] | None = None) -> list[Block]:
    """`measures` are a tool's columns and their names; otherwise they are worked out."""
    runs = _Runs.of(roles)
    if measures is None or roles.options.value_column:
        measures = _measure_names(roles)
    else:
        unlisted = [c for c in roles.free() if c not in measures and (c.is_numeric or not c.sample)]
        globbed = matching(roles.options.measure, [column.name for column in unlisted])
        named = [c for c in unlisted if c.name in globbed or is_declared(roles, c.name)]
        measures = dict(measures) | {column: column.name for column in named}
    if not measures:
        raise no_measure(roles)
    wanted = set(roles.wanted(list(measures.values())))
    columns = [column for column, name in measures.items() if name in wanted]
    roles.use("measure", columns)
    return [runs.block(column, roles.constant(measures[column])) for column in columns]


def is_declared(roles: Roles, header: str) -> bool:
    """Whether the user called this column a measure."""
    options = roles.options
    return name_key(header) in map(name_key, (*options.directed, *options.measure))


def no_measure(roles: Roles) -> ResultsError:
    return ResultsError(
        f"{roles.table.name} has no measure: none of its columns {roles.headers()} holds scores. "
        "Name one with --value-column, or name predictions with --actual-column and "
        "--predicted-column."
    )


def _measure_names(roles: Roles) -> dict[Column, str]:
    if roles.options.measure_column:
        raise ResultsError(
            f"{roles.table.name}: --measure-column needs a column of scores too. "
            f"Name one of {roles.headers()} with --value-column."
        )
    case_columns(roles)
    columns = roles.assigned("value") or [c for c in roles.free() if _holds_scores(roles, c)]
    names = {
        column: roles.table.spelled(column.name).removeprefix("metrics.") for column in columns
    }
    if given := roles.given("measure"):
        generic = [column for column in columns if is_generic_measure(column.name)]
        means = [column for column in columns if header_key(column.name) == "mean"]
        unknown = [column for column in columns if not is_measure(column.name)]
        specs = [describe(column.name) for column in columns]
        has_known = any(spec.direction and spec.kind == "quality" for spec in specs)
        renamed = roles.assigned("value") or generic or means or ([] if has_known else unknown)
        if len(renamed) == 1:
            names[renamed[0]] = given
        elif name_key(given) not in map(name_key, names.values()):
            roles.note(f"the measure {given!r} is not used, as the columns name theirs")
    return names


def _holds_scores(roles: Roles, column: Column) -> bool:
    header = roles.table.spelled(column.name)
    if is_declared(roles, header):
        return True
    if is_unnamed(header) or looks_like_setting(header) or header_key(header) in CASE_ROLES:
        return False
    if header_key(header) == "precision" and column.sample and _BITS.issuperset(column.sample):
        return False
    spec = describe(header)
    # `loss` and `error` also head settings and messages.
    is_sure = (
        spec.direction and spec.kind == "quality" and header_key(header) not in ("loss", "error")
    )
    return bool(is_sure) or column.is_numeric or (is_generic_measure(header) and not column.sample)
