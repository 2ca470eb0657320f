"""The options that select results and say how to rank them."""

from typing import Annotated, Any

import typer

from resultsdb.ranking.settings import Across, DecideBy, Missing
from resultsdb.stats.settings import Correction, TestName, Zeros


def _selecting(help: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Selecting")


def _ranking(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Ranking")


def selection_options(
    measure: Annotated[
        list[str] | None, _selecting("Only this measure: a name, else a glob. Repeatable.")
    ] = None,
    dataset: Annotated[list[str] | None, _selecting("Only this dataset, likewise.")] = None,
    learner: Annotated[list[str] | None, _selecting("Only this learner, likewise.")] = None,
    tag: Annotated[
        list[str] | None, _selecting("Only learners with this tag. Repeatable.", "KEY=VALUE")
    ] = None,
    analysis: Annotated[str | None, _selecting("Start from this saved analysis.")] = None,
) -> dict[str, Any]:
    return dict(locals())


def ranking_options(
    alpha: Annotated[float | None, _ranking("The significance level. Else 0.05.")] = None,
    across: Annotated[
        Across | None, _ranking("What to pair on. Else cases, where there are enough.")
    ] = None,
    missing: Annotated[
        Missing | None,
        _ranking("A missing result loses (the default), is skipped, or takes its cell out."),
    ] = None,
    tolerance: Annotated[
        float | None, _ranking("Values this close, relative to their size, are equal. Else 1e-7.")
    ] = None,
    test: Annotated[
        TestName | None, _ranking("signed-rank (the default), rank-sum or corrected-t.", "NAME")
    ] = None,
    zeros: Annotated[
        Zeros | None, _ranking("What signed ranks do with equal cases. Else drop.")
    ] = None,
    correction: Annotated[
        Correction | None,
        _ranking(
            "Adjust p-values within each cell: holm, bonferroni, bh or none (the default).", "NAME"
        ),
    ] = None,
    decide_by: Annotated[
        DecideBy | None, _ranking("What picks the winner of a significant test. Else statistic.")
    ] = None,
    min_effect: Annotated[
        float | None, _ranking("A win with a smaller rank-biserial effect, 0 to 1, is a tie.")
    ] = None,
    baseline: Annotated[
        str | None, _ranking("Compare each learner with this one only.", "LEARNER")
    ] = None,
    test_train_ratio: Annotated[
        float | None, _ranking("Test size over training size, for corrected-t. Else 1/(folds-1).")
    ] = None,
) -> dict[str, Any]:
    return dict(locals())
