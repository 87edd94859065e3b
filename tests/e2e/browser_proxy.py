"""A proxy between a browser and a daemon, which can misbehave as real ones do."""

import contextlib
import http.client
import http.server
import json
import socket
import threading
import time

from harness import PATIENCE

PREFIX = "/cameras"


class Proxy(http.server.ThreadingHTTPServer):
    """Serves `daemon` under a path. Its port stays the same when another daemon takes over."""

    request_queue_size = 64

    def __init__(self, test, daemon):
        super().__init__(("127.0.0.1", 0), Handler)
        self.daemon = daemon
        self.refuses_sockets = self.refuses_snapshots = False
        self.flowing = threading.Event()  # While it is clear, WebSockets are frozen.
        self.flowing.set()
        self.bytes_per_second = float("inf")  # For each WebSocket.
        self.drops = None  # Of each change, the "request" or the "answer" may be lost.
        self.rewrites_host = False
        self.edit_stream = lambda status: None
        self.mocks = {}  # For a path, a function from the request's JSON to a status and JSON.
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)
        test.addCleanup(self.flowing.set)

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}{PREFIX}{path}"


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        # The daemon may be down, and the browser may have left.
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def log_message(self, *arguments):
        pass

    def is_change(self):
        return self.command in ("PATCH", "DELETE")

    def answer(self, status, headers, body):
        if self.server.drops and self.is_change():
            return
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        proxy, path = self.server, self.path.removeprefix(PREFIX)
        is_socket = "Upgrade" in self.headers
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if proxy.rewrites_host:
            self.headers.replace_header("Host", "127.0.0.1")
        if not self.path.startswith(PREFIX) or not proxy.daemon:
            self.answer(502, [], b"")
        elif proxy.drops == "request" and self.is_change():
            pass
        elif proxy.refuses_sockets if is_socket else proxy.refuses_snapshots and ".jpg" in path:
            self.answer(403, [], b"")
        elif is_socket:
            self.tunnel(path)
        elif path in proxy.mocks:
            status, document = proxy.mocks[path](body and json.loads(body))
            self.answer(status, [], json.dumps(document).encode())
        else:
            response = proxy.daemon.ask(path, self.command, body, dict(self.headers))
            if path == "/streams" and response.status == 200:
                listing = json.loads(response.body)
                for status in listing["streams"]:
                    proxy.edit_stream(status)
                response.body = json.dumps(listing).encode()
            self.answer(response.status, response.getheaders(), response.body)

    do_HEAD = do_POST = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def tunnel(self, path):
        with socket.socket() as upstream:
            # A large buffer would hide a slow link from the daemon.
            upstream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
            upstream.connect(("127.0.0.1", self.server.daemon.http))
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            upstream.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode())
            threading.Thread(target=self.pass_up, args=[upstream], daemon=True).start()
            while (chunk := upstream.recv(8192)) and self.server.flowing.wait(PATIENCE):
                self.wfile.write(chunk)
                time.sleep(len(chunk) / self.server.bytes_per_second)

    def pass_up(self, upstream):
        with contextlib.suppress(OSError):
            while chunk := self.connection.recv(4096):
                upstream.sendall(chunk)
            upstream.shutdown(socket.SHUT_RDWR)
