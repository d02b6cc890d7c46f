"""Validated, frozen settings. A preset is a value of them.

A model stores its settings in full. A setting added later needs a default under which
stored models behave as they did, and a place in ``storage/migrations.py``.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from syngraph.errors import InputError
from syngraph.utils.formatting import did_you_mean


def _items(value: object) -> object:
    """A command line gives a list as ``3,4,5`` or ``[3, 4, 5]``."""
    return re.findall(r"[^\s,\[\]()]+", value) if isinstance(value, str) else value


MULTILINGUAL = "multi"
MAX_CHANGED = 0.01
"""The share of the labels that an export's shortcuts may change, by default."""

DOCUMENT_WORDS = 20_000
"""The most that the default reads of a text. Punctuation marks count as words."""

Auto = Literal["auto"]
Keep = Literal["head-and-tail", "head"]
Precision = Literal["auto", "fp32", "bf16"]
Metric = Literal["auto", "accuracy", "macro-f1", "micro-f1"]
Weighting = Literal["auto", "none", "sqrt", "balanced"]
Share = Annotated[float, Field(ge=0, lt=1)]
Sizes = Annotated[tuple[PositiveInt, ...], BeforeValidator(_items), Field(min_length=1)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ParsingConfig(Settings):
    """How a text becomes a tree."""

    parser: str = "auto"
    lang: str = "en"
    max_words: PositiveInt = 400
    keep: Keep = "head-and-tail"


class VectorConfig(Settings):
    """Word vectors. ``finetune="auto"`` trains them, but not an encoder that takes their place."""

    kind: Literal["vectors"] = "vectors"
    vectors: str = "auto"
    finetune: bool | Auto = False
    dropout: Share = 0.3
    mean_length: PositiveFloat | Auto = 3.0
    common_vectors: NonNegativeInt = 50_000
    learned_width: PositiveInt = 300


class EncoderConfig(Settings):
    """The hidden states of a Hugging Face encoder's top layers. ``pieces`` are its tokens.

    With a ``window``, a long text is encoded so many tokens at a time. Without, it is truncated.
    The ``layers`` are averaged in so many ``bands``, which are then concatenated.
    """

    kind: Literal["encoder"] = "encoder"
    encoder: str = "auto"
    auto_english: str = "intfloat/e5-small-v2"
    auto_multilingual: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    prefix: str = ""
    finetune: bool = False
    dropout: Share = 0.2
    mean_length: PositiveFloat | Auto = "auto"
    over: Literal["words", "pieces"] = "words"
    layers: PositiveInt | Literal["half", "all"] = 1
    bands: PositiveInt = 1
    max_pieces: Annotated[int, Field(ge=8)] = 512
    window: NonNegativeInt = 0
    pooling: Literal["auto", "mean"] = "auto"
    rate_factor: PositiveFloat = 0.05
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.95


class FusedConfig(Settings):
    """Attention and syntax side by side, then fused."""

    kind: Literal["fused"] = "fused"
    attention: bool = True
    heads: PositiveInt = 2
    attention_rate_factor: PositiveFloat = 1.0
    syntax: bool = True
    syntax_layers: PositiveInt = 2
    direction: Literal["to_head", "to_dependents", "both"] = "to_head"
    self_loops: bool = False
    positions: PositiveInt = 64


class TypedSyntaxConfig(Settings):
    """Message passing from each word's head and dependents, with its relation."""

    kind: Literal["typed-syntax"] = "typed-syntax"
    syntax: bool = True
    syntax_layers: PositiveInt = 1


class TargetSyntaxConfig(Settings):
    """For rows with targets: narrower and deeper typed syntax, without a gate."""

    kind: Literal["target-syntax"] = "target-syntax"
    syntax: bool = True
    syntax_layers: PositiveInt = 2
    width: PositiveInt = 96
    dropout: Share = 0.2
    input_dropout: Share = 0.3
    word_dropout: Share = 0.0


class SpanSyntaxConfig(Settings):
    """For documents with spans: a BiLSTM, each word's relation, and any layers of typed syntax."""

    kind: Literal["span-syntax"] = "span-syntax"
    syntax: bool = True
    syntax_layers: NonNegativeInt = 0
    width: Annotated[int, Field(ge=2)] = 128
    dropout: Share = 0.2
    word_dropout: Share = 0.15


class RecurrentConfig(Settings):
    """A GRU or an LSTM."""

    kind: Literal["recurrent"] = "recurrent"
    cell: Literal["gru", "lstm"] = "gru"
    width: PositiveInt = 256
    layers: PositiveInt = 1
    bidirectional: bool = True


class NoContextConfig(Settings):
    """The features go straight to the head."""

    kind: Literal["none"] = "none"


class RoutedConfig(Settings):
    """Capsule layers joined by dynamic routing."""

    kind: Literal["routed"] = "routed"
    ngram: PositiveInt = 3
    stride: PositiveInt = 1
    filters: PositiveInt = 32
    primary_capsules: PositiveInt = 32
    window: PositiveInt = 3
    window_capsules: PositiveInt = 16
    capsule_width: PositiveInt = 16
    rounds: PositiveInt = 3
    orphan: bool = False
    leaky: bool = False
    amend: bool = False
    squash_constant: PositiveFloat = 1.0
    absent_weight: NonNegativeFloat = 0.25


class ClassCapsuleConfig(Settings):
    """One attending capsule a label, on top of any ``prototypes`` in closed form.

    With ``evidence``, a multi-label model sums what its words say for a label, and does not attend.
    """

    kind: Literal["class-capsules"] = "class-capsules"
    loss: Literal["cross-entropy", "hinge", "printed-hinge"] = "cross-entropy"
    dropout: Share = 0.3
    smoothing: Share = 0.0
    logit_penalty: NonNegativeFloat = 0.0
    lexicon: bool = False
    prototypes: bool = False
    evidence: bool | Auto = False


class TargetCapsuleConfig(Settings):
    """For rows with targets: class capsules that attend near them."""

    kind: Literal["target-capsules"] = "target-capsules"
    dropout: Share = 0.3
    smoothing: Share = 0.1
    shortcut_share: Share = 0.7
    shortcut_width: NonNegativeInt = 0


class SpanPairConfig(Settings):
    """For documents with spans: it labels spans of up to ``max_words``, and pairs of them."""

    kind: Literal["span-pairs"] = "span-pairs"
    dropout: Share = 0.2
    max_words: Annotated[int, Field(ge=1, le=64)] = 12
    false_spans: NonNegativeInt = 4


class CnnConfig(Settings):
    """Convolutions of several widths, and the maximum over positions."""

    kind: Literal["cnn"] = "cnn"
    ngrams: Sizes = (3, 4, 5)
    feature_maps: PositiveInt = 100
    dropout: Share = 0.5


class LinearConfig(Settings):
    """A linear layer on the text's summary."""

    kind: Literal["linear"] = "linear"
    dropout: Share = 0.1


class CustomConfig(Settings):
    """A user's context or head. ``module`` names its class, and is never imported."""

    kind: Literal["own"] = "own"
    module: str = ""


class CustomContextConfig(CustomConfig):
    syntax: bool = False


class LabelConfig(Settings):
    """How the head's scores become probabilities, and those labels."""

    multi_label: bool = False
    threshold: Share | Auto = "auto"
    calibrate: bool = True
    joined_rows: NonNegativeFloat | Auto = 0.0
    extra_share: Share | Auto = 0.0

    @property
    def fixed_threshold(self) -> float | None:
        """``None`` where thresholds are learned from the validation rows."""
        return None if self.threshold == "auto" else self.threshold


class TrainingConfig(Settings):
    """The optimiser, the batches, and when to stop."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    epochs: PositiveInt | Auto = "auto"
    auto_epochs: PositiveInt = 20
    min_steps: NonNegativeInt = 300
    max_steps: PositiveInt = 50_000
    patience: PositiveInt = 4
    batch_size: PositiveInt = 25
    update_words: NonNegativeInt = 0
    batch_words: PositiveInt | Auto = "auto"
    group_by_length: bool = True
    learning_rate: PositiveFloat = 0.001
    schedule: Literal["constant", "linear"] = "constant"
    warmup: Share = 0.0
    weight_decay: NonNegativeFloat = 0.0
    clip: NonNegativeFloat = 0.0
    averaging: Share = 0.0
    metric: Metric = "auto"
    class_weight: Weighting | dict[str, PositiveFloat] = "auto"
    validation_share: Share = 0.1
    basic_splits: bool = False
    finder_weight: NonNegativeFloat = 1.0
    match_context: bool = True

    @property
    def max_batch_words(self) -> int:
        return 5_000 if self.batch_words == "auto" else self.batch_words


FeatureConfig = VectorConfig | EncoderConfig
ContextConfig = (
    FusedConfig
    | TypedSyntaxConfig
    | RecurrentConfig
    | NoContextConfig
    | CustomContextConfig
    | TargetSyntaxConfig
    | SpanSyntaxConfig
)
HeadConfig = (
    RoutedConfig
    | ClassCapsuleConfig
    | CnnConfig
    | LinearConfig
    | CustomConfig
    | TargetCapsuleConfig
    | SpanPairConfig
)


def word_norm(settings: FeatureConfig, width: int) -> float:
    """The length that word vectors are scaled to. ``auto`` is that of a layer-normalised one."""
    return width**0.5 if settings.mean_length == "auto" else settings.mean_length


_KINDS: dict[str, dict[str, type[Settings]]] = {
    slot: {kind.model_fields["kind"].default: kind for kind in get_args(union)}
    for slot, union in (
        ("features", FeatureConfig),
        ("context", ContextConfig),
        ("head", HeadConfig),
    )
}


class Config(Settings):
    """Everything that decides what a model learns."""

    parsing: ParsingConfig = ParsingConfig()
    features: FeatureConfig = Field(default=VectorConfig(), discriminator="kind")
    context: ContextConfig = Field(default=FusedConfig(), discriminator="kind")
    head: HeadConfig = Field(default=RoutedConfig(), discriminator="kind")
    labels: LabelConfig = LabelConfig()
    training: TrainingConfig = TrainingConfig()

    @property
    def reads_trees(self) -> bool:
        return getattr(self.context, "syntax", False)

    @property
    def tunes_encoder(self) -> bool:
        return isinstance(self.features, EncoderConfig) and self.features.finetune

    @property
    def reads_words(self) -> bool:
        return isinstance(self.features, VectorConfig) or self.features.over == "words"

    @property
    def uses_hinge_loss(self) -> bool:
        return isinstance(self.head, ClassCapsuleConfig) and self.head.loss != "cross-entropy"

    @property
    def has_prototypes(self) -> bool:
        """They need states that stay as they are, and would bypass a user's own context."""
        is_frozen = isinstance(self.features, EncoderConfig) and not self.features.finetune
        asked = isinstance(self.head, ClassCapsuleConfig) and self.head.prototypes
        is_custom = isinstance(self.context, CustomConfig)
        return asked and is_frozen and self.uses_softmax and not is_custom

    @property
    def sums_evidence(self) -> bool:
        return self.labels.multi_label and bool(getattr(self.head, "evidence", False))

    @property
    def uses_softmax(self) -> bool:
        """Whether raw scores are the softmax of the logits, and not the sigmoid of each."""
        independent = self.labels.multi_label or isinstance(self.head, RoutedConfig)
        return not (independent or self.uses_hinge_loss)

    def by_key(self) -> dict[str, object]:
        """Every setting, under keys such as ``head.rounds``."""
        return {f"{section}.{name}": value for section, values in self for name, value in values}

    def differences_from(self, other: Self) -> dict[str, object]:
        """The changes that make ``other`` into this."""
        kinds = {f"{slot}.kind": getattr(self, slot).kind for slot in _KINDS}
        theirs = other.changed(kinds).by_key() | other.by_key()
        return {key: value for key, value in self.by_key().items() if value != theirs[key]}

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with changes such as ``{"head.rounds": 2}``. ``None`` changes nothing.

        A slot that changes its ``kind`` keeps the settings that both kinds have, but for
        those of syntax: whoever asks for a syntax layer wants the tree, at that layer's depth.
        """
        changes = {key: value for key, value in changes.items() if value is not None}
        base = self.model_copy(update={slot: self._of_kind(slot, changes) for slot in _KINDS})
        # Defaults stay unset: prepared data may overrule a default, but never a choice.
        sections: dict[str, dict[str, Any]] = {
            name: values.model_dump(exclude_unset=name not in _KINDS) for name, values in base
        }
        for key, value in changes.items():
            base._check_key(key)
            section, name = key.split(".")
            sections[section][name] = value
        try:
            return self.model_validate(sections)
        except ValidationError as error:
            raise _refusal(error) from None

    def _of_kind(self, slot: str, changes: Mapping[str, object]) -> Settings:
        current: FeatureConfig | ContextConfig | HeadConfig = getattr(self, slot)
        kind, kinds = str(changes.get(f"{slot}.kind", current.kind)), _KINDS[slot]
        if kind not in kinds:
            raise InputError(f"{slot}.kind cannot be {kind!r}. {did_you_mean(kind, kinds)}")
        if kind == current.kind:
            return current
        shared = kinds[kind].model_fields.keys() - {"kind", "syntax", "syntax_layers"}
        if getattr(current, "finetune", None) == "auto":
            shared.remove("finetune")
        return kinds[kind](**current.model_dump(include=shared))

    def _check_key(self, key: str) -> None:
        if key in (keys := self.by_key()):
            return
        slot, _, name = str(key).partition(".")
        for kind, settings in _KINDS.get(slot, {}).items():
            if name in settings.model_fields:
                raise InputError(
                    f"{key} is a setting of {slot}.kind={kind}, and this model has "
                    f"{slot}.kind={keys[f'{slot}.kind']}. Change that too, or take another preset."
                )
        raise InputError(f"There is no setting {key!r}. {did_you_mean(str(key), keys)}")


def _refusal(error: ValidationError) -> InputError:
    """The first wrong setting. Of a union, each alternative has had its say."""
    problems = defaultdict(list)
    for problem in error.errors():
        section, *rest = map(str, problem["loc"])
        name = rest[1] if section in _KINDS else rest[0]  # A slot's kind comes before the name.
        problems[f"{section}.{name}"].append(problem)
    key, found = next(iter(problems.items()))
    reasons = ", or ".join(problem["msg"].removeprefix("Input should be ") for problem in found)
    opening = "It should be " if found[0]["msg"].startswith("Input should be ") else ""
    return InputError(f"{key} cannot be {found[0]['input']!r}. {opening}{reasons}.")
