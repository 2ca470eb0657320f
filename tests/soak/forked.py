"""Victims forked from a process that has done the imports, which cost more than their work."""

import multiprocessing
import os
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

from soak import victim
from soak.processes import PATIENCE

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        "alembic.command",
        "resultsdb.api.ingesting",
        "resultsdb.cli.main",
        "resultsdb.store.duckdb.file",
        "resultsdb.store.postgres.server",
    ]
)


def in_child(function, *arguments):
    """What it returns in a process of its own, which it may limit, fork or interrupt."""
    with ProcessPoolExecutor(1, _forks) as pool:
        return pool.submit(function, *arguments).result(PATIENCE)


class ForkedVictim:
    """As much of `Popen` as is needed to signal it and hear what it said."""

    def __init__(self, words, folder, temporary):
        (output, their_output), (errors, their_errors) = _forks.Pipe(False), _forks.Pipe(False)
        arguments = (list(map(str, words)), folder, temporary, their_output, their_errors)
        self._process = _forks.Process(target=_run, args=arguments, daemon=True)
        with output, errors, their_output, their_errors:
            self._process.start()
            self.stdout, self.stderr = (os.fdopen(os.dup(end.fileno())) for end in (output, errors))

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self._process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    def communicate(self, timeout):
        self._process.join(timeout)
        assert not self._process.is_alive()
        with self.stdout, self.stderr:
            return self.stdout.read(), self.stderr.read()


def _run(words, folder, temporary, output, errors):
    os.dup2(output.fileno(), 1)
    os.dup2(errors.fileno(), 2)
    os.chdir(folder)
    tempfile.tempdir = str(temporary)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # even if the tests run under nohup
    sys.argv = ["resultsdb", *words]
    try:
        victim.run()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # what follows is not the product's
