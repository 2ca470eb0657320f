"""The verb `plot`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from matplotlib.figure import Figure

from resultsdb.analysis.matrices import only_measure
from resultsdb.api.output_files import check_output, write_files
from resultsdb.api.question import ask, check_top
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.names import listed
from resultsdb.report.figures import bars, critical_difference, matrices, scores
from resultsdb.report.figures.style import Plot, as_bytes, house_style
from resultsdb.report.figures.text import lacks_glyphs
from resultsdb.report.from_analysis import Cases, rank_groups, rank_intervals
from resultsdb.report.from_ranking import Findings
from resultsdb.report.kinds import BoxesBy, FigureFormat, Kind, PostHocTest
from resultsdb.rows import Rows
from resultsdb.store.catalogue import Measure

_OF_VERDICTS = ("ranking", "learners", "datasets", "heatmap", "pairs", "scatter", "stability")
_ONLY_FOR = {"by": "box", "post_hoc": "cd", "resamples": "stability", "seed": "stability"}


@dataclass(frozen=True)
class Wish:
    """One figure. Each field is the argument or option of the same name."""

    kind: str
    learners: Sequence[str] = ()
    top: int | None = None
    by: str = "learner"
    post_hoc: str = "signed-rank"
    resamples: int = 2000
    seed: int = 0
    uncorrected: bool = False
    """Whether `--correction none` was given, which is not the default for `cd`."""

    def __post_init__(self) -> None:
        check_choice("The kind of plot", self.kind, Kind)
        check_choice("--by", self.by, BoxesBy)
        check_choice("--post-hoc", self.post_hoc, PostHocTest)
        check_top(self.top)
        if self.kind == "scatter" and len(self.learners) != 2:
            raise ResultsError("Name two learners, as in `resultsdb plot scatter A B`.")
        if self.kind != "scatter" and self.learners:
            raise ResultsError(
                f"`plot {self.kind}` takes no {self.learners[0]!r}. If that is a file, ingest it "
                "first; select learners with --learner."
            )
        if self.top and (self.kind in ("datasets", "scatter") or self.by == "dataset"):
            raise ResultsError("This plot has no list of learners to shorten. Leave out --top.")


def plot(
    target: Target,
    kind: str,
    learners: Sequence[str] = (),
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> tuple[Figure, Rows]:
    """The figure, saved if there is an `output`, and what to say about it."""
    given = {name: value for name, value in options.items() if value is not None}
    own = {name: given.pop(name) for name in ("top", *_ONLY_FOR) if name in given}
    uncorrected = given.get("correction") == "none"
    wish = Wish(kind, [str(name) for name in learners], **own, uncorrected=uncorrected)
    for name in own.keys() & _ONLY_FOR.keys():
        if kind != _ONLY_FOR[name]:
            raise ResultsError(f"--{name.replace('_', '-')} is only for `plot {_ONLY_FOR[name]}`.")
    path = None if output is None else _checked(Path(output).expanduser())
    with ask(target, given) as question:
        findings = Findings(question, target.progress, keep_outcomes=kind in ("pairs", "scatter"))
        drawn = draw(findings, wish)
        said = Rows(notes=[drawn.caption])
        if kind in _OF_VERDICTS:
            said.warnings += findings.ranking.leaderboard.warnings
            said.notes += findings.ranking.leaderboard.notes
    if path:
        format = path.suffix[1:].lower()
        write_files({path: as_bytes(drawn.figure, format)})
        said.warnings += [] if format == "svg" else font_warnings([drawn.figure])
        said.notes.append(f"Wrote {path}.")
    return drawn.figure, said


def draw(findings: Findings, wish: Wish, measure: Measure | None = None) -> Plot:
    """With no `measure`, the kinds that show one need the selection to have just one."""
    with house_style():
        match wish.kind:
            case "ranking":
                return bars.ranking(findings.tallies, wish.top)
            case "learners":
                return bars.learners(findings.tallies, wish.top)
            case "datasets" if findings.tallies.datasets:
                return bars.datasets(findings.tallies)
            case "datasets":
                raise ResultsError(
                    "Learners are compared across datasets, so no loss belongs to one dataset. "
                    "`resultsdb plot heatmap` shows their ranks on each."
                )
            case "heatmap" if findings.tallies.datasets:
                return matrices.heatmap(findings.tallies, wish.top)
            case "heatmap":
                return matrices.rank_heatmap(findings.dataset_ranks(), wish.top)
            case "pairs":
                return matrices.pairs(findings.pair_counts(), wish.top)
            case "stability":
                return bars.stability(rank_intervals(findings, wish.resamples, wish.seed), wish.top)
            case "box":
                return scores.box(Cases.of(findings, measure).samples(wish.by), wish.top)
            case "interaction":
                return scores.interaction(Cases.of(findings, measure).means(), wish.top)
        measure = measure or only_measure(findings.ranking)
        if wish.kind == "cd":
            groups = rank_groups(findings, measure, wish.post_hoc, wish.uncorrected)
            return critical_difference.cd(groups, wish.top)
        return scores.scatter(findings.head_to_head(measure, wish.learners))


def font_warnings(figures: Sequence[Figure]) -> list[str]:
    lacking = sorted({character for figure in figures for character in lacks_glyphs(figure)})
    remedy = "An SVG or the HTML report shows them in the viewer's own fonts."
    return [f"The figures' fonts lack {listed(lacking)}. {remedy}"] if lacking else []


def check_choice(what: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise ResultsError(f"{what} must be one of {', '.join(get_args(choices))}, not {value}.")


def _checked(path: Path) -> Path:
    if path.suffix[1:].lower() not in get_args(FigureFormat):
        raise ResultsError(f"--output must end in .png, .svg or .pdf, and {path.name} does not.")
    check_output(path)
    return path
