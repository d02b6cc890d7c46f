"""A stored BERT run without transformers, which takes longer to import than many jobs to do."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, layer_norm, linear, scaled_dot_product_attention

_PLAIN = {"model_type": "bert", "hidden_act": "gelu", "is_decoder": False}


class BareBert(nn.Module):
    """What :class:`Transformer` computes in evaluation, and none of its other uses."""

    def __init__(self, folder: Path, config: dict[str, Any]) -> None:
        super().__init__()
        self.config, self.width = config, config["hidden_size"]
        self.pieces = Tokenizer.from_file(str(folder / "tokenizer.json"))
        about = json.loads((folder / "tokenizer_config.json").read_bytes())
        self.max_pieces = min(about["model_max_length"], config["max_position_embeddings"])
        self.starts_with_cls = self.pieces.encode("a").tokens[0] == about.get("cls_token")
        for name, weight in load_file(folder / "model.safetensors").items():
            modern = name.replace(".gamma", ".weight").replace(".beta", ".bias")  # As Google's.
            self.register_buffer(modern.replace(".", "/"), weight)
        self(torch.zeros(1, 1).long(), torch.ones(1, 1).bool())  # Fails on any other layout.

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """``None`` unless ``folder`` has a plain BERT, as :meth:`Transformer.save` writes one."""
        with suppress(Exception):  # tokenizers has no narrower one. Transformer names the fault.
            config = json.loads((folder / "config.json").read_bytes())
            if _PLAIN.items() <= config.items():
                return cls(folder, config)
        return None

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        x = embedding(ids, self._weight("embeddings/word_embeddings"))
        x = x + self._weight("embeddings/token_type_embeddings")[0]
        x = x + self._weight("embeddings/position_embeddings")[: ids.size(1)]
        x, states = self._norm("embeddings", x), []
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder/layer/{number}"
            attended = self._attention(f"{layer}/attention/self", x, mask)
            x = self._added(f"{layer}/attention/output", attended, x)
            x = self._added(
                f"{layer}/output", gelu(self._linear(f"{layer}/intermediate/dense", x)), x
            )
            states.append(x)
        return states

    def _attention(self, name: str, x: Tensor, mask: Tensor) -> Tensor:
        heads = self.config["num_attention_heads"]
        query, key, value = (
            self._linear(f"{name}/{part}", x).unflatten(-1, (heads, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = scaled_dot_product_attention(query, key, value, attn_mask=mask[:, None, None])
        return attended.transpose(1, 2).flatten(2)

    def _added(self, name: str, update: Tensor, x: Tensor) -> Tensor:
        return self._norm(name, self._linear(f"{name}/dense", update) + x)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self._weight(name), self._weight(name, "bias"))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self._weight(f"{name}/LayerNorm", kind) for kind in ("weight", "bias"))
        return layer_norm(x, [self.width], weight, bias, self.config["layer_norm_eps"])

    def _weight(self, name: str, kind: str = "weight") -> Tensor:
        return self.get_buffer(f"{name}/{kind}")
