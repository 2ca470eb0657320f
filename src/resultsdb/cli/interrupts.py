"""Ctrl-C, `kill` or a closed terminal ends a command soon, tidily and without a traceback."""

import logging
import os
import signal
import sys
import threading

_SECONDS_TO_TIDY_UP = 5.0


def end_at_once_on_ctrl_c() -> None:
    """Before and after a command's work there is nothing to tidy, and Python would print a
    traceback. A program that was started with the signal ignored goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop_soon(number: int, _: object) -> None:
    """The handler during the work. What does not stop in time is cut off, which a database
    survives."""
    # A second Ctrl-C ends the program at once. `timeout` and shells send the others twice.
    signal.signal(number, signal.SIG_DFL if number == signal.SIGINT else signal.SIG_IGN)
    # Libraries would log the interrupt as an error of their own.
    logging.disable()
    sys.unraisablehook = lambda _: None
    cut_off = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [exit_code(number)])
    cut_off.daemon = True
    cut_off.start()
    raise KeyboardInterrupt(number)


def exit_code(number: int = signal.SIGINT) -> int:
    return 128 + number
