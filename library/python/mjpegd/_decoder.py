"""decode(), which makes arrays of a JPEG."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Literal, overload

from ._native import Decoder, address_of

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Array = NDArray[numpy.uint8]
    Bytes = bytes | bytearray | memoryview | Array

_CHANNELS = {"rgb24": (3,), "bgr24": (3,), "rgba": (4,), "bgra": (4,), "gray": (), "planes": ()}


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.decoder = Decoder()


_of_thread = _OfThread()


@overload
def decode(jpeg: Bytes, format: Literal["planes"], *, shrink: int = 1) -> tuple[Array, ...]: ...


@overload
def decode(jpeg: Bytes, format: Literal["rgb24", "bgr24", "rgba", "bgra", "gray"] = "bgr24", *,
           shrink: int = 1) -> Array: ...


def decode(jpeg: Bytes, format: str = "bgr24", *, shrink: int = 1) -> Array | tuple[Array, ...]:
    """Decodes a baseline JPEG as it is stored, with its sides divided by `shrink`: 1, 2, 4 or 8.

    The format "planes" gives Y, Cb and Cr, each at its own size, or only Y for a grey JPEG. A JPEG
    that is damaged, or of another kind, raises ValueError. It needs NumPy.
    """
    import numpy

    if format not in _CHANNELS:
        raise ValueError(f"format can't be {format!r}: give one of {', '.join(_CHANNELS)}")
    # The view keeps the bytes in place until they have been decoded.
    source = numpy.frombuffer(jpeg, numpy.uint8).data
    decoder = _of_thread.decoder
    shape, chroma_shape, plane_count = decoder.open(source, shrink)
    shapes = [(*shape, *_CHANNELS[format])]
    if format == "planes":
        shapes += [chroma_shape] * (plane_count - 1)
    arrays = [numpy.empty(shape, numpy.uint8) for shape in shapes]
    decoder.decode(format, [(address_of(array), array.size, 0) for array in arrays])
    return tuple(arrays) if format == "planes" else arrays[0]
