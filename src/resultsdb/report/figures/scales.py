"""An axis for scores, which may span a tenth or twenty orders of magnitude."""

from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from resultsdb.grouping import Floats

LARGEST = 1e150
"""Matplotlib's arithmetic overflows on larger values, so they are treated as infinite."""

_WIDE_RATIO = 100
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def drawable(values: Floats) -> np.ndarray:
    return np.asarray(np.abs(values) < LARGEST)


class Scale(NamedTuple):
    kind: Literal["linear", "log", "symlog"]
    low: float
    high: float
    linear_below: float = 1.0

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        values = values[drawable(values)]
        if not values.size:
            return cls("linear", 0, 1)
        low, high, sizes = float(values.min()), float(values.max()), np.abs(values[values != 0])
        small = float(np.quantile(sizes, 0.2)) if sizes.size else 1.0
        # Linear, unless that would squeeze a fifth of the values into a corner.
        is_wide = high > _WIDE_RATIO * low > 0 and high > _WIDE_RATIO / 4 * small
        if not is_wide and max(-low, high) < _WIDE_RATIO * small:
            pad = 0.05 * ((high - low) or abs(high) or 1)
            return cls("linear", low - pad, high + pad)
        if low * _WIDE_RATIO > small:
            factor = (high / low) ** 0.04
            return cls("log", low / factor, high * factor)
        unit = 10 ** float(np.floor(np.log10(small)))
        return cls("symlog", min(1.6 * low, -0.2 * unit), max(1.6 * high, 0.2 * unit), unit)

    def title(self, label: str) -> str:
        return label if self.kind == "linear" else f"{label}, log scale"

    def apply(self, axes: Axes, direction: Literal["x", "y"], most_ticks: int = 6) -> None:
        set_scale = axes.set_xscale if direction == "x" else axes.set_yscale
        axis = axes.xaxis if direction == "x" else axes.yaxis
        if self.kind == "linear":
            locator = MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
            ticks = locator.tick_values(self.low, self.high)
            shown = [float(tick) for tick in ticks if self.low <= tick <= self.high]
            axis.set_major_formatter(FuncFormatter(lambda value, _: _plain(value)))
        else:
            options = {"linthresh": self.linear_below} if self.kind == "symlog" else {}
            set_scale(self.kind, **options)
            shown = self._powers(most_ticks)
            axis.set_major_formatter(FuncFormatter(lambda value, _: _power(value)))
            axis.set_minor_locator(NullLocator())
        axis.set_ticks(shown)
        axes.set(**{f"{direction}lim": (self.low, self.high)})

    def _powers(self, most: int) -> list[float]:
        least = self.low if self.kind == "log" else self.linear_below
        exponents = range(int(np.floor(np.log10(least))), 151)
        powers = [10.0**exponent for exponent in exponents]
        every = [*(-power for power in reversed(powers)), 0.0, *powers]
        inside = [tick for tick in every if self.low <= tick <= self.high]
        step = -(-len(inside) // most) or 1
        return inside[(inside.index(0.0) if 0.0 in inside else 0) % step :: step]


def _plain(value: float) -> str:
    return f"{value:z.6g}".replace("e+0", "e").replace("e+", "e").replace("-", "−")


def _power(value: float) -> str:
    if value == 0 or 0.01 <= abs(value) <= 1000:
        return _plain(value)
    exponent = str(round(float(np.log10(abs(value))))).translate(_SUPERSCRIPTS)
    return f"{'−' if value < 0 else ''}10{exponent}"
