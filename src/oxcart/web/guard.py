"""What every request passes first: who sent it, from where, and how much."""

import json
import re
import secrets

from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oxcart.core.text import size_of, well_formed
from oxcart.web.errors import Refusal

BODY_BYTES = 1_000_000
UPLOAD_BYTES = 50_000_000

_UPLOAD_ROUTES = ("/api/uploads/", "/api/batches/files/", "/api/table")
_LOOPBACK = re.compile(r"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_SIGN_IN = """<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width"><title>Oxcart</title><h1>Oxcart</h1>
<p>Open the link that <code>oxcart serve</code> printed, or enter its token.</p>
<p lang="zh">请打开 <code>oxcart serve</code> 显示的链接，或输入令牌。</p>
<form action="/"><input name="token" type="password" aria-label="Token" autofocus> <button>OK</button></form>
"""


class Guard:
    """It sees only HTTP, since the server has neither WebSockets nor a lifespan."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        answer: ASGIApp | None
        try:
            # A page that reaches this port under its own name has no token to send.
            has_token = self._has_bearer_token(request)
            _check_sender(request, any_host=has_token)
            answer = None if has_token else self._unless_signed_in(request)
            receive = receive if answer else _replaying(await _body_of(request), receive)
        except Refusal as refusal:
            answer = refusal.response()
        except ClientDisconnect:
            return
        await (answer or self._app)(scope, receive, send_with_headers)

    def _unless_signed_in(self, request: Request) -> Response | None:
        cookie = f"oxcart_{request.scope['server'][1]}"  # one for each port, since cookies know none
        is_the_page = (request.method, request.scope["path"]) == ("GET", "/")
        if is_the_page and self._is_token(request.query_params.get("token", "")):
            # The token moves from the address bar to where no script can read it.
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="strict")
            return response
        # A page on another port of this machine is the same site, so the browser sends it the cookie too.
        is_own = is_the_page or request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if is_own and self._is_token(request.cookies.get(cookie, "")):
            return None
        if is_the_page:
            return HTMLResponse(_SIGN_IN, 401, {"WWW-Authenticate": "Bearer"})
        raise Refusal(401, "The token is missing or wrong. Use the one that `oxcart serve` printed.")

    def _has_bearer_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self._is_token(bearer.strip())

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode())


def _check_sender(request: Request, *, any_host: bool) -> None:
    """Any port will do, since a tunnel may lead here from another."""
    host = request.headers.get("host", "")
    if not (any_host or _LOOPBACK.fullmatch(host)):
        raise Refusal(403, "Without its token, this server answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        raise Refusal(403, "This server answers only its own page.")


async def _body_of(request: Request) -> bytes:
    is_a_file = request.scope["path"].startswith(_UPLOAD_ROUTES)
    limit = UPLOAD_BYTES if is_a_file else BODY_BYTES
    too_large = Refusal(
        413, f"The request is over the limit of {size_of(limit)}. Put the file in the folder."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body) if is_a_file or not body else _sound_json(body)


def _sound_json(body: bytearray) -> bytes:
    """Python reads more than an answer can carry back: half a surrogate pair, NaN, and any depth."""
    try:
        text = well_formed(json.dumps(json.loads(body), ensure_ascii=False, allow_nan=False))
        from_json(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The body is not usable JSON: {error}.") from None
    return text.encode()


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
