import pytest
import torch
from torch.nn.functional import conv1d, pad
from torch_geometric.data import Batch

from syngraph.config import ClassCapsuleConfig, CnnConfig, Config, LabelConfig, LinearConfig
from syngraph.models.heads import ClassCapsuleHead, CnnHead, Lexicon, LinearHead
from syngraph.tasks.label_space import LabelSpace
from tests.support import equations
from tests.support.equations import assert_same_with_gradients, randomised
from tests.support.samples import random_states

LENGTHS, TRUTH, LABELS = (5, 1, 3), (0, 3, 2), 4
TARGETS = torch.eye(LABELS).double()[[*TRUTH]]


def class_capsule_head(multi_label=False, **settings):
    config = ClassCapsuleConfig(**settings)
    return randomised(ClassCapsuleHead(config, 6, LABELS, multi_label=multi_label, vocabulary=10))


def raw_scores(logits, settings, multi_label):
    """As a model with this head decodes them."""
    softmax = Config(head=settings, labels=LabelConfig(multi_label=multi_label)).uses_softmax
    decoder = LabelSpace(list("abcd"), softmax, multi_label)
    return torch.from_numpy(decoder.raw_scores(logits.detach().numpy()))


def by_the_formulas(head, h, whole, true, softmax):
    """One text's probabilities, and its loss under each name."""
    v, logits = equations.class_capsules(head, h)
    p = [1 / (1 + (-logit).exp()) for logit in logits]
    if softmax:
        p = [logit.exp() / sum(other.exp() for other in logits) for logit in logits]

    def hinge(values, wrong):
        total = 1 + sum((-1 if i == true else wrong) * value for i, value in enumerate(values))
        return torch.maximum(total, torch.zeros_like(total))

    r = [p_i * v_i for p_i, v_i in zip(p, v, strict=True)]
    cosines = [
        p_i * (whole @ v_i) / whole.norm() / v_i.norm() for p_i, v_i in zip(p, v, strict=True)
    ]
    return torch.stack(p), {
        "printed-hinge": hinge(p, 1) + hinge([whole @ r_i for r_i in r], 1),
        "hinge": hinge(p, 1 / (LABELS - 1)) + hinge(cosines, 1 / (LABELS - 1)),
        "cross-entropy": -sum((p_i if i == true else 1 - p_i).log() for i, p_i in enumerate(p)),
    } | ({"cross-entropy": -p[true].log()} if softmax else {})


@pytest.mark.parametrize("cls", [True, False])
@pytest.mark.parametrize(
    ("loss", "multi_label"),
    [("printed-hinge", False), ("hinge", False), ("cross-entropy", False), ("cross-entropy", True)],
)
def test_scores_losses_and_gradients_equal_the_formulas(loss, multi_label, cls):
    hidden = random_states(LENGTHS, width=6, cls=cls)
    head = class_capsule_head(multi_label, loss=loss, dropout=0.5)
    softmax = loss == "cross-entropy" and not multi_label
    texts = [x[:length] for x, length in zip(hidden.x, LENGTHS, strict=True)]
    expected = [
        by_the_formulas(head, h, h[0] if cls else h.mean(0), true, softmax)
        for h, true in zip(texts, TRUTH, strict=True)
    ]
    scores = raw_scores(head.logits(hidden, Batch()), head.config, multi_label)
    torch.testing.assert_close(scores, torch.stack([p for p, _ in expected]))
    plain = torch.stack([losses[loss] for _, losses in expected])
    assert_same_with_gradients(head.loss(hidden, Batch(), TARGETS), plain, list(head.parameters()))


@pytest.mark.parametrize("penalty", [0, 0.1])
def test_only_the_logit_penalty_pulls_saturated_logits_back(penalty):
    hidden = random_states(LENGTHS, width=6)
    head = class_capsule_head(False, loss="hinge", logit_penalty=penalty)
    with torch.no_grad():
        head.probability.bias += 100 * torch.tensor([1, -1, 1, -1])
    [gradient] = torch.autograd.grad(
        head.loss(hidden, Batch(), TARGETS).sum(), head.probability.bias
    )
    assert gradient.round().sign().tolist() == ([1, -1, 1, -1] if penalty else [0] * 4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_label_smoothing_spreads_its_share_of_the_target_over_all_labels(multi_label):
    hidden, head = random_states(LENGTHS, width=6), class_capsule_head(multi_label, smoothing=0.2)
    p = raw_scores(head.logits(hidden, Batch()), head.config, multi_label)
    targets = torch.full_like(p, 0.05)
    targets[range(3), TRUTH] = 0.85
    plain = -(targets * p.log() + multi_label * (1 - targets) * (1 - p).log()).sum(1)
    torch.testing.assert_close(head.loss(hidden, Batch(), TARGETS), plain)


def test_the_lexicon_adds_each_texts_tokens_to_its_logits():
    texts = [[3, 3, 9, 0], [], [5]]
    ids = torch.tensor([i for text in texts for i in text])
    graphs = Batch(token_id=ids, token_count=torch.tensor([4, 0, 1]))
    hidden, head = random_states(LENGTHS, width=6), class_capsule_head(lexicon=True)
    sums = [4 * head.lexicon.weight[text].sum(0) / max(1, len(text)) ** 0.5 for text in texts]
    capsules_alone = head(hidden.x, mask=hidden.mask)
    torch.testing.assert_close(head.logits(hidden, graphs), capsules_alone + torch.stack(sums))


def test_with_very_many_labels_tokens_share_the_lexicons_rows():
    lexicon = Lexicon(vocabulary=250_000, labels=10_000)
    assert lexicon.weight.shape == (838, 10_000)
    with torch.no_grad():
        lexicon.weight[7] = 1
    found = lexicon(
        Batch(token_id=torch.tensor([7, 7 + 838 * 200, 8]), token_count=torch.ones(3).long())
    )
    assert found[:, 0].tolist() == [4, 4, 0]


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_cnn_equals_convolutions_of_each_text_alone(multi_label):
    hidden, config = random_states(LENGTHS, width=4), CnnConfig(feature_maps=7)
    head = CnnHead(config, 4, LABELS, multi_label=multi_label).double().eval()
    scores = raw_scores(head.logits(hidden, Batch()), config, multi_label)
    losses = head.loss(hidden, Batch(), TARGETS)
    for x, length, y, found, loss in zip(hidden.x, LENGTHS, TARGETS, scores, losses, strict=True):
        maxima = []
        for size, layer in zip((3, 4, 5), head.convolutions, strict=True):
            padded = pad(x[:length].T, ((size - 1) // 2, size // 2))
            kernel = layer.weight.view(7, size, 4).mT
            maxima.append(conv1d(padded, kernel, layer.bias).relu().max(1).values)
        odds = head.output(torch.cat(maxima)).exp()
        p = odds / (1 + odds if multi_label else odds.sum())
        torch.testing.assert_close(found, p)
        absent = multi_label * (1 - y) * (1 - p).log()
        torch.testing.assert_close(loss, -(y * p.log() + absent).sum())


@pytest.mark.parametrize("cls", [True, False])
def test_the_linear_head_reads_cls_or_else_the_mean(cls):
    hidden = random_states(LENGTHS, width=4, cls=cls)
    head = LinearHead(LinearConfig(), 4, 3, multi_label=False).double().eval()
    whole = [x[0] if cls else x[:n].mean(0) for x, n in zip(hidden.x, LENGTHS, strict=True)]
    logits = head.output(torch.stack(whole))
    torch.testing.assert_close(head.logits(hidden, Batch()), logits)
    losses = head.loss(hidden, Batch(), torch.eye(3).double())
    torch.testing.assert_close(losses, -logits.softmax(1).diag().log())
