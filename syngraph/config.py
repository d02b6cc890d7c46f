"""Validated, frozen settings. A preset is a value of them.

A model stores its settings in full. A setting added later needs a default under which
stored models behave as they did.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from syngraph.errors import InputError
from syngraph.wording import suggestion

Keep = Literal["head-and-tail", "head"]
Precision = Literal["auto", "fp32", "bf16"]
Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Parsing(Settings):
    """How a text becomes a tree."""

    parser: str = "auto"
    lang: str = "en"
    max_words: PositiveInt = 400
    keep: Keep = "head-and-tail"


class VectorFeatures(Settings):
    """Word vectors as features."""

    kind: Literal["vectors"] = "vectors"
    vectors: str = "auto"
    finetune: bool = False
    dropout: Share = 0.3
    mean_length: PositiveFloat = 3.0
    common_vectors: NonNegativeInt = 50_000
    learned_width: PositiveInt = 300


class FusedContext(Settings):
    """Attention and syntax side by side, then fused."""

    kind: Literal["fused"] = "fused"
    attention: bool = True
    heads: PositiveInt = 2
    syntax: bool = True
    direction: Literal["to_head", "to_dependents", "both"] = "to_head"
    self_loops: bool = False
    positions: PositiveInt = 64


class RoutedHead(Settings):
    """Capsule layers joined by dynamic routing."""

    kind: Literal["routed"] = "routed"
    ngram: PositiveInt = 3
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


class Labels(Settings):
    """How scores become labels."""

    multi_label: bool = False
    threshold: Share = 0.5


class Training(Settings):
    """The optimiser, the batches, and when to stop."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    epochs: PositiveInt | Literal["auto"] = "auto"
    min_steps: NonNegativeInt = 300
    patience: PositiveInt = 4
    batch_size: PositiveInt = 25
    batch_words: PositiveInt = 5_000
    learning_rate: PositiveFloat = 0.001
    validation_share: Share = 0.1


class Config(Settings):
    """Everything that decides what a model learns."""

    parsing: Parsing = Parsing()
    features: VectorFeatures = VectorFeatures()
    context: FusedContext = FusedContext()
    head: RoutedHead = RoutedHead()
    labels: Labels = Labels()
    training: Training = Training()

    def by_key(self) -> dict[str, object]:
        """Every setting, under keys such as ``head.rounds``."""
        return {f"{section}.{name}": value for section, values in self for name, value in values}

    def differences_from(self, other: Self) -> dict[str, object]:
        theirs = other.by_key()
        return {key: value for key, value in self.by_key().items() if value != theirs.get(key)}

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with changes such as ``{"head.rounds": 2}``. ``None`` changes nothing."""
        keys = self.by_key()
        # Defaults stay unset: prepared data may overrule a default, but never a choice.
        sections: dict[str, dict[str, Any]] = self.model_dump(exclude_unset=True)
        for key, value in changes.items():
            if key not in keys:
                raise InputError(f"There is no setting {key!r}. {suggestion(key, keys)}")
            if value is not None:
                section, name = key.split(".")
                sections.setdefault(section, {})[name] = value
        try:
            return self.model_validate(sections)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"][:2]))
            raise InputError(f"{key} cannot be {problem['input']!r}. {problem['msg']}.") from None
