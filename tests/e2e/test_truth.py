"""Probes, signals, flags and viewers that must not mislead or hang."""

import json
import os
import re
import select
import signal
import subprocess

from harness import (BINARY, PATIENCE, SIZE, Test, encode, eventually, exchange, mjpegd, pictures,
                     read_head, stall, y4m)

FRAMES = pictures(3)


class Probes(Test):
    def test_probes_and_the_admin_are_served_at_the_limit_on_connections(self):
        daemon = self.serve("--max-connections", 1, "--admin-token", "rule", "--demo")
        _, reader = daemon.dial("MJPEGD/1 reply=frames\n")
        self.assertTrue(reader.readline().startswith(b"OK"))
        for request, status in [(["/healthz"], 200), (["/readyz"], 503), (["/streams"], 503),
                                (["/snapshot?token=rule"], 503), (["/streams?token=rule"], 200),
                                (["/streams/demo", "DELETE"], 401),
                                (["/streams/demo?token=rule", "PATCH", b"{}"], 200),
                                (["/streams/demo?token=rule", "DELETE"], 204)]:
            self.assertEqual(daemon.ask(*request).status, status, request)
        self.assertEqual(daemon.metrics()["mjpegd_connections_refused_total"], 2)
        mjpegd("health", "--http", daemon.http)

    def test_ready_means_that_a_full_hd_producer_would_be_let_in(self):
        daemon = self.serve("--max-memory", "16M")
        producer, _ = daemon.dial("MJPEGD/1 name=big size=4000x2500 format=gray\n")
        producer.sendall(bytes(9_500_000))
        eventually(lambda: daemon.metrics()["mjpegd_frame_memory_bytes"] >= 9.5e6)
        self.assertEqual(daemon.refusal("/readyz"), (503, "out_of_memory"))
        self.assertRegex(exchange(daemon.tcp, b"MJPEGD/1 size=1920x1080\n" + bytes(3_110_400)),
                         rb"^ERROR code=out_of_memory")
        self.assertEqual(self.serve("--max-streams", 1, "--demo").refusal("/readyz"),
                         (503, "unavailable"))

    def test_replies_and_encode_are_in_the_metrics(self):
        daemon = self.serve()
        size = len(daemon.fetch("/encode", "POST", y4m(FRAMES)))
        exchange(daemon.tcp, b"MJPEGD/1 reply=mjpeg\n" + y4m(FRAMES) + b"junk")
        metrics = daemon.metrics()
        for name, value in dict(replies=0, replies_failed_total=1, reply_frames_in_total=6,
                                reply_frames_encoded_total=6, reply_frames_dropped_total=0,
                                reply_encoded_bytes_total=2 * size).items():
            self.assertEqual(metrics[f"mjpegd_{name}"], value, name)


class Viewers(Test):
    def test_a_slow_viewer_ends_with_its_stream_and_its_numbers_never_fall(self):
        daemon = self.serve()
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=640x480 quality=100\n")
        eventually(lambda: daemon.status("cam"))
        viewer = stall(self, daemon, "/streams/cam/stream.mjpg")
        daemon.await_status("cam", viewers=1)
        for count, frame in enumerate(pictures(4, 640, 480), 1):
            producer.sendall(frame)
            daemon.await_status("cam", frames_in=count)
            daemon.fetch("/streams/cam/snapshot.jpg")
        daemon.fetch("/streams/cam", "PATCH", b'{"codec": "j2k", "quality": 1}')
        daemon.fetch("/streams/cam/snapshot.jp2")
        self.assertEqual(daemon.ask("/streams/cam", "DELETE").status, 204)
        came = b"".join(iter(lambda: viewer.recv(1 << 20), b""))
        numbers = [int(number) for number in re.findall(rb"\r\nX-Sequence: (\d+)\r\n", came)]
        self.assertEqual(numbers, sorted(numbers))
        self.assertTrue(numbers and came.endswith(b"--mjpegd--\r\n"))
        self.assertEqual(daemon.refusal("/streams/cam"), (404, "not_found"))

    def test_a_dripped_chunk_line_does_not_keep_a_frame_in_memory(self):
        daemon = self.serve("--idle-timeout", 1)
        producer, reader = daemon.dial(f"PUT /streams/cam?size={SIZE} HTTP/1.1\r\n"
                                       "Transfer-Encoding: chunked\r\n\r\n"
                                       "20\r\n" + "x" * 32 + "\r\n1;", daemon.http)
        for _ in range(100):
            if select.select([producer], [], [], 0.2)[0]:
                break
            producer.sendall(b"x")
        self.assertIn(b"a frame took over 1 s", reader.read())

    def test_answers_that_are_held_take_a_quarter_of_the_memory_at_most(self):
        daemon, frame = self.serve("--max-memory=12M"), pictures(1, 320, 240)[0]
        sender, reader = daemon.dial("POST /encode?size=320x240&quality=100 HTTP/1.1\r\n"
                                     f"Content-Length: {100 * len(frame)}\r\n\r\n", daemon.http)
        sender.sendall(frame * 24)  # Their JPEGs take over 3 MB, and under 9.
        self.assertIn(b" 200 ", reader.readline())

    def test_a_waiting_snapshot_survives_a_change_of_codec(self):
        daemon = self.serve()
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        producer.sendall(FRAMES[0])
        daemon.await_status("cam", frames_in=1)
        _, reader = daemon.dial("GET /snapshot?max_delay=0 HTTP/1.0\r\n\r\n", daemon.http)
        daemon.await_status("cam", viewers=1)
        daemon.fetch("/streams/cam", "PATCH", json.dumps({"codec": "j2k"}))
        producer.sendall(FRAMES[1])
        self.assertEqual((read_head(reader)[0], reader.read()), (200, encode(y4m(FRAMES))[1]))


class Signals(Test):
    def test_sigterm_does_not_wait_for_a_log_that_nobody_reads(self):
        process = self.start(BINARY, "serve", "--http", 0, "--tcp", 0, "--backend", "cpu",
                             stderr=subprocess.PIPE)
        port = next(int(found[1]) for line in process.stderr
                    if (found := re.search(rb"tcp://\S+:(\d+),", line)))
        for _ in range(500):  # Each logs two lines, which together are more than a pipe holds.
            exchange(port, b"MJPEGD/1 name=%s size=2x2\n123456" % (b"a" * 60))
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)

    def test_sighup_does_not_open_a_pipe_again(self):
        os.mkfifo(pipe := self.folder / "token")
        self.start("sh", "-c", 'echo s3cret > "$0"', pipe)
        daemon = self.serve("--view-token-file", pipe)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.await_log("no regular file; what was loaded before still holds")
        daemon.fetch("/streams?token=s3cret")
        self.assertEqual(daemon.ask("/streams").status, 401)

    def test_sighup_names_only_what_it_reloaded(self):
        for options, line in ((["--view-token", "a"], "there is nothing to reload"),
                              (["--view-token-file", self.file("token", b"a")],
                               "reloaded the token files\n")):
            daemon = self.serve(*options)
            daemon.process.send_signal(signal.SIGHUP)
            daemon.await_log(line)
            self.assertNotIn("reloaded the certificate", daemon.log())


class Flags(Test):
    def test_no_token_is_dropped_without_a_word(self):
        for flag in ("--view-token", "--publish-token", "--admin-token-file"):
            said = mjpegd("serve", flag, "s3cret", flag, "other", status=2).stderr
            self.assertIn("is given twice", said)
            self.assertNotIn("s3cret", said)
        daemon = self.serve("--view-token", "a", "--view-token-file", self.file("token", b"b"))
        self.assertIn("both view_token and view_token_file", daemon.log())
        daemon = self.serve("--view-token", "a", variables={"MJPEGD_VIEW_TOKEN": "b"})
        daemon.fetch("/streams?token=a")
