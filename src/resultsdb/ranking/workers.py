"""Who runs the tests: this machine's threads, or a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from resultsdb.errors import ResultsError

_CONNECT_SECONDS = 15
_SECONDS_WITHOUT_WORKERS = 60


class Workers(NamedTuple):
    executor: Executor
    size: int
    """How many blocks it can run at once."""
    result_of: Callable[[Future[Any]], Any] = Future.result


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
def _without_tracebacks(logger: str) -> Iterator[None]:
    """Dask logs each failure that it then raises, and our message says it once."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logging.getLogger(logger).addFilter(is_plain)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(is_plain)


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
    with _without_tracebacks("distributed.client"), client:
        with _blaming_the_cluster():
            size = sum(client.nthreads().values())
        if not size:
            raise ResultsError(f"The Dask scheduler at {address} has no workers. Start some.")

        def result_of(block: Future[Any]) -> Any:
            """Dask would wait for new workers for ever, while we keep other writers out."""
            had_workers = True
            with _blaming_the_cluster():
                while True:
                    with suppress(TimeoutError):
                        return block.result(_SECONDS_WITHOUT_WORKERS)
                    has_workers = bool(client.nthreads())
                    if not (has_workers or had_workers):
                        raise OSError(f"it has had no workers for {_SECONDS_WITHOUT_WORKERS} s")
                    had_workers = has_workers

        yield Workers(_ClusterExecutor(client), size, result_of)


class _ClusterExecutor(Executor):
    """Gives Dask's own futures. Its executor wraps them, and fails when a result is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        with _blaming_the_cluster():
            return self._client.submit(function, *arguments, pure=False, **keywords)


@contextmanager
def _blaming_the_cluster() -> Iterator[None]:
    """Dask reports a lost scheduler, or a worker of another version, by errors of many kinds."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().rstrip(".") or "the scheduler is gone, or cancelled the work"
        if not isinstance(error, OSError | CancelledError):
            cause += ". Workers need this version of resultsdb"
        raise ResultsError(
            f"The Dask cluster failed: {cause}. Finished work is kept, so refresh again."
        ) from error
