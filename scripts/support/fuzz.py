"""Mutate a small file of each format, and read it. Only an ``InputError`` may come out."""

import gzip
import io
import json
import logging
import sys
import time
import traceback
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import get_args

import click
import pyarrow as pa
from pyarrow import parquet

from support.marked_samples import MARKED, TEXT, docbin
from syngraph.data.options import ReadOptions, TaskName
from syngraph.errors import InputError
from syngraph.io.corpus import load_corpus
from syngraph.io.table_reader import read_file
from syngraph.io.write import write_xlsx
from syngraph.models.features.vector_files import read_vector_file

SLOW_SECONDS = 2.0
TOKENS = [
    *(bytes([byte]) for byte in b"\x00\t\n\r \"#',-.019:;<=>[\\]_{|}\x80\xc3\xff"),
    *(b'""', b"\n\n", b"\xef\xbb\xbf", b"\xff\xfe", b"null", b"[]", b"{}", b"text", b"label"),
    *(b"sep=", b"__label__", b"# newdoc", b"1-2", b"1.1", b"1e999", b"9" * 5_000, b"\\ud800"),
    *(b"$T$", b"<e1>", b"</e2>", b"####", b"B-x", b"-1", b"1.5", b"true", b'"a"', b"[[]]"),
]
VALUES: list[object] = [
    None,
    True,
    -1,
    0,
    1,
    99,
    1.5,
    "",
    "a",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
]
RECORDS = [{"text": 'A naïve, "warm"\nfilm', "label": ["a", "b"]}, {"text": "dull", "label": ["b"]}]
EXPORTS = {
    "prodigy": {"text": "a b", "label": "x", "accept": ["x"], "answer": "accept"},
    "studio": {
        "data": {"text": "a b"},
        "annotations": [{"result": [{"from_name": "q", "value": {"taxonomy": [["x", "y"]]}}]}],
    },
    "argilla": {"text": "a b", "q.responses": [["x"], "y"], "q.responses.status": ["draft"]},
    "nested": {"text": "a b", "responses": {"q": [{"value": ["x"], "user_id": "u"}]}},
    "spacy": {"text": "a b", "cats": {"x": 1.0, "y": 0.0}},
}
CSV = 'text,label\n"A naïve, ""warm""\nfilm",a|b\ndull,b\n'
CONLLU = (
    "# newdoc\n# label = a\n# text = du pain\n1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde\t_\tADP\t_\t_\t3\tcase\t_\t_\n2\tle\t_\tDET\t_\t_\t3\tdet\t_\t_\n"
    "3\tpain\t_\tNOUN\t_\tA=B\t0\troot\t0:root\tSpaceAfter=No\n\n"
)


def seeds(folder: Path) -> dict[str, bytes]:
    write_xlsx(folder / "seed", [["text", "label"], ["a b", "x"], ["c d", "y"]])
    table = pa.BufferOutputStream()
    parquet.write_table(pa.Table.from_pylist(RECORDS), table, compression="none")
    texts = {
        "a.csv": CSV,
        "b.csv": "sep=;\nA title\n\nid;Review;x;y\n1;a b;1;0\n2;c d;0;1\n",
        "a.tsv": 'a\t"one two\nb\tthree 5"\na\tfour five\n',
        "a.jsonl": "\n".join(map(json.dumps, RECORDS)),
        "a.json": json.dumps({"text": {"0": "a b", "1": "c"}, "label": {"0": 1.0, "1": None}}),
        "b.json": json.dumps({"columns": ["text", "label"], "data": [["a b", 1], ["c", {"k": 2}]]}),
        "a.txt": "__label__a one two\nthree __label__b\n",
        "a.conllu": CONLLU * 2,
        "a.conllup": "# global.columns = ID FORM HEAD\n# label = a\n1\tso\t2\n2\tslow\t0\n",
        "b.txt": "a one two\nb three\n" * 6,
        "e.csv": "a;'one; two';train\nb;three four;test\n",
        "f.csv": 'id,text,label\n1,a b,"[x, y]"\n2,c d,{y}\n',
        "g.csv": 'id,annotator,annotation_id,text,q\n1,1,1,a b,"{""choices"": [""x"", ""y""]}"\n',
        "h.csv": 'Q1,Q2\nWhy?,Say\n"{""ImportId"":1}","{""ImportId"":2}"\nx,a b\n',
        **{f"{tool}.jsonl": f"{json.dumps(row)}\n" * 2 for tool, row in EXPORTS.items()},
        **MARKED,
        "a.vec": "3 2\nsun 0.1 0.2\nice cream 0.3 0.4\n7 0.5 0.6\n",
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "c.csv": CSV.encode("utf-16"),
        "d.csv": CSV.encode("cp1252"),
        "a.csv.gz": gzip.compress(CSV.encode(), mtime=0),
        "a.spacy": docbin(),
        "a.xlsx": (folder / "seed").read_bytes(),
        "a.parquet": table.getvalue().to_pybytes(),
        "b.vec": b"2 1\nsun \xcd\xcc\xcc=\nice \x9a\x99\x99>\n",
    }


def mutated(data: bytes, random: Random) -> bytes:
    if zipfile.is_zipfile(io.BytesIO(data)) and random.random() < 0.8:
        return with_a_part_mutated(data, random)  # Or the checksum would stop nearly all.
    if data.startswith(b"x\x9c") and random.random() < 0.8:
        return zlib.compress(mutated(zlib.decompress(data), random))
    for _ in range(random.randint(1, 4)):
        start = random.randint(0, len(data))
        end = start + random.choice([0, 0, 1, 1, 2, 8, 64])
        other = random.randint(0, len(data))
        choices = [b"", random.choice(TOKENS), random.randbytes(end - start), data[other:][:12]]
        data = data[:start] + random.choice(choices) + data[end:]
    return data


def with_a_value_changed(data: bytes, random: Random) -> bytes:
    """Valid JSON of another shape, which changed bytes seldom give."""

    def changed(value: object) -> object:
        if not value or not isinstance(value, dict | list) or random.random() < 0.1:
            return random.choice(VALUES)
        if isinstance(value, dict):
            key = random.choice(list(value))
            return value | {key: changed(value[key])}
        at = random.randrange(len(value))
        return [*value[:at], changed(value[at]), *value[at + 1 :]]

    rows = changed([json.loads(line) for line in data.splitlines()])
    return json.dumps(rows).encode()


def with_a_part_mutated(data: bytes, random: Random) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(out, "w") as target:
        victim = random.choice([name for name in source.namelist() if name.startswith("xl/")])
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, mutated(part, random) if name == victim else part)
    return out.getvalue()


def readers(path: Path) -> list[Callable[[], object]]:
    if path.suffix == ".vec":
        return [lambda: read_vector_file(path)]
    return [
        lambda: load_corpus(path, ReadOptions(), {}),
        lambda: load_corpus(path, ReadOptions(line_format="{label} {text}"), {}),
        *(partial(load_corpus, path, ReadOptions(task=task), {}) for task in get_args(TaskName)),
        lambda: load_corpus(path, ReadOptions(target_columns=("term",)), {}),
        lambda: list(read_file(path, ReadOptions(), labelled=False).examples),
    ]


def fault_in(path: Path) -> str | None:
    started = time.perf_counter()
    try:
        for read in readers(path):
            with suppress(InputError):
                read()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return f"slow {path.name}" if time.perf_counter() - started > SLOW_SECONDS else None


@click.command()
@click.option("--seconds", default=120, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--out", default="fuzz-faults", type=Path, help="Where to keep a file for each fault."
)
def main(seconds: int, seed: int, out: Path) -> None:
    """Exits with 1 if anything but an InputError came out, or a read was slow."""
    logging.disable()
    random, deadline = Random(seed), time.monotonic() + seconds
    faults: Counter[str | None] = Counter()
    with TemporaryDirectory() as folder:
        files = list(seeds(Path(folder)).items())
        Path(folder, "brat.txt").write_text(TEXT, encoding="utf-8")
        while time.monotonic() < deadline:
            name, data = random.choice(files)
            path = Path(folder, name)
            is_json = name.endswith(".jsonl") and random.random() < 0.7
            path.write_bytes((with_a_value_changed if is_json else mutated)(data, random))
            if (fault := fault_in(path)) and fault not in faults:
                out.mkdir(parents=True, exist_ok=True)
                (kept := out / f"{faults.total()}-{name}").write_bytes(path.read_bytes())
                click.echo(f"{fault}: {kept}")
            faults[fault] += 1
    count = faults.total() - faults[None]
    click.echo(f"{faults.total():,} files, {count:,} faults")
    sys.exit(count > 0)


if __name__ == "__main__":
    main(prog_name="fuzz-readers")
