"""When two scores count as the same."""

import numpy as np
from numpy.typing import ArrayLike

from resultsdb.stats.arrays import Bools
from resultsdb.stats.settings import DEFAULT_TOLERANCE


def equal(x: ArrayLike, y: ArrayLike, tolerance: float = DEFAULT_TOLERANCE) -> Bools:
    """Where |x − y| ≤ tolerance · max(|x|, |y|), as `math.isclose` has it.

    An infinity equals only itself, and NaN equals nothing.
    """
    x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        gap = np.abs(x - y)
        close = gap <= tolerance * np.maximum(np.abs(x), np.abs(y))
    return np.asarray((close & (gap < np.inf)) | (x == y))
