"""An output replaces what resultsdb wrote, and nothing else."""

import gzip
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import duckdb
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import resultsdb
from resultsdb import ResultsError
from resultsdb.api import output_files
from support.studies import steady


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    db = resultsdb.connect(tmp_path_factory.mktemp("outputs") / "results.duckdb")
    db.ingest(steady())
    return db


def write(db, path, **options):
    if path.suffix == ".html":
        db.report(path, learner=["L0", "L1"], dataset="d0", **options)
    elif path.suffix in (".png", ".svg", ".pdf"):
        db.plot("learners", output=path, **options)
    else:
        db.export(path, **options)


def write_the_users(path):
    text = steady().to_csv(index=False).encode()
    if path.suffix == ".parquet":
        duckdb.connect().execute(f"copy (select 'a' as learner) to '{path}'")
    elif path.suffix in (".png", ".svg", ".pdf"):
        Figure().savefig(path)
    else:
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "png", "svg", "pdf", "html"])
def test_only_force_replaces_a_users_file_and_then_it_is_ours(study, tmp_path, suffix):
    path = tmp_path / f"mine.{suffix}"
    write_the_users(path)
    theirs = path.read_bytes()
    with pytest.raises(ResultsError, match=r"not written by resultsdb.*--force"):
        write(study, path)
    assert path.read_bytes() == theirs
    write(study, path, force=True)
    assert path.read_bytes() != theirs
    output_files.check_output(path, force=False)
    assert list(tmp_path.iterdir()) == [path]


def edit(path):
    """In the middle, and as the format's own tools would, where that keeps our mark."""
    content = path.read_bytes()
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(gzip.decompress(content).replace(b"L1", b"L9")))
    elif path.suffix == ".parquet":
        table = duckdb.connect().execute(f"create table t as from '{path}' limit 5")
        table.execute(f"copy t to '{path}'")
    else:
        middle = len(content) // 2
        path.write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "png", "svg", "pdf", "tex"])
def test_our_file_is_replaced_only_while_it_is_unedited(study, tmp_path, suffix):
    path = tmp_path / f"ours.{suffix}"
    for change in edit, lambda path: path.write_bytes(path.read_bytes() + b"\n% mine\n"):
        if suffix == "tex":
            output_files.write_files({path: b"Our methods. " * 50 + b"\n"}, force=True)
        else:
            write(study, path, force=True)
        output_files.check_output(path, force=False)
        change(path)
        with pytest.raises(ResultsError, match="was edited"):
            output_files.check_output(path, force=False)


def test_other_programs_read_a_file_despite_its_checksum(study, tmp_path):
    for name in "a.csv", "a.csv.gz", "a.parquet", "a.png", "a.svg":
        write(study, tmp_path / name)
    tables = [pd.read_csv(tmp_path / "a.csv"), pd.read_csv(tmp_path / "a.csv.gz")]
    tables += [duckdb.sql(f"from '{tmp_path / name}'").df() for name in ("a.csv.gz", "a.parquet")]
    assert [(t.resultsdb_record == "score").sum() for t in tables] == [len(steady())] * 4
    Image.open(tmp_path / "a.png").verify()
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


def test_an_export_that_a_spreadsheet_sorted_and_saved_is_read_whole(study, tmp_path):
    study.export(tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv", dtype=str).sort_values("resultsdb_record")
    table.to_csv(tmp_path / "a.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    copy = resultsdb.connect(tmp_path / "copy.duckdb")
    copy.ingest(tmp_path / "a.csv")
    scores = "select learner, dataset, case_label, value from results order by all"
    assert copy.sql(scores).equals(study.sql(scores))


def test_a_file_whose_mark_was_deleted_is_not_ours(study, tmp_path):
    figure = tmp_path / "figure.svg"
    write(study, figure)
    marked = figure.read_text()
    figure.write_text(marked[: marked.rindex("\n<!--")])
    with pytest.raises(ResultsError, match="not written by resultsdb"):
        output_files.check_output(figure, force=False)


def test_a_file_that_embeds_our_figure_is_not_ours(study, tmp_path):
    study.plot("learners", output=tmp_path / "a.svg")
    (tmp_path / "page.html").write_bytes((tmp_path / "a.svg").read_bytes() + b"<p>Mine.</p>")
    study.plot("learners", output=tmp_path / "a.pdf")
    write_the_users(tmp_path / "paper.pdf")
    paper = (tmp_path / "a.pdf").read_bytes().replace(b" 0 obj", b"00 0 obj")
    (tmp_path / "paper.pdf").write_bytes(paper + (tmp_path / "paper.pdf").read_bytes())
    for name in ("page.html", "paper.pdf"):
        with pytest.raises(ResultsError, match="not written by resultsdb"):
            write(study, tmp_path / name)


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_replaced_file_keeps_its_mode_and_links(study, tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    study.export(tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text().startswith("resultsdb_record,")
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has nameless files")
def test_a_killed_export_leaves_nothing_beside_its_file(study, tmp_path, tmp_path_factory):
    script = """
import os, signal, sys, resultsdb
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)  # once the draft is written
resultsdb.connect(sys.argv[1]).export("all.csv")
"""
    environment = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("scratch"))}
    done = subprocess.run([sys.executable, "-c", script, study._db], cwd=tmp_path, env=environment)
    assert done.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())
