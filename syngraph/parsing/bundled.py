"""The spaCy pipeline that is included in an export.

spaCy imports torch wherever that is installed, which takes longer than all else that an export
does to start. Only its transformer pipelines use it, so without those, importing this module
imports spaCy with torch hidden.
"""

# ruff: noqa: E402

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from threadpoolctl import ThreadpoolController

from syngraph.parsing.parser import Tagging, borrow
from syngraph.tree import Tree

_NEED_TORCH = ("spacy_transformers", "spacy_curated_transformers")

if "torch" not in sys.modules and not any(map(find_spec, _NEED_TORCH)):
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import_module("spacy")
    finally:
        del sys.modules["torch"]

from spacy.language import Language
from thinc.api import use_ops

from syngraph.parsing.spacy import UNUSED_COMPONENTS, SpacyParser, load_pipeline, parse_with

_TAG_RULES = ("attribute_ruler",)  # They take a quarter of the time.


@dataclass(frozen=True)
class BundledParser(SpacyParser, Tagging):
    """A separate class, so that a worker which unpickles it imports this module first."""

    disabled: tuple[str, ...] = field(default=(), compare=False)  # So that it is loaded once.

    def without_tags(self) -> Self:
        return replace(self, disabled=_TAG_RULES)

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        # The other cores are running the network.
        with borrow(_pipeline, self) as nlp, _libraries().limit(limits=1, user_api="blas"):
            return parse_with(nlp, texts, self.disabled)


def _pipeline(parser: BundledParser) -> Language:
    with use_ops("numpy", use_blis=False):  # With NumPy's own BLAS, it takes a third less time.
        return load_pipeline(parser)


_libraries = cache(ThreadpoolController)


def bundle(parser: SpacyParser, folder: Path) -> None:
    """Copy the pipeline with its licence, but without the components that are never loaded."""
    unused = shutil.ignore_patterns(*UNUSED_COMPONENTS, "__pycache__")
    shutil.copytree(parser.folder, folder, ignore=unused, copy_function=shutil.copyfile)
