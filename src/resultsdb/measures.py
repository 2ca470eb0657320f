"""What a measure's name says about it."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["higher", "lower"]
Statistic = Literal["mean", "median", "pred25"]
Kind = Literal["quality", "cost", "training", "spread"]


@dataclass(frozen=True)
class MeasureSpec:
    direction: Direction | None = None
    """Which values are better. Never guessed: None until the catalogue or the user says."""
    statistic: Statistic = "mean"
    has_units: bool = False
    """Whether its size follows the dataset's scale, as RMSE does and accuracy does not."""
    kind: Kind = "quality"
    """Only `quality` is ranked by default."""


@dataclass(frozen=True)
class ErrorMeasure:
    """A measure that numeric predictions give."""

    spec: MeasureSpec
    tested_on: str
    """The measure whose per-case values it is tested on: itself, or one that it shares."""


ERROR_MEASURES = {
    "mar": ErrorMeasure(MeasureSpec("lower", has_units=True), "mar"),
    "mmre": ErrorMeasure(MeasureSpec("lower"), "mmre"),
    "mdmre": ErrorMeasure(MeasureSpec("lower", "median"), "mmre"),
    "pred25": ErrorMeasure(MeasureSpec("higher", "pred25"), "mmre"),
    "mmer": ErrorMeasure(MeasureSpec("lower"), "mmer"),
    "mbre": ErrorMeasure(MeasureSpec("lower"), "mbre"),
    "mibre": ErrorMeasure(MeasureSpec("lower"), "mibre"),
}
