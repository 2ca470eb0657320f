"""Statistics for comparing learners: arrays in, named results out.

Bad input raises ValueError. A scalar that is undefined is None; in an array it is NaN. Functions
load on first use, so that the settings can be read without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from resultsdb.stats.settings import DEFAULT_TOLERANCE as DEFAULT_TOLERANCE
from resultsdb.stats.settings import PairTest as PairTest

if TYPE_CHECKING:
    from resultsdb.stats._public import *  # noqa: F403
else:  # hidden, so that a type checker still reports a misspelt name

    def __dir__() -> list[str]:
        return [name for name in dir(import_module(f"{__name__}._public")) if name[0] != "_"]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name.startswith("_") or name not in __dir__():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}._public"), name)
