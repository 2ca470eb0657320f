"""Names taken from a file's path, as in `{learner}/{dataset}_*.csv`."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_measure_name
from resultsdb.ingest.vocabulary import is_usual_learner

_CASE_FIELDS = ("case", "repeat", "seed", "fold")
_FIELDS = ("learner", "dataset", "measure", *_CASE_FIELDS)
_MOST_PATTERNS = 16
_TOKEN = re.compile(r"(\{[^{}]*\}|\*+)")


class PathPattern:
    """Matches the end of a path, with or without its extensions."""

    def __init__(self, pattern: str) -> None:
        self.text = pattern
        self.fields: list[str] = []
        parts = _TOKEN.split(re.sub(r"^\./", "", pattern.replace(os.sep, "/")))
        expression = "".join(map(self._translate, parts))
        if not self.fields:
            raise ResultsError(f"--path-pattern {pattern!r} names nothing. {_usage()}")
        start = "^" if pattern.startswith("/") else "(?:^|/)"
        self._longest = re.compile(f"{start}{expression}$")
        self._shortest = re.compile(f"{start}{expression.replace('[^/]+', '[^/]+?')}$")

    def matches(self, path: Path) -> bool:
        return self._matching_text(path) is not None

    def names(self, path: Path) -> dict[str, str]:
        """Empty if the path does not match."""
        text = self._matching_text(path) or ""
        longest, shortest = self._longest.search(text), self._shortest.search(text)
        if not longest or not shortest:
            return {}
        fits = [longest.groupdict(), shortest.groupdict()]
        if fits[0] == fits[1]:
            return fits[0]
        # In `random_forest_log_loss.csv`, the measure is the longest part that is a known one.
        if known := [fit for fit in self._fits(text) if _has_usual_parts(fit)]:
            known.sort(key=lambda fit: -len(fit.get("measure", "")))
            if len(known) == 1 or known[0].get("measure") != known[1].get("measure"):
                return known[0]
        raise ResultsError(
            f"{path}: --path-pattern {self.text!r} fits in two ways: {_spell(longest)}; or "
            f"{_spell(shortest)}. Write a fixed part out and pass its name with --as-learner, "
            "--as-dataset or --as-measure, or rename the file."
        )

    def _fits(self, text: str) -> list[dict[str, str]]:
        """Ways to match, fits by holding each field in turn to each length."""
        fits = []
        for name in self.fields:
            for length in range(1, max(map(len, text.split("/"))) + 1):
                held = self._longest.pattern.replace(f"<{name}>[^/]+", f"<{name}>[^/]{{{length}}}")
                if (match := re.search(held, text)) and match.groupdict() not in fits:
                    fits.append(match.groupdict())
        return fits

    def _matching_text(self, path: Path) -> str | None:
        whole = Path(os.path.abspath(path))
        unpacked = whole.with_suffix("") if whole.suffix == ".gz" else whole
        bare = unpacked.parent / unpacked.stem
        has_extension = re.search(r"\.(\w+|\*)$", self.text)
        for text in map(Path.as_posix, [whole, unpacked] if has_extension else [bare]):
            if self._longest.search(text):
                return text
        return None

    def _translate(self, part: str) -> str:
        if not _TOKEN.fullmatch(part):
            return re.escape(part)
        if part.startswith("*"):
            return "[^/]*" if part == "*" else ".*"
        name = part[1:-1]
        if name not in _FIELDS:
            raise ResultsError(f"--path-pattern has the unknown field {part}. {_usage()}")
        if name in self.fields:
            return f"(?P={name})"
        self.fields.append(name)
        return f"(?P<{name}>[^/]+)"


def _has_usual_parts(fit: dict[str, str]) -> bool:
    is_known = "measure" not in fit or describe(fit["measure"]).direction is not None
    return is_known and all(fit[role].isdigit() for role in _CASE_FIELDS if role in fit)


def _usage() -> str:
    return f"Use {', '.join(f'{{{name}}}' for name in _FIELDS)} and *."


def _spell(match: re.Match[str]) -> str:
    return ", ".join(f"{role} {name!r}" for role, name in match.groupdict().items())


def likely_patterns(paths: Sequence[Path], role: str) -> Iterator[str]:
    """Patterns that name whatever differs between these paths, with `role` if it is one."""
    whole = [path.absolute() for path in paths]
    root = os.path.commonpath(whole)
    names = [path.relative_to(root).as_posix() for path in whole]
    fine = r"([/_=-]|\.(?=[a-z.]+$)|(?<=[a-z])(?=\d+[/_.]))"
    coarse = r"(/|\.(?=[a-z.]+$)|[_-]?(?<![a-z])(?:seed|fold|run|rep)[_=-]?(?=\d))"
    for joint in fine, coarse:
        pieces = [re.split(joint, name) for name in names]
        if len(set(map(len, pieces))) > 1:
            continue
        slots = [list(dict.fromkeys(slot)) for slot in zip(*pieces, strict=True)]
        kinds = [
            _fields_for(slot, "".join(s[0] for s in slots[:n])) for n, slot in enumerate(slots)
        ]
        for chosen in islice(product(*kinds), _MOST_PATTERNS):
            fields = [piece for piece in chosen if piece.startswith("{")]
            if len(set(fields)) == len(fields) and (role == "any" or f"{{{role}}}" in fields):
                yield "".join(chosen)


def _fields_for(values: list[str], before: str) -> list[str]:
    if len(values) == 1:
        return values
    if all(map(str.isdecimal, values)):
        word = re.search(r"(seed|fold|run|rep)\W?_?$", before.lower())
        return [{"seed": "{seed}", "fold": "{fold}"}.get(word[1], "{repeat}") if word else "{case}"]
    if all(map(is_measure_name, values)):
        return ["{measure}"]
    are_learners = 2 * sum(map(is_usual_learner, values)) > len(values)
    return ["{learner}"] if are_learners else ["{learner}", "{dataset}"]
