"""The Python package's decode(), beside Pillow, which uses libjpeg."""

import io
from concurrent.futures import ThreadPoolExecutor

from harness import Test
from package import mjpegd, noise, np
from PIL import Image

PICTURE = Image.fromarray(noise(9, 12, 3)).resize((75, 53), Image.BICUBIC)


def saved(picture=PICTURE, **options):
    picture.save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def pillows(jpeg, mode):
    picture = Image.open(io.BytesIO(jpeg))
    picture.draft(mode, picture.size)
    return np.asarray(picture.convert(mode)).astype(int)


class Decoding(Test):
    def test_each_format_has_the_pixels_of_libjpeg(self):
        for jpeg in *(saved(subsampling=kind) for kind in range(3)), saved(PICTURE.convert("L")):
            rgba = pillows(jpeg, "RGBA")
            for format, order in [("rgb24", [0, 1, 2]), ("bgr24", [2, 1, 0]),
                                  ("rgba", [0, 1, 2, 3]), ("bgra", [2, 1, 0, 3])]:
                error = np.abs(mjpegd.decode(jpeg, format) - rgba[..., order])
                self.assertLess(error.mean(), 0.5, format)
                self.assertLessEqual(error.max(), 4, format)
            self.assertLessEqual(np.abs(mjpegd.decode(jpeg, "gray") - pillows(jpeg, "L")).max(), 1)

    def test_planes_and_shrunk_pictures_have_their_sizes(self):
        def shapes(jpeg, **options):
            return [plane.shape for plane in mjpegd.decode(jpeg, "planes", **options)]

        self.assertEqual(shapes(saved()), [(53, 75), (27, 38), (27, 38)])
        self.assertEqual(shapes(saved(subsampling=1), shrink=2), [(27, 38), (27, 19), (27, 19)])
        self.assertEqual(shapes(saved(PICTURE.convert("L"))), [(53, 75)])
        self.assertEqual(mjpegd.decode(saved(), shrink=8).shape, (7, 10, 3))

    def test_any_buffer_will_do(self):
        jpeg = saved()
        for same in bytearray(jpeg), memoryview(jpeg), np.frombuffer(jpeg, np.uint8):
            np.testing.assert_array_equal(mjpegd.decode(same), mjpegd.decode(jpeg, "bgr24"))

    def test_a_table_after_the_scan_changes_nothing(self):
        jpeg = saved()
        late = jpeg[:-2] + b"\xff\xdb\0\x43\0" + bytes([200] * 64) + jpeg[-2:]
        np.testing.assert_array_equal(mjpegd.decode(late), mjpegd.decode(jpeg))

    def test_a_refusal_names_its_cause(self):
        jpeg = saved()
        for cause, data, options in [
            ("progressive", saved(progressive=True), {}),
            ("CMYK", saved(PICTURE.convert("CMYK")), {}),
            ("lost a part", jpeg[:-200] + jpeg[-2:], {}),
            ("this is none", b"", {}), ("this is none", b"GIF89a", {}),
            ("give 1, 2, 4 or 8", jpeg, {"shrink": 3}), ("bgr24", jpeg, {"format": "nv12"}),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                mjpegd.decode(data, **options)
        self.assertEqual(mjpegd.decode(jpeg).shape, (53, 75, 3))

    def test_threads_decode_side_by_side(self):
        jpegs = [saved(Image.fromarray(noise(200, 300, 3, seed=seed))) for seed in range(16)]
        with ThreadPoolExecutor(4) as pool:
            for together, jpeg in zip(pool.map(mjpegd.decode, jpegs), jpegs):
                np.testing.assert_array_equal(together, mjpegd.decode(jpeg))
