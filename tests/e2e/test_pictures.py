"""Files as phones, cameras and people make them."""

import json
import random
import struct

from cameras import with_exif
from harness import (SIZE, Test, encode, ffmpeg, jpeg_size, mjpegd, needs_ffmpeg, pictures, run,
                     split_jpegs, y4m)
from quadrants import COLOURS, GRID, UPRIGHT, decode, draw, seen

RGB = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", SIZE, "-i", "-")
BEST = ("--quality", 100)


def greys(jpeg):
    return ffmpeg("-f", "mjpeg", "-i", "-", "-pix_fmt", "gray", "-f", "rawvideo", "-", data=jpeg)


def stream_of(path):
    found = run("ffprobe", "-v", "error", "-of", "json", "-show_streams", path).stdout
    return json.loads(found)["streams"][0]


@needs_ffmpeg
class Orientation(Test):
    def test_all_eight_of_exif_are_applied(self):
        corners = ("RGBW", "GRWB", "WBGR", "BWRG", "RBGW", "BRWG", "WGBR", "GWRB")
        for pixels in ("i420", "i422"):
            photo = encode(draw(pixels), "--size", SIZE, "--format", pixels, *BEST)[0]
            turned = encode(b"".join(with_exif(photo, value) for value in range(1, 9)), *BEST)
            self.assertEqual(tuple(map(seen, decode(turned))), corners)
            self.assertEqual(list(map(jpeg_size, turned)), [(64, 48)] * 4 + [(48, 64)] * 4)

    def test_a_clips_matrix_is_applied_before_any_key_unless_it_is_ignored(self):
        flat, clip = self.folder / "flat.mp4", self.folder / "clip.mp4"
        ffmpeg(*RGB, "-pix_fmt", "yuv420p", "-qp", 0, flat, data=draw("rgb24"))
        data = flat.read_bytes()
        at = data.index(b"tkhd") + 44
        quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
        clip.write_bytes(data[:at] + quarter_turn + data[at + len(quarter_turn):])
        send = ("send", clip, "--to", f"127.0.0.1:{self.serve().tcp}")
        for options, corners in (((), "BRWG"), (("--orientation", "ignore"), UPRIGHT),
                                 (("--rotate", 90), "WBGR"),
                                 (("--rotate", 90, "--orientation", "ignore"), "BRWG")):
            for command in (("encode", clip, "-"), send):
                jpeg = mjpegd(*command, *options).stdout
                self.assertEqual(seen(decode([jpeg])[0]), corners, (command[0], options))


@needs_ffmpeg
class Hdr(Test):
    def clip(self, curve):
        """The quadrants at half their light, so that none is bright enough to be bent."""
        path = self.folder / f"{curve}.mkv"
        ffmpeg(*RGB, "-vf", "lutrgb=val*0.7:val*0.7:val*0.7,format=gbrp,zscale=tin=709:pin=709:"
               f"t={curve}:p=2020:m=2020_ncl:r=limited:npl=203,format=yuv420p10le", "-c:v", "ffv1",
               "-color_trc", curve, "-color_primaries", "bt2020", "-colorspace", "bt2020nc", path,
               data=draw("rgb24"))
        return path

    def test_tagged_hdr_gets_its_colours_back(self):
        dimmed = {name: [0.7 * value for value in colour] for name, colour in COLOURS.items()}
        for curve in ("arib-std-b67", "smpte2084"):
            with self.subTest(curve):
                clip = self.clip(curve)
                mapped, flat = (decode([mjpegd("encode", clip, "-", *BEST, *options).stdout])[0]
                                for options in ((), ("--tonemap", "off")))
                self.assertEqual(seen(mapped, dimmed), UPRIGHT)
                self.assertNotIn("R", seen(flat, dimmed))

    def test_jpeg_2000_keeps_the_samples_and_the_tags(self):
        clip, copy = self.clip("smpte2084"), self.folder / "copy.mkv"
        mjpegd("encode", clip, copy, "--codec", "j2k", "--lossless")
        self.assertEqual(*(ffmpeg("-i", path, "-f", "rawvideo", "-") for path in (clip, copy)))
        self.assertEqual(stream_of(copy)["color_transfer"], "smpte2084")


@needs_ffmpeg
class Interlacing(Test):
    def test_tagged_combs_are_removed_frame_for_frame(self):
        frames = [(bytes([level]) * 64 + bytes([255 - level]) * 64) * 24 for level in (0, 200, 40)]
        for order, first_row, options in (("t", 0, ()), ("b", 1, ()), ("p", 0, ["--deinterlace"])):
            clip = y4m(frames, f"W64 H48 I{order} Cmono")
            combed = greys(encode(clip, "--deinterlace=off", *BEST)[0])
            self.assertGreater(max(combed) - min(combed), 250)
            jpegs = encode(clip, *options, *BEST)
            self.assertEqual(len(jpegs), len(frames))
            for jpeg, frame in zip(jpegs, frames):
                inner = greys(jpeg)[64 * 4:-64 * 4]
                self.assertLess(max(inner) - min(inner), 3)
                self.assertAlmostEqual(inner[0], frame[64 * first_row], delta=2)


@needs_ffmpeg
class Layouts(Test):
    def assert_quadrants(self, frame, pixels):
        jpeg = encode(frame, "--size", SIZE, "--format", pixels, *BEST)
        self.assertEqual(seen(decode(jpeg)[0]), UPRIGHT, pixels)

    def test_semi_planar_gives_the_bytes_of_planar(self):
        for name, planar, chroma in (("nv16", "i422", 32 * 48), ("nv24", "i444", 64 * 48)):
            frame = random.Random(1).randbytes(64 * 48 + 2 * chroma)
            luma, pairs = frame[:64 * 48], frame[64 * 48:]
            self.assertEqual(encode(frame, "--size", SIZE, "--format", name),
                             encode(luma + pairs[::2] + pairs[1::2], "--size", SIZE,
                                    "--format", planar))

    def test_packed_rgb(self):
        rgb = list(struct.iter_unpack("3B", draw("rgb24")))
        self.assert_quadrants(b"".join(bytes([9, r, g, b]) for r, g, b in rgb), "argb")
        self.assert_quadrants(b"".join(bytes([9, b, g, r]) for r, g, b in rgb), "abgr")
        words = [round(r * 31 / 255) << 11 | round(g * 63 / 255) << 5 | round(b * 31 / 255)
                 for r, g, b in rgb]
        self.assert_quadrants(struct.pack("<3072H", *words), "rgb565le")
        self.assert_quadrants(struct.pack(">3072H", *words), "rgb565be")

    def test_bayer(self):
        rgb = draw("rgb24")
        for cell in ("bggr", "rggb", "gbrg", "grbg"):
            mosaic = [rgb[3 * (64 * y + x) + "rgb".index(cell[2 * (y % 2) + x % 2])]
                      for y in range(48) for x in range(64)]
            self.assert_quadrants(bytes(mosaic), f"bayer_{cell}8")
            for order, suffix in (("<", "16le"), (">", "16be")):
                deep = struct.pack(f"{order}{len(mosaic)}H", *(256 * value for value in mosaic))
                self.assert_quadrants(deep, f"bayer_{cell}{suffix}")

    def test_levels_show_a_depth_picture_in_either_byte_order(self):
        depths = [500] * 1024 + [1000] * 1024 + [2500] * 1024
        for order, pixels in (("<", "gray16le"), (">", "gray16be")):
            frame = struct.pack(f"{order}3072H", *depths)
            for levels, wanted in (("off", (2, 4, 10)), ("auto", (0, 64, 255)),
                                   ("0-2000", (64, 128, 255))):
                jpeg = encode(frame, "--size", SIZE, "--format", pixels, "--levels", levels, *BEST)
                for got, level in zip(greys(jpeg[0])[::1024], wanted):
                    self.assertAlmostEqual(got, level, delta=1, msg=(pixels, levels))
        refused = mjpegd("encode", "-", "-", "--levels", "auto", data=y4m(pictures(1)), status=1)
        self.assertIn("grey", refused.stderr)

    def test_lossless_is_exact_or_refuses(self):
        for pixels, depth, order in (("gbrap16le", 16, "<"), ("gbrap12le", 12, "<"),
                                     ("gbrp12be", 12, ">")):
            generator, count = random.Random(1), 3072 * (4 if "a" in pixels else 3)
            samples = [generator.getrandbits(depth) for _ in range(count)]
            clip = ffmpeg("-f", "rawvideo", "-pix_fmt", pixels, "-s", SIZE, "-i", "-", "-c", "copy",
                          "-f", "nut", "-", data=struct.pack(f"{order}{count}H", *samples))
            same = struct.pack("<9216H", *samples[:9216])
            lossless = ("encode", "-", "-", "--codec", "j2k", "--lossless")
            self.assertEqual(
                mjpegd(*lossless, data=clip).stdout,
                mjpegd(*lossless, "--size", SIZE, "--format", f"gbrp{depth}le", data=same).stdout)
        refused = mjpegd(*lossless, "--size", SIZE, "--format", "bayer_rggb8", data=bytes(3072),
                         status=1)
        self.assertIn("not lossless", refused.stderr)

    def test_a_stills_alpha_goes_over_white(self):
        logo = bytes([0, 0, 0, 0] * 1024 + [0, 0, 0, 128] * 1024 + [0, 0, 0, 255] * 1024)
        png = ffmpeg("-f", "rawvideo", "-pix_fmt", "rgba", "-s", SIZE, "-i", "-", "-c:v", "png",
                     "-f", "image2pipe", "-", data=logo)
        picture = decode([mjpegd("encode", self.file("logo.png", png), "-", *BEST).stdout])[0]
        for row, level in ((0, 255), (GRID // 2, 127), (GRID - 1, 0)):
            self.assertAlmostEqual(picture[row][0][1], level, delta=2)


@needs_ffmpeg
class NamesAndTimes(Test):
    def test_a_percent_sign_is_part_of_a_name(self):
        clip = self.file("in%d.y4m", y4m(pictures(2)))
        (self.folder / "50%done").mkdir()
        for name in ("my%20door.mjpeg", "my%20door.mkv", "50%done/out.mjpeg"):
            mjpegd("encode", clip, self.folder / name)
            self.assertTrue((self.folder / name).exists(), name)
        mjpegd("encode", clip, self.folder / "50%done/f%02d.jpg")
        self.assertTrue((self.folder / "50%done/f02.jpg").exists())
        png = ffmpeg(*RGB, "-c:v", "png", "-f", "image2pipe", "-", data=draw("rgb24"))
        for name, data in (("front%20door.jpg", encode(png)[0]), ("front%20door.png", png)):
            self.assertEqual(jpeg_size(mjpegd("encode", self.file(name, data), "-").stdout),
                             (64, 48))

    def test_start_and_frames_choose_a_part_with_or_without_seeking(self):
        plain = self.file("clip.y4m", y4m(pictures(30)))
        ffmpeg("-i", plain, "-g", 7, "-qp", 10, self.folder / "clip.mp4")
        for clip in (plain, self.folder / "clip.mp4"):
            whole = split_jpegs(mjpegd("encode", clip, "-").stdout)
            for first in (0, 1, 7, 17):
                chosen = mjpegd("encode", clip, "-", "--start", first / 25, "--frames", 3).stdout
                self.assertEqual(split_jpegs(chosen), whole[first:first + 3], (clip, first))
            self.assertIn("ends before", mjpegd("encode", clip, "-", "--start", 9, status=1).stderr)

    def test_scaling_to_both_sides_works_the_pixel_aspect_out_again(self):
        clip, scaled = y4m(pictures(1), "W64 H48 A4:3"), self.folder / "scaled.mkv"
        mjpegd("encode", "-", scaled, "--width", 32, "--height", 18, data=clip)
        self.assertEqual(stream_of(scaled)["sample_aspect_ratio"], "1:1")

    def test_a_long_pause_fails_an_avi_with_its_cause(self):
        clip = y4m(pictures(1)).replace(b"FRAME", b"FRAME XPTS=0")
        clip += b"FRAME XPTS=3600000000\n" + pictures(1)[0]
        refused = mjpegd("encode", "-", self.folder / "out.avi", data=clip, status=1)
        self.assertRegex(refused.stderr, "pause of 3600 s.*write MKV")

    def test_an_mkv_is_not_told_to_be_an_mkv(self):
        clip = y4m(pictures(1, 2, 2) * 1500, "W2 H2 F5000:1")
        done = mjpegd("encode", "-", self.folder / "out.mkv", data=clip)
        self.assertIn("will play slowly", done.stderr)
        self.assertNotIn("write MKV", done.stderr)
