"""--output: recordings and pushes, as FFmpeg reads them."""

import contextlib
import hashlib
import itertools
import json
import resource
import socket
import subprocess
import time
from pathlib import Path

from harness import (HEIGHT, PATIENCE, WIDTH, Test, eventually, ffmpeg, mjpegd, needs_ffmpeg,
                     pictures, read_frame, read_part, run, unstamped)

CONTAINERS = ("mkv", "mov", "avi")


class Camera:
    """A producer of the stream `cam`, and a viewer that must get each of its frames."""

    def __init__(self, daemon, keys="", width=WIDTH, height=HEIGHT):
        self.daemon = daemon
        self.viewer = daemon.watch("cam")
        self.connection, self.reply = daemon.dial(
            f"MJPEGD/1 name=cam reply=frames {keys}\nYUV4MPEG2 W{width} H{height} F25:1\n")
        assert self.reply.readline().startswith(b"OK ")
        self.pictures = itertools.cycle(pictures(64, width, height))
        self.jpegs = []

    def send(self, count=1, pts=None):
        marker = b"FRAME\n" if pts is None else b"FRAME XPTS=%d\n" % pts
        for _ in range(count):
            self.connection.sendall(marker + next(self.pictures))
            self.jpegs.append(read_frame(self.reply)[1])
            eventually(lambda: read_part(self.viewer)[1] == self.jpegs[-1])

    def outputs(self, field):
        return [output[field] for output in self.daemon.status("cam")["outputs"]]

    def send_until(self, probe):
        return eventually(lambda: self.send() or probe())

    def await_written(self):
        eventually(lambda: set(self.outputs("frames_written")) == {len(self.jpegs)})

    def leave(self):
        self.connection.shutdown(socket.SHUT_WR)
        assert self.reply.read().startswith(b"END ")


def digests(jpegs):
    return ["MD5:" + hashlib.md5(jpeg).hexdigest() for jpeg in jpegs]


def from_hex_dump(dump):
    return bytes.fromhex("".join(line[10:50] for line in dump.splitlines()))


class Recording:
    def __init__(self, path):
        done = run("ffprobe", "-v", "error", "-of", "json", "-show_data", "-count_frames",
                   "-show_packets", "-show_streams", "-show_format", path)
        found = json.loads(done.stdout)
        self.complaints = done.stderr
        self.digests = digests(unstamped(from_hex_dump(one["data"])) for one in found["packets"])
        self.times = [float(packet["pts_time"]) for packet in found["packets"]]
        self.decoded = int(found["streams"][0]["nb_read_frames"])
        self.size = found["streams"][0]["width"], found["streams"][0]["height"]
        self.duration = float(found["format"].get("duration", "nan"))


@needs_ffmpeg
class OutputTest(Test):
    def serve_to(self, urls, *options):
        return self.serve(*options, *(f"--output=cam={url}" for url in urls))

    def record(self, containers, *options):
        return self.serve_to([self.folder / f"new/cam.{kind}" for kind in containers], *options)

    def segments(self, container):
        return sorted(self.folder.glob(f"new/cam-*.{container}"))


class Files(OutputTest):
    def test_sigterm_completes_each_container_with_the_producers_times(self):
        camera = Camera(self.record(CONTAINERS))
        times = [0, 0.04, 0.08, 1, 1.2, 3]
        for seconds in times:
            camera.send(pts=round((500 + seconds) * 1e6))
        camera.daemon.stop()
        for container in CONTAINERS:
            with self.subTest(container):
                [path] = self.segments(container)
                self.assertRegex(path.stem, r"^cam-\d{8}-\d{6}-\d{3}$")
                recording = Recording(path)
                self.assertEqual(recording.complaints, "")
                self.assertEqual(recording.digests, digests(camera.jpegs))
                self.assertEqual(recording.times, times)
                self.assertAlmostEqual(recording.duration, 3.04, 2)

    def test_frames_without_timestamps_are_timed_by_their_arrival(self):
        camera = Camera(self.record(CONTAINERS))
        arrivals = []
        for pause in (0, 0.3, 0.1, 0.2):
            time.sleep(pause)
            camera.send()
            with camera.daemon.open("/streams/cam/snapshot.jpg") as snapshot:
                arrivals.append(float(snapshot.headers["X-Timestamp"]))
        camera.daemon.stop()
        for container, tick in (("mkv", 0.001), ("mov", 0.001), ("avi", 0.04)):
            with self.subTest(container):
                [path] = self.segments(container)
                for played, arrival in zip(Recording(path).times, arrivals, strict=True):
                    self.assertAlmostEqual(played, arrival - arrivals[0], delta=tick)

    def test_a_producer_with_another_clock_leaves_no_gap(self):
        daemon = self.record(["mkv"])
        began = time.monotonic()
        for pts in (0, None, 7_000_000, 90_000_000_000):
            camera = Camera(daemon)
            camera.send(pts=pts)
            camera.leave()
        daemon.stop()
        elapsed = time.monotonic() - began
        times = [seconds for path in self.segments("mkv") for seconds in Recording(path).times]
        self.assertEqual(len(times), 4)
        self.assertLess(max(times), elapsed + 10)

    def test_each_container_plays_after_sigkill(self):
        camera = Camera(self.record(CONTAINERS))
        camera.daemon.wait = lambda: None  # Its exit status will be the signal.
        camera.send(5)
        camera.await_written()
        camera.daemon.process.kill()
        camera.daemon.process.wait(PATIENCE)
        for container in CONTAINERS:
            with self.subTest(container):
                [path] = self.segments(container)
                recording = Recording(path)
                self.assertEqual((recording.digests, recording.decoded), (digests(camera.jpegs), 5))

    def test_segments_end_on_time_and_at_a_new_size_and_hold_no_card(self):
        daemon = self.record(["mkv"], "--segment-seconds", 1)
        first = Camera(daemon)
        first.send_until(lambda: len(self.segments("mkv")) > 1)
        first.leave()
        second = Camera(daemon, width=32, height=16)
        second.send(2)
        second.leave()
        eventually(lambda: read_part(second.viewer)[0]["X-No-Signal"])
        daemon.stop()
        recordings = [Recording(path) for path in self.segments("mkv")]
        self.assertEqual([digest for one in recordings for digest in one.digests],
                         digests(first.jpegs + second.jpegs))
        sizes = [one.size for one in recordings for _ in one.digests]
        self.assertEqual(sizes, [(WIDTH, HEIGHT)] * len(first.jpegs) + [(32, 16)] * 2)
        for recording in recordings:
            self.assertEqual(recording.times[0], 0)
            self.assertLessEqual(recording.times[-1], 1)

    def test_the_cap_holds_by_deleting_only_its_own_oldest_files(self):
        (self.folder / "new").mkdir()
        strangers = [self.file(f"new/{name}", bytes(70_000)) for name in (
            "cam.mkv", "cam2-20200101-000000-000.mkv", "cam-20200101-000000-000.mkv.keep",
            "cam-20200101-000000-000.mp4", "cam-20200101-000000.mkv", "a-20200101-000000-000.mkv")]
        earlier = [self.file(f"new/cam-20200101-000000-000.{kind}", bytes(30_000))
                   for kind in CONTAINERS]

        def own(container):
            return [path for path in self.segments(container) if path not in strangers]

        def used(container):
            return sum(512 * path.stat().st_blocks for path in own(container))

        camera = Camera(self.record(CONTAINERS, "--max-disk", "60k"))
        for count in range(50):
            camera.send()
            camera.await_written()
            self.assertLessEqual(max(map(used, CONTAINERS)), 60_000)
            self.assertTrue(count > 0 or all(path.exists() for path in earlier))
        camera.daemon.stop()
        self.assertEqual([path for path in strangers + earlier if path.exists()], strangers)
        for container in CONTAINERS:
            self.assertTrue(30_000 < used(container) <= 60_000, used(container))
        data = b"".join(unstamped(path.read_bytes()) for path in own("mkv"))
        kept = [jpeg for jpeg in camera.jpegs if jpeg in data]
        self.assertEqual(kept, camera.jpegs[-len(kept):])

    def test_a_disk_that_fills_up_stalls_nobody_and_recovers(self):
        camera = Camera(self.record(CONTAINERS))
        daemon = camera.daemon
        soft, hard = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (20_000, hard))
        camera.send_until(lambda: all(camera.outputs("error")))
        for error in camera.outputs("error"):
            self.assertIn("File too large", error)
        written = camera.outputs("frames_written")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (soft, hard))
        camera.send_until(lambda: not any(camera.outputs("error")))
        daemon.stop()
        for container, count in zip(CONTAINERS, written):
            with self.subTest(container):
                cut, resumed = map(Recording, self.segments(container))
                self.assertEqual(cut.digests[:count], digests(camera.jpegs[:count]))
                self.assertEqual(resumed.digests[-1:], digests(camera.jpegs[-1:]))


def free_rtp_port():
    """An even port that is free, as is the next, for RTCP."""
    with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=one.type) as other:
        one.bind(("127.0.0.1", 0))
        port = one.getsockname()[1]
        with contextlib.suppress(OSError):
            other.bind(("127.0.0.1", port ^ 1))
            return port & ~1


class Pushes(OutputTest):
    PIXELS = ("-fps_mode", "passthrough", "-f", "rawvideo")

    def keep(self, connection):
        self.addCleanup(connection.close)
        return connection

    def receive(self, *source):
        return self.start("ffmpeg", "-v", "error", "-probesize", 32, "-analyzeduration", 1, *source,
                          "-frames:v", 3, *self.PIXELS, "-", stdout=subprocess.PIPE)

    def assert_received(self, receivers, camera):
        camera.send_until(lambda: all(one.poll() is not None for one in receivers))
        sent = ffmpeg("-f", "mjpeg", "-i", "-", *self.PIXELS, "-", data=b"".join(camera.jpegs))
        for receiver in receivers:
            pixels = receiver.stdout.read()
            self.assertEqual(len(pixels), 3 * len(sent) // len(camera.jpegs))
            self.assertTrue(pixels in sent, "the pixels differ")

    def test_rtp_arrives_with_the_same_pixels(self):
        for sampling in ("420", "422"):
            with self.subTest(sampling):
                port = eventually(free_rtp_port)
                url = f"rtp://127.0.0.1:{port}"
                receiver = self.receive("-localaddr", "127.0.0.1",
                                        "-i", f"{url}?localaddr=127.0.0.1")
                eventually(lambda: f":{port:04X} " in Path("/proc/net/udp").read_text())
                daemon = self.serve_to([url], "--sampling", sampling)
                self.assert_received([receiver], Camera(daemon))
                daemon.stop()

    def test_dead_and_silent_receivers_and_a_bad_path_stall_nobody_and_recover(self):
        dead = self.keep(socket.socket())
        dead.bind(("127.0.0.1", 0))
        silent = self.keep(socket.create_server(("127.0.0.1", 0)))
        silent.settimeout(PATIENCE)
        urls = [f"rtsp://127.0.0.1:{one.getsockname()[1]}/cam" for one in (dead, silent)]
        obstacle = self.folder / "new"
        with_secrets = [url.replace("//", "//user:sesame@") for url in urls]
        camera = Camera(self.serve_to([*with_secrets, obstacle / "cam.mkv"]))
        eventually((obstacle / ".cam.mkv.lock").exists)
        obstacle.rename(self.folder / "moved")
        obstacle.touch()
        camera.send()
        self.keep(silent.accept()[0])
        camera.send(2)
        self.assertIsNone(camera.outputs("error")[1], "the viewer waited for the receiver")

        camera.send_until(lambda: all(camera.outputs("error")))
        for error, reason in zip(camera.outputs("error"), ("refused", "timed out", "can't record")):
            self.assertIn(reason, error)
            eventually(lambda: error in camera.daemon.log())
            self.assertEqual(camera.daemon.log().count(error), 1)
        self.assertEqual(camera.outputs("frames_written"), [0, 0, 0])
        self.assertNotIn(0, camera.outputs("frames_dropped"))
        self.assertNotIn("sesame", camera.daemon.log() + str(camera.daemon.status("cam")))

        dead.close()
        silent.close()
        obstacle.unlink()
        receivers = [self.receive("-rtsp_flags", "listen", "-i", url) for url in urls]
        self.assert_received(receivers, camera)
        camera.send_until(lambda: all(camera.outputs("frames_written")))
        self.assertIsNone(camera.outputs("error")[2])

    def test_options_that_rtp_cannot_carry_are_refused_at_the_start(self):
        for scheme, option, cure in (
                ("rtp", "--coding=compact", "coding=standard"), ("rtp", "--restart=4", "restart=0"),
                ("rtp", "--sampling=444", "sampling=420"), ("rtp", "--width=2048", "2040"),
                ("rtsp", "--set=cam.sampling=gray", "sampling=420")):
            with self.subTest(option):
                done = mjpegd("serve", "--http", 0, "--tcp", 0, option,
                              f"--output=cam={scheme}://127.0.0.1:{eventually(free_rtp_port)}",
                              status=2)
                self.assertIn(cure, done.stderr)

    def test_frames_that_rtp_cannot_carry_are_refused_in_the_status(self):
        for keys, width, cure in (("", 2048, "2040"), ("sampling=444", WIDTH, "sampling=420")):
            with self.subTest(cure):
                url = f"rtp://127.0.0.1:{eventually(free_rtp_port)}"
                camera = Camera(self.serve_to([url]), keys, width, 16)
                self.assertIn(cure, camera.send_until(lambda: camera.outputs("error")[0]))
                self.assertEqual(camera.outputs("frames_written"), [0])
