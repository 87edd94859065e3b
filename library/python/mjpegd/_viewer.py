"""watch(), which reads a stream's JPEGs over HTTP, or those of a recording."""

import base64
import contextlib
import http.client
import io
import json
import os
import socket
import ssl
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from ._decoder import decode
from ._errors import DaemonError
from ._link import Server, connect
from ._newest import newest
from ._patches import MAX_FRAME_BYTES, stamped_jpegs
from ._recording import read_recording

if TYPE_CHECKING:
    from ._decoder import Array

_MAX_LINE = 4096
_READ_AHEAD_BYTES = 4 << 20


@dataclass(frozen=True)
class Frame:
    jpeg: bytes = field(repr=False)
    meta: Any
    """What its producer attached, or None."""
    timestamp: float
    """The Unix time at which it reached the daemon."""
    sequence: int
    """It counts the stream's frames, so a gap shows what was skipped."""
    pts: float | None
    """Its producer's time in seconds, if that gave one."""
    no_signal: bool
    """It is the card that stands in for a lost picture."""

    @cached_property
    def array(self) -> "Array":
        """Its pixels as BGR, the order of OpenCV. They are decoded when they are first used."""
        return decode(self.jpeg, "bgr24")


class _Response(http.client.HTTPResponse):
    """Takes all that has come in one read, since a busy consumer lends the GIL only every 5 ms."""

    def begin(self) -> None:
        self.fp = io.BufferedReader(self.fp.detach(), _READ_AHEAD_BYTES)
        super().begin()


def _refusal(response: http.client.HTTPResponse) -> DaemonError:
    try:
        said = json.loads(response.read(_MAX_LINE))
        return DaemonError(said["error"], said["message"])
    except (ValueError, KeyError, TypeError):
        return DaemonError("bad_header", f"the answer is {response.status}, and no video: give a "
                                         "URL that ends in /stream.mjpg")


def _read_part(body: http.client.HTTPResponse) -> Frame | None:
    """Reads the next frame, or gives None at the end of the stream."""
    boundary = body.readline(_MAX_LINE).strip()
    if boundary == b"--mjpegd--":
        return None
    if not boundary:
        raise ConnectionError("the daemon closed the connection")
    head = http.client.parse_headers(body)
    length = int(head.get("Content-Length", 0))
    if not 0 < length <= MAX_FRAME_BYTES or "X-Sequence" not in head:
        raise DaemonError("bad_header", "a part lacks its length or its number: give a URL of "
                                        "mjpegd's, without advance_headers")
    jpeg = body.read(length)
    if len(jpeg) < length:
        raise ConnectionError("the daemon closed the connection inside a frame")
    body.read(2)
    return Frame(jpeg=jpeg, meta=json.loads(head.get("X-Meta", "null")),
                 timestamp=float(head["X-Timestamp"]), sequence=int(head["X-Sequence"]),
                 pts=int(head["X-Pts"]) / 1e6 if "X-Pts" in head else None,
                 no_signal="X-No-Signal" in head)


def _read_messages(body: http.client.HTTPResponse) -> Iterator[Frame]:
    for text, jpeg in stamped_jpegs(body.fp):
        stamp = json.loads(text)
        yield Frame(jpeg=jpeg, meta=stamp["meta"], timestamp=stamp["timestamp"],
                    sequence=stamp["sequence"], no_signal=stamp["no_signal"],
                    pts=None if stamp["pts"] is None else stamp["pts"] / 1e6)


def _frames(arriving: Iterator[Frame], link: socket.socket, cards: bool,
            timeout: float | None) -> Generator[Frame, None, None]:
    last = None
    waiting_since = time.monotonic()
    for frame in arriving:
        if cards or not frame.no_signal:
            # The last frame before a pause comes twice, for the sake of browsers.
            if (frame.sequence, frame.timestamp) != last:
                last = frame.sequence, frame.timestamp
                yield frame
            waiting_since = time.monotonic()
        if timeout is not None:
            left = timeout - (time.monotonic() - waiting_since)
            if left <= 0:
                raise TimeoutError
            link.settimeout(left)


def _request(url: SplitResult, token: str, delta: bool) -> tuple[str, dict[str, str]]:
    """The target and the headers. Patches come only over WebSocket."""
    path, query = url.path or "/", [url.query] if url.query else []
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    folder, _, route = path.rpartition("/")
    if delta and route not in ("stream.mjpg", "ws"):
        raise ValueError("with delta, give a URL that ends in /streams/NAME/stream.mjpg")
    if delta or route == "ws":
        path = f"{folder}/ws"
        query += ["meta=on", "delta=on"] if delta else ["meta=on"]
        headers |= {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
                    "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode()}
    return f"{path}?{'&'.join(query)}".rstrip("?"), headers


def _watch(link: socket.socket, server: Server, target: str, headers: dict[str, str], cards: bool,
           timeout: float) -> Generator[Frame, None, None]:
    """Asks for `target` and yields all its frames. It closes the socket when it ends."""
    with contextlib.closing(http.client.HTTPConnection(server.host, server.port)) as connection:
        connection.sock, connection.response_class = link, _Response
        connection.request("GET", target, headers=headers)
        with connection.getresponse() as body:
            if body.status == 101:
                arriving = _read_messages(body)
            elif body.status == 200 and body.headers.get_content_maintype() == "multipart":
                arriving = iter(lambda: _read_part(body), None)
            else:
                raise _refusal(body)
            try:
                yield from _frames(arriving, link, cards, timeout)
            except TimeoutError:
                raise TimeoutError(f"no picture has come for {timeout:g} s: check the stream's "
                                   "producer, or give a longer timeout") from None


def _hang_up(link: socket.socket) -> None:
    """Wakes the thread that reads the socket. It goes past TLS, whose state is that thread's."""
    with contextlib.suppress(OSError):
        socket.socket.shutdown(link, socket.SHUT_RDWR)


def watch(url: str | os.PathLike[str], *, token: str | None = None,
          tls: ssl.SSLContext | None = None, unix_socket: str | None = None, cards: bool = False,
          every: bool = False, delta: bool = False,
          timeout: float = 120) -> Generator[Frame, None, None]:
    """Yields the frames of a stream.mjpg, until the stream or the daemon ends.

    Each is the newest that has come, so a slow consumer skips some. With `every`, it gets all that
    the daemon sends, however old they are by then.

    A URL with `from=` is a replay, and a path is a recording, a still or a folder of those. These
    skip no frame, and end by themselves.

    With `delta`, the daemon sends only what has changed. Each frame is still a whole JPEG.

    "No signal" cards are left out unless `cards` is set. A refusal raises DaemonError, and a lost
    connection an OSError. `timeout` seconds of silence, or of nothing but cards that are left out,
    raise TimeoutError.
    """
    if not isinstance(url, str) or os.path.exists(url):
        for number, one in enumerate(read_recording(Path(url))):
            yield Frame(jpeg=one.picture, meta=one.meta, timestamp=one.timestamp, sequence=number,
                        pts=one.pts, no_signal=False)
        return
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give a URL such as http://127.0.0.1:8080/streams/cam/stream.mjpg, or "
                         "the path of a recording that exists")
    secure = parts.scheme == "https"
    context = (tls or ssl.create_default_context()) if secure else None
    server = Server(parts.hostname, parts.port or (443 if secure else 80), unix_socket, context)
    target, headers = _request(parts, token or unquote(parts.password or ""), delta)
    link = connect(server, timeout)
    frames = _watch(link, server, target, headers, cards, timeout)
    replays = "from" in parse_qs(parts.query)
    yield from frames if every or replays else newest(frames, lambda: _hang_up(link))
