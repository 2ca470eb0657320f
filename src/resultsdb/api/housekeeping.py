"""The verbs that tidy a study, from `measure` and `design` to `remove` and `export`."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb

from resultsdb.api import browsing
from resultsdb.api.output_files import replacing
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.design import CasesAre
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.load.designs import stated_design
from resultsdb.ingest.load.study_measures import set_direction, set_statistic
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.manage import remove as removing
from resultsdb.manage.design import set_designs, show_designs
from resultsdb.manage.export import Export
from resultsdb.manage.refresh import commit_change, refresh_study
from resultsdb.manage.rename import rename_in_study, rename_study
from resultsdb.manage.tag import parse_pairs, set_tags
from resultsdb.options.parameters import several
from resultsdb.ranking import rank
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.ranking.selection import measure_named
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.workers import dask_cluster
from resultsdb.report.formats.escaping import printable
from resultsdb.store import catalogue
from resultsdb.store.base import CannotWriteError
from resultsdb.store.copying import copy_study
from resultsdb.store.location import in_memory
from resultsdb.store.schema import open_store
from resultsdb.store.tags import Tagged
from resultsdb.tabular.formula_guard import guard_formula
from resultsdb.tabular.rows import Rows

_FORMATS = {
    ".csv": "format csv, compression none",
    ".csv.gz": "format csv, compression gzip",
    ".parquet": "format parquet",
}
_NOUNS = {"score": "score", "prediction": "prediction", "class": "class prediction"}


def measure(
    target: Target,
    name: str,
    *,
    higher_is_better: bool,
    lower_is_better: bool,
    statistic: str | None,
) -> Rows:
    """Set a measure's direction or statistic, and show it."""
    if higher_is_better and lower_is_better:
        raise ResultsError("Pass one of --higher-is-better and --lower-is-better, not both.")
    has_direction = higher_is_better or lower_is_better
    with target.open("write" if has_direction or statistic else "read") as (store, study):
        chosen = measure_named(catalogue.measures(store, study), name)
        changed = False
        if has_direction:
            changed |= set_direction(store, chosen, "higher" if higher_is_better else "lower")
        if statistic:
            changed |= set_statistic(store, chosen, statistic)
        shown = browsing.measures(store, study)
        shown.rows = [row for row in shown.rows if row[0] == chosen.name]
        if changed:
            shown.notes = commit_change(store, study, target.progress)
    return shown


def design(
    target: Target,
    *,
    dataset: Sequence[str] = (),
    cases_are: CasesAre | None = None,
    folds: int | None = None,
    test_train_ratio: float | None = None,
    cluster: str | None = None,
    reset: bool = False,
) -> Rows:
    """Set the design of some datasets, and show it."""
    stated, notes = stated_design(cases_are, folds, test_train_ratio, cluster), []
    sets = stated.by_user or reset
    with target.open("write" if sets else "read") as (store, study):
        if sets and set_designs(store, study, dataset, stated, reset):
            notes = commit_change(store, study, target.progress)
        shown = show_designs(store, study, dataset)
    shown.notes += notes
    return shown


def tag(
    target: Target, pairs: Sequence[Any], *, learner: Any, dataset: Any, pattern: str | None
) -> Rows:
    """Tag learners or datasets with KEY=VALUE pairs, or with the parts of their names."""
    if learner is not None and dataset is not None:
        raise ResultsError(
            "Tag either learners or datasets. For a tag whose key is dataset, write dataset=VALUE "
            "as a KEY=VALUE pair, in quotes from Python."
        )
    stated = parse_pairs(pairs)
    names = learner if dataset is None else dataset
    chosen = () if names is None else tuple(map(str, several(names)))
    if not (pattern or stated) or (not chosen and (names is not None or not pattern)):
        raise ResultsError(
            "Pass --learner NAME or --dataset NAME with KEY=VALUE ('*' is all of them), or a "
            "--pattern such as '{preprocessor}_{algorithm}'."
        )
    with target.open("write") as (store, study):
        kind: Tagged = "learner" if dataset is None else "dataset"
        report, changed = set_tags(store, study, kind, chosen, stated, pattern)
        if changed:
            report.notes += commit_change(store, study, target.progress)
    return report


def rename(target: Target, kind: str, old: str, new: str) -> Rows:
    """Give a learner, dataset, measure or study another name."""
    if kind == "study":
        with open_store(target.location, "write") as store:
            return rename_study(store, str(old), str(new))
    with target.open("write") as (store, study):
        report = rename_in_study(store, study, kind, str(old), str(new))
        # Names order the leaderboard's ties and appear in its remarks.
        report.notes += commit_change(store, study, target.progress)
    return report


def remove(
    target: Target,
    *,
    whole_study: bool,
    yes: bool,
    confirm: Callable[[Rows], bool] | None,
    **which: Sequence[str | int],
) -> Rows:
    """Remove what `which` selects or, if that is empty and `whole_study` allows, the study.

    Without `yes`, `confirm` is shown what would go. With neither, that is returned.
    """
    choice = removing.checked_choice(which, whole_study)
    shown = None
    if not yes:
        shown = _try_removing(target, choice)
        preview = removing.describe_removal(
            shown, f"This would go from study {shown.study.name} of {target.location}:"
        )
        if confirm is None:
            preview.warnings.append("Nothing was removed. Pass yes=True to remove it.")
            return preview
        if not confirm(preview):
            raise ResultsError("Nothing was removed.")
    with target.open("write") as (store, study):
        plan = removing.remove(store, study, choice, target.progress)
        if shown and plan != shown:
            raise ResultsError(
                "The study changed while you were asked, so nothing was removed. Run it again."
            )
        report = removing.describe_removal(plan, f"Removed from study {study.name}:")
        if shown:
            report.notes = ["Removed."]
        store.commit()
        if not plan.takes_study:
            report.notes += refresh_study(store, study, target.progress)
    return report


def _try_removing(target: Target, choice: removing.Choice) -> removing.Removed:
    """In a transaction that is rolled back or, where nothing can be written now, in a copy."""
    with suppress(CannotWriteError), target.open("write", patient=False) as (store, study):
        removed = removing.remove(store, study, choice, target.progress)
        store.rollback()
        return removed
    with open_store(in_memory(), "create") as copy:
        with target.open("read") as (store, study):
            copy_study(store, copy, study)
        return removing.remove(copy, study, choice, target.progress)


def refresh(target: Target, *, scheduler: str | None = None, from_scratch: bool = False) -> Rows:
    """Bring the study's rankings up to date, on this machine or on a Dask cluster."""
    cluster = dask_cluster(scheduler) if scheduler else nullcontext()
    with cluster as workers, target.open("write") as (store, study):
        if from_scratch:
            rank.forget_cache(store, study)
        notes = refresh_study(store, study, target.progress, workers)
        rows = [(saved.name, saved.across, saved.problem) for saved in saved_analyses(store, study)]
    notes.append(f"The rankings of study {study.name} are up to date.")
    return Rows(("analysis", "across", "problem"), rows, notes=notes)


def export(target: Target, file: str | os.PathLike[str], *, force: bool) -> Rows:
    """Write the study as one table that `ingest` reads back. `-` is CSV on standard output."""
    name = os.fspath(file)
    path = None if name == "-" else Path(name).expanduser()
    try:
        suffix = _suffix(name) if path else ".csv"
        with Scratch() as scratch:
            draft = scratch.enter_context(replacing(path, force)) if path else scratch.new_file()
            table = Export(scratch, str if suffix == ".parquet" else guard_formula)
            with target.open("read") as (store, study):
                table.take(store, study, target.progress)
                analyses = saved_analyses(store, study)
            if not table.counts:
                raise ResultsError(f"Study {study.name} has no results, so nothing was written.")
            # DuckDB would otherwise write a draft of the draft.
            table.write(draft, f"{_FORMATS[suffix]}, use_tmp_file false")
            if path is None:
                _print(draft)
    except BrokenPipeError:
        raise  # the reader has seen enough, which the command line takes quietly
    except (OSError, duckdb.IOException) as error:
        raise ResultsError(f"Cannot write {name}: {getattr(error, 'strerror', error)}.") from None
    held = listed(counted(n, _NOUNS[kind]) for kind, n in table.counts.items() if kind in _NOUNS)
    destination = f" to {name}" if path else ""
    notes = [f"Exported {held} of study {study.name}{destination}."]
    if saved := [analysis.name for analysis in analyses if analysis.settings != Settings()]:
        notes.append(f"An export holds no saved analyses, so it lacks {listed(saved)}.")
    return Rows(("record", "rows") if path else (), list(table.counts.items()), notes=notes)


def _suffix(name: str) -> str:
    for suffix in _FORMATS:
        if name.lower().endswith(suffix):
            return suffix
    raise ResultsError(
        f"Cannot tell the format of {name}. End it in .csv, .csv.gz or .parquet, or pass - for CSV "
        "on standard output."
    )


def _print(draft: Path) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
        with draft.open("rb") as data:
            shutil.copyfileobj(data, sys.stdout.buffer)
    else:  # a terminal or a notebook
        with draft.open(encoding="utf-8", newline="") as text:
            sys.stdout.writelines(map(printable if sys.stdout.isatty() else str, text))
    sys.stdout.flush()
