"""Writing a model as a folder that predicts without torch, and checking it against the model."""

import logging
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from syngraph.config import CustomConfig
from syngraph.data.example import Example
from syngraph.data.targets import Target
from syngraph.data.tokenization import SubwordTokenizer, WordTokenizer
from syngraph.errors import InputError
from syngraph.export.quantization import quantize
from syngraph.export.tracing import trace
from syngraph.inference.onnx_backend import OnnxBackend, takes_one_row
from syngraph.inference.onnx_model import ExportedModel, save_tokenizer
from syngraph.inference.predictor import Predictor
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.parsing.bundled import bundle
from syngraph.parsing.parser import Parser, ParserInfo
from syngraph.parsing.registry import reload_parser
from syngraph.parsing.spacy import SpacyParser
from syngraph.storage.facts import model_facts
from syngraph.storage.manifest import CARD, EXPORT, GRAPH, PARSER, ExportInfo
from syngraph.tasks.base import TAG_LOGITS
from syngraph.tree import Tree, Word
from syngraph.utils.files import atomic_folder
from syngraph.utils.formatting import ellipsize, plural, quote_list
from syngraph.viz.html import render

log = logging.getLogger(__name__)

TOLERANCE = 1e-4

_MAX_BYTES = 2**31  # Of one ONNX file.
_TRACED_LENGTHS = 5, 9
_CHECKED_LENGTHS = (*range(1, 25), *range(1, 25), 70, 1_000)


@dataclass(frozen=True)
class Agreement:
    """How an export's answers differ from its model's, on ``rows`` given or ``made_up``."""

    rows: int
    changed_labels: int
    score_difference: float
    made_up: bool

    def __str__(self) -> str:
        rows = plural(self.rows, "text") + (" of random words" if self.made_up else "")
        return (
            f"Against the model, on {rows}: {plural(self.changed_labels, 'label')} changed, "
            f"and no score by more than {self.score_difference:.2g}."
        )


def export_model(
    model: Model,
    out: Path,
    *,
    int8: bool,
    overwrite: bool,
    rows: Sequence[Example] = (),
    parser: str | Parser | None = None,
) -> Agreement:
    """``out`` appears only if the graph scores as the model does, before any quantization."""
    _check_exportable(model)
    original = model.predictor(Runtime.choose("cpu"), parser=parser)
    with atomic_folder(out, EXPORT, overwrite=overwrite) as folder:
        given = [each for each in original.instances(rows) if each.parsed.words] if rows else []
        made_up = _made_up(model, _CHECKED_LENGTHS)
        info = _export_info(model, _bundle_parser(model.info.parsing, parser, folder), int8)
        with _explained_failure(model):
            sample = _made_up(model, _TRACED_LENGTHS[takes_one_row(info.settings) :])
            graph = trace(model.network, original.task.graphs(sample, model.featurizer))
            traced = replace(
                original, backend=OnnxBackend(graph.SerializeToString(), info.settings)
            )
            _require_same(_compare(original, traced, made_up))
            if model.network.finder is not None:
                _require_same_tags(original, traced, made_up)
        if int8:
            quantize(graph)
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        save_tokenizer(folder, model.featurizer.tokenizer)
        EXPORT.write_manifest(folder, info)

        stored = ExportedModel.load(folder).predictor()
        agreement = replace(_compare(original, stored, given or made_up), made_up=not given)
        if not int8:
            with _explained_failure(model):
                _require_same(agreement)
        values = {"info": info, "facts": model_facts(info), "agreement": str(agreement)}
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


def _export_info(model: Model, parsing: ParserInfo, int8: bool) -> ExportInfo:
    tokenizer = model.featurizer.tokenizer
    max_tokens = tokenizer.limit if isinstance(tokenizer, SubwordTokenizer) else None
    own = {"parsing": parsing, "int8": int8, "max_tokens": max_tokens}
    return ExportInfo.model_validate(dict(model.info) | own)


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


def _compare(model: Predictor, export: Predictor, examples: Sequence[Example]) -> Agreement:
    space = model.task.labels
    theirs, ours = (space.scores(space.raw_scores(x.logits(examples))) for x in (model, export))
    pairs = zip(space.choose(theirs), space.choose(ours), strict=True)
    changed = sum(set(before) != set(after) for before, after in pairs)
    return Agreement(len(examples), changed, float(np.abs(theirs - ours).max()), made_up=True)


def _require_same(agreement: Agreement) -> None:
    if not agreement.score_difference <= TOLERANCE:
        raise ValueError(f"its scores differ by up to {agreement.score_difference:.2g}")


def _require_same_tags(model: Predictor, export: Predictor, examples: Sequence[Example]) -> None:
    def tag_logits(predictor: Predictor) -> np.ndarray:
        found = predictor.backend.run(model.task.graphs(examples, model.featurizer), [TAG_LOGITS])
        return np.concatenate(
            [x[TAG_LOGITS][: len(e.parsed)] for x, e in zip(found, examples, strict=True)]
        )

    theirs, ours = tag_logits(model), tag_logits(export)
    if not np.allclose(theirs, ours, rtol=TOLERANCE, atol=10 * TOLERANCE):
        raise ValueError("it finds other targets")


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
