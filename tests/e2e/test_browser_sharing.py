"""Making links in the dashboard, and opening them."""

import json
import signal
import time
import urllib.parse

from browser_proxy import Proxy
from browsers import READ_PIXEL, WHITE, Keys, Page
from harness import eventually

TOKENS = "--view-token=v&+guest", "--admin-token=boss"


class Sharing(Page):
    def make_links(self):
        self.find("#share summary").send_keys(Keys.ENTER)
        self.find("#share select").send_keys("For an hour")
        self.find("#share .primary").send_keys(Keys.ENTER)

    def link(self, daemon, seconds):
        return json.loads(daemon.fetch("/streams/cam/share?token=boss", "POST",
                                       json.dumps({"seconds": seconds})))["url"]

    def test_a_link_only_shows_pictures_and_expires(self):
        daemon = self.serve(self.source("cam", [WHITE]), *TOKENS)
        proxy = Proxy(self, daemon)
        self.visit(proxy.url("/#cam"))
        self.give_token("v&+guest")
        asked = time.time()
        self.make_links()
        self.give_token("boss")
        self.await_text("#share .hint", "until")
        until = self.call("""(from, to) => Array.from({length: to - from},
            (_, index) => new Date(1000 * (from + index)).toLocaleTimeString())""",
                          int(asked) + 3599, int(time.time()) + 3602)
        self.assertTrue(any(each in self.texts("#share .hint")[0] for each in until))
        self.assertNotRegex(self.browser.page_source, "boss|guest")

        video, still, embed, element = self.texts("#share pre")
        query = "?" + urllib.parse.urlsplit(video).query
        self.assertEqual(video, proxy.url(f"/streams/cam/stream.mjpg{query}"))
        self.assertEqual(still, proxy.url(f"/streams/cam/snapshot.jpg{query}"))
        self.assertEqual(embed, f'<img src="{video}" alt="cam">')
        self.assertEqual(element.split("\n"), [
            f'<script type="module" src="{proxy.url("/mjpegd.js")}"></script>',
            f'<mjpegd-video src="{proxy.url("/streams/cam")}{query}"></mjpegd-video>'])
        daemon.fetch(f"/streams/cam/snapshot.jpg{query}")
        self.assertEqual(daemon.ask(f"/streams/cam{query}", "DELETE").status, 403)
        self.find("#share li button").click()
        self.await_text("#share li button", "Copied")

    def test_where_a_link_would_guard_nothing_the_plain_ones_come_with_the_reason(self):
        for anyone, as_admin, reason in (("off", True, "would guard nothing"),
                                         ("admin", False, "would guard nothing"),
                                         ("view", False, "only the admin")):
            daemon = self.serve(f"--anyone={anyone}", self.source("cam", [WHITE]))
            self.visit(daemon.url(f"/#token={daemon.made_token()}" if as_admin else "/"))
            self.find(".tile a").click()
            self.make_links()
            self.await_text("#share .hint", "never expire")
            self.await_text("#share .hint", reason)
            self.assertEqual(self.texts("#share pre")[0], daemon.url("/streams/cam/stream.mjpg"))
            self.assertEqual(self.texts("#sign-in"), [])

    def test_a_stream_that_only_this_browser_may_watch_gets_a_link_that_expires(self):
        """The mock answers as a daemon that listens for other machines, which no test may start."""
        proxy = Proxy(self, self.serve("--admin-token=boss", self.source("cam", [WHITE])))
        proxy.mocks["/streams/cam/share"] = lambda asked: (
            200, {"token": "made", "expires": time.time() + asked["seconds"]})
        self.visit(proxy.url("/#token=boss"))
        self.find(".tile a").click()
        self.make_links()
        self.await_text("#share .hint", "until")
        self.assertEqual(self.texts("#share pre")[0],
                         proxy.url("/streams/cam/stream.mjpg?token=made"))

    def test_without_the_admin_token_there_is_no_link(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--view-token=secret")
        self.visit(daemon.url("/#cam"))
        self.give_token("secret")
        self.make_links()
        self.await_text("#sign-in .why", "admin.token")
        self.press("typo", Keys.ESCAPE)
        self.await_text("#share .problem", "No link was made")
        self.assertEqual(self.value("#sign-in input"), "")
        self.assertNotIn("secret", self.browser.page_source)

    def test_an_expired_link_says_so_and_asks_for_no_login(self):
        daemon = self.serve(self.source("cam", [WHITE]), *TOKENS)
        video = self.link(daemon, 1)
        still = video.replace("stream.mjpg", "snapshot.jpg")
        eventually(lambda: daemon.ask(still.removeprefix(daemon.url(""))).status == 401)
        for url in (video, still):
            self.visit(url)
            self.await_text("body", "This link has expired.")

    def test_a_tab_that_plays_a_link_ends_on_a_card(self):
        """A new admin token ends a link as its time does, and at a moment that the test picks."""
        admin = self.file("token", b"boss")
        daemon = self.serve(self.source("cam", [WHITE]), "--view-token=secret",
                            f"--admin-token-file={admin}")
        self.visit(daemon.url("/healthz"))
        self.call("(src) => document.body.replaceChildren(Object.assign(new Image(), {src}))",
                  self.link(daemon, 3600))
        self.await_white("img")
        admin.write_text("another")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.await_log("reloaded")
        eventually(lambda: self.call(READ_PIXEL, "img") in range(1, 128))
