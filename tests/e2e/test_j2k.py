"""JPEG 2000 codestreams, as OpenJPEG and FFmpeg's own decoder read them."""

import array
import itertools
import math
import random
import shutil
import struct
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

from harness import Test, ffmpeg, needs_ffmpeg, run

needs_openjpeg = unittest.skipUnless(shutil.which("opj_decompress"), "OpenJPEG is not installed")


class Format(NamedTuple):
    planes: tuple  # The components in each plane, in the order in which they repeat. None is alpha.
    shifts: tuple = (0, 0)
    depth: int = 8
    lowest_bit: int = 0

    @property
    def components(self):
        return 1 if self.planes == GREY else 3


GREY, PLANAR = ((0,),), ((0,), (1,), (2,))
SHIFTS = {"420": (1, 1), "422": (1, 0), "444": (0, 0)}
DEPTHS = (9, 10, 12, 14, 16)
FORMATS = {
    "gray": Format(GREY),
    "i411": Format(PLANAR, (2, 0)),
    "yv12": Format(((0,), (2,), (1,)), (1, 1)),
    "nv12": Format(((0,), (1, 2)), (1, 1)),
    "nv21": Format(((0,), (2, 1)), (1, 1)),
    "p010": Format(((0,), (1, 2)), (1, 1), 10, 6),
    "yuyv": Format(((0, 1, 0, 2),), (1, 0)),
    "uyvy": Format(((1, 0, 2, 0),), (1, 0)),
    "yvyu": Format(((0, 2, 0, 1),), (1, 0)),
    "rgb24": Format(((0, 1, 2),)),
    "bgr24": Format(((2, 1, 0),)),
    "rgba": Format(((0, 1, 2, None),)),
    "bgra": Format(((2, 1, 0, None),)),
    **{f"gbrp{depth}le": Format(((1,), (2,), (0,)), depth=depth) for depth in DEPTHS[1:]},
    **{f"i{name}": Format(PLANAR, shifts) for name, shifts in SHIFTS.items()},
    **{f"gray{depth}le": Format(GREY, depth=depth) for depth in DEPTHS},
    **{f"yuv{name}p{depth}le": Format(PLANAR, shifts, depth)
       for name, shifts in SHIFTS.items() for depth in DEPTHS},
}


def noise(chance, width, height, top):
    return [word & top for word in array.array("H", chance.randbytes(2 * width * height))]


def extremes(chance, width, height, top):
    """Checks of both ends of the range, which give the largest coefficients."""
    side, phase = chance.choice((1, 1, 2, 3, 8)), chance.randrange(2)
    return [(x // side + y // side + phase) % 2 * top for y in range(height) for x in range(width)]


def speckle(chance, width, height, top):
    return [bit * top for bit in noise(chance, width, height, 1)]


def flat(chance, width, height, top):
    return [chance.choice((0, top, (top + 1) // 2, chance.randrange(top)))] * (width * height)


def smooth(chance, width, height, top):
    across, down = chance.uniform(0.02, 0.2), chance.uniform(0.02, 0.2)
    return [round(top * (0.5 + 0.5 * math.sin(across * x) * math.cos(down * y)))
            for y in range(height) for x in range(width)]


def scene(chance, width, height, top):
    """Waves, edges and grain, so that every sub-band has something to lose."""
    layers = (draw(chance, width, height, top) for draw in (smooth, noise))
    return [(11 * wave + grain + (at % width // 23 + at // width // 17) % 2 * 4 * top) // 16
            for at, (wave, grain) in enumerate(zip(*layers))]


CONTENTS = (noise, extremes, speckle, flat, smooth)


class Picture:
    """A raw frame, the keys that describe it, and the samples of each component."""

    def __init__(self, name, width, height, draw=scene, seed=0, padded=False):
        chance = random.Random(seed)
        self.format = layout = FORMATS[name]
        self.top = (1 << layout.depth) - 1
        chroma = [-(-side >> shift) for side, shift in zip((width, height), layout.shifts)]
        self.sizes = [(width, height), chroma, chroma][:layout.components]
        self.samples = [draw(chance, *size, self.top) for size in self.sizes]
        self.keys = f"size={width}x{height}&format={name}"
        self.label = f"{name} {width}x{height} {draw.__name__} {seed=} {padded=}"
        planes = [self.rows_of(order, chance) for order in layout.planes]
        if padded:
            planes = self.pad(planes, chance)
        self.raw = b"".join(itertools.chain(*planes))

    def rows_of(self, order, chance):
        width, height = self.sizes[max(c or 0 for c in order)]
        rows = []
        for y in range(height):
            row = noise(chance, width, len(order), self.top)  # It stays where no sample goes.
            for c in set(order) - {None}:
                length, step = self.sizes[c][0], len(order) // order.count(c)
                row[order.index(c):length * step:step] = self.samples[c][y * length:][:length]
            if self.format.lowest_bit:
                row = [sample << self.format.lowest_bit for sample in row]
            rows.append(array.array("H" if self.top > 255 else "B", row).tobytes())
        return rows

    def pad(self, planes, chance):
        stride = (len(planes[0][0]) // 8 + chance.randint(1, 5)) * 8
        height = (len(planes[0]) // 2 + chance.randint(1, 3)) * 2
        self.keys += f"&stride={stride}&plane_height={height}"
        shift_x, shift_y = self.format.shifts
        chroma = (stride >> shift_x if len(planes) == 3 else stride, height >> shift_y)
        return [[row + chance.randbytes(length - len(row))
                 for row in rows + [b""] * (count - len(rows))]
                for rows, (length, count) in zip(planes, [(stride, height), chroma, chroma])]

    def psnr(self, decoded):
        return psnr(self.samples, decoded, self.top)


def psnr(planes, decoded, top):
    error = sum(math.dist(*pair) ** 2 for pair in zip(planes, decoded, strict=True))
    return 10 * math.log10(top * top * sum(map(len, planes)) / error) if error else math.inf


class Header(NamedTuple):
    size: tuple
    depth: int
    signed: bool
    steps: list  # Each component's subsampling.

    @property
    def subsampled(self):
        return self.steps[-1] != (1, 1)


def header_of(data):
    """The SIZ segment of a codestream, or of the one in a JP2 file."""
    at = data.index(b"\xff\x4f\xff\x51")
    width, height, count, depth = struct.unpack_from(">II24xHB", data, at + 8)
    steps = [tuple(data[at + 43 + 3 * c:][:2]) for c in range(count)]
    return Header((width, height), (depth & 127) + 1, depth > 127, steps)


def read_pgx(path):
    head, _, body = path.read_bytes().partition(b"\n")
    _, order, sign, depth, width, height = head.split()
    assert (order, sign) == (b"ML", b"+"), head
    return list(struct.unpack(f">{int(width) * int(height)}{'BH'[int(depth) > 8]}", body))


def openjpeg_decode(codestreams):
    """The components of each. One run takes many, since starting costs more than decoding."""
    decoded = [[] for _ in codestreams]
    # Given all three components of subsampled YUV at once, it makes RGB of them.
    for subsampled, choice in (False, ()), (True, ("-c", "0")), (True, ("-c", "1,2")):
        chosen = [i for i, data in enumerate(codestreams)
                  if header_of(data).subsampled == subsampled]
        if not chosen:
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for i in chosen:
                (folder / f"{i}.j2k").write_bytes(codestreams[i])
            done = run("opj_decompress", "-ImgDir", folder, "-OutFor", "PGX", *choice)
            assert "WARNING" not in done.stdout.decode() + done.stderr, done
            for i in chosen:
                paths = (folder / f"{i}_{c}.pgx" for c in itertools.count())
                decoded[i] += map(read_pgx, itertools.takewhile(Path.exists, paths))
    return decoded


def ffmpeg_components(raw, header):
    """It has subsampled YUV as planes, and all else interleaved and at the top of its words."""
    words = array.array("H" if header.depth > 8 else "B", raw)
    if header.subsampled:
        luma = math.prod(header.size)
        middle = (luma + len(words)) // 2
        return [part.tolist() for part in (words[:luma], words[luma:middle], words[middle:])]
    count, shift = len(header.steps), 8 * words.itemsize - header.depth
    return [[word >> shift for word in words[c::count]] for c in range(count)]


def ffmpeg_decode(codestreams):
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, str(i)) for i in range(len(codestreams))]
        inputs, outputs = [], []
        for i, (path, data) in enumerate(zip(paths, codestreams)):
            path.write_bytes(data)
            inputs += ["-f", "image2", "-threads", 1, "-c:v", "jpeg2000", "-i", path]
            outputs += ["-map", i, "-threads", 1, "-f", "rawvideo", f"{path}.raw"]
        ffmpeg("-xerror", "-filter_threads", 1, *inputs, *outputs)
        return [ffmpeg_components(path.with_suffix(".raw").read_bytes(), header_of(data))
                for path, data in zip(paths, codestreams)]


def random_picture(seed, name):
    chance = random.Random(seed)
    tiny, small, blocks = (1, 5), (1, 40), (129, 150)
    ranges = chance.choice([(tiny, tiny), (small, small), (small, small), (tiny, (65, 300)),
                            ((65, 300), tiny), (blocks, small), (small, blocks)])
    return Picture(name, *(chance.randint(*bounds) for bounds in ranges), chance.choice(CONTENTS),
                   seed, padded=chance.random() < 0.4)


class CodecTest(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve("--codec", "j2k")

    def encode(self, picture, keys):
        return self.daemon.fetch(f"/encode?{picture.keys}&{keys}", "POST", picture.raw)


class Lossless(CodecTest):
    @classmethod
    def setUpClass(cls):
        cls.pictures = [
            *itertools.starmap(random_picture, enumerate(list(FORMATS) * 3)),
            *(Picture(name, 1, 1, noise) for name in ("gray", "i420", "rgb24", "yuv422p16le")),
            Picture("gray16le", 257, 131, noise), Picture("i420", 131, 133),
            Picture("rgb24", 130, 67, speckle), Picture("yuv444p16le", 64, 64, extremes)]

    def assert_exact_through(self, decode):
        codestreams = [self.encode(picture, "lossless") for picture in self.pictures]
        for picture, data, decoded in zip(self.pictures, codestreams, decode(codestreams)):
            with self.subTest(picture.label):
                self.assertEqual(header_of(data)[:2], (picture.sizes[0], picture.format.depth))
                self.assertTrue(decoded == picture.samples, "the samples differ")

    @needs_openjpeg
    def test_openjpeg_returns_the_samples(self):
        self.assert_exact_through(openjpeg_decode)

    @needs_ffmpeg
    def test_ffmpeg_returns_the_samples(self):
        self.assert_exact_through(ffmpeg_decode)

    @needs_openjpeg
    def test_range_matrix_and_quality_change_nothing_and_a_crop_keeps_the_depth(self):
        picture = Picture("yuv420p12le", 40, 30)
        whole = self.encode(picture, "lossless")
        for keys in "range=full&matrix=2020", "range=limited&matrix=709", "quality=1":
            self.assertEqual(self.encode(picture, f"lossless&{keys}"), whole, keys)
        [cropped] = openjpeg_decode([self.encode(picture, "lossless&crop=16x8+4+2")])
        self.assertEqual(cropped[0], [picture.samples[0][40 * y + x]
                                      for y in range(2, 10) for x in range(4, 20)])
        self.assertEqual(cropped[2], [picture.samples[2][20 * y + x]
                                      for y in range(1, 5) for x in range(2, 10)])
        [turned] = openjpeg_decode([self.encode(picture, "lossless&rotate=180")])
        self.assertEqual(turned, [list(plane[::-1]) for plane in picture.samples])
        for keys in "rotate=90", "flip=h":
            self.assertEqual(header_of(self.encode(picture, keys)).depth, 12, keys)


@needs_openjpeg
class Lossy(CodecTest):
    def assert_rising(self, values):
        self.assertEqual(values, sorted(set(values)))

    def test_size_and_psnr_rise_with_quality(self):
        for name in "gray", "i420", "rgb24", "gray16le", "yuv422p10le":
            with self.subTest(name):
                picture = Picture(name, 75, 66)
                codestreams = [self.encode(picture, f"quality={q}") for q in (1, 20, 50, 80, 100)]
                psnrs = list(map(picture.psnr, openjpeg_decode(codestreams)))
                self.assert_rising(list(map(len, codestreams)))
                self.assert_rising(psnrs)
                self.assertGreater(psnrs[3], 35)
                self.assertGreater(psnrs[4], 6 * picture.format.depth)

    @needs_ffmpeg
    def test_both_decoders_agree_on_any_shape_and_cut(self):
        pictures = list(itertools.starmap(random_picture, enumerate(FORMATS, 1000)))
        codestreams = [self.encode(picture, f"max_bytes={160 + len(picture.raw) // (4 + i)}")
                       for i, picture in enumerate(pictures)]
        for picture, one, other in zip(pictures, openjpeg_decode(codestreams),
                                       ffmpeg_decode(codestreams)):
            self.assertGreater(psnr(one, other, picture.top), 48, picture.label)

    def test_max_bytes_is_never_passed_and_nearly_filled(self):
        chance = random.Random(1)
        for name in "gray", "nv12", "bgr24", "yuv444p12le":
            picture = Picture(name, 150, 100)
            whole = self.encode(picture, "quality=95")
            for cap in (len(whole) - 1, *chance.sample(range(1000, len(whole)), 6)):
                size = len(self.encode(picture, f"quality=95&max_bytes={cap}"))
                self.assertTrue(0.95 * cap <= size <= cap, (name, cap, size))
            self.assertEqual(self.encode(picture, f"quality=95&max_bytes={len(whole)}"), whole)

    def test_a_capped_frame_is_as_good_as_openjpegs_of_that_size(self):
        for name, ratio in ("gray", 4), ("gray", 20), ("rgb24", 12), ("gray12le", 6):
            with self.subTest(name, ratio=ratio):
                picture = Picture(name, 160, 128)
                words = array.array("H" if picture.top > 255 else "B",
                                    itertools.chain(*picture.samples))
                shape = f"160,128,{len(picture.samples)},{picture.format.depth},u"
                run("opj_compress", "-i", self.file("in.rawl", words.tobytes()), "-F", shape,
                    "-mct", int(name == "rgb24"), "-I", "-r", ratio, "-o", self.folder / "out.j2k")
                theirs = (self.folder / "out.j2k").read_bytes()
                ours = self.encode(picture, f"quality=100&max_bytes={len(theirs)}")
                our_psnr, their_psnr = map(picture.psnr, openjpeg_decode([ours, theirs]))
                self.assertGreater(our_psnr, their_psnr - 0.1)

    def test_bitrate_gives_each_frame_its_share_whatever_the_quality(self):
        picture = Picture("i420", 150, 100)
        for keys, share in (("rate=25&bitrate=600k", 3000), ("rate=50&bitrate=600k", 1500),
                            ("rate=25&bitrate=1M&quality=1", 5000),
                            ("rate=25&bitrate=1M&max_bytes=2k", 2000)):
            self.assertTrue(0.95 * share <= len(self.encode(picture, keys)) <= share, keys)

    def test_a_cap_below_the_headers_is_an_error_and_such_a_bitrate_is_not(self):
        picture = Picture("i420", 64, 64)
        least = self.encode(picture, "bitrate=1")
        self.assertEqual(openjpeg_decode([least]), [[[128] * len(c) for c in picture.samples]])
        self.assertEqual(len(self.encode(picture, f"max_bytes={len(least)}")), len(least))
        answer = self.daemon.ask(f"/encode?{picture.keys}&max_bytes={len(least) - 1}", "POST",
                                 picture.raw)
        self.assertEqual(answer.status, 422)
        self.assertRegex(answer.body.decode(), f"(?s)does_not_fit.*takes {len(least)} bytes")
