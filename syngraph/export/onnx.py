"""Writing a model as a folder that predicts without torch, and that answers as the model does."""

import logging
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from syngraph.config import CustomConfig
from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.data.tokenization import SubwordTokenizer, WordTokenizer
from syngraph.errors import InputError
from syngraph.export.agreement import (
    Agreement,
    compare_answers,
    require_same_outputs,
    require_same_scores,
)
from syngraph.export.quantization import quantize
from syngraph.export.tracing import trace
from syngraph.inference.onnx_backend import OnnxBackend, takes_one_row
from syngraph.inference.onnx_model import ExportedModel, save_tokenizer
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.bundled import bundle
from syngraph.parsing.parser import Parser, ParserInfo
from syngraph.parsing.registry import reload_parser
from syngraph.parsing.spacy import SpacyParser
from syngraph.storage.facts import export_facts
from syngraph.storage.manifest import CARD, EXPORT, GRAPH, PARSER, ExportInfo
from syngraph.tasks.abstention import Thresholds
from syngraph.tree import Tree, Word
from syngraph.utils.files import atomic_folder
from syngraph.utils.formatting import ellipsize, quote_list
from syngraph.viz.html import render

log = logging.getLogger(__name__)

_MAX_BYTES = 2**31  # Of one ONNX file.
_TRACED_LENGTHS = 5, 9
_CHECKED_LENGTHS = (*range(1, 25), *range(1, 25), 70, 1_000)


def export_model(
    model: Model,
    out: Path,
    *,
    int8: bool,
    overwrite: bool,
    thresholds: Thresholds,
    rows: Sequence[Example] = (),
    parser: str | Parser | None = None,
) -> Agreement:
    """``out`` appears only if the graph scores as the model does, before any quantization."""
    _check_exportable(model)
    original = model.predictor(Runtime.choose("cpu"), parser=parser)
    with atomic_folder(out, EXPORT, overwrite=overwrite) as folder:
        given = [each for each in original.instances(rows) if each.parsed.words] if rows else []
        made_up = _made_up(model, _CHECKED_LENGTHS)
        parsing = _bundle_parser(model.info.parsing, parser, folder)
        info = _export_info(model, parsing=parsing, int8=int8, abstention=thresholds)
        with _explained_failure(model):
            sample = _made_up(model, _TRACED_LENGTHS[takes_one_row(info.settings) :])
            graph = trace(model.network, original.task.encode(sample, model.featurizer))
            traced = replace(
                original, backend=OnnxBackend(graph.SerializeToString(), info.settings)
            )
            require_same_outputs(original, traced, made_up, model.network.output_names)
        if int8:
            quantize(graph)
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        save_tokenizer(folder, model.featurizer.tokenizer)
        EXPORT.write_manifest(folder, info)

        stored = ExportedModel.load(folder).predictor()
        agreement = replace(compare_answers(original, stored, given or made_up), made_up=not given)
        if not int8:
            with _explained_failure(model):
                require_same_scores(agreement)
        values = {"info": info, "facts": export_facts(info), "agreement": str(agreement)}
        card = render(
            "export.md", name=out.resolve().name, bundled=(folder / PARSER).is_dir(), **values
        )
        (folder / CARD).write_bytes(card.encode())
    return agreement


def _check_exportable(model: Model) -> None:
    if names := [transform.name for transform in model.info.transforms]:
        raise InputError(
            f"This model cannot be exported: its transform {quote_list(names)} changes each "
            "text's graph in Python, with torch. Train it without one, or serve it as it is."
        )
    if sum(tensor.nbytes for tensor in model.network.state_dict().values()) >= _MAX_BYTES:
        raise InputError(
            "This model cannot be exported: an ONNX file holds at most 2 GB of weights. "
            "Train it on a smaller encoder, or serve it as it is."
        )


def _bundle_parser(record: ParserInfo, given: str | Parser | None, folder: Path) -> ParserInfo:
    """Gives the record of the parser that the export will use."""
    if record.family == "stanza":
        log.warning("This export needs Stanza and torch. To avoid that, train with spaCy.")
    elif record.family == "spacy" and isinstance(
        found := reload_parser(record, given), SpacyParser
    ):
        bundle(found, folder / PARSER)
        return record.model_copy(update={"version": found.version})
    return record


def _export_info(model: Model, **own: object) -> ExportInfo:
    tokenizer = model.featurizer.tokenizer
    max_tokens = tokenizer.limit if isinstance(tokenizer, SubwordTokenizer) else None
    return ExportInfo.model_validate(dict(model.info) | own | {"max_tokens": max_tokens})


def _made_up(model: Model, lengths: Sequence[int]) -> list[Example]:
    """Random trees over words that the model knows, with any targets. They need no parser."""
    tokenizer, info, draw = model.featurizer.tokenizer, model.info, random.Random(0)
    known = (
        tokenizer.rows if isinstance(tokenizer, WordTokenizer) else tokenizer.tokenizer.get_vocab()
    )
    vocabulary = sorted(filter(str.isalnum, known)) or ["a"]
    examples = []
    for row, length in enumerate(lengths, start=1):
        words, text = [], ""
        for at, word in enumerate(draw.choices(vocabulary, k=length)):
            head = draw.randrange(at) if at else None
            relation, tag = draw.choice(info.relations), draw.choice(info.tags or [""])
            words.append(Word(word, (len(text), len(text) + len(word)), head, relation, tag))
            text += f"{word} "
        targets = tuple(Target(x.text, *x.span) for x in draw.choices(words, k=info.task.targets))
        examples.append(
            Example(row, text, tree=Tree.from_sentences(text, [words]), targets=targets)
        )
    return model.featurizer.truncate(examples)


@contextmanager
def _explained_failure(model: Model) -> Iterator[None]:
    """torch and ONNX Runtime raise many kinds of error, and a user's layer any."""
    try:
        yield
    except Exception as error:
        settings = model.info.settings
        slots = settings.context, settings.head
        custom = [slot.module for slot in slots if isinstance(slot, CustomConfig)]
        advice = "Train it on another encoder, or serve it as it is."
        if custom:
            advice = (
                f"The likely cause is your {' or '.join(custom)}: a layer must use only operators "
                "that ONNX has, and no Python number or branch that depends on its input, as from "
                "len(x), int(x) or x.item(). x.size(0) is fine."
            )
        cause = ellipsize(str(error).strip().partition("\n")[0], 200).rstrip(".")
        raise InputError(
            f"This model cannot be exported: as an ONNX graph, {cause}. {advice}"
        ) from error
