"""The verbs `ingest` and `log`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace as changed
from typing import Any

from resultsdb.analysis.submissions import Newcomers
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch, Source
from resultsdb.ingest.load.account import what_was_read, what_was_stored
from resultsdb.ingest.load.definitions import UnlikeStoredError
from resultsdb.ingest.load.load import Loaded, load
from resultsdb.ingest.load.logged import (
    check_new_measure,
    keep_instance_apart,
    logged_batch,
    summary_among,
    with_failed_scores,
)
from resultsdb.ingest.load.merge import Mode
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.scales import check_signs
from resultsdb.manage.refresh import refresh_study
from resultsdb.manage.tag import parse_pairs
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Access, Location, NoDatabaseError, Store
from resultsdb.store.catalogue import Study
from resultsdb.store.location import in_memory
from resultsdb.store.schema import open_store
from resultsdb.tabular.rows import Rows


def ingest(
    target: Target,
    inputs: Sequence[Any],
    *,
    replace: bool,
    replace_runs: bool,
    submission: bool,
    dry_run: bool,
    no_refresh: bool,
    **reading: Any,
) -> Rows:
    """Store all of the inputs or none of them, and then bring the rankings up to date."""
    location, options = target.location, ReadOptions(**reading)
    mode: Mode = "replace" if replace else "add"
    if replace_runs:
        mode = "replace_runs"
    if submission and mode != "add":
        raise ResultsError(
            "A submission changes no stored result. Leave out --submission, or --replace."
        )
    from resultsdb.ingest.pipeline import read  # with pandas, which `log` does without

    batch = read(inputs, options, target.progress, target.command, in_full=dry_run)
    sources, contents, report = batch.sources, what_was_read(batch), None
    access: Access = "write" if submission else "create"
    try:
        with (
            _trial(location) if dry_run else open_store(location, access, n_rows=batch.n_rows)
        ) as store:
            study = catalogue.ensure_study(store, target.study_name)
            newcomers = Newcomers(store, study, submission)
            loaded = load(store, study, batch, options, mode, target.progress)
            fit = newcomers.account(loaded.ingest_ids, thorough=dry_run)
            if dry_run:
                loaded.ingest_ids = []
                destination = "Dry run, nothing was stored. It would give"
            else:
                store.commit()
                destination = f"Stored in {location}, study {study.name}"
            report = _report(sources, contents, loaded, mode, destination)
            report.notes += fit
            if dry_run:
                report.notes += newcomers.places("would rank", target.progress)
            elif not no_refresh:
                report.notes += refresh_study(store, study, target.progress)
                if submission:
                    report.notes += newcomers.places("ranks", target.progress)
    except UnlikeStoredError as error:
        raise ResultsError(f"{error}{_in_another_study(target, inputs, options)}") from None
    except ResultsError as error:
        if report is None or dry_run:
            raise
        remedy = "The results are stored, and `resultsdb refresh` will rank them."
        raise ResultsError(f"{error}\n{remedy}") from error
    return report


def _in_another_study(target: Target, inputs: Sequence[Any], options: ReadOptions) -> str:
    from resultsdb.ingest.advice import spelled_call

    study = f"{target.study_name or catalogue.DEFAULT}-2"
    words = [word for word in target.command if word != "--submission"]
    if "--study" in words:
        at = words.index("--study")
        del words[at : at + 2]
    call = spelled_call(words, inputs, {**options.stated(), "study": study})
    return f"\nThis stores them in a study of their own:\n  {call}"


def log(
    target: Target,
    learner: Any,
    dataset: Any,
    keywords: Mapping[str, Any],
    scores: Mapping[str, Any] | None,
    tags: Mapping[str, Any] | None,
    info: Mapping[str, Any] | None,
    replace: bool,
    reading: Mapping[str, Any],
) -> Rows:
    """Store one case's scores in a transaction of their own, and leave the rankings stale."""
    if not all(isinstance(given, Mapping | None) for given in (scores, tags, info)):
        raise ResultsError(
            "scores, tags and info each take a dictionary, as in scores={'f1': 0.9}."
        )
    if summary := summary_among(keywords):
        return Rows(warnings=[f"{summary} sums up other cases, so it is not stored."])
    options = ReadOptions(**reading)
    batch, loose = logged_batch(learner, dataset, keywords, scores or {}, info or {})
    if batch.scores and not options.trust_scales:
        check_signs(batch.scores, options)
    if learner_tags := {key: value for key, value in parse_pairs([tags or {}]).items() if value}:
        batch = changed(batch, tags={str(learner).strip(): learner_tags})
    with open_store(target.location, "create", n_rows=batch.n_rows) as store:
        study = catalogue.ensure_study(store, target.study_name)
        stored = list(catalogue.names(store, tables.measures, study).values())
        known = set(map(name_key, [*stored, *options.directed]))
        if keywords.get("error", 0) is None and "error" not in known and _has_more(batch):
            # `error=None` then says that nothing went wrong, and is no failed score.
            others = {name: value for name, value in keywords.items() if name != "error"}
            rest, loose = logged_batch(learner, dataset, others, scores or {}, info or {})
            batch = changed(rest, tags=batch.tags)
        doubts = [check_new_measure(name, stored) for name in loose if name_key(name) not in known]
        batch = with_failed_scores(store, study, batch)
        keep_instance_apart(store, study, batch)
        loaded = load(
            store, study, batch, options, "replace" if replace else "add", target.progress
        )
        if loaded.kept_tags:
            raise ResultsError(
                f"{loaded.kept_tags[0]}, so nothing was stored. If this is another learner, give "
                "it another name. To overwrite the tag, pass replace=True."
            )
    return Rows(warnings=[*filter(None, doubts), *loaded.warnings])


def _has_more(batch: Batch) -> bool:
    return batch.scores is not None and len(batch.scores.value) > 1


@contextmanager
def study_in_memory(
    target: Target, inputs: Sequence[Any], options: ReadOptions
) -> Iterator[tuple[Store, Study, list[str]]]:
    """A study of just these inputs that is gone afterwards, and an account of them."""
    from resultsdb.ingest.pipeline import read

    batch = read(inputs, options, target.progress, target.command)
    contents = what_was_read(batch)
    with open_store(in_memory(), "create") as store:
        study = catalogue.ensure_study(store, None)
        loaded = load(store, study, batch, options, "add", target.progress)
        yield store, study, [*contents, *what_was_stored(loaded, "add", None)]


@contextmanager
def _trial(location: Location) -> Iterator[Store]:
    """A store whose changes are rolled back. Where there is no database, none is made."""
    with ExitStack() as stack:
        try:
            store = stack.enter_context(open_store(location, "write"))
        except NoDatabaseError:
            store = stack.enter_context(open_store(in_memory(), "create"))
        yield store
        store.rollback()


def _report(
    sources: Sequence[Source], contents: list[str], loaded: Loaded, mode: Mode, destination: str
) -> Rows:
    ids: Sequence[int | None] = loaded.ingest_ids or [None] * len(sources)
    rows = [
        (ingest_id, source.name, source.layout, source.rows)
        for ingest_id, source in zip(ids, sources, strict=True)
    ]
    notes = [*contents, *what_was_stored(loaded, mode, destination)]
    return Rows(
        ("ingest_id", "file", "layout", "rows"), rows, notes=notes, warnings=loaded.warnings
    )
