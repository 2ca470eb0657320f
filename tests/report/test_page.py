"""The HTML report, in headless Chromium and Firefox."""

import json
import math
import re
import subprocess
from collections import Counter
from functools import cache
from xml.etree import ElementTree

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from resultsdb.report import look_ups
from support import browsers
from support.studies import query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

LIGHT = {"top": 2}
"""One small figure, which is quick to draw and to load. Every learner can still be looked up."""
NUMBER = r"-?\d[\d.]*(?:[eE][-+]?\d+)?%?"
IMAGES = "[...document.querySelectorAll('picture:first-child img')]"
OVERFLOW = "(x) => x.scrollWidth - x.clientWidth"
SMALLEST_TEXT = (
    f"return {IMAGES}"
    + r""".map((image) => {
    const svg = atob(image.currentSrc.split(",")[1]);
    const sizes = [...svg.matchAll(/font(?:-size)?: ([\d.]+)px/g)].map((x) => Number(x[1]));
    return [image.width, Math.min(...sizes) * image.width / svg.match(/width="([\d.]+)pt/)[1]];
})"""
)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, program, downloads):
    driver = getattr(browsers, request.param)(program, downloads)
    yield driver
    browsers.close(driver)


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    made = {}

    def write(db, **options):
        key = db, *options.items()
        if key not in made:
            made[key] = tmp_path_factory.mktemp("page") / "report.html"
            db.report(made[key], **options)
        return made[key]

    return write


@pytest.fixture
def visit(browser, report_of):
    """Opens a study's report. Afterwards, Chromium's console is empty and no request was made."""
    is_logged = browser.name == "chrome"

    def open_report(db, width=1200, height=800, has_scripts=True, **options):
        path = report_of(db, **options)
        if not has_scripts:
            plain = re.sub(r"<script type=.module.>.*", "", path.read_text("utf-8"), flags=re.S)
            (path := path.with_name("plain.html")).write_text(plain, "utf-8")
        if is_logged:
            browser.get_log("performance")
            browser.get_log("browser")
        return browsers.Page(browser).open(path, width, height, has_scripts)

    yield open_report
    if is_logged:
        assert browser.get_log("browser") == []
        events = [json.loads(x["message"])["message"] for x in browser.get_log("performance")]
        requests = [x["params"] for x in events if x["method"] == "Network.requestWillBeSent"]
        urls = {each["request"]["url"] for each in requests}
        assert len([url for url in urls if not url.startswith(("data:", "blob:"))]) == 1


@pytest.fixture(scope="module")
def wide(crowded):
    """Long enough to scroll and to fill several sheets, and too wide for one."""
    return crowded, {
        "learner": (
            "learner_0?0*",
            "learner_0?5*",
            "learner_1?1*",
            "learner_12*",
            "learner_13*",
            "learner_14*",
        )
    }


def learners(page):
    return page.texts("#board tbody .learner")


def compare(page, first, second):
    names = page.run(
        "return [...document.querySelector('#first').options].map((x) => x.textContent)"
    )
    for side, name in (("#first", first), ("#second", second)):
        page.find(f"{side} option:nth-child({names.index(name) + 1})").click()
    page.find("#pair summary").click()
    return page.wait(lambda: page.rows("#pair details"))


def open_learner(page, name):
    page.all("#board tbody button")[learners(page).index(name)].click()
    page.wait(lambda: page.texts("dialog h2") == [name])


def records(page):
    """{opponent: (wins, ties, losses)}."""
    found = (
        re.fullmatch(r"Against (.*): (\d+) wins?, (\d+) ties?, (\d+) loss.*", x)
        for x in page.texts("dialog summary")
    )
    return {each[1]: tuple(map(int, each.groups()[1:])) for each in found}


@cache
def answer(verb, *arguments, **options):
    """Worked out once for both browsers."""
    return verb(*arguments, **options)


def board_of(db, **options):
    return answer(db.leaderboard, **options)


@cache
def records_in_view(db, learner, analysis="default"):
    sql = f"select learner, opponent, outcome from comparisons where analysis = '{analysis}'"
    counts = Counter(row[1:] for row in query(db, sql) if row[0] == learner)
    return {name: tuple(counts[name, x] for x in ("win", "tie", "loss")) for name, _ in counts}


def test_the_first_screen_has_the_findings_and_a_filtered_sheet_says_so(
    visit, example, tmp_path, program
):
    page = visit(example, **LIGHT)
    assert page.texts(".lead")[0].startswith(f"{board_of(example).learner[0]} ranks first")
    assert page.box("#findings")["bottom"] < 800
    assert {"Loss %", "Mean rank", "accuracy, f1, roc_auc"} <= set(page.texts("#key dt"))
    page.find("#filter").send_keys("knn")
    assert "Filtered by “knn”: 1 of 6 learners." in printed(page, tmp_path / "a.pdf", program)


def test_a_heading_sorts_the_best_first_and_the_unranked_stay_last(visit, awkward):
    page, board = visit(awkward, **LIGHT), board_of(awkward)
    assert learners(page) == list(board.learner)
    assert board.wins.min() < 10 < board.wins.max()  # so that sorting as text would differ
    for column, ascending in [("wins", False), ("wins", True), ("mean_rank", True)]:
        page.find(f"th.{column} button").click()
        expected = board.sort_values(column, ascending=ascending, kind="stable")
        assert learners(page) == list(expected.learner)


def test_the_filter_matches_plain_text_and_finds_scores(visit, awkward):
    page, name = visit(awkward, **LIGHT), "[bold]x[/bold] *y* |z|"
    page.find("#filter").send_keys("[BOLD]x")
    assert learners(page) == [name]
    assert page.texts("#shown") == ["Filtered by “[BOLD]x”: 1 of 9 learners."]
    page.type("#filter", "")
    page.type("#score-learner", "[BOLD]x")
    assert len(learners(page)) == 9
    assert len(page.rows("#scores")) == 4
    page.type("#score-dataset", "<b>")
    table = answer(awkward.table).set_index(["dataset", "quantity"])[name]["<b>d</b>"]
    score = f"{table['mean']:.3f} ± {table['sd']:.3f} SD"
    assert page.rows("#scores") == [[name, "<b>d</b>", score]]


def test_a_datasets_look_up_starts_with_the_best(visit, example):
    page = visit(example, **LIGHT)
    page.type("#score-dataset", "digits")
    table = answer(example.table).set_index(["measure", "dataset", "quantity"])
    means = table.loc["accuracy", "digits", "mean"].sort_values(ascending=False)
    assert means.index[0] != board_of(example).learner[0]
    assert [row[0] for row in page.rows("#scores")] == list(means.index)
    assert page.texts(".best")[0].startswith(f"Best on digits: {means.index[0]} by accuracy; ")
    assert page.texts("#scores td:nth-child(3) b")[0].startswith(f"{means.iloc[0]:.3f}")


def test_a_search_that_finds_nothing_says_why(visit, awkward, grouped):
    page, unranked = (
        visit(awkward, **LIGHT),
        "barely run is unranked, since it has too few results.",
    )
    page.type("#score-learner", "barely")
    assert page.texts("#scores .reason") == [unranked]
    page.type("#score-learner", "nobody")
    assert page.texts("#scores .reason") == ["No learner on this board has “nobody” in its name."]
    page.type("#second-search", "barely")
    assert page.texts("#pair .reason") == [unranked]
    page.type("#second-search", "hid")
    assert page.texts("#pair-result p b")[1:2] == ["_hidden"]
    assert len(page.all("#second option")) == 1
    page = visit(grouped, **LIGHT)
    page.type("#score-dataset", "rare")
    reason = "rare was left out of accuracy. Only 1 of the 3 learners had results."
    assert page.texts("#scores .reason") == [reason]


@pytest.mark.parametrize(
    ("study", "analysis"),
    [("example", None), ("example", "against"), ("awkward", None), ("one_score_each", None)],
)
def test_a_learners_record_is_that_of_the_comparisons_view(request, visit, study, analysis):
    db = request.getfixturevalue(study)
    page = visit(db, **LIGHT, **({"analysis": analysis} if analysis else {}))
    for row in board_of(db, analysis=analysis).dropna(subset="rank").iloc[[1, -1]].itertuples():
        open_learner(page, row.learner)
        assert records(page) == records_in_view(db, row.learner, analysis or "default")
        assert page.texts("dialog p")[0].startswith(f"Rank {row.rank} of")
        assert page.all("dialog details[open]") == []
        page.find("dialog form button").click()
        page.wait(lambda: page.run("return !history.state"))


def numbers_in(texts):
    """Those of a row's difference, interval, n and p. A dash is none."""
    text = " ".join(texts).replace("−", "-").replace("< 0.0001", "0").replace(",", "")
    return [float(x.rstrip("%")) / (100 if "%" in x else 1) for x in re.findall(NUMBER, text)]


def rounded(*figures, n, p):
    finite = [figure for figure in figures if math.isfinite(figure)]
    return [*(pytest.approx(x, rel=0.006) for x in finite), n, pytest.approx(p, abs=1e-4)]


@pytest.mark.parametrize(
    ("study", "options", "pair"),
    [
        ("example", {}, ("naive_bayes", "knn")),
        ("example", {"analysis": "against"}, ("knn", "decision_tree")),
        ("example", {"correction": "holm", "alpha": 0.1}, ("decision_tree", "random_forest")),
        ("awkward", {}, ("_hidden", "=1+1")),
    ],
)
def test_a_pair_has_the_verdicts_and_differences_of_compare(request, visit, study, options, pair):
    db = request.getfixturevalue(study)
    page, expected = visit(db, **LIGHT, **options), answer(db.compare, *pair, **options)
    shown = {tuple(row[:2]): row for row in compare(page, *pair)}
    assert len(shown) == len(expected)
    for row in expected.itertuples():
        verdict, *evidence = shown[row.dataset, row.measure][2:7]
        assert verdict.split(",")[0] == row.outcome
        if row.reason != "missing":
            figures = row.difference, row.low, row.high
            assert numbers_in(evidence) == rounded(*figures, n=row.n, p=row.p_adjusted)
    counts = [str(sum(expected.outcome == outcome)) for outcome in ("win", "tie", "loss")]
    assert re.findall(r"\d+", page.texts("#pair-result p")[0].split(":")[1])[:3] == counts

    notes = [note for note in expected.attrs["notes"] if re.match(r"Over \d", note)]
    for note, row in zip(notes, page.rows("#pair-result > .scroll"), strict=True):
        n, claim, evidence = re.match(r"Over (\d+) .*?, (.*) \((.*)\)", note).groups()
        p, *figures = numbers_in(evidence.split("; ")[:2])
        *shown_figures, shown_n, shown_p = numbers_in(row[2:6])
        # The note gives p to three digits, and a percentage to one decimal.
        assert shown_figures == pytest.approx(figures, abs=6e-4 if "%" in evidence else 0)
        assert (shown_n, shown_p) == (int(n), pytest.approx(p, abs=6e-4))
        assert row[4].startswith("cases of") == (study == "example")
        assert ("neither" in claim) == (row[1] not in ("better", "worse"))
        assert f" is {row[1]} than" in claim or "neither" in claim


def test_a_pair_has_its_overall_p_value_before_and_after_holms_correction(visit, one_score_each):
    page = visit(one_score_each, **LIGHT)
    compare(page, "B", "A")
    (row,) = page.rows("#pair-result > .scroll")
    assert [row[1], *row[4:]] == ["worse", "8 datasets", "0.0078", "0.0234"]
    compare(page, "A", "C")
    assert page.rows("#pair-result > .scroll")[0][1] == "no clear difference"


def test_a_difference_halfway_between_two_roundings_has_the_digits_of_compare(visit, halfway):
    page = visit(halfway, **LIGHT, without_learner="b")
    difference = answer(halfway.compare, "a", "c").difference[0]
    assert f"{difference:.3g}" == "0.123"
    assert "a is ahead of c by 0.123" in page.texts(".lead")[0]
    assert page.rows("#pair-result > .scroll")[0][2] == "+0.123"


def test_no_verdict_stands_beside_a_difference_of_the_other_sign(visit, disputed, monkeypatch):
    monkeypatch.setattr(look_ups, "_MOST_DIFFERENCES", 1)
    page = visit(disputed, **LIGHT, measure="accuracy")
    compare(page, "B", "A")
    assert page.rows("#pair-result > .scroll")[0][1:3] == ["ranks and scores disagree", "−0.00283"]
    assert compare(page, "D", "C")[0] == ["d0", "accuracy", "no room", *[""] * 3, "0.400", "0.500"]
    assert "only in pairs with a learner down to place 1." in page.texts("#pair")[0]
    assert page.rows("#pair-result > .scroll")[0][1:3] == ["worse", "−0.1"]


def test_short_of_room_every_pair_has_differences_by_the_first_measure(
    visit, disputed, monkeypatch
):
    monkeypatch.setattr(look_ups, "_MOST_MORE_DIFFERENCES", 1)
    page = visit(disputed, **LIGHT)
    shown = {row[1]: row[2] for row in compare(page, "D", "C")}
    assert shown == {"accuracy": "−0.1", "f1": "no room"}
    assert "By f1, there is room for the difference on each dataset only" in page.texts("#pair")[0]


def test_a_gap_is_marked_as_missing_and_not_as_a_tested_defeat(visit, awkward):
    page = visit(awkward, **LIGHT)
    row = next(row for row in compare(page, "_hidden", "=1+1") if row[0] == "$x_1$")
    assert row[2:8] == ["loss, missing result", "–", "–", "–", "–", "missing"]
    open_learner(page, "_hidden")
    assert "Missing, and so counted against it untested: $x_1$." in page.texts("dialog p")
    assert all("(1 from a missing result)" in x for x in page.texts("dialog summary"))


def test_back_and_the_backdrop_close_a_learner_and_stay_in_the_report(visit, example):
    page = visit(example, **LIGHT)
    backdrop = ActionBuilder(page.driver, duration=0)
    backdrop.pointer_action.move_to_location(5, 400).click()
    for close in (page.driver.back, backdrop.perform):
        open_learner(page, "knn")
        close()
        page.wait(lambda: not page.texts("dialog") and page.run("return !history.state"))
        assert len(learners(page)) == 6


def test_the_keyboard_alone_filters_opens_a_learner_and_comes_back(visit, example):
    page = visit(example, **LIGHT)
    page.find("#filter").send_keys("naive")
    n_headings = len(page.all("#board thead th"))
    ActionChains(page.driver).send_keys(Keys.TAB * (n_headings + 3), Keys.ENTER).perform()
    assert records(page) == records_in_view(example, "naive_bayes")
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    page.wait(lambda: not page.texts("dialog"))
    assert page.driver.switch_to.active_element.text == "naive_bayes"
    page.find("#filter").send_keys(Keys.TAB)
    assert page.driver.switch_to.active_element.text == "Skip the leaderboard"
    ActionChains(page.driver).send_keys(Keys.ENTER, Keys.TAB).perform()
    assert page.driver.switch_to.active_element == page.find("#first")


def test_in_a_learners_dialog_the_focus_stays_clear_of_the_title(visit, wide):
    page = visit(wide[0], **wide[1])
    open_learner(page, learners(page)[0])
    page.all("dialog summary")[-1].send_keys(Keys.SHIFT, Keys.TAB * 30)
    focus, title = page.box("dialog summary:focus"), page.box("dialog form")
    assert title["bottom"] - 1 <= focus["top"] < 800
    assert page.run("return document.querySelector('#learner-record').scrollTop") > 0


def test_a_figure_is_saved_by_its_name_with_its_title_and_key(visit, example, downloads):
    page, file = visit(example), downloads / "comparison-of-learners-head-to-head.svg"
    page.find("#figure-pairs .save").click()
    page.wait(lambda: file.exists() and file.stat().st_size)
    written = " ".join(x.text for x in ElementTree.parse(file).findall(".//{*}text"))
    file.unlink()
    parts = ["Head to head", *page.texts("#figure-pairs figcaption p, .scope"), "naive_bayes"]
    assert [part for part in parts if part not in written] == []


@pytest.mark.parametrize("has_scripts", [True, False])
def test_the_reader_switches_between_boards(visit, grouped, has_scripts):
    options = {"by": "kind", "analysis": ("default", "rest"), "aggregate": "win-rate"}
    page = visit(grouped, has_scripts=has_scripts, **options, **LIGHT)
    assert page.texts(".boards a") == [
        *("default", "default, kind: energy", "default, kind: web"),
        *("rest", "rest, kind: energy", "rest, kind: web"),
    ]
    for number, analysis, kind, n_datasets in [(2, "default", "energy", 2), (6, "rest", "web", 3)]:
        next(x for x in page.all(f".boards [href='#top-{number}']") if x.is_displayed()).click()
        question = {"analysis": analysis, "dataset_tag": f"kind={kind}"}
        ranked = list(board_of(grouped, **question).learner)
        assert page.texts(".board tbody .learner") == ranked
        scores = answer(grouped.scores, aggregate="win-rate", **question).set_index("learner")
        shown = [float(text.split()[0]) for text in page.texts("td.estimate")]
        assert shown == pytest.approx(list(scores.estimate[ranked]), abs=5e-4)
        assert f"datasets with kind={kind}" in page.texts(".scope")[0]
        page.find(f"[href='#scores-{number}']").click()
        if has_scripts:
            page.find(f"#board-{number} tbody button").click()
            assert records(page) == dict.fromkeys(ranked[1:], (n_datasets, 0, 0))
            page.driver.back()
            page.wait(lambda: not page.texts("dialog"))


def test_a_figure_gives_its_values_to_the_keyboard_and_the_pointer(visit, example):
    page, (first, second, third) = visit(example), board_of(example).learner[:3]
    page.find("#figure-pairs .scroll").send_keys(Keys.ARROW_RIGHT, Keys.ARROW_DOWN)
    text = page.texts("#tip")[0]
    assert text.startswith(f"{second} against {third}: ")
    assert tuple(map(int, re.findall(r"\d+", text))) == records_in_view(example, second)[third]
    cell, pointer = page.box(".marker"), ActionBuilder(page.driver, duration=0)
    above = cell["x"] + cell["width"] / 2, cell["y"] - cell["height"] / 2
    pointer.pointer_action.move_to_location(*map(round, above))
    pointer.perform()
    page.wait(lambda: page.texts("#tip")[0].startswith(f"{first} against {third}: "))


def test_names_stay_text_figures_load_and_the_gaps_are_a_link_away(visit, awkward, awkward_names):
    page = visit(awkward)
    assert set(page.texts(".scores th[scope=col]")) == {"Dataset", *awkward_names}
    assert "<b>d</b>" in page.texts(".scores tbody th")
    widths = page.run(f"return {IMAGES}.map((x) => x.naturalWidth)")
    assert len(widths) == len(page.all("figure")) == 4
    assert all(widths)
    ids = page.run("return [...document.querySelectorAll('[id]')].map((x) => x.id)")
    assert len(ids) == len(set(ids))
    page.find("#findings a").click()
    assert page.box("#left-out")["top"] < 800
    gaps = page.texts("#left-out li")
    assert "_hidden: Missing results, counted against it. Datasets: $x_1$." in gaps
    failing = "Failed or absent cases, counted against it. Datasets: <b>d</b>."
    assert [gap for gap in gaps if "Failed" in gap] == [f"{awkward_names[1]}: {failing}"]
    failed = dict(zip(learners(page), page.texts("td.failed"), strict=True))
    assert {name: n for name, n in failed.items() if n != "0"} == {awkward_names[1]: "1"}


def test_on_a_phone_every_column_is_in_reach_and_every_label_legible(visit, awkward):
    page = visit(awkward, width=390)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    assert {"Wins", "Ties", "Possible"} <= set(page.texts("#board thead th"))
    page.run("arguments[0].scrollLeft = 9999", page.find("#leaderboard .scroll"))
    name, last = page.box("#board tbody .learner"), page.box("#board tbody .failed")
    assert 0 <= name["left"] < name["right"] <= last["left"] < last["right"] <= 390
    assert all(pixels >= 10 for _, pixels in page.run(SMALLEST_TEXT))
    assert page.box("#figure-stability img")["right"] <= 390
    assert page.box("#left-out li")["right"] <= 390
    compare(page, *learners(page)[:2])
    assert page.run(f"return [...document.querySelectorAll('#pair .scroll')].map({OVERFLOW})") == [
        0,
        0,
    ]


def test_on_a_phone_names_stay_in_view_of_what_scrolls(visit, wide):
    page = visit(wide[0], width=390, height=320, **wide[1])
    page.find("#scores summary").click()
    for region in ("#figure-pairs .scroll", "#scores .block"):
        page.run("arguments[0].scrollTo(200, 100)", page.find(region))
    region = page.box("#figure-pairs .scroll")
    rows, columns = page.box("#figure-pairs .row-names"), page.box("#figure-pairs .column-names")
    assert page.box("#figure-pairs img")["left"] == pytest.approx(region["left"] - 200)
    assert region["left"] == rows["left"] < rows["right"] < region["right"] - 130
    assert columns["bottom"] <= region["bottom"] + 1
    assert page.find("#scores .block").get_property("scrollTop") > 50
    assert page.box("#scores thead")["top"] == pytest.approx(
        page.box("#scores .block")["top"], abs=1
    )
    assert "± SD" in page.texts("#scores thead")[0]
    assert page.box("#scores thead span")["left"] >= 0
    assert page.all("#figure-pairs source") == []  # one drawing serves both widths
    assert all(pixels >= 10 for _, pixels in page.run(SMALLEST_TEXT))


def test_on_a_laptop_sorting_returns_to_the_top_and_all_fits_legibly(visit, wide):
    page = visit(wide[0], **wide[1])
    region = page.find("#leaderboard .scroll")
    assert page.run("arguments[0].scrollTop = 300; return arguments[0].scrollTop", region) == 300
    page.find("th.wins button").click()
    assert region.get_property("scrollTop") == 0
    page.find("#scores summary").click()
    assert not any(page.run(f"return [...document.querySelectorAll('.scroll')].map({OVERFLOW})"))
    assert all(width > 700 and 11 <= pixels < 20 for width, pixels in page.run(SMALLEST_TEXT))


def printed(page, path, program):
    command = [program("pdftotext"), "-layout", page.print_to(path), "-"]
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout


@pytest.mark.parametrize("has_scripts", [True, False])
def test_on_paper_every_heading_name_and_unfolded_score_is_there(
    visit, wide, tmp_path, program, has_scripts
):
    db, options = wide
    page = visit(db, has_scripts=has_scripts, **options)
    if has_scripts:
        folded = printed(page, tmp_path / "folded.pdf", program)
        assert " ± " not in folded
        assert "folded on the page are not printed" in folded
    page.find("#scores summary").click()
    text = printed(page, tmp_path / "a.pdf", program)
    if page.driver.name == "chrome":  # Firefox has only the numbers of its own footer
        assert f"Page 2 of {text.count(chr(12))}" in text
    assert all(x in text for x in ("Findings", "Leaderboard", "Figures", "Scores", "Methods"))
    assert text.index("We compared") < text.index(" ± ")
    table = answer(db.table, format="markdown", **options)
    assert Counter(re.findall(r"-?\d\.\d+ ± \d\.\d+", table)) <= Counter(
        re.findall(r"-?\d\.\d+ ± \d\.\d+", text)
    )
    sheets = [x for x in text.split("\f") if re.search(r"\n *\d+ +learner_\w+ +\d+\.\d\d ", x)]
    assert len(sheets) > 1
    assert all(re.search(r"Rank +Learner +Loss % .*Wins +Ties", sheet) for sheet in sheets)
    assert set(board_of(db, **options).learner) <= set("".join(sheets).split())


def test_without_scripts_the_page_reads_and_has_no_dead_controls(visit, example):
    page = visit(example, has_scripts=False)
    assert learners(page) == list(board_of(example).learner)
    assert page.texts("button, select, input[type=search], #pair, [href='#pair'], .save") == []
    assert not re.search("Choose|Point at", page.texts("body")[0])


def test_without_room_for_every_learner_the_first_can_be_looked_up(visit, halfway, monkeypatch):
    monkeypatch.setattr(look_ups, "_MOST_VERDICTS", 2 * 2)
    page = visit(halfway, **LIGHT)
    assert "only the first 2 learners" in page.texts("#pair")[0]
    assert page.texts("#board tbody button") == ["a", "b"]
    open_learner(page, "b")
    assert records(page) == {"a": (0, 0, 1)}
