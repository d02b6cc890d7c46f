"""Real encoders, small enough to train in a test."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer, processors

from tests.support.samples import reviews

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
"""WordPiece, pretrained, and with a tokenizer that states no limit."""

SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXTS = [text for text, _ in reviews()] + ["abcdefghijklmnopqrstuvwxyz é '[]"]


def byte_level(folder):
    """A RoBERTa with random weights and room for 64 pieces."""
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


def _saved(folder, tokenizer, special, architecture, config):
    tokenizer.save(str(folder / "tokenizer.json"))
    wrapped = transformers.TokenizersBackend(
        tokenizer_file=str(folder / "tokenizer.json"), **special
    )
    wrapped.save_pretrained(folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        architecture(config).save_pretrained(folder)
    return str(folder)
