"""Network cameras on loopback, and JPEGs as cameras make them."""

import contextlib
import functools
import http.client
import itertools
import socket
import struct
import threading
import time

from harness import PATIENCE, encode, pictures, y4m

MULTIPART = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"


@functools.cache
def camera_jpegs(*options, width=64, height=48):
    """Four JPEGs, at a quality that nothing else here uses."""
    return encode(y4m(pictures(4, width, height), f"W{width} H{height}"), "--quality", 63, *options)


def segment(marker, body):
    return struct.pack(">BBH", 0xff, marker, len(body) + 2) + body


def with_exif(jpeg, orientation=1, thumbnail=b""):
    tiff = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    return jpeg[:2] + segment(0xe1, b"Exif\0\0" + tiff + thumbnail) + jpeg[2:]


def without_tables(jpeg):
    """Without Huffman tables, as USB cameras send it."""
    kept, at = jpeg[:2], 2
    while jpeg[at + 1] != 0xda:
        end = at + 2 + int.from_bytes(jpeg[at + 2:at + 4], "big")
        kept += b"" if jpeg[at + 1] == 0xc4 else jpeg[at:end]
        at = end
    return kept + jpeg[at:]


def part(jpeg):
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    return head + jpeg + b"\r\n"


def whole_answer(body, content_type="image/jpeg"):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    return [head.encode() + body]


def paced(pieces, rate=50):
    """The pieces round and round, at that rate, for a bounded time."""
    start = time.monotonic()
    for index, piece in zip(range(PATIENCE * rate), itertools.cycle(pieces)):
        time.sleep(max(0, start + index / rate - time.monotonic()))
        yield piece


def video(jpegs, rate=50, head=MULTIPART, wrap=part):
    """The answer of a camera that shows these JPEGs."""
    return lambda *_: itertools.chain([head], paced(map(wrap, jpegs), rate))


class HttpCamera:
    """Answers each request with the pieces of `answer(target, headers)`, and then hangs up."""

    def __init__(self, test, answer, context=None):
        self.answer, self.context, self.targets = answer, context, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.port}"
        test.addCleanup(self.listener.close)
        test.addCleanup(self.listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = self.listener.accept()[0]
                threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection):
        with contextlib.suppress(OSError, IndexError), connection:
            if self.context:
                connection = self.context.wrap_socket(connection, server_side=True)
            with connection, connection.makefile("rb") as reader:
                self.targets.append(target := reader.readline().split()[1].decode())
                for piece in self.answer(target, http.client.parse_headers(reader)):
                    connection.sendall(piece)
