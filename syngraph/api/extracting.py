"""The methods that an Extractor and an exported one share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from syngraph.api.base import one_example
from syngraph.data.example import examples_of
from syngraph.explain.explainer import Explainer
from syngraph.explain.extraction import ExtractionExplanation
from syngraph.explain.summary import DEFAULT_TOP, Summary, summarize
from syngraph.inference.predictor import Predictor
from syngraph.tasks.extracted import ExtractedDocument

if TYPE_CHECKING:
    import networkx as nx


class Extracting(ABC):
    @abstractmethod
    def _predictor(self) -> Predictor: ...

    def _explainer(self) -> Explainer:
        return Explainer(self._predictor())

    def predict(self, texts: Iterable[str]) -> list[ExtractedDocument]:
        """Find the spans and relations of each text. A text may have any number of sentences."""
        return list(self._predictor().predict(examples_of(texts)))

    def graph(self, texts: Iterable[str]) -> "nx.MultiDiGraph[str]":
        """Merge all that it finds in the texts into one ``networkx.MultiDiGraph``.

        Spans with the same label and spelling are one node, named like ``Porto (place)``. Nodes
        and edges have ``label``, ``count`` and ``row_numbers``, which count the texts from 1. A
        node also has ``text``, and an edge's key is its label.
        """
        from syngraph.tasks.mention_graph import merge_mentions  # An export may lack networkx.

        return merge_mentions(self._predictor().predict(examples_of(texts)))

    def explain(self, text: str) -> ExtractionExplanation:
        """Show each relation of a text on its dependency tree, with the path between its spans."""
        [found] = self._explainer().explain_extractions(one_example(text))
        return found

    def summarize(self, texts: Iterable[str], top: int = DEFAULT_TOP) -> Summary:
        """Count the relations of the texts. Each head is a feature, and each tail an opinion."""
        predictor = self._predictor()
        return summarize(predictor, predictor.predict(examples_of(texts)), top)

    def evaluate(self, documents: Iterable[Any]) -> dict[str, Any]:
        """Score it on annotated documents, with the keys of ``syngraph evaluate --json``."""
        from syngraph.io.documents import documents_of  # An export predicts without its needs.

        predictor, truth = self._predictor(), documents_of(documents)
        return predictor.task.score(truth, list(predictor.predict(truth))).model_dump()

    def score(self, documents: Iterable[Any], y: None = None) -> float:
        """The strict micro F1 of relations, or of spans if the model has no relations."""
        kind = self._predictor().info.task.main_kind
        return float(self.evaluate(documents)[kind]["micro"]["f1"])

    @property
    def notes_(self) -> list[str]:
        """Warnings from training, such as a count of the annotations that were left out."""
        return list(self._predictor().info.notes)


class ExportedExtractor(Extracting):
    def __init__(self, predictor: Predictor) -> None:
        self._only_predictor = predictor

    def _predictor(self) -> Predictor:
        return self._only_predictor
