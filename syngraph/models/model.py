"""A network with all that is needed to use it, and its folder.

The folder holds JSON and plain arrays, so loading one runs no code.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from syngraph.config import Config, EncoderConfig
from syngraph.data.featurizer import Featurizer
from syngraph.data.tokenization import WordTokenizer
from syngraph.errors import InputError
from syngraph.inference.predictor import Predictor
from syngraph.models.backend import TorchBackend
from syngraph.models.build import build_network
from syngraph.models.custom import NO_CUSTOM_MODULES, CustomModules
from syngraph.models.features.embeddings import WordEmbeddings
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.graph_transform import GraphTransform, Transform, restore_transform
from syngraph.models.network import BaseNetwork, Features, Network
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import Parser
from syngraph.storage.manifest import (
    ENCODER,
    HISTORY,
    LABELLED,
    MODEL,
    VOCABULARY,
    WEIGHTS,
    Epoch,
    ModelInfo,
)
from syngraph.utils.cache import CacheMode
from syngraph.utils.folder_format import reading


@dataclass
class Model:
    """A classifier or an extractor, as training leaves it or as its folder has it.

    Attributes:
        labelled: The digests of the texts that it had labels for.
        held_out: If it was just trained, and has since seen the rows that scored it: their logits
            from before. They are its validation rows, or without any its training rows.
    """

    info: ModelInfo
    network: BaseNetwork
    featurizer: Featurizer
    history: list[Epoch] = field(default_factory=list)
    labelled: set[str] = field(default_factory=set)
    held_out: np.ndarray | None = None

    @classmethod
    def build(
        cls, info: ModelInfo, features: Features, custom: CustomModules, transform: Transform | None
    ) -> Self:
        """With untrained weights."""
        config, tokenizer = info.settings, features.tokenizer
        word_tokens = isinstance(tokenizer, WordTokenizer)
        step = transform and GraphTransform(
            transform, word_tokens, custom.context is None, info.relations, info.stepwise_transform
        )
        featurizer = Featurizer(tokenizer, config.parsing, info.relations, info.tags, step)
        return cls(info, build_network(info, features, custom, featurizer), featurizer)

    @property
    def classifier(self) -> Network:
        """``network``, for code that serves only classifiers."""
        assert isinstance(self.network, Network)
        return self.network

    def predictor(
        self,
        runtime: Runtime,
        *,
        parser: str | Parser | None = None,
        batch_size: int | None = None,
        cache: CacheMode = "off",
        **options: Any,
    ) -> Predictor:
        """``options`` are the predictor's."""
        backend = TorchBackend(self.network, self.info.settings, runtime, batch_size, cache)
        return Predictor(
            self.info,
            self.featurizer,
            backend,
            parser,
            runtime.workers,
            cache=cache,
            **options,
        )

    def save(self, folder: Path) -> None:
        self.network.features.save(folder)
        (folder / WEIGHTS).write_bytes(save(unshared(_stored_weights(self.network))))
        save_history(folder, self.history)
        (folder / LABELLED).write_bytes(json.dumps(sorted(self.labelled)).encode())
        MODEL.write_manifest(folder, self.info)

    @classmethod
    def load(
        cls,
        folder: Path,
        custom: CustomModules = NO_CUSTOM_MODULES,
        transform: Transform | None = None,
    ) -> Self:
        info = MODEL.read_manifest(folder)
        transform = restore_transform(info.transforms, transform)
        with reading(folder / WEIGHTS):
            weights = load_file(folder / WEIGHTS)
        with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's random state.
            model = cls.build(
                info, _load_features(folder, info.settings, weights), custom, transform
            )
        _check_shapes(folder, weights, _stored_weights(model.network))
        model.network.eval().load_state_dict(weights, strict=False)
        model.history = _load_history(folder)
        if (folder / LABELLED).exists():
            with reading(folder / LABELLED):
                model.labelled = set(json.loads((folder / LABELLED).read_bytes()))
        return model


def save_history(folder: Path, history: list[Epoch]) -> None:
    lines = (epoch.model_dump_json(exclude_defaults=True) + "\n" for epoch in history)
    (folder / HISTORY).write_bytes("".join(lines).encode())


def unshared(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """As safetensors takes them: it refuses tensors that share memory, as tied weights do."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    users = Counter(map(_address, tensors.values()))
    return {k: x.clone() if users[_address(x)] > 1 else x for k, x in tensors.items()}


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _stored_weights(network: BaseNetwork) -> dict[str, Tensor]:
    """All but the encoder's, which have a folder of their own."""
    weights = network.state_dict().items()
    return {name: w for name, w in weights if not name.startswith("features.transformer.")}


def _load_features(folder: Path, config: Config, weights: Mapping[str, Tensor]) -> Features:
    if isinstance(config.features, EncoderConfig):
        return EncoderFeatures(folder / ENCODER, config.features, config.parsing.keep)
    with reading(folder / VOCABULARY):
        vocabulary = json.loads((folder / VOCABULARY).read_bytes())
    table = weights["features.table"][1:]
    return WordEmbeddings(config.features, table, vocabulary["rows"], vocabulary["trained_rows"])


def _check_shapes(folder: Path, stored: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> None:
    for name in sorted(stored.keys() | wanted.keys()):
        has, needs = (tuple(x[name].shape) if name in x else "nothing" for x in (stored, wanted))
        if has != needs:
            raise InputError(
                f"For {name}, {folder} has {has} and the given module has {needs}. "
                "Build the module with the arguments that it had in training."
            )


def _load_history(folder: Path) -> list[Epoch]:
    """A model works without its history."""
    try:
        return list(map(Epoch.model_validate_json, (folder / HISTORY).read_bytes().splitlines()))
    except (OSError, ValueError):
        return []
