"""What a column or a set of names is likely to be: by its header, its names and its place.

This only orders advice. Nothing is stored on the strength of it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from resultsdb.experiment.measures import name_words, word_set
from resultsdb.ingest.infer.headers import count_up, differ_in_words, running_stem
from resultsdb.ingest.infer.layouts import differ_in_scale
from resultsdb.ingest.infer.plan import NAME_ROLES, Plan, Role
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    ROLES,
    header_key,
    is_bare_average,
    is_id,
    is_ranked,
    is_size,
    is_usual_learner,
    is_worded_like_measure,
    looks_like_setting,
)

SURE, LIKELY, FAINT = 3.0, 1.5, 0.75
"""What a piece of evidence counts for."""
COMPOUND = 0.5
"""What speaks against a name made of several columns."""
_SLIGHT = 0.2
# Beside the usual headers. A long one also stands for the words that start with it, as `Methode`.
_HINTS: dict[Role, str] = {
    "learner": """algorit metod méthod verfahren модел метод алгоритм подход 模型 方法 算法 モデル
        detector encoder codec llm planner controller backbone tool engine library implementation
        heuristic forecaster predictor recommender retriever ranker backend submission arch arm
        variant ablation experiment setup config""",
    "dataset": """daten conjunto датасет 数据集 game domain func function lang language class
        category series target site region cohort scenario attack graph species city country
        station location store product stock ticker asset tissue protein gene assay suite
        workload subset stratum group horizon predlen dim noise snr corruption severity
        difficulty fraction budget shot""",
    "measure": "indicator criterion statistic",
    "case": "randomstate origin window episode realization",
    "instance": "sample question query subject participant patient image sentence tile patch scan "
    "recording clip utterance document",
}
# What is set for a learner, and so is a part of its name.
_SETTINGS = word_set("""
    optimi hidden weight loss criterion kernel activation init schedul regulari feature descriptor
    embed represent preprocess normali scaler scaling imput sampler sampling augment tokeni prompt
    adapter quantiz pooling fusion calibrat penalty tuning tuned vectori distance pca
""")
_USUAL = {
    "learner": ROLES["learner"],
    "dataset": ROLES["dataset"],
    "measure": ROLES["measure"][:-1],
    "case": [[word for word, part in CASE_ROLES.items() if part != "instance"]],
    "instance": ROLES["instance"][:2],
}
_HEADERS = {role: word_set(hints).union(*_USUAL[role]) for role, hints in _HINTS.items()}
_LONG_HINT = 5
_USUAL_DATASET = re.compile(
    r"iris|wine|adult|digits|diabetes|\w*mnist|cifar\d*|svhn|imagenet\w*|coco|cora|citeseer|pubmed"
    r"|imdb|ett[hm]\d|mmlu|gsm8k|hellaswag|squad|humaneval|sphere|ackley|rastrigin|cartpole|english"
)
_NUMBERED_FILE = re.compile(r"\d(\.[a-z]{2,4})+$", re.I)
_DAY = re.compile(r"\d{4}-\d\d\b")
_SWITCHES = word_set("true false none without")
_MOST_NAMES = 50
_SENTENCE = 7  # words

Evidence = Iterator[tuple[Role, float]]


# A key, and its columns


def roles_in_key(plan: Plan) -> dict[Column, Role]:
    """But for the instances of predictions, which may have any names."""
    return {
        column: "instance" if plan.uses[column].called == "instance" else plan.uses[column].role
        for column in plan.of("learner", "dataset", "measure", "case")
    }


def plan_regret(plan: Plan) -> float:
    """What speaks against the roles that a plan gives to its columns."""
    roles, scores = roles_in_key(plan), plan.of("score", "predicted")
    regret = sum(column_regrets(plan, column)[role] for column, role in roles.items())
    if plan.is_wide and plan.names.get("measure") == "score" and differ_in_scale(scores):
        regret += FAINT  # they may be measures
    # Any table looks tidy once enough of it is left out.
    dropped = sum(c.is_numeric and plan.uses[c].basis == "user" for c in plan.of("ignored"))
    dropped += sum("!=" in condition for condition in plan.options.where)
    regret += FAINT * dropped / max(dropped + len(scores), 1)
    return regret + joint_regret(plan, roles) + LIKELY * plan.options.case_by_order


def joint_regret(plan: Plan, roles: Mapping[Column, Role]) -> float:
    """What speaks against these roles together.

    Beside learners that are plainly named, other columns are sooner datasets: a condition in a
    learner's name would rank easy conditions against hard ones. A grid of numbers is one name.
    """
    learners, datasets = ([c for c in roles if roles[c] == role] for role in NAME_ROLES[:2])
    in_headers = {role for column in plan.of("score")[:1] for role in plan.uses[column].names}
    more_learners = max(len(learners) + ("learner" in in_headers) - 1, 0)
    more_datasets = max(len(datasets) + ("dataset" in in_headers) - 1, 0)
    if "learner" in in_headers or any(map(_plainly_names_learners, learners)):
        return COMPOUND * (more_learners + more_datasets / 2)
    is_compound = more_learners and not all(column.is_numeric for column in learners)
    # Most tables give the dataset before the learner.
    last = max((column.position for column in datasets if not hinted(column.name)), default=0)
    is_reversed = any(column.position < last for column in learners)
    return COMPOUND * (is_compound + bool(more_datasets)) + _SLIGHT * is_reversed


def _plainly_names_learners(column: Column) -> bool:
    return "learner" in hinted(column.name) or any(map(is_usual_learner, set(column.sample)))


def column_regrets(plan: Plan, column: Column) -> dict[Role, float]:
    names = plan.table.text(column).categories
    # Numbers that follow the measures and seldom recur were found, not set, as a best epoch is.
    is_late = any(c.position < column.position and is_ranked(c.name) for c in plan.of("score"))
    is_outcome = is_late and column.is_numeric and 2 * len(names) > plan.table.size
    by_role = regrets(column.name, names[:_MOST_NAMES].tolist())
    return {role: regret + SURE * is_outcome for role, regret in by_role.items()}


# Names, and their header


def regrets(header: str, names: Sequence[str]) -> dict[Role, float]:
    """How much less likely each role is than the likeliest."""
    names = [name for name in names[:_MOST_NAMES] if name.strip()]
    points = dict.fromkeys(_HINTS, 0.0)
    for role, weight in chain(by_header := list(_by_header(header)), _by_names(names)):
        points[role] += weight
    are_numbers = bool(names) and all(map(str.isdecimal, names))
    if are_numbers and not by_header and count_up(names):  # as do a setting's two levels
        points["case"] += SURE if len(names) > 2 else FAINT
    elif differ_in_words(names):  # whatever their header
        points["case"] = 0
    # Pooling as cases may give a wrong test, where keeping apart only gives more tests.
    points["case"] = points["case"] or (-FAINT if are_numbers else -SURE)
    points["measure"] = points["measure"] or (-FAINT if header else 0)
    points["instance"] = points["instance"] or -SURE
    return {role: max(points.values()) - points[role] for role in points}


def hinted(header: str) -> list[Role]:
    """The roles that a word of this header speaks of."""
    return [role for role, hints in _HEADERS.items() if _stems(header) & hints]


@lru_cache(maxsize=4096)
def _stems(header: str) -> set[str]:
    words = [header_key(header), *name_words(header)]
    starts = {word[:end] for word in words for end in range(_LONG_HINT, len(word))}
    return starts.union(words, (word.removesuffix("s") for word in words))


def _by_header(header: str) -> Evidence:
    roles, key = hinted(header), header_key(header)
    if "instance" in roles and not (is_id(header) or key.endswith(("name", "file"))):
        roles.remove("instance")  # as in `image_size`
    if usual := [role for role, keys in _HEADERS.items() if {key, key.removesuffix("s")} & keys]:
        yield from ((role, SURE) for role in usual)
    elif roles:  # words of several roles say nothing, except that the numbers do not tell
        yield roles[0], LIKELY if len(roles) == 1 else 0
    elif header and is_id(header):
        yield "instance", LIKELY
    elif is_size(header):
        yield "dataset", SURE
    elif looks_like_setting(header):
        yield "learner", SURE
    elif len(header) == 1:  # a quantity in a formula
        yield "dataset", 0
    if _stems(header) & _SETTINGS and not is_size(header):
        yield "learner", LIKELY if roles else SURE


def _by_names(names: list[str]) -> Evidence:
    def share(test: Callable[[str], object]) -> float:
        return sum(map(bool, map(test, names))) / max(len(names), 1)

    def some(test: Callable[[str], object]) -> float:
        """A few well-known names speak for the rest."""
        return min(1, 3 * share(lambda name: any(map(test, [name, *name_words(name)]))))

    yield "learner", SURE * some(is_usual_learner)
    yield "learner", FAINT * some(lambda word: word.lower() in _SWITCHES)
    yield "dataset", SURE * some(_USUAL_DATASET.fullmatch)
    yield "measure", SURE * share(is_ranked) + LIKELY * share(is_worded_like_measure)
    yield "measure", -SURE * any(map(is_bare_average, names))  # measures have no mean
    yield "measure", -SURE * share(is_number)
    yield "learner", -_SLIGHT * share(is_number)
    yield "case", SURE * share(_DAY.match)
    yield "instance", 2 * SURE * share(_names_an_instance)
    if (stem := running_stem(names)) and hinted(stem):  # `run 1` and `task 1` say what they are
        yield from ((role, SURE) for role in hinted(stem))
    elif stem:
        yield "learner", -SURE
        yield "measure", -SURE


def _names_an_instance(name: str) -> bool:
    """As a numbered file does, or a sentence."""
    return bool(_NUMBERED_FILE.search(name)) or len(name.split()) > _SENTENCE
