"""The Python package's encode() and Encoder, beside the command line's bytes."""

import array
import io
import multiprocessing
import os
import re
import sys
import threading
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from harness import PATIENCE, ROOT, SANITIZERS, Test, encode, jpeg_size
from package import mjpegd, noise, np
from PIL import Image, ImageCms


def reference(pixels, size, format, *options):
    return encode(pixels.tobytes(), "--size", size, "--format", format, *options)[0]


class Arrays(Test):
    def test_each_kind_of_array_gives_the_command_lines_bytes(self):
        for format, shape, dtype in [
            ("bgr24", (47, 63, 3), "uint8"), ("rgba", (47, 63, 4), "uint8"),
            ("gray", (47, 63), "uint8"), ("gray", (47, 63, 1), "uint8"),
            ("gray16le", (47, 63), "uint16"), ("yuyv", (47, 64, 2), "uint8"),
            ("rgb565le", (47, 63), "uint16"),
        ]:
            with self.subTest(format=format, shape=shape):
                pixels = noise(*shape, dtype=dtype)
                self.assertEqual(mjpegd.encode(pixels, format=format, quality=85),
                                 reference(pixels, f"{shape[1]}x47", format, "--quality=85"))

    def test_planar_pictures_come_as_one_array_a_tuple_or_flat_bytes(self):
        whole = noise(72, 64)
        y, chroma = whole[:48], whole[48:]
        for format, planes in [("nv12", (y, chroma)), ("nv12", (y, chroma.reshape(24, 32, 2))),
                               ("i420", (y, *chroma.reshape(2, 24, 32)))]:
            expected = reference(whole, "64x48", format)
            self.assertEqual(mjpegd.encode(whole, format=format), expected)
            self.assertEqual(mjpegd.encode(planes, format=format), expected)
            for flat in whole.tobytes(), array.array("B", whole.tobytes()):
                self.assertEqual(mjpegd.encode(flat, format=format, size=(64, 48)), expected)

    def test_any_strides_give_the_bytes_of_a_packed_copy(self):
        scene = noise(90, 120, 4)
        for view in (scene[5:50, 7:70, :3], scene[::-1, :, :3], scene[::2, ::3, 2::-1],
                     scene.transpose(1, 0, 2)[..., 1:], scene[..., :3].copy()[3::2, 9:],
                     np.broadcast_to(scene[:1, :, :3].copy(), (40, 120, 3)),
                     np.asfortranarray(scene[..., :3]), scene[..., 2::-1], scene[3:, 5:, 1:],
                     scene[..., :0:-1], scene[..., :3].copy()[4:, 3:, ::-1],
                     scene.ravel()[2:-2].reshape(1, -1, 4)[:, :99, :3]):
            self.assertEqual(mjpegd.encode(view, format="rgb24"),
                             mjpegd.encode(view.copy(), format="rgb24"), view.strides)

    def test_crops_and_views_of_channels_are_not_copied(self):
        three, four = (np.zeros((1100, 2000, n), np.uint8)[10:1090, 40:1960] for n in (3, 4))
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for view in three, three[..., ::-1], four[..., :3], four[..., 2::-1], four[..., 1:]:
            self.assertEqual(jpeg_size(mjpegd.encode(view, format="bgr24")), (1920, 1080))
            self.assertLess(tracemalloc.get_traced_memory()[1], view.nbytes / 10, view.strides)

    def test_cropped_planes_of_one_array_give_the_bytes_of_their_copies(self):
        whole = noise(90, 80)
        planes = whole[:48, :64], whole[60:84, :64]
        self.assertEqual(mjpegd.encode(planes, format="nv12"),
                         mjpegd.encode(np.vstack(planes), format="nv12"))

    def test_an_array_interface_will_do(self):
        for pixels, format in (noise(48, 64, 3)[3:, 60:5:-1], "rgb24"), (noise(9, 7), None):
            other = SimpleNamespace(__array_interface__=pixels.__array_interface__)
            self.assertEqual(mjpegd.encode(other, format=format),
                             mjpegd.encode(pixels, format=format))

    def test_pillows_images_need_no_format(self):
        colour, deep = Image.fromarray(noise(47, 63, 3)), noise(47, 63, dtype="uint16")
        for mode in "RGB", "RGBA", "RGBX", "P", "CMYK", "YCbCr", "L", "LA", "1":
            image, grey = colour.convert(mode), mode in ("L", "LA", "1")
            plain = np.asarray(image.convert("L" if grey else "RGB"))
            self.assertEqual(mjpegd.encode(image),
                             mjpegd.encode(plain, format="gray" if grey else "rgb24"), mode)
        self.assertEqual(mjpegd.encode(colour, format="bgr24"),
                         mjpegd.encode(np.asarray(colour), format="bgr24"))
        for dtype in "<u2", ">u2", "int32":
            self.assertEqual(mjpegd.encode(Image.fromarray(deep.astype(dtype))),
                             mjpegd.encode(deep), dtype)
        for wrong in deep.astype("float32"), deep.astype("int32") + 65000:
            with self.assertRaisesRegex(TypeError, "scale them"):
                mjpegd.encode(Image.fromarray(wrong))

    def test_levels_stretch_a_depth_picture(self):
        depth = 500 + noise(48, 64, dtype="uint16") // 20
        for levels, flag in ((500, 4000), "500-4000"), ("500-4000", "500-4000"), ("auto", "auto"):
            jpeg = mjpegd.encode(depth, levels=levels)
            self.assertEqual(jpeg, reference(depth, "64x48", "gray16le", f"--levels={flag}"))
            self.assertGreater(mjpegd.decode(jpeg).max(), 200)

    def test_it_has_the_projects_version(self):
        self.assertIn(f"project(mjpegd VERSION {mjpegd.__version__} ",
                      (ROOT / "CMakeLists.txt").read_text())

    def test_a_mistake_is_told_what_was_expected(self):
        colour = noise(48, 64, 3)
        for kind, expected, pixels, keys in [
            (TypeError, "takes uint8.*float32", colour.astype("float32"), {}),
            (TypeError, "takes uint8.*uint16", colour.astype("uint16"), {}),
            (TypeError, "takes uint16.*uint8", noise(48, 64), {"format": "gray16le"}),
            (TypeError, "NumPy array or another buffer", None, {}),
            (ValueError, r"\(height, width, 3\).*\(48, 64, 4\)", noise(48, 64, 4), {}),
            (ValueError, r"\(height, width, 3\)", noise(3, 48, 64), {}),
            (ValueError, r"height \* 1.5", noise(50, 64), {"format": "nv12"}),
            (ValueError, "give a flat buffer a size", colour.tobytes(), {}),
            (ValueError, "takes 9216 bytes", colour.tobytes()[1:], {"size": "64x48"}),
            (ValueError, "format is missing", colour, {"format": None}),
            (ValueError, "did you mean quality", colour, {"qualty": 5}),
            (ValueError, "1 to 100", colour, {"quality": 101}),
            (ValueError, "this array is 64x48", colour, {"size": "32x24"}),
            (ValueError, "size", noise(0, 64, 3), {}),
        ]:
            with self.subTest(expected), self.assertRaisesRegex(kind, expected):
                mjpegd.encode(pixels, **{"format": "bgr24"} | keys)
        with self.assertRaisesRegex(ValueError, "did you mean quality"):
            mjpegd.Encoder(format="bgr24", qualty=5)

    def test_the_advice_for_a_wrong_type_gives_the_same_picture(self) -> None:
        ramp = np.arange(256, dtype="uint8").repeat(3).reshape(16, 16, 3)
        deep = ramp.astype("uint16")
        for format, wrong, right in [
            *(("rgb24", wrong, ramp) for wrong in (
                ramp / 255, (ramp / 255).astype("float16"), ramp.astype("float32"), deep * 257,
                (ramp / 255 * 4095).round().astype("uint16"), deep, ramp.astype("int64"),
                ramp / 127.5 - 1)),
            ("rgb24", ramp > 99, (ramp > 99).astype("uint8") * 255),
            ("gray16le", ramp[..., 0] / 255, deep[..., 0] * 257),
            ("gray16le", ramp[..., 0], deep[..., 0] * 257),
            ("gray16be", deep[..., 0], deep[..., 0].astype(">u2")),
            ("gray10le", np.eye(16), (np.eye(16) * 1023).astype("uint16")),
        ]:
            with self.subTest(format=format, dtype=wrong.dtype, largest=wrong.max()):
                with self.assertRaises(TypeError) as refusal:
                    mjpegd.encode(wrong, format=format)
                advised = eval(str(refusal.exception).rpartition(" with ")[2], {"array": wrong})
                self.assertEqual(mjpegd.encode(advised, format=format),
                                 mjpegd.encode(right, format=format))

    def test_whole_numbers_may_be_floats(self) -> None:
        pixels = noise(48, 64)
        self.assertEqual(
            mjpegd.encode(pixels, quality=85.0, width=np.float32(32), size=(64.0, 48), bands=1.0),
            mjpegd.encode(pixels, quality=85, width=32))
        with self.assertRaisesRegex(ValueError, "85.5.*1 to 100"):
            mjpegd.encode(pixels, quality=85.5)

    def test_a_hint_lists_only_keys_that_apply(self) -> None:
        with self.assertRaisesRegex(ValueError, "use one of") as refusal:
            mjpegd.encode(noise(48, 64), zzzzzzzz=1)
        offered = str(refusal.exception).partition("use one of ")[2].split()
        values = {"size": "64x48", "format": "gray", "range": "full", "matrix": 601, "klt": False,
                  "coding": "compact", "bitrate": "1M", "max_bytes": "1M", "sampling": "gray",
                  "codec": "j2k", "lossless": False, "crop": "8x8+0+0", "mask": "8x8+0+0",
                  "fit": "cover", "rotate": 90, "flip": "h", "denoiser": "wavelet",
                  "backend": "cpu", "levels": "auto"}
        self.assertLessEqual({"quality", *values}, set(offered))
        for key in offered:
            self.assertTrue(mjpegd.encode(noise(48, 64), **{key: values.get(key, 1)}), key)

    def test_a_value_can_not_smuggle_another_key_in(self):
        with self.assertRaisesRegex(ValueError, "quality"):
            mjpegd.encode(noise(48, 64), quality="5 width=8")


class Metadata(Test):
    PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

    def test_exif_and_a_profile_are_in_just_the_jpegs_that_ask_for_them(self):
        pixels, exif = noise(48, 64, 3), Image.Exif()
        exif[0x010E] = "a harbour"
        for keys in {"format": "rgb24"}, {"format": "rgb24", "width": 32, "denoise": 4}:
            plain = mjpegd.encode(pixels, **keys)
            for given in exif, exif.tobytes(), bytearray(exif.tobytes()[6:]):
                jpeg = mjpegd.encode(pixels, exif=given, icc_profile=self.PROFILE, **keys)
                image = Image.open(io.BytesIO(jpeg))
                self.assertEqual(image.getexif()[0x010E], "a harbour")
                self.assertEqual(image.info["icc_profile"], self.PROFILE)
                np.testing.assert_array_equal(mjpegd.decode(jpeg), mjpegd.decode(plain))
            self.assertEqual(mjpegd.encode(pixels, **keys), plain)
            with mjpegd.Encoder(exif=exif, icc_profile=self.PROFILE, **keys) as encoder:
                self.assertEqual(encoder.encode(pixels), jpeg)

    def test_they_count_toward_max_bytes(self):
        for length in 8, 5000:
            jpeg = mjpegd.encode(noise(200, 200, 3), format="rgb24", max_bytes=15000,
                                 exif=b"II*\0".ljust(length, b"\0"), icc_profile=self.PROFILE)
            self.assertIn(len(jpeg), range(13000, 15001))

    def test_what_a_jpeg_can_not_hold_is_refused(self):
        for kind, expected, keys in [
            (TypeError, "exif must be bytes", {"exif": "text"}),
            (ValueError, "no TIFF header", {"exif": b"text"}),
            (ValueError, "holds 65527", {"exif": b"II*\0".ljust(65528)}),
            (ValueError, "over max_bytes", {"exif": b"II*\0".ljust(9000), "max_bytes": 9000}),
            (ValueError, "give a grey profile", {"icc_profile": self.PROFILE}),
            (ValueError, "are for JPEG", {"exif": b"II*\0", "codec": "j2k"}),
        ]:
            with self.subTest(expected), self.assertRaisesRegex(kind, expected):
                mjpegd.encode(noise(48, 64), **keys)


class Encoders(Test):
    def test_one_encoder_serves_all_sizes(self):
        pictures = [noise(20 + step, 90 - step, 3) for step in range(20)]
        expected = [mjpegd.Encoder(format="bgr24", quality=71).encode(one) for one in pictures]
        with patch("mjpegd._native.Encoder", wraps=mjpegd._native.Encoder) as create:
            self.assertEqual([mjpegd.encode(one, format="bgr24", quality=71) for one in pictures],
                             expected)
        self.assertEqual(create.call_count, 1)

    def test_an_encoder_has_a_history_and_encode_has_none(self):
        frames = [120 + noise(128, 128, seed=seed) // 16 for seed in range(4)]
        keys = {"denoise": 8, "denoiser": "temporal"}
        options = ("--size=128x128", "--format=gray", "--denoise=8", "--denoiser=temporal")
        video = encode(b"".join(frame.tobytes() for frame in frames), *options)
        alone = [encode(frame.tobytes(), *options)[0] for frame in frames]
        self.assertNotEqual(video, alone)
        with mjpegd.Encoder(**keys) as encoder:
            self.assertEqual([encoder.encode(frame) for frame in frames], video)
            self.assertEqual(jpeg_size(encoder.encode(noise(24, 32))), (32, 24))
            self.assertEqual([encoder.encode(frame) for frame in frames], video)
        self.assertEqual([mjpegd.encode(frame, **keys) for frame in frames], alone)

    def test_keys_that_depend_on_the_picture_wait_for_it(self):
        pixels = noise(48, 64)
        for key in "crop", "mask":
            with self.subTest(key), mjpegd.Encoder(**{key: "20x20+30+20"}) as encoder:
                self.assertEqual(encoder.encode(pixels),
                                 reference(pixels, "64x48", "gray", f"--{key}=20x20+30+20"))
                with self.assertRaisesRegex(ValueError, "keep it within 32x24"):
                    encoder.encode(noise(24, 32))

    @unittest.skipIf(SANITIZERS, "sanitizers keep freed memory")
    def test_encode_keeps_little_after_large_pictures(self) -> None:
        def resident() -> int:
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

        large, before = noise(3000, 4000, 3), resident()
        for quality in range(93, 101):
            mjpegd.encode(large, format="rgb24", quality=quality, flip="h")
            mjpegd.encode(large[:90, :120], format="rgb24", quality=quality, width=4000)
        self.assertLess(resident() - before, 200 << 20)

    def test_an_encoder_stays_on_the_cpu_unless_asked(self) -> None:
        for keys, backend in ({}, "backend=cpu"), ({"backend": "auto"}, "backend=auto"):
            with patch("mjpegd._native.Encoder") as create:
                mjpegd.Encoder(**keys).encode(noise(48, 64))
            self.assertEqual(re.findall(r"backend=\w+", create.call_args.args[0]), [backend])

    def test_threads_get_their_own_pictures(self):
        frames = [noise(120, 160 + 8 * (seed % 3), 3, seed=seed) for seed in range(12)]
        expected = [mjpegd.encode(frame, format="rgb24") for frame in frames]
        with ThreadPoolExecutor(6) as pool, mjpegd.Encoder(format="rgb24", threads=2) as shared:
            for work in shared.encode, lambda frame: mjpegd.encode(frame, format="rgb24"):
                self.assertEqual(list(pool.map(work, frames * 10)), expected * 10)

    def test_other_threads_run_while_it_encodes(self):
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        pixels, seen, going = noise(1000, 1000), [], threading.Event()
        mjpegd.encode(pixels)
        other = threading.Thread(target=lambda: seen.append(going.wait()))
        other.start()
        # From now on, it runs only if this thread gives the GIL up.
        sys.setswitchinterval(10 * PATIENCE)
        going.set()
        self.assertTrue(any(mjpegd.encode(pixels) and seen for _ in range(5000)))
        other.join()

    def test_a_child_encodes_while_the_parents_threads_are_at_it(self):
        pixels, stop = noise(480, 640, 3), threading.Event()
        encoder = mjpegd.Encoder(format="rgb24", threads=2)

        def both():
            return encoder.encode(pixels), mjpegd.encode(pixels, format="rgb24")

        def keep_busy():
            while not stop.is_set():
                both()

        expected = both()
        busy = threading.Thread(target=keep_busy)
        busy.start()
        self.addCleanup(busy.join)
        self.addCleanup(stop.set)
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(
                target=lambda: sys.exit(both() != expected))
            child.start()
            self.addCleanup(child.kill)
            child.join(PATIENCE)
            self.assertEqual(child.exitcode, 0)
