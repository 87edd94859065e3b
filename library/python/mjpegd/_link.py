"""One connection to a daemon's TCP port: the socket around the library's client."""

import enum
import select
import socket
import ssl
import time
from collections import deque
from typing import NamedTuple
from urllib.parse import urlsplit

from ._errors import DaemonError
from ._native import Client

# The seconds for which a daemon may neither answer nor read.
PATIENCE = 10
_TLS_RECORD = 1 << 14

# The values of mjpegd_client_state.
State = enum.IntEnum("State", "GREETING READY ENDING ENDED TIMED_OUT FAILED REFUSED", start=0)


class Server(NamedTuple):
    host: str
    port: int
    path: str | None  # Of a Unix socket.
    tls: ssl.SSLContext | None


def parse_server(address: str, tls: bool | ssl.SSLContext) -> Server:
    if tls is False and address.startswith("tls://"):
        tls = True
    context = ssl.create_default_context() if tls is True else tls or None
    if address.startswith("unix:"):
        return Server("localhost", 0, address.removeprefix("unix:"), context)
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    if parts.scheme not in ("tcp", "tls") or not parts.hostname:
        raise ValueError(f"the address can't be {address!r}: give the daemon's TCP port, as in "
                         '"127.0.0.1:9000", or "unix:PATH"')
    return Server(parts.hostname, parts.port or 9000, None, context)


def connect(server: Server, timeout: float) -> socket.socket:
    if server.path is None:
        connection = socket.create_connection((server.host, server.port), timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
            connection.setsockopt(socket.IPPROTO_TCP, option, 5)
    else:
        connection = socket.socket(socket.AF_UNIX)
    try:
        if server.path is not None:
            connection.settimeout(timeout)
            connection.connect(server.path)
        if server.tls is None:
            return connection
        return server.tls.wrap_socket(connection, server_hostname=server.host)
    except OSError:
        connection.close()
        raise


class Link:
    """For one thread. Its methods raise OSError, or DaemonError if the client has failed."""

    def __init__(self, server: Server, client: Client) -> None:
        self._client = client
        self._socket = connect(server, PATIENCE)
        self._socket.setblocking(False)
        self._unsent: deque[memoryview] = deque()
        self.write([client.hello])

    @property
    def ready(self) -> bool:
        """Whether it can take a frame."""
        return self._client.state == State.READY and not self._unsent

    def write(self, pieces: list[bytes]) -> None:
        self._unsent.extend(memoryview(piece) for piece in pieces if piece)
        self._progress = time.monotonic()

    def work(self, wakeup: socket.socket) -> None:
        """Waits until it can send or read, or `wakeup` is readable, and does what it can."""
        waits = select.poll()
        waits.register(wakeup, select.POLLIN)
        waits.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        waits.poll(None if self.ready else 1000)
        try:
            self._send()
        finally:
            # If the daemon gave a reason, that is why sending failed too.
            self._read()
        if not self.ready and time.monotonic() - self._progress > PATIENCE:
            raise TimeoutError(f"the daemon has not answered or read for {PATIENCE} s")

    def close(self) -> None:
        self._socket.close()

    def _send(self) -> None:
        while self._unsent:
            try:
                count = self._socket.send(self._unsent[0])
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                return
            self._progress = time.monotonic()
            if rest := self._unsent.popleft()[count:]:
                self._unsent.appendleft(rest)

    def _read(self) -> None:
        while self._client.state < State.ENDED:
            try:
                more = self._socket.recv(_TLS_RECORD)
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                return
            if not more:
                raise ConnectionError("the daemon closed the connection")
            self._client.receive(more)
        if self._client.state != State.ENDED:
            raise DaemonError(self._client.code, self._client.message)
