import numpy as np
import pytest

from syngraph.explain import shapley
from syngraph.explain.shapley import owen_values
from tests.support.owen import exact_values

LONGER = [1, 2, None, 5, 5, 2, 5, 8, None]


def any_game(size):
    table = np.random.default_rng(size).standard_normal(2**size)
    return lambda coalitions: table[[sum(2**at for at in words) for words in coalitions]]


@pytest.mark.parametrize(
    "heads", [[None], [1, None], [None] * 5, [1, 2, None, 4, 2], [None, 0, 1, None, 0]]
)
def test_a_short_text_gets_exact_values(heads):
    worth = any_game(len(heads))
    np.testing.assert_allclose(owen_values(heads, worth), exact_values(heads, worth), atol=1e-12)


def test_a_sample_is_exact_where_words_interact_only_in_pairs():
    pairs = np.random.default_rng(0).standard_normal((9, 9))

    def worth(coalitions):
        return np.array([pairs[np.ix_(list(words), list(words))].sum() for words in coalitions])

    np.testing.assert_allclose(owen_values(LONGER, worth), exact_values(LONGER, worth))


def test_samples_have_no_bias(monkeypatch):
    worth, random = any_game(9), np.random.default_rng(0)
    monkeypatch.setattr(shapley.np.random, "default_rng", lambda seed: random)
    samples = np.array([owen_values(LONGER, worth) for _ in range(400)])
    errors = np.abs(samples.mean(0) - exact_values(LONGER, worth))
    assert (errors < 4 * samples.std(0) / 400**0.5).all()


def test_a_sample_adds_up_and_is_the_same_each_time():
    worth = any_game(9)
    values, (whole, empty) = owen_values(LONGER, worth), worth([range(9), []])
    assert values.sum() == pytest.approx(whole - empty)
    assert values.tolist() == owen_values(LONGER, worth).tolist()
