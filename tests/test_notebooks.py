import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

from syngraph.config import EncoderConfig
from syngraph.data.corpus import SPLITS
from syngraph.utils.cache import cache_folder
from tests.support.samples import reviews, write_csv

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
# The small encoder ignores letter case, and finds new names only with layers of syntax.
SMALL_EXTRACTOR = (
    f"Extractor(encoder={EncoderConfig().auto_english!r}, settings={{'context.syntax_layers': 2}}, "
)


def run_cell(source, names):
    """As Jupyter does, which shows the last expression and any new figures."""
    *statements, last = ast.parse(source).body
    exec(compile(ast.Module(statements, []), "cell", "exec"), names)
    shown = None
    if isinstance(last, ast.Expr):
        shown = eval(compile(ast.Expression(last.value), "cell", "eval"), names)
    else:
        exec(compile(ast.Module([last], []), "cell", "exec"), names)
    figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
    for figure in figures:
        figure.canvas.draw()
    pyplot.close("all")
    return [*figures, *([shown._repr_html_()] if hasattr(shown, "_repr_html_") else [])]


@pytest.fixture
def in_this_process(run, monkeypatch):
    """A new process for a command would spend seconds on imports."""
    launch = subprocess.run

    def run_here(command, **options):
        is_ours = list(command[:3]) == [sys.executable, "-m", "syngraph"]
        return run(*command[3:]) if is_ours else launch(command, **options)

    monkeypatch.setattr(subprocess, "run", run_here)


@pytest.fixture
def short_reviews(datapath, tmp_path, monkeypatch):
    """Made-up reviews in the place of gensim's 200 sentences."""
    file = tmp_path / "reviews.txt"
    file.write_text("".join(f"__label__{label} {text}\n" for text, label in reviews()[:64]))
    monkeypatch.setattr("gensim.test.utils.datapath", lambda _: str(file))


@pytest.mark.xdist_group("md")  # They share vectors and encoder states.
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_draw_and_learn(path, tmp_path, monkeypatch, short_reviews, in_this_process):
    monkeypatch.chdir(tmp_path)
    check_notebook(path)


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS[:3], ids=lambda path: path.stem)
def test_notebooks_learn_their_real_reviews(path, tmp_path, monkeypatch, datapath):
    monkeypatch.chdir(tmp_path)
    check_notebook(path)


def check_notebook(path):
    """With made-up reviews for the fourth one's corpus, and smaller vectors and encoders."""
    for split, rows in zip(
        SPLITS, (reviews()[:160] * 2, reviews()[160:200], reviews()[200:]), strict=True
    ):
        write_csv(cache_folder() / "corpora-1" / "cr" / f"{split}.csv", rows)
    source = path.read_text("utf-8").replace("en_core_web_lg", "en_core_web_md")
    notebook = json.loads(source.replace("Extractor(", SMALL_EXTRACTOR))
    cells, names = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"], {}
    shown = [output for cell in cells for output in run_cell("".join(cell["source"]), names)]
    assert shown
    accuracies = [value for name, value in names.items() if name.endswith("accuracy")]
    assert len(accuracies) == (0, 1, 2, 1, 0, 0)[NOTEBOOKS.index(path)]
    assert all(accuracy > 0.7 for accuracy in accuracies)
    if "graph" in path.stem.split("_"):
        assert names["graph"].has_edge("Ironbark (company)", "Millbrook Ovens (company)", "owns")
    if "tagger" in path.stem:
        assert names["result"].verdict == "better"
