"""From bytes to text: the encoding is detected, or given, or the bad line is named."""

import gzip
from contextlib import suppress
from itertools import combinations

import pytest

from syngraph.errors import InputError
from tests.support.tables import delimited

SENTENCES = {
    ("Polish", "cp1250"): [
        "Bardzo dobry film, gorąco polecam",
        "Obsługa była miła i szybka",
        "Przesyłka dotarła uszkodzona",
        "Świetna jakość za tę cenę",
    ],
    ("Czech", "cp1250"): [
        "Výborný film, vřele doporučuji",
        "Obsluha byla příjemná a rychlá",
        "Zboží přišlo poškozené",
        "Skvělá kvalita za tu cenu",
    ],
    ("Hungarian", "cp1250"): [
        "Nagyon jó film, szívből ajánlom",
        "A kiszolgálás gyors és kedves volt",
        "A csomag sérülten érkezett",
        "Kitűnő minőség ezért az árért",
    ],
    ("Russian", "cp1251"): [
        "Очень хороший фильм, советую",
        "Обслуживание было быстрым",
        "Посылка пришла повреждённой",
        "Отличное качество за эти деньги",
    ],
    ("French", "cp1252"): [
        "Très bon film, je le recommande",
        "Le service était rapide",
        "Le colis est arrivé abîmé",
        "Un excellent rapport qualité-prix",
    ],
    ("German", "cp1252"): [
        "Ein sehr schöner Film",
        "Die Bedienung war äußerst freundlich",
        "Das Paket kam beschädigt an",
        "Gute Qualität für den Preis",
    ],
    ("Spanish", "cp1252"): [
        "Una película muy buena",
        "El servicio fue rápido",
        "El paquete llegó dañado",
        "¡Qué buena calidad!",
    ],
    ("Turkish", "cp1254"): [
        "Servis hızlı ve güler yüzlüydü",
        "Bir daha almayacağım",
        "Fiyatına göre çok başarılı",
        "Kitap biraz sıkıcıydı",
    ],
    ("Japanese", "cp932"): [
        "とても面白い映画でした",
        "店員さんが親切でした",
        "荷物が壊れて届きました",
        "値段の割に品質が良い",
    ],
    ("Chinese", "gbk"): [
        "这部电影非常好看",
        "服务很快，态度也好",
        "包裹到的时候已经坏了",
        "质量很好，物有所值",
    ],
    ("English", "cp1252"): ["The plot was thin", "I don’t like it", "Arrived late"],
}


def saved(texts, encoding="utf-8"):
    return delimited([("text", "label"), *((text, "good") for text in texts)]).encode(encoding)


@pytest.mark.parametrize(("language", "encoding"), SENTENCES)
def test_three_rows_in_a_legacy_encoding_keep_their_letters(read, notes, language, encoding):
    for texts in combinations(SENTENCES[language, encoding], 3):
        assert read(saved(texts, encoding), labelled=False) == list(texts)
    assert "is not UTF-8, and was read as" in notes.text
    assert "garbled" not in notes.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_a_guess_only_without_its_byte_order_mark(read, notes, encoding):
    for texts in [*SENTENCES.values(), ["Only ASCII here", "And here too"]]:
        assert read(saved(texts, encoding), labelled=False) == texts
    assert ("was read as" in notes.text) == encoding.endswith(("le", "be"))
    assert "garbled" not in notes.text


@pytest.mark.parametrize("text", ["\x1b[31mred\x1b[0m", "padded\x00", "a\x00" + " long text" * 30])
def test_ascii_with_control_characters_is_no_guess(read, notes, text):
    assert read(saved([text])) == [(text, "good")]
    assert "--encoding" not in notes.text


def test_the_option_overrules_the_guess(read, notes):
    assert read(saved(["café"], "cp1252"), encoding="cp1251") == [("cafй", "good")]
    assert read(saved(["café"], "utf-16-le"), encoding="UTF16") == [("café", "good")]
    assert read(saved(["café"], "utf-8-sig"), encoding="utf8") == [("café", "good")]
    assert "was read as" not in notes.text
    for name in ("klingon", "base64"):
        with pytest.raises(InputError, match=f"no text encoding named '{name}'"):
            read(saved(["café"]), encoding=name)


def test_accents_that_start_late_decide_the_encoding(read):
    texts = ["a long and plain text " * 100] * 600 + SENTENCES["Polish", "cp1250"]
    assert read(saved(texts, "cp1250"), labelled=False) == texts


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("utf-8", "这部电影非常好看"), ("gbk", "这部电影非常好看"), ("utf-16", "👍" * 20)],
)
@pytest.mark.parametrize("shift", ["", "a"])
def test_the_sample_may_end_inside_a_character(read, monkeypatch, encoding, text, shift):
    monkeypatch.setattr("syngraph.io.formats.text_file._SAMPLE_KILOBYTES", 2)
    texts = [shift + text * 500]
    assert read(saved(texts, encoding), labelled=False) == texts


def test_a_late_byte_rules_an_encoding_out(read):
    content = saved([f"a café with the number {at}" for at in range(12_000)], "cp1252")
    assert len(read(content + b"not in cp1252: \x81,bad\n")) == 12_001


@pytest.mark.parametrize(
    "language", [("French", "cp1252"), ("Russian", "cp1251"), ("Chinese", "gbk")]
)
def test_utf8_with_a_bad_byte_is_refused_and_the_remedy_names_the_line(read, language):
    content = saved(SENTENCES[language]) + b"caf\xe9,bad\n"
    with pytest.raises(InputError, match="--encoding utf-8 names the line"):
        read(content)
    with pytest.raises(InputError, match="line 6: this is not utf-8"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(["café \ufffd " * 200] * 1_000) + b"caf\xe9,b\n", "line 1002: this is not utf-8"),
        (gzip.compress(saved(["café"], "utf-16")[:-1]), "line 2: this is not utf-16"),
        (bytes(range(256)), "not text in a known encoding"),
        (b"%PDF-1.4\nplain ASCII", "is a PDF"),
    ],
    ids=["far down", "cut short", "binary", "PDF"],
)
def test_what_cannot_be_decoded_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_damaged_utf16_is_not_garbled_in_silence(read, notes):
    content = saved(["café"], "utf-16") + b"\x00\xd8a\x00"
    with suppress(InputError):
        read(content)
    assert "If wrong, pass --encoding" in notes.text
    with pytest.raises(InputError, match="line 3: this is not utf-16"):
        read(content, encoding="utf-16")


def test_accents_that_were_garbled_before_saving_are_noted(read, notes):
    read(saved(["fine", "café".encode().decode("cp1252")]))
    assert "the accents of 1 text look garbled, as in 'cafÃ©' (row 2)" in notes.text
