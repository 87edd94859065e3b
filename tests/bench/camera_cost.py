"""Prints the share of a core that an HTTP camera of 30 JPEGs a second costs, beside FFmpeg.

Usage: python3 tests/bench/camera_cost.py CLIP
"""

import socket
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from cameras import HttpCamera, video  # noqa: E402
from harness import Test, eventually, mjpegd, split_jpegs  # noqa: E402

RATE, ROUNDS, SECONDS = 30, 3, 3
VIEWERS = {"Nobody watches": None, "Passed to a viewer": "",
           "A thumbnail, 320 wide at 3 a second": "width=320&fps=3",
           "A clock, spliced": "clock", "Encoded again": "quality=80"}
PEERS = {"FFmpeg, -c copy": ("-c", "copy"),
         "FFmpeg, a thumbnail": ("-vf", "fps=3,scale=320:-2"),
         "FFmpeg, encoded again": ("-q:v", 4)}


def cpu_seconds(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def share_of_a_core(process):
    time.sleep(1)
    before = cpu_seconds(process)
    time.sleep(SECONDS)
    return (cpu_seconds(process) - before) / SECONDS


def drain(connection):
    with connection:
        while connection.recv(1 << 20):
            pass


def measure_ours(test, url, query):
    daemon = test.serve("--source", f"cam={url}")
    daemon.await_status("cam", live=True)
    if query is not None:
        viewer = socket.create_connection(("127.0.0.1", daemon.http))
        viewer.sendall(f"GET /streams/cam/stream.mjpg?{query} HTTP/1.0\r\n\r\n".encode())
        threading.Thread(target=drain, args=[viewer]).start()
        eventually(lambda: daemon.status("cam")["fps_out"])
    share = share_of_a_core(daemon.process)
    daemon.stop()
    return share


def measure_ffmpeg(test, url, options):
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        process = test.start("ffmpeg", "-probesize", 32, "-r", RATE, "-f", "mpjpeg", "-i", url,
                             *options, "-f", "mpjpeg", f"tcp://127.0.0.1:{viewer.getsockname()[1]}",
                             stderr=subprocess.DEVNULL)
        threading.Thread(target=drain, args=[viewer.accept()[0]]).start()
    share = share_of_a_core(process)
    process.kill()
    return share


def main(clip):
    jpegs = split_jpegs(mjpegd("encode", clip, "-", "--frames", 8, "--quality", 85,
                               "--sampling", 422).stdout)
    print(f"{statistics.mean(map(len, jpegs)) / 1000:.0f} kB a frame")
    test = Test()
    test.setUp()
    url = HttpCamera(test, video(jpegs, RATE)).url
    rounds = [{name: measure_ours(test, url, query) for name, query in VIEWERS.items()} |
              {name: measure_ffmpeg(test, url, options) for name, options in PEERS.items()}
              for _ in range(ROUNDS)]
    test.doCleanups()
    for name in rounds[0]:
        print(f"{name}: {statistics.median(shares[name] for shares in rounds):.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
