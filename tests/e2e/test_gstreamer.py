"""The elements mjpegdenc, mjpegddec and mjpegdsink, in real pipelines."""

import importlib
import os
import sys
import tempfile
import time
import unittest
from pathlib import Path

from cameras import segment
from harness import BINARY, PATIENCE, PYTHON_PACKAGE, Test, encode, eventually, jpeg_size, run
from nodes import FRAMES, Node, certify, free_ports, jpegs
from quadrants import UPRIGHT, decode, seen, draw

PLUGINS = Path(BINARY).parent / "gstreamer"
I420 = "video/x-raw,format=I420,width=64,height=48,framerate=25/1,colorimetry=bt601"
HDR = [I420.replace("bt601", curve) for curve in ("bt2100-pq", "bt2100-hlg")]
Gst = GstVideo = None


def setUpModule():
    global Gst, GstVideo
    if not (PLUGINS / "libgstmjpegd.so").exists():
        raise unittest.SkipTest("the plugin is not built")
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    os.environ.update(GST_PLUGIN_PATH=str(PLUGINS), GST_REGISTRY=f"{folder.name}/registry")
    try:
        importlib.import_module("gi").require_versions({"Gst": "1.0", "GstVideo": "1.0"})
    except (ImportError, ValueError):
        raise unittest.SkipTest("GStreamer's Python bindings are not installed")
    Gst = importlib.import_module("gi.repository.Gst")
    GstVideo = importlib.import_module("gi.repository.GstVideo")
    Gst.init(None)


class Pipeline:
    """From an appsrc, through `elements`."""

    def __init__(self, test, elements):
        self.pipeline = Gst.parse_launch(f"appsrc name=source format=time ! {elements}")
        test.addCleanup(self.pipeline.set_state, Gst.State.NULL)
        self.pipeline.set_state(Gst.State.PLAYING)

    def __getitem__(self, name):
        return self.pipeline.get_by_name(name)

    def push(self, data, caps=I420, pts=0):
        buffer = data if isinstance(data, Gst.Buffer) else Gst.Buffer.new_wrapped(data)
        buffer.pts, buffer.duration = pts, 40 * Gst.MSECOND
        self["source"].props.caps = Gst.Caps.from_string(caps)
        self["source"].emit("push-buffer", buffer)

    def encode(self, *frame, **more):
        """The JPEG. Its buffer and caps are kept in `sample`."""
        self.push(*frame, **more)
        self.sample = self["out"].emit("try-pull-sample", PATIENCE * Gst.SECOND)
        assert self.sample, self.message()
        buffer = self.sample.get_buffer()
        return buffer.extract_dup(0, buffer.get_size())

    def message(self):
        """The text of the next error or warning, or None at the end."""
        kinds = Gst.MessageType
        message = self.pipeline.get_bus().timed_pop_filtered(
            PATIENCE * Gst.SECOND, kinds.ERROR | kinds.WARNING | kinds.EOS)
        if message.type != kinds.EOS:
            parse = message.parse_error if message.type == kinds.ERROR else message.parse_warning
            return parse()[0].message

    def finish(self):
        self["source"].emit("end-of-stream")
        return self.message()


class Encoder(Test):
    def encoder(self, properties="quality=80"):
        return Pipeline(self, f"mjpegdenc name=encoder {properties} ! appsink name=out sync=false")

    def test_the_colours_follow_the_caps_as_they_change(self):
        pipeline = self.encoder()
        made = [pipeline.encode(draw(pixels, full=full, matrix=matrix),
                                f"video/x-raw,width=64,height=48,framerate=0/1,format={caps}")
                for pixels, full, matrix, caps in [
                    ("i420", False, 601, "I420,colorimetry=bt601"),
                    ("i420", False, 709, "I420,colorimetry=bt709"),
                    ("nv12", True, 601, "NV12,colorimetry=1:4:0:0"),
                    ("yv12", False, 601, "YV12"), ("yuyv", False, 601, "YUY2"),
                    ("i444", False, 601, "Y444"), ("p010", False, 601, "P010_10LE"),
                    ("rgb24", True, 601, "RGB"), ("bgra", True, 601, "BGRx")]]
        self.assertEqual([seen(decode([jpeg])[0]) for jpeg in made], [UPRIGHT] * len(made))

    def test_strides_and_offsets_come_from_the_video_meta(self):
        def padded(plane, width, stride):
            return b"".join(plane[at:at + width].ljust(stride, b"\xff")
                            for at in range(0, len(plane), width))

        y, u, v = FRAMES[0][:3072], FRAMES[0][3072:3840], FRAMES[0][3840:]
        buffer = Gst.Buffer.new_wrapped(
            bytes(10) + padded(y, 64, 100) + padded(v, 32, 50) + padded(u, 32, 40))
        GstVideo.buffer_add_video_meta_full(buffer, 0, GstVideo.VideoFormat.I420, 64, 48, 3,
                                            [10, 6010, 4810, 0], [100, 40, 50, 0])
        self.assertEqual(self.encoder().encode(buffer), jpegs()[0])

    def test_times_stay_and_quality_changes_while_playing(self):
        pipeline = self.encoder()
        self.assertEqual(pipeline.encode(FRAMES[0]), jpegs()[0])
        pipeline["encoder"].props.quality = 30
        self.assertEqual(pipeline.encode(FRAMES[1], pts=12345678), jpegs("--quality=30")[1])
        buffer = pipeline.sample.get_buffer()
        self.assertEqual((buffer.pts, buffer.duration), (12345678, 40 * Gst.MSECOND))

    def test_the_caps_tell_the_jpegs_size_and_aspect(self):
        pipeline = self.encoder('quality=80 options="rotate=90"')
        jpeg = pipeline.encode(FRAMES[0], f"{I420},pixel-aspect-ratio=4/3")
        self.assertEqual([jpeg], encode(FRAMES[0], "--size=64x48", "--pixel-aspect=4/3",
                                        "--rotate=90"))
        self.assertTrue(pipeline.sample.get_caps().is_subset(Gst.Caps.from_string(
            "image/jpeg,width=48,height=64,framerate=25/1,pixel-aspect-ratio=3/4")))

    def test_what_follows_may_name_the_size_that_the_options_give(self):
        pipeline = Pipeline(self, "mjpegdenc options=width=32 ! image/jpeg,width=32 ! "
                                  "appsink name=out sync=false")
        self.assertEqual(jpeg_size(pipeline.encode(FRAMES[0])), (32, 24))

    def test_faults_are_posted_with_their_cure(self):
        for properties, frame, words in [("options=qualty=5", FRAMES[0], "did you mean quality"),
                                         ("options=codec=j2k", FRAMES[0], "only JPEG"),
                                         ("options=format=gray", FRAMES[0], "the caps give"),
                                         ("", FRAMES[0][:100], "caps promise")]:
            pipeline = self.encoder(properties)
            pipeline.push(frame)
            self.assertIn(words, pipeline.message())

    def test_hdr_and_interlacing_are_refused_unless_they_are_wanted(self) -> None:
        for caps, words, key in [
            *((caps, "HDR", "tonemap=off") for caps in HDR),
            (f"{I420},interlace-mode=interleaved", "interlaced", "deinterlace=off"),
        ]:
            pipeline = self.encoder()
            pipeline.push(FRAMES[0], caps)
            self.assertRegex(pipeline.message(), f"{words}.*{key}")
            self.assertEqual(jpeg_size(self.encoder(f"options={key}").encode(FRAMES[0], caps)),
                             (64, 48))

    def test_mixed_video_is_judged_by_each_frame(self) -> None:
        pipeline, caps = self.encoder(), f"{I420},interlace-mode=mixed"
        self.assertEqual(pipeline.encode(FRAMES[0], caps), jpegs()[0])
        fields = Gst.Buffer.new_wrapped(FRAMES[1])
        fields.set_flags(Gst.BufferFlags(GstVideo.VideoBufferFlags.INTERLACED))
        pipeline.push(fields, caps)
        self.assertIn("interlaced", pipeline.message())

    def test_it_has_the_properties_of_jpegenc_and_describes_them(self):
        if not (theirs := Gst.ElementFactory.make("jpegenc")):
            self.skipTest("jpegenc is not installed")
        own = Gst.ElementFactory.make("mjpegdenc")
        described = run("gst-inspect-1.0", "mjpegdenc").stdout.decode()
        for name in {one.name for one in theirs.list_properties()} - {"name", "parent"}:
            self.assertEqual(int(own.get_property(name)), int(theirs.get_property(name)), name)
            self.assertIn(f"  {name}", described)


class Decoder(Test):
    def decoder(self, rest="", properties=""):
        return Pipeline(self, f"mjpegddec {properties} ! {rest} appsink name=out sync=false")

    def test_it_gives_the_planes_of_jpegdec_as_the_pictures_change(self):
        if not Gst.ElementFactory.find("jpegdec"):
            self.skipTest("jpegdec is not installed")
        own, theirs = self.decoder(), Pipeline(self, "jpegdec ! appsink name=out sync=false")
        for number, options in enumerate([(), ("--width=32",), ("--sampling=gray",)]):
            frame = jpegs(*options)[0], "image/jpeg,framerate=25/1", number * Gst.SECOND
            errors = [abs(one - other) for one, other
                      in zip(own.encode(*frame), theirs.encode(*frame), strict=True)]
            self.assertLessEqual(max(errors), 3, options)
            self.assertEqual(own.sample.get_buffer().pts, number * Gst.SECOND)
            self.assertIn("colorimetry=(string)1:", own.sample.get_caps().to_string())

    def test_it_gives_the_format_that_downstream_asks_for(self):
        for sampling in "420", "422", "444":
            [jpeg] = encode(draw(), "--size=64x48", "--format=i420", f"--sampling={sampling}")
            for format in "RGB", "BGRx", "xRGB", "I420", "Y444":
                pipeline = self.decoder(f"video/x-raw,format={format} ! mjpegdenc !")
                self.assertEqual(seen(decode([pipeline.encode(jpeg, "image/jpeg")])[0]), UPRIGHT,
                                 (sampling, format))

    def test_it_finds_the_jpegs_in_a_file(self):
        thumbnail = segment(0xe1, jpegs("--width=16")[0])
        source = self.file("in.mjpg", b"".join(jpeg[:2] + thumbnail + jpeg[2:] + b"\0\0"
                                               for jpeg in jpegs()))
        for size in 7, 1000000:
            frames = run("gst-launch-1.0", "-q", "filesrc", f"location={source}",
                         f"blocksize={size}", "!", "mjpegddec", "!", "fdsink").stdout
            self.assertEqual(len(frames), len(jpegs()) * 64 * 48 * 3 // 2)

    def test_a_damaged_jpeg_is_named_and_the_next_one_is_decoded(self):
        whole = jpegs()[0]
        torn = whole[:-100] + whole[-2:]
        strict = self.decoder(properties="max-errors=0")
        strict.push(torn, "image/jpeg")
        self.assertIn("lost a part", strict.message())
        lenient = self.decoder()
        lenient.push(torn, "image/jpeg")
        lenient.encode(whole, "image/jpeg", Gst.SECOND)
        self.assertEqual(lenient.sample.get_buffer().pts, Gst.SECOND)


class Sink(Test):
    def sink(self, port, properties=""):
        return Pipeline(self, f"mjpegdsink stream=door port={port} sync=false {properties}")

    def test_it_publishes_raw_frames_and_jpegs_as_the_caps_change(self):
        daemon = self.serve("--publish-token", "give")
        pipeline = self.sink(daemon.tcp, 'token=give options="flip=off"')
        # GStreamer pads these rows to 16 bytes.
        odd = (bytes(16 * 4), "video/x-raw,format=RGB,width=5,height=4,framerate=0/1")
        for count, (frame, check) in enumerate([
            ((FRAMES[0],), lambda jpeg: jpeg == jpegs()[0]),
            (odd, lambda jpeg: jpeg_size(jpeg) == (5, 4)),
            ((jpegs("--quality=9")[1], "image/jpeg"), lambda jpeg: jpeg == jpegs("--quality=9")[1]),
        ], 1):
            pipeline.push(*frame, pts=count * Gst.SECOND)
            daemon.await_status("door", frames_in=count)
            snapshot = daemon.ask("/streams/door/snapshot.jpg")
            self.assertTrue(check(snapshot.body), count)
            self.assertEqual(snapshot.headers["X-Pts"], f"{count}000000")
        self.assertIsNone(pipeline.finish())
        self.assertIsNone(daemon.status("door")["error"])

    def test_a_segment_in_bytes_is_no_fault(self) -> None:
        daemon, jpeg = self.serve(), jpegs()[0]
        run("env", "G_DEBUG=fatal-criticals", "gst-launch-1.0", "filesrc", "blocksize=1000000",
            f"location={self.file('one.jpg', jpeg)}", "!", "image/jpeg", "!", "mjpegdsink",
            "stream=door", f"port={daemon.tcp}")
        self.assertEqual(daemon.snapshot("door"), jpeg)

    def test_hdr_is_refused_unless_it_is_wanted(self) -> None:
        daemon = self.serve()
        for caps in HDR:
            pipeline = self.sink(daemon.tcp)
            pipeline.push(FRAMES[0], caps)
            self.assertRegex(pipeline.message(), "HDR.*tonemap=off")
        pipeline = self.sink(daemon.tcp, "options=tonemap=off")
        pipeline.push(FRAMES[0], HDR[0])
        self.assertIsNone(pipeline.finish())
        self.assertEqual(daemon.status("door")["frames_in"], 1)

    def test_interlaced_video_is_deinterlaced_unless_the_options_say_no(self) -> None:
        for properties, expected in [("", jpegs("--deinterlace")[0]),
                                     ("options=deinterlace=off", jpegs()[0])]:
            daemon = self.serve()
            pipeline = self.sink(daemon.tcp, properties)
            pipeline.push(FRAMES[0], f"{I420},interlace-mode=interleaved")
            self.assertIsNone(pipeline.finish())
            self.assertEqual(daemon.snapshot("door"), expected)
        self.assertNotEqual(jpegs("--deinterlace")[0], jpegs()[0])

    def test_refusals_are_posted_in_the_daemons_words(self):
        daemon = self.serve("--publish-token", "give")
        for port, properties, words in [
            (daemon.tcp, "token=wrong reconnect=true", "token"),
            (daemon.tcp, "token=give options=qualty=1", "did you mean quality"),
            (daemon.http, "", "not mjpegd's TCP port"),
            (free_ports(1)[0], "", "is `mjpegd serve` running"),
        ]:
            pipeline = self.sink(port, properties)
            pipeline.push(FRAMES[0])
            self.assertIn(words, pipeline.message())

    def test_a_fault_is_posted_in_a_program_that_has_loaded_other_cpp_first(self):
        program = f"""
import mjpegd, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("videotestsrc ! mjpegdsink host=unix:{self.folder}/absent")
pipeline.set_state(Gst.State.PLAYING)
print(pipeline.get_bus().timed_pop_filtered(2**62, Gst.MessageType.ERROR).parse_error()[0])
pipeline.set_state(Gst.State.NULL)"""
        done = run("env", f"PYTHONPATH={PYTHON_PACKAGE}", sys.executable, "-Bc", program)
        self.assertIn(b"can't publish", done.stdout)

    def test_a_long_silence_before_the_end_is_no_fault(self):
        daemon = self.serve("--idle-timeout", 1)
        pipeline = self.sink(daemon.tcp)
        pipeline.push(FRAMES[0])
        daemon.await_log("nothing came for")
        self.assertIsNone(pipeline.finish())

    def test_pauses_cut_and_lose_no_frame(self):
        daemon = self.serve()
        pipeline = self.sink(daemon.tcp)
        for _ in range(20):
            pipeline.push(bytes(1920 * 1080 * 4),
                          "video/x-raw,format=BGRx,width=1920,height=1080,framerate=25/1")
        for state in [Gst.State.PAUSED, Gst.State.PLAYING] * 20:
            time.sleep(0.002)
            pipeline.pipeline.set_state(state)
        self.assertIsNone(pipeline.finish())
        self.assertEqual(daemon.status("door")["frames_in"], 20)
        self.assertEqual(daemon.log().count("left after"), 1)

    def test_with_reconnect_it_outlives_the_daemon(self):
        [port] = free_ports(1)
        pipeline = self.sink(port, "reconnect=true")
        pipeline.push(FRAMES[0])
        self.assertIn("can't publish", pipeline.message())
        for _ in range(2):
            daemon = Node(self, 0, [], tcp_port=port)
            eventually(lambda: pipeline.push(FRAMES[0]) or daemon.status("door").get("live"))
            daemon.kill()

    def test_tls_and_unix_sockets(self):
        certificate, key = certify(self.folder, "daemon", "IP:127.0.0.1")
        daemon = self.serve("--tls-cert", certificate, "--tls-key", key)
        self.serve_on_sockets()
        for properties, fault in [(f"host=unix:{self.folder}/tcp", None),
                                  (f"tls-ca={certificate}", None), ("tls=true", "certificate")]:
            pipeline = self.sink(daemon.tcp, properties)
            pipeline.push(FRAMES[0])
            said = pipeline.finish()
            self.assertIn(fault, said) if fault else self.assertIsNone(said)
        daemon.await_log("left after frame 1")
