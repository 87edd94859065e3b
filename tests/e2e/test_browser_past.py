"""The dashboard's timeline, its metadata and its mask, and replays in the element."""

import json
import time

from browsers import IS_UNCOVERED, READ_PIXEL, WHITE, Keys, Page, Producer, flat
from harness import SIZE, eventually, needs_ffmpeg, run
from test_mask import grey_jpeg, tagged

VIDEO = "#detail mjpegd-video"
LARGE = 1767225600040512345  # No double holds it.


class Phone:
    def use_phone(self):
        """Firefox has no window as small as a phone's, so it keeps its own."""
        if self.in_chromium:
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True})
            self.addCleanup(self.browser.execute_cdp_cmd,
                            "Emulation.clearDeviceMetricsOverride", {})


@needs_ffmpeg
class Timeline(Phone, Page):
    def record(self, *options):
        """Frames 0 to 3, a gap, and frames 4 to 7. Each has a grey and metadata of its own."""
        arguments = f"--output=cam={self.folder}/cam.mkv", "--admin-token=boss", *options
        self.times = []
        for numbers in (range(4), range(4, 8)):
            daemon = self.serve(*arguments)
            producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} range=full markers=on\n")
            for count, number in enumerate(numbers, 1):
                producer.sendall(b'FRAME XMETA={"n": %d}\n' % number + flat(32 * number))
                daemon.await_status("cam", frames_in=count)
                snapshot = daemon.ask("/streams/cam/snapshot.jpg")
                self.times.append(float(snapshot.headers["X-Timestamp"]))
                time.sleep(0.1)
            daemon.stop()
            time.sleep(0 if numbers.start else 4)
        return self.serve(*arguments)

    def use_zone(self, zone):
        command = "Emulation.setTimezoneOverride"
        self.browser.execute_cdp_cmd(command, {"timezoneId": zone})
        self.addCleanup(self.browser.execute_cdp_cmd, command, {"timezoneId": ""})

    def await_frame(self, number, state="recorded"):
        self.await_texts("#detail header .state, .metadata pre", [state, '{"n": %d}' % number])
        self.assertAlmostEqual(self.call(READ_PIXEL, VIDEO), 32 * number, delta=2)

    def bars(self, kind):
        return self.each(f".track .{kind}", "it.getAttribute('d') || ''")[0].count("M")

    def share(self, moment):
        [(start, end)] = self.each(".track", "[+it.ariaValueMin, +it.ariaValueMax]")
        return (moment - start) / (end - start), 0.3

    def test_one_goes_back_by_keyboard_and_by_finger(self):
        daemon = self.record()
        self.use_phone()
        self.visit(daemon.url("/#cam"))
        self.find(".barred button").send_keys(Keys.ENTER)
        self.give_token("boss")
        eventually(lambda: self.focused(".track"))
        self.await_equal(lambda: self.bars("recorded"), 2)

        self.press(Keys.HOME)
        self.await_frame(0)
        self.find(".mark-start").send_keys(Keys.ENTER)
        self.find(".track").send_keys(Keys.RIGHT * 4)
        self.await_frame(4)
        self.press(Keys.LEFT)
        self.await_frame(3)
        self.press(Keys.RIGHT, Keys.RIGHT)
        self.await_frame(5)
        self.find(".mark-end").send_keys(Keys.ENTER)
        self.press(Keys.TAB, Keys.ENTER)
        self.await_text(".stretch", "Saved cam-")
        [clip] = eventually(lambda: [f for f in self.downloads.glob("*.mkv") if f.stat().st_size])
        packets = run("ffprobe", "-show_packets", clip).stdout
        self.assertEqual(packets.count(b"[PACKET]"), 6)

        self.find(".track").send_keys(Keys.SPACE)
        self.await_frame(7)
        self.assertEqual(self.texts(".play"), ["Play"])

        self.drag(".track", self.share(self.times[7]), self.share(self.times[0] - 20), kind="touch")
        self.await_texts("#detail header .state", ["no frame"])
        self.drag(".track", self.share(self.times[0] - 20), self.share(self.times[0] - 0.7),
                  kind="touch")
        self.await_frame(0)
        for part in (VIDEO, ".track"):
            self.assertTrue(self.call(IS_UNCOVERED, part))
        self.assertEqual(self.each("#detail", "it.scrollWidth - it.clientWidth"), [0])

        Producer(daemon, "cam")
        self.find(".track").send_keys(Keys.END)
        self.await_texts("#detail header .state, .metadata pre", ["live", "None"])
        self.await_white(VIDEO)

    def test_a_time_is_typed_in_the_browsers_zone_and_the_element_ends_a_replay(self):
        daemon = self.record()
        if self.in_chromium:
            self.use_zone("Asia/Kathmandu")
        self.visit(daemon.url("/#token=boss"))
        self.await_texts("#role", ["Signed in as admin"])
        self.find(".tile a").click()
        eventually(lambda: self.bars("recorded"))
        self.call("""(field, time) => {
            field.value = new Date(1000 * time).toLocaleString('sv').replace(' ', 'T');
            field.dispatchEvent(new Event('change'));
        }""", self.find(".typed"), int(self.times[4]))
        self.await_frame(4)

        self.call("""(src) => {
            window.video = Object.assign(document.createElement('mjpegd-video'), {src});
            window.seen = [];
            video.addEventListener('frame', ({detail}) => seen.push(detail.meta.n));
            video.addEventListener('statechange', () => seen.push(video.old || video.state));
            document.body.append(video);
        }""", f"/streams/cam?token=boss&from={self.times[2]:.6f}&to={self.times[5]:.6f}&speed=4")
        self.await_equal(lambda: self.call("() => seen"),
                         ["connecting", 2, "playing", 3, 4, 5, "ended"])

    def test_a_live_picture_does_not_pass_for_a_recorded_one(self):
        daemon = self.serve(f"--output=cam={self.folder}/cam.mkv#when=trigger")
        Producer(daemon, "cam")
        self.visit(daemon.url("/#cam"))
        self.await_white(VIDEO)
        self.find(".track").send_keys(Keys.LEFT)
        self.await_texts("#detail header .state, .timeline .doubt",
                         ["no frame", "Nothing was recorded before this time."])

    def test_a_time_in_the_repeated_hour_stays_on_its_side(self):
        if not self.in_chromium:
            self.skipTest("only Chromium's time zone can be set")
        self.use_zone("Europe/Berlin")
        self.visit(self.serve().url("/"))
        change = 1792890000  # 25 October 2026, when 03:00 becomes 02:00.
        self.call("""(change) => {
            import('/assets/words.js').then(({fromLocalIso}) => window.times = [
                ['02:30', -60], ['02:30', 60], ['01:30', 60], ['03:30', -60],
            ].map(([clock, near]) => fromLocalIso(`2026-10-25T${clock}`, change + near) - change));
        }""", change)
        self.await_equal(lambda: self.call("() => window.times"), [-1800, 1800, -5400, 5400])

    def test_movement_is_marked_and_told(self):
        daemon = self.serve(f"--output=cam={self.folder}/cam.mkv#when=motion&before=1&after=1")
        producer = Producer(daemon, "cam", [WHITE, flat(16)])
        self.visit(daemon.url("/#cam"))
        self.await_text(".history", "Movement began")
        eventually(lambda: self.bars("moved"))
        producer.kill()
        self.await_text(".history", "Movement ended")


class Picture(Phone, Page):
    def test_metadata_is_shown_as_text(self):
        daemon = self.serve()
        meta = '{"ns": %d, "who": "<i>Zoë</i>"}' % LARGE
        Producer(daemon, "cam", [b"FRAME XMETA=%s\n" % meta.encode() + WHITE],
                 f"size={SIZE} markers=on")
        self.visit(daemon.url("/#cam"))
        self.await_texts(".metadata pre", [meta])
        self.assertEqual(self.texts(".timeline"), [])

    def test_a_picture_that_is_not_upright_is_not_drawn_on(self):
        daemon = self.serve("--orientation=ignore")
        daemon.fetch("/streams/cam", "PUT", tagged(grey_jpeg(64, 48), 3))
        self.visit(daemon.url("/#cam"))
        self.find("#mask summary").send_keys(Keys.ENTER)
        self.find("#mask .draw").send_keys(Keys.ENTER)
        self.await_text("#mask .problem", "not upright")

    def test_a_mask_is_drawn_on_the_whole_picture_whatever_the_stream_shows(self):
        def await_mask(mask):
            self.await_equal(lambda: daemon.status("cam")["output"]["mask"], mask)

        daemon = self.serve(self.source("cam", [flat(235, 100, 50)], "W100 H50"),
                            "--admin-token=boss", "--crop=40x40+60+0", "--width=20", "--rotate=90")
        eventually(lambda: daemon.status("cam").get("input"))
        daemon.fetch("/streams/cam?token=boss", "PATCH", json.dumps({"mask": "8x8+0+0@200x100"}))
        self.use_phone()
        self.visit(daemon.url("/#cam"))
        self.find("#mask summary").send_keys(Keys.ENTER)
        self.press(Keys.TAB, Keys.ENTER)
        self.give_token("boss")
        self.find(".sheet")
        self.drag(".sheet", (0.9, 0.8), (0.8, 0.5), (0.6, 0.2), kind="touch")
        self.drag(".sheet", (0.7, 0.5), (0.7, 0.4), (0.7, 0.3))
        self.find("#mask-editor .add").send_keys(Keys.ENTER)
        self.press(Keys.LEFT, Keys.LEFT)
        self.find(".patch:focus").send_keys(Keys.SHIFT, Keys.DOWN)
        self.find("#mask-editor .primary").send_keys(Keys.ENTER)
        mask = "4x4+0+0,30x30+60+0,20x11+38+20@100x50"
        await_mask(mask)
        self.await_texts("#mask-editor", [])
        self.assertEqual(self.value("#mask input"), mask)
        eventually(lambda: self.call(READ_PIXEL, VIDEO) < 8)

        self.find("#mask .draw").send_keys(Keys.ENTER)
        self.find(".sheet")
        wider = "100x50+0+0@100x50"
        daemon.fetch("/streams/cam?token=boss", "PATCH", json.dumps({"mask": wider}))
        self.await_equal(lambda: self.value("#mask input"), wider)
        self.find("#mask-editor .primary").send_keys(Keys.ENTER)
        self.await_text("#mask-editor .problem", "changed elsewhere")
        await_mask(wider)
        self.find("#mask-editor .close").send_keys(Keys.ENTER)

        self.find("#mask input").clear()
        self.find("#mask input").send_keys(Keys.ENTER)
        await_mask(None)
        self.await_white(VIDEO)
