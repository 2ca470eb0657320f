"""The reference at the end of docs/python.md, from the declarations of the verbs."""

import inspect

from resultsdb.api.database import Database
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import verbs_of
from resultsdb.options.declarations import RankingOptions, ReadingOptions, SelectingOptions
from resultsdb.options.parameters import declared

HEADING = "## Reference\n"
_INTRODUCTION = """
A method returns a pandas frame unless its entry says otherwise. All but the few that concern the
whole database take `study`. `help(db.leaderboard)` gives each keyword's meaning and default.

| Method | What it does | Keywords |
|---|---|---|
"""
_SHARED = {
    "selecting": [name for name in declared(SelectingOptions) if name != "study"],
    "ranking": list(declared(RankingOptions)),
    "reading": list(declared(ReadingOptions)),
}


def api_reference():
    text = HEADING + _INTRODUCTION
    for prefix, owner in (("db.", Database), ("db.stats.", Stats)):
        text += "".join(_entry(prefix + name, verb) for name, verb in verbs_of(owner).items())
    text += "\nThese keywords are shared:\n\n| Group | Keywords |\n|---|---|\n"
    for group, names in _SHARED.items():
        text += f"| *{group}* | {', '.join(f'`{name}`' for name in names)} |\n"
    return text


def _entry(name, verb):
    arguments, keywords, groups = [], [], []
    for parameter in list(inspect.signature(verb.method).parameters.values())[1:]:
        if parameter.kind == parameter.KEYWORD_ONLY:
            keywords.append(parameter.name)
        elif parameter.kind == parameter.VAR_POSITIONAL:
            arguments.append(f"*{parameter.name}")
        elif parameter.kind != parameter.VAR_KEYWORD:
            arguments.append(parameter.name)
    keywords += verb.options
    for group, names in _SHARED.items():
        if set(names) <= set(keywords):
            groups.append(f"*{group}*")
            keywords = [keyword for keyword in keywords if keyword not in names]
    takes = [f"`{keyword}`" for keyword in keywords if keyword != "study"] + groups
    summary, *paragraphs = inspect.getdoc(verb.method).split("\n\n")
    for paragraph in paragraphs:
        if paragraph.startswith(("Returns", "In Python")):
            summary += " " + " ".join(paragraph.split())
    return f"| `{name}({', '.join(arguments)})` | {summary} | {', '.join(takes)} |\n"
