"""Child processes that do not outlive their test."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

PATIENCE = 600  # seconds; only a hang takes as long, however busy the machine


class Processes(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, module, *arguments, env=None, **options):
        path = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path)} | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def command(self, *words, **options):
        return self.start("resultsdb", *words, **options)


def finish(process, exit_code=0):
    """Its standard output and error, once it has ended as it should."""
    output, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == exit_code, errors
    assert "Traceback" not in errors, errors
    return output, errors


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def litter(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".duckdb")
