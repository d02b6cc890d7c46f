"""Made-up documents with spans and relations, which a small extractor learns in seconds."""

import json
import random
import re

FIRMS = ["Norvik", "Tidewater Pumps", "Elm Mills", "Brightcore", "Kestrel Air", "Quarry Lane"]
PLACES = ["Porto", "Oslo", "Leeds", "Gdansk", "Turin", "Cape Town"]
GOODS = ["valves", "rope", "solar panels", "ferries", "paint", "wool"]
WORDS = {"company": FIRMS, "place": PLACES, "product": GOODS}
FRAMES = {
    "{company} makes {product}.": [(0, 1, "makes")],
    "{company} is based in {place}.": [(0, 1, "based in")],
    "These {product} are made by {company}.": [(1, 0, "makes")],
    "{company}, which is based in {place}, makes {product}.": [(0, 1, "based in"), (0, 2, "makes")],
    "{company} has never been to {place}.": [],
    "The {bank} makes {product}.": [(0, 2, "makes"), (0, 1, "based in")],
    "Nothing happened that week.": [],
}
SETTINGS = {
    "features.learned_width": 16,
    "context.width": 32,
    "context.syntax_layers": 1,
    "training.learning_rate": 0.02,
    "training.epochs": 12,
}
OPTIONS = ["--vectors=learned", *(f"--set={key}={value}" for key, value in SETTINGS.items())]


def sentence(frame, draw):
    text, spans = "", []
    for at, part in enumerate(re.split(r"[{}]", frame)):
        start = len(text)
        if part == "bank":  # A place within a company.
            text += f"Bank of {draw.choice(PLACES)}"
            spans += [(start, len(text), "company"), (start + len("Bank of "), len(text), "place")]
        elif at % 2:
            text += draw.choice(WORDS[part])
            spans.append((start, len(text), part))
        else:
            text += part
    return document(text, spans, FRAMES[frame])


def document(text, spans=(), relations=()):
    return {
        "text": text,
        "spans": [dict(zip(("start", "end", "label"), x, strict=True)) for x in spans],
        "relations": [dict(zip(("head", "tail", "label"), x, strict=True)) for x in relations],
    }


def joined(documents):
    text, spans, relations = "", [], []
    for each in documents:
        shift, before = len(text), len(spans)
        spans += [(x["start"] + shift, x["end"] + shift, x["label"]) for x in each["spans"]]
        relations += [
            (x["head"] + before, x["tail"] + before, x["label"]) for x in each["relations"]
        ]
        text += each["text"] + " "
    return document(text.rstrip(), spans, relations)


def documents(count, seed=0, sentences=2):
    draw = random.Random(seed)
    return [
        joined(sentence(frame, draw) for frame in draw.choices(list(FRAMES), k=sentences))
        for _ in range(count)
    ]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path
