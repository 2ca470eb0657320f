"""Records runs with MLflow on the database at argv[1], and prints the median seconds of one."""

import os
import statistics
import sys
import tempfile
import time

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import mlflow

mlflow.set_tracking_uri(sys.argv[1])
seconds = []
with tempfile.TemporaryDirectory() as artifacts:
    experiment = mlflow.create_experiment("bench", artifact_location=artifacts)
    for number in range(int(sys.argv[2])):
        started = time.perf_counter()
        with mlflow.start_run(experiment_id=experiment):
            mlflow.log_params({"learner": f"L{number // 30}", "dataset": "d", "fold": number % 10})
            mlflow.log_metrics({"accuracy": 0.5 + number / 1000, "f1": 0.4})
        seconds.append(time.perf_counter() - started)
print(statistics.median(seconds))
