"""The report server: read-only, on this machine only, and serving evidence and nothing else."""

import io
import shutil
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, unquote

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.report.front_page import FrontPage, Query
from acceptance_pipeline.report.lane_page import lane_archive, lane_page
from acceptance_pipeline.report.pages import render
from acceptance_pipeline.report.served_files import NotServedError, open_evidence, open_study
from acceptance_pipeline.store.home import Home

# Any other name for this address is a web page trying to read the evidence through DNS.
_OWN_HOSTS = ("127.0.0.1", "localhost")
_HTML = "text/html; charset=utf-8"
_MEDIA_TYPES = {
    ".html": _HTML,
    ".json": "application/json",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".csv": "text/csv; charset=utf-8",
    ".md": "text/plain; charset=utf-8",
    ".xml": "text/plain; charset=utf-8",
}


def make_server(home: Home, port: int, dagster_url: str | None) -> ThreadingHTTPServer:
    """Bound, and ready for `serve_forever`. Port 0 picks a free one: see `server_port`."""
    handler = partial(_Handler, home, FrontPage(home, dagster_url))
    return ThreadingHTTPServer(("127.0.0.1", port), handler)


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def __init__(self, home: Home, front_page: FrontPage, *connection: Any) -> None:
        self.home = home
        self.front_page = front_page
        with suppress(ConnectionError):  # The reader went away.
            super().__init__(*connection)

    def do_GET(self) -> None:
        if self.headers.get("Host", "").partition(":")[0].lower() not in _OWN_HOSTS:
            self._refuse(HTTPStatus.FORBIDDEN, "Reports are served only as 127.0.0.1 or localhost.")
            return
        try:
            media_type, content = self._find()
        except NotServedError as error:
            self._refuse(error.http_status, error.reason)
        except AcceptanceError as error:
            self._refuse(HTTPStatus.CONFLICT, error.reason)
        else:
            self._send(HTTPStatus.OK, media_type, content)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to `acceptance up`."""

    def _find(self) -> tuple[str, BinaryIO]:
        path, _, query = self.path.partition("?")
        match [unquote(step) for step in path.split("/")[1:]]:
            case [""]:
                return _page(self.front_page.lanes(Query.of(dict(parse_qsl(query)))))
            case ["deliveries", lane, name]:
                return _page(self.front_page.delivery(lane, name))
            case ["lanes", lane]:
                return _page(lane_page(self.home, lane, self.front_page.current_rows(lane)))
            case ["lanes", lane, "reports.zip"]:
                rows = self.front_page.current_rows(lane)
                return "application/zip", lane_archive(self.home, lane, rows)
            case ["evidence", key, attempt, "report.html"]:
                report = open_evidence(self.home, key, attempt, "report.html")
                return _HTML, self._in_context(report, key, int(attempt))
            case ["evidence", key, attempt, *steps]:
                name = "/".join(steps)
                return _media_type(name), open_evidence(self.home, key, attempt, name)
            case ["studies", study, run, *steps]:
                name = "/".join(steps)
                content = open_study(self.home, study, run, name)
                if name.endswith(".html"):
                    return _HTML, self._in_context(content)
                return _media_type(name), content
        raise NotServedError("There is no such page.")

    def _in_context(self, page: BinaryIO, key: str | None = None, attempt: int = 0) -> BinaryIO:
        """A program gets the sealed bytes, unless it would take them for the current verdict."""
        with page:
            content = page.read()
        bar, is_superseded = self.front_page.context_bar(key, attempt)
        if is_superseded or "text/html" in self.headers.get("Accept", ""):
            content = content.replace(b"<body>", b"<body>" + bar.encode(), 1)
        return io.BytesIO(content)

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, *_page(render("refusal.html", status=status, reason=reason)))

    def _send(self, status: HTTPStatus, media_type: str, content: BinaryIO) -> None:
        with content:
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(content.seek(0, io.SEEK_END)))
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.send_header("Cache-Control", "no-cache")
            self.end_headers()
            if self.command == "GET":
                content.seek(0)
                shutil.copyfileobj(content, self.wfile)


def _page(html: str) -> tuple[str, BinaryIO]:
    return _HTML, io.BytesIO(html.encode())


def _media_type(name: str) -> str:
    """A producer can write the contract's files, so no page is served from among them."""
    if name.endswith(".html"):
        return "text/plain; charset=utf-8"
    return _MEDIA_TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")
