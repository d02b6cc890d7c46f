"""An extractor's answer for one document."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

from syngraph.data.example import Example
from syngraph.viz.annotated import AnnotatedText, ShownRelation, ShownSpan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from spacy.tokens import Doc


class FoundSpan(NamedTuple):
    """``start`` and ``end`` count characters, and the end is excluded."""

    start: int
    end: int
    label: str
    text: str
    score: float


class FoundRelation(NamedTuple):
    """``head`` and ``tail`` are positions in the document's ``spans``."""

    head: int
    tail: int
    label: str
    score: float


@dataclass(frozen=True)
class ExtractedDocument:
    """What an extractor found in a text. In a notebook, it draws itself.

    Attributes:
        spans: In the order of the text. Each has ``start``, ``end``, ``label``, ``text`` and
            ``score``.
        relations: Each has ``head`` and ``tail``, which are positions in ``spans``, and a
            ``label`` and a ``score``.
        note: Why the result may be incomplete, or is not to be trusted.
    """

    example: Example
    spans: tuple[FoundSpan, ...] = ()
    relations: tuple[FoundRelation, ...] = ()
    note: str | None = None
    span_labels: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.example.text

    def with_note(self, note: str) -> Self:
        return replace(self, note=f"{self.note}; {note}" if self.note else note)

    def to_dict(self) -> dict[str, object]:
        """A line of ``predict --format jsonl``. ``fit`` accepts it as a document."""
        return {
            "row": self.example.row,
            "text": self.text,
            "spans": [span._asdict() for span in self.spans],
            "relations": [relation._asdict() for relation in self.relations],
            **({"note": self.note} if self.note else {}),
        }

    def to_spacy(self, doc: "Doc | None" = None) -> "Doc":
        """A spaCy ``Doc`` with these results. ``Extractor.fit`` accepts it as a document.

        ``doc.spans["sc"]`` has the spans, with their scores in its ``attrs["scores"]``.
        ``doc.ents`` has the longest that do not overlap. ``doc.user_data["relations"]`` has the
        relations as dicts, whose ``head`` and ``tail`` are positions in ``doc.spans["sc"]``.

        Args:
            doc: A ``Doc`` of the same text. The result is a copy of it, with these annotations in
                place of its own. A span that ends within one of its tokens gets the whole token.
        """
        from syngraph.tasks.spacy_results import annotated_doc

        spans, relations = self.spans, [relation._asdict() for relation in self.relations]
        return annotated_doc(self.example.parsed, spans, relations, doc)

    def annotated(self) -> AnnotatedText:
        spans = [ShownSpan(x.start, x.end, x.label, score=x.score) for x in self.spans]
        relations = [ShownRelation(x.head, x.tail, x.label, score=x.score) for x in self.relations]
        return AnnotatedText(self.text, spans, relations, self.span_labels, self.note)

    def to_html(self) -> str:
        """Self-contained HTML that shows the text with its spans, and its relations as arcs."""
        return self.annotated().to_html()

    _repr_html_ = to_html

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the text with its spans, and its relations as arcs."""
        from syngraph.viz.canvas import plot_drawing

        return plot_drawing(self.annotated().picture, ax)
