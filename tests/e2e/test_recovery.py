"""Recordings through changes, a folder that goes, a clock that is set back, and a kill."""

import json
import os
import shutil
import socket
import time

from harness import PATIENCE, eventually, pictures
from test_outputs import CONTAINERS, Camera, OutputTest, Recording, digests


def output_up(daemon):
    return [value for name, value in daemon.metrics().items()
            if name.startswith("mjpegd_output_up")]


class Recovery(OutputTest):
    def test_changes_with_a_backlog_lose_no_frame(self):
        daemon = self.record(["mkv"], "--queue", 3)
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=640x480 denoise=8 denoiser=wavelet\n")
        frames = b"".join(pictures(3, 640, 480))
        for turn in range(1, 7):
            producer.sendall(frames)
            while daemon.status("cam")["frames_in"] < 3 * turn:
                self.assertIsNone(daemon.process.poll())
            daemon.fetch("/streams/cam", "PATCH", json.dumps({"quality": 20 + turn}))
            eventually(lambda: daemon.status("cam")["outputs"][0]["frames_written"] == 3 * turn)
        daemon.stop()
        self.assertEqual(sum(len(Recording(path).times) for path in self.segments("mkv")), 18)

    def test_a_reply_that_is_recorded_loses_no_frame_to_a_change(self):
        camera = Camera(self.record(["mkv"], "--queue", 8))
        camera.connection.sendall(b"".join(b"FRAME\n" + frame for frame in pictures(8)))
        camera.daemon.fetch("/streams/cam", "PATCH", b'{"quality": 5}')
        eventually(lambda: camera.outputs("frames_written") == [8])

    def test_a_segment_whose_folder_is_moved_is_still_finished(self):
        camera = Camera(self.record(["mkv"]))
        camera.send(3)
        camera.await_written()
        (self.folder / "new").rename(self.folder / "moved")
        camera.send()
        camera.await_written()
        [path] = (self.folder / "moved").rglob("*.mkv")
        recording = Recording(path)
        self.assertAlmostEqual(recording.duration, recording.times[-1] + 0.04, 2)

    def test_a_removed_folder_is_noticed_and_the_metric_is_true(self):
        camera = Camera(self.record(["mkv"]))
        self.assertEqual(output_up(camera.daemon), [0])
        camera.send()
        camera.await_written()
        self.assertEqual(output_up(camera.daemon), [1])
        shutil.rmtree(self.folder / "new")
        camera.send(2)
        camera.await_written()
        [path] = self.segments("mkv")
        self.assertEqual(Recording(path).digests, digests(camera.jpegs[1:]))
        camera.daemon.await_log("was removed or renamed while")

        shutil.rmtree(self.folder / "new")
        self.file("new", b"")
        camera.send()
        eventually(lambda: output_up(camera.daemon) == [0])

    def test_the_order_of_writing_decides_what_is_deleted(self):
        (self.folder / "new").mkdir()
        ahead = self.file("new/cam-20990101-000000-000.mkv", bytes(10_000))
        os.utime(ahead, (time.time() + 1e9,) * 2)
        camera = Camera(self.record(["mkv"], "--max-disk", "60k"))
        camera.send_until(lambda: len(self.segments("mkv")) > 2)
        camera.daemon.stop()
        *own, _ = self.segments("mkv")

        camera = Camera(self.record(["mkv"], "--max-disk", "60k"))
        while all(path.exists() for path in (ahead, *own)):
            camera.send()
            camera.await_written()
        self.assertEqual([path.exists() for path in (ahead, *own)], [False] + [True] * len(own))

    def test_the_next_start_mends_what_a_kill_left_open(self):
        camera = Camera(self.record(CONTAINERS))
        camera.daemon.wait = lambda: None  # Its exit status will be the signal.
        times = [0, 0.04, 0.08, 1, 1.2, 3]
        for seconds in [*times, 3.04]:
            camera.send(pts=round(seconds * 1e6))
        camera.await_written()
        camera.daemon.process.kill()
        camera.daemon.process.wait(PATIENCE)
        for container in ("mkv", "avi"):
            [path] = self.segments(container)
            os.truncate(path, path.stat().st_size - 100)  # The kill came in the middle of a frame.

        daemon = self.record(CONTAINERS)
        eventually(lambda: daemon.log().count(" mended ") == 2)
        daemon.stop()
        for container, count in (("mkv", 6), ("avi", 6), ("mov", 7)):
            with self.subTest(container):
                [path] = self.segments(container)
                recording = Recording(path)
                self.assertEqual(recording.complaints, "")
                self.assertEqual(recording.digests, digests(camera.jpegs[:count]))
                self.assertEqual(recording.times[:6], times)
                self.assertAlmostEqual(recording.duration, recording.times[-1] + 0.04, 2)
        again = self.record(CONTAINERS)
        again.stop()
        self.assertNotIn("mend", again.log())

    def test_frames_that_sigterm_leaves_unwritten_are_logged(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            camera = Camera(self.serve_to([f"rtsp://127.0.0.1:{silent.getsockname()[1]}/cam"]))
            camera.send(4)
            camera.daemon.stop()
        self.assertRegex(camera.daemon.log(), r"3 that were waiting are lost")

    def test_outputs_that_differ_only_in_their_query_are_two_series(self):
        daemon = self.serve_to([f"rtp://127.0.0.1:9?ttl={ttl}" for ttl in (1, 2)])
        series = [line.rsplit(" ", 1)[0] for line in daemon.fetch("/metrics").decode().splitlines()
                  if not line.startswith("#")]
        self.assertEqual(len(series), len(set(series)))
        self.assertEqual(output_up(daemon), [0, 0])
