"""Figures that are a grid of colours: heatmap and pairs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.bars import LOSS_TITLE, datasets_by_losses, verdict_notes
from resultsdb.report.figures.sheet import (
    AXIS,
    LINE,
    MOST_NAMES,
    Plot,
    Sheet,
    free_width,
    position_ticks,
    row_pitch,
    shortened,
    tip,
)
from resultsdb.report.figures.style import (
    BLUE,
    GAP,
    VERMILION,
    labels,
    name_columns,
    name_rows,
    text_width,
    write,
)
from resultsdb.report.findings import (
    Findings,
    column_means,
    percent,
    spell_counts,
)
from resultsdb.tabular.grouping import Flags, Floats

_MOST_WRITTEN_ROWS, _MOST_WRITTEN_COLUMNS = 40, 12
MOST_COLUMNS = 44
"""As many as a page has room to name."""
_NO_VERDICT = "#a6a6a6"
_NOT_COMPARED = "Grey: not compared."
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
    if not findings.verdicts.datasets:
        return _rank_heatmap(findings, request)
    shown, (order, _) = findings.on_board(request.top), datasets_by_losses(findings)
    counts = findings.counts.sum(axis=2)[:, order, shown]
    loss_pct = percent(counts[2], counts.sum(axis=0))
    # The first of many learners lose so seldom that the whole scale would show nothing.
    is_whole = counts.shape[2] == len(findings.learners[findings.on_board()])
    most = 100 if is_whole else max(float(np.ceil(np.nan_to_num(loss_pct).max())), 1)
    figure, _, notes, tips = _datasets_by_learners(
        loss_pct,
        Side("Datasets", [findings.verdicts.datasets[i] for i in order]),
        Side("Learners", findings.learners[shown]),
        Key(LOSS_TITLE, colormaps["YlOrBr"], 0, most),
        lambda dataset, learner: spell_counts(counts[:, dataset, learner]),
        _is_missing(findings, [findings.verdicts.datasets[i] for i in order])[:, shown],
        request.rows,
    )
    caption = (
        "Each learner's losses on each dataset, as a percentage of its verdicts there. "
        "Learners and datasets both run from fewest losses to most."
    )
    return Plot(figure, caption, [*notes, *verdict_notes(findings, request.top)], tips)


def _rank_heatmap(findings: Findings, request: FigureRequest) -> Plot:
    """Across datasets there are no losses on any one of them, so ranks take their place."""
    names, every = findings.learners[: request.top], findings.ranking.plan.cell_ranks
    ranks = np.array([column_means(every[findings.cells_on(x)]) for x in findings.datasets])
    ranks = ranks[:, findings.rows[: request.top]]
    figure, _, notes, tips = _datasets_by_learners(
        ranks,
        Side("Datasets", findings.datasets),
        Side("Learners", names),
        Key("Rank on the dataset (1 is best)", colormaps["YlOrBr"], 1, len(findings.learners)),
        lambda dataset, learner: f"rank {ranks[dataset, learner]:.3g}",
        _is_missing(findings, findings.datasets)[:, : request.top],
        request.rows,
    )
    caption = "Each learner's rank on each dataset"
    caption += ", averaged over the measures." if len(findings.measures) > 1 else "."
    return Plot(figure, caption, [*notes, shortened(len(names), len(findings.learners))], tips)


def _is_missing(findings: Findings, datasets: Sequence[str]) -> Flags:
    """[datasets, learners]: on any measure."""
    every = findings.ranking.plan.is_missing[:, findings.rows]
    return np.array([every[findings.cells_on(name)].any(axis=0) for name in datasets])


def pairs(findings: Findings, request: FigureRequest) -> Plot:
    shown = findings.on_board(request.top)
    against = shown if findings.baseline is None else slice(1)
    counts = findings.pair_counts[:, shown, against]
    wins, _, losses = counts
    net, written = percent(wins - losses, counts.sum(axis=0)), None
    if _has_room_to_write(net):
        written = [["/".join(map(str, cell)) for cell in row] for row in counts.transpose(1, 2, 0)]
    colours = LinearSegmentedColormap.from_list("net", [VERMILION, "#f7f7f7", BLUE])
    rows, columns = findings.learners[shown], findings.learners[against]
    figure, _, _, tips = _grid(
        net,
        Side("Learner", rows),
        Side("Opponent", columns),
        Key("Row's wins − losses (% of verdicts)", colours, -100, 100),
        written,
        lambda y, x: f"{rows[y]} against {columns[x]}: {spell_counts(counts[:, y, x])}",
    )
    caption = "Each learner (row) against each opponent (column): blue where it wins more often."
    reading = "The numbers are the row's wins/ties/losses." if written else ""
    notes = [reading, _NOT_COMPARED, *verdict_notes(findings, request.top)]
    return Plot(figure, caption, notes, tips)


def _has_room_to_write(values: Floats) -> bool:
    return values.shape[1] <= _MOST_WRITTEN_COLUMNS and len(values) <= _MOST_WRITTEN_ROWS


def learners_are_rows(n_learners: int, n_datasets: int) -> bool:
    """A page is taller than it is wide."""
    return n_learners > max(MOST_COLUMNS, n_datasets)


def _datasets_by_learners(
    values: Floats,
    datasets: Side,
    learners: Side,
    key: Key,
    describe: Callable[[int, int], str],
    is_missing: Flags,
    part: slice,
) -> Plot:
    rows, columns, places = datasets, learners, np.indices(values.shape)
    if learners_are_rows(len(learners.names), len(datasets.names)):
        rows, columns, places = learners, datasets, places.transpose(0, 2, 1)
    dataset, learner = places[:, part]
    shown, written = values[dataset, learner], None
    if _has_room_to_write(shown):
        written = [[f"{value:.1f}".removesuffix(".0") for value in row] for row in shown]
        for y, x in np.argwhere(is_missing[dataset, learner]):
            written[y][x] = "missing"

    def tip_text(y: int, x: int) -> str:
        at = dataset[y, x], learner[y, x]
        gap = "a missing result, so " if is_missing[at] else ""
        return f"{learners.names[at[1]]} on {datasets.names[at[0]]}: {gap}{describe(*at)}"

    plot = _grid(shown, rows._replace(names=rows.names[part]), columns, key, written, tip_text)
    y, x = np.nonzero(is_missing[dataset, learner] & (written is None))
    plot.figure.axes[0].plot(x, y, "o", ms=3, mfc="white", mec="black", mew=0.5, label="missing")
    notes = [
        _NOT_COMPARED if np.isnan(shown).any() else "",
        "A dot is a missing result." if x.size else "",
    ]
    return plot._replace(notes=notes)


def _grid(
    values: Floats,
    rows: Side,
    columns: Side,
    key: Key,
    written: Sequence[Sequence[str]] | None,
    describe: Callable[[int, int], str],
) -> Plot:
    n_rows, n_columns = values.shape
    row_names, column_names = (
        labels(side.names) if len(side.names) <= MOST_NAMES else [] for side in (rows, columns)
    )
    (row_height, row_size), (column_width, column_size) = row_pitch(n_rows), row_pitch(n_columns)
    if n_columns > 32:
        column_width, column_size = min(column_width, 0.135), min(column_size, 7.0)
    if written:
        cells = (cell for row in written for cell in row)
        column_width = max(text_width(cells, _CELL_FONT_SIZE) + 2 * GAP, 0.4)
    named_width = text_width(column_names, column_size)
    left = text_width(row_names, row_size) + GAP if row_names else 0.65
    room = free_width() - left - 0.2
    upright = n_columns * (named_width + GAP) <= max(room, 4.5)
    column_width = max(
        column_width, named_width + GAP if upright else 0, min(room / n_columns, 1.2)
    )
    width = n_columns * column_width if column_names else 5.6
    height = n_rows * row_height if row_names else 5.6
    below = (LINE if upright else named_width) + 2 * GAP if column_names else AXIS
    key_width = text_width([key.title]) + 0.3

    key_bottom = below + height + 2 * GAP
    total_width = left + max(width, key_width) + 0.2
    sheet = Sheet(total_width, key_bottom + _KEY_THICKNESS + AXIS)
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
    name_rows(axes, row_names, row_size)
    name_columns(axes, column_names, column_size, upright)
    if written:
        lightness = image.to_rgba(values)[..., :3] @ [0.299, 0.587, 0.114]
        for y, x in np.argwhere(~np.isnan(values)):
            ink = "black" if lightness[y, x] > 0.48 else "white"
            cell = written[y][x]
            write(axes, x, y, cell, size=_CELL_FONT_SIZE, ha="center", c=ink, label="cell")
    bar = sheet.figure.colorbar(
        image,
        sheet.axes(left, key_bottom, key_width, _KEY_THICKNESS),
        orientation="horizontal",
        ticklocation="top",
        ticks=MaxNLocator(5, steps=[1, 2, 5, 10], integer=True),
    )
    bar.set_label(key.title)
    tips = (
        tip(axes, (x - 0.5, x + 0.5), (y - 0.5, y + 0.5), describe(y, x))
        for y, x in np.ndindex(values.shape)
        if not np.isnan(values[y, x])
    )
    return Plot(sheet.figure, "", (), tips)
