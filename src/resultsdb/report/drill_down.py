"""Who loses to whom in every cell, small enough to put in a page."""

import base64
import zlib
from typing import Any

import numpy as np

from resultsdb.report.findings import Findings

_MOST_VERDICTS = 160_000_000  # which the browser holds, at a bit each
_MOST_BYTES = 8_000_000
_CELLS_SAMPLED = 3


def n_covered(found: Findings) -> int:
    """How many learners, from the first, there is room for."""
    n_learners, n_cells = len(found.learners), len(found.ranking.verdicts)
    sampled = range(0, n_cells, -(-n_cells // _CELLS_SAMPLED))
    sizes = [len(zlib.compress(_cell(found, cell, n_learners))) for cell in sampled]
    share = min(_MOST_BYTES / np.mean(sizes), _MOST_VERDICTS / n_learners**2) / n_cells
    return max(int(min(share, 1) * n_learners), 1)


def encode(found: Findings) -> dict[str, Any]:
    """`losses` is the cells, one after another, deflated."""
    covered = n_covered(found)
    cells = b"".join(_cell(found, cell, covered) for cell in range(len(found.ranking.verdicts)))
    return {
        "learners": found.learners,
        "datasets": [
            found.ranking.plan.selection.datasets.get(x.cell.dataset_id or -1)
            for x in found.ranking.verdicts
        ],
        "measures": [x.cell.measure.name for x in found.ranking.verdicts],
        "covered": covered,
        "losses": base64.b64encode(zlib.compress(cells)).decode(),
    }


def _cell(found: Findings, cell: int, covered: int) -> bytes:
    """An order of the opponents, as little-endian 32-bit numbers, then a row of bits for each
    covered learner: 1 where it loses to that opponent.

    With the opponents in order of strength, a row is mostly ones and then zeros, which deflates
    to a fraction of its size.
    """
    outcomes = found.outcomes(found.ranking.verdicts[cell])
    order = np.argsort(-outcomes.sum(axis=1, dtype=np.int32), kind="stable")
    rows = np.packbits((outcomes[:covered] < 0).take(order, axis=1), axis=1, bitorder="little")
    return order.astype("<u4").tobytes() + rows.tobytes()
