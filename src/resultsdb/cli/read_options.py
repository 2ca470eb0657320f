"""The options of every command that reads result files."""

from typing import Annotated, Any

import typer


def _option(text: str, metavar: str | None = None, flag: str | None = None) -> Any:
    flags = [flag] if flag else []
    return typer.Option(*flags, help=text, metavar=metavar, rich_help_panel="Reading files")


def _column(holds: str) -> Any:
    return _option(f"The column that holds {holds}.", "COLUMN")


def _key(holds: str) -> Any:
    return _column(f"{holds}. Repeat it for a compound key")


def _name(role: str) -> Any:
    return _option(f"The {role}, for files that do not say.", "NAME")


def _direction(better: str) -> Any:
    return _option(f"A measure whose {better} values are better. Repeatable.", "MEASURE")


def read_options(
    learner_column: Annotated[list[str] | None, _key("the learner")] = None,
    dataset_column: Annotated[list[str] | None, _key("the dataset")] = None,
    case_column: Annotated[list[str] | None, _key("the fold, repeat or seed")] = None,
    measure_column: Annotated[str | None, _column("the measure's name")] = None,
    value_column: Annotated[str | None, _column("the score")] = None,
    instance_column: Annotated[list[str] | None, _key("a prediction's instance")] = None,
    actual_column: Annotated[str | None, _column("the true value")] = None,
    predicted_column: Annotated[str | None, _column("the predicted value")] = None,
    as_learner: Annotated[str | None, _name("learner")] = None,
    as_dataset: Annotated[str | None, _name("dataset")] = None,
    as_measure: Annotated[str | None, _name("measure")] = None,
    path_pattern: Annotated[
        str | None,
        _option(
            "Take names from the path, with {learner}, {dataset}, {measure}, {case} and *.",
            "PATTERN",
        ),
    ] = None,
    higher_is_better: Annotated[list[str] | None, _direction("higher")] = None,
    lower_is_better: Annotated[list[str] | None, _direction("lower")] = None,
    task: Annotated[
        str | None, _option("What predictions are for: regression or classification.", "TASK")
    ] = None,
    case_by_order: Annotated[
        bool, _option("Pair rows by their order, not by a label.", flag="--case-by-order")
    ] = False,
    layout: Annotated[
        str | None,
        _option(
            "What the columns of numbers are: measures, learners, datasets or cases.", "COLUMNS"
        ),
    ] = None,
    sheet: Annotated[
        list[str] | None, _option("A workbook's sheet, by name or glob. Repeatable.", "NAME")
    ] = None,
    decimal: Annotated[
        str | None, _option("The decimal mark, where 1,234 is unclear: point or comma.", "MARK")
    ] = None,
    trust_scales: Annotated[
        bool,
        _option("Accept scores that look like fractions among percentages.", flag="--trust-scales"),
    ] = False,
) -> dict[str, Any]:
    """The options as keyword arguments of `ReadOptions`."""
    return dict(locals())
