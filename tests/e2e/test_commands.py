"""encode, send, info and help."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from harness import (BINARY, PATIENCE, SIZE, Test, encode, eventually, ffmpeg, mjpegd, needs_ffmpeg,
                     pictures, run, split_jpegs, y4m)

FRAMES = pictures(5)
VIDEO = y4m(FRAMES)


def probe(path):
    """The stream's description, and the time of each frame."""
    found = json.loads(run("ffprobe", "-v", "error", "-of", "json", "-show_streams",
                           "-show_packets", path).stdout)
    return found["streams"][0], [float(packet["pts_time"]) for packet in found["packets"]]


class Usage(Test):
    def test_help_has_examples_and_info_names_back_ends(self):
        for command in ([], ["serve"], ["encode"], ["send"]):
            self.assertIn(b"Examples:", mjpegd(*command, "--help").stdout)
        self.assertRegex(mjpegd("info").stdout, rb"(?s)scalar +runs.*auto takes \w+")

    def test_every_flag_is_documented(self):
        docs = Path(__file__).resolve().parents[2] / "docs"
        manual = "".join(page.read_text() for page in docs.glob("*.md"))
        for command in ("serve", "encode", "send"):
            text = mjpegd(command, "--help").stdout.decode()
            for flag in re.findall(r"^ {2,10}(?:-\w, *)?--([\w-]+)", text, re.MULTILINE):
                self.assertTrue(f"--{flag}" in manual or f"`{flag.replace('-', '_')}`" in manual,
                                flag)

    def test_bad_usage_exits_2_with_a_cure(self):
        clip = self.file("clip.avi", VIDEO)
        for arguments, cure in [
            (["encdoe"], "did you mean encode?"),
            (["encode", "--qualty", 3, "-", "-"], "did you mean --quality?"),
            (["encode", "-", "-", "--quality", 101], "1 to 100"),
            (["encode", "-", "-", "--threads", 0], "1 to 1024"),
            (["encode", "-", "out.txt"], ".mjpeg"),
            (["encode", clip, clip], "is the input too"),
            (["serve", "--http", "nowhere"], "HOST:PORT"),
            (["serve", "--source", "clip.mp4"], "NAME=URL"),
            (["serve", "--set", "cam.qualty=1"], "did you mean quality?"),
        ]:
            self.assertIn(cure, mjpegd(*arguments, status=2).stderr)


class Encode(Test):
    def test_raw_padded_and_y4m_input_agree(self):
        def padded(frame):
            luma = [frame[y * 64:][:64].ljust(96, b"#") for y in range(48)] + [bytes(96 * 16)]
            chroma = [[frame[at + y * 32:][:32].ljust(48, b"#") for y in range(24)]
                      + [bytes(48 * 8)] for at in (3072, 3840)]
            return b"".join(luma + chroma[0] + chroma[1])

        expected = encode(VIDEO)
        self.assertEqual(len(set(expected)), len(FRAMES))
        self.assertEqual(encode(b"".join(FRAMES), "--size", SIZE), expected)
        self.assertEqual(encode(b"".join(map(padded, FRAMES)), "--size", SIZE, "--stride", 96,
                                "--plane_height", 64), expected)

    def test_loops_and_numbered_files(self):
        mjpegd("encode", self.file("clip.y4m", VIDEO), self.folder / "%s%03d.jpg", "--loop", 2)
        written = [(self.folder / f"%s{n:03}.jpg").read_bytes() for n in range(1, 11)]
        self.assertEqual(written, encode(VIDEO) * 2)

    def test_a_cut_input_keeps_its_whole_frames(self):
        done = mjpegd("encode", "-", "-", data=VIDEO[:-1], status=1)
        self.assertEqual(split_jpegs(done.stdout), encode(VIDEO)[:-1])
        self.assertIn("inside frame 5", done.stderr)

    def test_failures_exit_1_with_their_cause(self):
        for arguments, data, cause in [
            ([self.folder / "none.y4m", "-"], b"", "No such file"),
            (["-", "-"], b"", "is empty"),
            (["-", "-"], bytes(5000), "for raw frames, give their size"),
            (["-", "/dev/full"], VIDEO, "No space left"),
            (["-", self.folder / "none/a.mkv"], VIDEO, "No such file"),
            (["-", "-", "--loop", 2], VIDEO, "give a file"),
        ]:
            self.assertIn(cause, mjpegd("encode", *arguments, data=data, status=1).stderr)

    def test_y4m_is_not_taken_for_raw_frames(self):
        self.assertEqual(encode(VIDEO, "--size", "16x16"), encode(VIDEO))

    def test_bad_input_leaves_an_existing_output_alone(self):
        kept = self.file("kept.mjpeg", b"precious")
        for data in (b"YUV4MPEG2 W0 H0\n", y4m([])):
            mjpegd("encode", "-", kept, "--overwrite", data=data, status=1)
        self.assertEqual(kept.read_bytes(), b"precious")

    def test_junk_after_a_frame_that_might_have_been_padded_does_not_lose_it(self):
        video = y4m(pictures(1, 54, 48), "W54 H48")
        done = mjpegd("encode", "-", "-", data=video + b"junk", status=1)
        self.assertEqual(split_jpegs(done.stdout), encode(video))

    def test_a_bitrate_out_of_reach_is_told(self):
        said = mjpegd("encode", "-", "-", "--bitrate", 20, data=VIDEO).stderr
        self.assertEqual(said.count("out of reach"), 1)

    def test_verify_reports_psnr(self):
        def psnr(quality):
            said = mjpegd("encode", "-", "/dev/null", "--verify", "--quality", quality,
                          data=y4m([FRAMES[0][:63 * 47 + 2 * 32 * 24]], "W63 H47")).stderr
            return float(re.search(r"PSNR ([\d.]+) dB", said)[1])

        self.assertGreater(psnr(100), 50)
        self.assertLess(psnr(10), 25)

    def test_a_live_pipe_gets_each_frame_at_once_and_may_be_interrupted(self):
        output = self.folder / "out.mjpeg"
        process = self.start(BINARY, "encode", "-", output, stdin=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
        process.stdin.write(y4m(FRAMES[:1]))
        process.stdin.flush()
        expected = encode(VIDEO)[0]
        eventually(lambda: output.exists() and output.read_bytes() == expected)
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        self.assertEqual(process.wait(PATIENCE), 1)

    def test_a_terminal_sees_progress_and_no_jpegs(self):
        controller, terminal = os.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        clip = self.file("clip.y4m", VIDEO)
        self.assertEqual(self.start(BINARY, "encode", clip, "-", stdout=terminal,
                                    stderr=subprocess.DEVNULL).wait(PATIENCE), 2)
        self.start(BINARY, "encode", clip, "/dev/null", "--loop", 1000000, stderr=terminal)
        shown = bytearray()
        eventually(lambda: shown.extend(os.read(controller, 999)) or b"a frame)\033[K\r" in shown)


@needs_ffmpeg
class Media(Test):
    def test_containers_keep_frames_timing_and_pixel_aspect(self):
        video = y4m(FRAMES, "W64 H48 F30000:1001 A4:3")
        for extension in ("avi", "mkv", "mov"):
            with self.subTest(extension):
                path = self.folder / f"a:b.{extension}"
                mjpegd("encode", self.file("clip.y4m", video), path, "--loop", 2)
                stream, times = probe(path)
                self.assertEqual(stream["sample_aspect_ratio"], "4:3")
                self.assertEqual([round(time * 30000 / 1001, 1) for time in times], list(range(10)))
                copied = ffmpeg("-i", path, "-c", "copy", "-f", "mjpeg", "-")
                self.assertEqual(split_jpegs(copied), encode(video) * 2)

    def test_uneven_timestamps_are_kept(self):
        stamped = y4m([]) + b"".join(b"FRAME XPTS=%d\n" % (n * n * 10**5) + frame
                                     for n, frame in enumerate(FRAMES))
        first, second = self.folder / "first.mkv", self.folder / "second.mov"
        mjpegd("encode", "-", first, data=stamped)
        mjpegd("encode", first, second)
        self.assertEqual([round(time, 2) for time in probe(second)[1]], [0, 0.1, 0.4, 0.9, 1.6])

    def test_a_container_keeps_its_size_and_fails_if_cut(self):
        path = self.folder / "clip.mkv"
        ffmpeg("-i", "-", "-c:v", "ffv1", path, data=VIDEO)
        whole = mjpegd("encode", path, "-", "--size", "16x16").stdout
        self.assertEqual(split_jpegs(whole), encode(VIDEO))
        cut = self.file("cut.mkv", path.read_bytes()[:-3000])
        kept = mjpegd("encode", cut, "-", status=1).stdout
        self.assertEqual(split_jpegs(kept), encode(VIDEO)[:4])

    def test_a_splice_in_a_transport_stream_is_not_a_pause(self):
        parts = [ffmpeg("-i", "-", "-output_ts_offset", offset, "-f", "mpegts", "-", data=VIDEO)
                 for offset in (0, 3600)]
        mjpegd("encode", "-", self.folder / "out.mkv", data=b"".join(parts))
        self.assertLess(probe(self.folder / "out.mkv")[1][-1], 1)

    def test_decoded_frames_keep_their_samples_and_tags(self):
        path = self.folder / "clip.mkv"
        ffmpeg("-i", "-", "-c:v", "ffv1", "-colorspace", "bt2020nc", "-color_range", "pc", path,
               data=y4m(FRAMES, "W64 H48 F25:1 XCOLORRANGE=FULL"))
        expected = encode(VIDEO, "--range", "full", "--matrix", 2020)
        self.assertEqual(split_jpegs(mjpegd("encode", path, "-", "--loop", 2).stdout), expected * 2)
        self.assertEqual(encode(path.read_bytes()), expected)

    def test_other_pixel_formats_are_converted(self):
        for pixels in ("gbrp", "argb", "rgb48be", "yuv410p", "yuv440p", "yuva420p", "yuv422p10be"):
            with self.subTest(pixels):
                clip = ffmpeg("-f", "lavfi", "-i", "color=0xE03060:size=66x34", "-frames:v", 2,
                              "-pix_fmt", pixels, "-c:v", "rawvideo", "-f", "nut", "-")
                jpeg = encode(clip, "--quality", 95)[1]
                rgb = ffmpeg("-i", "-", "-pix_fmt", "rgb24", "-f", "rawvideo", "-", data=jpeg)
                for level, wanted in zip(rgb[:3] + rgb[-3:], (0xE0, 0x30, 0x60) * 2):
                    self.assertAlmostEqual(level, wanted, delta=5)

    def test_default_output_survives_rtp(self):
        clip = self.folder / "clip.avi"
        mjpegd("encode", "-", clip, data=VIDEO)
        with socket.socket(type=socket.SOCK_DGRAM) as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1] & ~1
        sdp = self.file("rtp.sdp", f"c=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 26\n".encode())
        self.start("ffmpeg", "-v", "quiet", "-re", "-stream_loop", 300, "-i", clip, "-c", "copy",
                   "-f", "rtp", f"rtp://127.0.0.1:{port}", stdout=subprocess.DEVNULL)

        def decoded(*source):
            sums = ffmpeg(*source, "-frames:v", 10, "-vsync", 0, "-f", "framemd5", "-").decode()
            return set(re.findall(r"\b[0-9a-f]{32}$", sums, re.MULTILINE))

        received = decoded("-protocol_whitelist", "file,udp,rtp", "-localaddr", "127.0.0.1",
                           "-f", "sdp", "-i", sdp)
        self.assertEqual(len(received), len(FRAMES))
        self.assertEqual(received, decoded("-i", clip))


class Send(Test):
    def setUp(self):
        super().setUp()
        self.daemon = self.serve("--quality", 60)
        self.send = ("send", "-", "--to", f"127.0.0.1:{self.daemon.tcp}")

    def test_it_equals_encode_though_more_than_any_buffer_goes_both_ways(self):
        frames, tags = pictures(2, 640, 480), "W640 H480 A16:15"
        returned = mjpegd(*self.send, "--quality", 85, data=y4m(frames * 25, tags)).stdout
        self.assertEqual(split_jpegs(returned), encode(y4m(frames, tags), "--quality", 85) * 25)

    def test_it_publishes_with_the_servers_defaults(self):
        self.assertEqual(mjpegd(*self.send, "--name", "cam", "--realtime", data=VIDEO).stdout, b"")
        self.assertEqual(self.daemon.snapshot("cam"), encode(VIDEO, "--quality", 60)[-1])
        self.assertEqual(self.daemon.status("cam")["guessed"], ["range", "matrix"])

    def test_a_cut_input_keeps_its_whole_frames(self):
        mjpegd(*self.send, "-o", self.folder / "out.mjpeg", data=VIDEO[:-1], status=1)
        self.assertEqual(len(split_jpegs((self.folder / "out.mjpeg").read_bytes())), 4)

    def test_it_passes_on_the_servers_reason(self):
        said = mjpegd(*self.send, "--max-bytes", 10, data=y4m(FRAMES * 500), status=1).stderr
        self.assertIn("does_not_fit", said)
        self.daemon.stop()
        self.assertIn("can't connect", mjpegd(*self.send, data=VIDEO, status=1).stderr)
