"""adapt: viewers whose picture follows their link. The policy itself has unit tests."""

import contextlib
import threading
import time

from harness import (PATIENCE, eventually, exchange, jpeg_size, pictures, read_head, read_message,
                     read_part, stall, websocket_request)
from nodes import ClusterTest

SIZE = 320, 240
FRAMES = pictures(3, *SIZE)


class Adapt(ClusterTest):
    def film(self, daemon):
        """Noise, whose JPEGs take about 60 kB, at up to twenty frames a second."""
        connection, _ = daemon.dial("MJPEGD/1 name=cam size=320x240 rate=20\n")
        stopped = threading.Event()

        def send():
            with contextlib.suppress(OSError):
                for index in range(20 * 10 * PATIENCE):
                    connection.sendall(FRAMES[index % len(FRAMES)])
                    if stopped.wait(0.05):
                        return

        thread = threading.Thread(target=send)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stopped.set)

    def read_slowly(self, next_jpeg, until):
        """Takes 100 kB a second, until the function holds of a JPEG."""
        deadline = time.monotonic() + PATIENCE
        while not until(jpeg := next_jpeg()):
            self.assertLess(time.monotonic(), deadline, "it never stepped down")
            time.sleep(len(jpeg) / 100_000)
        return jpeg

    def slow_viewer(self, daemon, query):
        reader = self.enterContext(
            stall(self, daemon, f"/streams/cam/stream.mjpg?{query}").makefile("rb"))
        self.assertEqual(read_head(reader)[0], 200)
        numbers = [0]

        def next_jpeg():
            headers, jpeg = read_part(reader)
            self.assertGreaterEqual(int(headers["X-Sequence"]), numbers[-1])
            numbers.append(int(headers["X-Sequence"]))
            return jpeg

        return next_jpeg

    def test_a_slow_viewer_of_another_node_gets_a_smaller_picture_and_others_do_not(self):
        owner, other = self.cluster(2, "--max-renditions", 1)
        self.film(owner)
        other.await_status("cam", live=True)
        self.read_slowly(self.slow_viewer(other, "adapt=on"), lambda jpeg: jpeg_size(jpeg) != SIZE)
        eventually(lambda: any(one["rung"] for one in owner.status("cam")["renditions"]))
        for node in (owner, other):
            self.assertEqual(jpeg_size(read_part(node.watch("cam"))[1]), SIZE)

    def test_a_size_that_was_given_is_kept(self):
        daemon = self.serve()
        self.film(daemon)
        daemon.await_status("cam", live=True)
        next_jpeg = self.slow_viewer(daemon, "adapt&width=320")
        first = next_jpeg()
        smaller = self.read_slowly(next_jpeg, lambda jpeg: len(jpeg) < len(first) / 4)
        self.assertEqual(jpeg_size(smaller), SIZE)

    def test_a_websocket_adapts(self):
        daemon = self.serve()
        self.film(daemon)
        daemon.await_status("cam", live=True)
        _, reader = daemon.dial(websocket_request("/streams/cam/ws?adapt=1"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        self.read_slowly(lambda: read_message(reader)[1], lambda jpeg: jpeg_size(jpeg) != SIZE)

    def test_it_is_only_for_viewers_of_jpeg(self):
        daemon = self.serve()
        self.film(daemon)
        daemon.await_status("cam", live=True)
        self.assertIn(b"belongs to a viewer", exchange(daemon.tcp, b"MJPEGD/1 name=b adapt=on\n"))
        self.assertIn(b"belongs to a viewer",
                      daemon.ask("/streams/cam", "PATCH", b'{"adapt": true}').body)
        self.assertIn(b"adapt is for JPEG", daemon.ask("/streams/cam/stream.j2k?adapt=on").body)
        self.assertEqual(daemon.refusal("/streams/cam/stream.mjpg?adapt=2"), (400, "bad_option"))
        daemon.fetch("/streams/cam/snapshot.jpg?adapt=on")
