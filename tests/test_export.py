"""An export answers as its model does, and needs no torch for it."""

import json
import logging
import re
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession
from torch import nn

import syngraph
from syngraph.config import EncoderConfig
from syngraph.data.batching import collate
from syngraph.data.example import examples_of
from syngraph.export.quantization import quantize, rounded_columns
from syngraph.inference.onnx_model import ExportedModel
from syngraph.presets import PRESETS
from syngraph.transforms import RandomTree
from tests.released.common import OwnContext, OwnHead, json_lines
from tests.support.samples import QUICK, ChainParser, reviews, small_settings, write_csv

pytestmark = pytest.mark.xdist_group("export")
slow = partial(pytest.param, marks=pytest.mark.slow)

ROOT = Path(__file__).parents[1]
RELEASE = ROOT / "tests" / "released" / "0.1.0"
ENCODER = RELEASE / "encoder"
TEXTS, LABELS = map(list, zip(*reviews()[:60], strict=True))
NEW = [
    *(text for text, _ in reviews()[60:70]),
    "Superb",
    "qzx vvk",
    "\u200b",
    "",
    "dull plot " * 300,
]


def fitted(preset="syntax-bert-capsule", rows=TEXTS, labels=LABELS, settings=(), **arguments):
    config = PRESETS[preset]
    if isinstance(config.features, EncoderConfig):
        arguments.setdefault("encoder", ENCODER)
    small = small_settings(preset, vectors="encoder" not in arguments)
    small |= {"training.learning_rate": 0.01, "training.epochs": 2} | dict(settings)
    parser = ChainParser() if config.reads_trees else None
    return syngraph.Classifier(preset, settings=small, parser=parser, **arguments).fit(rows, labels)


def exported(model, folder, **arguments):
    model.export(folder / "export", **arguments)
    return syngraph.load(folder / "export", parser=model.parser)


def assert_alike(model, export, rows):
    raw = model.raw_scores(rows)
    assert np.ptp(raw[raw.any(1)], axis=0).min() > 1e-3  # Or any graph might pass.
    assert export.raw_scores(rows) == pytest.approx(raw, abs=1e-4)
    assert export.predict_proba(rows) == pytest.approx(model.predict_proba(rows), abs=1e-4)
    assert export.predict(rows).tolist() == model.predict(rows).tolist()


# The slow ones only put the same layers together in other ways.
COMBINED = ("at-capsnet", "syntax-capsnet", "capsule-a", "at-cnn", "syntax-at-cnn")


@pytest.mark.parametrize("preset", [slow(x) if x in COMBINED else x for x in PRESETS])
def test_every_preset_scores_the_same_in_a_batch_of_any_shape(preset, tmp_path, capfd, monkeypatch):
    # An earlier test's command may have left a handler that prints our own notes.
    monkeypatch.setattr(logging.getLogger("syngraph"), "handlers", [logging.NullHandler()])
    model = fitted(preset)
    capfd.readouterr()
    assert_alike(model, exported(model, tmp_path), NEW)
    assert capfd.readouterr() == ("", "")

    predictor = ExportedModel.load(tmp_path / "export").predictor(parser=model.parser)
    instances = list(predictor.instances(examples_of([*NEW[-7:-3], NEW[-1]])))
    arrays, session = collate(predictor.featurizer(instances)), predictor.backend.session
    [padded] = session.run(["logits"], {x.name: arrays[x.name] for x in session.get_inputs()})
    assert padded == pytest.approx(predictor.logits(instances), abs=1e-4)


def test_capsules_at_a_stride(tmp_path):
    model = fitted("capsule-a", settings={"head.stride": 2})
    assert_alike(model, exported(model, tmp_path), NEW)


@pytest.mark.parametrize("family", ["byte-level", "sentencepiece"])
def test_other_families_of_encoder(encoders, family, tmp_path):
    model = fitted(encoder=encoders[family])
    assert_alike(model, exported(model, tmp_path), NEW)


@pytest.mark.parametrize("name", ["multi-label", "matrix", "numbers", "lstm", "capsule-a"])
def test_a_released_model_keeps_its_labels_and_thresholds(name, tmp_path):
    model = syngraph.load(RELEASE / "models" / name)
    export = exported(model, tmp_path)
    assert_alike(model, export, NEW)
    assert export.classes_.tolist() == model.classes_.tolist()


@pytest.mark.parametrize("preset", ["syntax-bert-capsule", "syntax-cnn"])
def test_two_targets(preset, tmp_path):
    rows = [(text, text.split()[1], text.split()[-1]) for text in TEXTS]
    model = fitted(preset, rows, settings={"head.dropout": 0})
    first = rows[0][0]
    assert_alike(model, exported(model, tmp_path), [*rows[:9], (first, first[:1], "absent")])


def test_targets_are_found_alike(run, tmp_path):
    rows = [(text, text.split()[-1][:-1], label) for text, label in reviews()[:120]]
    file = write_csv(tmp_path / "rows.csv", rows, ("text", "aspect", "label"))
    training = (
        "--encoder",
        ENCODER,
        "--epochs=6",
        "--set=training.learning_rate=0.02",
        "--no-report",
    )
    run("train", file, "--target-column=aspect", "--out", tmp_path / "model", *training)
    run("export", tmp_path / "model", "--out", tmp_path / "export", "--check", file)
    texts = [f"--text={text}" for text in NEW[:-1]]
    theirs, ours = (
        json_lines(
            run("predict", tmp_path / name, *texts, "--find-targets", "--format=jsonl").stdout
        )
        for name in ("model", "export")
    )
    assert sum(bool(line["targets"]) for line in theirs) > 5
    for line, expected in zip(ours, theirs, strict=True):
        assert line == expected | {"scores": pytest.approx(expected["scores"], abs=1e-4)}


def test_custom_layers_become_part_of_the_graph(run, tmp_path):
    model = syngraph.load(RELEASE / "models" / "own", context=OwnContext(), head=OwnHead())
    assert_alike(model, exported(model, tmp_path), NEW)
    assert "positive" in run("predict", tmp_path / "export", "--text=great").stdout


class CountsInPython(nn.Module):
    def forward(self, x):
        return x / len(x)


class NotInOnnx(nn.Module):
    def forward(self, x):
        return torch.special.i0(x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"context": CountsInPython()}, "scores differ by.*your CountsInPython.*len"),
        ({"context": NotInOnnx()}, "aten::i0.*your NotInOnnx"),
        ({"transform": RandomTree()}, "its transform 'RandomTree'"),
    ],
)
def test_what_cannot_be_exported_is_named_and_leaves_nothing(arguments, message, tmp_path, capfd):
    model = syngraph.Classifier("syntax-cnn", vectors="learned", settings=QUICK, **arguments)
    model.fit(TEXTS, LABELS)
    with pytest.raises(syngraph.InputError, match=f"cannot be exported.*{message}"):
        model.export(tmp_path / "export")
    assert not list(tmp_path.iterdir())
    assert not capfd.readouterr().out


@pytest.mark.parametrize("activation", ["Identity", "Gelu"])
def test_int8_is_a_product_of_rounded_tokens_and_rounded_outputs(activation):
    random = np.random.default_rng(0)
    table, weight = (random.standard_normal(x, np.float32) for x in ((9, 40), (40, 5)))
    table *= np.geomspace(0.001, 1000, 9, dtype=np.float32)[:, None]
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "ids"], ["x"], "/features/Gather"),
            helper.make_node(activation, ["x"], ["h"], "/features/Activation"),
            helper.make_node("MatMul", ["h", "weight"], ["y"], "/features/MatMul"),
        ],
        "graph",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, [None])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 5])],
        [numpy_helper.from_array(table, "table"), numpy_helper.from_array(weight, "weight")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    quantize(model)
    [found] = InferenceSession(model.SerializeToString()).run(None, {"ids": np.arange(9)})

    def rounded(rows, step):
        return np.array([np.round(x / step(x)) * step(x) for x in rows])

    tokens = rounded(table, lambda x: max(abs(x)) / 127)
    if activation == "Gelu":
        tokens = nn.functional.gelu(torch.tensor(tokens), approximate="tanh").numpy()
        tokens = rounded(tokens, lambda x: max(max(x) / 223, 0.17 / 32))
    columns = rounded(weight.T, lambda x: max(*abs(x), *abs(x[1:] + x[:-1])) / 127)
    assert found == pytest.approx(tokens @ columns.T, rel=1e-3, abs=1e-6)
    assert {x.data_type for x in model.graph.initializer if len(x.dims) == 2 and x.dims[1] > 1} == {
        TensorProto.INT8
    }


def test_no_two_neighbouring_weights_overflow_16_bits():
    weight = np.random.default_rng(0).normal(0.5, 1, (64, 500)).astype(np.float32)
    integers, _ = rounded_columns(numpy_helper.from_array(weight))
    sums = integers[1:].astype(int) + integers[:-1]
    assert 127 * 255 <= np.abs(sums).max() * 255 < 2**15


@pytest.fixture(scope="module")
def int8(run, tmp_path_factory):
    """The folder, and what the command said."""
    folder = tmp_path_factory.mktemp("int8") / "export"
    options = ("--out", folder, "--int8", "--check", RELEASE / "data" / "val.csv")
    return folder, run("export", RELEASE / "models" / "default", *options).stdout


def test_in_int8_a_text_alone_scores_as_in_a_batch(int8):
    export, texts = syngraph.load(int8[0]), [*TEXTS, *NEW]
    alone = np.concatenate([export.predict_proba([text]) for text in texts])
    assert export.predict_proba(texts) == pytest.approx(alone, abs=1e-6)


def test_int8_reports_its_changes_on_the_users_rows(run, int8):
    theirs, ours = (
        json_lines(run("predict", x, RELEASE / "data" / "val.csv", "--format=jsonl").stdout)
        for x in (RELEASE / "models" / "default", int8[0])
    )
    pairs = list(zip(theirs, ours, strict=True))
    changed = sum(a["label"] != b["label"] for a, b in pairs)
    most = max(abs(a["scores"]["positive"] - b["scores"]["positive"]) for a, b in pairs)
    assert 1e-5 < most < 0.2
    assert re.search(rf"on 60 texts: {changed} labels? changed, .* {most:.2g}\.", int8[1])
    assert int8[1].splitlines()[1] in (int8[0] / "README.md").read_text("utf-8")


def python_without(libraries, code, *arguments, **options):
    hide = f"import sys; sys.modules.update(dict.fromkeys({libraries!r}))\n"
    command = [sys.executable, "-c", hide + code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)
    assert result.returncode == 0, result.stderr
    return result


COMMANDS = """
import json, syngraph
from syngraph.cli.main import main
for arguments in json.loads(sys.argv[2]):
    main([arguments[0], sys.argv[1], *arguments[1:]], standalone_mode=False)
print(syngraph.load(sys.argv[1]).explain("The plot was dull.").labels)
assert not sys.modules.get("torch")
"""


def test_no_command_imports_torch_for_an_export_even_where_it_is_installed(int8, tmp_path):
    file = str(RELEASE / "data" / "test.csv")
    commands = [
        ["predict", file, "--out", str(tmp_path / "rows.xlsx")],
        ["explain", "--text=a dull plot", "--out", str(tmp_path / "why.svg")],
        ["summarize", file],
        ["evaluate", file, "--against", str(int8[0]), "--report", str(tmp_path / "report.html")],
    ]
    result = python_without([], COMMANDS, int8[0], json.dumps(commands))
    assert result.stdout.endswith("('negative',)\n")
    assert len(list(tmp_path.iterdir())) == 3


def requirements(path):
    project = tomllib.loads(path.read_text("utf-8"))["project"]
    extras = project["optional-dependencies"].values()
    return set(project["dependencies"]), {line for extra in extras for line in extra}


def test_the_runtime_is_enough_for_texts_with_no_cache_or_download(int8, server):
    whole, runtime = (requirements(ROOT / x / "pyproject.toml") for x in ("", "runtime"))
    assert set.union(*runtime) <= set.union(*whole)
    names = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in whole[0] - runtime[0]}
    lacking = [*names - {"huggingface_hub", "protobuf", "smart_open"}, "sklearn", "PIL", "rattler"]
    commands = [["info"], ["predict", "--text=a great film"], ["explain", "--text=a great film"]]
    code = f"{COMMANDS}\nimport syngraph.serve.app"
    result = python_without(lacking, code, int8[0], json.dumps(commands))
    assert re.search(r"weights +int8.*positive.*for positive +great", result.stdout, re.DOTALL)
    assert not server.requests


def test_a_missing_library_is_named_with_its_remedy(run, int8, monkeypatch):
    monkeypatch.setitem(sys.modules, "syngraph.inference.onnx_model", None)
    assert "./runtime[files]" in run("predict", int8[0], "--text=a", status=2).stderr


def test_a_model_without_syntax_needs_no_parser(run, server, tmp_path):
    fitted("textcnn").export(tmp_path / "export")
    names = {path.name for path in (tmp_path / "export").iterdir()}
    assert names == {"README.md", "model.onnx", "syngraph-export.json", "vocabulary.json"}
    result = run("explain", tmp_path / "export", "--text=a great film")
    assert (result.stderr, server.requests) == ("", [])


def test_mistakes_are_refused_and_lose_nothing(run, int8, tmp_path):
    model = shutil.copytree(RELEASE / "models" / "default", tmp_path / "model")
    export = shutil.copytree(int8[0], tmp_path / "export")
    for arguments, message in [
        (("export", model, "--out", model, "--overwrite"), "not part of a syngraph export"),
        (("export", model, "--out", export), "Pass --overwrite"),
        (("export", export, "--out", tmp_path / "again"), "an export already"),
        (("predict", export, "--text=a", "--device=cuda"), "Leave --device cuda out"),
        (("explain", export, "--text=a", "--insides", "--out=x.html"), "the model that it came"),
    ]:
        assert message in run(*arguments, status=2).stderr
    run("info", model)
    for name in ("parser/tokenizer", "model.onnx"):
        (export / name).write_bytes(b"")
        assert f"{name} was cut short" in run("predict", export, "--text=a", status=2).stderr
