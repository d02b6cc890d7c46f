"""Texts from which nothing can be learned, and the small changes that copies pick up."""

import random
from itertools import product

WORDS = ["".join(parts) for parts in product("bdfgklmnprst", "aeiou", "klmnrst")]
CHANGES = ("{0}", "RE: {0}", "{0} ??", "{0}\n\nBest regards,\nThe help desk", "Fwd: RE: {0}!")


def sentences(count, *, words=9, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=words)) for _ in range(count)]


def randomly_labelled(count):
    rng = random.Random(0)
    return [(text, rng.choice(["billing", "delivery"])) for text in sentences(count)]
