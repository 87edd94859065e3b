"""Playlists and files on web servers, and lists that ask for too much."""

import itertools
import re

from cameras import CameraTest, HttpCamera, behind_login, files, moving, redirection, whole_answer
from harness import ffmpeg, jpeg_size, mjpegd, needs_ffmpeg, split_jpegs

H264 = ("-c:v", "libx264", "-g", 10)


def variants(*names):
    """The last has the highest bandwidth."""
    return b"#EXTM3U\n" + b"".join(b"#EXT-X-STREAM-INF:BANDWIDTH=%d\n%s\n" % (n, name.encode())
                                   for n, name in enumerate(names, 1))


def segments(*names):
    entries = "".join(f"#EXTINF:1,\n{name}\n" for name in names)
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entries}#EXT-X-ENDLIST\n".encode()


def frames(location, *options):
    return split_jpegs(mjpegd("encode", location, "-", *options).stdout)


def refusal(location, **options):
    done = mjpegd("encode", location, "-", status=1, **options)
    assert not done.stdout, "it gave pictures"
    return done.stderr


@needs_ffmpeg
class Playing(CameraTest):
    def hls(self, name, *options, **more):
        moving(3, *H264, "-hls_time", 1, *options, self.folder / name, **more)
        return self.folder / name

    def test_only_the_best_variant_that_works_is_played(self):
        self.hls("low.m3u8", size="64x48")
        self.hls("high.m3u8")
        best = ("low.m3u8", "low.m3u8", "high.m3u8", "gone")
        self.file("all", variants(*["never.m3u8"] * 90, *best))
        camera = HttpCamera(self, files(self.folder))
        jpegs = frames(f"{camera.url}/all")
        self.assertEqual((jpeg_size(jpegs[0]), len(jpegs)), ((160, 120), 30))
        self.assertFalse({"/low2.ts", "/never.m3u8"} & set(camera.targets))

    def test_each_kind_of_segment_gives_the_same_pictures_from_a_server_and_a_file(self):
        key = self.file("key.ts", bytes(range(16)))
        secret = ("-hls_key_info_file", self.file("info", f"key.ts\n{key}\n".encode()))
        expected = frames(self.hls("plain.m3u8"))
        self.assertEqual(len(expected), 30)
        lists = [self.hls("ranges.m3u8", "-hls_flags", "single_file"),
                 self.hls("mp4.m3u8", "-hls_segment_type", "fmp4"), self.hls("aes.m3u8", *secret)]
        servers = [HttpCamera(self, behind_login(files(self.folder, ranges))).login_url
                   for ranges in (True, False)]
        for place, path in itertools.product([self.folder, *servers], lists):
            with self.subTest(place=place, name=path.name):
                self.assertEqual(frames(f"{place}/{path.name}"), expected)
        self.assertEqual(frames(f"file:{lists[0]}", "--loop", 2), expected * 2)

    def test_entries_follow_their_list_through_a_redirection_and_get_its_cookie(self):
        def answer(target, headers):
            if target == "/start":
                return [b"HTTP/1.1 200 OK\r\nSet-Cookie: a=b; Path=/\r\n\r\n" + variants("moved")]
            if target == "/moved":
                return redirection("/deep/a.m3u8")
            return files(self.folder)(target if headers["Cookie"] == "a=b" else "/", headers)

        (self.folder / "deep").mkdir()
        self.hls("deep/a.m3u8")
        self.assertEqual(len(frames(f"{HttpCamera(self, answer).url}/start")), 30)

    def test_a_live_playlist_is_loaded_again_and_may_miss_a_segment(self):
        def answer(target, headers):
            if target != "/live":
                return files(self.folder)(target, headers)
            names = ["a0.ts", "gone.ts", "a1.ts", "a2.ts"][:next(lengths)]
            return whole_answer(segments(*names).replace(b"#EXT-X-ENDLIST\n", b""))

        lengths = itertools.count(1)
        self.hls("a.m3u8")
        camera = HttpCamera(self, answer)
        self.assertEqual(len(frames(f"{camera.url}/live", "--frames", 25)), 25)
        self.assertIn("/gone.ts", camera.targets)

    def test_a_live_playlist_may_repeat_its_init_section_for_ever(self):
        def answer(target, headers):
            if target != "/live":
                return files(self.folder)(target, headers)
            load = next(loads)
            text = f'#EXTM3U\n#EXT-X-MAP:URI="init.mp4"{" " * 2 ** 20}\n'
            count = 1 if load < 20 else 3
            return whole_answer((text + "".join(
                f"#EXTINF:0.01,\na{n}.m4s\n" for n in range(count))).encode())

        loads = itertools.count()
        expected = frames(self.hls("a.m3u8", "-hls_segment_type", "fmp4"))[:25]
        self.assertEqual(frames(f"{HttpCamera(self, answer).url}/live", "--frames", 25), expected)

    def test_a_recording_that_lacks_a_part_fails(self):
        self.hls("a.m3u8")
        (self.folder / "a1.ts").unlink()
        url = HttpCamera(self, files(self.folder)).url
        self.assertIn("404", mjpegd("encode", f"{url}/a.m3u8", "-", status=1).stderr)
        whole = whole_answer(moving(3, "-f", "mpegts", "-"), "video/mp2t")[0]
        url = HttpCamera(self, lambda *_: [whole[:-188 * 20]]).url
        self.assertIn("less than it had announced", mjpegd("encode", url, "-", status=1).stderr)

    def test_an_mp4_with_its_index_at_the_end_plays_from_any_server(self):
        clip = self.folder / "clip.mp4"
        ffmpeg("-f", "lavfi", "-i", "testsrc2=s=160x120:r=10:d=4,noise=alls=80:allf=t", *H264,
               "-qp", 1, clip)
        for ranges, options in itertools.product((True, False), ((), ("--start", 3))):
            with self.subTest(ranges=ranges, options=options):
                url = HttpCamera(self, behind_login(files(self.folder, ranges))).login_url
                self.assertEqual(frames(f"{url}/clip.mp4", *options), frames(clip, *options))

    def test_a_far_index_is_asked_for_even_if_the_server_does_not_offer_ranges(self):
        clip = self.folder / "clip.mp4"
        ffmpeg("-f", "lavfi", "-i", "testsrc2=s=320x240:r=10:d=2,noise=alls=80:allf=t", *H264,
               "-qp", 1, clip)
        for ranges in (True, False):
            asked = []

            def answer(target, headers, ranges=ranges, asked=asked):
                asked.append(headers["Range"])
                return files(self.folder, ranges, says_so=False)(target, headers)

            with self.subTest(ranges=ranges):
                self.assertEqual(frames(f"{HttpCamera(self, answer).url}/clip.mp4"), frames(clip))
                self.assertGreater(int(asked[1].removeprefix("bytes=").rstrip("-")), 1 << 19)

    def test_a_list_of_files_plays(self):
        moving(1, self.folder / "a.mkv")
        joined = self.file("list", b"ffconcat version 1.0\nfile a.mkv\nfile a.mkv\n")
        self.assertEqual(frames(joined, "--loop", 2), frames(self.folder / "a.mkv") * 4)


class Limits(CameraTest):
    def test_each_limit_is_named_wherever_the_list_comes_from(self):
        long_key = b"#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI=" + b"k" * 4000 + b"\n"
        lists = {"long": (b"#EXTM3U\n" + b"#\n" * (1 << 20), "over 2 MiB"),
                 "wide": (variants(*["a"] * 101), "over 100 variants"),
                 "itself": (variants("itself.m3u8"), "further lists"),
                 "sounds": (b"#EXTM3U\r" + b'#EXT-X-MEDIA:TYPE=AUDIO,URI="a"\r' * 999, "further"),
                 "swollen": (long_key + b"#EXTINF:1,\na.ts\n" * 5000, "over 16 MiB in memory"),
                 "maps": (long_key + b'#EXT-X-MAP:URI="a"\n' * 5000, "EXT-X-MAP")}
        for name in ("long", "swollen"):
            lists[f"to-{name}"] = variants(f"{name}.m3u8"), lists[name][1]
        lists["as-segment"] = segments("long.ts"), "over 2 MiB"
        self.file("long.ts", lists["long"][0])
        for name, (text, _) in lists.items():
            self.file(f"{name}.m3u8", text)
        for place in (self.folder, HttpCamera(self, files(self.folder)).url):
            for name, (_, cause) in lists.items():
                with self.subTest(place=place, name=name):
                    self.assertIn(cause, refusal(f"{place}/{name}.m3u8"))

    def test_an_endless_playlist_is_refused(self):
        endless = HttpCamera(self, lambda *_: itertools.chain(
            [b"HTTP/1.1 200 OK\r\n\r\n#EXTM3U\n"], itertools.repeat(b"#EXTINF:1,\na.ts\n" * 999)))
        daemon = self.serve_cameras({"cam": endless.url})
        self.assertIn("over 2 MiB", self.await_error(daemon, "cam"))

    def test_a_list_of_files_is_not_followed_into_itself(self):
        text = b"ffconcat version 1.0\nfile list.ts\n"
        camera = HttpCamera(self, files(self.folder))
        self.assertIn("no list", refusal(self.file("list.ts", text)))
        self.assertIn("no list", refusal("-", data=text))
        self.assertIn("concat is not read", refusal(f"{camera.url}/list.ts"))
        self.assertEqual(camera.targets, ["/list.ts"])
        self.file("outer", segments("list.ts"))
        refusal(f"{camera.url}/outer")
        self.assertEqual(camera.targets[1:], ["/outer", "/list.ts"])

    @needs_ffmpeg
    def test_an_answer_opens_no_file(self):
        private = self.folder / "private.ts"
        moving(1, private)
        moving(1, *H264, self.folder / "a.mpd")
        manifest = (self.folder / "a.mpd").read_text()
        answers = [segments(f"file:{private}"), segments(f"file://{private}"),
                   segments(f"concat:{private}"), variants(f"file:{private}"),
                   b"ffconcat version 1.0\nfile private.ts\n",
                   re.sub("(<Period.*>)", rf"\1<BaseURL>file:{self.folder}/</BaseURL>",
                          manifest).encode()]
        for answer in answers:
            with self.subTest(answer[:60]):
                camera = HttpCamera(self, lambda *_: whole_answer(answer))
                self.assertIn(f"can't open {camera.url}", refusal(camera.url))
                refusal("-", data=answer)
