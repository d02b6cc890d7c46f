"""Real encoders, small enough to train in a test."""

import io
import json
import string
from pathlib import Path

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceTrainer
from tokenizers import (
    BertWordPieceTokenizer,
    ByteLevelBPETokenizer,
    SentencePieceUnigramTokenizer,
    processors,
)

from tests.support.samples import reviews

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
"""WordPiece, pretrained, and with a tokenizer that states no limit."""

SMALL_BERT = "tests/small-bert"
"""The same with few words. It loads, fine-tunes and saves several times as fast."""

SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXTS = [text for text, _ in reviews()] + ["abcdefghijklmnopqrstuvwxyz é '[]"]
_COMMON_WORDS = range(1_996, 3_200)  # BERT's vocabulary lists its words by frequency.
_MORE_WORDS = "screen battery keyboard price poor query unrefrigerated"


def small_bert(hub):
    """Put ``SMALL_BERT`` into a cache of the hub that has ``TINY_BERT``."""
    source = Path(try_to_load_from_cache(TINY_BERT, "config.json", hub)).parent
    repository, revision = Path(hub, f"models--{SMALL_BERT.replace('/', '--')}"), "0" * 40
    (folder := repository / "snapshots" / revision).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(revision)

    tokens = (source / "vocab.txt").read_text("utf-8").split("\n")
    whole = BertWordPieceTokenizer(str(source / "vocab.txt"))
    needed = {"[PAD]", "[UNK]", "[MASK]", *whole.encode(" ".join([*TEXTS, _MORE_WORDS])).tokens}
    needed |= {prefix + letter for prefix in ("", "##") for letter in string.printable}
    kept = [at for at, token in enumerate(tokens) if token in needed or at in _COMMON_WORDS]
    (folder / "vocab.txt").write_text("".join(f"{tokens[at]}\n" for at in kept), "utf-8")

    config = json.loads((source / "config.json").read_bytes()) | {"vocab_size": len(kept)}
    (folder / "config.json").write_text(json.dumps(config))
    weights = {k: x for k, x in load_file(source / "model.safetensors").items() if "cls." not in k}
    table = "bert.embeddings.word_embeddings.weight"
    save_file(weights | {table: weights[table][kept]}, folder / "model.safetensors")


def byte_level(folder):
    """A RoBERTa with random weights and room for 64 tokens."""
    tokenizer = ByteLevelBPETokenizer(trim_offsets=True)
    tokenizer.train_from_iterator(
        TEXTS, 450, special_tokens=[*SPECIAL.values()], show_progress=False
    )
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    config = transformers.RobertaConfig(
        vocab_size=450, intermediate_size=64, max_position_embeddings=66, **SIZES
    )
    return _saved(folder, tokenizer, SPECIAL, transformers.RobertaModel, config)


def sentencepiece(folder):
    """A whole T5 with random weights. It has no ``[CLS]``, and no limit of its own."""
    tokenizer = SentencePieceUnigramTokenizer()
    tokenizer.train_from_iterator(
        TEXTS, 120, special_tokens=[*SPECIAL.values()], unk_token="<unk>", show_progress=False
    )
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 2)])
    config = transformers.T5Config(vocab_size=120, d_kv=16, d_ff=64, **SIZES)
    special = {name: token for name, token in SPECIAL.items() if name != "cls_token"}
    return _saved(folder, tokenizer, special, transformers.T5Model, config)


def deberta_v3(folder):
    """With random weights. Like the published ones, it has spm.model and no tokenizer.json."""
    names = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    _train_sentencepiece(folder / "spm.model", pad_id=0, bos_id=1, eos_id=2, unk_id=3, **names)
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    config = transformers.DebertaV2Config(
        vocab_size=128,
        intermediate_size=64,
        relative_attention=True,
        position_buckets=16,
        position_biased_input=False,
        pos_att_type="p2c|c2p",
        **SIZES,
    )
    return _with_weights(folder, transformers.DebertaV2Model, config)


def xlnet(folder):
    """With random weights. Its ``<cls>`` comes last."""
    _train_sentencepiece(folder / "spiece.model", control_symbols="<cls>,<sep>,<pad>,<mask>")
    config = transformers.XLNetConfig(vocab_size=128, d_model=64, n_layer=2, n_head=2, d_inner=64)
    return _with_weights(folder, transformers.XLNetLMHeadModel, config)


def gpt2(folder):
    """A causal language model with random weights."""
    config = transformers.GPT2Config(vocab_size=450, bos_token_id=0, eos_token_id=2, **SIZES)
    byte_level(folder)
    return _with_weights(folder, transformers.GPT2Model, config)


def _train_sentencepiece(path, **options):
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        vocab_size=100,
        hard_vocab_limit=False,
        character_coverage=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())


def _saved(folder, tokenizer, special, architecture, config):
    tokenizer.save(str(folder / "tokenizer.json"))
    wrapped = transformers.TokenizersBackend(
        tokenizer_file=str(folder / "tokenizer.json"), **special
    )
    wrapped.save_pretrained(folder)
    return _with_weights(folder, architecture, config)


def _with_weights(folder, architecture, config):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        architecture(config).save_pretrained(folder)
    return str(folder)
