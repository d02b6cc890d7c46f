"""The ``syngraph`` command."""

from typing import Any

import click

from syngraph import __version__
from syngraph.cli.compare import compare
from syngraph.cli.convert import convert
from syngraph.cli.discover import discover
from syngraph.cli.evaluate import evaluate
from syngraph.cli.explain import explain, summarize, tree
from syngraph.cli.labelling import audit, suggest
from syngraph.cli.manage import clear_cache, download, export, info
from syngraph.cli.predict import predict, serve
from syngraph.cli.terminal import report_errors, set_up
from syngraph.cli.train import preprocess, train


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        set_up()
        with report_errors():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List them in the order in which they are used, not alphabetically."""
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[
        *(discover, train, evaluate, predict, explain, summarize, tree, suggest, compare, audit),
        *(serve, export, convert, preprocess, download, info, clear_cache),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="syngraph")
def main() -> None:
    """Find topics, labels, opinions and relations in texts, with models that read syntax.

    \b
      syngraph train reviews.csv --out model
      syngraph predict model --text "not bad at all"
      syngraph explain model --text "not bad at all"
    """
