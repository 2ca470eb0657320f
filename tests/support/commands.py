import click

from resultsdb.cli.main import program


def every_command(group=program, path=()):
    """Each command's words, such as `db copy`, and the command."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from every_command(command, (*path, name))
        else:
            yield " ".join((*path, name)), command
