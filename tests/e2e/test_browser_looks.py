"""The dashboard at a phone's size, and in light and dark."""

import socket

from browsers import IS_UNCOVERED, WHITE, Keys, Page, Producer, block, flat
from harness import eventually

PHONES = (360, 640), (390, 844)
LONG_NAME = "warehouse_north_loading_dock_camera_above_the_roller_door_"

# The rectangle of the picture itself, which keeps its shape within the canvas.
PICTURE = """(selector) => {
    const {canvas} = document.querySelector(selector);
    const box = canvas.getBoundingClientRect();
    const scale = Math.min(box.width / canvas.width, box.height / canvas.height);
    return {width: scale * canvas.width, height: scale * canvas.height};
}"""
IS_WHOLLY_SHOWN = """(() => {
    const range = document.createRange();
    range.selectNodeContents(it);
    const [text, tile] = [range, it.closest('.tile')].map((each) => each.getBoundingClientRect());
    return text.right <= tile.right && text.bottom <= tile.bottom;
})()"""
# WCAG's ratio of each text's colour to the nearest background behind it.
CONTRASTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const luminance = (colour) => 0.05 + [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, at) => sum + weight * ((channels(colour)[at] / 255 + 0.055) / 1.055) ** 2.4,
        0);
    const behind = (it) => channels(getComputedStyle(it).backgroundColor)[3] === 0 ?
        behind(it.parentElement) : getComputedStyle(it).backgroundColor;
    return [...document.querySelectorAll('body *')]
        .filter((it) => it.checkVisibility() && it.textContent && !it.children.length)
        .map((it) => [it.textContent,
                      luminance(getComputedStyle(it).color) / luminance(behind(it))]);
}"""


class Looks(Page):
    def sized(self, name, width, height):
        return self.source(name, [flat(235, width, height)], f"W{width} H{height}")

    def picture(self, daemon, path, window, selector):
        self.visit_in_frame(daemon, path, *window)
        self.await_white(selector)
        self.assertLessEqual(self.each("html", "it.scrollWidth")[0], window[0])
        return self.call(PICTURE, selector)

    def test_a_wide_picture_fills_a_phone_and_grows_when_it_is_turned(self):
        daemon = self.serve(self.sized("cam", 160, 90))
        for short, long in PHONES:
            for path, selector in (("/#cam", "#detail mjpegd-video"), ("/", ".tile mjpegd-video")):
                with self.subTest(phone=short, path=path):
                    upright = self.picture(daemon, path, (short, long), selector)
                    turned = self.picture(daemon, path, (long, short), selector)
                    self.assertGreater(upright["width"], 0.9 * short)
                    self.assertGreater(turned["height"], 0.8 * short)

    def test_an_upright_picture_is_not_thin(self):
        daemon = self.serve(self.sized("a", 90, 160), *(self.sized(it, 160, 90) for it in "bc"))
        for path, selector in (("/#a", "#detail mjpegd-video"), ("/", ".tile mjpegd-video")):
            self.assertGreater(self.picture(daemon, path, (390, 844), selector)["width"], 350)

        # Where there are columns, it takes two rows.
        self.assertGreater(self.picture(daemon, "/", (1200, 900), ".tile mjpegd-video")["height"],
                           1.9 * self.box(".tile:last-child mjpegd-video")["height"])

    def test_a_crowded_phone_has_whole_names_and_nothing_over_a_picture(self):
        names = [f"{LONG_NAME}{number}" for number in range(1, 13)]
        daemon = self.serve(*(self.source(name, [WHITE]) for name in names[1:]),
                            f"--output={names[1]}={self.folder}/out/cam.mkv")
        block(self.folder / "out")
        Producer(daemon, names[0]).kill()
        self.visit_in_frame(daemon, "/", 360, 640)
        self.await_texts(".tile .name", names)
        self.assertEqual(self.each(".tile .name", IS_WHOLLY_SHOWN), [True] * 12)
        self.assertLessEqual(self.each("html", "it.scrollWidth")[0], 360)
        for number, message in enumerate((".notice", ".troubles"), 1):
            tile = f".tile:nth-child({number})"
            self.find(f"{tile} {message}")
            self.assertGreaterEqual(self.box(f"{tile} {message}")["top"],
                                    self.box(f"{tile} mjpegd-video")["bottom"])

        # The last tile is far below the screen, and does not play until it is scrolled to.
        daemon.await_status(names[1], viewers=1)
        daemon.await_status(names[-1], viewers=0)
        self.find(".tile:last-child a").send_keys("")
        daemon.await_status(names[-1], viewers=1)
        self.await_texts("#afloat", ["1 down, 1 not recording"])
        self.assertTrue(self.call(IS_UNCOVERED, "#afloat"))

        self.find("#finder").send_keys("DOOR_11")
        self.await_texts(".tile .name", [names[10]])
        self.press(Keys.ENTER)
        self.await_texts("#detail-name", [names[10]])

    def test_a_small_tile_has_all_of_a_cameras_reason_and_its_url_once(self):
        with socket.socket() as camera:
            camera.bind(("127.0.0.1", 0))  # It does not listen, so it refuses.
            url = "http://127.0.0.1:%d" % camera.getsockname()[1]
            daemon = self.serve(f"--source=yard={url}/cgi-bin/video/channel/1",
                                *(self.source(f"cam{number}", [WHITE]) for number in range(7)))
            self.visit_in_frame(daemon, "/", 360, 640)
            self.find("#dense").click()
            self.await_text(".tile .reason", "refused")
            self.await_texts("#alarms", ["1 down"])
            [cut] = self.each(".down .reason", "it.scrollHeight - it.clientHeight")
            self.assertLess(cut, 5)
            self.assertEqual(self.texts(".down .notice")[0].count(url), 1)

    def test_a_phone_shows_new_links_and_an_outage_without_scrolling(self):
        for window in ((360, 640), (640, 360)):
            daemon = self.serve(self.source("cam", [WHITE]))
            self.visit_in_frame(daemon, "/#cam", *window)
            self.await_white("#detail mjpegd-video")
            self.find("#share summary").send_keys(Keys.ENTER)
            button = self.find("#share .primary")
            self.call("(it) => it.scrollIntoView({block: 'end'})", button)
            button.send_keys(Keys.ENTER)
            self.find("#share pre")
            self.assertTrue(self.call(IS_UNCOVERED, "#share pre"))

            self.each("#detail", "it.scrollTop = it.scrollHeight")
            daemon.stop()
            self.find("#detail .outage")
            self.assertTrue(self.call(IS_UNCOVERED, "#detail .outage"))

    def test_text_can_be_read_in_light_and_in_dark(self):
        daemon = self.serve(self.source("cam", [WHITE]), f"--output=cam={self.folder}/out/cam.mkv")
        block(self.folder / "out")
        Producer(daemon, "door").kill()
        backgrounds = set()
        for scheme in ("light", "dark"):
            self.visit_in_frame(daemon, "/#cam", 1200, 900, scheme)
            self.find(".tile.down")
            self.find(".tile.troubled")
            eventually(lambda: self.texts("#detail .event"))
            self.each("details", "it.open = true")
            faint = [text for text, ratio in self.call(CONTRASTS) if 1 / 4.5 < ratio < 4.5]
            self.assertEqual(faint, [], scheme)
            backgrounds.update(self.each("body", "getComputedStyle(it).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)
