"""`encode` and `send` replace a file only when told to, never their input, and complete it."""

import os
import re
import signal
import socket
import subprocess

from faulty_disk import FaultyDisk
from harness import (BINARY, PATIENCE, Test, encode, eventually, ffmpeg, mjpegd, needs_ffmpeg,
                     pictures, split_jpegs, y4m)

FRAMES = pictures(5)
VIDEO = y4m(FRAMES)


def frames_in(path):
    return split_jpegs(ffmpeg("-i", path, "-c", "copy", "-f", "mjpeg", "-"))


@needs_ffmpeg
class Encode(Test):
    def setUp(self):
        super().setUp()
        self.work = self.folder / "work"
        self.work.mkdir()
        self.clip = self.put("clip.y4m", VIDEO)

    def command(self, source, out, *options):
        return [BINARY, "encode", str(source), str(out), *map(str, options)]

    def put(self, name, data):
        return self.file(f"work/{name}", data)

    def contents(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.work.iterdir()}

    def attempt(self, *arguments, status=0, **streams):
        """What it said."""
        done = subprocess.run(self.command(*arguments), cwd=self.work, stderr=subprocess.PIPE,
                              timeout=PATIENCE, **streams)
        self.assertEqual(done.returncode, status, (arguments, done.stderr))
        return done.stderr.decode()

    def assert_changes_nothing(self, said, *arguments, status=2, **streams):
        before = self.contents()
        self.assertIn(said, self.attempt(*arguments, status=status, **streams))
        self.assertEqual(self.contents(), before)

    def start_live(self, *arguments, **options):
        """A process that has written frames, and is waiting for more."""
        process = self.start(*self.command("-", *arguments), cwd=self.work, stdin=subprocess.PIPE,
                             stderr=subprocess.DEVNULL, **options)
        # The frames are more than FFmpeg buffers, so that they show in the file.
        process.stdin.write(y4m(pictures(3, 640, 480), "W640 H480"))
        process.stdin.flush()
        eventually(lambda: any(path.stat().st_size > 200_000 for path in self.work.rglob("*.mov")))
        return process

    def test_a_file_is_replaced_only_with_overwrite(self):
        for name in ("a.mjpeg", "a.mkv", "a.mov", "a.avi"):
            kept = self.put(name, b"precious" * 10_000)
            kept.chmod(0o640)
            self.assert_changes_nothing("--overwrite", self.clip, name)
            names = self.contents().keys()
            self.attempt(self.clip, name, "--overwrite")
            self.assertEqual(frames_in(kept), encode(VIDEO))
            self.assertEqual((kept.stat().st_mode & 0o777, self.contents().keys()), (0o640, names))

    def test_a_link_is_followed(self):
        (self.work / "link.mjpeg").symlink_to("real")
        self.attempt(self.clip, "link.mjpeg", "--frames", 1)
        self.assert_changes_nothing("--overwrite", self.clip, "link.mjpeg")
        self.attempt(self.clip, "link.mjpeg", "--overwrite")
        self.assertEqual(split_jpegs((self.work / "real").read_bytes()), encode(VIDEO))

    def test_a_run_that_fails_replaces_nothing(self):
        cut = self.put("cut.y4m", VIDEO[:-1])
        for name in ("a.mkv", "a.mjpeg", "f1.jpg", "f7.jpg"):
            self.put(name, b"precious")
        for out in ("a.mkv", "a.mjpeg", "f%d.jpg"):
            self.assert_changes_nothing("stays as it was", cut, out, "--overwrite", status=1)

    def test_a_live_run_that_fails_keeps_its_frames_beside_the_old_file(self):
        kept = self.put("a.mkv", b"precious")
        said = self.attempt("-", "a.mkv", "--overwrite", input=VIDEO[:-1], status=1)
        self.assertEqual(kept.read_bytes(), b"precious")
        folder = re.search(r"new frames are in (\S+)", said)[1]
        self.assertEqual(frames_in(self.work / folder / "a.mkv"), encode(VIDEO)[:4])

    def test_numbered_files_leave_no_stale_frame(self):
        others = ["f00.jpg", "f7.jpg", "f007.jpg", "f08.jpeg", "g09.jpg", "f1x.jpg",
                  "f20240101.jpg"]
        frames = len(encode(VIDEO))
        for name in (*others, f"f{frames + 1:02}.jpg", f"f{frames + 2:02}.jpg"):
            self.put(name, b"old")
        self.assert_changes_nothing("all 3 files", self.clip, "f%02d.jpg")
        self.put("f02.jpg", b"old")
        self.attempt(self.clip, "f%02d.jpg", "--overwrite")
        new = {f"f{n:02}.jpg": jpeg for n, jpeg in enumerate(encode(VIDEO), 1)}
        self.assertEqual(self.contents(), dict.fromkeys(others, b"old") | new | {"clip.y4m": VIDEO})

    def test_a_second_frame_for_one_picture_is_an_error_whose_cure_works(self):
        self.put("old.JPEG", b"precious")
        for out in (["new.jpg"], ["old.JPEG", "--overwrite"]):
            self.assert_changes_nothing("--frames 1", self.clip, *out, status=1)
            self.attempt(self.clip, *out, "--frames", 1)
            self.assertEqual((self.work / out[0]).read_bytes(), encode(VIDEO)[0])

    def test_the_input_is_never_written(self):
        self.attempt(self.clip, "in.mkv")
        self.attempt(self.clip, "f%04d.jpg")
        video = self.work / "in.mkv"
        (self.work / "soft.mkv").symlink_to("in.mkv")
        (self.work / "g2.jpg").symlink_to("in.mkv")
        os.link(video, self.work / "hard.mkv")
        self.put("list.txt", b"ffconcat version 1.0\nfile 'in.mkv'\n")
        for source, out in (
                ("in.mkv", "./in.mkv"), ("in.mkv", "soft.mkv"), ("soft.mkv", "hard.mkv"),
                ("file:in.mkv", "in.mkv"), (f"file://{video}", "in.mkv"), ("in.mkv", "g%d.jpg"),
                ("cache:concat:clip.y4m|file:in.mkv", "in.mkv"), ("list.txt", "in.mkv"),
                ("f%04d.jpg", "f%04d.jpg"), ("f0005.jpg", "f%04d.jpg"), ("f%04d.jpg", "f0002.jpg"),
                ("file:f%4d.jpg", "f0%03d.jpg")):
            self.assert_changes_nothing("is the input too", source, out, "--overwrite")
        for source in ("-", "/dev/stdin", "pipe:", "pipe:0"):
            with video.open("rb") as stdin:
                self.assert_changes_nothing("is the input too", source, "in.mkv", "--overwrite",
                                            stdin=stdin)
        for source, out in (("in.mkv", "-"), ("-", "-"), ("file:in.mkv", "/dev/stdout")):
            with video.open("rb") as stdin, video.open("ab") as stdout:
                self.assert_changes_nothing("is the input too", source, out, stdin=stdin,
                                            stdout=stdout)

    def test_a_name_that_only_resembles_the_input_is_replaced(self):
        self.attempt(self.clip, "f%04d.jpg")
        for out in ("f%d.jpg", "f%04d_small.jpg") * 2:
            self.attempt("f%04d.jpg", out, "--overwrite")
        self.assertEqual(len(self.contents()), 16)

    def test_standard_output_is_appended_to(self):
        kept = self.put("all.mjpeg", b"")
        for out in ("-", "/dev/stdout"):
            with kept.open("ab") as stdout:
                self.attempt(self.clip, out, stdout=stdout)
        self.assertEqual(split_jpegs(kept.read_bytes()), encode(VIDEO) * 2)

    def test_the_new_file_is_synced_before_it_replaces_the_old(self):
        disk = FaultyDisk(self)
        kept = disk.folder / "a.mkv"
        kept.write_bytes(b"precious")
        arguments, variables = (self.clip, kept, "--overwrite"), os.environ | disk.variables
        with disk.fault("failing-sync"):
            self.attempt(*arguments, env=variables, status=1)
        kept.chmod(0o444)
        self.assertIn("Permission denied", self.attempt(*arguments, env=variables, status=2))
        self.assertEqual(kept.read_bytes(), b"precious")
        kept.chmod(0o644)
        self.attempt(*arguments, env=variables)
        self.assertEqual(disk.journal()[-3:], ["sync a.mkv", "rename a.mkv", "sync disk"])

    def test_signals_complete_the_file_even_in_pairs(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            for replaces in (False, True):
                with self.subTest(signal=number, replaces=replaces):
                    if replaces:
                        self.put("a.mov", b"old")
                    process = self.start_live("a.mov", "--overwrite")
                    for _ in range(20):
                        process.send_signal(number)
                    self.assertEqual(process.wait(PATIENCE), 1)
                    self.assertEqual(self.contents().keys(), {"a.mov", "clip.y4m"})
                    self.assertIn(len(frames_in(self.work / "a.mov")), (1, 2, 3))
                    (self.work / "a.mov").unlink()

    def test_nohup_is_obeyed(self):
        process = self.start_live(
            "a.mov", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
        process.send_signal(signal.SIGHUP)
        process.stdin.close()
        self.assertEqual(process.wait(PATIENCE), 0)

    def test_a_signal_ends_it_though_nobody_reads_its_pipe(self):
        clip = self.put("large.y4m", y4m(pictures(3, 640, 480), "W640 H480"))
        process = self.start(*self.command(clip, "-"), stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
        process.stdout.read(1)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 1)


class Send(Encode):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve()

    def command(self, source, out, *options):
        return [BINARY, "send", str(source), "-o", str(out), f"--to={self.daemon.tcp}",
                *map(str, options)]

    def test_a_signal_completes_the_file_though_the_daemon_has_stalled(self):
        process = self.start_live("a.mov")
        self.daemon.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.daemon.process.send_signal, signal.SIGCONT)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE / 2), 1)
        self.assertTrue(frames_in(self.work / "a.mov"))

    def test_a_daemon_that_cannot_be_reached_replaces_nothing(self):
        kept = self.put("a.mkv", b"precious")
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            mjpegd("send", self.clip, "--to", closed.getsockname()[1], "-o", kept, "--overwrite",
                   status=1)
        self.assertEqual(kept.read_bytes(), b"precious")
