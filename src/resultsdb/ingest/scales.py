"""Catch scores that would be ranked wrongly: fractions among percentages, and negated errors."""

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_error, is_share, may_be_residual
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Labels, Scores
from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.labels import groups, name_at
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.vocabulary import is_generic_measure

# A weak learner may truly score under 1%, so the gap must be of the order of 100 to count.
_SUSPECT_RATIO = 20
_MARKS = (-1, -99, -999, -9999)  # what scripts write for a run that failed


def may_be_percent(measure: str) -> bool:
    return is_share(measure) or is_generic_measure(measure)


def check_signs(scores: Scores, options: ReadOptions) -> None:
    """Refuse negated and signed errors, by which the worst learner would come first."""
    for code, measure in enumerate(scores.measure.names):
        is_ranked = is_error(measure) and describe(measure).kind == "quality"
        if not is_ranked or name_key(measure) in map(name_key, options.directed):
            continue
        of_measure = scores.measure.codes == code
        if not (negative := of_measure & (scores.value < 0)).any():
            continue
        who, below = scores.learner.codes, scores.value[negative]
        negative &= ~np.isin(who, who[of_measure & (scores.value > 0)])
        if negative.any():
            row = int(np.argmax(negative))
            remedies: list[Remedy] = [{"lower_is_better": [*options.lower_is_better, measure]}]
            negated = "turn its signs back"
            if not (of_measure & (scores.value > 0)).any():
                remedies.insert(0, {"higher_is_better": [*options.higher_is_better, measure]})
                negated = f"pass --higher-is-better {measure!r}"
            raise Doubt(
                f"{measure!r} is an error, but {name_at(scores.learner, row)!r} has "
                f"{scores.value[row]:g} and nothing above 0. If it was negated, as scikit-learn "
                f"does, {negated}. Only if -2 is truly better than -1, pass "
                f"--lower-is-better {measure!r}.",
                remedies,
            )
        if (below == below[0]).all() and below[0] in _MARKS and not may_be_residual(measure):
            raise ResultsError(
                f"{measure!r} is an error, and its one value below 0 is {below[0]:g}, which would "
                "win. If that marks a failed run, leave those cells empty. Only if it is a true "
                f"score, pass --lower-is-better {measure!r}."
            )
        if may_be_residual(measure):
            raise ResultsError(
                f"{measure!r} has both signs, so predicting too low would win. Give its absolute "
                "values, or the actual and predicted values. Only if -2 is truly better than 0, "
                f"pass --lower-is-better {measure!r}."
            )


def check_scales(scores: Scores) -> None:
    """Refuse a learner that is within 0 to 1 on most datasets where another is in percent."""
    for code, measure in enumerate(scores.measure.names):
        if not may_be_percent(measure):
            continue
        is_positive = (scores.measure.codes == code) & (scores.value > 0)
        above_one = scores.value > 1
        if not (is_positive & above_one).any() or not (is_positive & ~above_one).any():
            continue
        learner, dataset = (
            Labels(labels.names, labels.codes[is_positive])
            for labels in (scores.learner, scores.dataset)
        )
        run, examples = groups([learner, dataset])
        highest = np.zeros(len(examples))
        np.maximum.at(highest, run, scores.value[is_positive])
        if highest.max() > 100:
            continue
        who, on = learner.codes[examples], dataset.codes[examples]
        best = np.zeros(len(dataset.names))
        np.maximum.at(best, on, highest)
        in_percent = best[on] > 1
        suspect = in_percent & (highest <= 1) & (best[on] > _SUSPECT_RATIO * highest)
        mostly = 2 * np.bincount(who, suspect) >= np.bincount(who, in_percent)
        suspect &= mostly[who]
        if suspect.any():
            low = int(np.argmax(suspect))
            high = int(np.argmax(np.where(on == on[low], highest, 0)))
            raise ResultsError(
                f"{measure!r} mixes fractions with percentages: on "
                f"{name_at(dataset, examples[low])!r}, {name_at(learner, examples[low])!r} has "
                f"{highest[low]:g} and {name_at(learner, examples[high])!r} has {highest[high]:g}. "
                "Put them on one scale (91.2% is read as 0.912), or pass --trust-scales if they "
                "already are."
            )
