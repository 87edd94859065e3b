"""No part of a URL but its scheme, its host and its port is shown anywhere."""

import socket

from cameras import CameraTest, HttpCamera, camera_jpegs, redirection, video, whole_answer
from configured import ConfiguredTest, await_event
from harness import mjpegd

PATH = "/s3cret/s3cret.mkv?key=s3cret"


class SecretUrls(CameraTest, ConfiguredTest):
    def setUp(self):
        super().setUp()
        unheard = socket.socket()
        self.addCleanup(unheard.close)
        unheard.bind(("127.0.0.1", 0))
        self.dead = f"127.0.0.1:{unheard.getsockname()[1]}"

    def assert_no_secret(self, daemon):
        texts = [daemon.fetch(path).decode() for path in ("/streams", "/events", "/metrics")]
        daemon.stop()
        for text in (*texts, daemon.log()):
            self.assertEqual([line for line in text.splitlines() if "s3cret" in line], [])

    def test_sources_that_work_and_that_fail(self):
        answers = {"gone": [b"HTTP/1.1 404 Not Found\r\n\r\n"],
                   "moved": redirection(f"http://me:s3cret@{self.dead}{PATH}"),
                   "list": whole_answer(b"#EXTM3U\n#EXTINF:1,\ns3cret.ts\n#EXT-X-ENDLIST\n"),
                   "variants": whole_answer(b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\ns3cret\n")}
        camera = HttpCamera(self, lambda target, _: answers.get(target.split("/")[-1],
                                                                answers["gone"]))
        urls = {name: f"{camera.login_url}/s3cret/{name}" for name in answers}
        urls |= {scheme: f"{scheme}://me:s3cret@{self.dead}{PATH}"
                 for scheme in ("http", "https", "rtsp", "rtsps", "rtmp", "tcp", "tls", "nonsense")}
        urls |= {"unescaped": f"http://me:s3cret/s3cret@{self.dead}",
                 "typo": f"rtsp:/me:s3cret@{self.dead}{PATH}"}
        working = HttpCamera(self, video(camera_jpegs()))
        daemon = self.serve_cameras(urls | {"works": working.login_url + PATH}, "--log-level=debug",
                                    "--fingerprint=any")
        self.await_frames(daemon, "works", 1)
        errors = {name: self.await_error(daemon, name) for name in urls}
        self.assertIn(f"can't open rtsp://{self.dead}: ", errors["rtsp"])
        self.assertIn(f"can't open {camera.url}: it answers 404", errors["gone"])
        self.assertIn("FFmpeg: ", daemon.log())
        self.assert_no_secret(daemon)

    def test_two_pushes_to_one_host_have_a_series_each(self):
        pushes = [f"--output=demo=rtsp://me:s3cret@{self.dead}/s3cret{n}" for n in "12"]
        daemon = self.serve("--demo", "--log-level=debug", *pushes)
        self.assertIn(f"rtsp://{self.dead} ", await_event(daemon, type="output_failed")["message"])
        series = [name for name in daemon.metrics() if name.startswith("mjpegd_output_up{")]
        self.assertEqual([f'url="rtsp://{self.dead}"' in name for name in series], [True, True])
        self.assert_no_secret(daemon)

    def test_advice_that_looks_like_a_url_is_left_whole(self):
        camera = HttpCamera(self, lambda *_: [b"HTTP/1.1 401 Unauthorized\r\n\r\n"])
        daemon = self.serve_cameras({"cam": camera.url})
        self.assertIn("http://USER:PASSWORD@HOST/",
                      await_event(daemon, type="source_failed")["message"])
        daemon.await_log("http://USER:PASSWORD@HOST/")

    def test_mistakes_in_the_configuration(self):
        url = f"rtsp://me:s3cret@{self.dead}{PATH}"
        for flags in ([f"--source={url}"], [f"--output={url}"], [f"--set={url}"], [url],
                      [f"--output=a={url}"] * 2, [f"--output=a={url.replace('rtsp', 'rtsps')}"],
                      [f"--output=a={url}#fps=s3cret@cam/s3cret"], [f"--listen=a={url}"],
                      [f"--set=a.source={url}"], [f"--set=a.fingerprint={url}"],
                      [f"--peers={url}"], [f"--quality={url}"], [f"--config={url}"]):
            with self.subTest(flags):
                self.assertNotIn("s3cret", mjpegd("serve", "--check", *flags, status=2).stderr)
        for command, status in (((url, "-"), 1), (("-", url), 2)):
            refused = mjpegd("encode", *command, status=status)
            self.assertIn(f" rtsp://{self.dead}: ", refused.stderr)
        self.assertNotIn("s3cret", mjpegd("serve", "--check", "--source-ca", url, status=1).stderr)
        self.assertNotIn("s3cret", mjpegd("encode", "--start", url, "a", "b", status=2).stderr)
        daemon = self.configured("")
        for line in (f'source = {url}', f'source = "{url}', f'sorce = "{url}"', f'"{url}" = 1',
                     f'output = ["{url}", "{url}"]', f'["{url}"]\n["{url}"]', f'["{url}"]',
                     f'[streams.a."{url}"]', f'"{url}" = 1\n"{url}" = 1'):
            self.assertIn("still holds", self.reload(daemon, f"[streams.a]\n{line}\n"))
        self.assert_no_secret(daemon)
