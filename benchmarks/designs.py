"""The tests that a design picks, and the scores and shapes that need less work."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks import studies
from benchmarks.findings import Finding, check, costs, faster
from benchmarks.peers.vectorised import z_scores
from benchmarks.studies import SEED, Study, learner_name
from benchmarks.timing import Run, in_turns, resultsdb
from benchmarks.workspace import Workspace

_SAMPLED_PAIRS = 300
_CHECKED_PAIRS = 20


def designs(space: Workspace) -> Iterator[Finding]:
    """300 learners on many folds and on unequal seeds, against signed ranks on as many cases."""

    def ingest(study: Study) -> Run:
        return resultsdb("ingest", space.file(study), "--db", space.new_db())

    for ties in (False, True):
        plain_cases = Study(300, 20, 100, ties=ties).scaled(space.scale)
        seeds = replace(plain_cases, cases=10, design="unequal seeds")
        scores = "tied" if ties else "untied"
        for study, plain in (
            (replace(plain_cases, design="repeated folds"), plain_cases),
            (replace(plain_cases, design="folds"), plain_cases),
            (seeds, replace(plain_cases, cases=8)),
            (replace(seeds, design="unshared seeds"), replace(plain_cases, cases=8)),
        ):
            ours, signed_ranks = in_turns(partial(ingest, study), partial(ingest, plain))
            yield costs(f"{study.design}, {scores}", ours.seconds, signed_ranks.seconds, 1.5)


def right_or_wrong(space: Workspace) -> Iterator[Finding]:
    """300 models × 100,000 questions, against vectorised SciPy timed on a sample of pairs."""
    from resultsdb import connect

    n_models, n_questions = max(round(300 * space.scale), 4), max(round(1e5 * space.scale), 200)
    random = np.random.default_rng(SEED)
    ease = random.normal(size=n_questions) + 0.1 * random.normal(size=(n_models, 1))
    values = (ease + random.logistic(size=ease.shape) > 0) * 1.0
    names = [learner_name(model) for model in range(n_models)]
    table = pd.DataFrame(
        {
            "learner": pd.Categorical.from_codes(np.arange(n_models).repeat(n_questions), names),
            "instance": np.tile(np.arange(n_questions), n_models),
            "accuracy": values.ravel(),
        }
    )
    db = space.new_db()
    connect(db).ingest(table, as_dataset="quiz", no_refresh=True)
    ours = resultsdb("refresh", "--db", db)

    first, second = np.triu_indices(n_models, 1)
    sample = random.choice(len(first), min(_SAMPLED_PAIRS, len(first)), replace=False)
    started = time.perf_counter()
    z_scores(values, first[sample], second[sample])
    theirs = (time.perf_counter() - started) * len(first) / len(sample)
    yield Finding("work", f"{len(first):,} tests; SciPy's start-up and reading are free")
    yield faster("from stored scores to a stored ranking", ours.seconds, theirs, at_least=20)
    yield Finding("peak memory", f"{ours.megabytes:,.0f} MB")

    against = f"select opponent, p_value from comparisons where learner = '{names[0]}'"
    found = dict(connect(db).sql(against).itertuples(index=False))
    agree = [
        np.isclose(found[name], binomtest((d > 0).sum(), (d != 0).sum()).pvalue, 1e-9, 1e-300)
        for name, d in zip(names[1:], values[0] - values[1 : _CHECKED_PAIRS + 1], strict=False)
    ]
    yield check("answers", f"{sum(agree)} of {len(agree)} p-values are binomtest's", all(agree))


def sparse(space: Workspace) -> Iterator[Finding]:
    """Memory where no two learners share a seed, or a dataset."""
    for name, (n_learners, n_rows, column) in {
        "2,000 learners with 100 seeds each": (2_000, 200_000, "seed"),
        "50,000 datasets with one of 5,000 learners each": (5_000, 50_000, "dataset"),
    }.items():
        rows = np.arange(max(round(n_rows * space.scale), 40))
        learners = rows % max(round(n_learners * space.scale), 4)
        accuracy = np.random.default_rng(studies.SEED).random(len(rows))
        path = space.folder / f"sparse_{column}.csv"
        table = {"learner": learners, "dataset": "d", column: rows, "accuracy": accuracy}
        pd.DataFrame(table).to_csv(path, index=False)
        run = resultsdb("ingest", path, "--db", space.new_db())
        measured = f"{run.megabytes:,.0f} MB, in {run.seconds:.1f} s"
        yield Finding(name, measured, "< 1,000 MB", run.megabytes < 1000)
