import ast
import json
from pathlib import Path

import pytest
from matplotlib import pyplot

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))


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


@pytest.mark.xdist_group("md")  # They share vectors and encoder states.
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_draw_and_learn(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    names = {}
    shown = [output for cell in cells for output in run_cell("".join(cell["source"]), names)]
    assert shown
    accuracies = [value for name, value in names.items() if name.endswith("accuracy")]
    assert len(accuracies) == NOTEBOOKS.index(path)
    assert all(accuracy > 0.7 for accuracy in accuracies)
