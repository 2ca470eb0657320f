"""What `collect_metrics` gives in R's tidymodels."""

from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.detect.long import read_measure_and_value
from resultsdb.ingest.detect.roles import Roles


def read_tidymodels(roles: Roles) -> Reading | None:
    columns = {column.name: column for column in roles.free()}
    if not {".metric", ".estimator"} <= columns.keys():
        return None
    roles.use("ignored", [columns[".estimator"]])  # `binary` or `macro`, and not a learner
    if "wflow_id" in columns:
        roles.prefer("learner", "wflowid")
    roles.prefer("value", "estimate" if ".estimate" in columns else "mean")
    if "id" in columns:
        roles.prefer("case", "id", "id2")
    reading = read_measure_and_value(roles)
    return reading and Reading("tidymodels", reading.blocks)
