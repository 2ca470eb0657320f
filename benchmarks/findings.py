"""What a benchmark reports."""

import os
from typing import NamedTuple


class UnavailableError(Exception):
    """Something that a benchmark needs is absent. The message says how to supply it."""


class Finding(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    is_check: bool = False
    """Whether it is about the answers, so that a miss fails the run."""

    def line(self, judge_targets: bool) -> str:
        text = f"  {self.what}: {self.measured}"
        if self.is_check:
            return f"{text}  [{'agree' if self.met else 'DISAGREE'}]"
        if not self.target:
            return text
        outcome = ("met" if self.met else "MISSED") if judge_targets else "not judged"
        return f"{text}  [target {self.target}: {outcome}]"


def faster(what: str, ours: float, theirs: float, at_least: float | None = None) -> Finding:
    ratio = theirs / ours
    measured = f"{ratio:,.2f}× as fast ({_seconds(ours)} against {_seconds(theirs)})"
    if at_least is None:
        return Finding(what, measured)
    return Finding(what, measured, f"≥ {at_least:g}×", ratio >= at_least)


def costs(what: str, ours: float, baseline: float, at_most: float | None = None) -> Finding:
    ratio = ours / baseline
    measured = f"{ratio:,.3g}× the time ({_seconds(ours)} against {_seconds(baseline)})"
    if at_most is None:
        return Finding(what, measured)
    return Finding(what, measured, f"≤ {at_most:g}×", ratio <= at_most)


def memory(ours: float, theirs: float, under: float | None = None) -> Finding:
    measured = f"{ours:,.0f} MB against {theirs:,.0f} MB"
    if under is None:
        return Finding("peak memory", measured)
    return Finding("peak memory", measured, f"< {under:,} MB", ours < under)


def file_size(what: str, path: str, under: float | None = None) -> Finding:
    megabytes = os.path.getsize(path) / 1e6
    if under is None:
        return Finding(what, f"{megabytes:,.1f} MB")
    return Finding(what, f"{megabytes:,.1f} MB", f"< {under:,} MB", megabytes < under)


def check(what: str, measured: str, passed: bool) -> Finding:
    return Finding(what, measured, met=passed, is_check=True)


def _seconds(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.3g} µs"
