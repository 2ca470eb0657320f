"""Who loses to whom in every cell, small enough to put in a page."""

import base64
import zlib
from typing import Any

import numpy as np

from resultsdb.report.findings import CellOutcomes

_MOST_VERDICTS = 160_000_000


def n_covered(found: CellOutcomes) -> int:
    """How many learners, from the first, there is room for."""
    n_learners = len(found.learners)
    return min(n_learners, max(_MOST_VERDICTS // (n_learners * len(found.measures)), 1))


def encode(found: CellOutcomes) -> dict[str, Any]:
    """`losses` is deflated. For each cell it has an order of the opponents, as little-endian
    32-bit numbers, then a row of bits for each covered learner: 1 where it loses to that opponent.

    With the opponents in order of strength, a row is mostly ones and then zeros, which deflates
    to a fraction of its size.
    """
    covered, deflater, parts = n_covered(found), zlib.compressobj(), []
    for outcomes in map(found.outcomes, range(len(found.measures))):
        order = np.argsort(-outcomes.sum(axis=1, dtype=np.int32), kind="stable")
        rows = np.packbits((outcomes[:covered] < 0).take(order, axis=1), axis=1, bitorder="little")
        parts.append(deflater.compress(order.astype("<u4").tobytes() + rows.tobytes()))
    return {
        "learners": found.learners,
        "datasets": found.datasets,
        "measures": found.measures,
        "covered": covered,
        "losses": base64.b64encode(b"".join([*parts, deflater.flush()])).decode(),
    }
