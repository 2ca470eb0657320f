"""Figures with a row for each learner or dataset: ranking, learners, datasets and stability."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats, Ints
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.sheet import MOST_NAMES, Panel, first_of, row_panels
from resultsdb.report.figures.style import BLUE, INK, PALE, SKY, VERMILION, Plot
from resultsdb.report.figures.text import label, labels
from resultsdb.report.findings import Tallies, percent
from resultsdb.report.from_analysis import rank_intervals
from resultsdb.report.from_ranking import Findings

LOSS_TITLE = "Losses (% of possible)"


def ranking(findings: Findings, request: FigureRequest) -> Plot:
    tallies, top = findings.tallies, request.top
    counts = tallies.counts.sum(axis=1)[:, :top]
    shares = percent(counts[::-1], counts.sum(axis=0))  # losses first, so that they line up
    names = labels(tallies.learners[:top])
    legend = {"Losses": VERMILION, "Ties": PALE, "Wins": BLUE}
    sheet, panels = row_panels(
        [f"{rank}. {name}" for rank, name in zip(tallies.ranks, names, strict=False)],
        "Share of verdicts (%)",
        legend=list(legend),
        footnote=footnote(tallies, top),
    )
    ends = shares.cumsum(axis=0)
    for panel in panels:
        for (name, colour), start, end in zip(legend.items(), ends - shares, ends, strict=True):
            draw_bars(panel, start, end, colour, name.lower())
        panel.axes.set(xlim=(0, 100), xticks=[0, 25, 50, 75, 100])
    sheet.legend([Patch(color=colour) for colour in legend.values()])
    caption = "Learners and their ranks, from fewest losses to most, with their shares of verdicts."
    return Plot(sheet.figure, caption)


def learners(findings: Findings, request: FigureRequest) -> Plot:
    tallies, top = findings.tallies, request.top
    counts = tallies.counts.sum(axis=1)[:, :top]
    loss_pct = percent(counts[2], counts.sum(axis=0))
    caption = "Each learner's losses, as a percentage of its verdicts. Lower is better."
    return _loss_bars(labels(tallies.learners[:top]), loss_pct, footnote(tallies, top), caption)


def datasets(findings: Findings, request: FigureRequest) -> Plot:
    tallies = findings.tallies
    if not tallies.datasets:
        raise ResultsError(
            "Learners are compared across datasets, so no loss belongs to one dataset. "
            "`resultsdb plot heatmap` shows their ranks on each."
        )
    order, loss_pct = datasets_by_losses(tallies)
    names = [
        f"{name} ({n:,})" for name, n in zip(labels(tallies.datasets), tallies.n_cases, strict=True)
    ]
    caption = (
        "The losses of all learners on each dataset, as a percentage of the verdicts there. "
        "A dataset with few losses does little to tell the learners apart."
    )
    note = f"In brackets: the number of cases. {footnote(tallies, None)}".strip()
    return _loss_bars([names[i] for i in order], loss_pct[order], note, caption)


def datasets_by_losses(tallies: Tallies) -> tuple[Ints, Floats]:
    """The datasets' order, from fewest losses to most, and each one's percentage."""
    counts = tallies.dataset_counts
    loss_pct = percent(counts[2], counts.sum(axis=0))
    return np.lexsort((np.array(tallies.datasets), loss_pct)), loss_pct


def stability(findings: Findings, request: FigureRequest) -> Plot:
    intervals, top = rank_intervals(findings, request.resamples, request.seed), request.top
    names = labels(intervals.learners[:top])
    low, high, ranks = intervals.low[:top], intervals.high[:top], intervals.ranks[:top]
    sheet, panels = row_panels(
        names,
        "Rank (1 is best)",
        legend=["Rank", "Interval"],
        footnote=f"{intervals.method} {first_of(len(names), len(intervals.learners))}".strip(),
    )
    last = max(high.max(), ranks.max())
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(1, last)
    size = 1.0 if len(names) > MOST_NAMES else 3.5
    for panel in panels:
        # Each rank has a width, so that an interval of one rank still shows.
        draw_bars(panel, low - 0.1, high + 0.1, SKY, "intervals", thickness=0.55)
        rows = np.arange(len(names))[panel.rows]
        panel.axes.plot(ranks[rows], rows, "o", c=INK, ms=size, mew=0, label="ranks")
        panel.axes.set_xticks([1, *(tick for tick in ticks if 1 + last / 12 < tick <= last)])
        panel.axes.set_xlim(0.5 - last / 60, last + 0.5 + last / 60)
    sheet.legend([Line2D([], [], ls="", marker="o", c=INK, ms=3.5), Patch(color=SKY)])
    return Plot(sheet.figure, "How far each rank depends on the choice of datasets.")


def footnote(tallies: Tallies, top: int | None) -> str:
    against = f"Each learner against {label(tallies.baseline)} only." if tallies.baseline else ""
    return f"{against} {first_of(len(tallies.learners[:top]), len(tallies.learners))}".strip()


def draw_bars(
    panel: Panel, starts: Floats, ends: Floats, colour: str, name: str, thickness: float = 0.74
) -> None:
    """One collection, which is far quicker than a patch for each bar."""
    is_dense = len(starts) > MOST_NAMES
    rows, half = np.arange(len(starts))[panel.rows], 0.5 if is_dense else thickness / 2
    x = np.stack([starts[rows], ends[rows], ends[rows], starts[rows]], axis=1)
    corners = np.stack([x, rows[:, None] + np.array([-half, -half, half, half])], axis=2)
    bars = PolyCollection(
        list(corners), facecolors=colour, linewidths=0, antialiaseds=not is_dense, label=name
    )
    bars.set_rasterized(is_dense)
    panel.axes.add_collection(bars, autolim=False)


def _loss_bars(names: Sequence[str], loss_pct: Floats, note: str, caption: str) -> Plot:
    values = ["–" if np.isnan(value) else f"{value:.2f}" for value in loss_pct]
    sheet, panels = row_panels(names, LOSS_TITLE, values, footnote=note)
    ends = np.nan_to_num(loss_pct)
    for panel in panels:
        draw_bars(panel, np.zeros(len(names)), ends, VERMILION, "losses")
        panel.axes.set_xlim(0, min(1.03 * ends.max(), 100) or 1)
        panel.axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return Plot(sheet.figure, caption)
