"""Producers that move, and nodes that die, hang or drain."""

import re
import shutil
import signal
import time
import unittest

from harness import ROOT, eventually, jpeg_size
from nodes import (Camera, Client, ClusterTest, Node, await_card, await_picture, free_ports, jpegs,
                   part_where)

HAPROXY = shutil.which("haproxy") or shutil.which("/usr/sbin/haproxy")


class Failover(ClusterTest):
    def test_viewers_of_every_node_follow_a_producer_that_moves(self):
        first, second, _ = self.cluster(3)
        camera = self.publish(first, "cam")
        viewers = [node.watch("cam") for node in self.nodes]
        for showing, owner in ((1, second), (2, first)):
            camera.stop()
            camera = self.publish(owner, "cam", showing)
            for viewer in viewers:
                await_picture(viewer, jpegs()[showing])
            for node in self.nodes:
                self.assertEqual(node.snapshot("cam"), jpegs()[showing])
                self.assertEqual(len(node.listing()), 1)
                node.await_gauge("relays", 0 if node is owner else 1)

    def test_a_viewers_size_and_the_frames_numbers_survive_a_move(self):
        first, second, _ = self.cluster(3)
        camera = self.publish(first, "cam")
        viewers = [node.watch("cam", "width=48") for node in self.nodes]
        numbers = [int(await_picture(viewer, jpegs("--width=48")[0])["X-Sequence"])
                   for viewer in viewers]
        camera.stop()
        second.fetch("/streams/cam?size=32x32&format=gray", "POST", bytes(32 * 32))
        for viewer, number in zip(viewers, numbers):
            headers, _ = part_where(viewer, lambda headers, jpeg: (
                jpeg_size(jpeg) == (48, 48) and "X-No-Signal" not in headers))
            self.assertGreater(int(headers["X-Sequence"]), number)

    def test_of_two_producers_that_were_both_let_in_one_stays(self):
        first, second = self.cluster(2)
        first_camera = self.publish(first, "cam")
        first.process.send_signal(signal.SIGSTOP)
        second.await_gauge("peers", 0)
        second_camera = Camera(second, "cam", showing=1)
        second.await_status("cam", live=True, node=None)
        first.process.send_signal(signal.SIGCONT)
        eventually(lambda: first_camera.thread.is_alive() != second_camera.thread.is_alive())
        kept = jpegs()[0 if first_camera.thread.is_alive() else 1]
        eventually(lambda: first.snapshot("cam") == second.snapshot("cam") == kept)

    def test_viewers_outlive_the_owner_and_a_restarted_node_joins_again(self):
        owner, second, third = self.cluster(3)
        self.publish(owner, "cam")
        self.publish(owner, "unwatched")
        whole, small = second.watch("cam"), third.watch("cam", "width=32")
        await_picture(whole, jpegs()[0])
        await_picture(small, jpegs("--width=32")[0])
        owner.kill()
        self.assertEqual([jpeg_size(await_card(viewer)) for viewer in (whole, small)],
                         [(64, 48), (32, 24)])
        second.await_gauge("peers", 1)
        second.await_status("unwatched", live=False, node=owner.address)
        late = second.watch("unwatched")
        await_card(late)
        self.assertEqual(second.refusal("/streams/cam", "PATCH", b"{}"), (503, "unavailable"))

        self.publish(second, "cam", showing=1)
        await_picture(whole, jpegs()[1])
        await_picture(small, jpegs("--width=32")[1])
        self.nodes[0] = Node(self, owner.http, self.options)
        self.publish(self.nodes[0], "unwatched", showing=2)
        await_picture(late, jpegs()[2])
        self.assertEqual(self.nodes[0].snapshot("cam"), jpegs()[1])

    def test_a_frozen_node_loses_its_stream_and_holds_up_no_other(self):
        owner, second, third = self.cluster(3)
        camera = self.publish(owner, "cam")
        self.publish(second, "other", showing=3)
        viewer = third.watch("cam")
        await_picture(viewer, jpegs()[0])
        owner.process.send_signal(signal.SIGSTOP)
        camera.stop()
        self.assertEqual(third.snapshot("other"), jpegs()[3])
        await_card(viewer)
        for node in (second, third):
            node.await_gauge("peers", 1)
            node.await_status("cam", live=False)

        Camera(second, "cam", showing=1)
        await_picture(viewer, jpegs()[1])
        owner.process.send_signal(signal.SIGCONT)
        third.await_gauge("peers", 2)
        owner.await_status("cam", live=True, node=second.address)
        self.assertEqual(owner.snapshot("cam"), jpegs()[1])


class Draining(ClusterTest):
    def test_a_draining_node_fails_readyz_and_does_all_else(self):
        ports = free_ports(2)
        peers = ["--peers", f"127.0.0.1:{ports[0]},127.0.0.1:{ports[1]}"]
        self.nodes = draining, other = (Node(self, ports[0], [*peers, "--drain-seconds", 600]),
                                        Node(self, ports[1], peers))
        self.addCleanup(draining.process.terminate)
        camera = self.publish(draining, "cam")
        viewer = other.watch("cam")
        draining.fetch("/readyz")
        draining.process.terminate()
        eventually(lambda: draining.ask("/readyz").status == 503)
        draining.fetch("/healthz")
        camera.showing = 1
        await_picture(viewer, jpegs()[1])
        self.publish(draining, "late", showing=2)
        await_picture(other.watch("late"), jpegs()[2])

        draining.stop()  # A second signal ends the wait.
        await_card(viewer)
        self.publish(other, "cam", showing=3)
        await_picture(viewer, jpegs()[3])

    def test_a_node_with_peers_drains_unasked_and_then_stops(self):
        daemon = self.serve("--peers", f"127.0.0.1:{free_ports(1)[0]}")
        signalled = time.monotonic()
        daemon.stop()
        self.assertGreaterEqual(time.monotonic() - signalled, 2)


@unittest.skipUnless(HAPROXY, "haproxy is not installed")
class Balanced(ClusterTest):
    def balance(self):
        """Starts HAProxy with the configuration that users get, but for its addresses."""
        front = Client(self, *free_ports(2))

        def address(found):
            target = self.nodes[int(found[1]) - 1] if found[1] else front
            return f" 127.0.0.1:{target.http if found[2] == '8080' else target.tcp}"

        config = re.sub(r" (?:node(\d))?:(8080|9000)", address,
                        (ROOT / "deploy/haproxy.cfg").read_text())
        proxy = self.start(HAPROXY, "-db", "-q", "-f", self.file("haproxy.cfg", config.encode()))

        def listens():
            self.assertIsNone(proxy.poll())
            try:
                return front.ask("/readyz").status == 200
            except ConnectionRefusedError:
                return False

        eventually(listens)
        return front

    def test_killing_one_of_three_cuts_only_its_own_clients(self):
        self.cluster(3)
        front, cameras = self.balance(), {}
        for name in ("a", "b", "c"):
            cameras[name] = Camera(front, name)
            for node in self.nodes:
                node.await_status(name, live=True)
        viewers = [(name, front.watch(name)) for name in cameras for _ in range(12)]
        for _, viewer in viewers:
            await_picture(viewer, jpegs()[0])

        victim = next(node for node in self.nodes if node.status("a")["node"] is None)
        lost = [name for name, node in victim.listing() if node is None]
        metrics = victim.metrics()
        doomed = [name for name in cameras
                  for _ in range(int(metrics.get(f'mjpegd_viewers{{stream="{name}"}}', 0)))]
        self.assertIn(doomed.count("a"), range(1, 12))
        victim.kill()
        for _ in range(20):
            self.assertCountEqual(dict(front.listing()), cameras)
        for name, camera in cameras.items():
            camera.showing = 1
            if name in lost:
                camera.stop()
                for node in self.nodes:
                    if node is not victim:
                        node.await_status(name, live=False)
                Camera(front, name, showing=1)

        cut = []
        for name, viewer in viewers:
            try:
                await_picture(viewer, jpegs()[1])
            except (AssertionError, TypeError, ConnectionError):  # As the cut falls in a part.
                cut.append(name)
        self.assertCountEqual(cut, doomed)
        for name in cut:
            await_picture(front.watch(name), jpegs()[1])
