import pytest

from syngraph.parsing.language import is_corpus_in_other_language, is_other_language

FOREIGN = [
    "Das Essen war kalt und der Kellner unhöflich.",
    "Die Kamera ist super.",
    "DER AKKU HÄLT NICHT LANGE",
    "Muy buen producto",
    "La batería dura poco.",
    "He perdido mi tarjeta.",
    "La película es muy buena y divertida https://example.com/the/review/of/the/film",
    "Le service était très lent.",
    "Prodotto scadente, non lo consiglio.",
    "Sản phẩm rất tốt",
    "Ужасно",
    "Мой iPhone сломался",
    "我的iPhone坏了",
    "बहुत अच्छा",
]
ENGLISH = [
    "The film was long but I liked it",
    "",
    "ok",
    "no comment",
    "Terrible service",
    "USB cable 2m black",
    "gr8 thx u r da best",
    "Die Hard",
    "Thu Jan 22 03:07:43 IST 2015",
    "José María García López",
    "Hôtel de la Paix",
    "Chili con carne, pico de gallo",
    "foie gras, steak frites, crème brûlée",
    "Très chic hotel, great staff",
    "Ordered 寿司 again",
    "50 μg",
    "α = β + γ",
    "¯\\_(ツ)_/¯ 👍",
    "𝐆𝐫𝐞𝐚𝐭 𝐟𝐢𝐥𝐦",
    "half an emoji \ud83d",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_another_language_is_noticed(text):
    assert is_other_language(text, "en")
    assert is_other_language(text, "en-GB")
    assert not is_other_language(text, "multi")


@pytest.mark.parametrize("text", ENGLISH, ids=ascii)
def test_short_english_texts_names_and_dishes_are_not(text):
    assert not is_other_language(text, "en")


def test_a_corpus_is_judged_by_its_texts():
    assert is_corpus_in_other_language(FOREIGN + ENGLISH[:3], "en")
    assert not is_corpus_in_other_language(FOREIGN[:3] + ENGLISH, "en")
    assert not is_corpus_in_other_language([], "en")
