"""Copies of the logs that the real tools wrote, to edit."""

import json
import re
import shutil
from collections import defaultdict
from statistics import fmean

from ingest.helpers import FIXTURES, batch_of, scores_of

LOGS = FIXTURES / "logs"
LARGE, SMALL = "toy/large", "toy/small"


def means_of(*inputs, **options):
    values = defaultdict(list)
    for (learner, dataset, _, measure), value in scores_of(*inputs, **options).items():
        values[learner, dataset, measure].append(value)
    return {key: None if None in own else fmean(own) for key, own in values.items()}


def cases_of(scores, *key):
    return [
        case for (learner, dataset, case, measure) in scores if (learner, dataset, measure) == key
    ]


def notes_of(*inputs):
    return "\n".join(note for source in batch_of(*inputs).sources for note in source.notes)


def copy_of(tool, tmp_path):
    return shutil.copytree(LOGS / tool, tmp_path / tool)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def edit_lines(path, change):
    records = map(change, map(json.loads, path.read_text().splitlines()))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def one(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def rerun(harness, change):
    """Another run of the small model, a day later."""
    later = shutil.copytree(harness / "toy__small", harness / "later")
    for path in later.iterdir():
        path.rename(path.with_name(re.sub(r"_\d{4}-", "_9999-", path.name)))
    edit(one(later, "results_*"), change)
    return later


def learners_of(db):
    counts = db.sql("select learner, count(distinct dataset) from results group by learner")
    return dict(counts.to_numpy().tolist())
