"""What a measure's name says about it, by the catalogue in `measures.toml`."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from shlex import quote
from typing import Any, Literal

Direction = Literal["higher", "lower"]
Statistic = Literal["mean", "median", "pred25", "root_mean"]
Kind = Literal["quality", "cost", "training", "spread", "secondary"]


@dataclass(frozen=True)
class MeasureSpec:
    direction: Direction | None = None
    """Which values are better. Never guessed: None until the catalogue or the user says."""
    statistic: Statistic = "mean"
    has_units: bool = False
    """Whether its size follows the dataset's scale, as RMSE does and accuracy does not."""
    kind: Kind = "quality"
    """Only `quality` is ranked by default. A tool reports `secondary` ones beside its main one."""


@dataclass(frozen=True)
class ErrorMeasure:
    """A measure that numeric predictions give."""

    spec: MeasureSpec
    tested_on: str
    """The measure whose per-case values it is tested on: itself, or one that it shares."""

    @property
    def is_ratio(self) -> bool:
        """A ratio leaves out the cases whose actual is 0."""
        return not self.spec.has_units


ERROR_MEASURES = {
    "mar": ErrorMeasure(MeasureSpec("lower", has_units=True), "mar"),
    "mmre": ErrorMeasure(MeasureSpec("lower"), "mmre"),
    "mdmre": ErrorMeasure(MeasureSpec("lower", "median"), "mmre"),
    "pred25": ErrorMeasure(MeasureSpec("higher", "pred25"), "mmre"),
    "mmer": ErrorMeasure(MeasureSpec("lower"), "mmer"),
    "mbre": ErrorMeasure(MeasureSpec("lower"), "mbre"),
    "mibre": ErrorMeasure(MeasureSpec("lower"), "mibre"),
    "rmse": ErrorMeasure(MeasureSpec("lower", "root_mean", has_units=True), "rmse"),
}
ON_REQUEST = "rmse"
"""The one that a study of predictions offers only when it is named."""
OTHER_NAMES = {"mae": "mar"}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class _Group:
    """One group of `measures.toml`."""

    better: Direction
    share: bool = False
    has_units: bool = False
    signed: bool = False
    log_loss: bool = False
    held_out: bool = True


def _squeezed(names: str) -> frozenset[str]:
    return word_set(names.replace("_", ""))


def _catalogue(groups: list[dict[str, Any]]) -> dict[str, _Group]:
    entries: dict[str, _Group] = {}
    for group in groups:
        names = _squeezed(group.pop("names"))
        entries |= dict.fromkeys(names, _Group(**group))
    return entries


_FILE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_CATALOGUE = _catalogue(_FILE["measures"])
_WORDS = {key: _squeezed(words) for key, words in _FILE["words"].items()}
SPREADS = _WORDS["spreads"]
_SETS = _WORDS["sets"] | _WORDS["training"]
_QUALIFIERS = _SETS | _WORDS["qualifiers"]
_COSTS = _WORDS["costs"] | _WORDS["times"]

_BRACKET = re.compile(r"[\[(](.*?)[\])]")
_CUTOFF = re.compile(r"(?:[@^]|[\s_]at[\s_]?(?=\d|k\b))\s*(?:k\b|[\d.:]*\d-?|(?=\[))", re.I)
# `rel=2`, the number of XGBoost's `validation_0`, and lm-evaluation-harness's usual filters
_SETTING = re.compile(
    r"\w+=[^\s,|\])]+|(?:(?<=valid)|(?<=validation))_\d+|'s\b|,(none|strict-match|flexible-extract)$"
)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])")
_MINUS_SIGN = re.compile(r"(?<![^\s_/])[-−–](?=[^\W\d_])")
# Only its letter case tells it from `mar`, the mean absolute residual.
_MEAN_RECALL = re.compile(r"(?<![A-Za-z])mAR(?![A-Za-z\d])")
_PRED_AT = re.compile(r"\bpred ?\((0?\.)?\d\d?%?\)", re.I)
_NUMBER = re.compile(r"\d+")
_STATED: dict[Direction, re.Pattern[str]] = {
    "higher": re.compile(r"↑|higher[ _-]is[ _-]better", re.I),
    "lower": re.compile(r"↓|lower[ _-]is[ _-]better", re.I),
}
_MOST_WORDS = 12
_LONGEST = 200


def name_words(name: str) -> list[str]:
    """`testAUC` and `Test AUC` are both `["test", "auc"]`."""
    return [word.casefold() for word in _WORD_BREAK.split(name.replace("²", "2")) if word]


@lru_cache(maxsize=4096)
def describe(name: str) -> MeasureSpec:
    """What the catalogue knows of a name. A word that it lacks leaves no direction."""
    parsed = _parse(name)
    entry = parsed.entry()
    if not entry:
        if _is_spread(name, parsed):
            return MeasureSpec(kind="spread")
        if cost := _cost(name, parsed):
            return cost
        if negated := parsed.negated_entry():
            entry = replace(negated, better=_opposite(negated.better))
    words = [*parsed.words, *parsed.bracketed]
    is_training = _WORDS["training"].intersection(words) or words == ["metric", "error", "val"]
    kind: Kind = "training" if is_training else "quality"
    if not entry or _STATED[_opposite(entry.better)].search(name):
        return MeasureSpec(kind=kind)
    return MeasureSpec(entry.better, has_units=entry.has_units, kind=kind)


def is_measure_name(text: str) -> bool:
    """Whether the whole of a file's or a sheet's name is a measure, not just a word in it."""
    spec = describe(text)
    return bool(spec.direction) and (spec.kind != "cost" or _parse(text).is_plain_cost())


def how_to_set_direction(measure: str) -> str:
    """A compound such as `cliff_rmse` most likely points the way of its last word."""
    last_word = "".join(name_words(measure)[-1:])
    likely = "lower" if last_word == "cost" else describe(last_word).direction or "higher"
    other = _opposite(likely)
    return f"`resultsdb measure {quote(measure)} --{likely}-is-better` or `--{other}-is-better`"


def is_share(name: str) -> bool:
    """Whether people write the measure both as a fraction and as a percentage."""
    entry = _parse(name).entry()
    return bool(entry and entry.share)


def is_log_loss(name: str) -> bool:
    """Whether it is a loss of probabilities, which is only ever reported as a mean."""
    entry = _parse(name).entry() or _parse(name).negated_entry()
    return bool(entry and entry.log_loss)


def is_held_out(name: str) -> bool:
    """Whether it scores predictions on test data, unlike a reward, a cost or a training score."""
    entry = _parse(name).entry() or _parse(name).negated_entry()
    return bool(entry and entry.held_out) and describe(name).kind == "quality"


def is_error(name: str) -> bool:
    """Whether it is an error or a loss, which scikit-learn's scorers give with its sign turned."""
    entry = _parse(name).entry()
    return bool(entry and entry.better == "lower" and not entry.signed)


def may_be_residual(name: str) -> bool:
    """Whether it is plain `error`, which people also use for predicted less actual."""
    core = [word for word in _parse(name).words if word not in _QUALIFIERS]
    return is_error(name) and core in (["error"], ["err"])


@dataclass(frozen=True)
class _Name:
    words: list[str]
    bracketed: list[str]
    has_cutoff: bool

    def entry(self) -> _Group | None:
        """Brackets may qualify a name, abbreviate it, or finish it, as in `Top-1 (error)`."""
        known = _QUALIFIERS | _WORDS["in_brackets"]
        rest = [word for word in self.bracketed if word not in known and not word.isdigit()]
        if {"mean", "avg"}.intersection(self.bracketed):  # `(mean ± std)` heads the mean
            rest = [word for word in rest if word not in SPREADS]
        outside = self._look_up(self.words)
        if not rest or (outside and self._look_up(rest) == outside):
            return outside
        return self._look_up([*self.words, *rest])

    def negated_entry(self) -> _Group | None:
        """What `neg` turns the sign of. In `neg_recall` and `loss_neg` it may name a class."""
        at = self.words.index("neg") if "neg" in self.words else None
        if at is None or not _QUALIFIERS.issuperset(self.words[:at]):
            return None
        entry = replace(self, words=self.words[at + 1 :]).entry()
        return None if entry and entry.share and entry.better == "higher" else entry

    def is_plain_cost(self) -> bool:
        known = _COSTS | _QUALIFIERS | _WORDS["of_costs"]
        is_size = "".join(self.words) in _WORDS["sizes"]
        return is_size or known.issuperset([*self.words, *self.bracketed])

    def _look_up(self, words: list[str]) -> _Group | None:
        """The longest catalogue name that has only qualifiers around it."""
        # `best_loss_epoch` is when the loss was best.
        if len(words) > _MOST_WORDS or ("best" in words and {"epoch", "step"} & set(words)):
            return None
        marks = ["@", ""] if self.has_cutoff else [""]
        if _SETS.intersection(words):
            marks.append("?")
        for length in range(len(words), 0, -1):
            for start in range(len(words) - length + 1):
                if not _QUALIFIERS.issuperset(words[:start] + words[start + length :]):
                    continue
                core = "".join(words[start : start + length])
                for key in core, core.removesuffix("score"), _NUMBER.sub("#", core):
                    for mark in marks:
                        if entry := _CATALOGUE.get(key + mark):
                            return entry
        return None


@lru_cache(maxsize=4096)
def _parse(name: str) -> _Name:
    if len(name) > _LONGEST:
        return _Name([], [], False)
    name = _PRED_AT.sub("pred25", _MEAN_RECALL.sub("average_recall", name))
    name = _MINUS_SIGN.sub(" neg ", name)
    for stated in (_SETTING, *_STATED.values()):
        name = stated.sub(" ", name)
    name, cutoffs = _CUTOFF.subn(" ", name)
    bracketed = name_words(" ".join(_BRACKET.findall(name)).replace("±", " std "))
    words = name_words(_BRACKET.sub(" ", name))
    return _Name(words, bracketed, cutoffs > 0)


def _opposite(direction: Direction) -> Direction:
    return "lower" if direction == "higher" else "higher"


def _is_spread(name: str, parsed: _Name) -> bool:
    words = [word for word in parsed.words if not word.isdigit()]
    every = [*words, *parsed.bracketed]
    if not every or parsed.negated_entry():
        return False
    if _WORDS["spread_phrases"].intersection(map("".join, pairwise(every))):
        return True
    if SPREADS.intersection(parsed.bracketed):
        return not {"mean", "avg"}.intersection(parsed.bracketed)
    is_carets = name.endswith("SD") and every[-1][:-2] in _CATALOGUE  # `RMSESD`
    return is_carets or bool(SPREADS.intersection(words[:1] + words[-1:]))


def _cost(name: str, parsed: _Name) -> MeasureSpec | None:
    words = parsed.words
    if not (_COSTS.intersection(words) or "".join(words) in _WORDS["sizes"]):
        return None
    if any(word in _CATALOGUE for word in words):  # Such as a time-dependent AUC.
        return MeasureSpec()
    is_known = parsed.is_plain_cost()
    if not is_known:
        # TimesNet, InceptionTime and Time-LLM are learners; `svm_time` and `Setup Time` are not.
        typed = [word.casefold() for word in re.split(r"[\W_]+", _BRACKET.sub("", name)) if word]
        ends = [word for word in typed if word not in _WORDS["of_costs"] | _QUALIFIERS][-1:]
        if not _COSTS.intersection(typed if name.islower() else ends):
            return None
        is_known = not parsed.bracketed and bool(_WORDS["costs"].intersection(ends))
    is_rate = "per" in words and not _COSTS.intersection(words[: words.index("per")])
    is_lower = is_known and not is_rate and "neg" not in words
    return MeasureSpec("lower" if is_lower else None, has_units=True, kind="cost")
