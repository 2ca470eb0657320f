"""The report as one HTML file, which needs no network."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import jinja2

from resultsdb.report.document import DATASETS_LEFT_OUT, Document, Picture
from resultsdb.report.figures.style import POINT, text_width
from resultsdb.report.formats.escaping import printable
from resultsdb.report.score_table import ScoreTable

_PAGE_EMS, _PADDING_EMS, _BOLD = 71, 1.4, 1.11  # of a table of scores, on a laptop and on A4
_LONGEST_UNBROKEN = 19
_NEEDLESS = rb'\n *(?=<)| transform="rotate\(-0 [^"]*"(?=>)'
_FONTS = rb'(<text style="[^"]*)(font-family: [^;"]*);?'


def as_html(title: str, boards: dict[str, Document]) -> str:
    templates = files(__package__) / "templates"
    script = (templates / "page.js").read_text("utf-8")
    return _layout().render(
        title=title,
        boards=boards,
        style=(templates / "page.css").read_text("utf-8"),
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _packed(board: Document) -> dict[str, str]:
    """What the script looks up: `study` is JSON and `binary` is bytes, each deflated."""
    left_out = [
        (printable(dataset), printable(f"was left out of {gap.name}. {gap.reason}"))
        for gap in board.left_out.get(DATASETS_LEFT_OUT, [])
        for dataset in gap.datasets
    ]
    tips = list(map(_tips, board.pictures))
    study = board.look_ups.study | {"absentDatasets": left_out, "tips": tips}
    parts = {"study": json.dumps(study).encode(), "binary": bytes(board.look_ups.binary)}
    return {name: _base64(zlib.compress(content)) for name, content in parts.items()}


def _tips(picture: Picture) -> dict[str, object]:
    """A drawing that has tips has the same ones as the other."""
    every = [drawing.tips for drawing in picture.drawings]
    boxes, text = max(every, key=lambda tips: len(tips.boxes))
    texts = [printable(text(index)) for index in range(len(boxes))]
    return {"texts": texts, "boxes": [tips.boxes.round(4).tolist() for tips in every]}


@cache
def _layout() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("resultsdb.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_printable,
    )
    environment.filters.update(address=_address, pieces=_pieces, blocks=_blocks, packed=_packed)
    return environment.get_template("page.html")


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value  # markup is a subclass


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _address(svg: bytes) -> str:
    """Matplotlib gives each text its fonts and a rotation, which take much of the file."""
    fonts = re.search(_FONTS, svg)
    if fonts:
        svg = re.sub(_FONTS, rb"\1", svg).replace(b"<svg ", b'<svg style="%s" ' % fonts[2], 1)
    return "data:image/svg+xml;base64," + _base64(re.sub(_NEEDLESS, b"", svg))


def _pieces(name: str) -> list[str]:
    """Between which a long name may go on to the next line."""
    return re.split(r"(?<=[_/,(=:])", name) if len(name) > _LONGEST_UNBROKEN else [name]


def _blocks(table: ScoreTable) -> list[ScoreTable]:
    """In pieces that fit the page's width, unless it fits whole with a row for each learner."""
    blocks = _split(table)
    turned = _split(table.transposed()) if len(table.body) < len(table.learners) else blocks
    return turned if len(turned) == 1 < len(blocks) else blocks


def _split(table: ScoreTable) -> list[ScoreTable]:
    """A long name can wrap."""
    lines = [*table.body, *table.foot]

    def ems(texts: Iterable[str], is_bold: bool = False) -> float:
        """In the figures' font, which is as wide as any that a browser may choose."""
        width = text_width([max(texts, key=len, default="")], size=1) / POINT
        return width * (_BOLD if is_bold else 1) + _PADDING_EMS

    widths = []
    for index, name in enumerate(table.learners):
        entries = [line.entries[index] for line in lines]
        plain = ems(entry.text() for entry in entries)
        bold = ems((entry.text() for entry in entries if entry.is_best), is_bold=True)
        widths.append(max(min(ems([name], is_bold=True), 21), plain, bold))
    return list(table.blocks(widths, _PAGE_EMS - min(ems(line.name for line in lines), 32)))
