import gzip
import json
import math
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from ingest.helpers import FIXTURES, batch_of, scores_of, spelled

from resultsdb.errors import ResultsError
from resultsdb.ingest.read import containers
from resultsdb.ingest.read.delimited import read_delimited, read_large
from resultsdb.ingest.read.files import open_file
from resultsdb.ingest.read.scratch import Scratch

ROWS = [[name, f"d{n}", "0.912"] for n in range(40) for name in ("Naïve", "svm")]
EXPECTED = {(learner, dataset, "", "accuracy"): 0.912 for learner, dataset, _ in ROWS}
CLEAN = "learner,dataset,accuracy\n" + "".join(",".join(row) + "\n" for row in ROWS)
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("0.912", "0.912 ± 0.1").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 70),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "one late decimal comma": CLEAN.removesuffix("0.912\n") + '"0,912"\n',
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Results, final\nExported,today\n\n" + CLEAN,
    "comment": "# learner, dataset, accuracy over folds\n" + CLEAN,
    "footnote": CLEAN + "\nSource: our runs,,\n",
    "blank rows": CLEAN.replace("\nsvm", "\n\n,,\nsvm"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",d", ', "d').replace(",0", '",0').replace('"da', "da"),
    "index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "percent": CLEAN.replace("0.912", "91.2%"),
    "fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("kind", SAVED)
def test_file_as_people_save_it_equals_the_clean_one(write, either_size, kind):
    assert scores_of(write(SAVED[kind])) == EXPECTED


def test_short_utf8_file_is_not_taken_for_a_windows_one(write):
    path = write("learner,dataset,acc\nε-SVR,ε-SVR,0.91±0.2\n")
    assert batch_of(path).scores.learner.names == ["ε-SVR"]


def test_a_row_that_only_groups_the_usual_headers_is_skipped(write):
    path = write("Setup,,Scores\nmodel,dataset,f1\na,d,0.5\n")
    assert scores_of(path) == {("a", "d", "", "f1"): 0.5}


def values(write, *cells, **options):
    rows = "".join(f"a\td\t{n}\t{cell}\n" for n, cell in enumerate(cells))
    return list(scores_of(write("learner\tdataset\tfold\tr2\n" + rows), **options).values())


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("68.4(7.1)", 68.4),
        ("0.802 [0.708, 0.885]", 0.802),
        ("-3 (-4.5 to -1)", -3),
        ("80% (75–85%)", 0.8),
        ("35.10 (-1.56)", 35.1),
        ("27.69 (None)", 27.69),
        ("*0.56+0.01*", 0.56),
        (r"$\mathbf{0.5} \pm 0.1$", 0.5),
        ("0.5 +/- 0.1", 0.5),
        ("87.70 v", 87.7),
        ("0.87 ± 0.03 (n=3)", 0.87),
        ("0 (ref.)", 0),
        ("22/50 (44%)", 0.44),
        ("44% (22/50)", 0.44),
        ("tensor(0.5, grad_fn=<NllLossBackward0>)", 0.5),
        ("1e+3", 1000),
        ("5,20E-04", 0.00052),
        ("−1,234.5", -1234.5),
        ("1.234,5", 1234.5),
        ("1 234 567", 1234567),
        ("-Inf", -math.inf),
        ("nan+nan", None),
        ("#DIV/0!", None),
        ("OOM", None),
    ],
)
def test_number_as_people_type_it_gives_its_value(write, either_size, cell, value):
    assert values(write, cell) == [value]


@pytest.mark.parametrize(
    "cell", ["1.2.3", "0.5 0.6", "1,2,3", "12-15", "<0.01", "0x10", "1e", "3/4 (2)"]
)
def test_cell_that_is_no_single_number_is_refused(write, either_size, cell):
    with pytest.raises(ResultsError, match="is not a number"):
        values(write, cell)


def test_mark_that_may_separate_thousands_needs_evidence_or_the_option(write, either_size):
    assert values(write, "1,234", "0,5") == [1.234, 0.5]
    assert values(write, "1,234", "0.5") == [1234, 0.5]
    assert values(write, "1,234", decimal="comma") == [1.234]
    assert values(write, "1.234", "0,5", decimal="comma") == [1234, 0.5]
    for cells in ["1,234"], ["1.234", "0,5"]:
        with pytest.raises(ResultsError, match=r"line 2.*--decimal"):
            values(write, *cells)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_in_each_pandas_orient_is_read(write, orient):
    frame = pd.DataFrame(ROWS, columns=["learner", "dataset", "accuracy"])
    assert scores_of(write(frame.to_json(orient=orient), "r.json")) == EXPECTED


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"dataset": "d", "runs": [{"config": {"model": "a"}, "metrics": {"f1": 0.5}}]}, {}),
        ({"learner": "a", "dataset": "d", "f1": 0.5}, {}),
        ({"learner": ["a"], "dataset": ["d"], "f1": [0.5]}, {}),
        ({"a": {"f1": 0.5}}, {"as_dataset": "d"}),
        ({"a": {"d": {"f1": 0.5}}}, {"learner_column": "level 1", "dataset_column": "level 2"}),
    ],
)
def test_nested_json_is_flattened(write, document, options):
    path = write(json.dumps(document), "r.json")
    assert scores_of(path, **options) == {("a", "d", "", "f1"): 0.5}


def test_json_list_of_fold_scores_gives_a_row_each(write):
    path = write('{"model": "a", "dataset": "d", "fold": [1, 2], "f1": [0.5, NaN]}', "r.json")
    assert scores_of(path) == {("a", "d", "1", "f1"): 0.5, ("a", "d", "2", "f1"): None}


def test_json_lines_errors_name_their_line(write):
    good = '{"learner": "a", "dataset": "d", "f1": 0.5}\n\n'
    with pytest.raises(ResultsError, match="line 3, column 'f1'"):
        batch_of(write(good + good.replace("0.5", '"x"'), "r.jsonl"))
    with pytest.raises(ResultsError, match=r"line 3, character .*not valid JSON"):
        batch_of(write(good + good[:20], "r.jsonl"))


def test_markdown_table_is_found_in_prose_and_loses_its_markup(write):
    table = "| Dataset | **A** | B\\|C |\n|:--|--:|---|\n| [x\\_1](http://x) | **0.9** | 0.7 |\n"
    found = scores_of(write(f"# Title\n\nSome text.\n\n{table}\nMore text.\n", "r.md"))
    assert found == {("A", "x_1", "", "score"): 0.9, ("B|C", "x_1", "", "score"): 0.7}
    with pytest.raises(ResultsError, match="has the tables 'table 1' and 'table 2'"):
        batch_of(write(f"{table}\n{table}", "r.md"))


WORKBOOK = {
    ("svm", "iris", "", "accuracy"): 0.9,
    ("svm", "7", "", "accuracy"): 0.8,
    ("Naïve", "iris", "", "accuracy"): 0.7,
    ("Naïve", "7", "", "accuracy"): None,
}


def test_workbooks_are_read():
    assert scores_of(FIXTURES / "wide.ods", as_measure="accuracy") == WORKBOOK
    assert scores_of(FIXTURES / "two_sheets.xlsx", sheet="Accuracy") == WORKBOOK


def test_name_merged_down_rows_belongs_to_each():
    expected = WORKBOOK | {("Naïve", "7", "", "accuracy"): 0.6}
    assert scores_of(FIXTURES / "merged_cells.xlsx") == expected


def test_several_sheets_of_results_need_a_choice():
    with pytest.raises(ResultsError, match=r"'accuracy' and 'f1'\. Choose with --sheet"):
        batch_of(FIXTURES / "two_sheets.xlsx")
    assert batch_of(FIXTURES / "two_sheets.xlsx", sheet="*").scores.measure.names == [
        "accuracy",
        "f1",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: ",".join(f"c{n}" for n in range(20_001)) + "\n1", "limit is 20,000"),
        (lambda: '{"a":' * 40 + "1" + "}" * 40, "deeper than 32"),
        (lambda: "[" * 100_000, "deeper than 32"),
        (lambda: gzip.compress(bytes(70 * 2**20), 6), "unpacks to more than 64 MB"),
        (lambda: gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (lambda: (FIXTURES / "stray_cell.xlsx").read_bytes(), "16,384 columns"),
    ],
)
def test_input_past_a_limit_is_refused(write, content, message):
    with pytest.raises(ResultsError, match=message):
        batch_of(write(content()))


def test_workbook_that_unpacks_hugely_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(70 * 2**20))
    with pytest.raises(ResultsError, match="unpacks to more than 64 MB"):
        batch_of(tmp_path / "r.xlsx")


def test_ods_that_repeats_a_cell_past_the_limit_is_refused(tmp_path):
    vast = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
        b'table:number-columns-repeated="90" office:value-type="float" office:value="1"/>'
        b"</table:table-row></table:table>"
    )
    with zipfile.ZipFile(FIXTURES / "wide.ods") as old, zipfile.ZipFile(tmp_path / "r", "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(b"</table:table>", vast))
    with pytest.raises(ResultsError, match="90 columns"):
        batch_of(tmp_path / "r")


def test_large_file_is_read_without_leftover_files(write, tmp_path):
    write("learner,dataset,fold,acc\n" + "".join(f"a,d,{n},0.{n}\n" for n in range(80_000)))
    script = (
        "from resultsdb.ingest.pipeline import ReadOptions, read;"
        "scores = read(['results.csv'], ReadOptions()).scores;"
        "print(scores.case.names[scores.case.codes[-1]], scores.value[-1])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["79999", "0.79999"]
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


@pytest.mark.parametrize("names", [["7", "007", "1e2", "100", "+7"], ["7", "3", "9" * 12]])
def test_names_that_are_one_number_stay_apart(write, either_size, names):
    rows = [f"{name},d,{fold},0.5\n" for name in names for fold in range(40, 0, -1)]
    scores = batch_of(write("learner,dataset,fold,acc\n" + "".join(rows))).scores
    assert scores.learner.names == names
    assert spelled(scores.case) == [row.split(",")[2] for row in rows]


@pytest.mark.parametrize(
    ("fold", "cell", "value"),
    [("1e2", "", None), ("-1", " OOM", None), ("x", "5%", 0.05), ("70", "**-**", None)],
)
@pytest.mark.parametrize("usual", ["1", "0.5"])
def test_a_column_of_numbers_may_hold_something_else_far_down(
    write, either_size, usual, fold, cell, value
):
    rows = "".join(f"a,d,{n},{usual}\n" for n in range(70))
    scores = scores_of(write(f"learner,dataset,instance,r2\n{rows}a,d,{fold},{cell}\n"))
    assert scores.popitem() == (("a", "d", fold, "r2"), value)
    assert scores == {("a", "d", str(n), "r2"): float(usual) for n in range(70)}


def read_as_large(path, scratch):
    return read_large(open_file(path, scratch), path.read_bytes().decode(), scratch)


def test_large_irregular_file_is_held_by_the_engine_with_its_lines(write):
    with Scratch() as scratch:
        table = read_as_large(write(f"Results\n\n{CLEAN}\nSource: us\n"), scratch)
        assert table.held
        assert list(map(list, table.rows(range(table.size)))) == ROWS
        assert table.place(79).endswith("results.csv, line 83")
        assert table.notes == ["skipped 1 line above the header", "skipped the note at line 85"]


@pytest.mark.parametrize(
    ("late", "is_held"),
    [
        ("", True),
        ("\n \xa0, ,\n# a comment\na,,\na,d,0.5,\n", True),
        ('"a\n\nb",d,0.5\nc,d,0.5', True),
        ("a,d\n", True),
        ("a,d,0.5,x\n", True),
        ('a,"d,0.5\n', True),
        ("Source: us,,\n", False),
        ('a, "d,e",0.5\nSource: us,,\n', False),
    ],
)
def test_large_file_has_the_rows_lines_and_faults_of_a_small_one(write, late, is_held):
    def outcome(read):
        try:
            table = read()
        except ResultsError as error:
            return str(error)
        rows = table and list(map(list, table.rows(range(table.size))))
        return table and (rows, list(table.cells.index), table.notes)

    path = write(CLEAN + late)
    with Scratch() as scratch:
        small = outcome(lambda: read_delimited(str(path), CLEAN + late))
        assert outcome(lambda: read_as_large(path, scratch)) == (small if is_held else None)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_large_file_is_held_by_the_engine_in_any_encoding(write, monkeypatch, encoding):
    monkeypatch.setattr(containers, "LARGE_BYTES", 0)
    with Scratch() as scratch:
        file = open_file(write(CLEAN.encode(encoding)), scratch)
        (table,) = containers.read_file(file, (), scratch, ())
        assert table.held
        assert list(table.rows([78])[0]) == ROWS[78]


def test_the_engine_starts_in_a_notebook_that_cannot_draw_its_progress_bar():
    # DuckDB looks for a notebook once, as it is imported.
    program = """
import sys, types
kernel = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules.update(IPython=types.SimpleNamespace(get_ipython=lambda: kernel), ipywidgets=None)
from resultsdb.ingest.read.scratch import Scratch
with Scratch() as scratch:
    scratch.engine()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
