"""What makes a short command start sooner. A trick stays only if it saves 5% of a common one.

Two more are rules for all the code, and tests hold it to them. Heavy libraries are imported where
they are used. And no query to DuckDB binds a parameter, since the first one imports pandas.
"""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def short_lived_process() -> Iterator[None]:
    """Around the whole program. A library must not do this to its host, so the API does not."""
    # Nothing here multiplies large matrices, and idle BLAS threads spin when NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so looking for it during them is wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()  # and so is looking for it on the way out
