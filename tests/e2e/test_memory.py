"""--max-memory and --max-pixels, and a system that refuses memory."""

import contextlib
import os
import resource
import socket
import struct
import threading
import zlib

from harness import (PATIENCE, SANITIZERS, SIZE, Test, eventually, jpeg_size, part_numbered,
                     pictures, process_status, read_frame, stall)
from nodes import Camera, ClusterTest, Node, await_picture, free_ports, jpegs

FULL_HD = pictures(2, 1920, 1080)
LARGE = "quality=100&sampling=444"  # Of noise, a JPEG that no socket's buffer can take.


def used(daemon):
    return daemon.metrics()["mjpegd_frame_memory_bytes"]


def black_png(side):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    packer, row = zlib.compressobj(1), bytes(1 + 3 * side)
    rows = b"".join(packer.compress(row) for _ in range(side)) + packer.flush()
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return (b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)
            + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


class Viewers(Test):
    def test_stalled_viewers_count_the_oldest_are_cut_and_memory_returns(self):
        for route in ("stream.mjpg", "snapshot.jpg"):
            with self.subTest(route):
                self.stall_viewers(route)

    def stall_viewers(self, route):
        daemon = self.serve("--max-memory", "70M")
        # At this rate the signal is not lost while a slow machine encodes.
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=1920x1080 quality=1 rate=1/60\n")
        steady, stalled, most = daemon.watch("cam"), [], 0
        for sequence in range(14):
            producer.sendall(FULL_HD[sequence % 2])
            part_numbered(steady, sequence)
            # Until this frame is encoded, snapshots and new viewers get the one before.
            eventually(lambda: daemon.ask(f"/streams/cam/snapshot.jpg?{LARGE}")
                       .getheader("X-Sequence") == str(sequence))
            stalled.append(stall(self, daemon, f"/streams/cam/{route}?{LARGE}"))
            eventually(lambda: len(stalled[-1].recv(2000, socket.MSG_PEEK)) == 2000)
            most = max(most, used(daemon))
        self.assertTrue(40e6 < most <= 70e6, most)
        cut = daemon.metrics()["mjpegd_viewers_cut_total"]
        self.assertIn(cut, range(1, 14))
        with self.assertRaises(ConnectionResetError):
            while stalled[0].recv(1 << 20):
                pass
        daemon.await_log("oldest unread frame.*--max-memory")
        self.assertEqual(jpeg_size(daemon.fetch("/streams/cam/snapshot.jpg?width=320")), (320, 180))
        daemon.fetch("/readyz")

        came = b""
        while b"\xff\xd9" not in came[-(1 << 21):]:
            came += (more := stalled[-1].recv(1 << 20))
            self.assertTrue(more, "the newest viewer was cut")
        for viewer in [steady, *stalled]:
            viewer.close()
        eventually(lambda: used(daemon) < 14e6)
        daemon.stop()

    def test_nothing_is_encoded_for_a_viewer_who_reads_nothing(self):
        daemon = self.serve()
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=640x480 quality=100\n")
        eventually(lambda: daemon.status("cam"))
        viewer = stall(self, daemon, "/streams/cam/stream.mjpg")
        frames, sent = pictures(2, 640, 480), 0
        daemon.await_status("cam", viewers=1)

        def ten_frames_were_left_alone():
            nonlocal sent
            before = daemon.status("cam")
            for sent in range(sent + 1, sent + 11):
                producer.sendall(frames[sent % 2])
            after = daemon.await_status("cam", frames_in=sent)
            return before["frames_encoded"] > 0 and all(
                before[key] == after[key] for key in ("frames_encoded", "frames_dropped"))

        eventually(ten_frames_were_left_alone)
        came = b""
        while b"X-Sequence: %d\r\n" % (sent - 1) not in came:
            came = came[-100:] + viewer.recv(1 << 20)


class Replies(Test):
    def test_an_unread_reply_counts_and_stalls_only_its_sender_until_the_idle_limit(self):
        keys = LARGE.replace("&", " ")
        for port, opening in (("tcp", f"MJPEGD/1 reply=frames size=1920x1080 {keys}\n"),
                              ("http", f"POST /encode?size=1920x1080&{LARGE} HTTP/1.0\r\n\r\n")):
            with self.subTest(port):
                daemon = self.serve("--max-memory", "100M", "--idle-timeout", 4)
                connection, _ = daemon.dial(opening, getattr(daemon, port))

                def send():
                    with contextlib.suppress(OSError):
                        for _ in range(50):
                            connection.sendall(FULL_HD[0])

                sender = threading.Thread(target=send)
                sender.start()
                eventually(lambda: used(daemon) > 24e6)
                daemon.fetch(f"/encode?size={SIZE}", "POST", pictures(1)[0])
                sender.join(PATIENCE)
                daemon.await_log("the peer read nothing")
                eventually(lambda: used(daemon) < 1e6)
                counts = {key.removeprefix("mjpegd_"): value
                          for key, value in daemon.metrics().items()}
                self.assertEqual((counts["replies"], counts["replies_failed_total"]), (0, 1))
                self.assertLess(counts["reply_frames_in_total"], 20)
                self.assertEqual(counts["reply_frames_in_total"],
                                 counts["reply_frames_encoded_total"]
                                 + counts["reply_frames_dropped_total"])


class Sources(Test):
    def test_a_picture_over_a_limit_is_refused_before_it_is_decoded(self):
        png = self.file("huge.png", black_png(9000))
        for option, flag in (("--max-memory=2G", "--max-pixels"),
                             ("--max-pixels=100M", "--max-memory")):
            with self.subTest(flag):
                daemon = self.serve("--max-memory=100M", option, "--source", f"a={png}")
                self.assertIn(flag, eventually(lambda: daemon.status("a").get("error")))
                self.assertLess(process_status(daemon, "VmHWM") * 1024 - process_status(
                    self.serve(), "VmHWM") * 1024, 9000 * 9000)

    def test_every_kind_of_source_counts_and_obeys(self):
        clip = self.file("a.y4m", b"YUV4MPEG2 W1920 H1080\nFRAME\n" + FULL_HD[0])
        png = self.file("a.png", black_png(1000))
        for name, option, least in (("a", f"--source=a={clip}", 3e6),
                                    ("a", f"--source=a={png}", 3e6),
                                    ("demo", "--demo", 1.3e6)):
            with self.subTest(option):
                daemon = self.serve(option)
                daemon.await_status(name, live=True)
                self.assertGreaterEqual(used(daemon), least)
                limited = self.serve(option, "--max-pixels", 900_000)
                self.assertIn("--max-pixels", eventually(lambda: limited.status(name).get("error")))


class Relays(ClusterTest):
    def test_a_relay_counts_and_obeys_the_limits_of_its_own_node(self):
        def is_refused_for_memory(path):
            """While a slow owner encodes the frame, the answer is a timeout or a card."""
            with little_memory.open(path) as response:
                return response.status == 503 and b"out_of_memory" in response.read()

        ports = free_ports(4)
        peers = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports)]
        owner, plain, few_pixels, little_memory = (
            Node(self, port, [*peers, *limit]) for port, limit in zip(
                ports, ([], [], ["--max-pixels=1000"], ["--max-memory=1M"])))
        Camera(owner, "cam")
        # At this rate the signal is not lost, which would leave viewers only a small card.
        producer, _ = owner.dial("MJPEGD/1 name=big size=1920x1080 rate=1/600\n")
        producer.sendall(FULL_HD[0])
        for node in (plain, few_pixels, little_memory):
            node.await_status("cam", live=True)
            node.await_status("big", frames_in=1)

        viewer = plain.watch("big")
        eventually(lambda: used(plain) > 1e6)
        viewer.close()
        self.assertEqual(few_pixels.refusal("/streams/cam/stream.mjpg"), (400, "bad_size"))
        await_picture(few_pixels.watch("cam", "width=32"), jpegs("--width=32")[0])
        for route in ("snapshot.jpg", "stream.mjpg?quality=90"):
            eventually(lambda: is_refused_for_memory(f"/streams/big/{route}"))
        await_picture(little_memory.watch("cam"), jpegs()[0])


class System(Test):
    def test_the_default_limit_is_within_half_of_the_machines_memory(self):
        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2
        limit = self.serve().metrics()["mjpegd_frame_memory_limit_bytes"]
        self.assertTrue(0 < limit <= min(half, 2e9), limit)

    def test_no_thread_is_started_for_a_frame(self):
        daemon = self.serve()
        before = process_status(daemon, "Threads")
        daemon.fetch(f"/streams/cam?size={SIZE}&denoise=8&stabilize", "POST", pictures(1)[0])
        for query in ("width=32", "rotate=90&clock"):
            daemon.fetch(f"/streams/cam/snapshot.jpg?{query}")
        self.assertEqual(process_status(daemon, "Threads"), before)

    def test_a_limit_on_address_space_is_an_error_in_the_status_until_it_lifts(self):
        if SANITIZERS:
            self.skipTest("a sanitizer can't run under such a limit")
        daemon = self.serve()
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=1920x1080 denoise=8 denoiser=wavelet\n")
        producer.sendall(FULL_HD[0])
        daemon.await_status("cam", frames_in=1)
        pid, space = daemon.process.pid, resource.RLIMIT_AS
        usual = resource.prlimit(pid, space, (process_status(daemon, "VmSize") * 1024 + 5_000_000,
                                              resource.getrlimit(space)[1]))
        viewer = daemon.watch("cam")
        self.assertIn("memory", eventually(lambda: daemon.status("cam")["error"]))
        resource.prlimit(pid, space, usual)
        part_numbered(viewer, 0)
        daemon.await_status("cam", error=None)

    def test_a_frame_has_the_idle_limit_to_arrive(self):
        daemon = self.serve("--idle-timeout", 2)
        producer, reply = daemon.dial(f"MJPEGD/1 reply=frames size={SIZE}\n")
        reply.readline()
        producer.sendall(pictures(1)[0])
        read_frame(reply)

        def trickle():
            producer.sendall(b"x")
            return "took over 2 s" in daemon.log()

        eventually(trickle)
        self.assertRegex(reply.readline(), rb"^ERROR code=io a frame took .*--idle-timeout")
