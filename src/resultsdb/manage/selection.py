"""Storing what `select` chose, in place of all that it stored in that study before."""

from shlex import quote

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.batch import Batch
from resultsdb.ingest.load.load import load
from resultsdb.ingest.options import ReadOptions
from resultsdb.manage.remove_results import Scope, remove_results
from resultsdb.ranking.cache import history
from resultsdb.ranking.rank import forget_cache
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.origins import Provenance, origins
from resultsdb.store.tags import tag_rows


def store_selection(
    store: Store, study: Study, batch: Batch, provenance: Provenance, progress: Progress
) -> None:
    """Results that were ingested into the study stay, and so do its learners' tags and history."""
    assert batch.scores
    families = set(map(name_key, batch.scores.learner.names))
    for row in tag_rows(store, study, "learner"):
        if name_key(row.owner) in families:
            batch.tags.setdefault(row.owner, {})[row.name] = row.value
    old_learners = catalogue.names(store, tables.learners, study)
    old_measures = catalogue.names(store, tables.measures, study)
    if earlier := _earlier_selections(store, study, provenance.source):
        forget_cache(store, study)
        remove_results(store, study, Scope(ingests=earlier), progress)
    learners = catalogue.names(store, tables.learners, study).values()
    if taken := [name for name in learners if name_key(name) in families]:
        raise ResultsError(
            f"Study {study.name} has results of {listed(taken)} that `select` did not store, and "
            "would lose them. Pass another study to --into."
        )
    loaded = load(store, study, batch, ReadOptions(trust_scales=True), "add", progress)
    history.follow_new_ids(
        store,
        _new_ids(old_learners, catalogue.names(store, tables.learners, study)),
        _new_ids(old_measures, catalogue.names(store, tables.measures, study)),
    )
    store.update(
        tables.ingests,
        loaded.ingest_ids,
        source_id=provenance.source.id,
        source_revision=provenance.revision,
        study_revision=catalogue.revision(store, study),
        chosen_by=provenance.chosen_by,
    )


def _earlier_selections(store: Store, study: Study, source: Study) -> list[int]:
    """One from another source may be the only copy of its results."""
    earlier = origins(store, study)
    for origin in earlier:
        if origin.source_id != source.id and not origin.description.startswith(
            f"{source.name} by "
        ):
            raise ResultsError(
                f"Study {study.name} holds a selection from another study ({origin.description}). "
                f"Pass another study to --into, or first run `resultsdb remove --study "
                f"{quote(study.name)} --ingest {origin.ingest_id}`."
            )
    return [origin.ingest_id for origin in earlier]


def _new_ids(before: dict[int, str], now: dict[int, str]) -> dict[int, int | None]:
    """For each id that has gone, the one that now has its name."""
    ids = {name_key(name): new for new, name in now.items()}
    return {old: ids.get(name_key(name)) for old, name in before.items() if old not in now}
