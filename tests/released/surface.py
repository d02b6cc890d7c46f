"""The names that a release's docs show: commands, options, settings, keys, routes and Python's.

Each function in ``PARTS`` lists what the code offers, as pairs of a place and a name in it. Run
``python -m tests.released.surface NAME`` at the commit that is released, after ``make_fixtures``.
It records those names that the docs show too. Read the record, and delete any name that the docs
use only in another sense.
"""

import csv
import inspect
import io
import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import click
from onnxruntime import InferenceSession
from pyarrow import ipc

import syngraph
import syngraph.nn
import syngraph.transforms
from syngraph.cli.main import main
from syngraph.config import Config
from syngraph.presets import PRESETS, RECIPES
from tests.released.common import HERE, compact, json_lines, load, output, read_json
from tests.support.processes import start

STORED = HERE.resolve() / "69c40e9"
MODEL, ASPECTS = STORED / "models" / "default", STORED / "models" / "aspects"
ROWS, TEXT = STORED / "data" / "test.csv", "Honestly, that film is really great!"
QUICK = "--model=textcnn --vectors=learned --set=features.learned_width=4 --epochs=1".split()


def keys(place, value, path=""):
    """Every path of keys into some JSON. A label is written as ``*``."""
    if isinstance(value, list):
        for inner in value:
            yield from keys(place, inner, path)
    elif isinstance(value, dict):
        for key, inner in value.items():
            name = path + ("*" if key in ("negative", "positive") else key)
            if not name.endswith("*"):
                yield place, name
            yield from keys(place, inner, f"{name}.")


def commands():
    context = click.Context(main, **main.context_settings)
    for name in main.list_commands(context):
        yield "syngraph", name
        command = main.get_command(context, name)
        for option in command.get_params(click.Context(command, context)):
            if isinstance(option, click.Option):
                yield from ((name, flag) for flag in (*option.opts, *option.secondary_opts))
                choices = getattr(option.type, "choices", ())
                yield from ((max(option.opts, key=len), choice) for choice in choices)


def settings():
    schema = Config.model_json_schema()

    def alternatives(field):
        if "$ref" in field:
            return [schema["$defs"][field["$ref"].rpartition("/")[2]]]
        several = field.get("anyOf", field.get("oneOf"))
        return [each for inner in several for each in alternatives(inner)] if several else [field]

    for section, slot in schema["properties"].items():
        for kind in alternatives(slot):
            for name, field in kind["properties"].items():
                yield section, name
                for each in alternatives(field):
                    choices = each.get("enum", [each["const"]] if "const" in each else [])
                    yield from ((section, f"{name}={choice}") for choice in choices)
    listed = re.findall(r"[\w-]+", output("info"))
    yield from (("presets", name) for name in PRESETS | RECIPES if name in listed)


def outputs():
    texts = (f"--text={text}" for text in (TEXT, "", "dull " * 80))
    audit = "audit", ROWS, *QUICK, "--folds=2"
    for command, *arguments in (
        ("predict", MODEL, f"--text={TEXT}", "--text=", "--format=jsonl", "--raw-scores"),
        ("predict", ASPECTS, f"--text={TEXT}", "--target=film", "--format=jsonl"),
        ("explain", MODEL, *texts, "--json", "--method=occlusion"),
        ("explain", ASPECTS, f"--text={TEXT}", "--target=film", "--json"),
        ("evaluate", MODEL, ROWS, "--json"),
        ("summarize", ASPECTS, ROWS, "--find-targets", "--json"),
        (*audit, "--json"),
    ):
        yield from keys(f"{command} as JSON", json_lines(output(command, *arguments)))
    for place, *arguments in (
        ("predict", "predict", MODEL, ROWS),
        ("predict --find-targets", "predict", ASPECTS, ROWS, "--find-targets"),
        ("suggest", "suggest", MODEL, STORED / "texts.csv"),
        ("audit", *audit),
    ):
        output(*arguments, "--out=rows.csv")
        header = next(csv.reader(io.StringIO(Path("rows.csv").read_text("utf-8-sig"))))
        Path("rows.csv").unlink()
        yield from ((f"{place} as CSV", column) for column in header)


def folders():
    """What the code writes now. That it reads what was written then is ``test_stored``'s part."""
    output("preprocess", ROWS, STORED / "texts.csv", "--out=prepared")
    output("train", "prepared", "--out=model", *QUICK)
    output("compare", ROWS, "--out=comparison", "--folds=2", "--no-baselines", *QUICK)
    load(MODEL).save("model on an encoder")
    load(ASPECTS).export("export")
    for folder in Path().iterdir():
        yield from ((folder.name, path.name) for path in folder.iterdir())

    # Most of a manifest is internal, so the docs' other uses of a word must not count.
    for file, shown in {
        "model/syngraph.json": {"format_version", "notes"},
        "prepared/prepared.json": {"format_version"},
        "export/syngraph-export.json": {
            "format_version",
            "int8",
            "max_tokens",
            "relations",
            "tags",
        },
    }.items():
        yield from ((file, key) for key in read_json(file) if key in shown)
    yield from (("comparison.json", key) for key in read_json("comparison/comparison.json"))
    yield from keys("history.jsonl", json_lines(Path("model/history.jsonl").read_text()))
    shard = ipc.open_file(Path("prepared/train-00000.arrow").read_bytes())
    yield from (("train-00000.arrow", column) for column in shard.schema.names)
    graph = InferenceSession("export/model.onnx")
    yield from (("model.onnx", each.name) for each in (*graph.get_inputs(), *graph.get_outputs()))


@contextmanager
def serving(model):
    """Gives the port."""
    (log := Path("log")).touch()
    process = start(["serve", model, "--port=0", "--device=cpu"], lambda: None, log)
    try:
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)", log.read_text("utf-8"))):
            assert process.is_alive(), log.read_text("utf-8")
            time.sleep(0.05)
        yield int(found[1])
    finally:
        process.kill()


def routes():
    rows = {"texts": [TEXT], "targets": [["film"]]}
    bodies = {
        **dict.fromkeys(["GET /", "GET /docs", "GET /health", "GET /openapi.json"]),
        "POST /predict": rows,
        "POST /explain": rows | {"label": "negative", "method": "occlusion"},
    }
    with serving(ASPECTS) as port:
        for route, body in bodies.items():
            with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                headers = {"Content-Type": "application/json"}
                connection.request(*route.split(), body and json.dumps(body), headers)
                answer = connection.getresponse()
                if answer.status == 200:
                    yield "routes", route
                    if body or route == "GET /health":
                        yield from ((route, key) for key in json.loads(answer.read()))


def calls(place, function):
    """Each way to call it by position, and each default. More of either breaks no caller."""
    parameters = inspect.signature(function).parameters
    named = [x for x in parameters.values() if x.name != "self" and x.kind != x.VAR_KEYWORD]
    positional = [x.name for x in named if x.kind <= x.POSITIONAL_OR_KEYWORD]
    required = {x.name for x in named if x.default is x.empty}
    for count in range(len(positional) + 1):
        if required <= set(positional[:count]):
            yield place, f"({', '.join(positional[:count])})"
    yield from ((place, f"{x.name}={x.default!r}") for x in named if x.name not in required)


def python():
    model = load(MODEL)
    instances = [model, model.explain(TEXT), model.inspect(TEXT), syngraph.parse(TEXT)]
    instances.append(syngraph.GraphDataset.from_texts([(TEXT, "film")], ["a"], vectors="learned"))
    for each in instances:
        members = (name for name in dir(each) if name[0] != "_")
        yield from ((f"{type(each).__name__} members", name) for name in members)
    yield from (("GraphDataset item", key) for key in instances[-1][0].to_dict())

    for module in (syngraph, syngraph.nn, syngraph.transforms):
        for name in module.__all__:
            yield module.__name__, name
            value = getattr(module, name)
            if not (inspect.isclass(value) and issubclass(value, Exception)):
                yield from calls(name, value)
            for base in getattr(value, "__mro__", ()):
                if base.__module__.startswith("syngraph."):
                    for member in vars(base):
                        method = getattr(value, member, None)
                        if inspect.isroutine(method) and member[0] != "_":
                            yield from calls(f"{name}.{member}", method)


PARTS = {part.__name__: part for part in (commands, settings, outputs, folders, routes, python)}


def offered(part):
    """The names in each place. It needs an empty working directory."""
    names = defaultdict(set)
    for place, name in PARTS[part]():
        names[place].add(name)
    return names


def words(text):
    return set(re.findall(r"-*\w[\w-]*", text))


def documented_words(root):
    """Those in the code of the user docs and the notebooks."""
    pages = [root / "README.md", *(x for x in root.glob("docs/*.md") if x.stem != "development")]
    code = [
        found
        for page in pages
        for found in re.findall(
            r"```.*?```|`[^`]+`|## syngraph\S+", page.read_text("utf-8"), re.DOTALL
        )
    ]
    cells = (cell for path in root.glob("notebooks/*.ipynb") for cell in read_json(path)["cells"])
    code += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return words("\n".join(code))


def record(release):
    shown, parts = documented_words(Path(syngraph.__file__).parents[1]), {}
    for part in PARTS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            found = {
                place: sorted(name for name in names if words(name) <= shown)
                for place, names in sorted(offered(part).items())
                if part not in ("commands", "python") or words(place) - {"members", "item"} <= shown
            }
        parts[part] = {place: names for place, names in found.items() if names}
    (HERE / release / "surface.json").write_bytes(f"{compact(parts, 2)}\n".encode())


if __name__ == "__main__":
    record(sys.argv[1])
