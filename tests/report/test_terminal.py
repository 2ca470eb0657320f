import pytest
from rich.cells import cell_len

from resultsdb.report.formats.render import render
from resultsdb.tabular.rows import Rows

COLUMNS = ["rank", "learner", "wins", "ties", "losses", "possible", "loss_pct", "missing"]
NUMBERS = [7163, 6077, 60, 13300, 0.451128, 0, 12.553571]


def leaderboard(*names, width=80):
    rows = [[rank, name, *NUMBERS] for rank, name in enumerate(names, 1)]
    details = ["possible", "mean_rank", "absent"]
    return render(Rows([*COLUMNS, "mean_rank"], rows, details=details), "table", width).splitlines()


def test_short_names_keep_every_column_with_numbers_on_the_right():
    assert leaderboard("log_PlSR") == [
        "rank  learner   wins  ties  losses  possible  loss_pct  missing  mean_rank",
        "----  --------  ----  ----  ------  --------  --------  -------  ---------",
        "   1  log_PlSR  7163  6077      60     13300      0.45        0      12.55",
    ]


def test_gaps_narrow_before_any_column_is_dropped():
    header, _, row = leaderboard("x" * 20)
    assert (
        header == "rank learner              wins ties losses possible loss_pct missing mean_rank"
    )
    assert len(row) == len(header)


def test_list_of_dropped_columns_wraps_after_a_comma():
    names = [f"column_{i}" for i in range(9)]
    rows = Rows(names, [range(9)], details=names)
    for width in range(20, 40):
        lines = render(rows, "table", width).splitlines()
        assert max(map(len, lines)) <= width
        assert not any(line.lstrip().startswith(",") for line in lines)


def test_long_name_drops_only_as_many_details_as_needed_and_says_which():
    header, _, row, note = leaderboard("x" * 25)
    assert "possible" not in header
    assert row.endswith("12.55")
    assert note == "Left out to fit: possible (see --format csv)."


@pytest.mark.parametrize("name", ["x" * 90, "随机森林" * 12, "Forest(depth=12,rate=0.125)" * 3])
def test_very_long_name_wraps_within_the_width_and_loses_nothing(name):
    lines = leaderboard(name)
    _, first, *numbers = lines[2].split()
    assert max(map(cell_len, lines)) <= 80
    assert cell_len(lines[2]) == cell_len(lines[0])
    assert numbers == ["7163", "6077", "60", "0.45", "0"]
    assert first + "".join(line.strip() for line in lines[3:-1]) == name


def test_wrapping_keeps_a_number_inside_a_name_whole():
    for padding in range(25, 40):
        assert any("0.125" in line for line in leaderboard("x" * padding + "(rate=0.125)" * 2)[2:4])


def test_names_that_differ_by_a_space_at_the_break_look_different():
    assert leaderboard("x" * 35 + " y") != leaderboard("x" * 35 + "y")


def test_no_width_means_no_wrapping():
    assert leaderboard("x" * 200, width=None)[2].split()[1:3] == ["x" * 200, "7163"]


def test_too_many_columns_are_listed_one_value_a_line():
    rows = Rows(["first", "second"], [[10**12, 10**12], [1, None]])
    assert render(rows, "table", 24).splitlines() == [
        "first   1000000000000",
        "second  1000000000000",
        "",
        "first   1",
        "second",
    ]


def test_demo_fits_eighty_columns_whole_and_names_no_path(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = cli("demo")
    assert "possible" in shown.stdout.splitlines()[0]
    assert shown.stderr.startswith("Read the example:")


@pytest.mark.parametrize("name", ["leaderboard", "table", "report", "plot"])
def test_usage_brackets_an_optional_argument_once(cli, name):
    assert "[[" not in cli(name, "--help").stdout
