"""Headless Chromium and Firefox, and what the tests of pages share."""

import contextlib
import functools
import http.server
import os
import shutil
import tempfile
import threading
import unittest
from pathlib import Path

import harness
from harness import HEIGHT, PATIENCE, ROOT, WIDTH, eventually, y4m

try:
    from selenium import webdriver
    from selenium.webdriver.common.actions.action_builder import ActionBuilder
    from selenium.webdriver.common.actions.pointer_input import PointerInput
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = Keys = None

# The browsers' own settings point this name at loopback.
DOTTED_HOST = "cameras.test"
CHROMIUM_FLAGS = [
    *"""--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars""".split(),
    f"--host-resolver-rules=MAP {DOTTED_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_SETTINGS = {
    "network.dns.localDomains": DOTTED_HOST,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.security.https_first": False,
    "ui.useOverlayScrollbars": 1,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}

# Scripts for `Page.call`.
FETCH = "(url, options) => fetch(url, options).then((answer) => answer.status, () => 'blocked')"
READ_PIXEL = """(selector) => {
    const context = document.createElement('canvas').getContext('2d');
    try {
        const element = document.querySelector(selector);
        context.drawImage(element.canvas || element, 0, 0);
        return context.getImageData(8, 8, 1, 1).data[0];
    } catch (error) {
        return error.name;
    }
}"""
IS_UNCOVERED = """(selector) => {
    const element = document.querySelector(selector);
    const {x, y, width, height} = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
COLLECT_FAULTS = """() => {
    window.faults = [];
    for (const type of ['error', 'unhandledrejection', 'securitypolicyviolation']) {
        addEventListener(type, (it) => faults.push(`${it.message || it.reason || it.blockedURI}`));
    }
}"""
ADD_FRAME = """(src, width, height, colorScheme) => new Promise((resolve) => {
    const frame = Object.assign(document.createElement('iframe'), {src, width, height});
    Object.assign(frame.style, {border: 0, colorScheme});
    frame.onload = () => resolve(frame);
    document.body.replaceChildren(frame);
})"""


def flat(luma, width=WIDTH, height=HEIGHT):
    """An I420 frame of one grey."""
    return bytes([luma]) * (width * height) + b"\x80" * (width * height // 2)


WHITE, BLACK = flat(235), flat(16)


def block(folder):
    """Puts a file in the place of a recording's folder, since permissions don't stop root."""
    eventually(lambda: any(folder.glob("*.mkv")))

    def replace():
        # The daemon may make the folder again between the two steps.
        with contextlib.suppress(OSError):
            folder.rename(tempfile.mkdtemp(dir=folder.parent))
            folder.write_bytes(b"")
        return folder.is_file()

    eventually(replace)


def start_chromium(downloads):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (webdriver and program and driver):
        raise unittest.SkipTest("it needs python3-selenium, chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in CHROMIUM_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": downloads})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)


def start_firefox(downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver") or shutil.which(ROOT / "build-geckodriver/bin/geckodriver")
    if not (webdriver and program and driver):
        raise unittest.SkipTest("it needs python3-selenium, firefox-esr and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    for name, value in (FIREFOX_SETTINGS | {"browser.download.dir": downloads}).items():
        options.set_preference(name, value)
    service = webdriver.firefox.service.Service(str(driver), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


@functools.cache
def running(start):
    """A browser and its folder of downloads, which last until the module's tests are over."""
    downloads = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(downloads.cleanup)
    browser = start(downloads.name)
    unittest.addModuleCleanup(browser.quit)
    unittest.addModuleCleanup(running.cache_clear)
    browser.set_script_timeout(PATIENCE)
    browser.set_window_size(1280, 1400)
    return browser, Path(downloads.name)


class Producer:
    """Sends its `frames` round and round, until it is killed or the daemon goes."""

    def __init__(self, daemon, name, frames=(WHITE,), keys=f"size={harness.SIZE}", rate=5):
        self.frames, self.killed = frames, threading.Event()
        self.connection, self.reader = daemon.dial(f"MJPEGD/1 name={name} rate={rate} {keys}\n")
        self.address = "127.0.0.1:%d" % self.connection.getsockname()[1]
        self.thread = threading.Thread(target=self.send, args=[rate])
        self.thread.start()
        daemon.test.addCleanup(self.kill)

    def send(self, rate):
        with contextlib.suppress(OSError):
            for index in range(5 * PATIENCE * rate):
                self.connection.sendall(self.frames[index % len(self.frames)])
                # One frame alone would be a still.
                if self.killed.wait(1 / rate) and index:
                    break

    def kill(self):
        self.killed.set()
        self.thread.join()
        self.reader.close()
        self.connection.close()


class Page(harness.Test):
    in_chromium = os.environ.get("MJPEGD_BROWSER") != "firefox"

    @classmethod
    def setUpClass(cls):
        cls.browser, cls.downloads = running(start_chromium if cls.in_chromium else start_firefox)

    def visit(self, url):
        if self.in_chromium:
            self.browser.get_log("browser")  # Empties it.
        self.browser.get(url)
        self.call(COLLECT_FAULTS)
        # Cleanups run last first, so the page leaves before its daemon does.
        self.addCleanup(self.leave)

    def visit_in_frame(self, daemon, path, width, height, scheme="light"):
        """Firefox has no window as small as a phone, and no way to change its colours."""
        self.visit(daemon.url("/healthz"))
        self.browser.switch_to.frame(self.call(ADD_FRAME, path, width, height, scheme))
        self.call(COLLECT_FAULTS)

    def reload(self):
        self.browser.refresh()
        self.call(COLLECT_FAULTS)

    def leave(self):
        """A script's error or a breach of the Content-Security-Policy fails any test."""
        # A later test may get the same port, and with it this storage.
        faults = self.call("""() => {
            if (location.host) [localStorage, sessionStorage].forEach((it) => it.clear());
            return window.faults || [];
        }""")
        self.browser.get("about:blank")
        self.assertEqual(faults, [])

    def call(self, function, *arguments):
        return self.browser.execute_script(f"return ({function})(...arguments)", *arguments)

    def each(self, selector, expression):
        function = f"(selector) => [...document.querySelectorAll(selector)].map(it => {expression})"
        return self.call(function, selector)

    def texts(self, selector):
        """Of those that are shown."""
        found = self.each(selector, "it.checkVisibility() ? it.textContent : null")
        return [text for text in found if text is not None]

    def value(self, selector):
        return self.each(selector, "it.value")[0]

    def box(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def find(self, selector):
        """Waits until it is shown."""
        shown = "it.checkVisibility() && it"
        return eventually(lambda: next(filter(None, self.each(selector, shown)), None))

    def focused(self, selector):
        return self.call("(selector) => document.activeElement.matches(selector)", selector)

    def press(self, *keys):
        """Types into whatever has the focus."""
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def drag(self, selector, *points, kind="mouse"):
        """Through points that are shares of the element's width and height."""
        self.each(selector, "it.scrollIntoView({block: 'nearest'})")
        box = self.box(selector)
        actions = ActionBuilder(self.browser, mouse=PointerInput(kind, kind), duration=20)
        for index, (x, y) in enumerate(points):
            actions.pointer_action.move_to_location(round(box["x"] + x * box["width"]),
                                                    round(box["y"] + y * box["height"]))
            if not index:
                actions.pointer_action.pointer_down()
        actions.pointer_action.pointer_up()
        actions.perform()

    def give_token(self, token):
        eventually(lambda: self.focused("[type=password]"))
        self.press(token, Keys.ENTER)

    def await_equal(self, probe, wanted):
        with contextlib.suppress(AssertionError):
            return eventually(lambda: probe() == wanted)
        self.assertEqual(probe(), wanted)

    def await_texts(self, selector, wanted):
        self.await_equal(lambda: self.texts(selector), wanted)

    def await_text(self, selector, text):
        with contextlib.suppress(AssertionError):
            return eventually(lambda: any(text in each for each in self.texts(selector)))
        self.fail(f"{selector} lacks {text!r}: it has {self.texts(selector)}")

    def await_white(self, selector):
        self.await_equal(lambda: self.call(READ_PIXEL, selector), 255)

    def await_black(self, selector):
        self.await_equal(lambda: self.call(READ_PIXEL, selector), 0)

    def await_polls(self, count):
        """Waits until the page has read the status that many more times."""
        self.call("""(count) => new Promise((resolve) => new PerformanceObserver((list) => {
            count -= list.getEntries().filter(({name}) => name.endsWith('/streams')).length;
            if (count <= 0) resolve();
        }).observe({type: 'resource'}))""", count)

    def assert_quiet(self, *expected):
        """Failed requests go to the console, which only Chromium's driver can read."""
        log = self.browser.get_log("browser") if self.in_chromium else []
        messages = [entry["message"] for entry in log if "favicon" not in entry["message"]]
        self.assertEqual([m for m in messages if not any(text in m for text in expected)], [])

    def clock_time(self, seconds):
        """A Unix time as the page shows it."""
        return self.call("(time) => new Date(1000 * time).toLocaleTimeString()", seconds)

    def source(self, name, frames, size=f"W{WIDTH} H{HEIGHT}"):
        return f"--source={name}={self.file(f'{name}.y4m', y4m(frames, f'{size} F5:1'))}"


class BlankSite(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title>")

    def log_message(self, *arguments):
        pass


class OtherSitePage(Page):
    """Has a site of its own at `origin`, whose one page is blank."""

    def setUp(self):
        super().setUp()
        site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankSite)
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        self.addCleanup(site.server_close)
        self.addCleanup(site.shutdown)
        self.origin = f"http://127.0.0.1:{site.server_port}"
