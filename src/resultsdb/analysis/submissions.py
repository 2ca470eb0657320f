"""How the learners that an ingest brings differ from the study that they join."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby
from operator import itemgetter
from statistics import mode

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import name_words
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ranking import limits
from resultsdb.ranking.cache.analyses import find_analysis
from resultsdb.ranking.grids import Grid, GridKey, Grids
from resultsdb.ranking.question import Question
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import Designs
from resultsdb.store.tags import read_tags
from resultsdb.tabular.grouping import Flags, Ints

_LEARNERS_SHOWN = 3
_NAMES_SHOWN = 6
_MOST_TO_SEARCH = 5_000


class Newcomers:
    """Make it before an ingest is loaded, and ask it afterwards, in the same transaction."""

    def __init__(self, store: Store, study: Study, is_submission: bool) -> None:
        self._store, self._study, self._is_submission = store, study, is_submission
        self.earlier = catalogue.names(store, tables.learners, study)
        self._terms = _terms(store, study) if is_submission else {}
        self._n_labels = self._count_labels() if self.earlier else 0

    @property
    def names(self) -> dict[int, str]:
        """The new learners. The first ones of a study join nothing, and so do not count."""
        if not self.earlier:
            return {}
        every = catalogue.names(self._store, tables.learners, self._study)
        return {learner: name for learner, name in every.items() if learner not in self.earlier}

    def account(self, ingest_ids: Sequence[int], thorough: bool = False) -> list[str]:
        """How they fit the study. A submission that does not is refused.

        Unless `thorough`, cases are read only where their number or a new label is a sign.
        """
        if self._is_submission:
            return self._check_submission(ingest_ids)
        names = self.names
        if not names:
            return []
        stored = {_letters(name): name for name in self.earlier.values()}
        twins = [
            f"{name} is a new learner, though it is spelled much like {stored[_letters(name)]}."
            for name in names.values()
            if _letters(name) in stored
        ]
        thorough = thorough or self._count_labels() > self._n_labels
        return [*twins[:_LEARNERS_SHOWN], *self._differences(names, thorough)]

    def places(self, ranks: str, progress: Progress) -> list[str]:
        """Where they stand on the study's leaderboard, with `ranks` as the verb."""
        names = set(self.names.values())
        if not names:
            return []
        saved = find_analysis(self._store, self._study, None)
        cached = saved if saved.is_current else None
        question = Question(self._store, self._study, saved.settings, progress, cached)
        try:
            rows = question.leaderboard().rows
        except ResultsError as problem:
            return [f"There is no ranking. {problem}"]
        n_ranked = sum(row.rank is not None for row in rows)
        places = listed(
            f"{row.learner} {ranks} {row.rank} of {n_ranked:,}"
            if row.rank
            else f"{row.learner} has too few results for a rank"
            for row in rows
            if row.learner in names
        )
        return [f"{places}."] if places else []

    def _differences(self, names: Mapping[int, str], thorough: bool) -> list[str]:
        try:
            fit = _Fit(self._store, self._study, list(self.earlier), list(names), thorough)
        except ResultsError as too_large:
            return [f"The new learners cannot be checked against the study. {too_large}"]
        unlike = [(i, name) for i, name in enumerate(names.values()) if fit.differs[i]]
        lines = [f"{name} {fault}." for i, name in unlike[:_LEARNERS_SHOWN] for fault in fit.of(i)]
        if others := listed(name for _, name in unlike[_LEARNERS_SHOWN:]):
            lines.append(f"The study's datasets, measures or cases are not those of {others}.")
        if thorough and not lines:
            return list(self._other_predictions(names))[:_LEARNERS_SHOWN]
        return lines

    def _other_predictions(self, names: Mapping[int, str]) -> Iterator[str]:
        """A score by fold or over repeats does not show what was predicted, so checksums do."""
        runs, datasets = tables.runs, catalogue.names(self._store, tables.datasets, self._study)
        run = runs.c["dataset_id", "learner_id"]
        for table in (tables.numeric_predictions, tables.class_predictions):
            instance = sa.cast(table.c.instance_id, sa.BigInteger)
            checksums = {
                "another number of predictions": sa.func.count(),
                "other instances": sa.func.sum(instance * instance),
                "its instances in other folds": sa.func.sum(instance * table.c.split_id),
            }
            query = (
                sa.select(*run, *checksums.values())
                .join_from(table, runs, runs.c.id == table.c.run_id)
                .where(self._store.one_of(runs.c.dataset_id, datasets))
            )
            rows = self._store.rows(query.group_by(*run).order_by(*run))
            for dataset, of_dataset in groupby(rows, itemgetter(0)):
                sums = {learner: own for _, learner, *own in of_dataset}
                earlier = [sums[learner] for learner in sums.keys() & self.earlier]
                usual = list(map(_of_most, zip(*earlier, strict=True)))
                for learner in sorted(sums.keys() & names):
                    for fault, own, due in zip(checksums, sums[learner], usual, strict=False):
                        if due not in (None, own):
                            yield f"On {datasets[dataset]}, {names[learner]} has {fault}."
                            break

    def _check_submission(self, ingest_ids: Sequence[int]) -> list[str]:
        """Refuses, or says that it is accepted."""
        if not self.earlier:
            raise ResultsError(
                f"The study {self._study.name} has no results to hold a submission to. Pass "
                "another --study, or ingest its first learners without --submission."
            )
        names = self.names
        faults = self._differences(names, thorough=True) if names else ["It has no new learner."]
        if grown := listed(self._earlier_in(ingest_ids)):
            faults.append(f"It adds to the stored results of {grown}.")
        terms = _terms(self._store, self._study)
        if changed := listed(term for term in self._terms if terms.get(term) != self._terms[term]):
            faults.append(f"It changes {changed}. Leave out the column or option that does.")
        if faults:
            raise ResultsError("\n  ".join(["The submission is refused, and not stored:", *faults]))
        return ["The submission has the study's datasets, cases and measures."]

    def _earlier_in(self, ingest_ids: Sequence[int]) -> list[str]:
        """The earlier learners to which these ingests gave anything new."""
        runs, one_of = tables.runs, self._store.one_of
        given = [
            sa.select(table.c.run_id).where(one_of(table.c.ingest_id, ingest_ids))
            for table in (tables.scores, tables.numeric_predictions, tables.class_predictions)
        ]
        query = sa.select(runs.c.learner_id).where(runs.c.id.in_(sa.union(*given)))
        learners = set(self._store.execute(query).scalars())
        return [name for learner, name in self.earlier.items() if learner in learners]

    def _count_labels(self) -> int:
        cases = tables.cases
        return self._store.count(sa.select(cases.c.id).where(cases.c.study_id == self._study.id))


class _Fit:
    """A cell is due if half of the earlier learners have it, and a case if most of its runs do.

    A name is new if none of them has it. What only a few have is neither.
    """

    def __init__(
        self, store: Store, study: Study, earlier: list[int], new: list[int], thorough: bool
    ) -> None:
        self._store, self._n_earlier = store, len(earlier)
        self._datasets = catalogue.names(store, tables.datasets, study)
        self._measures = {
            m.id: m.name for m in catalogue.measures(store, study) if m.tested_on_id == m.id
        }
        self._grids = Grids(store, earlier, list(self._datasets), list(self._measures), new)
        self._keys = list(self._grids.runs)
        n_runs = sum(len(runs.rows) for runs in self._grids.runs.values())
        limits.check_runs(len(earlier) + len(new), len(self._keys), n_runs)
        sizes = np.zeros((len(self._keys), len(earlier) + len(new)), np.int32)
        for cell, runs in enumerate(self._grids.runs.values()):
            sizes[cell, runs.rows] = runs.sizes
        of_earlier, of_new = np.hsplit(sizes, [len(earlier)])
        n_holders = np.count_nonzero(of_earlier, axis=1)
        self._dataset_of, self._measure_of = np.array(self._keys).T
        self._has = of_new > 0  # [cells, new learners]
        self._is_due, self._is_known = 2 * n_holders >= len(earlier), n_holders > 0

        is_odd = (self._has & (of_new != np.median(of_earlier, axis=1, keepdims=True))).any(axis=1)
        to_read = np.flatnonzero(self._is_due & self._has.any(axis=1) & (is_odd | thorough))
        self._n_lacking, self._n_new = np.zeros_like(of_new), np.zeros_like(of_new)
        grids = self._grids.read([self._keys[cell] for cell in to_read])
        for cell, grid in zip(to_read.tolist(), grids, strict=True):
            rows, cases, due, known = self._cases(grid)
            n_held = np.bincount(rows[np.isin(cases, due)], minlength=len(new))
            self._n_lacking[cell] = np.where(self._has[cell], len(due) - n_held, 0)
            if len(due):  # or else each learner has seeds of its own
                self._n_new[cell] = np.bincount(rows[~np.isin(cases, known)], minlength=len(new))

        is_new = ~self._is_familiar(self._dataset_of) | ~self._is_familiar(self._measure_of)
        faults = np.where(self._has, is_new[:, None], self._is_due[:, None])
        self.differs = np.asarray((faults | (self._n_lacking + self._n_new > 0)).any(axis=0))

    def of(self, learner: int) -> Iterator[str]:
        """The ends of sentences about one of the new learners."""
        has = self._has[:, learner]
        is_begun = np.isin(self._dataset_of, self._dataset_of[has])
        lacks = self._is_due & ~has
        for noun, names, ids, is_lacking in (
            ("dataset", self._datasets, self._dataset_of, lacks & ~is_begun),
            ("measure", self._measures, self._measure_of, lacks & is_begun),
        ):
            lacking = [names[i] for i in np.unique(ids[is_lacking])]
            if lacking:
                where = f" on {self._count_datasets(is_lacking)}" if noun == "measure" else ""
                yield f"lacks {counted(len(lacking), noun)}{where}: {listed(lacking)}"
            if new := [names[i] for i in np.unique(ids[has & ~self._is_familiar(ids)])]:
                yield f"has {counted(len(new), f'new {noun}')}: {_with_spellings(new, lacking)}"
        yield from self._of_cases(learner)

    def _of_cases(self, learner: int) -> Iterator[str]:
        for words, noun, counts in (
            ("lacks", "case", self._n_lacking[:, learner]),
            ("has", "new case", self._n_new[:, learner]),
        ):
            if not counts.any():
                continue
            by_dataset = np.zeros(self._dataset_of.max() + 1, np.int64)
            np.maximum.at(by_dataset, self._dataset_of, counts)
            key = self._keys[np.flatnonzero(counts)[0]]
            lacking, new = self._labels(key, learner)
            examples = listed(lacking) if noun == "case" else _with_spellings(new, lacking)
            yield (
                f"{words} {counted(int(by_dataset.sum()), noun)} on "
                f"{self._count_datasets(counts > 0)}. On {self._datasets[key.dataset_id]}: "
                f"{examples}"
            )

    def _labels(self, key: GridKey, learner: int) -> tuple[list[str], list[str]]:
        """The cases that it lacks in one cell, and its new ones."""
        rows, cases, due, known = self._cases(next(self._grids.read([key])))
        held = cases[rows == learner]
        lacking, new = (
            catalogue.names_of(self._store, tables.cases, ids)
            for ids in (np.setdiff1d(due, held), np.setdiff1d(held, known))
        )
        return _quoted(lacking), _quoted(new)

    def _cases(self, grid: Grid) -> tuple[Ints, Ints, Ints, Ints]:
        """The learner and the case of each new score, the cases due, and the cases known."""
        rows, cases, _ = grid.entries()
        is_earlier = rows < self._n_earlier
        holders = np.bincount(cases[is_earlier])
        n_runs = np.count_nonzero(np.bincount(rows[is_earlier]))
        due, known = np.flatnonzero(2 * holders > n_runs), np.flatnonzero(holders)
        return rows[~is_earlier] - self._n_earlier, cases[~is_earlier], due, known

    def _is_familiar(self, ids: Ints) -> Flags:
        """For each cell, whether an earlier learner has its dataset, or its measure, at all."""
        return np.isin(ids, ids[self._is_known])

    def _count_datasets(self, cells: Flags) -> str:
        return counted(len(np.unique(self._dataset_of[cells])), "dataset")


def _terms(store: Store, study: Study) -> dict[str, object]:
    """What decides how learners rank, besides their results. The keys are words for a message."""
    terms: dict[str, object] = {}
    for measure in catalogue.measures(store, study):
        terms[f"the direction of {measure.name}"] = measure.direction
    designs, tags = Designs(store, study).stated, read_tags(store, study, "dataset")
    keys = sorted(set().union(*tags.values()))
    for dataset, name in catalogue.names(store, tables.datasets, study).items():
        terms[f"the design of {name}"] = replace(designs[dataset], by_user=False)
        for key in keys:
            terms[f"the {key} of {name}"] = tags.get(dataset, {}).get(key)
    return terms


def _of_most(values: Sequence[int]) -> int | None:
    usual = mode(values)
    return usual if 2 * values.count(usual) > len(values) else None


def _letters(name: str) -> str:
    return "".join(name_words(name))


def _quoted(labels: Mapping[int, str]) -> list[str]:
    """A label may hold commas, or be empty."""
    return [repr(label) for label in labels.values()]


def _with_spellings(new: Sequence[str], lacking: Sequence[str]) -> str:
    """Each new name, with the one that it probably stands for."""
    by_key = {name_key(name): name for name in lacking[:_MOST_TO_SEARCH]}
    shown = list(new)
    for place, name in enumerate(new[:_NAMES_SHOWN]):
        for close in get_close_matches(name_key(name), by_key, n=1):
            shown[place] = f"{name} (perhaps {by_key[close]})"
    return listed(shown, _NAMES_SHOWN)
