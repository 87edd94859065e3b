"""JPEG 2000 wherever frames go: replies, files, recordings, viewers and other nodes."""

import functools
import io
import json
import struct

from harness import (HEIGHT, SIZE, WIDTH, Test, eventually, exchange, ffmpeg, fields, jpeg_size,
                     mjpegd, needs_ffmpeg, read_frame, read_head, read_message, read_part, run,
                     websocket_request, y4m)
from nodes import FRAMES, Camera, Client, ClusterTest, await_picture, jpegs, part_where
from test_j2k import Picture, ffmpeg_decode, header_of, needs_openjpeg, openjpeg_decode, read_pgx

START = b"\xff\x4f\xff\x51"
VIDEO = y4m(FRAMES)
LOSSLESS = "codec=j2k lossless"


@functools.cache
def codestreams(*options):
    """FRAMES as `encode` makes them."""
    output = mjpegd("encode", "-", "-", "--codec=j2k", *options, data=VIDEO).stdout
    return [START + rest for rest in output.split(START)[1:]]


def exact():
    return codestreams("--lossless")


def unwrapped(jp2):
    """The codestream of a JP2 file, whose boxes must fill it."""
    boxes, at = {}, 0
    while at < len(jp2):
        length, kind = struct.unpack_from(">I4s", jp2, at)
        boxes[kind], at = jp2[at + 8:at + length], at + length
    assert at == len(jp2) and list(boxes) == [b"jP  ", b"ftyp", b"jp2h", b"jp2c"], list(boxes)
    return boxes[b"jp2c"]


def patch(daemon, **keys):
    return json.loads(daemon.fetch("/streams/cam", "PATCH", json.dumps(keys)))["output"]


def open_websocket(daemon, query=""):
    _, reader = daemon.dial(websocket_request(f"/streams/cam/ws?{query}"), daemon.http)
    assert read_head(reader)[0] == 101
    return reader


class Replies(Test):
    def test_tcp_and_http_return_what_encode_writes(self):
        daemon = self.serve()
        reply = io.BytesIO(
            exchange(daemon.tcp, f"MJPEGD/1 reply=frames {LOSSLESS}\n".encode() + VIDEO))
        self.assertLessEqual({"codec": "j2k", "lossless": "on"}.items(),
                             fields(reply.readline()).items())
        for codestream in exact():
            line, data = read_frame(reply)
            self.assertEqual((line["codec"], line["size"], data), ("j2k", SIZE, codestream))
        self.assertTrue(reply.read().startswith(b"END frames=4 "))
        self.assertEqual(exchange(daemon.tcp, b"MJPEGD/1 reply=mjpeg codec=J2K\n" + VIDEO),
                         b"".join(codestreams()))
        self.assertEqual(daemon.fetch("/encode?codec=j2k", "POST", VIDEO), b"".join(codestreams()))
        one = daemon.ask(f"/encode?codec=j2k&size={SIZE}", "POST", FRAMES[0])
        self.assertEqual((one.getheader("Content-Type"), one.body), ("image/j2c", codestreams()[0]))

    def test_send_takes_the_codec_from_its_outputs_name(self):
        mjpegd("send", "-", "--to", f"127.0.0.1:{self.serve().tcp}", "--lossless",
               "-o", self.folder / "f%d.jp2", data=VIDEO)
        self.assertEqual([unwrapped(path.read_bytes()) for path in sorted(self.folder.glob("f*"))],
                         exact())

    def test_a_change_of_codec_leaves_the_other_ones_keys_behind(self):
        daemon = self.serve("--coding=compact", "--restart=2", "--sampling=444",
                            "--set=cam.codec=j2k", "--set=cam.lossless=on")
        self.assertEqual(exchange(daemon.tcp, b"MJPEGD/1 reply=mjpeg codec=j2k\n" + VIDEO),
                         b"".join(codestreams()))
        for keys, expected in ("", exact()), ("codec=jpeg", jpegs()):
            hello = f"MJPEGD/1 name=cam reply=mjpeg {keys}\n".encode()
            self.assertEqual(exchange(daemon.tcp, hello + VIDEO), b"".join(expected), keys)
            daemon.await_status("cam", live=False)


class Files(Test):
    def test_numbered_names_imply_the_codec(self):
        for extension, unwrap in ("j2k", bytes), ("J2C", bytes), ("jp2", unwrapped):
            mjpegd("encode", "-", self.folder / f"f%02d.{extension}", "--lossless", data=VIDEO)
            files = [self.folder / f"f0{number}.{extension}" for number in (1, 2, 3, 4)]
            self.assertEqual([unwrap(path.read_bytes()) for path in files], exact(), extension)

    @needs_openjpeg
    def test_a_jp2_file_names_its_size_depth_and_colour_space(self):
        daemon = self.serve()
        for name, space in ("yuv444p10le", 18), ("bgra", 16), ("gray12le", 17):
            picture = Picture(name, 33, 20)
            daemon.fetch(f"/streams/{name}?{picture.keys}", "POST", picture.raw)
            jp2 = daemon.fetch(f"/streams/{name}/snapshot.jp2?lossless")
            self.assertIn(struct.pack(">4sIIHB", b"ihdr", 20, 33, len(picture.samples),
                                      picture.format.depth - 1), jp2)
            self.assertIn(b"colr\1\0\0" + struct.pack(">I", space), jp2)
            luma_only = ("-c", 0) if "yuv" in name else ()  # Or it would make RGB.
            run("opj_decompress", "-i", self.file("a.jp2", jp2), "-o", self.folder / "a.pgx",
                *luma_only)
            self.assertEqual(read_pgx(self.folder / "a_0.pgx"), picture.samples[0])
            self.assertEqual(openjpeg_decode([unwrapped(jp2)]), [picture.samples])


@needs_ffmpeg
class Containers(Test):
    def assert_holds(self, path, raw, pixels, **tags):
        self.assertTrue(ffmpeg("-c:v", "jpeg2000", "-i", path, "-f", "rawvideo", "-") == raw,
                        "the samples differ")
        [stream] = json.loads(
            run("ffprobe", "-v", "error", "-of", "json", "-show_streams", path).stdout)["streams"]
        wanted = {"codec_name": "jpeg2000", "pix_fmt": pixels, **tags}
        self.assertEqual({key: stream.get(key) for key in wanted}, wanted)

    def test_encode_keeps_the_samples_and_says_what_they_mean(self):
        for name, pixels, keys, tags in (
                ("a.mkv", "yuv444p10le", ("--range=full", "--matrix=2020"),
                 {"color_range": "pc", "color_space": "bt2020nc"}),
                ("a.mov", "yuv422p12le", ("--matrix=709",), {"color_space": "bt709"})):
            with self.subTest(name):
                raw = b"".join(Picture(pixels, 34, 20, seed=seed).raw for seed in range(2))
                mjpegd("encode", "-", self.folder / name, "--size=34x20", "--format", pixels,
                       "--codec=j2k", "--lossless", *keys, data=raw)
                self.assert_holds(self.folder / name, raw, pixels, **tags)

    def test_a_recording_starts_a_segment_when_the_codec_changes(self):
        daemon = self.serve("--codec=j2k", "--lossless", "--matrix=709", "--queue=8",
                            *(f"--output=cam={self.folder}/cam.{kind}" for kind in ("mkv", "mov")))

        def await_written(count):
            eventually(lambda: all(output["frames_written"] >= count
                                   for output in daemon.status("cam")["outputs"]))

        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} rate=1/60\n")
        for count, frame in enumerate(FRAMES[:2], 1):
            producer.sendall(frame)
            await_written(count)
        patch(daemon, codec="jpeg")
        producer.sendall(FRAMES[2])
        await_written(3)
        daemon.stop()
        for kind in "mkv", "mov":
            with self.subTest(kind):
                first, second = sorted(self.folder.glob(f"cam-*.{kind}"))
                self.assertIn(b"JFIF", second.read_bytes())
                self.assert_holds(first, b"".join(FRAMES[:2]), "yuv420p", color_space="bt709")


class Viewers(Test):
    def publish(self, words, *options):
        daemon = self.serve(*options)
        self.camera = Camera(Client(self, daemon.http, daemon.tcp), "cam", words=words)
        eventually(lambda: daemon.status("cam").get("frames_in"))
        return daemon

    def test_each_url_gives_its_own_codec_whatever_the_streams(self):
        for words, query in (LOSSLESS, ""), ("", "lossless"):
            with self.subTest(words):
                daemon = self.publish(words)
                for route, kind, data in ((f"stream.j2k?{query}", "image/j2c", exact()[0]),
                                          ("stream.mjpg", "image/jpeg", jpegs()[0])):
                    headers, part = read_part(daemon.open(f"/streams/cam/{route}"))
                    self.assertEqual((headers["Content-Type"], part), (kind, data))
                still = daemon.ask(f"/streams/cam/snapshot.jp2?{query}")
                self.assertEqual((still.getheader("Content-Type"), unwrapped(still.body)),
                                 ("image/jp2", exact()[0]))
                for path in "/streams/cam/snapshot.jpg", "/?action=snapshot":
                    self.assertEqual(daemon.fetch(path), jpegs()[0])
                self.assertEqual(read_message(open_websocket(daemon))[1], jpegs()[0])
                self.assertEqual(read_message(open_websocket(daemon, f"codec=j2k&{query}"))[1],
                                 exact()[0])
                small = daemon.fetch("/streams/cam/snapshot.jp2?width=32")
                self.assertEqual(header_of(small).size, (32, 24))

    def test_browsers_are_not_held_to_the_caps_of_jpeg_2000(self):
        daemon = self.publish("codec=j2k max_bytes=300 bitrate=40k")
        self.assertLessEqual(len(unwrapped(daemon.fetch("/streams/cam/snapshot.jp2"))), 250)
        self.assertEqual(daemon.snapshot("cam"), jpegs()[0])
        self.assertEqual(read_part(daemon.watch("cam"))[1], jpegs()[0])
        self.assertLessEqual(len(daemon.fetch("/streams/cam/snapshot.jpg?max_bytes=1500")), 1500)

    def test_viewers_keep_their_codec_while_patches_change_the_streams(self):
        daemon = self.publish("")
        browser, socket = daemon.watch("cam"), open_websocket(daemon)
        archive = daemon.open("/streams/cam/stream.j2k")

        def await_only(read, wanted):
            """Nothing of the other codec may come before it."""
            def probe():
                data = read()[1]
                self.assertEqual(data[:2], wanted[:2])
                return data == wanted

            eventually(probe)

        for showing, (keys, theirs) in enumerate((({"codec": "j2k", "lossless": True}, exact()),
                                                  ({"codec": "jpeg"}, codestreams()),
                                                  ({"codec": "j2k"}, codestreams())), 1):
            output = patch(daemon, **keys)
            self.assertEqual((output["codec"], bool(output["lossless"])),
                             (keys["codec"], "lossless" in keys))
            self.camera.showing = showing
            await_only(lambda: read_part(browser), jpegs()[showing])
            await_only(lambda: read_message(socket), jpegs()[showing])
            await_only(lambda: read_part(archive), theirs[showing])

    @needs_ffmpeg
    def test_the_card_comes_in_each_viewers_codec(self):
        daemon = self.publish(LOSSLESS)
        viewers = [daemon.open(f"/streams/cam/stream.{kind}") for kind in ("mjpg", "j2k")]
        self.camera.stop()
        (_, jpeg), (headers, codestream) = (
            part_where(viewer, lambda headers, _: "X-No-Signal" in headers) for viewer in viewers)
        self.assertEqual(jpeg_size(jpeg), (WIDTH, HEIGHT))
        self.assertEqual((headers["Content-Type"], header_of(codestream).size),
                         ("image/j2c", (WIDTH, HEIGHT)))
        [[luma, *_]] = ffmpeg_decode([codestream])
        self.assertGreater(max(luma) - min(luma), 50, "it has no lettering")
        self.assertEqual(unwrapped(daemon.fetch("/streams/cam/snapshot.jp2")), exact()[0])


class Cluster(ClusterTest):
    def test_another_node_gives_both_codecs_before_and_after_a_patch(self):
        owner, other = self.cluster(2)
        camera = self.publish(owner, "cam", words=LOSSLESS)
        browser, archive = other.watch("cam"), other.open("/streams/cam/stream.j2k")
        for showing, theirs in enumerate((exact(), codestreams())):
            camera.showing = showing
            for viewer, kind, data in ((browser, "image/jpeg", jpegs()[showing]),
                                       (archive, "image/j2c", theirs[showing])):
                part_where(viewer, lambda headers, part: (
                    self.assertEqual((headers["Content-Type"], part[:2]), (kind, data[:2]))
                    or part == data))
            self.assertEqual(other.snapshot("cam"), jpegs()[showing])
            still = other.ask("/streams/cam/snapshot.jp2")
            self.assertEqual((still.getheader("Content-Type"), unwrapped(still.body)),
                             ("image/jp2", theirs[showing]))
            self.assertEqual(patch(other, codec="jpeg")["codec"], "jpeg")
        await_picture(other.open("/streams/cam/stream.j2k?lossless"), exact()[1])
        self.assertEqual(other.refusal("/streams/cam/stream.j2k?restart=1"), (400, "bad_option"))


class Refusals(Test):
    def test_keys_that_make_no_sense_are_refused_with_the_reason_on_every_way_in(self):
        daemon = self.serve()
        daemon.fetch("/streams/cam", "POST", VIDEO)
        before = daemon.status("cam")["output"]
        for words, reason in (("lossless=on", "JPEG can't be lossless"),
                              ("codec=j2k lossless=on max_bytes=9k", "takes what it takes"),
                              ("codec=j2k lossless=on bitrate=1M", "takes what it takes"),
                              ("codec=j2k sampling=420", "as they came"),
                              ("codec=j2k coding=compact", "for JPEG only"),
                              ("codec=j2k restart=4", "for JPEG only")):
            query = words.replace(" ", "&")
            still = "snapshot.jp2" if "j2k" in words else "snapshot.jpg"
            with self.subTest(words):
                reply = exchange(daemon.tcp, f"MJPEGD/1 reply=mjpeg {words}\n".encode() + VIDEO)
                self.assertRegex(reply.decode(), f"^ERROR code=bad_option .*{reason}")
                for request in ((f"/encode?{query}", "POST", VIDEO),
                                (f"/streams/new?{query}", "POST", VIDEO),
                                (f"/streams/cam/{still}?{query}",),
                                ("/streams/cam", "PATCH", json.dumps(fields(words.encode())))):
                    answer = daemon.ask(*request)
                    self.assertEqual(answer.status, 400, request[:2])
                    self.assertRegex(answer.body.decode(), reason)
        self.assertEqual(daemon.refusal("/streams/cam", "PATCH", '{"codec": "j2k", "klt": true}'),
                         (400, "bad_option"))
        self.assertEqual(daemon.status("cam")["output"], before)
        for route in ("stream.mjpg?codec=j2k", "snapshot.jpg?codec=j2k", "stream.j2k?codec=jpeg",
                      "snapshot.jp2?codec=jpeg", "snapshot.jp2?klt", "stream.j2k?klt"):
            self.assertEqual(daemon.refusal(f"/streams/cam/{route}"), (400, "bad_option"), route)

    def test_commands_refuse_before_they_start(self):
        serve = ("serve", "--http=0", "--tcp=0")
        for words, reason in (
                (("encode", "-", self.folder / "a.j2k", "--verify"), "only JPEG"),
                (("encode", "-", self.folder / "a.jpg", "--codec=j2k"), "no name for j2k"),
                (("encode", "-", self.folder / "a.jp2", "--codec=jpeg"), "no name for jpeg"),
                (("encode", "-", self.folder / "a.mkv", "--lossless"), "give codec=j2k"),
                ((*serve, "--codec=j2k", "--lossless", "--bitrate=1M"), "what it takes"),
                ((*serve, "--codec=j2k", "--output=cam=rtp://127.0.0.1:9"), "RTP can't carry")):
            self.assertIn(reason, mjpegd(*words, status=2).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_work_memory_counts_against_the_limit(self):
        daemon = self.serve("--max-memory=4M")
        request = "POST", bytes(1024 * 768)
        path = "/encode?size=1024x768&format=gray"
        self.assertEqual(jpeg_size(daemon.fetch(path, *request)), (1024, 768))
        self.assertEqual(daemon.refusal(f"{path}&codec=j2k", *request), (503, "out_of_memory"))
        self.assertEqual(daemon.fetch("/encode?codec=j2k", "POST", VIDEO), b"".join(codestreams()))
