"""Ctrl-C ends a command soon, and without a traceback."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from resultsdb.cli.terminal import say

_EXIT_CODE = 130
_SECONDS_TO_TIDY_UP = 5.0


def end_at_once_on_ctrl_c() -> None:
    """Before and after a command's work there is nothing to tidy, and Python would print a
    traceback. A program that was started with the signal ignored goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def ended_by_ctrl_c() -> Iterator[None]:
    """Libraries turn KeyboardInterrupt into errors of their own, log it or swallow it, so it is
    the signal that tells. What does not stop in time is cut off, which a database survives."""
    before = signal.getsignal(signal.SIGINT)
    is_ours = before in (signal.SIG_DFL, signal.default_int_handler)
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    cut_off = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [_EXIT_CODE])
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends the program at once
        logging.disable()
        sys.unraisablehook = lambda _: None
        cut_off.start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException:
        if not pressed:
            raise
        say("Interrupted. Nothing was left half stored.")
        raise SystemExit(_EXIT_CODE) from None
    finally:
        cut_off.cancel()
        if not pressed:
            signal.signal(signal.SIGINT, before)
