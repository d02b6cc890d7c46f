"""``syngraph.discover``."""

import os
from collections.abc import Iterable

from syngraph.api.base import Predicting
from syngraph.api.load import load
from syngraph.data.example import examples_of
from syngraph.errors import InputError
from syngraph.labelling.topics import Topics, find_topics
from syngraph.models.runtime import Runtime


def discover(
    texts: Iterable[str | None],
    topics: int | None = None,
    *,
    model: Predicting | str | os.PathLike[str] | None = None,
    encoder: str = "auto",
    parser: str = "auto",
    lang: str | None = None,
    device: str = "auto",
) -> Topics:
    """Group texts into topics, and name each topic. Every text that is not blank gets one.

    Args:
        topics: How many topics to find. By default, the number is chosen from the texts.
        model: A classifier, or its folder. The result then has the topics that it does not know.
        encoder: The Hugging Face name or the folder of a sentence encoder.
        parser: The parser that finds the phrases, as in ``syngraph train --parser``.
        lang: The language code. The default is the model's language, or else English.
    """
    opened = load(model, device=device) if isinstance(model, str | os.PathLike) else model
    if not isinstance(opened, Predicting | None):
        raise InputError(f"model must be a classifier or its folder, not {type(opened).__name__}.")
    return find_topics(
        examples_of(texts),
        Runtime.choose(device),
        count=topics,
        predictor=None if opened is None else opened._explainer().predictor,
        encoder=encoder,
        parser=parser,
        lang=lang,
    )
