"""Runs the program that MJPEGD names, on loopback, with input that the tests make themselves."""

import contextlib
import http.client
import json
import os
import random
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

BINARY = os.environ.get("MJPEGD", str(Path(__file__).resolve().parents[2] / "build/mjpegd"))
PATIENCE = 60  # Seconds until a hang counts as a failure. No test depends on speed.
WIDTH, HEIGHT = 64, 48
SIZE = f"{WIDTH}x{HEIGHT}"

# A sanitizer's report must not pass for the exit status of bad input.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    os.environ.setdefault(f"{sanitizer}_OPTIONS", "exitcode=66")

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


class Daemon:
    def __init__(self, test, options):
        self.test = test
        self.log_path = test.folder / f"daemon-{id(self)}.log"
        command = [BINARY, "serve", "--http", "0", "--tcp", "0", "--backend", "cpu", *options]
        with self.log_path.open("wb") as log:
            self.process = test.start(*command, stderr=log)
        test.addCleanup(self.stop)
        ports = eventually(lambda: re.search(r"tcp://\S+:(\d+), .*:(\d+)/", self.log()))
        self.tcp, self.http = map(int, ports.groups())

    def log(self):
        return self.log_path.read_text()

    def stop(self):
        self.process.terminate()
        self.wait()

    def wait(self):
        self.test.assertEqual(self.process.wait(PATIENCE), 0, self.log())

    def url(self, path):
        return f"http://127.0.0.1:{self.http}{path}"

    def open(self, path, method="GET", body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.http, timeout=PATIENCE)
        self.test.addCleanup(connection.close)
        connection.request(method, path, body, {"Connection": "close"})
        response = connection.getresponse()
        self.test.addCleanup(response.close)
        return response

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
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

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

    def serve(self, *options):
        """A daemon that must exit with 0 on SIGTERM when the test is over."""
        return Daemon(self, options)
