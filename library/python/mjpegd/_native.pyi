"""The extension, which is ../native.cpp. It releases the GIL while it encodes or decodes.

One thread at a time may use each object. The caller keeps alive what it gives the addresses of.
"""

from typing import Any

# The address of a plane's top row, the bytes that may be used from there, and its stride.
_Plane = tuple[int, int, int]

VERSION: str

def address_of(array: Any, /) -> int:
    """The address of a buffer's first element."""

def plane_shapes(keys: str, /) -> list[tuple[int, int, int]]:
    """Each plane's rows, the bytes of a row, and the bytes of a sample."""

def frame_marker(microseconds: int | None, jpeg_size: int, meta: str | None, /) -> bytes: ...

class Encoder:
    def __init__(self, keys: str, /) -> None: ...
    def encode(self, width: int, height: int, planes: list[_Plane], exif: bytes,
               icc_profile: bytes, /) -> bytes: ...
    def memory_held(self) -> int: ...
    def abandon(self) -> None:
        """Leaks the encoder after a fork, since destroying it would wait for absent workers."""

class Decoder:
    def open(self, jpeg: memoryview, shrink: int, /
             ) -> tuple[tuple[int, int], tuple[int, int], int]:
        """Gives the shape of the picture, the shape of its chroma, and the number of planes."""

    def decode(self, format: str, outputs: list[_Plane], /) -> None: ...

class Client:
    """The library's side of one connection to a daemon. See mjpegd_client in mjpegd.h."""

    hello: bytes
    state: int
    wanted: bool
    code: str
    message: str
    def __init__(self, keys: str, /) -> None: ...
    def receive(self, data: bytes, /) -> None: ...
    def end(self) -> bytes: ...
