"""The commands that manage files: export, download, info and clear-cache."""

import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from syngraph.cli import options
from syngraph.cli.process import heavy_imports
from syngraph.cli.terminal import format_table
from syngraph.config import EncoderConfig, ParsingConfig
from syngraph.errors import InputError
from syngraph.presets import DEFAULT_PRESET, PRESETS, RECIPES, find_config, to_toml
from syngraph.utils.cache import DOWNLOADS, PARTS, cache_folder, clear, size_of
from syngraph.utils.formatting import did_you_mean, megabytes, plural, printable

if TYPE_CHECKING:
    from syngraph.storage.prepared import PreparedInfo


@click.command()
@click.argument("model", type=options.MODEL)
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="The folder to write.")
@options.flag(
    "--int8", "Use 8-bit weights. The export is smaller and faster, but a few labels may change."
)
@click.option(
    "--check",
    type=options.DATA,
    metavar="FILE",
    help="Compare the export with the model on these rows. FILE is read as in predict.",
)
@options.abstaining
@options.overwrite
@options.texts
@options.model_parser
def export(model: Path, out: Path, int8: bool, check: Path | None, **params: Any) -> None:
    """Export a model to a folder that predicts without torch.

    The other commands and syngraph.load accept that folder in place of the model. It keeps
    --min-score and --min-familiarity, and applies them unless you give other values.
    """
    with heavy_imports():
        from syngraph.cli.inputs import read_unlabelled
        from syngraph.export.onnx import export_model
        from syngraph.models.model import Model
        from syngraph.storage.manifest import EXPORT

        if EXPORT.found_in(model):
            raise InputError(f"{model} is an export already. Give the model that it came from.")
        loaded = Model.load(model)
    thresholds = loaded.info.thresholds_in_force(params["min_score"], params["min_familiarity"])
    rows = read_unlabelled(check, (), loaded.info, params).examples if check else ()
    agreement = export_model(
        loaded,
        out,
        int8=int8,
        overwrite=params["overwrite"],
        thresholds=thresholds,
        rows=rows,
        parser=params["parser"],
    )
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    click.echo(printable(f"Wrote {out} ({megabytes(size)})."))
    click.echo(agreement)
    if int8 and not check:
        click.echo("To count the labels that change on your own texts, pass --check FILE.")


@click.command()
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...")
@click.option(
    "--lang", default=ParsingConfig().lang, show_default=True, metavar="CODE", help="The language."
)
def download(specs: tuple[str, ...], lang: str) -> None:
    """Download parsers, vectors, encoders and corpora in advance.

    A SPEC is spacy, spacy:NAME, stanza, gensim:NAME, encoder (the default one), the Hugging
    Face name of another, hf://OWNER/NAME for a trained model, or corpus:NAME for mr, cr, subj,
    sst2 or sst5. The default classifier needs:

    \b
      syngraph download spacy encoder
    """
    for spec in specs:
        click.echo(printable(f"{spec}: {_fetch(spec, lang)}"))


def _fetch(spec: str, lang: str) -> Path:
    """Make sure that ``spec`` is on disk, and say where."""
    family, _, name = spec.partition(":")
    if family == "spacy":
        from syngraph.parsing.spacy_download import find_spacy_model, small_spacy_model

        return find_spacy_model(name or small_spacy_model(lang))
    if family == "stanza":
        from syngraph.parsing.stanza_download import find_stanza_models

        return find_stanza_models(lang, Path(name).expanduser() if name else None).folder
    if family == "gensim":
        from syngraph.models.features.vector_download import find_gensim_vectors

        return find_gensim_vectors(name)
    if family == "hf":
        from syngraph.storage.hub import find_model

        return find_model(spec)
    if family == "corpus":
        from syngraph.io.benchmarks import find_benchmark

        return find_benchmark(name)
    if family == "encoder" or not name:
        from syngraph.models.features.encoder_download import find_encoder, resolve_encoder

        config = EncoderConfig(encoder=name or ("auto" if family == "encoder" else spec))
        return find_encoder(resolve_encoder(config, lang).encoder)
    raise InputError(
        f"Cannot download {spec!r}. Choose from spacy, spacy:NAME, stanza, gensim:NAME, "
        "corpus:NAME, encoder or a Hugging Face name. Add --lang for another language."
    )


@click.command()
@click.argument("subject", required=False, metavar="[MODEL|DIR|PRESET]")
def info(subject: str | None) -> None:
    """Describe a model, an export, prepared data or a preset.

    A preset or a recipe is printed as TOML, which you can edit and pass to train --model. With no
    argument, this lists the presets, the recipes and what is installed.
    """
    from syngraph.storage.hub import find_model

    if subject is None:
        click.echo(_describe_installation())
    elif (folder := find_model(subject)).is_dir():
        click.echo(_describe_folder(folder))
    elif subject in PRESETS | RECIPES or Path(subject).is_file():
        click.echo(to_toml(find_config(subject)), nl=False)
    else:
        advice = did_you_mean(subject, PRESETS | RECIPES)
        raise InputError(f"{subject!r} is not a folder, a preset or a recipe. {advice}")


def _describe_installation() -> str:
    from syngraph.models.runtime import Runtime, library_versions
    from syngraph.parsing.spacy_download import downloaded_spacy_models
    from syngraph.parsing.stanza_download import has_stanza_models

    presets = (f"{name} (default)" if name == DEFAULT_PRESET else name for name in PRESETS)
    sizes = {part: size_of(part) for part in PARTS}
    total = megabytes(sum(sizes.values()))
    parts = ", ".join(f"{part} {megabytes(size)}" for part, size in sizes.items())
    rows = [
        ("presets", ", ".join(presets)),
        ("recipes", ", ".join(RECIPES)),
        ("Python", platform.python_version()),
        *library_versions().items(),
        ("device", str(Runtime.choose().device)),
        ("cache", str(cache_folder())),
        ("cache size", f"{total} ({parts}). Run syngraph clear-cache to free it."),
        ("spaCy downloads", ", ".join(downloaded_spacy_models()) or "none"),
        ("Stanza for English", "downloaded" if has_stanza_models("en") else "not downloaded"),
    ]
    return format_table(rows)


def _describe_folder(folder: Path) -> str:
    from syngraph.storage.facts import export_facts, model_facts
    from syngraph.storage.manifest import EXPORT, MODEL

    if EXPORT.found_in(folder):
        return format_table([("export", str(folder)), *export_facts(EXPORT.read_manifest(folder))])
    from syngraph.storage.prepared import PREPARED  # An export does without pyarrow.

    if PREPARED.found_in(folder):
        return describe_prepared(folder, PREPARED.read_manifest(folder))
    if MODEL.found_in(folder):
        return format_table([("model", str(folder)), *model_facts(MODEL.read_manifest(folder))])
    raise InputError(
        f"{folder} is neither a model nor prepared data: "
        f"it has no {MODEL.manifest} and no {PREPARED.manifest}."
    )


def describe_prepared(folder: Path, info: "PreparedInfo") -> str:
    from syngraph.storage.facts import labels_fact, parser_fact
    from syngraph.tasks.registry import task_for_rows

    rows = [("prepared data", str(folder))]
    for name, split in info.splits.items():
        rows.append((name, f"{plural(split.rows, 'row')}, {split.cut_texts:,} truncated"))
    if info.unlabelled:
        rows.append(("unlabelled", plural(info.unlabelled, "row")))
    names = sorted({*info.leading.labels, *info.label_names})
    labels = labels_fact(names, multi_label=info.leading.multi_label)
    targets = task_for_rows(info.targets).row_facts(info.targets, info.reading.target_columns)
    return format_table([*rows, labels, *targets, parser_fact(info.parsing)])


@click.command("clear-cache")
@options.flag("--downloads", "Delete downloaded parsers, vectors and corpora too.")
def clear_cache(downloads: bool) -> None:
    """Delete the cached trees and encoder states.

    They are computed again when needed. Models and prepared data are not deleted.
    """
    freed = sum(clear(part) for part in PARTS if downloads or part != DOWNLOADS)
    click.echo(f"Freed {megabytes(freed)} in {cache_folder()}.")
    if kept := size_of(DOWNLOADS):
        click.echo(f"{megabytes(kept)} of downloads remain. Pass --downloads to delete them too.")
