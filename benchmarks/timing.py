"""Wall time and peak memory."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

CORES = os.cpu_count() or 1
MOST_RUNS = int(os.environ.get("RESULTSDB_BENCH_RUNS", 7))
PATIENCE_SECONDS = 20

# A child's peak memory starts from its parent's, so the parent has to be a small process.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}", end="", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
# It imports beforehand all that the program's last run had imported by its end.
_AFTER_IMPORTS = """
import contextlib, importlib, os, pathlib, runpy, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
modules, sys.argv = pathlib.Path(sys.argv[1]), sys.argv[2:]
for name in modules.read_text().split() if modules.exists() else ():
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
started = time.perf_counter()
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    print(time.perf_counter() - started, file=sys.stderr)
    modules.write_text(" ".join(sys.modules))
"""
_RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    seconds: float
    megabytes: float = 0
    stdout: str = ""
    stderr: str = ""


def python(*arguments: object, interpreter: str = sys.executable) -> Run:
    """Run a whole Python process once."""
    command = [sys.executable, "-I", "-S", "-c", _LAUNCHER, interpreter, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    stderr, _, usage = done.stderr.rpartition("\n")
    if done.returncode:
        raise RuntimeError(f"A benchmarked process failed:\n{stderr}")
    seconds, peak = map(float, usage.split())
    return Run(seconds, peak * _RSS_UNIT_BYTES / 1e6, done.stdout, stderr)


def resultsdb(*arguments: object) -> Run:
    return python("-m", "resultsdb", *arguments)


def after_imports(modules: Path, arguments: Callable[[], list[object]]) -> Run:
    """Run a program, less its imports and its exit. The file `modules` keeps what it imports."""
    if not modules.exists():
        python("-c", _AFTER_IMPORTS, modules, *arguments())
    run = python("-c", _AFTER_IMPORTS, modules, *arguments())
    return run._replace(seconds=float(run.stderr.split()[-1]))


def best(run: Callable[[], Run]) -> Run:
    """The quickest of a few runs, with the most memory that any took. Long work runs once."""
    return in_turns(run)[0]


def in_turns(*sides: Callable[[], Run]) -> list[Run]:
    """The `best` of each side. They take turns, so that a slow spell of the machine hits all."""
    runs = [[side()] for side in sides]
    for _ in range(MOST_RUNS - 1):
        for side, own in zip(sides, runs, strict=True):
            if sum(each.seconds for each in own) < PATIENCE_SECONDS:
                own.append(side())
    return [min(own)._replace(megabytes=max(each.megabytes for each in own)) for own in runs]


def timed(call: Callable[[], object]) -> Run:
    """Run a call inside this process once."""
    started = time.perf_counter()
    call()
    return Run(time.perf_counter() - started)


def best_seconds(call: Callable[[], object]) -> float:
    """Like `best`, for a call inside this process."""
    return best(lambda: timed(call)).seconds


def medians(calls: int, *sides: Callable[[int], object]) -> list[float]:
    """Each side's median seconds over numbered calls. They take turns, as in `in_turns`."""
    turns = [[timed(partial(side, number)).seconds for side in sides] for number in range(calls)]
    return list(map(statistics.median, zip(*turns, strict=True)))
