"""A mask, a clock or a caption on a camera's JPEG changes only the blocks that it touches."""

import io
import shutil

import numpy as np
from cameras import segment
from harness import Test, encode, mjpegd, run
from PIL import Image


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


PICTURE = noise(240, 320, 3) // 2 + 64
MASK = "40x30+100+150"
KINDS = [{}, {"subsampling": 0}, {"subsampling": 1, "quality": 95}, {"optimize": True}]


def saved(pixels, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def luma(jpeg):
    picture = Image.open(io.BytesIO(jpeg))
    picture.draft("L", picture.size)
    return np.asarray(picture)


class Splicing(Test):
    def camera(self, *options):
        """A function that publishes a JPEG, and gives its snapshot."""
        daemon = self.serve(*options)

        def snapshot(jpeg, query=""):
            daemon.fetch("/streams/cam", "PUT", jpeg)
            return daemon.fetch(f"/streams/cam/snapshot.jpg?{query}")

        return snapshot

    def test_a_mask_is_black_and_the_other_blocks_keep_their_pixels(self):
        snapshot = self.camera(f"--mask={MASK}")
        for options in KINDS:
            with self.subTest(options):
                jpeg = saved(PICTURE, **options)
                before, after = luma(jpeg).copy(), luma(snapshot(jpeg)).copy()
                self.assertLess(after[150:180, 100:140].mean(), 6)
                before[144:184, 96:144] = after[144:184, 96:144] = 0
                np.testing.assert_array_equal(after, before)

    def test_nothing_of_what_is_hidden_reaches_the_bytes(self):
        snapshot = self.camera("--mask=64x32+96+144")
        results = set()
        for seed in range(3):
            secret = PICTURE.copy()
            secret[144:176, 96:160] = noise(32, 64, 3, seed=seed)
            jpeg = saved(secret)
            thumbnail = segment(0xe1, b"Exif\0\0MM\0*\0\0\0\x08" + bytes(6) + saved(secret[::8]))
            results.add(snapshot(jpeg[:2] + thumbnail + jpeg[2:]))
        self.assertEqual(len(results), 1)

    def test_text_changes_only_the_top_rows(self):
        snapshot = self.camera()
        for options in KINDS:
            jpeg = saved(PICTURE, **options)
            for query in "clock", "caption=Yard", "clock&caption=Yard":
                with self.subTest(options, query=query):
                    before, after = luma(jpeg), luma(snapshot(jpeg, query))
                    np.testing.assert_array_equal(after[96:], before[96:])
                    self.assertLess(after[:2, :8].mean(), 40)
                    self.assertGreater(after[:48].max(), 200)

    def test_a_torn_scan_gives_no_picture_under_a_mask(self):
        whole = saved(PICTURE)
        cut = whole.index(b"\x55", len(whole) * 7 // 8)
        torn = whole[:cut] + whole[whole.index(b"\x55", cut + 600):]
        keys = "--passthrough", "--mask=16x16+0+0"
        np.testing.assert_array_equal(luma(encode(whole, *keys)[0])[16:], luma(whole)[16:])
        self.assertEqual(mjpegd("encode", "-", "-", *keys, data=torn, status=1).stdout, b"")

    def test_surplus_data_gives_no_picture_under_a_mask_but_padding_does(self):
        for options in {}, {"progressive": True}:
            whole = saved(PICTURE, **options)
            surplus = whole[:-2] + bytes(range(1, 200)) + whole[-2:]
            for keys in ["--passthrough"], ["--width=160"]:
                with self.subTest(options, keys=keys):
                    self.assertEqual(len(encode(surplus, *keys)), 1)
                    keys.append(f"--mask={MASK}")
                    self.assertEqual(
                        mjpegd("encode", "-", "-", *keys, data=surplus, status=1).stdout, b"")
                    for padding in [b"junk" * 4] if options else [b"junk" * 4, bytes(5000)]:
                        self.assertEqual(encode(whole[:-2] + padding + whole[-2:], *keys),
                                         encode(whole, *keys))

    def test_no_colour_bleeds_out_of_a_mask_at_an_unusual_sampling(self):
        if not shutil.which("cjpeg"):
            self.skipTest("cjpeg is not installed")
        secret = np.full((240, 320, 3), 100, np.uint8)
        secret[150:180, 100:140] = 255, 0, 0
        jpeg = run("cjpeg", "-sample", "1x2", "-quality", 100,
                   data=b"P6 320 240 255\n" + secret.tobytes()).stdout
        for width in 320, 160, 80:
            [masked] = encode(jpeg, f"--mask={MASK}", f"--width={width}", "--quality=100")
            pixels = np.asarray(Image.open(io.BytesIO(masked))).astype(int)
            self.assertLess((pixels[..., 0] - pixels[..., 1]).max(), 8, width)

    def test_a_shrunk_picture_keeps_the_whole_secret_hidden(self):
        snapshot = self.camera(f"--mask={MASK}")
        secret = np.full((240, 320, 3), 100, np.uint8)
        secret[150:180, 100:140] = 255
        for width in 160, 80, 40:
            small = luma(snapshot(saved(secret, quality=100), f"width={width}"))
            self.assertEqual(small.shape[1], width)
            self.assertLess(small.max(), 130)
