"""A frozen encoder's states word by word, for models other than ours."""

from collections.abc import Sequence

import torch
from torch import Tensor

from syngraph.config import EncoderFeatures, Parsing
from syngraph.downloads.encoders import find_encoder
from syngraph.features.encoder_states import EncoderStates
from syngraph.runtime import Runtime
from syngraph.tree import Tree


class WordStates:
    """Encodes ``trees`` once, as training would, and shares training's cache."""

    def __init__(self, encoder: str, trees: Sequence[Tree], parsing: Parsing) -> None:
        settings, runtime = EncoderFeatures(encoder=encoder), Runtime.choose()
        folder = find_encoder(settings.for_language(parsing.lang))
        self.features = EncoderStates(folder, settings, parsing.keep).to(runtime.device).eval()
        texts = list(self.features.splitter.split(self.features.shortened(trees)))
        with runtime.autocast(training=True):
            self._stored = self.features.stored(texts)
        self.features.cpu()  # A loader's workers cannot share a GPU.

    @torch.no_grad()
    def vectors(self, index: int, tree: Tree) -> Tensor:
        """``(words, width)`` for the tree at ``index``, once the features have shortened it."""
        [pieces] = self.features.splitter.split([tree])
        if self._stored is None:
            [(_, states)] = self.features.encode([pieces.ids])
        else:
            states = self._stored[index]
        return self.features.word_states(states.float(), pieces.ranges)
