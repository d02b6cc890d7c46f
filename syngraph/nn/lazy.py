"""``in_channels=-1``, which takes a layer's width from its first input or from stored weights.

Until then the layer is one channel wide. Its parameters are resized in place, so an optimizer that
was made earlier still trains them.
"""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Layer = TypeVar("Layer", bound=type[nn.Module])

_SIZES = "in_channels", "out_channels", "in_features", "out_features", "embedding_dim"


def lazy(weight: str, *, bias_columns: int = 0) -> Callable[[Layer], Layer]:
    """For a layer whose first argument is ``in_channels``.

    ``weight`` names a parameter whose columns, but for ``bias_columns``, are a multiple of that.
    """

    def decorate(cls: Layer) -> Layer:
        initialize = cls.__init__

        @wraps(initialize)
        def lazily(self: Any, in_channels: int, *args: Any, **kwargs: Any) -> None:
            initialize(self, 1 if in_channels == -1 else in_channels, *args, **kwargs)
            if in_channels == -1:
                self.in_channels, self._arguments = -1, (cls, args, kwargs)
                self.register_forward_pre_hook(_size_by_input, with_kwargs=True)
                self.register_load_state_dict_pre_hook(
                    partial(_size_by_weights, weight, bias_columns)
                )

        cls.__init__ = lazily  # type: ignore[method-assign]
        return cls

    return decorate


def _size_by_input(layer: Any, args: tuple[object, ...], kwargs: Mapping[str, object]) -> None:
    x = args[0] if args else kwargs.get("x")
    if layer.in_channels == -1 and isinstance(x, Tensor) and x.dim():
        _resize(layer, x.size(-1))


def _size_by_weights(
    weight: str, bias_columns: int, layer: Any, state: Mapping[str, Tensor], prefix: str, *_: object
) -> None:
    if layer.in_channels == -1 and prefix + weight in state:
        stored, own = state[prefix + weight], layer.get_parameter(weight)
        _resize(layer, (stored.size(-1) - bias_columns) // (own.size(-1) - bias_columns))


@torch.inference_mode(False)  # Weights that are made in that mode could never be trained.
def _resize(layer: Any, in_channels: int) -> None:
    cls, args, kwargs = layer._arguments
    sized = cls(in_channels, *args, **kwargs)
    for name, values in sized.named_parameters():
        parameter = layer.get_parameter(name)
        parameter.data = values.data.to(parameter)
    for name, part in sized.named_modules():
        vars(layer.get_submodule(name)).update({k: v for k, v in vars(part).items() if k in _SIZES})
