"""Mock servers on loopback."""

import hashlib
import json
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@contextmanager
def serving(respond):
    """`respond(handler)` returns the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = respond(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            if not sys.is_finalizing():  # by then its thread is gone, and this would wait for ever
                server.shutdown()


@contextmanager
def dead_address():
    """A port of our own that nothing listens on."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


class MockHub:
    """Speaks both Hugging Face's and ModelScope's protocol. It refuses the repositories that it lacks."""

    def __init__(self):
        self.repositories = {}
        self.downloads = []
        self.requests = 0
        self.sends_at_most = None
        self.honours_ranges = True
        self.corrupts = False

    def __call__(self, handler):
        self.requests += 1
        url = urlsplit(handler.path)
        name = next((name for name in self.repositories if f"/{name}/" in url.path), None)
        if name is None:
            return 403, {}, b"refused"
        files = {
            path: (len(data), hashlib.sha256(data).hexdigest())
            for path, data in self.repositories[name].items()
        }
        if url.path == f"/api/models/{name}/tree/main":
            entries = [
                {"type": "file", "path": p, "size": size, "lfs": {"oid": sha}}
                for p, (size, sha) in files.items()
            ]
            return 200, {}, json.dumps(entries).encode()
        if url.path == f"/api/v1/models/{name}/repo/files":
            entries = [
                {"Type": "blob", "Path": p, "Size": size, "Sha256": sha} for p, (size, sha) in files.items()
            ]
            return 200, {}, json.dumps({"Data": {"Files": entries}}).encode()
        if url.path == f"/api/v1/models/{name}/repo":
            assert parse_qs(url.query)["Revision"] == ["master"]
            return self._file(name, parse_qs(url.query)["FilePath"][0], handler)
        return self._file(name, unquote(url.path.partition("/resolve/main/")[2]), handler)

    def _file(self, name, path, handler):
        data = self.repositories[name][path]
        data = data[:-1] + bytes([data[-1] ^ self.corrupts])
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1]) if self.honours_ranges else 0
        self.downloads.append((path, start))
        headers = {"Content-Length": len(data) - start}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return 206 if start else 200, headers, data[start : self.sends_at_most]
