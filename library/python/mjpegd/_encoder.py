"""encode() for single pictures, and Encoder for videos."""

import os
import threading
import weakref
from typing import NamedTuple, Self

from ._keys import Value, words
from ._library import Handle, plane_shapes
from ._picture import Description, Picture, Pixels

# encode() keeps this many encoders for later calls, since making one takes longer than using it.
_MAX_IDLE = 8
_MAX_IDLE_BYTES = 128 << 20
# An encoder holds up to this many copies of its result, and of a picture that it filters.
_COPIES = 4


class _Idle(NamedTuple):
    handle: Handle
    weight: int  # The bytes that it may hold.


_idle: list[_Idle] = []
_idle_lock = threading.Lock()
_encoders: "weakref.WeakSet[Encoder]" = weakref.WeakSet()


def encode(pixels: Pixels, /, **keys: Value) -> bytes:
    """Encodes one picture on the calling thread, and returns the JPEG.

    `pixels` is a NumPy array or another buffer, or a tuple of one for each plane. The keys are
    mjpegd's options, such as format="bgr24", quality=85 or width=640.
    """
    picture = Picture(pixels, Description(keys))
    wanted = f"backend=cpu threads=1{picture.layout.keys}{words(keys)}"
    with _idle_lock:
        found = [idle for idle in _idle if idle.handle.keys == wanted]
        if found:
            _idle.remove(found[-1])
    handle = found[-1].handle if found else Handle(wanted)
    jpeg = handle.encode(picture.planes())
    # These would make the next picture depend on this one.
    if "stabilize" not in keys and "denoiser" not in keys:
        fixed = found[-1].weight if found else _weigh(handle, picture, "denoise" in keys)
        _keep(_Idle(handle, max(fixed, _COPIES * len(jpeg))))
    return jpeg


def _weigh(handle: Handle, picture: Picture, filters: bool) -> int:
    """A generous estimate of the bytes that an encoder holds after such a picture."""
    given = sum(plane.rows * plane.row_bytes for plane in picture.layout.planes)
    return (given + 3 * handle.last_pixels()) * (_COPIES if filters else 1)


def _keep(idle: _Idle) -> None:
    if idle.weight > _MAX_IDLE_BYTES:
        return
    with _idle_lock:
        _idle.append(idle)
        while len(_idle) > _MAX_IDLE or sum([one.weight for one in _idle]) > _MAX_IDLE_BYTES:
            del _idle[0]


class Encoder:
    """Encodes the pictures of one video, on a worker for each CPU unless `threads` is given.

    It takes the keys of encode(), and remembers earlier pictures for `stabilize` and
    denoiser="temporal". Threads that share one take turns. A picture of another size, or a fork,
    starts it afresh.
    """

    def __init__(self, **keys: Value) -> None:
        self._description = Description(keys)
        # Once CUDA has started, a forked child can't use it, so it starts only on request.
        self._keys = words({"backend": "cpu", **keys})
        # Wrong keys are refused now, except those that can only be checked against a picture.
        early = {key: keys[key] for key in keys.keys() - {"crop", "mask", "width", "height", "klt"}}
        plane_shapes(f"size=16x16 format={self._description.format or 'gray'}{words(early)}")
        self._lock = threading.Lock()
        self._handle: Handle | None = None
        _encoders.add(self)

    def encode(self, pixels: Pixels) -> bytes:
        picture = Picture(pixels, self._description)
        wanted = picture.layout.keys + self._keys
        with self._lock:
            if self._handle is None or self._handle.keys != wanted:
                self._handle = Handle(wanted)
            return self._handle.encode(picture.planes())

    def close(self) -> None:
        """Ends the workers, and frees the memory. Another picture would start them again."""
        with self._lock:
            self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_afresh_in_child(self) -> None:
        self._lock = threading.Lock()
        if self._handle is not None:
            self._handle.abandon()
        self._handle = None


def _after_fork() -> None:
    """The other threads are gone, and so are the workers, whatever locks they held."""
    global _idle_lock
    _idle_lock = threading.Lock()
    for idle in _idle:
        idle.handle.abandon()
    _idle.clear()
    for encoder in list(_encoders):
        encoder._start_afresh_in_child()


os.register_at_fork(after_in_child=_after_fork)
