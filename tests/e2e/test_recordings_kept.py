"""Nothing that was recorded is deleted or overwritten unasked, and an output that fails says so."""

import os
import subprocess
import threading
import time

from configured import ConfiguredTest, await_event, events
from faulty_disk import FaultyDisk
from harness import BINARY, PATIENCE, SIZE, eventually, ffmpeg, mjpegd, unstamped
from test_outputs import Camera, OutputTest, Recording, digests
from test_recovery import output_up

ANY_PORTS = ("--http", 0, "--tcp", 0, "--backend", "cpu")


def kill(daemon):
    daemon.wait = lambda: None  # Its exit status will be the signal.
    daemon.process.kill()
    daemon.process.wait(PATIENCE)


class Deleting(OutputTest):
    def old_files(self, kind, count, data):
        (self.folder / "new").mkdir(exist_ok=True)
        return [self.file(f"new/cam-20200101-000000-{n:03}.{kind}", data) for n in range(count)]

    def test_nothing_is_deleted_without_max_disk(self):
        old = []
        for kind in ("mkv", "jpg"):
            [first] = self.old_files(kind, 1, b"\1" * 16_000_000)
            for number in range(1, 800):  # They count as 12.8 GB, and take no room.
                old.append(first.with_name(f"cam-20200101-000000-{number:03}.{kind}"))
                os.link(first, old[-1])
        camera = Camera(self.record(["mkv", "jpg"]))
        camera.send(3)
        camera.await_written()
        self.assertTrue(all(path.exists() for path in old))

    def test_blocks_are_counted_and_each_deletion_is_logged(self):
        old = self.old_files("jpg", 40, b"tiny")
        block = old[0].stat().st_blocks * 512
        if block < 4096:
            self.skipTest("this file system packs small files")
        camera = Camera(self.record(["jpg"], "--max-disk", 10 * block), width=16, height=16)
        camera.send(3)
        camera.await_written()
        camera.daemon.stop()
        self.assertEqual([path.exists() for path in old], [False] * 33 + [True] * 7)
        for path in old:
            self.assertEqual(camera.daemon.log().count(f"deleted {path} "), not path.exists())

    def test_the_files_and_the_order_of_version_0_1_are_continued(self):
        for kind in ("mkv", "jpg"):
            with self.subTest(kind):
                files = self.old_files(kind, 4, bytes(range(256)) * 160)
                # The clock was set back, the last name has no file, and files[3] is not listed.
                order = "".join(f"cam-20200101-000000-{n:03}.{kind}\n" for n in (2, 0, 1, 9))
                saved = self.file(f"new/.cam.{kind}.order", order.encode())
                camera = Camera(self.record([kind], "--max-disk", "110k"))
                camera.send()
                camera.daemon.stop()
                *kept, new = self.segments(kind)
                self.assertEqual(kept, files[:2])
                self.assertEqual(saved.read_text(), f"{order}{new.name}\n")

    def test_a_long_list_of_files_that_are_gone_is_tidied(self):
        files = self.old_files("mkv", 2, b"old")
        gone = "".join(f"cam-20190101-{n:06}-000.mkv\n" for n in range(2000))
        order = f"{files[1].name}\n{files[0].name}\n"
        saved = self.file("new/.cam.mkv.order", (gone + order).encode())
        self.record(["mkv"])
        eventually(lambda: saved.read_text() == order)


class Locks(OutputTest):
    def test_a_second_daemon_does_not_start_but_a_check_passes(self):
        for kind in ("mkv", "jpg"):
            camera = Camera(self.record([kind]))
            camera.send()
            camera.await_written()
            (self.folder / kind).symlink_to("new")
            output = f"--output=other={self.folder}/{kind}/cam.{kind}"
            before = {path: path.read_bytes() for path in (self.folder / "new").iterdir()}
            self.assertIn("another daemon", mjpegd("serve", *ANY_PORTS, output, status=1).stderr)
            mjpegd("serve", "--check", output)
            self.assertEqual({path: path.read_bytes() for path in (self.folder / "new").iterdir()},
                             before)

    def test_a_live_segment_is_neither_mended_nor_deleted_when_the_lock_is_lost(self):
        camera = Camera(self.record(["mkv"]))
        camera.send(10)
        camera.await_written()
        [live] = self.segments("mkv")
        # The second daemon has another lock, but finds the same file.
        (self.folder / "other").mkdir()
        link = self.folder / "other" / live.name
        os.link(live, link)
        second = Camera(self.serve_to([self.folder / "other/cam.mkv"], "--max-disk", "20k"))
        second.send_until(lambda: second.outputs("error")[0])
        second.daemon.stop()
        self.assertNotIn("mend", second.daemon.log())
        self.assertTrue(link.samefile(live))

    def test_a_lock_that_is_removed_is_taken_again(self):
        camera = Camera(self.record(["mkv"]))
        camera.send()
        camera.await_written()
        lock = self.folder / "new/.cam.mkv.lock"
        lock.unlink()
        camera.send_until(lock.exists)
        camera.daemon.stop()
        self.assertFalse(lock.exists())

    def test_a_segment_that_is_renamed_replaced_or_rewritten_is_left_alone(self):
        camera = Camera(self.record(["mkv"]))
        moved, theirs = self.folder / "moved.mkv", b"precious" * 10_000

        def replace(path):
            os.link(path, moved)
            self.file("theirs", theirs).rename(path)

        for change, left in ((lambda path: path.rename(moved), None), (replace, theirs),
                             (lambda path: path.write_bytes(b"short"), b"short")):
            camera.send()
            camera.await_written()
            path = self.segments("mkv")[-1]
            change(path)
            camera.send()
            camera.await_written()
            self.assertEqual(path.read_bytes() if path.exists() else None, left)
            self.assertEqual(Recording(self.segments("mkv")[-1]).digests,
                             digests(camera.jpegs[-1:]))
            if left != b"short":
                recording = Recording(moved)
                self.assertEqual(recording.digests[-1:], digests(camera.jpegs[-2:-1]))
                self.assertGreater(recording.duration, 0, "it was not completed")
                moved.unlink()

    def test_a_damaged_segment_is_not_mended_at_the_cost_of_its_bytes(self):
        camera = Camera(self.record(["mkv"]))
        camera.send(40)
        camera.await_written()
        kill(camera.daemon)
        [path] = self.segments("mkv")
        damaged = bytearray(path.read_bytes())
        damaged[20_000:60_000] = b"\xff" * 40_000
        path.write_bytes(damaged)
        self.record(["mkv"]).await_log("can't mend")
        self.assertEqual(path.read_bytes(), damaged)


class Disks(OutputTest):
    def setUp(self):
        super().setUp()
        self.disk = FaultyDisk(self)

    def camera(self, kinds, *options):
        outputs = (f"--output=cam={self.disk.folder}/cam.{kind}" for kind in kinds)
        camera = Camera(self.serve(*outputs, *options, variables=self.disk.variables))
        camera.send()
        camera.await_written()
        return camera

    def segments(self, container):
        return sorted(self.disk.folder.glob(f"cam-*.{container}"))

    def assert_failing(self, camera, cause):
        """Waits for that, and gives the errors."""
        eventually(lambda: set(camera.outputs("cause")) == {cause})
        self.assertEqual(set(output_up(camera.daemon)), {0})
        for since in camera.outputs("failing_since"):
            self.assertAlmostEqual(since, time.time(), delta=2 * PATIENCE)
        self.assertIn(cause, await_event(camera.daemon, type="output_failed")["message"].lower())
        eventually(lambda: cause in camera.daemon.log().lower())
        return camera.outputs("error")

    def assert_recovers(self, camera):
        camera.send_until(lambda: set(output_up(camera.daemon)) == {1})
        for field in ("error", "cause", "failing_since"):
            self.assertEqual(set(camera.outputs(field)), {None})
        await_event(camera.daemon, type="output_recovered")

    def test_outputs_stop_before_the_disk_is_full_and_resume(self):
        for options, size, least in (([], 10**12, 10**9), ([], 10**9, 5 * 10**7),
                                     (["--min-free=3G"], 10**12, 3 * 10**9)):
            with self.subTest(least):
                self.disk.set_space(size, least + 100_000)
                camera = self.camera(["mkv", "jpg"], *options)
                self.disk.set_space(size, least - 1)
                camera.send()
                eventually(lambda: camera.outputs("frames_dropped") == [1, 1])
                for error in self.assert_failing(camera, "the disk is nearly full"):
                    self.assertIn("--min-free", error)
                self.assertEqual(camera.outputs("frames_written"), [1, 1])
                self.assertGreater(Recording(self.segments("mkv")[-1]).duration, 0)
                self.disk.set_space(size, least + 100_000)
                self.assert_recovers(camera)
                camera.daemon.stop()

    def test_max_disk_makes_room_on_a_disk_that_is_too_full(self):
        old = self.disk.folder / "cam-20200101-000000-000.mkv"
        old.write_bytes(os.urandom(200_000))
        self.disk.set_space(10**12, 0)
        daemon = self.serve(f"--output=cam={self.disk.folder}/cam.mkv", "--max-disk=100k",
                            variables=self.disk.variables)
        Camera(daemon).send_until(lambda: not old.exists())

    def test_a_segment_is_synced_while_it_is_open_and_at_its_close(self):
        camera = self.camera(["mkv"])
        synced = f"sync {self.segments('mkv')[0].name}"
        camera.send_until(lambda: self.disk.journal().count(synced) >= 2)
        self.assertIn("sync disk", self.disk.journal())
        before = self.disk.journal().count(synced)
        camera.daemon.stop()
        self.assertGreater(self.disk.journal().count(synced), before)

    def test_stills_and_mended_segments_are_synced_before_their_rename(self):
        kill(self.camera(["mkv", "jpg"]).daemon)
        self.camera(["mkv"]).daemon.await_log(" mended ")
        journal = self.disk.journal()
        for draft in (".cam.jpg.draft0", ".cam.mkv.mending"):
            self.assertLess(journal.index(f"sync {draft}"), journal.index(f"rename {draft}"))

    def test_a_slow_sync_costs_no_frame(self):
        # Stills have a rendition of their own, and the camera does not wait for its encoder.
        camera = self.camera(["mkv", "jpg"], "--segment-seconds=1", "--queue=32")
        with self.disk.fault("blocked-sync"):
            camera.send()
            eventually(lambda: self.disk.journal().count("waiting blocked-sync") == 2)
            camera.send(30)
            eventually(lambda: camera.outputs("frames_written") == [32, 1])
        camera.await_written()
        self.assertEqual([unstamped(path.read_bytes()) for path in self.segments("jpg")],
                         camera.jpegs)
        self.assertEqual(sum(line.startswith("syncfs") for line in self.disk.journal()), 1)

    def test_a_sync_that_fails_or_hangs_is_reported(self):
        camera = self.camera(["mkv"])
        for fault, cause in (("failing-sync", "input/output error"),
                             ("blocked-sync", "the disk does not answer")):
            with self.disk.fault(fault):
                camera.send_until(lambda: camera.outputs("cause") == [cause])
                self.assert_failing(camera, cause)
            self.assert_recovers(camera)

    def test_a_blocked_write_is_reported_while_it_is_blocked(self):
        camera = self.camera(["mkv", "jpg"])
        with self.disk.fault("blocked-write"):
            camera.send(3)
            self.assert_failing(camera, "the disk does not answer")
        self.assert_recovers(camera)
        camera.await_written()
        self.assertEqual([event["type"] for event in events(camera.daemon)].count("output_failed"),
                         2)

    def test_a_folder_that_becomes_unwritable_is_reported_and_the_open_segment_goes_on(self):
        camera = self.camera(["mkv", "jpg"])
        self.disk.folder.chmod(0o555)
        self.addCleanup(self.disk.folder.chmod, 0o755)
        self.assert_failing(camera, "permission denied")
        since = camera.outputs("failing_since")
        camera.send()
        eventually(lambda: camera.outputs("frames_written") == [2, 1]
                   and camera.outputs("frames_dropped") == [0, 1])
        self.assertEqual(camera.outputs("failing_since"), since)
        self.disk.folder.chmod(0o755)
        self.assert_recovers(camera)

    def test_a_path_that_cannot_be_written_stops_the_check_and_the_start(self):
        (self.folder / "closed").mkdir(0o555)
        (self.folder / "nowhere").symlink_to("missing")
        self.file("file", b"")
        before = set(self.folder.rglob("*"))
        for path, cause in (("closed/a.mkv", "Permission denied"), ("file/a.jpg", "Not a dir"),
                            ("closed/new/a.jpg", "Permission denied"), ("file/b/a.mov", "Not a"),
                            ("nowhere/a.mkv", "No such"), ("a" * 245 + ".avi", "too long"),
                            ("/proc/new/a.mkv", "can't record")):
            for mode in (["--check"], []):
                command = [BINARY, "serve", *ANY_PORTS, *mode, f"--output=a={self.folder / path}"]
                done = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                                      env=os.environ | self.disk.variables, timeout=PATIENCE)
                self.assertEqual(done.returncode, 1, path)
                self.assertIn(cause, done.stderr)
        self.assertEqual(set(self.folder.rglob("*")), before)


class Reloads(ConfiguredTest, OutputTest):
    def table(self, *outputs):
        return "[streams.cam]\noutput = %r\n" % [f"{self.folder}/{name}" for name in outputs]

    def test_a_path_that_cannot_be_written_or_is_locked_refuses_the_whole_reload(self):
        self.file("file", b"")
        self.record(["mkv"])
        eventually((self.folder / "new/.cam.mkv.lock").exists)
        daemon = self.configured(self.table("a.mkv"))
        for path, cause in (("file/b.mkv", "Not a directory"), ("new/cam.mkv", "another daemon")):
            said = self.reload(daemon, self.table("c.mkv", path) + "quality = 11\n")
            self.assertRegex(said, f"{cause}.*still holds")
            status = daemon.status("cam")
            self.assertEqual([one["url"] for one in status["outputs"]], [f"{self.folder}/a.mkv"])
            self.assertNotEqual(status["output"]["quality"], 11)

    def test_min_free_is_a_key_that_reloads(self):
        daemon = self.configured('min_free = "1000000G"\n' + self.table("a.mkv"))
        camera = Camera(daemon)
        eventually(lambda: camera.outputs("cause") == ["the disk is nearly full"])
        self.reload(daemon, "min_free = 0\n" + self.table("a.mkv"))
        camera.send_until(lambda: output_up(daemon) == [1])
        self.assertNotIn("takes a restart", daemon.log())

    def test_each_frame_is_written_once_through_changes_of_keys_and_limits(self):
        def config(turn):
            keys = ["", "", "#quality=95", "#quality=90"][turn % 4]
            return (f"segment_seconds = {600 + turn}\n"
                    + self.table(f"{'./' * (turn % 2)}new/cam.mkv{keys}", f"new/cam.jpg{keys}"))

        daemon = self.configured(config(0), "--queue=1000", "--range=full")
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        levels, done = [], threading.Event()

        def produce():
            while len(levels) < 250 and not done.wait(0.01):
                levels.append(len(levels))
                producer.sendall(bytes(levels[-1:]) * (64 * 48) + b"\x80" * (64 * 24))

        thread = threading.Thread(target=produce)
        thread.start()
        for turn in range(1, 9):
            time.sleep(0.1)
            self.reload(daemon, config(turn))
        done.set()
        thread.join()
        daemon.await_status("cam", frames_in=len(levels))
        daemon.stop()
        video = b"".join(ffmpeg("-i", path, "-c", "copy", "-f", "mjpeg", "-")
                         for path in self.segments("mkv"))
        stills = b"".join(path.read_bytes() for path in self.segments("jpg"))
        for jpegs in (video, stills):
            grey = ffmpeg("-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "gray", "-",
                          data=jpegs)
            self.assertEqual(list(grey[::64 * 48]), levels)
