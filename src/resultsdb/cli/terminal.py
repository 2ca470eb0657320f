"""Rows to standard output; notes and progress to standard error."""

import io
import os
import shutil
import sys
import textwrap
import time
from typing import Self

from resultsdb.report.formats.escaping import printable
from resultsdb.tabular.rows import Format, Rows

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = {True: 0.1, False: 10.0}  # on a terminal, and in a log


def show(rows: Rows, format: Format | None) -> None:
    say(*rows.account, *rows.warnings)
    if format and rows.columns:
        from resultsdb.report.formats.render import render

        text = render(rows, format, _width(sys.stdout.isatty()))
        if sys.stdout.isatty():
            text = printable(text)  # a program gets each name exactly, but a terminal obeys it
        elif isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise  # the reader has what it wanted, and Typer leaves quietly
            sys.exit(f"Error: Cannot write the rows: {error.strerror}.")
    if rows.text:
        print(printable(rows.text), flush=True)
    say(*rows.notes)


def say(*notes: str) -> None:
    width = _width(sys.stderr.isatty())
    lines = [line for note in notes for line in printable(note).split("\n")]
    for line in lines:
        # What is there to be copied stays on one line.
        if width and not line.startswith(("  resultsdb ", "  As options: ")):
            indent = "    " if line.startswith("    ") else "  "
            line = textwrap.fill(
                line,
                width,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        print(line, file=sys.stderr, flush=True)


def _width(is_terminal: bool) -> int | None:
    """In a pipe or a file, nothing is wrapped or left out unless COLUMNS asks for it."""
    return shutil.get_terminal_size().columns if is_terminal or "COLUMNS" in os.environ else None


class ProgressLine:
    """Says where long work is. Quick work shows nothing."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._next = time.monotonic() + _QUIET_SECONDS * (1 if self._is_terminal else 3)
        self._is_showing = self._is_waiting = False

    def __call__(self, stage: str, done: int, total: int) -> None:
        # A wait of unknown length is told of at once, as no later call may come.
        begins_wait = total == 0 and not self._is_waiting
        self._is_waiting = total == 0
        if time.monotonic() < self._next and not begins_wait:
            return
        self._next = time.monotonic() + _SECONDS_BETWEEN_LINES[self._is_terminal]
        text = printable(stage) + (f": {100 * done // total}%" if total else "")
        if self._is_terminal:
            sys.stderr.write(f"\r\x1b[K{text[-(shutil.get_terminal_size().columns - 1) :]}")
            self._is_showing = True
        else:
            sys.stderr.write(f"{text}\n")
        sys.stderr.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_showing:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
