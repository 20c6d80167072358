"""Who may ask, and for how much."""

import os
import signal
import subprocess

import httpx2
import pytest

from oxcart.settings import Settings
from oxcart.web.config import Preferences, SavedPreferences, ServerConfig
from oxcart.web.guard import BODY_BYTES, UPLOAD_BYTES
from support.command import COMMAND, error_line, oxcart


@pytest.fixture
def stranger(served):
    with httpx2.Client(base_url=served.url, trust_env=False) as client:
        yield client


def test_every_route_needs_the_token(served, stranger):
    paths = served.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    assert len(routes) > 30
    for method, path in [*routes, ("get", "/"), ("get", "/page/main.js"), ("get", "/openapi.json")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe4\xb8\xad"}):
            assert stranger.request(method, path, headers=headers).status_code == 401, path
    assert stranger.get("/api/status", params={"token": served.token}).status_code == 401


def test_the_link_sets_a_cookie_that_only_the_page_itself_can_use(served, stranger):
    entered = stranger.get("/", params={"token": served.token})
    assert (entered.status_code, entered.headers["location"]) == (303, "/")
    assert "HttpOnly" in entered.headers["set-cookie"]
    assert "SameSite=strict" in entered.headers["set-cookie"]
    assert "default-src 'none'" in stranger.get("/").raise_for_status().headers["content-security-policy"]
    assert stranger.get("/api/status", headers={"Sec-Fetch-Site": "same-origin"}).status_code == 200
    assert stranger.get("/api/status", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401


@pytest.mark.parametrize("host", ["host.docker.internal", "localhost.example.invalid"])
def test_another_host_name_needs_the_bearer_token_and_no_cookie_will_do(served, stranger, host):
    stranger.get("/", params={"token": served.token})
    cookie = "; ".join(f"{name}={value}" for name, value in stranger.cookies.items())
    assert stranger.get("/v1/models", headers={"Host": host, "Cookie": cookie}).status_code == 403
    assert served.http.get("/v1/models", headers={"Host": host}).status_code == 200


def test_a_foreign_origin_is_refused_even_with_the_token(served):
    port = served.url.rpartition(":")[2]
    foreign = [
        {"Origin": "https://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    assert [served.http.get("/v1/models", headers=each).status_code for each in foreign] == [403] * 3
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert served.http.get("/v1/models", headers=own).status_code == 200


def test_too_much_is_refused_whether_or_not_its_length_is_declared(served):
    large = b"x" * (BODY_BYTES + 1)
    assert served.http.post("/api/runs", content=large).status_code == 413
    assert served.http.post("/v1/chat/completions", content=iter([large])).status_code == 413
    assert served.http.post("/api/uploads/a.txt", content=large).status_code == 201
    refused = served.http.post("/api/uploads/b.txt", content=bytes(UPLOAD_BYTES + 1))
    assert refused.status_code == 413
    assert "50" in refused.json()["error"]["message"]
    assert [each["path"] for each in served.get("/uploads")] == ["uploaded/a.txt"]


BAD_BODIES = [b"{", b"[]", b'{"prompt": " "}', b"\xff", b"[" * 100_000]


def test_a_bad_body_gets_one_message(served):
    for body in BAD_BODIES:
        answer = served.http.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code in (400, 422)
        assert answer.json()["error"]["message"]
    assert served.http.post("/api/runs", content=b'{"prompt": "Hello"}').status_code == 415

    def calculated(expression):
        body, headers = f'{{"expression": {expression}}}', {"Content-Type": "application/json"}
        return served.http.post("/api/tools/calculator", content=body, headers=headers)

    assert calculated(r'"\ud800"').json()["call"]["args"] == {"expression": "\ufffd"}
    assert [calculated(each).status_code for each in ("NaN", "1e999", "[" * 400 + "]" * 400)] == [400] * 3


def test_the_command_prints_a_link_that_works_and_stops_cleanly(folder):
    command = [*COMMAND, "serve", "--dir", str(folder), "--model", "mock", "--port", "0"]
    command += ["--max-steps", "20"]  # which is the default, and yet wins
    SavedPreferences(ServerConfig(Settings(workspace=folder)).state, None).write(
        Preferences(max_steps=3, style="react")
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            page = httpx2.get(link, follow_redirects=True, trust_env=False, timeout=60)
            assert "<title>Oxcart</title>" in page.raise_for_status().text
            bearer = {"Authorization": f"Bearer {link.partition('token=')[2]}"}
            settings = httpx2.get(
                page.url.join("/api/settings"), headers=bearer, trust_env=False, timeout=60
            ).json()
            assert (settings["max_steps"], settings["style"]) == (20, "react")
            second = oxcart("serve", "--model", "mock", "--port", page.url.port)
            assert f"Port {page.url.port} is in use" in error_line(second)
        finally:
            server.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    assert server.returncode == 0
