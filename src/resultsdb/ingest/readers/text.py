"""From bytes to text."""

from charset_normalizer import from_bytes

from resultsdb.errors import ResultsError
from resultsdb.ingest.files import File

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


def read_text(file: File) -> str:
    match = from_bytes(file.content.read_bytes(), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise ResultsError(
            f"{file.name} is neither text nor a kind of file that can be read. Save it as CSV in "
            "UTF-8, or as Parquet, JSON, xlsx or ods."
        )
    return str(match).removeprefix("\ufeff")
