"""What a layout makes of a table: blocks that have one entry for each of its rows."""

from dataclasses import dataclass, field

from resultsdb.experiment.design import Design, Part
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.batch import Info, Labels
from resultsdb.ingest.cells.labels import Floats, Mask


@dataclass(frozen=True)
class Block:
    column: str
    """The header of the column that holds the values."""
    learner: Labels
    dataset: Labels


@dataclass(frozen=True)
class ScoreBlock(Block):
    case: Labels
    measure: Labels
    value: Floats
    present: Mask | None = None
    """The rows that hold a score, failed or not, where not all do."""
    step: Floats | None = None
    """The step of training, in a learning curve."""


@dataclass(frozen=True)
class NumberBlock(Block):
    split: Labels
    instance: Labels
    actual: Floats
    predicted: Floats


@dataclass(frozen=True)
class ClassBlock(Block):
    split: Labels
    instance: Labels
    actual: Labels
    predicted: Labels
    probabilities: dict[str, Floats]
    """By class, in any spelling of it."""


@dataclass
class Reading:
    layout: str
    blocks: list[Block]
    measures: dict[str, MeasureSpec] = field(default_factory=dict)
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    designs: dict[str, Design] = field(default_factory=dict)
    """With `bare_parts`, as in a `Batch`, from a table that states them in full."""
    bare_parts: dict[tuple[str, str], Part | None] = field(default_factory=dict)
    dataset_tags: dict[str, dict[str, str]] = field(default_factory=dict)
    info: list[Info] = field(default_factory=list)
