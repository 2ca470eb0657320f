"""What `resultsdb export` writes: one long table whose first column says what each row is."""

from typing import Any, get_args

from resultsdb.experiment.measures import Direction, Kind, Statistic

RECORD = "resultsdb_record"
CHECKSUM = "checksum"
"""The kind of a CSV file's last row, which only tells `export` whether the file was edited."""
COLUMNS = {
    "prediction": ("learner", "dataset", "case_label", "instance", "actual", "predicted"),
    "class": ("learner", "dataset", "case_label", "instance", "actual_class", "predicted_class"),
    "score": ("learner", "dataset", "case_label", "measure", "value"),
    "measure": ("measure", "property", "setting"),
    "tag": ("learner", "property", "setting"),
    "design": ("dataset", "property", "setting"),
    "bare label": ("dataset", "measure", "setting"),
    "dataset_tag": ("dataset", "property", "setting"),
    "case_tag": ("dataset", "instance", "property", "setting"),
    "info": ("learner", "dataset", "case_label", "property", "setting"),
}
"""The columns that each kind of row fills. A prediction's `case_label` is its split."""
PROPERTIES: dict[str, dict[str, Any]] = {
    "direction": {"unknown": None} | {value: value for value in get_args(Direction)},
    "statistic": {value: value for value in get_args(Statistic)},
    "kind": {value: value for value in get_args(Kind)},
    "has_units": {"yes": True, "no": False},
}
"""Of a measure, with each value by its spelling."""
