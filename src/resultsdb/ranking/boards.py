"""`--by TAG`: a board for each value of a tag of datasets or of instances."""

import re
from collections.abc import Callable, Mapping

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import TagCondition, select_runs
from resultsdb.store.tags import read_tags, tag_keys
from resultsdb.tabular.rows import Rows

DETAILS = ("possible", "mean_rank", "failed", "missing", "ties", "score")
"""The columns of a leaderboard that a narrow terminal may leave out."""
_MOST_BOARDS = 1_000
_N_DATASETS = re.compile(r"\b(\d[\d,]*) datasets?\b")


def split(question: Question, tag: str) -> tuple[dict[str, Question], list[str]]:
    """The question for each of the tag's values in its selection, and notes on what has none."""
    store, study, settings, key = question.store, question.study, question.settings, name_key(tag)
    datasets = select_runs(store, study, settings).datasets
    option, tagged = _tagged_datasets(question, tag)
    conditions = {pair: TagCondition.parse(pair) for pair in getattr(settings, option)}
    others = [pair for pair, condition in conditions.items() if condition.key != key]
    on_key = [condition for condition in conditions.values() if condition.key == key]
    wanted = {name_key(condition.value) for condition in on_key if not condition.excludes}
    unwanted = {name_key(condition.value) for condition in on_key if condition.excludes}
    spellings = {name_key(value): value for i, value in reversed(tagged) if i in datasets}
    values = sorted(spellings.keys() & (wanted or spellings.keys()) - unwanted)
    if not 0 < len(values) <= _MOST_BOARDS:
        raise ResultsError(
            f"--by takes a tag with 1 to {_MOST_BOARDS:,} values, and in this selection {tag} has "
            f"{len(values):,}."
        )
    questions = {}
    for value in map(spellings.__getitem__, values):
        narrowed = settings.changed({option: [*others, f"{key}={value}"]})
        questions[value] = Question(store, study, narrowed, question.progress)
    untagged = listed(datasets[i] for i in sorted(datasets.keys() - dict(tagged).keys()))
    return questions, [f"On no board, having no tag {tag}: {untagged}."] if untagged else []


def _tagged_datasets(question: Question, tag: str) -> tuple[str, list[tuple[int, str]]]:
    """The option that selects by this tag, and each dataset's id with each value that it has."""
    from resultsdb.store.case_tags import case_tag_keys, case_tag_values

    store, study, key = question.store, question.study, name_key(tag)
    tags = read_tags(store, study, "dataset")
    if of_datasets := [(i, by_key[key]) for i, by_key in tags.items() if key in by_key]:
        return "dataset_tag", of_datasets
    if of_instances := case_tag_values(store, study, key):
        return "case_tag", of_instances
    keys = sorted(set().union(*tags.values(), *case_tag_keys(store, study).values()))
    hint = f"Their tags are {listed(keys, 12)}." if keys else "Set one with `resultsdb tag`."
    others = ", ".join(["learner", "dataset", *sorted(tag_keys(store, study, "learner"))])
    raise ResultsError(
        f"No dataset or instance has a tag {tag}. {hint} `leaderboard --by` also takes {others}."
    )


def boards(question: Question, tag: str | None, answer: Callable[[Question], Rows]) -> Rows:
    """Each value's answer, in one table that starts with the value. No tag: the one answer."""
    if tag is None:
        return answer(question)
    questions, untagged = split(question, tag)
    answers: dict[str, Rows] = {}
    problems: dict[str, list[str]] = {}
    for value, narrowed in questions.items():
        try:
            answers[value] = answer(narrowed)
        except ResultsError as problem:
            problems[value] = [str(problem)]
    n_boards = len(questions)
    if not answers:
        raise ResultsError("\n".join(_merged(problems, n_boards)))
    warnings = {value: rows.warnings for value, rows in answers.items()}
    warnings |= {value: [f"There is no board. {cause}"] for value, (cause,) in problems.items()}
    notes = _merged({value: rows.notes for value, rows in answers.items()}, n_boards)
    table = _stacked(answers, name_key(tag))
    table.warnings = _merged(warnings, n_boards)
    table.notes = [f"{counted(len(answers), 'board')}, by {tag}.", *untagged, *notes]
    return table


def _stacked(boards: Mapping[str, Rows], key: str) -> Rows:
    columns = next(iter(boards.values())).columns
    table = Rows(
        ["group" if key in columns else key, *columns],
        [(value, *row) for value, board in boards.items() for row in board.rows],
        details=min((board.details for board in boards.values()), key=len),
    )
    printed = {value: board.printed for value, board in boards.items() if board.printed}
    layouts = {tuple(board.columns) for board in printed.values()}
    if len(printed) == len(boards) and len(layouts) == 1:
        table.printed = _stacked(printed, key)
    return table


def _merged(remarks: Mapping[str, list[str]], n_boards: int) -> list[str]:
    """Each remark once, after the boards that it is about, unless it is about all.

    Those that differ only in their number of datasets are one.
    """
    alike: dict[str, dict[str, str]] = {}
    for value, of_board in remarks.items():
        for remark in of_board:
            alike.setdefault(_N_DATASETS.sub("", remark, count=1), {})[value] = remark
    of_all, of_some = [], []
    for by_board in alike.values():
        remark = _with_range(list(by_board.values()))
        if len(by_board) == n_boards:
            of_all.append(remark)
        else:
            of_some.append(f"{listed(by_board, most=n_boards)}: {remark}")
    return of_all + of_some


def _with_range(remarks: list[str]) -> str:
    matches = filter(None, map(_N_DATASETS.search, remarks))
    counts = sorted({int(match[1].replace(",", "")) for match in matches})
    if len(counts) < 2:
        return remarks[0]
    return _N_DATASETS.sub(f"{counts[0]:,} to {counts[-1]:,} datasets", remarks[0], count=1)
