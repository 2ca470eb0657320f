"""A report's words, from templates/*.txt: findings and methods for a paper, and keys.

Each macro there gives plain text, which the page and LaTeX then escape in their own ways. A line
that starts with `%` is a Jinja statement. Indentation means nothing, and a line break is a space.

The words speak to a reader who has no database, so they name no command and no option.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from resultsdb import __version__
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.remarks import CORRECTION_NAMES, tests_used
from resultsdb.report.facts import Facts
from resultsdb.report.findings import Findings, p_value, spell_counts, spell_estimate


class _RunningText(Extension):
    """Joins a template's own lines, and leaves the spaces in users' names alone."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^ +", "", source)

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            is_text = token.type == "data"
            yield token._replace(value=re.sub(r"\n+", " ", token.value)) if is_text else token


def _share(share: float) -> str:
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def _span(values: Sequence[float]) -> str:
    write = "{:,}".format if isinstance(values[0], int) else "{:.3g}".format
    least, most = write(min(values)), write(max(values))
    return least if least == most else f"{least} to {most}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("resultsdb.report"),
    extensions=[_RunningText],
    line_statement_prefix="%",
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["commas"] = "{:,}".format
_TEMPLATES.globals.update(
    CORRECTION_NAMES=CORRECTION_NAMES,
    counted=counted,
    isfinite=math.isfinite,
    listed=listed,
    map=map,
    p_value=p_value,
    share=_share,
    span=_span,
    spell_counts=spell_counts,
    spell_estimate=spell_estimate,
    tests_used=tests_used,
    version=__version__,
    zip=zip,
)


class Prose:
    def __init__(self, findings: Findings) -> None:
        self._facts = Facts(findings)
        self._context = {"findings": findings, "plan": findings.plan, "facts": self._facts}
        self._keys = self._macros("keys.txt")

    def _macros(self, file: str) -> Any:
        return _TEMPLATES.get_template(file).make_module(self._context)

    def scope(self) -> str:
        return str(self._keys.scope())

    def conclusions(self) -> list[str]:
        macros = self._macros("findings.txt")
        return _paragraphs(*(getattr(macros, name)() for name in macros.paragraphs))

    def methods(self, figures: Sequence[str]) -> list[str]:
        macros = self._macros("methods.txt")
        return _paragraphs(macros.ranking(), macros.further_analyses(figures))

    def summary(self, index: int) -> list[str]:
        """Of one of the findings' learners."""
        keys = self._keys
        return _paragraphs(
            keys.learners_rank(index), keys.learners_scores(index), keys.learners_gaps(index)
        )

    def pair_keys(self, has_holm: bool) -> list[str]:
        """How to read the figures on two learners, overall and on each dataset."""
        return _paragraphs(self._keys.overall_verdict(has_holm), self._keys.verdict_on_a_dataset())

    def key(self, fields: Sequence[str]) -> dict[str, str]:
        """What these columns of the leaderboard and the measures mean."""
        terms = dict(self._keys.columns[field] for field in fields if field in self._keys.columns)
        measures: dict[str, list[str]] = {}
        for measure in self._facts.findings.measures:
            measures.setdefault(self._keys.meaning(measure).rstrip(), []).append(measure.name)
        terms |= {", ".join(names): meaning for meaning, names in measures.items()}
        if self._keys.has_win_rates:
            terms["Win rate"] = self._keys.win_rate
        return terms


def _paragraphs(*texts: str) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
