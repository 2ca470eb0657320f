"""Tune on validation, compare on test: each family's scores are those of its best learner."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from shlex import quote

import numpy as np

from resultsdb.analysis.parts import tag_values
from resultsdb.analysis.samples import stored_grids
from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Part
from resultsdb.experiment.measures import MeasureSpec, how_to_set_direction, name_words, word_set
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ingest.batch import Batch, CaseTags, Labels, Scores, Source
from resultsdb.ranking.grids import Grid, GridKey, Grids
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import matching, measure_named, select
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.case_tags import every_case_tag
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.designs import CaseParts, Designs
from resultsdb.store.origins import SELECTION, Provenance
from resultsdb.store.tags import tag_rows
from resultsdb.tabular.grouping import Floats, Ints, split
from resultsdb.tabular.rows import Rows

_HELD_APART = word_set("val valid validation dev cv inner oob oof train training")


@dataclass(frozen=True)
class _Choice:
    """Who was chosen on one dataset."""

    by: tuple[Part, ...] | None
    """The parts of a case that each choice holds for, or None where it holds for one label."""
    splits: list[tuple[int, ...]]
    rows: Ints  # [families, splits]; -1 where none of the family has a validation score

    def rows_for(self, case_ids: Ints, parts: CaseParts) -> Ints:
        places = {split: place for place, split in enumerate(self.splits)}
        columns = np.array([places.get(key, -1) for key in _splits(self.by, case_ids, parts)])
        return np.where(columns < 0, -1, self.rows[:, columns])


def _splits(by: tuple[Part, ...] | None, case_ids: Ints, parts: CaseParts) -> list[tuple[int, ...]]:
    absent = np.full(len(case_ids), -1)
    codes = [case_ids] if by is None else [absent, *(parts.codes.get(p, absent) for p in by)]
    return list(zip(*(column.tolist() for column in codes), strict=True))


def tune(question: Question, by: str, on: str) -> tuple[Batch, Provenance, Rows]:
    """The families' scores, ready to be stored, and a row for each learner that was chosen."""
    store, study = question.store, question.study
    guide, passed = _measures(question, on)
    provenance = Provenance(study, catalogue.revision(store, study), guide.name)
    selection = select(store, study, question.settings, guide)
    family_of = tag_values(question, by)
    # In order of name, which settles ties whatever the order of ingestion.
    tagged = sorted(
        (name, learner_id) for learner_id, name in selection.learners.items() if name in family_of
    )
    if not tagged:
        raise ResultsError(f"None of the selected learners has a tag {by}. Select others.")
    families = sorted({family_of[name] for name, _ in tagged})
    members = [np.flatnonzero([family_of[name] == f for name, _ in tagged]) for f in families]
    in_order = {learner_id: name for name, learner_id in tagged}
    grids = stored_grids(store, replace(selection, learners=in_order, measures=[guide, *passed]))
    labels, designs = catalogue.names(store, tables.cases, study), Designs(store, study)

    guided = [key for key in grids.runs if key.measure_id == guide.tested_on_id]
    choices = {}
    for key, grid in zip(guided, grids.read(guided), strict=True):
        grid = grid.of_rows(range(len(tagged)))
        parts = designs.of_cases(key.dataset_id, grid.case_ids, guide)
        is_single = [labels[case] for case in grid.case_ids[:2].tolist()] == [""]
        choices[key.dataset_id] = _choose(grid, members, guide, parts, is_single)

    pieces = list(_passed_on(grids, designs, choices, members, passed))
    if not any(np.isfinite(piece[-1]).any() for piece in pieces):
        raise ResultsError(
            f"No case has both a {guide.name} and a score to pass on. Each case needs its own "
            f"{guide.name}, or each run a single one."
        )
    *keys, values = map(np.concatenate, zip(*pieces, strict=True))
    names = dict(enumerate(families)), selection.datasets, labels, {m.id: m.name for m in passed}
    learner, dataset, case, measure = map(_labels, names, keys)
    checksum = hashlib.sha256(values.tobytes()).hexdigest()
    source = Source(f"{study.name} by {by} on {guide.name}", checksum, len(values), SELECTION)
    scores = Scores(learner, dataset, case, measure, values, np.zeros(len(values), np.int32))
    used = {i: selection.datasets[i] for i in np.unique(keys[1]).tolist()}
    batch = _described(question, Batch([source], scores), designs, used, passed)
    rows = [
        (family, selection.datasets[dataset_id], tagged[row][0], count)
        for number, family in enumerate(families)
        for dataset_id, choice in choices.items()
        for row, count in Counter(choice.rows[number].tolist()).most_common()
        if row >= 0
    ]
    notes = [
        f"Each {by} took its best learner by {guide.name}, on each case of each dataset. "
        f"Of equals, it took the first by name. Passed on: {listed(measure.names, most=8)}."
    ]
    if untagged := [name for name in selection.learners.values() if name not in family_of]:
        notes.append(f"Left out, having no tag {by}: {listed(untagged)}.")
    unguided = {key.dataset_id for key in grids.runs} - choices.keys()
    if left_out := [
        name for dataset_id, name in selection.datasets.items() if dataset_id in unguided
    ]:
        notes.append(f"Left out, having no {guide.name}: {listed(left_out)}.")
    if failures := int(np.isnan(values).sum()):
        notes.append(
            f"Stored as failed: {counted(failures, 'score')} that the chosen learner lacks, or for "
            f"which no learner has a {guide.name}."
        )
    first = "family" if name_key(by) in ("dataset", "chosen", "times") else name_key(by)
    return batch, provenance, Rows((first, "dataset", "chosen", "times"), rows, notes=notes)


def _described(
    question: Question,
    batch: Batch,
    designs: Designs,
    datasets: dict[int, str],
    measures: list[Measure],
) -> Batch:
    """With all that the source says of its datasets and measures."""
    store, study, no_cases = question.store, question.study, np.empty(0, np.int64)
    for m in measures:
        batch.measures[name_key(m.name)] = MeasureSpec(
            m.direction, m.statistic, m.has_units, m.kind
        )
    for dataset_id, name in datasets.items():
        batch.designs[name_key(name)] = designs.stated[dataset_id]
        for m in measures:
            bare = designs.of_cases(dataset_id, no_cases, m).design.bare
            batch.bare_parts[name_key(name), name_key(m.name)] = bare
    for row in tag_rows(store, study, "dataset"):
        if row.owner_id in datasets:
            batch.dataset_tags.setdefault(row.owner, {})[row.name] = row.value
    batch.case_tags = _case_tags(store, study, datasets)
    return batch


def _case_tags(store: Store, study: Study, datasets: dict[int, str]) -> CaseTags | None:
    rows = every_case_tag(store, datasets)
    if not len(rows["key_id"]):
        return None
    named_by = tables.datasets, tables.cases, tables.case_tag_keys, tables.case_tag_values
    names = (catalogue.names(store, table, study) for table in named_by)
    return CaseTags(*map(_labels, names, rows.values()))


def _measures(question: Question, on: str) -> tuple[Measure, list[Measure]]:
    """The measure that chooses, and those that are passed on."""
    every = catalogue.measures(question.store, question.study)
    guide = measure_named(every, on)
    if guide.from_predictions or "test" in name_words(guide.name):
        raise ResultsError(
            f"{guide.name} is a test score, and choosing by it would flatter the families with "
            "the most learners. Pass a validation score to --on or, if this is one, give it "
            "another name with `resultsdb rename measure`."
        )
    if guide.direction is None:
        raise ResultsError(
            f"It is not known whether higher or lower is better for {guide.name}. "
            f"Say which with {how_to_set_direction(guide.name)}."
        )
    asked = matching({m.id: m.name for m in every}, question.settings.measure, "measure")
    passed = [m for m in every if m.id in asked and m != guide and not _is_held_apart(m)]
    scores = [measure for measure in passed if measure.kind not in ("cost", "spread")]
    if not (passed if question.settings.measure else scores):
        raise ResultsError(
            f"There is no test score to pass on. {guide.name} makes the choice, and any other "
            "validation or training score would flatter the families with the most learners. "
            "Ingest scores that were measured on test data."
        )
    is_apart = guide.kind == "cost" or _is_held_apart(guide)
    if not is_apart and not all("test" in name_words(measure.name) for measure in scores):
        raise ResultsError(
            f"Nothing says that {guide.name} was measured on other data than "
            f"{listed((m.name for m in passed), most=4)}, and choosing by a test score would "
            "flatter the families with the most learners. If it is a validation score, say so with "
            f"`resultsdb rename measure {quote(guide.name)} {quote('val_' + guide.name)}`."
        )
    return guide, passed


def _is_held_apart(measure: Measure) -> bool:
    """Whether it is a validation or a training score."""
    words = name_words(measure.name)
    return measure.kind != "cost" and "test" not in words and not _HELD_APART.isdisjoint(words)


def _choose(
    grid: Grid, members: Sequence[Ints], guide: Measure, parts: CaseParts, is_single: bool
) -> _Choice:
    """Validation instances are not the test's, whatever their ids, so they choose together.

    They do so only within a split, since one fold validates on what another tests.
    """
    values, is_higher, design = grid.values, guide.direction == "higher", parts.design
    by = None
    if is_single or "instance" in design.parts or design.cases_are == "instances":
        by = tuple(part for part in PARTS if part in design.parts - {"instance"})
        if "instance" not in design.parts or _are_samples(parts):
            by = ()
    splits = _splits(by, grid.case_ids, parts)
    if by is not None:
        numbers = {key: number for number, key in enumerate(dict.fromkeys(splits))}
        columns = split(np.array([numbers[key] for key in splits]), len(numbers))
        splits = list(numbers)
        values = np.column_stack([_over_instances(values[:, index], guide) for index in columns])
    elif guide.statistic == "pred25":
        is_higher = False
    costs = -values if is_higher else values
    # A stable sort keeps equals in order of name, and puts NaN last.
    best = np.array([rows[np.argsort(costs[rows], axis=0, kind="stable")[0]] for rows in members])
    rows = np.where(np.isnan(np.take_along_axis(costs, best, axis=0)), -1, best)
    return _Choice(by, splits, rows)


def _are_samples(parts: CaseParts) -> bool:
    """Whether every split validates on the same instances, so that none can be another's test."""
    instances = parts.codes["instance"]
    others = [codes for part, codes in parts.codes.items() if part != "instance"]
    n_splits = len(set(zip(*(column.tolist() for column in others), strict=True)))
    return "fold" not in parts.codes and parts.count("instance") * n_splits == len(instances)


def _over_instances(values: Floats, guide: Measure) -> Floats:
    worst = (np.fmin if guide.larger_value_is_better else np.fmax).reduce(values, axis=None)
    has_any = ~np.isnan(values).all(axis=1, keepdims=True)
    return row_statistic(np.where(np.isnan(values) & has_any, worst, values), guide.statistic)


def _passed_on(
    grids: Grids,
    designs: Designs,
    choices: dict[int, _Choice],
    members: Sequence[Ints],
    measures: list[Measure],
) -> Iterator[tuple[Ints, Ints, Ints, Ints, Floats]]:
    """Family, dataset, case, measure and value, wherever any of a family has a score."""
    cells = [(GridKey(dataset_id, m.tested_on_id), m) for dataset_id in choices for m in measures]
    cells = [cell for cell in cells if cell[0] in grids.runs]
    for (key, passed), grid in zip(cells, grids.read([key for key, _ in cells]), strict=True):
        grid = grid.of_rows(range(len(grid.values)))
        has_row = ~np.isnan(grid.values) | grid.failed
        family, column = np.nonzero([has_row[rows].any(axis=0) for rows in members])
        parts = designs.of_labels(key.dataset_id, grid.case_ids, passed)
        row = choices[key.dataset_id].rows_for(grid.case_ids, parts)[family, column]
        values = np.where(row < 0, np.nan, grid.values[row, column])
        dataset, measure = np.full(len(row), key.dataset_id), np.full(len(row), passed.id)
        yield family, dataset, grid.case_ids[column], measure, values


def _labels(names: dict[int, str], ids: Ints) -> Labels:
    used, codes = np.unique(ids, return_inverse=True)
    return Labels([names[key] for key in used.tolist()], codes.astype(np.int32))
