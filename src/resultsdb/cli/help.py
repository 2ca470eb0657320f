"""Help as plain text under headings, with none of Python's types.

Typer keeps the types of a context and a formatter private, which is why they are `Any` here.
"""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from resultsdb.options.declarations import ReadingOptions
from resultsdb.options.parameters import declared


class GroupHelp(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's own would cut each command's summary short."""
        options = [option for option in self.get_params(ctx) if isinstance(option, TyperOption)]
        with formatter.section("Options"):
            formatter.write_dl([_entry(option) for option in options])
        with formatter.section("Commands"):
            formatter.write_dl(
                [
                    (name, (command.help or "").split("\n")[0])
                    for name, command in self.commands.items()
                ]
            )


class VerbHelp(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Without the braces that Typer puts around a required argument."""
        pieces = super().collect_usage_pieces(ctx)
        return [piece.replace("{", "").replace("}", "") for piece in pieces]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        reading = set(declared(ReadingOptions))
        names = {parameter.name for parameter in self.params}
        left_out = reading if self.name != "ingest" and reading <= names else set()
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):
                sections["Arguments"].append((parameter.metavar or "", parameter.help or ""))
            elif isinstance(parameter, TyperOption) and parameter.name not in left_out:
                heading = parameter.rich_help_panel or "Options"
                sections.setdefault(heading, []).append(_entry(parameter))
        for heading, entries in sections.items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries)
        if left_out:
            formatter.write_paragraph()
            formatter.write_text("For the options that read files, see `resultsdb ingest --help`.")


def _entry(option: TyperOption) -> tuple[str, str]:
    names = ", ".join(sorted(option.opts, key=len))
    if not option.is_flag:
        names += f" {option.metavar}"
    text = option.help or ""
    return names, f"{text}  [required]" if option.required else text
