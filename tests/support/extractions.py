"""Made-up answers of an extractor."""

from syngraph.data.example import Example
from syngraph.tasks.extracted import ExtractedDocument, FoundRelation, FoundSpan
from tests.support.samples import EMOJI, HOSTILE

LABELS = ("company", "place", "product")


def extracted(text, spans=(), relations=(), row=1, **fields):
    """A span is its words and its label. A relation is two positions and a label."""
    found = [
        FoundSpan(start := text.index(words), start + len(words), label, words, 0.9)
        for words, label in spans
    ]
    links = tuple(FoundRelation(*relation, 0.75) for relation in relations)
    return ExtractedDocument(Example(row, text), tuple(found), links, span_labels=LABELS, **fields)


LONG = extracted(
    "Nothing happened at first. The Harbour Bank of Lisbon, which lends to shipyards up and down "
    "the coast and has done so for a century, bought Tidewater Pumps last spring and will now make "
    "the Minnow in Porto. The Oslo Ferry Company said nothing.\nNor did anyone else.",
    [
        ("Harbour Bank of Lisbon", "company"),
        ("Lisbon", "place"),
        ("Tidewater Pumps", "company"),
        ("Minnow", "product"),
        ("Porto", "place"),
        ("Oslo Ferry Company", "company"),
        ("Oslo", "place"),
    ],
    [(0, 1, "based in"), (0, 2, "owns"), (2, 3, "makes"), (0, 3, "makes"), (3, 4, "made in")],
)
MARKUP = extracted(
    f"Tidewater <b>Pumps</b> makes {' '.join(EMOJI)} now. {HOSTILE} 🇫🇷",
    [("Tidewater <b>Pumps</b>", "<i>firm</i>"), ("👍🏽 🇫🇷", "😀 &amp;"), ("<script>", '"><hr>')],
    [(0, 1, "</text><u>👩\u200d🔬")],
    row=2,
)
HEBREW = extracted(
    "חברת Tidewater Pumps פתחה מפעל חדש בעיר חיפה.",
    [("Tidewater Pumps", "company"), ("חיפה", "place")],
    [(0, 1, "based in")],
    row=3,
)


def network(nodes, edges, random):
    """A document for each span, and one for each relation between two of them."""
    spans = [
        (f"{random.choice(['Mill', 'Harbour Works'])} {at}.", LABELS[at % 3]) for at in range(nodes)
    ]
    groups = [[span] for span in spans] + [random.sample(spans, 2) for _ in range(edges)]
    return [
        extracted(" ".join(x for x, _ in own), own, [(0, 1, "supplies")] if own[1:] else [], row)
        for row, own in enumerate(groups, start=1)
    ]
