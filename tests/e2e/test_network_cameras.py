"""Cameras on the network, as they really answer."""

import base64
import hashlib
import itertools
import os
import queue
import socket
import statistics
import time
import urllib.request

from cameras import (MULTIPART, CameraTest, HttpCamera, camera_jpegs, moving, paced, part, video,
                     whole_answer, with_exif)
from harness import PATIENCE, encode, eventually, jpeg_size, mjpegd, needs_ffmpeg, read_part
from nodes import free_ports
from test_outputs import Recording

OK = b"HTTP/1.1 200 OK\r\n"


class Dialects(CameraTest):
    def test_jpegs_are_found_whatever_wraps_them(self):
        thumbnail = camera_jpegs(width=8, height=8)[0]
        dialects = {
            "no-part-type": (MULTIPART, lambda jpeg: b"--frame\r\n\r\n" + jpeg + b"\r\n"),
            "odd-type": (MULTIPART, lambda jpeg: part(jpeg).replace(b"image/jpeg", b"text/plain")),
            "doubled-boundary": (MULTIPART + b"--frame\r\n", part),
            "no-first-boundary": (MULTIPART, lambda jpeg: part(jpeg)[9:] + b"--frame\r\n"),
            "wrong-length": (MULTIPART, lambda jpeg: part(jpeg).replace(b"gth: ", b"gth: 9")),
            "line-feeds": (MULTIPART.replace(b"\r", b""), lambda jpeg: b"--x\n\n" + jpeg),
            "bare": (OK + b"\r\n", bytes),
            "called-a-page": (OK + b"Content-Type: text/html\r\n\r\n", part),
            "endless-length": (OK + b"Content-Length: 2147483647\r\n\r\n", part),
            "chunked": (OK + b"Transfer-Encoding: chunked\r\n\r\n",
                        lambda jpeg: b"%x\r\n%s\r\n" % (len(jpeg), jpeg)),
            "joined-midway": (OK + b"\r\n" + camera_jpegs()[0][900:], bytes),
            "thumbnails": (MULTIPART, lambda jpeg: part(with_exif(jpeg, 1, thumbnail))),
        }
        cameras = {name: HttpCamera(self, video(camera_jpegs(), 50, *dialect))
                   for name, dialect in dialects.items()}
        daemon = self.serve_cameras({name: camera.url for name, camera in cameras.items()})
        for name, camera in cameras.items():
            with self.subTest(name):
                self.await_frames(daemon, name, 8)
                self.assertIn(daemon.snapshot(name), camera_jpegs())
                self.assertEqual(daemon.status(name)["frames_dropped"], 0)
                self.assertEqual(len(camera.targets), 1)

    def test_a_jpeg_does_not_wait_for_the_next(self):
        pieces = queue.Queue()
        self.addCleanup(pieces.put, None)
        pieces.put(OK + b"Content-Type: video/x-motion-jpeg\r\n\r\n")
        camera = HttpCamera(self, lambda *_: iter(pieces.get, None))
        daemon = self.serve_cameras({"cam": camera.url})
        for count, jpeg in enumerate(camera_jpegs(), 1):
            pieces.put(jpeg)
            daemon.await_status("cam", frames_in=count, live=True)
            self.assertEqual(daemon.snapshot("cam"), jpeg)

    @needs_ffmpeg
    def test_any_url_that_gives_one_picture_is_polled(self):
        png = moving(0.1, "-c:v", "png", "-f", "image2pipe", "-")
        answers = {"/cgi?now": whole_answer(camera_jpegs()[0]),
                   "/unsized": [OK + b"\r\n" + camera_jpegs()[0]],
                   "/png": whole_answer(png, "image/png")}
        camera = HttpCamera(self, lambda target, _: answers[target])
        daemon = self.serve_cameras({f"c{n}": camera.url + path for n, path in enumerate(answers)})
        for name in ("c0", "c1", "c2"):
            self.await_frames(daemon, name, 10)
        self.assertNotIn("retrying", daemon.log())

    @needs_ffmpeg
    def test_a_jpeg_that_only_ffmpeg_decodes_is_taken_from_a_url_and_a_pipe(self):
        lossless = moving(0.1, "-c:v", "ljpeg", "-pix_fmt", "bgr24", "-f", "image2pipe", "-")
        camera = HttpCamera(self, lambda *_: whole_answer(lossless))
        daemon = self.serve_cameras({"cam": camera.url})
        self.await_frames(daemon, "cam", 3)
        self.assertEqual(daemon.snapshot("cam"), encode(lossless)[0])

    def test_a_redirection_is_followed_and_a_circle_or_a_page_is_named(self):
        def answer(target, _):
            if target == "/video":
                return video(camera_jpegs())()
            if target == "/page":
                return whole_answer(b"<html><body>A camera</body></html>", "text/html")
            return [b"HTTP/1.1 302 Found\r\nLocation: %s\r\n\r\n" %
                    (b"video" if target == "/moved" else b"/circle")]

        url = HttpCamera(self, answer).url
        daemon = self.serve_cameras({name: f"{url}/{name}" for name in ("moved", "circle", "page")})
        self.await_frames(daemon, "moved", 2)
        self.assertIn("circle", self.await_error(daemon, "circle").split(": ", 1)[1])
        self.assertIn("web page", self.await_error(daemon, "page"))


class Logins(CameraTest):
    def guarded(self, algorithm):
        def digest(*parts):
            name = algorithm.lower().replace("-", "")
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        def accepts(target, given):
            if algorithm == "Basic":
                return given == "Basic " + base64.b64encode(b"me:p@ss").decode()
            told = urllib.request.parse_keqv_list(urllib.request.parse_http_list(given[7:]))
            return told and told["response"] == digest(
                digest("me", "a, b", "p@ss"), "n0", told["nc"], told["cnonce"], "auth",
                digest("GET", target))

        challenge = ('Basic realm="a"' if algorithm == "Basic" else
                     f'Digest realm="a, b", nonce="n0", qop="auth", algorithm={algorithm}')
        refusal = f"HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: {challenge}\r\n\r\n".encode()
        return HttpCamera(self, lambda target, headers: (
            video(camera_jpegs())() if accepts(target, headers.get("Authorization", ""))
            else [refusal]))

    def test_basic_and_digest_work_and_a_wrong_or_missing_login_is_named(self):
        for algorithm in ("Basic", "MD5", "SHA-256"):
            with self.subTest(algorithm):
                place = f"127.0.0.1:{self.guarded(algorithm).port}/video?size=2"
                daemon = self.serve_cameras({"right": f"http://me:p%40ss@{place}",
                                             "wrong": f"http://me:guess@{place}",
                                             "none": f"http://{place}"})
                self.await_frames(daemon, "right", 2)
                self.assertIn("check the user and the password", self.await_error(daemon, "wrong"))
                self.assertIn("wants a login", self.await_error(daemon, "none"))
                self.assertNotIn("guess@", daemon.log())


@needs_ffmpeg
class Time(CameraTest):
    def test_bitrate_and_a_recording_go_by_when_frames_arrive(self):
        jpegs = encode(moving(1, "-f", "yuv4mpegpipe", "-", size="320x240"), "--quality", 95)
        daemon = self.serve_cameras({"cam": HttpCamera(self, video(jpegs, rate=10)).url},
                                    "--bitrate", "400k", "--output", f"cam={self.folder}/cam.avi")
        self.await_frames(daemon, "cam", 18)
        viewer = daemon.watch("cam")
        parts = [read_part(viewer) for _ in range(20)]
        # At a supposed 25 a second, a frame would have 2000 bytes, and the recording be short.
        self.assertAlmostEqual(statistics.median(len(jpeg) for _, jpeg in parts), 5000, delta=1000)
        daemon.stop()
        times = Recording(next(self.folder.glob("cam-*.avi"))).times
        self.assertAlmostEqual((times[-1] - times[0]) / (len(times) - 1), 0.1, delta=0.03)

    def test_live_video_starts_at_once_and_a_backlog_is_not_played_out(self):
        for container in ("flv", "mpegts"):
            with self.subTest(container):
                # Played in real time, this would outlast the tests' patience.
                backlog = moving(2 * PATIENCE, "-c:v", "libx264", "-preset", "ultrafast", "-tune",
                                 "zerolatency", "-g", 20, "-f", container, "-", size="32x32")
                pieces = queue.Queue()
                self.addCleanup(pieces.put, None)
                pieces.put(OK + b"\r\n" + backlog[:8000])
                camera = HttpCamera(self, lambda *_: iter(pieces.get, None))
                daemon = self.serve_cameras({"cam": camera.url})
                self.await_frames(daemon, "cam", 1)
                pieces.put(backlog[8000:])
                self.await_frames(daemon, "cam", 20 * PATIENCE - 3)
                self.assertEqual(len(camera.targets), 1)

    def test_an_unwatched_camera_gives_its_newest_picture_when_asked(self):
        clip = moving(3.5, "-c:v", "libx264", "-tune", "zerolatency", "-g", 20, "-flvflags",
                      "no_duration_filesize", "-f", "flv", "-")
        camera = HttpCamera(self, lambda *_: itertools.chain([OK + b"\r\n" + clip], paced([b""])))
        daemon = self.serve_cameras({"cam": camera.url})
        daemon.await_status("cam", frames_in=35, frames_encoded=0)
        self.assertEqual(daemon.snapshot("cam"), encode(clip)[-1])

    def test_an_unwatched_camera_is_seen_to_change_its_size(self):
        clip = b"".join(moving(3, "-c:v", "libx264", "-g", 10, "-f", "h264", "-", size=size)
                        for size in ("64x48", "160x120"))
        camera = HttpCamera(self, lambda *_: itertools.chain([OK + b"\r\n" + clip], paced([b""])))
        daemon = self.serve_cameras({"cam": camera.url})
        eventually(lambda: (daemon.status("cam")["input"] or {}).get("size") == "160x120")

    def test_a_file_on_a_plain_web_server_plays_in_real_time(self):
        clip = moving(60, "-f", "mpegts", "-", size="32x32")
        answers = {"sized": whole_answer(clip, "video/mp2t"), "unsized": [OK + b"\r\n" + clip]}
        camera = HttpCamera(self, lambda target, _: answers[target[1:]])
        start = time.monotonic()
        daemon = self.serve_cameras({name: f"{camera.url}/{name}" for name in answers})
        for name, rushed in (("sized", 0), ("unsized", 600)):
            self.await_frames(daemon, name, rushed + 15)
            played = daemon.status(name)["frames_in"] - rushed
            self.assertLess(played, 5 + 11 * (time.monotonic() - start))
        self.assertNotIn("retrying", daemon.log())

    def test_send_measures_a_rate_that_is_not_stated(self):
        clip = moving(3, "-c:v", "libx264", "-f", "mpegts", "-")
        daemon = self.serve()
        url = HttpCamera(self, lambda *_: [OK + b"\r\n" + clip]).url
        mjpegd("send", url, "--to", f"127.0.0.1:{daemon.tcp}", "--name", "cam")
        self.assertEqual(daemon.await_status("cam", frames_in=30)["input"]["rate"], "10")


class Failures(CameraTest):
    def test_a_camera_that_is_down_from_the_start_gives_a_card(self):
        urls = dict.fromkeys(("plain", "sized"), f"http://127.0.0.1:{free_ports(1)[0]}/")
        daemon = self.serve_cameras(urls, "--set", "sized.size=320x180")
        for name, size in (("plain", (640, 480)), ("sized", (320, 180))):
            headers, card = read_part(daemon.watch(name))
            self.assertEqual(("X-No-Signal" in headers, jpeg_size(card)), (True, size))
            self.assertIn("refused", self.await_error(daemon, name))
        self.assertEqual(daemon.ask("/streams/plain/snapshot.jpg").status, 503)

    def test_silence_chatter_and_a_stalled_pipe_are_called_that(self):
        os.mkfifo(self.folder / "pipe")
        self.addCleanup(os.close, os.open(self.folder / "pipe", os.O_RDWR))
        chatty = HttpCamera(self, lambda *_: itertools.chain(
            [MULTIPART + part(camera_jpegs()[0])], paced([part(b"still here")])))
        with socket.create_server(("127.0.0.1", 0)) as silent:
            daemon = self.serve_cameras({"rtsp": f"rtsp://127.0.0.1:{silent.getsockname()[1]}/",
                                         "pipe": self.folder / "pipe", "chatty": chatty.url})
            for name in ("rtsp", "pipe"):
                self.assertIn("no picture", self.await_error(daemon, name))
            daemon.await_log("chatty: .*no picture came in 10 s")
            daemon.await_status("chatty", frames_in=2)

    def test_only_a_stale_snapshot_has_an_age(self):
        daemon = self.serve()
        connection, _ = daemon.dial("MJPEGD/1 name=cam rate=1/60\n")
        connection.sendall(camera_jpegs()[0])
        daemon.await_status("cam", live=True)
        self.assertIsNone(daemon.ask("/streams/cam/snapshot.jpg").headers["Age"])
        connection.shutdown(socket.SHUT_WR)
        time.sleep(1)
        daemon.await_status("cam", live=False)
        stale = daemon.ask("/streams/cam/snapshot.jpg")
        self.assertEqual(stale.body, camera_jpegs()[0])
        self.assertIn(int(stale.headers["Age"]), range(1, PATIENCE))

    def test_controls_need_a_v4l2_camera(self):
        daemon = self.serve("--demo", "--source", "cam=/dev/video250", "--control", "cam.hue=1")
        self.assertIn("plug the camera in", self.await_error(daemon, "cam"))
        self.assertEqual(daemon.refusal("/streams/demo/controls"), (404, "not_found"))
        self.assertEqual(daemon.refusal("/streams/cam/controls"), (503, "unavailable"))
        refused = mjpegd("serve", "--http", 0, "--tcp", 0, "--demo", "--control", "demo.hue=1",
                         status=1)
        self.assertIn("no V4L2 camera", refused.stderr)
