#!/usr/bin/env python3
"""Measures how long the daemon takes to find a moment among many segments, and in a large one.

Usage: replay_seek.py MJPEGD [SEGMENTS]
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FIRST = 1_600_000_000
SECONDS = 600
LOOKS = 50


def make_segment(path: Path, size: str, rate: float) -> None:
    """Ten minutes of one picture."""
    picture = path.with_suffix(".jpg")
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    subprocess.run([*ffmpeg, "-f", "lavfi", "-i", f"testsrc2={size}", "-frames", "1", "-q", "5",
                    str(picture)], check=True)
    fragments = ["-movflags", "frag_every_frame+empty_moov"] if path.suffix == ".mov" else []
    subprocess.run([*ffmpeg, "-loop", "1", "-framerate", str(rate), "-i", str(picture), "-t",
                    str(SECONDS), "-c", "copy", *fragments, str(path)], check=True)


@contextmanager
def serving(binary: str, segment: Path, count: int) -> Iterator[tuple[str, Path]]:
    """The URL of a stream with so many copies of the segment, and the daemon's counts of I/O."""
    with tempfile.TemporaryDirectory(dir=segment.parent) as folder:
        for number in range(count):
            name = time.strftime("cam-%Y%m%d-%H%M%S-000", time.gmtime(FIRST + number * SECONDS))
            path = Path(folder, name + segment.suffix)
            if count == 1:
                os.link(segment, path)
            else:
                path.write_bytes(segment.read_bytes())
        command = [binary, "serve", "--http=0", "--tcp=0", "--anyone=admin", "--min-free=0",
                   f"--state-dir={folder}/state", f"--output=cam={folder}/cam{segment.suffix}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            assert daemon.stderr
            try:
                urls = (re.search(r"watch at (http://[^/]+)", line) for line in daemon.stderr)
                url = next(filter(None, urls))[1]
                counts, before = Path(f"/proc/{daemon.pid}/io"), -1
                # At its start, the recorder looks whether any segment needs mending.
                while before != (before := bytes_read(counts)):
                    time.sleep(2)
                yield f"{url}/streams/cam", counts
            finally:
                daemon.terminate()


def bytes_read(counts: Path) -> int:
    return int(counts.read_text().split()[1])


def timed(url: str) -> tuple[float, bytes]:
    began = time.perf_counter()
    with urllib.request.urlopen(url) as answer:
        body = answer.read()
    return 1e3 * (time.perf_counter() - began), body


def measure(binary: str, segment: Path, count: int) -> None:
    with serving(binary, segment, count) as (url, counts):
        first = timed(f"{url}/snapshot.jpg?at={FIRST}")[0]
        before = bytes_read(counts)
        moments = [FIRST + random.uniform(0, count * SECONDS - 1) for _ in range(LOOKS)]
        usual = statistics.median(timed(f"{url}/snapshot.jpg?at={at:.3f}")[0] for at in moments)
        read = (bytes_read(counts) - before) / LOOKS
        (page, body), (again, _) = timed(f"{url}/recordings"), timed(f"{url}/recordings")
        print(f"{count} x {segment.stat().st_size / 1e6:.3f} MB of {segment.suffix}: first request "
              f"{first:.0f} ms, a moment {usual:.1f} ms and {read / 1e6:.2f} MB read, a page of "
              f"{len(json.loads(body)['spans'])} spans {page:.0f} ms and again {again:.0f} ms")


def main() -> None:
    binary, many = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 100_000
    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.mkv")
        make_segment(small, "16x16", 1 / 100)
        measure(binary, small, 10)
        measure(binary, small, many)
        for kind in ("mkv", "avi", "mov"):
            large = Path(folder, f"large.{kind}")
            make_segment(large, "1920x1080", 30)
            measure(binary, large, 1)
            large.unlink()


if __name__ == "__main__":
    main()
