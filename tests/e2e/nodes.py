"""Daemons that know each other, on loopback."""

import atexit
import contextlib
import functools
import http.client
import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import (BINARY, PATIENCE, SIZE, Daemon, Test, daemon_variables, encode, eventually,
                     pictures, read_part, run, y4m)

FRAMES = pictures(4)


@functools.cache
def jpegs(*options):
    """FRAMES as one machine encodes them."""
    return encode(y4m(FRAMES), *options)


def free_ports(count):
    """They stay bound here, so that only a server that is told of one can take it."""
    reservations = [socket.socket() for _ in range(count)]
    for reservation in reservations:
        atexit.register(reservation.close)
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
    return [reservation.getsockname()[1] for reservation in reservations]


def certify(folder, name, subjects):
    """The files of a certificate that is its own authority, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={name}", "-addext", f"subjectAltName={subjects}",
        "-keyout", key, "-out", certificate)
    return certificate, key


def part_where(viewer, wanted):
    """The first part of whose headers and JPEG `wanted` holds."""
    def probe():
        for _ in range(20):  # Between pauses, to catch up with a camera.
            part = read_part(viewer)
            assert part, "the stream ended"
            if wanted(*part):
                return part

    return eventually(probe)


def await_picture(viewer, jpeg):
    """Returns its headers."""
    return part_where(viewer, lambda _, shown: shown == jpeg)[0]


def await_card(viewer):
    return part_where(viewer, lambda headers, _: "X-No-Signal" in headers)[1]


class Client(Daemon):
    """Asks a port as Daemon does, but with `token` and the TLS of `context` if those are set."""

    token = context = None
    host = server_name = "127.0.0.1"

    def __init__(self, test, http_port, tcp_port):
        self.test, self.http, self.tcp = test, http_port, tcp_port

    def connect(self, port):
        connection = socket.create_connection((self.host, port), PATIENCE)
        if self.context:
            connection = self.context.wrap_socket(connection, server_hostname=self.server_name)
        return connection

    def open(self, path, method="GET", body=None, **headers):
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        connection = http.client.HTTPConnection(self.host, self.http)
        self.test.addCleanup(connection.close)
        connection.sock = self.connect(self.http)
        connection.request(method, path, body, {"Connection": "close", **headers})
        response = connection.getresponse()
        self.test.addCleanup(response.close)
        return response

    def ask(self, path, method="GET", body=None, headers=None):
        with self.open(path, method, body, **(headers or {})) as response:
            response.body = response.read()
        return response

    def watch(self, name, query=""):
        response = self.open(f"/streams/{name}/stream.mjpg?{query}")
        self.test.assertEqual(response.status, 200)
        return response

    def listing(self):
        """Each stream's name and node."""
        return [(one["name"], one["node"]) for one in json.loads(self.fetch("/streams"))["streams"]]

    def await_gauge(self, name, value):
        eventually(lambda: self.metrics().get(f"mjpegd_{name}") == value)


class Node(Client):
    """Must exit with 0 on SIGTERM when the test is over, unless the test has killed it."""

    def __init__(self, test, port, options, variables=None, host="127.0.0.1", launcher=(),
                 tcp_port=0):
        self.test, self.host, self.address, self.killed = test, host, f"{host}:{port}", False
        self.log_path = test.folder / f"node-{id(self)}.log"
        self.variables = daemon_variables(test, options, variables)
        with self.log_path.open("wb") as log:
            self.process = test.start(
                *launcher, BINARY, "serve", "--http", self.address, "--tcp", f"{host}:{tcp_port}",
                "--backend", "cpu", *options,
                stderr=log, env={"MJPEGD_DRAIN_SECONDS": "0"} | self.variables)
        test.addCleanup(self.stop)
        self.tcp, self.http = map(int, self.await_log(r"(?:tcp|tls)://\S+:(\d+), .*:(\d+)/"))

    def kill(self):
        self.killed = True
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self):
        if not self.killed:
            self.process.send_signal(signal.SIGCONT)
            super().stop()


class Camera:
    """Sends FRAMES[showing] twenty times a second, until it is stopped or cut off."""

    def __init__(self, client, name, showing=0, words=""):
        self.showing, self.stopped = showing, threading.Event()
        self.connection = client.connect(client.tcp)
        self.connection.sendall(f"MJPEGD/1 name={name} size={SIZE} rate=20 {words}\n".encode())
        self.thread = threading.Thread(target=self.send)
        self.thread.start()
        client.test.addCleanup(self.stop)

    def send(self):
        with self.connection, contextlib.suppress(OSError):
            while not self.stopped.is_set():
                self.connection.sendall(FRAMES[self.showing])
                self.stopped.wait(0.05)

    def stop(self):
        self.stopped.set()
        self.thread.join()


class ClusterTest(Test):
    def cluster(self, count, *options, token=None, context=None):
        """Nodes that have found each other."""
        return self.cluster_of([()] * count, *options, token=token, context=context)

    def cluster_of(self, own_options, *options, token=None, context=None):
        """The same, with some options that differ from node to node."""
        count = len(own_options)
        ports = free_ports(count)
        self.options = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports), *options]
        with ThreadPoolExecutor(count) as pool:
            self.nodes = list(pool.map(lambda port, own: Node(self, port, [*self.options, *own]),
                                       ports, own_options))
        for node in self.nodes:
            node.token, node.context = token, context
            node.listing()  # It asks the others now, and not at its next tick.
            node.await_gauge("peers", count - 1)
        return self.nodes

    def publish(self, owner, name, showing=0, words=""):
        """A camera whose stream all running nodes know to be live on `owner`."""
        camera = Camera(owner, name, showing, words)
        for node in self.nodes:
            if node.process.poll() is None:
                node.await_status(name, live=True, node=None if node is owner else owner.address)
        return camera
