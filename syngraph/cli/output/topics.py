"""Topics in the terminal, as a page, as a workbook or as a file of label names."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from syngraph.cli.output.rows import number_cell, score_cell, sheet_rows
from syngraph.cli.terminal import format_table, text_width
from syngraph.data.table import Table
from syngraph.io.write import add_sheet, add_sheet_with_bars, workbook
from syngraph.labelling.topics import Topic, Topics
from syngraph.utils.formatting import ellipsize, plural
from syngraph.viz.colours import POSITIVE
from syngraph.viz.html import render

_NAMED_FIRST, _BARS = 3, 15


@dataclass(frozen=True)
class TopicWriter:
    """``model`` is the name of the model that the topics are new to, if there is one."""

    found: Topics
    table: Table
    model: str | None

    def write(self, path: Path, suffix: str) -> None:
        if suffix == ".xlsx":
            self._write_workbook(path)
        elif suffix == ".txt":
            lines = (f"{name}: {words}\n" for name, words in self.found.label_names.items())
            path.write_bytes("".join(lines).encode())
        else:
            title = f"{'New topics' if self.model else 'Topics'} in {self.file}"
            values = {"title": title, "most_bars": _BARS, "date": datetime.date.today()}
            path.write_bytes(render("topics.html", view=self, **values).encode())

    def as_text(self) -> str:
        def line(topic: Topic) -> list[str]:
            label = ellipsize(topic.nearest_label or "", 30)
            to_model = [f"{topic.familiarity:.2f}", label] if self.model else []
            phrases = ellipsize(self.other_phrases(topic), text_width() - 20 * len(to_model))
            return [ellipsize(topic.name, 40), f"{topic.rows:,}", *to_model, phrases]

        header = ["topic", "rows", *self._model_columns, "phrases"]
        numeric = (1, 2) if self.model else (1,)
        table = format_table([header, *map(line, self.found)], numeric=numeric)
        return "\n\n".join([*([table] if self.found else []), "\n".join(self.findings())])

    @property
    def file(self) -> str:
        return Path(self.table.name).name

    @property
    def texts(self) -> int:
        """The rows that are not blank."""
        return sum(topic.rows for topic in (*self.found, *(self.found.known_topics or ())))

    def share(self, rows: int) -> str:
        return f"{rows / self.texts:.1%}"

    def other_phrases(self, topic: Topic) -> str:
        return ", ".join(phrase for phrase in topic.phrases if phrase != topic.name)

    def findings(self) -> list[str]:
        """In plain words, the most important first."""
        count, rows = len(self.found), sum(topic.rows for topic in self.found)
        first = self.found.topics[:_NAMED_FIRST]
        names = [f"“{topic.name}” ({plural(topic.rows, 'row')})" for topic in first]
        named = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
        if not self.model:
            lines = [f"The {self.texts:,} rows fall into {plural(count, 'topic')}."]
            lines.append(f"People write most about {named}.")
        elif count:
            lines = [
                f"The model does not know {plural(count, 'topic')}, with {rows:,} of the "
                f"{self.texts:,} rows ({self.share(rows)}).",
                f"The most clearly new {'is' if count == 1 else 'are'} {named}.",
            ]
        else:
            lines = [f"No topic in the {self.texts:,} rows is clearly new to the model."]
        if blank := self.found.rows - self.texts:
            lines.append(f"This leaves out {plural(blank, 'blank row')}.")
        return lines

    def notes(self) -> list[str]:
        lines = [
            f"The encoder {self.found.encoder} grouped the texts by meaning, and each row is in "
            "one topic. A topic's name is a phrase from its texts, and may not fit them all. Row "
            "numbers do not count the file's header."
        ]
        if self.model:
            lines.append(
                "Familiarity is about 0.5 for texts like those that the model learned from, and "
                "near 0 for new ones. Topics with a low familiarity over many rows come first. The "
                "nearest label is the one that the model now gives to a topic's typical texts."
            )
        return lines

    @property
    def _model_columns(self) -> list[str]:
        return ["familiarity", "nearest label"] if self.model else []

    def _write_workbook(self, path: Path) -> None:
        with workbook(path) as book:
            rows = list(self._topic_rows())
            add_sheet_with_bars(book, rows, "Topics", [{"fill": {"color": POSITIVE}}])
            add_sheet(book, self._input_rows(), "Rows")
            origin = f"File: {self.file}. Model: {self.model or self.found.encoder}."
            origin += f" Date: {datetime.date.today()}. The topics are a model's predictions."
            lines = ["about", *self.findings(), origin, *self.notes()]
            add_sheet(book, ([line] for line in lines), "About")

    def _topic_rows(self) -> Iterator[list[str]]:
        yield ["topic", "rows", *self._model_columns, "phrases", "example"]
        for topic in self.found:
            score, label = topic.familiarity, topic.nearest_label or ""
            to_model = [] if score is None else [score_cell(score), label]
            phrases = self.other_phrases(topic)
            yield [topic.name, number_cell(topic.rows), *to_model, phrases, topic.examples[0]]

    def _input_rows(self) -> Iterator[list[str]]:
        """Given a model, only the rows of new topics get a name."""
        listed = self.found.label_names
        names = ([name if name in listed else ""] for name in self.found.labels)
        added = ["new_topic" if self.model else "topic"]
        return sheet_rows(self.table.columns, added, zip(self.table.rows, names, strict=True))
