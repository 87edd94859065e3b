"""What the dashboard's large view can do to a stream."""

from browser_proxy import Proxy
from browsers import BLACK, WHITE, Keys, Page, Producer, webdriver
from cameras import camera_jpegs
from harness import HEIGHT, WIDTH, eventually


def control(kind, value, least=0, most=1, **more):
    return {"type": kind, "value": value, "min": least, "max": most, "step": 1,
            "default": value or 0, "read_only": False, "inactive": False, **more}


class Camera:
    """Stands in for the controls of a V4L2 camera, which a test can't count on having."""

    def __init__(self):
        self.changes, self.requests = [], 0
        self.controls = {
            "brightness": control("integer", 128, most=255),
            "auto_exposure": control("menu", 3, most=3, menu={"1": "Manual", "3": "<b>Auto"}),
            "exposure_time_absolute": control("integer", 250, 3, 2047, inactive=True),
            "horizontal_flip": control("switch", 0),
            "auto_focus_start": control("button", None, most=0),
            "zoom_absolute": control("integer", 1, 1, 5),
        }

    def __call__(self, change):
        self.requests += 1
        for name, value in (change or {}).items():
            if name == "zoom_absolute":
                return 400, {"message": "the camera refuses it"}
            self.changes.append((name, value))
            self.controls[name]["value"] = value
        manual = self.controls["auto_exposure"]["value"] == 1
        self.controls["exposure_time_absolute"]["inactive"] = not manual
        return 200, self.controls


class Changes(Page):
    def await_output(self, daemon, **wanted):
        self.await_equal(lambda: {key: daemon.status("cam")["output"][key] for key in wanted},
                         wanted)

    def test_quality_is_set_from_the_keyboard(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.visit(daemon.url("/"))
        self.find(".tile a").send_keys(Keys.ENTER)
        self.await_white("#detail mjpegd-video")
        self.press(Keys.TAB)
        self.assertTrue(self.focused("#quality-input"))
        self.press(Keys.LEFT * 3)
        self.await_output(daemon, quality=77)
        self.await_texts("#quality output", ["77"])

        daemon.fetch("/streams/cam", "PATCH", '{"bitrate": "2M"}')
        self.await_text("#quality-hint", "2.0 Mbit/s is in charge")
        self.assertFalse(self.find("#quality-input").is_enabled())
        self.find("#detail .close").send_keys(Keys.ESCAPE)
        eventually(lambda: self.focused(".tile a"))
        self.assert_quiet()

    def test_the_quality_that_is_shown_is_the_one_that_is_set(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--admin-token=boss")
        self.visit(daemon.url("/#cam"))
        self.find("#quality-input").send_keys(Keys.HOME)
        self.find("#sign-in .close").click()
        self.await_text("#quality .problem", "Not changed")
        self.assertEqual([self.value("#quality-input"), *self.texts("#quality output")], ["80"] * 2)

        drag = webdriver.ActionChains(self.browser, duration=0)
        drag.drag_and_drop_by_offset(self.find("#quality-input"), -50, 0).perform()
        self.await_texts("#sign-in .primary", ["Apply"])
        chosen = self.value("#quality-input")
        self.assertLess(int(chosen), 50)
        self.await_polls(3)
        self.assertEqual(self.value("#quality-input"), chosen)
        self.assertEqual(self.texts("#quality output"), [chosen])
        self.find("#sign-in input").send_keys("boss")
        self.find("#sign-in .primary").click()
        self.await_output(daemon, quality=int(chosen))
        self.await_texts("#quality .problem", [])
        self.assertEqual(self.value("#quality-input"), chosen)

    def test_a_quality_ends_passthrough_until_it_is_reset(self):
        daemon = self.serve()
        Producer(daemon, "cam", camera_jpegs(), "format=mjpeg")
        self.visit(daemon.url("/#cam"))
        self.await_texts("#quality output", ["passthrough"])
        self.find("#quality-input").send_keys(Keys.LEFT)
        daemon.await_status("cam", passthrough=False)
        self.await_texts("#quality output", ["62"])
        self.find("#quality button").click()
        daemon.await_status("cam", passthrough=True)
        self.await_texts("#quality output", ["passthrough"])

    def test_reset_brings_back_what_is_configured(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--set=cam.quality=50",
                            "--set=cam.width=32")
        self.visit(daemon.url("/#cam"))
        self.await_texts("#quality output", ["50"])
        self.find("#quality-input").send_keys(Keys.HOME)
        self.await_output(daemon, quality=1)
        self.find("#quality button").click()
        self.await_output(daemon, quality=50)
        self.await_texts("#quality output", ["50"])

        daemon.fetch("/streams/cam", "PATCH", '{"width": 16, "fps": 1, "fit": "cover"}')
        self.find("#settings summary").click()
        self.find("[name=height]").send_keys("7")
        self.find("#settings .reset").click()
        self.await_output(daemon, width=32, height=None, fps=None, fit="stretch")
        self.await_equal(lambda: self.each("#settings [name]", "it.value"),
                         ["32", "", "stretch", "", "", ""])

    def test_a_change_that_reaches_a_recording_is_warned_of_first(self):
        daemon = self.serve(*(self.source(name, [WHITE]) for name in ("cam", "own", "yard")),
                            f"--output=cam={self.folder}/cam.mkv",
                            f"--output=own={self.folder}/own.mkv#quality=90")
        for name, panels in (("cam", ["quality", "settings", "remove"]),
                             ("own", ["settings", "remove"]), ("yard", [])):
            self.visit(daemon.url(f"/#{name}"))
            self.await_texts("#detail h2", [name])
            self.each("details", "it.open = true")
            warned = self.each(".reach", "it.checkVisibility() && it.closest('.box').id")
            self.assertEqual(list(filter(None, warned)), panels)
            for panel in panels:
                self.await_text(f"#{panel} .reach", "This stream is recorded")
                self.assertLessEqual(self.box(f"#{panel} .reach")["bottom"],
                                     self.box(f"#{panel} :is(input, button)")["top"])
            if panels:
                self.await_text("#settings .reach", f"{name}.mkv")

    def test_a_change_whose_answer_is_lost_is_not_known_until_the_status_tells(self):
        def lose(part, panel, act):
            """The status is held up too, so that the doubt lasts until it has been seen."""
            proxy.drops = part
            proxy.mocks["/streams"] = lambda _: (502, None)
            self.find("#detail .outage")
            act()
            self.await_text(f"{panel} .doubt", "Not known")
            self.assertEqual(self.texts(f"{panel} .problem"), [])
            del proxy.mocks["/streams"]
            self.await_texts(f"{panel} .doubt", [])

        proxy = Proxy(self, self.serve(self.source("cam", [WHITE])))
        self.visit(proxy.url("/#cam"))
        self.await_white("#detail mjpegd-video")
        self.each("#detail details", "it.open = true")
        for part, value, problems in (("request", "80", 1), ("answer", "1", 0)):
            lose(part, "#quality", lambda: self.find("#quality-input").send_keys(Keys.HOME))
            self.assertEqual(self.texts("#quality output"), [value])
            self.assertEqual([text[:11] for text in self.texts("#quality .problem")],
                             ["Not changed"] * problems)

        self.find("[name=fps]").send_keys("2")
        lose("request", "#settings", self.find("#settings .primary").click)
        self.await_text("#settings .problem", "Not changed")
        self.assertEqual(self.texts("#settings .pending"), ["Not applied yet"])
        lose("answer", "#settings", self.find("#settings .primary").click)
        self.assertEqual(self.texts("#settings :is(.pending, .problem)"), [])
        self.await_output(proxy.daemon, quality=1, fps="2")

        def change_elsewhere_too():
            self.find("#settings .primary").click()
            proxy.daemon.fetch("/streams/cam", "PATCH", '{"fps": 3}')

        self.find("[name=fps]").send_keys(".5")
        lose("request", "#settings", change_elsewhere_too)
        self.await_text("#settings .problem", "Not changed")

        lose("request", "#remove", self.find("#remove button").click)
        self.await_text("#remove .problem", "Not removed")
        lose("answer", "#remove", self.find("#remove button").click)
        self.await_texts("#detail", [])
        self.assertEqual(proxy.daemon.status("cam"), {})

    def test_size_rate_and_bitrate_are_set_and_cleared(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.visit(daemon.url("/#cam"))
        self.find("#settings summary").send_keys(Keys.ENTER)
        self.press(Keys.TAB, "32", Keys.TAB * 3, "2", Keys.TAB * 2, "0.5")
        self.await_texts("#settings .pending", ["Not applied yet"])
        # What was typed outlasts the status, and the other fields follow it.
        daemon.fetch("/streams/cam", "PATCH", '{"idle_fps": 1}')
        self.await_equal(lambda: self.value("[name=idle_fps]"), "1")
        self.press(Keys.ENTER)
        self.await_output(daemon, width=32, height=None, fps="2", idle_fps="1", bitrate=500_000)
        self.await_equal(lambda: self.each("#detail mjpegd-video", "it.canvas.width"), [WIDTH // 2])
        self.await_texts("#settings .pending", [])

        self.find("[name=fps]").send_keys("x", Keys.ENTER)
        self.await_text("#settings .problem", "fps")
        self.find("#settings .revert").click()
        self.assertEqual(self.value("[name=fps]"), "2")
        self.find("[name=width]").send_keys(Keys.END, Keys.BACKSPACE * 2, Keys.ENTER)
        self.await_equal(lambda: self.each("#detail mjpegd-video", "it.canvas.height"), [HEIGHT])
        self.await_output(daemon, width=None, bitrate=500_000)

    def test_a_cameras_controls_are_set(self):
        camera = Camera()
        proxy = Proxy(self, self.serve(self.source("cam", [WHITE])))
        proxy.mocks["/streams/cam/controls"] = camera
        self.visit(proxy.url("/#cam"))
        self.find("#quality")
        self.assertEqual(self.texts("#controls"), [])
        proxy.edit_stream = lambda status: status.update(controls=True)
        summary = self.find("#controls summary")
        self.await_polls(1)
        self.assertEqual(camera.requests, 0)
        summary.click()

        def change(selector, keys, name, value):
            self.find(selector).send_keys(keys)
            self.await_equal(lambda: camera.changes[-1:], [(name, value)])

        change("#control-brightness", Keys.RIGHT * 2, "brightness", 130)
        change("[aria-label='Reset Brightness']", Keys.ENTER, "brightness", 128)
        change("#control-horizontal_flip", Keys.SPACE, "horizontal_flip", 1)
        change("#control-auto_focus_start", Keys.ENTER, "auto_focus_start", 1)
        self.assertEqual(self.each("#controls option", "it.text"), ["Manual", "<b>Auto"])
        self.find("#control-exposure_time_absolute:disabled")
        change("#control-auto_exposure", Keys.UP, "auto_exposure", 1)
        self.find("#control-exposure_time_absolute:enabled")

        self.find("#control-zoom_absolute").send_keys(Keys.END)
        self.await_text("#controls .problem", "the camera refuses it")
        self.assertEqual(self.value("#control-zoom_absolute"), "1")

        proxy.drops = "answer"
        change("#control-brightness", Keys.HOME, "brightness", 0)
        self.await_texts("#controls :is(.doubt, .problem)", [])
        self.await_equal(lambda: self.texts("#controls output")[0], "0")
        change("#control-auto_focus_start", Keys.ENTER, "auto_focus_start", 1)
        self.await_text("#controls .doubt", "Not known whether it was pressed")

    def test_a_still_is_the_newest_frame(self):
        def save():
            self.find("#detail .save").click()
            path = eventually(lambda: next(self.downloads.glob("cam-*.jpg"), None))
            self.await_equal(path.read_bytes, daemon.fetch(snapshot))
            self.await_text("#detail .saved", path.name)
            self.assertRegex(path.name, r"^cam-\d{8}-\d{6}\.jpg$")
            path.unlink()

        daemon = self.serve("--view-token=key")
        snapshot = "/streams/cam/snapshot.jpg?token=key"
        producer = Producer(daemon, "cam")
        self.visit(daemon.url("/#cam"))
        self.give_token("key")
        self.await_white("#detail mjpegd-video")
        save()
        producer.frames = [BLACK]
        self.await_black("#detail mjpegd-video")
        producer.kill()
        eventually(lambda: int(daemon.ask(snapshot).getheader("Age", 0)))
        save()
        self.await_text("#detail .saved", "the last picture that came")

    def test_a_stream_is_removed_and_not_missed(self):
        daemon = self.serve(self.source("yard", [WHITE]), "--admin-token=boss")
        Producer(daemon, "cam")
        self.visit(daemon.url("/#cam"))
        self.find("#remove summary").send_keys(Keys.ENTER)
        self.press(Keys.TAB, Keys.ENTER)
        self.await_texts("#sign-in .primary", ["Remove"])
        self.assertTrue(daemon.status("cam"))
        self.give_token("boss")
        self.await_texts("#detail", [])
        self.assertEqual(daemon.status("cam"), {})
        self.await_polls(2)
        self.assertEqual(self.texts(".tile .name, .total-live"), ["1/1", "yard"])

    def test_a_removed_stream_that_stays_listed_is_not_called_down(self):
        daemon = self.serve(*(self.source(name, [WHITE]) for name in ("cam", "yard")),
                            f"--output=cam={self.folder}/cam.mkv")
        self.visit(daemon.url("/#cam"))
        self.await_white("#detail mjpegd-video")
        self.find("#remove summary").click()
        self.find("#remove button").click()
        for _ in range(2):
            self.await_texts(".tile :is(.name, .state)", ["yard", "live", "cam", "removed"])
            self.await_text(".tile .notice", "Removed at")
            self.assertEqual(self.texts(".total-live, #alarms"), ["1/1"])
            self.reload()
