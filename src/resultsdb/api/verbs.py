"""What makes a method a verb: checked options, a full `help()`, and a command of its name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from resultsdb.options.parameters import Parameter, check_choice, checked, parameters_of
from resultsdb.runtime.host_program import whole_call

Method = TypeVar("Method", bound=Callable[..., Any])
Printing = Literal["always", "on request", "never"]


@dataclass(frozen=True)
class Verb:
    method: Callable[..., Any]
    help: str
    named: dict[str, Parameter]
    """What the method's signature names."""
    options: dict[str, Parameter]
    example: str | None
    prints_rows: Printing
    under: str | None


def verb(
    example: str | None,
    *,
    prints_rows: Printing = "always",
    under: str | None = None,
    listing: Mapping[str, str] | None = None,
) -> Callable[[Method], Method]:
    """Declare a method whose `**options` are an `Unpack` of a class of declared options.

    The method gets each option checked, or its default. Those of a group come only if they were
    given, since a saved analysis or the file may say otherwise.

    The docstring is the command's help too, as far as a paragraph that starts with "Returns" or
    "In Python". `example` is what follows the command's name in its example, or None for a method
    that has no command. The command's rows may be printed only "on request" of --format, or
    "never". It may go `under` a word such as `db`. A `listing` of names and their meanings follows
    the docstring's first paragraph.
    """

    def decorate(method: Method) -> Method:
        named, options = parameters_of(method)
        signature = inspect.signature(method)
        defaults = {name: each.default for name, each in options.items() if not each.option.group}
        takes_any = any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values())
        keywords = {n for n, each in signature.parameters.items() if each.kind in _BY_NAME}

        @wraps(method)
        def run(*arguments: Any, **given: Any) -> Any:
            if options or not takes_any:
                own = {name: given.pop(name) for name in given.keys() & keywords}
                known = {**{n: each for n, each in named.items() if n in keywords}, **options}
                given = defaults | checked(known, given, method.__name__) | own
            for name, value in signature.bind(*arguments, **given).arguments.items():
                if name in named and named[name].choices and value is not None:
                    check_choice(name, value, named[name].item)
            with whole_call():
                return method(*arguments, **given)

        summary, *rest = (inspect.getdoc(method) or "").split("\n\n")
        lines = (f"{name:<12} {meaning}" for name, meaning in (listing or {}).items())
        text = "\n\n".join(filter(None, [summary, "\n".join(lines), *rest]))
        run.__doc__ = _documented(text, named | options)
        declared = Verb(method, text, named, options, example, prints_rows, under)
        vars(run).update(verb=declared, __signature__=_spelled_out(signature, options))
        return cast(Method, run)

    return decorate


_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def verbs_of(owner: type) -> dict[str, Verb]:
    return {name: each.verb for name, each in vars(owner).items() if hasattr(each, "verb")}


def grouped(parameters: dict[str, Parameter]) -> dict[str, list[Parameter]]:
    """By their headings, with the verb's own first."""
    groups: dict[str, list[Parameter]] = {"Options": []}
    for each in parameters.values():
        groups.setdefault(each.option.group or "Options", []).append(each)
    return {heading: members for heading, members in groups.items() if members}


def _documented(text: str, parameters: dict[str, Parameter]) -> str:
    sections = (
        "\n    ".join([f"{heading}:", *(f"{each.name}: {each.help}" for each in members)])
        for heading, members in grouped(parameters).items()
    )
    return "\n\n".join([text, *sections])


def _spelled_out(signature: inspect.Signature, options: dict[str, Parameter]) -> inspect.Signature:
    """With each option by name, which is what a notebook completes from."""
    own = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if not (options and each.kind == each.VAR_KEYWORD)
    ]
    keyword = inspect.Parameter.KEYWORD_ONLY
    rest = (inspect.Parameter(n, keyword, default=each.default) for n, each in options.items())
    return signature.replace(parameters=[*own, *rest])
