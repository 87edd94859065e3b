"""Streams that the daemon pulls."""

import socket
import struct
import time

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

    @needs_ffmpeg
    def test_a_picture_that_shrinks_while_nobody_watches_is_masked_and_scaled_as_it_is(self):
        def packets(size):
            ivf = ffmpeg("-f", "lavfi", "-i", f"color=white:s={size}:r=10", "-frames:v", 10,
                         "-pix_fmt", "yuv420p", "-c:v", "libvpx-vp9", "-lag-in-frames", 0,
                         "-f", "ivf", "-")
            head, rest, frames = ivf[:32], ivf[32:], []
            while rest:
                end = 12 + int.from_bytes(rest[:4], "little")
                frames.append(rest[12:end])
                rest = rest[end:]
            return head, frames

        (head, large), (_, small) = packets("1280x720"), packets("320x180")
        frames = large * 3 + small
        with socket.create_server(("127.0.0.1", 0)) as camera:
            camera.settimeout(60)
            daemon = self.serve("--source", f"cam=tcp://127.0.0.1:{camera.getsockname()[1]}",
                                "--set", "cam.mask=640x720+640+0")
            with camera.accept()[0] as link:
                link.sendall(head)
                for index, frame in enumerate(frames):
                    link.sendall(struct.pack("<IQ", len(frame), index) + frame)
                    time.sleep(0.1)
                eventually(lambda: daemon.status("cam")["frames_in"] > len(frames) - len(small))
                with daemon.open("/streams/cam/snapshot.jpg?width=160") as response:
                    jpeg = response.read()
        row = ffmpeg("-i", "-", "-f", "rawvideo", "-pix_fmt", "gray", "-", data=jpeg)[-160:]
        self.assertGreater(min(row[:72]), 240)
        self.assertLess(max(row[88:]), 16)

    def test_a_network_source_is_reconnected(self):
        with socket.create_server(("127.0.0.1", 0)) as camera:
            camera.settimeout(60)
            daemon = self.serve("--source", f"cam=tcp://127.0.0.1:{camera.getsockname()[1]}")
            for visit in (1, 2):
                with camera.accept()[0] as connection:
                    connection.sendall(y4m(FRAMES))
                daemon.await_status("cam", frames_in=visit * len(FRAMES), live=False)
        self.assertEqual(daemon.snapshot("cam"), encode(y4m(FRAMES))[-1])
