"""The keywords of one `db.log` call as a batch."""

import hashlib
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Design, Part, label_parts
from resultsdb.experiment.measures import describe, name_words, word_set
from resultsdb.experiment.names import clean_case_label, clean_name, name_key
from resultsdb.ingest import vocabulary
from resultsdb.ingest.batch import Batch, Labels, Scores, Source
from resultsdb.ingest.cases import part_names, spell_case
from resultsdb.ingest.info import (
    ERROR,
    as_text,
    is_failure_key,
    logged_info,
    says_nothing,
    tells_of_failure,
)
from resultsdb.ingest.labels import constant
from resultsdb.ingest.limits import storable
from resultsdb.ingest.load.failures import LOGGED_FAILURE
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Query, Store
from resultsdb.store.catalogue import Study

_SOURCE = "db.log"
_OFTEN_MISTYPED = word_set("""
    learner dataset case fold repeat seed study replace scores tags higher_is_better
    lower_is_better accuracy balanced_accuracy precision recall log_loss loss rmse roc_auc f1_score
""")
_SETTING_WORDS = word_set("leaf leaves dim subsample colsample penalty reg l1 l2 width heads")
# These belong to other verbs, or to files with a column of measure names.
_NOT_MEASURES = word_set("""
    measure metric value actual predicted refresh no_refresh replace_runs dry_run
""")


def logged_batch(
    learner: Any,
    dataset: Any,
    keywords: Mapping[str, Any],
    scores: Mapping[str, Any],
    info: Mapping[str, Any],
) -> tuple[Batch, list[str]]:
    """Also returns the keywords that were taken for measures."""
    # As a number, `error` is a measure like any other.
    if isinstance(error := keywords.get(ERROR), str | BaseException):
        keywords = {name: value for name, value in keywords.items() if name != ERROR}
        info = info if says_nothing(ERROR, as_text(error)) else {**info, ERROR: error}
    parts = {k: v for k, v in keywords.items() if vocabulary.header_key(k) in vocabulary.CASE_ROLES}
    loose = [name for name in keywords if name not in parts]
    given = [*((name, keywords[name]) for name in loose), *scores.items()]
    if not given and not any(map(as_text, info.values())):
        raise ResultsError("There is no score to log. Pass one, as in accuracy=0.91.")
    names = [_name("A measure", name) for name, _ in given]
    if len(set(map(name_key, names))) < len(names):
        raise ResultsError(f"A measure is given twice among {', '.join(names)}. Pass it once.")
    values = [_score(name, value) for name, value in given]
    reasons = {str(key): why for key, why in info.items() if is_failure_key(str(key))}
    has_failed = any(_tells_of_failure(*reason, bool(given)) for reason in reasons.items())
    if has_failed:
        values = [math.nan] * len(values)
    key = (_name("learner", learner), _name("dataset", dataset), _case(parts))
    checksum = hashlib.sha256(ascii((key, names, values)).encode()).hexdigest()
    layout = LOGGED_FAILURE if has_failed and not given else "logged"
    designs = {name_key(key[1]): Design(bare=bare)} if (bare := _bare_part(parts)) else {}
    sources, facts = [Source(_SOURCE, checksum, 1, layout)], logged_info(*key, info)
    return Batch(sources, _scores(key, names, values), designs=designs, info=facts), loose


def summary_among(keywords: Mapping[str, Any]) -> str | None:
    """A part such as `fold="mean"`, whose row a file's reader would skip."""
    for name, value in keywords.items():
        role = vocabulary.CASE_ROLES.get(vocabulary.header_key(name))
        if role not in (None, "instance") and vocabulary.is_summary_word(str(value)):
            return f"{name}={value!r}"
    return None


def _tells_of_failure(key: str, why: Any, has_scores: bool) -> bool:
    """As in a file, where a row with nothing but an error has blank scores whatever that says."""
    text = as_text(why)
    return isinstance(why, BaseException) or tells_of_failure(
        key if has_scores else "exception", text
    )


def with_failed_scores(store: Store, study: Study, batch: Batch) -> Batch:
    """A failure without scores fails each measure that its run has for cases of that kind."""
    info = batch.info
    if not info or batch.sources[0].layout != LOGGED_FAILURE:
        return batch
    learner, dataset, case = (labels.names[0] for labels in (info.learner, info.dataset, info.case))
    scores, bare = tables.scores.c, tables.bare_labels.c
    is_single = scores.case_id == catalogue.empty_label(store, study)
    query = _of_run(study, learner, dataset, scores.measure_id)
    query = query.where(~is_single if case else is_single)
    for design in batch.designs.values():
        of_other_kind = sa.select(bare.measure_id).where(
            bare.dataset_id == tables.runs.c.dataset_id, bare.part != design.bare
        )
        query = query.where(scores.measure_id.not_in(of_other_kind))
    measure_ids = store.execute(query).scalars().all()
    names = sorted(catalogue.names_of(store, tables.measures, measure_ids).values())
    failed = _scores((learner, dataset, case), names, [math.nan] * len(names))
    return replace(batch, scores=failed)


def _of_run(study: Study, learner: str, dataset: str, column: sa.Column[int]) -> Query:
    """The values that a column has in one run."""
    learners, datasets = tables.learners.c, tables.datasets.c
    is_named = learners.key == name_key(learner), datasets.key == name_key(dataset)
    query = catalogue.with_run_names(column).where(learners.study_id == study.id, *is_named)
    return query.with_only_columns(column).distinct()


def _scores(key: tuple[str, str, str], names: list[str], values: list[float]) -> Scores | None:
    if not names:
        return None
    learner, dataset, case = (constant(name, len(names)) for name in key)
    measure = Labels(names, np.arange(len(names), dtype=np.int32))
    return Scores(learner, dataset, case, measure, np.array(values), np.zeros(len(names), np.int32))


def keep_instance_apart(store: Store, study: Study, batch: Batch) -> None:
    """A run that has logged `aB` means another instance by `Ab`, so that gets its own label."""
    if not (given := batch.scores):
        return
    label, dataset = given.case.names[0], name_key(given.dataset.names[0])
    bare = batch.designs.get(dataset, Design()).bare
    instance = label_parts(label).get("instance", label if bare == "instance" else "")
    if instance.lower() == instance.upper():
        return
    cases, case_id = tables.cases, tables.scores.c.case_id
    twins = sa.select(cases.c.id, cases.c.name).where(
        cases.c.study_id == study.id, cases.c.key == name_key(label)
    )
    spellings = dict(store.rows(twins))
    if spellings and label not in spellings.values():
        query = _of_run(study, given.learner.names[0], dataset, case_id)
        if store.rows(query.where(store.one_of(case_id, spellings))):
            catalogue.ensure_label_ids(store, cases, study, [*spellings.values(), label])


def check_new_measure(name: str, stored: Collection[str]) -> str | None:
    """Refuses a keyword that is more likely something else. Returns a warning if it could be."""
    if_meant = f"If it is a measure, pass scores={{{name!r}: ...}}."
    if name in _NOT_MEASURES:
        raise ResultsError(f"log has no option {name}, so nothing was stored. {if_meant}")
    spec = describe(name)
    is_unknown = not spec.direction and spec.kind == "quality"
    if vocabulary.looks_like_setting(name) or (is_unknown and _SETTING_WORDS & {*name_words(name)}):
        raise ResultsError(
            f"{name} looks like a setting, so nothing was stored. Put it in the learner's name, "
            f"and in tags= if you want to select by it. {if_meant}"
        )
    if not is_unknown:
        return None
    if not vocabulary.is_generic_measure(name):
        swapped = [each for each in _OFTEN_MISTYPED if sorted(each) == sorted(name)]
        if close := swapped or get_close_matches(name, _OFTEN_MISTYPED, 1, 0.8):
            raise ResultsError(f"Is {name} meant to be {close[0]}? Nothing was stored. {if_meant}")
    beside = "".join(f", beside {each}" for each in get_close_matches(name, stored, 1, 0.8))
    return (
        f"{name} is stored as a new measure{beside}. It is not ranked until you call "
        f"db.measure({name!r}, higher_is_better=True) or lower_is_better=True. If it is no "
        f"measure, call db.remove(measure={name!r}, yes=True)."
    )


def _name(what: str, value: Any) -> str:
    if not isinstance(value, str | Integral) or not (name := clean_name(str(value))):
        raise ResultsError(f"{what} needs a name as text, not {value!r:.60}.")
    return storable(name)


def _case(parts: Mapping[str, Any]) -> str:
    """The label that a file with these columns would give."""
    given = {}
    for name, value in parts.items():
        if value is None:
            continue
        is_whole = isinstance(value, Real) and float(value).is_integer()
        text = _name(name, int(value) if is_whole else value)
        if name_key(text) in vocabulary.PARTITIONS:
            raise ResultsError(
                f"{name}={text!r} is a part of the data, not a fold to pair on. Put it in the "
                f"measure's name, as in {text}_accuracy=0.91."
            )
        given[name] = clean_case_label(text)
    return spell_case(dict(zip(part_names(list(given)), given.values(), strict=True)))


def _bare_part(parts: Mapping[str, Any]) -> Part | None:
    """What the case is, if its label has only the one part and so does not say."""
    given = [vocabulary.header_key(name) for name, value in parts.items() if value is not None]
    role = vocabulary.CASE_ROLES[given[0]] if len(given) == 1 else None
    return next((part for part in PARTS if part == role), "repeat" if role == "trial" else None)


def _score(name: str, value: Any) -> float:
    if value is None or type(value).__name__ == "NAType":  # pandas.NA
        return math.nan
    if not isinstance(value, str | bytes | complex) and not getattr(value, "ndim", 0):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise ResultsError(
        f"{name}={value!r:.60} is not one number, so nothing was stored. A score is a number, or "
        "None if it failed; log each fold in its own call. A setting goes in the learner's name "
        "or in tags=."
    )
