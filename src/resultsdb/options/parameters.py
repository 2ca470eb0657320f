"""How a declared option becomes a keyword, a flag, a line of help and a checked value."""

import inspect
import operator
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from numbers import Real
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, Unpack, get_args, get_origin

from resultsdb.errors import ResultsError
from resultsdb.stats import settings


@dataclass(frozen=True)
class Option:
    """What follows the type in `name: Annotated[type, Option("Its help.")]`."""

    help: str
    metavar: str | None = None
    """What stands for the value in the command line's help."""
    default: Any = None
    """Without one, a switch is off, a repeatable option is empty and any other is None."""
    least: float | None = None
    most: float | None = None
    group: str | None = None
    """Its heading in the help. A verb gets a group's options only if they were given."""
    short: str | None = None
    """A one-letter flag. It makes a flag of what is a positional argument in Python."""
    required: bool = False
    """On the command line, though not in Python."""
    narrows: bool = False
    """Leaving it out widens what is changed, so None or an empty list is refused."""
    choices: tuple[str, ...] = ()
    """Where they come from a registry, and so cannot be a Literal."""


@dataclass(frozen=True)
class Parameter:
    """An option or argument, with what its annotation says."""

    name: str
    option: Option
    item: Any
    """The type of one value: bool, int, float, str or a Literal."""
    repeats: bool
    is_pair: bool

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.item)

    @property
    def default(self) -> Any:
        if self.option.default is not None:
            return self.option.default
        if self.repeats:
            return ()
        return False if self.item is bool else None

    @property
    def help(self) -> str:
        default = self.option.default
        shown = f"{default:g}" if isinstance(default, float) else default
        facts = [
            f"One of {', '.join(self.choices)}." if self.choices else "",
            "Repeatable." if self.repeats else "",
            "" if default is None else f"Default: {shown}.",
        ]
        return " ".join(filter(None, [self.option.help, *facts]))

    def checked(self, value: Any) -> Any:
        """The value as plain Python, and a tuple if there may be several."""
        if value is None:
            return self.default
        if not (self.repeats or self.is_pair):
            return self._one(value)
        values = tuple(map(self._one, several(value)))
        if self.is_pair and len(values) != 2:
            raise ResultsError(f"Pass {flag(self.name)} with two numbers, one for each sample.")
        return values

    def _one(self, value: Any) -> Any:
        name = flag(self.name)
        if self.choices:
            check_choice(name, value, self.item)
            return str(value)
        if self.item is bool:
            if isinstance(value, Iterable) or value not in (True, False):
                raise ResultsError(f"{name} is True or False, not {value!r}.")
            return bool(value)
        if self.item is not str:
            return self._number(value)
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        if (
            isinstance(text, bool)
            or not isinstance(text, str | Real | date)
            or not str(text).strip()
        ):
            raise ResultsError(f"{name} needs a name, not {value!r}.")
        return str(text)

    def _number(self, value: Any) -> float:
        least, most, is_whole = self.option.least, self.option.most, self.item is int
        try:
            number = operator.index(value) if is_whole else float(value)
            if (least is None or number >= least) and (most is None or number <= most):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        kind = "a whole number" if is_whole else "a number"
        if least is not None:
            kind += f" of at least {least:,}" if most is None else f" from {least:,} to {most:,}"
        raise ResultsError(f"{flag(self.name)} must be {kind}, not {value!r}.")


def parameter_from(name: str, annotation: Any) -> Parameter:
    kind, option = get_args(annotation)
    is_union = get_origin(kind) in (Union, UnionType)
    kinds = get_args(kind) if is_union else (kind,)
    repeats = any(get_origin(member) is Iterable for member in kinds)
    is_pair = get_origin(kinds[0]) is tuple
    item = get_args(kinds[0])[0] if is_pair else kinds[0]
    item = Literal[option.choices] if option.choices else item
    is_known = item in (bool, int, float) or get_origin(item) is Literal
    return Parameter(name, option, item if is_known else str, repeats, is_pair)


@cache
def declared(options: type) -> dict[str, Parameter]:
    """The parameters of one of the classes in `resultsdb.options.declarations`."""
    return {name: _cached(name, kind) for name, kind in options.__annotations__.items()}


_cached = cache(parameter_from)  # most options are shared by many classes


def parameters_of(method: Callable[..., Any]) -> tuple[dict[str, Parameter], dict[str, Parameter]]:
    """Those that a method's signature names, and those in its `**options`."""
    named, options = {}, {}
    for name, annotation in inspect.get_annotations(method).items():
        origin: object = get_origin(annotation)
        if origin is Unpack:
            options = declared(get_args(annotation)[0])
        elif origin is Annotated:
            named[name] = parameter_from(name, annotation)
    return named, options


def checked(known: Mapping[str, Parameter], given: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The options that were given, checked. None is the same as leaving one out."""
    values = {}
    for name, value in given.items():
        if name not in known:
            raise unknown_option(name, known, owner)
        if value is not None:
            values[name] = known[name].checked(value)
        if known[name].option.narrows and not values.get(name):
            raise ResultsError(
                f"{name} is {'None' if value is None else 'empty'}, so nothing was changed. "
                "Name one, or leave it out."
            )
    return values


def unknown_option(name: str, known: Collection[str], owner: str) -> ResultsError:
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(known) or 'none'}."
    return ResultsError(f"{owner} has no option {name}. {hint}")


def check_choice(what: str, value: Any, choices: object) -> None:
    """`choices` is a Literal type."""
    try:
        settings.check_choice(what, value, choices)
    except ValueError as error:
        raise ResultsError(error) from None


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def flags(given: Mapping[str, Any]) -> Iterator[str]:
    """The words that give these options on the command line."""
    for option, values in given.items():
        for value in several(values):
            if value is True:
                yield flag(option)
            elif str(value).startswith("-"):
                yield f"{flag(option)}={value}"
            else:
                yield from (flag(option), str(value))


def several(value: Any) -> Iterable[Any]:
    """A repeatable option, given once or as a collection. A mapping gives KEY=VALUE pairs."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


@dataclass(frozen=True)
class OptionValues:
    """The base of a dataclass whose fields are declared options, which it checks."""

    parameters: ClassVar[dict[str, Parameter]]

    def __post_init__(self) -> None:
        for name, parameter in self.parameters.items():
            object.__setattr__(self, name, parameter.checked(getattr(self, name)))

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        """From those of the options that are its fields."""
        return cls(**{name: options[name] for name in cls.parameters if name in options})

    def changed(self, options: Mapping[str, Any]) -> Self:
        """With these options in place of its own. None leaves one as it is."""
        return replace(self, **checked(self.parameters, options, "This"))

    def stated(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {
            name: getattr(self, name)
            for name, parameter in self.parameters.items()
            if getattr(self, name) != parameter.default
        }
