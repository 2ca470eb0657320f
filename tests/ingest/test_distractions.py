"""Seeded random studies in every layout, among columns and rows that are no results.

Each must be read exactly, or be refused with a command that reads it exactly.
"""

import csv
import io
import itertools
import random
from statistics import mean

import pytest
from ingest.helpers import advised_options, options_in, scores_of

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.pipeline import read

STUDIES = 40
LEARNERS = ["TimesNet", "TimeMixer", "Time-LLM", "svm", "Oak", "SE-Net", "lr", "N-BEATS", "MemNN"]
DATASETS = ["iris", "lake", "ETTh1", "m4 daily", "hill", "Size matters", "moor", "Adult"]
HEADERS = {
    "learner": (["learner", "Model", "algorithm"], ["Verfahren", "who", "Algo used"]),
    "dataset": (["dataset", "Data set", "task"], ["Datensatz", "source", "game_name"]),
    "fold": (["fold", "Fold", "split"], ["cv part", "Durchlauf"]),
}
FACTS = {
    "n_samples": lambda rng: rng.randint(150, 90_000),
    "#features": lambda rng: rng.randint(4, 120),
    "Classes": lambda rng: rng.randint(2, 10),
    "Lignes": lambda rng: rng.randint(500, 9_000),
    "Outlier Perc": lambda rng: round(rng.uniform(2, 30), 1),
    "Minority frac": lambda rng: round(rng.uniform(0.02, 0.3), 2),
    "skewness": lambda rng: round(rng.uniform(2, 7), 2),
    "Domain": lambda rng: rng.choice(["health", "finance", "images"]),
}
OF_ROWS = {
    "": lambda rng, row: row,
    "nr": lambda rng, row: row + 1,
    "run_id": lambda rng, row: f"{rng.getrandbits(128):032x}",
    "job": lambda rng, row: 48_211_000 + 3 * row,
    "started": lambda rng, row: f"2024-03-01 10:{row // 60 % 60:02}:{row % 60:02}",
    "timestamp": lambda rng, row: 1_709_287_200.5 + 61 * row,
}


def random_table(rng, across):
    """The rows of a file whose columns of scores are `across`, and the scores that it holds."""
    names = {
        "learner": rng.sample(LEARNERS, rng.randint(2, 5)),
        "dataset": rng.sample(DATASETS, rng.randint(3, 6)),
        "fold": list("12345")[: rng.randint(3, 5)]
        if across == "fold" or rng.random() < 0.6
        else [""],
    }
    scale = rng.choice([1, 100])
    study = {
        (*key, "accuracy"): round(rng.uniform(0.55, 0.98) * scale, 2 if scale > 1 else 4)
        for key in itertools.product(*names.values())
    }
    down = [role for role in names if role != across and names[role] != [""]]
    header = {role: rng.choice(HEADERS[role][rng.random() < 0.2]) for role in down}
    facts = rng.sample(list(FACTS), rng.randint(0, 2)) if "dataset" in down else []
    of_dataset = {name: {f: FACTS[f](rng) for f in facts} for name in names["dataset"]}
    ids = rng.sample(list(OF_ROWS), rng.randint(0, 2))
    has_status, has_spreads = rng.random() < 0.3, rng.random() < 0.3
    margin = rng.choice([None, None, "Average", "Mean", "All"]) if across in names else None
    rows = []
    for number, own in enumerate(itertools.product(*(names[role] for role in down))):
        key = {"fold": "", **dict(zip(down, own, strict=True))}
        row = {header[role]: key[role] for role in down}
        row = {name: OF_ROWS[name](rng, number) for name in sorted(ids)} | row
        row |= of_dataset.get(key.get("dataset"), {})
        is_failed = has_status and rng.random() < 0.15
        row |= (
            {"status": rng.choice(["failed", "crash"]) if is_failed else "ok"} if has_status else {}
        )
        row |= {"metric": "accuracy"} if across == "value" else {}
        values = {}
        for name in names.get(across, [across]):
            full = (*({**key, across: name}[role] for role in names), "accuracy")
            title = f"fold {name}" if across == "fold" else name
            row[title] = values[title] = study[full]
            study[full] = None if is_failed else study[full]
            row |= (
                {f"{title}_std": round(rng.uniform(0.01, 0.05) * scale, 3)} if has_spreads else {}
            )
        rows.append(row | ({margin: round(mean(values.values()), 4)} if margin else {}))
    if across in ("learner", "fold") and rng.random() < 0.3:
        averages = {title: round(mean(row[title] for row in rows), 4) for title in values}
        rows.append({header["dataset"]: "Average", **averages})
    return rows, study


def results(path, options):
    """What would be ranked, and so must be the study and nothing else."""
    found = scores_of(path, **options).items()
    return {key: value for key, value in found if describe(key[3]).direction}


@pytest.mark.parametrize("across", ["accuracy", "value", "learner", "dataset", "fold"])
def test_study_is_read_exactly_or_a_printed_command_does(write, across):
    read_at_once = 0
    for seed in range(STUDIES):
        rows, study = random_table(random.Random(f"{across}{seed}"), across)
        stream = io.StringIO()
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writerows([dict(zip(rows[0], rows[0], strict=True)), *rows])
        path = write(stream.getvalue())
        options = {} if across in ("accuracy", "value") else {"as_measure": "accuracy"}
        try:
            results(path, options)
            read_at_once, offers = read_at_once + 1, [options]
        except ResultsError as refusal:
            offers = advised_options(refusal)
        right = next((offer for offer in offers if results(path, offer) == study), None)
        assert right is not None, (seed, stream.getvalue())
        # The options that a dry run prints state the same plan.
        stated = options_in(read([path], ReadOptions(**right), in_full=True).sources[0].plan[-1])
        assert results(path, stated) == study, (seed, stated)
    assert STUDIES / 4 < read_at_once < STUDIES
