"""One vector for each text, from an encoder that is part of no model."""

from collections.abc import Sequence
from itertools import tee

import numpy as np
import torch
from torch.nn.functional import normalize

from syngraph.config import EncoderConfig, ParsingConfig
from syngraph.data.example import Example, parse_examples
from syngraph.models.features.encoder import EncoderFeatures, encoder_input
from syngraph.models.features.encoder_download import find_encoder, resolve_encoder
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.parsing.pipeline import chunks
from syngraph.parsing.registry import load_parser
from syngraph.parsing.segments import note_truncated
from syngraph.utils.progress import track

_TOKENS_AT_ONCE = 32_768


class SentenceEncoder:
    """It needs no parser, and keeps none of the tokens' states, in memory or in the cache."""

    def __init__(self, config: EncoderConfig, limit: ParsingConfig, runtime: Runtime) -> None:
        self.name = resolve_encoder(config, limit.lang).encoder
        self.features = EncoderFeatures(find_encoder(self.name), config, limit.keep)
        self.features.to(runtime.device).eval()
        self.limit, self.runtime = limit, runtime

    def __call__(self, examples: Sequence[Example]) -> np.ndarray:
        """``(texts, width)``, with rows of length 1."""
        features, runtime = self.features, self.runtime
        splitter = load_parser(WORDS_ONLY, self.limit.lang)
        split = parse_examples(track(examples, "Encoding", len(examples)), splitter, self.limit)
        ahead, behind = tee(example.parsed for example in split)
        texts = (encoder_input(x.ids, x.windows) for x in features.tokenizer.encode(ahead))

        vectors = np.empty((len(examples), features.width), np.float32)
        done = truncated = 0
        with torch.autocast(runtime.device.type, torch.bfloat16, enabled=runtime.predicts_in_bf16):
            for chunk in chunks(texts, _TOKENS_AT_ONCE):
                for states, tree in zip(features.encode(chunk), behind, strict=False):
                    vectors[done] = normalize(states[-1], dim=0).numpy()
                    done, truncated = done + 1, truncated + tree.cut
        note_truncated(truncated, self.limit)
        return vectors
