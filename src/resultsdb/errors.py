"""The error that reaches users as a message, without a traceback."""


class ResultsError(Exception):
    """Something the user can put right. The message gives the cause and the remedy."""
