"""Runs programs with and without the stand-in for libjpeg, and compares their JPEGs."""

import io
import math
import os
import re
import tempfile
import unittest
from pathlib import Path

import numpy as np
from harness import BINARY, SANITIZERS, run
from PIL import Image, ImageDraw

LIBRARY = os.environ.get("MJPEGD_PRELOAD", str(Path(BINARY).with_name("libmjpegd-preload.so")))
# Where the libjpeg-turbo to test is installed, with its programs.
PREFIX = Path(os.environ.get("MJPEGD_LIBJPEG", "/usr"))


def launcher():
    """The words that go before a program. A sanitized library needs its runtime before it."""
    if "address" not in SANITIZERS:
        return BINARY, "run", "--verbose", "--"
    runtime = run("cc", "-print-file-name=libasan.so").stdout.decode().strip()
    # The programs' own leaks are not ours to judge.
    return ("env", f"LD_PRELOAD={runtime}:{LIBRARY}", "MJPEGD_PRELOAD_VERBOSE=1",
            "ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=1")


def scene(width, height):
    """An RGB picture with slopes, detail at every scale, and hard edges."""
    random = np.random.default_rng(7)
    pixels = np.full((height, width, 3), 128.0)
    for cell in (2, 5, 13, 60):
        shape = (height // cell + 2, width // cell + 2)
        coarse = random.normal(128, 30, (*shape, 1)) + random.normal(0, min(cell, 30), (*shape, 3))
        layer = Image.fromarray(coarse.clip(0, 255).astype(np.uint8))
        stretched = np.asarray(layer.resize((width, height), Image.BICUBIC))
        pixels += (stretched - 128.0) * cell ** 0.5 / 7
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    box = width // 3, height // 4, width // 2, height // 2
    ImageDraw.Draw(picture).ellipse(box, "red", "white")
    return picture


def segments(jpeg):
    """The markers and their contents, as far as the scan."""
    at, found = 2, []
    while not found or found[-1][1] != 0xda:
        end = at + 2 + int.from_bytes(jpeg[at + 2:at + 4], "big")
        found.append(jpeg[at:end])
        at = end
    return found


def psnr(jpeg, original):
    decoded = Image.open(io.BytesIO(jpeg))
    error = np.asarray(decoded, float) - np.asarray(original.convert(decoded.mode))
    return 10 * math.log10(255 ** 2 / max(np.mean(error ** 2), 1e-9))


def outcomes(log):
    """How many pictures had each outcome, by the lines of --verbose."""
    counts = {}
    for count, outcome in re.findall(r"^mjpegd: \S+: (\d+) pictures? (.*)$", log, re.M):
        counts[outcome] = counts.get(outcome, 0) + int(count)
    return counts


@unittest.skipIf("thread" in SANITIZERS, "the programs are not built with TSan")
class PreloadTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)

    def run_preloaded(self, *command, data=b""):
        done = run(*launcher(), *command, data=data)
        if "this processor has neither" in done.stderr:
            self.skipTest("this processor has no vector kernels")
        return done

    def assert_as_asked(self, ours, theirs, original, fitted=False):
        """With `fitted`, the Huffman tables may differ."""
        def head(jpeg):
            return [one for one in segments(jpeg) if not (fitted and one[1] == 0xc4)]

        def restarts(jpeg):
            return re.findall(rb"\xff[\xd0-\xd9]", jpeg[sum(map(len, segments(jpeg))) + 2:])

        self.assertEqual(head(ours), head(theirs))
        self.assertEqual(restarts(ours), restarts(theirs))
        self.assertLessEqual(len(ours), 1.02 * len(theirs))
        self.assertGreaterEqual(psnr(ours, original), min(psnr(theirs, original) - 0.1, 50))
