"""Attention and routing. They show where a model looked, which is not why it decided."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from syngraph.data.example import Example
from syngraph.errors import InputError
from syngraph.models.contexts import FusedContext
from syngraph.models.evidence import EvidenceHead
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.model import Model
from syngraph.models.network import to_batch
from syngraph.models.target_layers import TargetCapsuleHead
from syngraph.nn.class_capsules import ClassCapsules
from syngraph.nn.routed_capsules import RoutedCapsules
from syngraph.tree import Tree
from syngraph.viz.canvas import data_url
from syngraph.viz.colours import label_colours
from syngraph.viz.emoji import name_pieces, numbered, whole_emoji
from syngraph.viz.heatmap import Axis, heat_map
from syngraph.viz.html import render
from syngraph.viz.trees import plot_adjacency

_ORPHAN, _MOST_TOKENS = "(orphan)", 512
_ABOUT_CAPSULES = (
    "Each row is a label, and each column a word or a piece of one. "
    "The darker a cell, the more that label looked at that word."
)
_ABOUT_ROUTING = (
    "Each row is a label, and each column a word or a piece of one. A cell is dark where more "
    "than an even share of the word went to that label, and brown where less did. "
    "An orphan takes what belongs to no label."
)
_ABOUT_ADJACENCY = (
    "The tree as a table. A dark cell says that the word of its column depends on the word of "
    "its row, which is its head."
)
_ABOUT_ATTENTION = (
    "Each row is a word or a piece of one, and so is each column. The darker a cell, the more "
    "the word of its row looked at the word of its column. Each head looks in its own way."
)
_ABOUT_ENCODER = (
    f"The encoder's last layer. {_ABOUT_ATTENTION} "
    "Marks such as [CLS] and [SEP] are the encoder's own, and [UNK] is a word that it lacks."
)


@dataclass(frozen=True, eq=False)
class Insides:
    """What a model's layers did with one text. An array is ``None`` if it has no such layer.

    Attributes:
        tree: As much of the text as the model read.
        positions: What the context and the head see: the words, or else the ``pieces``.
        pieces: The tokens that the encoder reads, if there is one.
        capsules: The labels, and the orphan capsule if there is one.
        attention: ``(heads, positions, positions)``, of the model's own self-attention.
        encoder_attention: ``(layers, heads, pieces, pieces)``.
        capsule_attention: ``(capsules, positions)``. Each row sums to 1.
        routing: ``(capsules, positions)``: the share of each position's capsules that the
            last routing iteration sent to each class capsule.
        piece_names: The ``pieces`` as pictures name them: an emoji as itself, not as its bytes.
    """

    tree: Tree = field(repr=False)
    positions: list[str]
    pieces: list[str]
    capsules: list[str]
    attention: np.ndarray | None = field(default=None, repr=False)
    encoder_attention: np.ndarray | None = field(default=None, repr=False)
    capsule_attention: np.ndarray | None = field(default=None, repr=False)
    routing: np.ndarray | None = field(default=None, repr=False)
    piece_names: list[str] = field(default_factory=list, repr=False, kw_only=True)

    def plot_attention(
        self, ax: Axes | None = None, *, head: int = 0, layer: int | None = None
    ) -> Axes:
        """One head's attention, counting from 0.

        ``layer`` chooses among the encoder's. Without it, this is the model's own
        self-attention, or where it has none the encoder's last layer.
        """
        if layer is None and self.attention is not None:
            heads, names, title = self.attention, self._names(self.positions), "Attention"
        else:
            lacking = "self-attention" if layer is None else "encoder, and so no layers"
            layers = _present(self.encoder_attention, lacking)
            layer = _position(-1 if layer is None else layer, len(layers), "layer")
            heads, names = layers[layer], self._names(self.pieces)
            title = f"Encoder attention, layer {layer}"
        head = _position(head, len(heads), "head")
        rows, columns = Axis("the word that looks", names), Axis("the word that it looks at", names)
        title = f"{title}, head {head}"
        return heat_map(heads[head], rows, columns, ax, title=title, scale="share of attention")

    def plot_capsule_attention(self, ax: Axes | None = None) -> Axes:
        """Where each label's capsule looked."""
        values = _present(self.capsule_attention, "attending class capsules")
        title = "Attention of the class capsules"
        axes = self._by_capsule("the word that the label looks at")
        return heat_map(values, *axes, ax, title=title, scale="attention")

    def plot_routing(self, ax: Axes | None = None) -> Axes:
        """Where routing sent each position. White is an even share."""
        values = _present(self.routing, "routed capsules")
        title, even = "Routing to the class capsules", float(values.mean())
        axes = self._by_capsule("the word that is shared out among the labels")
        return heat_map(values, *axes, ax, title=title, scale="share", neutral=even)

    def to_html(self) -> str:
        """A fragment with every picture. Of an encoder, it has the last layer's heads."""
        from matplotlib import pyplot

        pictures: dict[str, list[tuple[str, str, float]]] = {}
        for about, ax in self._plots():
            figure = ax.get_figure(root=True)
            assert figure is not None
            image = ax.get_title(), data_url(figure), figure.get_figwidth()
            pictures.setdefault(about, []).append(image)
            pyplot.close(figure)
        return render("insides.html", pictures=pictures, truncated=self.tree.cut)

    _repr_html_ = to_html

    def _plots(self) -> Iterator[tuple[str, Axes]]:
        """Each with what its rows, columns and colours stand for."""
        if self.capsule_attention is not None:
            yield _ABOUT_CAPSULES, self.plot_capsule_attention()
        if self.routing is not None:
            yield _ABOUT_ROUTING, self.plot_routing()
        if any(head is not None for head in self.tree.heads):
            yield _ABOUT_ADJACENCY, plot_adjacency(self.tree)
        if self.attention is not None:
            for head in range(len(self.attention)):
                yield _ABOUT_ATTENTION, self.plot_attention(head=head)
        if self.encoder_attention is not None:
            for head in range(self.encoder_attention.shape[1]):
                yield _ABOUT_ENCODER, self.plot_attention(head=head, layer=-1)

    def _by_capsule(self, columns: str) -> tuple[Axis, Axis]:
        labels = [name for name in self.capsules if name != _ORPHAN]
        colours = [*map(label_colours(labels).__getitem__, labels)]
        return Axis("label", self.capsules, colours), Axis(columns, self._names(self.positions))

    def _names(self, places: list[str]) -> list[str]:
        return (places is self.pieces and self.piece_names) or name_pieces(places)


@torch.no_grad()
def inspect_example(model: Model, example: Example, device: torch.device) -> Insides:
    """For a parsed instance. Maps grow quadratically, so a long text shows only its start."""
    [example] = model.featurizer.truncate([example])
    [whole] = model.featurizer.tokenize([example])
    if len(whole.windows) > 1 and len(whole.ids) > _MOST_TOKENS:
        shown = (whole.spans[:, 1] < _MOST_TOKENS) | example.target_mask.any(1)
        example = example.with_tree(example.parsed.keeping(np.flatnonzero(shown).tolist()))
    if not (tree := example.parsed).words:
        raise InputError("The text has no words, so there is nothing to look at.")
    network = model.classifier.to(device).eval()
    graphs = to_batch(model.info.classification().encode([example], model.featurizer), device)
    features = network.context_input(network.features(graphs), graphs)
    hidden = network.context.update(features, graphs)

    words = list(tree.words)
    if "word_id" in graphs:  # A transform may have added nodes, or dropped words.
        words = [["(added)", *words][at] for at in graphs.word_id.tolist()]
    found: dict[str, Tensor] = {}
    tokens, names, capsules = [], [], list(model.info.labels)
    if isinstance(network.features, EncoderFeatures):
        encoder = network.features.transformer
        tokens = encoder.tokenizer.convert_ids_to_tokens(graphs.token_id.tolist())
        names = _readable(tokens, encoder.tokenizer, graphs.token_span.tolist(), words)
        windows = graphs.token_id.split(graphs.window_token_count.tolist())
        found["encoder_attention"] = _block_diagonal(map(encoder.attention, windows))
    if isinstance(network.context, FusedContext) and network.context.attention is not None:
        [found["attention"]] = network.context.attention.attention_weights(features.x)
    if isinstance(network.head, TargetCapsuleHead):
        [found["capsule_attention"]] = network.head.biased_attention(hidden, graphs)
    elif isinstance(network.head, ClassCapsules | EvidenceHead):
        [found["capsule_attention"]] = network.head.attention_weights(hidden.x)
    if isinstance(network.head, RoutedCapsules):
        [found["routing"]] = network.head.couplings(hidden.x)
        capsules += [_ORPHAN] * (len(found["routing"]) - len(capsules))

    positions = words if model.info.settings.reads_words else tokens
    arrays = {name: values.float().cpu().numpy() for name, values in found.items()}
    return Insides(tree, positions, tokens, capsules, **arrays, piece_names=names)


def _block_diagonal(windows: Iterable[Tensor]) -> Tensor:
    """From ``(layers, heads, tokens, tokens)`` for each window. None attends to another."""
    windows = list(windows)
    maps = zip(*(each.flatten(0, 1) for each in windows), strict=True)
    joined = torch.stack([torch.block_diag(*own) for own in maps])
    return joined.view(*windows[0].shape[:2], *joined.shape[1:])


def _readable(
    tokens: list[str], tokenizer: Any, spans: list[list[int]], words: list[str]
) -> list[str]:
    """A token that is unknown, or some bytes of a character, goes by the name of its word."""
    names = list(tokens)
    for word, pieces, _, _ in whole_emoji(words, [None] * len(words)):
        start, end = spans[pieces[0]][0], spans[pieces[-1]][1]
        own = tokens[start:end]
        if own == [tokenizer.unk_token]:
            names[start] = f"{word} {own[0]}"
        elif any("\ufffd" in tokenizer.convert_tokens_to_string([token]) for token in own):
            names[start:end] = numbered(word, len(own))
    return names


def _present(values: np.ndarray | None, what: str) -> np.ndarray:
    if values is None:
        raise InputError(f"This model has no {what}. explain works for every model.")
    return values


def _position(index: int, count: int, noun: str) -> int:
    if index not in range(-count, count):
        raise InputError(f"There is no {noun} {index!r}. Choose from 0 to {count - 1}.")
    return int(index) % count
