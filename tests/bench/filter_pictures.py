#!/usr/bin/env python3
"""Makes the pictures of docs/filters.md. Needs python3-skimage for its photograph, and Pillow."""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "docs/images"
PHOTOGRAPH = "/usr/lib/python3/dist-packages/skimage/data/coffee.png"
CROP = np.s_[150:350, 190:430]
SIGMA = 16
SHAKE, SHAKEN_FRAMES = 6, 30  # Pixels either way.

Pixels = NDArray[np.uint8]


def through(program: Path, frames: list[Pixels], *flags: str) -> list[Pixels]:
    height, width, _ = frames[0].shape
    jpegs = subprocess.run(
        [str(program), "encode", "-", "-", "--size", f"{width}x{height}", "--format", "rgb24",
         "--quality", "100", "--sampling", "444", *flags],
        input=b"".join(frame.tobytes() for frame in frames), stdout=subprocess.PIPE,
        check=True).stdout
    return [np.asarray(Image.open(io.BytesIO(jpeg + b"\xff\xd9")))
            for jpeg in jpegs.split(b"\xff\xd9")[:-1]]


def save_mean(name: str, frames: list[Pixels]) -> None:
    mean = np.rint(np.mean(frames, axis=0)).astype(np.uint8)
    Image.fromarray(mean[CROP]).save(IMAGES / f"{name}.jpg", quality=95, subsampling=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/mjpegd")
    parser.add_argument("--photograph", type=Path, default=PHOTOGRAPH)
    arguments = parser.parse_args()
    clean = np.asarray(Image.open(arguments.photograph).convert("RGB"))
    random = np.random.default_rng(0)
    IMAGES.mkdir(exist_ok=True)

    noisy = [np.clip(np.rint(random.normal(clean, SIGMA)), 0, 255).astype(np.uint8)]
    save_mean("noisy", noisy)
    for denoiser in "bilateral", "wavelet":
        save_mean(denoiser,
                  through(arguments.program, noisy, "--denoise", "auto", "--denoiser", denoiser))

    height, width, _ = clean.shape
    corners = [(SHAKE, SHAKE), *random.integers(0, 2 * SHAKE + 1, (SHAKEN_FRAMES - 1, 2))]
    shaken = [clean[y:y + height - 2 * SHAKE, x:x + width - 2 * SHAKE] for x, y in corners]
    save_mean("shaken", shaken)
    save_mean("steadied", through(arguments.program, shaken, "--stabilize"))


if __name__ == "__main__":
    main()
