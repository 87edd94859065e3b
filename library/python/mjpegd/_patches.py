"""The messages of a stream's WebSocket, and the JPEGs that they stand for."""

import struct
from collections.abc import Iterator
from typing import IO

from ._errors import DaemonError

MAX_FRAME_BYTES = 1 << 31
_TEXT, _BINARY, _CLOSE = 0x81, 0x82, 0x88
_RECORD = struct.Struct("<III")


def patched(older: bytes, message: bytes) -> bytes:
    """The JPEG that a binary message stands for, given the one before it."""
    if message[:1] == b"\xff":
        return message
    if message[:1] != b"\0" or not older:
        raise DaemonError("bad_header", "a message is no JPEG and no patch to one: give a URL of "
                                        "mjpegd's, without codec")
    old, patch, pieces = memoryview(older), memoryview(message)[1:], []
    while len(patch) >= _RECORD.size:
        keep, skip, add = _RECORD.unpack_from(patch)
        end = _RECORD.size + add
        if keep + skip > len(old) or end > len(patch):
            break
        pieces += [old[:keep], patch[_RECORD.size:end]]
        old, patch = old[keep + skip:], patch[end:]
    if patch:
        raise DaemonError("bad_header", "a patch does not fit the JPEG before it: watch again, or "
                                        "leave delta out")
    return b"".join([*pieces, old]) if pieces else older


def _read(reader: IO[bytes], count: int) -> bytes:
    data = reader.read(count)
    if len(data) < count:
        raise ConnectionError("the daemon closed the connection")
    return data


def stamped_jpegs(reader: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each frame's JSON and its whole JPEG, until the daemon closes the WebSocket.

    The daemon never splits or masks a message, and never pings, so this needs no more of RFC 6455.
    """
    stamp = jpeg = b""
    while True:
        kind, length = _read(reader, 2)
        if kind not in (_TEXT, _BINARY, _CLOSE) or length > 127:
            break
        if length >= 126:
            length = int.from_bytes(_read(reader, 2 if length == 126 else 8), "big")
        if length > MAX_FRAME_BYTES or (kind == _BINARY and not stamp):
            break
        payload = _read(reader, length)
        if kind == _CLOSE:
            return
        if kind == _TEXT:
            stamp = payload
        else:
            jpeg = patched(jpeg, payload)
            yield stamp, jpeg
    raise DaemonError("bad_header", "this WebSocket carries no video: give a URL of mjpegd's")
