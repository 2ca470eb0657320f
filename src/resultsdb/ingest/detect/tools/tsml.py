"""The result tables and prediction files of tsml and aeon."""

from dataclasses import replace

from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.detect.predictions import prediction_reading
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.wide import wide_reading
from resultsdb.ingest.files import stem

# The corner cell says what the columns are.
_CORNERS = {"resamples:": "cases", "folds:": "cases", "estimators:": "learners"}


def read_tsml_results(roles: Roles) -> Reading | None:
    corner = roles.table.columns[0]
    if not (layout := _CORNERS.get(corner.name.lower())):
        return None
    roles.assign("dataset", [corner])
    first, _, last = stem(roles.path).rpartition("_") if roles.path else ("", "", "")
    if first and layout == "cases":
        roles.defaults |= {"learner": first, "measure": last}
    elif first and last == "mean":
        roles.defaults["measure"] = first
    blocks = wide_reading(roles, layout).blocks
    roles.design = replace(roles.design, bare="repeat")
    return Reading("tsml results", blocks)


def read_tsml_predictions(roles: Roles) -> Reading | None:
    says = roles.table.says
    if "tsml" not in says:
        return None
    if says["tsml"] == "train":
        roles.note("skipped: these are predictions on the training set")
        return Reading("tsml predictions", [])
    return Reading(
        "tsml predictions", prediction_reading(roles, says["task"], by_order=True).blocks
    )
