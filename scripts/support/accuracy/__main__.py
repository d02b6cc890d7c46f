import shlex
from pathlib import Path

import click

from support.accuracy.plan import CORPORA, JOBS
from support.accuracy.running import Bench
from support.environment import ROOT
from syngraph.cli.terminal import report_errors
from syngraph.errors import InputError
from syngraph.io.benchmarks import BENCHMARKS

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(JOBS)))
@click.option(
    "--data", type=_FOLDER, help="A folder with one for each corpus.  [default: download them]"
)
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(list(CORPORA)))
@click.option("--model", "models", multiple=True, metavar="NAME")
@click.option("--work", type=_FOLDER, default="accuracy-runs", help="Where the runs are kept.")
@click.option("--docs", type=_FOLDER, default=ROOT / "docs", help="The folder of results.md.")
@click.option("--at-once", type=click.IntRange(min=1), default=1, help="Corpora side by side.")
@click.option("--commands", is_flag=True, help="Print the commands, and run none.")
@report_errors()
def benchmark(
    tables: tuple[str, ...],
    data: Path | None,
    corpora: tuple[str, ...],
    models: tuple[str, ...],
    work: Path,
    docs: Path,
    at_once: int,
    commands: bool,
) -> None:
    """Fill TABLES, or all, or only their rows for some corpora or models.

    Run it again after an interruption, and it goes on.
    """
    jobs = [
        job
        for job in dict.fromkeys(job for table in tables or JOBS for job in JOBS[table])
        if job.corpus in (corpora or CORPORA) and (not models or job.name in models)
    ]
    if not jobs:
        raise InputError("These tables have no such rows. --commands alone lists all there are.")
    if commands:
        for job in jobs:
            click.echo(shlex.join(["syngraph", *job.arguments(data, work)]))
        return
    at_hand = {path.name for path in data.glob("*/")} if data else set(BENCHMARKS)
    if missing := ", ".join(sorted({job.corpus for job in jobs} - at_hand)):
        raise InputError(
            f"--data must name a folder with {missing}. Or choose others with --corpus."
        )
    bench = Bench(data, work, docs)
    bench.publish()
    if failed := bench.run(jobs, at_once=at_once):
        raise InputError(f"These failed: {', '.join(f'{x.name} on {x.corpus}' for x in failed)}.")


benchmark(prog_name="benchmark-accuracy")
