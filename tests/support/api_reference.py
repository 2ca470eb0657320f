"""The reference at the end of docs/python.md, from the declarations of the verbs."""

import inspect
import re
import textwrap

from resultsdb.api.database import Database
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import grouped, verbs_of
from resultsdb.experiment.names import listed
from resultsdb.options.declarations import QuestionOptions, ReadingOptions
from resultsdb.options.parameters import declared

HEADING = "## Reference\n"
_INTRODUCTION = """
Every method returns a pandas frame unless its entry says otherwise, and all but the few that
concern the whole database take `study`. The options that many methods share are listed once, in
the last sections.
"""


def api_reference():
    shared = grouped(declared(QuestionOptions) | declared(ReadingOptions))
    del shared["Options"]
    parts = [HEADING + _INTRODUCTION]
    for prefix, owner in (("db.", Database), ("db.stats.", Stats)):
        parts += [_entry(prefix + name, verb, shared) for name, verb in verbs_of(owner).items()]
    parts += [f"### {heading}\n\n{_table(members)}" for heading, members in shared.items()]
    return "\n".join(parts)


def _entry(name, verb, shared):
    arguments = [
        {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "") + each.name
        for each in list(inspect.signature(verb.method).parameters.values())[1:]
        if each.kind != each.KEYWORD_ONLY
    ]
    text = " ".join(inspect.getdoc(verb.method).split())
    own = {n: each for n, each in (verb.named | verb.options).items() if n != "study"}
    whole, single = [], []
    for heading, members in shared.items():
        taken = [each.name for each in members if own.get(each.name) == each]
        if taken == [each.name for each in members]:
            whole.append(heading)
        else:
            single += [f"`{each}`" for each in taken]
        own = {name: each for name, each in own.items() if name not in taken}
    takes = [f"the options under {listed(map(_link, whole))}"] * bool(whole) + [
        listed(single, 99)
    ] * bool(single)
    if takes:
        text += f" It takes {', and '.join(takes)}."
    text = textwrap.fill(text, 100, break_on_hyphens=False)
    table = "\n" + _table(own.values()) if own else ""
    return f"### `{name}({', '.join(arguments)})`\n\n{text}\n{table}"


def _link(heading):
    anchor = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
    return f"[{heading}](#{anchor})"


def _table(parameters):
    rows = (f"| `{each.name}` | {_escaped(each.help)} |\n" for each in parameters)
    return "| Name | Meaning |\n|---|---|\n" + "".join(rows)


def _escaped(text):
    return re.sub(r"[|*]", r"\\\g<0>", text)
