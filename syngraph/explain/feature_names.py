"""Which names mean the same feature."""

import unicodedata
from collections.abc import Collection

import regex

_BETWEEN_LETTERS = regex.compile(r"(?<=\p{L})[\s\-'’]+(?=\p{L})")
_PLURALS = [
    (regex.compile(r"(?<=\p{L}{2}[^\P{L}s])s$"), ""),
    (regex.compile(r"(?<=ch|sh|ss|x|o)es$"), ""),
    (regex.compile(r"(?<=\p{L}{2})ies$"), "y"),
]
# An encoder puts two products, or lunch and dinner, as close together as two synonyms.
_SYNONYMS = """
    atmosphere ambience ambiance vibe | bathroom restroom washroom | color colour | decor décor
    customerservice customersupport | delivery shipping | film movie | flavor flavour
    photo photograph pic | portion serving | price pricing cost | screen display | sound audio
    staff employee personnel waitstaff | touchpad trackpad | tv television | waiter waitress
"""
_USUAL = {x: group.split()[0] for group in regex.split(r"[|\n]", _SYNONYMS) for x in group.split()}


def feature_keys(names: Collection[str]) -> dict[str, str]:
    """The same key for *Wi-Fi* and *wifi*, *prices* and *price*, or *screen* and *display*.

    Digits, symbols, accents and a capital tell products apart: *C* and *C#*, *6* and *6s*,
    *window* and *Windows*.
    """
    keys = {name: _spelling(name) for name in names}
    known = {*keys.values(), *_USUAL}
    singulars = {
        keys[name]: singular
        for name in names
        for ending, replacement in _PLURALS
        if name.split()[-1].islower() and ending.search(name)
        if (singular := _spelling(ending.sub(replacement, name))) in known
    }
    keys = {name: singulars.get(key, key) for name, key in keys.items()}
    return {name: _USUAL.get(key, key) for name, key in keys.items()}


def _spelling(name: str) -> str:
    return _BETWEEN_LETTERS.sub("", unicodedata.normalize("NFC", name)).casefold()
