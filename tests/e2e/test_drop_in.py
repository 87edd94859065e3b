"""What stands in for ustreamer and mjpg-streamer: Unix sockets, their routes and their fields."""

import http.client
import json
import shutil
import socket
import stat
import subprocess
import unittest

from harness import PATIENCE, SIZE, Test, eventually, mjpegd, y4m
from nodes import FRAMES, jpegs

TOKENS = ("--view-token", "see", "--publish-token", "give")


class SocketTest(Test):
    def get(self, name, path):
        connection = http.client.HTTPConnection("localhost")
        self.addCleanup(connection.close)
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(PATIENCE)
        connection.sock.connect(str(self.folder / name))
        connection.request("GET", path)
        return self.enterContext(connection.getresponse())

    def send(self, *options, status=0):
        return mjpegd("send", "-", f"--to=unix:{self.folder}/tcp", *options,
                      data=y4m(FRAMES[:1]), status=status)


class UnixSockets(SocketTest):
    def test_they_serve_keep_their_tokens_and_go_with_the_daemon(self):
        daemon = self.serve_on_sockets(*TOKENS)
        for name in "tcp", "http":
            self.assertEqual(stat.filemode((self.folder / name).stat().st_mode), "srw-rw----")
        self.assertIn("token", self.send("--name=default", status=1).stderr)
        self.send("--name=default", "--token=give")
        self.assertEqual(self.get("http", "/snapshot").status, 401)
        self.assertEqual(self.get("http", "/snapshot?token=see").read(), jpegs()[0])
        daemon.terminate()
        self.assertEqual(daemon.wait(PATIENCE), 0)
        self.assertFalse((self.folder / "tcp").exists() or (self.folder / "http").exists())

    def test_only_a_dead_socket_is_replaced(self):
        first = self.serve_on_sockets()
        precious = self.file("file", b"mine")
        for path in self.folder / "http", precious:
            self.assertIn("in use", mjpegd("serve", "--tcp=0", f"--http=unix:{path}",
                                           status=1).stderr)
        self.assertEqual(precious.read_bytes(), b"mine")
        self.assertEqual(self.get("http", "/healthz").status, 200)
        first.kill()
        first.wait(PATIENCE)
        self.serve_on_sockets()


def shape(value):
    """Its keys and types. A viewer's id is no field."""
    if not isinstance(value, dict):
        return type(value).__name__
    return {key: shape(*inner.values()) if key == "clients_stat" else shape(inner)
            for key, inner in value.items()}


def own_headers(headers):
    """The kind of value of each of ustreamer's own."""
    return {name: shape(json.loads(value)) for name, value in headers.items()
            if name.startswith("X-UStreamer-")}


class Ustreamer(SocketTest):
    def answers(self, name):
        viewer = self.get(name, "/stream?key=a%20b&extra_headers=1")
        while not viewer.readline().startswith(b"--"):
            pass
        part = http.client.parse_headers(viewer)
        state = json.load(self.get(name, "/state"))
        [(number, client)] = state["result"]["stream"]["clients_stat"].items()
        # Debian 12's ustreamer has the key only in the cookie.
        self.assertEqual((client.get("key", "a%20b"), client["extra_headers"]), ("a%20b", True))
        self.assertEqual(viewer.headers["Set-Cookie"],
                         f"stream_client=a%20b/{number}; path=/; max-age=30")
        return state, part, self.get(name, "/snapshot").headers

    def own_answers(self):
        self.serve_on_sockets()
        self.send("--name=default")
        return self.answers("http")

    def test_the_values_are_the_streams(self):
        state, part, snapshot = self.own_answers()
        self.assertEqual(state["result"]["source"]["resolution"], {"width": 64, "height": 48})
        self.assertEqual(state["result"]["stream"]["clients"], 1)
        self.assertIn('"key": "a%20b"', json.dumps(state))
        for headers in part, snapshot:
            self.assertEqual("{X-UStreamer-Width}x{X-UStreamer-Height}".format_map(headers), SIZE)
        times = [float(part[f"X-UStreamer-{step}-Time"]) for step in ("Grab", "Encode-End", "Send")]
        self.assertEqual(times, sorted(times))

    @unittest.skipUnless(shutil.which("ustreamer"), "ustreamer is not installed")
    def test_every_field_of_the_real_one_is_there(self):
        # Without a camera, it serves a picture of its own.
        self.start("ustreamer", "--device", self.folder / "none", "--unix", self.folder / "real",
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually((self.folder / "real").exists)
        real, own = self.answers("real"), self.own_answers()

        def assert_within(theirs, ours):
            if not isinstance(theirs, dict):
                return self.assertEqual(theirs, ours)
            for key in theirs:
                assert_within(theirs[key], ours[key])

        assert_within(shape(real[0]), shape(own[0]))
        for theirs, ours in zip(real[1:], own[1:]):
            self.assertGreater(len(own_headers(theirs)), 8)
            self.assertEqual(own_headers(theirs), own_headers(ours))


class MjpgStreamer(Test):
    def test_cameras_are_numbered_by_name_after_the_default(self):
        daemon = self.serve()
        for name, frame in zip(("default", "attic", "yard"), FRAMES):
            daemon.fetch(f"/streams/{name}", "PUT", y4m([frame]))
        for number, frame in enumerate([0, 1, 2]):
            self.assertEqual(daemon.fetch(f"/?action=snapshot_{number}"), jpegs()[frame])
        daemon.open("/?action=stream_2")
        daemon.await_status("yard", viewers=1)
