"""The prototype classifier: how it scores a text's vector, and how it is fitted."""

import copy
import logging
from collections.abc import Sequence

import torch
from scipy.stats import chi2_contingency
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from syngraph.models.prototypes.closed_form import solve
from syngraph.models.prototypes.support import SupportSet
from syngraph.storage.manifest import PrototypeSettings
from syngraph.tasks.label_space import Calibration
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

_QUANTILES = 100
_USUAL_SCALE, _ROWS_WORTH_OF_USUAL = 10.0, 10
_SCARCE_SHARE, _SIGNIFICANCE = 0.25, 0.01
_SELF_TRAINING_ROUNDS, _UNLABELLED_FOR_SELF_TRAINING = 2, 5  # The second is for each label.
_ENOUGH_LABELS_WITH_ROWS, _MOST_TAKEN = 20, 0.05


class PrototypeClassifier(nn.Module):
    """Each label has a mean, and a few prototypes for the different ways to say it.

    With ``x`` centred, and cosines taken in the metric of the ``precision`` matrix::

        similarity_i = cos(x, mean_i) + detail * (max_k cos(x, prototype_ik) + w_i . x)
        logit_i = scale * similarity_i + log_prior_i

    The weight ``detail`` grows from 0 to 1 with the number of rows.

    Attributes:
        scarce: After ``fit``, which labels had too few rows, and so got pseudo-labelled ones.
    """

    centre: Tensor
    precision: Tensor
    means: Tensor
    prototypes: Tensor
    lengths: Tensor
    weights: Tensor
    detail: Tensor
    scale: Tensor
    log_prior: Tensor
    quantiles: Tensor

    def __init__(self, width: int, labels: int, settings: PrototypeSettings | None = None) -> None:
        super().__init__()
        self.labels = labels
        self.settings = settings = settings or PrototypeSettings()
        self.per_label = min(settings.most, max(settings.fewest, settings.total // labels))
        self.scarce = torch.zeros(labels, dtype=torch.bool)
        self._uses_unlabelled = True
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("precision", torch.eye(width))
        self.register_buffer("means", torch.zeros(labels, width))
        self.register_buffer("prototypes", torch.zeros(labels * self.per_label, width))
        self.register_buffer("lengths", torch.ones(labels * self.per_label))
        self.register_buffer("weights", torch.zeros(labels, width))
        self.register_buffer("detail", torch.ones(()))
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("log_prior", torch.zeros(labels))
        self.register_buffer("quantiles", torch.zeros(_QUANTILES))

    def logits(self, vectors: Tensor) -> Tensor:
        """``(texts, width)`` -> ``(texts, labels)``"""
        with torch.autocast(vectors.device.type, enabled=False):  # Close cosines need the digits.
            return self.scale * self._similarities(vectors) + self.log_prior

    def familiarity(self, vectors: Tensor) -> Tensor:
        """``(texts,)``: the share of known texts that are less similar to their nearest label."""
        with torch.autocast(vectors.device.type, enabled=False):
            typicality = self._typicality(vectors)
        return ((typicality[:, None] - self.quantiles) / self.settings.bandwidth).sigmoid().mean(1)

    def fit(
        self, support: SupportSet, folds: Sequence[int], weights: Tensor, background: Tensor
    ) -> Tensor:
        """Give each row's logits from the prototypes of the other folds.

        Args:
            folds, weights: Those of the first rows. Any further rows only move the centre.
            background: Vectors of ordinary texts, to centre on where nothing else will do.
        """
        texts = torch.cat([support.rows, support.unlabelled])
        support, fold = support.keeping(slice(len(folds))), torch.tensor(folds, dtype=torch.long)
        self.cpu().centre = (texts if len(texts) else background).mean(0)
        self._find_scarce_labels(support)
        if self.scarce.any() and not _can_self_train(support):
            texts = torch.cat([self._supplemented(support).rows, support.unlabelled])
            self.centre = (texts if len(texts) else background).mean(0)
            if not self._enough_labels_have_rows():
                log.warning(
                    "Too few labels have rows, so the model uses only their names. Add rows for "
                    "more than half of the labels, or add unlabelled texts."
                )

        similarities, typicality = self._held_out(support, fold)
        if len(support.unlabelled) and not self.scarce.any():
            without = self._held_out(support.without_unlabelled(), fold)
            if _is_clearly_worse(similarities, without[0], support.labels):
                self._uses_unlabelled, (similarities, typicality) = False, without
        if not self._uses_unlabelled:
            log.info("The unlabelled texts are left out, since they made the predictions worse.")
        elif len(support.unlabelled):
            log.info("Learning from %s too.", plural(len(support.unlabelled), "unlabelled text"))

        self.refit(support)
        self.scale.fill_(_scale(similarities, support.labels))
        if len(folds):
            sizes = support.labels.bincount(weights, self.labels)
            self.log_prior = (sizes.where(~self.scarce, sizes[support.labels].median()) + 1).log()
            if (
                self.scarce.any()
                and not _can_self_train(support)
                and self._enough_labels_have_rows()
            ):
                self.log_prior += self.scarce * self._lead_to_keep_share(support, similarities)
        if len(known := typicality if len(folds) else self._typicality(support.unlabelled)):
            self.quantiles = known.quantile((torch.arange(_QUANTILES) + 0.5) / _QUANTILES)
        return self.scale * similarities + self.log_prior

    def refit(self, support: SupportSet) -> None:
        """Solve for other rows, and keep the centre, the scale and the prior."""
        self.cpu()
        support = support if self._uses_unlabelled else support.without_unlabelled()
        self._solve(self._supplemented(support))

    def rescale(self, factor: float) -> None:
        """Multiply all logits."""
        self.scale, self.log_prior = factor * self.scale, factor * self.log_prior

    def _find_scarce_labels(self, support: SupportSet) -> None:
        """A label with few rows may simply be rare, so it counts only in a skewed sample."""
        self.scarce = support.counts < _SCARCE_SHARE * support.typical_count
        if self.scarce.any() and not (_can_self_train(support) and self._is_skewed(support)):
            self.scarce &= support.counts == 0

    def _is_skewed(self, support: SupportSet) -> bool:
        """Whether the names alone sort the rows otherwise than they sort the unlabelled texts."""
        self._solve(support.keeping(slice(0)))
        guesses = (self._similarities(x).argmax(1) for x in (support.rows, support.unlabelled))
        table = torch.stack([each.bincount(minlength=self.labels) for each in guesses])
        return bool(chi2_contingency(table[:, table.any(0)].numpy()).pvalue < _SIGNIFICANCE)

    def _lead_to_keep_share(self, support: SupportSet, held_out: Tensor) -> Tensor:
        """What the labels without rows must gain to take about as many of the held-out rows as
        they take by names alone. Without unlabelled texts, nothing else shows their share.
        """
        names_alone = copy.deepcopy(self)
        names_alone._solve(support.keeping(slice(0)))
        taken = self.scarce[names_alone._similarities(support.rows).argmax(1)].float().mean()
        logits = self.scale * held_out + self.log_prior
        margins = logits[:, ~self.scarce].amax(1) - logits[:, self.scarce].amax(1)
        return margins.quantile(taken.clamp(max=_MOST_TAKEN)).clamp(min=0)

    def _enough_labels_have_rows(self) -> bool:
        """The rows of a few labels cannot show what the others' texts are like."""
        count = int((~self.scarce).sum())
        return count > self.labels / 2 or count >= _ENOUGH_LABELS_WITH_ROWS

    def _supplemented(self, support: SupportSet) -> SupportSet:
        if not self.scarce.any():
            return support
        if not _can_self_train(support):
            is_usable = self._enough_labels_have_rows()
            return (
                support.with_shifted_rows(self.scarce) if is_usable else support.keeping(slice(0))
            )
        guessed = support.balanced()
        for _ in range(_SELF_TRAINING_ROUNDS):
            self._solve(guessed)
            similarities = self._similarities(support.unlabelled)
            guessed = support.with_pseudo_labels(self.scarce, similarities)
        return guessed

    def _solve(self, support: SupportSet) -> None:
        found = solve(support.centred(self.centre), self.per_label)
        self.weights, self.detail = found.weights, torch.tensor(found.detail)
        self.precision = found.precision.contiguous()  # As it is loaded, so it rounds the same.
        self.means = found.means / _lengths(found.means, found.means @ self.precision)[:, None]
        self.prototypes = normalize(found.prototypes.flatten(0, 1))
        self.lengths = _lengths(self.prototypes, self.prototypes @ self.precision)

    def _held_out(self, support: SupportSet, folds: Tensor) -> tuple[Tensor, Tensor]:
        similarities, typicality = torch.zeros(len(folds), self.labels), torch.zeros(len(folds))
        for held in (folds == fold for fold in folds.unique()):
            self.refit(support.keeping(~held))
            similarities[held] = self._similarities(support.rows[held])
            typicality[held] = self._typicality(support.rows[held])
        return similarities, typicality

    def _similarities(self, vectors: Tensor) -> Tensor:
        x = normalize(vectors.float() - self.centre)
        dual = x @ self.precision
        dual = dual / _lengths(x, dual)[:, None]
        nearest = self._nearest(dual @ self.prototypes.T / self.lengths)
        return dual @ self.means.T + self.detail * (nearest + x @ self.weights.T)

    def _typicality(self, vectors: Tensor) -> Tensor:
        """By the plain cosine, since whitening discounts the directions in which outliers differ.

        An outlier is also about as near one label as the next, and has no large linear term.
        """
        x = normalize(vectors.float() - self.centre)
        best = self._nearest(x @ self.prototypes.T).topk(2).values
        linear = (x @ self.weights.T).amax(1)
        lead = best[:, 0] - self.settings.runner_up_weight * best[:, 1]
        return lead + self.settings.linear_weight * linear

    def _nearest(self, cosines: Tensor) -> Tensor:
        return cosines.reshape(-1, self.labels, self.per_label).amax(2)


def _lengths(x: Tensor, dual: Tensor) -> Tensor:
    return (x * dual).sum(1).clamp(min=1e-12).sqrt()


def _can_self_train(support: SupportSet) -> bool:
    return len(support.unlabelled) >= _UNLABELLED_FOR_SELF_TRAINING * len(support.names)


def _scale(similarities: Tensor, labels: Tensor) -> float:
    """The likeliest, drawn towards the usual one as far as the rows are few."""
    if len(labels.unique()) < 2:
        return _USUAL_SCALE
    raw = (_USUAL_SCALE * similarities).softmax(1).double().numpy()
    truth = one_hot(labels, similarities.size(1)).bool().numpy()
    slope = Calibration.fit(raw, truth, multi_label=False).slope
    return float(_USUAL_SCALE * slope ** (len(labels) / (len(labels) + _ROWS_WORTH_OF_USUAL)))


def _is_clearly_worse(similarities: Tensor, others: Tensor, labels: Tensor) -> bool:
    """By two standard errors of the log loss."""
    ours, theirs = (
        cross_entropy(_scale(x, labels) * x, labels, reduction="none")
        for x in (similarities, others)
    )
    excess = ours - theirs
    return len(labels) > 1 and bool(excess.mean() > 2 * excess.std() / len(labels) ** 0.5)
