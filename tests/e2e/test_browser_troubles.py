"""What the dashboard says of a stream that is live, but is not recorded or has no picture."""

import socket

from browsers import IS_UNCOVERED, WHITE, Page, Producer, block
from harness import eventually, pictures

NAMES = [f"cam{number}" for number in range(1, 9)]


class Troubles(Page):
    def test_a_recording_that_fails_is_told_at_the_top_until_it_works_again(self):
        folder = self.folder / "a-long-name-for-the-folder-of-the-last-camera"
        daemon = self.serve(*(self.source(name, [WHITE]) for name in NAMES),
                            f"--output=cam8={folder}/cam8.mkv")
        self.visit_in_frame(daemon, "/", 360, 640)
        self.await_texts(".tile .name", NAMES)
        self.assertEqual(self.texts("#alarms, #troubles"), [])
        block(folder)

        self.await_texts("#alarms", ["1 not recording"])
        self.await_text("#troubles", "Not recording: not a directory")
        [output] = daemon.status("cam8")["outputs"]
        since = self.clock_time(output["failing_since"])
        self.assertEqual(self.texts("#troubles li"),
                         [f"Not recording: not a directory (cam8), since {since}"])
        self.assertEqual(self.call("() => document.title"), "(1 not recording) mjpegd")
        self.assertEqual(self.texts(".tile .name")[0], "cam8")
        self.assertEqual(self.texts(".troubled :is(.state, .troubles b, .onset)"),
                         ["not recording", "Not recording: not a directory", f"Since {since}"])
        self.assertTrue(self.call(IS_UNCOVERED, "#troubles li"))
        self.assertEqual(self.each("html", "it.scrollWidth"), [360])

        self.find("#troubles a").click()
        self.await_text("#detail .whole", str(folder))
        self.await_white("#detail mjpegd-video")
        self.find("#detail .close").click()
        folder.unlink()
        self.await_texts(".tile .name", NAMES)
        self.assertEqual(self.texts("#alarms, #troubles, .troubled"), [])
        self.assertEqual(self.call("() => document.title"), "mjpegd")

    def test_one_cause_takes_one_line_and_a_push_is_not_called_a_recording(self):
        with socket.socket() as receiver:
            receiver.bind(("127.0.0.1", 0))  # It does not listen, so it refuses.
            daemon = self.serve(
                *(self.source(name, [WHITE]) for name in "abcd"),
                "--output=d=rtsp://127.0.0.1:%d/d" % receiver.getsockname()[1],
                *(f"--output={name}={self.folder}/out/{name}.mkv" for name in "bc"))
            block(self.folder / "out")
            Producer(daemon, "e").kill()
            self.visit(daemon.url("/"))
            self.await_texts("#alarms span", ["1 down", "2 not recording", "1 not sending"])
            self.await_text("#troubles li", "(b and 1 more)")
            self.await_text("#troubles li", "Not sending: connection refused (d)")
            self.assertEqual(self.texts(".tile .name"), list("ebcda"))

    def test_a_stream_with_no_picture_is_told_though_nobody_watches_it(self):
        daemon = self.serve(*(self.source(name, [WHITE]) for name in NAMES))
        first = Producer(daemon, "yard")
        daemon.await_status("yard", live=True)
        daemon.fetch("/streams/yard", "PATCH", '{"crop": "48x48+0+0"}')
        # While another stream is open, no tile plays.
        self.visit(daemon.url("/#cam1"))
        self.await_texts(".total-live", ["9/9"])
        first.kill()
        Producer(daemon, "yard", pictures(1, 16, 16), "size=16x16")

        self.await_texts("#alarms, .total-live", ["1 with no picture", "8/9"])
        self.assertRegex(self.texts("#troubles li")[0], r"^No picture: .*crop.* \(yard\), since ")
        self.assertEqual(self.browser.title, "(1 with no picture) cam1 · mjpegd")
        self.assertEqual(self.texts(".tile :is(.name, .state)")[:2], ["yard", "no picture"])
        daemon.fetch("/streams/yard", "PATCH", '{"crop": null}')
        self.await_texts("#alarms, #troubles, .total-live", ["9/9"])
        eventually(lambda: self.texts(".tile .name")[-1] == "yard")
