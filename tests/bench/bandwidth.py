"""Mbit/s of four kinds of picture, plain and with each key that saves bytes.

usage: bandwidth.py SCREENSHOT FIXED_CAMERA_VIDEO MOVING_VIDEO
"""

import subprocess
import sys
import tempfile
from pathlib import Path

BINARY = Path(__file__).resolve().parents[2] / "build/mjpegd"
COMPACT = ("--coding", "compact")
IDLE = ("--idle-fps", "1")
TEMPORAL = ("--denoise", "auto", "--denoiser", "temporal")
LOWEST_RUNG = (*COMPACT, "--quality", "32")
CARET = "drawbox=x=600:y=400:w=1:h=16:color=black:t=fill:enable='lt(mod(t,1),0.5)'"
NIGHT = "eq=brightness=-0.2:contrast=0.6,noise=alls=24:allf=t,gblur=sigma=0.6"


def bits_a_second(clip: Path, seconds: float, *options: str) -> float:
    done = subprocess.run([str(BINARY), "encode", str(clip), "-", *options],
                          check=True, capture_output=True)
    return 8 * len(done.stdout) / seconds


def row(name: str, clip: Path, *source: str) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *source, "-pix_fmt", "yuv420p", str(clip)],
                   check=True)
    with clip.open("rb") as file:
        tags = {word[:1]: word[1:].decode() for word in file.readline().split()}
    width, height = int(tags[b"W"]), int(tags[b"H"])
    frames, ticks = map(int, tags[b"F"].split(":"))
    seconds = clip.stat().st_size // (width * height * 3 // 2) * ticks / frames
    columns = ((), COMPACT, IDLE, TEMPORAL, COMPACT + IDLE + TEMPORAL,
               (*LOWEST_RUNG, "--width", str(width // 5)))
    rates = (f"{bits_a_second(clip, seconds, *options) / 1e6:.3g}" for options in columns)
    print(f"| {name}, {width}x{height} at {frames / ticks:.0f} |", " | ".join(rates), "|")


def main(screenshot: str, fixed: str, moving: str) -> None:
    print("| Picture | Plain | `compact` | `idle_fps=1` | `temporal` | All three "
          "| `adapt`, at its lowest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.y4m"
        row("A desktop", clip, "-loop", "1", "-r", "30", "-t", "6", "-i", screenshot,
            "-vf", f"crop=1920:1080:0:0,{CARET}")
        row("A room by day", clip, "-i", fixed)
        row("The room by night", clip, "-i", fixed, "-vf", NIGHT)
        row("Moving video", clip, "-i", moving, "-vsync", "passthrough")


if __name__ == "__main__":
    main(*sys.argv[1:])
