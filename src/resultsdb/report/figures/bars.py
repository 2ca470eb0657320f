"""Figures with a row for each learner or dataset: ranking, learners, datasets and stability."""

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from resultsdb.analysis.matrices import percent
from resultsdb.errors import ResultsError
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.sheet import (
    MOST_NAMES,
    Panel,
    Plot,
    draw_bars,
    row_panels,
    row_tips,
)
from resultsdb.report.figures.style import (
    BLUE,
    INK,
    PALE,
    SKY,
    VERMILION,
    ShowableFigure,
    is_for_a_phone,
    label,
    labels,
)
from resultsdb.report.findings import Findings, spell_counts
from resultsdb.tabular.grouping import Floats

LOSS_TITLE = "Losses (% of possible)"


def ranking(findings: Findings, request: FigureRequest) -> Plot:
    shown = findings.on_board(request.top)
    counts, names = findings.totals[:, shown], findings.learners[shown]
    shares = percent(counts[::-1], counts.sum(axis=0))  # losses first, so that they line up
    legend = {"Losses": VERMILION, "Ties": PALE, "Wins": BLUE}
    board = findings.ranking.leaderboard.rows
    sheet, panels = row_panels(
        [f"{row.rank}. {name}" for row, name in zip(board, labels(names), strict=False)],
        "Share of verdicts (%)",
        legend=list(legend),
    )
    draw_shares(panels, shares, legend)
    sheet.legend([Patch(color=colour) for colour in legend.values()])
    caption = "Learners and their ranks, from fewest losses to most, with their shares of verdicts."
    tips = row_tips(panels, lambda row: f"{names[row]}: {spell_counts(counts[:, row])}")
    return Plot(sheet.figure, caption, verdict_notes(findings, request.top), tips)


def draw_shares(panels: Sequence[Panel], shares: Floats, colours: dict[str, str]) -> None:
    """Percentages, as [colours, rows], end to end."""
    ends = shares.cumsum(axis=0)
    for panel in panels:
        for (name, colour), start, end in zip(colours.items(), ends - shares, ends, strict=True):
            draw_bars(panel, start, end, colour, name.lower())
        panel.axes.set(
            xlim=(0, 100), xticks=[0, 50, 100] if is_for_a_phone() else range(0, 101, 25)
        )


def learners(findings: Findings, request: FigureRequest) -> Plot:
    shown = findings.on_board(request.top)
    counts = findings.totals[:, shown]
    figure = _loss_bars(labels(findings.learners[shown]), percent(counts[2], counts.sum(axis=0)))
    caption = "Each learner's losses, as a percentage of its verdicts. Lower is better."
    return Plot(figure, caption, verdict_notes(findings, request.top))


def datasets(findings: Findings, request: FigureRequest) -> Plot:
    verdicts = findings.verdicts
    if not verdicts.datasets:
        raise ResultsError(
            "Learners are compared across datasets, so no loss belongs to one dataset. "
            "`resultsdb plot heatmap` shows their ranks on each."
        )
    order, loss_pct = verdicts.datasets_by_losses()
    names = [
        f"{x} ({n:,})" for x, n in zip(labels(verdicts.datasets), verdicts.n_cases, strict=True)
    ]
    caption = (
        "The losses of all learners on each dataset, as a percentage of the verdicts there. "
        "A dataset with few losses does little to tell the learners apart."
    )
    notes = ["In brackets: the number of cases.", *verdict_notes(findings, None)]
    return Plot(_loss_bars([names[i] for i in order], loss_pct[order]), caption, notes)


def stability(findings: Findings, request: FigureRequest) -> Plot:
    stable = findings.stability(request.resamples, request.seed)
    shown = findings.among_first(stable.learners, request.top)
    names = [stable.learners[place] for place in shown]
    low, high, ranks = stable.low[shown], stable.high[shown], stable.rank[shown]
    sheet, panels = row_panels(labels(names), "Rank (1 is best)", legend=["Rank", "95% interval"])
    last = max(high.max(), ranks.max())
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(1, last)
    size = 1.0 if len(names) > MOST_NAMES else 3.5
    for panel in panels:
        # Each rank has a width, so that an interval of one rank still shows.
        draw_bars(panel, np.subtract(low, 0.1), np.add(high, 0.1), SKY, "intervals", thickness=0.55)
        panel.axes.plot(ranks[panel.rows], panel.rows, "o", c=INK, ms=size, mew=0, label="ranks")
        panel.axes.set_xticks([1, *(tick for tick in ticks if 1 + last / 12 < tick <= last)])
        panel.axes.set_xlim(0.5 - last / 60, last + 0.5 + last / 60)
    sheet.legend([Line2D([], [], ls="", marker="o", c=INK, ms=3.5), Patch(color=SKY)])
    notes = [f"The intervals are from {stable.method}", findings.shortened(request.top)]
    tips = row_tips(panels, lambda i: f"{names[i]}: rank {ranks[i]} ({low[i]} to {high[i]})")
    return Plot(sheet.figure, "How far each rank could move by chance.", notes, tips)


def verdict_notes(findings: Findings, top: int | None) -> list[str]:
    return [
        f"Verdicts are from {findings.tests}.",
        f"Each learner against {label(findings.baseline)} only." if findings.baseline else "",
        findings.shortened(top),
    ]


def _loss_bars(names: Sequence[str], loss_pct: Floats) -> ShowableFigure:
    values = ["–" if np.isnan(value) else f"{value:.2f}" for value in loss_pct]
    sheet, panels = row_panels(names, LOSS_TITLE, values)
    ends = np.nan_to_num(loss_pct)
    for panel in panels:
        draw_bars(panel, np.zeros(len(names)), ends, VERMILION, "losses")
        panel.axes.set_xlim(0, min(1.03 * ends.max(), 100) or 1)
        panel.axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return sheet.figure
