import typer

from resultsdb.cli.main import build


def every_command(group=None, path=()):
    """Each command's words, such as `db copy`, and the command."""
    for name, command in (group or typer.main.get_command(build())).commands.items():
        if hasattr(command, "commands"):
            yield from every_command(command, (*path, name))
        else:
            yield " ".join((*path, name)), command
