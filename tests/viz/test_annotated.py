"""A text with its spans and relations, as a browser shows it on a phone and on a laptop."""

from itertools import combinations, permutations

import pytest

from syngraph.viz.annotated import AnnotatedText, ShownRelation, ShownSpan
from syngraph.viz.colours import MISTAKE, label_colours
from tests.support.extractions import HEBREW, LABELS, LONG, MARKUP, extracted
from tests.support.pages import BOXES, apart, assert_legible
from tests.support.samples import EMOJI, WIDTHS


def box_under(drawing, point):
    """The hint of the innermost highlight that lies just under a point."""
    x, y = point
    under = [
        box
        for box in drawing.boxes
        if box.at[0] <= x <= box.at[0] + box.width and 0 <= box.at[1] - y + 1e-6 < 0.7
    ]
    return under[-1].hint.partition(":")[0]


@pytest.mark.parametrize("width", [23, 35, 54, 200])
@pytest.mark.parametrize("document", [LONG, HEBREW], ids=["nested", "right to left"])
def test_each_arc_runs_from_its_head_to_its_tail(document, width):
    drawing = document.annotated().picture(width)
    ends = [[box_under(drawing, line.points[at]) for at in (0, -1)] for line in drawing.lines]
    assert ends == [[document.spans[at].text for at in each[:2]] for each in document.relations]
    assert drawing.width <= width


@pytest.mark.parametrize("width", WIDTHS)
def test_a_long_sentence_is_read_without_zooming_or_scrolling_sideways(show, width):
    page = show(LONG, width)
    texts = page.locator("svg:visible text")
    assert {"Harbour", "shipyards", "company", "based in", "owns"} <= set(texts.all_text_contents())
    assert_legible(texts, width)
    assert page.locator("p").first.inner_text() == "Nothing happened at first."
    assert page.locator("mark mark").first.inner_text() == "Oslo"
    assert page.locator("p .tag").all_inner_texts() == ["place", "company"]


@pytest.mark.parametrize("width", WIDTHS)
def test_markup_stays_text_and_emoji_stay_whole(show, width):
    page = show(MARKUP, width)
    written = set(page.locator("svg:visible text").all_text_contents())
    assert {*EMOJI, "<i>firm</i>", "😀 &amp;", MARKUP.relations[0].label} <= written
    assert page.inner_text("p .tag") == '"><hr>'
    assert "alert(1)</script>" in page.inner_text("p")
    assert not page.locator("b, i, u, hr").count()


def test_a_text_that_runs_from_the_right_keeps_a_latin_name_in_its_own_order():
    texts = sorted(HEBREW.annotated().picture().texts, key=lambda text: -text.at[0])
    words = [text.text for text in texts if text.size == 1]
    assert words == ["חברת", "Tidewater Pumps", "פתחה", "מפעל", "חדש", "בעיר", "חיפה", "."]


def test_a_script_without_spaces_wraps_and_loses_nothing():
    text = "海港银行" + "在去年春天" * 20 + "上海"
    found = extracted(text, [("海港银行", "company"), ("上海", "place")], [(0, 1, "in")])
    drawing = found.annotated().picture(23)
    assert drawing.width <= 23
    assert "".join(each.text for each in drawing.texts if each.size == 1) == text


def test_mistakes_say_what_they_are_even_between_sentences_and_in_crossing_spans(show):
    spans = [
        ShownSpan(22, 27, "place", "missed"),
        ShownSpan(0, 15, "product", "mislabelled", "company"),
        ShownSpan(10, 20, "a new label", "spurious"),
    ]
    relations = [ShownRelation(1, 0, "based in", "missed"), ShownRelation(1, 2, "owns")]
    page = show(AnnotatedText("Tidewater Pumps grew. Porto won.", spans, relations, LABELS), 390)
    texts = page.locator("svg:visible text")
    names = {"place (missed)", "product (should be company)", "a new label (spurious)", "owns"}
    assert names | {"based in (missed)"} <= set(texts.all_text_contents())
    assert all(apart(*pair) for pair in combinations(texts.evaluate_all(BOXES), 2))
    assert page.locator(f"svg:visible polygon[fill='{MISTAKE}']").count() == 1
    place = page.locator(f"svg:visible rect[fill='{label_colours(LABELS)['place']}']")
    assert place.text_content() == "Porto: place, missed"


def test_a_huge_text_is_bounded_and_says_what_is_left_out():
    words = [ShownSpan(2 * at, 2 * at + 1, "place") for at in range(100_000)]
    pairs = [ShownRelation(a, b, "near", score=a) for a, b in permutations(range(10), 2)]
    shown = AnnotatedText("a " * 100_000, words, pairs)
    assert len(shown.to_html()) < 2_000_000
    assert "of 200,000 characters are shown" in shown.notes[0]
    assert "leaves out 60 relations" in shown.notes[1]
    assert min(link.head for link in shown.passages[0].links) == 6


@pytest.mark.parametrize("text", ["", " \n"])
def test_a_blank_text_shows_its_note(text):
    found = extracted(text, note="blank text")
    assert "Note: blank text." in found._repr_html_()
    assert [each.get_text() for each in found.plot().texts] == ["Note: blank text."]
