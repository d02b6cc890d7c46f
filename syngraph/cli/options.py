"""Options that mean the same on every command that takes them, and what they choose."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from syngraph.config import DOCUMENT_WORDS, Keep, ParsingConfig, Precision
from syngraph.errors import InputError

if TYPE_CHECKING:
    from syngraph.api.model_folder import PredictorOptions
    from syngraph.models.runtime import Runtime

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
Params = dict[str, Any]
"""The values of the options that a command passes on, by name."""

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

_DEFAULT = click.core.ParameterSource.DEFAULT
_FORMATS = {".csv": "csv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "table"}


class DataPath(click.Path):
    """A file or a folder to read, or ``corpus:NAME`` for a benchmark corpus."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.startswith("corpus:") and not Path(value).exists():
            from syngraph.io.benchmarks import find_benchmark

            value = find_benchmark(value.removeprefix("corpus:"))
        return super().convert(value, param, ctx)


DATA = DataPath(exists=True, allow_dash=True, path_type=Path)


class ModelPath(click.Path):
    """A model or an export: its folder, or ``hf://OWNER/NAME``."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from syngraph.storage.hub import find_model

        return super().convert(find_model(value), param, ctx)


MODEL = ModelPath(path_type=Path)


class FileEndingIn(click.Path):
    """A file to write, whose name says what to write there."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self.suffixes = suffixes
        self.name = "FILE" + "|".join(suffixes)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"{str(value)!r} must end in {' or '.join(self.suffixes)}.", param, ctx)
        return super().convert(value, param, ctx)


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def flag(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, help=text)


def string(name: str, metavar: str, text: str) -> Decorator:
    return click.option(name, metavar=metavar, help=text)


def repeatable(name: str, metavar: str, text: str) -> Decorator:
    """Its parameter has the plural name, such as ``text_columns`` for ``--text-column``."""
    parameter = name.removeprefix("--").replace("-", "_") + "s"
    return click.option(name, parameter, multiple=True, metavar=metavar, help=text)


def split(default: str) -> Decorator:
    choices = click.Choice(["train", "val", "test"])
    return click.option(
        "--split",
        type=choices,
        help=f"Which split to read from a folder or a split column.  [default: {default}]",
    )


# What is read.
texts = together(
    repeatable(
        "--text-column",
        "NAME",
        "The column with the texts. Repeat the option to join several columns, in order.",
    ),
    repeatable(
        "--target-column",
        "NAME",
        "The column with the target: the words that a label is about. For a relation, repeat "
        "the option for the second target.",
    ),
    string("--sheet", "NAME", "The name or number of the sheet to read."),
    string("--encoding", "NAME", "The file's encoding. Give it if the detected one is wrong."),
    string(
        "--line-format",
        "PATTERN",
        "The format of each line, such as '{label} {text}' or '{text}@{label}'.",
    ),
    string("--quote", "MARK", "A table's quote character, or '' for none.  [default: \"]"),
)
targets = repeatable(
    "--target",
    "WORDS",
    "The words of --text that the label should be about, if the model takes targets. For a "
    "relation, repeat the option for the second target.",
)
find_targets = flag(
    "--find-targets",
    "Find the targets in each text, and label each one. It needs a model that was trained "
    "with one target for each row.",
)
label_column = repeatable(
    "--label-column",
    "NAME",
    "The column with the labels. Repeat the option if the labels are in several columns, as "
    "names or as 0s and 1s.",
)
labels = together(
    label_column,
    string(
        "--label-separator",
        "TEXT",
        "The text that separates several labels in one cell. Pass '' to never split a cell.  "
        "[default: |]",
    ),
    flag("--exact-labels", "Treat labels that differ only in letter case as different."),
    flag("--learn-none", "Train on rows without a label too, and give them the label (none)."),
    string(
        "--split-column",
        "NAME",
        "The column that assigns each row to train, val or test. Pass '' to ignore a column "
        "that was detected.",
    ),
)
parsing = together(
    string(
        "--parser",
        "SPEC",
        "The parser: auto, spacy, spacy:NAME_OR_FOLDER, stanza, stanza:FOLDER or words.  "
        "[default: auto]",
    ),
    string(
        "--lang",
        "CODE",
        f"The language code, or multi for mixed languages.  [default: {ParsingConfig().lang}]",
    ),
    click.option(
        "--max-words",
        type=COUNT,
        help=f"Truncate texts that have more words than this.  [default: {DOCUMENT_WORDS:,}, or "
        "the preset's own limit]",
    ),
    click.option(
        "--keep",
        type=click.Choice(get_args(Keep)),
        help=f"Which part of a truncated text to keep.  [default: {ParsingConfig().keep}]",
    ),
)
groups = string(
    "--group-column",
    "NAME",
    "Rows with the same value in this column always stay in the same split.",
)
label_names = click.option(
    "--label-names",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A list, table or JSON file with the names of the labels and optional descriptions. With "
    "it, you can train without labelled rows.",
)
task = click.option(
    "--task",
    type=click.Choice(["text-classification", "target-classification", "extraction"]),
    help="What to learn from a file with spans or targets: labels for whole texts, labels for "
    "given targets, or finding the spans and relations.  [default: from the file]",
)
reading = together(texts, labels, groups, task)
corpus = together(reading, parsing)
val = click.option(
    "--val",
    type=DATA,
    metavar="FILE",
    help="The validation rows, which are used to choose the best epoch.",
)

# How a model predicts.
model_parser = string(
    "--parser",
    "SPEC",
    "The parser to use. You need this only if the model was trained on CoNLL-U, or if its "
    "parser's folder has moved.",
)
json_lines = click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SCORE",
    help="In a multi-label model, the score that a label needs in order to be added to the top "
    "one. It replaces the tuned thresholds.",
)
abstaining = together(
    click.option(
        "--min-score",
        type=click.FloatRange(0, 1),
        metavar="SCORE",
        help="Leave a text unlabelled if its top score is lower than this. evaluate shows how many "
        "texts each value leaves unlabelled.  [default: what an export has saved, or else 0]",
    ),
    click.option(
        "--min-familiarity",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="Leave a text unlabelled if it is unlike the training texts. At 0.05, about 5% of "
        "normal texts are left unlabelled too.  [default: what an export has saved, or else 0]",
    ),
)

# Where the work is done.
workers = click.option(
    "--workers",
    type=COUNT,
    help="The number of processes for parsing.  [default: several for a large file]",
)
scheduler = string("--scheduler", "ADDRESS", "Run on this Dask cluster instead of local --workers.")
device = together(
    click.option(
        "--device",
        default="auto",
        metavar="NAME",
        help="The device: auto, cpu, cuda, cuda:N or mps.",
    ),
    click.option(
        "--precision",
        type=click.Choice(get_args(Precision)),
        default="auto",
        help="The floating-point format. auto trains in bf16 if the hardware supports it.",
    ),
)
hardware = together(workers, device)

# What is written.
overwrite = flag("--overwrite", "Replace the folder if syngraph wrote it.")
overwrite_file = flag("--overwrite", "Replace the --out file, even if it may hold someone's work.")
as_json = click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print one JSON object. Metrics are fractions, not percentages.",
)


def output(*other_formats: str) -> Decorator:
    return together(
        click.option(
            "--format",
            "output_format",
            type=click.Choice(["table", "csv", "xlsx", "jsonl", *other_formats]),
            help="The output format.  [default: from the extension of --out, or else table]",
        ),
        click.option(
            "--out",
            type=PATH,
            metavar="FILE",
            help="Write to this file instead of standard output.",
        ),
        overwrite_file,
        flag(
            "--raw", "In CSV, do not add a ' before cells that a spreadsheet would run as formulas."
        ),
    )


def fields_of(dataclass: type, params: Params) -> Params:
    """Those of a command's options that are named as the fields of ``dataclass``."""
    return {field.name: params[field.name] for field in fields(dataclass) if field.name in params}


def chosen_workers(params: Params) -> int | str | None:
    if params["scheduler"] and params["workers"]:
        raise click.UsageError("Give either --scheduler or --workers, not both.")
    chosen: int | str | None = params["scheduler"] or params["workers"]
    return chosen


def runtime(params: Params) -> "Runtime":
    from syngraph.models.runtime import Runtime

    return Runtime.choose(params["device"], params["precision"], params["workers"])


def predictor_options(params: Params) -> "PredictorOptions":
    from syngraph.api.model_folder import PredictorOptions

    return PredictorOptions(**fields_of(PredictorOptions, params))


def format_or_json(params: Params, out: Path | None) -> str:
    if params["as_json"] and params["output_format"] not in (None, "jsonl"):
        raise click.UsageError("Give either --json or --format, not both.")
    return chosen_format("jsonl" if params["as_json"] else params["output_format"], out)


def chosen_format(named: str | None, out: Path | None, other_formats: Sequence[str] = ()) -> str:
    """Each of ``other_formats`` is also a file's extension."""
    if named in ("xlsx", *other_formats) and out is None:
        raise click.UsageError(f"--format {named} needs --out FILE.{named}.")
    if named or out is None:
        return named or "table"
    if (suffix := out.suffix.lower()[1:]) in other_formats:
        return suffix
    if out.suffix.lower() not in _FORMATS:
        raise InputError(
            f"Cannot tell the format of {out}. End its name with .csv, .xlsx or .jsonl, or pass "
            "--format."
        )
    return _FORMATS[out.suffix.lower()]


def refuse_for_extractor(*names: str) -> None:
    """Fail if any of these options, named as parameters, was given."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is not _DEFAULT:
            raise InputError(
                f"{option.opts[0]} applies only to a classifier, and this model is an extractor. "
                "Leave the option out."
            )


def check_input(file: Path | None, texts: tuple[str, ...]) -> None:
    if file and texts:
        raise click.UsageError("Give either FILE or --text, not both.")
    if not file and not texts and sys.stdin.isatty():
        raise click.UsageError(
            "There is no input. Give a FILE, use --text, or pipe texts to standard input."
        )


def check_data(data: tuple[Path, ...], params: Params) -> None:
    if not data and not params["label_names"]:
        raise click.UsageError("Missing argument 'DATA'. Give a file, or --label-names, or both.")


def check_targets(texts: tuple[str, ...], params: Params) -> None:
    others = {
        "--target": "targets",
        "--target-column": "target_columns",
        "--scheduler": "scheduler",
    }
    for option, name in others.items():
        if params.get("find_targets") and params.get(name):
            raise click.UsageError(f"Give either --find-targets or {option}, not both.")
    if params["target_columns"] if texts else params.get("targets"):
        raise click.UsageError("--target goes with --text, and --target-column with FILE.")
