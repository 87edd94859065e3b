"""How to convert an array of the wrong type so that it keeps its brightness."""

import math
import re
from typing import Any

_NUMPY_TYPES = {"B": "uint8", "<H": "<u2", ">H": ">u2"}
# Filters overshoot, so a picture may pass its white by this factor, or its black by as much.
_OVERSHOOT = 1.25


def _white_of(name: str, sample: str) -> int:
    """The largest sample of a pixel format."""
    depth = re.search(r"(?:p|gray|[rgb]{4})(9|1\d)(?:le|be)?$", name.lower())
    return 255 if sample == "B" else (1 << int(depth[1] if depth else 16)) - 1


def _scale_of(array: Any) -> tuple[float, float]:
    """The values that seem to stand for black and white in a NumPy array."""
    finite = array[abs(array) < math.inf]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    whites = [1 if array.dtype.kind in "fb" else 255, 255, 1023, 4095, 16383, 65535]
    slack = _OVERSHOOT if array.dtype.kind == "f" else 1
    white = next((white for white in whites if high <= slack * white), None)
    if white is not None and low >= (1 - slack) * white:
        return 0, white
    return low, max(high, low + 1)


def conversion(array: Any, name: str, sample: str) -> str:
    """Advice for an array that the pixel format `name` needs as samples of that type."""
    wanted, white = _NUMPY_TYPES[sample], _white_of(name, sample)
    if not hasattr(array, "dtype") or array.dtype.kind not in "fbiu":
        return f"give real numbers that are scaled from 0 to {white}, as {wanted}"
    if sample != "B" and array.dtype.kind == "u" and array.itemsize == 2:
        return f'swap its bytes with array.astype("{wanted}")'
    low, high = _scale_of(array)
    # A bare astype would turn 0.5 into black, and wrap 256 round to black.
    values = f'array.astype("float64").clip({low:g}, {high:g})'
    if low != 0:
        values = f"({values} {'+' if low < 0 else '-'} {abs(low):g})"
    if high - low != white:
        values = f"({values} * {white} / {high - low:g})"
    return (f"if {low:g} is its black and {high:g} its white, convert it with "
            f'{values}.round().astype("{wanted}")')
