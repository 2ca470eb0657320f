"""Gather what each table gave, and check what only the whole call can show."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design, Part
from resultsdb.experiment.measures import ERROR_MEASURES, MeasureSpec
from resultsdb.experiment.names import listed, matching, name_key, unmatched
from resultsdb.ingest.batch import (
    Batch,
    ClassPredictions,
    Info,
    Labels,
    Predictions,
    Scores,
    Source,
)
from resultsdb.ingest.cells.labels import Floats, where
from resultsdb.ingest.detect import exported
from resultsdb.ingest.gather.assemble import Origin, Stack
from resultsdb.ingest.gather.blocks import Block, ClassBlock, NumberBlock, Reading, ScoreBlock
from resultsdb.ingest.gather.classification import check_actuals, check_predictions, class_scores
from resultsdb.ingest.gather.curves import at_step
from resultsdb.ingest.gather.info import joined_info
from resultsdb.ingest.gather.scales import check_scales, check_signs
from resultsdb.ingest.gather.spellings import class_spellings, joined
from resultsdb.ingest.load.designs import merge_designs
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import FROM_PATH, Doubt, ReadingPlan
from resultsdb.ingest.vocabulary import TRAINING, is_summary_file, split_in

B = TypeVar("B", bound=Block)

_PREDICTION_KEY = ("learner", "dataset", "split", "instance")


class Collection:
    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.sources: list[Source] = []
        self._blocks: list[tuple[Origin, Block]] = []
        self._measures: dict[str, MeasureSpec] = {}
        self._tags: dict[str, dict[str, str]] = {}
        self._bare_parts: dict[tuple[str, str], Part | None] = {}
        self._dataset_tags: dict[str, dict[str, str]] = {}
        self._designs: dict[str, Design] = {}
        self._info: list[Info] = []
        self._offered: list[str] = []
        self._notes: list[str] = []
        self._assumed: dict[str, tuple[Source, set[str]]] = {}
        """Tables whose dataset is only their own name, with their learners."""

    def add(self, source: Source, origin: Origin, reading: Reading, plan: ReadingPlan) -> None:
        self.sources.append(source)
        self._blocks += [(origin, block) for block in reading.blocks]
        self._measures |= reading.measures
        self._tags |= reading.tags
        self._dataset_tags |= reading.dataset_tags
        self._info += [replace(each, source=each.source + origin.source) for each in reading.info]
        self._offered += plan.unwanted
        self._add_designs(reading)
        if plan.assumed_dataset:
            learners = {name_key(name) for b in reading.blocks for name in b.learner.names}
            other, _ = self._assumed.setdefault(name_key(plan.assumed_dataset), (source, learners))
            if other.checksum != source.checksum:
                raise _unnamed_datasets(other, source)

    def _add_designs(self, reading: Reading) -> None:
        """Tables of one dataset may differ in what a bare label is: by instance, and by seed."""
        self._bare_parts |= reading.bare_parts
        for key, new in reading.designs.items():
            old = self._designs.setdefault(key, new)
            if old == new:
                continue
            self._designs[key] = replace(merge_designs(old, new, key), bare=old.bare or new.bare)
            if old.bare and new.bare and old.bare != new.bare:
                scored = (block for block in reading.blocks if isinstance(block, ScoreBlock))
                for measure in {name for block in scored for name in block.measure.names}:
                    self._bare_parts[key, name_key(measure)] = new.bare

    def batch(self) -> Batch:
        self._skip_summaries()
        self._check_assumed_datasets()
        # An export holds its scores as its study had them: none is derived again or questioned.
        is_export = [source.layout == exported.LAYOUT for source in self.sources]
        scored = self._of_kind(ScoreBlock)
        if self.options.step:
            scored = at_step(self._selected(scored), self.options.step, self._notes)
        predictions = class_predictions = None
        if numeric := self._of_kind(NumberBlock):
            predictions = _predictions(self._stack(numeric))
            self._offered += ERROR_MEASURES
        if labelled := self._of_kind(ClassBlock):
            stack = self._stack(labelled)
            class_predictions = _class_predictions(stack)
            check_actuals(stack, class_predictions)
            if not (self.options.trust_scales or is_export == [True]):
                check_predictions(stack, class_predictions)
            derived = class_scores(stack, class_predictions)
            scored += [(origin, block) for origin, block in derived if not is_export[origin.source]]
        scores = _scores(self._stack(scored)) if (scored := self._selected(scored)) else None
        if scores and is_export != [True]:
            if not self.options.trust_scales:
                check_scales(scores)
            check_signs(scores, self.options)
        if not (scores or predictions or (self._info and all(is_export))):
            why = "".join(f" It was {n}." for n in self.sources[0].notes if n[:8] == "skipped:")
            raise ResultsError(f"{listed(s.name for s in self.sources)}: there are no scores.{why}")
        first = self.sources[0]
        self.sources[0] = replace(first, notes=(*first.notes, *dict.fromkeys(self._notes)))
        return Batch(
            self.sources,
            scores,
            predictions,
            class_predictions,
            self._measures,
            self._tags,
            self._designs,
            self._bare_parts,
            self._dataset_tags,
            joined_info(self._info),
        )

    def _stack(self, blocks: list[tuple[Origin, B]]) -> Stack[B]:
        return Stack(blocks, self._notes)

    def _of_kind(self, kind: type[B]) -> list[tuple[Origin, B]]:
        return [(origin, block) for origin, block in self._blocks if isinstance(block, kind)]

    def _selected(self, scored: list[tuple[Origin, ScoreBlock]]) -> list[tuple[Origin, ScoreBlock]]:
        if patterns := self.options.measure:
            found = [name for _, block in scored for name in block.measure.names]
            names = list(dict.fromkeys(found + self._offered))
            if missing := unmatched(patterns, names):
                raise ResultsError(
                    f"--measure {missing[0]!r} matches none of the measures read: "
                    f"{listed(names, 20)}."
                )
            wanted = set(matching(patterns, names))
            scored = [(origin, _keep(block, wanted)) for origin, block in scored]
        return [(origin, b) for origin, b in scored if b.present is None or b.present.any()]

    def _skip_summaries(self) -> None:
        """`summary.csv` is no dataset where other files give its learners on several."""
        for name in list(filter(is_summary_file, self._assumed)):
            source, learners = self._assumed[name]
            at = self.sources.index(source)
            others = [(origin, block) for origin, block in self._blocks if origin.source != at]
            datasets = {name_key(each) for _, block in others for each in block.dataset.names}
            known = {name_key(each) for _, block in others for each in block.learner.names}
            if len(datasets) > 1 and name not in datasets and learners <= known:
                note = "skipped: it sums up the other files; if it is a dataset, ingest it alone"
                self.sources[at] = replace(source, notes=(note,), plan=())
                self._blocks = others
                self._info = [each for each in self._info if at not in each.source]
                del self._assumed[name]
                self._designs.pop(name, None)

    def _check_assumed_datasets(self) -> None:
        """Files with no learner in common are more likely one a learner than one a dataset.

        Nor are `fold_1.csv` and `fold_2.csv` datasets, or `train.csv` and `test.csv`.
        """
        tables = list(self._assumed.values())
        learners = [name for _, names in tables for name in names]
        if len(tables) > 1 and len(set(learners)) == len(learners):
            raise _unnamed_datasets(tables[0][0], tables[1][0])
        splits = [source for name, (source, _) in self._assumed.items() if split_in(name)]
        if len(splits) > 1:
            raise _unnamed_datasets(*splits[:2])
        for name in TRAINING.intersection(self._assumed) if len(tables) > 1 else ():
            raise ResultsError(
                f"{self._assumed[name][0].name} seems to hold results on the training set, which "
                "is no dataset of its own. Leave it out, or pass --path-pattern '{dataset}'."
            )


def _unnamed_datasets(one: Source, other: Source) -> ResultsError:
    return Doubt(
        f"{one.name} and {other.name} do not name their dataset, and may be parts of one.",
        [{FROM_PATH: "dataset"}],
        "If they share one, pass --as-dataset NAME; if not, --dataset-column, or --path-pattern "
        "with {dataset}.",
    )


def _keep(block: ScoreBlock, measures: set[str]) -> ScoreBlock:
    if measures.issuperset(block.measure.names):
        return block
    wanted = where(block.measure, measures.__contains__)
    return replace(block, present=wanted if block.present is None else wanted & block.present)


def _scores(stack: Stack[ScoreBlock]) -> Scores:
    keys = stack.unique_keys(
        ("learner", "dataset", "case", "measure"), lambda: [stack.floats("value")]
    )
    return Scores(**keys, value=stack.floats("value"), source=stack.sources())


def _predictions(stack: Stack[NumberBlock]) -> Predictions:
    def values() -> list[Floats]:
        return [stack.floats("predicted"), stack.floats("actual")]

    keys = stack.unique_keys(_PREDICTION_KEY, values)
    predicted, actual = values()
    return Predictions(**keys, actual=actual, predicted=predicted, source=stack.sources())


def _class_predictions(stack: Stack[ClassBlock]) -> ClassPredictions:
    def classes() -> tuple[Labels, Labels]:
        learner, dataset = joined(stack.labels("learner")), joined(stack.labels("dataset"))
        actual = stack.labels("actual")
        spell = partial(class_spellings(actual, learner, dataset).of, datasets=dataset.codes)
        return spell(stack.labels("predicted")), spell(actual)

    def values() -> list[Floats]:
        return [np.where(where(labels, bool), labels.codes, np.nan) for labels in classes()]

    keys = stack.unique_keys(_PREDICTION_KEY, values)
    predicted, actual = classes()
    return ClassPredictions(**keys, actual=actual, predicted=predicted, source=stack.sources())
