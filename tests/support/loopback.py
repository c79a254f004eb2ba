"""A small HTTP server, on which the stand-ins for other services are built."""

import contextlib
import json
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An HTTP answer as it is. A body that is an iterator is sent piece by piece."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


class Loopback:
    """An HTTP server in threads. `answer(request)` gives a Raw, or None to hang up."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with contextlib.suppress(ConnectionError, ssl.SSLEOFError):  # The client hung up.
                    super().handle()

            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                if (raw := answer(self)) is None:
                    self.close_connection = True
                else:
                    _send(self, raw)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 512

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def use_tls(self, certificate):
        """The certificate's key lies beside it."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http", "https")

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _send(handler, raw):
    handler.send_response(raw.status)
    for name, value in ({"content-type": "application/json"} | raw.headers).items():
        handler.send_header(name, str(value))
    if hasattr(raw.body, "__next__"):
        handler.send_header("connection", "close")
        pieces = raw.body
    else:
        body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        pieces = [body.encode() if isinstance(body, str) else body]
        handler.send_header("content-length", str(len(pieces[0])))
    handler.end_headers()
    for piece in pieces:
        handler.wfile.write(piece)
