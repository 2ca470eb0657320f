"""Run resultsdb and its peers side by side, and print ratios beside their targets.

A missed target is reported. Answers that disagree fail the run.
"""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    designs,
    gates,
    reports,
    scores,
    simulations,
    statistical_tests,
    stored,
    storing,
    whole_job,
)
from benchmarks.commands import commands
from benchmarks.containers import containers
from benchmarks.findings import Finding, UnavailableError
from benchmarks.floors import floors
from benchmarks.harness_logs import harness_logs
from benchmarks.kernel import kernel
from benchmarks.past import past
from benchmarks.startup import startup
from benchmarks.timing import CORES, MOST_RUNS
from benchmarks.workspace import Workspace

Benchmark = Callable[[Workspace], Iterator[Finding]]


def _by_name(*benchmarks: Benchmark) -> dict[str, Benchmark]:
    return {benchmark.__name__.replace("_", "-"): benchmark for benchmark in benchmarks}


QUICK = _by_name(
    whole_job.effort,
    whole_job.per_pair,
    whole_job.tsml,
    whole_job.three_hundred,
    kernel,
    stored.cached,
    storing.log,
    storing.sizes,
    reports.report,
    statistical_tests.options,
    statistical_tests.stability,
    statistical_tests.friedman,
    scores.scores,
    whole_job.postgres,
    startup,
)
LARGE = _by_name(
    whole_job.shapes,
    whole_job.hundreds,
    designs.designs,
    designs.right_or_wrong,
    designs.sparse,
    whole_job.load,
    storing.run_ids,
    containers,
    whole_job.thousand,
    whole_job.predictions,
    harness_logs,
    stored.one_more,
    stored.other_settings,
    stored.cached_large,
    stored.views,
    stored.one_learner,
    stored.check,
    past,
    commands,
    floors,
    reports.report_large,
    reports.report_measures,
    scores.elo,
    simulations.verdicts,
    simulations.coverage,
    simulations.units,
    gates.gate,
)
EVERY = QUICK | LARGE


def _options() -> argparse.Namespace:
    def listing(benchmarks: dict[str, Benchmark]) -> str:
        return "\n".join(f"  {name:16}{each.__doc__}" for name, each in benchmarks.items())

    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"by default:\n{listing(QUICK)}\n\nby name or with --all:\n{listing(LARGE)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--all", action="store_true", help="run the large ones too")
    parser.add_argument(
        "--data",
        type=lambda text: Path(text).resolve(),
        default=os.environ.get("RESULTSDB_DATA") or None,
        help="the folder of real result files (default: RESULTSDB_DATA)",
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="resize generated studies; targets hold only at 1"
    )
    parser.add_argument(
        "--no-threaded", action="store_true", help="do not time the script with threads too"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in EVERY]:
        parser.error(f"no benchmark {unknown[0]}: choose from {', '.join(EVERY)}")
    return options


def main() -> int:
    options = _options()
    # A developer's own study must not reach the commands that are timed.
    os.environ.pop("RESULTSDB_STUDY", None)
    # An installed package has its bytecode. Without it, every start would compile the checkout.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    libraries = [f"{name} {version(name)}" for name in ("duckdb", "numpy", "pandas", "scipy")]
    print(
        f"{CORES} {platform.machine()} cores, Python {platform.python_version()}",
        *libraries,
        sep=", ",
    )
    print(f"Times are wall time, the best of up to {MOST_RUNS} runs.")

    agreed = True
    with Workspace(options.data, options.scale, not options.no_threaded) as space:
        for name in EVERY if options.all else options.names or QUICK:
            print(f"\n{name}: {EVERY[name].__doc__}", flush=True)
            try:
                for finding in EVERY[name](space):
                    print(finding.line(judge_targets=options.scale == 1), flush=True)
                    agreed &= bool(finding.met) or not finding.is_check
            except UnavailableError as reason:
                print(f"  skipped: {reason}")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
