"""Rank lm-evaluation-harness samples as a careful script would: `python harness_logs.py FOLDER`.

It parses a line at a time, keeps only the scores, and tests a model against all later ones at once.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import wilcoxon


def main(folder: Path) -> None:
    models = sorted(path.name for path in folder.iterdir())
    cells = defaultdict(lambda: defaultdict(list))
    for model in models:
        for path in sorted((folder / model).glob("samples_*.jsonl")):
            dataset = path.name.split("_")[1]
            with path.open("rb") as lines:
                for sample in map(json.loads, lines):
                    for metric in sample["metrics"]:
                        cells[dataset, metric, sample["filter"]][model].append(sample[metric])
    losses, means = np.zeros(len(models), int), np.zeros(len(models))
    for by_model in cells.values():
        scores = np.array([by_model[model] for model in models])
        mean = scores.mean(axis=1)
        means += mean / len(cells)
        for one in range(len(models) - 1):
            differs = wilcoxon(scores[one] - scores[one + 1 :], axis=1).pvalue < 0.05
            losses[one] += np.count_nonzero(differs & (mean[one] < mean[one + 1 :]))
            losses[one + 1 :] += differs & (mean[one] > mean[one + 1 :])
    for model, lost, mean in zip(models, losses, means, strict=True):
        print(model, lost, mean)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
