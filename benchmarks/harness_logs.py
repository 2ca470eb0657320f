"""From the logs of lm-evaluation-harness to a stored ranking."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.findings import Finding, check, faster, memory
from benchmarks.peers import harness_logs as peer
from benchmarks.timing import Run, in_turns, python, resultsdb
from benchmarks.workspace import Workspace

_MODELS = 30
_FEWEST = 500  # documents in a dataset; with fewer, the script's approximate test is too far off
_DATE = "2025-01-01T00-00-00.000000"
_SUBJECTS = [f"mmlu_{number:02}" for number in range(57)]
# Documents, metrics and filters: 20,000 questions in all, in the shapes of three usual tasks.
_TASKS = {
    **dict.fromkeys(_SUBJECTS, (246, ["acc"], ["none"])),
    "hellaswag": (4_659, ["acc", "acc_norm"], ["none"]),
    "gsm8k": (1_319, ["exact_match"], ["strict-match", "flexible-extract"]),
}
_TEXT = 'the of which a "value" is in energy\n when x 12 follows therefore cell law'
_WORDS = _TEXT.split(" ")
_MEANS = """
    select learner, avg(mean) from (
        select learner, avg(value) as mean from results group by learner, dataset, measure
    ) group by learner
"""


def harness_logs(space: Workspace) -> Iterator[Finding]:
    """30 models × 20,000 questions of lm-evaluation-harness samples, about 2 GB."""
    folder = space.folder / "harness"
    write_logs(folder, space.scale)
    # By reading them, or the side that runs first might wait for the disk and the other not.
    size = sum(len(path.read_bytes()) for path in folder.rglob("*.jsonl"))
    dbs = []

    def ingest() -> Run:
        dbs.append(space.new_db())
        return resultsdb("ingest", folder, "--db", dbs[-1])

    ours, script = in_turns(ingest, lambda: python(peer.__file__, folder))
    what = f"{size / 1e9:.1f} GB, against json.loads and vectorised SciPy"
    yield faster(what, ours.seconds, script.seconds, at_least=3)
    yield memory(ours.megabytes, script.megabytes, under=1000)

    theirs = {row[0]: row[1:] for row in map(str.split, script.stdout.splitlines())}
    with duckdb.connect(dbs[-1], read_only=True) as connection:
        means = dict(connection.sql(_MEANS).fetchall())
        losses = dict(connection.sql("select learner, losses from leaderboard").fetchall())
    off = max(abs(means[model] - float(mean)) for model, (_, mean) in theirs.items())
    yield check("mean scores", f"within {off:.0e} of the script's", off < 1e-9)
    # The script's p-values are approximate, so a verdict near alpha may differ.
    moved = sum(abs(losses[model] - int(lost)) for model, (lost, _) in theirs.items())
    total = sum(losses.values())
    yield check("losses", f"{moved} of {total:,} differ from the script's", moved <= 0.1 * total)


def write_logs(folder: Path, scale: float) -> None:
    random = np.random.default_rng(0)
    files = [{"results": {}, "versions": {}, "config": {}} for _ in range(_MODELS)]
    skills = np.linspace(-1, 1, _MODELS)
    for number in range(_MODELS):
        (folder / f"model{number:02}").mkdir(parents=True)
    for task, (size, metrics, filters) in _TASKS.items():
        fewest = _FEWEST / len(_SUBJECTS) if task in _SUBJECTS else _FEWEST
        documents = [_document(n, random) for n in range(round(max(fewest, size * scale)))]
        ease = random.normal(size=len(documents))
        for number, (results, skill) in enumerate(zip(files, skills, strict=True)):
            totals = results["results"][task] = {}
            with (folder / f"model{number:02}/samples_{task}_{_DATE}.jsonl").open("w") as file:
                for name in filters:
                    right = 1.0 * (ease + skill > random.normal(size=(len(metrics), len(ease))))
                    totals |= {f"{m},{name}": r.mean() for m, r in zip(metrics, right, strict=True)}
                    about = f'"filter": "{name}", "metrics": {json.dumps(metrics)}'
                    for (start, hashes), scores in zip(documents, right.T.tolist(), strict=True):
                        end = json.dumps(dict(zip(metrics, scores, strict=True)))[1:]
                        file.write(f"{start}, {about}, {hashes}, {end}\n")
    for number, results in enumerate(files):
        mean = np.mean([results["results"][task]["acc,none"] for task in _SUBJECTS])
        results["results"]["mmlu"] = {"acc,none": mean}
        results["group_subtasks"] = {"mmlu": _SUBJECTS}
        results["config"] = {"model": "hf", "model_args": f"pretrained=model{number:02}"}
        (folder / f"model{number:02}/results_{_DATE}.json").write_text(json.dumps(results))


def _document(number: int, random: np.random.Generator) -> tuple[str, str]:
    """A line's start and its hashes. The harness repeats the prompt for each of four choices."""
    question, *choices = (" ".join(random.choice(_WORDS, size)) for size in (72, 6, 6, 6, 6))
    prompt = f"Answer the question.\n\n{question}\n{' '.join(choices)[:80]}\nAnswer:"
    answers = [[str(-random.exponential()), "False"] for _ in choices]
    start = {
        "doc_id": number,
        "doc": {"question": question, "choices": choices, "answer": 0},
        "target": "0",
        "arguments": {f"gen_args_{n}": {"arg_0": prompt, "arg_1": " A"} for n in range(4)},
        "resps": [[answer] for answer in answers],
        "filtered_resps": answers,
    }
    digest = hashlib.sha256(question.encode()).hexdigest()
    hashes = dict.fromkeys(["doc_hash", "prompt_hash", "target_hash"], digest)
    return json.dumps(start)[:-1], json.dumps(hashes)[1:-1]
