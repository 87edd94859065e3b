"""adapt: viewers whose picture follows their link. The policy itself has unit tests."""

import contextlib
import json
import random
import threading
import time

from harness import (PATIENCE, encode, eventually, exchange, jpeg_size, read_head, read_message,
                     read_part, stall, websocket_request)
from nodes import ClusterTest
from package import mjpegd

SIZE = 320, 240


def blotches(seed):
    """Noise over large blotches, which count as movement. Its JPEG takes about 50 kB."""
    width, height = SIZE
    draw = random.Random(seed)
    grounds = [draw.randrange(128) for _ in range(height // 16)]
    return bytes(grounds[index // width // 16 % len(grounds)] + noise // 2
                 for index, noise in enumerate(draw.randbytes(width * height * 3 // 2)))


def scrolled_text(lines):
    """Black marks on white, in lines of 16 pixels."""
    width, height = SIZE
    draw = random.Random(0)
    rows = [bytes(draw.choices((16, 235), (1, 4 if y % 16 < 10 else 1e9), k=width))
            for y in range(height)]
    top = 5 * lines
    return b"".join(rows[top:] + rows[:top]) + bytes([128]) * (width * height // 2)


FRAMES = [blotches(seed) for seed in range(3)]


class Adapt(ClusterTest):
    def film(self, daemon, frames=FRAMES):
        """Sends up to twenty frames a second, until the event that it returns is set."""
        connection, _ = daemon.dial("MJPEGD/1 name=cam size=320x240 rate=20\n")
        stopped = threading.Event()

        def send():
            with contextlib.suppress(OSError):
                for index in range(20 * 10 * PATIENCE):
                    connection.sendall(frames[index % len(frames)])
                    if stopped.wait(0.05):
                        return

        thread = threading.Thread(target=send)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stopped.set)
        return stopped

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
        next_jpeg = self.slow_viewer(other, "adapt=on")
        self.assertNotEqual(jpeg_size(next_jpeg()), SIZE, "the first picture is a small one")
        self.read_slowly(next_jpeg, lambda jpeg: jpeg_size(jpeg) == SIZE)
        self.read_slowly(next_jpeg, lambda jpeg: jpeg_size(jpeg) != SIZE)
        eventually(lambda: any(one["rung"] for one in owner.status("cam")["renditions"]))
        for node in (owner, other):
            self.assertEqual(jpeg_size(read_part(node.watch("cam"))[1]), SIZE)

    def test_the_streams_own_picture_comes_when_the_frames_stop(self):
        owner, other = self.cluster(2)
        stopped = self.film(owner)
        other.await_status("cam", live=True)
        next_jpeg = self.slow_viewer(other, "adapt=on")
        self.read_slowly(next_jpeg, lambda jpeg: jpeg_size(jpeg) == SIZE)
        self.read_slowly(next_jpeg, lambda jpeg: jpeg_size(jpeg) != SIZE)
        stopped.set()
        while jpeg_size(jpeg := next_jpeg()) != SIZE:
            pass
        self.assertEqual(jpeg, owner.ask("/streams/cam/snapshot.jpg").body)

    def test_a_screen_of_another_node_keeps_its_size(self):
        owner, other = self.cluster(2)
        self.film(owner, [scrolled_text(lines) for lines in range(7)])
        other.await_status("cam", live=True)
        next_jpeg = self.slow_viewer(other, "adapt=on&quality=95")
        own = self.read_slowly(next_jpeg, lambda jpeg: jpeg_size(jpeg) == SIZE)
        reduced = self.read_slowly(next_jpeg, lambda jpeg: len(jpeg) < 0.7 * len(own))
        self.assertEqual(jpeg_size(reduced), SIZE)
        self.assertIn(7, [one["rung"] for one in owner.status("cam")["renditions"]])

    def test_a_screens_patches_have_the_plain_pixels_on_the_way_down_and_back_up(self):
        daemon = self.serve()
        frames = [scrolled_text(lines) for lines in range(7)]
        own, legible = ([mjpegd.decode(jpeg).tobytes()
                         for jpeg in encode(b"".join(frames), "--size=320x240", *keys)]
                        for keys in (["--quality=95"], ["--quality=50", "--coding=compact"]))
        stopped = self.film(daemon, frames)
        daemon.await_status("cam", live=True)
        _, reader = daemon.dial(
            websocket_request("/streams/cam/ws?adapt=on&delta=on&meta=on&quality=95"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        jpeg, expected = b"", {}

        def next_jpeg():
            nonlocal jpeg, expected
            index = json.loads(read_message(reader)[1])["sequence"] % len(frames)
            jpeg = mjpegd._patches.patched(jpeg, read_message(reader)[1])
            expected = {own[index]: "own", legible[index]: "legible"}
            return jpeg

        def rung_of(jpeg):
            if jpeg_size(jpeg) != SIZE:
                return "preview"
            rung = expected.get(mjpegd.decode(jpeg).tobytes())
            self.assertIsNotNone(rung, "the pixels are those of neither rung")
            return rung

        self.read_slowly(next_jpeg, lambda jpeg: rung_of(jpeg) == "own")
        self.read_slowly(next_jpeg, lambda jpeg: rung_of(jpeg) == "legible")
        stopped.set()
        while rung_of(next_jpeg()) != "own":
            pass

    def test_a_size_that_was_given_is_kept(self):
        daemon = self.serve()
        self.film(daemon)
        daemon.await_status("cam", live=True)
        next_jpeg = self.slow_viewer(daemon, "adapt&width=320")
        first = next_jpeg()
        self.assertEqual(jpeg_size(first), SIZE)
        own = self.read_slowly(next_jpeg, lambda jpeg: len(jpeg) > 2 * len(first))
        smaller = self.read_slowly(next_jpeg, lambda jpeg: len(jpeg) < len(own) / 4)
        self.assertEqual(jpeg_size(smaller), SIZE)

    def test_a_websocket_adapts(self):
        daemon = self.serve()
        self.film(daemon)
        daemon.await_status("cam", live=True)
        _, reader = daemon.dial(websocket_request("/streams/cam/ws?adapt=1"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        self.read_slowly(lambda: read_message(reader)[1], lambda jpeg: jpeg_size(jpeg) == SIZE)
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
