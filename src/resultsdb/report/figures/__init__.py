"""The figures that `plot` offers. A new one is an entry in `FIGURES` and its drawing.

Matplotlib loads only when one is drawn, so that commands can list them at no cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.stats.settings import AggregateName


class FigureKind(NamedTuple):
    summary: str
    drawing: str
    """`module.function` in this package, which takes the findings and a `FigureRequest`."""
    options: tuple[str, ...] = ("top",)
    """The fields of `FigureRequest` that the user may give."""
    n_learners: int = 0
    """How many learners are named after the kind."""
    shows_verdicts: bool = True
    """Whether the leaderboard's notes on its tests apply to it."""
    needs_pairs: bool = False
    """Whether it reads the verdict of each pair, which takes memory to keep."""


SCORING = ("aggregate", "normalize", "resamples", "seed")
FIGURES = {
    "ranking": FigureKind(
        "all learners in order, with their wins, ties and losses", "bars.ranking"
    ),
    "learners": FigureKind("loss percentage by learner", "bars.learners"),
    "datasets": FigureKind("loss percentage by dataset, with sizes", "bars.datasets", ()),
    "heatmap": FigureKind("loss percentage by dataset and learner", "matrices.heatmap"),
    "pairs": FigureKind("the win/tie/loss matrix", "matrices.pairs", needs_pairs=True),
    "stability": FigureKind(
        "an interval for each rank", "bars.stability", ("top", "resamples", "seed")
    ),
    "scores": FigureKind(
        "one measure's scores, with intervals",
        "estimates.scores",
        ("top", *SCORING),
        shows_verdicts=False,
    ),
    "profile": FigureKind(
        "a performance profile of one measure",
        "estimates.profile",
        ("top", "normalize"),
        shows_verdicts=False,
    ),
    "tradeoff": FigureKind(
        "one measure against a cost, with the Pareto front",
        "estimates.tradeoff",
        ("cost", *SCORING),
        shows_verdicts=False,
    ),
    "cd": FigureKind(
        "a critical-difference diagram of one measure",
        "critical_difference.cd",
        ("top", "post_hoc"),
        shows_verdicts=False,
    ),
    "box": FigureKind(
        "one measure's scores, by learner or dataset",
        "distributions.box",
        ("top", "by"),
        shows_verdicts=False,
    ),
    "interaction": FigureKind(
        "one measure's means, by learner and dataset",
        "distributions.interaction",
        shows_verdicts=False,
    ),
    "scatter": FigureKind(
        "two learners on one measure, with a point for each dataset",
        "distributions.scatter",
        (),
        n_learners=2,
    ),
}


@dataclass(frozen=True)
class FigureRequest:
    """One figure. Each field is the argument or option of the same name."""

    kind: str
    learners: Sequence[str] = ()
    top: int | None = None
    by: str = "learner"
    post_hoc: str = "signed-rank"
    resamples: int | None = None
    seed: int = 0
    cost: str | None = None
    aggregate: AggregateName | None = None
    normalize: bool = False
    no_caption: bool = False
    uncorrected: bool = False
    """Whether `--correction none` was given, which is not the default for `cd`."""
    measure: str | None = None
    """With none, a figure of one measure needs the selection to have just one."""
    width: float | None = None
    """In inches, where the labels leave a choice."""
    rows: slice = field(default_factory=lambda: slice(None))
    """The part of a heatmap that is too tall for one page."""

    @classmethod
    def checked(
        cls, kind: str, learners: Sequence[str] = (), uncorrected: bool = False, **options: Any
    ) -> "FigureRequest":
        """From what a user gave, where None is an option that was left out."""
        if kind not in FIGURES:
            raise ResultsError(f"The kind of plot must be one of {', '.join(FIGURES)}, not {kind}.")
        given = {
            name: value
            for name, value in options.items()
            if value is not None and value is not False
        }
        if FIGURES[kind].n_learners and len(learners) != FIGURES[kind].n_learners:
            raise ResultsError(f"Name two learners, as in `resultsdb plot {kind} A B`.")
        if learners and not FIGURES[kind].n_learners:
            raise ResultsError(
                f"`plot {kind}` takes no {learners[0]!r}. If that is a file, ingest it "
                "first; select learners with --learner."
            )
        if "top" in given and ("top" not in FIGURES[kind].options or given.get("by") == "dataset"):
            raise ResultsError("This plot has no list of learners to shorten. Leave out --top.")
        for name in given.keys() - {"no_caption", *FIGURES[kind].options}:
            takers = (f"`plot {other}`" for other in FIGURES if name in FIGURES[other].options)
            raise ResultsError(f"--{name.replace('_', '-')} is only for {listed(takers)}.")
        return cls(kind, [str(name) for name in learners], uncorrected=uncorrected, **given)
