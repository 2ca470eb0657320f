"""What a figure draws is what the views and the statistics say."""

from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from resultsdb import ResultsError, stats
from support.studies import query, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
ANALYSES = pytest.mark.parametrize(
    ("study", "analysis"), [("example", "default"), ("example", "against"), ("awkward", "default")]
)


def parts(figure, label):
    return [x for axes in figure.axes for x in axes.get_children() if x.get_label() == label]


def texts(figure, label):
    return [text.get_text() for text in parts(figure, label)]


def spans(figure, label):
    paths = [path for bars in parts(figure, label) for path in bars.get_paths()]
    return np.array([(path.vertices[:, 0].min(), path.vertices[:, 0].max()) for path in paths])


def lengths(figure, label):
    return np.diff(spans(figure, label)).ravel()


def colours(figure):
    return figure.axes[0].images[0].get_array().filled(np.nan)


def footnote(figure):
    return " ".join(figure.texts[0].get_text().split())


def starts_alike(labels, names):
    """Very long names are shortened."""
    return [label[:20] for label in labels] == [name[:20] for name in names]


def ranked(db, analysis="default"):
    return db.leaderboard(analysis=analysis).dropna(subset="rank")


def means(db, measure):
    found = db.sql(f"select * from run_summaries where measure = '{measure}'")
    return found.pivot(index="dataset", columns="learner", values="mean")


@ANALYSES
def test_ranking_and_learners_draw_the_leaderboard_view(request, study, analysis):
    db = request.getfixturevalue(study)
    view = db.sql(f"select * from leaderboard where analysis = '{analysis}'").set_index("learner")
    view = view.loc[ranked(db, analysis).learner]

    figure = db.plot("ranking", analysis=analysis)
    names = [f"{rank}. {name}" for name, rank in view["rank"].items()]
    assert starts_alike(texts(figure, "row"), names)
    for kind in ("wins", "ties", "losses"):
        assert lengths(figure, kind) == pytest.approx(list(100 * view[kind] / view.possible))

    figure = db.plot("learners", analysis=analysis)
    assert starts_alike(texts(figure, "row"), view.index)
    assert lengths(figure, "losses") == pytest.approx(list(view.loss_pct), abs=1e-5)


@ANALYSES
def test_datasets_and_heatmap_draw_the_loss_views_in_order(request, study, analysis):
    db, ours = request.getfixturevalue(study), f"where analysis = '{analysis}'"
    datasets = db.sql(f"select * from dataset_losses {ours} order by loss_pct, dataset")
    figure = db.plot("datasets", analysis=analysis)
    assert texts(figure, "row") == [f"{x.dataset} ({x.n_cases})" for x in datasets.itertuples()]
    assert lengths(figure, "losses") == pytest.approx(list(datasets.loss_pct))

    learners = ranked(db, analysis).learner
    cells = db.sql(f"select * from learner_dataset_losses {ours}")
    cells = cells.pivot(index="dataset", columns="learner", values="loss_pct")
    figure = db.plot("heatmap", analysis=analysis)
    assert texts(figure, "row") == list(datasets.dataset)
    assert starts_alike(texts(figure, "column"), learners)
    assert colours(figure) == pytest.approx(cells.loc[datasets.dataset, learners].to_numpy())


@pytest.mark.parametrize(
    ("study", "analysis"),
    [("example", "against"), ("awkward", "default"), ("one_score_each", "default")],
)
def test_pairs_writes_the_counts_of_the_comparisons_view(request, study, analysis):
    db = request.getfixturevalue(study)
    counts = ", ".join(f"count(*) filter (outcome = '{x}')" for x in ("win", "tie", "loss"))
    sql = f"select learner, opponent, {counts} from comparisons where analysis = '{analysis}'"
    view = {row[:2]: "/".join(map(str, row[2:])) for row in query(db, f"{sql} group by all")}
    learners = list(ranked(db, analysis).learner)
    opponents = ["knn"] if analysis == "against" else learners
    expected = [view[a, b] for a in learners for b in opponents if a != b]
    assert texts(db.plot("pairs", analysis=analysis), "cell") == expected


def test_top_shortens_the_list_without_ranking_again(example):
    figure = example.plot("learners", top=4)
    assert lengths(figure, "losses") == pytest.approx(list(ranked(example).loss_pct[:4]), abs=1e-5)
    assert footnote(figure).endswith("alpha 0.05. The first 4 of the leaderboard's 6 learners.")


def test_the_first_learners_are_the_same_in_every_figure(crowded):
    first = set(ranked(crowded).learner[:40])
    assert first != set(crowded.scores().learner[:40])
    for kind in ("learners", "scores", "stability", "cd", "box"):
        names = texts(crowded.plot(kind, top=40), "row")
        assert {name.split()[-1] for name in names} == first, kind


def test_cd_of_20_learners_is_on_one_axis_and_parts_equal_ranks(file_db):
    noise = np.random.default_rng(0).normal(0, 0.02, (20, 30))
    scores = pd.DataFrame(noise + np.linspace(0.9, 0.7, 20)[:, None])
    scores.iloc[1] = scores.iloc[0]
    long = scores.stack().rename_axis(["learner", "dataset"]).reset_index(name="accuracy")
    file_db.ingest(long.assign(learner="L" + long.learner.astype(str)))
    figure = file_db.plot("cd")
    (axes,) = figure.axes
    lines = np.array(axes.collections[0].get_segments())
    ranks, places = lines[:, 0, 0], lines[:, 1, 0]
    assert ranks == pytest.approx(sorted(ranked(file_db).mean_rank))
    assert np.diff(ranks).min() == 0
    assert np.diff(places).min() > np.ptp(ranks) / 50
    tested = file_db.stats.friedman(show="pairs")
    names = dict(zip(places, (x.split()[0] for x in texts(figure, "row")), strict=True))
    groups = [[names[x] for x in line.get_xdata()] for line in parts(figure, "group")]
    joined = {frozenset(pair) for group in groups for pair in permutations(group, 2)}
    alike = tested[tested.p_adjusted >= 0.05]
    assert joined == set(map(frozenset, zip(alike.learner, alike.opponent, strict=True)))


def test_too_many_learners_to_name_are_all_still_drawn(crowded):
    figure = crowded.plot("learners")
    assert texts(figure, "row") == []
    assert lengths(figure, "losses") == pytest.approx(list(ranked(crowded).loss_pct), abs=1e-5)


def test_across_datasets_the_heatmap_shows_ranks(one_score_each):
    figure = one_score_each.plot("heatmap")
    assert texts(figure, "column") == list(ranked(one_score_each).learner)
    assert colours(figure).mean(axis=0) == pytest.approx(list(ranked(one_score_each).mean_rank))


def test_cd_does_not_put_one_bar_over_a_pair_that_differs(one_score_each):
    figure = one_score_each.plot("cd")
    assert texts(figure, "row") == ["A (1.12)", "B (2.12)", "C (2.75)"]
    groups = [(list(line.get_xdata()), line.get_linestyle()) for line in parts(figure, "group")]
    assert groups == [([1.125, 2.75], ":"), ([2.125, 2.75], "-")]


@pytest.mark.parametrize(("correction", "said"), [(None, "Holm"), ("none", "no correction")])
def test_cd_corrects_by_holm_unless_told_not_to(one_score_each, correction, said):
    figure = one_score_each.plot("cd", alpha=0.01, correction=correction)
    assert said in footnote(figure)
    assert len(parts(figure, "group")) == (2 if correction else 1)  # A against B: p = 0.0078


def test_cd_of_many_learners_marks_every_pair_that_does_not_differ(shared, file_db):
    file_db.ingest(shared / "data/tsml/univariate", path_pattern="{learner}_{measure}.csv")
    figure = file_db.plot("cd")
    scores = means(file_db, "accuracy").dropna()[[x.split()[1] for x in texts(figure, "row")]]
    found = stats.post_hoc(scores)
    assert parts(figure, "ranks")[0].get_xdata() == pytest.approx(found.mean_ranks)
    marked = {tuple(point) for point in parts(figure, "alike")[0].get_xydata()}
    assert marked == {x for x in permutations(range(40), 2) if found.p_adjusted[x] >= 0.05}


def test_cd_by_nemenyi_has_demsars_critical_difference(shared, file_db):
    file_db.ingest(shared / "data/papers", as_measure="auc")
    written = [text.get_text() for text in file_db.plot("cd", post_hoc="nemenyi").axes[0].texts]
    assert "CD = 1.25" in written


@pytest.mark.parametrize("by", ["learner", "dataset"])
def test_boxes_span_the_quartiles_of_the_results_view(example, by):
    figure = example.plot("box", by=by, measure="f1")
    scores = example.sql("select * from results where measure = 'f1'").groupby(by).value
    quartiles = scores.quantile([0.25, 0.75]).unstack().loc[texts(figure, "row")]
    assert len(quartiles) == scores.ngroups
    assert spans(figure, "quartiles") == pytest.approx(quartiles.to_numpy())


def test_box_needs_no_ranking_and_says_what_it_leaves_out(example, awkward):
    assert len(texts(example.plot("box", by="dataset", learner="knn", measure="f1"), "row")) == 4
    said = footnote(awkward.plot("box"))
    assert all(
        x in said
        for x in ("In 1 run, failed cases take the worst", "1 infinite value", "1 whole run")
    )


def test_interaction_draws_each_runs_mean(example):
    figure = example.plot("interaction", measure="f1")
    learners = [text.get_text() for text in figure.legends[0].get_texts()]
    expected = means(example, "f1").loc[texts(figure, "column"), learners]
    drawn = np.array([line.get_ydata() for line in parts(figure, "line")])
    assert drawn.shape == (6, 4)
    assert drawn == pytest.approx(expected.to_numpy().T)


def test_scatter_marks_each_dataset_with_its_verdict(example):
    figure = example.plot("scatter", "KNN", "naive_bayes", measure="accuracy")
    verdicts = example.compare("knn", "naive_bayes", measure="accuracy")
    assert verdicts.outcome.nunique() > 1
    for outcome, points in zip(("win", "tie", "loss"), parts(figure, "points"), strict=True):
        expected = verdicts[verdicts.outcome == outcome][["statistic", "opponent_statistic"]]
        assert points.get_xydata() == pytest.approx(expected.to_numpy())


def test_stability_draws_the_intervals_of_the_stats_command(example):
    figure = example.plot("stability", seed=3, resamples=200)
    found = example.stats.stability(seed=3, resamples=200)
    assert texts(figure, "row") == list(found.learner)
    assert list(parts(figure, "ranks")[0].get_xdata()) == list(found["rank"])
    assert spans(figure, "intervals").round().tolist() == found[["low", "high"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("arguments", "options", "remedy"),
    [
        (["pie"], {}, "one of ranking, learners"),
        (["cd"], {}, "Pass --measure"),
        (["box"], {}, "Pass --measure"),
        (["cd"], {"measure": "f1", "dataset": "iris"}, "at least two datasets"),
        (["interaction"], {"measure": "f1", "dataset": "iris"}, "plot box"),
        (["datasets"], {"across": "datasets"}, "plot heatmap"),
        (["scatter", "knn"], {}, "Name two learners"),
        (["scatter", "knn", "KNN"], {"measure": "f1"}, "two different"),
        (
            ["scatter", "knn", "naive_bayes"],
            {"measure": "f1", "baseline": "random_forest"},
            "one of",
        ),
        (["tradeoff"], {"measure": "f1"}, "--cost MEASURE"),
        (["ranking", "knn"], {}, "--learner"),
        (["ranking"], {"by": "dataset"}, "only for `plot box`"),
        (["ranking"], {"top": 0}, "at least 1"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_a_remedy(example, arguments, options, remedy):
    with pytest.raises(ResultsError, match=remedy):
        example.plot(*arguments, **options)


def test_scatter_says_when_a_point_includes_failed_cases(awkward, awkward_names):
    def says_so(first, second):
        figure = awkward.plot("scatter", awkward_names[first], awkward_names[second])
        written = " ".join(each.get_text() for each in figure.findobj(Text))
        return "On 1 dataset, failed cases take the worst value" in " ".join(written.split())

    assert says_so(0, 1)
    assert not says_so(0, 4)


def test_a_caption_can_be_left_out_of_the_image_and_printed(cli, example, tmp_path):
    whole, bare = example.plot("ranking"), example.plot("ranking", no_caption=True)
    assert "Wilcoxon signed-rank tests, as the cases are 10 folds" in footnote(whole)
    assert bare.texts == []
    assert bare.caption == whole.caption
    assert bare.caption.endswith(footnote(whole))
    printed = cli("plot", "ranking", "-o", "a.svg", "--no-caption", "--db", example._db).stdout
    assert printed == f"{bare.caption}\n"
    assert "Wilcoxon" not in (tmp_path / "a.svg").read_text()


def test_each_value_is_nearer_its_own_name_than_any_other(crowded):
    figure = crowded.plot("learners", top=96)
    names, values = ([x.get_window_extent() for x in parts(figure, y)] for y in ("row", "value"))
    for own, value in enumerate(values):
        gaps = [max(x.x0 - value.x1, value.x0 - x.x1) + 99 * abs(x.y1 - value.y1) for x in names]
        assert np.argmin(gaps) == own
    assert len(values) == 96


def test_the_heatmap_tells_a_missing_result_from_a_defeat(awkward):
    assert texts(awkward.plot("heatmap"), "cell").count("missing") == 1


def test_right_or_wrong_scores_are_drawn_as_shares(file_db):
    file_db.ingest(runs("accuracy", a=[1] * 15 + [0] * 5, b=[1, 0, 0.5, 0] * 5))
    figure = file_db.plot("box")
    assert texts(figure, "value") == ["0.750", "0.375"]
    drawn = [list(lengths(figure, x)) for x in ("scored 1", "in between", "scored 0")]
    assert drawn == [[75, 25], [0, 25], [25, 50]]


@pytest.mark.parametrize(
    "options", [{"dataset": "wine"}, {"aggregate": "elo", "resamples": 200, "seed": 2}]
)
def test_scores_draws_the_estimates_and_intervals_of_the_command(example, options):
    options = {"measure": "f1", **options}
    figure, found = example.plot("scores", **options), example.scores(**options)
    assert texts(figure, "row") == list(found.learner)
    assert parts(figure, "estimates")[0].get_xdata() == pytest.approx(list(found.estimate))
    lines = [x[:, 0] for x in parts(figure, "intervals")[0].get_segments() if len(x)]
    assert np.array(lines).ravel() == pytest.approx(
        found[["low", "high"]].dropna().to_numpy().ravel()
    )
    assert bool(lines) != ("no interval" in figure.caption)


def height(line, x):
    """Of a curve of steps, away from a step."""
    return next(
        y for (start, y), (end, _) in pairwise(line.get_xydata()) if (start < x) != (end < x)
    )


def test_a_profile_of_errors_is_of_their_ratios_to_the_best(file_db):
    errors = {"a": [1, 10, 100, 3000], "b": [2, 15, 400, 1000], "c": [1, 10, 100]}
    rows = [(name, f"d{d}", x) for name, own in errors.items() for d, x in enumerate(own)]
    file_db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "rmse"]))
    figure = file_db.plot("profile")
    curves = dict(
        zip(
            (x.get_text() for x in figure.legends[0].get_texts()),
            parts(figure, "line"),
            strict=True,
        )
    )
    drawn = {name: [height(line, x) for x in (1.1, 2.5, 4.1)] for name, line in curves.items()}
    assert drawn == {"a": [75, 75, 100], "b": [25, 75, 100], "c": [75, 75, 75]}


def test_a_profile_of_runs_weighs_each_dataset_the_same(file_db):
    scores = {"d0": [0.1, 0.9], "d1": [0.8] * 8}
    rows = [
        (name, d, seed, x - less)
        for name, less in [("a", 0), ("b", 0.05)]
        for d, own in scores.items()
        for seed, x in enumerate(own)
    ]
    file_db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "seed", "accuracy"]))
    line = parts(file_db.plot("profile"), "line")[0]
    assert [height(line, x) for x in (0.07, 0.5, 0.88)] == pytest.approx([100, 75, 25])


def test_the_pareto_front_is_not_won_by_failing_where_it_costs_most(file_db):
    learners = {"quick": (0.6, 1), "good": (0.9, 5), "slow": (0.8, 9), "crashes": (0.95, 6)}
    rows = [
        (name, dataset, score, size * seconds)
        for name, (score, seconds) in learners.items()
        for dataset, size in [("a", 1), ("b", 3), ("huge", 100)]
        if (name, dataset) != ("crashes", "huge")
    ]
    file_db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "accuracy", "fit_time"]))
    figure = file_db.plot("tradeoff")
    assert parts(figure, "front")[0].get_xydata() == pytest.approx(np.array([[2, 0.6], [10, 0.9]]))
    assert sorted(parts(figure, "others")[0].get_xdata()) == [12, 18]
    assert "over the 2 datasets on which every learner has one" in footnote(figure)


def test_box_and_interaction_count_an_absent_case_as_the_table_does(file_db):
    scores = {"full": [0.8] * 4 + [0.2] * 3, "other": [0.7] * 4 + [0.1] * 3, "partial": [0.9] * 4}
    file_db.ingest(runs(dataset="a", **scores), runs(dataset="b", **scores))
    table, box = file_db.table().query("quantity == 'mean'"), file_db.plot("box")
    drawn = [line.get_ydata() for line in parts(file_db.plot("interaction"), "line")]
    assert np.transpose(drawn) == pytest.approx(table.iloc[:, 3:].to_numpy(float))
    assert spans(box, "quartiles")[texts(box, "row").index("partial")] == pytest.approx([0.1, 0.9])
