"""Runs the program that MJPEGD names, on loopback, with input that the tests make themselves."""

import contextlib
import http.client
import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
import time
import unittest
import unittest.mock
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("MJPEGD", str(ROOT / "build/mjpegd"))
# The folder that holds the package mjpegd.
PYTHON_PACKAGE = os.environ.get("MJPEGD_PYTHON", str(Path(BINARY).parent / "python"))
SANITIZERS = os.environ.get("MJPEGD_SANITIZE", "")  # Those that the daemon was built with.
PATIENCE = 60  # Seconds until a hang counts as a failure. No test depends on speed.
WIDTH, HEIGHT = 64, 48
SIZE = f"{WIDTH}x{HEIGHT}"

# A sanitizer's report must not pass for the exit status of bad input.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=66")
os.environ.setdefault("LSAN_OPTIONS",
                      f"print_suppressions=0 suppressions='{ROOT}/tests/e2e/lsan.supp'")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=66")
os.environ.setdefault("TSAN_OPTIONS",
                      f"exitcode=66 atexit_sleep_ms=0 suppressions='{ROOT}/tests/e2e/tsan.supp'")

needs_ffmpeg = unittest.skipUnless(shutil.which("ffmpeg"), "ffmpeg is not installed")


def run(*command, data=b"", status=0):
    words = [str(word) for word in command]
    done = subprocess.run(words, input=data, capture_output=True, timeout=PATIENCE)
    done.stderr = done.stderr.decode(errors="replace")
    assert done.returncode == status, f"{words} exited {done.returncode}: {done.stderr}"
    return done


def mjpegd(*arguments, **options):
    return run(BINARY, *arguments, **options)


def ffmpeg(*arguments, data=b""):
    return run("ffmpeg", "-v", "error", "-y", *arguments, data=data).stdout


def pictures(count, width=WIDTH, height=HEIGHT):
    """Distinct I420 frames, the same on every run."""
    return [random.Random(seed).randbytes(width * height * 3 // 2) for seed in range(count)]


def y4m(frames, tags=f"W{WIDTH} H{HEIGHT} F25:1"):
    return f"YUV4MPEG2 {tags}\n".encode() + b"".join(b"FRAME\n" + frame for frame in frames)


def split_jpegs(data):
    *whole, rest = data.split(b"\xff\xd9")
    assert not rest and all(jpeg.startswith(b"\xff\xd8") for jpeg in whole), "not JPEGs"
    return [jpeg + b"\xff\xd9" for jpeg in whole]


def unstamped(recorded):
    """The bytes without the comments that recorded frames have."""
    while (title := recorded.find(b"mjpegd-frame 1 ")) >= 0:
        marker = title - (6 if recorded[title - 2:title] == b"\0\1" else 4)
        length = int.from_bytes(recorded[marker + 2:marker + 4], "big")
        recorded = recorded[:marker] + recorded[marker + 2 + length:]
    return recorded


def jpeg_size(jpeg):
    at = 2
    while jpeg[at + 1] != 0xc0:
        at += 2 + int.from_bytes(jpeg[at + 2:at + 4], "big")
    return struct.unpack_from(">HH", jpeg, at + 5)[::-1]


def encode(data, *options):
    return split_jpegs(mjpegd("encode", "-", "-", *options, data=data).stdout)


def eventually(probe):
    """The first true result of `probe`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def fields(line):
    return dict(word.split("=", 1) for word in line.decode().split() if "=" in word)


def read_frame(reader):
    """The fields and the JPEG of the next FRAME of a reply."""
    line = reader.readline()
    assert line.startswith(b"FRAME "), line
    return fields(line), reader.read(int(fields(line)["bytes"]))


def read_part(reader):
    """The headers and the JPEG of the next part of a stream, or None at its end."""
    boundary = reader.readline()
    if boundary == b"--mjpegd--\r\n":
        return None
    assert boundary == b"--mjpegd\r\n", boundary
    headers = http.client.parse_headers(reader)
    jpeg = reader.read(int(headers["Content-Length"]))
    assert reader.read(2) == b"\r\n"
    return headers, jpeg


def part_numbered(reader, sequence):
    """The producer's frame of that number, after any repeats and cards."""
    deadline = time.monotonic() + PATIENCE
    while True:
        assert time.monotonic() < deadline, "it never came"
        headers, jpeg = read_part(reader)
        if "X-No-Signal" not in headers and headers["X-Sequence"] == str(sequence):
            return headers, jpeg


def websocket_request(path, headers=""):
    """With the key of RFC 6455's example."""
    return (f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\n"
            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n{headers}\r\n")


def read_head(reader):
    """The status and the headers of an answer."""
    return int(reader.readline().split()[1]), http.client.parse_headers(reader)


def read_message(reader):
    """The opcode and the payload of the next WebSocket message."""
    first, length = reader.read(2)
    assert first & 0xf0 == 0x80 and length < 128, "not whole and unmasked"
    if length >= 126:
        length = int.from_bytes(reader.read(2 if length == 126 else 8), "big")
    return first & 15, reader.read(length)


def exchange(port, data):
    """Sends all, half-closes, and returns what came back meanwhile."""
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:

        def send():
            with contextlib.suppress(OSError):
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)

        sender = threading.Thread(target=send)
        sender.start()
        answer = bytearray()
        with contextlib.suppress(ConnectionResetError):
            while chunk := connection.recv(1 << 20):
                answer += chunk
        sender.join()
    return bytes(answer)


def stall(test, daemon, path):
    """The socket of a viewer that asks for `path`, and takes next to nothing until it is read."""
    viewer = socket.socket()
    test.addCleanup(viewer.close)
    viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
    viewer.settimeout(PATIENCE)
    viewer.connect(("127.0.0.1", daemon.http))
    viewer.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return viewer


def process_status(daemon, field):
    """A number from /proc/PID/status, where sizes are in KiB."""
    text = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"^{field}:\s*(\d+)", text, re.MULTILINE)[1])


def daemon_variables(test, options, variables=None):
    """A daemon's environment, with a state folder of its own. Most tests are not about rights, so
    anyone may do anything unless the daemon is given a token, or `MJPEGD_ANYONE` is."""
    words = [*map(str, options), *(variables or {})]
    files = [Path(path) for flag, path in zip(words, words[1:]) if flag == "--config"]
    said = " ".join(words + [file.read_text(errors="replace") for file in files if file.is_file()])
    rights = {} if re.search("[-_]token|anyone", said, re.I) else {"MJPEGD_ANYONE": "admin"}
    state = {"MJPEGD_STATE_DIR": tempfile.mkdtemp(dir=test.states)}
    merged = os.environ | state | rights | (variables or {})
    return {name: value for name, value in merged.items() if value is not None}


class Daemon:
    def __init__(self, test, options, variables=None):
        self.test = test
        self.log_path = test.folder / f"daemon-{id(self)}.log"
        command = [BINARY, "serve", "--http", "0", "--tcp", "0", "--backend", "cpu", *options]
        self.variables = daemon_variables(test, options, variables)
        with self.log_path.open("wb") as log:
            self.process = test.start(*command, stderr=log, env=self.variables)
        test.addCleanup(self.stop)
        self.tcp, self.http = map(int, self.await_log(r"(?:tcp|tls)://\S+:(\d+), .*:(\d+)/"))

    def log(self):
        return self.log_path.read_text()

    def await_log(self, pattern):
        """The groups of the first match."""
        def probe():
            running = self.process.poll() is None
            found = re.search(pattern, self.log())
            assert found or running, self.log()
            return found

        return eventually(probe).groups()

    def made_token(self):
        """The admin token that it has made for itself."""
        return Path(self.await_log(r"the admin token is in (.*)")[0]).read_text().strip()

    def own_port(self, name):
        return int(self.await_log(rf"stream {name}: listening on \S+:(\d+)")[0])

    def stop(self):
        self.process.terminate()
        self.wait()

    def wait(self):
        self.test.assertEqual(self.process.wait(PATIENCE), 0, self.log())

    def url(self, path):
        return f"http://127.0.0.1:{self.http}{path}"

    def open(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.http, timeout=PATIENCE)
        self.test.addCleanup(connection.close)
        connection.request(method, path, body, {"Connection": "close", **headers})
        response = connection.getresponse()
        self.test.addCleanup(response.close)
        return response

    def ask(self, path, method="GET", body=None, headers=None):
        """A whole answer, with its `body`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.http, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
        return response

    def fetch(self, *request, **more):
        """The body of an answer that must be 200."""
        response = self.ask(*request, **more)
        self.test.assertEqual(response.status, 200, (request[0], response.body[:300]))
        return response.body

    def refusal(self, *request, **more):
        response = self.ask(*request, **more)
        return response.status, response.status >= 400 and json.loads(response.body)["error"]

    def metrics(self):
        lines = self.fetch("/metrics").decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def status(self, name):
        """Empty if there is no such stream."""
        with self.open(f"/streams/{name}") as response:
            return json.load(response) if response.status == 200 else {}

    def await_status(self, name, **wanted):
        def probe():
            status = self.status(name)
            return status if wanted.items() <= status.items() else None

        return eventually(probe)

    def snapshot(self, name):
        with self.open(f"/streams/{name}/snapshot.jpg") as response:
            self.test.assertEqual(response.status, 200)
            return response.read()

    def watch(self, name):
        viewers = eventually(lambda: self.status(name))["viewers"]
        response = self.open(f"/streams/{name}/stream.mjpg")
        self.await_status(name, viewers=viewers + 1)
        return response

    def dial(self, opening, port=None):
        """A connection that has sent `opening`, and a reader of it."""
        connection = socket.create_connection(("127.0.0.1", port or self.tcp), PATIENCE)
        reader = connection.makefile("rb")
        self.test.addCleanup(connection.close)
        self.test.addCleanup(reader.close)
        connection.sendall(opening.encode())
        return connection, reader


class Test(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.states = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # No daemon that a test starts by hand may keep its state in the user's own folder.
        self.enterContext(unittest.mock.patch.dict(os.environ, XDG_STATE_HOME=str(self.states)))

    def file(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def start(self, *command, **options):
        """A process that ends with the test at the latest."""
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([str(word) for word in command], **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def serve(self, *options, variables=None):
        """A daemon that must exit with 0 on SIGTERM when the test is over."""
        return Daemon(self, options, variables)

    def serve_on_sockets(self, *options):
        """The process of a daemon on the Unix sockets `tcp` and `http` in the test's folder."""
        sockets = [f"--{port}=unix:{self.folder / port}" for port in ("tcp", "http")]
        with (self.folder / "sockets.log").open("ab") as log:
            process = self.start(BINARY, "serve", "--backend=cpu", *sockets, *options, stderr=log)
        probe = [BINARY, "health", sockets[1]]
        eventually(lambda: subprocess.run(probe, capture_output=True).returncode == 0)
        return process
