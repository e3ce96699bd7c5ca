"""The HTTP server of a packaged model, `python -m NAME serve`. It uses the standard library."""

import argparse
import json
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import BoundedSemaphore
from typing import Any

from gemnet.core.errors import InputError, first_line, unknown
from gemnet.tagger.output import candidate_records, record
from gemnet.tagger.reloading import Reloader
from gemnet.tagger.tagger import Tagger

MAX_BYTES = 1_000_000
TIMEOUT_SECONDS = 30
"""The timeout for a client that sends or reads nothing."""
REQUESTS_AT_ONCE = 4
"""The most requests that are tagged at a time. Others wait, which bounds memory."""
DISCARDED_BYTES = 2**26
"""The most bytes drained from a refused request, so that its sender gets to read the answer."""

Content = dict[str, Any]


def tag(tagger: Tagger, body: bytes) -> Content:
    """Answer the body of a `POST /tag`."""
    request = _parsed(body, ["extra_names", "document", "candidates", "threshold"])
    texts = request["texts"]
    document, candidates = _flag(request, "document"), _flag(request, "candidates")
    extra, threshold = request.get("extra_names"), request.get("threshold", 0)
    tagged = tagger.tag_many(texts, extra, document=document, threshold=threshold)
    return {"results": list(map(partial(record, candidates=candidates), texts, tagged))}


def lookup(tagger: Tagger, body: bytes) -> Content:
    """Answer the body of a `POST /lookup`."""
    request = _parsed(body, ["type"])
    results = [
        {"text": text, "candidates": candidate_records(tagger.lookup(text, request.get("type")))}
        for text in request["texts"]
    ]
    return {"results": results}


ANSWERS = {"/tag": tag, "/lookup": lookup}


def _parsed(body: bytes, options: list[str]) -> Content:
    """Parse a body that has a list of `texts`, and may have the fields in `options`."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON ({first_line(error)}).") from None
    if not (isinstance(request, dict) and isinstance(request.get("texts"), list)):
        raise InputError('the body has no list of texts. Send {"texts": ["a text"]}.')
    if extra := request.keys() - {"texts", *options}:
        raise InputError(unknown("field", min(extra)[:80], ["texts", *options]))
    return request


def _flag(request: Content, field: str) -> bool:
    if not isinstance(value := request.get(field, False), bool):
        raise InputError(f"{field} must be true or false.")
    return value


class Server(ThreadingHTTPServer):
    """A threaded HTTP server that answers `POST /tag`, `POST /lookup` and `GET /health`."""

    request_queue_size = 128

    def __init__(
        self,
        tagger: Tagger,
        host: str,
        port: int,
        max_bytes: int = MAX_BYTES,
        reloader: Reloader | None = None,
    ) -> None:
        self.reloader = reloader or Reloader([])
        self.tagger, self.max_bytes = tagger, max_bytes
        self.turns = BoundedSemaphore(REQUESTS_AT_ONCE)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # Without the look-up of a host name, which can take seconds.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", TIMEOUT_SECONDS, True

    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/health":
            reloads = self.server.reloader.state
            self._send(HTTPStatus.OK, {"labels": self.server.tagger.labels, "reloads": reloads})
        else:
            self._refuse_path()

    def do_POST(self) -> None:
        length, limit = self.headers.get("Content-Length", ""), self.server.max_bytes
        if not (answer := ANSWERS.get(self.path.partition("?")[0])):
            self._refuse_path()
        elif not (length.isdecimal() and len(length) < 20) or "Transfer-Encoding" in self.headers:
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "send a Content-Length, and no chunked body.")
        elif int(length) > limit:
            self._refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"the request's {int(length):,} bytes pass the limit of {limit:,}. "
                "Send fewer texts, or serve with a higher --max-bytes.",
            )
        else:
            self._answer(answer, self.rfile.read(int(length)))

    def log_message(self, format: str, *values: Any) -> None:
        """Log nothing, because queries may be private."""

    def _answer(self, answer: Callable[[Tagger, bytes], Content], body: bytes) -> None:
        try:
            with self.server.turns:
                content = answer(self.server.tagger, body)
        except InputError as error:
            self._send(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        except Exception:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": "see the server's log."})
            raise
        else:
            self._send(HTTPStatus.OK, content)

    def _refuse_path(self) -> None:
        self._refuse(HTTPStatus.NOT_FOUND, "use POST /tag, POST /lookup or GET /health.")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        """Send an error and close the connection, which an unread body has made unusable."""
        self.close_connection = True
        self._send(status, {"error": message})
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            left = DISCARDED_BYTES
            while left > 0 and (part := self.connection.recv(2**16)):
                left -= len(part)

    def _send(self, status: HTTPStatus, content: Content) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def main(name: str, load: Callable[[list[str] | None], Tagger]) -> None:
    """Run the command line of the package `name`, whose `load` takes the gazetteer's files."""
    parser = argparse.ArgumentParser(prog=f"python -m {name}")
    serve = parser.add_subparsers(required=True, dest="command").add_parser(
        "serve", help="answer POST /tag, POST /lookup and GET /health"
    )
    add = serve.add_argument
    add(
        "--host",
        default="127.0.0.1",
        help="the address; there is no authentication (default: %(default)s)",
    )
    add("--port", type=int, default=8000, help="0 picks a free port (default: %(default)s)")
    add(
        "--max-bytes",
        type=int,
        default=MAX_BYTES,
        help="the largest request body (default: %(default)s)",
    )
    add(
        "--gazetteer",
        action="append",
        metavar="FILE",
        help="names to use instead of the model's own; SIGHUP reads them again",
    )
    options = parser.parse_args()
    if options.max_bytes < 1:
        serve.error(f"--max-bytes {options.max_bytes}: give 1 or more.")
    if not options.host.strip():  # An unset variable gives this. It would bind every address.
        serve.error("--host is empty. Give an address, such as 127.0.0.1.")
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    reloader = Reloader(options.gazetteer or [])
    reloader.listen()
    try:
        tagger = load(options.gazetteer)
        server = Server(tagger, options.host, options.port, options.max_bytes, reloader)
    except InputError as error:
        parser.exit(2, f"Error: {error}\n")
    except (OSError, OverflowError) as error:
        place = f"{options.host}:{options.port}"
        parser.exit(2, f"Error: cannot listen on {place} ({error}). Give another host or port.\n")
    reloader.start(tagger)
    # A container's first process ignores a signal that it does not handle.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with server, suppress(KeyboardInterrupt):
        host = f"[{options.host}]" if ":" in options.host else options.host
        print(f"Serving {name} at http://{host}:{server.server_address[1]}/tag", flush=True)
        server.serve_forever()
