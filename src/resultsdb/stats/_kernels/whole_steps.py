"""A quick pass for scores that come in whole steps, as shares of a test set and decimals do.

Their differences tie exactly where they are the same number of steps, so small whole numbers can
be ranked in their place. That is checked against the tolerance first, and changes no result.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from resultsdb.stats._kernels.differences import whole_differences
from resultsdb.stats._kernels.flagged_ranks import Keys
from resultsdb.stats.arrays import Floats, Ints

_MOST_STEPS = 2**22
# Every infinite difference is cut to this size, which is above all the finite ones.
_INFINITE = 4 * _MOST_STEPS
_SAMPLED_VALUES = 20_000


def whole_steps(values: Floats, tolerance: float) -> NDArray[np.int32] | None:
    """Each value as a number of steps, with 0 for NaN. None if they have no common step."""
    sample = values.ravel()[:: values.size // _SAMPLED_VALUES + 1]
    sizes = np.sort(np.abs(np.append(sample[np.isfinite(sample)], 0)))
    gaps = np.diff(sizes)
    gaps = gaps[gaps > max(sizes[-1] / _MOST_STEPS, 1e-290)]
    if not len(gaps):
        return None
    step = sizes[-1] / np.rint(sizes[-1] / gaps.min())
    if _in_steps(sizes, step, tolerance) is None:
        return None
    steps = _in_steps(np.where(np.isfinite(values), values, 0), step, tolerance)
    if steps is None:
        return None
    np.copysign(2 * _INFINITE, values, out=steps, where=np.isinf(values))
    return steps.astype(np.int32)


@np.errstate(over="ignore", invalid="ignore")
def _in_steps(finite: Floats, step: float, tolerance: float) -> Floats | None:
    exact = finite / step
    steps = np.rint(exact)
    most = np.abs(steps).max()
    error = np.abs(exact - steps).max() + most * 2.0**-50
    # Differences of as many steps must be equal, and those a step apart must not.
    is_sound = 8 * error <= tolerance and 8 * most * tolerance < 1 and most <= _MOST_STEPS
    # Nothing but 0 equals 0.
    return steps if is_sound and np.count_nonzero(steps) == np.count_nonzero(finite) else None


def step_keys(
    values: Floats, steps: NDArray[np.int32], first: Ints, second: Ints
) -> Iterator[tuple[slice, Keys, Keys]]:
    """Blocks of pairs, with a key for each difference and an array of no meaning.

    A difference of d steps has the key 4d, or 4|d| − 1 if it is negative, or 0 where absent.
    """
    is_present, has_infinite = ~np.isnan(values), np.isinf(values).any()
    masks = None if is_present.all() else -is_present.astype(np.uint32)
    for pairs, keys, scratch in whole_differences(8 * steps, first, second):
        keys >>= 1
        if has_infinite:
            # An odd key is a negative difference's, and stays odd.
            np.minimum(keys, 4 * _INFINITE - (keys & 1), out=keys)
        if masks is not None:
            for rows in (first[pairs], second[pairs]):
                keys &= masks.take(rows, axis=0, out=scratch, mode="clip")
        yield pairs, keys, scratch
