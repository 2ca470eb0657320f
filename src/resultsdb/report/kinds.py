"""The choices that `plot` and `report` offer, apart from the code that draws."""

from typing import Literal

Kind = Literal[
    "ranking",
    "learners",
    "datasets",
    "heatmap",
    "cd",
    "pairs",
    "box",
    "interaction",
    "scatter",
    "stability",
]
BoxesBy = Literal["learner", "dataset"]
PostHocTest = Literal["signed-rank", "nemenyi"]
FigureFormat = Literal["png", "svg", "pdf"]
ReportFormat = Literal["html", "latex"]
