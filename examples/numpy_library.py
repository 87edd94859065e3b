"""Encodes NumPy arrays with libmjpegd: python3 numpy_library.py > gradient.mjpeg"""

import ctypes
import sys
from contextlib import closing

import numpy as np
from numpy.typing import NDArray


class Plane(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("stride", ctypes.c_size_t)]


library = ctypes.CDLL("libmjpegd.so.1")
library.mjpegd_create.argtypes = [ctypes.c_char_p]
library.mjpegd_create.restype = ctypes.c_void_p
library.mjpegd_encode.argtypes = [ctypes.c_void_p, ctypes.POINTER(Plane), ctypes.c_size_t,
                                  ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_size_t)]
library.mjpegd_destroy.argtypes = [ctypes.c_void_p]
library.mjpegd_destroy.restype = None
library.mjpegd_last_error.restype = ctypes.c_char_p


def plane_of(array: NDArray[np.uint8]) -> Plane:
    """Rows may be apart, as in a slice of a larger picture."""
    if array.ndim < 2 or array.strides[0] <= 0 or not array[0].flags.c_contiguous:
        raise ValueError("a plane must be packed rows, top first: use np.ascontiguousarray")
    stride = array.strides[0]
    return Plane(array.ctypes.data, stride * (len(array) - 1) + array[0].nbytes, stride)


class Encoder:
    def __init__(self, keys: str) -> None:
        self.handle = library.mjpegd_create(keys.encode())
        if not self.handle:
            raise ValueError(library.mjpegd_last_error().decode())

    def encode(self, *arrays: NDArray[np.uint8]) -> bytes:
        planes = (Plane * len(arrays))(*map(plane_of, arrays))
        address, size = ctypes.c_void_p(), ctypes.c_size_t()
        if library.mjpegd_encode(self.handle, planes, len(arrays), address, size) != 0:
            raise ValueError(library.mjpegd_last_error().decode())
        return ctypes.string_at(address, size.value)

    def close(self) -> None:
        library.mjpegd_destroy(self.handle)
        self.handle = None


if __name__ == "__main__":
    scene = np.zeros((240, 420, 3), np.uint8)
    scene[:, :, 0] = np.arange(420) % 256
    with closing(Encoder("size=320x240 format=rgb24 quality=90")) as encoder:
        for left in range(0, 100, 4):
            sys.stdout.buffer.write(encoder.encode(scene[:, left:left + 320]))
