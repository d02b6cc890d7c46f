"""What is written about a model for people to read: its report and its card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.evaluation.diff import ModelDiff
from syngraph.evaluation.evaluate import Evaluation, Mistake
from syngraph.evaluation.extraction import ExtractionEvaluation
from syngraph.evaluation.plots import coverage_curve, learning_curves, tradeoff_curves
from syngraph.explain.explainer import Explainer
from syngraph.explain.view import ExplanationView
from syngraph.inference.predictor import Predictor
from syngraph.storage.facts import model_facts
from syngraph.storage.manifest import StoredModel
from syngraph.tasks.prediction import Prediction
from syngraph.utils.progress import track
from syngraph.viz.annotated import AnnotatedText
from syngraph.viz.canvas import data_url
from syngraph.viz.html import render

# A full explanation is slow. Past this many words, mistakes are explained in parts, and then not.
_WORDS_IN_FULL, _WORDS_EXPLAINED = 150, 2_000
_MOST_SENTENCES = 300


class ShownMistake(NamedTuple):
    prediction: Prediction
    view: ExplanationView | None = None
    in_full: bool = False


@dataclass(frozen=True)
class Report:
    """A model's results on some rows, or on none if there is no ``evaluation``.

    Attributes:
        basis: A sentence that says which rows those are.
        predictor: It explains a classifier's mistakes. ``None`` leaves the rows' texts out.
        diff: How it differs from an older model.
        parses: Whether those explanations may load a parser that the model does not need.
    """

    name: str
    model: StoredModel
    basis: str
    evaluation: Evaluation | ExtractionEvaluation | None
    predictor: Predictor | None
    diff: ModelDiff | None = None
    parses: bool = True

    def page(self) -> str:
        """HTML that needs no other file."""
        model, evaluation = self.model, self.evaluation
        has_history = 0 < len(model.history) == model.info.epochs  # A model works without it.
        figures = learning_curves(model) if has_history else {}
        curves = {title: data_url(figure) for title, figure in figures.items()}
        if model.info.task.extracts:
            return self._render("extraction_report.html", curves=curves, mistakes=self._sentences())
        assert not isinstance(evaluation, ExtractionEvaluation)
        labels = evaluation.metrics.per_label if evaluation else {}
        tradeoff = evaluation.tradeoff if evaluation else None
        mistakes = evaluation.mistakes if evaluation else []
        return self._render(
            "report.html",
            mistakes=list(track(self._explained(mistakes), "Explaining mistakes", len(mistakes))),
            numbers={label: number for number, label in enumerate(labels)},
            curves=curves,
            coverage=evaluation and data_url(coverage_curve(evaluation)),
            tradeoff=tradeoff and data_url(tradeoff_curves(tradeoff)),
        )

    def card(self) -> str:
        """Markdown, with the front matter that a model hub reads."""
        info = self.model.info
        return self._render("extractor_card.md" if info.task.extracts else "card.md", info=info)

    def _render(self, template: str, **values: object) -> str:
        return render(
            template,
            title=f"Report on {self.name}",
            report=self,
            evaluation=self.evaluation,
            metrics=self.evaluation and self.evaluation.metrics,
            facts=model_facts(self.model.info),
            **values,
        )

    def _sentences(self) -> list[tuple[int, AnnotatedText]]:
        if not (self.predictor and isinstance(self.evaluation, ExtractionEvaluation)):
            return []
        shown = self.evaluation.mistakes[:_MOST_SENTENCES]
        return [(each.document.row, each.annotated(self.model.info.labels)) for each in shown]

    def _explained(self, mistakes: Sequence[Mistake]) -> Iterator[ShownMistake]:
        if self.predictor is None:
            yield from (ShownMistake(mistake.prediction) for mistake in mistakes)
            return
        explainer, words = Explainer(self.predictor, parses=self.parses), 0
        for mistake in mistakes:
            found, (_, label) = mistake.prediction, mistake.worst()
            if words >= _WORDS_EXPLAINED:
                yield ShownMistake(found)
                continue
            in_full = words < _WORDS_IN_FULL or not found.scores
            explained = explainer.explain_one(found, label, mistake.file_tree, in_parts=not in_full)
            yield ShownMistake(found, ExplanationView(explained), in_full)
            words += len(found.example.parsed)
