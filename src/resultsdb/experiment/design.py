"""What a dataset's cases are, which decides how learners may be tested on them.

A case has up to four parts. Its label spells them, as `repeat=1, fold=3` does, or is bare, as `3`
is, and then the dataset's design says which part it stands for.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

Part = Literal["repeat", "seed", "fold", "instance"]
CasesAre = Literal["instances", "folds", "resamples", "runs"]
RepeatsAre = Literal["resamples", "runs"]
PARTS: tuple[Part, ...] = get_args(Part)
"""In the order in which a label spells them."""
STATED = ("cases_are", "folds", "test_train_ratio", "cluster_tag", "time_tag")
"""What a user or a file can say of a dataset's cases."""
STORED = (*STATED, "repeats_are", "by_order", "by_user")
"""The fields of a design that hold for a whole dataset, whatever the measure."""
NO_CLUSTER = "none"
"""As a `cluster_tag`, it says that each instance is independent, even in time."""
_CHOICES = {"cases_are": CasesAre, "repeats_are": RepeatsAre}


@dataclass(frozen=True)
class Design:
    """The default says nothing: the cases are unstated."""

    parts: frozenset[Part] = frozenset()
    """The parts that the cases have. They follow from the labels and `bare`, and are not stored."""
    bare: Part | None = None
    """The part that a label such as `3` stands for. Longer ones read `repeat=1, fold=3`."""
    cases_are: CasesAre | None = None
    """What the user or a recognised tool said, which outranks the parts."""
    folds: int | None = None
    """How many consecutive splits make one repeat, where the labels do not say."""
    test_train_ratio: float | None = None
    cluster_tag: str | None = None
    """The tag of instances that says which belong together, such as `patient`."""
    time_tag: str | None = None
    """The tag of instances that orders them in time."""
    repeats_are: RepeatsAre | None = None
    """What a header such as `split` or `trial` said, where the cases are only repeats."""
    by_order: bool = False
    """Whether rows were paired by their order, for want of labels."""
    by_user: bool = False
    """Whether the user said any of this, so that no file overrules them."""

    def settings(self) -> dict[str, str]:
        """What is stored for the dataset and is not the default, as an export spells it."""
        values = ((name, getattr(self, name)) for name in STORED)
        return {name: "yes" if value is True else str(value) for name, value in values if value}

    def with_setting(self, name: str, text: str) -> "Design":
        """The reverse. Raises a `ValueError` that says what the setting must be."""
        value: Any
        if name not in STORED:
            raise ValueError(f"for one of {', '.join(STORED)}")
        if name in ("cluster_tag", "time_tag"):
            value = text
            return replace(self, **{name: value})
        if name in ("folds", "test_train_ratio"):
            kind = int if name == "folds" else float
            with suppress(ValueError):
                value = kind(text)
                if 0 < value < 2**31:
                    return replace(self, **{name: value})
            raise ValueError("a positive number")
        choices = get_args(_CHOICES.get(name, Literal["yes"]))
        if text not in choices:
            raise ValueError(" or ".join(choices))
        value = text if name in _CHOICES else True
        return replace(self, **{name: value})


_NAMES: dict[str, Part] = {part: part for part in PARTS}
_OTHER_REPEATS = ("iteration", "trial", "sample")
_NEXT_PART = re.compile(r", (?=[^,=]+=)")
# As caret writes `Fold1.Rep2`, and tidymodels `Repeat2` beside `Fold1`.
_NUMBERED = re.compile(r"(fold|rep(?:eat)?)(\d+)", re.IGNORECASE)
_RESAMPLE = re.compile(rf"(?:{_NUMBERED.pattern}[._ ]?){{1,2}}", re.IGNORECASE)


def label_parts(label: str) -> dict[Part, str]:
    """The parts that a case's label spells. A bare label spells none."""
    if "=" not in label:
        parts = _resample_parts(label)
        return parts if len(parts) > 1 else {}
    pieces = [piece.partition("=") for piece in _NEXT_PART.split(label)]
    if len(pieces) < 2:
        return {}
    parts = {}
    for position, (name, _, value) in enumerate(pieces):
        numbered = _resample_parts(value)
        if name == "instance":
            # An id made of several columns, or a text with an equation, runs to the end.
            rest = pieces[position + 1 :] if "=" in value else []
            parts["instance"] = ", ".join([value, *map("".join, rest)])
            if rest:
                break
        elif numbered and (len(numbered) > 1 or name not in _NAMES):
            parts = numbered | parts
        elif name in _NAMES:
            parts[_NAMES[name]] = value
        elif name in _OTHER_REPEATS:
            parts.setdefault("repeat", value)
    return parts


def _resample_parts(text: str) -> dict[Part, str]:
    if text[:1] not in "FfRr" or not _RESAMPLE.fullmatch(text):
        return {}
    numbered = _NUMBERED.findall(text)
    return {"fold" if word.lower() == "fold" else "repeat": str(int(n)) for word, n in numbered}
