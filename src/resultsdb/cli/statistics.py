"""The commands under `stats`."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from resultsdb.cli.command import OptionGroup, command
from resultsdb.cli.ranking_options import ranking_options, selection_options
from resultsdb.rows import Rows
from resultsdb.stats.settings import Alternative, Correction

if TYPE_CHECKING:
    from resultsdb.api.target import Target

stats_command = typer.Typer(
    help="Run a statistical test on the stored results.\n\nExample: resultsdb stats friedman",
    no_args_is_help=True,
)

_A = Annotated[str | None, typer.Argument(help="A learner.")]
_B = Annotated[str | None, typer.Argument(help="The learner it is compared with.")]
_Alternative = Annotated[
    Alternative, typer.Option(help="One tail tests whether A's measure is greater, or less.")
]
_Explain = Annotated[bool, typer.Option("--explain", help="Show the worked table of ranks.")]
_NoTieCorrection = Annotated[
    bool, typer.Option("--no-tie-correction", help="Ignore ties in the variance, as textbooks do.")
]
_Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


def _of_ranking(*names: str) -> OptionGroup:
    """Those of the leaderboard's options that bear on a test."""

    def group(**values: Any) -> dict[str, Any]:
        return values

    declared = inspect.signature(ranking_options).parameters
    group.__signature__ = inspect.Signature([declared[name] for name in names])  # type: ignore[attr-defined]
    return group


_PAIRING = ("across", "missing", "tolerance")


@stats_command.command()
@command(selection_options, _of_ranking("alpha", *_PAIRING, "zeros", "decide_by"))
def signed_rank(
    target: "Target",
    a: _A = None,
    b: _B = None,
    alternative: _Alternative = "two-sided",
    explain: _Explain = False,
    n: Annotated[
        int | None, typer.Option("--n", help="Show critical values for N differences instead.")
    ] = None,
    **options: Any,
) -> Rows:
    """Compare two learners on paired cases or datasets (Wilcoxon).

    Example: resultsdb stats signed-rank forest tree --dataset iris --explain
    """
    from resultsdb.api import statistics

    options |= {"alternative": alternative, "explain": explain, "n": n}
    return statistics.signed_rank(target, a, b, **options)


@stats_command.command()
@command(selection_options, _of_ranking("alpha", *_PAIRING, "decide_by"))
def rank_sum(
    target: "Target",
    a: _A = None,
    b: _B = None,
    alternative: _Alternative = "two-sided",
    explain: _Explain = False,
    no_tie_correction: _NoTieCorrection = False,
    sizes: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="N N", help="Show critical values for these sizes instead."),
    ] = None,
    **options: Any,
) -> Rows:
    """Compare two learners on independent samples (Mann-Whitney).

    Example: resultsdb stats rank-sum forest tree --alternative greater
    """
    from resultsdb.api import statistics

    options |= {"alternative": alternative, "explain": explain, "sizes": sizes}
    return statistics.rank_sum(target, a, b, no_tie_correction=no_tie_correction, **options)


def _summary(help: str) -> Any:
    return typer.Option(metavar="A B", help=help, rich_help_panel="From summary figures")


@stats_command.command()
@command(selection_options, _of_ranking(*_PAIRING, "zeros"))
def effect_size(
    target: "Target",
    a: _A = None,
    b: _B = None,
    means: Annotated[tuple[float, float] | None, _summary("The two means.")] = None,
    sds: Annotated[tuple[float, float] | None, _summary("The sample standard deviations.")] = None,
    sizes: Annotated[tuple[int, int] | None, _summary("The sample sizes.")] = None,
    **options: Any,
) -> Rows:
    """Say how large the difference between two learners is.

    Example: resultsdb stats effect-size forest tree --measure accuracy
    """
    from resultsdb.api import statistics

    return statistics.effect_size(target, a, b, means=means, sds=sds, sizes=sizes, **options)


@stats_command.command()
@command(selection_options, _of_ranking("alpha", "missing"))
def anova(
    target: "Target",
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR",
            help="learner, dataset or a tag; twice for two-way. Else whichever vary.",
        ),
    ] = None,
    show: Annotated[
        Literal["table", "tukey", "means"],
        typer.Option(help="The ANOVA table, Tukey's HSD for each pair, or the groups' means."),
    ] = "table",
    **options: Any,
) -> Rows:
    """Analyse the variance by learner, dataset or tags, one-way or two-way.

    Example: resultsdb stats anova --dataset iris --measure accuracy --show tukey
    """
    from resultsdb.api.statistics import anova

    return anova(target, by=by, show=show, **options)


@stats_command.command()
@command(selection_options, _of_ranking("alpha", *_PAIRING, "zeros"))
def friedman(
    target: "Target",
    show: Annotated[
        Literal["ranks", "test", "pairs", "groups"],
        typer.Option(help="Mean ranks, the test's figures, all pairs, or groups that are alike."),
    ] = "ranks",
    correction: Annotated[
        Correction, typer.Option(help="Adjust the pairwise signed-rank tests.")
    ] = "holm",
    baseline: Annotated[
        str | None, typer.Option(metavar="LEARNER", help="The control for Bonferroni-Dunn.")
    ] = None,
    no_tie_correction: _NoTieCorrection = False,
    **options: Any,
) -> Rows:
    """Compare all learners by their ranks over datasets, with post-hoc tests.

    Example: resultsdb stats friedman --measure accuracy --show groups
    """
    from resultsdb.api.statistics import friedman

    options |= {"show": show, "correction": correction, "baseline": baseline}
    return friedman(target, no_tie_correction=no_tie_correction, **options)


@stats_command.command()
@command(selection_options, _of_ranking("alpha", *_PAIRING, "test_train_ratio"))
def bayes(
    target: "Target",
    a: Annotated[str, typer.Argument(help="A learner.")],
    b: Annotated[str, typer.Argument(help="The learner it is compared with.")],
    rope: Annotated[
        float, typer.Option(help="The largest difference that does not matter in practice.")
    ] = 0.0,
    test: Annotated[
        Literal["correlated-t", "signed-rank"] | None,
        typer.Option(help="Else correlated-t on one dataset, and signed-rank across several."),
    ] = None,
    samples: Annotated[int, typer.Option(help="Draws from the signed-rank posterior.")] = 50_000,
    seed: _Seed = 0,
    **options: Any,
) -> Rows:
    """Give the probability that one learner is better, equivalent or worse.

    Example: resultsdb stats bayes forest tree --measure accuracy --rope 0.01
    """
    from resultsdb.api.statistics import bayes

    return bayes(target, a, b, rope=rope, test=test, samples=samples, seed=seed, **options)


@stats_command.command()
@command(selection_options, ranking_options)
def stability(
    target: "Target",
    resamples: Annotated[int, typer.Option(help="How often to draw the datasets anew.")] = 2000,
    seed: _Seed = 0,
    show: Annotated[
        Literal["ranks", "measures"],
        typer.Option(help="Each learner's ranks, or the agreement of each pair of measures."),
    ] = "ranks",
    top: Annotated[int | None, typer.Option(metavar="N", help="Show the first N only.")] = None,
    **options: Any,
) -> Rows:
    """See whether the winner would still win on other datasets.

    Example: resultsdb stats stability --top 10 --seed 1
    """
    from resultsdb.api.statistics import stability

    return stability(target, resamples=resamples, seed=seed, show=show, top=top, **options)


@stats_command.command()
@command(selection_options, _of_ranking("tolerance"))
def duplicates(target: "Target", **options: Any) -> Rows:
    """List learners whose results are identical.

    Example: resultsdb stats duplicates --dataset iris
    """
    from resultsdb.api.statistics import duplicates

    return duplicates(target, **options)
