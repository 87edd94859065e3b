"""Works out from the shapes and types of arrays which picture they hold, or why they can't."""

import functools
import math
import sys
from dataclasses import dataclass

from ._native import plane_shapes

Shape = tuple[int, ...]
# A plane's rows, the bytes of a row, and the bytes of a sample.
PlaneShape = tuple[int, int, int]

# A format's planes are probed at this size, at which no format rounds its chroma.
_PROBE = 8
_MAX_SIDE = 16384
_TYPE_NAMES = {"B": "uint8", "<H": "uint16", ">H": "big-endian uint16", "b": "int8", "h": "int16",
               "i": "int32", "l": "int64", "e": "float16", "f": "float32", "d": "float64",
               "?": "bool"}


@dataclass(slots=True)
class Layout:
    format: str
    width: int
    height: int
    bands: int
    planes: list[PlaneShape]

    @property
    def size(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def keys(self) -> str:
        bands = f" bands={self.bands}" if self.bands > 1 else ""
        return f" size={self.size} format={self.format}{bands}"


class WrongSamples(Exception):
    """The array at `index` does not hold the type `sample`, which the format `name` takes."""

    def __init__(self, name: str, sample: str, index: int, found: str) -> None:
        super().__init__(f"{name} takes {_TYPE_NAMES[sample]}, and this array holds "
                         f"{_TYPE_NAMES.get(found, repr(found))}")
        self.name, self.sample, self.index = name, sample, index


def _plain_type(code: str) -> str:
    """One spelling for each of the buffer protocol's codes."""
    kind = code.lstrip("@=<>!")
    if kind != "H":
        return "B" if kind == "c" else kind
    big = code[0] in ">!" or (code[0] != "<" and sys.byteorder == "big")
    return ">H" if big else "<H"


def _bytes_in(plane: PlaneShape) -> int:
    return plane[0] * plane[1]


def _guess_format(shapes: tuple[Shape, ...], code: str) -> str:
    if len(shapes) == 1 and len(shapes[0]) >= 2 and shapes[0][2:] in ((), (1,)):
        return {"<H": "gray16le", ">H": "gray16be"}.get(code, "gray")
    raise ValueError('format is missing: give "bgr24" for OpenCV\'s arrays, "rgb24" for most '
                     'others, or another such as "nv12"')


def _find_size(shapes: tuple[Shape, ...], item: int, name: str, probe: list[PlaneShape],
               bands: int) -> tuple[int, int]:
    """Works out the width and the height from the shape of the first array."""
    shape = shapes[0]
    channels = probe[0][1] // _PROBE // item
    plane = f"(height, width, {channels})" if channels > 1 else "(height, width)"
    if bands > 1:
        expected = f"({bands}, height, width)"
        if len(shape) == 3 and shape[0] == bands:
            return shape[2], shape[1]
    elif len(shapes) == len(probe):
        expected = plane
        if len(shape) >= 2 and (shape[2:] or (1,)) == (channels,):
            return shape[1], shape[0]
    else:
        rows = sum(map(_bytes_in, probe)) // probe[0][1]
        expected = f"(height * {rows / _PROBE:g}, width), or a tuple of its {len(probe)} planes"
        if len(shape) == 2 and channels == 1 and shape[0] * _PROBE % rows == 0:
            return shape[1], shape[0] * _PROBE // rows
        if len(shape) == 3 and shape[0] == len(probe) == 3 and rows == 3 * _PROBE:
            return shape[2], shape[1]
    flat = '; or give a flat buffer a size, such as size="640x480"' if len(shape) < 2 else ""
    raise ValueError(f"{name} takes an array of shape {expected}, and this one is {shape}{flat}")


def _check_lengths(shapes: tuple[Shape, ...], item: int, layout: Layout) -> None:
    wanted = list(map(_bytes_in, layout.planes))
    if len(shapes) == 1:
        wanted = [sum(wanted)]
    for index, (shape, (rows, _, _)) in enumerate(zip(shapes, layout.planes, strict=False)):
        has_rows = len(shapes) == 1 or len(shape) == 1 or shape[0] == rows
        if math.prod(shape) * item != wanted[index] or not has_rows:
            what = f"plane {index} in {rows} rows" if len(shapes) > 1 else "the picture"
            raise ValueError(f"with{layout.keys}, {what} takes {wanted[index]} bytes, and this "
                             f"array of shape {shape} has {math.prod(shape) * item}")


@functools.lru_cache(maxsize=64)
def _work_out(shapes: tuple[Shape, ...], codes: tuple[str, ...], name: str | None,
              size: str | None, bands: int) -> Layout:
    types = {_plain_type(code) for code in codes}
    name = name or ("gray16le" if bands > 1 else _guess_format(shapes, min(types)))
    probe = plane_shapes(f"size={_PROBE}x{_PROBE} format={name}")
    if len(shapes) not in (1, len(probe)):
        raise ValueError(f"{name} has {len(probe)} planes, and not {len(shapes)}")

    sample = "B" if probe[0][2] == 1 else ">H" if name.lower().endswith("be") else "<H"
    # Samples of two bytes may come as their bytes, where that can't be a mistake.
    as_bytes = all(len(shape) == 1 or (len(shape) == 3 and shape[2] == 2) for shape in shapes)
    if types != {sample} and not (types == {"B"} and as_bytes):
        found = max(types - {sample})
        raise WrongSamples(name, sample, list(map(_plain_type, codes)).index(found), found)

    item = 1 if types == {"B"} else 2
    if size is None or len(shapes[0]) != 1:
        own = "{}x{}".format(*_find_size(shapes, item, name, probe, bands))
        if size not in (None, own):
            raise ValueError(f"size is {size}, and this array is {own}: leave size out, and give "
                             "width or height to scale it")
        size = own
    keys = f" size={size} format={name}" + (f" bands={bands}" if bands > 1 else "")
    planes = plane_shapes(keys)
    width, height = map(int, size.lower().split("x"))
    layout = Layout(name, width, height, bands, planes)
    _check_lengths(shapes, item, layout)
    return layout


@functools.lru_cache(maxsize=64)
def _single_pixel(code: str, channels: Shape, name: str | None) -> Layout | None:
    """The layout of one such pixel, if a picture is nothing but rows of them."""
    try:
        pixel = _work_out(((1, 1, *channels),), (code,), name, None, 1)
    except (ValueError, WrongSamples):
        return None
    return pixel if len(pixel.planes) == 1 else None


def find_layout(views: list[memoryview], name: str | None, size: str | None, bands: int) -> Layout:
    """`views` are of one array with all the planes, or of one for each."""
    shape = views[0].shape or ()
    # Grey and RGB take this way, on which a size that is new costs nothing.
    if (len(views) == 1 and len(shape) > 1 and size is None and bands == 1
            and (pixel := _single_pixel(views[0].format, shape[2:], name))
            and 0 < shape[0] <= _MAX_SIDE and 0 < shape[1] <= _MAX_SIDE):
        _, pixel_bytes, sample_bytes = pixel.planes[0]
        return Layout(pixel.format, shape[1], shape[0], 1,
                      [(shape[0], shape[1] * pixel_bytes, sample_bytes)])
    return _work_out(tuple([view.shape for view in views]), tuple([view.format for view in views]),
                     name, size, bands)
