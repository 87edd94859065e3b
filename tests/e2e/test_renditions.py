"""Framing, and the renditions that viewers choose."""

import json
import socket

from harness import (SIZE, Test, encode, eventually, jpeg_size, needs_ffmpeg, part_numbered,
                     pictures, read_head, read_message, read_part, websocket_request, y4m)
from quadrants import COLOURS, GREYS, GRID, UPRIGHT, decode, draw, seen

FRAMES = pictures(4)
FRAMINGS = [
    ("", (64, 48), UPRIGHT),
    ("crop=32x48+32+0", (32, 48), "GGWW"),
    ("crop=32x22+1+25", (32, 22), "BBBB"),  # The corner is rounded down.
    ("width=32", (32, 24), UPRIGHT),
    ("height=36", (48, 36), UPRIGHT),
    ("width=33&height=45", (33, 45), UPRIGHT),
    ("rotate=90", (48, 64), "BRWG"),
    ("rotate=180", (64, 48), "WBGR"),
    ("rotate=270", (48, 64), "GWRB"),
    ("flip=h", (64, 48), "GRWB"),
    ("flip=v", (64, 48), "BWRG"),
    ("flip=hv", (64, 48), "WBGR"),
    ("flip=v&rotate=90&width=48&crop=64x24+0+0", (18, 48), "GGRR"),
]


@needs_ffmpeg
class Pixels(Test):
    def check(self, cases):
        """Each is a label, a JPEG, its size, its quadrants, and their palette."""
        decoded = decode([case[1] for case in cases])
        for (label, jpeg, size, order, palette), picture in zip(cases, decoded):
            with self.subTest(label):
                self.assertEqual(
                    (jpeg_size(jpeg), seen(picture, palette), seen(picture, palette, GRID // 8)),
                    (size, order, order))

    def test_encoding_and_viewers_frame_alike(self):
        daemon, video = self.serve("--quality", 100), y4m([draw()])
        daemon.fetch("/streams/cam", "POST", video)
        cases = []
        for query, size, order in FRAMINGS:
            jpeg = daemon.fetch(f"/encode?{query}", "POST", video)
            self.assertEqual(daemon.fetch(f"/streams/cam/snapshot.jpg?{query}"), jpeg, query)
            cases.append((query, jpeg, size, order, COLOURS))
        flags = [f"--{word}" for word in query.split("&")]
        self.assertEqual(encode(video, "--quality", 100, *flags), [jpeg])
        self.check(cases)

    def test_colours_and_levels_survive_in_every_format(self):
        daemon, cases = self.serve("--quality", 100), []
        for pixels in ("i420 yv12 nv12 nv21 i411 i422 i444 yuyv uyvy rgb24 bgra gray gray10le p010 "
                       "yuv420p10le yuv422p10le").split():
            palette = GREYS if "gray" in pixels else COLOURS
            for width, height, full, matrix in ((64, 48, False, 709), (67, 49, True, 601)):
                matrix = 601 if palette is GREYS else matrix
                frame = draw(pixels, width, height, full, matrix)
                given = f"format={pixels}&size={width}x{height}"
                if pixels not in ("rgb24", "bgra"):
                    given += f"&range={'full' if full else 'limited'}&matrix={matrix}"
                for framing, size, order in [("crop=21x45+40+2", (21, 45), "GGWW"),
                                             ("width=47&height=35", (47, 35), UPRIGHT),
                                             ("rotate=90", (height, width), "BRWG"),
                                             ("width=48&height=32&flip=h", (48, 32), "GRWB")]:
                    jpeg = daemon.fetch(f"/encode?{given}&{framing}", "POST", frame)
                    cases.append((f"{given}&{framing}", jpeg, size, order, palette))
        self.check(cases)

    def test_the_clock_letters_one_edge_of_its_own_rendition(self):
        daemon, video = self.serve("--quality", 100), y4m([draw("i420", 320, 240)] * 2,
                                                          "W320 H240 F1:1")
        daemon.fetch("/streams/cam", "POST", video)
        watched = [daemon.fetch(f"/streams/cam/snapshot.jpg?clock={on}") for on in (1, 0)]
        offline = encode(video, "--quality", 100, "--clock")
        self.assertNotEqual(*offline)
        lettered, plain, first = decode(watched + offline[:1])
        self.assertEqual(seen(plain), UPRIGHT)
        for picture in (lettered, first):
            self.assertIn(sum(one != other for one, other in zip(picture, plain)), range(1, 16))


class Viewers(Test):
    def begin(self, *options):
        self.daemon = self.serve(*options)
        self.producer = self.daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")[0]
        self.producer.sendall(FRAMES[0])
        self.daemon.await_status("cam", frames_in=1)

    def watch(self, query=""):
        response = self.daemon.open(f"/streams/cam/stream.mjpg?{query}")
        self.assertEqual(response.status, 200)
        return response

    def encoded(self, frame, query=""):
        return self.daemon.fetch(f"/encode?size={SIZE}&{query}", "POST", frame)

    def test_equal_keys_share_an_encoding_and_renditions_are_limited(self):
        self.begin("--max-renditions", 2)
        viewers = [self.watch("width=32&quality=50"), self.watch("quality=50&width=32&t=1")]
        for viewer in viewers:
            self.assertEqual(read_part(viewer)[1], self.encoded(FRAMES[0], "width=32&quality=50"))
        status = self.daemon.status("cam")
        self.assertEqual(status["frames_encoded"], 1)
        self.assertEqual([(one["output"].get("width"), one["viewers"])
                          for one in status["renditions"]], [(None, 0), (32, 2)])
        other = "/streams/cam/snapshot.jpg?width=16"
        self.assertEqual(self.daemon.refusal(other), (503, "unavailable"))
        for viewer in viewers:
            viewer.close()
        self.daemon.await_status("cam", viewers=0)
        self.assertEqual(jpeg_size(self.daemon.fetch(other)), (16, 12))

    def test_a_viewer_can_not_enlarge_but_keeps_its_size(self):
        self.begin()
        for query in ("width=66", "height=50", "width=32&height=50", "crop=16x16+0+0&width=32",
                      "crop=64x48+2+0", "rotate=45", "quality=0", "advance_headers=2"):
            with self.subTest(query):
                self.assertEqual(self.daemon.open(f"/streams/cam/stream.mjpg?{query}").status, 400)
        pinned, free = self.watch("width=48&height=32"), self.watch()
        self.producer.shutdown(socket.SHUT_WR)
        self.daemon.dial("MJPEGD/1 name=cam size=16x16\n")[0].sendall(pictures(1, 16, 16)[0])
        self.assertEqual([jpeg_size(part_numbered(viewer, 1)[1]) for viewer in (pinned, free)],
                         [(48, 32), (16, 16)])

    def test_fps_is_a_ceiling(self):
        self.begin()
        slow, full = self.watch("fps=10"), self.watch()
        first = part_numbered(slow, 0)[0]
        sequence, elapsed = 0, 0
        while elapsed < 0.5:
            sequence += 1
            self.producer.sendall(FRAMES[sequence % 4])
            stamp = part_numbered(full, sequence)[0]["X-Timestamp"]
            elapsed = float(stamp) - float(first["X-Timestamp"])
        self.daemon.ask("/streams/cam", "DELETE")
        later = {headers["X-Sequence"] for headers, _ in iter(lambda: read_part(slow), None)}
        self.assertIn(len(later - {"0"}), range(1, int(elapsed * 10) + 2))
        self.assertEqual(len(encode(y4m(FRAMES * 25), "--fps", 5)), 20)

    def test_an_identical_frame_is_sent_again_but_not_encoded_again(self):
        self.begin()
        viewer = self.watch()
        parts = [part_numbered(viewer, 0)]
        nearly = FRAMES[0][:-1] + bytes([FRAMES[0][-1] ^ 128])
        for frame in (FRAMES[0], FRAMES[0], nearly):
            self.producer.sendall(frame)
            parts.append(part_numbered(viewer, len(parts)))
        self.assertEqual([jpeg for _, jpeg in parts],
                         [self.encoded(FRAMES[0])] * 3 + [self.encoded(nearly)])
        self.assertEqual(len({headers["X-Timestamp"] for headers, _ in parts}), 4)
        status = self.daemon.status("cam")
        self.assertEqual((status["frames_encoded"], status["frames_repeated"]), (2, 2))

    def test_viewers_get_a_card_of_their_size_until_the_producer_is_back(self):
        self.begin()
        viewers = {"": self.watch(), "rotate=90&width=32": self.watch("rotate=90&width=32")}
        self.producer.shutdown(socket.SHUT_WR)
        for query, viewer in viewers.items():
            card = next(jpeg for headers, jpeg in iter(lambda: read_part(viewer), None)
                        if "X-No-Signal" in headers)
            picture = self.encoded(FRAMES[0], query)
            self.assertEqual(jpeg_size(card), jpeg_size(picture))
            self.assertNotEqual(card, picture)
            self.assertEqual(self.daemon.fetch(f"/streams/cam/snapshot.jpg?{query}"), picture)
        self.daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")[0].sendall(FRAMES[0])
        for query, viewer in viewers.items():
            self.assertEqual(part_numbered(viewer, 1)[1], self.encoded(FRAMES[0], query))

    def test_a_viewer_whose_crop_no_longer_fits_gets_a_card(self):
        self.begin()
        viewer = self.watch("crop=60x40+0+0")
        part_numbered(viewer, 0)
        self.producer.shutdown(socket.SHUT_WR)
        self.daemon.dial("MJPEGD/1 name=cam size=16x16\n")[0].sendall(bytes(384))
        headers, card = eventually(
            lambda: (part := read_part(viewer))[0]["X-Sequence"] == "1" and part)
        self.assertEqual((headers["X-No-Signal"], jpeg_size(card)), ("1", (60, 40)))

    def test_a_snapshot_is_current_whatever_fps_leaves_out(self):
        self.begin()
        self.daemon.fetch("/streams/cam", "PATCH", b'{"fps": 0.001}')
        part_numbered(self.watch(), 0)
        self.producer.sendall(FRAMES[1])
        self.daemon.await_status("cam", frames_in=2)
        self.assertEqual(self.daemon.snapshot("cam"), self.encoded(FRAMES[1]))

    def test_max_delay_takes_a_young_frame_or_waits_for_the_next(self):
        self.begin()
        path = "/streams/cam/snapshot.jpg?max_delay="
        self.assertEqual(self.daemon.refusal(path + "soon"), (400, "bad_option"))
        self.assertEqual(self.daemon.fetch(path + "600000"), self.encoded(FRAMES[0]))
        self.daemon.await_status("cam", viewers=0)
        _, reader = self.daemon.dial(f"GET {path}0 HTTP/1.0\r\n\r\n", self.daemon.http)
        self.daemon.await_status("cam", viewers=1)
        self.producer.sendall(FRAMES[1])
        self.assertEqual(read_head(reader)[1]["X-Sequence"], "1")
        self.assertEqual(reader.read(), self.encoded(FRAMES[1]))

    def test_patch_changes_a_stream_live_and_delete_ends_it(self):
        self.begin("--flip", "h")
        own, chosen = self.watch(), self.watch("quality=90")
        change = b'{"quality": 30, "width": 32, "flip": null}'
        output = json.loads(self.daemon.fetch("/streams/cam", "PATCH", change))["output"]
        self.assertEqual((output["quality"], output["width"], output["flip"]), (30, 32, None))
        for body in (b'{"quality": 50, "widht": 16}', b'{"quality": 0}', b'{"size": "8x8"}', b"[]",
                     b"quality=1", b" " * 16384 + b"{}"):
            self.assertEqual(self.daemon.ask("/streams/cam", "PATCH", body).status, 400, body[:30])
        self.producer.shutdown(socket.SHUT_WR)
        producer, reply = self.daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        producer.sendall(FRAMES[1])
        for viewer, quality in ((own, 30), (chosen, 90)):
            self.assertEqual(part_numbered(viewer, 1)[1],
                             self.encoded(FRAMES[1], f"flip=off&width=32&quality={quality}"))

        self.assertEqual(self.daemon.ask("/streams/cam", "DELETE").status, 204)
        self.assertRegex(reply.readline(), rb"^ERROR code=unavailable .*deleted")
        for viewer in (own, chosen):
            eventually(lambda: read_part(viewer) is None)
        for method in ("GET", "PATCH", "DELETE"):
            self.assertEqual(self.daemon.refusal("/streams/cam", method), (404, "not_found"))

    def test_advance_headers_come_before_their_frame(self):
        self.begin()
        viewer = self.watch("advance_headers=1")
        head = b"--mjpegd\r\nContent-Type: image/jpeg\r\n\r\n"
        self.assertEqual(viewer.read(len(head)), head)
        for frame, following in zip(FRAMES, FRAMES[1:]):
            expected = self.encoded(frame) + b"\r\n" + head
            self.assertEqual(viewer.read(len(expected)), expected)
            self.producer.sendall(following)

    def test_websocket_carries_frames_and_answers_ping_and_close(self):
        def masked(opcode, payload):
            body = bytes(byte ^ b"mask"[at % 4] for at, byte in enumerate(payload))
            return bytes([128 | opcode, 128 | len(payload)]) + b"mask" + body

        def connect():
            connection, reader = self.daemon.dial(websocket_request("/streams/cam/ws?width=32"),
                                                  self.daemon.http)
            status, headers = read_head(reader)
            self.assertEqual((status, headers["Sec-WebSocket-Accept"]),
                             (101, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="))
            return connection, reader

        def next_control(reader):
            return next(one for one in iter(lambda: read_message(reader), None) if one[0] != 2)

        self.begin()
        self.assertEqual(self.daemon.ask("/streams/cam/ws").status, 426)
        connection, reader = connect()
        self.assertEqual(read_message(reader), (2, self.encoded(FRAMES[0], "width=32")))
        self.producer.sendall(FRAMES[1])
        self.assertEqual(read_message(reader), (2, self.encoded(FRAMES[1], "width=32")))
        connection.sendall(masked(1, b"ignored") + masked(9, b"there?"))
        self.assertEqual(next_control(reader), (10, b"there?"))
        connection.sendall(masked(8, b"\x03\xe8"))
        self.assertEqual((next_control(reader), reader.read()), ((8, b"\x03\xe8"), b""))

        connection, reader = connect()
        connection.sendall(b"\x82\xfe\x01\x00")  # Announces 256 bytes.
        self.assertEqual(next_control(reader), (8, b"\x03\xea"))
        self.daemon.await_status("cam", viewers=0)
