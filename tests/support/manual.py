"""Running the examples in a page of the manual, in order, as a reader would.

| Block | What is done with it |
|---|---|
| `sh` | Each line that starts with `resultsdb` runs, and must succeed. |
| `console` | Each `$ resultsdb` line runs, and must print the lines below it. |
| `python` | It runs. It must print what a `text` block directly below it shows. |
| any, with `title="NAME"` | It is written to the file NAME. |
| any, below `<!-- not run -->` | Nothing. |

What a command shows is its rows alone, or all that it prints. A last line of `...` leaves out the
rest. A command that fails shows its `Error:`, or ends with the comment `# exits N`.
"""

import io
import re
import shlex
import warnings
from contextlib import redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

_FENCE = re.compile(r"^(<!-- not run -->\n+)?```(\w*)([^\n]*)\n(.*?)^```$", re.S | re.M)
_PROMPT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


class Block(NamedTuple):
    language: str
    title: str | None
    text: str
    start: int
    """Where its text is in the page."""
    follows_python: bool


class Output(NamedTuple):
    example: str
    start: int
    shown: str
    printed: str


def blocks(text):
    found, last = [], None
    for fence in _FENCE.finditer(text):
        if not fence[1]:
            title = re.search(r'title="([^"]+)"', fence[3])
            follows = last and last[2] == "python" and not text[last.end() : fence.start()].strip()
            found.append(Block(fence[2], title and title[1], fence[4], fence.start(4), follows))
            last = fence
    return found


def commands(block):
    """Each line that runs resultsdb, where its output is shown, and that output."""
    if block.language == "console":
        lines = [(m[1], block.start + m.start(2), m[2]) for m in _PROMPT.finditer(block.text)]
    else:
        text = block.text if block.language == "sh" else ""
        lines = [(line, None, None) for line in text.replace("\\\n", " ").splitlines()]
    return [each for each in lines if each[0].startswith("resultsdb ")]


def run_page(text, cli, with_python=True):
    """Returns each output that the page shows, with what was really printed."""
    outputs, names, printed, code = [], {}, "", ""
    for block in blocks(text):
        if block.title:
            Path(block.title).parent.mkdir(parents=True, exist_ok=True)
            Path(block.title).write_text(block.text)
        elif block.language == "python" and with_python:
            with redirect_stdout(io.StringIO()) as stdout, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                exec(code := block.text, names)
            printed = stdout.getvalue()
        elif block.language == "text" and block.follows_python:
            outputs.append(Output(code, block.start, block.text, _as_shown(printed, block.text)))
        for line, start, shown in commands(block):
            result = _run(cli, line, shown or "")
            if shown is not None:
                either = [_as_shown(each, shown) for each in (result.output, result.stdout) if each]
                closest = max(either, key=lambda each: SequenceMatcher(None, each, shown).ratio())
                outputs.append(Output(line, start, shown, closest))
    return outputs


def rewritten(text, outputs):
    for each in reversed(outputs):
        text = text[: each.start] + each.printed + text[each.start + len(each.shown) :]
    return text


def _run(cli, line, shown):
    stated = re.search(r"# exits (\d+)$", line)
    exit_code = int(stated[1]) if stated else int(bool(re.search("^Error: ", shown, re.M)))
    *first, last = (
        shlex.split(x, comments=True)[1:] for x in line.replace("\\\n", " ").split(" | ")
    )
    piped = None
    for words in first:
        piped = cli(*words, input=piped).stdout
    result = cli(*last, input=piped, exit_code=exit_code)
    assert result.output, line
    return result


def _as_shown(printed, shown):
    """Without spaces that an editor would drop, and cut short or spaced as the page has it."""
    lines, own = [line.rstrip() for line in printed.rstrip().splitlines()], shown.rstrip("\n")
    if own.splitlines()[-1:] == ["..."]:
        lines = [*lines[: own.count("\n")], "..."]
    return "".join(f"{line}\n" for line in lines) + shown[len(own) + 1 :]
