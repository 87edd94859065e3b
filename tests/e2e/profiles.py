"""Small ICC profiles, and the colours that a viewer which obeys them shows."""

import io
import itertools
import struct

from PIL import Image, ImageCms

D50 = (0.9642, 1.0, 0.8249)


def fixed(*values):
    return b"".join(struct.pack(">i", round(65536 * value)) for value in values)


def xyz(*values):
    return b"XYZ \0\0\0\0" + fixed(*values)


def gamma(power):
    return b"curv" + struct.pack(">IIHH", 0, 1, round(256 * power), 0)


def profile(kinds, **tags):
    """`kinds` is its class, its colour space and its connection space."""
    tags["wtpt"] = xyz(*D50)
    start, table, data = 132 + 12 * len(tags), b"", b""
    for name, body in tags.items():
        table += struct.pack(">4sII", name.encode(), start + len(data), len(body))
        data += body + bytes(-len(body) % 4)
    head = struct.pack(">I4xI12s12x4s28x", start + len(data), 0x02100000, kinds, b"acsp")
    return (head + fixed(*D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


P3 = profile(b"mntrRGB XYZ ", rXYZ=xyz(0.5151, 0.2412, -0.0011), gXYZ=xyz(0.292, 0.6922, 0.0419),
             bXYZ=xyz(0.1571, 0.0666, 0.7841), rTRC=gamma(2.2), gTRC=gamma(2.2), bTRC=gamma(2.2))
LINEAR_GREY = profile(b"mntrGRAYXYZ ", kTRC=gamma(1))
# Dull inks, which are far from what any rule of thumb gives.
INKS = profile(b"prtrCMYKLab ", A2B0=b"".join([
    b"mft1\0\0\0\0\4\3\2\0", fixed(1, 0, 0, 0, 1, 0, 0, 0, 1), bytes(range(256)) * 4,
    *(bytes([255 - 50 * c - 60 * m - 20 * y - 110 * k, 128 - 25 * c + 45 * m,
             128 - 30 * c + 50 * y]) for c, m, y, k in itertools.product((0, 1), repeat=4)),
    bytes(range(256)) * 3]))


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file))


def shown(file):
    """The colour of its middle, in sRGB."""
    picture = opened(file)
    if icc := picture.info.get("icc_profile"):
        picture = ImageCms.profileToProfile(picture, io.BytesIO(icc),
                                            ImageCms.createProfile("sRGB"), outputMode="RGB")
    return picture.convert("RGB").getpixel((picture.width // 2, picture.height // 2))
