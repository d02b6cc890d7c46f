"""An extractor's explanations in the terminal: each relation on its tree."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from syngraph.cli.terminal import format_table, text_width
from syngraph.explain.extraction_view import ExtractionView, MarkedTree
from syngraph.utils.formatting import ellipsize
from syngraph.viz.branches import branches


def print_paths(views: Iterable[ExtractionView]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for number, view in enumerate(views):
        found = view.found
        text = ellipsize(found.text, text_width())
        note = f"({found.note}) " if found.note else ""
        console.print(Text.assemble("\n" if number else "", f"{found.example.row}  {note}{text}"))
        for marked in view.trees:
            console.print(Text(f"\n  {marked.title}", "bold"))
            if marked.path:
                console.print(Text(f"  path: {marked.route()}"))
            if view.has_tree:
                console.print(_tree(marked))
        if about := view.about():
            console.print(Text(f"\n  {about}" if view.trees else f"  {about}"))


def _tree(marked: MarkedTree) -> Text:
    """The marks are words, because a pipe or a log has no styles."""
    tree, rows = marked.tree, []
    for at, branch in enumerate(branches(tree)):
        marks = [f"[{ellipsize(span.label, 24)}]" for span in marked.spans_at(at)]
        marks += ["on the path"] if at in marked.path else []
        rows.append(
            (f"  {branch} {ellipsize(tree.words[at], 40)}", tree.relations[at], " ".join(marks))
        )
    lines = zip(format_table(rows).split("\n"), rows, strict=False)
    return Text("\n").join(Text(line, "bold" if row[-1] else "") for line, row in lines)
