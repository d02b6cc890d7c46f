"""Words alone, with no edges: for models that read no trees, and for ``--lang multi``."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex
import spacy
from spacy.language import Language
from spacy.tokens import Token

from syngraph.parsing.parser import WORDS_ONLY
from syngraph.tree import Tree, Word

# spaCy's rules for these need other packages, so their words would differ between machines.
_WITHOUT_RULES = frozenset({"ja", "ko", "th", "vi", "zh"})
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_PART = regex.compile(rf"(?={_UNSPACED})\X|(?:(?!{_UNSPACED})\X)+")


@dataclass(frozen=True)
class WordSplitter:
    """spaCy's rules for the language. In a script without spaces, a character is a word."""

    lang: str
    name: str = WORDS_ONLY
    version: str = ".".join(spacy.about.__version__.split(".")[:2])

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        documents = map(_rules(self.lang).make_doc, texts)
        return [Tree.from_sentences(doc.text, map(_words, doc)) for doc in documents]


@lru_cache(maxsize=4)
def _rules(lang: str) -> Language:
    code = lang.partition("-")[0]
    try:
        return spacy.blank("xx" if code in _WITHOUT_RULES else code)
    except ImportError:
        return spacy.blank("xx")


def _words(token: Token) -> Iterator[Word]:
    parts = [token.text] if token.text.isascii() else _PART.findall(token.text)
    start = token.idx
    for part in parts:
        yield Word(part, (start, start + len(part)), head=None, relation="", tag="")
        start += len(part)
