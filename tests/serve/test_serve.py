import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
import uvicorn
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from syngraph.data.batching import graph_lengths
from syngraph.models.model import Model
from syngraph.models.runtime import Runtime
from syngraph.serve import app as serve
from syngraph.serve import server as listening
from syngraph.serve.batcher import Batcher
from syngraph.serve.schemas import Texts
from tests.support.processes import needs_fork, serving
from tests.support.samples import HOSTILE, SMALL_OPTIONS, WIDTHS, reviews

pytestmark = [needs_fork, pytest.mark.xdist_group("serving")]

TEXTS = [text for text, _ in reviews()[:60]] + [" ", HOSTILE, "\ud83d", "\x00"]


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    limits = ["--max-bytes=20000", "--max-texts=64", "--max-explained=2"]
    with serving(model, tmp_path_factory.mktemp("serve") / "log", *limits) as url:
        yield url


def printed(run, command, model, texts, *options):
    lines = run(command, model, *(f"--text={text}" for text in texts), *options).stdout
    return list(map(json.loads, lines.splitlines()))


def test_a_huge_target_is_refused_at_its_limit(model, tmp_path):
    huge = "tea " * 200_000
    with serving(model, tmp_path / "log") as url:
        for route, text, target in (("predict", "tea", huge), ("explain", huge, [0, len(huge)])):
            answer = requests.post(f"{url}/{route}", json={"texts": [text], "targets": [[target]]})
            assert answer.status_code == 422
            assert "characters, and the limit is 1,000" in answer.json()["detail"]


def test_every_route_says_that_a_text_was_truncated(run, prepared, tmp_path):
    model, text = tmp_path / "model", "The plot was dull and very long."
    run("train", prepared, "--out", model, "--max-words=4", *SMALL_OPTIONS, "--epochs=1")
    with serving(model, tmp_path / "log") as url:
        for route in ("predict", "explain"):
            answer = requests.post(f"{url}/{route}", json={"texts": [text, "dull"]})
            long, short = answer.json()["results"]
            assert (long["note"].startswith("truncated"), "note" in short) == (True, False)
        assert "Note: truncated" in requests.post(url, data={"text": text}).text


def test_a_null_target_is_a_blank_one():
    [example] = Texts(texts=["never again"], targets=[[None]]).examples()
    assert example.has_blank_target


def test_many_clients_get_the_answers_of_predict(run, model, url):
    expected = printed(run, "predict", model, TEXTS, "--format=jsonl")

    def check(first):
        answer = requests.post(f"{url}/predict", json={"texts": TEXTS[first : first + 3]})
        pairs = zip(answer.json()["results"], expected[first : first + 3], strict=True)
        for row, (found, line) in enumerate(pairs, start=1):
            assert found == line | {"row": row, "scores": pytest.approx(line["scores"], abs=1e-5)}

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(check, range(len(TEXTS) + 1)))


@pytest.mark.parametrize("method", ["shapley", "occlusion"])
def test_explanations_are_those_of_explain(run, model, url, method):
    body = {"texts": [TEXTS[0], ""], "label": "negative", "method": method}
    found, blank = requests.post(f"{url}/explain", json=body).json()["results"]
    expected = printed(
        run, "explain", model, body["texts"], "--json", "--label=negative", f"--method={method}"
    )
    assert (found.keys(), blank) == (expected[0].keys(), expected[1])
    for parts in ("words", "arcs"):
        assert found[parts] == [pytest.approx(part, abs=1e-4) for part in expected[0][parts]]


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("predict", json.dumps({"texts": ["a"] * 65}), 413, "limit is 64"),
        ("explain", json.dumps({"texts": ["a"] * 3}), 413, "--max-explained"),
        ("predict", json.dumps({"texts": ["a" * 20_000]}), 413, "20,000 bytes"),
        ("predict", iter([b" " * 9_000] * 3), 413, "20,000 bytes"),
        ("", "text=" + "a" * 20_000, 413, "20,000 bytes"),
        ("predict", '{"texts": "one"}', 422, "body.texts"),
        ("predict", '{"texts": [NaN]}', 422, "body.texts.0"),
        ("predict", "{", 422, "JSON"),
        ("predict", "[" * 9_000, 400, "body"),
        ("explain", '{"texts": ["a"], "label": "positiv"}', 422, "Did you mean"),
    ],
    ids=range(10),
)
def test_wrong_requests_are_refused_with_the_reason(url, route, body, status, message):
    answer = requests.post(f"{url}/{route}", body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert message in answer.json()["detail"]


@pytest.mark.parametrize("method", ["shapley", "occlusion"])
def test_a_prediction_is_answered_in_the_midst_of_an_explanation(model, method):
    predictor, calls, asked = Model.load(model).predictor(Runtime.choose("cpu")), [], []

    def score(graphs, outputs):
        calls.append(graph_lengths(graphs))
        if len(calls) == 2:  # The explanation is under way, and goes on once a prediction waits.
            asked.append(threads.submit(post, "predict", texts=["Superb"] * 3))
            while not (batcher._waiting or asked[0].done()):
                time.sleep(0.01)
        if len(calls) == 4:  # It goes no further until that client has its answer.
            asked[0].result(timeout=60)
        return predictor.backend.run(graphs, outputs)

    def post(route, **body):
        answer = requests.post(f"http://127.0.0.1:{listener.getsockname()[1]}/{route}", json=body)
        return answer.json()["results"]

    batcher = Batcher(replace(predictor, backend=SimpleNamespace(run=score)))
    app = serve.create_app(batcher, "model", "id", serve.RequestLimits(10_000, 8, 8))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with listening.listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(2) as threads:
        threads.submit(server.run, [listener])
        try:
            [found] = post("explain", texts=[" ".join(TEXTS[:8])], method=method)
        finally:
            server.should_exit = True
    assert [each["label"] for each in asked[0].result()] == ["positive"] * 3
    assert calls[2] == [1, 1, 1]
    assert len(calls) > 10
    assert max(map(sum, calls)) <= 256
    assert found["text"] == " ".join(TEXTS[:8])


def impatient():
    serve.STALL_SECONDS = listening._SHUTDOWN_SECONDS = 0.3


def request(route, body):
    head = f"POST {route} HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\n"
    return f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def connect(url, sent):
    client = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60)
    client.sendall(sent)
    return client


def rest_of(client):
    """All that comes until the server hangs up."""
    parts = []
    with suppress(ConnectionResetError):
        while part := client.recv(1 << 20):
            parts.append(part)
    return b"".join(parts)


def test_clients_that_stall_are_dropped_and_hold_up_no_shutdown(model, tmp_path):
    whole, size = request("/predict", '{"texts": ["Superb"]}'), 9_000_000
    starts = [whole[:-5], request("/", "text=Superb")[:-5]]
    with ExitStack() as clients:
        with serving(model, tmp_path / "log", "--max-bytes=10000000", prepare=impatient) as url:
            stalled = [clients.enter_context(connect(url, sent)) for sent in starts]
            assert requests.post(f"{url}/predict", json={"texts": ["Superb"]}).ok
            assert [rest_of(each)[:12] for each in stalled] == [b"HTTP/1.1 408"] * 2

            # The answer repeats the text, so it is larger than the system's buffers.
            large = request("/predict", json.dumps({"texts": [" " * size]}))
            not_reading = clients.enter_context(connect(url, large))
            clients.enter_context(connect(url, whole[:30]))
            assert not_reading.recv(12) == b"HTTP/1.1 200"
        assert len(rest_of(not_reading)) < size


def test_neither_a_steady_client_nor_a_slow_model_is_a_stall(model, tmp_path):
    def prepare():
        impatient()
        real = Batcher._answer
        Batcher._answer = lambda self, asked: (time.sleep(0.7 * len(asked)), real(self, asked))

    whole = request("/predict", '{"texts": ["Superb"]}' + " " * 35_000)
    with serving(model, tmp_path / "log", prepare=prepare) as url, connect(url, b"") as client:
        for at in range(0, len(whole), 1_000):
            client.sendall(whole[at : at + 1_000])
            time.sleep(0.02)
        assert b'"label":"positive"' in rest_of(client)


def scraped(url):
    families = text_string_to_metric_families(requests.get(f"{url}/metrics").text)
    return {(x.name, *x.labels.values()): x.value for each in families for x in each.samples}


def test_metrics_count_what_was_answered_and_hold_no_text(model, tmp_path):
    texts = [*TEXTS[:9], "secret", " "]
    with serving(model, tmp_path / "log", "--min-score=0.9") as url:
        results = requests.post(f"{url}/predict", json={"texts": texts}).json()["results"]
        requests.post(f"{url}/predict", json={"secret": 1})
        requests.get(f"{url}/secret?secret")
        counts, health = scraped(url), requests.get(f"{url}/health").json()
    assert (health["min_score"], health["min_familiarity"]) == (0.9, 0)
    labels = [each["label"] for each in results]
    assert counts["syngraph_texts_total",] == len(texts)
    for label in ("positive", "negative"):
        assert counts["syngraph_labels_total", label] == labels.count(label) > 0
    assert counts["syngraph_abstentions_total", "other"] == 1
    assert counts["syngraph_abstentions_total", "unsure"] == labels.count(None) - 1 > 0
    for route, status in (("/predict", "200"), ("/predict", "422"), ("other", "404")):
        assert counts["syngraph_requests_total", route, status] == 1
    assert counts["syngraph_request_seconds_count", "/predict"] == 2
    assert "secret" not in str(counts)


@pytest.mark.parametrize("route", ["predict", "explain"])
def test_ids_come_back_as_they_were_sent(url, route):
    for ids in (["007", 7], [HOSTILE, 2**70]):
        answer = requests.post(f"{url}/{route}", json={"texts": ["dull", ""], "ids": ids})
        assert [each["id"] for each in answer.json()["results"]] == ids
    refused = requests.post(f"{url}/{route}", json={"texts": ["dull", "fine"], "ids": [1]})
    assert refused.status_code == 422
    assert '1 "ids" for 2 "texts"' in refused.json()["detail"]


def test_it_describes_itself(url, model):
    health = requests.get(f"{url}/health").json()
    assert health["model_id"] == json.loads((model / "syngraph.json").read_bytes())["checksum"]
    assert (health["labels"], health["limits"]["texts"]) == (["negative", "positive"], 64)
    document = requests.get(f"{url}/openapi.json").json()
    assert document["paths"].keys() == {"/predict", "/explain", "/health", "/metrics"}
    page = requests.get(f"{url}/docs").text
    assert "openapi.json" in page
    assert "POST /predict" in page
    assert "https://" not in page


def test_the_page_works_from_the_keyboard_and_back_returns(url, browser):
    width = min(WIDTHS)
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("console", "dialog", "pageerror"):
        page.on(event, lambda each: events.append(each))
    page.goto(url)
    first = "The café was superb 👍🏽\n</textarea><script>alert(1)</script>"
    second = "The plot was dull."

    def expect_shown(text, label):
        expect(page.locator(".verdict")).to_contain_text(label)
        expect(page.get_by_label("Text")).to_have_value(text)
        assert page.inner_text(".text") == text.replace("\n", " ")
        assert "nsubj" in page.locator("svg:visible").text_content()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    expect(page.get_by_label("Text")).to_be_focused()
    page.keyboard.insert_text(first)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect_shown(first, "positive")
    for key in ("Shift+Tab", "ControlOrMeta+a"):
        page.keyboard.press(key)
    page.keyboard.insert_text(second)
    page.keyboard.press("Control+Enter")
    expect_shown(second, "negative")
    assert page.url == f"{url}/"

    page.go_back()
    expect_shown(first, "positive")
    page.reload()
    expect_shown(first, "positive")
    page.go_forward()
    expect_shown(second, "negative")
    page.get_by_label("Text").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("svg:visible")).to_have_count(0)
    assert not events


def test_a_text_that_was_not_sent_outlives_a_reload_and_a_visit_elsewhere(url, browser):
    page = browser.new_page()
    page.goto(url)
    page.get_by_label("Text").fill("Half a thou")
    page.reload()
    expect(page.get_by_label("Text")).to_have_value("Half a thou")
    page.get_by_label("Text").fill("Half a thought")
    page.get_by_role("link").click()
    page.go_back()
    expect(page.get_by_label("Text")).to_have_value("Half a thought")


def test_the_page_says_what_went_wrong_and_keeps_the_text(url, browser):
    page = browser.new_page()
    page.goto(url)
    for text, offline, message in (("a" * 20_000, False, "20,000 bytes"), ("a", True, "no answer")):
        page.context.set_offline(offline)
        page.get_by_label("Text").fill(text)
        page.get_by_role("button").click()
        expect(page.get_by_role("status")).to_contain_text(message)
        assert page.get_by_label("Text").input_value() == text


def test_the_page_works_without_scripts(url, browser):
    page, text = browser.new_page(java_script_enabled=False), "Superb.\n</textarea><b>"
    page.goto(url)
    page.get_by_label("Text").fill(text)
    page.get_by_role("button").click()
    assert page.inner_text(".text") == text.replace("\n", " ")
    assert page.get_by_label("Text").input_value() == text


def test_an_extractor_is_served(run, extractor_folder, tmp_path, browser):
    texts = ["Norvik is based in Oslo. 👍🏽 </text><script>alert(1)</script>", " "]
    with serving(extractor_folder, tmp_path / "log") as url:
        for route, option in (("predict", "--format=jsonl"), ("explain", "--json")):
            found = requests.post(f"{url}/{route}", json={"texts": texts}).json()["results"]
            assert found == printed(run, route, extractor_folder, texts, option)
            assert found[0]["relations"][0]["label"] == "based in"
        refused = requests.post(f"{url}/explain", json={"texts": texts, "method": "shapley"})
        assert refused.status_code == 422
        health = requests.get(f"{url}/health").json()
        assert (health["task"], health["relation_labels"]) == ("extraction", ["based in", "makes"])
        assert scraped(url)["syngraph_labels_total", "based in"] == 1
        assert "RelationWithPath" in requests.get(f"{url}/docs").text

        for width, scripts in zip(WIDTHS, (True, False), strict=True):
            window = {"width": width, "height": 800}
            page = browser.new_page(viewport=window, java_script_enabled=scripts)
            page.goto(url)
            page.get_by_label("Text").fill(texts[0])
            page.get_by_role("button").click()
            expect(page.locator(".annotated svg:visible").first).to_contain_text("based in")
            assert "<script>" in page.text_content(".annotated")
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_port_in_use_is_named(run, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = run("serve", model, f"--port={taken.getsockname()[1]}", status=2)
    assert "Choose another --host or --port" in refused.stderr
