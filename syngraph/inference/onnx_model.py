"""An exported model, and its folder. Nothing here needs torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tokenizers import Tokenizer

from syngraph.config import EncoderConfig
from syngraph.data.featurizer import Featurizer
from syngraph.data.tokenization import SubwordTokenizer, TreeTokenizer, WordTokenizer
from syngraph.errors import InputError, option
from syngraph.inference.cascade import Cascade
from syngraph.inference.onnx_backend import OnnxBackend
from syngraph.inference.predictor import Predictor
from syngraph.inference.student import Student
from syngraph.parsing.bundled import BundledParser
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.storage.manifest import (
    EXPORT,
    GRAPH,
    PARSER,
    STUDENT,
    TOKENIZER,
    VOCABULARY,
    Epoch,
    ExportInfo,
)


@dataclass
class ExportedModel:
    """It has no ``history``, and no record of the rows that were ``labelled``."""

    folder: Path
    info: ExportInfo
    featurizer: Featurizer
    history: list[Epoch] = field(default_factory=list)
    labelled: set[str] = field(default_factory=set)

    @classmethod
    def load(cls, folder: Path) -> Self:
        info = EXPORT.read_manifest(folder)
        tokenizer = _load_tokenizer(folder, info)
        featurizer = Featurizer(tokenizer, info.settings.parsing, info.relations, info.tags)
        return cls(folder.resolve(), info, featurizer)

    def predictor(
        self,
        *,
        device: str = "auto",
        precision: str = "auto",
        parser: str | Parser | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> Predictor:
        """``options`` are the predictor's."""
        for name, value, own in (("device", device, "cpu"), ("precision", precision, "fp32")):
            if value not in ("auto", own):
                raise InputError(
                    f"An export runs on the CPU, in the precision that it was made with. Leave "
                    f"{option(name, value)} out, or use the model that it came from."
                )
        backend = OnnxBackend(self.folder / GRAPH, self.info.settings, batch_size)
        parts = self.info, self.featurizer, backend, self._parser(parser)
        options |= {"thread_safe": True, "reads_tags": "tag" in backend.inputs}
        if (shortcuts := self.info.shortcuts) is None:
            return Predictor(*parts, **options)
        student = Student.load(self.folder / STUDENT) if shortcuts.min_margin else None
        return Cascade(*parts, **options, shortcuts=shortcuts, student=student)

    def _parser(self, given: str | Parser | None) -> str | Parser | None:
        record = self.info.parsing
        if record.parser == WORDS_ONLY:  # Or an explanation would download one, for its phrases.
            return given or WORDS_ONLY
        is_own = given is None or (isinstance(given, str) and record.is_named_by(given))
        if is_own and (self.folder / PARSER).is_dir():
            return BundledParser(record.parser, record.version, self.folder / PARSER)
        return given


def save_tokenizer(folder: Path, tokenizer: TreeTokenizer) -> None:
    if isinstance(tokenizer, SubwordTokenizer):
        (folder / TOKENIZER).write_bytes(tokenizer.tokenizer.to_str().encode())
    else:
        (folder / VOCABULARY).write_bytes(json.dumps({"rows": tokenizer.rows}).encode())


def _load_tokenizer(folder: Path, info: ExportInfo) -> TreeTokenizer:
    features, keep = info.settings.features, info.settings.parsing.keep
    if not isinstance(features, EncoderConfig):
        return WordTokenizer(json.loads((folder / VOCABULARY).read_bytes())["rows"])
    assert info.max_tokens is not None
    subwords = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
    return SubwordTokenizer(subwords, info.max_tokens, keep, features.prefix, features.window)
