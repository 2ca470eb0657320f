"""One call's way into a study: its names as ids, and a count of what it changed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.credentials import masked
from resultsdb.experiment.names import counted, listed, name_key, name_keys
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.load.ledger import Arrival
from resultsdb.ingest.load.merge import Merge, Mode
from resultsdb.ingest.load.statements import Statement, record
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study, in_words, key_in_words
from resultsdb.tabular.grouping import Columns, Ints, batches, distinct, grouped

_CONFLICTS_SHOWN = 5
_MOST_LEARNERS = 100_000


@dataclass
class Changes:
    """Counts of one kind of row."""

    new: int = 0
    overwritten: int = 0
    unchanged: int = 0
    older_kept: int = 0
    older_dropped: int = 0
    n_conflicts: int = 0
    conflicts: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.new or self.overwritten or self.older_dropped)

    def count(self, merged: Merge, describe: Callable[[int, int], str]) -> None:
        """`describe` words a conflict, from the positions of its incoming and stored rows."""
        self.new += int(merged.is_new.sum())
        self.overwritten += int(merged.overwrites.sum())
        self.unchanged += int((~merged.is_written).sum())
        self.older_kept += int((merged.is_older & merged.is_kept).sum())
        self.older_dropped += int((merged.is_older & ~merged.is_kept).sum())
        self.n_conflicts += len(merged.conflicts[0])
        room = _CONFLICTS_SHOWN - len(self.conflicts)
        self.conflicts += map(describe, *(rows[:room] for rows in merged.conflicts))

    def refuse_conflicts(self, noun: str) -> None:
        if self.n_conflicts:
            first = "".join(f"\n  {conflict}" for conflict in self.conflicts)
            raise ResultsError(
                f"{counted(self.n_conflicts, noun)} would change what is stored, so nothing was "
                f"stored:{first}\nPass --replace to overwrite, or --study to keep both."
            )


class Intake:
    def __init__(
        self, store: Store, study: Study, batch: Batch, mode: Mode, progress: Progress
    ) -> None:
        self.store = store
        self.study = study
        self.sources = batch.sources
        self.mode = mode
        self.progress = progress
        self.ingest_ids = np.array(store.new_ids("ingests", len(batch.sources)), np.int32)
        self.revision = catalogue.revision(store, study) + 1
        """What the study's revision will be if anything changes."""
        self.datasets: dict[str, int] = {}
        """The ids of those that have come so far, by the batch's names for them."""
        self._batch = batch
        self._statements: list[Statement] = []
        self._givers = _givers(batch) if len(batch.sources) > 1 else {}

    def speakers(self, kind: str, name: str) -> list[tuple[Batch, list[int]]]:
        """What was said beside the results of this learner, dataset or measure, and by which
        ingests. Files that were read together say the same."""
        said, ids = self._batch.said or [self._batch] * len(self.sources), self.ingest_ids.tolist()
        alike: dict[int, tuple[Batch, list[int]]] = {}
        for source in self._givers.get((kind, name_key(name))) or range(len(ids)):
            alike.setdefault(id(said[source]), (said[source], []))[1].append(ids[source])
        return list(alike.values())

    def state(self, statement: Statement, ingest_ids: Sequence[int] = ()) -> None:
        """For these of the call's ingests, or else for them all."""
        ingest_ids = ingest_ids or self.ingest_ids.tolist()
        self._statements.append(statement._replace(ingest_ids=ingest_ids))

    def ids(self, table: sa.Table, labels: Labels) -> Ints:
        """The id of each of the labels' names."""
        is_label = table in (tables.cases, tables.classes, tables.case_tag_values)
        ensure = catalogue.ensure_label_ids if is_label else catalogue.ensure_ids
        return np.array(ensure(self.store, table, self.study, labels.names), np.int32)

    def ids_unless_empty(self, table: sa.Table, labels: Labels) -> Ints:
        """The same, with 0 for the empty name."""
        names, ids = list(filter(None, labels.names)), np.zeros(len(labels.names), np.int32)
        is_named = list(map(bool, labels.names))
        ids[is_named] = catalogue.ensure_label_ids(self.store, table, self.study, names)
        return ids

    def runs(self, learner: Labels, dataset: Labels) -> tuple[Ints, Ints]:
        """The runs' ids, dataset by dataset, and each row's position among them."""
        if len(learner.names) > _MOST_LEARNERS:
            raise ResultsError(
                f"One call may bring {_MOST_LEARNERS:,} learners, and this has "
                f"{len(learner.names):,}: {listed(learner.names[:3])} among them. If those are "
                "not learners, name the right column with --learner-column."
            )
        learner_ids = self.ids(tables.learners, learner)
        dataset_ids = self.ids(tables.datasets, dataset)
        self.datasets.update(zip(dataset.names, dataset_ids.tolist(), strict=True))
        found: Ints = np.arange(len(learner_ids))
        codes: Ints = learner.codes
        if len(dataset_ids) > 1:
            wide_enough = np.min_scalar_type(-max(len(learner_ids) * len(dataset_ids), 1 << 20))
            found, codes = distinct(dataset.codes.astype(wide_enough) * len(learner_ids) + codes)
        datasets, learners = np.divmod(found, len(learner_ids))
        pairs = list(
            zip(learner_ids[learners].tolist(), dataset_ids[datasets].tolist(), strict=True)
        )
        runs, one_of = tables.runs, self.store.one_of
        query = sa.select(runs).where(
            one_of(runs.c.learner_id, learner_ids), one_of(runs.c.dataset_id, dataset_ids)
        )
        known = {(row.learner_id, row.dataset_id): row.id for row in self.store.rows(query)}
        new = [pair for pair in pairs if pair not in known]
        new_ids = self.store.new_ids("runs", len(new))
        new_learners, new_datasets = np.array(new, np.int32).reshape(-1, 2).T
        self.store.insert_arrays(
            runs, {"id": np.array(new_ids), "learner_id": new_learners, "dataset_id": new_datasets}
        )
        known.update(zip(new, new_ids, strict=True))
        return np.array([known[pair] for pair in pairs], np.int32), codes

    def in_parts(
        self, stage: str, run_codes: Ints, n_runs: int, most: int
    ) -> Iterator[Ints | slice]:
        """Indexes of the rows, whole runs at a time and in their order."""
        order, bounds = grouped(run_codes, n_runs)
        for runs in batches(range(n_runs), np.diff(bounds).tolist(), most):
            rows = slice(int(bounds[runs[0]]), int(bounds[runs[-1] + 1]))
            self.progress(stage, rows.start, len(run_codes))
            yield rows if isinstance(order, slice) else order[rows]

    def describe_conflict(self, arrival: Arrival, new: int, old: int) -> str:
        store, ledger, incoming = self.store, arrival.ledger, arrival.incoming

        def values(rows: Columns, row: int) -> str:
            columns = reversed(ledger.standing.c[ledger.values].values())
            return " for an actual ".join(in_words(store, c, rows[c.name][row]) for c in columns)

        measure_last = sorted(ledger.key, key=lambda name: name == "measure_id")
        key = {name: incoming[name][new] for name in measure_last}
        file = self.sources[incoming["ingest_id"][new] - self.ingest_ids[0]].name
        return (
            f"{key_in_words(store, ledger.standing, **key)}: {values(arrival.stored, old)} is "
            f"stored, and {file} has {values(incoming, new)}"
        )

    def has_new_file(self) -> bool:
        ingests, checksums = tables.ingests, {source.checksum for source in self.sources}
        logged = sa.select(ingests.c.checksum).where(ingests.c.study_id == self.study.id)
        known = logged.where(ingests.c.checksum.in_(checksums)).distinct()
        return self.store.count(known) < len(checksums)

    def write_log(self) -> None:
        shared = {"study_id": self.study.id, "ingested_at": datetime.now(UTC), "mode": self.mode}
        rows = [
            {
                "id": ingest_id,
                "file": _shown(source.name),
                "checksum": source.checksum,
                "layout": source.layout,
                "row_count": source.rows,
                "is_log": source.is_log,
                "is_repeated": source.is_repeated,
                **shared,
            }
            for ingest_id, source in zip(self.ingest_ids.tolist(), self.sources, strict=True)
        ]
        self.store.insert(tables.ingests, rows)
        record(self.store, self._statements)

    def leave_no_record(self) -> None:
        """Of a call that changed nothing, and so only repeated rows."""
        for ledger in tables.LEDGERS:
            for table in (ledger.past, ledger.repeats):
                self.store.delete(table, self.store.one_of(table.c.ingest_id, self.ingest_ids))


def _givers(batch: Batch) -> dict[tuple[str, str], list[int]]:
    """By kind and key, the positions of the sources that have results of each name."""
    givers: dict[tuple[str, str], set[int]] = {}
    for rows in (batch.scores, batch.predictions, batch.class_predictions):
        for kind in ("learner", "dataset", "measure"):
            labels = getattr(rows, kind, None)
            if rows and labels:
                pairs, _ = distinct(labels.codes * np.int64(len(batch.sources)) + rows.source)
                keys = name_keys(labels.names)
                for pair in pairs.tolist():
                    code, source = divmod(pair, len(batch.sources))
                    givers.setdefault((kind, keys[code]), set()).add(source)
    return {name: sorted(sources) for name, sources in givers.items()}


def _shown(file: str) -> str:
    """All who read the views see the log, and a home folder is named after its user."""
    homes = re.escape(os.path.expanduser("~")) + r"|.*[/\\](home\d*|Users)[/\\][^/\\]+"
    return masked(re.sub(rf"^({homes})(?=[/\\]|$)", "~", file), "file")
