"""Keeping a call into resultsdb whole inside somebody's program: at Ctrl-C, and at a fork."""

# These two take locks before a fork. Imported first, they take them after our wait, during
# which the calls that we wait for still need them.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_LONGEST_FORK_WAIT_SECONDS = 30.0
_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _ForkGate:
    """A child gets only the thread that forked. What the others held then, it holds for good:
    a turn at a file, an open database, a module half imported. So a fork waits for their calls."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._callers: set[int] = set()
        self._forks = 0

    def enter(self) -> bool:
        """Returns whether this thread was outside."""
        with self._changed:
            if threading.get_ident() in self._callers:
                return False
            self._changed.wait_for(lambda: not self._forks)
            self._callers.add(threading.get_ident())
            return True

    def leave(self) -> None:
        with self._changed:
            self._callers.discard(threading.get_ident())
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._forks += 1
            if threading.get_ident() not in self._callers:
                self._changed.wait_for(lambda: not self._callers, _LONGEST_FORK_WAIT_SECONDS)

    def open(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


_gate = _ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_gate.close, after_in_parent=_gate.open, after_in_child=_gate.reset)

# What the handler of Ctrl-C has raised during the main thread's call.
_interrupts: list[BaseException] = []


@contextmanager
def whole_call(on_stop: Callable[..., None] | None = None) -> Iterator[None]:
    """Around a call of the API. One may be inside another.

    `on_stop` handles each signal to stop meanwhile, unless the program ignores it or has a handler.
    """
    if not _gate.enter():
        yield
        return
    try:
        with ExitStack() as handlers:
            for stop in _STOPS if on_stop else [signal.SIGINT]:
                handlers.enter_context(_ended_by(stop, on_stop))
            yield
    finally:
        _gate.leave()


def pause(seconds: float) -> None:
    """Sleep within a call that holds nothing yet, so that a fork need not wait."""
    stop_if_interrupted()
    _gate.leave()
    time.sleep(seconds)
    _gate.enter()


def stop_if_interrupted() -> None:
    if _interrupts and threading.current_thread() is threading.main_thread():
        raise _interrupts[0]


@contextmanager
def _ended_by(stop: int, on_stop: Callable[..., None] | None) -> Iterator[None]:
    """Libraries swallow KeyboardInterrupt, or turn it into errors of their own. It is raised
    again before the next commit, and at the latest when the call ends."""
    theirs = signal.getsignal(stop)
    is_default = theirs in (signal.SIG_DFL, signal.default_int_handler)
    handler = on_stop if on_stop and is_default else theirs
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as interrupt:
            _interrupts.append(interrupt)
            raise

    try:
        signal.signal(stop, remember)
        yield
    finally:
        if signal.getsignal(stop) is remember:
            signal.signal(stop, theirs)
        if _interrupts:
            interrupt = _interrupts[0]
            _interrupts.clear()
            raise interrupt from None
