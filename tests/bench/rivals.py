"""The denoisers, the filter bank and JPEG 2000 beside other programs, on one core, in turns.

usage: rivals.py [denoise|bank|j2k]... CLIP.y4m...

It takes the first frames of 8-bit 4:2:0 clips. A rival that is not installed is left out: they are
Debian's python3-opencv, ffmpeg, python3-pywt, libopenjp2-tools, grokj2k-tools and openjph-tools.
"""

import importlib.util
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

BUILD = Path(__file__).resolve().parents[2] / "build"
ROUNDS, FRAMES, NOISE, RATIO = 3, 8, 8, 40


def run(*command):
    """Its output, and the CPU time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Clip:
    def __init__(self, path, folder):
        with open(path, "rb") as file:
            sides = re.search(rb"W(\d+) H(\d+)", file.readline()).groups()
            self.width, self.height = map(int, sides)
            length = self.width * self.height * 3 // 2
            self.frames = np.array([np.frombuffer(file.readline() and file.read(length), np.uint8)
                                    for _ in range(FRAMES)])
        self.path, self.raw, self.size = path, folder / "in.yuv", f"{self.width}x{self.height}"

    def planes(self, frame):
        luma, chroma = np.split(frame, [self.width * self.height])
        return [luma.reshape(self.height, -1), *chroma.reshape(2, self.height // 2, -1)]

    def ours(self, out, *options):
        return [BUILD / "mjpegd", "encode", self.raw, out, "--size", self.size, "--range", "full",
                "--backend", "cpu", "--threads", 1, "--overwrite", *options]

    def ffmpeg(self, *options, loops=0):
        return ["ffmpeg", "-v", "error", "-filter_threads", 1, "-stream_loop", loops, "-f",
                "rawvideo", "-s", self.size, "-i", self.raw, *options]


def psnr(a, b):
    error = np.mean((np.frombuffer(a, np.uint8).astype(float) - b.ravel()) ** 2)
    return 10 * np.log10(255 ** 2 / error) if error else np.inf


def decoded(path):
    return run("ffmpeg", "-v", "error", "-i", path, "-f", "rawvideo", "-")[0]


def denoise(clip, folder):
    """Each one's seconds a frame, its own start and its encoding taken off, and its gain in dB."""
    random = np.random.default_rng(1)
    noisy = (clip.frames + random.normal(0, NOISE, clip.frames.shape)).round().clip(0, 255)
    noisy = noisy.astype(np.uint8)
    clip.raw.write_bytes(noisy.tobytes())

    def ours(denoiser):
        options, out = ("--denoise", NOISE, "--denoiser", denoiser), folder / "out.mkv"
        run(*clip.ours(out, *options, "--codec", "j2k", "--lossless"))
        # At this quality, encoding takes the same time with and without the noise.
        plain = clip.ours(os.devnull, "--quality", 1, "--loop", 5)
        return (run(*plain, *options)[1] - run(*plain)[1]) / 5 / FRAMES, decoded(out)

    def hqdn3d():
        strengths = f"hqdn3d={2 * NOISE}:{2 * NOISE}:{NOISE}:{NOISE}"
        filtered, plain = (run(*clip.ffmpeg("-vf", chain, "-f", "null", "-", loops=4))[1]
                           for chain in (strengths, "null"))
        pictures = run(*clip.ffmpeg("-vf", strengths, "-f", "rawvideo", "-"))[0]
        return (filtered - plain) / 5 / FRAMES, pictures

    def opencv():
        import cv2
        cv2.setNumThreads(1)
        start = time.process_time()
        planes = [cv2.bilateralFilter(plane, 5, 3 * NOISE, 2)
                  for frame in noisy for plane in clip.planes(frame)]
        return (time.process_time() - start) / FRAMES, b"".join(planes)

    entrants = {"mjpegd, bilateral": lambda: ours("bilateral"),
                "mjpegd, wavelet": lambda: ours("wavelet"), "FFmpeg's hqdn3d": hqdn3d}
    if importlib.util.find_spec("cv2"):
        entrants["OpenCV's bilateralFilter"] = opencv
    results = {name: entrant() for name, entrant in entrants.items()}
    return {name: (seconds, psnr(pictures, clip.frames) - psnr(noisy, clip.frames))
            for name, (seconds, pictures) in results.items()}


def bank(clip, _):
    import pywt
    luma, start = clip.planes(clip.frames[0])[0].astype(np.float32), time.process_time()
    bands = pywt.wavedec2(luma, "db4", "symmetric", 4)
    middle = time.process_time()
    pywt.waverec2(bands, "db4", "symmetric")
    results = {"PyWavelets, forward": (middle - start,),
               "PyWavelets, inverse": (time.process_time() - middle,)}
    table = run(BUILD / "mjpegd-bench", clip.path, "bank")[0].decode()
    return results | {f"mjpegd, {way}": (float(ms) / 1e3,)
                      for way, ms in re.findall(r"(forward|inverse) \| ([\d.]+)", table)}


def j2k(clip, folder):
    """Seconds a frame with start-up taken off, bytes over OpenJPEG's, and dB over OpenJPEG's.

    The frame is luma alone, since Grok reads no subsampled raw file.
    """
    frame, out = clip.planes(clip.frames[0])[0], folder / "out.j2k"
    clip.raw.write_bytes(frame.tobytes())
    (folder / "in.raw").write_bytes(frame.tobytes())
    (folder / "tiny.raw").write_bytes(bytes(64 * 64))
    (folder / "tiny.yuv").write_bytes(bytes(64 * 64))

    def like_openjpeg(program, *options):
        return lambda name, w, h: [program, "-i", folder / f"{name}.raw", "-o", out, "-F",
                                   f"{w},{h},1,8,u", *options]

    def openjph(name, w, h):
        return ["ojph_compress", "-i", folder / f"{name}.yuv", "-o", out, "-dims", f"{{{w},{h}}}",
                "-num_comps", 1, "-signed", "false", "-bit_depth", 8, "-downsamp", "{1,1}",
                "-reversible", "true"]

    def ours(*options):
        return lambda name, w, h: [BUILD / "mjpegd", "encode", folder / f"{name}.raw", out,
                                   f"--size={w}x{h}", "--format=gray", "--backend=cpu",
                                   "--threads=1", "--overwrite", *options]

    def measure(command):
        start_up = run(*command("tiny", 64, 64))[1]
        return run(*command("in", clip.width, clip.height))[1] - start_up, out.stat().st_size

    results = {}
    for kind, peer in (("lossless", ()), ("lossy", ("-I", "-r", RATIO))):
        seconds, size = measure(like_openjpeg("opj_compress", *peer))
        level = psnr(decoded(out), frame) if peer else 0
        results[f"{kind}: OpenJPEG"] = seconds, 1, 0
        keys = ("--quality", 100, "--max-bytes", size) if peer else ("--lossless",)
        others = {"Grok": like_openjpeg("grk_compress", "-H", 1, *peer),
                  "mjpegd": ours(*keys)}
        if not peer:
            others["OpenJPH"] = openjph
        for name, command in others.items():
            if shutil.which(command("in", 0, 0)[0]):
                seconds, own = measure(command)
                results[f"{kind}: {name}"] = (seconds, own / size,
                                              psnr(decoded(out), frame) - level if peer else 0)
    return results


def main(words):
    tables = {"denoise": (denoise, ["dB gained"]), "bank": (bank, []),
              "j2k": (j2k, ["bytes over OpenJPEG's", "dB over OpenJPEG's"])}
    paths = [word for word in words if word not in tables]
    if not paths:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        clips = [Clip(path, Path(name)) for path in paths]
        for word in [word for word in words if word in tables] or tables:
            table, columns = tables[word]
            rounds = [[table(clip, Path(name)) for _ in range(ROUNDS)] for clip in clips]
            print("", "| " + " | ".join([word, "ms a frame", *columns]) + " |", sep="\n")
            print("|---" + "|--:" * (1 + len(columns)) + "|")
            for entrant in rounds[0][0]:
                results = np.array([[one[entrant] for one in turns] for turns in rounds])
                seconds = geometric_mean(np.median(results[:, :, 0], 1))
                print(f"| {entrant} | {1e3 * seconds:.1f} |",
                      *(f"{one:.3f} |" for one in results[:, 0, 1:].mean(0)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
