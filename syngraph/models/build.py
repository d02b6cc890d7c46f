"""From resolved settings to a network."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import nn
from torch_geometric.data import Batch

from syngraph.config import (
    ClassCapsuleConfig,
    CnnConfig,
    Config,
    CustomConfig,
    CustomContextConfig,
    FusedConfig,
    LinearConfig,
    NoContextConfig,
    RecurrentConfig,
    RoutedConfig,
    SpanPairConfig,
    TargetCapsuleConfig,
    TargetSyntaxConfig,
    TypedSyntaxConfig,
    VectorConfig,
)
from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer
from syngraph.data.targets import Target
from syngraph.errors import InputError, reason
from syngraph.models.contexts import (
    FusedContext,
    NoContext,
    RecurrentContext,
    ResidualSyntaxContext,
    TypedSyntaxContext,
)
from syngraph.models.custom import CustomContext, CustomHead, CustomModules
from syngraph.models.evidence import EvidenceHead
from syngraph.models.extraction import ExtractionNetwork
from syngraph.models.features.embeddings import WordEmbeddings
from syngraph.models.features.encoder import EncoderFeatures
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.heads import ClassCapsuleHead, CnnHead, LinearHead, RoutedCapsuleHead
from syngraph.models.network import (
    BaseNetwork,
    Context,
    Features,
    Head,
    HiddenStates,
    Network,
    PositionFeatures,
    to_batch,
)
from syngraph.models.position_features import ProximityWeights, TargetPositions
from syngraph.models.prototypes import PrototypeClassifier
from syngraph.models.target_layers import SpanTagger, TargetCapsuleHead
from syngraph.storage.manifest import ModelInfo
from syngraph.tree import Tree, Word


def build_features(config: Config, examples: Sequence[Example]) -> Features:
    """For the training examples."""
    settings, trees = config.features, [example.parsed for example in examples]
    if isinstance(settings, VectorConfig):
        return WordEmbeddings.build(trees, settings)
    features = EncoderFeatures(find_encoder(settings.encoder), settings, config.parsing.keep)
    if settings.over == "words":
        features.centre_on(trees)
    return features


def build_network(
    info: ModelInfo, features: Features, custom: CustomModules, featurizer: Featurizer
) -> BaseNetwork:
    config, labels = info.settings, len(info.labels)
    custom.check(config)
    if isinstance(config.head, SpanPairConfig):
        return ExtractionNetwork(features, info)
    # A dry run shows what each slot will get, and lets lazy modules take their shapes.
    hidden, graphs = _sample(features, featurizer, info)
    relations = getattr(featurizer.transform, "num_relations", len(info.relations))
    custom_context, custom_head = custom.build(relations)
    marks = _position_features(info, features, hidden.x.size(-1))
    hidden = hidden if marks is None else marks(hidden, graphs)
    context = _context(config, hidden.x.size(-1), relations, custom_context)
    with _dry_run(context, custom_context, hidden):
        hidden = context.update(hidden, graphs)
    head = _head(info, features, hidden, custom_head)
    with _dry_run(head, custom_head, hidden):
        head.loss(hidden, graphs, torch.eye(2, labels))
    weight = config.training.finder_weight
    finder = SpanTagger(features.width, weight) if info.task.finds_targets else None
    text_width = features.width if isinstance(features, EncoderFeatures) else hidden.x.size(-1)
    embedding_width = text_width + info.task.targets * features.width
    return Network(features, context, head, labels, embedding_width, marks, finder)


def _position_features(info: ModelInfo, features: Features, width: int) -> PositionFeatures | None:
    if not info.task.targets:
        return None
    context, syntax = info.settings.context, info.settings.reads_trees
    if isinstance(context, TargetSyntaxConfig):
        return TargetPositions(context, width, info.task.targets)
    return ProximityWeights(width, info.task.targets, syntax=syntax, norm=features.length)


def _context(config: Config, width: int, relations: int, custom: nn.Module | None) -> Context:
    match context := config.context:
        case TypedSyntaxConfig():
            return TypedSyntaxContext(context, width, relations)
        case TargetSyntaxConfig():
            return ResidualSyntaxContext(context, relations)
        case FusedConfig():
            return FusedContext(context, width)
        case RecurrentConfig():
            return RecurrentContext(context, width)
        case NoContextConfig():
            return NoContext()
        case CustomContextConfig():
            assert custom is not None
            return CustomContext(custom)
    raise AssertionError(context)


def _head(
    info: ModelInfo, features: Features, sample: HiddenStates, custom: nn.Module | None
) -> Head:
    config, labels = info.settings, len(info.labels)
    width, multi_label = sample.x.size(-1), config.labels.multi_label
    match head := config.head:
        case ClassCapsuleConfig() if config.sums_evidence:
            return EvidenceHead(head, width, labels)
        case ClassCapsuleConfig():
            prototypes = None
            if config.has_prototypes:
                prototypes = PrototypeClassifier(features.width, labels, info.prototypes)
            tokens = features.vocabulary_size
            return ClassCapsuleHead(head, width, labels, multi_label, tokens, prototypes)
        case TargetCapsuleConfig():
            targets, syntax = info.task.targets, config.reads_trees
            return TargetCapsuleHead(
                head, sample, labels, targets, syntax=syntax, multi_label=multi_label
            )
        case RoutedConfig():
            # Attention starts as a small change to the features, but a sample can overstate it.
            fused = isinstance(config.context, FusedConfig) and not info.task.targets
            norm = features.length if fused else float(sample.x.detach().norm(dim=-1).mean())
            return RoutedCapsuleHead(head, width, labels, input_norm=norm)
        case CnnConfig():
            return CnnHead(head, width, labels, multi_label=multi_label)
        case LinearConfig():
            return LinearHead(head, width, labels, multi_label=multi_label)
        case CustomConfig():
            assert custom is not None
            return CustomHead(custom, labels, multi_label=multi_label)
    raise AssertionError(head)


def _sample(
    features: Features, featurizer: Featurizer, info: ModelInfo
) -> tuple[HiddenStates, Batch]:
    """Two texts of four words each, which use the last relation."""
    heads, relation = (None, 0, 0, 2), featurizer.relations[-1]
    words = [Word("a", (2 * at, 2 * at + 1), head, relation, "") for at, head in enumerate(heads)]
    marked = tuple(Target(word.text, *word.span) for word in words[::3][: info.task.targets])
    example = Example(1, "a a a a", tree=Tree.from_sentences("a a a a", [words]), targets=marked)
    graphs = to_batch(info.classification().graphs([example] * 2, featurizer), torch.device("cpu"))
    shape = int(graphs.word_count.sum()), features.width
    x = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * features.length
    hidden = HiddenStates.pad(x / features.width**0.5, graphs.word_count)
    return replace(hidden, summary=hidden.pooled()).with_extra_features(graphs), graphs


@contextmanager
def _dry_run(
    slot: Context | Head, custom: nn.Module | None, hidden: HiddenStates
) -> Iterator[None]:
    assert isinstance(slot, nn.Module)
    slot.cpu().eval()
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        if custom is None:
            raise
        shape = tuple(hidden.x[hidden.mask].shape)
        raise InputError(
            f"{type(custom).__qualname__} failed on a sample of two texts, "
            f"with x of shape {shape}: {reason(error)}"
        ) from error
