"""Sentences that come as lists of words, and keep those words whatever a parser makes of them."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from syngraph.data.example import (
    Example,
    LabelValue,
    as_list,
    as_rows,
    encodable,
    examples_of,
    is_blank,
)
from syngraph.data.python_labels import label_list, label_names
from syngraph.data.spans import LabelledSpan
from syngraph.errors import InputError
from syngraph.parsing.segments import overlapping_ranges
from syngraph.parsing.sentences import Span
from syngraph.tree import UNSPECIFIED, Tree, Word, as_tree, is_spacy, joined
from syngraph.utils.formatting import plural


def sentences_of(sentences: Iterable[Any]) -> tuple[list[Example], list[Sequence[Span]]]:
    """The examples, and the spans of each one's words."""
    texts: list[str | Tree] = []
    spans = []
    for row, sentence in enumerate(as_rows(sentences, "sentences"), start=1):
        if (tree := as_tree(sentence)) is not None:
            texts.append(tree)
            spans.append(list(tree.spans))
            continue
        given = [token.text for token in sentence] if is_spacy(sentence) else sentence
        words = as_list(given, f"words of sentence {row}")
        if not words or not all(isinstance(word, str) and not is_blank(word) for word in words):
            raise InputError(
                f"Sentence {row} must have words, and each a string that is not blank."
            )
        text, own = joined([encodable(word.strip()) for word in words])
        texts.append(text)
        spans.append(list(own))
    return examples_of(texts), list(spans)


def with_word_labels(
    examples: Sequence[Example], spans: Sequence[Sequence[Span]], word_labels: Any
) -> tuple[list[Example], dict[LabelValue, str]]:
    """The examples with a span for each labelled word, and each label's name, in sorted order."""
    rows = [
        list(map(label_list, as_list(labels, f"word_labels of sentence {row}")))
        for row, labels in enumerate(as_rows(word_labels, "word_labels"), start=1)
    ]
    if len(rows) != len(examples):
        raise InputError(
            f"There are {plural(len(examples), 'sentence')}, and word_labels has "
            f"{plural(len(rows), 'row')}."
        )
    names = dict(sorted(label_names(tuple(word) for row in rows for word in row).items()))
    labelled = []
    for example, words, row in zip(examples, spans, rows, strict=True):
        if len(row) != len(words) or any(len(labels) > 1 for labels in row):
            raise InputError(
                f"Sentence {example.row} has {plural(len(words), 'word')}, and word_labels has "
                f"{plural(sum(max(1, len(x)) for x in row), 'label')} for it. Give each word one."
            )
        names_by_word = (names[labels[0]] if labels else "" for labels in row)
        own = (LabelledSpan(*at, name) for at, name in zip(words, names_by_word, strict=True))
        labelled.append(replace(example, spans=tuple(own)))
    return labelled, names


def tree_over(tree: Tree, spans: Sequence[Span]) -> Tree:
    """The same parse, with ``spans`` as its words. Each stands for its highest token.

    A token that covers several words belongs to the first, and the others depend on that.
    """
    if tree.spans == tuple(spans):
        return tree
    owners = overlapping_ranges(tree.spans, spans)[0].tolist()
    firsts, ends = overlapping_ranges(spans, tree.spans)

    def depth(token: int) -> int:
        steps, head = 0, tree.heads[token]
        while head is not None:
            steps, head = steps + 1, tree.heads[head]
        return steps

    words = []
    for at, (span, first, end) in enumerate(zip(spans, firsts, ends, strict=True)):
        form = unicodedata.normalize("NFC", tree.text[slice(*span)])
        if own := [token for token in range(first, end) if owners[token] == at]:
            top = own[0] if len(own) == 1 else min(own, key=depth)
            head = None if (above := tree.heads[top]) is None else owners[above]
            words.append(Word(form, span, head, tree.relations[top], tree.tags[top]))
        elif first < end:
            words.append(Word(form, span, owners[first], UNSPECIFIED, tree.tags[first]))
        else:  # The parser left it out.
            words.append(Word(form, span, None, "", ""))
    return Tree.from_sentences(tree.text, [words])
