"""Array types, and the checks that turn a caller's input into them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

ONE_PAIR: tuple[Ints, Ints] = (np.array([0]), np.array([1]))


def as_sample(values: ArrayLike) -> Floats:
    """One sample as a flat array of floats."""
    sample = np.asarray(values, dtype=np.float64)
    if sample.ndim != 1:
        raise ValueError(f"A sample must be a flat list of numbers, not of shape {sample.shape}.")
    return sample


def present(values: ArrayLike) -> Floats:
    """The values of one sample, without its NaNs."""
    sample = as_sample(values)
    return sample[~np.isnan(sample)]


def defined(value: float) -> float | None:
    """None in place of NaN, which is how a named result says that a figure is undefined."""
    return None if np.isnan(value) else float(value)


def as_paired(a: ArrayLike, b: ArrayLike) -> Floats:
    """Two paired samples as the rows of one array."""
    first, second = as_sample(a), as_sample(b)
    if len(first) != len(second):
        raise ValueError(
            f"Paired samples must be equally long, but have {len(first)} and {len(second)} values."
        )
    return np.stack([first, second])
