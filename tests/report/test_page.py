"""The HTML report, in headless Chromium."""

import json
import os
from collections import defaultdict

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from resultsdb.report import drill_down
from support.studies import query, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


@pytest.fixture(scope="module")
def browser(program):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.fixture
def visit(browser, reports, tmp_path):
    """Opens a study's report. Afterwards, the console must be empty and no request made."""

    def open_report(db, width=1200, **options):
        key = db, *options.items()
        if key not in reports:
            db.report(tmp_path / "report.html", **options)
            reports[key] = (tmp_path / "report.html").as_uri()
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(reports[key])
        return browser

    yield open_report
    assert browser.get_log("browser") == []
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    requests = [x for x in events if x["method"] == "Network.requestWillBeSent"]
    urls = {each["params"]["request"]["url"] for each in requests}
    assert [url for url in urls if not url.startswith("data:")] == [browser.current_url]


def find(page, selector):
    return page.find_element("css selector", selector)


def contents(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((x) => x.textContent)"
    return page.execute_script(script, selector)


def learners(page):
    return contents(page, "#board tbody tr:not([hidden]) .learner")


def shown_losses(page):
    """{opponent: {"dataset: measure, measure"}}, with every opponent opened."""
    WebDriverWait(page, 10, 0.02).until(lambda _: find(page, "dialog").is_displayed())
    page.execute_script("document.querySelectorAll('dialog details').forEach((x) => x.open = true)")
    names = contents(page, "dialog summary b")
    WebDriverWait(page, 10, 0.02).until(lambda _: len(contents(page, "dialog ul")) == len(names))
    return {
        name: set(contents(page, f"dialog details:nth-child({place}) li"))
        for place, name in enumerate(names, start=1)
    }


def losses_in_view(db, learner):
    found = defaultdict(lambda: defaultdict(list))
    sql = "select learner, opponent, dataset, measure from comparisons where outcome = 'loss'"
    for loser, opponent, dataset, measure in query(
        db, f"{sql} and analysis = 'default' order by 4"
    ):
        if loser == learner:
            found[opponent][dataset or "Across datasets"].append(measure)
    return {
        opponent: {f"{dataset}: {', '.join(measures)}" for dataset, measures in where.items()}
        for opponent, where in found.items()
    }


def test_a_heading_sorts_by_number_and_the_unranked_stay_last(visit, awkward):
    page, board = visit(awkward), awkward.leaderboard()
    assert learners(page) == list(board.learner)
    assert board.wins.min() < 10 < board.wins.max()  # so that sorting as text would differ
    for ascending in (True, False):
        find(page, "th.wins button").click()
        expected = board.sort_values("wins", ascending=ascending, kind="stable")
        assert learners(page) == list(expected.learner)
    assert find(page, "th.wins").get_attribute("aria-sort") == "descending"


def test_the_filter_matches_plain_text_in_any_case(visit, awkward):
    page = visit(awkward)
    find(page, "#filter").send_keys("[BOLD]x")
    assert learners(page) == ["[bold]x[/bold] *y* |z|"]
    assert find(page, "#shown").text == "1 of 9 learners"


@pytest.mark.parametrize("study", ["example", "awkward", "one_score_each"])
def test_a_click_on_a_learner_lists_the_losses_of_the_comparisons_view(request, visit, study):
    db = request.getfixturevalue(study)
    page = visit(db)
    buttons = page.find_elements("css selector", "#board tbody button")
    for button in [buttons[0], buttons[len(buttons) // 2], buttons[-1]]:
        button.click()
        expected = losses_in_view(db, button.get_property("textContent"))
        assert shown_losses(page) == expected
        find(page, "dialog form button").click()
    assert expected


def test_the_keyboard_alone_filters_drills_down_and_comes_back(visit, example):
    page = visit(example)
    n_links, n_headings = len(contents(page, "nav a")), len(contents(page, "#board thead th"))
    keys = [Keys.TAB * (n_links + 1), "naive", Keys.TAB * (n_headings + 2), Keys.ENTER]
    ActionChains(page).send_keys(*keys).perform()
    assert shown_losses(page) == losses_in_view(example, "naive_bayes")
    ActionChains(page).send_keys(Keys.ESCAPE).perform()
    assert not find(page, "dialog").is_displayed()
    assert page.switch_to.active_element.text == "naive_bayes"


def test_awkward_names_stay_text_and_every_figure_loads(visit, awkward, awkward_names):
    page = visit(awkward)
    assert set(contents(page, ".scores thead th")) == {"Dataset", *awkward_names}
    assert "<b>d</b>" in contents(page, ".scores tbody th")
    widths = page.execute_script("return [...document.images].map((x) => x.naturalWidth)")
    assert len(widths) == len(contents(page, "figure")) == 10
    assert all(widths)


def test_coverage_lists_gaps_and_failures(visit, awkward, awkward_names):
    cells = contents(visit(awkward), "#coverage td")
    assert cells[:8] == [awkward_names[1], "0", "1", "<b>d</b>", "_hidden", "1", "0", "$x_1$"]
    assert cells[8:11] == ["barely run", "4", "0"]


def test_at_phone_width_the_page_does_not_scroll_sideways(visit, awkward):
    page = visit(awkward, width=375)
    assert page.execute_script("return document.documentElement.scrollWidth") <= 375
    share = find(page, "th.loss_pct").rect
    assert share["x"] + share["width"] <= 375


def test_a_report_says_which_figures_it_left_out(visit, one_score_each):
    assert 'No figure "Losses by dataset"' in find(visit(one_score_each), "#left-out").text


def test_without_room_for_every_learners_losses_the_first_keep_theirs(visit, file_db, monkeypatch):
    monkeypatch.setattr(drill_down, "_MOST_VERDICTS", 5 * 10)
    file_db.ingest(steady(n_learners=10, n_datasets=1))
    page = visit(file_db)
    assert "Only the first 5 learners" in find(page, "#left-out").text
    find(page, "[data-learner='4']").click()
    assert set(shown_losses(page)) == {"L0", "L1", "L2", "L3"}
    find(page, "dialog form button").click()
    find(page, "[data-learner='5']").click()
    assert shown_losses(page) == {}
    assert "no room" in find(page, "#losses-summary").text
