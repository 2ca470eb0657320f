"""A study as its views show it, for comparing one with another."""

from support.studies import frames, plain_rows

CONTENT = (
    "results",
    "predictions",
    "run_summaries",
    "study_measures",
    "learner_tags",
    "dataset_tags",
)
RANKING = ("leaderboard", "comparisons", "dataset_losses", "learner_measure_losses")


def shown(db, study, views=CONTENT + RANKING):
    """Each view's rows in a fixed order, without what names the study or its ingests."""
    found = {}
    queries = [f"select * from {view} where study = '{study}'" for view in views]
    for view, frame in zip(views, frames(db, queries), strict=True):
        rows = plain_rows(frame.drop(columns=["study", "ingest_id"], errors="ignore"))
        found[view] = sorted(rows, key=_order)
    return found


def _order(row):
    return [value for value in row if isinstance(value, str)]
