"""The line that says how a file was read."""

from collections import Counter
from collections.abc import Collection

from syngraph.data.input_file import InputFile
from syngraph.data.labels import NO_LABEL
from syngraph.utils.formatting import plural, quote_list


def summary(file: InputFile, labels: Collection[str]) -> str:
    table = file.table
    facts = [
        f"{table.format} from {file.tool}" if file.tool else table.format,
        plural(len(table.rows), "row"),
        f"text in {quote_list(file.text_columns)}",
    ]
    if file.target_columns:
        facts.append(f"targets in {quote_list(file.target_columns)}")
    count, columns = plural(len(labels), "label"), quote_list(file.label_columns)
    if file.task == "extraction":
        spans = Counter(span.label for each in file.examples for span in each.spans or ())
        relations = Counter(x.label for each in file.examples for x in each.relations)
        facts.append(plural(spans.total(), "span") + _some(spans))
        facts.append(plural(relations.total(), "relation") + _some(relations))
    elif len(file.label_columns) > 1 and set(labels) <= {*file.label_columns, NO_LABEL}:
        facts.append(f"{count} as 0s and 1s in {columns}")
    elif file.label_columns:
        facts.append(f"{count} in {columns}{_some(labels)}")
    return f"{table.name}: {', '.join(facts)}."


def _some(labels: Collection[str]) -> str:
    return f" ({quote_list(sorted(labels), 5)})" if labels else ""
