"""`--by TAG`: a board for each value of a tag of datasets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import TagCondition, select_runs
from resultsdb.store.tags import read_tags
from resultsdb.tabular.rows import Rows


@dataclass(frozen=True)
class Split:
    questions: dict[str, Question]
    """By the tag's value, in alphabetical order."""
    notes: list[str]
    """What is on no board."""


def split(question: Question, tag: str) -> Split:
    """The question, narrowed to each value that the tag has within its selection."""
    store, study, settings, key = question.store, question.study, question.settings, name_key(tag)
    tags, datasets = (
        read_tags(store, study, "dataset"),
        select_runs(store, study, settings).datasets,
    )
    values = {dataset: tags.get(dataset, {}).get(key) for dataset in datasets}
    spellings = {name_key(value): value for value in reversed(values.values()) if value}
    if not spellings:
        known = listed(sorted({key for by_key in tags.values() for key in by_key}), most=12)
        hint = f"Their tags are {known}." if known else "Set one with `resultsdb tag`."
        raise ResultsError(f"--by: no selected dataset has a tag {tag}. {hint}")
    others = [pair for pair in settings.dataset_tag if TagCondition.parse(pair).key != key]
    questions = {}
    for _, value in sorted(spellings.items()):
        narrowed = settings.changed({"dataset_tag": [*others, f"{key}={value}"]})
        questions[value] = Question(store, study, narrowed)
    untagged = listed(datasets[dataset] for dataset, value in values.items() if not value)
    return Split(questions, [f"On no board, having no tag {tag}: {untagged}."] if untagged else [])


def boards(question: Question, tag: str | None, answer: Callable[[Question], Rows]) -> Rows:
    """Each value's answer, in one table that starts with the value. No tag: the one answer."""
    if tag is None:
        return answer(question)
    groups = split(question, tag)
    answers: dict[str, Rows] = {}
    problems: dict[str, list[str]] = {}
    for value, narrowed in groups.questions.items():
        try:
            answers[value] = answer(narrowed)
        except ResultsError as problem:
            problems[value] = [str(problem)]
    n_boards = len(groups.questions)
    if not answers:
        raise ResultsError("\n".join(_merged(problems, n_boards)))
    first = next(iter(answers.values()))
    warnings = {value: rows.warnings for value, rows in answers.items()}
    warnings |= {value: [f"There is no board. {cause}"] for value, (cause,) in problems.items()}
    notes = _merged({value: rows.notes for value, rows in answers.items()}, n_boards)
    return Rows(
        ["group" if name_key(tag) in first.columns else name_key(tag), *first.columns],
        [(value, *row) for value, rows in answers.items() for row in rows.rows],
        _merged(warnings, n_boards),
        [f"{counted(len(answers), 'board')}, by {tag}.", *groups.notes, *notes],
        min((rows.details for rows in answers.values()), key=len),
    )


def _merged(remarks: Mapping[str, list[str]], n_boards: int) -> list[str]:
    """Each remark once, after the boards that it is about, unless it is about all."""
    about: dict[str, list[str]] = {}
    for value, of_board in remarks.items():
        for remark in of_board:
            about.setdefault(remark, []).append(value)
    return [
        remark if len(values) == n_boards else f"{listed(values)}: {remark}"
        for remark, values in about.items()
    ]
