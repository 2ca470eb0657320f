"""All that one table gives: its results, and what it says about them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from resultsdb.experiment.design import Design, Part
from resultsdb.experiment.names import name_key
from resultsdb.ingest.cases import bare_part
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.row_names import row_names
from resultsdb.ingest.infer.units import what_repeats_are, with_groups
from resultsdb.ingest.read.categoricals import n_distinct, names_of, text_of
from resultsdb.ingest.read.numerals import plain_floats
from resultsdb.ingest.tidy.info import info_rows
from resultsdb.ingest.tidy.melt import Kind, Melted, chances, header_parts
from resultsdb.ingest.tidy.tags import tag_rows


@dataclass
class Tidy:
    """Its frames count the files of its table from 0."""

    plan: Plan
    results: dict[Kind, pd.DataFrame] = field(default_factory=dict)
    chances: pd.DataFrame | None = None
    """The probabilities of the predicted classes."""
    info: list[pd.DataFrame] = field(default_factory=list)
    tags: list[pd.DataFrame] = field(default_factory=list)
    """Each has `key`, `value`, and a `learner`, a `dataset`, or a `dataset` and an `instance`."""
    designs: dict[str, Design] = field(default_factory=dict)
    bare_parts: dict[tuple[str, str], Part | None] = field(default_factory=dict)
    is_export: bool = False


def tidied(melted: Melted) -> Tidy:
    plan = melted.plan
    if plan.reads_nothing:
        return Tidy(plan)
    return Tidy(
        plan,
        {melted.kind: melted.frame},
        chances(plan) if plan.of("probability") else None,
        list(info_rows(melted)),
        [
            *tag_rows(plan, "learner tag"),
            *tag_rows(plan, "dataset tag"),
            *tag_rows(plan, "case tag"),
        ],
        _designs(melted),
    )


def _designs(melted: Melted) -> dict[str, Design]:
    plan, frame = melted.plan, melted.frame
    parts = {part: names_of(labels) for part, labels in melted.parts.items()}
    for part, labels in header_parts(plan, plan.of("score")[:1]).items():
        parts[f"inner {part}" if part in parts else part] = names_of(labels)
    design = replace(plan.design, bare=plan.design.bare or bare_part(parts))
    if melted.kind != "score":
        on_splits = melted.kind == "class" and names_of(text_of(frame, "split")) != [""]
        bare = design.bare if on_splits else "instance"
        design = replace(design, bare=bare, by_order=on_splits and not plan.of("instance"))
    if _are_repeats(melted) and not design.repeats_are:
        examples = [labels[0] for labels in parts.values()]
        design = replace(design, repeats_are=what_repeats_are(plan, examples))
    design = with_groups(design, plan)
    ratios = _size_ratios(plan) if parts.keys() & {"fold", "repeat"} else {}
    return {
        name_key(name): replace(design, test_train_ratio=ratios[name]) if name in ratios else design
        for name in names_of(text_of(frame, "dataset"))
    }


def _are_repeats(melted: Melted) -> bool:
    """Splits that predict each instance once are folds, whatever their header."""
    if melted.kind != "class":
        return melted.kind == "score"
    return bool(
        n_distinct([text_of(melted.frame, key) for key in ("learner", "dataset", "instance")])
        < len(melted.frame)
    )


def _size_ratios(plan: Plan) -> dict[str, float]:
    """Test size over training size, summed over a dataset's rows as Weka does."""
    columns = list(filter(None, map(plan.column, plan.sizes or ())))
    dataset = row_names(plan, "dataset") if len(columns) == 2 else None
    if dataset is None or plan.design.test_train_ratio:
        return {}
    train, test = (plain_floats(names_of(t))[t.codes] for t in map(plan.table.text, columns))
    sizes = pd.DataFrame({"dataset": dataset, "train": train, "test": test})
    known = sizes[(train > 0) & (test > 0) & np.isfinite(train + test)]
    totals = known.groupby("dataset", observed=True).sum()
    ratios = totals["test"] / totals["train"]
    return {str(name): round(ratio, 12) for name, ratio in ratios.items()}
