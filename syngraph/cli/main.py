"""The ``syngraph`` command."""

from typing import Any

import click

from syngraph import __version__
from syngraph.cli import terminal
from syngraph.cli.download import download
from syngraph.cli.evaluate import evaluate
from syngraph.cli.info import info
from syngraph.cli.predict import predict
from syngraph.cli.preprocess import preprocess
from syngraph.cli.train import train
from syngraph.errors import InputError, SyngraphError


class Commands(click.Group):
    """Turns the errors that a user can act on into a message without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        terminal.set_up()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message, status = f"{place}{error.strerror or error}.", 2
        except SyngraphError as error:
            message, status = str(error), 2 if isinstance(error, InputError) else 1
        click.echo(f"Error: {terminal.inert(message)}", err=True)
        raise click.exceptions.Exit(status)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[train, evaluate, predict, preprocess, download, info],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="syngraph")
def main() -> None:
    """Text classifiers that read syntax.

    \b
      syngraph train reviews.csv --out model
      syngraph predict model --text "not bad at all"
    """
