"""scikit-learn's `cv_results_` and the output of `cross_validate`."""

import re
from collections.abc import Sequence

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.detect.cases import case_label, case_parts
from resultsdb.ingest.detect.long import score_blocks
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.tools.fold_order import folds
from resultsdb.ingest.labels import combine, occurrence
from resultsdb.names import clean_case_label

_SPLIT_SCORE = re.compile(r"split(\d+)_((?:test|train)_.+)", re.I)
_SCORE = re.compile(r"(test|train)_.+|(fit|score)_time", re.I)
_MOST_USUAL_FOLDS = 10


def read_cv_results(roles: Roles) -> Reading | None:
    splits = {c: match for c in roles.free() if (match := _SPLIT_SCORE.fullmatch(c.name))}
    if not splits:
        return None
    learner, dataset = _candidates(roles), roles.labels("dataset")
    if roles.has_columns("iter", "nresources"):  # a round of halving, which is no case
        roles.use("ignored", [c for c in roles.free() if c.name == "iter"])
    parts = case_parts(roles)
    _note_repeats(roles, len({match[1] for match in splits.values()}))
    wanted = roles.wanted([_measure(roles, match[2]) for match in splits.values()])
    blocks: list[Block] = []
    for column, match in splits.items():
        if (measure := _measure(roles, match[2])) in wanted:
            roles.use("measure", [column])
            case = case_label(roles, parts | {"fold": roles.constant(match[1])})
            names = learner, dataset, case, roles.constant(measure)
            blocks.append(ScoreBlock(column.name, *names, roles.numbers(column)))
    return Reading("scikit-learn cv_results_", blocks)


def read_cross_validate(roles: Roles) -> Reading | None:
    if not roles.has_columns("fittime", "scoretime"):
        return None
    measures = {c: _measure(roles, c.name) for c in roles.free() if _SCORE.fullmatch(c.name)}
    if len(measures) <= 2:
        return None
    if roles.given("learner") and not roles.options.learner_column:
        roles.use("ignored", [c for c in roles.free() if c.name == "estimator"])  # fitted ones
    if not {"fold", "case"} & case_parts(roles).keys() and not roles.options.case_column:
        run = [roles.labels("learner"), roles.labels("dataset"), *case_parts(roles).values()]
        by_order = roles.options.case_by_order
        fold = occurrence(run, first=0) if by_order else folds(roles, run, list(measures))
        if len(fold.names) > 1:
            roles.derive("fold", fold)
            _note_repeats(roles, len(fold.names))
    return Reading("scikit-learn cross_validate", score_blocks(roles, measures))


def _note_repeats(roles: Roles, n_splits: int) -> None:
    if n_splits > _MOST_USUAL_FOLDS:
        roles.note(
            f"if the {n_splits} splits are repeats of k folds, they overlap and overstate "
            "significance: rank with --test corrected-t and a --test-train-ratio of 1/(k-1)"
        )


def _measure(roles: Roles, header: str) -> str:
    """scikit-learn calls a lone measure `score`, whatever it is."""
    given = roles.given("measure")
    renames = {"test_score": given, "train_score": given and f"train_{given}"}
    return renames.get(header.lower()) or header


def _candidates(roles: Roles) -> Labels:
    """Each row is a learner: its settings, after the estimator's name if there is one."""
    if roles.options.learner_column:
        return roles.labels("learner")
    settings = [c for c in roles.free() if c.name.lower().startswith("param_")]
    settings.sort(key=lambda column: column.name)
    if halving := roles.column("nresources"):
        settings.append(halving)
    if not settings:
        roles.prefer("learner", *([] if roles.has("learner") else ["params"]))
        return roles.labels("learner")
    roles.use("learner", settings)
    estimator = [roles.labels("learner")] if roles.has("learner") else []
    keys = [re.sub(r"(?i)^param_", "", column.name) for column in settings]

    def spell(cells: Sequence[str]) -> str:
        pairs = zip(keys, cells[len(estimator) :], strict=True)
        text = ", ".join(f"{key}={value}" for key, value in pairs if value) or "defaults"
        return f"{cells[0]} ({text})" if estimator else text

    values = [roles.table.names(column, clean=_setting) for column in settings]
    return roles.checked(combine([*estimator, *values], spell))


def _setting(cell: str) -> str:
    """`C=1` is the same candidate whether or not a gap in the column made it a float."""
    return clean_case_label(" ".join(cell.split()))
