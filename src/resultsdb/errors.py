"""What reaches users as a message, without a traceback."""


class ResultsError(Exception):
    """Something the user can put right. The message gives the cause and the remedy."""


class ResultsWarning(UserWarning):
    """Something to know before believing a result."""
