"""Peers that stall, reset, reconnect, trickle and hoard memory, and a recording whose folder goes,
beside one stream that must not notice.

CHAOS_SEED chooses what they do, and CHAOS_SECONDS for how long. A long run is a soak: it prints
the daemon's memory and descriptors as it goes.
"""

import collections
import concurrent.futures
import contextlib
import json
import os
import random
import shutil
import socket
import struct
import threading
import time
from pathlib import Path

from harness import (PATIENCE, SANITIZERS, SIZE, Test, eventually, fields, jpeg_size, part_numbered,
                     pictures, process_status, read_head, read_message, read_part, split_jpegs,
                     websocket_request, y4m)

SECONDS = float(os.environ.get("CHAOS_SECONDS", 4))
SEED = os.environ.get("CHAOS_SEED", "1")
REPORT_SECONDS = 30
# ThreadSanitizer would take minutes over the backlog, so its frames and its memory are smaller.
SHRINK = 3 if "thread" in SANITIZERS else 1
MAX_MEMORY = 200_000_000 // SHRINK**2
HEAVY_SIZE = (1920 // SHRINK, 1080 // SHRINK)
HEAVY = pictures(2, *HEAVY_SIZE)  # Each JPEG of this noise takes a 25th of the memory.
HEAVY_KEYS = "size=%dx%d quality=100 sampling=444" % HEAVY_SIZE
NAMES = ["default", "a", "recorded"]
CLIPS = {size: pictures(3, *size) for size in ((64, 48), (34, 18), (160, 120))}
QUERIES = ["", "", "quality=30", "width=16", "fps=20", "rotate=90&clock=1", "crop=16x16+2+2&flip=h",
           "bitrate=200k", "coding=compact&sampling=gray"]
CHANGES = [{"quality": 95}, {"width": 32}, {"width": None, "rotate": None}, {"rotate": 270},
           {"clock": True}, {"clock": False}, {"max_bytes": 2000}, {"max_bytes": None}]


class Gone(Exception):
    """The daemon ended a connection, as it may after DELETE or for a rival producer."""


class Peer:
    """A connection whose reads are whole, or raise Gone. It leaves by a close or a reset."""

    def __init__(self, port, chance):
        self.chance = chance
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, chance.choice([4096, 1 << 18]))
        self.socket.settimeout(PATIENCE)
        self.socket.connect(("127.0.0.1", port))
        self.reader = self.socket.makefile("rb")

    def close(self):
        if self.chance.random() < 0.5:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.reader.close()
        self.socket.close()

    def dawdle(self):
        time.sleep(self.chance.choices([0, 0.005, 0.3], [20, 20, 1])[0])

    def send(self, data):
        cut = self.chance.randrange(len(data) + 1)
        self.socket.sendall(data[:cut])
        self.dawdle()
        self.socket.sendall(data[cut:])

    def read(self, count):
        if len(data := self.reader.read(count)) < count:
            raise Gone
        return data

    def readline(self, limit=-1):
        if not (line := self.reader.readline(limit)).endswith(b"\n"):
            raise Gone
        return line


class Actor:
    def __init__(self, daemon, seed, recordings):
        self.daemon, self.chance, self.counts = daemon, random.Random(seed), collections.Counter()
        self.recordings = recordings

    def repeat(self, scene, over):
        while not over.is_set():
            with contextlib.suppress(Gone, ConnectionError):
                scene(self)
            time.sleep(0.01)
        return self.counts

    def connect(self, port):
        return contextlib.closing(Peer(port, self.chance))

    def got(self, kind, jpeg):
        assert len(split_jpegs(jpeg)) == 1 and min(jpeg_size(jpeg)) > 0
        self.counts[kind] += 1

    def produce(self, kind=None):
        kind = kind or self.chance.choice(["plain", "hello", "http"])
        name, size = self.chance.choice(NAMES), self.chance.choice(list(CLIPS))
        opening = {"plain": "", "hello": f"MJPEGD/1 name={name}\n",
                   "reply": f"MJPEGD/1 reply=frames {self.chance.choice(['', f'name={name}'])}\n",
                   "http": f"POST {self.chance.choice(['/encode', f'/streams/{name}'])} "
                           "HTTP/1.0\r\n\r\n"}[kind]
        with self.connect(self.daemon.http if kind == "http" else self.daemon.tcp) as peer:
            peer.send(opening.encode() + y4m([], "W%d H%d F100:1" % size))
            if kind == "reply" and not peer.readline().startswith(b"OK"):
                return
            for sequence in range(self.chance.randrange(10)):
                peer.send(b"FRAME\n" + self.chance.choice(CLIPS[size]))
                if kind == "reply":
                    if (line := peer.readline()).startswith(
                            (b"ERROR code=unavailable", b"ERROR code=out_of_memory")):
                        return
                    assert line.startswith(b"FRAME seq=%d " % sequence), line
                    self.got(kind, peer.read(int(fields(line)["bytes"])))
            peer.send(self.chance.choice([b"", b"junk\n", b"FRAME\ncut", y4m(CLIPS[size])[-9:]]))

    def produce_with_reply(self):
        self.produce("reply")

    def view(self):
        route = self.chance.choice(["stream.mjpg", "ws", "snapshot.jpg"])
        name = self.chance.choice(NAMES + ["steady"] * 3)
        path = f"/streams/{name}/{route}?{self.chance.choice(QUERIES)}"
        request = websocket_request(path) if route == "ws" else f"GET {path} HTTP/1.0\r\n\r\n"
        with self.connect(self.daemon.http) as peer:
            peer.send(request.encode())
            if name != "steady":  # It may have no frames for a while.
                peer.socket.settimeout(0.2)
            try:
                self.take_pictures(peer, route)
            except (Gone, ConnectionError, TimeoutError) as error:
                assert name != "steady", f"{path}: {error!r}"

    def take_pictures(self, peer, route):
        status, headers = read_head(peer)
        assert status in (101, 200, 400, 404, 422, 503), status
        if status == 200 and route == "snapshot.jpg":
            self.got(route, peer.read(int(headers["Content-Length"])))
        elif status < 400:
            for _ in range(self.chance.randrange(6)):
                peer.dawdle()
                item = read_message(peer) if route == "ws" else read_part(peer)
                if item is None or item[0] == 8:
                    return
                self.got(route, item[1])
            peer.dawdle()

    def meddle(self):
        path = f"/streams/{self.chance.choice(NAMES)}"
        request = self.chance.choices([(path, "PATCH", json.dumps(self.chance.choice(CHANGES))),
                                       (path, "DELETE"), ("/streams",), ("/metrics",)],
                                      [4, 1, 1, 1])[0]
        status = self.daemon.ask(*request).status
        assert status in (200, 204, 404), (request, status)
        self.counts["change"] += request[0] == path and status != 404
        time.sleep(0.03)

    def hoard(self):
        """Leaves each of many viewers holding another large frame."""
        with contextlib.ExitStack() as peers:
            producer = peers.enter_context(self.connect(self.daemon.tcp))
            producer.send(f"MJPEGD/1 name=heavy {HEAVY_KEYS}\n".encode())
            end = time.monotonic() + min(SECONDS, 6)
            for index in range(self.chance.randrange(10, 60)):
                producer.send(HEAVY[index % 2])
                route = self.chance.choice(["stream.mjpg", "snapshot.jpg"] * 4 + ["stream.j2k"])
                viewer = peers.enter_context(self.connect(self.daemon.http))
                viewer.send(f"GET /streams/heavy/{route} HTTP/1.0\r\n\r\n".encode())
                self.counts["hoard"] += 1
                time.sleep(0.06)
                if time.monotonic() > end:
                    break

    def leave_reply_unread(self):
        with self.connect(self.daemon.tcp) as peer, contextlib.suppress(TimeoutError):
            peer.socket.settimeout(0.5)
            peer.send(f"MJPEGD/1 reply=frames {HEAVY_KEYS}\n".encode())
            for index in range(8):
                peer.send(HEAVY[index % 2])
        time.sleep(0.5)

    def trickle(self):
        with self.connect(self.daemon.tcp) as peer:
            peer.send(b"MJPEGD/1 name=slow size=%dx%d\n" % (7680 // SHRINK, 4320 // SHRINK)
                      + HEAVY[0])
            for _ in range(self.chance.randrange(10)):
                peer.send(b"x")
                time.sleep(0.1)

    def remove_recordings(self):
        shutil.rmtree(self.recordings, ignore_errors=True)
        time.sleep(1.5)


class Chaos(Test):
    def test_a_steady_stream_flows_and_nothing_is_left_behind(self):
        def holdings():
            """Descriptors without and with a recording's, which come and go with its frames."""
            targets = []
            for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    targets.append(os.readlink(link))
            return sum(not target.startswith(str(recordings)) for target in targets), len(targets)

        def settled():
            return daemon.metrics()["mjpegd_connections"] == 1

        def arrives_or_is_refused(sequence):
            """Replies come first, and may leave a stream no memory for a moment."""
            headers, jpeg = read_part(viewer)
            if "X-No-Signal" not in headers and headers["X-Sequence"] == str(sequence):
                self.assertEqual(jpeg, expected[sequence % 3])
                return True
            if "X-No-Signal" in headers and "memory" in (daemon.status("steady")["error"] or ""):
                dropped.append(sequence)
            return sequence in dropped

        dropped = []
        recordings = self.folder / "recordings"
        recordings.mkdir()
        daemon = self.serve("--threads", 2, "--network-threads", 3, "--max-renditions", 6,
                            "--output", f"recorded={recordings}/chaos.mkv",
                            "--segment-seconds", 1, "--max-disk", "2M", "--max-memory", MAX_MEMORY)
        idle = process_status(daemon, "VmRSS")
        frames = CLIPS[64, 48]
        expected = split_jpegs(daemon.fetch("/encode", "POST", y4m(frames)))
        daemon.fetch("/streams/recorded", "POST", y4m(frames))
        eventually(settled)
        descriptors = holdings()[0]

        # At this rate the signal is not lost while a slow machine encodes.
        producer, reply = daemon.dial(f"MJPEGD/1 name=steady size={SIZE} rate=1/60\n")
        viewer, over = daemon.watch("steady"), threading.Event()
        scenes = [Actor.produce] * 3 + [Actor.produce_with_reply, Actor.meddle] + [Actor.view] * 5
        scenes += [Actor.hoard, Actor.leave_reply_unread, Actor.trickle, Actor.remove_recordings]
        start, sequence, reports = time.monotonic(), 0, 1
        with concurrent.futures.ThreadPoolExecutor(len(scenes)) as pool:
            actors = [Actor(daemon, f"{SEED} {index}", recordings) for index in range(len(scenes))]
            running = [pool.submit(actor.repeat, scene, over)
                       for actor, scene in zip(actors, scenes)]
            try:
                while not all(future.done() for future in running):
                    producer.sendall(frames[sequence % 3])
                    eventually(lambda: arrives_or_is_refused(sequence))
                    sequence += 1
                    time.sleep(0.01)
                    elapsed = time.monotonic() - start
                    covered = all(any(actor.counts[kind] for actor in actors) for kind in
                                  ("reply", "stream.mjpg", "ws", "snapshot.jpg", "change", "hoard"))
                    if elapsed > SECONDS + (0 if covered else PATIENCE) or any(
                            future.done() for future in running):
                        over.set()
                    if elapsed > reports * REPORT_SECONDS:
                        reports += 1
                        metrics = daemon.metrics()
                        print(f"{elapsed:.0f} s: {process_status(daemon, 'VmRSS') >> 10} MiB, "
                              f"peak {process_status(daemon, 'VmHWM') >> 10}, idle {idle >> 10}, "
                              f"{metrics['mjpegd_frame_memory_bytes'] / 2**20:.0f} counted, "
                              f"{metrics['mjpegd_viewers_cut_total']:.0f} viewers cut, "
                              f"{holdings()[1]} descriptors", flush=True)
            finally:
                over.set()
        counts = sum((future.result() for future in running), collections.Counter())
        self.assertTrue(covered, counts)
        self.assertLess(len(dropped), sequence)
        eventually(lambda: daemon.metrics()["mjpegd_frame_memory_bytes"] < MAX_MEMORY / 2)
        producer.sendall(frames[sequence % 3])
        self.assertEqual(part_numbered(viewer, sequence)[1], expected[sequence % 3])

        for end in (viewer, reply, producer):
            end.close()
        eventually(settled)
        eventually(lambda: holdings()[0] <= descriptors)
        eventually(lambda: holdings()[1] - holdings()[0] <= 2)  # A segment and the lock.
        if not SANITIZERS:  # A sanitizer takes memory of its own.
            self.assertLess((process_status(daemon, "VmHWM") - idle) * 1024, 1.2 * MAX_MEMORY)
        for name in [*NAMES, "heavy", "slow", "steady"]:
            daemon.ask(f"/streams/{name}", "DELETE")
        eventually(lambda: daemon.metrics()["mjpegd_frame_memory_bytes"] == 0)
        daemon.fetch("/streams/recorded", "POST", y4m(frames))
        eventually(lambda: any(recordings.glob("*.mkv")))
        daemon.stop()
