"""The verb `log`."""

from collections.abc import Mapping
from dataclasses import replace as changed
from typing import Any

from resultsdb.api.tagging import parse_pairs
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ingest.load.load import load
from resultsdb.ingest.load.logged import check_new_measure, logged_batch
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.scales import check_signs
from resultsdb.names import name_key
from resultsdb.rows import Rows
from resultsdb.store import catalogue, tables


def log(
    target: Target,
    learner: Any = None,
    dataset: Any = None,
    *,
    scores: Mapping[str, Any] | None = None,
    tags: Mapping[str, Any] | None = None,
    replace: bool = False,
    trust_scales: bool = False,
    higher_is_better: Any = (),
    lower_is_better: Any = (),
    **keywords: Any,
) -> Rows:
    """Store one case's scores in a transaction of their own, and leave the rankings stale."""
    if not all(isinstance(each, Mapping | None) for each in (scores, tags)):
        raise ResultsError("scores and tags each take a dictionary, as in scores={'f1': 0.9}.")
    options = ReadOptions(
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
        trust_scales=trust_scales,
    )
    batch, loose = logged_batch(learner, dataset, keywords, scores or {})
    if batch.scores and not trust_scales:
        check_signs(batch.scores, options.directed)
    if own := {key: value for key, value in parse_pairs([tags or {}]).items() if value}:
        batch = changed(batch, tags={str(learner).strip(): own})
    with target.open("create") as (store, study):
        stored = list(catalogue.names(store, tables.measures, study).values())
        known = set(map(name_key, [*stored, *options.directed]))
        doubts = [check_new_measure(name, stored) for name in loose if name_key(name) not in known]
        load(store, study, batch, options, "replace" if replace else "add", target.progress)
    return Rows(warnings=list(filter(None, doubts)))
