"""Other formats than JPEG and Y4M give the right picture, or a refusal that names them."""

import struct
import zlib

from PIL import Image

from harness import SIZE, Test, ffmpeg, mjpegd, needs_ffmpeg, split_jpegs
from nodes import ClusterTest
from profiles import INKS, LINEAR_GREY, P3, opened, saved, shown
from quadrants import UPRIGHT, decode, draw, seen

RED = Image.new("RGB", (64, 48), (200, 60, 50))
GREY = Image.new("L", (64, 48), 60)
QUADRANTS = Image.frombytes("RGB", (64, 48), draw("rgb24"))
RGB = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", SIZE, "-i", "-")


def png_with(picture, **chunks):
    plain, added = saved(picture, "PNG"), b""
    for name, body in chunks.items():
        typed = name.encode() + body
        added += struct.pack(">I", len(body)) + typed + struct.pack(">I", zlib.crc32(typed))
    return plain[:33] + added + plain[33:]


def box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I", 8 + len(body)) + kind + body


def heif(data, *properties, brand=b"avif", kind=b"av01"):
    """One item of 64x48, with its coded `data`."""
    properties = [box(b"ispe", struct.pack(">3I", 0, 64, 48)), *properties]

    def head(offset):
        links = struct.pack(">IIHB", 0, 1, 1, len(properties))
        return box(b"ftyp", brand, bytes(4), brand, b"mif1") + box(
            b"meta", bytes(4), box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">IH", 0, 1)),
            box(b"iloc", struct.pack(">I5H2I", 0, 0x4400, 1, 1, 0, 1, offset, len(data))),
            box(b"iinf", struct.pack(">IH", 0, 1), box(b"infe", b"\2\0\0\0\0\1\0\0", kind, b"\0")),
            box(b"iprp", box(b"ipco", *properties),
                box(b"ipma", links, bytes(range(1, len(properties) + 1)))))

    return head(len(head(0)) + 8) + box(b"mdat", data)


def avif(picture, *properties, **options):
    coded = ffmpeg(*RGB, "-pix_fmt", "yuv420p", "-colorspace", "smpte170m", "-c:v", "libaom-av1",
                   "-crf", 0, "-cpu-used", 8, "-f", "obu", "-", data=picture.tobytes())
    return heif(coded, box(b"av1C", b"\x81\0\x0c\0"), *properties, **options)


def tiled_tiff():
    tags = {256: 16, 257: 16, 258: 8, 259: 1, 262: 1, 322: 16, 323: 16, 324: 8, 325: 256}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return (b"II*\0" + struct.pack("<I", 264) + b"\x80" * 256 + struct.pack("<H", len(tags))
            + entries + bytes(4))


class FormatTest(Test):
    def encoded(self, data, *options):
        return mjpegd("encode", self.file("input", data), "-", "--quality", 98, *options).stdout

    def assert_shows(self, jpeg, colour):
        got = shown(jpeg)
        self.assertLessEqual(max(abs(a - b) for a, b in zip(got, colour)), 4, (got, colour))


@needs_ffmpeg
class Colour(FormatTest):
    def tagged_stills(self):
        yield from ((kind, saved(RED, kind, icc_profile=P3, quality=98))
                    for kind in ("JPEG", "PNG", "WebP"))
        yield "lossless WebP", saved(RED, "WebP", icc_profile=P3, lossless=True)
        yield "TIFF", saved(RED, "TIFF", icc_profile=P3)
        yield "grey PNG", saved(GREY, "PNG", icc_profile=LINEAR_GREY)

    def clip(self, primaries, pixels, shape="null"):
        """RED, with those primaries."""
        rgb = pixels == "bgr0"
        matrix = "gbr" if rgb else "2020_ncl:r=limited,format=yuv444p10le"
        tags = () if rgb else ("-colorspace", "bt2020nc")
        filters = f"format=gbrp,zscale=tin=709:pin=709:t=709:p={primaries}:m={matrix},{shape}"
        return ffmpeg(*RGB, "-vf", filters, "-pix_fmt", pixels, "-color_primaries", primaries,
                      *tags, "-c:v", "ffv1", "-f", "matroska", "-", data=RED.tobytes())

    def test_a_stills_profile_is_kept(self):
        for name, still in self.tagged_stills():
            with self.subTest(name):
                jpeg = self.encoded(still, "--width", 32)
                self.assertEqual(*(opened(file).info["icc_profile"] for file in (jpeg, still)))
                self.assert_shows(jpeg, shown(still))
        jpeg = self.encoded(avif(RED, box(b"colr", b"prof", P3)))
        self.assertEqual(opened(jpeg).info["icc_profile"], P3)

    def test_png_gamma_and_primaries_are_obeyed(self):
        linear, usual = struct.pack(">I", 100000), struct.pack(">I", 45455)
        p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
        self.assert_shows(self.encoded(png_with(GREY, gAMA=linear)), (133, 133, 133))
        self.assert_shows(self.encoded(png_with(RED, gAMA=linear)), (229, 133, 122))
        self.assert_shows(self.encoded(png_with(RED, gAMA=usual, cHRM=p3)),
                          shown(saved(RED, "PNG", icc_profile=P3)))
        plain = self.encoded(png_with(RED))
        for chunks in ({"gAMA": usual}, {"gAMA": bytes(4)}, {"gAMA": linear, "sRGB": b"\0"}):
            self.assertEqual(self.encoded(png_with(RED, **chunks)), plain, chunks)

    def test_each_still_of_a_sequence_has_its_own_tags(self):
        stills = [png_with(GREY, gAMA=struct.pack(">I", 100000)), png_with(GREY)] * 4
        self.assertEqual(split_jpegs(self.encoded(b"".join(stills))),
                         [self.encoded(still) for still in stills[:2]] * 4)

    def test_wide_video_becomes_srgb_unless_that_is_off_or_lossless(self):
        for case in (("bt2020", "yuv420p10le"), ("smpte432", "yuv420p"), ("bt2020", "bgr0"),
                     ("bt2020", "yuv420p", "crop=63:47")):
            with self.subTest(case):
                jpeg = self.encoded(self.clip(*case))
                self.assertNotIn("icc_profile", opened(jpeg).info)
                self.assert_shows(jpeg, (200, 60, 50))
        clip, copy = self.clip("bt2020", "yuv420p10le"), self.folder / "copy.mkv"
        self.assertLess(shown(self.encoded(clip, "--tonemap", "off"))[0], 185)
        mjpegd("encode", "-", copy, "--codec", "j2k", "--lossless", data=clip)
        self.assertEqual(ffmpeg("-i", copy, "-f", "rawvideo", "-"),
                         ffmpeg("-i", "-", "-f", "rawvideo", "-", data=clip))

    def test_inks_are_converted_by_their_profile(self):
        inks = Image.new("CMYK", (64, 48), (20, 200, 150, 60))
        cmyk = saved(inks, "JPEG", icc_profile=INKS, quality=98)
        transform = cmyk.index(b"Adobe") + 11
        ycck = cmyk[:transform] + b"\2" + cmyk[transform + 1:]
        for photo in (cmyk, ycck):
            self.assert_shows(self.encoded(photo), shown(photo))
        self.assert_shows(self.encoded(saved(inks, "JPEG")), inks.convert("RGB").getpixel((0, 0)))

    def test_send_keeps_the_colours(self):
        to = ("--to", f"127.0.0.1:{self.serve().tcp}", "--quality", 98)
        cases = [(name, still, shown(still)) for name, still in self.tagged_stills()]
        cases.append(("video", self.clip("bt2020", "yuv420p"), (200, 60, 50)))
        for name, data, colour in cases:
            with self.subTest(name):
                self.assert_shows(mjpegd("send", self.file("input", data), *to).stdout, colour)


@needs_ffmpeg
class ColourOnItsWay(ClusterTest):
    def test_a_profile_reaches_a_recording_and_another_node(self):
        owner, other = self.cluster(2)
        owner.fetch("/streams/photo", "PUT", saved(RED, "JPEG", icc_profile=P3))
        other.await_status("photo", node=owner.address)
        relayed = other.fetch("/streams/photo/snapshot.jpg?width=32")
        self.assertEqual(opened(relayed).info["icc_profile"], P3)

        still = self.file("red.png", saved(RED, "PNG", icc_profile=P3))
        daemon = self.serve(f"--source=red={still}", f"--output=red={self.folder}/kept.mkv")
        daemon.await_status("red", live=True)
        daemon.snapshot("red")
        daemon.stop()
        recorded = ffmpeg("-i", next(self.folder.glob("kept*.mkv")), "-c", "copy", "-frames", 1,
                          "-f", "mjpeg", "-")
        self.assertEqual(opened(recorded).info["icc_profile"], P3)


@needs_ffmpeg
class Orientation(FormatTest):
    def corners(self, data, *options):
        return seen(decode([self.encoded(data, *options)])[0])

    def test_tiff_and_png_are_turned_as_exif_says(self):
        for value, corners in ((1, UPRIGHT), (2, "GRWB"), (6, "BRWG"), (7, "WGBR")):
            exif = Image.Exif()
            exif[274] = value
            self.assertEqual(self.corners(saved(QUADRANTS, "TIFF", tiffinfo={274: value})), corners)
            self.assertEqual(self.corners(saved(QUADRANTS, "PNG", exif=exif)), corners)

    def test_a_pipe_gives_what_a_file_does(self):
        for still in (saved(QUADRANTS, "TIFF", tiffinfo={274: 6}),
                      avif(QUADRANTS, box(b"irot", b"\1"))):
            self.assertEqual(mjpegd("encode", "-", "-", "--quality", 98, data=still).stdout,
                             self.encoded(still))

    def test_avif_is_turned_and_mirrored(self):
        left, upside_down, mirror = box(b"irot", b"\1"), box(b"imir", b"\0"), box(b"imir", b"\1")
        for properties, corners in (((), UPRIGHT), ((left,), "GWRB"), ((mirror,), "GRWB"),
                                    ((left, upside_down), "RBGW")):
            self.assertEqual(self.corners(avif(QUADRANTS, *properties)), corners)
        self.assertEqual(self.corners(avif(QUADRANTS, left), "--orientation", "ignore"), UPRIGHT)


@needs_ffmpeg
class Refusals(FormatTest):
    def test_what_cannot_be_shown_is_named(self):
        for name, data in {
            "tiled TIFF": tiled_tiff(),
            "TIFF with JPEG": saved(RED, "TIFF", compression="jpeg"),
            "CMYK TIFF": saved(RED.convert("CMYK"), "TIFF", icc_profile=INKS),
            "animated WebP": saved(RED, "WebP", save_all=True, append_images=[QUADRANTS]),
            "tiled AVIF": avif(RED, kind=b"grid"),
            "HEIC": heif(bytes(100), brand=b"heic", kind=b"hvc1"),
            "BigTIFF": b"II+\0\x08" + bytes(100),
            "PDF": b"%PDF-1.4\n" + bytes(100),
        }.items():
            for way in (self.file("input", data), "-"):
                with self.subTest(name, way=way):
                    self.assertIn(name, mjpegd("encode", way, "-", data=data, status=1).stderr)

    def test_the_daemon_names_what_it_is_sent(self):
        daemon = self.serve()
        files = {name: saved(RED, name) for name in ("PNG", "GIF", "TIFF", "WebP", "BMP")}
        files["Matroska"] = ffmpeg(*RGB, "-f", "matroska", "-", data=RED.tobytes())
        for name, data in files.items():
            for request in (("/encode", "POST"), ("/streams/still", "PUT")):
                answer = daemon.ask(*request, data)
                self.assertEqual(answer.status, 400)
                self.assertIn(f"the input is {name}", answer.body.decode())
