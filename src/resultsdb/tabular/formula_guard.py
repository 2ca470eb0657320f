"""Keeps text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

# Apostrophes already there are looked past, so that guarding can always be undone.
_FORMULA = re.compile(r"'*(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def guard_formula(text: str) -> str:
    """Put an apostrophe before `=1+1` and the like. Signed numbers stay as they are."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """The text that `guard_formula` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
