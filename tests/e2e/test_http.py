"""The HTTP routes."""

import http.client
import json
import re
import socket

from harness import (PATIENCE, SIZE, Test, encode, exchange, ffmpeg, needs_ffmpeg,
                     part_numbered, pictures, read_part, split_jpegs, y4m)

FRAMES = pictures(6)


class Routes(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve()

    def producer(self, name="cam", size=SIZE):
        return self.daemon.dial(f"MJPEGD/1 name={name} size={size}\n")[0]

    def test_the_page_and_all_that_it_names_are_served(self):
        page = self.daemon.open("/")
        self.assertIn("text/html", page.getheader("Content-Type"))
        assets = set(re.findall(r'"(assets/[^"]+)"', page.read().decode()))
        self.assertLessEqual({".css", ".js"}, {asset[asset.rindex("."):] for asset in assets})
        for asset in assets:
            self.assertEqual(self.daemon.open(f"/{asset}").status, 200)

    def test_one_connection_serves_many_requests(self):
        answer = exchange(self.daemon.http, b"GET /healthz HTTP/1.1\r\n\r\n"
                          b"HEAD /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
        self.assertEqual((answer.count(b"200 OK"), answer.count(b"ok\n")), (3, 2))

    def test_errors_are_json(self):
        for method, path, body, status, word in [
            ("GET", "/nothing%ff%0d%0a", None, 404, "not_found"),
            ("GET", "/assets/../x", None, 404, "not_found"),
            ("GET", "/streams/none/stream.mjpg", None, 404, "not_found"),
            ("GET", "/" + "a" * 20000, None, 400, "bad_header"),
            ("DELETE", "/healthz", None, 405, "bad_method"),
            ("POST", "/streams/-", y4m(FRAMES), 400, "bad_option"),
            ("POST", "/streams/a?qualty=1", y4m(FRAMES), 400, "bad_option"),
            ("POST", "/streams/a", b"hello", 400, "bad_header"),
            ("POST", "/streams/a", y4m(FRAMES)[:-1], 400, "cut_frame"),
        ]:
            with self.subTest(path=path[:30]):
                response = self.daemon.open(path, method, body)
                error = json.load(response)
                self.assertEqual((response.status, error["error"]), (status, word))
                self.assertTrue(error["message"])
        self.assertEqual(self.daemon.status("a")["frames_in"], 5)

    def test_junk_is_refused(self):
        chunked = b"PUT /streams/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
        for junk in (bytes(9000), b"POST /streams/a HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
                     chunked + b"zz\r\n", chunked + b"1\r\nYUV", chunked + b"9\r\nYUV"):
            self.assertRegex(exchange(self.daemon.http, junk), rb"^HTTP/1.1 400 ")

    def test_every_kind_of_body_publishes(self):
        video, last = y4m(FRAMES), encode(y4m(FRAMES))[-1]
        chunks = (video[at:at + 1001] for at in range(0, len(video), 1001))
        for name, query, method, body in [("sized", "", "POST", video),
                                          ("chunked", "", "PUT", chunks),
                                          ("raw", f"?size={SIZE}", "POST", b"".join(FRAMES))]:
            response = self.daemon.open(f"/streams/{name}{query}", method, body)
            self.assertEqual(json.load(response), {"name": name, "frames": 6})
            self.assertEqual(self.daemon.snapshot(name), last)
        exchange(self.daemon.http, b"POST /streams/endless HTTP/1.0\r\n\r\n" + video)
        self.assertEqual(self.daemon.snapshot("endless"), last)

    def test_a_refusal_comes_in_place_of_continue(self):
        for query, status in (("", b"100"), ("?quality=0", b"400")):
            head = f"POST /streams/a{query} HTTP/1.1\r\nExpect: 100-continue\r\n\r\n"
            self.assertEqual(self.daemon.dial(head, self.daemon.http)[1].read(12)[-3:], status)

    def test_status_tells_what_was_guessed_and_that_nothing_was_encoded(self):
        self.daemon.open("/streams/cam?quality=50", "POST", y4m(FRAMES))
        listing = json.load(self.daemon.open("/streams"))
        self.assertIn("worker", listing["backend"])
        [stream] = listing["streams"]
        self.assertEqual((stream["frames_in"], stream["frames_encoded"]), (6, 0))
        self.assertEqual(stream["guessed"], ["range", "matrix"])
        self.assertEqual((stream["input"]["size"], stream["output"]["quality"]), (SIZE, 50))

    def test_a_frame_that_can_not_be_encoded_is_reported(self):
        self.daemon.open("/streams/cam?max_bytes=10", "POST", y4m(FRAMES))
        response = self.daemon.open("/streams/cam/snapshot.jpg")
        self.assertEqual((response.status, json.load(response)["error"]), (422, "does_not_fit"))
        self.assertTrue(self.daemon.status("cam")["error"])

    def test_viewers_of_two_streams_each_get_their_own_frames(self):
        expected = encode(y4m(FRAMES))
        producers = [self.producer("a"), self.producer("b")]
        viewers = [[self.daemon.watch(name) for _ in range(10)] for name in "ab"]
        self.assertEqual(viewers[0][0].getheader("X-Accel-Buffering"), "no")
        self.assertIsNone(viewers[0][0].getheader("Transfer-Encoding"))
        for index, frame in enumerate(FRAMES):
            producers[index % 2].sendall(frame)
            for viewer in viewers[index % 2]:
                part = part_numbered(viewer, index // 2)
                self.assertEqual(part[0]["Content-Type"], "image/jpeg")
                self.assertEqual(part[1], expected[index])

    def test_a_viewer_stays_through_a_restart_and_a_still_is_repeated(self):
        first, second = encode(y4m(FRAMES[:2]))
        with self.producer() as producer:
            viewer = self.daemon.watch("cam")
            producer.sendall(FRAMES[0])
            self.assertEqual([read_part(viewer)[1], read_part(viewer)[1]], [first, first])
            producer.shutdown(socket.SHUT_WR)
        self.producer().sendall(FRAMES[1])
        self.assertEqual(part_numbered(viewer, 1)[1], second)
        viewer.close()
        self.daemon.await_status("cam", viewers=0)

    def test_a_stalled_viewer_skips_to_the_newest_frame(self):
        producer, frame = self.producer(size="640x480"), pictures(1, 640, 480)[0]
        fast = self.daemon.watch("cam")
        with socket.socket() as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
            stalled.settimeout(PATIENCE)
            stalled.connect(("127.0.0.1", self.daemon.http))
            stalled.sendall(b"GET /streams/cam/stream.mjpg HTTP/1.0\r\n\r\n")
            self.daemon.await_status("cam", viewers=2)
            for sequence in range(20):
                producer.sendall(frame)
                part_numbered(fast, sequence)
            with http.client.HTTPResponse(stalled) as response:
                response.begin()
                seen = [read_part(response)[0]["X-Sequence"]]
                while seen[-1] != "19":
                    seen.append(read_part(response)[0]["X-Sequence"])
        self.assertLessEqual(len(seen), 4)

    @needs_ffmpeg
    def test_ffmpeg_publishes_and_watches(self):
        clip = self.file("clip.y4m", y4m(FRAMES))
        self.start("ffmpeg", "-v", "quiet", "-re", "-stream_loop", 250, "-i", clip, "-f",
                   "yuv4mpegpipe", "-send_expect_100", 1, self.daemon.url("/streams/cam"))
        self.daemon.await_status("cam", live=True)
        seen = split_jpegs(ffmpeg("-analyzeduration", 1, "-i",
                                  self.daemon.url("/streams/cam/stream.mjpg"),
                                  "-frames:v", 12, "-c", "copy", "-f", "mjpeg", "-"))
        self.assertEqual(len(seen), 12)
        self.assertLessEqual(set(seen), set(encode(y4m(FRAMES))))
