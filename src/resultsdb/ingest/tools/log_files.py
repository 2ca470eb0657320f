"""Opening a log however it was saved, and walking through JSON that is too large to hold."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.text import unfenced

_DECODER = json.JSONDecoder()
_NEXT = re.compile(r"\S")
_CHUNK = 1 << 18
_BUFFER = 1 << 16
_FENCE_BYTES = 16
_LONGEST_PASTE = 1 << 27


def open_log(path: Path) -> IO[bytes]:
    """Unpacked, and without the code fence that a pasted one may have."""
    with ExitStack() as closing:
        if path.suffix.lower() == ".gz":
            stream = cast("IO[bytes]", closing.enter_context(gzip.open(path)))
        else:
            stream = closing.enter_context(path.open("rb", buffering=_BUFFER))
        start = stream.read(_FENCE_BYTES)
        stream.seek(0)
        if start.decode(json.detect_encoding(start), "replace").startswith("```"):
            return io.BytesIO(unfenced(as_text(stream).read(_LONGEST_PASTE)).encode())
        closing.pop_all()
    return stream


def as_text(stream: IO[bytes]) -> IO[str]:
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors="replace")


def read_text(path: Path, most: int = -1) -> str:
    with open_log(path) as stream:
        return as_text(stream).read(most)


def load_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise not_json(f"{path}, line {error.lineno}", error) from None


@contextmanager
def json_stream(file: IO[bytes], path: Path) -> Iterator["JsonStream"]:
    with file:
        stream = JsonStream(as_text(file))
        try:
            yield stream
        except json.JSONDecodeError as error:
            raise not_json(f"{path}, line {stream.lines_passed + error.lineno}", error) from None


def not_json(place: str, error: json.JSONDecodeError) -> ResultsError:
    return ResultsError(
        f"{place}: not valid JSON ({error.msg}). If the job was cut short, remove the file."
    )


class JsonStream:
    """After each step of `keys` or `items`, the caller must consume exactly one value."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self.lines_passed = 0

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError:
                if not self._read_more():
                    raise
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
            raise json.JSONDecodeError(f"Expecting {mark!r}", self._buffer, self._at)
        self._at += 1

    def _read_more(self) -> bool:
        """At least doubles what is held, so that a long value is parsed only a few times."""
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self.lines_passed += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
