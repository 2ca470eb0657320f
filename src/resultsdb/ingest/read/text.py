"""From bytes to text, and from text to lines."""

import math
import re
from collections.abc import Iterator

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.files import File

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FENCED = re.compile(r"```\w*(.*)```", re.S)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_text(file: File) -> str:
    """Without a code fence around it, though the fence's line still counts."""
    from charset_normalizer import from_bytes

    # The first encoding in which all the bytes are valid. Left to judge how the text looks, the
    # library takes a table of `ε-SVR` and `±` in UTF-8 for Windows-1252.
    match = from_bytes(
        file.content.read_bytes(),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
    ).best()
    if match is None or "\0" in str(match)[:2]:
        raise ResultsError(
            f"{file.name} is neither text nor a kind of file that can be read. Save it as CSV in "
            "UTF-8, or as Parquet, JSON, xlsx or ods."
        )
    return unfenced(str(match).removeprefix("\ufeff"))


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.rstrip()) if text.startswith("```") else None
    return fenced[1] if fenced else text


def lines_of(text: str) -> Iterator[str]:
    """With their ends. Unlike `splitlines`, it breaks only where an editor does, and lazily."""
    return (line[0] for line in _LINE.finditer(text))
