"""Runs the examples of docs/clients.md and docs/recipes.md, taken from those pages, with the real
clients."""

import copy
import itertools
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import unittest
import urllib.parse
from pathlib import Path

from harness import (BINARY, PATIENCE, PYTHON_PACKAGE, ROOT, SIZE, Test, encode, eventually, ffmpeg,
                     jpeg_size, needs_ffmpeg, pictures, read_part, run, split_jpegs, y4m)

PAGE = (ROOT / "docs/clients.md").read_text()
RECIPES = (ROOT / "docs/recipes.md").read_text()
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def succeeds(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


def recipe(mark, changes, page=PAGE):
    """The page's one shell command, or block of another language, that holds `mark`."""
    found = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        found += block.replace("\\\n", "").splitlines() if language == "sh" else [block]
    [text] = [one for one in found if mark in one]
    for old, new in changes.items():
        assert old in text, f"no {old} in {text}"
        text = text.replace(old, new)
    return text


class NetworkTest(Test):
    """Runs commands as they are written, in a network of the test's own. A client that asks for
    192.0.2.7 there comes from that address too, so the daemon takes it for another machine."""

    def setUp(self):
        super().setUp()
        if not all(map(shutil.which, ("unshare", "nsenter", "ip", "curl"))):
            self.skipTest("it needs unshare, nsenter, ip and curl")
        holder = self.start("unshare", "--map-root-user", "--net", "sh", "-ec",
                            "ip link set lo up; ip address add 192.0.2.7 dev lo; echo; exec cat",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            self.skipTest("this user may not make a network namespace")
        (self.folder / "bin").mkdir()
        (self.folder / "bin/mjpegd").symlink_to(Path(BINARY).resolve())
        self.inside = ("nsenter", f"--target={holder.pid}", "--user", "--net",
                       "--preserve-credentials", "env", "-i", "-C", self.folder,
                       f"PATH={self.folder}/bin:{os.environ['PATH']}", f"HOME={self.folder}",
                       *(f"{name}={value}" for name, value in os.environ.items()
                         if name.endswith("SAN_OPTIONS")))

    def start_daemon(self, *command):
        """Returns the process, and its log so far."""
        log = self.folder / "daemon.log"
        with log.open("wb") as file:
            process = self.start(*self.inside, *command, stderr=file)
        eventually(lambda: process.poll() is not None or "watch at" in log.read_text())
        self.assertIsNone(process.poll(), log.read_text())
        return process, log.read_text()

    def curl(self, *arguments, data=b""):
        """The status and the body."""
        answer = run(*self.inside, "curl", "-sS", "-w", "%{http_code}", *arguments, data=data)
        return int(answer.stdout[-3:]), answer.stdout[:-3]

    def status_of(self, *arguments, **options):
        return self.curl(*arguments, **options)[0]

    def publish(self, url, *arguments):
        return self.status_of("--data-binary", "@-", url, *arguments, data=y4m(pictures(1)))


class ClientTest(Test):
    def serve(self, *options):
        """A daemon with the rights that a user's has."""
        return super().serve(*options, variables={"MJPEGD_ANYONE": "off"})

    def launch(self, daemon, mark, changes={}, program=("sh", "-c"), **options):
        """Starts a recipe with the daemon's ports in place of the page's."""
        own = re.search(r"listening on \S+:(\d+)", daemon.log())
        ports = {"8080": daemon.http, "9000": daemon.tcp, "9001": own and own[1]}
        text = re.sub(r"\b(8080|900[01])\b", lambda old: str(ports[old[0]]), recipe(mark, changes))
        self.client_log = self.folder / "client.log"
        with self.client_log.open("wb") as log:
            options.setdefault("stdout", log)
            return self.start(*program, f"exec {text}" if program[0] == "sh" else text,
                              cwd=self.folder, stderr=log, **options)

    def assert_succeeds(self, client):
        self.assertEqual(client.wait(PATIENCE), 0, self.client_log.read_text())

    def assert_publishes(self, daemon, client, name, jpegs):
        self.assert_succeeds(client)
        eventually(lambda: "left after" in daemon.log())
        status = daemon.await_status(name, live=False)
        self.assertEqual((status["frames_in"], status["error"]), (len(jpegs), None))
        self.assertEqual(daemon.snapshot(name), jpegs[-1])

    def feed_until_exit(self, daemon, mark, changes={}):
        """Publishes while a recipe watches, and returns the JPEGs that it may have seen."""
        frames = pictures(4)
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        producer.sendall(frames[0])
        daemon.await_status("cam", live=True)
        client = self.launch(daemon, mark, changes)
        endless = itertools.cycle(frames)
        eventually(lambda: producer.sendall(next(endless)) or client.poll() is not None)
        self.assert_succeeds(client)
        return encode(y4m(frames))

    def make_clip(self):
        """Writes clip.mp4, and returns its frames as JPEGs."""
        clip = self.folder / "clip.mp4"
        ffmpeg("-f", "lavfi", "-i", f"testsrc2=size={SIZE}:rate=50", "-frames:v", 5,
               "-c:v", "mpeg4", clip)
        return encode(ffmpeg("-i", clip, "-f", "yuv4mpegpipe", "-"))


@needs_ffmpeg
class Send(ClientTest):
    def test_publishes_a_file(self) -> None:
        self.make_clip()
        daemon = self.serve()
        client = self.launch(daemon, "mjpegd send", {"mjpegd": shlex.quote(BINARY)})
        self.assert_publishes(daemon, client, "cam", split_jpegs(
            run(BINARY, "encode", self.folder / "clip.mp4", "-").stdout))


@needs_ffmpeg
class FFmpeg(ClientTest):
    def test_publishes_over_tcp_and_http(self):
        jpegs = self.make_clip()
        for mark, name in (("tcp://", "default"), ("100 1 http://", "cam")):
            with self.subTest(mark):
                daemon = self.serve()
                self.assert_publishes(daemon, self.launch(daemon, mark), name, jpegs)

    def test_publishes_with_a_token_and_fails_with_a_wrong_one(self):
        jpegs = self.make_clip()
        daemon = self.serve("--publish-token", "sesame")
        self.assertNotEqual(self.launch(daemon, "user:", {"$TOKEN": "barley"}).wait(PATIENCE), 0)
        self.assertIn("401", self.client_log.read_text())
        client = self.launch(daemon, "user:", {"$TOKEN": "sesame"})
        self.assert_publishes(daemon, client, "cam", jpegs)

    @needs("openssl")
    def test_publishes_over_tls(self):
        self.make_clip()
        cert, key = self.folder / "cert.pem", self.folder / "key.pem"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1",
            "-keyout", key, "-out", cert)
        daemon = self.serve("--tls-cert", cert, "--tls-key", key)
        self.assert_succeeds(self.launch(daemon, "tls://"))
        self.assertEqual(eventually(lambda: re.search(r"left after (.*)\n", daemon.log()))[1],
                         "frame 5")

    def test_saves_a_stream(self):
        jpegs = self.feed_until_exit(self.serve(), "saved.mkv", {"250": "5"})
        saved = ffmpeg("-i", self.folder / "saved.mkv", "-c", "copy", "-f", "mjpeg", "-")
        self.assertEqual([jpeg in jpegs for jpeg in split_jpegs(saved)], [True] * 5)


@needs("gst-launch-1.0")
class GStreamer(ClientTest):
    SOURCE = "videotestsrc num-buffers=3 pattern=smpte100"

    def require(self, *elements):
        for element in elements:
            if not succeeds("gst-inspect-1.0", "--exists", element):
                self.skipTest(f"GStreamer's {element} is not installed")

    def raw(self, caps):
        self.require("videotestsrc", "tcpclientsink")
        return run("gst-launch-1.0", "-q", *self.SOURCE.split(), "!", f"video/x-raw,{caps}", "!",
                   "fdsink").stdout

    def test_publishes_padded_y4m(self):
        self.require("y4menc")
        padded = self.raw("format=I420,width=854,height=480")
        self.assertEqual(len(padded), 3 * 616_320)
        jpegs = encode(padded, "--size", "854x480", "--stride", 856)
        for options, name, port in ((), "default", "9000"), (("--listen", "cam=0"), "cam", "9001"):
            with self.subTest(name):
                daemon = self.serve(*options)
                client = self.launch(daemon, "y4menc", {"videotestsrc": self.SOURCE, "9000": port})
                self.assert_publishes(daemon, client, name, jpegs)

    def test_publishes_raw_frames(self):
        frames = self.raw("format=NV12,width=640,height=480")
        daemon = self.serve(*shlex.split(recipe("--listen", {"mjpegd serve": "", "9001": "0"})))
        client = self.launch(daemon, "NV12", {"videotestsrc": self.SOURCE})
        self.assert_publishes(daemon, client, "cam",
                              encode(frames, "--size", "640x480", "--format", "nv12"))

    def test_watches(self):
        self.require("souphttpsrc", "multipartdemux", "jpegdec", "videoconvert")
        sink = "identity eos-after=4 ! filesink location=seen"
        jpegs = self.feed_until_exit(self.serve(), "souphttpsrc", {"autovideosink": sink})
        sent = run("gst-launch-1.0", "-q", "fdsrc", "!", "jpegdec", "!", "fdsink",
                   data=b"".join(jpegs)).stdout
        seen, size = (self.folder / "seen").read_bytes(), len(sent) // len(jpegs)
        self.assertGreaterEqual(len(seen), 3 * size)
        self.assertTrue(all(seen[at:at + size] in sent for at in range(0, len(seen), size)))


class OpenCV(ClientTest):
    @classmethod
    def setUpClass(cls):
        probe = "import importlib.util as util; assert util.find_spec('cv2')"
        found = [one for one in (sys.executable, "/usr/bin/python3") if succeeds(one, "-c", probe)]
        if not found:
            raise unittest.SkipTest("OpenCV is not installed")
        cls.python = "env", f"PYTHONPATH={PYTHON_PACKAGE}", found[0], "-Bc"

    def test_publishes(self):
        rgb = pictures(3, 64, 96)
        for number, frame in enumerate(rgb):
            self.file(f"{number}.ppm", b"P6 64 48 255\n" + frame)
        daemon = self.serve()
        client = self.launch(daemon, "bgr24", {"Capture(0)": "Capture('%d.ppm')"}, self.python)
        self.assert_publishes(daemon, client, "cam",
                              encode(b"".join(rgb), "--size", SIZE, "--format", "rgb24"))

    def test_watches_through_the_card_and_a_restart_at_another_size(self):
        def show(width, height, colour):
            """Publishes one colour until OpenCV has it."""
            hello = f"MJPEGD/1 name=cam size={width}x{height} format=bgr24\n"
            producer, reply = daemon.dial(hello)
            eventually(lambda: producer.sendall(bytes(colour) * width * height) or sees(colour))
            producer.shutdown(socket.SHUT_WR)
            self.assertEqual(reply.read(), b"")

        def corners():
            self.assertIsNone(client.poll(), self.client_log.read_text())
            rows = [list(map(int, line.split())) for line in seen.read_text().split("\n")[:-1]]
            self.assertTrue(all(row[:3] == [240, 320, 3] for row in rows), rows)
            return [row[3:] for row in rows]

        def sees(colour):
            return any(max(abs(a - b) for a, b in zip(one, colour)) <= 4 for one in corners())

        daemon = self.serve("--listen", "cam=0")
        seen = self.folder / "seen"
        with seen.open("wb") as out:
            client = self.launch(daemon, "width=320", program=self.python, stdout=out)
        show(320, 240, (0, 0, 255))
        eventually(lambda: corners()[-1][2] < 128)  # The card is not red.
        show(64, 48, (255, 0, 0))


@needs("curl")
class Curl(ClientTest):
    def test_publishes_and_takes_snapshots(self):
        jpegs = encode(self.file("clip.y4m", y4m(pictures(3))).read_bytes())
        daemon = self.serve("--publish-token", "sesame")
        client = self.launch(daemon, "-T -", {"curl": "curl --oauth2-bearer sesame"})
        self.assert_publishes(daemon, client, "cam", jpegs)
        self.assert_succeeds(self.launch(daemon, "newest.jpg"))
        self.assertEqual((self.folder / "newest.jpg").read_bytes(), jpegs[-1])

    def test_waits_for_the_next_frame(self):
        jpegs = self.feed_until_exit(self.serve(), "next.jpg")
        self.assertIn((self.folder / "next.jpg").read_bytes(), jpegs)

    def test_changes_and_removes_a_stream_only_with_the_admin_token(self):
        daemon = self.serve()
        daemon.fetch("/streams/cam", "POST", y4m(pictures(1)))
        for method in "PATCH", "DELETE":
            self.assertEqual(self.launch(daemon, method, {"$ADMIN_TOKEN": "x"}).wait(PATIENCE), 22)
        admin = {"$ADMIN_TOKEN": daemon.made_token()}
        self.assert_succeeds(self.launch(daemon, "PATCH", admin))
        self.assertEqual(daemon.status("cam")["output"]["quality"], 60)
        self.assert_succeeds(self.launch(daemon, "DELETE", admin))
        self.assertEqual(daemon.status("cam"), {})


class Urls(ClientTest):
    def test_octoprints_and_home_assistants_give_the_picture(self):
        daemon = self.serve()
        daemon.dial(f"MJPEGD/1 name=cam size={SIZE} rate=1/60\n")[0].sendall(pictures(1)[0])
        daemon.await_status("cam", frames_in=1)
        [jpeg] = encode(y4m(pictures(1)))
        octoprint, assistant = re.findall(r"`http\S+:8080(\S+)` \| `http\S+:8080(\S+)`", PAGE)
        for stream in (octoprint[0] + "&1608856928650", assistant[0]):
            self.assertEqual(read_part(daemon.open(stream))[1], jpeg)
        for snapshot in (octoprint[1], assistant[1]):
            self.assertEqual(daemon.open(snapshot).read(), jpeg)


@unittest.skipUnless(NGINX, "nginx is not installed")
class Nginx(ClientTest):
    def start_both(self, *options):
        self.daemon = self.serve("--listen", "cam=0", *options)
        self.proxy = copy.copy(self.daemon)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.proxy.http = probe.getsockname()[1]
        temporary = "".join(f"{kind}_temp_path temp;"
                            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        self.file("nginx.conf", f"""daemon off; master_process off; pid pid; events {{}}
            http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{self.proxy.http};
            {recipe("proxy_pass", {"8080": str(self.daemon.http)})} }} }}""".encode())
        nginx = self.start(NGINX, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")
        eventually(lambda: nginx.poll() is not None or (self.folder / "pid").exists())

    def test_its_clients_need_the_pages_token_under_any_name(self):
        made = recipe("openssl rand", {})
        run("env", "-C", self.folder, "sh", "-ec", made)
        file = self.folder / "view.token"
        self.start_both(*recipe("--view-token", {"view.token": str(file)}).split()[2:])
        video, admin = y4m(pictures(1)), self.daemon.made_token()
        for host in "localhost", "cam.example.org":
            def status(method, token="", body=None):
                headers = {"Host": host} | ({"Authorization": f"Bearer {token}"} if token else {})
                return self.proxy.ask("/cameras/streams/new", method, body, headers).status

            with self.subTest(host):
                self.assertIn(status("POST", body=video), (401, 403))
                self.assertEqual(status("POST", admin, video), 200)
                self.assertIn(status("GET"), (401, 403))
                self.assertEqual(status("GET", file.read_text().strip()), 200)
                self.assertEqual(status("DELETE", file.read_text().strip()), 403)

    def test_everybody_may_watch_under_the_one_name_that_is_allowed(self):
        flags = " ".join(re.findall(r"`(--anyone view|--allow-host \S+)`", PAGE)).split()
        self.start_both(*flags, "--publish-token", "sesame")
        for host, status in ("cam.example.org", 200), ("other.example.org", 403):
            answer = self.proxy.ask("/cameras/streams", headers={"Host": host})
            self.assertEqual(answer.status, status)
        answer = self.proxy.ask("/cameras/streams/new", "POST", y4m(pictures(1)))
        self.assertEqual(answer.status, 401)

    def test_no_frame_is_held_back_in_either_direction(self):
        self.start_both()
        # At this rate no card follows, and so nothing pushes these few bytes out of a buffer.
        frames = pictures(3, 16, 16)
        producer, _ = self.daemon.dial(
            "POST /cameras/streams/cam?size=16x16&rate=1/600 HTTP/1.1\r\nHost: localhost\r\n"
            "Transfer-Encoding: chunked\r\n\r\n", self.proxy.http)
        viewer = None
        for frame, jpeg in zip(frames, encode(y4m(frames, "W16 H16"))):
            producer.sendall(b"%x\r\n%s\r\n" % (len(frame), frame))
            viewer = viewer or self.proxy.open("/cameras/streams/cam/stream.mjpg")
            eventually(lambda: read_part(viewer)[1] == jpeg)

    def test_the_dashboard_and_its_websocket_work_under_a_sub_path(self):
        self.start_both()
        page = self.proxy.open("/cameras/").read().decode()
        links = re.findall(r'<(?:link|script|img)\b[^>]*\b(?:src|href)="([^"]+)"', page)
        self.assertTrue(links)
        for link in links:
            self.assertEqual(self.proxy.open(urllib.parse.urljoin("/cameras/", link)).status, 200)
        self.daemon.dial(f"MJPEGD/1 name=cam size={SIZE} rate=1/60\n")[0].sendall(pictures(1)[0])
        self.daemon.await_status("cam", frames_in=1)
        host = f"127.0.0.1:{self.proxy.http}"
        _, reader = self.daemon.dial(
            f"GET /cameras/streams/cam/ws HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n", self.proxy.http)
        self.assertIn(b" 101 ", reader.readline())
        eventually(lambda: reader.readline() == b"\r\n")
        [jpeg] = encode(y4m(pictures(1)))
        self.assertEqual(reader.read(4), b"\x82\x7e" + len(jpeg).to_bytes(2, "big"))
        self.assertEqual(reader.read(len(jpeg)), jpeg)

    @needs_ffmpeg
    def test_ffmpeg_publishes_more_than_nginxs_default_limit(self):
        self.start_both()
        frames = pictures(3, 640, 480)
        self.file("clip.y4m", y4m(frames, "W640 H480 F25:1"))
        client = self.launch(self.proxy, "100 1 http://",
                             {"clip.mp4": "clip.y4m", "/streams": "/cameras/streams"})
        self.assert_publishes(self.daemon, client, "cam", encode(y4m(frames, "W640 H480")))


@needs("openssl")
class Recipes(NetworkTest):
    """A file stands in for each camera, and curl for each program."""

    def setUp(self):
        super().setUp()
        self.camera = str(self.file("camera.y4m", y4m(pictures(1, 640, 480), "W640 H480 F5:1")))

    def assert_shows(self, *request):
        self.assertEqual(jpeg_size(eventually(lambda: self.picture(*request))), (640, 480))

    def picture(self, *request):
        status, body = self.curl(*request)
        self.assertIn(status, (200, 503), body)
        return status == 200 and body

    def test_programs_on_other_machines_watch_with_the_token_and_only_with_it(self):
        run(*self.inside, "sh", "-ec", recipe("stdin view.token", {}, RECIPES))
        self.start_daemon(*recipe("0.0.0.0", {"/dev/video0": self.camera}, RECIPES).split())
        token = (self.folder / "view.token").read_text().strip()
        urls = re.findall(r"http://192\.0\.2\.7:8080[^\s`']+", RECIPES)
        self.assertEqual(len(urls), 4)
        self.assert_shows("--user", f"user:{token}", next(url for url in urls if ".jpg" in url))
        for url in urls:
            with self.subTest(url):
                self.assertEqual(self.status_of("--head", url), 401)
                login = [] if "TOKEN" in url else ["--user", f"user:{token}"]
                self.assertEqual(self.status_of("--head", url.replace("TOKEN", token), *login), 200)

    def test_a_printers_visitors_may_only_watch(self):
        [host] = re.findall(r"`(allow_host = .*?)`", RECIPES)
        self.file("publish.token", b"sesame")
        changes = {"/etc/mjpegd/": "", "/dev/video0": self.camera, 'size = "1280x720"': "",
                   'format = "mjpeg"': ""}
        table = recipe("[streams.default]", changes, RECIPES)
        self.file("mjpegd.toml", f"{host}\n{table}".encode())
        self.start_daemon("mjpegd", "serve", "--config", "mjpegd.toml")
        url = "http://127.0.0.1:8080"
        for host in "octopi.local", "printer.lan", "mjpgstreamer1", "printer.fritz.box":
            self.assert_shows("-H", f"Host: {host}", f"{url}/?action=snapshot")
        self.assertEqual(self.publish(f"{url}/streams/new"), 401)
        self.assertEqual(self.status_of("-X", "DELETE", f"{url}/streams/default"), 401)

    def test_ustreamer_on_all_addresses_lets_other_machines_only_watch(self):
        self.start_daemon("mjpegd", "ustreamer", "--host", "0.0.0.0", "-d", self.camera, "-f", 5)
        self.assert_shows("http://192.0.2.7:8080/snapshot")
        self.assertEqual(self.publish("http://192.0.2.7:8080/streams/new"), 401)
