"""What is written about a model for people to read: its report and its card."""

from collections.abc import Iterator
from dataclasses import dataclass

from syngraph.evaluation.diff import ModelDiff
from syngraph.evaluation.evaluate import Evaluation, Mistake
from syngraph.evaluation.plots import coverage_curve, learning_curves
from syngraph.inference.explainer import Explainer
from syngraph.inference.model_info import model_facts
from syngraph.models.model import Model
from syngraph.viz.canvas import data_url
from syngraph.viz.explanation_view import ExplanationView
from syngraph.viz.html import render

# Long texts are slow to explain, and to read: no further one is begun past this many words.
_WORDS_EXPLAINED = 600


@dataclass(frozen=True)
class Report:
    """A model's results on some rows, or on none if there is no ``evaluation``.

    Attributes:
        basis: A sentence that says which rows those are.
        explainer: ``None`` leaves the rows' texts out.
        diff: How it differs from an older model.
    """

    name: str
    model: Model
    basis: str
    evaluation: Evaluation | None
    explainer: Explainer | None
    diff: ModelDiff | None = None

    def page(self) -> str:
        """HTML that needs no other file."""
        model, evaluation = self.model, self.evaluation
        has_history = len(model.history) == model.info.epochs  # A model works without it.
        return self._render(
            "report.html",
            title=f"Report on {self.name}",
            explained=list(self._explained()),
            curves=has_history and data_url(learning_curves(model)),
            coverage=evaluation and data_url(coverage_curve(evaluation)),
        )

    def card(self, *, beside_page: bool) -> str:
        """Markdown, with the front matter that a model hub reads."""
        quoted = beside_page and self.explainer and self.evaluation and self.evaluation.mistakes
        return self._render("card.md", info=self.model.info, quotes_texts=bool(quoted))

    def _render(self, template: str, **values: object) -> str:
        return render(
            template,
            report=self,
            evaluation=self.evaluation,
            metrics=self.evaluation and self.evaluation.metrics,
            facts=model_facts(self.model.info),
            **values,
        )

    def _explained(self) -> Iterator[tuple[Mistake, ExplanationView]]:
        if self.evaluation is None or self.explainer is None:
            return
        words = 0
        for mistake in self.evaluation.mistakes:
            _, label = mistake.worst()
            explanation = self.explainer.explain_one(mistake.prediction, label, mistake.file_tree)
            yield mistake, ExplanationView(explanation)
            if (words := words + len(mistake.prediction.example.parsed)) > _WORDS_EXPLAINED:
                return
