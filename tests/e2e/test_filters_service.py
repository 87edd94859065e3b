"""The filters' keys, and filtered streams on their way through the daemon and its workers."""

import json

from harness import (SIZE, Test, eventually, ffmpeg, mjpegd, needs_ffmpeg, part_numbered, pictures,
                     read_frame, split_jpegs, unstamped, y4m)
from test_filters import JOLTS, VIEW, FilterTest, film, noisy, scene, video

ALL_KEYS = {"denoise": 20, "denoiser": "wavelet", "stabilize": True}
ALL_WORDS = ["denoise=20", "denoiser=wavelet", "stabilize=on"]
ALL_FLAGS = [f"--{word}" for word in ALL_WORDS]


class Streams(FilterTest):
    def setUp(self):
        super().setUp()
        self.frames = noisy(film(JOLTS), 8)
        self.video = video(self.frames)
        self.plain, self.expected = self.jpegs(self.video), self.jpegs(self.video, *ALL_WORDS)
        self.assertNotEqual(self.plain[-1], self.expected[-1])

    def produce(self, daemon, *words):
        return daemon.dial(f"MJPEGD/1 name=cam size={VIEW} format=gray {' '.join(words)}\n")

    def test_every_way_of_giving_the_keys_gives_the_same_frames(self):
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in ALL_KEYS.items())
        config = self.file("c.toml", f"[streams.filed]\n{keys}".encode())
        daemon = self.serve("--config", config, *(f"--set=set.{word}" for word in ALL_WORDS))
        defaults, query = self.serve(*ALL_FLAGS), "&".join(ALL_WORDS)
        for server, name, given, expected in [
                (daemon, "filed", "", self.expected), (daemon, "set", "", self.expected),
                (daemon, "asked", query, self.expected), (daemon, "other", "", self.plain),
                (defaults, "any", "", self.expected),
                (defaults, "none", "denoise=off&stabilize=off", self.plain)]:
            server.fetch(f"/streams/{name}?{given}", "POST", self.video)
            self.assertEqual(server.snapshot(name), expected[-1], name)
        for answer in (defaults.fetch("/encode", "POST", self.video),
                       mjpegd("encode", "-", "-", *ALL_FLAGS, data=self.video).stdout,
                       mjpegd("send", "-", "--to", f"127.0.0.1:{daemon.tcp}", *ALL_FLAGS,
                              data=self.video).stdout):
            self.assertEqual(split_jpegs(answer), self.expected)

    def test_the_reply_and_every_rendition_get_each_frame_before_the_next_is_sent(self):
        daemon = self.daemon
        framings = ["flip=off", "quality=40", "crop=96x64+90+2&width=48"]
        viewers = [daemon.open(f"/streams/cam/stream.mjpg?{query}") for query in framings]
        daemon.await_status("cam", viewers=len(viewers))
        wanted = [self.jpegs(self.video, *ALL_WORDS, query) for query in framings]
        producer, reply = self.produce(daemon, "reply=frames", *ALL_WORDS)
        self.assertTrue(reply.readline().startswith(b"OK "))
        for index, frame in enumerate(self.frames):
            producer.sendall(frame.tobytes())
            self.assertEqual(read_frame(reply)[1], self.expected[index])
            for query, viewer, jpegs in zip(framings, viewers, wanted):
                self.assertEqual(part_numbered(viewer, index)[1], jpegs[index], query)

    def test_a_repeated_frame_follows_the_path_as_it_settles(self):
        frames = film([(0, 0)] + [(8, 0)] * 6)
        expected = self.jpegs(video(frames), "stabilize=on")
        self.assertNotEqual(expected[1], expected[-1])
        viewer, producer = self.daemon.watch("cam"), self.produce(self.daemon, "stabilize=on")[0]
        for index, frame in enumerate(frames):
            producer.sendall(frame.tobytes())
            self.assertEqual(part_numbered(viewer, index)[1], expected[index], index)

    def test_patch_switches_them_on_and_off_under_a_viewer(self):
        daemon = self.daemon
        viewer, producer = daemon.watch("cam"), self.produce(daemon)[0]
        sequence = 0
        for change, expected in [({}, self.plain), (ALL_KEYS, self.expected),
                                 ({"denoise": None, "stabilize": False}, self.plain)]:
            output = json.loads(daemon.fetch("/streams/cam", "PATCH", json.dumps(change)))["output"]
            for key, value in change.items():
                self.assertEqual(str(output[key]), str(value))
            for frame, jpeg in zip(self.frames, expected):
                producer.sendall(frame.tobytes())
                self.assertEqual(part_numbered(viewer, sequence)[1], jpeg, change)
                sequence += 1

    @needs_ffmpeg
    def test_a_recording_is_filtered(self):
        daemon = self.serve("--output", f"cam={self.folder}/cam.mkv")
        producer = self.produce(daemon, *ALL_WORDS)[0]
        for count, frame in enumerate(self.frames, 1):
            producer.sendall(frame.tobytes())
            eventually(lambda: daemon.status("cam")["outputs"][0]["frames_written"] == count)
        daemon.stop()
        [path] = self.folder.glob("cam-*.mkv")
        recorded = ffmpeg("-i", path, "-c", "copy", "-f", "mjpeg", "-")
        self.assertEqual(split_jpegs(unstamped(recorded)), self.expected)


class Keys(Test):
    def test_a_viewer_may_not_give_them(self):
        daemon = self.serve()
        daemon.fetch("/streams/cam", "POST", y4m(pictures(1)))
        for word in ALL_WORDS:
            for route in "snapshot.jpg", "stream.mjpg":
                with daemon.open(f"/streams/cam/{route}?{word}") as answer:
                    self.assertEqual(answer.status, 400, (route, word))
                    self.assertIn(word.split("=")[0], json.load(answer)["message"])

    def test_bad_values_are_refused_everywhere(self):
        daemon = self.serve()
        daemon.fetch("/streams/cam", "POST", y4m(pictures(1)))
        for key, value in [("denoise", "51"), ("denoise", "-1"), ("denoise", "nan"),
                           ("denoiser", "median"), ("stabilize", "maybe")]:
            with self.subTest(key=key, value=value):
                for request in [(f"/encode?{key}={value}", "POST", y4m(pictures(1))),
                                ("/streams/cam", "PATCH", json.dumps({key: value}))]:
                    self.assertEqual(daemon.refusal(*request), (400, "bad_option"))
                reply = daemon.dial(f"MJPEGD/1 size={SIZE} {key}={value}\n")[1]
                self.assertTrue(reply.readline().startswith(b"ERROR code=bad_option "))
        self.assertIn("to 50", mjpegd("encode", "-", "-", "--denoise", 51, status=2).stderr)


class Division(FilterTest):
    def test_how_the_work_is_divided_never_changes_the_bytes(self):
        # Odd, of many small tiles, and of more blocks than the least slice.
        data = b"".join(noisy(scene(), 8)[y:y + 187, x:x + 301].tobytes()
                        for x, y in [(9, 9), (4, 12)])
        for division in ("--tile 32x8 --slice 720 --threads 3 --gpu-block 1x1",
                         "--tile 96x24 --slice 721 --threads 2 --gpu-block 7x5",
                         "--tile 2048x256 --slice 16384 --threads 1 --gpu-block 64x8"):
            daemon = self.serve(*division.split())
            for choice in "denoiser=bilateral", "denoiser=wavelet", "codec=j2k":
                keys = f"size=301x187&format=gray&stabilize=on&denoise=auto&{choice}"
                self.assertEqual(daemon.fetch(f"/encode?{keys}", "POST", data),
                                 self.encoded(data, keys), (division, choice))
