"""The error of each numeric prediction, under each of the usual measures."""

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import Floats
from resultsdb.stats.equality import equal


def prediction_errors(actual: ArrayLike, predicted: ArrayLike) -> dict[str, Floats]:
    """Per-prediction errors for "mar", "mmre", "mmer", "mbre" and "mibre".

    The absolute residual is 0 where the two are equal within the default tolerance. A ratio is 0
    where the residual is, and otherwise infinite where its denominator, a magnitude, is 0.
    `actual` must be finite. A NaN prediction has NaN errors, and an infinite one infinite errors.
    """
    actual, predicted = np.broadcast_arrays(
        np.atleast_1d(np.asarray(actual, dtype=np.float64)), np.asarray(predicted, dtype=np.float64)
    )
    exact = equal(actual, predicted)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        residual = np.abs(actual - predicted)
        over_actual, over_predicted = residual / np.abs(actual), residual / np.abs(predicted)
        huge = np.isinf(residual)
        if huge.any():
            # Only opposite signs overflow, and there |a − p| / |a| is 1 + |p / a|.
            a, p = actual[huge], predicted[huge]
            over_actual[huge] = 1 + np.abs(p / a)
            over_predicted[huge] = np.where(np.isinf(p), np.inf, 1 + np.abs(a / p))
    for errors in (residual, over_actual, over_predicted):
        errors[exact] = 0.0
    return {
        "mar": residual,
        "mmre": over_actual,
        "mmer": over_predicted,
        "mbre": np.maximum(over_actual, over_predicted),
        "mibre": np.minimum(over_actual, over_predicted),
    }
