"""Effect sizes between two learners, or from summary figures."""

import math
from collections import Counter

import numpy as np

from resultsdb import stats
from resultsdb.analysis.two_learners.head_to_head import (
    HeadToHead,
    Pairing,
    coverage_notes,
    head_to_head,
    sign_note,
)
from resultsdb.analysis.wording import ahead, per_case_notes
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ranking.question import Question
from resultsdb.ranking.settings import Settings
from resultsdb.stats.effect_sizes import EffectSize
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.rows import Rows

_COLUMNS = ("effect", "value", "magnitude")
_UNDEFINED = EffectSize(None, None)


def effect_sizes(question: Question, names: tuple[str, str]) -> Rows:
    pair = head_to_head(question, names, "auto", "cases")
    tested = pair.tested
    by_cell = [_effects(pairing, question.settings) for pairing in tested]
    if not by_cell:
        raise ResultsError(f"There is no dataset on which both {pair.a} and {pair.b} have values.")
    rows = [
        (pairing.dataset, pairing.measure.name, name, *effect)
        for pairing, effects in zip(tested, by_cell, strict=True)
        for name, effect in effects.items()
    ]
    notes = [
        _conclusion(pair, tested, by_cell),
        f"{sign_note(pair)} Vargha-Delaney is then above 0.5.",
    ]
    if any(effects["cohens_d"].value is None for effects in by_cell):
        notes.append("d and g are undefined where a score failed or is infinite, or none varies.")
    if pair.across == "cases":
        notes += per_case_notes([pairing.measure for pairing in tested])
    else:
        notes.append(
            "Only rank_biserial pairs the values by dataset. The others take them as they are, "
            "and shrink as the datasets differ."
        )
    return Rows(("dataset", "measure", *_COLUMNS), rows, [], [*notes, *coverage_notes(pair)])


def _effects(pairing: Pairing, settings: Settings) -> dict[str, EffectSize]:
    (a, b), tolerance = pairing.values * pairing.sign, settings.tolerance
    paired = stats.rank_biserial(
        a, b, zeros=settings.zeros, tolerance=tolerance, relative=pairing.is_relative
    )
    unpaired = stats.cohens_d, stats.hedges_g, stats.cliffs_delta, stats.vargha_delaney
    return {
        **{effect.__name__: effect(a, b, tolerance=tolerance) for effect in unpaired},
        "rank_biserial": _UNDEFINED if (np.isnan(a) | np.isnan(b)).all() else paired,
    }


def _conclusion(
    pair: HeadToHead, tested: list[Pairing], by_cell: list[dict[str, EffectSize]]
) -> str:
    name, title = "cohens_d", "Cohen's d"
    if pair.across == "datasets":  # an unpaired effect would mostly show how the datasets differ
        name, title = "rank_biserial", "rank-biserial correlation"
    if any(effects[name].value is None for effects in by_cell):
        name, title = "cliffs_delta", "Cliff's delta"
    first = by_cell[0][name]
    if len(by_cell) > 1:
        counts = Counter(
            _in_words(effects[name], pairing.measure)
            for effects, pairing in zip(by_cell, tested, strict=True)
        )
        tally = listed((f"{words} in {count:,}" for words, count in counts.most_common()), most=13)
        return f"By {title}, of {len(by_cell):,} comparisons with {pair.b}, {pair.a} is {tally}."
    if first.magnitude == "negligible":
        verdict = f"{pair.a} and {pair.b} differ very little or not at all"
    else:
        verdict = f"{pair.a} is {ahead(tested[0].measure, float(first) > 0)} than {pair.b}"
    return (
        f"{verdict} in {tested[0].place}: a {first.magnitude} effect ({title} {first.value:.3g})."
    )


def _in_words(effect: EffectSize, measure: Measure) -> str:
    if effect.magnitude == "negligible":
        return "negligibly different"
    return f"{ahead(measure, float(effect) > 0)} with a {effect.magnitude} effect"


def from_summary(
    means: tuple[float, float], sds: tuple[float, float], sizes: tuple[int, int]
) -> Rows:
    (mean_a, mean_b), (sd_a, sd_b), (n_a, n_b) = means, sds, sizes
    if not all(map(math.isfinite, (mean_a, mean_b, sd_a, sd_b))) or min(sd_a, sd_b) < 0:
        raise ResultsError("--means must be finite, and --sds finite and at least 0.")
    figures = mean_a, sd_a, n_a, mean_b, sd_b, n_b
    d, g = stats.cohens_d_from_summary(*figures), stats.hedges_g_from_summary(*figures)
    conclusion = (
        "The effect size is undefined, since neither sample varies."
        if d.value is None
        else f"The first mean less the second is {d.value:.3g} pooled standard deviations: "
        f"a {d.magnitude} effect."
    )
    return Rows(_COLUMNS, [("cohens_d", *d), ("hedges_g", *g)], [], [conclusion])
