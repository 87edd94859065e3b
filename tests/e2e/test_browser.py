"""The dashboard's wall."""

import json
import shlex
import signal

import harness
from browsers import FETCH, WHITE, Keys, Page, Producer, block
from cameras import camera_jpegs
from harness import WIDTH, eventually, pictures


class Wall(Page):
    def test_wall_plays_16_streams_and_leaves_the_api_reachable(self):
        names = [f"cam{number}" for number in range(1, 17)]
        daemon = self.serve(*(self.source(name, pictures(7)) for name in names))
        self.visit(daemon.url("/"))
        eventually(lambda: self.each(".tile mjpegd-video", "it.canvas.width") == [WIDTH] * 16)
        self.assertEqual(self.each(".tile .name", "it.textContent"), names)

        first = self.each(".tile mjpegd-video", "it.canvas.toDataURL()")
        changed = set()

        def all_changed():
            now = self.each(".tile mjpegd-video", "it.canvas.toDataURL()")
            changed.update(index for index in range(16) if now[index] != first[index])
            return len(changed) == 16

        eventually(all_changed)
        self.assertEqual(self.call(FETCH, "streams/cam1", {}), 200)
        self.await_text(".total-viewers", "16")
        self.await_text(".tile .guess", "colour guessed")
        self.assertTrue(all(self.each(".tile .line", "it.points.length > 1")))

        self.assert_quiet()

    def test_tiles_take_a_small_rendition_unless_it_is_refused(self):
        sources = [self.source(name, pictures(1, 1024, 64), "W1024 H64") for name in "abcd"]
        daemon = self.serve(*sources, "--max-renditions=2", "--set=b.height=32",
                            "--set=c.rotate=90")
        eventually(lambda: daemon.status("d").get("input"))
        self.assertEqual(daemon.open("/streams/d/stream.mjpg?fps=1").status, 200)
        self.visit(daemon.url("/"))
        wanted = [[960, 60], [512, 32], [60, 960], [1024, 64]]
        size = "[it.canvas.width, it.canvas.height]"
        self.await_equal(lambda: self.each(".tile mjpegd-video", size), wanted)
        self.assert_quiet("streams/d/ws?width=960", "streams/d/snapshot.jpg?width=960")

    def test_a_viewers_tile_is_small_whatever_the_stream_cuts_away(self):
        sources = [self.source(name, pictures(1, 2048, 128), "W2048 H128") for name in "ab"]
        daemon = self.serve("--anyone=off", *sources, "--set=a.width=1000", "--set=a.height=77",
                            "--set=a.fit=cover", "--set=b.crop=1920x64+0+0", "--set=b.caption=b")
        self.visit(daemon.url("/"))
        self.await_equal(lambda: self.each(".tile mjpegd-video", "it.canvas.width"), [960, 960])
        self.await_texts(".tile .state", ["live", "live"])
        self.assert_quiet()

    @harness.needs_ffmpeg
    def test_empty_page_has_a_command_that_publishes(self):
        daemon = self.serve("--anyone=off")
        self.visit(daemon.url("/"))
        self.await_text("#empty", "No streams yet")
        self.await_text("#backend", "worker")
        self.find("#publish button").click()
        self.await_text("#publish button", "Copied")
        *command, url = shlex.split(self.find("#publish pre").text)
        self.assertEqual(url, daemon.url("/streams/test"))
        harness.run(*command, "-frames:v", 1, url)
        self.await_text(".tile .name", "test")
        self.await_texts(".tile .state, #alarms", ["still"])
        self.assertEqual(self.each("#empty", "it.hidden"), [True])
        self.assert_quiet()

    def test_errors_are_shown_as_text(self):
        daemon = self.serve(self.source("a", [WHITE]), f"--output=a={self.folder}/<i>/a.mkv",
                            f"--source=b={self.folder}/<b>.mp4")
        block(self.folder / "<i>")
        self.visit(daemon.url("/#a"))
        self.await_text("#detail .whole", "<i>/a.mkv")
        self.await_text("#quality .reach", "<i>/a.mkv")
        self.assertEqual(self.each("i", "0"), [])
        self.find("#detail .close").click()
        self.await_text(".tile .reason", "<b>.mp4")
        self.find("#open-events").click()
        self.await_text("#events .event", "<b>.mp4")
        self.assertEqual(self.each(".reason *, .event p :not(.hint)", "0"), [])

    def test_passthrough_and_resting_are_shown(self):
        daemon = self.serve()
        Producer(daemon, "jpegs", camera_jpegs(), "format=mjpeg")
        still = Producer(daemon, "still", keys=f"size={harness.SIZE} idle_fps=1")
        self.visit(daemon.url("/"))
        self.await_texts(".tile .setting", ["passthrough", "quality 80"])
        self.await_texts(".tile .state", ["live", "resting"])
        still.frames = pictures(2)
        self.await_texts(".tile .state", ["live", "live"])

    def test_frames_that_cannot_be_encoded_are_not_called_live(self):
        daemon = self.serve()
        first = Producer(daemon, "cam")
        daemon.await_status("cam", live=True)
        daemon.fetch("/streams/cam", "PATCH", '{"crop": "48x48+0+0"}')
        first.kill()
        Producer(daemon, "cam", pictures(1, 16, 16), "size=16x16")
        self.visit(daemon.url("/"))
        self.await_texts(".tile .state", ["no picture"])
        self.await_text(".tile .troubles", "crop")

    def test_dense_wall_fits_the_window_and_is_remembered(self):
        daemon = self.serve(*(self.source(f"cam{number}", [WHITE]) for number in range(12)))
        self.visit_in_frame(daemon, "/", 1100, 600)
        button = self.find("#dense")
        self.assertGreater(self.box("#wall")["bottom"], 600)
        button.send_keys(Keys.SPACE)
        eventually(lambda: self.box("#wall")["bottom"] <= 600)
        self.assertGreater(self.box(".tile")["width"], 150)
        self.await_texts(".tile .state", ["live"] * 12)
        self.visit_in_frame(daemon, "/", 1100, 600)
        self.find("#dense[aria-pressed=true]")

    def test_figures_and_settings_are_put_plainly(self):
        daemon = self.serve()
        keys = f"size={harness.SIZE} format=rgb24 fps=1/600 idle_fps=2.5"
        Producer(daemon, "rgb", [bytes(3 * WIDTH * harness.HEIGHT)], keys)
        Producer(daemon, "wild", pictures(2), f"size={harness.SIZE} bitrate=1k")
        self.visit(daemon.url("/#wild"))
        self.await_text("#quality-hint", "is not met")
        self.find("#detail .close").click()
        self.await_text(".tile:first-child .rate b", "<1")
        self.assertEqual(self.texts(".tile:first-child .guess"), [])
        self.find(".tile a").click()
        self.await_equal(lambda: self.each("[name$=fps]", "it.value"), ["1/600", "2.5"])

    def test_closing_a_stream_leaves_no_step_to_go_back_through(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.visit(daemon.url("/healthz"))
        self.visit(daemon.url("/"))
        for _ in range(2):
            self.find(".tile a").click()
            self.await_white("#detail mjpegd-video")
            self.find("#detail .close").click()
            self.await_polls(1)
        self.browser.back()
        self.assertEqual(self.browser.current_url, daemon.url("/healthz"))

    def test_events_are_listed_newest_first(self):
        daemon = self.serve()
        producer = Producer(daemon, "door")
        self.visit(daemon.url("/"))
        self.find("#open-events").send_keys(Keys.ENTER)
        self.await_texts("#events .state", ["Frames began"])
        producer.kill()
        self.await_texts("#events .state", ["Producer left", "Frames began"])
        left = json.loads(daemon.fetch("/events"))["events"][-1]
        for part in ("door", producer.address, left["message"]):
            self.assertIn(part, self.texts("#events .event")[0])
        self.press(Keys.ESCAPE)
        eventually(lambda: self.focused("#open-events"))
        self.find(".tile a").click()
        self.await_texts("#detail .history .state", ["Producer left", "Frames began"])

    def test_closing_a_stream_returns_to_its_tile(self):
        daemon = self.serve(*(self.source(name, [WHITE]) for name in ("cam", "wall")))
        self.visit(daemon.url("/#cam"))
        self.find("#detail .close").send_keys(Keys.ENTER)
        eventually(lambda: self.focused("[href='#cam']"))
        # This name is also the id of an element, to which the browser moves the focus.
        self.press(Keys.TAB, Keys.ENTER)
        self.await_texts("#detail h2", ["wall"])
        self.press(Keys.ESCAPE)
        eventually(lambda: self.focused("[href='#wall']"))

    def test_a_failed_reload_is_shown_until_one_works(self):
        config = self.file("mjpegd.toml", b"")
        daemon = self.serve(f"--config={config}")
        self.visit(daemon.url("/"))
        config.write_text("qualty = 5\n")
        daemon.process.send_signal(signal.SIGHUP)
        self.await_text("#reload", "failed")
        config.write_text("")
        daemon.process.send_signal(signal.SIGHUP)
        self.await_texts("#reload", [])
