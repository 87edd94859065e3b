"""Prints what a crowd of WebSocket viewers costs a daemon, with patches and without, on loopback.

Usage: python3 tests/bench/patch_crowd.py [VIEWERS]

The stream is a 1080p screen of text, on which a pointer moves and a line is typed. Each frame is
sent when all viewers have the one before, so both crowds get every frame.
"""

import selectors
import statistics
import sys
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import PATIENCE, Test, read_head, read_message, websocket_request  # noqa: E402

WIDTH, HEIGHT, FRAMES, ROUNDS = 1920, 1080, 30, 3
LINE = "The quick brown fox jumps over the lazy dog, and then it does so again."


def write(screen, text, x, y):
    cv2.putText(screen, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 30, 20), 1, cv2.LINE_AA)


def desktop():
    background = np.full((HEIGHT, WIDTH, 3), 245, np.uint8)
    for y in range(30, 900, 24):
        for x in (20, 1000):
            write(background, LINE[y % 7:], x, y)
    for number in range(FRAMES + 1):
        screen = background.copy()
        write(screen, LINE[:number], 20, 950)
        pointer = np.array([(0, 0), (0, 22), (15, 15)]) + (300 + 23 * number, 200 + 9 * number)
        cv2.fillPoly(screen, [pointer], (0, 0, 0))
        yield cv2.cvtColor(screen, cv2.COLOR_BGR2YUV_I420).tobytes()


def receive_frame(readers):
    """The mean size of their next messages."""
    total = 0
    with selectors.DefaultSelector() as waiting:
        for reader in readers:
            waiting.register(reader, selectors.EVENT_READ)
        while waiting.get_map():
            ready = waiting.select(PATIENCE)
            assert ready, "a viewer got no frame"
            for key, _ in ready:
                total += len(read_message(key.fileobj)[1])
                waiting.unregister(key.fileobj)
    return total / len(readers)


def measure(frames, count, query):
    """The daemon's CPU seconds for a frame, and a viewer's bytes for one."""
    test = Test()
    test.setUp()
    try:
        daemon = test.serve()
        producer, _ = daemon.dial(f"MJPEGD/1 name=desk size={WIDTH}x{HEIGHT} rate=1/60\n")
        producer.sendall(frames[0])
        daemon.await_status("desk", live=True)
        readers = []
        for _ in range(count):
            _, reader = daemon.dial(websocket_request(f"/streams/desk/ws?{query}"), daemon.http)
            assert read_head(reader)[0] == 101 and read_message(reader)
            readers.append(reader)
        before, sizes = daemon.metrics()["process_cpu_seconds_total"], []
        for frame in frames[1:]:
            producer.sendall(frame)
            sizes.append(receive_frame(readers))
        cpu = daemon.metrics()["process_cpu_seconds_total"] - before
        return cpu / FRAMES, statistics.mean(sizes)
    finally:
        test.doCleanups()


def main(count):
    frames, queries = list(desktop()), ("delta=off", "delta=on")
    rounds = [[measure(frames, count, query) for query in queries] for _ in range(ROUNDS)]
    for query, results in zip(queries, zip(*rounds)):
        cpu, sizes = zip(*results)
        print(f"{query:9} {1e3 * statistics.median(cpu):.1f} ms of CPU a frame "
              f"({1e3 * min(cpu):.1f} to {1e3 * max(cpu):.1f}), {sizes[0]:.0f} bytes a viewer")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
