"""What `report` writes, and the LaTeX through a real TeX."""

import re
import subprocess

import pytest
import sqlalchemy as sa

from resultsdb import ResultsError, ResultsWarning
from resultsdb.api.question import ask
from resultsdb.ranking.plan import Plan
from resultsdb.report import document
from resultsdb.report.findings import Findings
from resultsdb.report.score_table import ScoreMatrix, lay_out
from resultsdb.report.score_text import pages
from support.studies import steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


@pytest.fixture
def compile_latex(program):
    def run(file):
        command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", file.name]
        done = subprocess.run(command, cwd=file.parent, capture_output=True, encoding="latin-1")
        assert done.returncode == 0, done.stdout[-1500:]
        return file.with_suffix(".log").read_text("latin-1")

    return run


def test_the_folder_compiles_with_awkward_names_and_fits_the_page(awkward, tmp_path, compile_latex):
    written = awkward.report(tmp_path / "paper", format="latex", baseline="=1+1", title="A & B")
    log = compile_latex(tmp_path / "paper" / "report.tex")
    assert not any(x in log for x in ("Overfull", "too large", "Missing character", "multiply"))
    assert written.file.str.endswith(".pdf").sum() == log.count("Graphic file (type pdf)") == 4
    assert "ranks first" in (tmp_path / "paper" / "findings.tex").read_text()


def test_tables_of_few_and_of_many_learners_compile(example, crowded, tmp_path, compile_latex):
    few, many = example.table(format="latex", baseline="knn"), crowded.table(format="latex")
    assert few.count(r"\begin{tabular}") == 3
    assert many.count(r"\begin{tabular}") > 20
    assert many.count(r"learner\_") == 170 + 1  # the caption names the leader
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text("\n".join([start, few, many, r"\end{document}"]))
    assert "Output written" in compile_latex(tmp_path / "a.tex")


def test_its_own_files_are_replaced_but_never_the_users(cli, one_score_each, tmp_path):
    command = ["report", "--format", "latex", "-o", "paper", "--db", one_score_each._db]
    command += ["--top", "2"]
    cli(*command)
    cli(*command, "--alpha", "0.1")
    assert "level of 0.1." in (tmp_path / "paper/methods.tex").read_text()
    methods = tmp_path / "paper/methods.tex"
    methods.write_text(methods.read_text().replace("level of 0.1.", "level of 0.1, as is usual."))
    before = {file: file.read_bytes() for file in (tmp_path / "paper").iterdir()}
    assert "was not written by resultsdb" in cli(*command, exit_code=1).stderr
    assert {file: file.read_bytes() for file in (tmp_path / "paper").iterdir()} == before


@pytest.mark.parametrize(
    ("name", "format", "remedy"), [("paper", None, "--format latex"), ("a.tex", "latex", "folder")]
)
def test_an_output_of_the_wrong_kind_is_refused(example, tmp_path, name, format, remedy):
    with pytest.raises(ResultsError, match=remedy):
        example.report(tmp_path / name, format=format)
    assert not list(tmp_path.iterdir())


def test_a_report_does_not_say_where_the_database_is(db, url, tmp_path):
    db.ingest(steady())
    db.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    where = sa.make_url(url).database if "://" in url else "results.duckdb"
    assert "L0" in page
    assert not any(x in page for x in (where, str(tmp_path), "://"))


def test_the_effort_report_is_under_3_mb(effort, tmp_path):
    effort.report(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text().count("<figure") == 6
    assert (tmp_path / "a.html").stat().st_size < 3_000_000


def test_every_dataset_that_was_left_out_is_named_with_the_reason(file_db, tmp_path):
    scores = steady(n_datasets=41).query("learner == 'L0' or dataset == 'd0'")
    file_db.ingest(scores.assign(accuracy=scores.accuracy.where(scores.dataset != "d40")))
    file_db.report(tmp_path / "paper", format="latex", top=2)
    names = ", ".join(f"d{number}" for number in range(1, 40))
    listing = (tmp_path / "paper" / "coverage.tex").read_text()
    assert f"Only 1 of the 3 learners had results. Datasets: {names}." in listing
    assert "No learner had a score. Datasets: d40." in listing


@pytest.mark.parametrize(
    ("n_datasets", "kinds"),
    [
        (1, "scores pairs stability box tradeoff"),
        (6, "interaction pairs stability heatmap tradeoff"),
        (10, "scores pairs stability cd heatmap profile tradeoff"),
    ],
)
def test_the_figures_suit_the_study(file_db, tmp_path, n_datasets, kinds):
    scores = steady(n_datasets=n_datasets)
    file_db.ingest(scores.assign(fit_time=100 * scores.accuracy))
    file_db.report(tmp_path / "a.html")
    assert re.findall(r'id="figure-(\w+)', (tmp_path / "a.html").read_text()) == kinds.split()


def test_a_figure_that_cannot_be_drawn_says_why(file_db, tmp_path):
    scores = steady(n_datasets=4)
    file_db.ingest(scores.query("learner != 'L2' or dataset != 'd0'"))
    notes = file_db.report(tmp_path / "a.html", missing="skip", top=3).attrs["notes"]
    reason = "“Who differs on accuracy” is not drawn. Its tests compare whole datasets, and 4"
    assert reason in (tmp_path / "a.html").read_text("utf-8")
    assert any(note.startswith(reason) for note in notes)
    file_db.ingest(steady(n_datasets=10).query("dataset > 'd3'"))
    file_db.report(tmp_path / "paper", format="latex", missing="skip", top=2)
    said = (tmp_path / "paper/figures.tex").read_text("utf-8")
    assert "is not drawn. Some learners lack datasets" in said
    assert "Pass" not in said


def test_top_asks_for_every_part_of_a_heatmap(file_db, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "_MOST_ROWS", 1)
    file_db.ingest(steady(n_datasets=4))
    for top, n_parts in [(None, 0), (3, 4)]:
        file_db.report(tmp_path / "a.html", top=top)
        page = (tmp_path / "a.html").read_text("utf-8")
        assert page.count('<figure id="figure-heatmap') == n_parts
        assert ("would fill 4 pages" in page) == (top is None)


@pytest.mark.parametrize(("decimals", "n_columns"), [(3, [9]), (6, [5, 4])])
def test_latex_keeps_nine_learners_together_or_splits_them_evenly(file_db, decimals, n_columns):
    file_db.ingest(steady(n_learners=9))
    with ask(file_db._target(), {}) as question:
        findings = Findings(question)
        table = lay_out(ScoreMatrix(findings, findings.measures[0]), decimals=decimals)
    assert [len(part.learners) for part in pages(table)] == n_columns


def test_latex_has_a_section_for_each_board(grouped, tmp_path, compile_latex):
    grouped.report(tmp_path / "paper", format="latex", by="kind", top=2)
    assert "multiply" not in compile_latex(tmp_path / "paper/report.tex")
    assert "kind=web" in (tmp_path / "paper/board3-leaderboard.tex").read_text()


def test_a_group_that_cannot_be_ranked_is_named_and_a_bad_aggregate_refused(grouped, tmp_path):
    with pytest.warns(ResultsWarning, match="kind: solo: There is no board"):
        grouped.report(tmp_path / "a.html", by="kind", top=2)
    with pytest.raises(ResultsError, match="--baseline"):
        grouped.report(tmp_path / "a.html", aggregate="skill")


def test_scores_take_the_place_of_verdicts_where_nothing_could_be_tested(file_db, tmp_path):
    file_db.ingest(steady(n_datasets=3, n_folds=1))
    file_db.report(tmp_path / "paper", format="latex", top=2)
    board = (tmp_path / "paper/leaderboard.tex").read_text()
    assert "Rank & Learner & Mean rank & Mean accuracy" in " ".join(board.split())
    assert "No test supports this order" in board
    assert "Wins" not in board


def test_weights_reach_the_scores_and_the_words(grouped, tmp_path):
    grouped.report(tmp_path / "paper", format="latex", weight_by="kind", top=2)
    weighted, plain = (grouped.scores(weight_by=tag).estimate[0] for tag in ("kind", None))
    assert abs(weighted - plain) > 0.01
    for part in ("leaderboard", "findings"):
        assert f"{weighted:.3f}" in (tmp_path / f"paper/{part}.tex").read_text()
    assert "kind" in (tmp_path / "paper/methods.tex").read_text()


def test_more_measures_make_no_more_plans(example, tmp_path, monkeypatch):
    """Each plan works out the cells of every measure, so a plan for each would be quadratic."""
    made, make = [], Plan.__init__

    def counting(plan, *parts, **named):
        made.append(plan)
        make(plan, *parts, **named)

    monkeypatch.setattr(Plan, "__init__", counting)
    example.report(tmp_path / "a.html", top=2, measure="f1", alpha=0.1)
    n_for_one = len(made)
    example.report(tmp_path / "a.html", top=2, alpha=0.1)
    assert len(made) == 2 * n_for_one
