"""A small file of each format that marks spans, relations or targets."""

import json

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

TEXT = "😀 rain\r\nfell"
_WORDS = ["rain", "fell"]
_SPANS = [
    {"start": 2, "end": 6, "label": "x", "text": "rain"},
    {"start": 8, "end": 12, "label": "y"},
]
_REGIONS = [
    {"id": at, "from_name": "q", "to_name": "text", "value": span | {"labels": ["x"]}}
    for at, span in enumerate(_SPANS)
]
_RESULT = [
    *_REGIONS,
    {"id": 0, "from_name": "c", "value": {"start": 2, "end": 6, "choices": ["good"]}},
    {"from_id": 0, "to_id": 1, "direction": "left", "labels": ["r"]},
]
_RELATIONS = [{"head": 0, "tail": 1, "label": "r"}]
_RECORDS = {
    "native": {"text": TEXT, "spans": _SPANS, "relations": _RELATIONS},
    "targets": {"text": TEXT, "targets": [{"text": "rain", "start": 2, "end": 6}], "label": "x"},
    "aspects": {"text": TEXT, "aspects": [{"term": "rain", "polarity": "x", "from": 2, "to": 6}]},
    "fields": {
        "text": TEXT,
        "spans": {"start": [2], "end": [6], "label": ["x"]},
        "links": {"head": [0], "tail": [0], "label": ["r"]},
    },
    "shown": {
        "data": {"text": TEXT, "target": "rain", "target_start": 2, "target_end": 6},
        "annotations": [{"result": [{"from_name": "q", "value": {"choices": ["x"]}}]}],
    },
    "token": {"sentence": 1, "word": "rain", "tag": "B-x"},
    "triples": {"id": 1, "text": TEXT, "label": [[3, 7, "x"]], "Comments": []},
    "doccano": {
        "text": TEXT,
        "entities": [{"id": 5, "start_offset": 2, "end_offset": 6, "label": "x"}],
        "relations": [{"from_id": 5, "to_id": 5, "type": "r"}],
    },
    "accepted": {
        "text": TEXT,
        "spans": _SPANS[:1],
        "relations": [{"head_span": _SPANS[0], "child_span": _SPANS[1], "label": "r"}],
        "answer": "accept",
    },
    "regions": {"data": {"text": TEXT}, "annotations": [{"result": _RESULT}] * 3},
    "short": {
        "id": 1,
        "annotator": 1,
        "annotation_id": 1,
        "text": TEXT,
        "q": [_REGIONS[0]["value"]],
    },
    "responses": {"text": TEXT, "q.responses": [_SPANS], "q.responses.status": ["submitted"]},
    "older": {"text": TEXT, "annotation": _SPANS, "annotation_agent": "a", "status": "Validated"},
    "tags": {"tokens": _WORDS, "ner_tags": ["B-x", "U-y"], "relations": _RELATIONS},
    "tacred": {"token": _WORDS, "relation": "r"}
    | {"subj_start": 0, "subj_end": 0, "obj_start": 1, "obj_end": 1},
    "opennre": {"token": _WORDS, "h": {"pos": [0, 1]}, "t": {"pos": [1, 2]}, "relation": "r"},
    "spert": {"tokens": _WORDS, "entities": [{"start": 0, "end": 1, "type": "x"}]},
}
MARKED = {
    **{f"{name}.jsonl": f"{json.dumps(record)}\n" * 2 for name, record in _RECORDS.items()},
    "brat.ann": "T1\tx 2 6\train\nT2\ty 2 4;8 12\tra fell\n"
    "R1\tr A:T1 B:E1\nE1\ty:T2 To:T1\n*\te T1 T2",
    "tags.csv": "text,label\n<e1>rain</e1> [E2] fell [/E2],r\n",
    "offsets.csv": 'text,term,from,to,label\n"😀 rain",rain,3,7,x\n',
    "ordinal.csv": "text,term,ordinal,label\nrain rain,rain,1,x\n",
    "tagged.csv": "text,tags\nrain fell,B-x O\nsun rose up,B-y O O\n",
    "columns.txt": "-DOCSTART- -X- O\n\nrain NN B-x\nfell VB O\n\nsun NN I-y\n",
    "words.csv": 'Sentence #,Word,Tag\n1,rain,B-x\n,",",O\n2,sun,B-y\n',
    "three.txt": "$T$ fell\nrain\n1\n" * 2,
    "blocks.txt": '1\t"<e1>rain</e1> <e2>fell</e2>"\nr(e2,e1)\nComment:\n\n' * 2,
    "triplets.txt": "rain fell .####[([0], [1], 'NEG')]\n" * 2,
    "a.xml": '<sentences><sentence id="1"><text>rain &amp; sun</text><aspectTerms>\n'
    '<aspectTerm term="rain" polarity="x" from="0" to="4"/></aspectTerms></sentence></sentences>',
}


def docbin() -> bytes:
    doc = Doc(Vocab(), words=_WORDS, ents=["B-x", "B-y"])
    doc.spans["sc"], doc.cats = [doc[:]], {"a": 1.0}
    doc.user_data["rel"] = {(0, 1): {"r": 1.0}}
    return DocBin(docs=[doc], store_user_data=True).to_bytes()
