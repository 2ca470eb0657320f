"""Tables that mark each answer right or wrong, as most evaluations of language models write."""

import re
from dataclasses import replace

from resultsdb.experiment.names import clean_case_label, name_key
from resultsdb.ingest.infer.keys import candidates
from resultsdb.ingest.infer.plan import Plan, Role, Use
from resultsdb.ingest.read.categoricals import n_distinct
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import CASE_ROLES, ROLES, TRUTHS

_MARKED = re.compile(r"(is)?(correct(ness)?|pass(ed|1|at1)?|solved|resolved|exactmatch)|issuccess")
# With a mark beside them these name a question, though elsewhere they name datasets or rows.
_QUESTIONS = ("taskid", "id", "uid", "question", "problem", "example", "item", "idx", "index")
_SAMPLES = ("sample", "sampleidx", "sampleindex", "completionid", "attempt")
_ANSWER = re.compile(
    r"(model|llm|raw|final|gold|correct|expected|extracted|parsed|predicted|reference)?"
    r"(answer|output|response|completion|generation|solution|choice)s?|reference|expected"
)
_ANSWERS: tuple[Role, ...] = ("actual", "predicted")


def right_or_wrong(plan: Plan) -> Plan | None:
    marks = [
        column for column in plan.free() if _MARKED.fullmatch(column.key) and _holds_marks(column)
    ]
    options = plan.options
    if not marks:
        return marks_across(plan)
    if "score" in plan.settled or options.task or plan.of(*_ANSWERS):
        return None
    if _are_classes(plan, marks[0]):
        return None
    texts = [
        column for role in _ANSWERS for keys in ROLES[role] for column in map(plan.column, keys)
    ]
    answers = (column for column in plan.free() if _ANSWER.fullmatch(column.key))
    texts += [
        column for column in answers if column.is_numeric and not plan.is_declared(column.name)
    ]
    plan = plan.marking("ignored", texts, "header", f"{marks[0].name} says if it is right")
    if "case" not in plan.settled and not (plan.of("instance") or plan.design.by_order):
        plan = _with_questions(plan)
    if len(marks) == 1 and "measure" in plan.names:
        return plan.scoring({marks[0]: {"measure": plan.names["measure"]}}, "header")
    return plan


def marks_across(plan: Plan) -> Plan | None:
    """A row for each question, and True or False for each model, reads as with 1 and 0."""
    is_by_question = any(CASE_ROLES.get(column.key) == "instance" for column in plan.free())
    if not is_by_question or candidates(plan, "learner") or "learner" in plan.names:
        return None
    truths = [column for column in plan.free() if _holds_marks(column) and not column.is_numeric]
    columns = [
        Column(column.position, column.name, column.first, ["0", "1"])
        if column in truths
        else column
        for column in plan.table.columns
    ]
    return plan.having(table=replace(plan.table, columns=columns)) if len(truths) > 1 else None


def _holds_marks(column: Column) -> bool:
    cells = {clean_case_label(cell).lower() for cell in column.sample}
    return bool(cells) and cells <= TRUTHS.keys()


def _are_classes(plan: Plan, mark: Column) -> bool:
    """Where the mark only says whether two labels are equal, the labels give more measures."""
    labels = [candidates(plan, role)[:1] for role in _ANSWERS]
    if not all(labels) or (labels[0][0].is_numeric and not plan.column("fold")):
        return False
    rows = zip(
        *(plan.table.text(column)[:200].tolist() for column in (mark, *labels[0], *labels[1])),
        strict=True,
    )
    classes = set(map(name_key, plan.table.distinct(labels[0][0])))
    return set(map(name_key, plan.table.distinct(labels[1][0]))) <= classes | {""} and all(
        TRUTHS.get(clean_case_label(is_right).lower(), False) == (name_key(one) == name_key(other))
        for is_right, one, other in rows
    )


def _with_questions(plan: Plan) -> Plan:
    free = {column.key: column for column in reversed(plan.free())}
    cases = {column: CASE_ROLES[key] for key, column in free.items() if key in CASE_ROLES}
    samples = [free[key] for key in _SAMPLES if key in free]
    if not {"instance", "case"} & set(cases.values()):
        named = [free[key] for key in _QUESTIONS if key in free] + samples
        if not (question := next((column for column in named if _is_shared(plan, column)), None)):
            return plan
        plan = plan.using({question: Use("case", "header", called="instance")})
    return plan.using({column: Use("case", "header", called="sample") for column in samples[:1]})


def _is_shared(plan: Plan, column: Column) -> bool:
    """A row's own id pairs nothing, and a whole prompt is no id."""
    names = plan.table.distinct(column)
    learners = [plan.table.text(learner) for learner in candidates(plan, "learner")]
    is_lone = not learners or n_distinct(learners) == 1
    are_ids = all(len(name.split()) < 3 for name in names)
    return are_ids and len(names) > 1 and (is_lone or len(names) < plan.table.size)
