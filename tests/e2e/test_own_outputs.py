"""Outputs with keys of their own, time-lapses and stills; and the keys `caption` and `fit`."""

import json
import shutil
import urllib.parse

from harness import (SIZE, Test, encode, eventually, exchange, ffmpeg, jpeg_size, mjpegd,
                     needs_ffmpeg, pictures, run, split_jpegs, unstamped, y4m)
from nodes import FRAMES, jpegs
from quadrants import UPRIGHT, decode, draw, seen


class OutputTest(Test):
    def record(self, frames, *targets, options=()):
        """A daemon whose outputs have written the frames."""
        daemon = self.serve(*(f"--output=cam={self.folder}/{one}" for one in targets), *options)
        self.producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        self.send(daemon, frames)
        return daemon

    def send(self, daemon, frames):
        for frame in frames:
            count = daemon.status("cam")["frames_in"] + 1
            self.producer.sendall(frame)
            eventually(lambda: {one["frames_written"] for one in daemon.status("cam")["outputs"]}
                       == {count})


@needs_ffmpeg
class Recordings(OutputTest):
    def test_each_has_its_keys_and_takes_no_rendition_from_viewers(self):
        daemon = self.record(FRAMES, "full#1.mkv", "large.mkv#width=128&quality=50",
                             "text.mkv#caption=Door #2 %26 yard", options=["--max-renditions=2"])
        self.assertEqual(daemon.fetch("/streams/cam/snapshot.jpg?quality=9"),
                         jpegs("--quality=9")[3])
        self.assertEqual(daemon.status("cam")["outputs"][2]["output"],
                         {"caption": "Door #2 & yard"})
        daemon.stop()
        for name, options in [("full#1", []), ("large", ["--width=128", "--quality=50"]),
                              ("text", ["--caption=Door #2 & yard"])]:
            [file] = self.folder.glob(f"{name}-*.mkv")
            recorded = ffmpeg("-i", file, "-c", "copy", "-f", "mjpeg", "-")
            self.assertEqual(split_jpegs(unstamped(recorded)),
                             jpegs(*options))

    def test_a_time_lapse_plays_at_its_rate_and_is_cut_by_playing_time(self):
        kinds = "mkv", "mov", "avi"
        self.record(pictures(6), *(f"a.{kind}#playback_rate=4" for kind in kinds),
                    options=["--segment-seconds=1"]).stop()
        for kind in kinds:
            times = [run("ffprobe", "-v", "error", "-show_entries", "packet=pts_time", "-of",
                         "csv=p=0", file).stdout.split()
                     for file in sorted(self.folder.glob(f"a-*.{kind}"))]
            self.assertEqual([list(map(float, one)) for one in times],
                             [[0, 0.25, 0.5, 0.75], [0, 0.25]], kind)

    def test_keys_that_do_not_suit_the_frames_show_as_its_error(self):
        daemon = self.record([], "a.mkv#crop=100x100+0+0")
        self.producer.sendall(FRAMES[0])
        self.assertIn("crop", eventually(lambda: daemon.status("cam")["outputs"][0]["error"]))

    def test_wrong_keys_stop_the_start(self):
        for target, message in [
            ("a.mkv#fps=1&widht=5", "did you mean width"), ("a.mkv#fsp=1", "a known key"),
            ("a.mkv#size=8x8", "describes the input"), ("a.mkv#denoise=5", "belongs to the stream"),
            ("a.jpg#playback_rate=5", "is for a .mkv"), ("a.jpg#codec=j2k", "holds JPEG"),
            ("rtp://127.0.0.1:9#coding=compact", "coding"),
        ]:
            self.assertIn(message,
                          mjpegd("serve", "--check", f"--output=cam={target}", status=2).stderr)


class Stills(OutputTest):
    def stills(self):
        return [unstamped(file.read_bytes()) for file in sorted(self.folder.glob("s/a-2*.jpg"))]

    def test_the_newest_stay_within_the_limit_through_a_restart(self):
        (self.folder / "s").mkdir()
        other = self.file("s/a-holiday.jpg", b"mine")
        blocks = [self.file("probe", jpeg).stat().st_blocks for jpeg in jpegs()[1:]]
        limit = [f"--max-disk={512 * sum(blocks) + 100}"]
        self.record(FRAMES[:2], "s/a.jpg", options=limit).stop()
        self.assertEqual(self.stills(), jpegs()[:2])
        self.record(FRAMES[2:], "s/a.jpg", options=limit).stop()
        self.assertEqual(self.stills(), jpegs()[1:])
        self.assertEqual(other.read_bytes(), b"mine")

    def test_a_folder_that_is_removed_comes_back(self):
        daemon = self.record(FRAMES[:2], "s/a.jpg")
        shutil.rmtree(self.folder / "s")
        self.send(daemon, FRAMES[2:])
        self.assertEqual(self.stills(), jpegs()[2:])


class Captions(Test):
    GREY = y4m([b"\x80" * (320 * 240 * 3 // 2)], "W320 H240")

    def lettered(self, text):
        return encode(self.GREY, f"--caption={text}")[0]

    def test_it_is_drawn_as_it_is_written(self):
        texts = ["door", "Door", "dóor", "δωρ", "<b>door</b>", "%64oor", "d o", "do", "off"]
        self.assertEqual(len(set(map(self.lettered, texts))), len(texts))
        self.assertEqual([self.lettered("off")], encode(self.GREY))

    @needs_ffmpeg
    def test_it_is_white_on_black_and_leaves_the_rest_alone(self):
        for pixels, text in ("i420", "Door"), ("rgb24", "Door"), ("gray", "W" * 256):
            [jpeg] = encode(draw(pixels, 320, 240), "--size=320x240", f"--format={pixels}",
                            f"--caption={text}", "--quality=100")
            grey = ffmpeg("-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "gray", "-",
                          data=jpeg)
            corner = [grey[320 * y + x] for y in range(14) for x in range(28)]
            self.assertTrue(corner[0] < 8 and max(corner) > 220, pixels)
            self.assertEqual(len({grey[320 * y + 10] for y in range(32, 100)}), 1)

    def test_it_is_the_same_by_every_way_in(self):
        daemon, text = self.serve(), 'Tür 1 & "2" 100%'
        escaped = urllib.parse.quote(text)
        answer = exchange(daemon.tcp,
                          f"MJPEGD/1 reply=frames caption={escaped}\n".encode() + self.GREY)
        self.assertIn(' caption=Tür%201%20&%20"2"%20100%25 '.encode(), answer)
        self.assertIn(self.lettered(text), answer)
        sent = mjpegd("send", "-", "--to", daemon.tcp, "--caption", text, data=self.GREY).stdout
        self.assertEqual(sent, self.lettered(text))
        daemon.fetch("/streams/cam", "PUT", self.GREY)
        self.assertEqual(daemon.fetch(f"/streams/cam/snapshot.jpg?caption={escaped}"), sent)
        self.assertEqual(daemon.fetch("/streams/cam/snapshot.jpg?caption=a+b%2B"),
                         self.lettered("a b+"))
        status = json.loads(daemon.fetch("/streams/cam", "PATCH", json.dumps({"caption": text})))
        self.assertEqual((status["output"]["caption"], daemon.snapshot("cam")), (text, sent))
        for wrong in "a%0Ab", "%FF", "%ED%A0%80", "%E2%82", "a" * 257:
            self.assertEqual(daemon.refusal(f"/streams/cam/snapshot.jpg?caption={wrong}"),
                             (400, "bad_option"), wrong)


@needs_ffmpeg
class Fits(Test):
    def test_contain_keeps_the_shape_and_cover_keeps_the_middle(self):
        raw = y4m([draw("i420", 512, 256)], "W512 H256")
        [jpeg] = encode(raw, "--quality=95")
        for source in raw, jpeg:
            for fit, size in ("stretch", (64, 64)), ("contain", (64, 32)), ("cover", (64, 64)):
                made = encode(source, "--width=64", "--height=64", f"--fit={fit}", "--quality=95")
                self.assertEqual((jpeg_size(made[0]), seen(decode(made)[0])), (size, UPRIGHT))
        self.assertEqual(encode(raw, "--width=64", "--height=64", "--fit=cover"),
                         encode(raw, "--crop=256x256+128+0", "--width=64"))

    def test_alone_it_leaves_a_cameras_jpegs_as_they_are(self):
        daemon = self.serve("--fit=contain")
        daemon.fetch("/streams/cam", "PUT", jpegs("--quality=9")[0])
        self.assertEqual(daemon.snapshot("cam"), jpegs("--quality=9")[0])
