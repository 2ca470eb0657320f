import csv
import io
import json
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from math import inf, nan
from uuid import UUID

import pytest

from resultsdb.report.formats.escaping import printable
from resultsdb.report.formats.render import render
from resultsdb.tabular.rows import Rows


def one_column(name, values):
    return Rows([name], [[value] for value in values])


def read_csv(rows):
    return list(csv.reader(io.StringIO(render(rows, "csv"), newline="")))


def read_json(rows, **options):
    return json.loads(render(rows, "json"), parse_constant=pytest.fail, **options)


def shown(name, values, format="table"):
    return [line.strip() for line in render(one_column(name, values), format).splitlines()[2:]]


def test_csv_keeps_full_precision_and_leaves_gaps_empty():
    rows = Rows(["a", "a", "b", "c"], [[0.1 + 0.2, None, True, -inf]])
    assert render(rows, "csv") == "a,a,b,c\n0.30000000000000004,,true,-inf\n"


def test_csv_guards_formulas_but_not_negative_numbers():
    assert read_csv(Rows(["=x", "y"], [["=1+1", -1.5]])) == [["'=x", "y"], ["'=1+1", "-1.5"]]


@pytest.mark.parametrize("name", ["a\rb", "a\r\n", 'say "a, b"', "Naïve"])
def test_csv_round_trips_awkward_names(name):
    assert read_csv(one_column("learner", [name])) == [["learner"], [name]]


def test_json_is_valid_with_values_that_are_not_finite():
    rows = Rows(["a", "b", "c", "d"], [[inf, nan, None, {"deep": [-inf]}]])
    assert read_json(rows) == [
        {"a": "Infinity", "b": "NaN", "c": None, "d": {"deep": ["-Infinity"]}}
    ]


def test_json_keeps_every_value_when_column_names_repeat():
    assert read_json(Rows(["a", "a", "a_2"], [[1, 2, 3]])) == [{"a": 1, "a_3": 2, "a_2": 3}]


def test_json_keeps_what_sql_returns_in_full():
    exact = Decimal("0.12345678901234567890123")
    rows = one_column("v", [exact, datetime(2020, 1, 2, 3, 4), b"\x00\xff", UUID(int=1), False])
    assert [row["v"] for row in read_json(rows, parse_float=Decimal)] == [
        exact,
        "2020-01-02 03:04:00",
        "\\x00ff",
        "00000000-0000-0000-0000-000000000001",
        False,
    ]


def test_no_rows_give_a_header_and_no_columns_give_nothing():
    assert render(Rows(["a"]), "csv") == "a\n"
    assert render(Rows(["a"]), "table", 80) == "a\n-\n"
    assert render(Rows(), "table") == ""
    assert read_json(Rows()) == []


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("loss_pct", [0.451128, 100.0], ["0.45", "100.00"]),
        ("p_value", [1.0, 0.03125, 2.0**-49, 0.0], ["1.0000", "0.0312", "1.8e-15", "<1e-300"]),
        ("w_plus", [31.5, 4.0], ["31.5", "4.0"]),
        ("statistic", [0.953333, 12.0, -0.0], ["0.9533", "12.0000", "0.0000"]),
        ("statistic", [3e-9, 1e200, -inf, nan], ["3.000e-09", "1.000e+200", "-inf", "nan"]),
    ],
)
def test_each_column_is_rounded_to_suit_it(name, values, expected):
    assert shown(name, values) == expected


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "json"])
def test_control_characters_never_reach_the_output(format):
    hostile = "\x1b[2J\x9b\u202e\r\x07"
    assert render(one_column(hostile, [hostile]), format).replace("\n", "").isprintable()


def test_invisible_differences_between_names_are_shown():
    assert shown("learner", ["a\n", "a\\n", "a\u200b"]) == [r"a\n", r"a\\n", r"a\u200b"]


def test_printable_keeps_newlines_and_letters():
    assert printable("Naïve\n\x1b[31m") == "Naïve\n\\x1b[31m"


def test_markdown_aligns_numbers_right_and_escapes_markup():
    rows = Rows(["learner", "n"], [["log_PCR", 1], ["_a_|<b>*", None]])
    assert render(rows, "markdown").splitlines() == [
        r"| learner        |   n |",
        r"| -------------- | --: |",
        r"| log_PCR        |   1 |",
        r"| \_a\_\|\<b\>\* |     |",
    ]


def test_latex_uses_booktabs_and_typesets_numbers():
    rows = Rows(["learner", "p_value", "d"], [["[a]_50%", 1e-9, -1.5], ["a--b", 0.5, inf]])
    assert [" ".join(line.split()) for line in render(rows, "latex").splitlines()] == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"learner & p\_value & d \\",
        r"\midrule",
        r"{[}a{]}\_50\% & $1.0\times10^{-9}$ & $-1.5$ \\",
        r"a-{}-b & 0.5000 & $\infty$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_ascii_table_imports_no_third_party_library():
    script = (
        "import sys; from resultsdb.report.formats.render import render;"
        "from resultsdb.tabular.rows import Rows;"
        "render(Rows(['a'], [['b']]), 'table', 80); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"rich", "numpy", "pandas"} & set(loaded)
