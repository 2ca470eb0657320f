"""Groups of learners in which no two differ."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike


def maximal_cliques(alike: ArrayLike) -> list[tuple[int, ...]]:
    """Every largest set of two or more indices that are all alike, in lexicographic order.

    `alike` is a symmetric boolean matrix, whose diagonal is ignored.
    """
    matrix = np.asarray(alike, dtype=bool)
    if matrix.ndim != 2 or not np.array_equal(matrix, matrix.T):
        raise ValueError("Cliques need a square, symmetric matrix.")
    # Bron-Kerbosch with a pivot, on sets held as the bits of integers.
    neighbours = [
        int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little") & ~(1 << index)
        for index, row in enumerate(matrix)
    ]
    cliques = []
    pending = [(0, (1 << len(matrix)) - 1, 0)]
    while pending:
        chosen, candidates, excluded = pending.pop()
        if not candidates:
            if not excluded and chosen.bit_count() > 1:
                cliques.append(tuple(_members(chosen)))
            continue
        pivot = max(
            _members(candidates | excluded), key=lambda i: (candidates & neighbours[i]).bit_count()
        )
        for index in _members(candidates & ~neighbours[pivot]):
            bit, near = 1 << index, neighbours[index]
            pending.append((chosen | bit, candidates & near, excluded & near))
            candidates ^= bit
            excluded |= bit
    return sorted(cliques)


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
