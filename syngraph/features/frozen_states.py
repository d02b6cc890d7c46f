"""A frozen encoder's states, for models other than ours."""

from collections.abc import Sequence

import torch
from torch import Tensor

from syngraph.config import EncoderFeatures, Parsing
from syngraph.downloads.encoders import find_encoder
from syngraph.features.encoder_states import EncoderStates
from syngraph.runtime import Runtime
from syngraph.tree import Tree


class FrozenStates:
    """Encodes ``trees`` once, as training would, and shares training's cache."""

    def __init__(
        self, settings: EncoderFeatures, trees: Sequence[Tree], parsing: Parsing, runtime: Runtime
    ) -> None:
        folder = find_encoder(settings.for_language(parsing.lang))
        self.features = EncoderStates(folder, settings, parsing.keep).to(runtime.device).eval()
        self._texts = list(self.features.splitter.split(self.features.shortened(trees)))
        with runtime.autocast(training=True):
            self._stored = self.features.stored(self._texts)
        self.features.cpu()  # A loader's workers cannot share a GPU.

    @torch.no_grad()
    def of_words(self, index: int) -> Tensor:
        """``(words, width)`` for the tree at ``index``, once the features have shortened it."""
        return self.features.word_states(self.of_pieces(index), self._texts[index].ranges)

    def of_pieces(self, index: int) -> Tensor:
        if self._stored is not None:
            return self._stored[index].float()
        [(_, states)] = self.features.encode([self._texts[index].ids])
        return states
