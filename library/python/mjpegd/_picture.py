"""A caller's pixels, as planes that the library can read where they lie."""

from typing import Any

from ._advice import conversion
from ._keys import Value, spell
from ._layout import Layout, WrongSamples, find_layout
from ._pillow import is_image, view_of_image
from ._strides import Plane, as_other_rgb, as_rows, find_planes, packed

# A NumPy array, a Pillow image or any other buffer, or a tuple of one for each plane.
Pixels = Any

KEYS_OF_THE_ARRAY = ("stride", "plane_height", "markers")


def _view_of(array: Pixels) -> memoryview:
    try:
        return memoryview(array)
    except TypeError:
        if is_image(array):
            return view_of_image(array)[0]
        if not hasattr(array, "__array_interface__"):
            raise TypeError("a picture is a Pillow image, a NumPy array or another buffer, or a "
                            f"tuple of its planes, and not {type(array).__name__}: try "
                            "numpy.asarray") from None
    import numpy

    return numpy.asarray(array).data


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

    __slots__ = ("_views", "layout")
    layout: Layout

    def __init__(self, pixels: Pixels, description: Description) -> None:
        name = description.format
        if isinstance(pixels, (tuple, list)) and pixels:
            views = [_view_of(array) for array in pixels]
        elif name is None and is_image(pixels):
            view, name = view_of_image(pixels)
            views = [view]
        else:
            views = [_view_of(pixels)]
        self._views = views
        try:
            self.layout = find_layout(views, name, description.size, description.bands)
        except WrongSamples as wrong:
            advice = conversion(views[wrong.index].obj, wrong.name, wrong.sample)
            raise TypeError(f"{wrong}: {advice}") from None

    def planes(self, any_format: bool = True) -> tuple[str, list[Plane]]:
        """Gives the planes, and the pixel format in which the library must read them."""
        name, shapes = self.layout.format, self.layout.planes
        if len(shapes) == 1:
            if rows := as_rows(self._views[0], shapes[0][1]):
                return name, [rows]
            if any_format and (other := as_other_rgb(self._views[0], name)):
                return other[0], [other[1]]
        return name, find_planes(self._views, shapes)

    def copy(self) -> list[bytes]:
        """The planes without their padding."""
        return [packed(view).tobytes() for view in self._views]
