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
        defaults = {
            name: options[name].default for name in options if not options[name].option.group
        }
        kinds = {name: parameter.kind for name, parameter in signature.parameters.items()}
        takes_any_keyword = inspect.Parameter.VAR_KEYWORD in kinds.values() and not options
        keywords = {name: named[name] for name in named if kinds[name] in _BY_NAME}

        @wraps(method)
        def run(*arguments: Any, **given: Any) -> Any:
            if not takes_any_keyword:
                as_given = {name: given.pop(name) for name in keywords if name in given}
                given = defaults | checked(keywords | options, given, method.__name__) | as_given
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
    return {name: member.verb for name, member in vars(owner).items() if hasattr(member, "verb")}


def grouped(parameters: dict[str, Parameter]) -> dict[str, list[Parameter]]:
    """By their headings, with the verb's own first."""
    groups: dict[str, list[Parameter]] = {"Options": []}
    for parameter in parameters.values():
        groups.setdefault(parameter.option.group or "Options", []).append(parameter)
    return {heading: members for heading, members in groups.items() if members}


def _documented(text: str, parameters: dict[str, Parameter]) -> str:
    for heading, members in grouped(parameters).items():
        text += f"\n\n{heading}:"
        text += "".join(f"\n    {member.name}: {member.help}" for member in members)
    return text


def _spelled_out(signature: inspect.Signature, options: dict[str, Parameter]) -> inspect.Signature:
    """With each option by name, which is what a notebook completes from."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if not (options and parameter.kind == parameter.VAR_KEYWORD)
    ]
    for name, option in options.items():
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        )
    return signature.replace(parameters=parameters)
