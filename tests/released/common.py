"""What both the recording of a release and the tests of it use. It takes only public names."""

import json
import logging
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from torch import nn
from torch_geometric.nn import GCNConv, global_mean_pool

import syngraph
from syngraph.cli.main import main

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/expected.json"))


# A stored model has these classes' names and weights, so neither may change.
class OwnContext(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = GCNConv(8, 6)

    def forward(self, x, edge_index):
        return self.convolution(x, edge_index).tanh()


class OwnHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(6, 2)

    def forward(self, x, batch):
        return self.linear(global_mean_pool(x, batch))


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def output(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def read_json(path):
    return json.loads(Path(path).read_bytes())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def compact(value, depth):
    """JSON with a line for each entry down to ``depth``, and with numbers to seven decimals."""
    if depth and isinstance(value, dict) and value:
        lines = (f"{json.dumps(key)}: {compact(each, depth - 1)}" for key, each in value.items())
        return "{\n " + ",\n".join(lines).replace("\n", "\n ") + "\n}"
    return json.dumps(json.loads(json.dumps(value), parse_float=lambda x: round(float(x), 7)))


def plain(value):
    """As JSON would give it back. A module or a transform stands as the name of its class."""

    def simplified(each):
        return type(each).__name__ if callable(each) else each.tolist()

    return json.loads(json.dumps(value, default=simplified))


@contextmanager
def ctrl_c_after(epoch):
    """An epoch is announced once its checkpoint is written."""

    class Interrupting(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith(f"Epoch {epoch}:"):
                raise KeyboardInterrupt

    log, handler = logging.getLogger("syngraph"), Interrupting()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def rounding():
    """Tells one BLAS from another. A checkpoint has a hash of vectors that numpy's has scaled."""
    vectors = np.random.RandomState(0).standard_normal((200, 8)).astype(np.float32)
    return zlib.crc32(np.array([np.linalg.norm(vector) for vector in vectors]).tobytes())


def load(folder, *, parser=None, own=False):
    modules = {"context": OwnContext(), "head": OwnHead()} if own else {}
    return syngraph.load(folder, parser=parser, device="cpu", **modules)


def answers(model, texts):
    return plain(
        {
            "classes": model.classes_,
            "predict": model.predict(texts),
            "predict_proba": model.predict_proba(texts),
            "raw_scores": model.raw_scores(texts),
            "explain": model.explain(texts[0], method="occlusion").to_dict(),
        }
    )


def items(folder, **arguments):
    """Of a ``GraphDataset``: all its labels and words, and a few items in full."""
    graphs = syngraph.GraphDataset(folder, **arguments)
    names = ("x", "edge_index", "edge_type", "y", "words", "relations")
    fields = ("text", "words", "spans", "heads", "relations", "tags", "cut")
    few = (0, len(graphs) - 1)
    return plain(
        {
            "labels": graphs.labels,
            "relations": graphs.relations,
            "rows": [f"{graph.y.item()} {' '.join(graph.words)}" for graph in graphs],
            "items": [{name: graphs[at][name] for name in names} for at in few],
            "trees": [{name: getattr(graphs.tree(at), name) for name in fields} for at in few],
        }
    )
