"""`python -m NAME serve`: a packaged model behind HTTP, on the standard library alone."""

import argparse
import json
import os
import selectors
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from socketserver import TCPServer
from threading import BoundedSemaphore, Thread
from typing import Any

from gemnet.core.errors import InputError, first_line, unknown
from gemnet.data.text import tokenise
from gemnet.tagger.output import record
from gemnet.tagger.tagger import Tagger

MAX_BYTES = 1_000_000
BYTES_PER_WORD = 3
"""Time grows with words, and each mark is one. Real text takes this many bytes a word, or more."""
PATIENCE_SECONDS = 30
"""For a client that sends or reads nothing."""
POLL_SECONDS = 0.5
"""How often an idle connection checks whether the server is stopping."""
REQUESTS_AT_ONCE = 4
"""More wait their turn, which bounds memory."""
DISCARDED_BYTES = 2**26
"""Of a refused request, so that a client that is still sending gets to read the answer."""
FIELDS = ("texts", "extra_names", "document")


def answer(tagger: Tagger, body: bytes, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON ({first_line(error)}).") from None
    if not (isinstance(request, dict) and isinstance(texts := request.get("texts"), list)):
        raise InputError('the body has no list of texts. Send {"texts": ["a text"]}.')
    if extra := request.keys() - FIELDS:
        raise InputError(unknown("field", min(extra)[:80], FIELDS))
    if not isinstance(document := request.get("document", False), bool):
        raise InputError("document is true or false.")
    if len(body) > (limit := max_bytes // BYTES_PER_WORD):
        words = sum(len(tokenise(text).words) for text in texts if isinstance(text, str))
        if words > limit:
            raise InputError(
                f"the request's {words:,} words and marks pass the limit of {limit:,}. "
                "Send fewer texts, or serve with a higher --max-bytes."
            )
    tagged = tagger.tag_many(texts, request.get("extra_names"), document=document)
    return {"results": list(map(record, texts, tagged))}


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    daemon_threads = False  # So closing the server waits for the requests in flight.
    is_stopping = False

    def __init__(self, tagger: Tagger, host: str, port: int, max_bytes: int = MAX_BYTES) -> None:
        self.tagger, self.max_bytes = tagger, max_bytes
        self.turns = BoundedSemaphore(REQUESTS_AT_ONCE)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_close(self) -> None:
        """Accept the connections that are already waiting, and answer all before closing."""
        self.is_stopping, self.timeout = True, 0
        for _ in range(self.request_queue_size + 1):
            self.handle_request()
        super().server_close()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # Without the look-up of a host name, which can take seconds.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    rfile: BufferedReader
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", PATIENCE_SECONDS, True

    def handle_one_request(self) -> None:
        if self._wait_for_request():
            super().handle_one_request()
        else:
            self.close_connection = True

    def _wait_for_request(self) -> bool:
        """Return False if the client stays silent for too long, or while the server stops."""
        self.connection.setblocking(False)
        is_buffered = self.rfile.peek(1)
        self.connection.settimeout(self.timeout)
        if is_buffered:
            return True
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            for _ in range(round(PATIENCE_SECONDS / POLL_SECONDS)):
                if selector.select(POLL_SECONDS):
                    return True
                if self.server.is_stopping:
                    break
        return False

    def _body_length(self) -> int | None:
        """Return None if the headers leave it unclear where the request ends."""
        length, *others = {value.strip() for value in self.headers.get_all("Content-Length", ["0"])}
        is_unclear = others or "Transfer-Encoding" in self.headers or self.headers.get_payload()
        return int(length) if length.isdecimal() and len(length) < 20 and not is_unclear else None

    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/health":
            send = self._send if self._body_length() == 0 else self._send_and_close
            send(HTTPStatus.OK, {"labels": self.server.tagger.labels})
        else:
            self._refuse_path()

    def do_POST(self) -> None:
        length, limit = self._body_length(), self.server.max_bytes
        if self.path.partition("?")[0] != "/tag":
            self._refuse_path()
        elif length is None or "Content-Length" not in self.headers:
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "send the body whole, with a Content-Length.")
        elif length > limit:
            self._refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"the request's {length:,} bytes pass the limit of {limit:,}. "
                "Send fewer texts, or serve with a higher --max-bytes.",
            )
        else:
            self._tag(self.rfile.read(length))

    def log_message(self, format: str, *values: Any) -> None:
        """Queries may be private, so nothing of a request is logged."""

    def _tag(self, body: bytes) -> None:
        try:
            with self.server.turns:
                content = answer(self.server.tagger, body, self.server.max_bytes)
        except InputError as error:
            self._send(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        except Exception:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": "see the server's log."})
            raise
        else:
            self._send(HTTPStatus.OK, content)

    def _refuse_path(self) -> None:
        self._refuse(HTTPStatus.NOT_FOUND, "use POST /tag or GET /health.")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send_and_close(status, {"error": message})

    def _send_and_close(self, status: HTTPStatus, content: dict[str, Any]) -> None:
        """Answer a request whose body is unread, and must not be taken for the next request."""
        self.close_connection = True
        self._send(status, content)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            left = DISCARDED_BYTES
            while left > 0 and (part := self.connection.recv(2**16)):
                left -= len(part)

    def _send(self, status: HTTPStatus, content: dict[str, Any]) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection or self.server.is_stopping:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def main(name: str, load: Callable[[list[str] | None], Tagger]) -> None:
    """The command line of the package `name`."""
    parser = argparse.ArgumentParser(prog=f"python -m {name}")
    serve = parser.add_subparsers(required=True, dest="command").add_parser(
        "serve", help="answer POST /tag and GET /health"
    )
    add = serve.add_argument
    add("--host", default="127.0.0.1", help="it has no authentication (default: %(default)s)")
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--max-bytes", type=int, default=MAX_BYTES, help="of a request (default: %(default)s)")
    add("--gazetteer", action="append", metavar="FILE", help="in place of the model's names")
    options = parser.parse_args()
    if options.max_bytes < 1:
        serve.error(f"--max-bytes {options.max_bytes}: give 1 or more.")
    if not options.host.strip():  # As an unset variable leaves it. It would mean every address.
        serve.error("--host is empty. Give an address, such as 127.0.0.1.")
    try:
        server = Server(load(options.gazetteer), options.host, options.port, options.max_bytes)
    except InputError as error:
        parser.exit(2, f"Error: {error}\n")
    except (OSError, OverflowError) as error:
        place = f"{options.host}:{options.port}"
        parser.exit(2, f"Error: cannot listen on {place} ({error}). Give another host or port.\n")

    def stop(number: int, frame: object) -> None:
        """Finish the requests in flight. The same signal again ends the process at once."""
        signal.signal(number, lambda *_: os._exit(128 + number))
        Thread(target=server.shutdown).start()  # It waits for the loop that this thread runs.

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    with server:
        host = f"[{options.host}]" if ":" in options.host else options.host
        print(f"Serving {name} at http://{host}:{server.server_address[1]}/tag", flush=True)
        server.serve_forever()
