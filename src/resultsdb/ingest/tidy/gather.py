"""Join what the tables of one call gave, check what only the whole can show, and make the batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import ERROR_MEASURES, OTHER_NAMES
from resultsdb.experiment.names import listed, matching, name_key, unmatched
from resultsdb.ingest.batch import (
    Batch,
    CaseTags,
    ClassPredictions,
    Info,
    Predictions,
    Scores,
    Source,
)
from resultsdb.ingest.doubt import FROM_PATH, Doubt
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.load.designs import merge_designs
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.categoricals import (
    encoded,
    names_of,
    renamed,
    stacked,
    text_of,
    to_labels,
)
from resultsdb.ingest.scales import check_scales, check_signs
from resultsdb.ingest.tidy.classes import check_actuals, check_predictions, class_scores
from resultsdb.ingest.tidy.curves import at_step
from resultsdb.ingest.tidy.duplicates import without_repeats
from resultsdb.ingest.tidy.info import INFO_COLUMNS
from resultsdb.ingest.tidy.melt import PREDICTION_KEY, SCORE_KEY, Kind
from resultsdb.ingest.tidy.spellings import respelling, variants, with_names_joined
from resultsdb.ingest.tidy.tables import Tidy
from resultsdb.ingest.vocabulary import TRAINING, class_key, is_summary_file, split_in

_SCORE_COLUMNS = [*SCORE_KEY, "value", "file", "column"]


class Call:
    """The tables of one call. Its frames count the files as `sources` does."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.sources: list[Source] = []
        self.plans: list[Plan] = []
        """One for each source. Files that were joined share theirs."""
        self.tables: list[Tidy] = []
        self.notes: list[str] = []
        self.repeated: set[int] = set()

    def add(self, tidy: Tidy, sources: Sequence[Source]) -> None:
        first = len(self.sources)

        def counted_on(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.assign(file=frame["file"] + first) if first else frame

        results = {kind: counted_on(frame) for kind, frame in tidy.results.items()}
        self.tables.append(replace(tidy, results=results, info=list(map(counted_on, tidy.info))))
        self.sources += sources
        self.plans += [tidy.plan for _ in sources]

    def frames(self, kind: Kind) -> list[pd.DataFrame]:
        return [tidy.results[kind] for tidy in self.tables if kind in tidy.results]

    @property
    def are_exports(self) -> bool:
        """An export holds its scores as its study had them: none is derived again or questioned."""
        return all(tidy.is_export for tidy in self.tables)


def gathered(call: Call) -> tuple[Batch, dict[Kind, pd.DataFrame]]:
    """A batch that lacks only its results, and their frames, in which no key repeats."""
    _settle_own_datasets(call)
    results: dict[Kind, pd.DataFrame] = {}
    scores, offered = call.frames("score"), [n for t in call.tables for n in t.plan.unwanted]
    if call.frames("prediction"):
        results["prediction"] = _distinct(call, stacked(call.frames("prediction")), PREDICTION_KEY)
        offered += [*ERROR_MEASURES, *OTHER_NAMES]
    if call.frames("class"):
        results["class"], derived = _classes(call)
        scores += [derived]
    scores = _at_step(call, _selected(scores, call.options.measure, offered))
    if scores:
        results["score"] = _distinct(call, stacked([f[_SCORE_COLUMNS] for f in scores]), SCORE_KEY)
    info = [frame for tidy in call.tables for frame in tidy.info if len(frame)]
    if not (results.keys() - {"class"} or (info and call.are_exports)):
        why = "".join(f" It was {n}." for n in call.sources[0].notes if n.startswith("skipped:"))
        raise ResultsError(f"{listed(s.name for s in call.sources)}: there are no scores.{why}")
    first, *others = (
        replace(source, is_repeated=file in call.repeated)
        for file, source in enumerate(call.sources)
    )
    batch = Batch([replace(first, notes=(*first.notes, *dict.fromkeys(call.notes))), *others])
    if info:
        batch.info = Info(**_arrays(stacked(info), INFO_COLUMNS))
    if len(call.tables) > 1:
        said = {id(tidy.plan): _described(Batch([]), [tidy]) for tidy in call.tables}
        batch.said = [said[id(plan)] for plan in call.plans]
    return _described(batch, call.tables), results


def _described(batch: Batch, tables: Sequence[Tidy]) -> Batch:
    for tidy in tables:
        batch.measures |= tidy.plan.measures
        _add_designs(batch, tidy)
    _add_tags(batch, tables)
    return batch


def completed(
    batch: Batch, results: dict[Kind, pd.DataFrame], options: ReadOptions, are_exports: bool
) -> Batch:
    """Each frame is given up as its arrays are made."""
    columns = [*PREDICTION_KEY, "actual", "predicted", "file"]
    if "prediction" in results:
        batch.predictions = Predictions(**_arrays(results.pop("prediction"), columns))
    if "class" in results:
        batch.class_predictions = ClassPredictions(**_arrays(results.pop("class"), columns))
    if "score" in results:
        batch.scores = Scores(**_arrays(results.pop("score"), [*SCORE_KEY, "value", "file"]))
    if batch.scores and not are_exports:
        if not options.trust_scales:
            check_scales(batch.scores)
        check_signs(batch.scores, options)
    return batch


def _arrays(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name in columns:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            arrays[name] = to_labels(text_of(frame, name))
        elif name == "file":
            arrays["source"] = frame[name].to_numpy(np.int32)
        else:
            arrays[name] = frame[name].to_numpy()
    return arrays


def _distinct(call: Call, typed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    return without_repeats(_joined(call, typed), typed, key, call.plans, call.repeated)


def _joined(call: Call, typed: pd.DataFrame) -> pd.DataFrame:
    for role in typed.columns.intersection(["learner", "dataset", "measure"]):
        if alike := [" = ".join(map(repr, names)) for names in variants(text_of(typed, role))]:
            call.notes.append(f"joined the spellings of a {role}: {listed(alike)}")
    return with_names_joined(typed)


def _classes(call: Call) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predicted classes, and the scores that they give."""
    parts, start = [pd.DataFrame({"entry": np.arange(0), "label": encoded([]), "chance": []})], 0
    for tidy in (tidy for tidy in call.tables if "class" in tidy.results):
        if tidy.chances is not None:
            parts.append(tidy.chances.assign(entry=tidy.chances["entry"] + start))
        start += len(tidy.results["class"])
    typed, chances = stacked(call.frames("class")), stacked(parts)
    frame = _joined(call, typed)
    # The actuals tell how a class is spelled, and whether `a` and `A` are two.
    respell, dataset = respelling(frame, "actual", class_key), text_of(frame, "dataset")
    entry = chances["entry"].to_numpy()
    chances = chances.assign(label=respell(dataset[entry], text_of(chances, "label")))
    classes = {name: respell(dataset, text_of(frame, name)) for name in ("actual", "predicted")}
    frame = frame.assign(**classes, entry=np.arange(start))
    frame = without_repeats(frame, typed, PREDICTION_KEY, call.plans, call.repeated)
    if len(frame) < start:
        entry = pd.Index(frame["entry"]).get_indexer(pd.Index(entry))
        chances = chances.assign(entry=entry)[entry >= 0]
    check_actuals(frame, call.plans)
    if not (call.options.trust_scales or call.are_exports):
        check_predictions(frame, chances, call.plans)
    scores = class_scores(frame, chances)
    exports = [tidy.plan for tidy in call.tables if tidy.is_export]
    of_exports = np.array([any(plan is export for export in exports) for plan in call.plans])
    return frame, scores[~of_exports[scores["file"]]]


def _selected(
    scores: list[pd.DataFrame], patterns: Sequence[str], offered: list[str]
) -> list[pd.DataFrame]:
    if patterns:
        read = [name for frame in scores for name in names_of(text_of(frame, "measure"))]
        names = list(dict.fromkeys(read + offered))
        if missing := unmatched(patterns, names):
            raise ResultsError(
                f"--measure {missing[0]!r} matches none of the measures read: {listed(names, 20)}."
            )
        scores = [frame[frame["measure"].isin(matching(patterns, names))] for frame in scores]
    return [frame for frame in scores if len(frame)]


def _at_step(call: Call, scores: list[pd.DataFrame]) -> list[pd.DataFrame]:
    curves = [frame for frame in scores if "step" in frame]
    if not call.options.step:
        return scores
    if not curves:
        call.notes.append("--step is not used, as no column counts steps or epochs")
        return scores
    picked = at_step(_joined(call, stacked(curves)), call.options.step, call.notes)
    return [*(frame for frame in scores if "step" not in frame), picked]


def _add_designs(batch: Batch, tidy: Tidy) -> None:
    """Tables of one dataset may differ in what a bare label is: by instance, and by seed."""
    batch.bare_parts |= tidy.bare_parts
    for key, new in tidy.designs.items():
        old = batch.designs.setdefault(key, new)
        if old == new:
            continue
        batch.designs[key] = replace(merge_designs(old, new, key), bare=old.bare or new.bare)
        if old.bare and new.bare and old.bare != new.bare and "score" in tidy.results:
            for measure in names_of(text_of(tidy.results["score"], "measure")):
                batch.bare_parts[key, name_key(measure)] = new.bare


def _add_tags(batch: Batch, tables: Sequence[Tidy]) -> None:
    """Where tables disagree, the first holds."""
    of_cases = []
    for tidy in tables:
        batch.tags = {**tidy.plan.tags, **batch.tags} if tidy.plan.tags else batch.tags
        batch.dataset_tags |= tidy.plan.dataset_tags
        for frame in tidy.tags:
            if "instance" in frame:
                of_cases.append(frame)
                continue
            tags = batch.tags if "learner" in frame else batch.dataset_tags
            for owner, key, value in frame.itertuples(index=False):
                tags.setdefault(owner, {}).setdefault(key, value)
    if sum(map(len, of_cases)):
        frame = stacked(of_cases)
        for name in "dataset", "key":
            text = text_of(frame, name)
            first = {name_key(spelling): spelling for spelling in reversed(names_of(text))}
            frame = frame.assign(
                **{name: renamed(text, [first[name_key(n)] for n in names_of(text)])}
            )
        frame = frame.drop_duplicates(["dataset", "instance", "key"])
        batch.case_tags = CaseTags(**_arrays(frame, list(frame.columns)))


# Files that name no dataset, and are taken for one each


def _settle_own_datasets(call: Call) -> None:
    """Files with no learner in common are more likely one a learner than one a dataset.

    Nor are `fold_1.csv` and `fold_2.csv` datasets, or `train.csv` and `test.csv`.
    """
    if len(call.sources) < 2 or not any(plan.is_own_dataset for plan in call.plans):
        return
    runs = _runs(call)
    is_own = np.array([plan.is_own_dataset for plan in call.plans])[runs["file"]]
    files: dict[str, int] = {}
    for file, name in runs.loc[is_own, ["file", "dataset"]].drop_duplicates().to_numpy():
        other = files.setdefault(name, file)
        if call.sources[other].checksum != call.sources[file].checksum:
            raise _unnamed_datasets(call, [other, file])
    for name in list(filter(is_summary_file, files)):
        others, learners = (
            runs[runs["file"] != files[name]],
            runs[runs["dataset"] == name]["learner"],
        )
        is_summary = others["dataset"].nunique() > 1 and learners.isin(others["learner"]).all()
        if is_summary and name not in set(others["dataset"]):
            _skip_summary(call, files.pop(name), name)
    if len(files) < 2:
        return
    theirs = runs[runs["file"].isin(files.values())]
    if theirs["learner"].is_unique or (
        theirs["file"].is_unique and theirs["learner"].nunique() > 1
    ):
        raise _unnamed_datasets(call, list(files.values()))
    splits = [file for name, file in files.items() if split_in(name)]
    if len(splits) > 1:
        raise _unnamed_datasets(call, splits)
    for name in TRAINING.intersection(files):
        raise ResultsError(
            f"{call.sources[files[name]].name} seems to hold results on the training set, which "
            "is no dataset of its own. Leave it out, or pass --path-pattern '{dataset}'."
        )


def _runs(call: Call) -> pd.DataFrame:
    """The keys of the learners and datasets that each file has."""
    frames = (frame for tidy in call.tables for frame in tidy.results.values())
    runs = stacked([frame[["file", "learner", "dataset"]].drop_duplicates() for frame in frames])
    keys = {role: list(map(name_key, runs[role])) for role in ("learner", "dataset")}
    return (
        pd.DataFrame({"file": runs["file"].to_numpy(), **keys}, dtype=object)
        .drop_duplicates()
        .astype({"file": int})
    )


def _skip_summary(call: Call, file: int, name: str) -> None:
    """`summary.csv` is no dataset where other files give its learners on several."""
    note = "skipped: it sums up the other files; if it is a dataset, ingest it alone"
    call.sources[file] = replace(call.sources[file], notes=(note,), plan=())
    for tidy in (tidy for tidy in call.tables if tidy.plan is call.plans[file]):
        if "score" in tidy.results:
            tidy.results["score"] = tidy.results["score"].query(f"file != {file}")
        tidy.info = [frame[frame["file"] != file] for frame in tidy.info]
        tidy.tags = [f for f in tidy.tags if "dataset" not in f] + [
            f[f["dataset"].map(name_key) != name] for f in tidy.tags if "dataset" in f
        ]
        tidy.designs.pop(name, None)


def _unnamed_datasets(call: Call, files: Sequence[int]) -> Doubt:
    one, other = (call.sources[file].name for file in files[:2])
    return Doubt(
        f"{one} and {other} do not name their dataset, and may be parts of one.",
        [{FROM_PATH: "dataset"}],
        "If they share one, pass --as-dataset NAME; if not, --dataset-column, or --path-pattern "
        "with {dataset}.",
    )
