"""The contract between the predictor and whatever runs a network."""

from collections.abc import Sequence
from typing import Protocol

from syngraph.data.featurizer import Graph


class Backend(Protocol):
    def run(self, graphs: Sequence[Graph], outputs: Sequence[str]) -> list[Graph]:
        """The named ``outputs`` for each graph, each of which has a word or more.

        The batching is up to the back end, and an output for each word may end in padding.
        ``ENCODER_STATES`` are asked for alone. A back end that gives them also takes them in a
        graph, and then skips the encoder. Any other gives an empty dict.
        """
