"""Prepared data or plain texts as a PyG dataset, for any PyG loader and model."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pyarrow import compute
from torch_geometric.data import Data, Dataset

from syngraph.api.graph_labels import SpanLabels, TextLabels, WordLabels
from syngraph.config import Config, Keep, VectorConfig
from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import SPLITS
from syngraph.data.example import (
    Example,
    LabelValue,
    Text,
    TextRow,
    as_list,
    examples_of,
    has_trees,
    is_blank,
    parse_examples,
)
from syngraph.data.featurizer import Featurizer, edge_relations, names_by_id
from syngraph.data.given_words import sentences_of, tree_over, with_word_labels
from syngraph.data.options import SPLIT_BY_NAME
from syngraph.data.python_labels import as_label_sets, label_columns, label_names, text_labels
from syngraph.data.tokenization import TreeTokenizer
from syngraph.errors import InputError
from syngraph.io.documents import documents_of
from syngraph.models.features.embeddings import WordEmbeddings
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.models.features.encoder_download import resolve_encoder
from syngraph.models.features.vector_download import resolve_vectors
from syngraph.models.graph_transform import (
    Transform,
    apply_transform,
    naming_failure,
    relations_after,
    to_data,
)
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import Parser, ParserInfo
from syngraph.parsing.registry import load_parser, reload_parser
from syngraph.presets import DEFAULT_ENCODER, WHOLE_DOCUMENTS
from syngraph.storage.prepared import open_prepared
from syngraph.tasks.registry import task_for_rows
from syngraph.tree import Tree
from syngraph.utils.formatting import plural, quote_list


class GraphDataset(Dataset):  # type: ignore[misc]
    """One split of the folder that ``syngraph preprocess`` wrote, or see :meth:`from_texts`.

    Each item is a ``Data`` with:

    - ``x``: ``(words, features)``, filled on access;
    - ``edge_index``: heads in row 0, their dependents in row 1, no self-loops;
    - ``edge_type``: each edge's position in :attr:`relations`;
    - ``tag``: each word's part of speech, as a position in :attr:`tags`;
    - ``target_mask``: ``(words, targets)`` of booleans, if the rows have targets;
    - ``y``: the position in :attr:`labels` with shape ``[1]``, or 0s and 1s with shape
      ``[1, labels]`` when a row of this split, or of the training split, has several;
    - ``text``, lists of its ``words`` and of their ``relations``;
    - ``relation_names``: the name of each value of ``edge_type``, for transforms and plots.

    For labels of words, see :meth:`from_words`. Prepared data with spans gives the graphs of
    :meth:`from_documents`.

    Ids come from the training split. A relation or tag that is not in that split gets id 0, and a
    label that is not in it comes last.

    Args:
        vectors: As for ``--vectors``. ``"learned"`` gives each word a fixed random vector.
        encoder: As for ``--encoder``, in place of ``vectors``. Its hidden states are computed
            once and cached.
        transform: Any PyG transform, applied on each access. Edges keep their types, and an edge
            that it adds without a type gets type 0.
    """

    _parser: Parser | None = None

    def __init__(
        self,
        root: str | os.PathLike[str],
        split: str = "train",
        *,
        vectors: str | os.PathLike[str] = "auto",
        encoder: str | os.PathLike[str] | None = None,
        transform: Transform | None = None,
    ) -> None:
        super().__init__(os.fspath(root), transform)
        corpus, info = open_prepared(Path(root))
        if (name := SPLIT_BY_NAME.get(split, "")) not in corpus.splits:
            raise InputError(f"{root} has no split {split!r}, only {quote_list(corpus.splits)}.")
        asked, leading = info.splits[name], info.leading
        first = next(corpus.splits[x] for x in SPLITS if x in corpus.splits)
        assert isinstance(first, Examples)
        self._relations = names_by_id(leading.relations)
        self.tags = names_by_id(compute.list_flatten(first.table["tags"]).unique().to_pylist())
        values = list(dict.fromkeys(leading.labels + asked.labels))
        self._labels = TextLabels(values, leading.multi_label or asked.multi_label)
        if corpus.has_spans:
            self._labels = SpanLabels.of(first, corpus.splits[name])
        self._set_up(corpus.splits[name], info.parsing, vectors, encoder)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[TextRow],
        labels: Iterable[Any] | None = None,
        *,
        like: "GraphDataset | None" = None,
        vectors: str | os.PathLike[str] = "auto",
        encoder: str | os.PathLike[str] | None = None,
        parser: str | Parser = "auto",
        lang: str = "en",
        max_words: int | None = None,
        keep: Keep | None = None,
        workers: int | None = None,
        transform: Transform | None = None,
    ) -> Self:
        """Make a graph for each text, without a prepared folder.

        Texts and labels are the same as for ``Classifier.fit``. The labels are optional. spaCy
        ``Doc``s, ``Tree``s and networkx graphs keep their own parse.

        Args:
            like: The training graphs. Pass them when you make test graphs, which then get the same
                ids, features, parser and word limit. They also get the same transform by default.

        Example:
            train = syngraph.GraphDataset.from_texts(texts, labels, vectors="learned")
            test = syngraph.GraphDataset.from_texts(["not bad at all"], like=train)
        """
        labels = text_labels(texts := as_list(texts, "texts"), labels)
        columns = None if labels is None else label_columns(labels)
        examples, names = _with_labels(examples_of(texts), labels, columns)
        self = cls._blank(like, transform, TextLabels if labels is not None else None)
        several = bool(columns) or any(len(example.labels) > 1 for example in examples)
        several |= like is not None and labels is not None and like._labels.multi_label
        self._labels = TextLabels(_values(names, like), several)
        examples, parsing = self._parse(examples, like, parser, lang, workers, max_words, keep)
        return self._with_ids(examples, like, parsing, vectors, encoder)

    @classmethod
    def from_words(
        cls,
        sentences: Iterable[Sequence[str] | Text],
        word_labels: Iterable[Sequence[Any]] | None = None,
        *,
        like: "GraphDataset | None" = None,
        vectors: str | os.PathLike[str] = "auto",
        encoder: str | os.PathLike[str] | None = None,
        parser: str | Parser = "auto",
        lang: str = "en",
        workers: int | None = None,
        transform: Transform | None = None,
    ) -> Self:
        """Make a graph for each list of words, with exactly one node for each word.

        ``y`` has each word's position in :attr:`labels`. It is -100, which torch's losses skip, for
        a word whose label is ``None`` and for a node that a transform adds. If the parser splits a
        word, the word takes the place of its highest part in the tree. A sentence may also be a
        spaCy ``Doc``, a ``Tree`` or a networkx graph. The rest is as for :meth:`from_texts`.

        Example:
            sentences, tags = [["Norvik", "makes", "rope"]], [["B-company", "O", "B-product"]]
            train = syngraph.GraphDataset.from_words(sentences, tags, vectors="learned")
        """
        examples, spans = sentences_of(sentences)
        names: dict[LabelValue, str] = {}
        if word_labels is not None:
            examples, names = with_word_labels(examples, spans, word_labels)
        self = cls._blank(like, transform, WordLabels if word_labels is not None else None)
        self._labels = WordLabels(_values(names, like))
        parsed, parsing = self._parse(examples, like, parser, lang, workers)
        for at, (example, own) in enumerate(zip(parsed, spans, strict=True)):
            if example.parsed.cut and example.tree != examples[at].tree:
                limit = plural(parsing.max_words, "word")
                raise InputError(f"Sentence {example.row} has over {limit}. Split it.")
            examples[at] = example.with_tree(tree_over(example.parsed, own))
        return self._with_ids(examples, like, parsing, vectors, encoder)

    @classmethod
    def from_documents(
        cls,
        documents: Iterable[Any],
        *,
        like: "GraphDataset | None" = None,
        vectors: str | os.PathLike[str] = "auto",
        encoder: str | os.PathLike[str] | None = None,
        parser: str | Parser = "auto",
        lang: str = "en",
        workers: int | None = None,
        transform: Transform | None = None,
    ) -> Self:
        """Make a graph for each document with spans. The documents are as for ``Extractor.fit``.

        A span has every word that it touches. Each graph also has:

        - ``y``: each word's BIO tag, as a position in :attr:`labels`. Where spans overlap, only the
          longest is tagged;
        - ``span_index``: ``(2, spans)``, each span's first and last word;
        - ``span_root_index``: the word of each span that the others depend on;
        - ``span_label``: positions in :attr:`span_labels`;
        - ``edge_label_index``: ``(2, relations)``, the roots of each relation's head and tail;
        - ``edge_label``: positions in :attr:`edge_labels`.

        The last five are added after any transform, and leave out the spans whose words it dropped.
        The rest is as for :meth:`from_texts`.

        Example:
            spans = [{"start": 0, "end": 6, "label": "company"}]
            documents = [{"text": "Norvik makes rope", "spans": spans}]
            train = syngraph.GraphDataset.from_documents(documents, vectors="learned")
        """
        given = as_list(documents, "documents")
        annotated = documents_of(given)
        texts = examples_of([x["text"] if isinstance(x, Mapping) else x for x in given])
        examples = [e.with_tree(text.tree) for e, text in zip(annotated, texts, strict=True)]
        self = cls._blank(like, transform, SpanLabels)
        self._labels = SpanLabels.of(examples, earlier=None if like is None else like._labels)
        examples, parsing = self._parse(examples, like, parser, lang, workers)
        return self._with_ids(examples, like, parsing, vectors, encoder)

    @property
    def labels(self) -> list[Any]:
        """The label for each value of ``y``."""
        return self._labels.values

    @property
    def span_labels(self) -> list[str]:
        """The label for each value of ``span_label``, in a dataset of documents."""
        return getattr(self._labels, "span_labels", [])

    @property
    def edge_labels(self) -> list[str]:
        """The label for each value of ``edge_label``, in a dataset of documents."""
        return getattr(self._labels, "edge_labels", [])

    @property
    def relations(self) -> list[str]:
        """The name of each value of ``edge_type``, with any that the transform adds."""
        return relations_after(self.transform, self._relations)

    @property
    def edge_types(self) -> list[tuple[str, str, str]]:
        """The relations as ``to_heterogeneous`` and ``to_hetero`` need them, with plain names.

        For example, ``nmod:poss`` is ``("word", "nmod_poss", "word")``.
        """
        return [("word", name, "word") for name in _identifiers(self.relations)]

    @property
    def num_classes(self) -> int:
        return len(self.labels)

    @property
    def num_relations(self) -> int:
        """How many values ``edge_type`` takes, as ``RGCNConv`` needs to know."""
        return len(self.relations)

    def __getitem__(self, idx: Any) -> Any:
        if self.transform is None or isinstance(idx, slice) or np.ndim(idx):
            return super().__getitem__(idx)
        data, example = self._graph(self.indices()[idx])
        with naming_failure(self.transform, example.text):
            data = apply_transform(self.transform, data)
        if isinstance(data, Data):
            word_ids = data.pop("word_id", torch.arange(1, len(example.parsed) + 1))
            self._labels.finish(data, example, word_ids)
        return data

    def len(self) -> int:
        return len(self._examples)

    def get(self, idx: int) -> Data:
        data, example = self._graph(idx)
        self._labels.finish(data, example, torch.arange(1, data.num_nodes + 1))
        return data

    def tree(self, index: int) -> Tree:
        """The words and the text behind item ``index``, before any transform."""
        return self._featurizer.truncate([self._examples[int(self.indices()[index])]])[0].parsed

    @torch.no_grad()
    def _graph(self, idx: int) -> tuple[Data, Example]:
        """As a transform gets it."""
        [example] = self._featurizer.truncate([self._examples[idx]])
        [graph] = self._featurizer([example], task_for_rows(len(example.targets)).annotations)
        data = to_data(graph, example.parsed, self._relations)
        if isinstance(self._source, WordEmbeddings):
            data.x = self._source.look_up(torch.from_numpy(graph["token_id"]))
        else:
            spans = torch.from_numpy(graph["token_span"])
            data.x = self._source.features.pool_words(self._source[idx][None], spans[None])[0]
        data.y = self._labels.y(example)
        return data, example

    @classmethod
    def _blank(
        cls, like: "GraphDataset | None", transform: Transform | None, kind: type[TextLabels] | None
    ) -> Self:
        """``kind`` is that of its labels, if it will have any."""
        if not isinstance(like, GraphDataset | None):
            raise InputError(f"like must be a GraphDataset, not a {type(like).__name__}.")
        if like is not None and kind not in (None, type(like._labels)) and like.labels:
            raise InputError("like has another kind of labels. Make both datasets in the same way.")
        self = cls.__new__(cls)
        Dataset.__init__(self, transform=transform or (like.transform if like else None))
        return self

    def _parse(
        self,
        examples: list[Example],
        like: "GraphDataset | None",
        parser: str | Parser,
        lang: str,
        workers: int | None,
        max_words: int | None = None,
        keep: Keep | None = None,
    ) -> tuple[list[Example], ParserInfo]:
        if not examples:
            raise InputError("There are no texts.")
        # Skipping it would put every later graph at another index than its text.
        if blank := next((example for example in examples if is_blank(example.text)), None):
            raise InputError(f"Text {blank.row} is blank. Remove it.")
        own_trees = has_trees(examples)
        if like is not None:
            parsing = like._parsing
            self._parser = (
                like._parser if own_trees else reload_parser(parsing, like._parser or parser)
            )
        else:
            asked = {"parsing.lang": lang, "parsing.max_words": max_words, "parsing.keep": keep}
            self._parser = None if own_trees else load_parser(parser, lang)
            parsing = ParserInfo.of(
                self._parser, Config(parsing=WHOLE_DOCUMENTS).changed(asked).parsing
            )
        used = None if own_trees else self._parser
        return list(
            parse_examples(examples, used, parsing, workers=workers, cache="write")
        ), parsing

    def _with_ids(
        self,
        examples: list[Example],
        like: "GraphDataset | None",
        parsing: ParserInfo,
        vectors: str | os.PathLike[str],
        encoder: str | os.PathLike[str] | None,
    ) -> Self:
        if like is None:
            trees = [example.parsed for example in examples]
            self._relations = names_by_id(name for tree in trees for name in edge_relations(tree))
            self.tags = names_by_id(tag for tree in trees for tag in tree.tags)
        else:
            self._relations, self.tags = like._relations, like.tags
            vectors, encoder = like._source_names
        self._set_up(examples, parsing, vectors, encoder)
        return self

    def _set_up(
        self,
        examples: Sequence[Example],
        parsing: ParserInfo,
        vectors: str | os.PathLike[str],
        encoder: str | os.PathLike[str] | None,
    ) -> None:
        self._examples, self._parsing, self._source_names = examples, parsing, (vectors, encoder)
        self._source: WordEmbeddings | FrozenEncoder
        tokenizer: TreeTokenizer
        if encoder is None:
            source = resolve_vectors(os.fspath(vectors), parsing.lang)
            trees = (example.parsed for example in examples)
            self._source = WordEmbeddings.build(
                trees, VectorConfig(vectors=source, common_vectors=0)
            )
            tokenizer = self._source.tokenizer
        elif vectors == "auto":
            config = DEFAULT_ENCODER.model_copy(update={"encoder": os.fspath(encoder)})
            config = resolve_encoder(config, parsing.lang)
            self._source = FrozenEncoder(config, examples, parsing, Runtime.choose())
            tokenizer = self._source.features.tokenizer
        else:
            raise InputError("Give either vectors or encoder, not both.")
        self._featurizer = Featurizer(tokenizer, parsing, self._relations, self.tags)


def _values(names: Mapping[LabelValue, str], like: GraphDataset | None) -> list[Any]:
    """The labels of ``like`` come first."""
    known = TextLabels([]) if like is None else like._labels
    return [*known.values, *(value for value, name in names.items() if name not in known.names)]


def _identifiers(names: Iterable[str]) -> list[str]:
    """Distinct, and without the double underscores with which PyG joins names."""
    taken: dict[str, None] = {}
    for name in names:
        plain = "_".join(re.findall(r"[^\W_]+", name))
        plain = plain if plain.isidentifier() else f"relation_{plain or len(taken)}"
        numbered = (f"{plain}_{number}" for number in count(2))
        taken[next(x for x in chain([plain], numbered) if x not in taken)] = None
    return list(taken)


def _with_labels(
    examples: list[Example], labels: Iterable[Any] | None, columns: list[LabelValue] | None
) -> tuple[list[Example], dict[LabelValue, str]]:
    """The examples with their labels, and the name of each label, in the order of their ids."""
    rows = [()] * len(examples) if labels is None else as_label_sets(labels, columns)
    if len(rows) != len(examples) or not rows:
        raise InputError(
            f"There are {plural(len(examples), 'text')} and {plural(len(rows), 'label')}."
        )
    for example, row in zip(examples, rows, strict=True):
        if labels is not None and not row:
            raise InputError(f"Text {example.row} has no label. Remove it.")
    names = label_names([tuple(columns)]) if columns else dict(sorted(label_names(rows).items()))
    named = (tuple(names[value] for value in row if value in names) for row in rows)
    return [replace(e, labels=x) for e, x in zip(examples, named, strict=True)], names
