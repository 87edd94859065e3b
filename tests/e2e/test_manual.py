"""Checks the manual's links and configuration files, and runs its tutorial from the page."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import unittest
import urllib.parse
from pathlib import Path

from harness import (BINARY, ROOT, Daemon, Test, encode, eventually, ffmpeg, jpeg_size,
                     needs_ffmpeg, pictures, read_part, y4m)

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        url = urllib.parse.urlsplit(target)
        if not url.scheme:
            yield (page.parent / url.path).resolve() if url.path else page, url.fragment


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Pages(Test):
    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for file, anchor in links(page):
                with self.subTest(page=page.name, link=f"{file.name}#{anchor}"):
                    self.assertTrue(file.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(file))

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(PAGES) - {file for file, _ in links(README)}, {README})

    def test_every_configuration_is_accepted(self):
        for page in PAGES:
            for text in blocks(page, "toml"):
                with self.subTest(page=page.name, text=text):
                    encode(y4m(pictures(1)), "--config", self.file("page.toml", text.encode()))


class Reader(Daemon):
    """Types a page's blocks of commands into one shell, and is a client of the daemon that they
    start. That daemon takes free ports, which replace the page's."""

    def __init__(self, test, commands):
        self.test, self.commands, self.http = test, commands, None
        self.log_path = test.file("mjpegd.log", b"")
        self.output, self.done = test.folder / "output", test.folder / "done"
        (test.folder / "bin").mkdir()
        (test.folder / "bin/mjpegd").symlink_to(Path(BINARY).resolve())
        variables = {"PATH": f"{test.folder}/bin:{os.environ['PATH']}", "no_proxy": "127.0.0.1",
                     "MJPEGD_HTTP": "0", "MJPEGD_TCP": "0", "MJPEGD_BACKEND": "cpu",
                     "MJPEGD_STATE_DIR": str(test.states)}
        self.process = test.start("bash", "-e", stdin=subprocess.PIPE, cwd=test.folder, bufsize=0,
                                  env=os.environ | variables, start_new_session=True)
        test.addCleanup(self.end_background_jobs)

    def end_background_jobs(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def type(self, mark):
        """Runs the next block, which must hold `mark` and succeed, and returns what it printed."""
        block = self.commands.pop(0).replace(":8080", f":{self.http}")
        self.test.assertIn(mark, block)
        self.done.unlink(missing_ok=True)
        self.process.stdin.write(f"{{ {block}}} >output </dev/null; touch done\n".encode())
        eventually(lambda: self.done.exists() or self.process.poll() is not None)
        self.test.assertTrue(self.done.exists(), f"{block}failed: {self.log()}")
        return self.output.read_text()


@needs_ffmpeg
@unittest.skipUnless(shutil.which("curl") and shutil.which("openssl"), "needs curl and openssl")
class Tutorial(Test):
    def test_does_what_it_says(self):
        build, *commands = blocks(ROOT / "docs/tutorial.md", "sh")
        self.assertIn("scripts/build", build)
        reader = Reader(self, commands)

        reader.type("serve")
        reader.http = int(reader.await_log(r"watch at \S+:(\d+)/")[0])
        reader.await_status("demo", live=True)
        reader.type("small.jpg")
        for name, size in ("full.jpg", (1280, 720)), ("small.jpg", (320, 180)):
            self.assertEqual(jpeg_size((self.folder / name).read_bytes()), size)

        reader.type("ffmpeg")
        reader.await_status("door", live=True)
        producer = json.loads(reader.type("streams/door"))["producer"]
        self.assertRegex(producer, r"127\.0\.0\.1:\d+")

        reader.type("mask")
        reader.await_log("reloaded the configuration")
        self.assertEqual(reader.status("door")["output"]["caption"], "Front door")
        hidden = ffmpeg("-i", "-", "-vf", "crop=160:60:420:60", "-pix_fmt", "gray", "-f",
                        "rawvideo", "-", data=reader.snapshot("door"))
        self.assertLess(max(hidden), 8)
        eventually(lambda: all(one["frames_written"] for one in reader.status("door")["outputs"]))
        self.assertRegex(reader.type("ls"), r"(?s)door-[\d-]+\.mkv.*door-[\d-]+\.jpg")

        reader.type("door.token")
        reader.await_log("reloaded the token files")
        self.assertEqual(json.loads(reader.type("snapshot"))["error"], "unauthorized")
        reader.snapshot("demo")

        link = urllib.parse.urlsplit(json.loads(reader.type("share"))["url"])
        viewer = reader.open(f"{link.path}?{link.query}")
        self.assertEqual(jpeg_size(read_part(viewer)[1]), (640, 360))

        reader.type("PRODUCER")
        reader.await_log("left after")
        eventually(lambda: "X-No-Signal" in read_part(viewer)[0])
        event = json.loads(reader.type("events"))["events"][-1]
        self.assertEqual((event["type"], event["producer"]), ("producer_left", producer))

        reader.type("wait")
        self.assertEqual(commands, [])
        for recording in self.folder.glob("recordings/door-*.mkv"):
            ffmpeg("-xerror", "-i", recording, "-f", "null", "-")
