"""Several calls of POST /encode on one connection."""

import contextlib
import http.client
import io
import signal

from harness import (PATIENCE, SIZE, Test, encode, eventually, exchange, jpeg_size, pictures,
                     read_head, y4m)

FRAMES = pictures(4)
RAW = f"/encode?size={SIZE}"


def request(path, body, headers="", version="1.1"):
    head = f"POST {path} HTTP/{version}\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def chunked(body, trailers=""):
    head = f"POST {RAW} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n"
    return head.encode() + body + f"\r\n0\r\n{trailers}\r\n".encode()


def read_answer(reader):
    status, headers = read_head(reader)
    if headers["Transfer-Encoding"] != "chunked":
        return status, headers, reader.read(int(headers["Content-Length"] or 0))
    body = b""
    while size := int(reader.readline(), 16):
        body += reader.read(size + 2)[:-2]
    assert reader.readline() == b"\r\n"
    return status, headers, body


class Calls(Test):
    def caller(self, daemon):
        """A function that makes calls on one connection, which must stay open."""
        connection = http.client.HTTPConnection("127.0.0.1", daemon.http, timeout=PATIENCE)
        self.enterContext(contextlib.closing(connection))

        def call(path, body):
            connection.request("POST", path, body)
            answer = connection.getresponse()
            answer.body = answer.read()
            self.assertEqual((answer.status, answer.will_close), (200, False), answer.body[:300])
            return answer

        return call

    def pipelined(self, daemon, *requests):
        data = exchange(daemon.http, b"".join(requests))
        reader = io.BytesIO(data)
        answers = []
        while reader.tell() < len(data):
            answers.append(read_answer(reader))
        return answers

    def test_no_call_depends_on_those_before_it(self):
        daemon = self.serve("--mask", "16x16+0+0")
        call = self.caller(daemon)
        calm = [bytes(100 + value % 8 for value in frame) for frame in FRAMES]
        calls = [(f"{RAW}&{keys}", frame)
                 for keys in ("", "denoise=8&denoiser=temporal", "stabilize", "bitrate=300k",
                              "max_bytes=1500", "width=32", "codec=j2k", "quality=30")
                 for frame in (calm[0], calm[1], calm[1], FRAMES[2], FRAMES[3])]
        calls += [("/encode?size=128x96", pictures(1, 128, 96)[0]), ("/encode", y4m(FRAMES)),
                  ("/encode", y4m(pictures(1, 32, 32), "W32 H32")), (RAW, FRAMES[0]),
                  ("/encode", encode(y4m(FRAMES))[0]), ("/encode", y4m(FRAMES[:1]))]
        for path, body in calls:
            self.assertEqual(call(path, body).body, daemon.fetch(path, "POST", body), path)

    def test_headers_give_the_size_and_the_quality_that_was_reached(self):
        call = self.caller(self.serve())
        for body in FRAMES[0], iter(FRAMES):
            answer = call(f"{RAW}&width=32&quality=55", body)
            told = [int(answer.headers[f"X-{name}"]) for name in ("Width", "Height", "Quality")]
            self.assertEqual(told, [*jpeg_size(answer.body), 55])
        capped = call(f"{RAW}&max_bytes=1500", FRAMES[0])
        reached = int(capped.headers["X-Quality"])
        lower, higher = (len(call(f"{RAW}&quality={reached + step}", FRAMES[0]).body)
                         for step in (-1, 1))
        self.assertTrue(lower <= len(capped.body) <= higher, (lower, len(capped.body), higher))
        passed = call("/encode", capped.body).headers
        self.assertEqual((passed["X-Width"], passed["X-Quality"]), ("64", None))

    def test_pipelined_requests_of_every_kind_are_answered_in_order(self):
        daemon = self.serve()
        jpegs = [daemon.fetch(RAW, "POST", frame) for frame in FRAMES]
        answers = self.pipelined(
            daemon, request(RAW, FRAMES[0]), chunked(FRAMES[1]), chunked(FRAMES[2], "X-Sum: 1\r\n"),
            request(RAW, FRAMES[3], "Expect: 100-continue\r\n"), request(RAW, b"".join(FRAMES)),
            b"GET /nothing HTTP/1.1\r\n\r\n", request(RAW, FRAMES[0]))
        self.assertEqual([status for status, _, _ in answers],
                         [200, 200, 200, 100, 200, 200, 404, 200])
        self.assertEqual([body for status, _, body in answers if status == 200],
                         [*jpegs, b"".join(jpegs), jpegs[0]])

    def test_nothing_is_read_after_a_call_that_ends_the_connection(self):
        daemon = self.serve()
        follower = b"GET /healthz HTTP/1.1\r\n\r\n"
        marked = b"FRAME\n" + FRAMES[0] + b"END\n" + bytes(4000) + follower
        for first, status in [(request(RAW, FRAMES[0], version="1.0"), 200),
                              (request(RAW, FRAMES[0], "Connection: close\r\n"), 200),
                              (request(f"{RAW}&markers", marked), 200),
                              (chunked(FRAMES[0], f"X-Long: {'a' * 20000}\r\n"), 200),
                              (request(RAW, FRAMES[0][:-1]), 400),
                              (request(RAW, b""), 400),
                              (request("/encode?quality=0", follower), 400),
                              (chunked(FRAMES[0]).replace(b"\r\n", b"\r\nContent-Length: 4\r\n", 1),
                               400)]:
            with self.subTest(first[:80]):
                answers = self.pipelined(daemon, first, follower)
                self.assertEqual([answer[0] for answer in answers], [status])

    def test_each_request_has_only_its_own_rights(self):
        token = self.file("publish.token", b"old")
        daemon = self.serve("--publish-token-file", token)
        allowed = request(f"{RAW}&token=old", FRAMES[0])
        answers = self.pipelined(daemon, allowed, request(RAW, FRAMES[0]))
        self.assertEqual([answer[0] for answer in answers], [200, 401])

        connection, reader = daemon.dial("", daemon.http)
        connection.sendall(allowed)
        self.assertEqual(read_answer(reader)[0], 200)
        token.write_text("new")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.await_log("reloaded the token files")
        connection.sendall(allowed)
        self.assertEqual(read_answer(reader)[0], 401)

    def test_idle_connections_hold_no_memory_that_others_need(self):
        daemon = self.serve("--max-memory", "40M")
        frame = bytes(1920 * 1080 * 3 // 2)
        calls = [self.caller(daemon) for _ in range(16)]
        for call in calls:
            call("/encode?size=1920x1080", frame)
        metrics = eventually(lambda: (now := daemon.metrics())["mjpegd_replies"] == 0 and now)
        self.assertEqual(metrics["mjpegd_replies_failed_total"], 0)
        self.assertLessEqual(metrics["mjpegd_frame_memory_bytes"], 40e6)
