"""Times real programs with and without the stand-in for libjpeg.

python3 tests/bench/preload_gains.py CLIP [--conda PREFIX]

Each figure is the median of the rounds' ratios of CPU time, for the clip's first frame at 1080p.
"""

import argparse
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BINARY = os.environ.get("MJPEGD", str(Path(__file__).resolve().parents[2] / "build/mjpegd"))
LIBRARY = Path(BINARY).resolve().with_name("libmjpegd-preload.so")
ROUNDS = 5

TIMED = """
import time, timeit
{}
print(min(timeit.repeat(lambda: {}, timer=time.thread_time, number=3, repeat=5)))
"""


def output_of(command, variables):
    return subprocess.run(command, env={**os.environ, **variables}, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def call(python, setup, expression):
    return lambda variables: float(
        output_of([python, "-c", TIMED.format(setup, expression)], variables))


def opencv(quality, size=(1920, 1080)):
    return call(sys.executable, f"import cv2; picture = cv2.resize(cv2.imread('in.ppm'), {size})",
                f"cv2.imencode('.jpg', picture, (cv2.IMWRITE_JPEG_QUALITY, {quality}))")


def pillow(python, options=""):
    return call(python, "import io, PIL.Image; picture = PIL.Image.open('in.ppm')",
                f"picture.save(io.BytesIO(), 'JPEG', quality=85, {options})")


def whole(command):
    def seconds(variables):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output_of(command.split(), variables)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds


def tjbench(program):
    command = f"{program} in.ppm 85 -subsamp 420 -componly -nowrite -benchtime 0.1 -warmup 0.02"
    return lambda variables: 1 / float(
        re.search(r"Frame rate: +(\S+)", output_of(command.split(), variables))[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("--conda", help="An environment with libjpeg-turbo and pillow")
    arguments = parser.parse_args()
    programs = {
        "cv2.imencode, quality 85": opencv(85),
        "cv2.imencode, quality 95": opencv(95),
        "cv2.imencode, 224x224": opencv(85, (224, 224)),
        "Pillow": pillow(sys.executable),
        "Pillow, optimize": pillow(sys.executable, "optimize=True"),
        "tjbench": tjbench("tjbench"),
        "cjpeg": whole("cjpeg -quality 85 -outfile out.jpg in.ppm"),
        "jpegenc": whole("gst-launch-1.0 -q filesrc location=in.yuv blocksize=3110400 "
                         "! rawvideoparse width=1920 height=1080 ! imagefreeze num-buffers=100 "
                         "! jpegenc ! fakesink"),
    }
    if shutil.which("convert"):
        programs["ImageMagick"] = whole("convert in.ppm -quality 85 out.jpg")
    if arguments.conda:
        prefix = Path(arguments.conda).resolve()
        programs["conda-forge's Pillow"] = pillow(prefix / "bin/python3")
        programs["conda-forge's tjbench"] = tjbench(prefix / "bin/tjbench")

    clip = Path(arguments.clip).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for pixels, file in ("rgb24", "in.ppm"), ("yuv420p", "in.yuv"):
            output_of(["ffmpeg", "-v", "error", "-i", clip, "-frames:v", "1", "-s", "1920x1080",
                       "-pix_fmt", pixels, file], {})
        for name, seconds in programs.items():
            ratios = [seconds({}) / seconds({"LD_PRELOAD": str(LIBRARY)}) for _ in range(ROUNDS)]
            print(f"{name}: {statistics.median(ratios):.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
