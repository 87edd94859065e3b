"""encode() for single pictures, and Encoder for videos."""

import functools
import os
import threading
import weakref
from typing import Any, Self

from . import _native
from ._keys import Value, words
from ._picture import Description, Picture, Pixels

# Bytes or another buffer, Pillow's Exif, or None.
Metadata = Any

# encode() keeps this many encoders for later calls, since making one takes longer than using it.
_MAX_IDLE = 8
_MAX_IDLE_BYTES = 128 << 20


class _Request:
    """A caller's keys, sorted into those of the arrays and those of the library."""

    def __init__(self, defaults: str, /, **keys: Value) -> None:
        self.description = Description(keys)
        bands = self.description.bands
        self.words = defaults + (f" bands={bands}" if bands > 1 else "") + words(keys)
        # These make the next picture depend on this one.
        self.remembers = (bool(keys.get("stabilize"))
                          or str(keys.get("denoiser")).lower() == "temporal")

    def make_encoder(self, name: str, picture: Picture) -> _native.Encoder:
        return _native.Encoder(f"size={picture.layout.size} format={name} {self.words}")


_known_request = functools.lru_cache(maxsize=128, typed=True)(_Request)


class _IdleEncoders:
    """The encoders that encode() has finished with. Each serves pictures of any size."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Each has its keys, its pixel format, and the bytes that it holds. The oldest is first.
        self._entries: list[tuple[str, str, _native.Encoder, int]] = []
        self._bytes = 0

    def take(self, keys: str, name: str) -> _native.Encoder | None:
        with self._lock:
            for entry in reversed(self._entries):
                if entry[0] == keys and entry[1] == name:
                    self._entries.remove(entry)
                    self._bytes -= entry[3]
                    return entry[2]
        return None

    def keep(self, keys: str, name: str, encoder: _native.Encoder) -> None:
        held = encoder.memory_held()
        if held > _MAX_IDLE_BYTES:
            return
        with self._lock:
            self._entries.append((keys, name, encoder, held))
            self._bytes += held
            while len(self._entries) > _MAX_IDLE or self._bytes > _MAX_IDLE_BYTES:
                self._bytes -= self._entries.pop(0)[3]

    def start_afresh_in_child(self) -> None:
        for entry in self._entries:
            entry[2].abandon()
        self._lock, self._entries, self._bytes = threading.Lock(), [], 0


_idle = _IdleEncoders()
_encoders: "weakref.WeakSet[Encoder]" = weakref.WeakSet()


def _bytes_of(key: str, value: Metadata) -> bytes:
    if value is None:
        return b""
    try:
        return bytes(memoryview(value.tobytes() if hasattr(value, "tobytes") else value))
    except TypeError:
        raise TypeError(f"{key} must be bytes, and not {type(value).__name__}") from None


def encode(pixels: Pixels, /, *, exif: Metadata = None, icc_profile: Metadata = None,
           **keys: Value) -> bytes:
    """Encodes one picture on the calling thread, and returns the JPEG.

    `pixels` is a NumPy array, a Pillow image or another buffer, or a tuple of one for each plane.
    The keys are mjpegd's options, such as format="bgr24", quality=85 or width=640. `exif` and
    `icc_profile` are bytes for the JPEG's header.
    """
    try:
        request = _known_request("backend=cpu threads=1", **keys)
    except TypeError:  # A value can't be hashed, or is wrong and will be refused again.
        request = _Request("backend=cpu threads=1", **keys)
    picture = Picture(pixels, request.description)
    name, planes = picture.planes()
    encoder = _idle.take(request.words, name) or request.make_encoder(name, picture)
    jpeg = encoder.encode(picture.layout.width, picture.layout.height, planes,
                          b"" if exif is None else _bytes_of("exif", exif),
                          b"" if icc_profile is None else _bytes_of("icc_profile", icc_profile))
    if not request.remembers:
        _idle.keep(request.words, name, encoder)
    return jpeg


class Encoder:
    """Encodes the pictures of one video, on a worker for each CPU unless `threads` is given.

    It takes the keys of encode(), and remembers earlier pictures for `stabilize` and
    denoiser="temporal". Threads that share one take turns. A picture of another size, or a fork,
    starts it afresh.
    """

    def __init__(self, *, exif: Metadata = None, icc_profile: Metadata = None,
                 **keys: Value) -> None:
        self._metadata = _bytes_of("exif", exif), _bytes_of("icc_profile", icc_profile)
        # Once CUDA has started, a forked child can't use it, so it starts only on request.
        keys.setdefault("backend", "cpu")
        self._request = _Request("", **keys)
        # Wrong keys are refused now, except those that can only be checked against a picture.
        late = {"size", "format", "bands", "crop", "mask", "width", "height", "klt"}
        early = words({key: keys[key] for key in keys.keys() - late})
        _native.plane_shapes(
            f"size=16x16 format={self._request.description.format or 'gray'}{early}")
        self._lock = threading.Lock()
        self._encoder: _native.Encoder | None = None
        self._format = ""
        _encoders.add(self)

    def encode(self, pixels: Pixels) -> bytes:
        picture = Picture(pixels, self._request.description)
        # A change of format would lose the history, so then a view's strides must not choose it.
        name, planes = picture.planes(any_format=not self._request.remembers)
        with self._lock:
            if self._encoder is None or self._format != name:
                self._encoder, self._format = self._request.make_encoder(name, picture), name
            return self._encoder.encode(picture.layout.width, picture.layout.height, planes,
                                        *self._metadata)

    def close(self) -> None:
        """Ends the workers, and frees the memory. Another picture would start them again."""
        with self._lock:
            self._encoder = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_afresh_in_child(self) -> None:
        self._lock = threading.Lock()
        if self._encoder is not None:
            self._encoder.abandon()
        self._encoder = None


def _after_fork() -> None:
    """The other threads are gone, and so are the workers, whatever locks they held."""
    _idle.start_afresh_in_child()
    for encoder in list(_encoders):
        encoder._start_afresh_in_child()


os.register_at_fork(after_in_child=_after_fork)
