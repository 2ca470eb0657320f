"""Stores a small database of the newest schema revision, for the upgrade tests.

Run it once for each new revision:

    PYTHONPATH=tests .ci/with-postgres .venv/bin/python -m support.stored_revisions
"""

import gzip
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import resultsdb
from resultsdb.store import schema
from support.databases import every_view, fill

STORED = Path(__file__).parents[1] / "store" / "revisions"


def views_digest():
    return hashlib.sha256(repr(schema.view_definitions()).encode()).hexdigest()


def main():
    server = os.environ["RESULTSDB_TEST_POSTGRES"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.duckdb")
        db = resultsdb.connect(path)
        fill(db)
        db.copy(server)
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--no-privileges", server])
        # Only recent versions of psql know the commands that fence a dump.
        lines = (line for line in dump.splitlines(True) if b"restrict " not in line[:12])
        expected = {"views_digest": views_digest(), "views": every_view(db)}
        contents = {
            "duckdb": path.read_bytes(),
            "sql": b"".join(lines),
            "json": json.dumps(expected).encode(),
        }
    STORED.mkdir(exist_ok=True)
    for kind, content in contents.items():
        with open(STORED / f"{schema.HEAD}.{kind}.gz", "xb") as file:
            file.write(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
