"""What is written about a model for people to read: its report and its card."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from syngraph.evaluation.diff import ModelDiff
from syngraph.evaluation.evaluate import Evaluation
from syngraph.evaluation.plots import coverage_curve, learning_curves, tradeoff_curves
from syngraph.explain.explainer import Explainer
from syngraph.explain.parts import explain_in_parts
from syngraph.explain.view import ExplanationView
from syngraph.storage.facts import model_facts
from syngraph.storage.manifest import StoredModel
from syngraph.tasks.prediction import Prediction
from syngraph.utils.progress import track
from syngraph.viz.canvas import data_url
from syngraph.viz.html import render

# A full explanation is slow. Past this many words, the mistakes are explained in parts.
_WORDS_IN_FULL = 150


class ShownMistake(NamedTuple):
    rank: int
    prediction: Prediction
    view: ExplanationView | None = None
    in_full: bool = False


@dataclass(frozen=True)
class Report:
    """A model's results on some rows, or on none if there is no ``evaluation``.

    Attributes:
        basis: A sentence that says which rows those are.
        explainer: ``None`` leaves the rows' texts out.
        diff: How it differs from an older model.
    """

    name: str
    model: StoredModel
    basis: str
    evaluation: Evaluation | None
    explainer: Explainer | None
    diff: ModelDiff | None = None

    def page(self) -> str:
        """HTML that needs no other file."""
        model, evaluation = self.model, self.evaluation
        has_history = 0 < len(model.history) == model.info.epochs  # A model works without it.
        curves = learning_curves(model) if has_history else {}
        labels = evaluation.metrics.per_label if evaluation else {}
        tradeoff = evaluation.tradeoff if evaluation else None
        count = len(evaluation.mistakes) if evaluation else 0
        return self._render(
            "report.html",
            title=f"Report on {self.name}",
            mistakes=sorted(track(self._mistakes(), "Explaining mistakes", count)),
            numbers={label: number for number, label in enumerate(labels)},
            curves={title: data_url(figure) for title, figure in curves.items()},
            coverage=evaluation and data_url(coverage_curve(evaluation)),
            tradeoff=tradeoff and data_url(tradeoff_curves(tradeoff)),
        )

    def card(self) -> str:
        """Markdown, with the front matter that a model hub reads."""
        return self._render("card.md", info=self.model.info)

    def _render(self, template: str, **values: object) -> str:
        return render(
            template,
            report=self,
            evaluation=self.evaluation,
            metrics=self.evaluation and self.evaluation.metrics,
            facts=model_facts(self.model.info),
            **values,
        )

    def _mistakes(self) -> Iterator[ShownMistake]:
        """They come in no fixed order, because those about one label are explained together."""
        by_label: dict[str, dict[int, Prediction]] = defaultdict(dict)
        words = 0
        for rank, mistake in enumerate(self.evaluation.mistakes if self.evaluation else []):
            found, (_, label) = mistake.prediction, mistake.worst()
            if self.explainer is None:
                yield ShownMistake(rank, found)
            elif words < _WORDS_IN_FULL or not found.scores:
                explanation = self.explainer.explain_one(found, label, mistake.file_tree)
                yield ShownMistake(rank, found, ExplanationView(explanation), in_full=True)
                words += len(found.example.parsed)
            else:
                by_label[label][rank] = found
        for label, others in by_label.items():
            assert self.explainer is not None
            in_parts = explain_in_parts(self.explainer.predictor, label, list(others.values()))
            yield from map(ShownMistake, others, others.values(), map(ExplanationView, in_parts))
