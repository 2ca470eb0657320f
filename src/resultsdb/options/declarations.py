"""Every option, once: its name, type, default and help.

The command line's flags, the keywords of `Database`, their help and their checks all come from
here. `Names` makes an option repeatable, and a Literal gives choices.
"""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from typing import Annotated, Literal, TypedDict

from resultsdb.experiment.design import CasesAre
from resultsdb.options.parameters import Option
from resultsdb.stats.settings import (
    DEFAULT_TOLERANCE,
    AggregateName,
    Alternative,
    Correction,
    TestOption,
    Zeros,
)

Names = str | Iterable[str]
Across = Literal["cases", "datasets"]
Missing = Literal["lose", "skip", "common"]
DecideBy = Literal["statistic", "ranks"]
BoxesBy = Literal["learner", "dataset"]
PostHocTest = Literal["signed-rank", "nemenyi"]
Task = Literal["regression", "classification"]
Layout = Literal["measures", "learners", "datasets", "cases"]
UnlikeTasks = Literal["separate", "pair"]
DecimalMark = Literal["point", "comma"]
ReportFormat = Literal["html", "latex"]


class StudyOption(TypedDict, total=False):
    study: Annotated[
        str | None, Option("The study, if not RESULTSDB_STUDY or the only one.", "NAME")
    ]


class OutputOptions(TypedDict, total=False):
    force: Annotated[bool, Option("Replace a file even if it was edited, or is not resultsdb's.")]


# Selecting results, and ranking them

_selecting = partial(Option, metavar="NAME", group="Selecting")
_ranking = partial(Option, group="Ranking")

_Alpha = Annotated[float, _ranking("The significance level.", default=0.05)]
_Missing = Annotated[
    Missing,
    _ranking("Whether a missing result loses, is skipped, or takes its cell out.", default="lose"),
]
_Tolerance = Annotated[
    float,
    _ranking("Values this close, relative to their size, are equal.", default=DEFAULT_TOLERANCE),
]
_Test = Annotated[
    TestOption,
    _ranking("The test of each pair. With auto, each dataset's design chooses.", default="auto"),
]
_Zeros = Annotated[Zeros, _ranking("What signed ranks do with equal cases.", default="drop")]
_DecideBy = Annotated[
    DecideBy, _ranking("What picks the winner of a significant test.", default="statistic")
]
_TestTrainRatio = Annotated[
    float | None,
    _ranking("Test size over training size, for corrected-t, if not 1 / (folds - 1).", "R"),
]


def _tagged(things: str) -> Option:
    return _selecting(f"Only {things} with this tag, or with != the others.", metavar="KEY=VALUE")


class SelectionOptions(TypedDict, total=False):
    measure: Annotated[Names, _selecting("Only this measure, by its name or a glob.")]
    dataset: Annotated[Names, _selecting("Only this dataset, by its name or a glob.")]
    learner: Annotated[Names, _selecting("Only this learner, by its name or a glob.")]
    without_dataset: Annotated[Names, _selecting("Not this dataset, by its name or a glob.")]
    without_learner: Annotated[Names, _selecting("Not this learner, by its name or a glob.")]
    tag: Annotated[Names, _tagged("learners")]
    dataset_tag: Annotated[Names, _tagged("datasets")]
    case_tag: Annotated[Names, _tagged("instances")]


class AlphaOption(TypedDict, total=False):
    alpha: _Alpha


class PairingOptions(TypedDict, total=False):
    across: Annotated[
        Across | None, _ranking("What to pair on. It is cases wherever there are enough.")
    ]
    missing: _Missing
    tolerance: _Tolerance


class RankingOptions(AlphaOption, PairingOptions, total=False):
    test: _Test
    zeros: _Zeros
    correction: Annotated[
        Correction, _ranking("How to adjust the p-values within each cell.", default="none")
    ]
    decide_by: _DecideBy
    min_effect: Annotated[
        float,
        _ranking(
            "A win with a smaller rank-biserial effect is a tie.", default=0.0, least=0, most=1
        ),
    ]
    baseline: Annotated[str | None, _ranking("Compare each learner with this one only.", "LEARNER")]
    test_train_ratio: _TestTrainRatio


_scoring = partial(Option, group="Scoring")


class ScoringOptions(TypedDict, total=False):
    aggregate: Annotated[
        AggregateName | None,
        _scoring("The score, if not the mean of a bounded measure, or any other's win rate."),
    ]
    normalize: Annotated[bool, _scoring("Scale each dataset from its worst (0) to its best (1).")]
    weight_by: Annotated[
        str | None, _scoring("Give each value of this tag of datasets the same weight.", "TAG")
    ]
    resamples: Annotated[int, _scoring("How many draws make an interval.", default=1000, least=100)]
    seed: Annotated[int, _scoring("The same seed gives the same result.", default=0, least=0)]


class StoredOptions(SelectionOptions, RankingOptions, ScoringOptions, total=False):
    """What a saved analysis keeps. These are the fields of `Settings`."""

    keeps_scores: Annotated[bool, Option("Whether it has rows in the view learner_scores.")]


class SelectingOptions(StudyOption, SelectionOptions, total=False):
    """What every verb takes that looks at a part of a study."""

    analysis: Annotated[str | None, _selecting("Start from this saved analysis.")]


class QuestionOptions(SelectingOptions, RankingOptions, total=False):
    """What every verb takes that needs a ranking."""


# Reading files

_reading = partial(Option, group="Reading files")


def _column(holds: str) -> Option:
    return _reading(f"The column that holds {holds}.", "COLUMN")


def _name(role: str) -> Option:
    return _reading(f"The {role}, for files that do not say.", "NAME")


_designing = partial(Option, group="The experiment's design")


class CaseOptions(TypedDict, total=False):
    cases_are: Annotated[CasesAre | None, _designing("What the cases are, which picks the test.")]
    folds: Annotated[
        int | None, _designing("How many splits make one repeat of cross-validation.", "K", least=2)
    ]


class RatioOption(TypedDict, total=False):
    test_train_ratio: Annotated[
        float | None, _designing("The size of a test set over that of a training set.", "R")
    ]


HigherIsBetter = Annotated[Names, _reading("A measure whose higher values are better.", "MEASURE")]
LowerIsBetter = Annotated[Names, _reading("A measure whose lower values are better.", "MEASURE")]
TrustScales = Annotated[
    bool, _reading("Accept rows and columns that may be no results, as they are.")
]


class ReadingOptions(CaseOptions, total=False):
    count_from: Annotated[
        Names, _designing("Renumber each learner's folds from 0 or 1, as in fold=0.", "PART=N")
    ]
    learner_column: Annotated[Names, _column("the learner, or a part of its name")]
    dataset_column: Annotated[Names, _column("the dataset, or a part of its name")]
    case_column: Annotated[Names, _column("the fold, repeat or seed")]
    measure_column: Annotated[str | None, _column("the measure's name")]
    value_column: Annotated[str | None, _column("the score")]
    instance_column: Annotated[Names, _column("a prediction's instance")]
    actual_column: Annotated[str | None, _column("the true value")]
    predicted_column: Annotated[str | None, _column("the predicted value")]
    ignore_column: Annotated[
        Names, _reading("A column to leave out, by its header, its position or a glob.", "COLUMN")
    ]
    where: Annotated[
        Names, _reading("Read only the rows with this value, or with != another.", "COLUMN=VALUE")
    ]
    info_column: Annotated[Names, _column("a fact to keep as info, such as a commit")]
    tag_column: Annotated[Names, _column("a tag of the learner, the dataset or the instance")]
    cluster_column: Annotated[str | None, _column("what instances belong to, such as a patient")]
    time_column: Annotated[str | None, _column("the time of each instance")]
    step: Annotated[
        str | int | None,
        _reading("The step or epoch of learning curves at which to compare runs.", "final|last|N"),
    ]
    as_learner: Annotated[str | None, _name("learner")]
    as_dataset: Annotated[str | None, _name("dataset")]
    as_measure: Annotated[str | None, _name("measure")]
    path_pattern: Annotated[
        str | None,
        _reading(
            "Take names from the path, with {learner}, {dataset}, {measure}, {case} and *.",
            "PATTERN",
        ),
    ]
    higher_is_better: HigherIsBetter
    lower_is_better: LowerIsBetter
    task: Annotated[Task | None, _reading("What predictions are for.")]
    case_by_order: Annotated[bool, _reading("Pair rows by their order, not by a label.")]
    layout: Annotated[Layout | None, _reading("What the columns of numbers are.")]
    sheet: Annotated[
        Names,
        _reading("A sheet, or a document's table, by its name, a glob or its number.", "NAME"),
    ]
    decimal: Annotated[DecimalMark | None, _reading("The decimal mark, where 1,234 is unclear.")]
    unlike_tasks: Annotated[
        UnlikeTasks | None, _reading("Where logs define one task in two ways, as by its version.")
    ]
    trust_scales: TrustScales


class FileOptions(ReadingOptions, RatioOption, total=False):
    """The fields of `ReadOptions`. A verb that ranks files has the extra ones from the ranking."""

    measure: Annotated[Names, _reading("Keep only this measure.", "NAME")]
    info: Annotated[
        Names | Mapping[str, object],
        _reading("A fact to keep with these runs, such as a commit.", "KEY=VALUE"),
    ]


# Storing and tidying


class IngestOptions(StudyOption, FileOptions, total=False):
    replace: Annotated[bool, Option("Overwrite stored scores and tags that differ.")]
    replace_runs: Annotated[bool, Option("Overwrite too, and drop those runs' other cases.")]
    submission: Annotated[
        bool, Option("Store only new learners with just the study's datasets, cases and measures.")
    ]
    dry_run: Annotated[bool, Option("Say what would happen, and store nothing.")]
    no_refresh: Annotated[bool, Option("Leave ranking until it is asked for.")]


class DesignOptions(StudyOption, CaseOptions, RatioOption, total=False):
    dataset: Annotated[
        Names, Option("Only this dataset, by its name or a glob.", "NAME", narrows=True)
    ]
    cluster: Annotated[
        str | None, _designing("The tag of instances that belong together, or none.", "TAG")
    ]
    reset: Annotated[bool, _designing("First forget what was said, and go by the cases' labels.")]


class MeasureOptions(StudyOption, total=False):
    higher_is_better: Annotated[bool, Option("Higher values are better, as for accuracy.")]
    lower_is_better: Annotated[bool, Option("Lower values are better, as for error.")]
    statistic: Annotated[Literal["mean", "median"] | None, Option("What sums up a run's scores.")]


class RefreshOptions(StudyOption, total=False):
    scheduler: Annotated[str | None, Option("Run the tests on this Dask cluster.", "ADDRESS")]
    from_scratch: Annotated[bool, Option("Discard the cached tests first.")]


class ExportOptions(StudyOption, OutputOptions, total=False):
    pass


_removing = partial(Option, metavar="NAME", narrows=True)


class RemoveOptions(StudyOption, total=False):
    learner: Annotated[Names, _removing("This learner's results, by its name or a glob.")]
    dataset: Annotated[Names, _removing("The results on this dataset, by its name or a glob.")]
    measure: Annotated[Names, _removing("This measure's scores, by its name or a glob.")]
    ingest: Annotated[
        int | Iterable[int], _removing("What came from this one of `list ingests`.", metavar="ID")
    ]
    analysis: Annotated[Names, _removing("A saved analysis.")]
    yes: Annotated[bool, Option("Remove it without asking.", short="-y")]


# Rankings, figures and reports

_Top = Annotated[int | None, Option("Show only the first N of the ranking.", "N", least=1)]
_Seed = Annotated[int, Option("The same seed gives the same result.", default=0, least=0)]


class LeaderboardOptions(QuestionOptions, ReadingOptions, total=False):
    top: _Top
    save_as: Annotated[
        str | None, Option("Keep these settings, and their ranking in the views.", "NAME")
    ]
    by: Annotated[
        str | None,
        Option(
            "A board for each value of a tag of datasets or instances. Or rank the values of a "
            "tag of learners, or the datasets.",
            "TAG|dataset",
        ),
    ]
    since: Annotated[
        str | int | date | None,
        Option("Show who is new and who has moved since then.", "DATE|INGEST_ID"),
    ]


class PlotOptions(QuestionOptions, OutputOptions, total=False):
    top: _Top
    by: Annotated[BoxesBy | None, Option("For box: what a box stands for, if not a learner.")]
    post_hoc: Annotated[
        PostHocTest | None, Option("For cd: the test, if not signed-rank with Holm's correction.")
    ]
    cost: Annotated[str | None, Option("For tradeoff: the cost, if there are several.", "MEASURE")]
    aggregate: Annotated[AggregateName | None, Option("For scores and tradeoff: as in `scores`.")]
    normalize: Annotated[bool, Option("For scores, profile and tradeoff: as in `scores`.")]
    resamples: Annotated[int | None, Option("How many draws make an interval.", least=100)]
    seed: Annotated[int | None, Option("The seed of the draws, if not 0.", least=0)]
    no_caption: Annotated[bool, Option("Leave the caption out of the image, and print it.")]


class ScoreTableOptions(ReadingOptions, total=False):
    top: _Top
    decimals: Annotated[
        int | None,
        Option("A score's decimals, if not those that suit each dataset.", "N", least=0, most=17),
    ]


class TableOptions(QuestionOptions, ScoreTableOptions, total=False):
    pass


class ReportOptions(
    StudyOption,
    SelectionOptions,
    RankingOptions,
    ScoringOptions,
    ScoreTableOptions,
    OutputOptions,
    total=False,
):
    analysis: Annotated[Names, _selecting("A board that starts from this saved analysis.")]
    by: Annotated[str | None, Option("Also a board for each value of this tag.", "TAG")]
    format: Annotated[ReportFormat, Option("One page, or a folder for a paper.", default="html")]
    title: Annotated[str | None, Option("The report's heading.")]


# Scores, and tuned comparisons


class ScoresOptions(SelectingOptions, ScoringOptions, ReadingOptions, total=False):
    missing: _Missing
    tolerance: _Tolerance
    baseline: Annotated[str | None, _ranking("What a skill score is relative to.", "LEARNER")]
    top: _Top
    by: Annotated[
        str | None, Option("A board for each value of this tag of datasets or instances.", "TAG")
    ]
    save_as: Annotated[
        str | None, Option("Keep these settings, and the scores in learner_scores.", "NAME")
    ]


class CompareOptions(QuestionOptions, total=False):
    correct_over: Annotated[
        Literal["pairs", "cells"],
        Option(
            "What --correction is for: the pairs in each cell, or this pair's cells (by Holm's "
            "method, if no other is named).",
            default="pairs",
        ),
    ]
    margin: Annotated[
        float | None,
        Option("Say whether A is equivalent to B, or no worse, within this difference.", least=0),
    ]


class GateOptions(SelectingOptions, AlphaOption, ReadingOptions, total=False):
    margin: Annotated[
        float,
        Option("A loss of up to this much, in the measure's units, passes.", default=0.0, least=0),
    ]
    prove: Annotated[bool, Option("Pass only if every interval shows NEW within the margin.")]
    test: _Test
    tolerance: _Tolerance


class SelectOptions(SelectingOptions, total=False):
    no_refresh: Annotated[bool, Option("Leave ranking until it is asked for.")]


# Statistical tests

_size = partial(Option, least=1, most=10**9)
_NoTieCorrection = Annotated[bool, Option("Ignore ties in the variance, as textbooks do.")]


class RankTestOptions(SelectingOptions, AlphaOption, PairingOptions, total=False):
    decide_by: _DecideBy
    alternative: Annotated[
        Alternative,
        Option("One tail tests whether A's measure is greater, or less.", default="two-sided"),
    ]
    explain: Annotated[bool, Option("Show the worked table of ranks.")]


class SignedRankOptions(RankTestOptions, total=False):
    zeros: _Zeros
    n: Annotated[int | None, _size("Show critical values for N differences instead.", "N")]


class RankSumOptions(RankTestOptions, total=False):
    no_tie_correction: _NoTieCorrection
    sizes: Annotated[
        tuple[int, int] | None, _size("Show critical values for these sizes instead.", "N N")
    ]


class EffectSizeOptions(SelectingOptions, PairingOptions, total=False):
    zeros: _Zeros
    means: Annotated[tuple[float, float] | None, Option("Two means, in place of learners.", "A B")]
    sds: Annotated[tuple[float, float] | None, Option("Their sample standard deviations.", "A B")]
    sizes: Annotated[tuple[int, int] | None, _size("Their sample sizes.", "A B")]


class AnovaOptions(SelectingOptions, AlphaOption, total=False):
    missing: _Missing
    by: Annotated[
        Names, Option("learner, dataset or a tag, if not whichever of them vary.", "FACTOR")
    ]
    show: Annotated[
        Literal["table", "tukey", "means"],
        Option("The ANOVA table, Tukey's HSD for each pair, or the means.", default="table"),
    ]


class FriedmanOptions(SelectingOptions, AlphaOption, PairingOptions, total=False):
    zeros: _Zeros
    baseline: Annotated[str | None, _ranking("The control for Bonferroni-Dunn.", "LEARNER")]
    show: Annotated[
        Literal["ranks", "test", "pairs", "groups"],
        Option("Mean ranks, the test, all pairs, or groups that are alike.", default="ranks"),
    ]
    correction: Annotated[
        Correction, Option("How to adjust the pairwise signed-rank tests.", default="holm")
    ]
    no_tie_correction: _NoTieCorrection


class BayesOptions(SelectingOptions, AlphaOption, PairingOptions, total=False):
    test_train_ratio: _TestTrainRatio
    rope: Annotated[
        float, Option("The largest difference that does not matter in practice.", default=0.0)
    ]
    test: Annotated[
        Literal["correlated-t", "signed-rank"] | None,
        Option("The test, if not correlated-t on one dataset and signed-rank across several."),
    ]
    samples: Annotated[int, Option("Draws from the signed-rank posterior.", default=50_000)]
    seed: _Seed


class StabilityOptions(QuestionOptions, total=False):
    resamples: Annotated[
        int, Option("How often to draw the datasets or cases anew.", default=2000, least=1)
    ]
    seed: _Seed
    show: Annotated[
        Literal["ranks", "measures"],
        Option("Each learner's ranks, or how well each pair of measures agrees.", default="ranks"),
    ]
    top: _Top


class DuplicatesOptions(SelectingOptions, total=False):
    tolerance: _Tolerance
