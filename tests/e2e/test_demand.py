"""A producer that asks to be told whether anyone wants its frames."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import SIZE, Test, eventually, exchange, read_part
from nodes import FRAMES, ClusterTest, await_card, await_picture, jpegs


class Producer:
    """It has sent one frame."""

    def __init__(self, test, daemon, words=""):
        self.test = test
        self.connection, self.reply = daemon.dial(
            f"MJPEGD/1 name=cam size={SIZE} demand=on {words}\n")
        test.assertTrue(self.reply.readline().startswith(b"OK "))
        self.hears(wanted=1)
        self.send(0)

    def hears(self, wanted):
        self.test.assertEqual(self.reply.readline(), b"DEMAND wanted=%d\n" % wanted)

    def send(self, number):
        self.connection.sendall(FRAMES[number])


class Demand(Test):
    def resting(self, *options):
        daemon = self.serve(*options)
        producer = Producer(self, daemon)
        producer.hears(wanted=0)
        return daemon, producer

    def test_a_viewer_wakes_it_and_it_rests_again(self):
        daemon, producer = self.resting()
        with daemon.watch("cam") as viewer:
            producer.hears(wanted=1)
            producer.send(1)
            await_picture(viewer, jpegs()[1])
            self.assertFalse(daemon.status("cam")["standby"])
        producer.hears(wanted=0)

    def test_at_rest_it_is_not_timed_out_taken_over_or_lost(self):
        daemon, producer = self.resting("--idle-timeout", 2)
        time.sleep(6)  # The signal of any other producer would be lost by now.
        status = daemon.status("cam")
        self.assertEqual((status["live"], status["standby"], status["error"]), (True, True, None))
        rival = f"MJPEGD/1 name=cam size={SIZE}\n".encode() + FRAMES[2]
        self.assertIn(b"ERROR code=unavailable", exchange(daemon.tcp, rival))
        headers, jpeg = read_part(daemon.watch("cam"))
        self.assertEqual((headers["X-No-Signal"], jpeg), (None, jpegs()[0]))
        producer.hears(wanted=1)

    def test_one_that_does_not_wake_loses_its_signal(self):
        daemon, _ = self.resting()
        await_card(daemon.watch("cam"))
        daemon.await_status("cam", live=False, standby=False)

    def test_a_snapshot_wakes_it_and_gets_the_new_frame(self):
        daemon, producer = self.resting()
        with ThreadPoolExecutor(1) as pool:
            snapshot = pool.submit(daemon.fetch, "/streams/cam/snapshot.jpg?max_delay=0")
            producer.hears(wanted=1)
            producer.send(1)
            self.assertEqual(snapshot.result(), jpegs()[1])
        producer.hears(wanted=0)

    def test_a_snapshot_that_gets_no_new_frame_has_the_old_one_and_its_age(self):
        daemon, _ = self.resting()
        time.sleep(1)
        snapshot = daemon.ask("/streams/cam/snapshot.jpg")
        self.assertEqual(snapshot.body, jpegs()[0])
        self.assertGreaterEqual(int(snapshot.headers["Age"]), 3)

    def test_a_recording_keeps_it_awake(self):
        daemon = self.serve("--output", f"cam={self.folder}/cam.mkv")
        producer = Producer(self, daemon)
        time.sleep(2.5)
        producer.connection.shutdown(1)
        self.assertRegex(producer.reply.read(), rb"^END frames=1 ")

    def test_it_can_not_go_with_a_reply_of_frames(self):
        answer = exchange(self.serve().tcp, b"MJPEGD/1 demand=on reply=frames\n")
        self.assertRegex(answer, rb"^ERROR code=bad_option .*reply=status")


class Nodes(ClusterTest):
    def test_a_viewer_of_another_node_counts(self):
        owner, other = self.cluster(2)
        producer = Producer(self, owner)
        producer.hears(wanted=0)
        eventually(lambda: other.status("cam").get("standby"))
        with other.watch("cam") as viewer:
            producer.hears(wanted=1)
            producer.send(1)
            await_picture(viewer, jpegs()[1])
        producer.hears(wanted=0)
