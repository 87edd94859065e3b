"""How nodes find and trust each other."""

import http.server
import shutil
import signal
import ssl
import subprocess
import threading
import unittest

from harness import mjpegd
from nodes import Camera, ClusterTest, Node, await_picture, certify, free_ports, jpegs

TOKENS = ["--publish-token=s3cret-p", "--view-token=s3cret-v"]


def with_hosts(path):
    """The start of a command that has `path` as its own /etc/hosts."""
    return ["unshare", "--map-root-user", "--mount",
            "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', path]


class Finding(ClusterTest):
    def test_peers_come_from_a_variable_or_a_file_and_count_once(self):
        ports = free_ports(3)
        addresses = [f"127.0.0.1:{port}" for port in ports]
        self.nodes = [
            Node(self, ports[0], [], {"MJPEGD_PEERS": ",".join(addresses[1:])}),
            Node(self, ports[1], ["--config", self.file("a", f"peers = {addresses}".encode())]),
            Node(self, ports[2], ["--config", self.file(
                "b", f"peers = '{','.join(addresses * 2)}'".encode())])]
        for index, node in enumerate(self.nodes):
            self.publish(node, f"cam{index}")
        for node in self.nodes:
            node.await_gauge("peers", 2)
            self.assertEqual(len(node.listing()), 3)

    def test_a_name_stands_for_all_its_addresses_as_they_change(self):
        hosts = self.file("hosts", b"127.0.0.1 nodes.test\n127.0.0.2 nodes.test\n")
        if (not shutil.which("unshare")
                or subprocess.run([*with_hosts(hosts), "true"], capture_output=True).returncode):
            self.skipTest("a process can't have a hosts file of its own here")
        [port] = free_ports(1)
        first, second, third = (
            Node(self, port, ["--peers", f"nodes.test:{port}"], {"RESOLV_MULTI": "on"},
                 f"127.0.0.{index}", with_hosts(hosts)) for index in (1, 2, 3))
        Camera(second, "old")
        Camera(third, "new", showing=1)
        first.await_status("old", live=True, node=second.address)
        self.assertEqual(first.listing(), [("old", second.address)])
        with hosts.open("r+") as file:
            file.write("127.0.0.1 nodes.test\n127.0.0.3 nodes.test\n")
        first.await_status("new", live=True, node=third.address)
        self.assertEqual(first.snapshot("new"), jpegs()[1])
        # One that has left the name may be draining.
        self.assertEqual(first.snapshot("old"), jpegs()[0])

    def test_a_start_that_could_not_work_is_refused(self):
        many = ",".join(f"127.0.0.1:{port}" for port in free_ports(65))
        one = many.split(",")[0]
        for options, reason in [(["127.0.0.1:0"], "HTTP addresses"), ([many], "64"),
                                *(([one, token], "--admin-token") for token in TOKENS)]:
            with self.subTest(reason):
                said = mjpegd("serve", "--http", 0, "--tcp", 0, "--peers", *options, status=2)
                self.assertIn(reason, said.stderr)


class Trust(ClusterTest):
    def test_a_relay_lends_nobody_the_admin_token(self):
        owner, other = self.cluster(2, *TOKENS, "--admin-token=s3cret-a", "--log-level=debug",
                                    token="s3cret-v")
        self.publish(owner, "cam", words="token=s3cret-p")
        await_picture(other.watch("cam"), jpegs()[0])
        requests = [("/streams/cam", "GET", None), ("/streams/cam/snapshot.jpg", "GET", None),
                    ("/streams/cam/stream.mjpg", "GET", None), ("/streams/cam", "PATCH", b"{}"),
                    ("/streams/cam", "DELETE", None)]
        owner.token = None
        as_a_node = {"X-Mjpegd-Node": "test", "X-Mjpegd-Protocol": "2"}
        self.assertEqual(owner.ask("/streams", headers=as_a_node).status, 401)
        for other.token, expected in [(None, [401] * 5), ("s3cret-p", [403] * 5),
                                      ("s3cret-v", [200, 200, 200, 403, 403]),
                                      ("s3cret-a", [200, 200, 200, 200, 204])]:
            self.assertEqual([other.open(*request).status for request in requests], expected)
        for node in self.nodes:
            self.assertNotIn("s3cret", node.log())

    def test_nodes_of_different_protocols_refuse_each_other_and_say_so(self):
        class OtherRelease(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_error(404)

            def log_message(self, *_):
                pass

        other = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), OtherRelease))
        threading.Thread(target=other.serve_forever, daemon=True).start()
        self.addCleanup(other.shutdown)
        node = Node(self, 0, [f"--peers=127.0.0.1:{other.server_port}", "--admin-token=a"])
        node.await_log("is left out: the nodes do not speak the same protocol")
        for protocol in {}, {"X-Mjpegd-Protocol": "3"}:
            refusal = node.ask("/cluster/streams?token=a",
                               headers={"X-Mjpegd-Node": "x", **protocol})
            self.assertEqual(refusal.status, 403)
            self.assertIn(b"same protocol", refusal.body)

    def test_a_node_with_another_token_is_left_out_until_it_reloads_the_right_one(self):
        ports, token = free_ports(2), self.file("token", b"wrong")
        options = ["--peers", f"127.0.0.1:{ports[0]},127.0.0.1:{ports[1]}", "--view-token=v"]
        owner = Node(self, ports[0], [*options, "--admin-token=right"])
        other = Node(self, ports[1], [*options, "--admin-token-file", token])
        other.token = "v"
        Camera(owner, "cam")
        other.await_log(rf"{owner.address}.*token")
        self.assertEqual((other.metrics()["mjpegd_peers"], other.listing()), (0, []))
        token.write_text("right")
        other.process.send_signal(signal.SIGHUP)
        other.await_status("cam", live=True)
        await_picture(other.watch("cam"), jpegs()[0])


@unittest.skipUnless(shutil.which("openssl"), "openssl is not installed")
class Tls(ClusterTest):
    def test_nodes_check_the_name_and_the_authority_of_a_certificate(self):
        certificate, key = certify(self.folder, "node", "DNS:localhost")
        stranger, _ = certify(self.folder, "stranger", "DNS:localhost")
        ports = free_ports(5)

        def node(host, *options):
            started = Node(self, ports.pop(), ["--peers", f"{host}:{owners_port}", *options,
                                               "--tls-cert", certificate, "--tls-key", key])
            started.context = ssl.create_default_context(cafile=certificate)
            started.server_name = "localhost"
            return started

        owners_port = ports[-1]
        Camera(node("localhost", "--peers-ca", certificate), "cam")
        trusting = node("localhost", "--peers-ca", certificate)
        doubting = [node("127.0.0.1", "--peers-ca", certificate),
                    node("localhost", "--peers-ca", stranger), node("localhost")]
        trusting.await_status("cam", live=True)
        await_picture(trusting.watch("cam"), jpegs()[0])
        self.assertEqual(trusting.snapshot("cam"), jpegs()[0])
        trusting.fetch("/streams/cam", "PATCH", b"{}")
        for doubter in doubting:
            doubter.await_log(rf":{owners_port}.*certificate")
            self.assertEqual((doubter.metrics()["mjpegd_peers"], doubter.listing()), (0, []))
