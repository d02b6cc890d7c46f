"""Train a real Stanza pipeline, small enough for tests, on a few hundred sentences."""

import json

import torch
from stanza.models import lemmatizer, mwt_expander, parser, tagger, tokenizer
from stanza.utils.datasets import prepare_tokenizer_data
from stanza.utils.datasets.contract_mwt import contract_mwt

PROCESSORS = ("tokenize", "mwt", "pos", "lemma", "depparse")
SMALL_NETWORK = (
    "--no_pretrain --no_char --hidden_dim 64 --num_layers 1 --deep_biaff_hidden_dim 32 "
    "--word_emb_dim 32 --tag_emb_dim 16 --word_cutoff 2 --dropout 0.1 --word_dropout 0.1 "
    "--optim adam --lr 0.01 --no_second_optim --max_steps 80 --eval_interval 80"
).split()


def write_sentences(sentences, work, name):
    """A CoNLL-U file, and the raw text and labels that the tokenizer learns from."""
    gold, text, labels, mwt = (work / f"{name}.{kind}" for kind in ("conllu", "txt", "tok", "json"))
    gold.write_text("\n\n".join(sentences) + "\n\n", encoding="utf-8")
    raw = [s.partition("# text = ")[2].partition("\n")[0] for s in sentences]
    paragraphs = (" ".join(raw[start : start + 5]) for start in range(0, len(raw), 5))
    text.write_text("\n\n".join(paragraphs) + "\n\n", encoding="utf-8")
    prepare_tokenizer_data.main([str(text), str(gold), "-o", str(labels), "-m", str(mwt)])
    return gold, text, labels, mwt


def train(treebank, folder, work):
    torch.set_num_threads(1)  # A fork has none of its parent's threads.
    sentences = treebank.read_text(encoding="utf-8").strip().split("\n\n")
    gold, text, labels, mwt = write_sentences(sentences[:500], work, "train")
    dev_gold, dev_text, dev_labels, _ = write_sentences(sentences[500:520], work, "dev")
    contract_mwt(dev_gold, work / "contracted.conllu")

    def run(module, processor, *arguments):
        saving = ["--save_dir", folder / "en" / processor, "--save_name", "tiny.pt"]
        module.main([str(each) for each in (*arguments, "--shorthand", "en_tiny", *saving)])

    run(
        tokenizer,
        "tokenize",
        *("--lang", "en", "--txt_file", text, "--label_file", labels, "--mwt_json_file", mwt),
        *("--dev_txt_file", dev_text, "--dev_label_file", dev_labels, "--dev_conll_gold", dev_gold),
        *("--conll_file", work / "out.conllu", "--hidden_dim", 32, "--lr0", 0.01),
        *("--steps", 200, "--eval_steps", 200),
    )
    files = ("--train_file", gold, "--output_file", work / "out.conllu")
    contracted = ("--eval_file", work / "contracted.conllu", "--gold_file", dev_gold)
    run(mwt_expander, "mwt", *files, *contracted, "--lang", "en", "--dict_only")
    files += ("--eval_file", dev_gold)
    run(lemmatizer, "lemma", *files, "--dict_only")
    network = (*files, "--lang", "en", *SMALL_NETWORK)
    run(tagger, "pos", *network, "--composite_deep_biaff_hidden_dim", 16, "--batch_size", 16)
    run(
        parser,
        "depparse",
        *network,
        "--deep_biaff_output_dim",
        16,
        "--batch_size",
        600,
        "--no_checkpoint",
    )

    english = {"lang_name": "English", "packages": {"default": dict.fromkeys(PROCESSORS, "tiny")}}
    english |= {processor: {"tiny": {}} for processor in PROCESSORS}
    (folder / "resources.json").write_text(json.dumps({"en": english}), encoding="utf-8")
