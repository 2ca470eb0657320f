"""What reaches users as a message, without a traceback."""

import re

URL_PASSWORD = re.compile(r"(\w://[^:/@\n]*:)\S+(?=@)|([?&]password=)[^\s&]+")


class ResultsError(Exception):
    """Something the user can put right. The message gives the cause and the remedy."""

    def __init__(self, message: object) -> None:
        # A database URL may have been given where a file or a name was due.
        super().__init__(URL_PASSWORD.sub(r"\1\2***", str(message)))


class UnnamedLearnerError(ResultsError):
    """A file does not say whose results it holds, and `as_learner` would."""


class ResultsWarning(UserWarning):
    """Something to know before believing a result."""
