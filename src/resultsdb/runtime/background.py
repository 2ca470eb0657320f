"""Work for the second core, while the engine or NumPy keeps the first one busy."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")


def meanwhile(work: Callable[[], Result], is_long: bool) -> Callable[[], Result]:
    """Returns what gives the result. Work too short to repay a thread is done when asked for."""
    if not is_long:
        return cache(work)
    background = ThreadPoolExecutor(1)
    result = background.submit(work).result
    background.shutdown(wait=False)
    return result
