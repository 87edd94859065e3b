"""A caller's arrays, as planes that the library can read where they lie."""

import ctypes
from typing import Any

from ._advice import conversion
from ._keys import Value, spell
from ._layout import WrongSamples, find_layout
from ._library import MAX_STRIDE, Plane

# A NumPy array or any other buffer, or a tuple of one for each plane.
Pixels = Any

KEYS_OF_THE_ARRAY = ("stride", "plane_height", "markers")

_WITH_STRIDES = 0x18
# Py_buffer, of the stable ABI, is under sixteen words, and the first is the address.
_BufferInfo = ctypes.c_size_t * 16
_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi))
_release_buffer = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyBuffer_Release", ctypes.pythonapi))


def _view_of(array: Pixels) -> memoryview:
    try:
        return memoryview(array)
    except TypeError:
        raise TypeError("a picture is a NumPy array or another buffer, or a tuple of its planes, "
                        f"and not {type(array).__name__}: try numpy.asarray") from None


def _address_of(view: memoryview) -> int:
    # This way is quicker, which shows on small pictures, but ctypes refuses any other buffer.
    if view.c_contiguous and not view.readonly:
        return ctypes.addressof(ctypes.c_char.from_buffer(view))
    info = _BufferInfo()
    _get_buffer(view, info, _WITH_STRIDES)
    _release_buffer(info)
    return int(info[0])


def _packed(view: memoryview) -> memoryview:
    if view.c_contiguous:
        return view
    # NumPy gathers samples many times as fast as a memoryview does.
    array: Pixels = view.obj
    return memoryview(array.copy() if hasattr(array, "__array__") and array.shape == view.shape
                      and array.strides == view.strides else view.tobytes())


def _row_stride(view: memoryview, row_bytes: int) -> int | None:
    """Gives the stride of an array with contiguous rows, top first, or else None."""
    shape, strides = view.shape or (), view.strides or ()
    step = view.itemsize
    for length, stride in zip(shape[:0:-1], strides[:0:-1], strict=True):
        if length > 1 and stride != step:
            return None
        step *= length
    return strides[0] if step == row_bytes <= strides[0] <= MAX_STRIDE else None


class Description:
    """The keys that say what the arrays hold. Making one removes them from `keys`."""

    def __init__(self, keys: dict[str, Value]) -> None:
        name, size, bands = keys.pop("format", None), keys.pop("size", None), keys.pop("bands", 1)
        if not (count := spell("bands", bands)).isdecimal():
            raise TypeError("bands must be a whole number")
        for key in KEYS_OF_THE_ARRAY:
            if key in keys:
                raise ValueError(f"{key} follows from the array: leave it out")
        self.format = None if name is None else spell("format", name)
        self.size = None if size is None else spell("size", size)
        self.bands = int(count)


class Picture:
    """A caller's arrays, which stay alive and can't be resized for as long as this lives."""

    def __init__(self, pixels: Pixels, description: Description) -> None:
        arrays = pixels if isinstance(pixels, (tuple, list)) and pixels else (pixels,)
        self._views = [_view_of(array) for array in arrays]
        try:
            self.layout = find_layout(tuple([view.shape for view in self._views]),
                                      tuple([view.format for view in self._views]),
                                      description.format, description.size, description.bands)
        except WrongSamples as wrong:
            advice = conversion(arrays[wrong.index], wrong.name, wrong.sample)
            raise TypeError(f"{wrong}: {advice}") from None

    def planes(self) -> list[Plane]:
        shapes = self.layout.planes
        groups = [shapes] if len(self._views) == 1 else [[shape] for shape in shapes]
        planes = []
        for index, group in enumerate(groups):
            view, row_bytes = self._views[index], group[0].row_bytes
            stride = None
            if not view.c_contiguous and all(one.row_bytes == row_bytes for one in group):
                stride = _row_stride(view, row_bytes)
            if stride is None:
                view = self._views[index] = _packed(view)
            address = _address_of(view)
            left = view.nbytes if stride is None else stride * (len(view) - 1) + row_bytes
            for shape in group:
                planes.append((address, left, stride or shape.row_bytes))
                length = shape.rows * (stride or shape.row_bytes)
                address, left = address + length, left - length
        return planes

    def copy(self) -> list[bytes]:
        """The planes without their padding."""
        return [_packed(view).tobytes() for view in self._views]
