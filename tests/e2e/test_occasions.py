"""Clips of movement and triggers, and recordings that are played back."""

import json
import re
import shlex
import subprocess
import time
from pathlib import Path

from configured import ConfiguredTest, await_event, events
from harness import HEIGHT, ROOT, SIZE, WIDTH, encode, eventually, mjpegd, pictures, run, y4m
from nodes import ClusterTest
from package import mjpegd as package

REST = bytes([90]) * (WIDTH * HEIGHT) + b"\x80" * (WIDTH * HEIGHT // 2)
# Only its top left corner differs from REST.
CORNER = b"".join(b"\xff" * 12 + REST[:WIDTH - 12] for _ in range(12)) + REST[12 * WIDTH:]
RECIPES = (ROOT / "docs/recipes.md").read_text()


class Producer:
    """Numbers its frames in their metadata."""

    def __init__(self, daemon, name="cam", keys=f"size={SIZE}"):
        self.daemon, self.name, self.sent = daemon, name, 0
        self.connection, _ = daemon.dial(f"MJPEGD/1 name={name} {keys} markers=on\n")

    def send(self, *frames):
        """Each is taken before the next is sent, so none is dropped on a busy machine."""
        for frame in frames:
            before = self.daemon.status(self.name).get("frames_in", 0)
            self.connection.sendall(b'FRAME XPTS=%d XBYTES=%d XMETA={"id": %d}\n%b' % (
                7_000_000 + 40_000 * self.sent, len(frame), self.sent, frame))
            self.sent += 1
            eventually(lambda: self.daemon.status(self.name).get("frames_in", 0) > before)


def trigger(daemon, name="cam", **body):
    return json.loads(daemon.fetch(f"/streams/{name}/trigger", "POST", json.dumps(body)))


def closed_files(daemon, count):
    def probe():
        files = [Path(one["file"]) for one in events(daemon) if one["type"] == "recording_closed"]
        return len(files) >= count and files

    return eventually(probe)


def ids_in(file):
    return [frame.meta["id"] for frame in package.watch(file)]


def output_of(daemon, index=0):
    return daemon.status("cam")["outputs"][index]


class Movement(ConfiguredTest):
    def test_a_clip_has_the_cameras_own_jpegs_from_before_the_movement(self):
        daemon = self.serve(f"--output=cam={self.folder}/a.mkv#when=motion&before=60&after=1")
        rest, corner = encode(y4m([REST, CORNER]))
        camera = Producer(daemon, keys="format=mjpeg")
        camera.send(rest, rest, rest)
        eventually(lambda: output_of(daemon)["seconds_held"] > 0)
        self.assertLessEqual({"waiting": True, "frames_written": 0, "error": None}.items(),
                             output_of(daemon).items())
        self.assertEqual([value for name, value in daemon.metrics().items()
                          if re.match("mjpegd_output_(up|waiting)", name)], [1, 1])
        camera.send(corner)
        clip, = closed_files(daemon, 1)
        self.assertEqual([frame.jpeg for frame in package.watch(clip)], [rest] * 3 + [corner])
        await_event(daemon, type="motion_ended")
        self.assertEqual([one["type"] for one in events(daemon) if "motion" in one["type"]],
                         ["motion_began", "motion_ended"])
        self.assertEqual(output_of(daemon)["frames_dropped"], 0)

    def test_what_is_hidden_or_new_is_no_movement(self):
        daemon = self.serve(f"--output=cam={self.folder}/whole.mkv#when=motion",
                            f"--output=cam={self.folder}/part.mkv#when=motion&crop=32x24+32+24")
        first = Producer(daemon)
        first.send(REST, REST)
        first.connection.shutdown(1)
        await_event(daemon, type="producer_left")
        second = Producer(daemon)
        second.send(CORNER, CORNER)
        daemon.fetch("/streams/cam", "PATCH", '{"mask": "16x16+0+0"}')
        second.send(CORNER, REST, CORNER)
        daemon.fetch("/streams/cam", "PATCH", '{"mask": "off"}')
        second.send(CORNER, CORNER)
        self.assertNotIn("motion_began", [one["type"] for one in events(daemon)])
        self.assertTrue(output_of(daemon)["waiting"])
        second.send(REST)
        self.assertEqual([output_of(daemon, index)["waiting"] for index in (0, 1)], [False, True])


class Triggers(ConfiguredTest):
    def test_each_label_is_a_file_and_a_trigger_lasts_through_a_reload(self):
        text = f'[streams.cam]\noutput = ["{self.folder}/a.mkv#when=trigger&before=%d"]'
        daemon = self.configured(text % 60)
        camera = Producer(daemon)
        camera.send(REST, REST)
        self.assertAlmostEqual(trigger(daemon, seconds=900, label="one")["until"],
                               time.time() + 900, delta=60)
        camera.send(REST)
        trigger(daemon, seconds=900, label="two")
        camera.send(REST)
        self.reload(daemon, text % 0)
        camera.send(REST)
        trigger(daemon, seconds=0)
        camera.send(REST)
        files = closed_files(daemon, 3)
        self.assertEqual([ids_in(file) for file in files], [[0, 1, 2], [3], [4]])
        self.assertEqual([re.findall("one|two", file.name) for file in files],
                         [["one"], ["two"], ["two"]])

    def test_mistakes_are_refused_with_their_cure(self):
        daemon = self.serve(f"--output=cam={self.folder}/a.jpg#when=trigger",
                            f"--output=plain={self.folder}/b.jpg", "--admin-token=boss")
        self.assertEqual(daemon.refusal("/streams/cam/trigger", "POST", '{"seconds": 1}')[0], 401)
        for body in ["", "{}", '{"seconds": -1}', '{"seconds": 1e9}', '{"seconds": 1, "lable": ""}',
                     '{"seconds": 1, "label": "../a"}']:
            self.assertEqual(daemon.refusal("/streams/cam/trigger?token=boss", "POST", body),
                             (400, "bad_option"), body)
        answer = daemon.ask("/streams/plain/trigger?token=boss", "POST", '{"seconds": 1}')
        self.assertEqual((answer.status, b"when=trigger" in answer.body), (404, True))
        for target, cure in [("rtp://127.0.0.1:9#when=motion", "writes files"),
                             (f"{self.folder}/c.mkv#before=2", "add when=")]:
            refused = mjpegd("serve", "--check", f"--output=cam={target}", status=2)
            self.assertIn(cure, refused.stderr)

    def test_the_printers_recipe_makes_one_time_lapse(self):
        recipe = RECIPES.split("## A time-lapse of each print")[1].split("\n## ")[0]
        target = re.search("printer=(prints.*)'", recipe)[1].replace("fps=1/10", "fps=1000")
        daemon = self.serve(f"--output=printer={self.folder}/{target}", "--admin-token=boss",
                            variables={"MJPEGD_ANYONE": None})
        start, stop = (shlex.split(line.replace("http://127.0.0.1:8080", daemon.url(""))
                                   .replace("$ADMIN_TOKEN", "boss"))
                       for line in re.findall("^curl .*", recipe, re.MULTILINE))
        camera = Producer(daemon, "printer")
        camera.send(REST)
        run(*start)
        camera.send(REST)
        run(*stop)
        camera.send(REST)
        lapse = await_event(daemon, "boss", type="recording_closed")["file"]
        self.assertEqual((ids_in(lapse), "benchy" in lapse), ([1], True))
        self.assertNotIn(b"benchy", daemon.fetch("/events"))

    def test_waiting_frames_keep_to_their_share_of_the_memory(self):
        daemon = self.serve(f"--output=cam={self.folder}/a.mkv#when=trigger&before=60",
                            "--max-memory=16M")
        camera = Producer(daemon, keys="size=320x240 quality=100")
        camera.send(*pictures(2, 320, 240) * 50)
        daemon.await_log("has room for only")
        trigger(daemon, seconds=0.01)
        clip, = closed_files(daemon, 1)
        ids = ids_in(clip)
        self.assertEqual(ids, list(range(ids[0], 100)))
        self.assertTrue(2e6 < clip.stat().st_size < 8.5e6)
        self.assertEqual(daemon.status("cam")["frames_dropped"], 0)

    def test_a_deleted_file_is_an_event(self):
        daemon = self.serve(f"--output=cam={self.folder}/a.mkv", "--max-disk=1M")
        camera = Producer(daemon, keys="size=320x240 quality=100")
        camera.send(*pictures(12, 320, 240))
        deleted = Path(await_event(daemon, type="recording_deleted")["file"])
        self.assertEqual((deleted.parent, deleted.exists()), (self.folder, False))


class InACluster(ClusterTest):
    def test_any_node_takes_a_trigger_and_tells_of_the_file(self):
        owner, other = self.cluster_of([[f"--output=cam={self.folder}/a.mkv#when=trigger"], []])
        self.publish(owner, "cam")
        listener = other.open("/events", Accept="text/event-stream")
        trigger(other, seconds=0.2)
        heard = (json.loads(line[5:]) for line in listener if line.startswith(b"data:"))
        closed = next(event for event in heard if event["type"] == "recording_closed")
        self.assertEqual(closed["node"], owner.address)
        self.assertTrue(list(package.watch(closed["file"])))


class PlayingBack(ConfiguredTest):
    def record(self, *targets):
        daemon = self.serve(*(f"--output=cam={self.folder}/{target}" for target in targets))
        Producer(daemon).send(*pictures(3))
        daemon.stop()

    def assert_last_frame(self, daemon, name, number):
        answer = daemon.ask(f"/streams/{name}/snapshot.jpg?stale=on")
        self.assertEqual((answer.headers["X-Meta"], int(answer.headers["X-Pts"])),
                         (f'{{"id": {number}}}', 7_000_000 + 40_000 * number))
        self.assertNotIn(b"mjpegd-frame", answer.body)

    def test_send_and_watch_give_each_frames_time_and_metadata(self):
        began = time.time()
        self.record("a.mkv", "b.mov", "c.avi", "d.mkv#codec=j2k", "stills/e.jpg")
        daemon, files = self.serve(), sorted(self.folder.glob("[abcd]-*"))
        self.assertEqual(len(files), 4)
        for path in [*files, self.folder / "stills"]:
            frames = list(package.watch(path))
            self.assertEqual([(one.sequence, one.meta, one.pts) for one in frames],
                             [(n, {"id": n}, (700 + 4 * n) / 100) for n in range(3)], path)
            self.assertTrue(began < frames[0].timestamp < frames[2].timestamp < time.time())
            stills = b"".join(file.read_bytes() for file in sorted(path.glob("e-*.jpg")))
            mjpegd("send", "-" if stills else path, f"--to=127.0.0.1:{daemon.tcp}",
                   f"--name={path.name[0]}", "--passthrough=on", data=stills)
            self.assert_last_frame(daemon, path.name[0], 2)

    def test_watch_gets_every_frame_of_a_replay_however_slow_it_is(self):
        self.record("a.mkv")
        daemon = self.serve(f"--output=cam={self.folder}/a.mkv")
        for route in ("stream.mjpg", "ws"):
            frames = package.watch(daemon.url(f"/streams/cam/{route}?from=-600&speed=100"))
            first = next(frames)
            time.sleep(0.3)
            self.assertEqual([one.meta["id"] for one in (first, *frames)], [0, 1, 2])

    def test_a_file_as_a_source_has_them_and_a_published_jpeg_has_not(self):
        self.record("a.jpg")
        still = min(self.folder.glob("a-*.jpg"))
        daemon = self.serve(f"--source=file={still}")
        daemon.await_status("file", live=True)
        self.assert_last_frame(daemon, "file", 0)
        daemon.fetch("/streams/put", "PUT", still.read_bytes())
        answer = daemon.ask("/streams/put/snapshot.jpg")
        self.assertEqual((answer.headers["X-Meta"], b"mjpegd-frame" in answer.body), (None, False))

    def test_metadata_of_the_full_length_is_sent_and_damaged_metadata_is_not(self):
        jpeg, daemon = encode(y4m([REST]))[0], self.serve()

        def stamped(meta):
            text = f"mjpegd-frame 1 arrival=1 meta={meta}".encode()
            at = 4 + int.from_bytes(jpeg[4:6], "big")
            return jpeg[:at] + b"\xff\xfe" + (len(text) + 2).to_bytes(2, "big") + text + jpeg[at:]

        send = ["send", "-", f"--to=127.0.0.1:{daemon.tcp}", "--name=cam"]
        meta = json.dumps(["é" * 2000, "\U0001f600\\u00e9\n"])
        mjpegd(*send, data=stamped(meta))
        self.assertEqual(daemon.ask("/streams/cam/snapshot.jpg").headers["X-Meta"], meta)
        self.assertIn("damaged", mjpegd(*send, data=stamped("{"), status=1).stderr)
        with self.assertRaisesRegex(ValueError, "damaged"):
            list(package.watch(self.file("bad.jpg", stamped("{"))))

    def test_watch_reads_an_old_recording_that_was_cut_short(self):
        whole = self.folder / "whole.mkv"
        mjpegd("encode", "-", whole, data=y4m(pictures(3)))
        data = whole.read_bytes()
        cut = self.file("a-20260101-000000-250.mkv", data[:data.rindex(b"\xff\xda") + 40])
        self.assertEqual([(one.jpeg, one.timestamp, one.meta) for one in package.watch(str(cut))],
                         [(jpeg, 1767225600.25, None) for jpeg in encode(y4m(pictures(2)))])
        with self.assertRaisesRegex(ValueError, "no whole JPEG"):
            list(package.watch(self.file("text.mkv", b"text")))


class EventsAsTheyHappen(ConfiguredTest):
    def listen(self, daemon, query="", **headers):
        answer = daemon.open(f"/events{query}", Accept="text/event-stream", **headers)
        self.assertEqual(answer.getheader("Content-Type"), "text/event-stream")
        return (json.loads(line[5:]) for line in answer if line.startswith(b"data:"))

    def test_a_listener_gets_what_is_new_and_can_resume(self):
        daemon = self.serve()
        Producer(daemon, "old").send(REST)
        heard = self.listen(daemon)
        Producer(daemon, "new").send(REST)
        old, new = [one for one in events(daemon) if one["type"] == "producer_came"]
        self.assertEqual(next(one for one in heard if one["type"] == "producer_came"), new)
        resumed = self.listen(daemon, **{"Last-Event-ID": old["id"]})
        self.assertEqual(next(one for one in resumed if one["type"] == "producer_came"), new)
        self.assertEqual(next(self.listen(daemon, "?since=-3600")), old)
        self.assertIn(new, json.loads(daemon.fetch(f"/events?since={new['time']}"))["events"])
        self.assertEqual(json.loads(daemon.fetch("/events?since=2200-01-01T00:00:00Z"))["events"],
                         [])
        self.assertEqual(daemon.refusal("/events?since=today"), (400, "bad_option"))

    def test_a_listener_sees_only_its_streams_and_is_cut_with_its_token(self):
        text = '[streams.mine]\nview_token = "%s"\n[streams.other]\nview_token = "theirs"'
        daemon = self.configured(text % "first")
        heard = self.listen(daemon, "?token=first")
        for name in ("other", "mine"):
            mjpegd("send", "-", f"--to=127.0.0.1:{daemon.tcp}", f"--name={name}", data=y4m([REST]))
        self.assertEqual(next(heard)["stream"], "mine")
        self.reload(daemon, text % "second")
        self.assertNotIn("other", [event["stream"] for event in heard])

    def test_the_recipe_runs_a_command_when_something_moves_and_when_a_camera_dies(self):
        daemon = self.serve(f"--output=door={self.folder}/door.mkv#when=motion")
        command = re.search(r"^python3 examples/on_event.py .*\n.*", RECIPES, re.MULTILINE)[0]
        command = command.replace("examples", shlex.quote(str(ROOT / "examples")))
        command = command.replace("http://127.0.0.1:8080", daemon.url(""))
        script = self.start("sh", "-c", f"exec {command}", cwd=self.folder, stderr=subprocess.PIPE)
        self.assertIn(b"listening", script.stderr.readline())
        camera, log = Producer(daemon, "door"), self.file("alarms.log", b"")
        camera.send(REST, CORNER)
        camera.connection.shutdown(1)
        eventually(lambda: "door: producer_left: it closed the connection" in log.read_text())
        self.assertTrue(log.read_text().startswith("door: motion_began: "))
