"""What case labels say about cross-validation."""

import re

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Ints, positions
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_FOLD = re.compile(r"(?:^|, )fold=([^,]*)")
_REPEATED = re.compile(r"(?:^|, )(?:repeat|seed)=")


class Folds:
    """The cases labelled like `repeat=2, fold=7`."""

    def __init__(self, store: Store, study: Study) -> None:
        cases = tables.cases
        query = sa.select(cases.c.id, cases.c.key).where(
            cases.c.study_id == study.id,
            cases.c.key.like("%fold=%"),
            cases.c.key.not_like("%instance=%"),
        )
        folds = {
            case: match[1]
            for case, label in store.rows(query)
            if _REPEATED.search(label) and (match := _FOLD.search(label))
        }
        self._case_ids = np.array(list(folds), np.int32)
        self._fold_codes = np.unique(list(folds.values()), return_inverse=True)[1]

    def count(self, case_ids: Ints) -> int:
        """The k of the k-fold cross-validation that gave these cases, repeated or not."""
        found = positions(self._case_ids, case_ids)
        if not len(found) or (found < 0).any():
            return len(case_ids)
        return len(np.unique(self._fold_codes[found]))
