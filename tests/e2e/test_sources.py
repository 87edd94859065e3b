"""Streams that the daemon pulls."""

import socket

from harness import Test, encode, eventually, ffmpeg, needs_ffmpeg, pictures, read_part, y4m

FRAMES = pictures(4)


class Sources(Test):
    def test_the_demo_moves(self):
        viewer = self.serve("--demo").watch("demo")
        first = read_part(viewer)[1]
        eventually(lambda: read_part(viewer)[1] != first)

    def test_a_file_plays_no_faster_than_real_time_and_loops(self):
        clip = self.file("clip.y4m", y4m(FRAMES))
        viewer = self.serve("--source", f"cam={clip}", "--set", "cam.quality=20").watch("cam")
        expected = encode(y4m(FRAMES), "--quality", 20)
        parts = [read_part(viewer) for _ in range(25)]
        for headers, jpeg in parts:
            self.assertEqual(jpeg, expected[int(headers["X-Sequence"]) % len(FRAMES)])
        frames, seconds = (float(parts[-1][0][key]) - float(parts[0][0][key])
                           for key in ("X-Sequence", "X-Timestamp"))
        # A busy machine only makes it slower, and play catches up by a quarter second at most.
        self.assertGreater(seconds, frames / 25 - 0.3)

    @needs_ffmpeg
    def test_a_source_that_is_missing_is_tried_again(self):
        daemon = self.serve("--source", f"cam={self.folder}/late.mkv")
        self.assertIn("No such file", eventually(lambda: daemon.status("cam").get("error")))
        ffmpeg("-i", "-", "-c:v", "ffv1", self.folder / "part.mkv", data=y4m(FRAMES))
        (self.folder / "part.mkv").rename(self.folder / "late.mkv")
        eventually(lambda: daemon.status("cam")["frames_in"] > len(FRAMES))
        self.assertIn(daemon.snapshot("cam"), encode(y4m(FRAMES)))

    def test_a_network_source_is_reconnected(self):
        with socket.create_server(("127.0.0.1", 0)) as camera:
            camera.settimeout(60)
            daemon = self.serve("--source", f"cam=tcp://127.0.0.1:{camera.getsockname()[1]}")
            for visit in (1, 2):
                with camera.accept()[0] as connection:
                    connection.sendall(y4m(FRAMES))
                daemon.await_status("cam", frames_in=visit * len(FRAMES), live=False)
        self.assertEqual(daemon.snapshot("cam"), encode(y4m(FRAMES))[-1])
