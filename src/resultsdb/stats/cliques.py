"""Groups of learners in which no two differ."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike


def maximal_cliques(alike: ArrayLike) -> list[tuple[int, ...]]:
    """Every largest set of two or more indices that are all alike, in lexicographic order.

    `alike` is a symmetric boolean matrix, whose diagonal is ignored.
    """
    return sorted(_every_clique(_neighbours(alike)))


def covering_cliques(alike: ArrayLike, most: int) -> tuple[list[tuple[int, ...]], bool]:
    """`maximal_cliques` and True, or False and only some of them if there are over `most`.

    Their number can grow exponentially. The few are then one grown from each index, by adding the
    indices after it and then those before.
    """
    neighbours = _neighbours(alike)
    cliques = list(islice(_every_clique(neighbours), most + 1))
    if len(cliques) <= most:
        return sorted(cliques), True
    grown = set()
    for start, candidates in enumerate(neighbours):
        chosen = 1 << start
        for index in (*range(start + 1, len(neighbours)), *reversed(range(start))):
            if candidates >> index & 1:
                chosen, candidates = chosen | 1 << index, candidates & neighbours[index]
        grown.add(chosen)
    return sorted(tuple(_members(bits)) for bits in grown if bits.bit_count() > 1), False


def _neighbours(alike: ArrayLike) -> list[int]:
    """For each index, the set of those alike to it, held as the bits of an integer."""
    matrix = np.asarray(alike, dtype=bool)
    if matrix.ndim != 2 or not np.array_equal(matrix, matrix.T):
        raise ValueError("Cliques need a square, symmetric matrix.")
    return [
        int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little") & ~(1 << index)
        for index, row in enumerate(matrix)
    ]


def _every_clique(neighbours: list[int]) -> Iterator[tuple[int, ...]]:
    """Bron-Kerbosch with a pivot."""
    pending = [(0, (1 << len(neighbours)) - 1, 0)]
    while pending:
        chosen, candidates, excluded = pending.pop()
        if not candidates:
            if not excluded and chosen.bit_count() > 1:
                yield tuple(_members(chosen))
            continue
        pivot = max(
            _members(candidates | excluded), key=lambda i: (candidates & neighbours[i]).bit_count()
        )
        for index in _members(candidates & ~neighbours[pivot]):
            bit, near = 1 << index, neighbours[index]
            pending.append((chosen | bit, candidates & near, excluded & near))
            candidates ^= bit
            excluded |= bit


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
