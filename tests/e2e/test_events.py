"""/events and the status: who left, when and why."""

import time

from configured import await_event, events
from harness import SIZE, Test, eventually, y4m
from nodes import FRAMES, ClusterTest, free_ports


class Events(Test):
    def producer(self, daemon, name):
        connection, _ = daemon.dial(f"MJPEGD/1 name={name} size={SIZE}\n")
        connection.sendall(FRAMES[0])
        address = f"127.0.0.1:{connection.getsockname()[1]}"
        daemon.await_status(name, live=True, producer=address, reason=None)
        return connection, address

    def test_a_producer_that_leaves_is_named_with_the_time_and_the_reason(self):
        daemon, began = self.serve(), time.time() - 0.01
        for name, last_bytes, reason in [("a", b"", "closed the connection"),
                                         ("b", FRAMES[0][:9], "inside frame 2")]:
            connection, address = self.producer(daemon, name)
            connection.sendall(last_bytes)
            connection.shutdown(1)
            left = await_event(daemon, type="producer_left", stream=name, producer=address)
            self.assertIn(reason, left["message"])
            status = daemon.await_status(name, live=False, producer=address, reason=left["message"])
            self.assertTrue(began <= status["last_live"] <= left["time"] <= time.time() + 0.01)
        self.assertEqual([event["type"] for event in events(daemon)],
                         ["producer_came", "producer_left"] * 2)

    def test_a_producer_that_falls_silent_is_told_of_and_so_is_its_return(self):
        daemon = self.serve()
        connection, address = self.producer(daemon, "cam")
        self.assertIn("still connected", await_event(daemon, type="signal_lost")["message"])
        connection.sendall(FRAMES[0])
        eventually(lambda: events(daemon)[-1]["type"] == "producer_came")

    def test_a_source_or_an_output_that_keeps_failing_is_one_event_without_secrets(self):
        url = f"http://user:hunter2@127.0.0.1:{free_ports(1)[0]}/a?key=hunter2"
        daemon = self.serve(f"--source=far={url}", f"--output=cam={self.folder}/cam.mkv",
                            "--min-free=1000000G")
        self.producer(daemon, "cam")
        self.assertIn("cam.mkv", await_event(daemon, type="output_failed")["message"])
        await_event(daemon, type="source_failed", stream="far")
        time.sleep(2)
        self.assertEqual([event["stream"] for event in events(daemon)].count("far"), 1)
        self.assertNotIn(b"hunter2", daemon.fetch("/events") + daemon.fetch("/streams"))

    def test_a_busy_stream_does_not_push_anothers_events_out(self):
        daemon = self.serve()
        for name in ["quiet"] + ["busy"] * 260:
            daemon.fetch(f"/streams/{name}", "PUT", y4m(FRAMES[:1]))
        streams = [event["stream"] for event in events(daemon)]
        self.assertEqual((len(streams), streams[:3]), (500, ["quiet", "quiet", "busy"]))


class Nodes(ClusterTest):
    def test_each_node_has_the_events_of_all_and_tells_of_a_node_that_is_gone(self):
        owner, other = self.cluster(2)
        self.publish(owner, "cam")
        await_event(other, type="producer_came", stream="cam", node=owner.address)
        owner.kill()
        self.assertIn(owner.address, await_event(other, type="signal_lost")["message"])
