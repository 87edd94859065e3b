"""Prints the daemon's CPU time for a 224x224 picture, by POST /encode and over TCP.

Usage: python3 tests/bench/encode_calls.py CLIP
"""

import http.client
import statistics
import sys
from pathlib import Path

from camera_cost import cpu_seconds

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import Test, ffmpeg, read_frame  # noqa: E402

ROUNDS, CALLS, FRAMES = 15, 300, 8
FORMATS = {"rgb24": "rgb24", "i420": "yuv420p"}


def over_tcp(daemon, keys):
    connection, reader = daemon.dial(f"MJPEGD/1 {' '.join(keys)} reply=frames\n")
    assert reader.readline().startswith(b"OK")

    def call(frame):
        connection.sendall(frame)
        return read_frame(reader)[1]

    return call


def over_http(daemon, keys, headers):
    connection = http.client.HTTPConnection("127.0.0.1", daemon.http)
    daemon.test.addCleanup(connection.close)

    def call(frame):
        connection.request("POST", f"/encode?{'&'.join(keys)}", frame, headers)
        return connection.getresponse().read()

    return call


def microseconds(daemon, call, frames):
    """Each call waits for its answer, so neither way can work on several pictures at once."""
    before = cpu_seconds(daemon.process)
    for number in range(CALLS):
        call(frames[number % len(frames)])
    return (cpu_seconds(daemon.process) - before) / CALLS * 1e6


def main(clip):
    test = Test()
    test.setUp()
    daemon = test.serve()
    for name, ffmpeg_name in FORMATS.items():
        raw = ffmpeg("-i", clip, "-frames", FRAMES, "-s", "224x224", "-pix_fmt", ffmpeg_name,
                     "-f", "rawvideo", "-")
        size = len(raw) // FRAMES
        frames = [raw[start:start + size] for start in range(0, len(raw), size)]
        keys = ["size=224x224", f"format={name}"]
        ways = {"TCP": over_tcp(daemon, keys), "HTTP": over_http(daemon, keys, {}),
                "HTTP, a connection for each": over_http(daemon, keys, {"Connection": "close"})}
        assert len({call(frames[0]) for call in ways.values()}) == 1, "the JPEGs differ"
        rounds = [{way: microseconds(daemon, call, frames) for way, call in ways.items()}
                  for _ in range(ROUNDS)]
        for way in ways:
            print(f"{name}, {way}: {statistics.median(times[way] for times in rounds):.0f} us, "
                  f"{statistics.median(times[way] / times['TCP'] for times in rounds):.2f} of TCP")
    test.doCleanups()


if __name__ == "__main__":
    main(sys.argv[1])
