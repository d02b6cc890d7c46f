"""Examples in Arrow, so that they need not be in memory."""

from typing import Any

import pyarrow as pa

from syngraph.data.example import Example
from syngraph.data.spans import LabelledSpan, Relation
from syngraph.data.targets import Target, with_appended
from syngraph.tree import Tree
from syngraph.utils.arrow import ArrowSequence


class Examples(ArrowSequence[Example]):
    """Examples on one Arrow table. Prepared data is stored in the same schema."""

    schema = pa.schema(
        {
            "row": pa.int64(),
            "text": pa.large_string(),
            "labels": pa.list_(pa.string()),
            "group": pa.string(),
            # The tree, or nulls.
            "words": pa.list_(pa.string()),
            "starts": pa.list_(pa.int32()),
            "ends": pa.list_(pa.int32()),
            "heads": pa.list_(pa.int32()),
            "relations": pa.list_(pa.string()),
            "tags": pa.list_(pa.string()),
            "cut": pa.bool_(),
            "targets": pa.list_(
                pa.struct({"text": pa.large_string(), "start": pa.int32(), "end": pa.int32()})
            ),
            "spans": pa.list_(
                pa.struct({"start": pa.int32(), "end": pa.int32(), "label": pa.string()})
            ),
            "span_relations": pa.list_(
                pa.struct({"head": pa.int32(), "tail": pa.int32(), "label": pa.string()})
            ),
        }
    )

    @staticmethod
    def to_record(item: Example) -> dict[str, Any]:
        record = {"row": item.row, "text": item.text, "labels": item.labels, "group": item.group}
        record["targets"] = [target._asdict() for target in item.targets]
        record |= {"spans": item.spans, "span_relations": item.relations}
        if (tree := item.tree) is None:
            return record
        starts, ends = [start for start, _ in tree.spans], [end for _, end in tree.spans]
        return vars(tree) | record | {"starts": starts, "ends": ends}

    @staticmethod
    def from_record(record: dict[str, Any]) -> Example:
        tree, targets = None, tuple(Target(**each) for each in record.get("targets", ()))
        if record["words"] is not None:
            columns = {key: tuple(record[key]) for key in ("words", "heads", "relations", "tags")}
            spans = tuple(zip(record["starts"], record["ends"], strict=True))
            text, _ = with_appended(record["text"], targets)
            tree = Tree(text, spans=spans, cut=record["cut"], **columns)
        marked = record.get("spans")
        return Example(
            record["row"],
            record["text"],
            tuple(record["labels"]),
            record["group"],
            tree,
            targets,
            spans=None if marked is None else tuple(LabelledSpan(**each) for each in marked),
            relations=tuple(Relation(**each) for each in record.get("span_relations", ())),
        )
