"""What a score leaves out, and whether it shows that anything was learned."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from syngraph.config import Metric
from syngraph.data.example import LabelSets
from syngraph.tasks.metrics import compute_metric
from syngraph.utils.formatting import plural, quote_list

_SHUFFLES, _SIGNIFICANCE = 200, 0.05


def unmeasured(labels: Iterable[str], truth: LabelSets, rows: str) -> list[str]:
    """A note on any of ``labels`` that ``truth`` has too seldom. ``rows`` names those rows."""
    counts = Counter(label for row in truth for label in row)
    gaps = [
        f"{amount} of {quote_list(names, most=100)}"
        for count, amount in enumerate(("none", "only one"))
        if (names := [label for label in labels if counts[label] == count])
    ]
    note = f"Some labels could not be measured: {rows} have {', and '.join(gaps)}."
    return [note] if gaps else []


def no_better(
    metric: Metric,
    truth: LabelSets,
    predicted: LabelSets,
    rows: str,
    model: str = "the model",
    groups: Sequence[int] = (),
) -> list[str]:
    """A note if giving every row the commonest label, or guessing, would do as well.

    ``groups`` has each row's, where some rows are related.
    """
    answers = Counter(tuple(sorted(row)) for row in truth)
    if len(answers) < 2 or (score := compute_metric(metric, truth, predicted)) == 1:
        return []
    [(commonest, _)] = answers.most_common(1)
    baseline = compute_metric(metric, truth, [commonest] * len(truth))
    rival = f"always giving the commonest label, {quote_list(commonest) or 'none'}"
    rival += f" ({metric} {score:.1%} against {baseline:.1%})"
    if score <= baseline:
        return [f"On {rows}, {model} is no better than {rival}."]
    doubt = (
        f"On {rows}, {model} may be no better than guessing: with {plural(len(truth), 'row')}, "
        f"chance could explain its lead over {rival}."
    )
    return [] if _beats_chance(truth, predicted, groups) else [doubt]


def _beats_chance(truth: LabelSets, predicted: LabelSets, groups: Sequence[int]) -> bool:
    """A permutation test: would the same answers, dealt to other rows, be right as often?"""
    both = MultiLabelBinarizer(sparse_output=True).fit_transform([*truth, *predicted])
    true, found, random = both[: len(truth)], both[len(truth) :], np.random.default_rng(0)
    if len(set(groups)) < len(groups):  # Related rows are lucky together.
        leads = np.bincount(groups, np.ravel(true.multiply(found).sum(1) - true @ found.mean(0).T))
        flipped = np.array([leads[random.random(len(leads)) < 0.5].sum() for _ in range(_SHUFFLES)])
        if np.mean(flipped < 1e-9) >= _SIGNIFICANCE:  # A sign-flip test of the groups' leads.
            return False
    hits = [true.multiply(found[random.permutation(len(truth))]).sum() for _ in range(_SHUFFLES)]
    return bool(np.mean(np.array(hits) >= true.multiply(found).sum()) < _SIGNIFICANCE)
