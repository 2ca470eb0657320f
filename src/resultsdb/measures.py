"""What a measure's name says about it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from shlex import quote
from typing import Literal

Direction = Literal["higher", "lower"]
Statistic = Literal["mean", "median", "pred25"]
Kind = Literal["quality", "cost", "training", "spread"]


@dataclass(frozen=True)
class MeasureSpec:
    direction: Direction | None = None
    """Which values are better. Never guessed: None until the catalogue or the user says."""
    statistic: Statistic = "mean"
    has_units: bool = False
    """Whether its size follows the dataset's scale, as RMSE does and accuracy does not."""
    kind: Kind = "quality"
    """Only `quality` is ranked by default."""


@dataclass(frozen=True)
class ErrorMeasure:
    """A measure that numeric predictions give."""

    spec: MeasureSpec
    tested_on: str
    """The measure whose per-case values it is tested on: itself, or one that it shares."""


ERROR_MEASURES = {
    "mar": ErrorMeasure(MeasureSpec("lower", has_units=True), "mar"),
    "mmre": ErrorMeasure(MeasureSpec("lower"), "mmre"),
    "mdmre": ErrorMeasure(MeasureSpec("lower", "median"), "mmre"),
    "pred25": ErrorMeasure(MeasureSpec("higher", "pred25"), "mmre"),
    "mmer": ErrorMeasure(MeasureSpec("lower"), "mmer"),
    "mbre": ErrorMeasure(MeasureSpec("lower"), "mbre"),
    "mibre": ErrorMeasure(MeasureSpec("lower"), "mibre"),
}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The catalogue. Names are in lower case without separators, so `log_loss` is `LogLoss`.
_SHARES_HIGHER = word_set("""
    accuracy acc balancedaccuracy balancedacc balacc bacc predictiveaccuracy percentcorrect
    categoricalaccuracy binaryaccuracy sparsecategoricalaccuracy topkaccuracy top1 top5
    auc auroc rocauc aucroc areaunderroc areaunderroccurve auprc aupr aucpr prauc areaunderprc
    averageprecision meanaverageprecision map f1 f2 fbeta fmeasure precision recall irprecision
    irrecall sensitivity specificity tpr tnr ppv npv truepositiverate truenegativerate gmean
    jaccard iou miou dice ndcg mrr hitrate successrate passrate winrate exactmatch bleu chrf meteor
    rouge rouge1 rouge2 rougel rougelsum ssim pred25 pred30 cindex prec
""")
_SHARES_LOWER = word_set("""
    errorrate misclassificationrate classificationerror percentincorrect zerooneloss hammingloss
    fpr fnr falsepositiverate falsenegativerate falsealarmrate wer cer eer ece classifce
""")
_HIGHER = word_set("""
    kappa cohenkappa cohenskappa kappastatistic mcc matthewscorrcoef matthewscorrelation r2
    rsquared adjustedr2 explainedvariance correlationcoefficient pearson pearsonr spearman
    spearmanr kendalltau ari adjustedrand nmi ami normalizedmutualinfo adjustedmutualinfo vmeasure
    homogeneity completeness silhouette psnr loglikelihood d2absoluteerror rsq
""")
_LOWER = word_set("""
    logloss nll crossentropy negativeloglikelihood brier brierloss brierscoreloss perplexity ppl
    mape smape wape wmape mdape mase rmsse msis nrmse nmse nmae nd wql msle rmsle rae rrse fid lpips
    meanabsolutepercentageerror meansquaredlogerror rootmeansquaredlogerror relativeabsoluteerror
    rootrelativesquarederror meanweightedsumquantileloss mre mmre mdmre mmer mbre mibre
""")
_LOWER_WITH_UNITS = word_set("""
    error err loss metricerror mse rmse mae medae mdae mar crps meansquarederror meansquareerror
    rootmeansquarederror rootmeansquareerror meanabsoluteerror medianabsoluteerror maxerror
    absoluteerror abserror squarederror pinballloss quantileloss meanpoissondeviance
    meangammadeviance regret
""")
_ERRORS = _SHARES_LOWER | _LOWER | _LOWER_WITH_UNITS
_CATALOGUE = _SHARES_HIGHER | _HIGHER | _ERRORS
_COSTS = word_set("""
    time times runtime walltime cputime fittime traintime testtime duration elapsed latency seconds
    secs memory mem ram flops gflops
""")
_SIZES = word_set("modelsize serializedmodelsize nparams numparams nparameters numparameters")
SPREADS = word_set("std stdev stddev sd se sem stderr var variance iqr ci ci95 deviation")
_TRAINING = word_set("train training")
# Words that say where or how a measure was taken, and leave its direction alone.
_QUALIFIERS = _TRAINING | word_set("""
    test testing val valid validation dev eval cv oof oob holdout metric metrics mean avg average
    median macro micro weighted unweighted samples binary ovr ovo score best final pct percent
    classif regr
""")
_DETAIL = re.compile(r"\[.*?\]|\(.*?\)|@\s*\w+|(?<![a-z])top[ _-]?\d+(?=[ _-]?acc)", re.I)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])")
_MINUS_SIGN = re.compile(r"(?<![^\s_/])[-−–](?=[^\W\d_])")
_MOST_WORDS = 12


def name_words(name: str) -> list[str]:
    """`testAUC` and `Test AUC` are both `["test", "auc"]`."""
    return [word.casefold() for word in _WORD_BREAK.split(name.replace("²", "2")) if word]


@lru_cache(maxsize=4096)
def describe(name: str) -> MeasureSpec:
    """What the catalogue knows of a name. An unknown one has no direction."""
    words = _measure_words(name)
    if len(words) > 1 and SPREADS & {words[0], words[-1]} and not _entry(words):
        return MeasureSpec(kind="spread")
    if name.casefold() in SPREADS or re.search(r"\((std|sd|se)\.?\)", name, re.I):
        return MeasureSpec(kind="spread")
    if _COSTS.intersection(words) or "".join(words) in _SIZES:
        if _CATALOGUE.intersection(words):  # Such as a time-dependent AUC.
            return MeasureSpec()
        is_rate = "per" in words
        direction: Direction | None = None if is_rate or "neg" in words else "lower"
        return MeasureSpec(direction, has_units=True, kind="cost")
    is_training = _TRAINING.intersection(name_words(name)) or words == ["metric", "error", "val"]
    kind: Kind = "training" if is_training else "quality"
    negated = "neg" in words
    entry = _negated_entry(words) if negated else _entry(words)
    if not entry:
        return MeasureSpec(kind=kind)
    higher = (entry in _HIGHER or entry in _SHARES_HIGHER) != negated
    return MeasureSpec(
        "higher" if higher else "lower", has_units=entry in _LOWER_WITH_UNITS, kind=kind
    )


def how_to_set_direction(measure: str) -> str:
    return f"`resultsdb measure {quote(measure)} --higher-is-better` or `--lower-is-better`"


def is_share(name: str) -> bool:
    """Whether people write the measure both as a fraction and as a percentage."""
    entry = _entry(_measure_words(name))
    return entry in _SHARES_HIGHER or entry in _SHARES_LOWER


def is_error(name: str) -> bool:
    """Whether it is an error or a loss, which scikit-learn's scorers give with its sign turned."""
    return _entry(_measure_words(name)) in _ERRORS


def may_be_residual(name: str) -> bool:
    """Whether it is plain `error`, which people also use for predicted less actual."""
    return _entry(_measure_words(name)) in ("error", "err")


def _measure_words(name: str) -> list[str]:
    return name_words(_MINUS_SIGN.sub(" neg ", _DETAIL.sub(" ", name)))


def _negated_entry(words: list[str]) -> str | None:
    """What `neg` turns the sign of. In `neg_recall` and `loss_neg` it may name a class instead."""
    at = words.index("neg")
    entry = _entry(words[at + 1 :]) if _QUALIFIERS.issuperset(words[:at]) else None
    return None if entry in _SHARES_HIGHER else entry


def _entry(words: list[str]) -> str | None:
    """The longest catalogue name that has only qualifiers around it."""
    if len(words) > _MOST_WORDS:
        return None
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            core = "".join(words[start : start + length])
            if core in _CATALOGUE and _QUALIFIERS.issuperset(
                words[:start] + words[start + length :]
            ):
                return core
    return None
