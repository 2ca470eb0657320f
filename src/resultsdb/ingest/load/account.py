"""Telling the user what was read and what became of it."""

from collections.abc import Iterator

import numpy as np

from resultsdb.experiment.measures import how_to_set_direction
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Batch, ClassPredictions, Predictions, Scores
from resultsdb.ingest.load.intake import Changes
from resultsdb.ingest.load.load import Loaded
from resultsdb.ingest.load.merge import Mode

_KINDS_OF_FILE_SHOWN = 5


def what_was_read(batch: Batch) -> list[str]:
    lines = list(_sources(batch))
    parts = {
        "score": batch.scores,
        "prediction": batch.predictions,
        "predicted class": batch.class_predictions,
    }
    for noun, part in parts.items():
        if part:
            lines.append(_contents(noun, part))
    return lines


def what_was_stored(loaded: Loaded, mode: Mode, destination: str | None) -> list[str]:
    """`destination` is None where nothing is kept."""
    lines = []
    if loaded.variants:
        lines.append(f"Named by their settings, beside the stored runs: {listed(loaded.variants)}.")
    lines += _directions(loaded)
    if loaded.zero_actuals:
        cases = counted(loaded.zero_actuals, "case")
        lines.append(f"Left out of the ratio measures: {cases} whose actual is 0.")
    if loaded.kept_tags:
        first, others = loaded.kept_tags[0], len(loaded.kept_tags) - 1
        more = f", and {others:,} more" if others else ""
        lines.append(f"Kept the stored tags that differ: {first}{more}. --replace overwrites them.")
    if destination:
        for noun, changes in loaded.changes.items():
            lines += _changes(noun, changes, mode, destination)
        if loaded.case_tags:
            count = counted(loaded.case_tags.new + loaded.case_tags.overwritten, "new row")
            lines.append(f"Tags of instances: {count} of the view case_tags.")
        if loaded.info:
            lines.append(f"Info: {counted(loaded.info.new, 'new row')} of the view run_info.")
    return lines


def _sources(batch: Batch) -> Iterator[str]:
    """Files that were read alike are told of together."""
    alike: dict[tuple[str, tuple[str, ...]], list[tuple[str, int]]] = {}
    for source in batch.sources:
        notes = source.notes + source.plan
        alike.setdefault((source.layout, notes), []).append((source.name, source.rows))
    for (layout, notes), files in list(alike.items())[:_KINDS_OF_FILE_SHOWN]:
        names = files[0][0] + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
        yield f"Read {names}: {counted(sum(rows for _, rows in files), 'row')}, {layout}."
        yield from (f"  {note}" for note in notes)
    if rest := sum(map(len, list(alike.values())[_KINDS_OF_FILE_SHOWN:])):
        yield f"Read {counted(rest, 'other file')}."


def _contents(noun: str, part: Scores | Predictions | ClassPredictions) -> str:
    if isinstance(part, Scores):
        failed = np.isnan(part.value)
    elif isinstance(part, Predictions):
        failed = np.isnan(part.predicted)
    else:
        failed = np.array([not name for name in part.predicted.names])[part.predicted.codes]
    return (
        f"{_counted(len(failed), noun)} ({int(failed.sum()):,} failed) of "
        f"{counted(len(part.learner.names), 'learner')} on "
        f"{counted(len(part.dataset.names), 'dataset')}."
    )


def _directions(loaded: Loaded) -> Iterator[str]:
    for direction in ("higher", "lower"):
        names = [measure.name for measure in loaded.measures if measure.direction == direction]
        if names:
            yield f"{direction.capitalize()} is better: {listed(names, most=10)}."
    unknown = [m.name for m in loaded.measures if m.direction is None and m.kind == "quality"]
    if unknown:
        yield (
            f"No known direction, so not ranked: {listed(unknown, most=10)}. Set one with "
            f"{how_to_set_direction(unknown[0])}."
        )


def _changes(noun: str, changes: Changes, mode: Mode, destination: str) -> Iterator[str]:
    counts = {
        "overwritten": changes.overwritten,
        "already there": changes.unchanged,
        "older dropped": changes.older_dropped,
    }
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    yield f"{destination}: {_counted(changes.new, f'new {noun}')}{others}."
    if mode == "replace" and changes.older_kept:
        yield (
            f"These runs keep {_counted(changes.older_kept, f'older {noun}')} for cases that were "
            "not given. --replace-runs drops them."
        )


def _counted(count: int, noun: str) -> str:
    return counted(count, noun, noun + ("es" if noun.endswith("s") else "s"))
