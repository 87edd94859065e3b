"""The modules: when they are loaded, where they are found, and what happens without them."""

import re
import shutil
import socket
import unittest
import unittest.mock
from pathlib import Path

from cameras import HttpCamera, camera_jpegs, moving, video, whole_answer
from harness import (BINARY, PATIENCE, SIZE, Test, encode, eventually, exchange, jpeg_size, mjpegd,
                     needs_ffmpeg, pictures, split_jpegs, y4m)

MODULES = Path(BINARY).parent / "lib/mjpegd"
FRAMES = pictures(3)
CLIP = y4m(FRAMES)


def loaded_by(daemon):
    """The modules and the large libraries that a daemon has mapped."""
    maps = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    return set(re.findall(r"/(ffmpeg|text|cuda|libavformat|libavdevice|libpango)[-.\d]*\.so", maps))


class LightTest(Test):
    def serve_light_streams(self):
        """A daemon that has served every kind of source that needs no module."""
        camera = HttpCamera(self, video(camera_jpegs()))
        tcp = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        unix = self.enterContext(socket.create_server(str(self.folder / "socket"),
                                                      family=socket.AF_UNIX))
        sources = {"camera": camera.url,
                   "y4m": self.file("clip.y4m", CLIP),
                   "raw": self.file("clip.yuv", b"".join(FRAMES)),
                   "jpegs": self.file("clip.mjpeg", b"".join(camera_jpegs())),
                   "web": HttpCamera(self, lambda *_: whole_answer(CLIP, "text/plain")).url,
                   "tcp": f"tcp://127.0.0.1:{tcp.getsockname()[1]}",
                   "unix": f"unix:{self.folder}/socket"}
        daemon = self.serve(*(f"--source={name}={url}" for name, url in sources.items()),
                            f"--set=raw.size={SIZE}", "--set=camera.mask=16x16+0+0",
                            f"--output=y4m={self.folder}/still.jpg")
        for listener, data in (tcp, CLIP), (unix, b"".join(camera_jpegs())):
            listener.settimeout(PATIENCE)
            self.enterContext(listener.accept()[0]).sendall(data)
        for name in sources:
            eventually(lambda name=name: daemon.status(name).get("frames_in"))
            thumbnail = daemon.fetch(f"/streams/{name}/snapshot.jpg?width=32&clock=on&stale=on")
            self.assertEqual(jpeg_size(thumbnail), (32, 24))
        eventually(lambda: any(self.folder.glob("still*.jpg")))
        self.assertIn(daemon.snapshot("web"), encode(CLIP))
        return daemon


class Loading(LightTest):
    def test_a_module_is_loaded_only_when_a_feature_needs_it(self):
        daemon = self.serve_light_streams()
        self.assertEqual(loaded_by(daemon), set())
        daemon.fetch("/streams/y4m/snapshot.jpg?caption=Door")
        self.assertEqual(loaded_by(daemon), {"text", "libpango"})

    def test_a_recording_loads_ffmpeg_without_its_devices(self):
        daemon = self.serve("--demo", f"--output=demo={self.folder}/demo.mkv")
        self.assertEqual(loaded_by(daemon) - {"libpango"}, {"ffmpeg", "libavformat"})


@unittest.skipIf(any(Path(prefix, "lib/mjpegd").exists() for prefix in ("/usr", "/usr/local")),
                 "this machine has modules installed")
class Missing(LightTest):
    """The program is alone in a prefix."""

    def setUp(self):
        super().setUp()
        self.modules = self.folder / "prefix/lib/mjpegd"
        self.modules.mkdir(parents=True)
        (self.folder / "prefix/bin").mkdir()
        program = shutil.copy(BINARY, self.folder / "prefix/bin")
        self.enterContext(unittest.mock.patch("harness.BINARY", program))

    def assert_refused(self, package, *options):
        for check in ["--check"], []:
            done = mjpegd("serve", "--http=0", "--tcp=0", *options, *check, status=1)
            self.assertIn(f"install the package {package}", done.stderr)

    def test_what_needs_no_module_works(self):
        self.serve_light_streams()
        self.assertEqual(len(encode(CLIP, "--clock", "on", "--width", 32)), len(FRAMES))

    def test_a_camera_that_starts_inside_a_picture_works(self):
        jpegs = camera_jpegs()
        camera = HttpCamera(self, lambda *_: whole_answer(b"".join(jpegs)[900:], "text/plain"))
        output = mjpegd("encode", camera.url, "-", "--passthrough", "on").stdout
        self.assertEqual(split_jpegs(output), jpegs[1:])

    def test_the_configuration_is_refused_with_the_name_of_the_package(self):
        clip = self.file("clip.mkv", b"\x1a\x45\xdf\xa3" + bytes(100))
        for package, *options in [
            ("mjpegd-ffmpeg", "--source=cam=rtsp://127.0.0.1:1/"),
            ("mjpegd-ffmpeg", "--source=cam=tcp://127.0.0.1:1?timeout=1"),
            ("mjpegd-ffmpeg", f"--source=cam={clip}"),
            ("mjpegd-ffmpeg", f"--output=cam={self.folder}/cam.mkv"),
            ("mjpegd-ffmpeg", "--output=cam=rtp://127.0.0.1:1"),
            ("mjpegd-ffmpeg", "--set=cam.deinterlace=on"),
            ("mjpegd-text", "--caption=Door"),
            ("mjpegd-text", "--set=cam.caption=Door"),
            ("mjpegd-text", f"--output=cam={self.folder}/cam.jpg#caption=Door"),
            ("mjpegd-cuda", "--backend=cuda"),
        ]:
            with self.subTest(options):
                self.assert_refused(package, *options)

    def test_a_caption_is_refused_until_its_module_is_installed(self):
        daemon = self.serve("--demo")
        path = "/streams/demo/snapshot.jpg?caption=Door"
        eventually(lambda: daemon.status("demo").get("frames_in"))
        for request in (path,), ("/streams/demo", "PATCH", '{"caption": "Door"}'):
            response = daemon.ask(*request)
            self.assertEqual(response.status, 400)
            self.assertIn(b"install the package mjpegd-text", response.body)
        self.assertIn(b"mjpegd-text",
                      exchange(daemon.tcp, f"MJPEGD/1 name=a size={SIZE} caption=Door\n".encode()))
        shutil.copy(MODULES / "text.so", self.modules)
        self.assertEqual(jpeg_size(daemon.fetch(path)), (1280, 720))

    def test_encode_names_the_package(self):
        interlaced = y4m(FRAMES, "W64 H48 F25:1 It")
        for package, status, data, *arguments in [
            ("mjpegd-ffmpeg", 2, CLIP, self.folder / "out.mkv"),
            ("mjpegd-ffmpeg", 1, interlaced, "-"),
            ("mjpegd-ffmpeg", 1, b"\x89PNG" + bytes(100), "-"),
            ("mjpegd-text", 2, CLIP, "-", "--caption=Door"),
        ]:
            with self.subTest(arguments):
                done = mjpegd("encode", "-", *arguments, data=data, status=status)
                self.assertIn(f"install the package {package}", done.stderr)
        self.assertEqual(len(encode(interlaced, "--deinterlace", "off")), len(FRAMES))

    @needs_ffmpeg
    def test_a_server_with_a_container_of_jpegs_names_the_package(self):
        avi = moving(1, "-c:v", "mjpeg", "-f", "avi", "-")
        camera = HttpCamera(self, lambda *_: whole_answer(avi, "video/x-msvideo"))
        daemon = self.serve(f"--source=cam={camera.url}")
        self.assertIn("mjpegd-ffmpeg", eventually(lambda: daemon.status("cam").get("error")))

    def test_a_module_of_another_build_is_not_used(self):
        module = (MODULES / "text.so").read_bytes()
        [digest] = set(re.findall(rb"\b[0-9a-f]{64}\b", module))
        for contents, fault in [(module.replace(digest, b"0" * 64), "is from another build"),
                                (b"no shared object", "can't be loaded")]:
            (self.modules / "text.so").write_bytes(contents)
            self.assert_refused("mjpegd-text of this build", "--caption=Door")
            self.assertRegex(mjpegd("info").stdout.decode(), rf"text +a caption needs .*{fault}")
        (self.modules / "text.so").write_bytes(module)
        self.assertRegex(mjpegd("info").stdout.decode(), r"text +loads")
