"""The routes, their guards, and the practice page in a real browser."""

import asyncio
import io
import os
import shutil
import socket
import threading
import wave
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from urllib.parse import urlsplit

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import scoremodels
from scoremodels.grader.saved import whole_test_of
from scoremodels.serve.app import create_app
from scoremodels.serve.guard import Access
from scoremodels.serve.limits import Limits

TEXT = "We call it bear and it is very big"
PREDICT = "/v1/graders/essays/predict"


@pytest.fixture(scope="module")
def grader(simulated):
    return scoremodels.fit(simulated.filter(like="f_"), simulated["score"], ids=simulated["id"])


@pytest.fixture(scope="module")
def rows(simulated):
    table = simulated.filter(regex="^id$|^f_")[:40]
    return table.astype(object).where(table.notna(), None).to_dict("records")


@pytest.fixture(scope="module")
def client(serving, worker, grader):
    app = create_app({"essays": whole_test_of(grader)}, worker, Access(), Limits(audio_seconds=20, rows=50))
    with serving(app) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as opened:
        yield opened


def speech(client, audio, text=TEXT, **options):
    return client.post("/v1/speech", files={"audio": ("a.wav", audio)}, data={"text": text}, **options)


def silence(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000 * seconds))
    return file.getvalue()


def test_eight_clients_at_once_get_the_librarys_answers(client, said):
    readings = [(said(text), text) for text in (TEXT, "The ship leaves early")]
    expected = [scoremodels.score_speech(*reading, backend="sphinx").to_dict() for reading in readings]
    with ThreadPoolExecutor(8) as clients:
        answers = list(
            clients.map(lambda pair: speech(client, pair[0].read_bytes(), pair[1]).json(), readings * 4)
        )
    assert answers == expected * 4
    schema = client.get("/openapi.json").json()["components"]["schemas"]["SpeechAnswer"]
    assert set(schema["properties"]) == set(expected[0])
    assert client.get("/health").json() == {
        "status": "ok",
        "backend": expected[0]["backend"],
        "graders": ["essays"],
    }


def test_rows_get_the_columns_and_values_of_predict(client, grader, rows, command):
    grader.save("g.json")
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    command("predict g.json t.csv --out p.csv")
    shuffled = [{"note": "<b>", **dict(reversed(row.items()))} for row in rows]
    answer = pd.DataFrame(client.post(PREDICT, json={"rows": shuffled}).json()["rows"])
    written = pd.read_csv("p.csv", keep_default_na=False).drop(columns="human")  # empty, for a rater to fill
    pd.testing.assert_frame_equal(answer, written, check_dtype=False)


def test_bad_input_gets_its_cause(client, rows, tmp_path):
    feature = next(name for name in rows[0] if name.startswith("f_"))
    playlist = f"ffconcat version 1.0\nfile '{tmp_path / 'other.wav'}'\n".encode()
    (tmp_path / "other.wav").write_bytes(silence(1))
    for answer, status, cause in [
        (speech(client, b""), 422, "empty"),
        (speech(client, playlist), 422, "cannot be read"),
        (speech(client, silence(2)), 422, "speech"),
        (speech(client, silence(30)), 413, "longer than 20 seconds"),
        (speech(client, silence(1), "a " * 6000), 413, "10,000 characters"),
        (client.post("/v1/speech", data={"audio": str(tmp_path / "other.wav")}), 422, "the recording itself"),
        (client.post("/v1/graders/other/predict", json={"rows": rows}), 404, "essays"),
        (client.post(PREDICT, json={"rows": rows * 2}), 413, "50 rows"),
        (client.post("/v1/speech", files={"audio": silence(2)}, data={"prompt": TEXT}), 422, "not: prompt"),
        (client.post(PREDICT, data={"rows": "[]"}), 422, "Content-Type"),
        (client.post(PREDICT, json={"rows": []}), 422, "rows"),
        (client.post(PREDICT, json={"rows": [{feature: 1}]}), 422, "lacks the grader's feature"),
        (
            client.post(PREDICT, json={"rows": [rows[0], rows[1] | {feature: "many"}]}),
            422,
            f"row 2, column '{feature}'",
        ),
        (client.post(PREDICT, json={"rows": [{feature: [1]}]}), 422, "Give a number"),
        (
            client.post(PREDICT, content=b"{", headers={"Content-Type": "application/json"}),
            422,
            "not valid JSON",
        ),
    ]:
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


@pytest.mark.parametrize(
    ("access", "headers", "status"),
    [
        (Access(), {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        (Access(), {"Host": "rebound.example"}, 403),
        (Access(), {"Host": "127.0.0.1.example"}, 403),
        (Access(), {"Origin": "http://127.0.0.1:1"}, 403),
        (Access(), {"Origin": "null"}, 403),
        (
            Access(hosts=("school.example",)),
            {"Host": "school.example", "Origin": "https://school.example"},
            200,
        ),
        (Access(False, token="secret"), {}, 401),
        (Access(False, token="secret"), {"Authorization": "Bearer secre"}, 401),
        (Access(False, token="secret"), {"Authorization": "Bearer secret", "Host": "any.example"}, 200),
    ],
)
def test_who_may_ask(grader, rows, access, headers, status):
    app = create_app({"essays": whole_test_of(grader)}, "No speech here.", access, Limits())

    async def ask():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://127.0.0.1"
        ) as client:
            return await client.post(PREDICT, json={"rows": rows[:1]}, headers=headers)

    assert asyncio.run(ask()).status_code == status


class Held:
    """A worker that scores nothing until it is let go."""

    is_ready = True

    def __init__(self):
        self.started, self.let_go, self.loading = threading.Semaphore(0), threading.Event(), Future()
        self.loading.set_result("held")

    async def score(self, *arguments):
        self.started.release()
        await asyncio.to_thread(self.let_go.wait, 60)
        return {}


def test_too_many_too_large_and_too_slow_are_refused_and_the_service_recovers(serving):
    held, limits = Held(), Limits(queue=2, body_bytes=50_000, upload_seconds=2)
    app = create_app({}, held, Access(), limits)
    with serving(app) as address, httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        with ThreadPoolExecutor(2) as clients:
            waiting = [clients.submit(speech, client, silence(1)) for _ in range(2)]
            assert all(held.started.acquire(timeout=60) for _ in waiting)
            assert speech(client, silence(1)).status_code == 503
            assert client.get("/health").status_code == 200
            held.let_go.set()
        assert [each.result().status_code for each in waiting] == [200, 200]
        assert speech(client, silence(4)).status_code == 413
        unstated = client.build_request("POST", "/v1/speech", files={"audio": silence(4)})
        kind = {"Content-Type": unstated.headers["Content-Type"]}
        assert client.post("/v1/speech", content=iter([unstated.read()]), headers=kind).status_code == 413
        with socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=60) as stalled:
            head = f"Host: localhost\r\nContent-Length: 99\r\nContent-Type: {kind['Content-Type']}"
            stalled.sendall(f"POST /v1/speech HTTP/1.1\r\n{head}\r\n\r\n".encode())
            assert stalled.recv(12) == b"HTTP/1.1 408"
        assert speech(client, silence(1)).status_code == 200


def test_another_address_needs_a_token(command, monkeypatch):
    monkeypatch.delenv("SCOREMODELS_TOKEN", raising=False)
    assert "--no-token" in command("serve --host 0.0.0.0", status=2)


# Notes each stretch of sound that the page plays.
LISTEN = """window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, from, length) {
    played.push([from, length, this.buffer.duration]);
    start.call(this, when, from, length);
};"""


def test_a_learner_records_opens_a_word_and_hears_it(client, said, lacking):
    if not (chromium := shutil.which("chromium")):
        lacking("needs chromium on the PATH")
    reading, address = said(TEXT), str(client.base_url)
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={reading}%noloop"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=microphone)
        page, faults = browser.new_context(viewport={"width": 390, "height": 800}).new_page(), []
        page.on("request", lambda fetch: fetch.url.startswith(address) or faults.append(fetch.url))
        page.on("pageerror", faults.append)
        page.add_init_script(LISTEN)
        page.goto(address)
        page.fill("#text", TEXT)
        page.click("#record")
        expect(page.locator("#status")).to_contain_text("microphone was refused")

        page.context.grant_permissions(["microphone"])
        page.keyboard.press("Enter")
        expect(page.locator("#record")).to_have_text("Stop and score")
        page.wait_for_timeout(3500)
        page.keyboard.press("Enter")
        words = page.locator(".try button.word")
        expect(words).to_have_count(len(TEXT.split()))
        expect(page.locator(".scores b")).to_have_count(3)

        page.fill("#text", f"{TEXT} <b>indeed</b>")
        page.set_input_files("#file", reading)
        expect(page.locator(".try")).to_have_count(2)
        newest = page.locator(".try").first
        expect(newest.locator(".asked")).to_contain_text("<b>indeed</b>")
        newest.locator("button.word").nth(3).press("Enter")
        expect(newest.locator(".sounds h3")).to_contain_text("bear")
        page.wait_for_function("() => played.length")
        bear = speech(client, reading.read_bytes(), f"{TEXT} <b>indeed</b>").json()["words"][3]
        start, length, _ = page.evaluate("played[0]")
        assert (start, start + length) == pytest.approx((bear["start"], bear["end"]), abs=0.05)
        expect(newest.locator(".sounds li > span")).to_have_text([phone["ipa"] for phone in bear["phones"]])
        expect(newest.locator(".messages")).to_contain_text("indeed")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert faults == []


def test_a_worker_that_dies_is_started_again(client, worker, said):
    with pytest.raises(BrokenProcessPool):
        worker._pool.submit(os._exit, 1).result()
    audio = said(TEXT).read_bytes()
    assert speech(client, audio).status_code == 503
    assert speech(client, audio).status_code == 200
