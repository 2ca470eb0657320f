"""From bytes to text, and from text to lines."""

import io
import re
from collections.abc import Iterator

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.files import File

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_FENCED = re.compile(r"```\w*(.*)```", re.S)


def read_text(file: File) -> str:
    """Without a code fence around it, though the fence's line still counts."""
    return unfenced(_decoded(file))


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.rstrip()) if text.startswith("```") else None
    return fenced[1] if fenced else text


def _decoded(file: File) -> str:
    from charset_normalizer import from_bytes

    # By its usual threshold a table full of `±` is too messy to be text.
    matches = from_bytes(file.content.read_bytes(), cp_isolation=_ENCODINGS, threshold=2)
    # The best match, except that it would take a short UTF-8 file that names `ε-SVR` for cp1252.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise ResultsError(
            f"{file.name} is neither text nor a kind of file that can be read. Save it as CSV in "
            "UTF-8, or as Parquet, JSON, xlsx or ods."
        )
    return str(match).removeprefix("\ufeff")


def lines_of(text: str) -> Iterator[str]:
    """With their ends. Unlike `splitlines`, it breaks only where an editor does, and lazily."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
