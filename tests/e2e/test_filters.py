"""denoise, denoiser and stabilize: what they do to pictures."""

import itertools
import unittest

from harness import Test, ffmpeg, jpeg_size, needs_ffmpeg, split_jpegs, y4m
from quadrants import draw

try:
    import numpy as np
except ImportError:
    np = None

needs_numpy = unittest.skipUnless(np, "NumPy is not installed")

DENOISERS = ("bilateral", "wavelet")
VIEW_WIDTH, VIEW_HEIGHT = 192, 128
VIEW = f"{VIEW_WIDTH}x{VIEW_HEIGHT}"
JOLTS = [(0, 0), (4, -4), (-4, 4), (8, 0)]


def scene(seed=0, boxes=500):
    """Overlapping grey boxes, larger than the view."""
    random = np.random.default_rng(seed)
    picture = np.full((256, 640), 128, np.uint8)
    for x, y, width, height, level in random.integers((0, 0, 8, 8, 50), (640, 256, 50, 50, 200),
                                                      (boxes, 5)):
        picture[y:y + height, x:x + width] = level
    return picture


def film(path, picture=None):
    """Views in which the scene has moved right and down by each of `path`."""
    picture = scene() if picture is None else picture
    return np.array([picture[64 - y:, 64 - x:][:VIEW_HEIGHT, :VIEW_WIDTH] for x, y in path])


def shaky_path(count):
    return np.random.default_rng(1).integers(-3, 4, (count, 2))


def noisy(frames, sigma):
    noise = np.random.default_rng(2).normal(0, sigma, frames.shape)
    return np.clip(np.rint(frames + noise), 0, 255).astype(np.uint8)


def psnr(one, other):
    return 10 * np.log10(255**2 / np.mean((one.astype(float) - other)**2))


def moved_back(plane, x, y):
    """With the edge pixels repeated."""
    rows, columns = (np.clip(np.arange(side) + by, 0, side - 1)
                     for side, by in zip(plane.shape, (y, x)))
    return plane[np.ix_(rows, columns)]


def video(frames):
    return y4m([frame.tobytes() for frame in frames],
               f"W{VIEW_WIDTH} H{VIEW_HEIGHT} F30:1 Cmono")


def decoded(codestreams):
    return np.frombuffer(ffmpeg("-f", "j2k_pipe", "-threads", 1, "-i", "-", "-f", "rawvideo", "-",
                                data=codestreams), np.uint8)


@needs_numpy
class FilterTest(Test):
    """Encodes through one daemon, since starting the program costs more than filtering."""

    def setUp(self):
        super().setUp()
        self.daemon = self.serve("--listen", "cam=0")  # So that viewers can come first.

    def encoded(self, data, *words):
        return self.daemon.fetch(f"/encode?{'&'.join(words)}", "POST", data)

    def jpegs(self, data, *words):
        return split_jpegs(self.encoded(data, *words))

    def lossless(self, data, *words):
        return self.encoded(data, "codec=j2k", "lossless=on", *words)

    def filtered(self, frames, *words):
        return decoded(self.lossless(video(frames), *words)).reshape(frames.shape)


class Denoising(FilterTest):
    def setUp(self):
        super().setUp()
        self.clean = film([(0, 0)], scene(boxes=150))[0]

    @needs_ffmpeg
    def test_both_denoisers_gain_and_auto_does_as_well_as_the_true_sigma(self):
        cases = list(itertools.product((3, 8, 20), DENOISERS))
        outputs = [self.lossless(video([noisy(self.clean, sigma)]), f"denoise={level}",
                                 f"denoiser={denoiser}")
                   for sigma, denoiser in cases for level in (sigma, "auto")]
        self.assertEqual(len(set(outputs[::2])), len(cases))
        pairs = decoded(b"".join(outputs)).reshape(len(cases), 2, *self.clean.shape)
        for (sigma, denoiser), pair in zip(cases, pairs):
            with self.subTest(denoiser=denoiser, sigma=sigma):
                given, auto = (psnr(picture, self.clean) for picture in pair)
                self.assertGreater(given, psnr(noisy(self.clean, sigma), self.clean) + 4)
                self.assertAlmostEqual(auto, given, delta=0.7)

    def test_it_halves_the_bytes_of_a_plain_and_noisy_picture(self):
        data = video(noisy(film([(0, 0)], scene(boxes=30)), 8))
        for denoiser in DENOISERS:
            self.assertLess(len(self.encoded(data, "denoise=8", f"denoiser={denoiser}")),
                            len(self.encoded(data)) / 2, denoiser)

    def test_auto_judges_each_frame_and_leaves_clean_ones_alone(self):
        data = video([self.clean, noisy(self.clean, 8), noisy(self.clean, 1), self.clean])
        plain = self.jpegs(data)
        for denoiser in DENOISERS:
            jpegs = self.jpegs(data, "denoise=auto", f"denoiser={denoiser}")
            self.assertEqual([jpeg == other for jpeg, other in zip(jpegs, plain)],
                             [True, False, True, True], denoiser)

    @needs_ffmpeg
    def test_auto_judges_each_channel(self):
        chroma = self.clean[::2, ::2]
        given = [noisy(chroma, sigma) for sigma in (4, 16)]
        data = b"".join(plane.tobytes() for plane in (self.clean, *given))
        luma, rest = np.split(decoded(self.lossless(data, f"size={VIEW}", "denoise=auto")),
                              [self.clean.size])
        self.assertEqual(luma.tobytes(), self.clean.tobytes())
        for before, after in zip(given, rest.reshape(2, *chroma.shape)):
            self.assertGreater(psnr(after, chroma), psnr(before, chroma) + 2.5)

    @needs_ffmpeg
    def test_sigma_is_in_8_bit_levels_at_every_depth(self):
        frame, depths = noisy(self.clean, 8), (10, 12, 16)
        choices = [f"denoise={level}&denoiser={denoiser}"
                   for level in (8, "auto") for denoiser in DENOISERS]
        shallow = decoded(b"".join(self.lossless(video([frame]), keys) for keys in choices))
        deep = decoded(b"".join(
            self.lossless((frame.astype("<u2") << depth - 8).tobytes(), f"size={VIEW}",
                          f"format=gray{depth}le", keys) for depth in depths for keys in choices))
        # FFmpeg gives deep grey in the top bits.
        for depth, samples in zip(depths, np.split(deep.view("<u2"), len(depths))):
            self.assertLess(np.abs(samples / 256 - shallow).max(), 1, depth)


@needs_ffmpeg
class Steadying(FilterTest):
    def shifts(self, frames):
        """How far each frame was moved back. Nothing else may have happened to it."""
        found, reach = [], VIEW_WIDTH // 16
        steadied = self.filtered(frames, "stabilize=on")
        for index, (before, after) in enumerate(zip(frames, steadied)):
            windows = np.lib.stride_tricks.sliding_window_view(before[:64, :64],
                                                               (64 - 2 * reach,) * 2)
            matches = (windows == after[reach:64 - reach, reach:64 - reach]).all((2, 3))
            exact = [(x, y) for y, x in np.argwhere(matches) - reach
                     if np.array_equal(moved_back(before, x, y), after)]
            self.assertEqual(len(exact), 1, f"frame {index} is no shifted copy of its input")
            found += exact
        return np.array(found)

    def test_shake_is_taken_out(self):
        path = shaky_path(24)
        left = path - self.shifts(noisy(film(path), 4))
        self.assertLess(np.diff(left, axis=0).std(), np.diff(path, axis=0).std() / 4)

    def test_a_jolt_is_countered_in_its_own_frame(self):
        shifts = self.shifts(film([(0, 0), (0, 0), (5, -4)]))
        np.testing.assert_allclose(shifts, [(0, 0), (0, 0), (5, -4)], atol=1)

    def test_a_pan_is_followed_to_its_end(self):
        path = np.array([(-5 * min(index, 30), 0) for index in range(45)])
        steps = np.diff(path - self.shifts(film(path)), axis=0)
        np.testing.assert_allclose(steps[15:30].mean(0), (-5, 0), atol=0.5)
        np.testing.assert_allclose(steps[38:].mean(0), (0, 0), atol=0.5)

    def test_a_cut_starts_afresh(self):
        shifts = self.shifts(np.concatenate([film(JOLTS), film(JOLTS, scene(seed=1))]))
        self.assertTrue(shifts[len(JOLTS) - 1].any())
        np.testing.assert_array_equal(*np.split(shifts, 2))

    def test_a_still_camera_stays_still_while_something_crosses_its_view(self):
        frames = film([(0, 0)] * 20)
        thing = scene(seed=1)[100:140, 100:140]
        for index, frame in enumerate(frames):
            frame[44:84, 10 + 5 * index:50 + 5 * index] = thing
        data = video(noisy(frames, 2))
        self.assertEqual(self.jpegs(data, "stabilize=on"), self.jpegs(data))

    def test_chroma_moves_with_luma(self):
        lumas = film(JOLTS)
        data = b"".join(luma.tobytes() + 2 * luma[::2, ::2].tobytes() for luma in lumas)
        frames = decoded(self.lossless(data, f"size={VIEW}", "stabilize=on"))
        for frame, luma, shift in zip(np.split(frames, len(lumas)), lumas, self.shifts(lumas)):
            chroma = moved_back(luma[::2, ::2], *np.trunc(shift / 2).astype(int))
            self.assertEqual(frame.tobytes(),
                             moved_back(luma, *shift).tobytes() + 2 * chroma.tobytes())

    def test_the_order_is_stabilize_denoise_crop_scale(self):
        frames, framing = noisy(film(JOLTS), 8), "crop=96x64+90+2&width=48"
        steadied = self.filtered(frames, "stabilize=on")
        for denoiser in DENOISERS:
            denoise = f"denoise=8&denoiser={denoiser}"
            self.assertEqual(self.jpegs(video(frames), framing, denoise, "stabilize=on"),
                             self.jpegs(video(self.filtered(steadied, denoise)), framing), denoiser)


class Formats(FilterTest):
    def layouts(self, luma):
        """Groups of formats that hold the same samples, and the frame in each."""
        def join(*planes):
            return b"".join(plane.tobytes() for plane in planes)

        def deep(bits, *planes):
            return join(*(plane.astype("<u2") << bits - 8 for plane in planes))

        def weave(*planes):
            return np.stack(planes, -1)

        second, third = 255 - luma, luma // 2 + 64
        u, v = second[::2, ::2], third[::2, ::2]
        tall_u, tall_v, even, odd = second[:, ::2], third[:, ::2], luma[:, ::2], luma[:, 1::2]
        return [
            {"i420": join(luma, u, v), "yv12": join(luma, v, u),
             "nv12": join(luma, weave(u, v)), "nv21": join(luma, weave(v, u))},
            {"i422": join(luma, tall_u, tall_v), "yuyv": join(weave(even, tall_u, odd, tall_v)),
             "uyvy": join(weave(tall_u, even, tall_v, odd)),
             "yvyu": join(weave(even, tall_v, odd, tall_u))},
            {"rgb24": join(weave(second, luma, third)), "bgr24": join(weave(third, luma, second)),
             "rgba": join(weave(second, luma, third, luma)),
             "bgra": join(weave(third, luma, second, second))},
            {"yuv420p10le": deep(10, luma, u, v), "p010": deep(16, luma, weave(u, v))},
            {"gray": join(luma),
             "gray&stride=200&plane_height=130": join(np.pad(luma, ((0, 2), (0, 8))))},
            {"i411": join(luma, second[:, ::4], third[:, ::4])},
            {"i444": join(luma, second, third)},
            {"yuv422p12le": deep(12, luma, tall_u, tall_v)},
            {"yuv444p16le": deep(16, luma, second, third)},
        ]

    def test_every_format_is_filtered_and_its_layout_does_not_matter(self):
        frames = [self.layouts(luma) for luma in noisy(film(JOLTS[:2]), 8)]
        for first, second in zip(*frames):
            results = set()
            for name in first:
                with self.subTest(name):
                    plain, steadied, *denoised = (
                        self.jpegs(first[name] + second[name], f"size={VIEW}&format={name}",
                                   "quality=100", keys)
                        for keys in ("stabilize=off", "stabilize=on", "denoise=auto&stabilize=on",
                                     "denoise=8&denoiser=wavelet"))
                    self.assertEqual(steadied[0], plain[0])
                    self.assertNotEqual(steadied[1], plain[1])
                    for jpegs in denoised:
                        self.assertLess(len(jpegs[1]), 0.9 * len(plain[1]))
                    results.add((steadied[1], *(jpegs[1] for jpegs in denoised)))
            self.assertEqual(len(results), 1, list(first))

    def test_tiny_and_odd_pictures_are_handled_and_flat_ones_stay_flat(self):
        random = np.random.default_rng(3)
        for width, height in (1, 1), (2, 3), (1, 70), (300, 1), (9, 11), (33, 17):
            for name in "i420", "yuyv", "rgb24":
                given = f"size={width}x{height}&format={name}&quality=100"
                length = len(draw(name, width, height))
                flat = b"".join(bytes([level]) * length for level in (0, 77, 77, 255))
                data, plain = flat + random.bytes(2 * length), self.jpegs(flat, given)
                for keys in "denoise=auto", "denoise=50", "denoise=50&denoiser=wavelet":
                    with self.subTest(given, keys=keys):
                        jpegs = self.jpegs(data, given, keys, "stabilize=on")
                        self.assertEqual(jpegs[:4], plain)
                        self.assertEqual([jpeg_size(jpeg) for jpeg in jpegs[4:]],
                                         [(width, height)] * 2)
