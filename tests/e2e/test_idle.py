"""idle_fps: streams that rest while nothing moves."""

import json

from harness import (HEIGHT, SIZE, WIDTH, encode, eventually, ffmpeg, mjpegd, needs_ffmpeg,
                     part_numbered, read_part, run, y4m)
from nodes import ClusterTest


def picture(grain, mark=None):
    """Grey with a faint grain of that number, and a white square at the x of `mark`."""
    luma = bytearray(100 + (i * i // 7 + grain * i) % 3 for i in range(WIDTH * HEIGHT))
    for y in range(8 if mark is not None else 0):
        luma[y * WIDTH + mark:y * WIDTH + mark + 8] = b"\xff" * 8
    return bytes(luma) + b"\x80" * (WIDTH * HEIGHT // 2)


# Two seconds of rest, three frames of movement, and rest again.
CLIP = [picture(i, None if i < 50 else min(i - 50, 2) * 16) for i in range(80)]
SENT = [0, 25, 50, 51, 52, 77]


def times_in(path):
    packets = json.loads(run("ffprobe", "-v", "error", "-show_packets", "-of", "json", path).stdout)
    return [round(25 * float(packet["pts_time"])) for packet in packets["packets"]]


class Idle(ClusterTest):
    def test_encode_leaves_out_what_is_not_new(self):
        every = encode(y4m(CLIP))
        for threads in (1, 3):
            self.assertEqual(encode(y4m(CLIP), "--idle-fps", 1, "--threads", threads),
                             [every[i] for i in SENT])
        self.assertEqual(encode(y4m(CLIP), "--idle-fps", 1, "--frames", 3),
                         [every[i] for i in SENT[:3]])

    @needs_ffmpeg
    def test_a_file_keeps_the_true_times(self):
        for name in ("out.mkv", "out.mov", "out.avi"):
            mjpegd("encode", "-", self.folder / name, "--idle-fps", 1, data=y4m(CLIP))
            self.assertEqual(times_in(self.folder / name), [*SENT, len(CLIP) - 1], name)

    def producer(self, daemon, words=""):
        """A function that publishes a frame, and waits until the stream has it."""
        connection, _ = daemon.dial(f"MJPEGD/1 name=cam rate=1/60 {words}\n")
        sent = []

        def publish(frame):
            connection.sendall(frame)
            sent.append(frame)
            daemon.await_status("cam", frames_in=len(sent))

        return publish

    def test_a_resting_stream_is_live_and_its_snapshot_is_current(self):
        daemon = self.serve()
        publish = self.producer(daemon, f"size={SIZE} idle_fps=1/3600")
        publish(CLIP[0])
        viewer = daemon.watch("cam")
        part_numbered(viewer, 0)
        for frame in CLIP[1:10]:
            publish(frame)
        daemon.await_status("cam", live=True, moving=False, frames_encoded=1, frames_dropped=0)
        self.assertEqual(daemon.metrics()['mjpegd_stream_moving{stream="cam"}'], 0)
        self.assertEqual(daemon.ask("/streams/cam/snapshot.jpg").headers["X-Sequence"], "9")

        publish(CLIP[50])
        numbers = iter(lambda: read_part(viewer)[0]["X-Sequence"], "10")
        self.assertLessEqual(set(numbers), {"0"})
        self.assertIs(daemon.status("cam")["moving"], True)

    def test_one_viewer_rests_on_passed_jpegs_through_a_relay(self):
        owner, other = self.cluster(2)
        jpegs = encode(y4m(CLIP))
        publish = self.producer(owner, "format=mjpeg")
        publish(jpegs[0])
        self.assertIsNone(other.await_status("cam", live=True)["moving"])
        resting, plain = other.watch("cam", "idle_fps=1/3600"), owner.watch("cam")
        part_numbered(resting, 0)
        for number, jpeg in enumerate([*jpegs[1:8], jpegs[50]], 1):
            publish(jpeg)
            self.assertEqual(part_numbered(plain, number)[1], jpeg)
        # Nobody had asked for the scene of the first frame, so the second is sent too.
        before = iter(lambda: read_part(resting)[1], jpegs[50])
        self.assertLessEqual(set(before), set(jpegs[:2]))
        owner.await_status("cam", passthrough=True, frames_encoded=0)

    @needs_ffmpeg
    def test_a_recording_keeps_movement_in_full(self):
        daemon = self.serve("--output", f"cam={self.folder}/cam.mkv", "--idle-fps", "1/3600")
        publish = self.producer(daemon, f"\nYUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1")
        for number, frame in enumerate(CLIP[:60]):
            publish(b"FRAME XPTS=%d\n" % (40000 * number) + frame)
        eventually(lambda: daemon.status("cam")["outputs"][0]["frames_written"] == 4)
        daemon.stop()
        [recording] = self.folder.glob("cam*.mkv")
        self.assertEqual(times_in(recording), [0, 50, 51, 52])
        ffmpeg("-xerror", "-i", recording, "-f", "null", "-")

    def test_it_is_refused_where_it_could_miss_data(self):
        for options, cure in ((("--bands", 3), "first band"), ((), "give levels")):
            done = mjpegd("encode", "-", "-", "--size", "8x8", "--format", "gray16le", "--codec",
                          "j2k", "--idle-fps", 1, *options, data=bytes(384), status=1)
            self.assertIn(cure, done.stderr)

    def test_it_is_refused_where_every_frame_comes_back(self):
        answer = self.serve().ask("/encode?idle_fps=1", "POST", y4m(CLIP[:1]))
        self.assertEqual(answer.status, 400)
        self.assertIn(b"give idle_fps=off", answer.body)
