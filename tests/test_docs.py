import re
from pathlib import Path

import click
import pytest
import torch
from markdown_it import MarkdownIt
from support.api_reference import PAGE, markdown, reference
from torch_geometric.loader import DataLoader

import syngraph.nn
import syngraph.transforms
from syngraph.cli.main import main
from tests.support.samples import reviews

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    for block in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield block
        yield from block.children or ()


def links(page):
    for token in tokens(page):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="([^"]+)"', token.content)


def anchors(page):
    """As GitHub derives them from the headings."""
    found = list(tokens(page))
    titles = (found[at + 1].content for at, x in enumerate(found) if x.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def code_lines(page):
    for token in tokens(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info == "sh"):
            yield from token.content.replace("\\\n", " ").splitlines()


def flags(command):
    # click keeps the first help option that it makes for a command, so it must be the real one.
    options = command.get_params(click.Context(command, **main.context_settings))
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def test_the_api_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run scripts/api-reference"


def test_docstrings_become_markdown():
    docstring = """Sum ``x`` as :class:`~torch.nn.Linear` does, over :math:`n` words.

    .. math::
        y = Wx

    Args:
        x: A long
            line.
    """
    assert markdown(docstring) == (
        "Sum `x` as `Linear` does, over $n$ words.\n\n$$\ny = Wx\n$$\n\n"
        "Args:\n\n- `x`: A long\n    line."
    )


@every_page
def test_relative_links_resolve(page):
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@every_page
def test_the_flags_that_are_named_exist(page):
    """A flag after a command must be that command's, and one by itself any command's."""
    known = {name: flags(command) for name, command in main.commands.items()}
    for line in code_lines(page):
        if called := re.search(r"(?:^|\s)syngraph ([a-z][\w-]*)(.*)", line):
            assert called[1] in known, line
            named, allowed = called[2], known[called[1]]
        elif (first := line.partition(" ")[0]) in known:
            named, allowed = line, known[first]
        elif line.startswith("--"):
            named, allowed = line, set().union(*known.values(), scripts_flags())
        else:
            continue
        assert set(FLAG.findall(named)) <= allowed, line


def scripts_flags():
    """The docs also name options of the scripts, such as ``--cpu``."""
    sources = (ROOT / "scripts" / "support").rglob("*.py")
    declared = re.compile(r'(?:add_argument|click\.option)\(\s*"(--[\w-]+)"')
    return {flag for source in sources for flag in declared.findall(source.read_text("utf-8"))}


def test_the_references_examples_run():
    texts, labels = zip(*reviews()[:6], strict=True)
    graphs = syngraph.GraphDataset.from_texts(texts, labels, vectors="learned")
    [data] = DataLoader(graphs, batch_size=6)
    given = {"syngraph": syngraph, "texts": texts, "labels": labels, "graphs": graphs, "data": data}
    given["torch"] = torch
    for module in (syngraph.nn, syngraph.transforms):
        given |= {name: getattr(module, name) for name in module.__all__}
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 10
    for example in examples:
        exec(example, dict(given))
