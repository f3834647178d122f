"""The command line. Commands import the library when they run, so that `--help` answers at once."""

import sys

import typer

from scoremodels.errors import InputError

app = typer.Typer(
    help="Choose, defend and deploy a scoring model for a language test.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
