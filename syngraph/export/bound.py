"""How far a shortcut may go, so that it very likely changes few labels of new texts too.

This is fixed-sequence testing with exact binomial tails (Angelopoulos et al. 2021, "Learn then
Test"). A plain estimate would break its limit half of the time.
"""

import math

import numpy as np
from scipy.stats import binom

RISK = 0.05
"""The chance that the true share of changed labels is over the limit."""


def texts_needed(max_changed: float, risk: float = RISK) -> int:
    """With fewer, even no change at all proves nothing."""
    return math.ceil(math.log(risk) / math.log1p(-max_changed))


def changes_allowed(texts: int, max_changed: float, risk: float = RISK) -> int:
    """The most among so many held-out texts. It is -1 if they are too few."""
    return int((binom.cdf(np.arange(texts), texts, max_changed) <= risk).sum()) - 1


def lowest_margin(
    margins: np.ndarray, if_answered: np.ndarray, if_left: np.ndarray, allowed: int
) -> float:
    """The threshold is lowered from infinity, until one more step would change too many labels.

    Args:
        margins: ``(texts,)``. The student answers those that reach the threshold, and never 0.
        if_answered, if_left: Whether each text's label changes if the student answers it, and if
            it leaves it to the next stage.
    """
    lowest = math.inf
    order = np.argsort(-margins)
    changes = if_left.sum() + np.cumsum(if_answered[order].astype(int) - if_left[order])
    for at in np.flatnonzero(np.diff(margins[order], append=0)):  # Equal margins go together.
        if changes[at] > allowed:
            break
        lowest = float(margins[order[at]])
    return lowest
