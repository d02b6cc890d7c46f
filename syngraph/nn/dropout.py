"""Dropout for wide states."""

import torch
from torch import Tensor, nn

_LEVELS = 1 << 15


class QuickDropout(nn.Dropout):
    """A CPU draws random numbers one by one, so this gets four decisions from each.

    The rate is rounded to one in 32,768.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        count, dropped = input.numel(), min(round(self.p * _LEVELS), _LEVELS - 1)
        words = torch.empty(-(-count // 4), dtype=torch.int64).random_()
        # The top bit of each word is never set, so none of the four top bits is used.
        draws = words.view(torch.int16)[:count].view(input.shape) & (_LEVELS - 1)
        return input * (draws >= dropped).to(input.dtype).mul_(_LEVELS / (_LEVELS - dropped))
