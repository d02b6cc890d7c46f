"""The one step that resolves every ``auto``, for train, ``Classifier``, compare and audit alike."""

import logging
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nsmallest
from statistics import fmean

from syngraph.config import (
    DOCUMENT_WORDS,
    MULTILINGUAL,
    Config,
    EncoderConfig,
    ParsingConfig,
)
from syngraph.data.checks import row_digest
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, LabelSets, examples_of, parse_examples
from syngraph.data.leakage import note_leaks
from syngraph.data.splits import with_validation
from syngraph.errors import InputError, option
from syngraph.models.features.encoder_download import resolve_encoder
from syngraph.models.features.vector_download import LEARNED, resolve_vectors
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.parsing.registry import load_parser
from syngraph.tasks.registry import task_for
from syngraph.training.sampling import count_joined
from syngraph.utils.formatting import did_you_mean, quote_list

log = logging.getLogger(__name__)

_LANGUAGE = re.compile(rf"[a-z]{{2,4}}([-_]\w+)?|{MULTILINGUAL}")
_IMBALANCED = 4  # How many times more rows the commonest label has than the rarest.

# These make up for a lack of multi-label rows, up to this share of the training rows.
_NO_AUGMENTATION = {"labels.joined_rows": 0, "labels.extra_share": 0}
_ENOUGH_MULTI_LABEL = 0.02
# What `auto` stands for, without that lack and with it.
_AS_IT_IS = {"head.evidence": False, **_NO_AUGMENTATION}
_BY_EVIDENCE = {"head.evidence": True, "labels.joined_rows": 0, "labels.extra_share": 0.11}
_BY_JOINING = _BY_EVIDENCE | {"head.evidence": False, "labels.joined_rows": 0.5}

# Fewer rows are cross-validated, since a tenth of them would be missed and would measure little.
_ROWS_TO_HOLD_OUT, _ROWS_A_LABEL_TO_HOLD_OUT, _MOST_ROWS_TO_CROSS_VALIDATE = 1_000, 20, 2_000
# Past so many rows a label, unlabelled texts add nothing. More of them would only take longer.
_ROWS_A_LABEL_WITH_UNLABELLED, _MOST_UNLABELLED = 100, 5_000

# Centred on names instead, every text would lean to the name that is most like a sentence.
_BACKGROUND = (
    "I got there on Tuesday, and we talked about it for a while.",
    "Can you tell me what I should do next?",
    "The group said on Monday that it would look into the matter later this year.",
    "It is about the same as the one that I had before.",
    "Officials gave no further details, and a report is expected next week.",
    "Hello, I have a question about something that happened yesterday.",
    "There are several ways to do this, and each takes some time.",
    "She opened the door and looked around the room.",
)

_ROWS_FOR_LENGTH, _SMALLEST_BATCH = 500, 4

# BERT-base keeps over a megabyte a token for the backward pass.
_FINETUNED_TOKENS_ON_CPU = 768


@dataclass(frozen=True)
class Plan:
    """A training run with nothing left to choose.

    Attributes:
        corpus: Parsed, and with any validation rows in a split of their own.
        config: What the run uses.
        recorded: What its model stores. The parser, the epochs and the batches' size stay as
            they were asked for, so that these settings suit other rows and devices too.
        cross_validates: Whether folds of the training rows take the place of validation rows.
        held_out_val: Whether the validation rows were training rows, as the user gave them.
        names: For prototypes, the words of each label as a text, in the labels' order.
        unlabelled: The texts that prototypes may learn from.
        background: Where there is no text at all, ordinary sentences to centre them on.
        leaks: Notes on how the corpus gives its answers away.
    """

    corpus: Corpus
    config: Config
    recorded: Config
    runtime: Runtime
    cross_validates: bool = False
    held_out_val: bool = False
    names: Sequence[Example] = ()
    unlabelled: Sequence[Example] = ()
    background: Sequence[Example] = ()
    leaks: Sequence[str] = ()

    @property
    def train(self) -> Sequence[Example]:
        return self.corpus.splits["train"]

    @property
    def val(self) -> Sequence[Example]:
        return self.corpus.splits.get("val", [])

    def for_trial(self, corpus: Corpus, seed: int) -> "Plan":
        """The same model on a fold of these rows, or with another seed."""
        config = self.recorded.changed({"training.seed": seed})
        return _plan(config, corpus, self.runtime)


def resolve(
    config: Config,
    corpus: Corpus,
    runtime: Runtime,
    *,
    parser: Parser | None = None,
    for_trials: bool = False,
) -> Plan:
    """Fetch what is missing, parse, and hold out validation rows.

    Args:
        parser: A custom one.
        for_trials: Leave the rows to :meth:`Plan.for_trial`, so that all trials share a metric.
    """
    leaks = [] if for_trials else note_leaks(corpus)
    config = task_for(corpus).adapt(config)
    config = _resolve_parser(config, corpus, custom=parser is not None)
    _check_labels_have_rows(config, corpus)
    config = _resolve_features(config)
    if corpus.parsing is None or config.parsing.parser == WORDS_ONLY:
        parser = corpus.choose_parser(config.parsing, parser)
        corpus = corpus.parse(parser, config.parsing, workers=runtime.workers)
    else:
        corpus = corpus.parse_added_files(workers=runtime.workers)
    plan = _plan(config, corpus, runtime, holds_out=not for_trials)
    return replace(plan, leaks=leaks)


def as_multi_label(config: Config) -> Config:
    """For data that is multi-label by its form. It is taken as it is, unless the user said more."""
    if config.labels.multi_label:
        return config
    changes = _where_auto(config, _AS_IT_IS) | _NO_AUGMENTATION
    return config.changed({"labels.multi_label": True, **changes})


def _plan(config: Config, corpus: Corpus, runtime: Runtime, *, holds_out: bool = True) -> Plan:
    share = config.training.validation_share if holds_out else 0
    if cross_validates := share > 0 and _is_for_cross_validation(config, corpus):
        share = 0
    given = corpus.splits.get("val")
    seed, basic = config.training.seed, config.training.basic_splits
    task = task_for(corpus)
    least, count = task.least_to_hold_out, task.count_instances
    corpus = with_validation(corpus, share=share, seed=seed, basic=basic, least=least, count=count)
    train, val = ([e.labels for e in corpus.splits.get(name, [])] for name in ("train", "val"))
    config = _resolve_multi_label(config, train, val)
    recorded = config = _resolve_imbalance(config, train, corpus.labels)
    config = _fit_batch_to_texts(config, corpus.splits["train"])
    rows = count(corpus.splits["train"]) + count_joined(config, len(train))
    settings = config.training
    is_large = config.tunes_encoder and runtime.device.type == "cpu"
    assert corpus.parsing is not None
    choices = {
        **_AS_IT_IS,
        "features.finetune": True,
        "training.epochs": _epochs(config, rows, validated=bool(val)),
        "training.batch_words": _FINETUNED_TOKENS_ON_CPU if is_large else settings.max_batch_words,
    }
    chosen = _where_auto(config, choices) | {"parsing.parser": corpus.parsing.parser}
    plan = Plan(corpus, config.changed(chosen), recorded, runtime, cross_validates)
    plan = replace(plan, held_out_val=bool(val) and not given)
    return _with_other_evidence(plan) if config.has_prototypes else plan


def _is_for_cross_validation(config: Config, corpus: Corpus) -> bool:
    """Prototypes make it cheap. Whoever names the epochs has left nothing for it to choose."""
    rows, by_labels = corpus.splits["train"], _ROWS_A_LABEL_TO_HOLD_OUT * len(corpus.labels)
    enough = max(_ROWS_TO_HOLD_OUT, min(by_labels, _MOST_ROWS_TO_CROSS_VALIDATE))
    is_open = config.has_prototypes and config.training.epochs == "auto"
    is_few = 0 < len(rows) < enough and not corpus.splits.get("val")
    return is_open and is_few and all(len(row.labels) == 1 for row in rows)


def _with_other_evidence(plan: Plan) -> Plan:
    """Prototypes read no trees, so these texts are only split into words."""
    corpus, limit = plan.corpus, plan.config.parsing
    words = (corpus.label_names.get(label, label).replace("_", " ") for label in corpus.labels)
    names = [Example(row, text) for row, text in enumerate(words, start=1)]
    lacks_rows = len({row.labels[0] for row in plan.train}) < len(names)
    is_few = lacks_rows or len(plan.train) <= _ROWS_A_LABEL_WITH_UNLABELLED * len(names)
    count = min(len(corpus.unlabelled), _MOST_UNLABELLED) if is_few else 0
    # By text, so that a later round takes nearly the same ones, and finds their states cached.
    unlabelled = nsmallest(count, corpus.unlabelled, key=row_digest)
    background = examples_of(_BACKGROUND if lacks_rows and not unlabelled else ())
    splitter = load_parser(WORDS_ONLY, limit.lang)
    names, unlabelled, background = (
        list(parse_examples(texts, splitter, limit)) for texts in (names, unlabelled, background)
    )
    return replace(plan, names=names, unlabelled=unlabelled, background=background)


def _check_labels_have_rows(config: Config, corpus: Corpus) -> None:
    rows = corpus.splits["train"]
    if config.has_prototypes and all(len(row.labels) == 1 for row in rows):
        return
    able = "the default preset, with a frozen encoder, one label for each text and no targets"
    if not rows:
        raise InputError(f"No row has a label, and names alone can train only {able}.")
    if named := corpus.label_names.keys() - {label for row in rows for label in row.all_labels}:
        lost = quote_list(sorted(named))
        log.warning(
            "This model cannot learn %s without rows. A name is enough only for %s.", lost, able
        )


def _where_auto(config: Config, choices: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in choices.items() if config.by_key().get(key) == "auto"}


def _resolve_parser(config: Config, corpus: Corpus, *, custom: bool) -> Config:
    """A model that reads no trees only splits words, unless it is told whose words to take."""
    if config.reads_trees and not config.reads_words:
        raise InputError(
            "A tree joins words, and features.over=pieces gives subwords. Set features.over=words."
        )
    if not _LANGUAGE.fullmatch(lang := config.parsing.lang):
        raise InputError(f"{option('lang')} takes a code such as en or de, or multi, not {lang!r}.")

    named = custom or config.parsing.parser not in ("auto", WORDS_ONLY)
    if not config.reads_trees and not (named and config.reads_words):
        if named:
            log.warning("This model reads neither trees nor words, so the parser is not used.")
        config = config.changed({"parsing.parser": WORDS_ONLY})
    if corpus.parsing is None:
        return config
    return config.model_copy(update={"parsing": _as_prepared(config.parsing, corpus)})


def _as_prepared(asked: ParsingConfig, corpus: Corpus) -> ParsingConfig:
    """The prepared data's settings stand, except that a model may truncate further."""
    prepared = corpus.parsing
    assert prepared is not None
    stored = prepared.model_dump(exclude={"version"})
    if prepared.max_words == DOCUMENT_WORDS:  # Whole documents leave each preset its own limit.
        stored["max_words"] = asked.max_words
    words_only = asked.parser == WORDS_ONLY
    asked = ParsingConfig(**stored | asked.model_dump(exclude_unset=True))
    if words_only:  # They are split as new text will be, whoever parsed them.
        return asked
    same_text = (asked.lang, asked.keep) == (prepared.lang, prepared.keep)
    if not same_text or not prepared.is_named_by(asked.parser):
        raise InputError(
            f"{corpus.name} was prepared with --parser {prepared.parser} --lang {prepared.lang} "
            f"--keep {prepared.keep}. Leave these options out, or preprocess again."
        )
    if asked.max_words > prepared.max_words:
        log.warning(
            "%s keeps only %d words of a text, so the model does too.",
            corpus.name,
            prepared.max_words,
        )
    stored["max_words"] = min(asked.max_words, prepared.max_words)
    return ParsingConfig(**stored)


def _resolve_features(config: Config) -> Config:
    """What is missing is refused or fetched here, before any long work."""
    features, lang = config.features, config.parsing.lang
    if isinstance(features, EncoderConfig):
        return config.model_copy(update={"features": resolve_encoder(features, lang)})
    if features.vectors == "auto" and lang == MULTILINGUAL:  # No vectors serve them all.
        return _resolve_features(config.changed({"features.kind": "encoder"}))
    vectors = resolve_vectors(features.vectors, lang)
    if features.vectors == "auto" and vectors == LEARNED:
        better = f"{option('vectors')} or {option('encoder')}"
        log.warning(
            "The word vectors are learned from scratch. For better results, use %s.", better
        )
    return config.changed({"features.vectors": vectors})


def _resolve_multi_label(config: Config, train: LabelSets, val: LabelSets) -> Config:
    if any(len(labels) > 1 for labels in (*train, *val)):
        log.info("Some rows have several labels, so the model is multi-label.")
        config = as_multi_label(config)
        if sum(len(labels) > 1 for labels in train) >= _ENOUGH_MULTI_LABEL * len(train):
            if config.labels.joined_rows not in (0, "auto"):
                log.info("Enough training rows have several labels, so none are joined.")
            config = config.changed(_where_auto(config, _AS_IT_IS) | _NO_AUGMENTATION)
    if config.sums_evidence:  # A lexicon's tokens would speak against labels too.
        config = config.changed(_where_auto(config, _BY_EVIDENCE) | {"head.lexicon": False})
    elif config.labels.multi_label:
        config = config.changed(_where_auto(config, _BY_JOINING))
    if not config.labels.multi_label and config.labels.fixed_threshold is not None:
        needed = option("multi_label", True)
        log.warning("Every row has one label, so the threshold has no effect without %s.", needed)
    if config.labels.multi_label and config.uses_hinge_loss:
        log.info("The hinge loss needs one label for each text, so cross-entropy is used.")
        config = config.changed({"head.loss": "cross-entropy"})
    return config


def _resolve_imbalance(config: Config, train: LabelSets, labels: Sequence[str]) -> Config:
    """Rare labels get more weight, and a metric that sees them."""
    counts = Counter(label for row in train for label in row)
    named = config.training.class_weight
    if isinstance(named, dict) and (unknown := named.keys() - set(labels)):
        label = min(unknown)
        raise InputError(f"No training row has the label {label!r}. {did_you_mean(label, counts)}")
    ratio = max(counts.values(), default=1) / min(counts.values(), default=1)
    metric, weights = ("macro-f1", "sqrt") if ratio >= _IMBALANCED else ("accuracy", "none")
    chosen = _where_auto(config, {"training.metric": metric, "training.class_weight": weights})
    if chosen and ratio >= _IMBALANCED:
        taken = " and ".join(option(k.removeprefix("training."), v) for k, v in chosen.items())
        log.info(
            "One label has %.0f times as many rows as another, so training uses %s.", ratio, taken
        )
    return config.changed(chosen)


def _fit_batch_to_texts(config: Config, rows: Sequence[Example]) -> Config:
    """Attention needs many updates to find the sentence that matters in a long text."""
    settings = config.training
    if not (settings.update_words and rows):
        return config
    sample = rows[:: math.ceil(len(rows) / _ROWS_FOR_LENGTH)]
    words = fmean(min(len(row.parsed), config.parsing.max_words) for row in sample)
    size = max(_SMALLEST_BATCH, int(settings.update_words / max(1, words)))
    return config.changed({"training.batch_size": min(settings.batch_size, size)})


def _epochs(config: Config, rows: int, *, validated: bool) -> int:
    """Few rows get more, and very many rows fewer."""
    settings = config.training
    epochs = settings.auto_epochs
    if config.sums_evidence:
        epochs = math.ceil(epochs / 2)  # Later ones only learn that labels exclude one another.
    if not validated and settings.schedule == "constant":
        epochs = math.ceil(epochs / 4)  # With nothing to stop it, a long run would only overfit.
    steps = math.ceil(rows / settings.batch_size) or 1
    least = 0 if config.has_prototypes and not validated else settings.min_steps
    return max(math.ceil(least / steps), min(epochs, settings.max_steps // steps), 1)
