"""From a file to a stored ranking, each side timed as a whole process."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks import studies
from benchmarks.agreement import (
    LARGEST_EXACT_TEST,
    against_script,
    leaderboard_csv,
    same_leaderboard,
    same_p_values,
)
from benchmarks.findings import Finding, UnavailableError, check, costs, faster, file_size, memory
from benchmarks.peers import vectorised
from benchmarks.peers.per_pair import PER_PAIR_PEERS, scipy_loop
from benchmarks.studies import Study
from benchmarks.timing import (
    CORES,
    PATIENCE_SECONDS,
    Run,
    after_imports,
    best,
    in_turns,
    python,
    resultsdb,
)
from benchmarks.workspace import Stored, Workspace
from resultsdb.stats.pairs import PairResults, compare_pairs
from resultsdb.stats.settings import PairTest

EFFORT = "effort/predictions.csv"
_AS_RUNS = "--cases-are=runs"
_OUR_MAIN = files("resultsdb") / "__main__.py"
_SAMPLED_LEARNERS = 12
_SAMPLED_DATASETS = 4

_API_JOB = """
import sys, resultsdb
results = resultsdb.connect(sys.argv[1])
results.ingest(sys.argv[2])
print(results.leaderboard().to_csv(index=False))
"""
_BARE_LOAD = """
import sys, duckdb
with duckdb.connect(sys.argv[1]) as connection:
    connection.read_csv(sys.argv[2]).create("results")
    print(connection.sql("select count(*) from results").fetchone()[0])
"""


def effort(space: Workspace) -> Iterator[Finding]:
    """Real predictions of 96 learners on 20 datasets, by the CLI and by the API."""
    path = space.real(EFFORT)
    stored = space.ingested(path)
    script = yield from _race(space, stored, path, at_least=2, megabytes=500)
    yield _after_imports(space, path)
    board = leaderboard_csv("--db", stored.db)
    yield against_script(board, script.stdout, same_method=False)
    yield from _against_expected(space, "effort", board)

    api, script = in_turns(
        lambda: python("-c", _API_JOB, space.new_db(), path),
        lambda: python(vectorised.__file__, path),
    )
    yield faster("the Python API against the vectorised script", api.seconds, script.seconds)
    yield same_leaderboard("the API's answers and the CLI's", api.stdout, board)


def per_pair(space: Workspace) -> Iterator[Finding]:
    """The same job against peers that test one pair at a time, timed on a sample."""
    path = space.real(EFFORT)
    ours = space.ingested(path).run
    table = vectorised.read(path)
    count = len(table["learner"].cat.categories)
    size = min(count, max(3, round(_SAMPLED_LEARNERS * space.scale)))
    random = np.random.default_rng(studies.SEED)
    with np.errstate(all="ignore"):
        cells = [cell for rows in vectorised.datasets(table) for cell in vectorised.cells(rows)]
    # The peers cannot subtract two infinities, and this ranks the same.
    sample = [np.minimum(random.choice(cell.values, size, replace=False), 1e300) for cell in cells]
    first, second = np.triu_indices(size, 1)
    by_cell = [compare_pairs(values, first, second, PairTest(tolerance=0)) for values in sample]
    our_tests = PairResults(*map(np.concatenate, zip(*by_cell, strict=True)))

    sampled, total = len(cells) * len(first), len(cells) * count * (count - 1) // 2
    yield Finding("sample", f"{sampled:,} of {total:,} tests, scaled up; peers' start-up is free")
    for name, peer in PER_PAIR_PEERS.items():
        try:
            seconds, p_values = peer(sample)
        except UnavailableError as reason:
            yield Finding(name, f"skipped: {reason}")
            continue
        target = 100 if peer is scipy_loop else None
        yield faster(f"against {name}", ours.seconds, seconds * total / sampled, target)
        yield same_p_values("answers", our_tests, p_values)


def tsml(space: Workspace) -> Iterator[Finding]:
    """Real accuracies of 40 learners: our exact p-values under ties against an approximation."""
    path = space.real("tsml/univariate")
    # As independent runs, which is how the script and the expected ranking take them.
    pattern = "--path-pattern", "{learner}_{measure}.csv"
    stored = space.ingested(path, *pattern, _AS_RUNS)
    script = yield from _race(space, stored, path, at_least=1)
    yield _after_imports(space, path, *pattern, _AS_RUNS)
    yield _default_test("corrected t", space.ingested(path, *pattern), stored)
    board = leaderboard_csv("--db", stored.db)
    yield against_script(board, script.stdout, same_method=False)
    yield from _against_expected(space, "tsml_univariate", board)


def shapes(space: Workspace) -> Iterator[Finding]:
    """Generated studies: tiny, with ties, ragged, and with failed scores."""
    for name, study in [
        ("tiny", studies.TINY),
        ("ties", studies.TIES),
        ("ragged", studies.RAGGED),
        ("failures", studies.FAILURES),
    ]:
        yield from _generated(space, study, name, at_least=1)


def three_hundred(space: Workspace) -> Iterator[Finding]:
    """300 learners × 20 datasets × 200 cases."""
    return _generated(space, studies.THREE_HUNDRED, at_least=6)


def hundreds(space: Workspace) -> Iterator[Finding]:
    """300 to 400 learners, with other cases, datasets, ties, gaps and measures."""
    for name, study in studies.HUNDREDS.items():
        yield from _generated(space, study, name, _target(study))


def predictions(space: Workspace) -> Iterator[Finding]:
    """20 learners × 1 million predictions each."""
    yield from _generated(space, studies.PREDICTIONS, at_least=8, megabytes=1000)
    path = space.file(studies.PREDICTIONS.scaled(space.scale))
    # A third of the 55 bytes a prediction that storing their errors too would take.
    yield file_size("the database", space.ingested(path).db, under=370)


def thousand(space: Workspace) -> Iterator[Finding]:
    """1,000 learners × 100 datasets × 100 cases, with the script timed on a sample."""
    study = studies.THOUSAND.scaled(space.scale)
    sampled = min(_SAMPLED_DATASETS, study.datasets)
    stored, path = space.ingested(space.file(study)), _for_the_script(space, study)
    yield Finding("study", f"{study}; the script tests {sampled} datasets, scaled up")
    script = yield from _race(space, stored, path, 20, 1000, sample=(sampled, study.datasets))
    yield _default_test("paired t", space.ingested(path), stored, at_most=1)
    subset = [f"--dataset={studies.dataset_name(number)}" for number in range(sampled)]
    yield against_script(leaderboard_csv("--db", stored.db, *subset), script.stdout, True)

    half = replace(study, learners=study.learners // 2)
    yield costs(
        f"one test, against one at {half.learners:,} learners (linear, give or take a tenth)",
        stored.run.seconds / study.pair_tests,
        space.ingested(space.file(half)).run.seconds / half.pair_tests,
        at_most=1.1,
    )


def postgres(space: Workspace) -> Iterator[Finding]:
    """Ingest and rank on PostgreSQL, against the same on DuckDB."""
    yield Finding("server", f"fsync is {space.on_server('show fsync')}")
    study = studies.THREE_HUNDRED.scaled(space.scale)
    yield from _on_both_engines(space, str(study), space.file(study))
    yield from _on_both_engines(space, "effort", space.real(EFFORT))


def load(space: Workspace) -> Iterator[Finding]:
    """Storing 5 million long rows with --no-refresh, against DuckDB's bare CSV load."""
    study = studies.FIVE_MILLION_ROWS.scaled(space.scale)
    path = space.file(study)
    db, ours, _ = space.ingested(path, "--no-refresh")
    bare = best(lambda: python("-c", _BARE_LOAD, space.new_db(), path))
    yield costs(f"{study}, against the bare load", ours.seconds, bare.seconds, at_most=3)
    yield memory(ours.megabytes, bare.megabytes, 1500)
    counted = resultsdb("sql", "select count(*) from results", "--format=csv", "--db", db)
    kept, loaded = int(counted.stdout.split()[-1]), int(bare.stdout.split()[-1])
    yield check("rows stored", f"{kept:,} and {loaded:,}", kept == loaded)


def _generated(
    space: Workspace,
    study: Study,
    name: str = "study",
    at_least: float | None = None,
    megabytes: float | None = None,
) -> Iterator[Finding]:
    study = study.scaled(space.scale)
    # The script pairs what is shared, as we do only where the cases are independent runs.
    options = [_AS_RUNS] if study.ragged else []
    stored, path = space.ingested(space.file(study), *options), _for_the_script(space, study)
    yield Finding(name, str(study))
    script = yield from _race(space, stored, path, at_least, megabytes)
    if path != space.file(study):
        at_most = 1 if study.learners >= 300 else None
        yield _default_test("paired t", space.ingested(path), stored, at_most)
    same_method = study.cases > LARGEST_EXACT_TEST
    yield against_script(leaderboard_csv("--db", stored.db), script.stdout, same_method)


def _for_the_script(space: Workspace, study: Study) -> Path:
    """The same scores, under a header that the script reads."""
    are_unstated = study.cases > 10 and not study.predictions
    return space.file(replace(study, as_instances=are_unstated))


def _target(study: Study) -> float:
    """For 300 to 400 learners. With fewer cases, the script has less work to be beaten at."""
    if study.cases >= 100:
        return 6
    return 2 if 30 < study.cases <= LARGEST_EXACT_TEST else 1


def _race(
    space: Workspace,
    stored: Stored,
    path: Path,
    at_least: float | None,
    megabytes: float | None = None,
    sample: tuple[int, int] | None = None,
) -> Generator[Finding, None, Run]:
    """Set our ingest against the script, and return the script's run.

    With a `sample` of (datasets tested, all datasets), the script's testing time is scaled up.
    """

    def script(*options: object) -> Run:
        if sample is None:
            return python(vectorised.__file__, path, *options)
        tested, total = sample
        run = python(vectorised.__file__, path, "--datasets", tested, *options)
        testing = float(run.stderr.split()[-1])
        return run._replace(seconds=run.seconds + testing * (total / tested - 1))

    is_long = stored.run.seconds > PATIENCE_SECONDS
    ingest = stored.again if stored.again and not is_long else lambda: stored.run
    with_threads = [partial(script, "--threads", CORES)] if space.races_threads else []
    ours, plain, *threaded = in_turns(ingest, script, *with_threads)
    yield faster("against the vectorised script", ours.seconds, plain.seconds, at_least)
    for run in threaded:
        yield faster(f"against it with a dataset a thread, on {CORES}", ours.seconds, run.seconds)
    yield memory(ours.megabytes, plain.megabytes, megabytes)
    return plain


def _default_test(
    test: str, default: Stored, signed_ranks: Stored, at_most: float | None = None
) -> Finding:
    what = f"labelled so as to get the {test}, against signed ranks"
    return costs(what, default.run.seconds, signed_ranks.run.seconds, at_most)


def _after_imports(space: Workspace, path: Path, *options: str) -> Finding:
    def side(name: str, arguments: Callable[[], list[object]]) -> Callable[[], Run]:
        return partial(after_imports, space.folder / f"{name} imports for {path.name}", arguments)

    ours, script = in_turns(
        side("our", lambda: [_OUR_MAIN, "ingest", path, *options, "--db", space.new_db()]),
        side("its", lambda: [vectorised.__file__, path]),
    )
    return faster("after both sides' imports", ours.seconds, script.seconds, at_least=2.5)


def _against_expected(space: Workspace, name: str, board: str) -> Iterator[Finding]:
    """Known leaderboards may lie in `expected/rules-2`, beside the real files' folder."""
    if space.data and (known := space.data.parent / "expected/rules-2" / f"{name}.csv").exists():
        yield same_leaderboard("our answers and the expected ones", board, known.read_text())


def _on_both_engines(space: Workspace, name: str, path: Path) -> Iterator[Finding]:
    server, file = space.ingested(path, engine="PostgreSQL"), space.ingested(path)
    yield costs(name, server.run.seconds, file.run.seconds, at_most=3)
    boards = (leaderboard_csv("--db", stored.db) for stored in (server, file))
    yield same_leaderboard("answers", *boards)
