"""libmjpegd, which lies beside this file. ctypes releases the GIL during each call."""

import ctypes
import enum
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

from ._errors import Error

MAX_STRIDE = 131072
MAX_PLANES = 3

# The address of a plane's top row, the bytes that may be read from there, and its stride.
Plane = tuple[int, int, int]

State = enum.IntEnum("State", "GREETING READY ENDING ENDED TIMED_OUT FAILED REFUSED", start=0)


class Jpeg(ctypes.Structure):
    """What a JPEG's header says. See mjpegd_jpeg in mjpegd.h."""

    _fields_ = [(name, c_int) for name in ("width", "height", "plane_count", "chroma_width",
                                           "chroma_height", "aspect_across", "aspect_down")]


class Client(ctypes.Structure):
    """The library's side of one connection to a daemon. See mjpegd_client in mjpegd.h."""

    _fields_ = [("hello", c_char_p), ("state", c_int), ("wanted", c_int), ("code", c_char_p),
                ("message", c_char_p)]

    @staticmethod
    def create(keys: str) -> "Client":
        if address := _library.mjpegd_client_create(keys.encode()):
            return Client.from_address(address)
        raise MemoryError(_last_error())

    def receive(self, data: bytes) -> None:
        if _library.mjpegd_client_receive(self, data, len(data)):
            raise MemoryError(_last_error())

    def end(self) -> bytes:
        return bytes(_library.mjpegd_client_end(self))

    def destroy(self) -> None:
        _library.mjpegd_client_destroy(self)


_library = ctypes.CDLL(str(Path(__file__).with_name("libmjpegd.so.1")))
_library.mjpegd_create.argtypes = [c_char_p]
_library.mjpegd_create.restype = c_void_p
_library.mjpegd_encode.argtypes = [c_void_p, c_void_p, c_size_t, POINTER(c_void_p),
                                   POINTER(c_size_t)]
_library.mjpegd_last_picture.argtypes = [c_void_p, c_void_p]
_library.mjpegd_destroy.argtypes = [c_void_p]
_library.mjpegd_destroy.restype = None
_library.mjpegd_plane_shapes.argtypes = [c_char_p, c_void_p]
_library.mjpegd_decoder_create.restype = c_void_p
_library.mjpegd_decoder_open.argtypes = [c_void_p, c_void_p, c_size_t, c_int, POINTER(Jpeg)]
_library.mjpegd_decode.argtypes = [c_void_p, c_char_p, c_void_p, c_size_t]
_library.mjpegd_decoder_destroy.argtypes = [c_void_p]
_library.mjpegd_client_create.restype = c_void_p
_library.mjpegd_client_receive.argtypes = [POINTER(Client), c_char_p, c_size_t]
_library.mjpegd_client_end.argtypes = _library.mjpegd_client_destroy.argtypes = [POINTER(Client)]
_library.mjpegd_frame_marker.argtypes = [POINTER(c_int64), c_size_t, c_char_p]
_library.mjpegd_client_end.restype = _library.mjpegd_frame_marker.restype = c_char_p
_library.mjpegd_last_error.restype = c_char_p

# mjpegd_plane and mjpegd_plane_shape are each three machine words.
_ThreeWordsEach = c_size_t * (3 * MAX_PLANES)


class PlaneShape(NamedTuple):
    rows: int
    row_bytes: int
    sample_bytes: int


def _last_error() -> str:
    return str(_library.mjpegd_last_error().decode(errors="replace"))


def plane_shapes(keys: str) -> list[PlaneShape]:
    shapes = _ThreeWordsEach()
    count = _library.mjpegd_plane_shapes(keys.encode(), shapes)
    if count < 0:
        raise ValueError(_last_error())
    return [PlaneShape(*shapes[3 * index:3 * index + 3]) for index in range(count)]


def frame_marker(pts: float | None, jpeg_size: int, meta: bytes | None) -> bytes:
    microseconds = None if pts is None else c_int64(round(pts * 1e6))
    if line := _library.mjpegd_frame_marker(microseconds, jpeg_size, meta):
        return bytes(line)
    raise ValueError(_last_error())


class Handle:
    """One encoder of the library, for one thread at a time."""

    def __init__(self, keys: str) -> None:
        self._destroy = _library.mjpegd_destroy
        self._encoder: int | None = _library.mjpegd_create(keys.encode())
        if not self._encoder:
            raise ValueError(_last_error())
        self.keys = keys
        self._planes, self._bytes, self._size = _ThreeWordsEach(), c_void_p(), c_size_t()

    def encode(self, planes: list[Plane]) -> bytes:
        for index, plane in enumerate(planes):
            self._planes[3 * index:3 * index + 3] = list(plane)
        if _library.mjpegd_encode(self._encoder, self._planes, len(planes), self._bytes,
                                  self._size):
            raise Error(_last_error())
        return ctypes.string_at(self._bytes, self._size.value)

    def last_pixels(self) -> int:
        """The area of the picture that it made last, which keys may have scaled."""
        picture = (c_int * 4)()
        _library.mjpegd_last_picture(self._encoder, picture)
        return int(picture[0] * picture[1])

    def abandon(self) -> None:
        """Leaks the encoder after a fork, since destroying it would wait for absent workers."""
        self._encoder = None

    def __del__(self) -> None:
        self._destroy(getattr(self, "_encoder", None))


class DecoderHandle:
    """One decoder of the library, for one thread at a time. It starts no thread of its own."""

    def __init__(self) -> None:
        self._destroy = _library.mjpegd_decoder_destroy
        self._decoder: int | None = _library.mjpegd_decoder_create(1)
        if not self._decoder:
            raise MemoryError(_last_error())

    def open(self, address: int, size: int, shrink: int) -> Jpeg:
        jpeg = Jpeg()
        if _library.mjpegd_decoder_open(self._decoder, address, size, shrink, jpeg):
            raise ValueError(_last_error())
        return jpeg

    def decode(self, format: str, outputs: list[Plane]) -> None:
        words = _ThreeWordsEach(*(word for output in outputs for word in output))
        if _library.mjpegd_decode(self._decoder, format.encode(), words, len(outputs)):
            raise ValueError(_last_error())

    def __del__(self) -> None:
        self._destroy(getattr(self, "_decoder", None))
