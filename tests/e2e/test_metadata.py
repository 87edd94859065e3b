"""JSON that a producer attaches to a frame, wherever that frame goes."""

import json

from harness import (SIZE, Test, exchange, read_head, read_message, read_part, part_numbered,
                     websocket_request, y4m)
from nodes import FRAMES, ClusterTest, jpegs, part_where

HELLO = f"MJPEGD/1 name=cam size={SIZE} markers=on reply=status"


def marked(frame, meta):
    return b"FRAME XMETA=" + json.dumps(meta, ensure_ascii=False).encode() + b"\n" + frame


def meta_of(headers):
    return json.loads(headers.get("X-Meta", "null"))


def websocket(test, daemon, query):
    _, reader = daemon.dial(websocket_request(f"/streams/cam/ws?{query}"), daemon.http)
    test.assertEqual(read_head(reader)[0], 101)
    return reader


class Metadata(Test):
    def producer(self, daemon, words=""):
        connection, reply = daemon.dial(f"{HELLO} {words}\n")
        self.assertTrue(reply.readline().startswith(b"OK name=cam "))
        return connection

    def test_it_stays_with_its_frame_when_others_are_left_out(self):
        daemon = self.serve()
        producer = self.producer(daemon)
        viewer = daemon.open("/streams/cam/stream.mjpg?width=32&fps=20")
        daemon.await_status("cam", viewers=1)
        producer.sendall(b"".join(marked(FRAMES[n % 4], {"n": n}) for n in range(400)))
        seen = []
        while 399 not in seen:
            headers, jpeg = read_part(viewer)
            if "X-No-Signal" not in headers:
                seen.append(meta_of(headers)["n"])
                self.assertEqual(headers["X-Sequence"], str(seen[-1]))
                self.assertEqual(jpeg, jpegs("--width=32")[seen[-1] % 4])
        producer.sendall(b"FRAME\n" + FRAMES[0])
        self.assertNotIn("X-Meta", part_numbered(viewer, 400)[0])

    def test_new_metadata_on_unchanged_pixels_is_sent_even_at_rest(self):
        daemon = self.serve()
        producer = self.producer(daemon, "idle_fps=1/600")
        viewer = daemon.watch("cam")
        for number in range(3):
            producer.sendall(marked(FRAMES[0], number))
            self.assertEqual(meta_of(part_numbered(viewer, number)[0]), number)

    def test_it_is_one_line_of_ascii(self):
        daemon = self.serve()
        meta = {"text": "</script>\r\nSet-Cookie: é\x7f\u2028\U0001f4f7"}
        self.producer(daemon).sendall(marked(FRAMES[0], meta))
        headers = daemon.ask("/streams/cam/snapshot.jpg").headers
        self.assertTrue(headers["X-Meta"].isascii() and headers["X-Meta"].isprintable())
        self.assertEqual(meta_of(headers), meta)
        self.assertNotIn("Set-Cookie", headers)

    def test_a_websocket_gets_it_only_when_it_asks(self):
        daemon = self.serve()
        self.producer(daemon).sendall(b"FRAME XPTS=9 XMETA=[1, 2]\n" + FRAMES[0])
        daemon.await_status("cam", frames_in=1)
        self.assertEqual(read_message(websocket(self, daemon, ""))[0], 2)
        reader = websocket(self, daemon, "meta=on")
        opcode, text = read_message(reader)
        said = json.loads(text)
        self.assertGreater(said.pop("timestamp"), 1e9)
        self.assertEqual((opcode, said),
                         (1, {"sequence": 0, "pts": 9, "no_signal": False, "meta": [1, 2]}))
        self.assertEqual(read_message(reader), (2, jpegs()[0]))

    def test_y4m_jpegs_and_http_carry_it(self):
        daemon = self.serve()
        jpeg = jpegs()[0]
        for name, query, body, headers in [
            ("y4m", "", y4m([]) + marked(FRAMES[0], "y4m"), {}),
            ("header", f"size={SIZE}", FRAMES[0], {"X-Meta": '"header"'}),
            ("jpeg", "format=mjpeg&markers=on",
             b'FRAME XBYTES=%d XMETA="jpeg"\n' % len(jpeg) + jpeg, {}),
        ]:
            daemon.fetch(f"/streams/{name}?{query}", "PUT", body, headers)
            snapshot = daemon.ask(f"/streams/{name}/snapshot.jpg")
            self.assertEqual((meta_of(snapshot.headers), snapshot.body), (name, jpeg))

    def test_a_fault_is_named_and_the_frames_before_it_stay(self):
        daemon = self.serve()
        for faulty, words in [(marked(FRAMES[1], "x" * 4095), b"4097 bytes: give at most 4096"),
                              (b"FRAME XMETA={'a': 1}\n" + FRAMES[1], b"give JSON"),
                              (b'FRAME XMETA="\xff"\n' + FRAMES[1], b"UTF-8"),
                              (FRAMES[1], b"no FRAME marker")]:
            answer = exchange(daemon.tcp,
                              f"{HELLO}\n".encode() + marked(FRAMES[0], "x" * 4094) + faulty)
            self.assertRegex(answer, rb"\nERROR code=bad_frame .*" + words)
            self.assertEqual(daemon.snapshot("cam"), jpegs()[0])

    def test_end_may_follow_a_frame_that_might_have_been_padded(self):
        connection, reply = self.serve().dial("MJPEGD/1 markers=on reply=status\n")
        connection.sendall(y4m([bytes(6 * 4 * 3 // 2)], "W6 H4") + b"END\n")
        self.assertRegex(reply.read(), rb"\nEND frames=1 ")

    def test_end_frees_the_name_without_a_half_close(self):
        daemon = self.serve()
        for _ in range(2):
            connection, reply = daemon.dial(f"{HELLO}\n")
            connection.sendall(marked(FRAMES[0], 1) * 3 + b"END\n")
            self.assertRegex(reply.read(), rb"^OK .*\nEND frames=3 ")


class Relayed(ClusterTest):
    def test_it_reaches_the_viewers_of_another_node(self):
        owner, other = self.cluster(2)
        producer, _ = owner.dial(f"{HELLO}\n")
        producer.sendall(marked(FRAMES[0], {"é": "x" * 4000}))
        other.await_status("cam", frames_in=1)
        viewer = other.watch("cam", "quality=50")
        self.assertEqual(meta_of(part_numbered(viewer, 0)[0]), {"é": "x" * 4000})
        producer.sendall(marked(FRAMES[0], 2))
        part_where(viewer, lambda headers, _: meta_of(headers) == 2)
        self.assertEqual(meta_of(other.ask("/streams/cam/snapshot.jpg").headers), 2)
