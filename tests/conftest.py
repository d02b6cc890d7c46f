import asyncio
import gc
import logging
import multiprocessing
import os
import shutil
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from huggingface_hub import constants as hub
from matplotlib import pyplot
from playwright.sync_api import sync_playwright
from stanza.resources import common
from support.browser import find_chromium

import syngraph
from syngraph.cli.main import main
from syngraph.config import EncoderConfig
from syngraph.data.options import ReadOptions
from syngraph.io.corpus import load_corpus
from syngraph.io.table_reader import read_file
from syngraph.labelling.topics import ENCODER
from syngraph.utils.cache import cache_folder
from syngraph.utils.folder_format import file_digest
from tests.support import documents, tiny_encoders
from tests.support.samples import SMALL_OPTIONS, reviews, write_csv
from tests.support.server import Server

TESTS = Path(__file__).parent

matplotlib.use("agg")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests that share a trained parser or model on one worker."""
    gc.freeze()  # The libraries stay, and walking them again would slow every test.
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "tiny_stanza" in item.fixturenames or parameters.get("parser") == "stanza":
            item.add_marker(pytest.mark.xdist_group("stanza"))
        elif "fitted" in parameters:
            item.add_marker(pytest.mark.xdist_group(item.callspec.id))


def send_downloads_to(server, folder, patch):
    """Point every download at ``server``, and every place that keeps one into ``folder``."""
    patch.setenv("SYNGRAPH_CACHE", str(folder / "cache"))
    patch.setenv("HF_ENDPOINT", f"{server.url}/hub")
    patch.setenv("SYNGRAPH_SPACY_URL", f"{server.url}/spacy")
    patch.setenv("SYNGRAPH_CONDA_CHANNEL", f"{server.url}/conda")
    patch.setenv("STANZA_RESOURCES_DIR", str(folder / "stanza"))
    patch.setenv("STANZA_RESOURCES_URL", f"{server.url}/stanza")
    patch.delenv("STANZA_MODEL_URL", raising=False)
    patch.setenv("GENSIM_DATA_DIR", str(folder / "gensim-data"))
    patch.setenv("HF_HUB_CACHE", str(folder / "hub"))
    patch.setattr(hub, "HF_HUB_CACHE", str(folder / "hub"))
    patch.setattr(hub, "ENDPOINT", f"{server.url}/hub")
    template = "/hub/{repo_id}/resolve/{revision}/{filename}"
    patch.setattr(hub, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + template)
    patch.setattr(common, "DEFAULT_MODEL_DIR", str(folder / "stanza"))
    patch.setattr(common, "DEFAULT_MODEL_URL", "default")
    patch.setattr(common, "DEFAULT_RESOURCES_URL", f"{server.url}/stanza")
    if find_spec("gensim"):
        from gensim import downloader

        patch.setattr(downloader, "BASE_DIR", str(folder / "gensim-data"))
        patch.setattr(downloader, "DATA_LIST_URL", f"{server.url}/gensim/list.json")
        patch.setattr(downloader, "DOWNLOAD_BASE_URL", f"{server.url}/gensim")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """A cache with only the models that scripts/test fetched, and no way to get more."""
    models = list(cache_folder().glob("spacy-*/en_core_web_??"))
    names = (tiny_encoders.TINY_BERT, EncoderConfig().auto_english, ENCODER.auto_english)
    encoders = [Path(hub.HF_HUB_CACHE, f"models--{name.replace('/', '--')}") for name in names]
    with Server() as empty, pytest.MonkeyPatch.context() as patch:
        send_downloads_to(empty, tmp_path_factory.mktemp("home"), patch)
        for model in models:
            shutil.copytree(model, cache_folder() / model.parent.name / model.name)
        for encoder in encoders:
            copy = Path(hub.HF_HUB_CACHE, encoder.name)
            shutil.copytree(encoder, copy, ignore=shutil.ignore_patterns("blobs"))
        tiny_encoders.small_bert(hub.HF_HUB_CACHE)
        yield


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """A name or folder for each family of tokenizers."""
    return {
        "wordpiece": tiny_encoders.TINY_BERT,
        "byte-level": tiny_encoders.byte_level(tmp_path_factory.mktemp("roberta")),
        "sentencepiece": tiny_encoders.sentencepiece(tmp_path_factory.mktemp("t5")),
    }


@pytest.fixture
def server(tmp_path, monkeypatch):
    """As on a new machine: nothing is on disk, and all downloads come from this server."""
    with Server() as server:
        send_downloads_to(server, tmp_path / "home", monkeypatch)
        yield server


@pytest.fixture(scope="session")
def datapath():
    """Gives the path of a file that gensim bundles. Without gensim, the test is skipped."""
    return pytest.importorskip("gensim.test.utils").datapath


@pytest.fixture
def without_gensim(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def chromium():
    """The one browser of this worker, and Playwright's event loop.

    Playwright leaves its loop marked as running, and ``asyncio.run`` would then fail in every later
    test. So the mark is set only while a test has the browser.
    """
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def browser(chromium):
    """Its pages are closed after the test."""
    browser, loop = chromium
    asyncio._set_running_loop(loop)
    try:
        yield browser
        for context in browser.contexts:
            context.close()
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture
def browse(browser):
    """Open a file in headless Chromium. It must need no other, and fit the window's width."""

    def browse(path, width=1280):
        page, events = browser.new_page(offline=True, viewport={"width": width, "height": 800}), []
        for event in ("console", "dialog", "pageerror", "request"):
            page.on(event, lambda each: events.append(getattr(each, "url", each)))
        page.goto(path.as_uri())
        assert [each for each in events if not str(each).startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert not page.locator("script:not([type=module])").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    return browse


@pytest.fixture
def show(browse, tmp_path):
    """Open what a notebook would show."""

    def show(shown, width):
        page = f'<meta charset="utf-8"><link rel="icon" href="data:,">{shown.to_html()}'
        (tmp_path / "shown.html").write_text(page, "utf-8")
        return browse(tmp_path / "shown.html", width)

    return show


@pytest.fixture
def notes(caplog):
    """Everything that syngraph has said so far, as ``notes.text``."""
    log = logging.getLogger("syngraph")
    log.addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, "syngraph"):
        yield caplog
    log.removeHandler(caplog.handler)


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("SYNGRAPH_TEST_DATA", "unset"))
    if not folder.is_dir():
        pytest.skip("SYNGRAPH_TEST_DATA does not name a folder of real corpora")
    return folder


@pytest.fixture(scope="session")
def tiny_stanza(corpora, request, tmp_path_factory):
    """The folder of a real Stanza pipeline. It is trained once, and kept in pytest's cache."""
    recipe = TESTS / "support" / "tiny_stanza.py"
    folder = request.config.cache.mkdir(f"stanza-{version('stanza')}-{file_digest(recipe)[:8]}")
    if not (folder / "resources.json").exists():
        from tests.support.tiny_stanza import train

        # In a process of its own, since Stanza's trainers set seeds and loggers.
        arguments = corpora / "ewt" / "dev.conllu", folder, tmp_path_factory.mktemp("treebank")
        process = multiprocessing.Process(target=train, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == 0
    return folder


@pytest.fixture(scope="session")
def run():
    """Run a command, check its exit status, and give its ``stdout`` and ``stderr``."""

    def run(*arguments, status=0, stdin=None):
        arguments = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("data"), reviews()
    for name, part in (("train", rows[:160]), ("dev", rows[160:200]), ("test", rows[200:])):
        write_csv(folder / f"{name}.csv", part)
    return folder


@pytest.fixture(scope="session")
def prepared(run, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared") / "prepared"
    run("preprocess", data, "--out", folder)
    return folder


@pytest.fixture(scope="session")
def model(run, prepared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "model"
    run("train", prepared, "--out", folder, *SMALL_OPTIONS)
    return folder


@pytest.fixture(scope="session")
def extractor():
    """It knows companies, places and products. Do not change it."""
    model = syngraph.Extractor(vectors="learned", settings=documents.SETTINGS)
    return model.fit(documents.documents(150))


@pytest.fixture(scope="session")
def extractor_folder(extractor, tmp_path_factory):
    extractor.save(folder := tmp_path_factory.mktemp("extractor") / "model")
    return folder


@pytest.fixture
def put(tmp_path):
    """Write a file, or from a dict a folder of them."""

    def put(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            for inner, text in content.items():
                put(text, f"{name}/{inner}")
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def read(put):
    """Save ``content``, and give each row's text with its labels, or alone if not ``labelled``."""

    def read(content, name="data.csv", labelled=True, remembered=None, known=(), **options):
        path, options = put(content, name), ReadOptions(**options)
        source = read_file(
            path, options, labelled=labelled, remembered=remembered, known_labels=known
        )
        assert [e.row for e in source.examples] == list(range(1, len(source.examples) + 1))
        return [(e.text, "|".join(e.labels)) if labelled else e.text for e in source.examples]

    return read


@pytest.fixture
def load(put):
    """Save ``content``, and give the usable rows of each split."""

    def load(content, name="data", **options):
        splits = load_corpus(put(content, name), ReadOptions(**options), {}).splits
        return {name: [(e.text, "|".join(e.labels)) for e in rows] for name, rows in splits.items()}

    return load
