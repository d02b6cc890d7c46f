"""Documents with spans, written as each tool and corpus writes them.

A document is ``(text, spans, relations)``. Each writer gives a file's content, or a folder's.
"""

import json
import re
from xml.sax.saxutils import escape, quoteattr

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from tests.support.tables import delimited


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def span_objects(spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


def native(documents):
    return jsonl(
        {
            "text": text,
            "spans": span_objects(spans),
            "relations": [{"head": a, "tail": b, "label": label} for a, b, label in relations],
        }
        for text, spans, relations in documents
    )


def utf16(text, offset):
    return len(text[:offset].encode("utf-16-le")) // 2


def doccano(documents):
    return jsonl(
        {
            "id": number,
            "text": text,
            "entities": [
                {
                    "id": 7 + at,
                    "label": x,
                    "start_offset": utf16(text, a),
                    "end_offset": utf16(text, b),
                }
                for at, (a, b, x) in enumerate(spans)
            ],
            "relations": [{"from_id": 7 + a, "to_id": 7 + b, "type": x} for a, b, x in relations],
            "Comments": [],
        }
        for number, (text, spans, relations) in enumerate(documents)
    )


def prodigy_task(text, spans, relations=(), answer="accept", **more):
    found = span_objects(spans)
    links = [{"head_span": found[a], "child_span": found[b], "label": x} for a, b, x in relations]
    task = {"text": text, "spans": found, "relations": links, "_input_hash": 1, "answer": answer}
    return task | more


def prodigy(documents):
    return jsonl(prodigy_task(*document) for document in documents)


def studio_result(text, spans, relations=(), count=lambda _, offset: offset):
    regions = [
        {
            "id": f"r{at}",
            "from_name": "kind",
            "to_name": "text",
            "type": "labels",
            "value": {
                "start": count(text, a),
                "end": count(text, b),
                "text": re.sub(r"[\r\n]", r"\\n", text[a:b]),
                "labels": [label],
            },
        }
        for at, (a, b, label) in enumerate(spans)
    ]
    return regions + [
        {"from_id": f"r{a}", "to_id": f"r{b}", "type": "relation", "labels": [label]}
        for a, b, label in relations
    ]


def studio_task(text, *annotations):
    return {"id": 1, "data": {"text": text}, "annotations": list(annotations), "predictions": []}


def label_studio(documents, **options):
    results = ((x[0], {"result": studio_result(*x, **options)}) for x in documents)
    return json.dumps([studio_task(*each) for each in results])


def label_studio_csv(documents):
    values = ([x["value"] for x in studio_result(text, spans)] for text, spans, _ in documents)
    rows = (
        (at, 1, at, json.dumps(kinds) if kinds else "", document[0])
        for at, (document, kinds) in enumerate(zip(documents, values, strict=True), start=1)
    )
    return delimited([("id", "annotator", "annotation_id", "kind", "text"), *rows])


def argilla(documents):
    return jsonl(
        {"text": text, "q.responses": [span_objects(spans)], "q.responses.status": ["submitted"]}
        for text, spans, _ in documents
    )


def brat(documents):
    files = {}
    for number, (text, spans, relations) in enumerate(documents):
        words = (" ".join(text[a:b].split()) for a, b, _ in spans)
        lines = [f"T{at}\t{x} {a} {b}\t{next(words)}" for at, (a, b, x) in enumerate(spans)]
        lines += [f"R{at}\t{x} Arg1:T{a} Arg2:T{b}\t" for at, (a, b, x) in enumerate(relations)]
        files |= {f"{number}.txt": text + "\n", f"{number}.ann": "\n".join(lines)}
    return files


def spacy_doc(text, spans, relations=()):
    doc = Doc(Vocab(), words=list(text), spaces=[False] * len(text))
    doc.spans["sc"] = [Span(doc, *span) for span in spans]
    scores = doc.user_data["._.", "rel", None, None] = {}
    for head, tail, label in relations:
        scores.setdefault((spans[head][0], spans[tail][0]), {"other": 0.0})[label] = 1.0
    return doc


def docbin(documents):
    return DocBin(docs=[spacy_doc(*x) for x in documents], store_user_data=True).to_bytes()


def token_range(text, start, end):
    return text[:start].count(" "), text[:end].count(" ") + 1


def tags(text, spans, scheme="BIIB"):
    """``scheme`` has the prefixes of a first, an inner, a last and an only token."""
    result = ["O"] * len(text.split(" "))
    for start, end, label in spans:
        first, stop = token_range(text, start, end)
        inner = scheme[1] * (stop - first - 2)
        prefixes = scheme[3] if stop - first == 1 else scheme[0] + inner + scheme[2]
        result[first:stop] = [f"{prefix}-{label}" for prefix in prefixes]
    return result


def tag_lists(documents, scheme="BIIB"):
    return jsonl({"tokens": x.split(" "), "ner_tags": tags(x, y, scheme)} for x, y, _ in documents)


def tag_columns(documents, separator="\t"):
    pairs = (zip(x.split(" "), tags(x, y), strict=True) for x, y, _ in documents)
    return "\n".join("".join(f"{a}{separator}{b}\n" for a, b in each) for each in pairs)


def spert(documents):
    def entity(text, start, end, label):
        first, stop = token_range(text, start, end)
        return {"start": first, "end": stop, "type": label}

    return json.dumps(
        [
            {
                "tokens": text.split(" "),
                "entities": [entity(text, *span) for span in spans],
                "relations": [{"head": a, "tail": b, "type": x} for a, b, x in relations],
            }
            for text, spans, relations in documents
        ]
    )


def pairs(documents):
    """Each relation as a text, the offsets of two targets, and a label."""
    return [(x, y[a][:2], y[b][:2], label) for x, y, links in documents for a, b, label in links]


def singles(documents):
    return [(text, (a, b), label) for text, spans, _ in documents for a, b, label in spans]


def tacred(rows):
    def edges(text, name, span):
        first, stop = token_range(text, *span)
        return {f"{name}_start": first, f"{name}_end": stop - 1, f"{name}_type": name.upper()}

    return jsonl(
        {"docid": "d", "relation": label, "token": x.split(" ")}
        | edges(x, "subj", a)
        | edges(x, "obj", b)
        for x, a, b, label in rows
    )


def opennre(rows):
    def target(text, span):
        return {"name": "a title", "pos": token_range(text, *span)}

    return jsonl(
        {"token": x.split(" "), "h": target(x, a), "t": target(x, b), "relation": label}
        for x, a, b, label in rows
    )


def tagged(text, first, second):
    for (a, b), name in sorted([(first, "e1"), (second, "e2")], reverse=True):
        text = f"{text[:a]}<{name}>{text[a:b]}</{name}>{text[b:]}"
    return text


def inline_tags(rows):
    return delimited([("sentence", "relation"), *((tagged(*x[:3]), x[3]) for x in rows)])


def blocks(rows):
    numbered = enumerate(rows, start=1)
    return "".join(
        f'{at}\t"{tagged(*x[:3])}"\r\n{x[3]}\r\nComment: so\r\n\r\n' for at, x in numbered
    )


def three_lines(rows):
    return "".join(f"{x[:a]}$T${x[b:]}\n{x[a:b]}\n{label}\n" for x, (a, b), label in rows)


def semeval(rows):
    sentences = (
        f"<sentence>\n<text>{escape(x, {chr(13): '&#13;'})}</text><aspectTerms><aspectTerm "
        f'term={quoteattr(x[a:b])} polarity="{label}" from="{a}" to="{b}"/>'
        "</aspectTerms></sentence>"
        for x, (a, b), label in rows
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<sentences>{"".join(sentences)}</sentences>'


def aspect_lists(rows):
    return jsonl(
        {"text": x, "aspects": [{"term": x[a:b], "from": a, "to": b, "polarity": label}]}
        for x, (a, b), label in rows
    )
