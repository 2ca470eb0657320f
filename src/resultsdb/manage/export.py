"""A study as the table that `ingest/tools/exports.py` reads.

Rows are copied as ids into a scratch engine, which spills to disk. It adds the names and writes
the file, by when the database can be closed.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from resultsdb.ingest.export_format import COLUMNS, PROPERTIES, RECORD
from resultsdb.ingest.load.merge import same_keys
from resultsdb.ingest.read.scratch import Scratch, literal
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.case_tags import every_case_tag
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import Designs
from resultsdb.store.tags import Tagged, tag_rows
from resultsdb.tabular.grouping import Columns, batches, distinct, positions

_ROWS_A_PART = 500_000
_HEADERS = (
    *("learner", "dataset", "case_label", "instance", "measure", "value", "actual", "predicted"),
    *("actual_class", "predicted_class", "property", "setting"),
)
# For each kind of row, its table, and the column there behind each header after the run's two.
_STORED = {
    "prediction": (tables.numeric_predictions, ("split_id", "instance_id", "actual", "predicted")),
    "class": (tables.class_predictions, ("split_id", "instance_id", "actual", "predicted")),
    "score": (tables.scores, ("case_id", "measure_id", "value")),
}
_NAMED_IN = {
    "learner": tables.learners,
    "dataset": tables.datasets,
    "measure": tables.measures,
    **dict.fromkeys(("case_label", "instance"), tables.cases),
    **dict.fromkeys(("actual_class", "predicted_class"), tables.classes),
    "property": tables.case_tag_keys,
    "setting": tables.case_tag_values,
}
_BY_ID = (*_STORED, "case_tag")


class Export:
    def __init__(self, scratch: Scratch, spell: Callable[[str], str]) -> None:
        self._engine = scratch.engine()
        self._spell = spell
        self.counts: dict[str, int] = {}
        """Of each kind of row that there is."""

    def take(self, store: Store, study: Study, progress: Progress) -> None:
        runs = catalogue.runs(store, study)
        for kind in _STORED:
            for part in _parts(store, runs, kind, progress):
                self._add(kind, part)
        tags = every_case_tag(store, runs["dataset_id"])
        if len(tags["key_id"]):
            self._add("case_tag", dict(zip(COLUMNS["case_tag"], tags.values(), strict=True)))
        for table in dict.fromkeys(_NAMED_IN.values()):
            names = {0: "", **catalogue.names(store, table, study)}  # 0 stands for NULL
            columns = {"id": np.array(list(names)), "name": self._texts(list(names.values()))}
            self._append(f"{table.name}_names", columns, is_new=True)
        described = {
            "measure": _properties(store, study),
            "tag": _tags(store, study, "learner"),
            "dataset_tag": _tags(store, study, "dataset"),
            "info": _info(store, study),
        }
        for kind, rows in (described | _designs(store, study)).items():
            if rows:
                texts = (self._texts(list(column)) for column in zip(*rows, strict=True))
                self._add(kind, dict(zip(COLUMNS[kind], texts, strict=True)))

    def write(self, path: Path, options: str) -> None:
        used = [
            header for header in _HEADERS if any(header in COLUMNS[kind] for kind in self.counts)
        ]
        # Joined as written, rows keep their order, so their sums come out the same to the last bit.
        self._engine.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        rows = " union all ".join(_select(kind, used) for kind in self.counts)
        self._engine.execute(f"copy ({rows}) to {literal(str(path))} ({options})")

    def _texts(self, names: list[str]) -> np.ndarray:
        return np.array(list(map(self._spell, names)), object)

    def _add(self, kind: str, columns: Columns) -> None:
        self._append(f'"{kind}_rows"', columns, is_new=kind not in self.counts)
        self.counts[kind] = self.counts.get(kind, 0) + len(next(iter(columns.values())))

    def _append(self, table: str, columns: Mapping[str, np.ndarray], is_new: bool) -> None:
        self._engine.register("part", columns)
        statement = f"create table {table} as" if is_new else f"insert into {table}"
        self._engine.execute(f"{statement} from part")
        self._engine.unregister("part")


def _parts(store: Store, runs: Columns, kind: str, progress: Progress) -> Iterator[Columns]:
    """Whole runs at a time."""
    table, stored = _STORED[kind]
    counted = sa.select(table.c.run_id, sa.func.count()).group_by(table.c.run_id)
    ours = counted.where(store.one_of(table.c.run_id, runs["id"]))
    sizes = dict(store.rows(ours.order_by(table.c.run_id)))
    columns = [
        (sa.func.coalesce(column, 0) if header in _NAMED_IN else column).label(header)
        for header, column in zip(COLUMNS[kind][2:], table.c[stored], strict=True)
    ]
    query, done = sa.select(table.c.run_id, *columns), 0
    for some in batches(sizes, sizes.values(), _ROWS_A_PART):
        progress("Exporting", done, len(sizes))
        rows = store.arrays(query.where(store.one_of(table.c.run_id, some)))
        if kind == "score":
            _pool_shards(store, rows)
        places = positions(runs["id"], rows.pop("run_id"))
        yield {"learner": runs["learner_id"][places], "dataset": runs["dataset_id"][places], **rows}
        done += len(some)


def _pool_shards(store: Store, scores: Columns) -> None:
    """Read back, a split's files are one, and nothing would show that a score is of one part."""
    table = tables.amended_scores
    ours = store.one_of(table.c.run_id, distinct(scores["run_id"])[0]), table.c.value.is_not(None)
    amended = store.arrays(sa.select(table).where(*ours))
    if len(amended["value"]):
        keys = scores | {"measure_id": scores["measure"], "case_id": scores["case_label"]}
        rows, amendments = same_keys(keys, amended, tables.SCORES.key)
        scores["value"][rows] = amended["value"][amendments]


def _properties(store: Store, study: Study) -> list[tuple[str, ...]]:
    return [
        (measure.name, key, spelling)
        for measure in catalogue.measures(store, study)
        for key, values in PROPERTIES.items()
        for spelling, value in values.items()
        if value == getattr(measure, key)
    ]


def _designs(store: Store, study: Study) -> dict[str, list[tuple[str, ...]]]:
    designs = Designs(store, study)
    datasets, measures = (
        catalogue.names(store, t, study) for t in (tables.datasets, tables.measures)
    )
    return {
        "design": [
            (name, *setting)
            for dataset, name in datasets.items()
            for setting in designs.stated[dataset].settings().items()
        ],
        "bare label": [
            (datasets[d], measures[m], part) for (d, m), part in designs.bare_parts.items()
        ],
    }


def _tags(store: Store, study: Study, kind: Tagged) -> list[tuple[str, ...]]:
    return [(row.owner, row.name, row.value) for row in tag_rows(store, study, kind) if row.value]


def _info(store: Store, study: Study) -> list[tuple[str, ...]]:
    """Without its ingests, a fact that came twice is one."""
    info, cases = tables.info.c, tables.cases
    query = catalogue.with_run_names(info.key, info.value).add_columns(cases.c.name)
    query = query.outerjoin(cases, cases.c.id == info.case_id).order_by(info.id)
    rows = store.rows(query.where(tables.learners.c.study_id == study.id))
    facts = ((*run, case or "", key, value) for *run, key, value, case in rows)
    return list(dict.fromkeys(facts))


def _select(kind: str, headers: list[str]) -> str:
    fields, joins = [f"'{kind}' as {RECORD}"], []
    for header in headers:
        field = f'stored."{header}"' if header in COLUMNS[kind] else "null"
        if kind in _BY_ID and header in COLUMNS[kind] and header in _NAMED_IN:
            joins.append(
                f"join {_NAMED_IN[header].name}_names of_{header} on of_{header}.id = {field}"
            )
            field = f"nullif(of_{header}.name, '')"
        fields.append(f'{field} as "{header}"')
    return f"""select {", ".join(fields)} from "{kind}_rows" stored {" ".join(joins)}"""
