"""The TCP protocol."""

import io
import socket

from harness import (SIZE, Test, encode, exchange, ffmpeg, fields, needs_ffmpeg, pictures,
                     read_frame, read_part, split_jpegs, y4m)

FRAMES = pictures(6)


class Replies(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve()

    def ask(self, words, data):
        return exchange(self.daemon.tcp, f"MJPEGD/1 {words}\n".encode() + data)

    def test_mjpeg_equals_encode_and_is_private(self):
        answer = self.ask("reply=mjpeg quality=35", y4m(FRAMES))
        self.assertEqual(split_jpegs(answer), encode(y4m(FRAMES), "--quality", 35))
        self.assertEqual(self.daemon.status("default"), {})

    def test_frames_come_back_in_order_with_nothing_dropped(self):
        expected = encode(y4m(FRAMES)) * 200
        reply = io.BytesIO(self.ask(f"reply=frames size={SIZE}", b"".join(FRAMES) * 200))
        self.assertRegex(reply.readline(), rb"^OK .*quality=80")
        for sequence, jpeg in enumerate(expected):
            words, returned = read_frame(reply)
            self.assertEqual((int(words["seq"]), words["size"], returned), (sequence, SIZE, jpeg))
        self.assertRegex(reply.read(), rb"^END frames=1200 bytes=\d+\n$")

    def test_each_frame_returns_before_the_next_is_sent(self):
        connection, reader = self.daemon.dial("MJPEGD/1 reply=frames\n")
        self.assertTrue(reader.readline().startswith(b"OK"))
        connection.sendall(y4m([], "W18 H16"))
        for pts, frame in enumerate(pictures(3, 18, 16)):
            connection.sendall(b"FRAME XPTS=%d\n" % pts + frame)
            self.assertEqual(read_frame(reader)[0]["pts"], str(pts))

    def test_a_reader_that_starts_late_loses_nothing(self):
        frame = pictures(1, 640, 480)[0]
        connection, reader = self.daemon.dial("MJPEGD/1 reply=mjpeg size=640x480 quality=100\n")
        connection.settimeout(0.5)
        sent = 0
        with self.assertRaises(TimeoutError, msg="the sender is never slowed"):
            while sent < 1000 * len(frame):
                sent += connection.send(frame[sent % len(frame):])
        connection.settimeout(None)
        connection.shutdown(socket.SHUT_WR)
        self.assertEqual(reader.read().count(b"\xff\xd9"), sent // len(frame))

    def test_a_named_reply_is_watched_too(self):
        connection, reader = self.daemon.dial(f"MJPEGD/1 name=cam reply=frames size={SIZE}\n")
        self.assertEqual(fields(reader.readline())["name"], "cam")
        viewer = self.daemon.watch("cam")
        connection.sendall(FRAMES[0])
        self.assertEqual(read_part(viewer)[1], read_frame(reader)[1])

    def test_a_fault_is_named_after_the_whole_frames(self):
        raw = f"size={SIZE}"
        cases = [
            ("size=0x0", b"", 0, "bad_option"),
            ("qualty=3", bytes(8 << 20), 0, "bad_option"),
            (f"name=../x {raw}", FRAMES[0], 0, "bad_option"),
            (f"{raw} stride=8", FRAMES[0], 0, "bad_size"),
            ("size=16384x16384", bytes(1 << 20), 0, "bad_size"),
            (" " * 10000, b"", 0, "bad_header"),
            ("", bytes(5000), 0, "bad_header"),
            (raw, b"".join(FRAMES)[:-1], 5, "cut_frame"),
            ("", y4m(FRAMES[:2]) + b"FRAMX\n" + bytes(8 << 20), 2, "bad_frame"),
            (f"{raw} max_bytes=10", b"".join(FRAMES), 0, "does_not_fit"),
        ]
        for words, data, whole, code in cases:
            for mode in ("frames", "mjpeg"):
                with self.subTest(words=words[:40], mode=mode):
                    answer = self.ask(f"reply={mode} {words}", data)
                    *frames, last = answer.split(b"\xff\xd9")
                    self.assertEqual(len(frames), whole)
                    self.assertRegex(last, rb"^(OK .*\n)?ERROR code=%b .+\n$" % code.encode())


class Publishing(Test):
    def test_plain_y4m_is_never_answered(self):
        daemon = self.serve("--size", "8x8")
        self.assertEqual(exchange(daemon.tcp, y4m(FRAMES) + b"junk"), b"")
        self.assertEqual(daemon.snapshot("default"), encode(y4m(FRAMES))[-1])
        self.assertIn("frame 7 has no FRAME marker", daemon.log())
        self.assertIn("range and matrix guessed", daemon.log())

    def test_a_hello_without_a_reply_is_answered_only_if_refused(self):
        daemon = self.serve()
        hello = f"MJPEGD/1 name=cam size={SIZE}\n".encode()
        self.assertEqual(exchange(daemon.tcp, hello + FRAMES[0]), b"")
        self.assertEqual(daemon.status("cam")["frames_in"], 1)
        self.assertRegex(exchange(daemon.tcp, b"GET / HTTP/1.1\r\n"), rb"^ERROR code=bad_header")

    def test_a_source_keeps_its_name(self):
        daemon = self.serve("--demo")
        self.assertRegex(exchange(daemon.tcp, b"MJPEGD/1 name=demo\n"),
                         rb"^ERROR code=unavailable .*already has a producer")

    def test_a_hello_beats_set_which_beats_a_flag(self):
        daemon = self.serve("--quality", 11, "--restart", 1, "--coding", "compact",
                            "--set", "a.b.quality=22", "--set", "a.b.restart=2")
        answer = exchange(daemon.tcp, b"MJPEGD/1 reply=frames name=a.b quality=33 size=8x8\n")
        self.assertRegex(answer, rb"^OK name=a.b quality=33 coding=compact .*restart=2\s")

    @needs_ffmpeg
    def test_ffmpeg_loses_no_frame(self):
        daemon = self.serve()
        ffmpeg("-i", "-", "-f", "yuv4mpegpipe", f"tcp://127.0.0.1:{daemon.tcp}",
               data=y4m(FRAMES * 50))
        daemon.await_status("default", frames_in=300, live=False, error=None)
        self.assertEqual(daemon.snapshot("default"), encode(y4m(FRAMES))[-1])
