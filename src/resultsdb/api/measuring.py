"""The verb `measure`."""

from resultsdb.api import browsing
from resultsdb.api.refreshing import refresh_study
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ingest.load.study_measures import set_direction, set_statistic
from resultsdb.ranking.selection import named
from resultsdb.rows import Rows
from resultsdb.store import catalogue


def measure(
    target: Target,
    name: str,
    *,
    higher_is_better: bool,
    lower_is_better: bool,
    statistic: str | None,
) -> Rows:
    """Set a measure's direction or statistic, and show it."""
    if higher_is_better and lower_is_better:
        raise ResultsError("Pass one of --higher-is-better and --lower-is-better, not both.")
    has_direction = higher_is_better or lower_is_better
    with target.open("write" if has_direction or statistic else "read") as (store, study):
        every = {each.id: each for each in catalogue.measures(store, study)}
        found = every[named({each.id: each.name for each in every.values()}, name, "measure")]
        changed = [
            has_direction
            and set_direction(store, found, "higher" if higher_is_better else "lower"),
            statistic and set_statistic(store, found, statistic),
        ]
        shown = browsing.measures(store, study)
        shown.rows = [row for row in shown.rows if row[0] == found.name]
        if any(changed):
            catalogue.mark_changed(store, study)
            store.commit()
            shown.notes = refresh_study(store, study, target.progress)
    return shown
