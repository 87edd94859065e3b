"""Network cameras on loopback, and JPEGs as cameras make them."""

import base64
import contextlib
import functools
import http.client
import itertools
import re
import socket
import struct
import threading
import time

from harness import PATIENCE, Test, encode, eventually, ffmpeg, pictures, y4m

MULTIPART = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"


@functools.cache
def camera_jpegs(*options, width=64, height=48):
    """Four JPEGs, at a quality that nothing else here uses."""
    return encode(y4m(pictures(4, width, height), f"W{width} H{height}"), "--quality", 63, *options)


def moving(seconds, *options, size="160x120"):
    return ffmpeg("-f", "lavfi", "-i", f"testsrc2=size={size}:rate=10:duration={seconds}", *options)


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


def redirection(url):
    return [f"HTTP/1.1 302 Found\r\nLocation: {url}\r\n\r\n".encode()]


def files(folder, ranges=True, says_so=True):
    """The answers of a web server that has the files in that folder."""
    def answer(target, headers):
        path = folder / target[1:].partition("?")[0]
        if not path.is_file():
            return [b"HTTP/1.1 404 Not Found\r\n\r\n"]
        body = path.read_bytes()
        head = "200 OK"
        if says_so:
            head += "\r\nAccept-Ranges: " + ("bytes" if ranges else "none")
        if ranges and headers["Range"]:
            first, last = headers["Range"].removeprefix("bytes=").split("-")
            last = last or len(body) - 1
            head = f"206 Partial Content\r\nContent-Range: bytes {first}-{last}/{len(body)}"
            body = body[int(first):int(last) + 1]
        return [f"HTTP/1.1 {head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body]

    return answer


def behind_login(answer):
    """That answer for the user me with the password s3cret, and a challenge for anyone else."""
    login = "Basic " + base64.b64encode(b"me:s3cret").decode()
    challenge = [b'HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n']
    return lambda target, headers: (
        answer(target, headers) if headers["Authorization"] == login else challenge)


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
        self.headers = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.port}"
        self.login_url = self.url.replace("://", "://me:s3cret@")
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
                self.headers.append(headers := http.client.parse_headers(reader))
                for piece in self.answer(target, headers):
                    connection.sendall(piece)


def bare_server(test, talk, context=None):
    """The port of a server that calls `talk` with each connection."""
    def serve(connection):
        with contextlib.suppress(OSError), connection:
            if context:
                connection = context.wrap_socket(connection, server_side=True)
            with connection:
                talk(connection)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()

    listener = socket.create_server(("127.0.0.1", 0))
    test.addCleanup(listener.close)
    test.addCleanup(listener.shutdown, socket.SHUT_RDWR)
    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]


def rtsp_camera(clip, to_tcp=None):
    """Plays that MPEG-TS to a client, over TCP or UDP. With `to_tcp`, it plays only over UDP, and
    that is its status and its transport for a client that asks for TCP."""
    sdp = ("v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=a\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\n"
           "a=control:a\r\n")

    def play(peer, port):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for n in range(len(clip) // 188):
                packet = struct.pack(">BBHII", 0x80, 33, n, n, 1) + clip[188 * n:][:188]
                if port:
                    sender.sendto(packet, ("127.0.0.1", int(port[1])))
                    time.sleep(0.001)
                else:
                    peer.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    def talk(peer):
        with peer.makefile("rb") as reader:
            while method := reader.readline().partition(b" ")[0]:
                headers = http.client.parse_headers(reader)
                status, end = "200 OK", "\r\n"
                if method == b"DESCRIBE":
                    end = f"Content-Length: {len(sdp)}\r\n\r\n{sdp}"
                if method == b"SETUP":
                    transport = headers["Transport"]
                    port = re.search(r"client_port=(\d+)", transport)
                    if to_tcp and not port:
                        status, transport = to_tcp
                    end = f"Session: 1\r\nTransport: {transport}\r\n\r\n"
                peer.sendall(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{end}".encode())
                if method == b"PLAY":
                    if to_tcp and not port:
                        return
                    play(peer, port)

    return talk


class CameraTest(Test):
    def serve_cameras(self, urls, *options, **more):
        sources = (f"--source={name}={url}" for name, url in urls.items())
        return self.serve(*sources, *options, **more)

    def await_frames(self, daemon, name, count):
        eventually(lambda: daemon.status(name)["frames_in"] >= count)

    def await_error(self, daemon, name):
        return eventually(lambda: daemon.status(name)["error"])
