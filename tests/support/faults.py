"""Training steps that go wrong, as they now and then do in low precision."""

import math
from itertools import count

from syngraph.models.network import Network
from syngraph.training import trainer


def spoil_steps(patch, steps, spoil=lambda loss: loss * math.nan):
    """Pass the real losses of those steps, counted from 1, through ``spoil``."""
    real, numbers = trainer.train_step, count(1)

    def train_step(network, *arguments):
        with patch.context() as during:
            if next(numbers) in steps:
                during.setattr(network, "loss", lambda batch: spoil(Network.loss(network, batch)))
            return real(network, *arguments)

    patch.setattr(trainer, "train_step", train_step)
