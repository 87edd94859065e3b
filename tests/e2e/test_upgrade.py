"""A cluster in the middle of an upgrade. OLD_MJPEGD names the program of an earlier release."""

import os
import unittest

from nodes import ClusterTest, Node, await_card, await_picture, free_ports, jpegs

OLD = os.environ.get("OLD_MJPEGD")


@unittest.skipUnless(OLD, "OLD_MJPEGD is not set")
class Mixed(ClusterTest):
    def test_each_serves_the_others_streams(self):
        ports = free_ports(2)
        options = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports), "--admin-token=a"]
        self.nodes = [Node(self, ports[0], options), Node(self, ports[1], options, binary=OLD)]
        for node in self.nodes:
            node.token = "a"
            node.await_gauge("peers", 1)
        for name, (owner, other) in (("a", self.nodes), ("b", self.nodes[::-1])):
            camera = self.publish(owner, name)
            whole, part = other.watch(name), other.watch(name, "crop=32x16+2+2")
            await_picture(whole, jpegs()[0])
            await_picture(part, jpegs("--crop=32x16+2+2")[0])
            self.assertEqual(other.snapshot(name), jpegs()[0])
            self.assertEqual(other.refusal(f"/streams/{name}/stream.mjpg?width=99")[0], 400)
            other.fetch(f"/streams/{name}", "PATCH", b'{"quality": 30}')
            await_picture(whole, jpegs("--quality=30")[0])
            camera.stop()
            await_card(whole)
            self.publish(other, name, showing=1)
            await_picture(whole, jpegs()[1])
            self.assertEqual(owner.ask(f"/streams/{name}", "DELETE").status, 204)
            self.assertEqual(other.refusal(f"/streams/{name}"), (404, "not_found"))
