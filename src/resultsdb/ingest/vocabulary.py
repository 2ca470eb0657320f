"""What usual headers and cells mean."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from resultsdb.experiment.measures import (
    MeasureSpec,
    describe,
    name_words,
    word_set,
)
from resultsdb.experiment.names import name_key

SETTING_PREFIX = re.compile(r"^(params?|tags?|config)[./]", re.I)
_BRACKETED = re.compile(r"\(.*\)")
_UNNAMED = re.compile(r"unnamed\d+(level\d+)?|")

# For each role, groups of headers from the surest to the least sure.
_ROLE_HEADERS = {
    "learner": (
        "learner learners learnername",
        "algorithm algorithms algorithmname algo alg model models modelname method methods "
        "methodname classifier classifiers classifiername estimator estimators estimatorname "
        "regressor clf flowname",
        "framework system approach technique scheme pipeline solver agent learnerid modelid "
        "modeltype policy strategy architecture",
    ),
    "dataset": (
        "dataset datasets datasetname dataname",
        "data db database problem problemname task taskname benchmark corpus",
        "datasetid dataid benchmarkid benchmarkname taskid project env environment envid envname",
    ),
    "measure": (
        "measure measurename",
        "metric metricname indicatorname",
        "scorer function variable key",
    ),
    "score": ("value metricvalue measurevalue indicatorvalue", "score", "result", "mean"),
    "instance": (
        "instance instanceid caselabel case",
        "rowid rowids sampleid exampleid itemid questionid caseid docid queryid qid promptid inst",
        "id",
        "row index idx example item sample obs observation sampleindex sampleidx rowindex",
    ),
    "actual": (
        "actual actuals actualvalue actualclass actuallabel",
        "ytrue truth groundtruth true truelabel trueclass truevalue ytest observed gold",
        "target label y",
    ),
    "predicted": (
        "predicted prediction predictions predictedvalue predictedclass predictedlabel",
        "ypred yhat pred preds predlabel predclass forecast estimate",
        "response",
    ),
}
ROLES = {role: [group.split() for group in groups] for role, groups in _ROLE_HEADERS.items()}

_CASE_HEADERS = {
    "case": "case caselabel",
    "repeat": "repeat run repetition resample rep replicate replication repeatid resampleid "
    "runnumber runno executionid holdout",
    "seed": "seed randomseed",
    "fold": "fold split cvfold foldid foldno foldnumber foldidx foldindex kfold splitid outerfold",
    "instance": "instance instanceid sampleid exampleid itemid questionid caseid docid queryid "
    "qid promptid",
    "iteration": "iteration iter",
    "trial": "trial",
}
CASE_ROLES = {word: role for role, words in _CASE_HEADERS.items() for word in words.split()}

# What counts the steps of a learning curve, the finest first. The others may also be settings or
# repeats, and count steps only when `--step` is given.
STEPS = (
    *("globalstep", "step", "timestep", "envstep", "totaltimesteps", "xs", "checkpoint", "epoch"),
    "trainingiteration",
)
OTHER_STEPS = (
    *("steps", "timesteps", "envsteps", "totalsteps", "frames", "evaluations", "iteration", "iter"),
    *("iterations", "episode", "episodes", "generation", "round", "epochs"),
)

PARTITION_HEADERS = ("split", "set", "subset", "partition", "phase", "stage")
TRAINING = frozenset(["train", "training"])
PARTITIONS = TRAINING | word_set("test testing val valid validation dev")
TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
AGGREGATES = word_set("mean median std sd se sem var min max sum count 25% 50% 75%")

_SIZE = re.compile(
    r"(n|num|number|no)?(of)?(train(ing)?|test(ing)?)?"
    r"(instances|samples|examples|rows|cases|features|attributes|classes|variates|size|length|"
    r"folds|runs|support|count)|n|n(train|test)|id|index|idx|row|year|date|timestamp"
    r"|no|nr|n?(inst|attrs?|atts|feats?|cls|dims?|dimensions?)"
)
_FACT_WORDS = word_set("""
    n num number count size len length perc percent pct ratio rate frac fraction outlier outliers
    anomaly anomalies imbalance ir missing minority majority classes features instances samples rows
    dim dims dimension dimensions params parameters year id training testing inference ms sec mb gb
    diff difference
""")
# These may stand with such words, and say nothing alone.
_WEAK_FACT_WORDS = word_set(
    "of ts total mean avg min s h m k b gpu cpu fit class series train test"
)
_ID_WORDS = word_set("id uid uuid guid hash nr no number index idx row time timestamp utc")
_STATUS_HEADERS = word_set("status state runstatus runstate jobstatus exitstatus trialstate")
Status = Literal["finished", "failed", "unfinished"]
_STATUS_WORDS: dict[Status, str] = {
    "finished": "ok okay finished complete completed success successful succeeded done passed pass "
    "terminated solved converged optimal feasible",
    "failed": "failed failure fail error errored exception crash crashed killed timeout timedout "
    "oom memout outofmemory aborted diverged cancelled canceled notapplicable other",
    "unfinished": "running scheduled pending queued waiting pruned paused",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_BOOKKEEPING = re.compile(
    r"horizon|h|step|lead|t|ds|time|cutoff|origin|period|hour|day|week|month|quarter|.+_id"
)
_RESIDUALS = word_set("error errors err residual residuals resid diff difference mre")
_SPLIT_NAME = re.compile(r"(?<![a-z])(fold|split|seed|run|rep|repeat)[ _#=-]?(\d+)$", re.I)
_INTERVAL_END = re.compile(r".+[ _.-](lo|hi|lower|upper)[ _.-]?\d\d(\.\d+)?", re.I)
_OF_WHOLE_NUMBERS = word_set("idx index n num number count rank")
_SETTING_WORDS = word_set("""
    id size seed version date timestamp utc year epoch epochs step steps lr alpha beta gamma lambda
    depth dropout momentum decay batch layers units neighbors estimators threshold horizon param
    params config start end created updated cores jobs support uploader
""")
_SETTINGS = word_set(
    "c k learningrate eta tol maxiter temperature degree mtry ntree nrounds randomstate"
)
_OF_MEASURES = PARTITIONS | word_set("rate ratio coverage pct percent mean avg std gap")
_GENERIC_MEASURES = ("score", "scores", "value", "result", "testscore", "performance")

_AVERAGE = r"(average|avg|mean|median|geomean|overall)"
_AVERAGES = re.compile(rf"{_AVERAGE}(score|value|acc|accuracy|error|auc)?")
# With the averages, the names that are summaries whatever their values are.
_SUMMARIES = word_set("total grandtotal std meanrank avgrank averagerank wins wtl")
# These also name learners and datasets, so their values decide.
_SUMMARY_WORDS = word_set("""
    min max minimum maximum best worst all sum totals count sd stdev stddev rank ranking win ties
    losses delta diff difference p pvalue pval padj adjp pholm sig significance
""")
_OF_MEANS = word_set("arithmetic geometric harmonic grand final friedman of")
_SUMMARY_PHRASES = re.compile(
    r"(average|avg|gain|total|overall|wins?)\W.+|ave\.|(rel\w*\W*)?improv(\W.*|ements?\b.*)?"
    r"|(?!moving|historical).+\W(average|avg|count|ranks?|wins|of best|time|deviation)\W*"
    r"|\W*((run)?time|params|parameters|δ|ranks?|totals|stdd?ev|p.?value|w\W*[ld]\W*[tl])\W*"
)
_SUMMARY_FILES = re.compile(
    rf"(final|results?|scores?|metrics)?(summary|aggregated?|leaderboard|{_AVERAGE})"
    r"(results?|scores?|metrics|table)?|all(results|scores|datasets)"
)
_USUAL_LEARNERS = re.compile(
    r"(linear)?sv[mcr]|rf|\d*k?nn|mlp|cnn|lstm|j48|c45|nb|lda|qda|gbm|lgbm?|xgb|cart|ridge|lasso"
    r"|dummy|baseline|ours|logreg|(xgboost|lightgbm|catboost|adaboost|randomforest|naivebayes"
    r"|decisiontree|logistic|resnet).*|.+(classifier|regressor)"
    r"|s?arima|prophet|kmeans|dbscan|smote|bm25|gcn|gat|gru|vit|unet|pso|cmaes|ppo|dqn|sac|a2c"
    r"|(gpt|llama|qwen|mistral|gemma|gemini|claude|yolo|nsga|vgg|densenet|efficientnet).*|\w*berta?"
)


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """`Data Set`, `data_set` and `params.dataset` are all `dataset`."""
    key = "".join(name_words(SETTING_PREFIX.sub("", header)))
    return "" if _UNNAMED.fullmatch(key) else key


@lru_cache(maxsize=4096)
def is_unnamed(header: str) -> bool:
    return not header or (not header_key(header) and header.lower().startswith("unnamed"))


@lru_cache(maxsize=4096)
def is_measure(header: str) -> bool:
    return describe(header) != MeasureSpec() or is_generic_measure(header)


def is_ranked(header: str) -> bool:
    """A known measure of quality, unlike a cost, a spread or a training score."""
    spec = describe(header)
    return bool(spec.direction) and spec.kind == "quality"


def has_ranked_word(name: str) -> bool:
    return any(map(is_ranked, name_words(name)))


def is_worded_like_measure(name: str) -> bool:
    return any(is_measure(word) or word in _OF_MEASURES for word in name_words(name))


def is_generic_measure(header: str) -> bool:
    return header_key(header) in _GENERIC_MEASURES


@lru_cache(maxsize=4096)
def is_usual_header(header: str) -> bool:
    key = header_key(header)
    is_role = any(key in group for groups in ROLES.values() for group in groups)
    return is_role or key in CASE_ROLES or is_measure(header)


@lru_cache(maxsize=4096)
def is_size(header: str) -> bool:
    """A fact about the dataset, as tables in papers put before the learners."""
    return (header.startswith("#") and not header[1:].isdigit()) or bool(
        _SIZE.fullmatch(header_key(header))
    )


def class_key(name: str) -> str:
    """What two spellings of one class have in common. Tools write 1 for True."""
    key = name_key(name)
    return {"true": "1", "false": "0"}.get(key, key)


def split_in(name: str) -> dict[str, str]:
    """The fold, repeat or seed that the name of a file or a sheet ends with: `results_fold3`."""
    match = _SPLIT_NAME.search(name)
    return {CASE_ROLES[match[1].lower()]: match[2]} if match else {}


def is_training_step(header: str) -> bool:
    return step_key(header) in STEPS


def step_key(header: str) -> str:
    """Trackers write `trainer/global_step` and `time/total_timesteps`."""
    return header_key(re.split("[/.]", header)[-1])


def is_bookkeeping(header: str) -> bool:
    """What stands beside learners' predictions and is none: an id or a time."""
    return bool(_BOOKKEEPING.fullmatch("_".join(name_words(header))))


def is_about_prediction(header: str) -> bool:
    """The end of its interval or its error: `ets-lo-95`, `svm_residual`."""
    return bool(_INTERVAL_END.fullmatch(header)) or not _RESIDUALS.isdisjoint(_spaced_words(header))


@lru_cache(maxsize=4096)
def may_be_fact(header: str) -> bool:
    """Whether a word of it speaks of a size or a cost, as in `ts_len` but not in `TimesNet`."""
    return is_size(header) or any(
        word in _FACT_WORDS or _is_cost(word) for word in _spaced_words(header)
    )


@lru_cache(maxsize=4096)
def is_fact(header: str) -> bool:
    """Whether all of it does: `#instances`, `Params (M)`, `Train time`."""
    words = _spaced_words(_BRACKETED.sub("", header))
    is_whole = all(word in _FACT_WORDS | _WEAK_FACT_WORDS or _is_cost(word) for word in words)
    is_cost = _is_cost(header_key(header)) or (header.islower() and _is_cost(header))
    return is_size(header) or is_cost or (may_be_fact(header) and is_whole)


def _spaced_words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", header.casefold())


def _is_cost(word: str) -> bool:
    return describe(word).kind == "cost"


def is_id(header: str) -> bool:
    return is_unnamed(header) or not _ID_WORDS.isdisjoint(name_words(header))


def is_status_header(header: str) -> bool:
    return header_key(header) in _STATUS_HEADERS


@lru_cache(maxsize=4096)
def is_failure_flag(header: str) -> bool:
    return is_failure_word(header_key(header).removeprefix("is")) and not is_measure(header)


def is_failure_word(text: str) -> bool:
    """Unlike ASlib's `other`, which says so only as a status."""
    return status_of(text) == "failed" and _letters(text) not in ("other", "notapplicable")


def status_of(cell: str) -> Status | None:
    """None for a word that is not known. An empty cell says nothing against the run."""
    word = _letters(cell.removeprefix("TrialState.").partition(":")[0])  # `Error: no memory`
    return _STATUSES.get(word) if cell.strip() else "finished"


@lru_cache(maxsize=4096)
def looks_like_setting(header: str, has_fractions: bool = False) -> bool:
    """An id, a size or a hyperparameter. With fractions, a `Davies-Bouldin index` is none."""
    header = header.partition("@")[0]  # `f1@threshold`
    # In `Delay (steps)` and `sec_per_epoch`, steps and epochs are only the unit.
    stem = re.split(r"\(|[ _]per[ _]", header)[0]
    words = name_words(header if is_measure(stem) else stem)
    if SETTING_PREFIX.match(header) or header.startswith("_") or header_key(header) in _SETTINGS:
        return True
    # Whatever their other words, `batch_loss` and `mean_alpha` were measured.
    spec, is_statistic = describe(header), len(words) > 1 and words[0] in ("mean", "avg", "std")
    if is_statistic or any(map(is_ranked, words[-1:])) or (spec.direction and spec.kind != "cost"):
        return False
    if spec.kind == "cost" and "".join(words).endswith(("size", "params", "meters")):
        return False
    telling = _SETTING_WORDS if has_fractions else _SETTING_WORDS | _OF_WHOLE_NUMBERS
    return is_size(header) or not telling.isdisjoint(words)


@lru_cache(maxsize=4096)
def is_average(name: str) -> bool:
    return name[:1].isalpha() and bool(_AVERAGES.fullmatch(_letters(name)))


def is_bare_average(name: str) -> bool:
    """Unlike `Mean acc.`, which may stand among other measures."""
    return is_average(name) and not is_measure(name)


@lru_cache(maxsize=4096)
def is_summary(name: str) -> bool:
    """`Average`, `Mean rank`, `W/T/L`: what people put under or beside a table."""
    return _letters(name) in _SUMMARIES or is_average(name)


@lru_cache(maxsize=4096)
def is_summary_word(name: str) -> bool:
    """Those too, and `Best`, `SD` or `p`, which may as well be names."""
    return is_summary(name) or _letters(name) in _SUMMARY_WORDS


@lru_cache(maxsize=4096)
def is_summary_phrase(name: str, of_learner: bool = True) -> bool:
    """`Macro Avg`, `Top-1 count`, `Mean win rate`: enough for a doubt, unlike `Mean Teacher`."""
    is_phrase = _SUMMARY_PHRASES.fullmatch(_BRACKETED.sub("", name[:200]).casefold())
    is_mean = name.lower().startswith("mean ") and (is_measure(name) or not of_learner)
    return bool(is_phrase) or is_mean


@lru_cache(maxsize=4096)
def is_said_of_scores(name: str) -> bool:
    """Every word of it is, as in `ranks_mean` and `Sum of ranks`. `Max-min` may be a learner."""
    words = _spaced_words(name[:200])
    others = [word for word in words if not is_summary_word(word.removesuffix("s"))]
    if len(words) < 2 or len(others) == len(words) or all(map(is_baseline, words)):
        return False
    return all(is_summary_word(word) or is_measure(word) or word in _OF_MEANS for word in others)


def is_baseline(name: str) -> bool:
    """A summary word that also names a learner: one that predicts it, or pools by it."""
    return _letters(name) in ("mean", "median", "min", "max", "minimum", "maximum", "best")


def is_summary_file(stem: str) -> bool:
    return bool(_SUMMARY_FILES.fullmatch(_letters(stem)))


@lru_cache(maxsize=4096)
def is_usual_learner(name: str) -> bool:
    return bool(_USUAL_LEARNERS.fullmatch(_letters(name)))


def _letters(name: str) -> str:
    return "".join(_spaced_words(_BRACKETED.sub("", name)))


# Headers of several named levels, as one text: `dataset=iris, learner=svm`

_NAME_ROLES = ("learner", "dataset", "measure")
_SPLIT_ROLES = ("repeat", "seed", "fold")
_ROLE_BY_KEY = {key: role for role in _NAME_ROLES for keys in ROLES[role] for key in keys} | {
    key: role for key, role in CASE_ROLES.items() if role in _SPLIT_ROLES
}
_ROLE_MARK = re.compile(f"(?:^|, )({'|'.join(_NAME_ROLES + _SPLIT_ROLES)})=")


def roles_of_levels(levels: Sequence[str]) -> list[str]:
    """What the levels of a header hold, if there are several and their names all say so."""
    roles = [_ROLE_BY_KEY.get(header_key(level), "") for level in levels]
    return roles if all(roles) and len(levels) == len(set(roles)) > 1 else []


def header_of_levels(levels: Sequence[str], parts: Sequence[str]) -> str:
    """Where the levels' names do not say what they hold, the parts are joined: `iris_svm`."""
    # pandas leaves the level of several `values` unnamed.
    is_split = any(_ROLE_BY_KEY.get(header_key(level)) in _SPLIT_ROLES for level in levels)
    if (is_split or len(levels) > 2) and not levels[0] and is_measure(parts[0]):
        levels = ["measure", *levels[1:]]
    if (roles := roles_of_levels(levels)) and all(parts):
        return ", ".join(map("{}={}".format, roles, parts))
    return "_".join(filter(None, parts))


def names_by_role(header: str) -> dict[str, str]:
    """The reverse of `header_of_levels`. Empty for any other header."""
    before, *marked = _ROLE_MARK.split(header)
    names = dict(zip(marked[::2], marked[1::2], strict=True))
    return names if len(names) > 1 and not before else {}
