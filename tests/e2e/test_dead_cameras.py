"""What snapshots give of a stream that has no signal, and which stream an unnamed URL shows."""

import json
import time

from harness import SIZE, Test, eventually, jpeg_size, pictures, y4m
from nodes import FRAMES, jpegs

ALIASES = ["/snapshot", "/snapshot.jpg", "/?action=snapshot", "/?action=snapshot_0"]


def publish(daemon, name, width):
    daemon.fetch(f"/streams/{name}", "PUT", y4m(pictures(1, width, 16), f"W{width} H16"))


def width_at(daemon, path):
    answer = daemon.ask(path)
    return jpeg_size(answer.body)[0] if answer.status == 200 else answer.status


class Snapshots(Test):
    def test_an_old_picture_is_given_only_if_it_is_asked_for_or_is_a_still(self):
        daemon = self.serve("--set=cam.quality=80")
        daemon.fetch("/streams/cam", "PUT", y4m(FRAMES[:2]))
        daemon.fetch("/streams/still", "PUT", y4m(FRAMES[:1]))
        arrived = daemon.status("still")["last_live"]
        eventually(lambda: time.time() > arrived + 10.1)
        refusal = daemon.ask("/streams/cam/snapshot.jpg")
        self.assertEqual(refusal.status, 503)
        self.assertIn(b"stale=on", refusal.body)
        old = daemon.ask("/streams/cam/snapshot.jpg?stale=on")
        self.assertEqual(old.body, jpegs()[1])
        self.assertGreaterEqual(int(old.headers["Age"]), 10)
        self.assertEqual(daemon.snapshot("still"), jpegs()[0])
        for path in ALIASES:
            card = daemon.ask(path)
            self.assertEqual((card.status, card.headers["X-No-Signal"], jpeg_size(card.body)),
                             (200, "1", (64, 48)))
        self.assertEqual(width_at(daemon, "/snapshot?width=32"), 32)
        self.assertEqual(width_at(daemon, "/snapshot?width=16000"), 64)

    def test_the_drop_in_urls_give_a_card_though_no_picture_ever_came(self):
        for option, size in [(f"--source=cam={self.folder}/absent.mkv", (640, 480)),
                             (f"--set=cam.size={SIZE}", (64, 48))]:
            daemon = self.serve(option)
            for path in ALIASES:
                card = daemon.ask(path)
                self.assertEqual((card.headers["X-No-Signal"], card.headers["X-UStreamer-Online"],
                                  jpeg_size(card.body)), ("1", "false", size))


class Numbers(Test):
    def test_configured_streams_come_first_and_a_number_that_none_has_is_404(self):
        daemon = self.serve("--set=m.quality=80", "--set=n.quality=80")
        for name, width in ("n", 16), ("m", 32), ("a", 48), ("default", 64):
            publish(daemon, name, width)
        self.assertEqual([width_at(daemon, f"/?action=snapshot_{number}")
                          for number in (0, 1, 2, 3, 4, -1, "x")], [32, 16, 64, 48, 404, 404, 404])
        self.assertEqual(daemon.ask("/?action=stream_7").status, 404)
        self.assertEqual(width_at(daemon, "/snapshot"), 64)

    def test_no_publisher_takes_the_urls_of_the_only_configured_stream(self):
        daemon = self.serve("--set=cam.quality=80")
        publish(daemon, "cam", 16)
        publish(daemon, "default", 32)
        self.assertEqual(width_at(daemon, "/snapshot"), 16)
        self.assertEqual(json.loads(daemon.fetch("/state"))["result"]["instance_id"], "cam")


class Losses(Test):
    def test_frames_that_a_rendition_cannot_fit_are_logged(self):
        daemon = self.serve()
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        eventually(lambda: daemon.status("cam"))
        daemon.open("/streams/cam/stream.mjpg?max_bytes=100")
        producer.sendall(FRAMES[0])
        daemon.await_log("stream cam: 1 frame was lost: .*max_bytes")
