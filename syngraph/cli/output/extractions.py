"""What an extractor found: as rows, as a graph, or as a page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from syngraph.cli.output.rows import Writer, number_cell, score_cell
from syngraph.cli.terminal import text_width
from syngraph.data.table import Row, Table, cell_text
from syngraph.parsing.sentences import sentence_at
from syngraph.tasks.extracted import ExtractedDocument, FoundSpan
from syngraph.utils.formatting import ellipsize, plural
from syngraph.viz.annotated import AnnotatedText
from syngraph.viz.html import render

_SPAN_COLUMNS = ("span", "span_label", "score", "start", "end")
_RELATION_COLUMNS = (
    *("head", "head_label", "relation", "tail", "tail_label", "score"),
    *("head_start", "head_end", "tail_start", "tail_end"),
)
_LONGEST_REPEATED, _START_REPEATED = 1_000, 80
_PAGE_TEXTS, _PAGE_CHARACTERS, _PAGE_LISTED = 500, 100_000, 20


@dataclass(frozen=True)
class ExtractionWriter(Writer):
    """A row is a relation if the model ``has_relations``, and otherwise a span."""

    has_relations: bool

    def documents(self, found: Iterable[ExtractedDocument], table: Table) -> None:
        if self.format == "graphml":
            self._graphml(found)
        elif self.format == "html":
            self._page(found, table)
        else:
            added = ["row", *self._columns, "sentence", "note"]
            rows = (
                row for each in zip(table.rows, found, strict=True) for row in self._rows(*each)
            )
            records = (document.to_dict() for document in found)
            self._write(self._table(found), records, self._sheet(table.columns, added, rows))

    def suggestions(self, found: Sequence[ExtractedDocument], table: Table) -> None:
        """A line for each document. It has no ``spans``, so that nobody trains on the guesses."""
        lines, records, rows = [["row", "score", "text"]], [], []
        from syngraph.tasks.span_metrics import scored_facts  # An export lacks its needs.

        for document in found:
            row, scores = document.example.row, scored_facts(document)
            score = min(scores.values(), default=0.0)
            guesses = [fact.describe(document.text) for fact in scores]
            lines.append([str(row), f"{score:.2f}", ellipsize(document.text, text_width())])
            records.append(
                {"row": row, "text": document.text, "suggested": guesses, "score": score}
            )
            cells = [number_cell(row), ellipsize("; ".join(guesses), 1_000), score_cell(score)]
            rows.append((table.rows[row - 1], cells))
        self._write(lines, records, self._sheet(table.columns, ["row", "suggested", "score"], rows))

    @property
    def _columns(self) -> tuple[str, ...]:
        return _RELATION_COLUMNS if self.has_relations else _SPAN_COLUMNS

    def _findings(self, document: ExtractedDocument) -> Iterator[tuple[list[str], str, str]]:
        """The cells, the sentence and the note of each row. Every document has at least one."""
        spans, note = document.spans, document.note or ""
        if not (document.relations if self.has_relations else spans):
            why = (
                f"{plural(len(spans), 'span')} but no relations found" if spans else "nothing found"
            )
            if document.text.strip() or not note:
                note = f"{why}; {note}" if note else why
            yield [""] * len(self._columns), "", note
        elif self.has_relations:
            for relation in document.relations:
                head, tail = spans[relation.head], spans[relation.tail]
                cells = [head.text, head.label, relation.label, tail.text, tail.label]
                cells += [score_cell(relation.score), *map(number_cell, (*head[:2], *tail[:2]))]
                yield cells, _sentence(document.text, head), note
        else:
            for span in spans:
                cells = [span.text, span.label, score_cell(span.score), *map(number_cell, span[:2])]
                yield cells, _sentence(document.text, span), note

    def _rows(self, own: Row, document: ExtractedDocument) -> Iterator[tuple[Row, list[str]]]:
        """A long cell is whole in a document's first row. The others repeat only its start."""
        repeated = tuple(
            ellipsize(cell[:_LONGEST_REPEATED], _START_REPEATED)
            if isinstance(cell, str) and len(cell) > _LONGEST_REPEATED
            else cell
            for cell in own
        )
        for at, (cells, sentence, note) in enumerate(self._findings(document)):
            yield (
                repeated if at else own,
                [number_cell(document.example.row), *cells, sentence, note],
            )

    def _table(self, found: Iterable[ExtractedDocument]) -> Iterator[list[str]]:
        """A terminal has no room for the offsets."""
        names = self._columns[: self._columns.index("score")]
        width = max(30, text_width() - 10 * len(names))
        yield ["row", *names, "score", "sentence"]
        for document in found:
            for cells, sentence, note in self._findings(document):
                shown = (ellipsize(cell, 30) or "-" for cell in cells[: len(names)])
                score = f"{float(cells[len(names)]):.2f}" if sentence else "-"
                text = ellipsize(sentence or document.text, width)
                yield [
                    str(document.example.row),
                    *shown,
                    score,
                    f"({note}) {text}" if note else text,
                ]

    def _graphml(self, found: Iterable[ExtractedDocument]) -> None:
        from syngraph.io.graphml import write_graphml  # An export predicts without networkx.
        from syngraph.tasks.mention_graph import merge_mentions

        assert self.out is not None
        write_graphml(merge_mentions(found), self.out)

    def _page(self, found: Iterable[ExtractedDocument], table: Table) -> None:
        """The graph is of all documents, and only as many texts are kept as a page can show."""
        from syngraph.tasks.mention_graph import merge_mentions
        from syngraph.viz.graph import GraphView

        texts: dict[int, tuple[str, AnnotatedText]] = {}

        def keeping_first() -> Iterator[ExtractedDocument]:
            characters = 0
            for document, (file,) in zip(found, table.select("file"), strict=True):
                if len(texts) < _PAGE_TEXTS and characters < _PAGE_CHARACTERS:
                    name = ellipsize(cell_text(file, ", "), 200)
                    texts[document.example.row] = name, document.annotated()
                    characters += len(document.text)
                yield document

        view = GraphView(merge_mentions(keeping_first()))
        counts = plural(sum(node["count"] for node in view.graph.nodes.values()), "span")
        if self.has_relations:
            counts += f" and {plural(sum(edge.mentions for edge in view.edges), 'relation')}"
        page = render(
            "extractions.html",
            title=f"Found in {Path(table.name).name}",
            about=f"The model found {counts} in {plural(len(table.rows), 'text')}.",
            view=view,
            listed=_PAGE_LISTED,
            texts=texts,
            total=len(table.rows),
        )
        assert self.out is not None
        self.out.write_bytes(page.encode())


def _sentence(text: str, span: FoundSpan) -> str:
    return text[slice(*sentence_at(text, span.start))]
