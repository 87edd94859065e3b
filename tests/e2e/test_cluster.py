"""Watching, listing and changing a stream from a node that does not own it."""

import json
import time

from harness import (SIZE, eventually, jpeg_size, read_head, read_message, read_part,
                     websocket_request, y4m)
from nodes import FRAMES, ClusterTest, await_picture, jpegs, part_where

FROM_A_NODE = {"X-Mjpegd-Node": "test", "X-Mjpegd-Protocol": "2"}


class Relays(ClusterTest):
    def test_many_viewers_share_one_relay_and_one_encoding(self):
        owner, other = self.cluster(2)
        camera = self.publish(owner, "cam")
        viewers = [other.watch("cam") for _ in range(12)]
        for camera.showing, jpeg in enumerate(jpegs()):
            for viewer in viewers:
                await_picture(viewer, jpeg)
        other.await_gauge("relays", 1)
        owner.await_gauge("connections", 4)  # The camera, the poll, the relay and this question.
        owner.await_status("cam", frames_encoded=len(FRAMES), viewers=len(viewers))
        self.assertFalse(other.metrics().get('mjpegd_frames_encoded_total{stream="cam"}'))
        self.assertEqual(owner.metrics()["mjpegd_relays"], 0)

        for viewer in viewers:
            viewer.close()
        other.await_gauge("relays", 0)
        owner.await_status("cam", viewers=0)

    def test_each_rendition_has_a_relay_and_the_owner_judges_its_keys(self):
        owner, other = self.cluster(2, "--max-renditions", 2)
        self.publish(owner, "cam")
        for query in ("quality=101", "width=4000"):
            for route in ("stream.mjpg", "snapshot.jpg"):
                self.assertEqual(other.open(f"/streams/cam/{route}?{query}").status, 400, query)
        await_picture(other.watch("cam"), jpegs()[0])
        for query in ("width=32&quality=50", "quality=50&width=32&t=1"):
            await_picture(other.watch("cam", query), jpegs("--width=32", "--quality=50")[0])
        other.await_gauge("relays", 2)
        owner.await_gauge("connections", 5)
        self.assertEqual(other.refusal("/streams/cam/snapshot.jpg?quality=7"), (503, "unavailable"))

    def test_a_relayed_part_has_the_owners_time_and_number(self):
        owner, other = self.cluster(2)
        producer, _ = owner.dial("MJPEGD/1 name=cam\nYUV4MPEG2 W64 H48 F1:60\nFRAME XPTS=5\n")
        producer.sendall(FRAMES[0])
        other.await_status("cam", live=True)
        viewers = [node.watch("cam") for node in (owner, other)]
        for sequence, jpeg in enumerate(jpegs()):
            if sequence:
                producer.sendall(b"FRAME XPTS=%d\n" % (5 + sequence) + FRAMES[sequence])
            direct, relayed = (dict(await_picture(viewer, jpeg)) for viewer in viewers)
            self.assertEqual(relayed, direct)
            self.assertEqual((relayed["X-Sequence"], relayed["X-Pts"]),
                             (str(sequence), str(5 + sequence)))
        # No frame follows, so a late viewer's first must come from what the relay has kept.
        self.assertEqual(read_part(other.watch("cam"))[1], jpegs()[-1])

    def test_snapshots_websockets_and_ustreamers_urls_are_relayed(self):
        owner, other = self.cluster(2)
        camera = self.publish(owner, "cam")
        for path in ("/streams/cam/snapshot.jpg", "/snapshot", "/?action=snapshot"):
            self.assertEqual(other.fetch(path), jpegs()[0], path)
        self.assertEqual(jpeg_size(other.fetch("/streams/cam/snapshot.jpg?width=32")), (32, 24))
        head = other.ask("/streams/cam/snapshot.jpg", "HEAD")
        self.assertEqual(head.getheader("Content-Length"), str(len(jpegs()[0])))
        self.assertTrue(json.loads(other.fetch("/state"))["result"]["source"]["online"])

        _, socket = other.dial(websocket_request("/streams/cam/ws"), other.http)
        self.assertEqual(read_head(socket)[0], 101)
        viewers = [other.open(path) for path in ("/stream", "/?action=stream")]
        camera.showing = 1
        eventually(lambda: read_message(socket) == (2, jpegs()[1]))
        for viewer in viewers:
            await_picture(viewer, jpegs()[1])
        other.await_gauge("relays", 1)

    def test_a_snapshot_is_no_older_than_max_delay_and_never_the_card(self):
        owner, other = self.cluster(2)
        owner.fetch("/streams/cam", "POST", y4m(FRAMES[:1]))
        other.await_status("cam", frames_in=1)
        part_where(other.watch("cam"), lambda headers, _: "X-No-Signal" in headers)
        self.assertEqual(other.snapshot("cam"), jpegs()[0])

        self.publish(owner, "cam", showing=1)
        asked = time.time()
        fresh = other.ask("/streams/cam/snapshot.jpg?max_delay=0")
        self.assertEqual(fresh.body, jpegs()[1])
        self.assertGreaterEqual(float(fresh.getheader("X-Timestamp")), asked)


class Control(ClusterTest):
    def test_every_node_lists_each_stream_once_with_its_owner(self):
        first, second, third = self.cluster(3)
        self.publish(first, "a")
        self.publish(second, "b")
        await_picture(third.watch("a"), jpegs()[0])
        self.assertCountEqual(first.listing(), [("a", None), ("b", second.address)])
        self.assertCountEqual(second.listing(), [("a", first.address), ("b", None)])
        self.assertCountEqual(third.listing(), [("a", first.address), ("b", second.address)])
        own, told = first.status("a"), third.status("a")
        self.assertEqual((set(told), told["input"]), (set(own), own["input"]))
        self.assertNotIn('mjpegd_frames_in_total{stream="b"}', first.metrics())
        for route in ("", "/snapshot.jpg", "/stream.mjpg"):
            self.assertEqual(third.refusal(f"/streams/none{route}"), (404, "not_found"))

    def test_a_node_answers_another_from_its_own_streams_only(self):
        owner, other = self.cluster(2)
        self.publish(owner, "cam")
        self.assertEqual(json.loads(other.fetch("/streams", headers=FROM_A_NODE))["streams"], [])
        for method, route, body in [("GET", "", None), ("GET", "/snapshot.jpg", None),
                                    ("GET", "/stream.mjpg", None), ("PATCH", "", b"{}")]:
            statuses = [node.open(f"/streams/cam{route}", method, body, **FROM_A_NODE).status
                        for node in (other, owner)]
            self.assertEqual(statuses, [404, 200], (method, route))
        other.ask("/streams/cam", "DELETE", headers=FROM_A_NODE)
        self.assertEqual(owner.listing(), [("cam", None)])

    def test_changes_go_to_the_owner_and_reach_all_viewers(self):
        owner, second, third = self.cluster(3)
        camera = self.publish(owner, "cam")
        viewers = [node.watch("cam") for node in self.nodes]
        changed = json.loads(second.fetch("/streams/cam", "PATCH", b'{"quality": 30}'))
        self.assertEqual((changed["output"]["quality"], changed["node"]), (30, owner.address))
        for viewer in viewers:
            await_picture(viewer, jpegs("--quality=30")[0])
        self.assertEqual(second.refusal("/streams/cam", "PATCH", b'{"qualty": 3}'),
                         (400, "bad_option"))

        self.assertEqual(second.ask("/streams/cam", "DELETE").status, 204)
        for viewer in viewers:
            eventually(lambda: read_part(viewer) is None)
        self.assertRegex(camera.connection.recv(100), rb"^ERROR code=unavailable")
        for node in self.nodes:
            eventually(lambda: not node.listing())
            node.await_gauge("relays", 0)

    def test_a_name_that_is_live_elsewhere_refuses_a_second_producer(self):
        owner, other = self.cluster(2)
        self.publish(owner, "cam")
        _, reply = other.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        self.assertEqual(other.refusal("/streams/cam", "POST", y4m(FRAMES)), (503, "unavailable"))
        self.assertRegex(reply.readline(), rb"^ERROR code=unavailable.*already has a producer")
        self.assertEqual(other.listing(), [("cam", owner.address)])
        self.assertEqual(other.snapshot("cam"), jpegs()[0])
