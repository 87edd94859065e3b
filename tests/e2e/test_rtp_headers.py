"""RTP carries a camera's JPEG whatever its header holds."""

import socket

from cameras import CameraTest, HttpCamera, camera_jpegs, segment, video
from harness import PATIENCE, eventually
from test_outputs import free_rtp_port

LUMA, CHROMA = bytes(range(2, 66)), bytes(range(30, 94))


def split(jpeg):
    """The segments that hold no quantization table, and the coded data."""
    kept, at, marker = b"", 2, None
    while marker != 0xda:
        marker, end = jpeg[at + 1], at + 2 + int.from_bytes(jpeg[at + 2:at + 4], "big")
        kept += b"" if marker == 0xdb else jpeg[at:end]
        at = end
    return kept, jpeg[at:-2]


def table(number, steps):
    return segment(0xdb, bytes([number]) + steps)


class Headers(CameraTest):
    def sent(self, *segments):
        """The tables and the coded data that arrive, of a JPEG that starts with those segments."""
        jpeg = b"\xff\xd8" + b"".join(segments + split(camera_jpegs()[0])) + b"\xff\xd9"
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", eventually(free_rtp_port)))
            receiver.settimeout(PATIENCE)
            daemon = self.serve_cameras(
                {"cam": HttpCamera(self, video([jpeg])).url},
                "--output", f"cam=rtp://127.0.0.1:{receiver.getsockname()[1]}")
            payload, last = b"", False
            while not last:
                packet = receiver.recv(2048)
                payload, last = payload + packet[20:], packet[1] & 0x80
            daemon.stop()
        self.assertEqual(payload[:4], b"\0\0\0\x80")
        return payload[4:68], payload[68:132], payload[132:]

    def test_the_tables_go_in_order_and_the_scan_as_it_came(self):
        profile = segment(0xe2, b"ICC_PROFILE\0\1\1" + b"\xff\xc0\xff\xdb\xff\xda" * 40)
        wide = bytes(byte for step in LUMA for byte in (0, step))
        headers = {"chroma first": (table(1, CHROMA), table(0, LUMA)),
                   "in one segment": (table(1, CHROMA + b"\0" + LUMA),),
                   "spare tables": (table(2, CHROMA), table(0, CHROMA), table(1, CHROMA),
                                    table(0, LUMA)),
                   "16 bits": (table(0x10, wide), table(1, CHROMA)),
                   "a profile": (profile, table(0, LUMA), table(1, CHROMA))}
        for name, segments in headers.items():
            with self.subTest(name):
                self.assertEqual(self.sent(*segments), (LUMA, CHROMA, split(camera_jpegs()[0])[1]))

    def test_steps_that_look_like_a_marker_are_sent(self):
        _, chroma, scan = self.sent(table(0, LUMA), table(1, CHROMA[:-2] + b"\xff\xc0"))
        self.assertEqual((chroma, scan), (CHROMA[:-2] + b"\xfe\xc0", split(camera_jpegs()[0])[1]))

    def test_steps_over_255_are_encoded_again(self):
        wide = bytes(byte for step in LUMA[:-1] for byte in (0, step)) + b"\1\1"
        self.assertEqual(self.sent(table(0x10, wide), table(1, CHROMA))[:2],
                         (LUMA[:-1] + b"\xff", CHROMA))
