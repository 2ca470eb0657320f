"""Showing each dataset's design with the test that follows from it, and setting it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import NO_CLUSTER, PARTS, Design
from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.load.derived import derive_again
from resultsdb.ingest.load.designs import merge_designs
from resultsdb.ingest.load.statements import about_design, record
from resultsdb.ranking.cache.analyses import find_analysis
from resultsdb.ranking.cells import TestedGrids
from resultsdb.ranking.selection import matching, select
from resultsdb.ranking.settings import Settings
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.case_tags import case_tag_keys
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import Designs, read_designs, write_designs
from resultsdb.tabular.grouping import Ints, distinct, pair_keys, split
from resultsdb.tabular.rows import Rows

_COLUMNS = ("dataset", "measures", "parts", "cases_are", "n", "test", "test_train_ratio", "stated")


def set_designs(
    store: Store, study: Study, datasets: Sequence[str], stated: Design, reset: bool
) -> bool:
    """Returns whether any changed. `reset` first forgets what users and files have said."""
    names = matching(catalogue.names(store, tables.datasets, study), datasets, "dataset")
    if stated.cluster_tag not in (None, NO_CLUSTER):
        names = _with_tag(store, study, names, str(stated.cluster_tag))
    changed = {}
    for dataset, old in read_designs(store, store.one_of(tables.datasets.c.id, names)).items():
        new = merge_designs(Design(by_order=old.by_order) if reset else old, stated, names[dataset])
        if new != old:
            changed[dataset] = new
    record(store, (about_design(dataset, stated, reset) for dataset in names))
    write_designs(store, changed)
    if changed:
        derive_again(store, study)
    return bool(changed)


def _with_tag(store: Store, study: Study, datasets: dict[int, str], key: str) -> dict[int, str]:
    """Those of the datasets whose instances have it."""
    keys = {
        dataset: tags
        for dataset, tags in case_tag_keys(store, study).items()
        if dataset in datasets
    }
    tagged = [dataset for dataset, tags in keys.items() if name_key(key) in map(name_key, tags)]
    if not tagged:
        others = listed(sorted(set().union(*keys.values()))) or "none"
        raise ResultsError(
            f"No instance has a tag {key}. Their tags are: {others}. To add one, ingest the files "
            "again with --cluster-column."
        )
    return {dataset: datasets[dataset] for dataset in tagged}


def show_designs(store: Store, study: Study, datasets: Sequence[str]) -> Rows:
    """A row for each dataset, or several if its measures have different cases."""
    settings, every = Settings(dataset=tuple(datasets)), catalogue.measures(store, study)
    selection = select(store, study, settings, only=every[0] if every else None)
    grids = TestedGrids(store, study, settings, replace(selection, measures=every))
    designs, labels = Designs(store, study), _labels(store, list(selection.datasets))
    alike: dict[tuple[Any, ...], list[str]] = {}
    for cell, _ in grids.survey(list(grids.runs)):
        dataset, choice = cell.key.dataset_id, cell.choice
        case_ids = labels.get(cell.key, np.empty(0, np.int32))
        design = designs.of_cases(dataset, case_ids, cell.measure).design
        n = cell.coverage.n_rows.max() if cell.is_independent else cell.coverage.n_units
        has_test = n > 1
        row = (
            selection.datasets[dataset],
            ", ".join(part for part in PARTS if part in design.parts) or None,
            choice.reason if has_test else "single scores",
            int(n),
            choice.title if has_test else None,
            choice.test_train_ratio if has_test and choice.record.allows_for_overlap else None,
            _stated(designs.stated[dataset]),
        )
        alike.setdefault(row, []).append(cell.measure.name)
    rows = [(row[0], ", ".join(measures), *row[1:]) for row, measures in alike.items()]
    return Rows(_COLUMNS, rows, notes=_when_unused(store, study))


def unsaid_designs(store: Store, study: Study) -> Iterator[tuple[str, Design]]:
    """By dataset, for each measure with several cases, where only their labels speak of them."""
    designs, names = Designs(store, study), catalogue.names(store, tables.datasets, study)
    measures = {measure.id: measure for measure in catalogue.measures(store, study)}
    unsaid = [dataset for dataset, design in designs.stated.items() if not _stated(design)]
    for (dataset, measure), case_ids in _labels(store, unsaid).items():
        if len(case_ids) > 1:
            yield names[dataset], designs.of_cases(dataset, case_ids, measures[measure]).design


def _labels(store: Store, dataset_ids: list[int]) -> dict[tuple[int, int], Ints]:
    """By dataset and measure, the cases as they were given, before any are averaged."""
    scores, runs = tables.scores, tables.runs
    rows = store.arrays(
        sa.select(runs.c.dataset_id, scores.c.measure_id, scores.c.case_id)
        .join_from(scores, runs, runs.c.id == scores.c.run_id)
        .where(store.one_of(runs.c.dataset_id, dataset_ids))
        .distinct()
    )
    cells, codes = distinct(pair_keys(rows["dataset_id"], rows["measure_id"]))
    indexes = zip(cells.tolist(), split(codes, len(cells)), strict=True)
    return {divmod(cell, 1 << 32): rows["case_id"][index] for cell, index in indexes}


def _stated(design: Design) -> str | None:
    ratio = design.test_train_ratio and f"{design.test_train_ratio:.4g}"
    given = {"cases_are": design.cases_are, "folds": design.folds, "test_train_ratio": ratio}
    given |= {"cluster": design.cluster_tag, "time": design.time_tag}
    return ", ".join(f"{name}={value}" for name, value in given.items() if value) or None


def _when_unused(store: Store, study: Study) -> list[str]:
    analysis = find_analysis(store, study, None)
    if analysis.is_current and analysis.across == "datasets":
        return ["The ranking compares across datasets, so only `--across cases` uses these tests."]
    if analysis.settings.named_test:
        return [f"The default analysis was saved with --test {analysis.settings.test} instead."]
    return []
