"""A camera's JPEGs keep their picture, their quality and their shape when they are coded again."""

import io
import json

from cameras import camera_jpegs, segment
from harness import (Test, encode, eventually, jpeg_size, mjpegd, pictures, read_part, split_jpegs,
                     y4m)
from PIL import Image

NOISE = Image.merge("RGB", [Image.effect_noise((160, 120), 40) for _ in range(3)])


def saved(picture, **options):
    picture.save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def opened(jpeg):
    return Image.open(io.BytesIO(jpeg))


class CameraPictureTest(Test):
    def show(self, jpeg, *options):
        self.daemon = self.serve(*options)
        self.daemon.fetch("/streams/cam", "PUT", jpeg)

    def snapshot(self, query=""):
        return self.daemon.fetch(f"/streams/cam/snapshot.jpg?{query}")


class Damage(Test):
    def test_every_kind_of_scan_is_shown_with_quirks_and_dropped_if_it_is_torn(self):
        for options in ({}, {"progressive": True}, {"optimize": True}):
            whole = saved(NOISE, **options)
            cut = whole.index(b"\x55", len(whole) * 7 // 8)
            torn = whole[:cut] + whole[whole.index(b"\x55", cut + 600):]
            for quirk in (lambda jpeg: jpeg[:-2], lambda jpeg: jpeg[:-2] + bytes(20) + jpeg[-2:],
                          lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2"),
                          lambda jpeg: b"stray\xff\xc4".join(jpeg.rsplit(b"\xff\xc4", 1))):
                with self.subTest(options):
                    self.assertEqual(encode(quirk(whole)), encode(whole))
                    self.assertEqual(mjpegd("encode", "-", "-", data=quirk(torn), status=1).stdout,
                                     b"")

    def test_cmyk_is_shown_with_quirks_too(self):
        whole = saved(NOISE.convert("CMYK"))
        for odd in whole[:-2], whole.replace(b"\xff\xdb", b"..\xff\xdb", 1):
            self.assertEqual(encode(odd), encode(whole))

    def test_a_flat_end_is_not_taken_for_padding(self):
        for width in range(320, 384, 8):
            whole = saved(Image.new("L", (width, 40), 128), optimize=True)
            self.assertEqual(encode(whole[:-2]), encode(whole), width)

    def test_two_fields_are_woven_into_one_frame(self):
        for height in (24, 25):
            fields = [saved(Image.new("RGB", (64, height), (level,) * 3)) for level in (40, 200)]
            tagged = [jpeg[:2] + segment(0xe0, b"AVI1" + bytes([number])) + jpeg[2:]
                      for number, jpeg in zip((1, 2), fields)]
            for order in (tagged, tagged[::-1]):
                [frame] = encode(b"".join(order), "--deinterlace=off", "--quality=100")
                grey = opened(frame).convert("L")
                self.assertEqual(grey.size, (64, 2 * height))
                for y in range(2 * height):
                    self.assertAlmostEqual(grey.getpixel((9, y)), (40, 200)[y % 2], delta=3)


class Quality(CameraPictureTest):
    def test_any_tables_are_kept_unless_a_key_rules(self):
        tables = [list(range(2, 66)), list(range(130, 2, -2))]
        self.show(saved(NOISE, qtables=tables), "--max-renditions=16")
        for query in "clock", "width=80", "rotate=180", "coding=compact", "max_bytes=1M":
            self.assertEqual(list(opened(self.snapshot(query)).quantization.values()), tables)
        on_its_side = [tables[0][k % 8 * 8 + k // 8] for k in range(64)]
        self.assertEqual(opened(self.snapshot("rotate=90")).quantization[0], on_its_side)
        self.assertEqual(opened(self.snapshot("quality=80")).quantization,
                         opened(saved(NOISE, quality=80)).quantization)
        self.assertLessEqual(len(self.snapshot("max_bytes=3000")), 3000)

    def test_the_status_gives_the_cameras_quality_until_another_is_set(self):
        self.show(camera_jpegs()[0])
        for value, shown in ((30, 30), ("auto", 63)):
            self.daemon.fetch("/streams/cam", "PATCH", json.dumps({"quality": value}))
            self.assertEqual(self.daemon.status("cam")["output"]["quality"], shown)


class SquarePixels(CameraPictureTest):
    CLIP = y4m(pictures(3), "W64 H48 F25:1 A3:2")

    def test_viewers_and_stills_get_them_and_video_keeps_its_samples(self):
        daemon = self.daemon = self.serve(f"--output=cam={self.folder}/still.jpg",
                                          f"--output=cam={self.folder}/video.mkv")
        early = daemon.watch("cam")
        daemon.fetch("/streams/cam", "PUT", self.CLIP)
        self.assertEqual(jpeg_size(read_part(early)[1]), (96, 48))
        for query, size in (("", (96, 48)), ("width=90", (90, 45)), ("square_pixels=off", (64, 48)),
                            ("width=40&height=40", (40, 40))):
            self.assertEqual(jpeg_size(self.snapshot(query)), size, query)
        eventually(lambda: list(self.folder.glob("still*.jpg")))
        daemon.stop()
        stills = [path.read_bytes() for path in self.folder.glob("still*.jpg")]
        self.assertEqual(set(map(jpeg_size, stills)), {(96, 48)})
        [video] = self.folder.glob("video*.mkv")
        kept = split_jpegs(mjpegd("encode", video, "-", "--passthrough").stdout)
        self.assertEqual([jpeg_size(jpeg) for jpeg in kept], [(64, 48)] * 3)

    def test_encode_squares_only_a_jpg_file(self):
        self.assertEqual(jpeg_size(encode(self.CLIP)[0]), (64, 48))
        mjpegd("encode", "-", self.folder / "a.jpg", "--frames=1", data=self.CLIP)
        self.assertEqual(jpeg_size((self.folder / "a.jpg").read_bytes()), (96, 48))

    def test_an_absurd_density_is_taken_out(self):
        self.show(saved(NOISE, dpi=(72, 1)))
        self.assertEqual(opened(self.snapshot()).info["jfif_density"], (1, 1))
        status = self.daemon.status("cam")
        self.assertEqual((status["passthrough"], status["input"]["pixel_aspect"]), (True, "1"))
