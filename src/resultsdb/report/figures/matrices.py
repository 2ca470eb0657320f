"""Figures that are a grid of colours: heatmap and pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from resultsdb.grouping import Floats
from resultsdb.report.figures import FigureRequest, text
from resultsdb.report.figures.bars import LOSS_TITLE, datasets_by_losses, footnote
from resultsdb.report.figures.sheet import (
    AXIS,
    LINE,
    MOST_NAMES,
    Sheet,
    first_of,
    position_ticks,
    row_pitch,
)
from resultsdb.report.figures.style import BLUE, VERMILION, Plot
from resultsdb.report.figures.text import GAP, labels
from resultsdb.report.findings import DatasetRanks, percent
from resultsdb.report.from_ranking import Findings

_MOST_WRITTEN_ROWS, _MOST_WRITTEN_COLUMNS = 40, 12
_MOST_COLUMNS_ON_A_PAGE = 60
_NO_VERDICT = "#a6a6a6"
_KEY_THICKNESS = 0.11
_CELL_FONT_SIZE = 7.0


class Side(NamedTuple):
    title: str
    names: Sequence[str]


class Key(NamedTuple):
    title: str
    colours: Colormap
    low: float
    high: float


def heatmap(findings: Findings, request: FigureRequest) -> Plot:
    tallies, top = findings.tallies, request.top
    if not tallies.datasets:
        return _rank_heatmap(findings.dataset_ranks(), top)
    order, _ = datasets_by_losses(tallies)
    counts = tallies.counts[:, order, :top]
    figure = _datasets_by_learners(
        percent(counts[2], counts.sum(axis=0)),
        Side("Datasets", [tallies.datasets[i] for i in order]),
        Side("Learners", tallies.learners[:top]),
        Key(LOSS_TITLE, colormaps["YlOrBr"], 0, 100),
        footnote(tallies, top),
    )
    caption = (
        "Each learner's losses on each dataset, as a percentage of its verdicts there. "
        "Learners and datasets both run from fewest losses to most."
    )
    return Plot(figure, caption)


def _rank_heatmap(ranks: DatasetRanks, top: int | None) -> Plot:
    """Across datasets there are no losses on any one of them, so ranks take their place."""
    names = ranks.learners[:top]
    figure = _datasets_by_learners(
        ranks.ranks[:, :top],
        Side("Datasets", ranks.datasets),
        Side("Learners", names),
        Key("Rank on the dataset (1 is best)", colormaps["YlOrBr"], 1, len(ranks.learners)),
        first_of(len(names), len(ranks.learners)),
    )
    caption = (
        "Each learner's rank on each dataset, averaged over the measures. Learners are compared "
        "across datasets, so no single dataset has losses to show."
    )
    return Plot(figure, caption)


def pairs(findings: Findings, request: FigureRequest) -> Plot:
    found, top = findings.pair_counts(), request.top
    counts = found.counts[:, :top, :top]
    wins, _, losses = counts
    net, written = percent(wins - losses, counts.sum(axis=0)), None
    if _has_room_to_write(net):
        written = [["/".join(map(str, each)) for each in row] for row in counts.transpose(1, 2, 0)]
    colours = LinearSegmentedColormap.from_list("net", [VERMILION, "#f7f7f7", BLUE])
    reading = "Wins/ties/losses of the row against the column." if written else ""
    figure = _grid(
        net,
        Side("Learner", found.learners[:top]),
        Side("Opponent", found.opponents[:top]),
        Key("Row's wins − losses (% of verdicts)", colours, -100, 100),
        written,
        f"{reading} {first_of(len(net), len(found.learners))}".strip(),
    )
    caption = "Each learner (row) against each opponent (column): blue where it wins more often."
    return Plot(figure, caption)


def _has_room_to_write(values: Floats) -> bool:
    return values.shape[1] <= _MOST_WRITTEN_COLUMNS and len(values) <= _MOST_WRITTEN_ROWS


def _datasets_by_learners(
    values: Floats, datasets: Side, learners: Side, key: Key, note: str
) -> Figure:
    rows, columns = datasets, learners
    if len(learners.names) > max(_MOST_COLUMNS_ON_A_PAGE, len(datasets.names)):
        values, rows, columns = values.T, learners, datasets  # a page is taller than it is wide
    written = None
    if _has_room_to_write(values):
        written = [[f"{value:.1f}".removesuffix(".0") for value in row] for row in values]
    return _grid(values, rows, columns, key, written, note)


def _grid(
    values: Floats,
    rows: Side,
    columns: Side,
    key: Key,
    written: Sequence[Sequence[str]] | None,
    note: str,
) -> Figure:
    n_rows, n_columns = values.shape
    row_names, column_names = (
        labels(side.names) if len(side.names) <= MOST_NAMES else [] for side in (rows, columns)
    )
    (row_height, row_size), (column_width, column_size) = row_pitch(n_rows), row_pitch(n_columns)
    if written:
        cells = (cell for row in written for cell in row)
        column_width = max(text.width(cells, _CELL_FONT_SIZE) + 2 * GAP, 0.4)
    named_width = text.width(column_names, column_size)
    upright = n_columns * (named_width + 2 * GAP) <= 4.5
    column_width = max(column_width, named_width + 2 * GAP) if upright else column_width
    width = n_columns * column_width if column_names else 5.6
    height = n_rows * row_height if row_names else 5.6
    left = text.width(row_names, row_size) + GAP if row_names else 0.65
    below = (LINE if upright else named_width) + 2 * GAP if column_names else AXIS
    key_width = text.width([key.title]) + 0.3
    if np.isnan(values).any():
        note = f"{note} Grey: not compared.".strip()

    key_bottom = below + height + 2 * GAP
    total_width = left + max(width, key_width) + 0.2
    sheet = Sheet(total_width, key_bottom + _KEY_THICKNESS + AXIS, footnote=note)
    axes = sheet.axes(left, below, width, height)
    colours = key.colours.with_extremes(bad=_NO_VERDICT)
    image = axes.imshow(
        values, colours, vmin=key.low, vmax=key.high, aspect="auto", interpolation="nearest"
    )
    axes.spines[:].set(visible=True, color="#999999")
    axes.set_yticks(*(([],) if row_names else position_ticks(n_rows)))
    axes.set_xticks(*(([],) if column_names else position_ticks(n_columns)))
    axes.set_ylabel("" if row_names else f"{rows.title}, by position")
    axes.set_xlabel("" if column_names else f"{columns.title}, by position")
    text.name_rows(axes, row_names, row_size)
    text.name_columns(axes, column_names, column_size, upright)
    if written:
        lightness = image.to_rgba(values)[..., :3] @ [0.299, 0.587, 0.114]
        for y, x in np.argwhere(~np.isnan(values)):
            ink = "black" if lightness[y, x] > 0.48 else "white"
            cell = written[y][x]
            text.write(axes, x, y, cell, size=_CELL_FONT_SIZE, ha="center", c=ink, label="cell")
    bar = sheet.figure.colorbar(
        image,
        sheet.axes(left, key_bottom, key_width, _KEY_THICKNESS),
        orientation="horizontal",
        ticklocation="top",
        ticks=MaxNLocator(5, steps=[1, 2, 5, 10], integer=True),
    )
    bar.set_label(key.title)
    return sheet.figure
