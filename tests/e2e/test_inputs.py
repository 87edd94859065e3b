"""The ways in besides the hello, other servers' URLs, and the limits on frames."""

import http.client
import json
import socket
import time

from harness import (PATIENCE, SIZE, Test, encode, eventually, exchange, jpeg_size, part_numbered,
                     pictures, read_frame, read_head, read_part, split_jpegs, y4m)

FRAMES = pictures(3)
VIDEO = y4m(FRAMES)


class Inputs(Test):
    def test_a_streams_own_port_takes_bare_frames_and_never_writes(self):
        daemon = self.serve("--listen", "raw=0", "--listen", "headed=0",
                            "--set", f"raw.size={SIZE}", "--set", "raw.format=nv12",
                            "--admin-token", "elsewhere", "--publish-token", "unknown")
        self.assertIsNone(daemon.status("raw")["input"])
        for name, data, query in [("raw", b"".join(FRAMES), f"size={SIZE}&format=nv12"),
                                  ("headed", VIDEO, "")]:
            with self.subTest(name):
                port = daemon.own_port(name)
                for opening in (b"POST / HTTP/1.1\r\nHost: a\r\n\r\n", b"GET / HTTP/1.1\r\n\r\n",
                                b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"):
                    self.assertEqual(exchange(port, opening + data), b"")
                self.assertEqual(daemon.status(name)["frames_in"], 0)
                self.assertEqual(exchange(port, data + b"cut"), b"")
                daemon.await_status(name, frames_in=3, live=False)
                jpegs = daemon.fetch(f"/encode?token=elsewhere&{query}", "POST", data)
                self.assertEqual(daemon.snapshot(name), split_jpegs(jpegs)[-1])

                daemon.ask(f"/streams/{name}?token=elsewhere", "DELETE")
                daemon.await_status(name, frames_in=0)
                exchange(port, data)
                daemon.await_status(name, frames_in=3)

    def test_encode_takes_every_kind_of_body(self):
        daemon, expected = self.serve(), encode(VIDEO, "--quality", 40)
        for query, body, count, kind in [
            (f"size={SIZE}", FRAMES[0], 1, "image/jpeg"),
            (f"size={SIZE}", b"".join(FRAMES), 3, "video/x-motion-jpeg"),
            ("", y4m(FRAMES[:1]), 1, "video/x-motion-jpeg"),
            ("", iter([VIDEO[:7], VIDEO[7:5000], VIDEO[5000:]]), 3, "video/x-motion-jpeg"),
        ]:
            response = daemon.ask(f"/encode?quality=40&{query}", "POST", body)
            self.assertEqual(response.getheader("Content-Type"), kind)
            self.assertEqual(split_jpegs(response.body), expected[:count])
        answer = exchange(daemon.http, b"POST /encode?quality=40 HTTP/1.0\r\n\r\n" + VIDEO)
        self.assertEqual(split_jpegs(answer.split(b"\r\n\r\n", 1)[1]), expected)

        connection, reader = daemon.dial(f"POST /encode?quality=40&size={SIZE} HTTP/1.1\r\n"
                                         "Transfer-Encoding: chunked\r\n\r\n", daemon.http)
        for index, frame in enumerate(FRAMES):
            connection.sendall(b"%x\r\n%b\r\n" % (len(frame), frame))
            if index == 0:
                self.assertEqual(read_head(reader)[0], 200)
            self.assertEqual(reader.read(int(reader.readline(), 16) + 2), expected[index] + b"\r\n")
        self.assertEqual(json.loads(daemon.fetch("/streams"))["streams"], [])

    def test_encode_tells_of_faults(self):
        daemon = self.serve()
        for query, body, refusal in [("", VIDEO[:-1], (400, "cut_frame")),
                                     (f"size={SIZE}", b"", (400, "cut_frame")),
                                     ("", FRAMES[0], (400, "bad_header")),
                                     ("fps=5", VIDEO, (400, "bad_option")),
                                     ("qualty=5", VIDEO, (400, "bad_option")),
                                     ("source=clip.y4m", VIDEO, (400, "bad_option")),
                                     ("max_bytes=10", VIDEO, (422, "does_not_fit"))]:
            self.assertEqual(daemon.refusal(f"/encode?{query}", "POST", body), refusal, query)
        with self.assertRaises(http.client.IncompleteRead) as cut:
            daemon.ask("/encode", "POST", iter([VIDEO[:-1]]))
        self.assertEqual(len(split_jpegs(cut.exception.partial)), 2)

    def test_a_producers_time_reaches_viewers(self):
        daemon = self.serve()
        producer, _ = daemon.dial("MJPEGD/1 name=cam\n" + y4m([]).decode())
        viewer = daemon.watch("cam")
        for sequence, pts in enumerate(("0", "1767225600040512", None)):
            before = time.time()
            producer.sendall((f"FRAME XPTS={pts}\n" if pts else "FRAME\n").encode() + FRAMES[0])
            for headers in (part_numbered(viewer, sequence)[0],
                            daemon.ask("/streams/cam/snapshot.jpg").headers):
                self.assertEqual(headers["X-Pts"], pts)
                self.assertTrue(before - 0.001 <= float(headers["X-Timestamp"]) <= time.time())

    def test_other_servers_urls_show_the_default_or_the_only_stream(self):
        daemon = self.serve()
        self.assertEqual(daemon.refusal("/snapshot"), (404, "not_found"))
        producer, reply = daemon.dial(f"MJPEGD/1 name=only reply=frames size={SIZE}\n")
        producer.sendall(FRAMES[0])
        reply.readline()
        jpeg = read_frame(reply)[1]
        for path in ("/snapshot", "/snapshot.jpg", "/?action=snapshot", "/?action=snapshot&n=1"):
            self.assertEqual(daemon.fetch(path), jpeg)
        for path in ("/stream", "/?action=stream", "/?action=stream&1608856928650"):
            self.assertEqual(read_part(daemon.open(path))[1], jpeg)
        self.assertEqual(json.loads(daemon.fetch("/state"))["result"]["source"]["resolution"],
                         {"width": 64, "height": 48})
        daemon.fetch("/streams/other", "POST", VIDEO)
        self.assertEqual(daemon.refusal("/snapshot"), (404, "not_found"))
        daemon.fetch("/streams/default?width=32", "POST", VIDEO)
        self.assertEqual(jpeg_size(daemon.fetch("/snapshot")), (32, 24))

    def test_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("there is no IPv6")
        daemon = self.serve("--http", "[::1]:0", "--tcp", "[::1]:0")
        with socket.create_connection(("::1", daemon.tcp), PATIENCE) as producer:
            producer.sendall(b"MJPEGD/1 name=cam reply=frames\n" + VIDEO)
            self.assertEqual(producer.recv(1), b"O")
            viewer = http.client.HTTPConnection("::1", daemon.http, timeout=PATIENCE)
            self.addCleanup(viewer.close)
            viewer.request("GET", "/snapshot")
            self.assertEqual(jpeg_size(viewer.getresponse().read()), (64, 48))
        self.assertIn(f"http://[::1]:{daemon.http}/", daemon.log())
        self.assertNotIn("open to the network", daemon.log())


class Limits(Test):
    def test_max_pixels_bounds_what_is_sent_and_what_is_scaled(self):
        daemon = self.serve("--max-pixels", 64 * 48)
        daemon.fetch("/encode", "POST", VIDEO)
        for path, body in [("/encode", y4m([], "W64 H49")), ("/encode?width=66", VIDEO),
                           ("/streams/cam?size=65x48", bytes(9000))]:
            self.assertEqual(daemon.refusal(path, "POST", body), (400, "bad_size"), path)
        self.assertRegex(exchange(daemon.tcp, b"MJPEGD/1 size=65x48\n" + bytes(9000)),
                         rb"^ERROR code=bad_size .*--max-pixels")

    def test_memory_follows_the_bytes_and_newcomers_can_not_take_it_all(self):
        def used():
            return daemon.metrics()["mjpegd_frame_memory_bytes"]

        daemon = self.serve("--max-memory", "16M")
        self.assertEqual(daemon.metrics()["mjpegd_frame_memory_limit_bytes"], 16e6)
        steady, reply = daemon.dial("MJPEGD/1 reply=frames size=1000x1000 format=gray\n")
        reply.readline()
        steady.sendall(bytes(1_000_000))
        read_frame(reply)
        before = used()

        hoarder, _ = daemon.dial("MJPEGD/1 name=big size=3000x3000 format=gray\n")
        hoarder.sendall(bytes(1000))
        eventually(lambda: used() > before)
        self.assertLess(used(), before + 3e6)
        hoarder.sendall(bytes(8_000_000))
        eventually(lambda: used() >= before + 8e6)
        self.assertRegex(
            exchange(daemon.tcp, b"MJPEGD/1 size=2000x2000 format=gray\n" + bytes(4_000_000)),
            rb"^ERROR code=out_of_memory .*--max-memory")
        steady.sendall(bytes(1_000_000))
        read_frame(reply)
        daemon.ask("/streams/big", "DELETE")
        hoarder.shutdown(socket.SHUT_WR)
        eventually(lambda: used() < 4e6)

    def test_readiness_follows_the_memory(self):
        daemon = self.serve("--max-memory", "16M")
        daemon.fetch("/readyz")
        producer, _ = daemon.dial("MJPEGD/1 name=big size=3500x2000 format=gray\n")
        producer.sendall(bytes(13_999_999))
        eventually(lambda: daemon.refusal("/readyz") == (503, "out_of_memory"))
        daemon.fetch("/healthz")
        daemon.ask("/streams/big", "DELETE")
        producer.shutdown(socket.SHUT_WR)
        eventually(lambda: daemon.ask("/readyz").status == 200)
