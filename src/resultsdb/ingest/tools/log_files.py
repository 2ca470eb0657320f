"""Opening a log however it was saved, and walking through JSON that is too large to hold."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.text import unfenced

_DECODER = json.JSONDecoder()
_NEXT = re.compile(r"\S")
_CHUNK = 1 << 18
_LONGEST_PASTE = 1 << 27


def open_log(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb", buffering=1 << 16)


def as_text(stream: Any) -> IO[str]:
    """Without the code fence that a pasted log may have. Closing it closes the stream."""
    with ExitStack() as closing:
        encoding = json.detect_encoding(closing.enter_context(stream).peek(4))
        text = closing.enter_context(io.TextIOWrapper(stream, encoding, errors="replace"))
        if text.read(3) == "```":
            return io.StringIO(unfenced("```" + text.read(_LONGEST_PASTE)))
        text.seek(0)
        closing.pop_all()
    return text


def read_text(path: Path, most: int = -1) -> str:
    with as_text(open_log(path)) as text:
        return text.read(most)


def load_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise _not_json(path, error.lineno, error.msg) from None


def _not_json(path: Path, line: int, cause: str) -> ResultsError:
    return ResultsError(
        f"{path}, line {line}: not valid JSON ({cause}). If the job was cut short, remove the file."
    )


class JsonStream:
    """After each step of `keys` or `items`, the caller must consume exactly one value."""

    def __init__(self, text: IO[str], path: Path) -> None:
        self._text, self._path = text, path
        self._buffer, self._at, self._line = "", 0, 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise self._fault(error.msg, error.pos) from None
                continue
            # A number near the buffer's end may go on, even after `1.` or `1e-`.
            if end + 2 < len(self._buffer) or not self._read_more():
                self._at = end
                return value

    def keys(self) -> Iterator[str]:
        for _ in self._members("{", "}"):
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[None]:
        if self.peek() == "n":  # null is an empty list
            self.value()
        else:
            yield from self._members("[", "]")

    def peek(self) -> str:
        while not (match := _NEXT.search(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self._at = match.start()
        return match[0]

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"Expecting {mark!r}", self._at)
        self._at += 1

    def _fault(self, cause: str, at: int) -> ResultsError:
        return _not_json(self._path, self._line + self._buffer.count("\n", 0, at), cause)

    def _read_more(self) -> bool:
        """At least doubles what is held, so that a long value is parsed only a few times."""
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self._line += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
