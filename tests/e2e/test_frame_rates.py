"""Frame rates that nobody states: the status, `bitrate` and video files go by the measured one."""

import importlib
import json
import statistics
import time
from fractions import Fraction
from pathlib import Path

from cameras import CameraTest, HttpCamera, camera_jpegs, video
from harness import (SIZE, Daemon, encode, eventually, exchange, mjpegd, needs_ffmpeg, pictures,
                     read_frame, run, split_jpegs)
from test_outputs import CONTAINERS, OutputTest, Recording

cv2 = importlib.import_module("cv2")
FRAMES = pictures(64)


def timed(times: list[float]) -> bytes:
    """Raw frames with markers that give those times."""
    return b"".join(b"FRAME XPTS=%d\n" % round(seconds * 1e6) + FRAMES[index % len(FRAMES)]
                    for index, seconds in enumerate(times))


def stated_rate(path: Path) -> float:
    found = json.loads(run("ffprobe", "-v", "error", "-of", "json", "-show_streams", path).stdout)
    return float(Fraction(found["streams"][0]["avg_frame_rate"]))


def status_rate(daemon: Daemon) -> float:
    return float(Fraction(str(daemon.status("cam")["input"]["rate"])))


@needs_ffmpeg
class Files(OutputTest, CameraTest):
    def publish(self, times: list[float], containers: tuple[str, ...] = CONTAINERS) -> Daemon:
        """A daemon that has recorded frames of those times, and of no stated rate."""
        daemon: Daemon = self.record(containers)
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} markers=on\n")
        for count, seconds in enumerate(times, 1):
            producer.sendall(b"FRAME XPTS=%d\n" % round(seconds * 1e6) + FRAMES[count])
            eventually(lambda: all(output["frames_written"] == count
                                   for output in daemon.status("cam")["outputs"]))
        return daemon

    def test_a_camera_is_counted_rightly_by_opencv(self) -> None:
        camera = HttpCamera(self, video(camera_jpegs(), rate=10))
        daemon = self.record(CONTAINERS, f"--source=cam={camera.url}")
        self.await_frames(daemon, "cam", 30)
        daemon.stop()
        for container in CONTAINERS:
            with self.subTest(container):
                [path] = self.segments(container)
                recording = Recording(path)
                self.assertEqual(recording.complaints, "")
                self.assertAlmostEqual(stated_rate(path), 10, delta=3)
                self.assertAlmostEqual(cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT),
                                       recording.decoded, delta=1)

    def test_any_rate_is_stated_and_opencv_seeks_by_it(self) -> None:
        for rate in 0.2, 7, 120:
            daemon = self.publish([index / rate for index in range(24)])
            self.assertAlmostEqual(status_rate(daemon), rate, delta=rate / 100)
            daemon.stop()
            self.assertNotIn("will play", daemon.log())
            for container in CONTAINERS:
                with self.subTest(rate=rate, container=container):
                    [path] = self.segments(container)
                    self.assertAlmostEqual(stated_rate(path), rate, delta=rate / 100)
                    self.assertAlmostEqual(Recording(path).times[-1], 23 / rate, delta=0.002)
                    player = cv2.VideoCapture(str(path))
                    self.assertEqual(player.get(cv2.CAP_PROP_FRAME_COUNT), 24)
                    played = [player.read()[1].tobytes() for _ in range(24)]
                    player.set(cv2.CAP_PROP_POS_FRAMES, 19)
                    self.assertEqual(played.index(player.read()[1].tobytes()), 19)
                    path.unlink()

    def test_the_first_frames_and_their_rate_outlast_sigkill(self) -> None:
        daemon = self.publish([0, 0.25, 0.5])
        daemon.wait = lambda: None  # Its exit status will be the signal.
        daemon.process.kill()
        daemon.process.wait()
        for container in CONTAINERS:
            with self.subTest(container):
                [path] = self.segments(container)
                self.assertEqual((Recording(path).times, stated_rate(path)), ([0, 0.25, 0.5], 4))

    def test_a_single_frame_is_kept(self) -> None:
        self.publish([0]).stop()
        self.assertEqual([Recording(self.segments(kind)[0]).decoded for kind in CONTAINERS],
                         [1, 1, 1])

    def test_a_pause_keeps_its_length(self) -> None:
        times = [index / 10 + (index >= 10) * 5 for index in range(20)]
        self.publish(times).stop()
        for container in CONTAINERS:
            with self.subTest(container):
                [path] = self.segments(container)
                for played, due in zip(Recording(path).times, times, strict=True):
                    self.assertAlmostEqual(played, due, delta=0.002)

    def test_an_avi_keeps_time_when_its_frames_slow_down(self) -> None:
        times = [index / 10 for index in range(25)] + [2.5 + index * 0.9 for index in range(30)]
        self.publish(times, ("avi",)).stop()
        [path] = self.segments("avi")
        for played, due in zip(Recording(path).times, times, strict=True):
            self.assertAlmostEqual(played, due, delta=5)

    def test_an_avi_ends_when_its_frames_speed_up(self) -> None:
        times = [index / 2 for index in range(12)] + [6 + index / 20 for index in range(30)]
        self.publish(times, ("avi",)).stop()
        slow, fast = self.segments("avi")
        self.assertEqual(Recording(slow).decoded + Recording(fast).decoded, len(times))
        self.assertAlmostEqual(stated_rate(fast), 20, delta=0.1)

    def test_jpegs_that_come_one_to_a_request_are_measured(self) -> None:
        daemon = self.record(["mkv"])
        for jpeg in camera_jpegs():
            daemon.fetch("/streams/cam", "PUT", jpeg)
            time.sleep(0.2)
        daemon.stop()
        recording = Recording(path := self.segments("mkv")[0])
        self.assertAlmostEqual(stated_rate(path) * recording.duration, 4, delta=0.1)

    def test_piped_jpegs_keep_their_default_rate_in_each_container(self) -> None:
        for container in CONTAINERS:
            path = self.folder / f"piped.{container}"
            mjpegd("encode", "-", path, data=b"".join(camera_jpegs()))
            self.assertEqual((stated_rate(path), Recording(path).times),
                             (25, [0, 0.04, 0.08, 0.12]), container)


class Producers(CameraTest):
    def test_bitrate_goes_by_the_measured_rate_unless_one_is_stated(self) -> None:
        daemon = self.serve()
        for keys, rate in ("", 10), ("rate=15", 15):
            producer, reply = daemon.dial(
                f"MJPEGD/1 name=cam size={SIZE} markers=on reply=frames bitrate=240k {keys}\n")
            producer.sendall(timed([index / 10 for index in range(20)]) + b"END\n")
            reply.readline()
            sizes = [len(read_frame(reply)[1]) for _ in range(20)]
            self.assertAlmostEqual(statistics.median(sizes), 30_000 / rate, delta=3000 / rate)
            self.assertEqual(status_rate(daemon), rate)
            eventually(lambda: daemon.log().count("left after") == 1 + bool(keys))

    def test_frames_without_times_are_measured_as_they_arrive(self) -> None:
        for query, frames in (f"?size={SIZE}", FRAMES[:4]), ("", camera_jpegs()):
            daemon = self.serve()
            paced = (time.sleep(0.2) or frame for frame in frames * 2)
            daemon.fetch(f"/streams/cam{query}", "PUT", paced)
            self.assertAlmostEqual(status_rate(daemon), 5, delta=2)

    def test_a_rest_is_not_taken_for_the_rate(self) -> None:
        daemon = self.serve()
        exchange(daemon.tcp, f"MJPEGD/1 name=cam size={SIZE} markers=on\n".encode() +
                 timed([0, 3600, 3600.1, 3600.2]))
        daemon.await_status("cam", frames_in=4)
        self.assertEqual(status_rate(daemon), 10)

    def test_a_raw_file_stays_at_30(self) -> None:
        daemon, clip = self.serve(), b"".join(FRAMES[:20])
        daemon.fetch(f"/streams/cam?size={SIZE}", "PUT", clip)
        self.assertEqual(status_rate(daemon), 30)
        hello = f"MJPEGD/1 size={SIZE} reply=mjpeg bitrate=480k\n".encode()
        self.assertEqual(split_jpegs(exchange(daemon.tcp, hello + clip)),
                         encode(clip, "--size", SIZE, "--bitrate=480k"))
