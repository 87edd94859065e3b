"""SIGHUP, which applies the file's streams and outputs, and `serve --check`."""

import re
import socket

from configured import ConfiguredTest, await_event
from harness import (SIZE, eventually, exchange, ffmpeg, jpeg_size, mjpegd, needs_ffmpeg, pictures,
                     read_part, split_jpegs, unstamped, y4m)
from nodes import FRAMES, Camera, Client, await_picture, free_ports, jpegs, part_where


class ReloadTest(ConfiguredTest):
    def source(self, name, frames=FRAMES):
        clip = self.file(f"{name}.y4m", y4m(frames))
        return f'source = "{clip}"\n'


class Streams(ReloadTest):
    def test_streams_come_and_go_and_the_others_stay_open(self):
        kept = f"[streams.kept]\n{self.source('a')}"
        daemon = self.configured(f"{kept}[streams.gone]\n{self.source('b')}")
        staying, leaving = daemon.watch("kept"), daemon.watch("gone")
        self.reload(daemon, f"{kept}[streams.new]\n{self.source('c')}width = 32\n")
        while read_part(leaving):
            pass
        self.assertEqual(daemon.status("gone"), {})
        self.assertEqual(jpeg_size(daemon.snapshot("new")), (32, 24))
        now = daemon.status("kept")["frames_in"]
        part_where(staying, lambda headers, _: int(headers["X-Sequence"]) > now)
        self.assertEqual(daemon.log().count("stream kept: from"), 1)
        for kind in "producer_left", "stream_removed":
            await_event(daemon, type=kind, stream="gone", message="it has left the configuration")

    def test_output_keys_change_live_and_beat_only_the_same_patch(self):
        source = f"[streams.cam]\n{self.source('a', FRAMES[:1])}"
        daemon = self.configured(f"{source}quality = 50\n")
        viewer = daemon.watch("cam")
        daemon.fetch("/streams/cam", "PATCH", b'{"quality": 60, "flip": "h"}')
        self.reload(daemon, f"restart = 2\n{source}quality = 30\n")
        await_picture(viewer, jpegs("--quality=30", "--flip=h", "--restart=2")[0])
        self.assertEqual(daemon.log().count("stream cam: from"), 1)

    def test_a_producers_own_keys_still_beat_the_file(self):
        daemon = self.configured("")
        Camera(Client(self, daemon.http, daemon.tcp), "cam", words="quality=40")
        viewer = daemon.watch("cam")
        self.reload(daemon, "[streams.cam]\nquality = 90\nwidth = 32\n")
        await_picture(viewer, jpegs("--quality=40", "--width=32")[0])
        self.reload(daemon, "")
        await_picture(viewer, jpegs("--quality=40")[0])

    def test_viewers_stay_when_the_source_changes(self):
        daemon = self.configured(f"[streams.cam]\n{self.source('a', FRAMES[:1])}")
        viewer = daemon.watch("cam")
        await_picture(viewer, jpegs()[0])
        self.reload(daemon, f"[streams.cam]\n{self.source('b', FRAMES[1:2])}")
        await_picture(viewer, jpegs()[1])

    def test_a_source_takes_its_name_from_a_producer_and_stays_deleted_until_it_changes(self):
        daemon = self.configured("")
        producer, reply = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        producer.sendall(FRAMES[0])
        daemon.await_status("cam", live=True)
        text = f"[streams.cam]\n{self.source('a', FRAMES[1:2])}"
        self.reload(daemon, text)
        self.assertIn(b"a source of its own", reply.readline())
        daemon.ask("/streams/cam", "DELETE")
        self.reload(daemon, text)
        self.assertEqual(daemon.status("cam"), {})
        self.reload(daemon, f"[streams.cam]\n{self.source('b', FRAMES[2:3])}")
        daemon.await_status("cam", live=True)
        self.assertEqual(daemon.snapshot("cam"), jpegs()[2])

    def test_a_port_moves_to_another_stream_and_stays_if_the_move_fails(self):
        [port] = free_ports(1)
        daemon = self.configured(f"[streams.a]\nlisten = {port}\n")
        self.reload(daemon, f"[streams.b]\nlisten = {port}\n")
        self.assertRegex(self.reload(daemon, f"[streams.c]\nlisten = {daemon.http}\n"),
                         r"mjpegd.toml:2: stream c: can't listen")
        exchange(port, y4m(FRAMES[:1]))
        self.assertEqual(daemon.snapshot("b"), jpegs()[0])
        self.assertEqual((daemon.status("a"), daemon.status("c")), ({}, {}))
        self.reload(daemon, "")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", port))

    def test_what_takes_a_restart_is_named(self):
        daemon = self.configured("max_streams = 5\nqueue = 3\n")
        self.reload(daemon, "max_streams = 6\nqueue = 3\nquality = 5\n")
        self.assertEqual(re.findall(r"(\w+) has changed, and that takes a restart", daemon.log()),
                         ["max_streams"])


FAULTS = [
    ("[streams.b]\nqualty = 3\n", ":2: unknown key 'qualty'"),
    ("[streams.b]\nquality 3\n", ":2: this is not TOML"),
    ('[streams.b]\noutput = [\n"a.mkv",\n"a.txt",\n"b.mkv"]\n', ":4: stream b: can't write"),
    ('[streams.b]\noutput = "a.mkv#fps=x"\n', ":2: fps can't be"),
    ('[streams.b]\nlisten = 0\nsource = "a"\n', ":2: stream b: it has a source and a port"),
    ("[streams.b]\nlossless = true\n", ":2: stream b: "),
    ("[streams.b.controls]\nbrightness = 1\n", ":2: stream b: it has controls and no V4L2"),
    ("[streams.b]\nview_token = false\n", ":2: view_token takes a string"),
    ('[streams.b]\nview_token_file = "/nonexistent"\nquality = 5\n', ":2: stream b: can't read /"),
    ("[streams.b]\nlisten = 9\n[streams.d]\nlisten = 9\n", ":4: stream d: 127.0.0.1:9 is given"),
]


class Faults(ReloadTest):
    def test_a_faulty_file_changes_nothing(self):
        daemon = self.configured(f"[streams.a]\n{self.source('a')}")
        for text, message in FAULTS:
            self.assertIn(message, self.reload(daemon, f"{text}[streams.c]\n{self.source('c')}"))
        self.assertEqual((daemon.status("b"), daemon.status("c")), ({}, {}))
        daemon.await_status("a", live=True)
        self.assertEqual(daemon.log().count("stream a: from"), 1)
        await_event(daemon, type="reload_failed", stream=None)

    def test_check_names_the_same_faults_and_opens_nothing(self):
        for text, message in FAULTS:
            status = 1 if re.search("controls|_file|= 9", text) else 2
            self.assertIn(message, mjpegd("serve", "--check", "--config",
                                          self.file("c.toml", text.encode()), status=status).stderr)
        daemon = self.serve()
        done = mjpegd("serve", "--check", "--http", daemon.http, "--source=a=/nonexistent",
                      f"--output=a={self.folder}/new/a.mkv")
        self.assertIn("sound", done.stderr)
        self.assertFalse((self.folder / "new").exists())


@needs_ffmpeg
class Outputs(ReloadTest):
    def recorded(self, name):
        return [split_jpegs(unstamped(ffmpeg("-i", file, "-c", "copy", "-f", "mjpeg", "-")))
                for file in sorted(self.folder.glob(f"{name}-*.mkv"))]

    def test_one_that_stays_loses_nothing_and_one_that_changes_completes_its_file(self):
        def outputs(*names):
            return "[streams.cam]\noutput = %r\n" % [f"{self.folder}/{name}" for name in names]

        def send(frames, *counts):
            producer.sendall(b"".join(frames))
            eventually(lambda: [one["frames_written"] for one in daemon.status("cam")["outputs"]]
                       == list(counts))

        daemon = self.configured(outputs("kept.mkv", "gone.mkv", "changed.mkv"), "--queue", 100)
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        frames = pictures(4)
        send(frames[:2], 2, 2, 2)
        self.reload(daemon, outputs("kept.mkv", "changed.mkv#width=32"))
        send(frames[2:], 4, 2)
        daemon.stop()
        self.assertEqual(self.recorded("kept"), [jpegs()])
        self.assertEqual(self.recorded("gone"), [jpegs()[:2]])
        self.assertEqual(self.recorded("changed"), [jpegs()[:2], jpegs("--width=32")[2:]])
