from typer.core import TyperGroup
from typer.main import get_command

from resultsdb.cli.main import make_app


def every_command():
    """Each command's words, such as `db copy`, and the command."""
    for name, command in get_command(make_app()).commands.items():
        if isinstance(command, TyperGroup):
            yield from ((f"{name} {word}", inner) for word, inner in command.commands.items())
        else:
            yield name, command
