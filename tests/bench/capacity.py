"""Prints what a stream, a viewer and a relay cost a daemon in CPU time, on loopback.

Usage: python3 tests/bench/capacity.py CLIP.y4m [--tls]

It sends the clip's first eight frames, which must be 8-bit 4:2:0, round and round at 30 a second.
"""

import contextlib
import itertools
import re
import ssl
import statistics
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from nodes import ClusterTest, certify  # noqa: E402

RATE, CROWD, ROUNDS, SECONDS = 30, 21, 5, 1.5


def read_clip(path):
    with open(path, "rb") as clip:
        header = clip.readline()
        width, height = map(int, re.search(rb" W(\d+) H(\d+)", header).groups())
        frames = [clip.readline() + clip.read(width * height * 3 // 2) for _ in range(8)]
    return header, frames


def produce(connection, header, frames):
    with contextlib.suppress(OSError):
        connection.sendall(b"MJPEGD/1 name=cam\n" + header)
        for frame in itertools.cycle(frames):
            connection.sendall(frame)
            time.sleep(-time.monotonic() % (1 / RATE))


class Viewer(threading.Thread):
    def __init__(self, node):
        super().__init__()
        self.node, self.received, self.leaving = node, 0, False
        self.start()

    def run(self):
        buffer = bytearray(1 << 20)
        with self.node.connect(self.node.http) as connection:
            connection.sendall(b"GET /streams/cam/stream.mjpg HTTP/1.0\r\n\r\n")
            while not self.leaving and (count := connection.recv_into(buffer)):
                self.received += count


def measure(owner, watched, count):
    """The cores that `watched` uses at the full rate for `count` viewers, and a viewer's bits."""
    viewers = [Viewer(watched) for _ in range(count)]

    def reading():
        return (owner.metrics()['mjpegd_frames_in_total{stream="cam"}'],
                watched.metrics()["process_cpu_seconds_total"],
                sum(viewer.received for viewer in viewers))

    time.sleep(0.5)
    before = reading()
    time.sleep(SECONDS)
    frames, cpu, received = (new - old for new, old in zip(reading(), before))
    for viewer in viewers:
        viewer.leaving = True
    for viewer in viewers:
        viewer.join()
    return cpu * RATE / frames, 8 * received / max(count, 1) * RATE / frames


def main(cluster, clip, tls):
    options, context = [], None
    if tls:
        certificate, key = certify(cluster.folder, "node", "IP:127.0.0.1")
        options = ["--tls-cert", certificate, "--tls-key", key, "--peers-ca", certificate]
        context = ssl.create_default_context(cafile=certificate)
    owner, other = cluster.cluster(2, *options, context=context)
    threading.Thread(target=produce, args=(owner.connect(owner.tcp), *read_clip(clip)),
                     daemon=True).start()
    other.await_status("cam", live=True)

    # The crowd is on the other node, where the noise of encoding does not hide its cost.
    cases = {"owner, unwatched": (owner, 0), "owner, 1 viewer": (owner, 1),
             "other, unwatched": (other, 0), "other, 1 viewer": (other, 1),
             f"other, {CROWD} viewers": (other, CROWD)}
    rounds = [[measure(owner, *case) for case in cases.values()] for _ in range(ROUNDS)]
    for name, results in zip(cases, zip(*rounds)):
        cores, bits = zip(*results)
        print(f"{name:18} {statistics.median(cores):.4f} cores ({min(cores):.4f} to "
              f"{max(cores):.4f}), {statistics.median(bits) / 1e6:.1f} Mbit/s a viewer")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--tls"]):
        sys.exit(__doc__)
    test = ClusterTest()
    test.setUp()
    try:
        main(test, sys.argv[1], len(sys.argv) > 2)
    finally:
        test.doCleanups()
