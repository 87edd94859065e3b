"""The Debian package's unit, under systemd."""

import json
import urllib.request
from pathlib import Path

import vivid
from harness import ROOT, Test, eventually, jpeg_size, run


def fetch(path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:8080{path}") as answer:
            return answer.read()
    except OSError:
        return b"{}"


@vivid.in_guest
class Service(Test):
    def test_a_camera_that_is_plugged_in_after_the_start_is_served(self):
        self.assertNotIn("video4linux", Path("/proc/devices").read_text())
        run("dpkg", "--install", "--no-triggers", *ROOT.glob("build/packages/mjpegd_*.deb"),
            *ROOT.glob("build/packages/mjpegd-ffmpeg_*.deb"))
        self.assertEqual(run("stat", "-c", "%G %a", "/etc/mjpegd/mjpegd.toml").stdout,
                         b"mjpegd 640\n")
        with open("/etc/mjpegd/mjpegd.toml", "a") as configuration:
            configuration.write(f'\n[streams.cam]\nsource = "{vivid.SINGLE}"\nsize = "320x180"\n'
                                'rate = 5\noutput = ["cam.mkv"]\n'
                                '[streams.cam.controls]\nbrightness = 77\n')
        run("systemctl", "start", "mjpegd")
        error = eventually(lambda: json.loads(fetch("/streams/cam")).get("error"))
        self.assertIn("plug the camera in", error)
        token = Path("/var/lib/mjpegd/admin.token").read_text().strip()
        self.assertEqual(json.loads(fetch(f"/access?token={token}"))["role"], "admin")

        vivid.load()
        self.addCleanup(vivid.unload)
        self.addCleanup(run, "systemctl", "stop", "mjpegd")
        eventually(lambda: json.loads(fetch("/streams/cam"))["outputs"][0]["frames_written"])
        self.assertEqual(jpeg_size(fetch("/streams/cam/snapshot.jpg")), (320, 180))
        self.assertIn("77", vivid.control("--get-ctrl", "brightness"))
        run("systemctl", "reload", "mjpegd")
        run("systemctl", "stop", "mjpegd")
        self.assertEqual(run("systemctl", "show", "-P", "Result", "mjpegd").stdout, b"success\n")
        self.assertEqual(len(list(Path("/var/lib/mjpegd").glob("cam-*.mkv"))), 1)
