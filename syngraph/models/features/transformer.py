"""A Hugging Face encoder with its tokenizer: opening, running and saving it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer

from syngraph.errors import InputError
from syngraph.models.features.encoder_download import read_pooling, weight_files
from syngraph.utils.folder_format import file_digest, json_digest

_OFFLINE_AND_INERT: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_SET_BY_SAVING = ("_name_or_path", "architectures", "dtype", "transformers_version")
_TAKE_FULL_MASKS = {"bert", "roberta", "xlm-roberta"}
# Kept in the model's config, so that saving stores it and the states' cache is keyed by it.
_POOLING = "syngraph_pooling"
_WIDE, _LONG = 768, 128  # From here, fine-tuning BERT-base would take over 4 GB.
# More than a batch has, unless it is the windows of one long text.
_CPU_TOKENS, _GPU_TOKENS = 1_024, 5_000


class Transformer(nn.Module):
    """The encoder in ``folder``, without its pooler or any head.

    Shapes:
        ``ids (texts, tokens)``, ``mask (texts, tokens)``
        -> ``(texts, tokens, width)`` for each layer, from the bottom up
    """

    def __init__(self, folder: Path, pooling: str = "auto") -> None:
        super().__init__()
        self.folder = folder
        try:
            with _quiet():
                self.model = _load_model(
                    folder, read_pooling(folder) if pooling == "auto" else pooling
                )
                self.tokenizer = AutoTokenizer.from_pretrained(folder, **_OFFLINE_AND_INERT)
            with torch.no_grad():
                ids = torch.tensor([self.tokenizer("a short text")["input_ids"]])
                self.width = self(ids, torch.ones_like(ids))[-1].size(-1)
            self.starts_with_cls = ids[0, 0].item() == self.tokenizer.cls_token_id
        except (
            *(OSError, ValueError, TypeError, RuntimeError, ImportError, AttributeError),
            *(SafetensorError, UnpicklingError),
        ) as error:
            cause = str(error).strip().partition("\n")[0]
            if "trust_remote_code" in str(error):
                cause = "it needs custom code, which syngraph never runs. Choose another."
            raise InputError(f"{folder} cannot be used as an encoder: {cause}") from None
        if not self.tokenizer.is_fast:
            raise InputError(
                f"The tokenizer in {folder} does not say where its tokens lie in the text. "
                "Choose an encoder that has a tokenizer.json."
            )
        self.backend_tokenizer = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        if self.model.config.model_type in _TAKE_FULL_MASKS:
            # Given a flat mask, they would wait for a GPU to say whether it hides anything.
            mask = mask.bool()[:, None, None]
        else:
            mask = mask.long()  # As tokenizers give it: XLNet does arithmetic on it.
        saves_memory = self.model.training and (
            ids.numel() > (_CPU_TOKENS if ids.is_cpu else _GPU_TOKENS)
            or (ids.is_cpu and self.width >= _WIDE and ids.size(1) > _LONG)
        )
        with _checkpointing(self.model) if saves_memory else nullcontext():
            output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        # The first is the embeddings', and the last may lack a final normalisation.
        return [*(output.hidden_states or ())[1:-1], output.last_hidden_state]

    def __getstate__(self) -> dict[str, Any]:
        """The hooks that collect hidden states do not pickle. transformers will add them anew."""
        for module in self.model.modules():
            vars(module).pop("_output_capturing_hooks_installed", None)
            for key, hook in list(module._forward_hooks.items()):
                if getattr(hook, "__name__", None) == "output_capturing_hook":
                    del module._forward_hooks[key]
        return dict(super().__getstate__())  # type: ignore[no-untyped-call]

    def attention(self, ids: Tensor) -> Tensor:
        """``(layers, heads, tokens, tokens)`` for one text's ``ids``."""
        previous = self.model.config._attn_implementation
        with _quiet():
            self.model.set_attn_implementation("eager")  # The fast ones keep no weights.
            try:
                output = self.model(input_ids=ids[None], output_attentions=True)
            finally:
                self.model.set_attn_implementation(previous)
        return torch.cat(output.attentions)

    @property
    def pooling(self) -> str:
        """How the states of a text's tokens become its summary."""
        return str(getattr(self.model.config, _POOLING, "mean"))

    @property
    def max_tokens(self) -> int:
        """Some tokenizers state no limit, and some models have none."""
        limits = [self.tokenizer.model_max_length]
        if (positions := getattr(self.model.config, "max_position_embeddings", 0)) > 0:
            # RoBERTa and its kin count positions from just past their padding id.
            table = getattr(getattr(self.model, "embeddings", None), "position_embeddings", None)
            padding = getattr(table, "padding_idx", None)
            limits.append(positions if padding is None else positions - padding - 1)
        return int(min(limits))

    def depths(self) -> dict[nn.Parameter, int]:
        """How many layers lie above each parameter. The embeddings are below them all."""
        count = getattr(self.model.config, "num_hidden_layers", 0)
        stacks = (m for m in self.model.modules() if isinstance(m, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == count), nn.ModuleList())
        in_layers = {
            p: above for above, layer in enumerate(layers[::-1]) for p in layer.parameters()
        }
        return {
            parameter: in_layers.get(parameter, len(layers) if _is_embedding(name) else 0)
            for name, parameter in self.model.named_parameters()
        }

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides the hidden states, short of training."""
        files = [self.folder / "config.json", *weight_files(self.folder)]
        pooling = [] if self.pooling == "mean" else [self.pooling]
        return json_digest([version("transformers"), *map(file_digest, files), *pooling])

    @cached_property
    def content_digest(self) -> str:
        """Likewise, but of what was loaded and not of its files, so a saved copy has the same."""
        weights = sha256()
        for tensor in self.model.state_dict().values():
            weights.update(tensor.cpu().flatten().view(torch.uint8).numpy())
        config = self.model.config.to_dict() | dict.fromkeys(_SET_BY_SAVING)
        return json_digest(
            [version("transformers"), weights.hexdigest(), repr(sorted(config.items()))]
        )

    def save(self, folder: Path) -> None:
        """In Hugging Face's own form, which later versions of transformers will read."""
        with _quiet():
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        for path in weight_files(folder):  # safetensors writes for the owner's eyes only.
            shutil.copymode(folder / "config.json", path)


def _load_model(folder: Path, pooling: str) -> transformers.PreTrainedModel:
    config = AutoConfig.from_pretrained(folder, **_OFFLINE_AND_INERT)
    # transformers would download and run the kernels that a config.json names in these.
    config._attn_implementation = config._experts_implementation = None
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantised. Take the model that it was made from.")
    if pooling != "mean":
        setattr(config, _POOLING, pooling)
    # Of a T5, this takes the encoder alone.
    known = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    model, report = (AutoModelForTextEncoding if known else AutoModel).from_pretrained(
        folder, config=config, dtype=torch.float32, output_loading_info=True, **_OFFLINE_AND_INERT
    )
    if hasattr(model, "decoder"):
        raise ValueError(f"{config.model_type} is an encoder and a decoder in one.")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler")):
        raise ValueError(f"its weights lack {missing[0]}.")
    if hasattr(model, "pooler"):
        model.pooler = None
    loaded: transformers.PreTrainedModel = model.eval()
    return loaded


def _is_embedding(name: str) -> bool:
    return name.startswith(("embed", "shared", "wte", "wpe", "word_embedding."))


@contextmanager
def _checkpointing(model: transformers.PreTrainedModel) -> Iterator[None]:
    """Keep no activations for the backward pass, which then takes a quarter longer."""
    if not model.supports_gradient_checkpointing:
        yield
        return
    # transformers is renaming these methods, and warns of the old names.
    kind = "activation" if hasattr(model, "activation_checkpointing_enable") else "gradient"
    with _quiet():
        getattr(model, f"{kind}_checkpointing_enable")()
        model.disable_input_require_grads()  # Its hooks would pile up, and do not pickle.
        try:
            yield
        finally:
            getattr(model, f"{kind}_checkpointing_disable")()


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers reports every unused weight, and draws its bars into any log."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
