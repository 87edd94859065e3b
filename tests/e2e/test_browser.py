"""The dashboard, and other pages that use the server, in headless Chromium."""

import http.server
import os
import shlex
import shutil
import threading
import unittest

import harness
from harness import HEIGHT, PATIENCE, SIZE, WIDTH, eventually, pictures, y4m

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = None

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,1400""".split()
WHITE = b"\xeb" * (WIDTH * HEIGHT) + b"\x80" * (WIDTH * HEIGHT // 2)

# Scripts for `Page.call`.
FETCH = "(url, options) => fetch(url, options).then((answer) => answer.status, () => 'blocked')"
OPEN_SOCKET = """(url) => new Promise((resolve) => {
    const socket = new WebSocket(url.replace('http', 'ws'));
    socket.onmessage = () => resolve('frame');
    socket.onclose = () => resolve('refused');
})"""
ADD_IMAGE = """(src, crossOrigin) => {
    document.body.replaceChildren(Object.assign(new Image(), {crossOrigin, src}));
}"""
READ_PIXEL = """(selector) => {
    const context = document.createElement('canvas').getContext('2d');
    try {
        context.drawImage(document.querySelector(selector), 0, 0);
        return context.getImageData(8, 8, 1, 1).data[0];
    } catch (error) {
        return error.name;
    }
}"""

browser = None


def setUpModule():
    global browser
    if not (webdriver and CHROMIUM and DRIVER):
        raise unittest.SkipTest("it needs python3-selenium, chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=Service(DRIVER), options=options)
    unittest.addModuleCleanup(browser.quit)
    browser.set_script_timeout(PATIENCE)


class Page(harness.Test):
    def visit(self, url):
        browser.get_log("browser")  # Empties it.
        browser.get(url)
        # Cleanups run last first, so the page leaves before its daemon does.
        self.addCleanup(browser.get, "about:blank")

    def call(self, function, *arguments):
        return browser.execute_script(f"return ({function})(...arguments)", *arguments)

    def each(self, selector, expression):
        function = f"(selector) => [...document.querySelectorAll(selector)].map(it => {expression})"
        return self.call(function, selector)

    def find(self, selector):
        """Waits until it is shown."""
        shown = "it.checkVisibility() && it"
        return eventually(lambda: next(filter(None, self.each(selector, shown)), None))

    def await_text(self, selector, text):
        shown = "it.checkVisibility() ? it.textContent : ''"
        eventually(lambda: any(text in each for each in self.each(selector, shown)))

    def await_white(self, selector):
        eventually(lambda: self.call(READ_PIXEL, selector) == 255)

    def assert_quiet(self, *expected):
        """Script errors, failed requests and breaches of the CSP all go to the console."""
        messages = [entry["message"] for entry in browser.get_log("browser")]
        self.assertEqual([m for m in messages if not any(text in m for text in expected)], [])

    def source(self, name, frames, size=f"W{WIDTH} H{HEIGHT}"):
        return f"--source={name}={self.file(f'{name}.y4m', y4m(frames, f'{size} F5:1'))}"


class Dashboard(Page):
    def test_wall_plays_16_streams_and_leaves_the_api_reachable(self):
        names = [f"cam{number}" for number in range(1, 17)]
        daemon = self.serve(*(self.source(name, pictures(7)) for name in names))
        self.visit(daemon.url("/"))
        eventually(lambda: self.each(".tile canvas", "it.width") == [WIDTH] * 16)
        self.assertEqual(self.each(".tile .name", "it.textContent"), names)

        first = self.each(".tile canvas", "it.toDataURL()")
        changed = set()

        def all_changed():
            now = self.each(".tile canvas", "it.toDataURL()")
            changed.update(index for index in range(16) if now[index] != first[index])
            return len(changed) == 16

        eventually(all_changed)
        self.assertEqual(self.call(FETCH, "streams/cam1", {}), 200)
        self.await_text(".total-viewers", "16")
        self.await_text(".tile .guess", "colour guessed")
        self.assertTrue(all(self.each(".tile .line", "it.points.length > 1")))

        # The last tile is far below a phone's screen.
        phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        self.addCleanup(browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        daemon.await_status("cam16", viewers=0)
        self.assertEqual(self.each("html", "it.scrollWidth"), [360])
        self.find(".tile:last-child a").send_keys("")
        daemon.await_status("cam16", viewers=1)
        self.assert_quiet()

    def test_tiles_take_a_small_rendition_unless_it_is_refused(self):
        sources = [self.source(name, pictures(1, 1024, 64), "W1024 H64") for name in "abcd"]
        daemon = self.serve(*sources, "--max-renditions=2", "--set=b.height=32",
                            "--set=c.rotate=90")
        eventually(lambda: daemon.status("d").get("input"))
        self.assertEqual(daemon.open("/streams/d/stream.mjpg?fps=1").status, 200)
        self.visit(daemon.url("/"))
        wanted = [[960, 60], [512, 32], [30, 480], [1024, 64]]
        eventually(lambda: self.each(".tile canvas", "[it.width, it.height]") == wanted)
        self.assert_quiet("streams/d/ws?width=960")

    @harness.needs_ffmpeg
    def test_empty_page_has_a_command_that_publishes(self):
        daemon = self.serve()
        self.visit(daemon.url("/"))
        self.await_text("#empty", "No streams yet")
        self.await_text("#backend", "worker")
        self.find("#publish button").click()
        self.await_text("#publish button", "Copied")
        *command, url = shlex.split(self.find("#publish pre").text)
        self.assertEqual(url, daemon.url("/streams/test"))
        harness.run(*command, "-frames:v", 1, url)
        self.await_text(".tile .name", "test")
        self.await_text(".tile .state", "no signal")
        self.assertEqual(self.each("#empty", "it.hidden"), [True])
        self.assert_quiet()

    def test_errors_are_shown_as_text(self):
        blocked = self.file("file", b"") / "<i>.mkv"
        daemon = self.serve(self.source("a", [WHITE]), f"--output=a={blocked}",
                            f"--source=b={self.folder}/<b>.mp4")
        self.visit(daemon.url("/"))
        self.await_text(".tile .problem", "<i>.mkv")
        self.await_text(".tile .problem", "<b>.mp4")
        self.assertEqual(self.each(".problem *", "it.tagName"), [])
        daemon.stop()
        self.await_text("#outage", "does not answer")

    def test_quality_control_works_from_the_keyboard(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.visit(daemon.url("/"))
        self.find(".tile a").send_keys(Keys.ENTER)
        self.await_white("#detail canvas")
        self.find("#quality-input").send_keys(Keys.LEFT * 3)
        eventually(lambda: daemon.status("cam")["output"]["quality"] == 77)
        self.await_text("#quality output", "77")

        daemon.open("/streams/cam", "PATCH", '{"bitrate": "2M"}')
        self.await_text("#quality-hint", "2.0 Mbit/s is in charge")
        self.assertFalse(self.find("#quality-input").is_enabled())
        self.find("#detail .close").send_keys(Keys.ESCAPE)
        eventually(lambda: self.each("#detail", "it.open") == [False])
        self.assertEqual(browser.switch_to.active_element.text, "cam")
        self.assert_quiet()

    def test_tokens_are_asked_for_in_the_page(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--view-token=v&+", "--admin-token=boss")
        self.visit(daemon.url("/#cam"))
        self.find("#gate input").send_keys("wrong", Keys.ENTER)
        self.await_text("#gate .problem", "Refused")
        self.find("#gate input").send_keys("v&+", Keys.ENTER)
        self.await_white("#detail canvas")
        browser.refresh()
        self.await_white("#detail canvas")

        self.find("#quality-input").send_keys(Keys.HOME)
        self.await_text("#quality .problem", "token")
        self.await_text("#quality output", "80")
        self.find("#quality form input").send_keys("boss", Keys.ENTER)
        eventually(lambda: self.each("#quality form", "it.hidden") == [True])
        self.assertIn(b'"quality": 1,', daemon.open("/streams/cam?token=boss").read())

        self.find("#detail .close").click()
        self.find("#forget").click()
        self.find("#gate input")
        self.assert_quiet("status of 401", "status of 403")


class BlankSite(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title>")

    def log_message(self, *arguments):
        pass


class OtherSite(Page):
    def setUp(self):
        super().setUp()
        site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankSite)
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        self.addCleanup(site.server_close)
        self.addCleanup(site.shutdown)
        self.origin = f"http://127.0.0.1:{site.server_port}"

    def test_img_shows_a_still_source(self):
        daemon = self.serve(f"--cors-origin={self.origin}")
        self.visit(self.origin)
        for name, query in (("plain", ""), ("ahead", "?advance_headers=1")):
            # The producer stays, and is so slow that no card comes to push its frame out.
            head = f"PUT /streams/{name}?size={SIZE}&rate=1/60 HTTP/1.0\r\n\r\n"
            connection, _ = daemon.dial(head, daemon.http)
            connection.sendall(WHITE)
            daemon.await_status(name, frames_in=1)
            self.call(ADD_IMAGE, daemon.url(f"/streams/{name}/stream.mjpg{query}"), "anonymous")
            self.await_white("img")

    def test_it_may_only_show_pictures(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.visit(self.origin)
        cam = daemon.url("/streams/cam")
        self.call(ADD_IMAGE, f"{cam}/stream.mjpg", None)
        eventually(lambda: self.call(READ_PIXEL, "img") == "SecurityError")
        self.assertEqual(self.call(OPEN_SOCKET, f"{cam}/ws"), "refused")

        change = {"method": "PATCH", "body": '{"quality": 5}'}
        self.assertEqual(self.call(FETCH, cam, change), "blocked")
        self.assertEqual(daemon.status("cam")["output"]["quality"], 80)

        # This one has no preflight, so it is the server that must refuse it.
        frame = {"method": "POST", "mode": "no-cors", "body": "x" * 64}
        self.call(FETCH, daemon.url("/streams/new?size=8x8&format=gray"), frame)
        self.assertEqual(daemon.status("new"), {})

    def test_cors_origin_lets_it_draw_and_change(self):
        daemon = self.serve(self.source("cam", [WHITE]), f"--cors-origin={self.origin}")
        self.visit(self.origin)
        cam = daemon.url("/streams/cam")
        self.call(ADD_IMAGE, f"{cam}/stream.mjpg", "anonymous")
        self.await_white("img")
        self.assertEqual(self.call(OPEN_SOCKET, f"{cam}/ws"), "frame")
        self.assertEqual(self.call(FETCH, cam, {"method": "PATCH", "body": '{"quality": 5}'}), 200)
        frame = {"method": "POST", "body": "x" * 64}
        self.assertEqual(self.call(FETCH, daemon.url("/streams/new?size=8x8&format=gray"), frame),
                         200)
        self.assert_quiet()
