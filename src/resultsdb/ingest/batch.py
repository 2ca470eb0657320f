"""What one call read, as arrays: the meeting point of reading and loading."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from resultsdb.experiment.design import Design, Part
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.definitions import Definition
from resultsdb.ingest.variants import ModelRun


@dataclass(frozen=True)
class Labels:
    """A text column: row `i` reads `names[codes[i]]`.

    Names are cleaned, distinct and all in use. In a batch, learners, datasets and measures also
    differ by `name_key`; cases and classes that differ only in letter case are two things.
    """

    names: list[str]
    codes: NDArray[np.int32]


@dataclass(frozen=True)
class Source:
    """One file or frame, for the ingest log."""

    name: str
    checksum: str
    rows: int
    layout: str
    notes: tuple[str, ...] = ()
    """What was made of it: the columns used and ignored, and anything skipped."""
    plan: tuple[str, ...] = ()
    """Each column's role, and the options that state them, as lines for a dry run."""
    is_log: bool = False
    """Whether it is a harness's, where a score with no case is the total of those with one."""
    is_repeated: bool = False
    """Whether another file of the call has some of its results too, which the batch has once."""
    runs: dict[tuple[str, str], ModelRun] = field(default_factory=dict)
    """By learner and dataset, those whose learner a harness's log named."""
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """By dataset name."""


@dataclass(frozen=True)
class Scores:
    """One row a score. No (learner, dataset, case, measure) repeats."""

    learner: Labels
    dataset: Labels
    case: Labels
    """The empty label where the run has a single score."""
    measure: Labels
    value: NDArray[np.float64]
    """NaN is a failed score."""
    source: NDArray[np.int32]
    """Positions in `Batch.sources`."""


@dataclass(frozen=True)
class Predictions:
    """One row a numeric prediction. No (learner, dataset, split, instance) repeats."""

    learner: Labels
    dataset: Labels
    split: Labels
    """The empty label where there are no splits."""
    instance: Labels
    actual: NDArray[np.float64]
    """Always finite."""
    predicted: NDArray[np.float64]
    """NaN is a failed prediction."""
    source: NDArray[np.int32]


@dataclass(frozen=True)
class ClassPredictions:
    """One row a predicted class, keyed like `Predictions`. Their measures arrive as `Scores`."""

    learner: Labels
    dataset: Labels
    split: Labels
    instance: Labels
    actual: Labels
    predicted: Labels
    """The empty label is a failed prediction."""
    source: NDArray[np.int32]


@dataclass(frozen=True)
class Info:
    """One row a fact about where results came from. Keys and values are any text."""

    learner: Labels
    dataset: Labels
    case: Labels
    """The empty label stands for the whole run."""
    key: Labels
    value: Labels
    source: NDArray[np.int32]


@dataclass(frozen=True)
class CaseTags:
    """One row a tag of an instance. No (dataset, instance, key) repeats, and no text is empty.

    Keys differ by `name_key`.
    """

    dataset: Labels
    instance: Labels
    """The instance part of a case's label: `q1`, also for the case `seed=2, instance=q1`."""
    key: Labels
    value: Labels


@dataclass
class Batch:
    sources: list[Source]
    scores: Scores | None = None
    predictions: Predictions | None = None
    class_predictions: ClassPredictions | None = None
    measures: dict[str, MeasureSpec] = field(default_factory=dict)
    """By `name_key`, where a file knows better than the catalogue. Used for new measures only."""
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    """By learner name."""
    designs: dict[str, Design] = field(default_factory=dict)
    """By the dataset's `name_key`."""
    bare_parts: dict[tuple[str, str], Part | None] = field(default_factory=dict)
    """By the keys of a dataset and a measure, where that differs from its design's `bare`."""
    dataset_tags: dict[str, dict[str, str]] = field(default_factory=dict)
    """By dataset name."""
    info: Info | None = None
    case_tags: CaseTags | None = None
    said: list["Batch"] = field(default_factory=list)
    """For each source, the measures, designs and tags that it gave, unless all gave the same."""

    @property
    def n_rows(self) -> int:
        parts = self.scores, self.predictions, self.class_predictions, self.info
        n_tags = len(self.case_tags.key.codes) if self.case_tags else 0
        return n_tags + sum(len(part.source) for part in parts if part)

    def drop_rows(self) -> None:
        """Free their memory, whoever else holds the batch."""
        self.scores = self.predictions = self.class_predictions = None
        self.info = self.case_tags = None
        self.said = []
