import pytest

from resultsdb.ingest.read import containers, parquet


@pytest.fixture
def write(tmp_path):
    def written(content, name="results.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return written


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Runs a test again with its files taken for large ones, which DuckDB reads."""
    if request.param == "large":
        monkeypatch.setattr(containers, "LARGE_BYTES", 0)
        monkeypatch.setattr(parquet, "_FEW_CELLS", 0)
