"""A picture of four flat quadrants in many pixel formats, and what a decoder sees of it."""

import struct

from harness import ffmpeg

COLOURS = {"R": (200, 40, 40), "G": (40, 180, 60), "B": (30, 50, 150), "W": (240, 240, 240)}
UPRIGHT = "RGBW"  # In reading order.
GRID = 64


def ycbcr(colour, full=True, matrix=601):
    red, green, blue = colour
    kr, kb = {601: (0.299, 0.114), 709: (0.2126, 0.0722)}[matrix]
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    chroma = (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)
    if full:
        return luma, *(128 + value for value in chroma)
    return 16 + luma * 219 / 255, *(128 + value * 224 / 255 for value in chroma)


GREYS = {name: (ycbcr(colour)[0],) * 3 for name, colour in COLOURS.items()}


def draw(pixels="i420", width=64, height=48, full=False, matrix=601):
    """One raw frame. RGB is always of full range."""
    def plane(samples_of, across=1, down=1, gain=1):
        columns, rows = -(-width // across), -(-height // down)
        cells = [[round(value * gain) for value in samples_of(COLOURS[name])] for name in UPRIGHT]
        samples = [value for y in range(rows) for x in range(columns)
                   for value in cells[2 * (y >= rows // 2) + (x >= columns // 2)]]
        return struct.pack(f"<{len(samples)}{'B' if gain == 1 else 'H'}", *samples)

    def channels(order, *shape):
        return plane(lambda colour: [ycbcr(colour, full, matrix)["yuv".index(channel)]
                                     for channel in order], *shape)

    if pixels in ("rgb24", "bgra"):
        return plane(lambda colour: colour if pixels == "rgb24" else (*colour[::-1], 0))
    if pixels in ("yuyv", "uyvy"):
        return channels(pixels, 2)
    chroma_planes, across, down, gain = {
        "gray": ("", 1, 1, 1), "gray10le": ("", 1, 1, 4),
        "i420": ("u v", 2, 2, 1), "yv12": ("v u", 2, 2, 1),
        "i422": ("u v", 2, 1, 1), "i444": ("u v", 1, 1, 1), "i411": ("u v", 4, 1, 1),
        "nv12": ("uv", 2, 2, 1), "nv21": ("vu", 2, 2, 1), "p010": ("uv", 2, 2, 256),
        "yuv420p10le": ("u v", 2, 2, 4), "yuv422p10le": ("u v", 2, 1, 4),
    }[pixels]
    return channels("y", 1, 1, gain) + b"".join(
        channels(order, across, down, gain) for order in chroma_planes.split())


def decode(jpegs):
    """For each JPEG, rows of RGB at GRID by GRID evenly spaced places."""
    scale = f"scale={GRID}:{GRID}:flags=neighbor+accurate_rnd+full_chroma_int"
    data = ffmpeg("-f", "mjpeg", "-i", "-", "-vf", scale, "-fps_mode", "passthrough",
                  "-pix_fmt", "rgb24", "-f", "rawvideo", "-", data=b"".join(jpegs))
    assert len(data) == len(jpegs) * GRID * GRID * 3, "not all were decoded"
    points = list(zip(data[::3], data[1::3], data[2::3]))
    rows = [points[at:at + GRID] for at in range(0, len(points), GRID)]
    return [rows[at:at + GRID] for at in range(0, len(rows), GRID)]


def seen(picture, palette=COLOURS, inset=0):
    """The names of the colours at the four corners, or `inset` from them. Others are spelt out."""
    def name_of(point):
        for name, colour in palette.items():
            if all(abs(one - other) <= 5 for one, other in zip(point, colour)):
                return name
        return str(point)

    places = (inset, GRID - 1 - inset)
    return "".join(name_of(picture[y][x]) for y in places for x in places)
