"""The prototypes' mathematics, against plain loops in NumPy."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import normalize

from syngraph.models.prototypes import PrototypeClassifier, SupportSet
from syngraph.models.prototypes.closed_form import discriminant_logits, logistic_weights, solve

WIDTH, LABELS = 12, 3
CENTRES = normalize(torch.randn(LABELS, WIDTH, generator=torch.Generator().manual_seed(0)))
NONE = torch.zeros(0, WIDTH)


def draw(per_label, seed=1, noise=0.25):
    labels = torch.arange(LABELS).repeat(per_label)
    offsets = torch.randn(len(labels), WIDTH, generator=torch.Generator().manual_seed(seed))
    return normalize(CENTRES[labels] + noise * offsets), labels


def plain_discriminant(x, y):
    x, y = x.double().numpy(), y.numpy()
    means = np.array([x[y == label].mean(0) for label in range(LABELS)])
    pooled = sum(np.outer(row - means[k], row - means[k]) for row, k in zip(x, y, strict=True))
    shrinkage = max(0.7, WIDTH**2 / (WIDTH**2 + len(x) ** 2))
    covariance = (1 - shrinkage) * pooled / len(x) + shrinkage * np.eye(WIDTH) / WIDTH
    return np.linalg.inv(covariance), means


def placed(support):
    prototypes = PrototypeClassifier(WIDTH, LABELS)
    prototypes.refit(support)
    return prototypes


def accuracy(support):
    x, y = draw(200, seed=9, noise=0.3)
    return float((placed(support).logits(x).argmax(1) == y).float().mean())


def test_a_logit_is_two_cosines_in_the_discriminants_metric_and_a_linear_term():
    (x, y), (queries, _) = draw(5), draw(2, seed=2)
    precision, means = plain_discriminant(x, y)

    def cosine(a, b):
        return a @ precision @ b / np.sqrt((a @ precision @ a) * (b @ precision @ b))

    expected = [
        [
            cosine(query, means[k])
            + 15 / 215 * max(cosine(query, row) for row in x[y == k].numpy())
            for k in range(LABELS)
        ]
        for query in queries.numpy()
    ]
    linear = 0.06 * 15 / 215 * queries @ logistic_weights(x, y, LABELS).T
    logits = placed(SupportSet(x, y, -CENTRES, NONE)).logits(queries)
    np.testing.assert_allclose(logits - linear, expected, atol=1e-5)


def test_the_linear_term_is_a_balanced_logistic_regression():
    x, y = draw(30, noise=0.5)
    x, y = x[(y > 0) | (torch.arange(90) < 30)], y[(y > 0) | (torch.arange(90) < 30)]
    plain = LogisticRegression(C=30, fit_intercept=False, class_weight="balanced", tol=1e-8)
    np.testing.assert_allclose(logistic_weights(x, y, LABELS), plain.fit(x, y).coef_, atol=0.05)


def test_the_discriminant_ranks_labels_by_mahalanobis_distance():
    (x, y), (queries, _) = draw(5), draw(2, seed=2)
    precision, means = plain_discriminant(x, y)
    distances = [[(q - m) @ precision @ (q - m) for m in means] for q in queries.numpy()]
    logits = discriminant_logits(x, torch.eye(LABELS + 1)[y], queries)
    expected = (-torch.tensor(distances) / 2).log_softmax(1)
    np.testing.assert_allclose(logits.log_softmax(1)[:, :LABELS], expected, atol=1e-4)
    assert logits[:, LABELS].isneginf().all()


@pytest.mark.parametrize(("names", "count"), [(CENTRES, True), (-CENTRES, False)])
def test_a_name_counts_as_a_row_only_if_names_agree_with_the_rows(names, count):
    x, y = draw(2)
    means = solve(SupportSet(x, y, names, NONE), per_label=4).means
    rows = (torch.cat([x, names]), torch.cat([y, torch.arange(LABELS)])) if count else (x, y)
    np.testing.assert_allclose(means, plain_discriminant(*rows)[1], atol=1e-6)


def test_a_label_without_rows_has_its_name():
    x, y = draw(2)
    means = solve(SupportSet(x[y > 0], y[y > 0], -CENTRES, NONE), per_label=4).means
    torch.testing.assert_close(means[0], -CENTRES[0])


def test_unlabelled_rows_mend_rough_names():
    names, no_labels = draw(1, seed=3, noise=0.4)[0], torch.zeros(0, dtype=torch.long)
    support = SupportSet(NONE, no_labels, names, draw(300, seed=4, noise=0.3)[0])
    assert accuracy(support) > accuracy(support.without_unlabelled()) + 0.03


def test_many_rows_become_a_few_prototypes_that_cover_each_way_to_say_a_label():
    x, y = draw(40, noise=0.05)
    merged = (y > 0).long()
    prototypes = solve(SupportSet(x, merged, -CENTRES[:2], NONE), per_label=4).prototypes
    assert prototypes.shape == (2, 4, WIDTH)
    assert ((prototypes[1] @ CENTRES[1:].T).amax(0) > 0.98).all()


def test_familiarity_is_a_rank_among_known_texts():
    prototypes, support = PrototypeClassifier(WIDTH, LABELS), draw(100, noise=0.1)
    prototypes.fit(SupportSet(*support, CENTRES, NONE), [*range(5)] * 60, torch.ones(300), NONE)
    known = prototypes.familiarity(draw(300, seed=6, noise=0.1)[0])
    assert float((known < 0.2).float().mean()) == pytest.approx(0.2, abs=0.08)
    assert prototypes.familiarity(-CENTRES.sum(0, keepdim=True)) < 0.01
