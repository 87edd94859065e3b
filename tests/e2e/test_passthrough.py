"""JPEGs that come in go out as they came, unless something bears on their picture."""

import json
import select
import socket
import subprocess

from cameras import HttpCamera, camera_jpegs, part, video, with_exif, without_tables
from harness import (SIZE, Test, encode, eventually, exchange, ffmpeg, jpeg_size, mjpegd,
                     needs_ffmpeg, pictures, read_frame, read_part, split_jpegs)
from nodes import ClusterTest
from quadrants import UPRIGHT, decode, draw, seen
from test_outputs import Recording, digests, free_rtp_port


def snapshot_of(daemon, query):
    return daemon.fetch(f"/streams/cam/snapshot.jpg?{query}")


class Passthrough(Test):
    def serve_camera(self, jpegs, *options):
        daemon = self.serve("--source", f"cam={HttpCamera(self, video(jpegs)).url}", *options)
        daemon.await_status("cam", live=True)
        return daemon

    def test_viewers_get_the_cameras_bytes_and_nothing_is_encoded(self):
        daemon = self.serve_camera(camera_jpegs())
        viewer = daemon.watch("cam")
        for _ in range(8):
            self.assertIn(read_part(viewer)[1], camera_jpegs())
        self.assertIn(snapshot_of(daemon, "fps=5"), camera_jpegs())
        status = daemon.await_status("cam", passthrough=True, frames_encoded=0)
        self.assertEqual((status["input"]["format"], status["input"]["size"]), ("mjpeg", SIZE))
        self.assertGreater(daemon.metrics()['mjpegd_frames_passed_total{stream="cam"}'], 6)

    def test_no_key_that_bears_on_the_picture_is_skipped(self):
        daemon = self.serve_camera(camera_jpegs(), "--max-renditions", 32)
        for key in ("quality=80", "coding=standard", "sampling=source", "restart=0", "bitrate=1M",
                    "max_bytes=1M", "crop=32x32+0+0", "width=32", "height=24", "rotate=180",
                    "flip=h", "clock", "passthrough=off"):
            self.assertNotIn(snapshot_of(daemon, key), camera_jpegs(), key)
        for key, value, back in (("quality", 80, "auto"), ("denoise", 8, None),
                                 ("stabilize", True, False), ("deinterlace", True, False)):
            daemon.fetch("/streams/cam", "PATCH", json.dumps({key: value}))
            self.assertFalse(daemon.status("cam")["passthrough"], key)
            eventually(lambda: snapshot_of(daemon, "max_delay=0") not in camera_jpegs())
            daemon.fetch("/streams/cam", "PATCH", json.dumps({key: back}))
            eventually(lambda: snapshot_of(daemon, "max_delay=0") in camera_jpegs())

    def test_a_viewer_can_take_the_streams_keys_back(self):
        daemon = self.serve_camera(camera_jpegs(), "--quality", 30, "--restart", 2)
        self.assertIn(snapshot_of(daemon, "quality=auto&restart=auto"), camera_jpegs())
        self.assertEqual(daemon.status("cam")["renditions"][1]["output"],
                         {"quality": "auto", "restart": "auto"})

    def test_stray_bytes_in_a_header_are_removed(self):
        jpeg = camera_jpegs()[0]
        daemon = self.serve_camera([jpeg.replace(b"\xff\xc0", b"\r\n\xff\xc0", 1)])
        self.assertEqual(daemon.snapshot("cam"), jpeg)

    @needs_ffmpeg
    def test_a_thumbnail_has_the_right_size_and_colours_at_any_shrinking(self):
        for pixels in ("i420", "i422", "i444"):
            frame = draw(pixels, 330, 250, full=True)
            daemon = self.serve_camera(
                encode(frame, "--size", "330x250", "--format", pixels, "--range", "full"))
            for width in (330, 200, 165, 80, 40):
                thumbnail = snapshot_of(daemon, f"width={width}&quality=100")
                self.assertEqual(jpeg_size(thumbnail)[0], width)
                self.assertEqual(seen(decode([thumbnail])[0], inset=8), UPRIGHT, (pixels, width))

    @needs_ffmpeg
    def test_a_usb_cameras_jpegs_are_made_whole(self):
        jpeg = camera_jpegs()[0]
        sent = with_exif(without_tables(jpeg), 1, camera_jpegs(width=8, height=8)[0]) + bytes(99)
        passed = self.serve_camera([sent]).snapshot("cam")
        self.assertEqual(without_tables(passed), without_tables(jpeg))
        self.assertIn(b"\xff\xc4", passed)
        self.assertEqual(decode([passed]), decode([jpeg]))

    def test_cut_jpegs_are_dropped_and_counted(self):
        whole, other = camera_jpegs()[:2]
        daemon = self.serve()
        daemon.fetch("/streams/cam", "PUT", whole + other[:-200] + whole + other[:30] + whole)
        daemon.await_status("cam", frames_in=5, frames_dropped=2)
        self.assertEqual(daemon.snapshot("cam"), whole)
        daemon.await_log("cut short")
        refused = daemon.ask("/encode", "POST", whole + other[:-200] + whole)
        self.assertEqual((refused.status, json.loads(refused.body)["error"]), (400, "bad_frame"))

    def test_a_jpeg_that_exif_turns_is_encoded_upright(self):
        daemon = self.serve_camera([with_exif(camera_jpegs()[0], 6)])
        self.assertEqual(jpeg_size(daemon.snapshot("cam")), (48, 64))
        self.assertFalse(daemon.status("cam")["passthrough"])

    def test_a_progressive_jpeg_is_encoded_as_baseline(self):
        try:
            import cv2
            import numpy
        except ImportError:
            self.skipTest("OpenCV is not installed")
        picture = numpy.frombuffer(draw("rgb24"), numpy.uint8).reshape(48, 64, 3)[..., ::-1]
        progressive = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
        served = self.serve_camera([progressive]).snapshot("cam")
        self.assertEqual(jpeg_size(served), (64, 48))
        self.assertEqual(seen(decode([served])[0]), UPRIGHT)

    def test_jpegs_can_be_published_on_every_way_in(self):
        jpegs = camera_jpegs()
        daemon = self.serve("--listen", "own=0")
        for index, body in enumerate((b"".join(jpegs), b"".join(map(part, jpegs))), 1):
            daemon.fetch("/streams/put", "PUT", body)
            daemon.fetch("/streams/sized?size=64x48&format=mjpeg", "POST", body)
            exchange(daemon.tcp, b"MJPEGD/1 name=hello\n" + body)
            exchange(daemon.own_port("own"), body)
            for name in ("put", "sized", "hello", "own"):
                daemon.await_status(name, frames_in=4 * index, passthrough=True)
                self.assertEqual(daemon.snapshot(name), jpegs[-1])
            self.assertEqual(split_jpegs(daemon.fetch("/encode", "POST", body)), jpegs)
        connection, reply = daemon.dial("MJPEGD/1 reply=frames\n")
        connection.sendall(jpegs[0])
        reply.readline()
        fields, returned = read_frame(reply)
        self.assertEqual((fields["quality"], returned), ("0", jpegs[0]))

    def test_raw_frames_that_start_as_a_jpeg_stay_raw(self):
        frame = b"\xff\xd8\xff" + pictures(1)[0][3:]
        self.assertEqual(jpeg_size(encode(frame, "--size", SIZE)[0]), (64, 48))

    def test_encode_and_send_pass_only_if_asked(self):
        jpegs = camera_jpegs()
        send = ("send", "-", "--to", f"127.0.0.1:{self.serve().tcp}")
        for command in (("encode", "-", "-"), send):
            passed = mjpegd(*command, "--passthrough", data=b"".join(jpegs)).stdout
            self.assertEqual(split_jpegs(passed), jpegs)
            encoded = split_jpegs(mjpegd(*command, data=b"".join(jpegs)).stdout)
            self.assertEqual((len(encoded), set(encoded) & set(jpegs)), (4, set()))

    @needs_ffmpeg
    def test_a_recording_holds_the_cameras_bytes(self):
        daemon = self.serve_camera(camera_jpegs(), "--output", f"cam={self.folder}/cam.mkv")
        eventually(lambda: daemon.status("cam")["outputs"][0]["frames_written"] > 8)
        daemon.stop()
        recording = Recording(next(self.folder.glob("cam-*.mkv")))
        self.assertEqual(set(recording.digests), set(digests(camera_jpegs())))

    def test_rtp_gets_an_encoding_only_of_what_it_cannot_carry(self):
        for options in ((), ("--restart", 2), ("--coding", "compact"), ("--sampling", 444)):
            with self.subTest(options), socket.socket(type=socket.SOCK_DGRAM) as receiver:
                receiver.bind(("127.0.0.1", eventually(free_rtp_port)))
                jpegs = camera_jpegs(*options)
                url = f"rtp://127.0.0.1:{receiver.getsockname()[1]}"
                daemon = self.serve_camera(jpegs, "--output", f"cam={url}")
                eventually(lambda: select.select([receiver], [], [], 0)[0])
                self.assertIn(daemon.snapshot("cam"), jpegs)
                status = daemon.status("cam")
                self.assertEqual(status["frames_encoded"] > 0, bool(options))
                self.assertIsNone(status["outputs"][0]["error"])
                daemon.stop()

    @needs_ffmpeg
    def test_jpegs_in_a_container_pass_too(self):
        clip = self.folder / "clip.avi"
        ffmpeg("-f", "mjpeg", "-i", "-", "-c", "copy", clip, data=b"".join(camera_jpegs()))
        daemon = self.serve("--source", f"cam={clip}")
        daemon.await_status("cam", passthrough=True)
        self.assertIn(daemon.snapshot("cam"), camera_jpegs())

    @needs_ffmpeg
    def test_ffmpeg_can_publish_a_cameras_jpegs(self):
        daemon = self.serve()
        clip = self.file("clip.mjpeg", b"".join(camera_jpegs()))
        self.start("ffmpeg", "-v", "error", "-i", clip, "-c:v", "copy", "-f", "mjpeg",
                   "-send_expect_100", 1, daemon.url("/streams/cam"), stdout=subprocess.DEVNULL)
        daemon.await_status("cam", frames_in=4, passthrough=True)


class Relayed(ClusterTest):
    def test_another_node_serves_the_same_bytes(self):
        owner, other = self.cluster(2)
        jpeg = camera_jpegs()[0]
        owner.dial("MJPEGD/1 name=cam\n")[0].sendall(jpeg)
        other.await_status("cam", frames_in=1, passthrough=True)
        self.assertEqual(read_part(other.watch("cam"))[1], jpeg)
