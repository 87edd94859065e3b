"""Cubes of many bands, as examples/restore_cube.py restores them."""

import math
import runpy
import struct
import sys
import unittest

from harness import ROOT, mjpegd, run, y4m
from test_j2k import CodecTest, header_of, needs_openjpeg

try:
    import numpy as np
except ImportError:
    np = None

SCRIPT = ROOT / "examples/restore_cube.py"
SIGNATURE = b"\0\0mjpegd-klt"


def noise(bands, height, width, depth=16):
    words = np.random.default_rng(bands).integers(0, 1 << depth, (bands, height, width))
    return words.astype("<u2" if depth > 8 else "u1")


def mixture(bands, side, materials=4, grain=20):
    """Materials with smooth spectra, in amounts that vary as a landscape does, and sensor noise."""
    chance = np.random.default_rng(1)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2)) + 1 / side
    amounts = np.fft.ifft2(np.fft.fft2(chance.normal(size=(materials, side, side))) / frequency)
    amounts = np.exp(amounts.real / amounts.real.std())
    turns, phases = chance.uniform(0.3, 2, materials), chance.random(materials)
    spectra = 32000 + 24000 * np.sin(2 * np.pi * (np.linspace(0, turns, bands) + phases))
    cube = np.tensordot(spectra, amounts / amounts.sum(0), 1)
    return np.rint(cube + chance.normal(0, grain, cube.shape)).astype("<u2")


def keys_of(cube):
    return "bands={0}&size={2}x{1}".format(*cube.shape)


def rms_error(cube, restored):
    assert (restored.shape, restored.dtype) == (cube.shape, cube.dtype)
    return math.sqrt(np.mean((restored.astype(float) - cube) ** 2))


@unittest.skipUnless(np, "NumPy is not installed")
@needs_openjpeg
class Cubes(CodecTest):
    def setUp(self):
        super().setUp()
        self.restore = runpy.run_path(str(SCRIPT))["restore"]

    def encode(self, cube, keys):
        return self.daemon.fetch(f"/encode?{keys_of(cube)}&{keys}", "POST", cube.tobytes())

    def error_with(self, cube, keys):
        return rms_error(cube, self.restore(self.encode(cube, keys)))

    def test_lossless_cubes_are_exact(self):
        for shape, name, depth in (((2, 70, 33), "gray16le", 16), ((3, 9, 131), "gray", 8),
                                   ((17, 21, 20), "gray12le", 12), ((256, 5, 7), "off", 16),
                                   ((1, 4, 4), "off", 16), ((4, 1, 1), "off", 16)):
            self.assertEqual(self.error_with(noise(*shape, depth), f"lossless&format={name}"), 0)

    def test_padding_and_a_crop_hold_for_every_band(self):
        cube = noise(5, 24, 32)
        path = "/encode?lossless&bands=5&size=30x21&stride=64&plane_height=24&crop=11x9+3+5"
        restored = self.restore(self.daemon.fetch(path, "POST", cube.tobytes()))
        self.assertEqual(rms_error(cube[:, 5:14, 3:14], restored), 0)

    def test_klt_at_the_best_quality_errs_by_about_a_level(self):
        for shape, name, depth in (((2, 70, 33), "gray16le", 16), ((3, 9, 131), "gray", 8),
                                   ((17, 21, 20), "gray12le", 12), ((4, 2, 2), "gray16le", 16)):
            cube = noise(*shape, depth)
            self.assertLess(self.error_with(cube, f"klt&quality=100&format={name}"), 2, shape)

    def test_klt_takes_flat_and_duplicated_bands_and_the_widest_swing(self):
        [band] = noise(1, 20, 24)
        black, white, swing = band * 0, band | 65535, (band & 1) * 65535
        for bands in ([black, white, black], [band, black, band, white, ~band], [swing] * 16):
            self.assertLess(self.error_with(np.stack(bands), "klt&quality=100"), 2, len(bands))

    def test_the_matrix_of_256_bands_spans_three_comments(self):
        cube = mixture(256, 16)
        codestream = self.encode(cube, "klt&quality=100")
        self.assertLess(rms_error(cube, self.restore(codestream)), 2)
        self.assertEqual(header_of(codestream)[1:3], (21, True))
        heads = [struct.pack(">HH", 0xff64, 16 + length) + SIGNATURE + b"\0\1"
                 for length in (60000, 2 + 2 * 256 + 2 * 256 * 256 - 120000)]
        self.assertEqual([codestream.count(head) for head in heads], [2, 1])

    def test_klt_gains_on_correlated_bands_at_equal_size(self):
        cube = mixture(32, 64)
        cap = cube.size // 8
        plain, turned = (self.encode(cube, f"quality=100&max_bytes={cap}&klt={klt}")
                         for klt in ("off", "on"))
        self.assertTrue(0.98 * cap < len(plain) <= cap and len(turned) <= cap)
        errors = [rms_error(cube, self.restore(codestream)) for codestream in (plain, turned)]
        self.assertGreater(20 * math.log10(errors[0] / errors[1]), 25)

    def test_the_script_restores_a_file_and_refuses_what_it_does_not_know(self):
        cube, path = mixture(6, 16), self.folder / "cube.jp2"
        mjpegd("encode", "-", path, "--size=16x16", "--bands=6", "--klt", "--quality=100",
               data=cube.tobytes())
        restored = np.frombuffer(run(sys.executable, SCRIPT, path).stdout, "<u2")
        self.assertLess(rms_error(cube, restored.reshape(cube.shape)), 2)
        later = path.read_bytes().replace(SIGNATURE + b"\0\1", SIGNATURE + b"\0\2")
        done = run(sys.executable, SCRIPT, self.file("later.jp2", later), status=1)
        self.assertRegex(done.stderr, "^can't restore .* version 2")
        self.assertEqual(done.stdout, b"")
        self.assertRaisesRegex(ValueError, "not JPEG 2000", self.restore, b"\xff\xd8")

    def test_a_jpeg_of_a_cube_shows_its_first_band(self):
        cube = mixture(3, 32)
        self.daemon.fetch(f"/streams/cube?{keys_of(cube)}&klt", "POST", cube.tobytes())
        for keys in "", "width=16&rotate=90":
            self.assertEqual(self.daemon.fetch(f"/streams/cube/snapshot.jpg?{keys}"),
                             self.encode(cube[:1], f"codec=jpeg&{keys}"), keys)
        exact = self.daemon.fetch("/streams/cube/snapshot.jp2?klt=off&lossless")
        self.assertEqual(rms_error(cube, self.restore(exact)), 0)

    def test_what_cubes_cannot_do_is_refused_with_the_reason(self):
        cube = "size=8x8&bands=2"
        for keys, reason in (("size=8x8&bands=257", "1 to 256"), ("size=8x8&bands=0", "1 to 256"),
                             ("size=8x8&bands=1&klt", "several bands"),
                             ("size=1x2&bands=64&klt", "as many pixels as bands"),
                             (f"{cube}&format=rgb24", "grey planes"),
                             (f"{cube}&klt&lossless", "can't be lossless"),
                             (f"{cube}&klt&codec=jpeg", "give codec=j2k"),
                             (f"{cube}&codec=png", "jpeg or j2k"),
                             (f"{cube}&width=4", "not scaled"), (f"{cube}&flip=h", "turned"),
                             (f"{cube}&clock", "drawn on"), (f"{cube}&denoise=3", "take bands"),
                             (f"{cube}&stabilize", "take bands"), ("bands=2", "raw frames")):
            body = bytes(256) if "size" in keys else y4m([bytes(96)], "W8 H8")
            answer = self.daemon.ask(f"/encode?{keys}", "POST", body)
            self.assertEqual(answer.status, 400, keys)
            self.assertIn(reason, answer.body.decode(), keys)
