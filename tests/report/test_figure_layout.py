"""Figures are fit to print, and leave Matplotlib as they found it."""

import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from resultsdb import ResultsError, ResultsWarning
from resultsdb.report.figures import FIGURES
from resultsdb.report.figures.sheet import Scale
from resultsdb.report.figures.style import house_style, labels
from support.studies import steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
KINDS = list(FIGURES)


def faults(figure, monkeypatch):
    """Texts that are cut off by the page's edge, or run into each other."""
    drawn = {}

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent(renderer).padded(-0.5).extents

    monkeypatch.setattr(Text, "draw", record)
    with house_style():
        FigureCanvasAgg(figure).draw()
    names = [text.get_text() for text in drawn]
    left, bottom, right, top = np.array(list(drawn.values())).T
    outside = (left < 0) | (bottom < 0) | (right > figure.bbox.x1) | (top > figure.bbox.y1)
    reaches = (left[:, None] < right) & (bottom[:, None] < top)
    pairs = np.argwhere(np.triu(reaches & reaches.T, 1))
    return [names[i] for i in np.flatnonzero(outside)] + [(names[a], names[b]) for a, b in pairs]


def plot(db, kind, **options):
    learners = db.leaderboard(**options).learner[:2] if kind == "scatter" else []
    cost = {"cost": db.list("measures").measure[0]} if kind == "tradeoff" else {}
    return db.plot(kind, *learners, **options, **cost)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("awkward", {}),
        ("example", {"learner": "decision_*", "measure": "f1"}),
        ("crowded", {"learner": [f"learner_{n:03}*" for n in range(96)]}),
    ],
    ids=["awkward names", "2 learners", "96 learners"],
)
def test_no_text_is_clipped_or_overlaps(request, monkeypatch, study, options, kind):
    assert faults(plot(request.getfixturevalue(study), kind, **options), monkeypatch) == []


@pytest.mark.parametrize("kind", ["ranking", "heatmap", "pairs", "box"])
def test_too_many_learners_to_name_still_fit_a_page(crowded, monkeypatch, kind):
    figure = crowded.plot(kind)
    assert faults(figure, monkeypatch) == []
    assert max(figure.get_size_inches()) < 8


def test_the_check_for_faults_sees_a_figure_that_is_too_small(awkward, monkeypatch):
    figure = awkward.plot("learners")
    figure.set_size_inches(3, 0.8)
    assert {type(fault) for fault in faults(figure, monkeypatch)} == {str, tuple}


def test_names_stay_text_in_an_svg(awkward, awkward_names, tmp_path):
    awkward.plot("learners", output=tmp_path / "a.svg")
    written = {each.text for each in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")}
    assert set(labels(awkward_names)) <= written


def test_long_names_are_shortened_only_while_they_stay_distinct():
    alike, other = [f"{'a' * 40}{middle}{'z' * 40}" for middle in "12"], "b" * 90
    assert labels([*alike, other]) == [*alike, f"{'b' * 28}…{'b' * 27}"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0.5, 0.9, np.inf], "linear"),
        ([0.0, 0.0], "linear"),
        ([1, 30, 1e4, 1e9], "log"),
        ([-5, 0, 1, 2, 1e9], "symlog"),
    ],
)
def test_the_scale_suits_the_values_and_holds_them_all(values, kind):
    scale, finite = Scale.of(np.array(values, float)), [x for x in values if x < np.inf]
    assert scale.kind == kind
    assert scale.low < min(finite) <= max(finite) < scale.high


def test_a_character_that_no_font_has_is_reported(file_db, tmp_path):
    file_db.ingest(steady().replace({"L0": "L\U00013000"}))
    with pytest.warns(ResultsWarning, match="fonts lack \U00013000"):
        file_db.plot("learners", output=tmp_path / "a.png")


def test_the_users_settings_neither_change_nor_reach_the_file(example, tmp_path):
    example.plot("ranking", output=tmp_path / "plain.svg")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = dict(matplotlib.rcParams.copy())
        example.plot("ranking", output=tmp_path / "styled.svg")
        assert dict(matplotlib.rcParams.copy()) == before
    assert (tmp_path / "styled.svg").read_bytes() == (tmp_path / "plain.svg").read_bytes()


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_command_writes_the_format_that_the_name_says(cli, example, tmp_path, name, start):
    assert cli("plot", "heatmap", "-o", name, "--db", example._db).stdout == ""
    assert [file.name for file in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_database_is_never_overwritten_whatever_its_name(example, tmp_path):
    original = example._db.read_bytes()
    (tmp_path / "db.png").write_bytes(original)
    with pytest.raises(ResultsError, match="is a database"):
        example.plot("ranking", output=tmp_path / "db.png")
    assert (tmp_path / "db.png").read_bytes() == original


@pytest.mark.parametrize(("name", "cause"), [("a.gif", "must end in"), ("no/a.png", "no folder")])
def test_an_output_that_cannot_be_written_is_refused(example, tmp_path, name, cause):
    with pytest.raises(ResultsError, match=cause):
        example.plot("ranking", output=tmp_path / name)


def test_matplotlib_loads_only_to_draw_and_pyplot_never(example):
    script = """
import sys, resultsdb
import resultsdb.cli.main
db = resultsdb.connect(sys.argv[1])
db.leaderboard(alpha=0.1), db.table(format="latex")
assert "matplotlib" not in sys.modules
assert db.plot("ranking")._repr_png_()[0].startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, example._db], check=True)
