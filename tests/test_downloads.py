"""Real models, fetched from a loopback server that is laid out as each publisher's is."""

import asyncio
import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from stanza.resources import common

import syngraph
from syngraph.errors import DownloadError, InputError
from syngraph.models.features.encoder_download import find_encoder
from syngraph.models.features.transformer import Transformer
from syngraph.models.features.vector_download import (
    ENGLISH_VECTORS,
    find_gensim_vectors,
    open_vectors,
    resolve_vectors,
)
from syngraph.parsing.registry import load_parser
from syngraph.parsing.spacy_download import find_spacy_model, small_spacy_model
from syngraph.parsing.stanza_download import find_stanza_models
from syngraph.utils import download
from tests.support.server import BREAK_OFF, STALL
from tests.support.tiny_encoders import TINY_BERT

NAME = "en_test_web_sm"
SENTENCE = "The monkey eats an apple"
VECTORS = gzip.compress(b"2 2\nsun 1 2\nmoon 3 4\n")
COMMIT = "0" * 40
STANZA_INDEX = f"/stanza/resources_{common.DEFAULT_RESOURCES_VERSION}.json"
STANZA_URL = (
    "https://huggingface.co/stanfordnlp/stanza-{lang}/resolve/v{resources_version}"
    "/models/{filename}"
)


def files_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


@pytest.fixture(scope="module")
def pipeline():
    return files_of(find_spacy_model("en_core_web_sm"))


@pytest.fixture(scope="module")
def small_pipeline(pipeline):
    """Enough to be recognized as a pipeline, for tests that do not parse."""
    return {name: pipeline[name] for name in ("meta.json", "config.cfg")}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """The hub's client retries at once."""
    clock = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", clock)


def publish_release(server, files, sha256=None):
    version, wheel = json.loads(files["meta.json"])["version"], io.BytesIO()
    release = f"{NAME}-{version}"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{NAME}/{release}/{name}", content)
    series = {"9.0": {NAME: ["9.0.0"]}, version.rpartition(".")[0]: {NAME: [version, "0.1"]}}
    checksum = sha256 or hashlib.sha256(wheel.getvalue()).hexdigest()
    server.files |= {
        "/spacy/raw/master/compatibility.json": {"spacy": series},
        f"/spacy/raw/master/meta/{release}.json": {"checksum_whl": checksum},
        f"/spacy/releases/download/{release}/{release}-py3-none-any.whl": wheel.getvalue(),
    }


def publish_on_conda(server, files, sha256=None):
    release, archive = json.loads(files["meta.json"])["version"], io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:bz2", compresslevel=1) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"site-packages/{NAME}/{NAME}-{release}/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    record = {"name": f"spacy-model-{NAME}", "build": "0", "build_number": 0, "subdir": "noarch"}
    record["sha256"] = sha256 or hashlib.sha256(archive.getvalue()).hexdigest()
    packages = {
        f"{record['name']}-{v}-0.tar.bz2": record | {"version": v} for v in (release, "9.0")
    }
    server.files["/conda/noarch/repodata.json"] = {
        "info": {"subdir": "noarch"},
        "packages": packages,
    }
    server.files[f"/conda/noarch/{next(iter(packages))}"] = archive.getvalue()


def stanza_path(lang, name):
    url = STANZA_URL.format(
        lang=lang, resources_version=common.DEFAULT_RESOURCES_VERSION, filename=name
    )
    return url.replace("https://huggingface.co", "/hub")


def publish_stanza(server, langs, package="first", content=b"weights"):
    """An index like Stanza's, with stand-ins for the models."""
    kinds, md5 = ("tokenize", "pos", "lemma", "depparse"), hashlib.md5(content).hexdigest()
    entry = {kind: {package: {"md5": md5}} for kind in kinds}
    entry["packages"] = {"default": dict.fromkeys(kinds, package)}
    index = {"url": STANZA_URL, "zh": {"alias": "zh-hans"}, "no": {"alias": "nb"}, "bn": {}}
    server.files[STANZA_INDEX] = index | dict.fromkeys(langs, entry)
    for lang in langs:
        server.files |= {stanza_path(lang, f"{kind}/{package}.pt"): content for kind in kinds}


def publish_vectors(server, content=VECTORS):
    pytest.importorskip("gensim")
    entry = {"checksum": hashlib.md5(VECTORS).hexdigest()}
    server.files["/gensim/list.json"] = {"models": {"glove-tiny-2": entry}}
    server.files["/gensim/glove-tiny-2/glove-tiny-2.gz"] = content


@pytest.fixture(scope="module")
def encoder():
    return files_of(find_encoder(TINY_BERT))


def publish_encoder(server, files):
    names = [*files, "pytorch_model.bin", "onnx/model.safetensors"]
    listing = {"id": "ours/tiny", "siblings": [{"rfilename": name} for name in names]}
    server.files["/hub/api/models/ours/tiny"] = listing
    for revision in ("main", COMMIT):
        server.files |= {
            f"/hub/ours/tiny/resolve/{revision}/{n}": data for n, data in files.items()
        }


def test_an_encoder_comes_from_the_hub_once_and_only_counts_when_whole(encoder, server, run):
    assert "404" in run("download", "ours/tiny", status=1).stderr
    publish_encoder(server, encoder | {"model.safetensors": None})
    with pytest.raises(DownloadError, match="ours/tiny"):
        find_encoder("ours/tiny")
    publish_encoder(server, encoder)
    run("download", "ours/tiny")
    server.requests.clear()
    assert files_of(find_encoder("ours/tiny")).keys() == {
        "config.json",
        "vocab.txt",
        "model.safetensors",
    }
    assert Transformer(find_encoder("ours/tiny")).width == 128
    assert not server.requests


@pytest.fixture
def hub_server(monkeypatch, request):
    """Only the hub is empty. The parser stays where it is."""
    cache = os.environ["SYNGRAPH_CACHE"]
    server = request.getfixturevalue("server")
    monkeypatch.setenv("SYNGRAPH_CACHE", cache)
    return server


def publish_folder(server, repo, files):
    """As the hub lists and serves a whole repository."""
    for revision in ("main", "v1"):
        server.files[f"/hub/api/models/{repo}/revision/{revision}"] = {"id": repo, "sha": COMMIT}
    server.files[f"/hub/api/models/{repo}/tree/{COMMIT}"] = [
        {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
        for name, data in files.items()
    ]
    server.files |= {f"/hub/{repo}/resolve/{COMMIT}/{n}": data for n, data in files.items()}


def test_a_model_on_the_hub_serves_as_its_folder_does(model, prepared, hub_server, run, tmp_path):
    publish_folder(hub_server, "ours/reviews", files_of(model) | {"notes.bin": b"other"})
    asked = "--text=The plot was dull.", "--format=jsonl"
    expected = run("predict", model, *asked).stdout
    assert run("predict", "hf://ours/reviews", *asked).stdout == expected
    assert not any("notes.bin" in path for path in hub_server.requests)
    assert list(syngraph.load("hf://ours/reviews@v1").classes_) == ["negative", "positive"]
    assert "negative" in run("info", "hf://ours/reviews").stdout
    run("evaluate", "hf://ours/reviews", prepared, "--report", tmp_path / "report.html")
    assert "ours/reviews" in (tmp_path / "report.html").read_text(encoding="utf-8")

    hub_server.files.clear()  # The copy on disk serves when the hub does not.
    assert run("predict", "hf://ours/reviews", *asked).stdout == expected


def test_an_export_comes_from_the_hub_with_its_parser(model, hub_server, run, tmp_path):
    run("export", model, "--out", tmp_path / "export")
    publish_folder(hub_server, "ours/small", files := files_of(tmp_path / "export"))
    texts = ["The plot was dull."]
    expected = syngraph.load(tmp_path / "export").predict_proba(texts)
    assert (syngraph.load("hf://ours/small").predict_proba(texts) == expected).all()
    assert any(name.startswith("parser/") for name in files)


def test_what_is_no_model_on_the_hub_is_refused_with_the_cause(encoder, server, run):
    publish_folder(server, "ours/tiny", encoder)
    for name, status, message in (
        ("hf://ours/tiny", 2, "--encoder ours/tiny"),
        ("hf://ours/missing", 1, "404"),
        ("hf://ours", 2, "hf://OWNER/NAME"),
        ("hf://ours/../tiny", 2, "hf://OWNER/NAME"),
    ):
        assert message in run("predict", name, "--text=fine", status=status).stderr
    assert not any("safetensors" in path for path in server.requests)


def test_an_encoders_pooling_is_downloaded_with_it(encoder, server):
    publish_encoder(server, encoder | {"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    assert Transformer(find_encoder("ours/tiny")).pooling == "cls"


def test_an_unreachable_hub_is_one_message(server, run):
    server.shutdown()
    server.server_close()
    assert "could not be reached" in run("download", "encoder", status=1).stderr


def test_an_encoder_with_custom_code_is_refused_before_its_weights_come(encoder, server):
    config = json.loads(encoder["config.json"]) | {"auto_map": {"AutoModel": "mine.Model"}}
    publish_encoder(server, encoder | {"config.json": config})
    with pytest.raises(InputError, match="custom code"):
        find_encoder("ours/tiny")
    assert not any("safetensors" in path for path in server.requests)


def test_the_hub_gets_the_token_and_a_rate_limit_is_waited_out(encoder, server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    publish_encoder(server, encoder)
    server.refusals["/hub/api/models/ours/tiny"] = [401, 429]
    with pytest.raises(DownloadError, match=r"401 .*HF_TOKEN.* encoder= a folder"):
        find_encoder("ours/tiny")
    assert files_of(find_encoder("ours/tiny")) == encoder
    # Once a process, the Hub's library may make a request of its own, with no token.
    assert {x for path, x in server.authorizations if "ours/tiny" in path} == {"Bearer made-up"}


def test_spacy_comes_from_its_releases_once_also_in_a_subprocess(pipeline, server):
    publish_release(server, pipeline)
    command = [sys.executable, "-m", "syngraph", "download", f"spacy:{NAME}"]
    assert "%" not in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert sorted(server.requests) == sorted(server.files)
    server.requests.clear()
    assert syngraph.parse(SENTENCE, parser=load_parser(f"spacy:{NAME}", "en")).heads[0] == 1
    assert files_of(find_spacy_model(NAME)) == pipeline
    assert not server.requests


def test_spacy_falls_back_on_conda_forge_even_inside_an_event_loop(small_pipeline, server):
    server.files["/spacy/raw/master/compatibility.json"] = {"message": "not an index"}
    publish_on_conda(server, small_pipeline)

    async def notebook_cell():
        return find_spacy_model(NAME)

    assert files_of(asyncio.run(notebook_cell())) == small_pipeline


def test_a_failure_names_each_source_and_a_remedy(pipeline, server):
    files = {"meta.json": pipeline["meta.json"], "tokenizer": b"rules"}
    publish_release(server, files, sha256="0" * 64)
    publish_on_conda(server, files, sha256="0" * 64)
    causes = r"whl arrived damaged.*bz2 arrived damaged.*spacy download"
    with pytest.raises(DownloadError, match=causes):
        find_spacy_model(NAME)
    with pytest.raises(DownloadError, match=r"no official pipeline.*conda.*lang='multi'"):
        load_parser("spacy", "sw")


def test_an_installed_spacy_package_needs_no_download(server, tmp_path, monkeypatch):
    folder = tmp_path / "site" / NAME / f"{NAME}-3.8.0"
    folder.mkdir(parents=True)
    for path in (folder / "config.cfg", folder / "meta.json", folder.parent / "__init__.py"):
        path.touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert find_spacy_model(NAME) == folder
    assert not server.requests


def test_stanza_fetches_what_its_parser_needs_once(tiny_stanza, server, run):
    index = json.loads((tiny_stanza / "resources.json").read_bytes())
    index |= {"url": server.url + "/stanza/{lang}/{filename}", "english": {"alias": "en"}}
    index["en"]["packages"]["default"]["ner"] = "unwanted"
    index["en"]["ner"] = {"unwanted": {}}
    for name, content in files_of(tiny_stanza / "en").items():
        index["en"][name.partition("/")[0]]["tiny"]["md5"] = hashlib.md5(content).hexdigest()
        server.files[f"/stanza/en/{name}"] = content
    server.files[f"/stanza/resources_{common.DEFAULT_RESOURCES_VERSION}.json"] = index

    run("download", "stanza", "--lang", "english")
    assert sorted(server.requests) == sorted(server.files)
    server.requests.clear()
    assert len(syngraph.parse(SENTENCE, parser=load_parser("auto", "en"))) == 5
    assert len(syngraph.parse(SENTENCE, parser=load_parser("auto", "en-US"))) == 5
    assert not server.requests


def test_stanza_uses_the_hubs_mirror_token_and_retries(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    publish_stanza(server, ["de"])
    server.refusals[stanza_path("de", "pos/first.pt")] = [429, 429]
    assert [file.read_bytes() for file in find_stanza_models("de").files] == [b"weights"] * 4
    # The index is not on the hub.
    assert {x for _, x in server.authorizations} == {None, "Bearer made-up"}


@pytest.mark.parametrize("package", ["first", "renamed"])
def test_a_stale_stanza_index_is_renewed_only_for_the_language_that_needs_it(server, package):
    publish_stanza(server, ["de", "fr"])
    german = load_parser("stanza", "de")
    shutil.copytree(german.folder / "de" / "pos", german.folder / "fr" / "pos")
    server.files.clear()
    publish_stanza(server, ["de", "fr", "th"], package, b"retrained")
    for lang in ("fr", "th"):
        assert {file.read_bytes() for file in find_stanza_models(lang).files} == {b"retrained"}
    server.requests.clear()
    assert load_parser("stanza", "de") == german
    assert not server.requests


def test_stanzas_index_on_disk_serves_if_no_other_is_to_be_had(server):
    with pytest.raises(DownloadError, match=r"404 .*parser='stanza:FOLDER'"):
        find_stanza_models("de")
    publish_stanza(server, ["de", "fr"])
    find_stanza_models("de")
    del server.files[STANZA_INDEX]
    assert len(find_stanza_models("fr").files) == 4


def test_a_damaged_stanza_model_is_never_used(server):
    publish_stanza(server, ["de"])
    server.files[stanza_path("de", "tokenize/first.pt")] = b"damaged"
    with pytest.raises(DownloadError, match="checksum is wrong"):
        find_stanza_models("de")
    publish_stanza(server, ["de"])
    assert {file.read_bytes() for file in find_stanza_models("de").files} == {b"weights"}


@pytest.mark.parametrize(
    ("lang", "stanza", "spacy"),
    [
        ("pt-BR", "pt", "pt_core_news_sm"),
        ("zh-CN", "zh-hans", "zh_core_web_sm"),
        ("zh-TW", "zh-hant", "zh_core_web_sm"),
        ("zh-Hans-HK", "zh-hans", "zh_core_web_sm"),
        ("no", "nb", "nb_core_news_sm"),
    ],
)
def test_a_language_code_finds_each_librarys_own(server, lang, stanza, spacy):
    publish_stanza(server, [stanza])
    assert (load_parser("auto", lang).lang, small_spacy_model(lang)) == (stanza, spacy)


def test_english_with_a_region_is_english():
    assert load_parser("auto", "en-US") == load_parser("auto", "en")
    assert resolve_vectors("auto", "en-US") == ENGLISH_VECTORS


@pytest.mark.parametrize(("lang", "count"), [("en-US", 2), ("pt-BR", 1), ("no", 1)])
def test_stored_language_codes_split_words_as_ever(lang, count):
    assert len(syngraph.parse("don't", parser="words", lang=lang)) == count


@pytest.mark.parametrize("lang", ["bn", "sw"])
def test_a_language_without_a_parser_is_pointed_to_multi(server, lang):
    publish_stanza(server, [])
    with pytest.raises(InputError, match=f"no parser for the language '{lang}'.*lang='multi'"):
        load_parser("auto", lang)


@pytest.mark.parametrize("name", ["conceptnet-numberbatch-17-06-300", "word2vec-ruscorpora-300"])
def test_vectors_whose_keys_are_not_words_are_not_downloaded(server, name):
    pytest.importorskip("gensim")
    with pytest.raises(InputError, match="would match no word"):
        find_gensim_vectors(name)
    assert not server.requests


def test_a_failed_download_exits_with_1(run, server):
    run("download", "gensim:glove-wiki-gigaword-50", status=1)
    assert server.requests


def test_without_gensim_only_its_downloads_are_refused(without_gensim):
    assert open_vectors("spacy:en_core_web_md")["cat"].shape == (300,)
    with pytest.raises(InputError, match="needs gensim"):
        open_vectors("gensim:glove-tiny-2")


def test_a_download_that_would_not_fit_is_not_begun(server, monkeypatch):
    publish_vectors(server)
    usage = shutil.disk_usage(".")._replace(free=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match="of space"):
        find_gensim_vectors("glove-tiny-2")


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again(server, status):
    publish_vectors(server)
    server.refusals = {path: [status] for path in server.files}
    assert find_gensim_vectors("glove-tiny-2").read_bytes() == VECTORS


def test_a_server_that_stays_busy_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))
    server.refusals["/gensim/list.json"] = [503] * 9
    publish_vectors(server)
    with pytest.raises(DownloadError, match="answered 503"):
        find_gensim_vectors("glove-tiny-2")
    assert len(server.requests) == 5


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_conda_channel_is_asked_again(small_pipeline, server, status):
    publish_on_conda(server, small_pipeline)
    server.refusals = {path: [status] for path in server.files}
    assert files_of(find_spacy_model(NAME)) == small_pipeline


def test_a_busy_hub_is_asked_again_for_a_file(server):
    server.files[f"/hub/ours/tiny/resolve/{COMMIT}/file"] = b"content"
    server.refusals = {path: [503] for path in server.files}
    assert download.fetch_hub_file("ours/tiny", "file", COMMIT).read_bytes() == b"content"


def test_two_runs_share_one_download(server):
    publish_vectors(server)
    with ThreadPoolExecutor(2) as runs:
        found = list(runs.map(open_vectors, ["gensim:glove-tiny-2"] * 2))
    assert [vectors["moon"].tolist() for vectors in found] == [[3, 4]] * 2
    assert len(server.requests) == 2  # The list and the file.


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (STALL, "silent for 0.2 seconds"),
        (BREAK_OFF, "broke off"),
        (b"something else", "checksum is wrong"),
        (None, "404"),
    ],
)
def test_a_broken_download_is_never_used(server, monkeypatch, failure, message):
    publish_vectors(server, failure)
    with monkeypatch.context() as patch:
        patch.setattr(download, "TIMEOUT", 0.2 if failure is STALL else download.TIMEOUT)
        with pytest.raises(DownloadError, match=message):
            find_gensim_vectors("glove-tiny-2")
    publish_vectors(server)
    assert find_gensim_vectors("glove-tiny-2").read_bytes() == VECTORS


def test_the_command_reports_a_failure_without_a_traceback(server, run):
    assert "Could not download" in run("download", "spacy", status=1).stderr
    publish_vectors(server)
    assert "Did you mean 'glove-tiny-2'" in run("download", "gensim:glove-tiny", status=2).stderr
    assert "Choose from" in run("download", "word2vec:news", status=2).stderr
