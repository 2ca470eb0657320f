"""What the user may say about how to read files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from resultsdb.errors import ResultsError
from resultsdb.names import name_key

_CHOICES = {
    "task": ("regression", "classification"),
    "layout": ("measures", "learners", "datasets", "cases"),
    "decimal": ("point", "comma"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Named as the flags are. A repeatable one takes a string or several, and holds a tuple."""

    learner_column: Sequence[str] = ()
    dataset_column: Sequence[str] = ()
    case_column: Sequence[str] = ()
    measure_column: str | None = None
    value_column: str | None = None
    instance_column: Sequence[str] = ()
    actual_column: str | None = None
    predicted_column: str | None = None
    as_learner: str | None = None
    as_dataset: str | None = None
    as_measure: str | None = None
    path_pattern: str | None = None
    measure: Sequence[str] = ()
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    task: str | None = None
    case_by_order: bool = False
    layout: str | None = None
    sheet: Sequence[str] = ()
    decimal: str | None = None
    trust_scales: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.default == ():
                several = isinstance(value, Iterable) and not isinstance(value, str)
                given = value if several else [] if value is None else [value]
                value = tuple(_text(field.name, item) for item in given)
            elif field.default is None and value is not None:
                value = _text(field.name, value)
            object.__setattr__(self, field.name, value)
        lower = {name_key(name) for name in self.lower_is_better}
        for name in self.higher_is_better:
            if name_key(name) in lower:
                raise ResultsError(
                    f"{name!r} is given to both --higher-is-better and --lower-is-better. Keep one."
                )

    @property
    def directed(self) -> tuple[str, ...]:
        """The measures that were given a direction."""
        return (*self.higher_is_better, *self.lower_is_better)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _text(option: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ResultsError(f"{flag(option)} needs a name, not {value!r}.")
    text = str(value)
    if option in _CHOICES and text not in _CHOICES[option]:
        raise ResultsError(f"{flag(option)} is one of {', '.join(_CHOICES[option])}; not {text!r}.")
    return text
