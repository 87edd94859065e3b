"""Finds planes in arrays where they lie, and gathers only those that the library can't read."""

from typing import Any

from ._layout import PlaneShape
from ._native import address_of

# The address of a plane's top row, the bytes that may be read from there, and its stride.
Plane = tuple[int, int, int]

_MAX_STRIDE = 131072
_RGB_FORMATS = {"rgb": "rgb24", "bgr": "bgr24", "rgba": "rgba", "bgra": "bgra", "argb": "argb",
                "abgr": "abgr"}
_CHANNELS = {name: channels for channels, name in _RGB_FORMATS.items()}


def packed(view: memoryview) -> memoryview:
    """The view itself if it is contiguous, or else a copy that is."""
    if view.c_contiguous:
        return view
    # NumPy gathers samples many times as fast as a memoryview does.
    array: Any = view.obj
    return memoryview(array.copy() if hasattr(array, "__array__") and array.shape == view.shape
                      and array.strides == view.strides else view.tobytes())


def as_rows(view: memoryview, row_bytes: int) -> Plane | None:
    """Describes an array that has contiguous rows of that length, with the top one first."""
    if view.c_contiguous:
        return address_of(view), view.nbytes, row_bytes
    shape, strides = view.shape or (), view.strides or ()
    step = view.itemsize
    for axis in range(len(shape) - 1, 0, -1):
        if shape[axis] > 1 and strides[axis] != step:
            return None
        step *= shape[axis]
    if step == row_bytes <= strides[0] <= _MAX_STRIDE:
        return address_of(view), strides[0] * (shape[0] - 1) + row_bytes, strides[0]
    return None


def as_other_rgb(view: memoryview, name: str) -> tuple[str, Plane] | None:
    """Describes a view such as bgra[..., :3] or bgr[..., ::-1] by the format of its memory."""
    if name not in _CHANNELS or view.ndim != 3:
        return None
    (height, width, count), (stride, pixel, step) = view.shape or (), view.strides or ()
    if abs(step) != 1 or pixel not in (count, 4) or not width * pixel <= stride <= _MAX_STRIDE:
        return None
    channels, address = _CHANNELS[name][::step], address_of(view) + min(step, 0) * (count - 1)
    if pixel > count:
        # The fourth byte is outside the view. It is sure to be readable only if it shares an
        # aligned word, and so a page, with the other three.
        if stride % 4 != 0 or address % 4 > 1:
            return None
        channels = "a" + channels if address % 4 else channels + "a"
        address -= address % 4
    return _RGB_FORMATS[channels], (address, stride * (height - 1) + width * pixel, stride)


def _of_one_array(views: list[memoryview]) -> bool:
    bases = [getattr(view.obj, "base", None) for view in views]
    return bases[0] is not None and all(base is bases[0] for base in bases)


def find_planes(views: list[memoryview], shapes: list[PlaneShape]) -> list[Plane]:
    """`views` has one array for all planes, or one for each. Copies take their places in it."""
    groups = [shapes] if len(views) == 1 else [[shape] for shape in shapes]
    planes = []
    for index, group in enumerate(groups):
        lengths = {row_bytes for _, row_bytes, _ in group}
        found = as_rows(views[index], *lengths) if len(lengths) == 1 else None
        if found is None:
            views[index] = packed(views[index])
        address, left, stride = found or (address_of(views[index]), views[index].nbytes, 0)
        for rows, row_bytes, _ in group:
            planes.append((address, left, stride))
            length = rows * (stride or row_bytes)
            address, left = address + length, left - length
    if len(views) > 1 and _of_one_array(views):
        # The library copies planes together unless it may read what lies between them.
        end = max(address + size for address, size, _ in planes)
        return [(address, end - address, stride) for address, _, stride in planes]
    return planes
