"""Viewers and relays that take patches."""

import contextlib
import itertools
import json
import random
import socket

from cameras import camera_jpegs
from harness import (PATIENCE, encode, eventually, jpeg_size, read_head, read_message,
                     read_part, websocket_request, y4m)
from nodes import ClusterTest
from package import mjpegd, np

WIDTH, HEIGHT = 320, 240
TAGS = f"W{WIDTH} H{HEIGHT} F1:60"
SENT = 'mjpegd_sent_bytes_total{stream="cam"}'


def screens(count):
    """A pointer moves over a busy background."""
    background = random.Random(1).randbytes(WIDTH * HEIGHT * 3 // 2)
    for number in range(count):
        frame = bytearray(background)
        for row in range(8):
            at = (50 + 3 * number + row) * WIDTH + 7 * number
            frame[at:at + 8] = bytes(8)
        yield bytes(frame)


def noisy_jpegs(count, box):
    """A camera's JPEGs. The box is black but for dots so faint that `hold` takes them for noise."""
    frames = np.random.default_rng(0).normal(60, 3, (count, HEIGHT, WIDTH)).astype("uint8")
    for frame in frames:
        frame[box] = 0
        frame[box][4::16, 4::16] = 14
    return [mjpegd.encode(frame, quality=95) for frame in frames]


FRAMES = list(screens(6))


class Patches(ClusterTest):
    def produce(self, owner):
        producer, _ = owner.dial(f"MJPEGD/1 name=cam\nYUV4MPEG2 {TAGS}\n")
        producer.sendall(b"FRAME\n" + FRAMES[0])
        owner.await_status("cam", live=True)
        return producer

    def watch(self, node, route="stream.mjpg", **options):
        frames = mjpegd.watch(node.url(f"/streams/cam/{route}"), every=True, timeout=PATIENCE,
                              **options)
        return self.enterContext(contextlib.closing(frames))

    def messages(self, daemon, query):
        """Every JPEG of a WebSocket. watch() would leave out a frame that comes on two rungs."""
        _, reader = daemon.dial(websocket_request(f"/streams/cam/ws?{query}"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        return itertools.accumulate(iter(lambda: read_message(reader)[1], None),
                                    mjpegd._patches.patched)

    def compare_next(self, plain, patched):
        jpeg = next(plain)
        self.assert_same_pixels(next(patched), jpeg)
        return jpeg

    def assert_same_pixels(self, one, other):
        self.assertTrue(np.array_equal(mjpegd.decode(one), mjpegd.decode(other)))

    def test_messages_are_small_and_are_counted_and_plain_viewers_keep_their_bytes(self):
        daemon = self.serve("--max-renditions", 1)
        producer = self.produce(daemon)
        _, reader = daemon.dial(websocket_request("/streams/cam/ws?delta=on"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        messages = [read_message(reader)[1]]
        for frame in (*FRAMES[1:], FRAMES[-1]):
            producer.sendall(b"FRAME\n" + frame)
            messages.append(read_message(reader)[1])
        self.assertEqual([message[0] for message in messages], [255] + [0] * len(FRAMES))
        self.assertLess(max(map(len, messages[1:])), len(messages[0]) / 10)
        self.assertEqual(messages[-1], b"\0")
        eventually(lambda: daemon.metrics()[SENT] == sum(map(len, messages)))
        self.assertEqual([(one["delta"], one["viewers"])
                          for one in daemon.status("cam")["renditions"]], [(False, 0), (True, 1)])
        self.assertEqual(read_part(daemon.watch("cam"))[1], encode(y4m(FRAMES, TAGS))[-1])
        _, reader = daemon.dial(websocket_request("/streams/cam/ws?delta=on&codec=j2k"),
                                daemon.http)
        self.assertEqual(read_head(reader)[0], 400)

    def test_python_gets_the_plain_pixels_through_a_relay_of_patches(self):
        owner, other = self.cluster(2)
        producer = self.produce(owner)
        other.await_status("cam", live=True)
        frames = self.watch(other, delta=True)
        plain = encode(y4m(FRAMES, TAGS))
        self.assert_same_pixels(next(frames).jpeg, plain[0])
        for number in range(1, len(FRAMES)):
            producer.sendall(b"FRAME XPTS=%d\n" % (number * 500_000) + FRAMES[number])
            frame = next(frames)
            self.assert_same_pixels(frame.jpeg, plain[number])
            self.assertEqual((frame.sequence, frame.pts, frame.meta), (number, number / 2, None))
        for node in (owner, other):
            self.assertLess(len(plain[0]), node.metrics()[SENT])
            self.assertLess(node.metrics()[SENT], 1.5 * len(plain[0]))

        for keys in ({"width": 160}, {"coding": "compact"}, {"bitrate": 100}, {"restart": 7}):
            owner.fetch("/streams/cam", "PATCH", json.dumps(keys))
            producer.sendall(b"FRAME\n" + FRAMES[0])
            self.assert_same_pixels(next(frames).jpeg, owner.snapshot("cam"))

    def test_the_pixels_stay_the_plain_ones_through_cards_sizes_and_keys(self):
        owner, other = self.cluster(2)
        producer = self.produce(owner)
        other.await_status("cam", live=True)
        viewers = [self.watch(owner, "ws", cards=True),
                   *(self.watch(node, delta=True, cards=True) for node in (owner, other))]

        def compare_viewers(size, card=False):
            plain, *patched = (next(frame for frame in frames if frame.no_signal == card)
                               for frames in viewers)
            self.assertEqual(jpeg_size(plain.jpeg), size)
            for frame in patched:
                self.assert_same_pixels(frame.jpeg, plain.jpeg)

        compare_viewers((WIDTH, HEIGHT))
        producer.shutdown(socket.SHUT_RDWR)
        compare_viewers((WIDTH, HEIGHT), card=True)
        producer, _ = owner.dial(f"MJPEGD/1 name=cam size={HEIGHT}x{WIDTH} rate=1/60\n")
        changes = [({}, (HEIGHT, WIDTH)), ({"quality": 40}, (HEIGHT, WIDTH)),
                   ({"mask": "64x64+32+32"}, (HEIGHT, WIDTH)), ({"crop": "96x80+16+16"}, (96, 80))]
        for keys, size in changes:
            if keys:
                owner.fetch("/streams/cam", "PATCH", json.dumps(keys))
            for frame in FRAMES[:2]:
                producer.sendall(frame)
                compare_viewers(size)

    def test_the_pixels_stay_the_plain_ones_from_rung_to_rung(self):
        daemon = self.serve()
        producer = self.produce(daemon)
        pairs = []
        for query in ("adapt=on", "adapt=on&width=320"):
            pair = [self.messages(daemon, f"{query}&delta={delta}") for delta in ("off", "on")]
            preview, full = (self.compare_next(*pair) for _ in range(2))
            self.assertLess(len(preview), len(full) / 2)
            pairs.append(pair)
        for frame in FRAMES[1:]:
            producer.sendall(b"FRAME\n" + frame)
            for pair in pairs:
                self.compare_next(*pair)

    def test_hold_keeps_nothing_of_a_camera_that_a_new_mask_hides(self):
        daemon = self.serve()
        box = np.s_[64:128, 64:192]
        jpegs = itertools.cycle(noisy_jpegs(20, box))
        producer, _ = daemon.dial("MJPEGD/1 name=cam format=mjpeg rate=25\n")
        producer.sendall(next(jpegs))
        daemon.await_status("cam", live=True)
        frames = self.watch(daemon, "ws?hold=on", delta=True)
        next(frames)
        numbers = itertools.count(1)

        def film(count):
            pictures = []
            for number in itertools.islice(numbers, count):
                producer.sendall(next(jpegs))
                jpeg = next(frame.jpeg for frame in frames if frame.sequence == number)
                pictures.append(mjpegd.decode(jpeg))
            return pictures

        def assert_held(pictures):
            self.assertGreater(np.mean(pictures[-1][:64] == pictures[-2][:64]), 0.7)

        pictures = film(10)
        assert_held(pictures)
        self.assertGreater(pictures[-1][box].max(), 3)
        for mask, hidden in (("128x64+64+64", box), ("64x32+0+160", np.s_[160:192, :64])):
            daemon.fetch("/streams/cam", "PATCH", json.dumps({"mask": mask}))
            pictures = film(10)
            self.assertEqual([picture[hidden].max() for picture in pictures], [0] * 10)
            assert_held(pictures)
        self.assertGreater(pictures[0][box].max(), 3, "what is no longer masked shows at once")

    def test_a_cameras_jpegs_still_pass(self):
        daemon = self.serve()
        jpegs = camera_jpegs()
        producer, _ = daemon.dial("MJPEGD/1 name=cam format=mjpeg rate=1/60\n")
        producer.sendall(jpegs[0])
        daemon.await_status("cam", live=True)
        frames = self.watch(daemon, "ws?delta=on")
        self.assertEqual(next(frames).jpeg, daemon.snapshot("cam"))
        for jpeg in (jpegs[1], jpegs[1], jpegs[0]):
            producer.sendall(jpeg)
            self.assertEqual(next(frames).jpeg, daemon.snapshot("cam"))
        self.assertEqual(daemon.status("cam")["frames_encoded"], 0)

    def test_python_refuses_a_bad_patch_and_a_url_that_has_no_websocket(self):
        older = b"\xff\xd8\xff\xd9"
        for bad in (b"", b"\1", b"\0\0", b"\0\5" + bytes(11), bytes(9) + b"\1\0\0\0"):
            self.assertRaises(mjpegd.DaemonError, mjpegd._patches.patched, older, bad)
        self.assertRaises(mjpegd.DaemonError, mjpegd._patches.patched, b"", b"\0")
        with self.assertRaisesRegex(ValueError, "stream.mjpg"):
            next(mjpegd.watch("http://127.0.0.1:1/stream", delta=True))
        with self.assertRaisesRegex(mjpegd.DaemonError, "no stream"):
            next(self.watch(self.serve(), delta=True))
