"""Who runs the tests: this machine's threads, or a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from resultsdb.errors import ResultsError

_CONNECT_SECONDS = 15


class Workers(NamedTuple):
    executor: Executor
    size: int
    """How many blocks it can run at once."""


@contextmanager
def threads(most: int | None = None) -> Iterator[Workers]:
    # A cluster job may be allowed only some of the machine's cores.
    allowed = getattr(os, "sched_getaffinity", None)
    n_cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    n_cores = min(n_cores, most or n_cores)
    executor = ThreadPoolExecutor(n_cores)
    try:
        yield Workers(executor, n_cores)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str) -> Iterator[Workers]:
    """Dask runs a lost worker's blocks again on the others."""
    try:
        import distributed
    except ImportError as error:
        raise ResultsError(
            "--scheduler needs the extra `dask`: run pip install 'dask[distributed]'."
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ResultsError(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        size = sum(client.nthreads().values())
        if not size:
            raise ResultsError(f"The Dask scheduler at {address} has no workers. Start some.")
        try:
            yield Workers(client.get_executor(pure=False), size)
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise ResultsError(
                f"The Dask cluster failed: {error or type(error).__name__}. Its workers need this "
                "version of resultsdb. Finished work is kept, so run the refresh again."
            ) from error
