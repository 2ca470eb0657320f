"""Figures that are a grid of colours: heatmap and pairs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from resultsdb.analysis.matrices import percent
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.bars import LOSS_TITLE, verdict_notes
from resultsdb.report.figures.sheet import (
    AXIS,
    MOST_NAMES,
    VALUE_AXIS,
    Columns,
    Plot,
    Sheet,
    Tips,
    boxes_of,
    position_ticks,
    row_pitch,
    scrolls_anyway,
)
from resultsdb.report.figures.style import (
    BLUE,
    GAP,
    VERMILION,
    free_width,
    labels,
    name_rows,
    text_width,
    write,
)
from resultsdb.report.findings import Findings, column_means, spell_counts
from resultsdb.tabular.grouping import Floats

_MOST_WRITTEN_ROWS, _MOST_WRITTEN_COLUMNS = 40, 12
MOST_COLUMNS = 44
"""As many as a page has room to name."""
_NO_VERDICT = "#a6a6a6"
_NOT_COMPARED = "Grey: not compared."
_KEY_THICKNESS = 0.11
_CELL_FONT_SIZE = 7.0
_WIDEST_COLUMN = 1.2
_HEAT = colormaps["YlOrBr"]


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
    shown, (order, _) = findings.on_board(request.top), findings.verdicts.datasets_by_losses()
    counts = findings.verdicts.counts.sum(axis=2)[:, order, shown]
    loss_pct = percent(counts[2], counts.sum(axis=0))
    # The first of many learners lose so seldom that the whole scale would show nothing.
    is_whole = counts.shape[2] == len(findings.learners[findings.on_board()])
    most = 100 if is_whole else max(float(np.ceil(np.nan_to_num(loss_pct).max())), 1)
    datasets = [findings.verdicts.datasets[i] for i in order]
    key = Key(LOSS_TITLE, _HEAT, 0, most)

    def describe(dataset: int, learner: int) -> str:
        return spell_counts(counts[:, dataset, learner])

    plot = _datasets_by_learners(findings, datasets, shown, loss_pct, key, describe, request.rows)
    caption = (
        "Each learner's losses on each dataset, as a percentage of its verdicts there. "
        "Learners and datasets both run from fewest losses to most."
    )
    return plot.described(caption, *verdict_notes(findings, request.top))


def _rank_heatmap(findings: Findings, request: FigureRequest) -> Plot:
    """Across datasets there are no losses on any one of them, so ranks take their place."""
    shown, every = findings.first(request.top), findings.plan.cell_ranks
    ranks = np.array([column_means(every[cells]) for cells in findings.cells_by_dataset.values()])
    ranks, datasets = ranks[:, findings.rows[shown]], findings.datasets
    key = Key("Rank on the dataset (1 is best)", _HEAT, 1, len(findings.learners))

    def describe(dataset: int, learner: int) -> str:
        return f"rank {ranks[dataset, learner]:.3g}"

    plot = _datasets_by_learners(findings, datasets, shown, ranks, key, describe, request.rows)
    caption = "Each learner's rank on each dataset"
    caption += ", averaged over the measures." if len(findings.measures) > 1 else "."
    return plot.described(caption, findings.shortened(request.top))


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
    plot = _grid(
        net,
        Side("Learner", rows),
        Side("Opponent", columns),
        Key("Row's wins − losses (% of verdicts)", colours, -100, 100),
        written,
        lambda y, x: f"{rows[y]} against {columns[x]}: {spell_counts(counts[:, y, x])}",
    )
    caption = "Each learner (row) against each opponent (column): blue where it wins more often."
    reading = "The numbers are the row's wins/ties/losses." if written else ""
    return plot.described(caption, reading, _NOT_COMPARED, *verdict_notes(findings, request.top))


def _has_room_to_write(values: Floats) -> bool:
    return values.shape[1] <= _MOST_WRITTEN_COLUMNS and len(values) <= _MOST_WRITTEN_ROWS


def learners_are_rows(n_learners: int, n_datasets: int) -> bool:
    """A page is taller than it is wide."""
    return n_learners > max(MOST_COLUMNS, n_datasets)


def _datasets_by_learners(
    findings: Findings,
    names: list[str],
    among: slice,
    values: Floats,
    key: Key,
    describe: Callable[[int, int], str],
    part: slice,
) -> Plot:
    datasets, learners = Side("Datasets", names), Side("Learners", findings.learners[among])
    by_cell = findings.plan.is_missing[:, findings.rows[among]]
    is_missing = np.array([by_cell[findings.cells_by_dataset[name]].any(axis=0) for name in names])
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
    sheet, axes, key_axes = _lay_out(rows, columns, key, written or [])
    colours = key.colours.with_extremes(bad=_NO_VERDICT)
    image = axes.imshow(
        values, colours, vmin=key.low, vmax=key.high, aspect="auto", interpolation="nearest"
    )
    axes.spines[:].set(visible=True, color="#999999")
    if written:
        _write_cells(image, values, written)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True)
    sheet.figure.colorbar(image, key_axes, location="top", ticks=ticks, label=key.title)
    if max(values.shape) > MOST_NAMES:
        return Plot(sheet.figure, "")
    cells = np.argwhere(~np.isnan(values))
    centres = cells[:, ::-1].astype(np.float64)
    boxes = boxes_of(axes, centres - 0.5, centres + 0.5)
    tips = Tips(boxes, lambda index: describe(*cells[index].tolist()))
    return Plot(sheet.figure, "", (), tips, scrolls_anyway(len(columns.names), rows.names))


def _lay_out(
    rows: Side, columns: Side, key: Key, written: Sequence[Sequence[str]]
) -> tuple[Sheet, Axes, Axes]:
    """With named axes for the grid, and above them axes for its key."""
    n_rows, (pitch, size) = len(rows.names), row_pitch(len(rows.names))
    names = labels(rows.names) if n_rows <= MOST_NAMES else []
    left, height = (text_width(names, size) + GAP, n_rows * pitch) if names else (VALUE_AXIS, 5.6)
    room = min(free_width() - left - 0.2, len(columns.names) * _WIDEST_COLUMN)
    narrowest = text_width((cell for row in written for cell in row), _CELL_FONT_SIZE) + GAP
    across = Columns.of(columns.title, labels(columns.names), room, narrowest)
    key_width, key_bottom = text_width([key.title]), across.below + height + 2 * GAP
    key_left = min(left, max(free_width() - key_width - 0.2, GAP))
    width = max(left + across.width, key_left + key_width) + 0.2
    sheet = Sheet(width, key_bottom + _KEY_THICKNESS + AXIS)
    axes = sheet.axes(left, across.below, across.width, height)
    axes.set_yticks(*(([],) if names else position_ticks(n_rows)))
    axes.set_ylabel("" if names else f"{rows.title}, by position")
    name_rows(axes, names, size)
    across.name(axes)
    return sheet, axes, sheet.axes(key_left, key_bottom, key_width, _KEY_THICKNESS)


def _write_cells(image: AxesImage, values: Floats, written: Sequence[Sequence[str]]) -> None:
    lightness = image.to_rgba(values)[..., :3] @ [0.299, 0.587, 0.114]
    for y, x in np.argwhere(~np.isnan(values)):
        ink = "black" if lightness[y, x] > 0.48 else "white"
        cell = written[y][x]
        write(image.axes, x, y, cell, size=_CELL_FONT_SIZE, ha="center", c=ink, label="cell")
