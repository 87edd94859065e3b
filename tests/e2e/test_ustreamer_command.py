"""`mjpegd ustreamer`, started as crowsnest and kvmd start ustreamer. A file is the camera."""

import base64
import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import stat
import unittest
from pathlib import Path

from harness import (BINARY, PATIENCE, ROOT, SIZE, Test, eventually, jpeg_size, mjpegd, pictures,
                     run, y4m)

KVMD = """--persistent --dv-timings --format=rgb24 --format-swap-rgb --buffers=8 --encoder=cpu
    --workers=3 --quality=65 --desired-fps=0 --drop-same-frames=30 --unix-rm --unix-mode=0666
    --process-name-prefix=kvmd/streamer --no-log-colors --slowdown --v4p --h264-boost
    --jpeg-sink=kvmd::ustreamer::jpeg --jpeg-sink-mode=0660 --h264-sink=kvmd::ustreamer::h264
    --h264-sink-mode=0660 --h264-bitrate=5000 --h264-gop=30""".split()
CROWSNEST = f"""--host 127.0.0.1 -p 0 --device-timeout=2 -r {SIZE} -f 15 --encoder=HW
    --allow-origin=* --static /nowhere""".split()
VIDEO = y4m(pictures(2))


def login(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Ustreamer(Test):
    def setUp(self):
        super().setUp()
        self.link = self.folder / "ustreamer"
        self.link.symlink_to(Path(BINARY).resolve())
        self.camera = self.file("camera.y4m", VIDEO)
        self.socket = self.folder / "socket"

    def launch(self, *flags, parent=(), **variables):
        self.log_path = self.folder / "log"
        with self.log_path.open("wb") as log:
            process = self.start(*parent, self.link, "-d", self.camera, *flags, stderr=log,
                                 env=os.environ | variables)
        eventually(lambda: process.poll() is not None or "watch at" in self.log_path.read_text())
        self.assertIsNone(process.poll(), self.log_path.read_text())
        return process

    def ask(self, path, method="GET", body=None, **headers):
        port = re.search(r"watch at http://\S+?:(\d+)/", self.log_path.read_text())
        connection = http.client.HTTPConnection("127.0.0.1", port and int(port[1]), PATIENCE)
        with contextlib.closing(connection):
            if not port:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.connect(str(self.socket))
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer

    def state(self, **headers):
        def probe():
            state = json.loads(self.ask("/state", **headers).body).get("result")
            return state and state["source"]["online"] and state

        return eventually(probe)

    def assert_may_only_watch(self, **headers):
        self.state(**headers)
        self.assertEqual(jpeg_size(self.ask("/?action=snapshot", **headers).body), (64, 48))
        for method, path, body in [("PUT", "/streams/new", VIDEO), ("POST", "/encode", VIDEO),
                                   ("PATCH", "/streams/default", "{}"),
                                   ("DELETE", "/streams/default", None)]:
            self.assertIn(self.ask(path, method, body, **headers).status, (401, 403), path)

    def test_kvmds_flags_on_a_system_with_no_home(self):
        process = self.launch(*KVMD, f"--unix={self.socket}", HOME="", XDG_STATE_HOME="")
        self.assertEqual(stat.filemode(self.socket.stat().st_mode), "srw-rw-rw-")
        # Its nginx passes on the visitor's host name, and the login that is meant for kvmd.
        self.assert_may_only_watch(Host="kvm.example.org", **login("admin", "admin"))
        self.assert_may_only_watch(Host="kvm.example.org")
        state = self.state()
        self.assertEqual((state["encoder"]["quality"], state["source"]["desired_fps"]), (65, 0))
        self.assertEqual(
            sorted(re.findall(r"--(\S+) has no effect", self.log_path.read_text())),
            sorted("""buffers encoder process-name-prefix v4p h264-boost jpeg-sink jpeg-sink-mode
                      h264-sink h264-sink-mode h264-bitrate h264-gop no-log-colors""".split()))
        process.terminate()
        self.assertEqual((process.wait(PATIENCE), self.socket.exists()), (0, False))

    def test_crowsnests_flags_for_two_cameras(self):
        for _ in range(2):
            self.launch(*CROWSNEST)
            self.assertNotIn("publish to", self.log_path.read_text())
            for host in "mjpgstreamer1", "printer.example.org":
                self.assert_may_only_watch(Host=host)
        self.assertEqual(self.state()["source"]["desired_fps"], 15)
        answer = self.ask("/snapshot", Origin="http://mainsail.example.org")
        self.assertEqual(answer.headers["Access-Control-Allow-Origin"], "*")

    def test_mainsails_recipe_replaces_the_files_that_crowsnest_starts(self):
        # Building ustreamer leaves the program in src, and a link to it above that.
        built = self.folder / "crowsnest/bin/ustreamer"
        (built / "src").mkdir(parents=True)
        (built / "src/ustreamer.bin").touch()
        (built / "ustreamer").symlink_to("src/ustreamer.bin")
        lines = re.findall(r"(?m)^.* ~/crowsnest/.*", (ROOT / "docs/recipes.md").read_text())
        script = "\n".join(lines).replace("/usr/bin/mjpegd", str(self.link))
        run("env", f"HOME={self.folder}", "sh", "-ec", script)
        for name in "ustreamer", "src/ustreamer.bin":
            self.assertIn(b"Usage: mjpegd ustreamer", run(built / name, "--help").stdout)

    def test_a_port_that_is_closed_to_other_sites_pages_stays_so(self):
        self.launch("-p0", "-f5")
        self.assert_may_only_watch()
        self.assertEqual(self.ask("/snapshot", Host="evil.example.org").status, 403)

    def test_a_password_guards_every_picture(self):
        for password in "-s_e:same", "off":
            self.launch(*CROWSNEST, "--user", "ann", "--passwd", password)
            self.assert_may_only_watch(Host="cam.example.org", **login("ann", password))
            for path in "/snapshot", "/stream", "/state", "/streams/default/snapshot.jpg":
                self.assertEqual(self.ask(path, Host="cam.example.org").status, 401)
            self.assertEqual(self.ask("/snapshot", **login("ann", "")).status, 401)

    def test_what_could_leave_the_picture_unguarded_does_not_start(self):
        for flags, cure in [(["--user=ann"], "--passwd"),
                            (["--user=ann", "--passwd=", "-n"], "--passwd"),
                            (["--user=ann", "--passwd=open sesame"], "without spaces"),
                            (["--paswd=sesame"], "did you mean --passwd?"),
                            (["--user=ann", "sesame"], "a word too many"),
                            (["--passwd"], "has no value"), (["--systemd"], "--port or --unix"),
                            (["--unix-mode=999"], "such as 660"), (["-q", "0"], "--quality: "),
                            (["--persistent=1"], "takes no value"), (["-X"], "-X")]:
            errors = mjpegd("ustreamer", "-p0", "-d", self.camera, *flags, status=2).stderr
            self.assertIn(cure, errors)
            self.assertNotIn("sesame", errors)
        refused = run("env", "MJPEGD_ANYONE=view", self.link, "-p0", "--passwd=x", status=2)
        self.assertIn("contradict", refused.stderr)

    def test_the_daemons_own_configuration_lies_beneath_the_flags(self):
        file = self.file("mjpegd.toml", b'view_token = "see"\nquality = 20\nwidth = 32')
        self.launch("-p0", "-f5", "--qual=50", MJPEGD_CONFIG=str(file), MJPEGD_PUBLISH_TOKEN="give")
        state = self.state(**login("", "see"))
        self.assertEqual((state["encoder"]["quality"], state["source"]["resolution"]["width"]),
                         (50, 32))
        self.assertEqual(self.ask("/snapshot").status, 401)
        self.assertEqual(self.ask("/encode?token=give", "POST", VIDEO).status, 200)

    def test_it_tells_its_parent_of_the_picture_and_ends_with_it(self):
        told, child = self.folder / "told", self.folder / "child"
        script = f'trap "touch {told}" USR2; "$@" & echo $! >{child}; wait; wait'
        parent = self.launch(f"--unix={self.socket}", "-f5", "--notify-parent",
                             "--exit-on-parent-death", parent=("sh", "-c", script, "sh"))
        try:
            eventually(told.exists)
            parent.kill()
            eventually(lambda: not self.socket.exists())
        except AssertionError:
            os.kill(int(child.read_text()), signal.SIGKILL)
            raise

    def test_the_version_and_the_features_are_as_kvmd_reads_them(self):
        self.assertEqual(run(self.link, "-v").stdout, mjpegd("--version").stdout)
        self.assertRegex(run(self.link, "--features").stdout, rb"\A([+-] \w+\n)+\Z")
        for text in (run(self.link, "--help"), mjpegd("generate", "bash")):
            self.assertIn(b"--desired-fps", text.stdout)

    @unittest.skipUnless(shutil.which("ustreamer"), "ustreamer is not installed")
    def test_every_flag_of_the_real_one_is_known(self):
        flags = re.findall(r"(?m)^ {4}(?:(-\w)\|)?(--[\w-]+)( <)?",
                           run("ustreamer", "--help").stdout.decode())
        self.assertGreater(len(flags), 40)
        words = [word for short, long, value in flags for flag in (short, long) if flag
                 for word in ([flag, "1"] if value else [flag])]
        self.assertIn(b"Examples:", run(self.link, *words).stdout)
