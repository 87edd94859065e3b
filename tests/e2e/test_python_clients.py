"""The Python package's Publisher and watch(), with real daemons."""

import contextlib
import json
import signal
import ssl
import sys
import threading
import time

from harness import PYTHON_PACKAGE, ROOT, Test, eventually, jpeg_size, run
from nodes import Node, certify, free_ports
from package import mjpegd, noise, np

PICTURE = noise(48, 64, 3)


class ClientTest(Test):
    def publisher(self, port, **keys):
        publisher = mjpegd.Publisher("cam", f"127.0.0.1:{port}", **{"format": "bgr24"} | keys)
        self.addCleanup(publisher.close)
        return publisher

    def watch(self, url, **options):
        return self.enterContext(contextlib.closing(mjpegd.watch(url, **options)))


class Publishing(ClientTest):
    def test_a_frame_arrives_with_its_metadata_and_times(self):
        daemon = self.serve()
        publisher = self.publisher(daemon.tcp, quality=70)
        before = time.time()
        meta = {"label": "café\r\n", "box": np.arange(2), "score": np.float32(0.5)}
        publisher.send(PICTURE[:, 8:], meta=meta, pts=1.5)
        daemon.await_status("cam", frames_in=1)
        frames = self.watch(daemon.url("/streams/cam/stream.mjpg"))
        frame = next(frames)
        self.assertEqual(frame.jpeg, mjpegd.encode(PICTURE[:, 8:], format="bgr24", quality=70))
        self.assertEqual(frame.meta, {"label": "café\r\n", "box": [0, 1], "score": 0.5})
        self.assertEqual((frame.sequence, frame.pts), (0, 1.5))
        np.testing.assert_array_equal(frame.array, mjpegd.decode(frame.jpeg, "bgr24"))
        self.assertTrue(before <= frame.timestamp <= time.time())

        publisher.send(PICTURE[:24])
        frame = next(frames)
        self.assertEqual((jpeg_size(frame.jpeg), frame.sequence, frame.meta), ((64, 24), 1, None))
        publisher.close()
        self.assertEqual((publisher.sent, publisher.dropped), (2, 0))
        daemon.ask("/streams/cam", "DELETE")
        self.assertEqual(list(frames), [])

    def test_jpegs_pass_through(self):
        daemon = self.serve()
        jpeg = mjpegd.encode(PICTURE, format="bgr24", quality=33)
        self.publisher(daemon.tcp, format="mjpeg").send(jpeg, meta=[1])
        daemon.await_status("cam", frames_in=1)
        frame = next(self.watch(daemon.url("/streams/cam/stream.mjpg")))
        self.assertEqual((frame.jpeg, frame.meta), (jpeg, [1]))

    def test_it_drops_and_counts_while_the_daemon_is_absent_and_then_connects(self):
        [port] = free_ports(1)
        publisher = self.publisher(port, queue=2)
        for _ in range(10):
            publisher.send(PICTURE)
        self.assertEqual((publisher.sent, publisher.dropped, publisher.wanted), (0, 8, False))
        self.assertIsInstance(eventually(lambda: publisher.error), ConnectionRefusedError)
        for _ in range(2):
            daemon = Node(self, 0, [], tcp_port=port)
            eventually(lambda: publisher.send(PICTURE) or daemon.status("cam").get("live"))
            daemon.kill()

    def test_frames_from_before_an_outage_are_not_sent_after_it(self):
        [port] = free_ports(1)
        with self.assertLogs("mjpegd", "WARNING") as logged:
            publisher = self.publisher(port)
            publisher.send(PICTURE)
            time.sleep(2.1)
        self.assertEqual(len(logged.output), 1)
        daemon = Node(self, 0, [], tcp_port=port)
        eventually(lambda: publisher.dropped == 1)
        self.assertEqual(daemon.status("cam")["frames_in"], 0)

    def test_the_end_of_the_program_sends_what_is_waiting(self):
        daemon = self.serve()
        run("env", f"PYTHONPATH={PYTHON_PACKAGE}", sys.executable, "-Bc",
            f"import mjpegd; mjpegd.Publisher('cam', '127.0.0.1:{daemon.tcp}', size='8x8', "
            "format='gray', caption='a b%20').send(bytes(64))")
        self.assertEqual(daemon.await_status("cam", frames_in=1)["output"]["caption"], "a b%20")

    def test_a_frozen_daemon_stalls_nobody(self):
        daemon = Node(self, 0, [])
        publisher = self.publisher(daemon.tcp)
        daemon.await_status("cam")
        daemon.process.send_signal(signal.SIGSTOP)
        large = noise(1080, 1920, 3)
        for _ in range(30):
            publisher.send(large)
        publisher.close(timeout=0.1)
        self.assertEqual(publisher.sent + publisher.dropped, 30)
        self.assertGreater(publisher.dropped, 20)

    def test_the_daemons_refusal_is_raised(self):
        daemon = self.serve("--publish-token", "right")
        for code, words, keys in [("unauthorized", "token", {"token": "wrong"}),
                                  ("bad_option", "did you mean quality", {"qualty": 1})]:
            with self.assertRaisesRegex(mjpegd.DaemonError, words) as raised:
                with mjpegd.Publisher("cam", f"127.0.0.1:{daemon.tcp}", format="bgr24",
                                      **{"token": "right"} | keys) as publisher:
                    eventually(lambda: publisher.send(PICTURE))
            self.assertEqual(raised.exception.code, code)

    def test_bad_metadata_is_the_callers_error_and_costs_no_connection(self):
        daemon = self.serve()
        publisher = self.publisher(daemon.tcp)
        for kind, meta in (ValueError, "x" * 4095), (ValueError, float("nan")), (TypeError, {1}):
            self.assertRaises(kind, publisher.send, PICTURE, meta)
        publisher.send(PICTURE, "x" * 4094)
        daemon.await_status("cam", frames_in=1)

    def test_its_rate_is_measured(self) -> None:
        daemon = self.serve()
        publisher = self.publisher(daemon.tcp)
        for index in range(3):
            publisher.send(PICTURE, pts=index / 10)
        self.assertEqual(str(daemon.await_status("cam", frames_in=3)["input"]["rate"]), "10")

    def test_a_hint_lists_only_keys_that_it_can_be_given(self) -> None:
        daemon = self.serve()
        with self.assertRaisesRegex(mjpegd.DaemonError, "use one of") as refusal:
            with mjpegd.Publisher("cam", f"127.0.0.1:{daemon.tcp}", zzzzzzzz=1) as publisher:
                eventually(lambda: publisher.wanted)
        offered = set(refusal.exception.message.split())
        self.assertLessEqual({"quality", "caption", "fps"}, offered)
        self.assertFalse(offered & {"adapt", "stale", "playback_rate", "stride", "markers"})

    def test_a_slow_consumer_gets_the_newest_frame_unless_it_wants_every_one(self):
        daemon = self.serve()
        publisher = self.publisher(daemon.tcp)
        publisher.send(PICTURE, meta=0)
        daemon.await_status("cam", frames_in=1)
        url = daemon.url("/streams/cam/stream.mjpg")
        slow, every, prompt = self.watch(url), self.watch(url, every=True), self.watch(url)
        self.assertEqual([next(frames).meta for frames in (slow, every, prompt)], [0, 0, 0])
        for number in range(1, 21):
            publisher.send(noise(48, 64, 3, seed=number), meta=number)
            self.assertEqual(next(prompt).meta, number)
        self.assertEqual([next(every).meta for _ in range(3)], [1, 2, 3])
        # The last few frames may still be on their way to its reader.
        self.assertGreater(next(slow).meta, 10)

    def test_leaving_watch_ends_its_connection_and_its_thread(self):
        daemon = self.serve()
        self.publisher(daemon.tcp).send(PICTURE)
        daemon.await_status("cam", frames_in=1)
        before = set(threading.enumerate())
        for _ in mjpegd.watch(daemon.url("/streams/cam/stream.mjpg")):
            [reader] = set(threading.enumerate()) - before
            break
        eventually(lambda: not reader.is_alive())
        daemon.await_status("cam", viewers=0)

    def test_a_program_may_end_while_it_watches_and_encodes(self):
        daemon = self.serve()
        self.publisher(daemon.tcp).send(PICTURE)
        daemon.await_status("cam", frames_in=1)
        program = ("import mjpegd, sys, threading\n"
                   "def work():\n"
                   "    while True: mjpegd.encode(bytes(64), size='8x8', format='gray')\n"
                   "threading.Thread(target=work, daemon=True).start()\n"
                   "frames = mjpegd.watch(sys.argv[1])\n"
                   "print(next(frames).sequence)")
        done = run("env", f"PYTHONPATH={PYTHON_PACKAGE}", sys.executable, "-B", "-c", program,
                   daemon.url("/streams/cam/stream.mjpg"))
        self.assertEqual((done.stdout, done.stderr), (b"0\n", ""))

    def test_watch_times_out_while_only_cards_come(self) -> None:
        daemon = self.serve()
        with self.publisher(daemon.tcp) as publisher:
            publisher.send(PICTURE)
        url = daemon.url("/streams/cam/stream.mjpg")
        self.assertTrue(any(frame.no_signal for frame in self.watch(url, cards=True)))
        with self.assertRaisesRegex(TimeoutError, "no picture has come for 3 s"):
            list(self.watch(url, timeout=3))

    def test_the_example_draws_only_for_viewers(self):
        daemon = self.serve()
        self.start("env", f"PYTHONPATH={PYTHON_PACKAGE}", sys.executable, "-B",
                   ROOT / "examples/publish_on_demand.py", f"127.0.0.1:{daemon.tcp}")
        daemon.await_status("square", standby=True, fps_in=0)
        drawn = daemon.status("square")["frames_in"]
        snapshot = daemon.ask("/streams/square/snapshot.jpg?max_delay=0")
        self.assertGreaterEqual(int(snapshot.headers["X-Sequence"]), drawn)
        self.assertEqual(json.loads(snapshot.headers["X-Meta"])["box"][1:], [100, 40, 40])


class Transports(ClientTest):
    def test_tls_is_spoken_and_verified(self):
        certificate, key = certify(self.folder, "daemon", "IP:127.0.0.1")
        daemon = self.serve("--tls-cert", certificate, "--tls-key", key, "--view-token", "see")
        trusting = ssl.create_default_context(cafile=certificate)
        large = noise(720, 1280, 3)
        publisher = self.publisher(daemon.tcp, tls=trusting)
        publisher.send(large)
        eventually(lambda: publisher.sent)
        url = f"https://127.0.0.1:{daemon.http}/streams/cam/stream.mjpg"
        self.assertEqual(next(self.watch(url, tls=trusting, token="see")).jpeg,
                         mjpegd.encode(large, format="bgr24"))
        with self.assertRaisesRegex(mjpegd.DaemonError, "unauthorized"):
            next(self.watch(url, tls=trusting))
        with self.assertRaises(ssl.SSLCertVerificationError):
            with mjpegd.Publisher("other", f"tls://127.0.0.1:{daemon.tcp}") as doubting:
                eventually(lambda: doubting.wanted)

    def test_unix_sockets(self):
        self.serve_on_sockets()
        with mjpegd.Publisher("cam", f"unix:{self.folder}/tcp", format="bgr24") as publisher:
            publisher.send(PICTURE, meta=7)
            eventually(lambda: publisher.sent)
            frames = self.watch("http://localhost/stream", unix_socket=f"{self.folder}/http")
            self.assertEqual(next(frames).meta, 7)

    def test_watch_says_what_is_wrong_with_a_url(self):
        daemon = self.serve()
        for path, words in ("/streams/none/stream.mjpg", "not_found"), ("/", "stream.mjpg"):
            with self.assertRaisesRegex(mjpegd.DaemonError, words):
                next(self.watch(daemon.url(path)))
