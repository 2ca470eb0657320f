import math
import os
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

import resultsdb
from support.studies import runs

EXAMPLE = Path(__file__).parents[2] / "examples" / "cross_validation.csv"
AWKWARD = [
    "</script><img src=x onerror=console.error(1)>",
    "$\\frac{a$ & b_c^d #1 50%",
    "_hidden",
    "=1+1",
    "[bold]x[/bold] *y* |z|",
    "Naïve λ-SVM 森",
    "GradientBoosting(learning_rate=0.1, max_depth=3, n_estimators=500, subsample=0.8)",
    "\\input{nowhere} 'a' \"b\"",
]


def stored(factory, *inputs, **options):
    db = resultsdb.connect(factory.mktemp("study") / "results.duckdb")
    db.ingest(*inputs, **options)
    return db


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """6 learners, 4 datasets, 10 folds and 3 measures, with a saved analysis against knn."""
    db = stored(tmp_path_factory, EXAMPLE)
    db.leaderboard(baseline="knn", save_as="against")
    return db


@pytest.fixture(scope="session")
def effort(shared, tmp_path_factory):
    return stored(tmp_path_factory, shared / "data/effort")


@pytest.fixture(scope="session")
def disputed(tmp_path_factory):
    """By two measures, B is a little ahead of A on 11 datasets and far behind on one."""
    scores = {"A": [0.8] * 12, "B": [*(0.8 + n / 1000 for n in range(1, 12)), 0.7]}
    scores |= {"C": [0.5] * 12, "D": [0.4] * 12}
    rows = [(name, f"d{d}", x, x) for name, values in scores.items() for d, x in enumerate(values)]
    columns = ["learner", "dataset", "accuracy", "f1"]
    return stored(tmp_path_factory, pd.DataFrame(rows, columns=columns))


@pytest.fixture(scope="session")
def halfway(tmp_path_factory):
    """Three learners on one dataset. The first is 0.1235 ahead of the last."""
    scores = runs("accuracy", a=[0.1235] * 8, b=[0.1] * 8, c=[0.0] * 8)
    return stored(tmp_path_factory, scores)


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Names that are markup, with a gap, a failure, an infinity and an unranked learner."""
    rng, datasets = random.Random(0), ["<b>d</b>", "$x_1$", "-1", "[a]~{}"]
    scores = {
        (learner, dataset, fold): 10**d * (1 + place / 4 + rng.random())
        for place, learner in enumerate(AWKWARD)
        for d, dataset in enumerate(datasets)
        for fold in range(8)
        if (place, d) != (2, 1)
    }
    scores[AWKWARD[1], datasets[0], 0] = math.nan
    scores[AWKWARD[3], datasets[2], 0] = math.inf
    scores["barely run", datasets[0], 0] = 1.0
    rows = [(*key, value) for key, value in scores.items()]
    frame = pd.DataFrame(rows, columns=["learner", "dataset", "fold", "err_$%"])
    return stored(tmp_path_factory, frame, lower_is_better="err_$%")


@pytest.fixture(scope="session")
def one_score_each(tmp_path_factory):
    """Errors on 8 datasets where A and B differ, though C, behind both, differs from neither."""
    errors = {"A": [10] * 8, "B": range(11, 19), "C": [12, 14, 16, 18, 20, 22, 24, 0]}
    rows = [(name, f"d{d}", x) for name, own in errors.items() for d, x in enumerate(own)]
    return stored(tmp_path_factory, pd.DataFrame(rows, columns=["learner", "dataset", "error"]))


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """170 learners, which are too many to name in a figure."""
    rng = random.Random(1)
    rows = [
        (f"learner_{learner:03}_{'xw' * (learner % 7)}", f"d{d}", fold, rng.gauss(-learner / 50, 1))
        for learner in range(170)
        for d in range(3)
        for fold in range(8)
    ]
    return stored(
        tmp_path_factory, pd.DataFrame(rows, columns=["learner", "dataset", "fold", "r2"])
    )


@pytest.fixture(scope="session")
def grouped(tmp_path_factory):
    """`a` leads on the web's datasets and `b` on the others. Only `a` has the dataset `rare`."""
    rng = random.Random(2)
    levels = {"web": (0.9, 0.7, 0.6), "energy": (0.7, 0.8, 0.6), "solo": (0.5,)}
    datasets = {"web": ["w1", "w2", "w3"], "energy": ["e1", "e2"], "solo": ["rare"]}
    rows = [
        (learner, dataset, fold, level + rng.gauss(0, 0.01))
        for kind, names in datasets.items()
        for learner, level in zip("abc", levels[kind], strict=False)
        for dataset in names
        for fold in range(8)
    ]
    frame = pd.DataFrame(rows, columns=["learner", "dataset", "fold", "accuracy"])
    db = stored(tmp_path_factory, frame)
    for kind, names in datasets.items():
        db.tag(f"kind={kind}", dataset=names)
    db.leaderboard(without_learner="a", save_as="rest")
    return db


@pytest.fixture(scope="session")
def program():
    """Finds a program by any of its names. Only CI must have it."""

    def find(*names):
        for path in filter(None, map(shutil.which, names)):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")

    return find
