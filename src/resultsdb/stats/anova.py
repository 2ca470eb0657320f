"""Analysis of variance: one-way with Tukey's HSD, and two-way with Type II sums of squares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats._kernels.studentized_range import range_critical_value, range_sf
from resultsdb.stats.arrays import Floats, Ints, as_sample, defined, present
from resultsdb.stats.settings import check_alpha


class AnovaRow(NamedTuple):
    """One source of variation.

    `f` and `p_value` are None for the residual, and when the residual or the source does not vary
    at all. `effect_size` is partial eta squared: the source's sum of squares over that plus the
    residual's.
    """

    source: str
    sum_of_squares: float
    df: int
    mean_square: float | None
    f: float | None
    p_value: float | None
    effect_size: float | None


class OneWayAnova(NamedTuple):
    """The result of `one_way_anova`. `table` has the rows "between" and "within"."""

    f: float | None
    p_value: float | None
    eta_squared: float | None
    table: tuple[AnovaRow, AnovaRow]
    means: Floats
    sizes: Ints


class TwoWayAnova(NamedTuple):
    """The result of `two_way_anova`.

    `interaction` is None when no combination of levels has two values. It cannot then be told
    from error, and the main effects are tested against it as the residual.
    """

    a: AnovaRow
    b: AnovaRow
    interaction: AnovaRow | None
    residual: AnovaRow
    balanced: bool

    @property
    def table(self) -> tuple[AnovaRow, ...]:
        """The rows in their usual order."""
        return tuple(row for row in (self.a, self.b, self.interaction, self.residual) if row)


class TukeyHsd(NamedTuple):
    """The result of `tukey_hsd`, one entry for each pair of groups `first` < `second`.

    `difference` is the first's mean less the second's, and `lower` and `upper` bound it with
    simultaneous confidence 1 − alpha. All three of `lower`, `upper` and `p_value` are NaN when
    no group varies.
    """

    first: Ints
    second: Ints
    difference: Floats
    lower: Floats
    upper: Floats
    p_value: Floats


def one_way_anova(*groups: ArrayLike) -> OneWayAnova:
    """Test whether independent groups share one mean. NaN is left out; infinities are refused."""
    fit = _fit_groups(groups)
    within = _residual_row("within", fit.residual, fit.df)
    between = fit.effect_row("between", fit.means - fit.grand_mean, len(groups) - 1, within)
    return OneWayAnova(
        between.f,
        between.p_value,
        between.effect_size,
        (between, within),
        fit.means + fit.origin,
        fit.sizes,
    )


def tukey_hsd(*groups: ArrayLike, alpha: float = 0.05) -> TukeyHsd:
    """Tukey's honest significant differences between all groups (Tukey-Kramer if sizes differ)."""
    check_alpha(alpha)
    fit = _fit_groups(groups)
    first, second = np.triu_indices(len(groups), 1)
    difference = fit.means[first] - fit.means[second]
    if not fit.residual:
        return TukeyHsd(first, second, difference, *np.full((3, len(first)), np.nan))
    error = np.sqrt(fit.residual / fit.df / 2 * (1 / fit.sizes[first] + 1 / fit.sizes[second]))
    margin = error * range_critical_value(alpha, len(groups), fit.df)
    p_value = range_sf(np.abs(difference) / error, len(groups), fit.df)
    return TukeyHsd(first, second, difference, difference - margin, difference + margin, p_value)


def two_way_anova(
    values: ArrayLike, a: ArrayLike, b: ArrayLike, *, names: tuple[str, str] = ("a", "b")
) -> TwoWayAnova:
    """Test two factors and their interaction; `a` and `b` label each value with its levels.

    Sums of squares are of Type II: each factor is credited with what it adds to the other, so
    their order does not matter when the design is unbalanced. Combinations may be empty. NaN is
    left out, and infinities are refused. `names` name the factors in the table.
    """
    sample, labels = as_sample(values), [np.asarray(a), np.asarray(b)]
    if any(label.shape != sample.shape for label in labels):
        raise ValueError("Every value needs one level of each factor.")
    kept = ~np.isnan(sample)
    levels = [np.unique(label[kept], return_inverse=True)[1] for label in labels]
    for name, level in zip(names, levels, strict=True):
        if not level.any():
            raise ValueError(f"Two-way ANOVA needs values for at least two levels of {name}.")
    n_a, n_b = (int(level.max()) + 1 for level in levels)
    cells, cell = np.unique(levels[0] * n_b + levels[1], return_inverse=True)
    of_a, of_b = np.divmod(cells, n_b)

    fit = _CellFit(sample[kept], cell)
    additive, rank = fit.additive(*((of_a, of_b) if n_a >= n_b else (of_b, of_a)))
    crossed, crossed_df = fit.means - additive, len(cells) - rank
    if fit.df:
        residual = _residual_row("residual", fit.residual, fit.df)
        interaction = fit.effect_row(f"{names[0]} × {names[1]}", crossed, crossed_df, residual)
    elif crossed_df > 0:
        residual = _residual_row("residual", fit.squares(crossed), crossed_df)
        interaction = None
    else:
        raise ValueError("There are too few values to estimate the error of a two-way ANOVA.")
    return TwoWayAnova(
        fit.effect_row(names[0], additive - fit.marginal(of_b), rank - n_b, residual),
        fit.effect_row(names[1], additive - fit.marginal(of_a), rank - n_a, residual),
        interaction,
        residual,
        balanced=len(cells) == n_a * n_b and bool(np.ptp(fit.sizes) == 0),
    )


class _CellFit:
    """The mean of each cell of a design, from which every sum of squares follows."""

    def __init__(self, values: Floats, cell: Ints) -> None:
        largest = float(np.abs(values).max())
        if largest > 1e150:
            raise ValueError(
                f"ANOVA cannot square a value as large as {largest:g}. Use a test on ranks, "
                "such as Friedman's."
            )
        # Measuring from a typical value keeps the digits that a large common part would take.
        self.origin = float(np.median(values))
        values = values - self.origin
        self.sizes = np.bincount(cell)
        self.means: Floats = np.bincount(cell, values) / self.sizes
        self.means += np.bincount(cell, values - self.means[cell]) / self.sizes
        self.grand_mean = float(values.mean())
        self._round_off = len(values) * (4 * np.finfo(np.float64).eps * largest) ** 2
        self.residual = self._above_round_off(np.sum((values - self.means[cell]) ** 2))
        self.df = len(values) - len(self.sizes)

    def marginal(self, level: Ints) -> Floats:
        """Each cell's fitted value under one factor alone."""
        totals = np.bincount(level, self.sizes * self.means)
        return np.asarray(totals / np.bincount(level, self.sizes))[level]

    def additive(self, many: Ints, few: Ints) -> tuple[Floats, int]:
        """Each cell's fitted value under both factors without interaction, and the model's rank.

        The factor with more levels is eliminated first, which leaves a small system to solve.
        """
        counts = np.zeros((many.max() + 1, few.max() + 1))
        counts[many, few] = self.sizes
        shares = counts / counts.sum(axis=1, keepdims=True)
        alone = self.marginal(many)
        spectrum, basis = np.linalg.eigh(np.diag(counts.sum(axis=0)) - counts.T @ shares)
        free = spectrum > 1e-12 * counts.sum()
        left_over = np.bincount(few, self.sizes * (self.means - alone))
        effects = basis[:, free] @ (left_over @ basis[:, free] / spectrum[free])
        return alone + effects[few] - (shares @ effects)[many], len(counts) + int(free.sum())

    def squares(self, deviations: Floats) -> float:
        return self._above_round_off(np.sum(self.sizes * deviations**2))

    def effect_row(self, source: str, deviations: Floats, df: int, error: AnovaRow) -> AnovaRow:
        from scipy.special import fdtrc

        if not df:
            return AnovaRow(source, 0.0, 0, None, None, None, None)
        squares = self.squares(deviations)
        f = squares / df / error.mean_square if error.mean_square else np.nan
        total = squares + error.sum_of_squares
        p_value, share = float(fdtrc(df, error.df, f)), squares / total if total else None
        return AnovaRow(source, squares, df, squares / df, defined(f), defined(p_value), share)

    def _above_round_off(self, squares: float) -> float:
        return float(squares) if squares > self._round_off else 0.0


def _residual_row(source: str, squares: float, df: int) -> AnovaRow:
    return AnovaRow(source, squares, df, squares / df, None, None, None)


def _fit_groups(groups: Sequence[ArrayLike]) -> _CellFit:
    samples = [present(group) for group in groups]
    sizes = [len(sample) for sample in samples]
    if len(sizes) < 2 or min(sizes) < 1 or max(sizes) < 2:
        raise ValueError(
            "One-way ANOVA needs at least two groups, a value in each, and two values in one. "
            "Single scores have no variance to test against."
        )
    return _CellFit(np.concatenate(samples), np.repeat(np.arange(len(sizes)), sizes))
