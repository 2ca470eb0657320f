"""Batches as dictionaries, for comparing."""

import math
import re
import shlex
from pathlib import Path

import pytest

from resultsdb.errors import ResultsError
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.pipeline import read

FIXTURES = Path(__file__).parent / "fixtures"


def batch_of(*inputs, **options):
    return read(inputs, ReadOptions(**options))


def spelled(labels):
    return [labels.names[code] for code in labels.codes]


def _keyed(keys, values):
    found = dict(zip(zip(*map(spelled, keys), strict=True), values, strict=True))
    assert len(found) == len(values), "a key repeats"
    for labels in keys:
        assert len(set(labels.codes.tolist())) == len(labels.names), "a name is unused"
    return found


def _values(array):
    return [None if math.isnan(value) else value for value in array.tolist()]


def scores_of(*inputs, **options):
    """By learner, dataset, case and measure. A failed score is None."""
    s = batch_of(*inputs, **options).scores
    return _keyed([s.learner, s.dataset, s.case, s.measure], _values(s.value))


def predictions_of(*inputs, **options):
    """(actual, predicted) by learner, dataset, split and instance."""
    p = batch_of(*inputs, **options).predictions
    pairs = list(zip(_values(p.actual), _values(p.predicted), strict=True))
    return _keyed([p.learner, p.dataset, p.split, p.instance], pairs)


def measures_of(*inputs, **options):
    return batch_of(*inputs, **options).scores.measure.names


def advice_for(*inputs, **options):
    """The options of each command that the refusal prints, best first."""
    with pytest.raises(ResultsError) as refusal:
        batch_of(*inputs, **options)
    return advised_options(refusal.value)


def advised_options(refusal):
    return list(map(options_in, re.findall(r"^  resultsdb ingest .*", str(refusal), re.M)))


def options_in(line):
    words, options = shlex.split(line), {}
    for word, value in zip(words, [*words[1:], ""], strict=True):
        if word.startswith("--"):
            kind = ReadOptions.parameters[name := word[2:].replace("-", "_")]
            value = True if kind.item is bool else int(value) if kind.item is int else value
            options[name] = [*options.get(name, []), value] if kind.repeats else value
    return options
