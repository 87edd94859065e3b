"""Prints what `hold` saves a viewer of patches, and what it costs in PSNR, on loopback.

Usage: python3 tests/bench/hold.py FIXED_CAMERA_VIDEO

The video is played at ten frames a second with a sensor's noise added, and so is its first frame
alone. The PSNR is that of luma, against the video without the noise.
"""

import contextlib
import sys
import time
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import Test  # noqa: E402
from package import mjpegd  # noqa: E402

FRAMES, SKIPPED, NOISE = 150, 30, 3


def footage(path):
    video = cv2.VideoCapture(path)
    return [video.read()[1] for _ in range(SKIPPED + FRAMES)][SKIPPED:]


def with_noise(picture, seed):
    white = np.random.default_rng(seed).standard_normal(picture.shape)
    grain = cv2.GaussianBlur(white, (3, 3), 0.7)
    return (picture + grain * NOISE / grain.std()).round().clip(0, 255).astype(np.uint8)


def measure(pictures, hold):
    """The bytes that were sent for each frame after the first, and their PSNR."""
    test = Test()
    test.setUp()
    try:
        daemon = test.serve()
        planes = [cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420) for picture in pictures]
        height, width = pictures[0].shape[:2]
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={width}x{height} rate=10 range=full\n")
        producer.sendall(with_noise(planes[0], 0))
        daemon.await_status("cam", live=True)
        url = daemon.url(f"/streams/cam/stream.mjpg?hold={'on' if hold else 'off'}")
        with contextlib.closing(mjpegd.watch(url, every=True, delta=hold)) as frames:
            next(frames)
            errors, start = [], time.monotonic()
            first = daemon.metrics()['mjpegd_sent_bytes_total{stream="cam"}']
            for number, clean in enumerate(planes[1:], 1):
                time.sleep(max(0, start + number / 10 - time.monotonic()))
                producer.sendall(with_noise(clean, number))
                luma = mjpegd.decode(next(frames).jpeg, format="gray")
                errors.append(np.mean((luma.astype(float) - clean[:height]) ** 2))
            sent = daemon.metrics()['mjpegd_sent_bytes_total{stream="cam"}'] - first
        return sent / len(errors), 10 * np.log10(255**2 / np.mean(errors))
    finally:
        test.doCleanups()


def main(path):
    pictures = footage(path)
    for name, clip in ("The video", pictures), ("Its first frame", pictures[:1] * FRAMES):
        (whole, best), (patch, held) = measure(clip, False), measure(clip, True)
        print(f"{name}: {whole:.0f} bytes, and 1/{whole / patch:.1f} of that with hold, "
              f"for {best - held:.2f} dB")


if __name__ == "__main__":
    main(sys.argv[1])
