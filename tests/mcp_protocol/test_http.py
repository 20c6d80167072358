"""An agent with the tools of an SDK server on loopback HTTP."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from oxcart import Agent, ErrorCode, McpServers, OxcartError, ToolError
from support.mcp_sdk_server import harbour
from support.mcp_servers import Caller, eventually
from support.servers import dead_address

HEADERS = {"Authorization": "Bearer hunter2", "X-Pier": "north"}


@contextmanager
def serving(app, port=0):
    async def guarded(scope, receive, send):
        is_let_in = scope["type"] != "http" or (b"authorization", b"Bearer hunter2") in scope["headers"]
        await (app if is_let_in else PlainTextResponse("No.", 401))(scope, receive, send)

    server = uvicorn.Server(
        uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=0.1, ws="none")
    )
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def port():
    with serving(harbour().streamable_http_app()) as port:
        yield port


def remote(port, path="/mcp", **settings):
    entry = {"url": f"http://127.0.0.1:{port}{path}", "headers": HEADERS, "trusted": True}
    return McpServers({"harbour": entry | settings})


def test_headers_are_sent_and_a_token_is_not_repeated(port, monkeypatch):
    monkeypatch.setenv("HARBOUR", "hunter2")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{port}")  # as a proxy, this server would answer 404
    with Caller(remote(port, headers=HEADERS | {"Authorization": "Bearer ${HARBOUR}"})) as caller:
        assert caller.result("header", name="x-pier").text == "north"
        assert caller.result("header", name="authorization").output["result"] == "Bearer <Authorization>"


def test_a_call_that_runs_out_of_time_is_cancelled_on_the_server(port):
    with Caller(remote(port, timeout=1)) as caller:
        assert caller.result("wait").error.code == ErrorCode.TIME_LIMIT
        eventually(lambda: caller.result("count_waits").output["cancelled"])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"headers": {"Authorization": "Bearer swordfish"}}, 'HTTP 401 Unauthorized. Check its "headers".'),
        ({"path": "/swordfish"}, 'HTTP 404 Not Found. Check its "url"'),
    ],
)
def test_a_refusal_gives_its_status(port, settings, said):
    with pytest.raises(OxcartError, match=f"harbour did not start: it answered {said}") as raised:
        Agent(tools=[remote(port, **settings)])
    assert "swordfish" not in str(raised.value)


def test_an_address_where_nothing_listens_is_named_without_its_secrets():
    with dead_address() as url, pytest.raises(OxcartError) as raised:
        Agent(tools=[{"harbour": {"url": f"{url}/swordfish?key=swordfish"}}])
    assert f"did not start: {url.removeprefix('http://')} cannot be reached" in str(raised.value)
    assert "swordfish" not in str(raised.value)


def test_a_restart_between_calls_costs_no_call_and_an_outage_only_its_own():
    with ThreadPoolExecutor(1) as pool:
        with serving(harbour().streamable_http_app()) as port:
            started = remote(port).start()
            tools = {tool.name: tool for tool in started}
        with serving(harbour().streamable_http_app(), port):
            assert tools["add"](a=1).text == "2"
            waiting = pool.submit(tools["wait"])
            eventually(lambda: tools["count_waits"]().value["begun"])
        with pytest.raises(ToolError, match="may have taken effect"):
            waiting.result()
    with pytest.raises(ToolError, match="cannot be reached"):
        tools["add"](a=2)
    with serving(harbour().streamable_http_app(), port), started:
        assert tools["add"](a=3).text == "4"


def test_the_older_sse_transport_works():
    with serving(harbour().sse_app()) as port, Caller(remote(port, "/sse")) as caller:
        assert caller.result("add", a=2, b=3).text == "5"
