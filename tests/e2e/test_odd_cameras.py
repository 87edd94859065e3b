"""Cameras that bend HTTP and RTSP, or are busy, and still give video."""

import base64
import gzip
import itertools
import socket
import struct
import threading
import zlib

from cameras import (MULTIPART, CameraTest, HttpCamera, bare_server, camera_jpegs, moving, paced,
                     part, redirection, rtsp_camera, video, whole_answer)
from harness import PATIENCE, mjpegd, needs_ffmpeg

OK = b"HTTP/1.1 200 OK\r\n"
STILL = OK + b"Content-Type: image/jpeg\r\n"
BUSY = [b"HTTP/1.1 503 Busy\r\n\r\n"]


def packed(coding, body):
    head = b"Content-Encoding: %s\r\nContent-Length: %d\r\n\r\n" % (coding, len(body))
    return STILL + head + body


class OddCameraTest(CameraTest):
    def assert_video(self, cameras, frames=8):
        daemon = self.serve_cameras({name: camera.url for name, camera in cameras.items()})
        for name in cameras:
            with self.subTest(name):
                self.await_frames(daemon, name, frames)
                self.assertIn(daemon.snapshot(name), camera_jpegs())
        self.assertNotIn("retrying", daemon.log())

    def held_open(self, *pieces):
        ended = threading.Event()
        self.addCleanup(ended.set)
        yield from pieces
        ended.wait(PATIENCE)


class Answers(OddCameraTest):
    def test_video_comes_behind_any_head(self):
        dialects = {
            "empty-lines-first": (b"\r\n\n \0" + MULTIPART, part),
            "no-status": (MULTIPART.partition(b"\n")[2], part),
            "no-code": (MULTIPART.replace(b" 200 OK", b" OK"), part),
            "lower-case": (MULTIPART.lower(), part),
            "icy": (b"ICY 200 OK\r\n\r\n", part),
            "no-head": (b"", part),
            "no-head-or-boundary": (b"", lambda jpeg: part(jpeg)[9:]),
            "nothing-but-jpegs": (b"", bytes),
            "no-blank-line": (OK + b"Server: a\r\n", bytes),
            "false-chunks": (OK + b"Transfer-Encoding: chunked\r\n\r\n", part),
            "gzip-for-each": (OK + b"Content-Encoding: gzip\r\n\r\n",
                              lambda jpeg: gzip.compress(part(jpeg))),
        }
        packer = zlib.compressobj(wbits=31)
        dialects["gzip"] = (OK + b"Content-Encoding: gzip\r\n\r\n", lambda jpeg: (
            packer.compress(part(jpeg)) + packer.flush(zlib.Z_SYNC_FLUSH)))
        cameras = {name: HttpCamera(self, video(camera_jpegs() * 500, 50, *dialect))
                   for name, dialect in dialects.items()}
        self.assert_video(cameras)
        self.assertEqual({len(camera.targets) for camera in cameras.values()}, {1})

    def test_a_compressed_still_is_unpacked_whatever_it_is_called(self):
        jpeg = camera_jpegs()[0]
        answers = {"gzip": packed(b"gzip", gzip.compress(jpeg)),
                   "padded": packed(b"X-GZIP", gzip.compress(jpeg) + b"\r\n"),
                   "zlib": packed(b"deflate", zlib.compress(jpeg)),
                   "bare": packed(b"deflate", zlib.compress(jpeg)[2:-4]),
                   "plain": packed(b"gzip", jpeg)}
        self.assert_video({name: HttpCamera(self, lambda *_, answer=answer: [answer])
                           for name, answer in answers.items()})

    def test_bad_compression_is_named_and_a_flood_meets_a_limit(self):
        whole = gzip.compress(camera_jpegs()[0])
        for body, cause in ((whole[:100], "compressed answer is cut short"),
                            (whole[:10] + b"\xff" * 99, "compressed answer is damaged"),
                            (gzip.compress(bytes(80 << 20), 1), "there is no JPEG in")):
            camera = HttpCamera(self, lambda *_: [packed(b"gzip", body)])
            self.assertIn(cause, mjpegd("encode", camera.url, "-", status=1).stderr)

    def test_a_still_on_a_connection_that_stays_open_is_polled(self):
        heads = {"typed": STILL, "untyped": OK, "too-long": STILL + b"Content-Length: 99999\r\n"}
        self.assert_video({name: HttpCamera(self, lambda *_, head=head: self.held_open(
            head + b"\r\n" + camera_jpegs()[0] + b"\r\n")) for name, head in heads.items()}, 30)

    def test_a_still_that_ends_in_a_reset_is_polled(self):
        def talk(peer):
            peer.recv(4096)
            peer.sendall(STILL + b"\r\n" + camera_jpegs()[0])
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

        url = f"http://127.0.0.1:{bare_server(self, talk)}"
        daemon = self.serve_cameras({"cam": url})
        self.await_frames(daemon, "cam", 8)
        self.assertNotIn("retrying", daemon.log())

    def test_a_slow_stream_of_parts_is_not_taken_for_a_still(self):
        camera = HttpCamera(self, lambda *_: itertools.chain(
            [STILL + b"\r\n"], paced([part(camera_jpegs()[0])], 1)))
        self.assert_video({"cam": camera}, 3)
        self.assertEqual(len(camera.targets), 1)


class Polls(OddCameraTest):
    def test_a_poll_that_gives_no_picture_is_tried_again(self):
        def camera(refusal, turns=(3, 5, 6, 7)):
            asked = itertools.count(1)
            return HttpCamera(self, lambda *_: (
                refusal() if next(asked) in turns else whole_answer(camera_jpegs()[0])))

        self.assert_video({
            "busy": camera(lambda: BUSY), "hangs-up": camera(list),
            "hangs": camera(self.held_open, (3, 5)),
            "empty": camera(lambda: whole_answer(b"")),
            "stalls": camera(lambda: self.held_open(STILL + b"\r\n", camera_jpegs()[0][:900]), [3]),
            "page": camera(lambda: whole_answer(b"<html>Busy</html>", "text/html"))})

    def test_a_camera_that_keeps_refusing_is_down_and_is_not_flooded(self):
        answers = itertools.chain([whole_answer(camera_jpegs()[0])], itertools.repeat(BUSY))
        camera = HttpCamera(self, lambda *_: next(answers))
        daemon = self.serve_cameras({"cam": camera.url})
        self.assertIn("it answers 503", self.await_error(daemon, "cam"))
        self.assertIn(len(camera.targets), range(3, 30))


class Sessions(OddCameraTest):
    def test_a_password_needs_no_user(self):
        login = "Basic " + base64.b64encode(b":s3cret").decode()
        camera = HttpCamera(self, lambda _, headers: (
            video(camera_jpegs())() if headers["Authorization"] == login
            else [b"HTTP/1.1 401 Unauthorized\r\n\r\n"]))
        camera.url = camera.url.replace("://", "://:s3cret@")
        self.assert_video({"cam": camera})

    def test_polls_keep_one_session(self):
        camera = HttpCamera(self, lambda _, headers: [
            STILL + (b"" if headers["Cookie"] else b"Set-Cookie: id=1\r\n") + b"\r\n" +
            camera_jpegs()[0]])
        self.assert_video({"cam": camera})
        self.assertEqual([headers["Cookie"] for headers in camera.headers[:8]],
                         [None] + ["id=1"] * 7)

    def test_a_cookie_goes_to_any_port_of_its_host_and_no_further(self):
        cookies = b"".join(b"Set-Cookie: %s\r\n" % text for text in (
            b"id = 1; Path=/", b"tls=1; Secure", b"old=1", b"old=; Max-Age=0"))
        for host, cookie in (("127.0.0.1", "id=1"), ("localhost", None)):
            other = HttpCamera(self, lambda *_: whole_answer(camera_jpegs()[0]))
            [moved] = redirection(f"http://{host}:{other.port}/")
            camera = HttpCamera(self, lambda *_: [moved[:-2] + cookies + b"\r\n"])
            mjpegd("encode", camera.login_url, "-")
            self.assertEqual([(headers["Cookie"], headers["Authorization"])
                              for headers in other.headers], [(cookie, None)])


class Rtsp(CameraTest):
    @needs_ffmpeg
    def test_udp_follows_any_failure_of_tcp(self):
        tcp = "RTP/AVP/TCP;interleaved=0-1"
        refusals = {"unsupported": ("461 Unsupported Transport", tcp),
                    "unacceptable": ("406 Not Acceptable", tcp),
                    "other-transport": ("200 OK", "RTP/AVP;unicast;interleaved=0-1"),
                    "no-packets": ("200 OK", tcp)}
        clip = moving(3, "-f", "mpegts", "-")
        daemon = self.serve_cameras({
            name: f"rtsp://127.0.0.1:{bare_server(self, rtsp_camera(clip, refusal))}/"
            for name, refusal in refusals.items()})
        for name in refusals:
            with self.subTest(name):
                self.await_frames(daemon, name, 5)

    def test_a_password_that_cuts_its_url_short_is_named_and_not_shown(self):
        for scheme, password in itertools.product(("rtsp", "rtmp", "http"),
                                                  ("ses#ame", "1#ame", "ses/ame", "ses?ame")):
            # The user's name is an address, so that a wrong reading would stay on this machine.
            url = f"{scheme}://127.0.0.1:{password}@127.0.0.1:1/"
            error = mjpegd("encode", url, "-", status=1).stderr
            self.assertIn("%23", error)
            self.assertNotIn("ame", error)
