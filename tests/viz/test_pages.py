"""Explanations as a browser and a picture show them, on a phone and on a laptop."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb

import syngraph
from syngraph.data.targets import Target
from syngraph.explain.explanation import Arc, Explanation, Phrase, WeightedWord
from syngraph.explain.view import ExplanationView
from syngraph.viz.colours import INK, NO_LABEL, label_colours
from syngraph.viz.emoji import whole_emoji
from tests.support.pages import assert_legible
from tests.support.samples import EMOJI, HOSTILE, WIDTHS

ORDINARY = (
    "The battery drains far too quickly when the screen is on, and the support people whom I "
    "called about it yesterday were no help at all."
)
BAD, GOOD = label_colours(["negative", "positive"]).values()


def made_up(text, weights, arcs=None, scores=None, **fields):
    """An explanation with the given weights, by word. All others are 0."""
    tree, scores = syngraph.parse(text), scores or {"positive": 0.75, "negative": 0.25}
    words = [
        WeightedWord(x.text, *x.span, x.head, x.relation, weights.get(x.text, 0.0))
        for x in tree.rows()
    ]
    edges = [
        Arc(word.head, at, arcs.get(word.text, 0.0))
        for at, word in enumerate(words)
        if word.head is not None and arcs is not None
    ]
    label = max(scores, key=scores.get)
    return Explanation(text, (label,), scores, label, tuple(words), (), arcs=tuple(edges), **fields)


@pytest.fixture(scope="module")
def explained(run, model, tmp_path_factory):
    path = tmp_path_factory.mktemp("explained") / "why.html"
    texts = ["The plot was dull.", "The plot was great.", ORDINARY, f"{HOSTILE} {' '.join(EMOJI)}"]
    asked = [f"--text={text}" for text in [*texts, ""]]
    run("explain", model, *asked, "--method=occlusion", "--out", path)
    return path


@pytest.mark.parametrize("width", WIDTHS)
def test_a_tree_is_read_without_zooming_or_scrolling_sideways(browse, explained, width):
    article = browse(explained, width).locator("article").nth(2)
    texts = article.locator("svg:visible text")
    assert set(syngraph.parse(ORDINARY).words) <= set(texts.all_text_contents())
    assert_legible(texts, width)


def test_markup_stays_text_and_emoji_stay_whole(browse, explained):
    *_, hostile, blank = browse(explained, 390).locator("article").all()
    expected = f"{HOSTILE} {' '.join(EMOJI)}".replace("\x1b", "\\x1b")
    assert hostile.locator(".text").inner_text() == expected
    for place in (".text span", "svg.narrow text", "svg.broad text"):
        assert set(EMOJI) <= set(hostile.locator(place).all_text_contents())
    assert "blank text" in blank.inner_text()


def test_a_label_has_one_colour_whichever_is_explained(browse, explained, model):
    rows = browse(explained).locator("article").all()
    for row, word, colour in zip(rows, ("dull", "great"), (BAD, GOOD), strict=False):
        assert colour in row.locator(".verdict i").get_attribute("style")
        assert colour in row.locator(".text").get_by_text(word).get_attribute("style")
        assert row.locator("svg:visible rect").nth(3).get_attribute("fill") == colour
        for label, its in (("negative", BAD), ("positive", GOOD)):
            sample = row.locator(".key span", has_text=f"for {label}").locator("i")
            assert its in sample.get_attribute("style")

    loaded = syngraph.load(model)
    dots = syngraph.plot_capsules(loaded, ["dull"]).collections
    assert [to_hex(each.get_facecolor()[0]) for each in dots] == [BAD, GOOD]
    names = loaded.inspect("dull").plot_routing().get_yticklabels()[:2]
    assert [to_hex(name.get_bbox_patch().get_facecolor()) for name in names] == [BAD, GOOD]


def test_every_label_has_its_own_colour_on_which_words_are_legible():
    def luminance(colour):
        return np.dot([0.2126, 0.7152, 0.0722], np.array(to_rgb(colour)) ** 2.2) + 0.05

    colours = label_colours(range(150))
    assert colours == label_colours(map(str, reversed(range(150))))
    assert len({*colours.values(), NO_LABEL}) == 151
    assert min(map(luminance, colours.values())) / luminance(INK) >= 4.5


@pytest.mark.parametrize(
    "scores", [{"a": 0.2, "b": 0.7, "c": 0.1}, {"a": 0.6, "b": 0.7}], ids=["three", "multi-label"]
)
def test_what_speaks_against_a_label_need_not_speak_for_another(scores):
    view = ExplanationView(made_up("good", {}, scores=scores))
    assert view.key() == [(label_colours(scores)["b"], "for b"), (NO_LABEL, "against it")]


@pytest.mark.parametrize("width", WIDTHS)
def test_an_arc_is_as_wide_as_its_weight_and_the_key_has_each(show, width):
    found = made_up("The plot was dull.", {"dull": 2}, {"dull": 2, "plot": -1, "The": 0.01})
    tree = show(found, width).locator("svg:visible")
    look = "all => all.map(x => [x.getAttribute('stroke'), +x.getAttribute('stroke-width')])"
    in_tree_and_key = [[BAD, 0.2]] * 2 + [[GOOD, 0.4]] * 2
    assert tree.locator(".weighed").evaluate_all(look) == in_tree_and_key
    written = set(tree.locator("text").all_text_contents())
    assert {"acomp 2", "nsubj -1", "det", "arc of weight 2", "arc of weight -1"} <= written
    assert "within ±0.3" in written


@pytest.mark.parametrize(
    ("arcs", "note"),
    [
        ({}, "The arcs have no effect"),
        ({"dull": 0.031}, "none changes the log-odds by more than 0.04"),
    ],
)
def test_arcs_that_do_not_matter_are_not_scaled_up(arcs, note):
    found = made_up("The plot was dull.", {"dull": 0.05}, arcs)
    assert 'class="weighed"' not in found.to_html()
    assert note in found.to_html()
    assert note in " ".join(text.get_text() for text in found.plot().texts)


@pytest.mark.parametrize("width", WIDTHS)
def test_the_path_between_targets_is_lit_and_named_in_the_key(show, width):
    targets = (Target("Fire", 0, 4), Target("spark", 21, 26))
    page = show(made_up("Fire was caused by a spark", {}, {}, targets=targets), width)
    assert page.locator("svg:visible .path").count() == 3 + 1
    assert "path between the targets" in page.locator("svg:visible").text_content()
    assert page.inner_text(".between bdi") == "Fire caused by spark"


def test_a_truncated_text_says_so_and_where(show):
    found = made_up("It starts well, drags <on> and on, and ends badly.", {})
    kept = [word._replace(head=None) for word in found.words if not 15 < word.start < 34]
    cut = replace(found, words=tuple(kept), unread=((16, 34),))
    page, note = show(cut, 390), "did not read 18 characters after “It starts well,”."
    assert note in page.inner_text(".truncated")
    assert (
        page.inner_text(".text") == "It starts well, not read: drags <on> and on, and ends badly."
    )
    assert page.inner_text(".unread bdi") == "drags <on> and on,"
    assert note in " ".join(text.get_text() for text in cut.plot().texts)
    assert "Truncated" not in found.to_html()


def test_a_long_text_is_shown_whole_and_only_its_strongest_passages_are_drawn(show):
    short = made_up("The plot was so so. The end was dull.", {"dull": 2})
    filler, last, words = short.words[:6], short.words[6:], []
    for number in range(800):
        sentence, first = (last, 6) if number == 500 else (filler, 0)
        shift, offset = 20 * number - sentence[0].start, len(words) - first
        for word in sentence:
            head = None if word.head is None else word.head + offset
            words.append(word._replace(start=word.start + shift, end=word.end + shift, head=head))
    text = "The plot was so so. " * 500 + "The end was dull.   " + "The plot was so so. " * 299
    phrases = (Phrase("was dull", 10_008, 10_016, 2.0),)
    found = replace(short, text=text, words=tuple(words), phrases=phrases)

    page = show(found, 390)
    assert page.inner_text(".text") == " ".join(text.split())
    assert page.locator(".explanation").bounding_box()["height"] < 800
    assert "of 4,799 words" in page.text_content(".note")
    drawn = ExplanationView(found).picture()
    assert "dull" in {each.text for each in drawn.texts}
    assert len(drawn.boxes) < 210
    [word] = (box for box in drawn.boxes if box.hint == "+2.00")
    assert any(0 < box.at[1] - word.at[1] < 2 and box.height < 0.3 for box in drawn.boxes)


def test_a_note_on_a_label_is_shown_with_it():
    found = made_up("good", {}, note="mostly unknown")
    assert ExplanationView(found).verdict() == "positive (0.75) (mostly unknown)"
    assert "Note: mostly unknown." in found.to_html()


def test_each_picture_of_the_insides_says_what_its_axes_are(run, model, tmp_path, browse):
    run(
        "explain", model, "--text=The plot was dull 👍🏽", "--insides", "--out", tmp_path / "a.html"
    )
    page = browse(tmp_path / "a.html", 390)
    assert "not the explanation" in page.inner_text(".insides")
    assert [image.get_attribute("alt") for image in page.locator("figure img").all()] == [
        "Routing to the class capsules",
        "Adjacency matrix",
        "Attention, head 0",
        "Attention, head 1",
    ]
    captions = page.locator("figcaption").all_inner_texts()
    assert ["row" in each and "column" in each for each in captions] == [True] * 3


def test_the_pieces_of_an_emoji_are_one_node_under_the_head_of_the_topmost():
    wholes = whole_emoji(["🇫", "🇷", "😀", "😀", "is", "1"], [2, 4, 1, 4, None, 0])
    expected = [("🇫🇷", 3), ("😀", 0), ("😀", 3), ("is", None), ("1", 0)]
    assert [(whole.text, whole.head) for whole in wholes] == expected

    found = made_up("Good 👍🏽", {"👍": 1, "🏽": 0.5})
    view = ExplanationView(replace(found, phrases=(Phrase("Good 👍", 0, 6, 1.0),)))
    assert [(word.text, word.weight) for word in view.notable()] == [("👍🏽", 1.5)]
    assert view.phrases[0].text == "Good 👍🏽"
