"""The spaCy pipeline that is included in an export.

spaCy imports torch wherever that is installed, which takes longer than all else that an export
does to start. Only its transformer pipelines use it, so without those, importing this module
imports spaCy with torch hidden.
"""

import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

_NEED_TORCH = ("spacy_transformers", "spacy_curated_transformers")

if "torch" not in sys.modules and not any(map(find_spec, _NEED_TORCH)):
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import_module("spacy")
    finally:
        del sys.modules["torch"]

from syngraph.parsing.spacy import UNUSED_COMPONENTS, SpacyParser  # noqa: E402


class BundledParser(SpacyParser):
    """A separate class, so that a worker which unpickles it imports this module first."""


def bundle(parser: SpacyParser, folder: Path) -> None:
    """Copy the pipeline with its licence, but without the components that are never loaded."""
    unused = shutil.ignore_patterns(*UNUSED_COMPONENTS, "__pycache__")
    shutil.copytree(parser.folder, folder, ignore=unused, copy_function=shutil.copyfile)
