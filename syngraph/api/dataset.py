"""Prepared data or plain texts as a PyG dataset, for any PyG loader and model."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pyarrow import compute
from torch_geometric.data import Data, Dataset

from syngraph.config import Config, Keep, VectorConfig
from syngraph.data.arrow_examples import Examples
from syngraph.data.corpus import SPLITS
from syngraph.data.example import (
    Example,
    LabelValue,
    TextRow,
    examples_of,
    is_blank,
    parse_examples,
)
from syngraph.data.featurizer import Featurizer, edge_relations, names_by_id
from syngraph.data.options import SPLIT_BY_NAME
from syngraph.data.python_labels import as_label_sets, label_columns, label_names
from syngraph.data.tokenization import TreeTokenizer
from syngraph.errors import InputError
from syngraph.models.features.embeddings import WordEmbeddings
from syngraph.models.features.encoder import FrozenEncoder
from syngraph.models.features.encoder_download import resolve_encoder
from syngraph.models.features.vector_download import resolve_vectors
from syngraph.models.graph_transform import Transform, apply_transform, to_data
from syngraph.models.runtime import Runtime
from syngraph.parsing.parser import Parser, ParserInfo
from syngraph.parsing.registry import load_parser, reload_parser
from syngraph.presets import DEFAULT_ENCODER, WHOLE_DOCUMENTS
from syngraph.storage.prepared import open_prepared
from syngraph.tasks.label_space import LabelSpace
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
    - ``text``, and lists of its ``words`` and of their ``relations``' names.

    Ids come from the training split. A relation or tag that is not in that split gets id 0, and a
    label that is not in it comes last.

    Args:
        vectors: As for ``--vectors``. ``"learned"`` gives each word a fixed random vector.
        encoder: As for ``--encoder``, in place of ``vectors``. Its hidden states are computed
            once and cached.
        transform: Any PyG transform, applied on each access.
    """

    _parser: Parser | None = None
    _labelled = True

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
        self.labels: list[Any] = list(dict.fromkeys(leading.labels + asked.labels))
        self.relations = names_by_id(leading.relations)
        first = next(corpus.splits[x] for x in SPLITS if x in corpus.splits)
        assert isinstance(first, Examples)
        self.tags = names_by_id(compute.list_flatten(first.table["tags"]).unique().to_pylist())
        self._multi_label = leading.multi_label or asked.multi_label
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

        Texts and labels are the same as for ``Classifier.fit``. The labels are optional.

        Args:
            like: The training graphs. Pass them when you make test graphs, which then get the same
                ids, features, parser and word limit. They also get the same transform by default.

        Example:
            train = syngraph.GraphDataset.from_texts(texts, labels, vectors="learned")
            test = syngraph.GraphDataset.from_texts(["not bad at all"], like=train)
        """
        self = cls.__new__(cls)
        if not isinstance(like, GraphDataset | None):
            raise InputError(f"like must be a GraphDataset, not a {type(like).__name__}.")
        Dataset.__init__(self, transform=transform or (like.transform if like else None))
        columns = None if labels is None else label_columns(labels)
        examples, values = _with_labels(examples_of(texts), labels, columns)
        if like is not None:
            (vectors, encoder), parsing = like._source_names, like._parsing
            self._parser = reload_parser(parsing, like._parser or parser)
        else:
            asked = {"parsing.lang": lang, "parsing.max_words": max_words, "parsing.keep": keep}
            settings = Config(parsing=WHOLE_DOCUMENTS).changed(asked).parsing
            self._parser = load_parser(parser, lang)
            parsing = ParserInfo.of(self._parser, settings)
        examples = list(
            parse_examples(examples, self._parser, parsing, workers=workers, cache="write")
        )

        trees, self._labelled = [example.parsed for example in examples], labels is not None
        self.labels, self._multi_label = list(values), bool(columns)
        self._multi_label |= any(len(example.labels) > 1 for example in examples)
        self.relations = names_by_id(name for tree in trees for name in edge_relations(tree))
        self.tags = names_by_id(tag for tree in trees for tag in tree.tags)
        if like is not None:
            self.relations, self.tags = like.relations, like.tags
            new = (value for value, name in values.items() if name not in like._label_names)
            self.labels = [*like.labels, *new]
            self._multi_label |= like._multi_label
        self._set_up(examples, parsing, vectors, encoder)
        return self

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
        data = apply_transform(self.transform, self.get(self.indices()[idx]))
        if isinstance(data, Data):
            del data.word_id
        return data

    def len(self) -> int:
        return len(self._examples)

    @torch.no_grad()
    def get(self, idx: int) -> Data:
        [example] = self._featurizer.truncate([self._examples[idx]])
        [graph] = self._featurizer([example], task_for_rows(len(example.targets)).annotations)
        data = to_data(graph, example.parsed)
        if isinstance(self._source, WordEmbeddings):
            data.x = self._source.look_up(torch.from_numpy(graph["token_id"]))
        else:
            spans = torch.from_numpy(graph["token_span"])
            data.x = self._source.features.pool_words(self._source[idx][None], spans[None])[0]
        if self._labelled:
            space = LabelSpace(self._label_names, not self._multi_label, self._multi_label)
            data.y = torch.from_numpy(space.encode(example.labels))
        return data

    def tree(self, index: int) -> Tree:
        """The words and the text behind item ``index``, before any transform."""
        return self._featurizer.truncate([self._examples[int(self.indices()[index])]])[0].parsed

    def _set_up(
        self,
        examples: Sequence[Example],
        parsing: ParserInfo,
        vectors: str | os.PathLike[str],
        encoder: str | os.PathLike[str] | None,
    ) -> None:
        self._examples, self._parsing, self._source_names = examples, parsing, (vectors, encoder)
        self._label_names = list(label_names([tuple(self.labels)]).values())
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
        self._featurizer = Featurizer(tokenizer, parsing, self.relations, self.tags)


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
        # Skipping it would put every later graph at another index than its text.
        if is_blank(example.text) or (labels is not None and not row):
            raise InputError(f"Text {example.row} is blank or has no label. Remove it.")
    names = label_names([tuple(columns)]) if columns else dict(sorted(label_names(rows).items()))
    named = (tuple(names[value] for value in row if value in names) for row in rows)
    return [replace(e, labels=x) for e, x in zip(examples, named, strict=True)], names
