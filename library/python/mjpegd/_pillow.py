"""Pillow's images as buffers. It needs neither Pillow nor NumPy to be imported."""

import sys
from typing import Any

# The pixel format of each mode that needs no conversion, and the bytes of one of its pixels.
_FORMATS = {"L": ("gray", 1), "RGB": ("rgb24", 3), "RGBA": ("rgba", 4), "RGBX": ("rgba", 4),
            "I;16": ("gray16le", 2), "I;16L": ("gray16le", 2), "I;16B": ("gray16be", 2)}


def is_image(pixels: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(pixels, pillow.Image)


def _converted(image: Any) -> Any:
    if image.mode in _FORMATS:
        return image
    if image.mode in ("I", "F"):
        # Older versions of Pillow open a 16-bit PNG in mode I.
        low, high = image.getextrema()
        if image.mode == "I" and 0 <= low <= high <= 0xFFFF:
            return image.convert("I;16")
        raise TypeError(f"this image has mode {image.mode}, with samples from {low:g} to {high:g}: "
                        "scale them to 8 or 16 bits, in an array from numpy.asarray(image)")
    return image.convert("L" if image.mode in ("1", "LA") else "RGB")


def view_of_image(image: Any) -> tuple[memoryview, str]:
    """Gives a copy of the pixels, since Pillow lends none, and the name of their format."""
    if 0 in image.size:
        raise ValueError(f"this image's size is {image.width}x{image.height}: give 1x1 or more")
    image = _converted(image)
    name, pixel_bytes = _FORMATS[image.mode]
    return memoryview(image.tobytes()).cast("B", [image.height, image.width, pixel_bytes]), name
