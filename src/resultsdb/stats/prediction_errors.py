"""The error of each numeric prediction, under each of the usual measures."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import Floats
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE

_ERRORS = ("mar", "mmre", "mmer", "mbre", "mibre")
_EXTREMES = {"mbre": np.maximum, "mibre": np.minimum}
_ROWS_IN_CACHE = 1 << 15


def prediction_errors(
    actual: ArrayLike, predicted: ArrayLike, only: Collection[str] = _ERRORS
) -> dict[str, Floats]:
    """Per-prediction errors for "mar", "mmre", "mmer", "mbre" and "mibre", or `only` some.

    `only` may also name "rmse", whose error is the squared residual.
    The absolute residual is 0 where the two are equal within the default tolerance. A ratio is 0
    where the residual is, and otherwise infinite where its denominator, a magnitude, is 0.
    `actual` must be finite. A NaN prediction has NaN errors, and an infinite one infinite errors.
    """
    actual, predicted = np.broadcast_arrays(
        np.atleast_1d(np.asarray(actual, dtype=np.float64)), np.asarray(predicted, dtype=np.float64)
    )
    errors = {name: np.empty(actual.shape) for name in only}
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for start in range(0, len(actual), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            residual, over_actual, over_predicted = _three_errors(actual[rows], predicted[rows])
            plain = {"mar": residual, "mmre": over_actual, "mmer": over_predicted}
            for name, values in errors.items():
                if name in plain:
                    values[rows] = plain[name]
                elif name == "rmse":
                    np.square(residual, out=values[rows])
                else:
                    _EXTREMES[name](over_actual, over_predicted, out=values[rows])
    return errors


def _three_errors(actual: Floats, predicted: Floats) -> tuple[Floats, Floats, Floats]:
    """The absolute residual, and its ratios to the actual and to the prediction."""
    residual = np.abs(actual - predicted)
    over_actual, over_predicted = residual / np.abs(actual), residual / np.abs(predicted)
    huge = np.isinf(residual)
    if huge.any():
        # Only opposite signs overflow, and there |a − p| / |a| is 1 + |p / a|.
        a, p = actual[huge], predicted[huge]
        over_actual[huge] = 1 + np.abs(p / a)
        over_predicted[huge] = np.where(np.isinf(p), np.inf, 1 + np.abs(a / p))
    is_far = over_actual > 2 * DEFAULT_TOLERANCE
    if not is_far.all():
        exact = ~is_far & equal(actual, predicted)
        for errors in (residual, over_actual, over_predicted):
            errors[exact] = 0.0
    return residual, over_actual, over_predicted
