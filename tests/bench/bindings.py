"""Races the Python package against OpenCV, and our elements against GStreamer's own.

python3 tests/bench/bindings.py CLIP [--size 1280x720]

The contestants take turns on one CPU. Each figure is the median of the rounds' ratios.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

BUILD = Path(__file__).resolve().parents[2] / "build"
FRAMES = 60
ROUNDS = 9
ELEMENTS = {"mjpegdenc": "mjpegdenc quality=85", "jpegenc": "jpegenc quality=85",
            "avenc_mjpeg": "avenc_mjpeg pass=quant quantizer=3"}


def frames_of(clip, size, pixels):
    return subprocess.run(["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", clip, "-frames:v",
                           str(FRAMES), "-s", size, "-pix_fmt", pixels, "-f", "rawvideo", "-"],
                          check=True, stdout=subprocess.PIPE).stdout


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(title, rounds):
    """The first contestant of each round is ours."""
    own, *peers = rounds[0]
    print(f"{title}: {own} {statistics.median(one[own] for one in rounds) * 1e3:.3f} ms a frame", *(
        f"{statistics.median(one[peer] / one[own] for one in rounds):.1f}x {peer}"
        for peer in peers), sep=", ")


def race_opencv(clip, size):
    import mjpegd
    width, height = map(int, size.split("x"))
    frames = np.frombuffer(frames_of(clip, size, "bgr24"), np.uint8).reshape(-1, height, width, 3)
    calls = {"mjpegd.encode": lambda frame: mjpegd.encode(frame, format="bgr24", quality=85),
             "cv2.imencode": lambda frame: cv2.imencode(".jpg", frame,
                                                        [cv2.IMWRITE_JPEG_QUALITY, 85])}
    report(f"BGR {size}", [{name: seconds(lambda: [call(frame) for frame in frames]) / FRAMES
                            for name, call in calls.items()} for _ in range(ROUNDS)])
    jpegs = [np.frombuffer(calls["mjpegd.encode"](frame), np.uint8) for frame in frames]
    calls = {"mjpegd.decode": mjpegd.decode,
             "cv2.imdecode": lambda jpeg: cv2.imdecode(jpeg, cv2.IMREAD_COLOR)}
    report(f"To BGR {size}", [{name: seconds(lambda: [call(jpeg).size for jpeg in jpegs]) / FRAMES
                               for name, call in calls.items()} for _ in range(ROUNDS)])


def race_elements(clip, size):
    passes = 5
    width, height = size.split("x")
    with tempfile.NamedTemporaryFile() as raw:
        raw.write(frames_of(clip, size, "yuv420p"))
        raw.flush()
        caps = f"video/x-raw,format=I420,width={width},height={height},colorimetry=1:4:0:0"

        def run(element):
            pipeline = (f"multifilesrc location={raw.name} loop=true num-buffers={passes} ! "
                        f"rawvideoparse width={width} height={height} colorimetry=1:4:0:0 ! "
                        f"{caps} ! {element} ! fakesink")
            return seconds(lambda: subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()],
                                                  check=True)) / (FRAMES * passes)

        rounds = []
        for _ in range(ROUNDS):
            reading = run("identity")
            rounds.append({name: run(element) - reading for name, element in ELEMENTS.items()})
        report(f"I420 {size}, less the time of reading", rounds)

        rounds = []
        for _ in range(ROUNDS):
            encoding = run(ELEMENTS["mjpegdenc"])
            rounds.append({name: run(f"{ELEMENTS['mjpegdenc']} ! {name}") - encoding
                           for name in ("mjpegddec", "jpegdec")})
        report(f"To I420 {size}, less the time of making the JPEGs", rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("--size", default="1280x720")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ["GST_PLUGIN_PATH"] = str(BUILD / "gstreamer")
    sys.path.insert(0, str(BUILD / "python"))
    for size in arguments.size, "64x64":
        race_opencv(arguments.clip, size)
    race_elements(arguments.clip, arguments.size)
