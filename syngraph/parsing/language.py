"""Language codes, and noticing that a text is not in a model's language."""

from collections.abc import Sequence

import regex

_SAMPLE_CHARACTERS = 240
_MARKUP = regex.compile(r"https?://\S+|www\.\S+|@\w\S*|#\w+|&\w+;", regex.ASCII)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
# A single letter of another script is usually a symbol, as in "50 μg".
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]{2,}|\p{Han}")
# Without commas, so that it is not a list.
_PUNCTUATED_SENTENCE = regex.compile(r"[^,]+[.!?]\s*")

# These settle most English texts without the identifier, which takes most of a second to load.
_ENGLISH = frozenset(
    """
    the and this that these with you your not but it its they there what how why when which from
    would very were been about does
    """.split()
)
_MIN_ENGLISH_SHARE = 0.1

# Pronouns, auxiliaries and adverbs of other languages. The identifier alone cannot tell a short
# sentence from a name or a dish, such as "chili con carne", and those rarely have these words.
_SENTENCE_WORDS = frozenset(
    """
    ich ist sind nicht nie kein keine sehr ein eine mein meine wir aber auch habe
    es está esta este estaba fue muy mi nada nunca pero que una  não muito uma foi meu minha
    je est était très pas une nous mais  è molto che sono questo  ik het niet een erg
    är inte jag ikke jeg  jest się bardzo  çok değil  tidak sangat
    """.split()
)
# By how much another language must lead English, in the identifier's log-likelihood.
_MIN_LEAD, _MIN_LEAD_IF_PUNCTUATED, _MIN_LEAD_WITH_SENTENCE_WORD = 44, 25, 14

_MIN_SHARE_OF_CORPUS = 1 / 3  # Under a half, since very short texts go unnoticed.


def base_language(lang: str) -> str:
    """The code without its region or script: ``pt`` for ``pt-BR``."""
    return regex.split("[-_]", lang)[0].lower()


def is_other_language(text: str, lang: str) -> bool:
    """Whether a text clearly starts in a language that a model for ``lang`` does not read.

    Only English is checked: other languages get a multilingual encoder by default.
    """
    if base_language(lang) != "en":
        return False
    sample = _MARKUP.sub(" ", text[:_SAMPLE_CHARACTERS])
    words = _WORD.findall(sample.lower() if sample.isupper() else sample)
    plain = " ".join(words).lower()
    if not plain.isascii() and _is_mostly_other_script(plain):
        return True
    if sum(word in _ENGLISH for word in plain.split()) >= _MIN_ENGLISH_SHARE * len(words):
        return False
    if any(word.lower() in _SENTENCE_WORDS for word in words if not word.isupper()):  # Not "EST".
        return _lead_over_english(plain) >= _MIN_LEAD_WITH_SENTENCE_WORD
    if sum(word.islower() for word in words) < max(2, len(words) / 4):  # Mostly names.
        return False
    needed = _MIN_LEAD_IF_PUNCTUATED if _PUNCTUATED_SENTENCE.fullmatch(sample) else _MIN_LEAD
    return _lead_over_english(plain) >= needed


def is_corpus_in_other_language(texts: Sequence[str], lang: str) -> bool:
    return sum(is_other_language(text, lang) for text in texts) > _MIN_SHARE_OF_CORPUS * len(texts)


def _is_mostly_other_script(words: str) -> bool:
    """Counted in UTF-8 bytes, so that a Chinese character outweighs a Latin letter."""
    other = "".join(_OTHER_SCRIPT.findall(words))
    return 2 * len(other.encode()) > len(words.replace(" ", "").encode())


def _lead_over_english(words: str) -> float:
    import py3langid

    distinct = " ".join(dict.fromkeys(words.split()))  # "ha ha ha" is no more evidence than "ha".
    scores: dict[str, float] = dict(py3langid.rank(distinct))
    return max(scores.values()) - scores["en"]
