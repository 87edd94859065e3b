"""Publisher, which sends pictures to a daemon from a thread of its own."""

import atexit
import contextlib
import json
import logging
import os
import socket
import ssl
import threading
import time
from collections import deque
from typing import NamedTuple, Self

from ._errors import DaemonError, Error
from ._keys import Value, words
from ._link import Link, State, parse_server
from ._native import Client, frame_marker
from ._picture import KEYS_OF_THE_ARRAY, Description, Picture, Pixels

# These three are in seconds.
_WAIT_FOR_REFUSAL = 0.25
_RETRY_AFTER = 0.5
_STALE_AFTER = 2
# The daemon knows these keys, but they are a viewer's, a recording's, or the Publisher's to give.
_NOT_THE_CALLERS = ("adapt", "meta", "stale", "playback_rate", "name", "reply", "demand",
                    *KEYS_OF_THE_ARRAY)

_log = logging.getLogger("mjpegd")


class _Frame(NamedTuple):
    keys: str  # The hello's keys for such a frame.
    pieces: list[bytes]
    time: float


def _plain(value: object) -> object:
    """Converts NumPy's numbers and arrays to values that JSON can hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"meta must be fit for JSON, and {type(value).__name__} is not")


def _with_useful_keys(error: Exception) -> Exception:
    """Takes the keys that a Publisher can't be given out of the daemon's list of keys."""
    if not isinstance(error, DaemonError) or not error.message.startswith("unknown key"):
        return error
    start, use, keys = error.message.partition(": use one of ")
    useful = " ".join(key for key in keys.split() if key not in _NOT_THE_CALLERS)
    return DaemonError(error.code, start + use + useful)


def _marker(pts: float | None, jpeg_size: int, meta: object) -> bytes:
    text = None if meta is None else json.dumps(meta, ensure_ascii=False, allow_nan=False,
                                                separators=(",", ":"), default=_plain)
    return frame_marker(None if pts is None else round(pts * 1e6), jpeg_size, text)


class Publisher:
    """Publishes pictures as the stream `name`, to a daemon's TCP port.

    `address` is "HOST:PORT", "tls://HOST:PORT" or "unix:PATH". `tls` is True or an SSLContext for
    TLS. The keys are mjpegd's options; with format="mjpeg" it takes JPEGs.

    A thread of its own does the sending, and connects again whenever it must. At most `queue`
    frames wait for that, and then the oldest is dropped. If the daemon refuses a key or the token,
    the next call raises DaemonError.
    """

    def __init__(self, name: str, address: str = "127.0.0.1:9000", *, token: str | None = None,
                 tls: bool | ssl.SSLContext = False, queue: int = 4, **keys: Value) -> None:
        if queue < 1:
            raise ValueError("queue must be at least 1")
        self._description = Description(keys)
        self._takes_jpegs = self._description.format in ("mjpeg", "mjpg", "jpeg")
        self._server = parse_server(address, tls)
        own: dict[str, Value] = {"name": name, "demand": True}
        self._keys = words(keys | own | ({"token": token} if token else {}))

        self.sent = 0
        """The frames that have been handed to the system whole."""
        self.dropped = 0
        """The frames that were left out, since the daemon was slow or absent."""
        self.error: Exception | None = None
        """Why it is not connected, if it is not."""

        self._wanted = False
        self._waiting: deque[_Frame] = deque(maxlen=queue)
        self._in_hand = 0  # 1 while a frame is being written.
        self._refusal: Exception | None = None
        self._closing = threading.Event()
        self._abandoned = False
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._answered = threading.Event()
        self._alarm, self._wakeup = socket.socketpair()
        self._alarm.setblocking(False)
        self._wakeup.setblocking(False)
        self._thread = threading.Thread(target=self._run, name=f"mjpegd {name}", daemon=True)
        self._thread.start()
        atexit.register(self._close_at_exit)
        self._answered.wait(_WAIT_FOR_REFUSAL)
        self._check()

    @property
    def wanted(self) -> bool:
        """Whether anyone watches or records the stream, or waits for a snapshot of it."""
        self._check()
        return self._wanted

    def send(self, pixels: Pixels, meta: object = None, *, pts: float | None = None) -> None:
        """Copies a picture, and returns at once. `meta` goes with it as JSON; `pts` is seconds."""
        self._check()
        if self._takes_jpegs:
            jpeg = memoryview(pixels).tobytes()
            if not jpeg.startswith(b"\xff\xd8"):
                raise ValueError('with format="mjpeg", a picture must be the bytes of a JPEG')
            keys, pieces = " format=mjpeg", [_marker(pts, len(jpeg), meta), jpeg]
        else:
            picture = Picture(pixels, self._description)
            keys, pieces = picture.layout.keys, [_marker(pts, 0, meta), *picture.copy()]
        with self._lock:
            if self._closing.is_set():
                raise Error("this Publisher is closed: make another")
            self.dropped += len(self._waiting) == self._waiting.maxlen
            self._waiting.append(_Frame(keys, pieces, time.monotonic()))
        self._wake()

    def close(self, timeout: float = 2) -> None:
        """Sends what is waiting, for at most so many seconds, and leaves the stream."""
        if self._closing.is_set() or self._process != os.getpid():
            return
        atexit.unregister(self._close_at_exit)
        with self._lock:
            self._closing.set()
        self._wake()
        self._thread.join(timeout)
        with self._lock:
            self._abandoned = True
            self._wanted = False
            self.dropped += len(self._waiting) + self._in_hand
            self._waiting.clear()
        self._wake()
        self._check()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with contextlib.suppress(*([Error, OSError] if kind else [])):
            self.close()

    def _close_at_exit(self) -> None:
        with contextlib.suppress(Error, OSError):
            self.close()

    def _check(self) -> None:
        if self._process != os.getpid():
            raise Error("a Publisher stays with the process that made it: make one after the fork")
        if self._refusal is not None:
            raise self._refusal.with_traceback(None)

    def _wake(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._alarm.send(b".")

    def _run(self) -> None:
        # It connects before the first picture, so that a wrong key or token is reported early.
        keys = words({"size": self._description.size, "format": self._description.format})
        while not self._abandoned:
            with self._lock:
                keys = self._waiting[0].keys if self._waiting else keys
            client = Client(self._keys + keys)
            try:
                with contextlib.closing(Link(self._server, client)) as link:
                    self._publish(link, client, keys)
            except (DaemonError, OSError) as error:
                if not self._note_failure(_with_useful_keys(error), client.state):
                    break
            if self._closing.is_set() and not self._waiting:
                break
        with self._lock:
            self._alarm.close()
            self._wakeup.close()

    def _publish(self, link: Link, client: Client, keys: str) -> None:
        """Sends frames until the Publisher is closed, or a frame needs another hello."""
        while client.state != State.ENDED and not self._abandoned:
            link.work(self._wakeup)
            with contextlib.suppress(BlockingIOError):
                self._wakeup.recv(4096)
            with self._lock:
                if client.state in (State.GREETING, State.ENDED) or self._abandoned:
                    continue
                self._wanted, self.error = client.wanted, None
                self._answered.set()
                if not link.ready:
                    continue
                # After an outage, old frames would pass for live ones.
                while self._waiting and time.monotonic() - self._waiting[0].time > _STALE_AFTER:
                    self._waiting.popleft()
                    self.dropped += 1
                self.sent, self._in_hand = self.sent + self._in_hand, 0
                if self._waiting and self._waiting[0].keys == keys:
                    link.write(self._waiting.popleft().pieces)
                    self._in_hand = 1
                elif self._waiting or self._closing.is_set():
                    link.write([client.end()])

    def _note_failure(self, error: Exception, state: int) -> bool:
        """Tells whether another try is worthwhile, and if so waits until it is time for that."""
        final = state == State.REFUSED or isinstance(error, ssl.SSLCertVerificationError)
        with self._lock:
            if self._abandoned:
                return False
            self.dropped, self._in_hand = self.dropped + self._in_hand, 0
            news = str(error) != str(self.error)
            self._wanted, self.error = False, error
            self._refusal = error if final else None
        if news and not final:
            _log.warning("%s drops its frames, and tries again: %s", self._thread.name, error)
        self._answered.set()
        if final or self._closing.is_set():
            return False
        self._closing.wait(0 if state == State.TIMED_OUT else _RETRY_AFTER)
        return True
