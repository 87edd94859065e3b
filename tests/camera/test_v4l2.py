"""Capturing from the kernel's virtual cameras."""

import json
import shlex

import vivid
from harness import Test, eventually, jpeg_size, mjpegd, read_part, stall
from nodes import await_card, part_where
from quadrants import GRID, decode
from vivid import MULTI, SINGLE, control

SMALL = ("--size", "320x180", "--rate", 10)
BARS = ((191, 191, 191), (191, 191, 0), (0, 191, 191), (0, 191, 0), (191, 0, 191), (191, 0, 0),
        (0, 0, 191), (0, 0, 0))


def next_picture(viewer):
    return part_where(viewer, lambda headers, _: "X-No-Signal" not in headers)[1]


@vivid.in_guest
class Cameras(Test):
    def setUp(self):
        super().setUp()
        vivid.load()
        self.addCleanup(vivid.unload)

    def serve_camera(self, *options):
        daemon = self.serve("--source", f"cam={SINGLE}", *options)
        daemon.await_status("cam", live=True)
        return daemon

    def assert_bars(self, jpegs):
        for name, picture in zip(jpegs, decode(list(jpegs.values()))):
            seen = picture[GRID * 3 // 4][GRID // 16::GRID // 8]
            errors = [abs(a - b) for pair in zip(seen, BARS) for a, b in zip(*pair)]
            self.assertLessEqual(max(errors), 8, (name, seen))

    def test_each_layout_has_the_right_colours_on_both_kinds_of_device(self):
        jpegs = {}
        for device in (SINGLE, MULTI):
            control("--set-ctrl", "osd_text_mode=2", device=device)
            for pixels in ("yuyv", "nv12", "yv12", "nv16", "nv24", "rgb24", "bgra", "argb",
                           "rgb565le", "rgb565be", "bayer_grbg8"):
                done = mjpegd("encode", device, "-", "--frames", 1, "--format", pixels, *SMALL)
                self.assertIn(f"format={pixels}", done.stderr)
                jpegs[device, pixels] = done.stdout
        self.assert_bars(jpegs)

    def test_range_and_matrix_come_from_the_driver(self):
        jpegs = {}
        for controls in ("quantization=0", "quantization=1", "y_cbcr_encoding=2"):
            control("--set-ctrl", controls)
            jpegs[controls] = mjpegd("encode", SINGLE, "-", "--frames", 1, "--size",
                                     "1280x720").stdout
        self.assert_bars(jpegs)

    def test_the_status_has_what_was_granted_and_a_shortfall_is_warned_of(self):
        daemon = self.serve_camera("--size", "1900x1000", "--rate", 240)
        granted = daemon.status("cam")["input"]
        self.assertEqual(granted["size"], "1920x1080")
        self.assertIn(f"{granted['rate']}.000", control("--get-parm"))
        self.assertIn("can't give size=1900x1000 rate=240", daemon.log())

    def test_cameras_prints_a_command_that_works(self):
        listing = mjpegd("cameras").stdout.decode()
        for words in (SINGLE, MULTI, "1280x720 at", "yuyv", "brightness = 128: 0 to 255"):
            self.assertIn(words, listing)
        command = next(line for line in listing.splitlines() if "mjpegd serve" in line)
        self.serve(*shlex.split(command)[2:]).await_status("cam", live=True)

    def test_controls_are_set_checked_and_restored_after_an_unplugging(self):
        daemon = self.serve_camera(*SMALL, "--control", "cam.contrast=99", "--control", "cam.hew=1")
        self.assertIn("did you mean hue?", daemon.log())
        path = "/streams/cam/controls"
        changed = json.loads(daemon.fetch(path, "PATCH", '{"brightness": 77}'))["brightness"]
        self.assertEqual((changed["value"], changed["min"], changed["max"]), (77, 0, 255))
        self.assertEqual(daemon.refusal(path, "PATCH", '{"brightness": 1, "contrast": 999}'),
                         (400, "bad_option"))

        viewer = daemon.watch("cam")
        next_picture(viewer)
        vivid.unplug()
        await_card(viewer)
        self.assertIn("plug the camera in", daemon.status("cam")["error"])
        self.assertEqual(daemon.refusal(path), (503, "unavailable"))
        vivid.plug_in()
        next_picture(viewer)
        self.assertEqual(control("--get-ctrl", "brightness,contrast").split(),
                         ["brightness:", "77", "contrast:", "99"])

    def test_it_goes_on_after_each_injected_error(self):
        daemon = self.serve_camera(*SMALL)

        def await_frames():
            before = daemon.status("cam")["frames_in"]
            eventually(lambda: daemon.status("cam")["frames_in"] > before + 3)
            daemon.await_status("cam", live=True, error=None)

        control("--set-ctrl", "inject_v4l2_buf_flag_error=1")
        daemon.await_status("cam", frames_dropped=1)
        for fault, words in (("vidioc_qbuf", "can't read"), ("vidioc_streamon", "can't start"),
                             ("vidioc_reqbufs", "can't get buffers")):
            control("--set-ctrl", f"inject_{fault}_error=1")
            if fault != "vidioc_qbuf":
                control("--set-ctrl", "inject_fatal_streaming_error=1")
            daemon.await_log(words)
            await_frames()
        control("--set-ctrl", "percentage_of_dropped_buffers=100")
        daemon.await_log("gave no picture")
        control("--set-ctrl", "percentage_of_dropped_buffers=0")
        await_frames()

    def test_a_stalled_viewer_holds_no_buffer(self):
        daemon = self.serve_camera(*SMALL, "--quality", 100)
        stall(self, daemon, "/streams/cam/stream.mjpg")
        viewer = daemon.watch("cam")
        eventually(lambda: int(read_part(viewer)[0]["X-Sequence"]) > 50)
        self.assertNotIn("retrying", daemon.log())

    def test_a_capture_card_follows_its_signal(self):
        def signal(*controls):
            for one in controls:
                control("--set-ctrl", one)

        timings = {line.split()[1]: line.split()[0].strip(":")
                   for line in control("--list-ctrls-menus").splitlines() if "x480p59" in line}
        control("--set-input", 1)
        signal("dv_timings_signal_mode=4", f"dv_timings={timings['640x480p59']}")
        daemon = self.serve_camera("--fps", 2)
        viewer = daemon.watch("cam")
        self.assertEqual(jpeg_size(next_picture(viewer)), (640, 480))
        signal(f"dv_timings={timings['720x480p59']}")
        eventually(lambda: jpeg_size(next_picture(viewer)) == (720, 480))
        signal("dv_timings_signal_mode=1")
        await_card(viewer)
        self.assertIn("no signal", daemon.status("cam")["error"])
        signal("dv_timings_signal_mode=4")
        self.assertEqual(jpeg_size(next_picture(viewer)), (720, 480))
