"""The context of RNN-Capsule."""

from typing import Literal

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch_geometric.data import Batch

from syngraph.nn.states import States


class RecurrentContext(nn.Module):
    """A GRU or an LSTM over the words (Wang et al. 2018).

    Shapes:
        ``States (texts, words, input_width)`` -> ``States (texts, words, width)``.
        Two directions get half of ``width`` each, rounded up.
    """

    def __init__(
        self,
        *,
        input_width: int,
        cell: Literal["gru", "lstm"],
        width: int,
        layers: int,
        bidirectional: bool,
    ) -> None:
        super().__init__()
        directions = 2 if bidirectional else 1
        hidden = -(-width // directions)
        self.recurrent = (nn.GRU if cell == "gru" else nn.LSTM)(
            input_width, hidden, num_layers=layers, bidirectional=bidirectional
        )

    def forward(self, states: States, graphs: Batch) -> States:
        # Packed, so that the backward direction starts at a text's last word.
        words = states.counts().clamp(min=1)
        packed = pack_padded_sequence(states.x, words, batch_first=True, enforce_sorted=False)
        with torch.autocast(states.x.device.type, enabled=False):  # Its many steps are small.
            output, _ = self.recurrent(packed)
        x, _ = pad_packed_sequence(output, batch_first=True, total_length=states.mask.size(1))
        return states.holding(x)
