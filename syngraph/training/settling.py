"""Settings that depend on one another or on the data, settled before the work that needs them."""

import logging

from syngraph.config import ClassCapsuleHead, Config, EncoderFeatures
from syngraph.errors import InputError
from syngraph.metrics import LabelSets
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.training.skew import resolve_skew

log = logging.getLogger(__name__)

_RATE_FOR_ENCODERS = 2e-4


def before_parsing(config: Config, *, own_parser: bool = False) -> Config:
    """A model that reads no trees only splits words, unless it is told whose words to take."""
    if config.reads_trees and not config.reads_words:
        raise InputError(
            "A tree joins words, and features.over=pieces gives pieces. Set features.over=words."
        )
    tuned = isinstance(config.features, EncoderFeatures) and config.features.finetune
    if not tuned and (rate := config.training.learning_rate) < _RATE_FOR_ENCODERS:
        log.warning("No encoder is fine-tuned, so training.learning_rate=%g may be too low.", rate)

    named = own_parser or config.parsing.parser not in ("auto", WORDS_ONLY)
    if config.reads_trees or (named and config.reads_words):
        return config
    if named:
        log.warning("This model reads neither trees nor words, so the parser is not used.")
    return config.changed({"parsing.parser": WORDS_ONLY})


def for_labels(config: Config, train: LabelSets, val: LabelSets) -> Config:
    if any(len(labels) > 1 for labels in (*train, *val)):
        log.info("Some rows have several labels, so the model is multi-label.")
        config = config.changed({"labels.multi_label": True})
    head = config.head
    if config.labels.multi_label and isinstance(head, ClassCapsuleHead):
        if head.loss != "cross-entropy":
            log.info("The hinge loss is for one label a text, so this takes cross-entropy.")
        config = config.changed({"head.loss": "cross-entropy"})
    return resolve_skew(config, train)
