"""A forward proxy on loopback, as a company has one. It relays only to loopback."""

import base64
import contextlib
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PASSWORD = "p@ss:word/of-the-proxy"
_IN_A_URL = "p%40ss%3Aword%2Fof-the-proxy"


class WebProxy:
    """`seen` has the method and the port of each request that came with the right password."""

    def __init__(self):
        self.seen = seen = []
        expected = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                if self.headers["proxy-authorization"] != expected:
                    return self.send_error(407)
                is_tunnel = self.command == "CONNECT"
                target = urlsplit(f"//{self.path}" if is_tunnel else self.path)
                seen.append((self.command, target.port))
                with (
                    contextlib.suppress(OSError),
                    socket.create_connection(("127.0.0.1", target.port)) as onward,
                ):
                    if is_tunnel:
                        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    else:
                        onward.sendall(self._head(target) + body)
                    _relay(self.connection, onward, both_ways=is_tunnel)
                return None

            def _head(self, target):
                path = target._replace(scheme="", netloc="").geturl() or "/"
                own = ("proxy-authorization", "connection")
                kept = [f"{name}: {value}" for name, value in self.headers.items() if name.lower() not in own]
                return "\r\n".join(
                    [f"{self.command} {path} HTTP/1.1", *kept, "connection: close", "\r\n"]
                ).encode()

            do_POST = do_PUT = do_DELETE = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://me:{_IN_A_URL}@127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def carried(self, url):
        """The methods of the requests for this server."""
        return {method for method, port in self.seen if port == urlsplit(url).port}

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _relay(client, server, *, both_ways):
    if not both_ways:  # The client must learn that this connection serves one request.
        status, _, rest = server.recv(65536).partition(b"\r\n")
        client.sendall(status + b"\r\nconnection: close\r\n" + rest)
    while True:
        for source in select.select([client, server], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (server if source is client else client).sendall(data)
