"""Starting, limits and stopping."""

import json
import os
import socket

from harness import (SIZE, Test, eventually, exchange, mjpegd, pictures, read_frame, read_part,
                     y4m)

FRAMES = pictures(3)


class Lifecycle(Test):
    def test_a_port_in_use_is_named(self):
        taken = f"127.0.0.1:{self.serve().http}"
        said = mjpegd("serve", "--http", taken, "--tcp", 0, "--backend", "cpu", status=1).stderr
        self.assertRegex(said, f"can't listen on {taken}.*--http")

    def test_sigterm_finishes_replies_and_closes_streams(self):
        daemon = self.serve()
        producer, reply = daemon.dial(f"MJPEGD/1 name=cam reply=frames size={SIZE}\n")
        viewer = daemon.watch("cam")
        daemon.dial("GET /hea", daemon.http)
        daemon.dial("")
        producer.sendall(b"".join(FRAMES) + FRAMES[0][:100])
        daemon.await_status("cam", frames_in=3)
        daemon.process.terminate()

        reply.readline()
        jpegs = [read_frame(reply)[1] for _ in FRAMES]
        self.assertRegex(reply.read(), rb"^ERROR code=unavailable the server is stopping.*\n$")
        reply.close()
        producer.close()
        parts = iter(lambda: read_part(viewer), None)
        shown = [jpeg for headers, jpeg in parts if "X-No-Signal" not in headers]
        self.assertEqual(shown[-1], jpegs[-1])
        daemon.wait()

    def test_sigterm_does_not_wait_for_ever_for_a_peer_or_a_source(self):
        os.mkfifo(self.folder / "silent")
        daemon = self.serve("--source", f"pipe={self.folder}/silent", "--quality", 100)
        producer, _ = daemon.dial("MJPEGD/1 name=cam size=1920x1080\n")
        daemon.watch("cam")
        producer.sendall(pictures(1, 1920, 1080)[0])
        daemon.await_status("cam", frames_encoded=1)
        daemon.stop()
        self.assertIn("a source does not stop", daemon.log())

    def test_idle_peers_are_dropped(self):
        daemon = self.serve("--idle-timeout", 1, "--quality", 100)
        _, reply = daemon.dial("MJPEGD/1 reply=mjpeg\n")
        daemon.open("/streams/cam?size=640x480", "POST", pictures(1, 640, 480)[0])
        daemon.open("/streams/cam/stream.mjpg")
        daemon.await_status("cam", frames_encoded=1)
        self.assertRegex(reply.read(), rb"^ERROR code=io nothing came for 1 s")
        daemon.await_status("cam", viewers=0)

    def test_connections_over_the_limit_are_told_so(self):
        daemon = self.serve("--max-connections", 1)
        first, reader = daemon.dial("MJPEGD/1 reply=frames\n")
        reader.readline()
        response = daemon.open("/streams")
        self.assertEqual(response.status, 503)
        self.assertIn("--max-connections", json.load(response)["message"])
        self.assertRegex(exchange(daemon.tcp, b"MJPEGD/1\n"), rb"^ERROR code=unavailable")
        self.assertEqual(exchange(daemon.tcp, y4m(FRAMES)), b"")
        reader.close()
        first.close()
        eventually(lambda: daemon.open("/streams").status == 200)

    def test_a_producer_that_comes_straight_back_loses_nothing(self):
        daemon = self.serve()
        with socket.create_connection(("127.0.0.1", daemon.tcp)) as first:
            first.sendall(y4m(FRAMES))
            daemon.await_status("default", frames_in=3)
            daemon.dial("")[0].sendall(y4m(FRAMES))
            daemon.status("default")  # By now the second has found the name taken.
        daemon.await_status("default", frames_in=6)

    def test_a_refused_producer_changes_nothing(self):
        daemon = self.serve()
        daemon.open("/streams/cam?quality=90", "POST", y4m(FRAMES))
        self.assertEqual(daemon.open("/streams/cam?quality=1", "POST", b"junk").status, 400)
        self.assertEqual(daemon.status("cam")["output"]["quality"], 90)

    def test_streams_over_the_limit_are_told_so(self):
        daemon = self.serve("--max-streams", 1, "--demo")
        response = daemon.open("/streams/more", "POST", y4m(FRAMES))
        self.assertEqual(response.status, 503)
        self.assertIn("--max-streams", json.load(response)["message"])
