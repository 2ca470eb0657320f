"""From what the user named to files that can be read, and the names that their paths give."""

import gzip
import hashlib
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_measure_name
from resultsdb.ingest.cells import limits
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.ingest.vocabulary import is_usual_learner
from resultsdb.runtime.background import meanwhile

_GZIP = b"\x1f\x8b"
_BLOCK = 1 << 20

_CASE_FIELDS = ("case", "repeat", "seed", "fold")
_FIELDS = ("learner", "dataset", "measure", *_CASE_FIELDS)
_MOST_PATTERNS = 16
_TOKEN = re.compile(r"(\{[^{}]*\}|\*+)")


@dataclass(frozen=True)
class File:
    name: str
    """As the user would write it."""
    content: Path
    """A regular file with the unpacked bytes."""
    checksum: Callable[[], str]
    given_bytes: int
    """Its size as it came, by which what it may unpack to is limited."""

    def head(self, size: int) -> bytes:
        with self.content.open("rb") as stream:
            return stream.read(size)


def stem(path: Path) -> str:
    return _unpacked_name(path.name).stem


def files_in(
    folder: Path,
    suffixes: Collection[str],
    pattern: "PathPattern | None",
    is_log: Callable[[Path], object],
) -> tuple[list[Path], list[str]]:
    """The result files under a folder, and the names of the other visible files.

    A log is known by its content, as tools such as trec_eval leave its name to the user.
    """

    def refuse(error: OSError) -> None:
        raise ResultsError(f"Cannot read {error.filename}: {error.strerror}.")

    found: list[Path] = []
    others: list[str] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        for name in sorted(filter(_is_visible, names)):
            path = Path(parent, name)
            is_known = _unpacked_name(name).suffix.lower() in suffixes or is_log(path)
            if pattern and pattern.text.endswith(path.suffix or "/"):
                is_known = True
            is_readme = name.lower().startswith(("readme", "license", "changelog"))
            if is_known and not is_readme and (not pattern or pattern.matches(path)):
                found.append(path)
            else:
                others.append(str(path.relative_to(folder)))
    results = _without_companions(found)
    others += [str(path.relative_to(folder)) for path in sorted(set(found) - set(results))]
    if not (found := results):
        wanted = (
            f"matches {pattern.text!r}" if pattern else f"ends in {', '.join(sorted(suffixes))}"
        )
        raise ResultsError(f"No file in {folder} {wanted}.")
    return found, others


def _without_companions(paths: list[Path]) -> list[Path]:
    """Leave out what a tool writes beside its results, and what it works out from them."""
    of_amlb = {p.with_name("metadata.json") for p in paths if p.name == "predictions.csv"}
    # tsml-eval keeps a measure's scores in MEASURE/all_resamples/, and sums them up above that.
    of_measures = {path.parents[1] for path in paths if path.parent.name == "all_resamples"}
    evaluations = {folder.parent for folder in of_measures}
    predicted = {p.parts[-4] for p in paths if len(p.parts) > 3 and p.parts[-3] == "Predictions"}

    def is_companion(path: Path) -> bool:
        if path.parent.name == "all_resamples":
            return path.stem.rpartition("_")[0] in predicted
        is_summary = path.parent in evaluations and path.stem.endswith("_summary")
        return is_summary or path.parent in of_measures or path in of_amlb

    return [path for path in paths if not is_companion(path)]


def open_file(path: Path | None, scratch: Scratch) -> File:
    """`None` is standard input."""
    name = str(path or "standard input").encode(errors="replace").decode()
    if path is None or not path.is_file():
        content = scratch.new_file()  # a pipe can be read only once
        with content.open("wb") as copy:
            source = scratch.enter_context(path.open("rb")) if path else sys.stdin.buffer
            shutil.copyfileobj(source, copy)
    else:
        content = path
    with content.open("rb") as stream:
        is_packed = stream.read(len(_GZIP)) == _GZIP
    size = content.stat().st_size
    checksum = meanwhile(partial(_checksum, content), size > _BLOCK)
    unpacked = _unpack(name, content, scratch) if is_packed else content
    return File(name, unpacked, checksum, size)


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _unpack(name: str, packed: Path, scratch: Scratch) -> Path:
    most = limits.unpacked(packed.stat().st_size)
    unpacked = scratch.new_file()
    try:
        with gzip.open(packed) as source, unpacked.open("wb") as copy:
            while block := source.read(_BLOCK):
                copy.write(block)
                if copy.tell() > most:
                    raise ResultsError(
                        f"{name} unpacks to more than {most // 2**20:,} MB, the limit for a file "
                        "of its size. If it does hold results, unpack it first."
                    )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ResultsError(f"{name} is a damaged gzip file ({error}). Copy it again.") from None
    return unpacked


def _unpacked_name(name: str) -> Path:
    return Path(name[:-3] if name.lower().endswith(".gz") else name)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))  # ~$ is the lock file of an open workbook


# Names taken from a file's path, as in `{learner}/{dataset}_*.csv`.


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
        """Ways to match, found by holding each field in turn to each length."""
        found = []
        for name in self.fields:
            for length in range(1, max(map(len, text.split("/"))) + 1):
                held = self._longest.pattern.replace(f"<{name}>[^/]+", f"<{name}>[^/]{{{length}}}")
                if (match := re.search(held, text)) and match.groupdict() not in found:
                    found.append(match.groupdict())
        return found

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
    for joint in r"([/_=-]|\.(?=[a-z.]+$)|(?<=[a-z])(?=\d+[/_.]))", r"(/|\.(?=[a-z.]+$))":
        pieces = [re.split(joint, name) for name in names]
        if len(set(map(len, pieces))) > 1:
            continue
        slots = [list(dict.fromkeys(slot)) for slot in zip(*pieces, strict=True)]
        kinds = [
            _fields_for(slot, "".join(s[0] for s in slots[:n])) for n, slot in enumerate(slots)
        ]
        for chosen in islice(product(*kinds), _MOST_PATTERNS):
            fields = [each for each in chosen if each.startswith("{")]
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
