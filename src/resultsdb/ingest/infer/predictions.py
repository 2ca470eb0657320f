"""One row for each instance: with a predicted column, or a column for each learner."""

import re
from dataclasses import replace

import numpy as np

from resultsdb.experiment.measures import describe, name_words
from resultsdb.experiment.names import clean_case_label, listed, name_key
from resultsdb.ingest.doubt import TRUST, Doubt, Remedy
from resultsdb.ingest.infer.headers import without_companions
from resultsdb.ingest.infer.keys import candidates, has, usual, usual_cases
from resultsdb.ingest.infer.plan import Plan, Role, Use
from resultsdb.ingest.infer.row_names import actual_classes, partition, predicted_classes
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import Text, from_codes, n_distinct, names_of, where
from resultsdb.ingest.read.numerals import plain_floats
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    ROLES,
    class_key,
    is_about_prediction,
    is_bookkeeping,
    is_measure,
    is_size,
    is_unnamed,
)

_NOT_SPLITS = (None, "case", "instance")
_OFTEN_EXACT = 0.3  # a share of exact hits that quantities rarely reach
_PREDICTED_BY = re.compile(
    r"(?:y_?)?pred(?:icted|ictions?)?[ _.:-]+(.+)|(.+?)[ _.:-]+(?:y_?)?pred(?:icted|ictions?)?",
    re.I,
)
_OF_CLASS = re.compile(
    r"(?:y_|pred_)?(?:p|prob|proba|probability|confidence)(?:[ _.]class)?[ _.(:]+(.+?)\)?"
    r"|(?:p|prob|proba)(\d+)|\.pred_(.+)|(.+)[ _.](?:prob|proba|probability)",
    re.I,
)
_PROBABILITY_BY = re.compile(
    r"(?:y_?)?(?:p|proba?|probability)[ _.:-]+(.+)|(.+?)[ _.:-]+(?:proba?|probability)", re.I
)
_OF_POSITIVE = ("probability", "prob", "proba", "yprob", "yproba", "yscore", "predproba", "score")
_POSITIVE = ("1", "true", "yes", "positive", "pos")


def detect(plan: Plan) -> Plan | None:
    options = plan.options
    if plan.of("predicted") and plan.is_of_tool:
        return plan
    if plan.of("score", "measure"):
        return None
    plan = _name_by_target(_name_by_quantity(plan))
    actuals = candidates(plan, "actual")
    if options.predicted_column or (actuals and candidates(plan, "predicted")):
        return of_instances(plan)
    if not actuals:
        is_predicted = any(
            "pred" in column.name.lower() for column in candidates(plan, "predicted")
        )
        is_all = is_predicted and not any(is_measure(column.name) for column in plan.free())
        return of_instances(plan) if is_all and candidates(plan, "instance") else None
    is_sure = options.actual_column or actuals[0].key not in ROLES["actual"][-1]
    scores = [column for column in plan.free() if describe(column.name).kind != "spread"]
    has_measures = any(is_measure(column.name) for column in scores)
    if is_sure and _chances(plan, actuals[0]):
        return of_instances(plan, by_order=not candidates(plan, "learner"))
    if candidates(plan, "learner") and is_sure and not has_measures:
        raise _lacking(plan, "predicted", "has actual values but no predictions")
    is_likely = is_sure or options.task or candidates(plan, "instance") or plan.column("uniqueid")
    if options.actual_column or (is_likely and not has_measures and not has(plan, "learner")):
        return of_instances(plan, by_order=True)
    return None


def of_instances(plan: Plan, by_order: bool = False) -> Plan:
    """`by_order` says that row order identifies an instance where no column does."""
    plan = usual(_take_projects_for_instances(plan), "actual", "predicted", "dataset")
    if not plan.of("actual"):
        raise _lacking(plan, "actual", "has predictions but no actual values")
    if plan.of("predicted") or candidates(plan, "learner"):
        plan = usual(plan, "learner")
    part = partition(plan)
    if part is not None:
        sets = names_of(part)
        used = {"test"} if "test" in sets else {name for name in sets if "train" not in name}
        plan = plan.skipping(~where(part, used.__contains__), "predictions outside the test set")
    if plan.design.by_order and not plan.of("instance"):
        plan = plan.marking("ignored", candidates(plan, "instance"), "user", "rows pair by order")
        plan = usual_cases(plan.settling("instance", [], "user"))
    else:
        plan = usual_cases(usual(plan, "instance"))
        if not plan.of("instance"):
            # What --case-column names is the instance, unless it is a fold or the like.
            ids = [
                column for column in plan.of("case") if CASE_ROLES.get(column.key) in _NOT_SPLITS
            ]
            moved = {column: replace(plan.uses[column], role="instance") for column in ids}
            plan = plan.changing(moved)
    if not plan.of("predicted"):
        plan = _learner_columns(plan)
    if plan.of("instance"):
        return plan
    if by_order or plan.design.by_order:
        return plan.noting("instances are numbered by row order")
    ids = [
        column
        for column in plan.free()
        if column.sample and not column.has_fractions and len(set(column.sample)) > 1
    ]
    ids.sort(key=lambda column: -len(set(column.sample)) if column.name else 0)
    remedies: list[Remedy] = [{"instance_column": [plan.header(column)]} for column in ids[:4]]
    raise Doubt(
        f"{plan.table.name} does not say which instance each prediction is for. Rows can be paired "
        "by their order only if every learner lists the instances in the same order.",
        [*remedies, {"case_by_order": True}],
        "Pass --instance-column, or --case-by-order.",
    )


def with_task(plan: Plan) -> Plan:
    """Tell classes from quantities, and find the probabilities of classes."""
    if not (predicted := plan.of("predicted")):
        return plan
    (actual,) = plan.of("actual")
    is_long = not plan.uses[predicted[0]].names
    task = plan.task or plan.options.task or (None if actual.is_numeric else "classification")
    if not task:
        task = "classification" if _could_be_classes(plan, actual, predicted) else "regression"
        if task == "classification" and not (is_long and _probabilities(plan, actual, None)):
            hits = np.mean(plan.numbers(predicted[0]) == plan.numbers(actual))
            tasks = [{"task": "classification"}, {"task": "regression"}]
            raise Doubt(
                f"{plan.table.name}: {actual.name!r} holds whole numbers, which could be class "
                "labels or quantities.",
                tasks if hits > _OFTEN_EXACT or predicted[0].has_fractions else tasks[::-1],
                "Pass --task classification or --task regression.",
            )
    if task == "classification" and is_long and not plan.of("probability"):
        plan = plan.using(_probabilities(plan, actual, predicted[0]))
    layout = "class predictions" if task == "classification" else "predictions"
    layout += "" if is_long else ", a column for each learner"
    return plan.having(task=task, layout=plan.layout or layout)


def _lacking(plan: Plan, role: Role, cause: str) -> Doubt:
    known = candidates(plan, "actual" if role == "predicted" else "predicted")[0]
    keys = {
        column for key in ("learner", "dataset", "instance") for column in candidates(plan, key)
    }
    alike = [
        column
        for column in plan.free()
        if column not in (known, *keys) and column.is_numeric == known.is_numeric
    ]
    alike = [column for column in alike if column.key not in CASE_ROLES]
    return Doubt(
        f"{plan.table.name} {cause}.",
        [{f"{role}_column": plan.header(column)} for column in alike[:4]],
        f"Name one of {plan.headers()} with --{role}-column.",
    )


def _name_by_quantity(plan: Plan) -> Plan:
    """`Actual Effort`, beside `Predicted Effort` or a column for each learner."""
    free = {column.key: column for column in plan.free()}
    if "obs" in free and "pred" in free and not candidates(plan, "actual"):  # as caret has them
        return plan.settling("actual", [free["obs"]], "header")
    keys = [key for key, column in free.items() if name_words(column.name)[:1] == ["actual"]]
    if len(keys) != 1 or "measure" in plan.names or candidates(plan, "actual"):
        return plan
    specs = [describe(column.name) for column in free.values()]
    if any(spec.direction and not spec.has_units for spec in specs) or any(
        plan.is_declared(column.name) for column in free.values()
    ):
        return plan
    predicted = free.get(keys[0].replace("actual", "predicted", 1))
    if predicted and not candidates(plan, "predicted"):
        plan = plan.settling("predicted", [predicted], "header")
    if candidates(plan, "predicted") or not (candidates(plan, "learner") or is_measure(keys[0])):
        plan = plan.settling("actual", [free[keys[0]]], "header")
    return plan


def _name_by_target(plan: Plan) -> Plan:
    """`TOX` beside `TOX_pred`, and perhaps `TOX_prob`, in a table that names its learners."""
    free = {name_key(column.name): column for column in plan.free()}
    matches = {
        column: _PREDICTED_BY.fullmatch(column.name)
        for column in free.values()
        if "pred" in column.key
    }
    pairs = [(free.get(name_key(m[1] or m[2])), column) for column, m in matches.items() if m]
    if len(pairs) != 1 or not pairs[0][0] or is_measure(pairs[0][0].name):
        return plan
    if not has(plan, "learner") or candidates(plan, "actual") or candidates(plan, "predicted"):
        return plan
    if any(
        describe(column.name).kind == "quality" and is_measure(key) for key, column in free.items()
    ):
        return plan
    actual, predicted = pairs[0]
    return plan.settling("actual", [actual], "header").settling("predicted", [predicted], "header")


def _take_projects_for_instances(plan: Plan) -> Plan:
    """A `project` is a dataset in defect prediction, but one row in effort estimation."""
    project = plan.column("project")
    if not project or project in plan.uses or candidates(plan, "instance"):
        return plan
    run = [plan.table.text(column) for column in (project, *candidates(plan, "learner"))]
    is_one_row = n_distinct(run) == plan.table.size
    return plan.settling("instance", [project], "guess", "each has one row") if is_one_row else plan


def _learner_columns(plan: Plan) -> Plan:
    (actual,) = plan.of("actual")
    free = [
        column for column in plan.free() if not is_unnamed(column.name) and not is_size(column.name)
    ]
    estimates = without_companions(tuple(column.name for column in free))
    free = [
        column
        for column in free
        if column.name in estimates and not is_about_prediction(column.name)
    ]
    if actual.is_numeric:
        free = [
            column for column in free if column.has_fractions or not is_bookkeeping(column.name)
        ]

    def classes(cells: list[str]) -> set[str]:
        return {class_key(clean_case_label(cell)) for cell in cells}

    uses = {
        column: Use("predicted", "header", names={"learner": match[1] or match[2]})
        for column in free
        if (match := _PREDICTED_BY.fullmatch(plan.table.spelled(column.name)))
    }
    chances = {} if plan.options.task == "regression" else _chances(plan, actual)
    if chances:
        return _from_chances(replace(plan.using(uses), task="classification"), actual, chances)
    known = set() if actual.is_numeric else classes(plan.table.distinct(actual))
    uses = uses or {
        column: Use(
            "predicted",
            "guess",
            "it is like the actuals",
            {"learner": plan.table.spelled(column.name)},
        )
        for column in free
        if not column.sample or (known & classes(column.sample) if known else column.is_numeric)
    }
    if not uses:
        raise _lacking(plan, "predicted", f"has no predictions beside {actual.name!r}")
    before = [
        column
        for column in uses
        if uses[column].basis == "guess" and column.position < actual.position
    ]
    if 0 < len(before) < len(uses) and not plan.options.trust_scales:
        raise Doubt(
            f"{plan.table.name}: {listed(column.title for column in before)} may be features, "
            "as the "
            f"other predictions come after {actual.name!r}.",
            [plan.ignoring(before), TRUST],
        )
    return plan.using(uses)


def _chances(plan: Plan, actual: Column) -> dict[Column, Use]:
    """Probabilities of the positive class of two: `svm_prob` beside `rf_prob`, or one `y_prob`."""
    chances: dict[Column, dict[str, str]] = {}
    for column in plan.free():
        if column.key in _OF_POSITIVE and column.name.lower() != "score":
            chances[column] = {}
        elif not candidates(plan, "learner") and (match := _PROBABILITY_BY.fullmatch(column.name)):
            chances[column] = {"learner": plan.table.spelled(match[1] or match[2])}
    if not (chances or candidates(plan, "learner")) and plan.options.task == "classification":
        numeric = [
            column for column in plan.free() if column.is_numeric and not is_unnamed(column.name)
        ]
        if all(column.has_fractions for column in numeric):
            chances = {column: {"learner": plan.table.spelled(column.name)} for column in numeric}
    chances = {
        column: names for column, names in chances.items() if column.is_numeric or not column.sample
    }
    classes = names_of(actual_classes(plan, actual)) if chances and not actual.has_fractions else []
    positive = [name for name in classes if class_key(name) in _POSITIVE]
    are_of_classes = any(names.get("learner") in classes for names in chances.values())
    if len(classes) != 2 or len(positive) != 1 or are_of_classes:
        return {}
    return {
        column: Use("probability", "header", "", names, positive[0])
        for column, names in chances.items()
    }


def _from_chances(plan: Plan, actual: Column, chances: dict[Column, Use]) -> Plan:
    """Where a learner gives no class, it predicts the likelier one."""
    given = [plan.uses[column].names for column in plan.of("predicted")]
    plan = plan.using(chances)
    for column, use in chances.items():
        if use.names not in given:
            negative = next(n for n in names_of(actual_classes(plan, actual)) if n != use.called)
            values = plan.numbers(column)
            codes = np.where(np.isnan(values), 2, values > 0.5).astype(np.int32)
            answer = from_codes(codes, [negative, use.called, ""])
            plan = plan.adding([(Use("predicted", "tool", names=use.names), answer)])
            plan = plan.noting(f"a probability over 0.5 predicts {use.called!r}")
    return plan


def _could_be_classes(plan: Plan, column: Column, predicted: list[Column]) -> bool:
    if column.has_fractions or not _are_whole(actual := plan.numbers(column)):
        return False
    is_binary = actual.min() >= 0 and actual.max() <= 1  # then fractions may be probabilities
    return is_binary or not any(
        other.has_fractions or not _are_whole(plan.numbers(other)) for other in predicted
    )


def _are_whole(values: Floats) -> bool:
    return not (np.floor(values) < values).any()


def _probabilities(plan: Plan, actual: Column, predicted: Column | None) -> dict[Column, Use]:
    """Columns named after the classes, or one for the positive class of two."""
    numeric = [column for column in plan.free() if column.is_numeric]
    if not numeric:
        return {}
    truth = actual_classes(plan, actual)
    classes = {class_key(name): name for name in names_of(truth)}
    exact, chances = set(names_of(truth)), dict[str, Column]()
    for column in numeric:
        match = _OF_CLASS.fullmatch(column.name)
        for spelling in map(
            clean_case_label, [column.name, *filter(None, match.groups() if match else [])]
        ):
            if name := spelling if spelling in exact else classes.get(class_key(spelling)):
                chances[name] = column
    positive = next((name for key, name in classes.items() if key in _POSITIVE), None)
    single = [
        column
        for column in numeric
        if column.key.removeprefix(actual.key) in _OF_POSITIVE or column.key in _OF_POSITIVE
    ]
    if not chances and positive and single and len(classes) == 2:
        answers = predicted_classes(plan, predicted, truth) if predicted else None
        if _is_chance_of(positive, plan.numbers(single[0]), answers):
            chances[positive] = single[0]
    if len(chances) < min(len(classes), 1 if len(classes) == 2 else 2):
        return {}
    if len(chances) > 1 or len(classes) != 2:
        chances |= {column.name: column for column in _of_unseen_classes(plan, chances, numeric)}
    return {column: Use("probability", "header", called=name) for name, column in chances.items()}


def _of_unseen_classes(plan: Plan, known: dict[str, Column], numeric: list[Column]) -> list[Column]:
    """Columns headed like the known ones that make up the rest: classes with no instance here."""
    name, first = next(iter(known.items()))
    start, _, end = name_key(first.name).rpartition(name_key(name))
    others = {name_key(column.name): column for column in numeric if column not in known.values()}
    alike = [
        column for key, column in others.items() if key.startswith(start) and key.endswith(end)
    ]
    total = np.sum([plan.numbers(column) for column in known.values()], axis=0) if alike else 1
    if not np.any(total < 1 - 1e-6):
        return []
    texts = {column: plan.table.text(column) for column in alike}
    chances = {column: plain_floats(names_of(text))[text.codes] for column, text in texts.items()}
    return [column for column, p in chances.items() if not ((p < 0) | (total + p > 1.05)).any()]


def _is_chance_of(positive: str, values: Floats, predicted: Text | None) -> bool:
    """Not a margin, nor the confidence in whichever class was predicted."""
    if ((values < 0) | (values > 1)).any():
        return False
    if predicted is None:
        return True
    against = values[where(predicted, lambda n: n and class_key(n) != class_key(positive))]
    return bool(2 * np.count_nonzero(against > 0.5) <= len(against))
