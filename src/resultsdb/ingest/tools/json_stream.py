"""Walking through one large JSON document while holding only a piece of it."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

_DECODER = json.JSONDecoder()
_NEXT = re.compile(r"\S")
_CHUNK = 1 << 18


class JsonStream:
    """After each step of `keys` or `items`, the caller must consume exactly one value."""

    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self._lines_passed = 0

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
        while not (found := _NEXT.search(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def line_of(self, error: json.JSONDecodeError) -> int:
        return self._lines_passed + error.lineno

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
            self._lines_passed += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
