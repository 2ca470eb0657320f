"""The working of the two rank tests, for `--explain`."""

import numpy as np
import sqlalchemy as sa

from resultsdb import stats
from resultsdb.analysis.head_to_head import HeadToHead, Meeting
from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats
from resultsdb.ranking.question import Question
from resultsdb.rows import Rows
from resultsdb.store import tables


def differences(question: Question, pair: HeadToHead) -> Rows:
    meeting, settings = _only_meeting(pair), question.settings
    (a, b), labels = meeting.values, _labels(question, meeting)
    table = stats.signed_rank_table(
        a, b, zeros=settings.zeros, tolerance=settings.tolerance, relative=meeting.is_relative
    )
    columns = [_plain(each) for each in (*meeting.grid.values, *table)]
    order = np.argsort(np.abs(table.difference), kind="stable")
    rows = [(labels[i], *(column[i] for column in columns)) for i in order]
    first = "case" if meeting.dataset else "dataset"
    notes = [f"a is {pair.a} and b is {pair.b}. The columns plus and minus add up to W+ and W−."]
    return Rows((first, "a", "b", *table._fields), rows, notes=notes)


def pooled_ranks(question: Question, pair: HeadToHead) -> Rows:
    meeting = _only_meeting(pair)
    (a, b), labels = meeting.values, _labels(question, meeting)
    table = stats.rank_sum_table(a, b, tolerance=question.settings.tolerance)
    values = _plain(meeting.grid.values[table.sample, table.position])
    rows = [
        ((pair.a, pair.b)[sample], labels[position], value, float(rank))
        for value, sample, position, rank in zip(values, *table[1:], strict=True)
    ]
    return Rows(("learner", "case" if meeting.dataset else "dataset", "value", "rank"), rows)


def _only_meeting(pair: HeadToHead) -> Meeting:
    first = pair.meetings[0]
    if len(pair.meetings) > 1:
        flags = {
            "--dataset": any(each.dataset != first.dataset for each in pair.meetings),
            "--measure": any(each.measure != first.measure for each in pair.meetings),
        }
        raise ResultsError(
            f"--explain works through one test, and there are {len(pair.meetings):,}. "
            f"Choose one with {' and '.join(filter(flags.get, flags))}."
        )
    return first


def _labels(question: Question, meeting: Meeting) -> list[str]:
    table, store = tables.cases if meeting.dataset else tables.datasets, question.store
    ids = meeting.grid.case_ids.tolist()
    names = dict(
        store.rows(sa.select(table.c.id, table.c.name).where(store.one_of(table.c.id, ids)))
    )
    return [names.get(each, "") for each in ids]


def _plain(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
