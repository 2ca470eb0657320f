"""Small files that would unpack to more than memory holds."""

import gzip
import re
import zipfile
from pathlib import Path

import duckdb
import pytest

from resultsdb import ResultsError
from resultsdb.ingest import limits

FIXTURES = Path(__file__).parents[1] / "fixtures"
SCORE = "'a' as learner, 'd' as dataset, 1 as fold, 0.5::double as accuracy"


def parquet(path, query):
    options = "compression zstd, row_group_size 2000000, string_dictionary_page_size_limit 9000000"
    duckdb.connect().execute(f"copy ({query}) to '{path}' (format parquet, {options})")
    return path


def changed(workbook, path, member, change):
    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(
                name, change(old.read(name)) if re.search(member, name) else old.read(name)
            )
    return path


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (f"select {SCORE} from range(9000000)", "36,000,000 cells"),
        (f"select {SCORE}, repeat('x', 100000) as note from range(11000)", "bytes of text"),
        (f"select {SCORE}, repeat([true], 3400) as steps from range(10000)", "34,040,000 cells"),
    ],
    ids=["rows", "text", "lists"],
)
def test_parquet_is_measured_before_it_is_read(file_db, tmp_path, query, message):
    path = parquet(tmp_path / "r.parquet", query)
    assert path.stat().st_size < 100_000
    with pytest.raises(ResultsError, match=message):
        file_db.ingest(path)


def test_packing_a_file_twice_does_not_raise_its_limit(file_db, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "unpacked", lambda size: 50 * size)
    sheet = changed(
        FIXTURES / "wide.ods", tmp_path / "r.ods", "content", lambda xml: xml + b" " * 10**6
    )
    with zipfile.ZipFile(sheet, "a") as archive:
        archive.writestr("padding", bytes(40_000))
    (tmp_path / "r.ods.gz").write_bytes(gzip.compress(sheet.read_bytes()))
    file_db.ingest(sheet, dry_run=True)
    with pytest.raises(ResultsError, match="the limit for a workbook"):
        file_db.ingest(tmp_path / "r.ods.gz")


def test_a_long_text_that_many_cells_share_is_counted_for_each(file_db, tmp_path):
    text = b"x" * 30_000
    repeated = (
        b'<table:table-row table:number-rows-repeated="5000"><table:table-cell '
        b'table:number-columns-repeated="9" office:value-type="string"><text:p>%b</text:p>'
        b"</table:table-cell></table:table-row></table:table>" % text
    )
    ods = changed(
        FIXTURES / "wide.ods",
        tmp_path / "r.ods",
        "content",
        lambda xml: xml.replace(b"</table:table>", repeated),
    )
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "xl/sharedStrings.xml", b"<sst><si><t/></si><si><t>%b</t></si></sst>" % text
        )
        archive.writestr("xl/worksheets/sheet1.xml", b'<row><c t="s"><v>1</v></c></row>' * 45_000)
    for path in (ods, tmp_path / "r.xlsx"):
        with pytest.raises(ResultsError, match="unpacks to more than 1,024 MB"):
            file_db.ingest(path)
