"""Signing in to the dashboard, and sharing a stream from it."""

import signal
import time
import urllib.parse

from browser_proxy import Proxy
from browsers import WHITE, Keys, Page

TOKENS = "--view-token=v&+guest", "--admin-token=boss", "--publish-token=sender"


class Access(Page):
    def make_links(self):
        self.find("#share summary").send_keys(Keys.ENTER)
        self.find("#share select").send_keys("For an hour")
        self.find("#share .primary").send_keys(Keys.ENTER)

    def test_the_role_is_shown_and_a_bad_token_does_not_cost_a_good_one(self):
        daemon = self.serve(self.source("cam", [WHITE]), *TOKENS)
        self.visit(daemon.url("/"))
        self.await_texts("#role", ["Not signed in"])
        self.give_token("wrong")
        self.await_text("#gate .problem", "Refused")
        self.give_token("v&+guest")
        self.await_white(".tile canvas")
        self.reload()
        self.await_texts("#role", ["Signed in to view"])

        self.find(".masthead .sign-in").send_keys(Keys.ENTER)
        self.give_token("sender")
        self.await_text("#sign-in .problem", "publish token")
        self.assertEqual(self.texts("#role"), ["Signed in to view"])
        self.give_token("boss")
        self.await_texts("#role", ["Signed in as admin"])
        self.find("#sign-out").send_keys(Keys.ENTER)
        self.find("#gate input")
        self.assertEqual(self.texts(".tile"), [])
        self.assertNotIn("boss", self.call("() => JSON.stringify([sessionStorage, localStorage])"))
        self.assert_quiet("status of 401")

    def test_a_streams_own_token_shows_it_and_signing_out_does_not_miss_it(self):
        config = self.file("mjpegd.toml", b'[streams.safe]\nview_token = "key"\n')
        daemon = self.serve(f"--config={config}", self.source("safe", [WHITE]),
                            self.source("yard", [WHITE]))
        self.visit(daemon.url("/#safe"))
        self.await_text("#detail", "There is no stream named")
        self.find("#detail .sign-in").click()
        self.give_token("key")
        self.await_white("#detail canvas")
        self.find("#detail .close").click()
        self.await_texts("#role", ["Signed in to one stream"])
        self.find("#sign-out").click()
        self.await_texts("#role", ["Not signed in"])
        self.await_texts(".tile .name", ["yard"])

    def test_a_server_without_tokens_says_so(self):
        self.visit(self.serve().url("/"))
        self.find(".masthead .sign-in").click()
        self.give_token("any")
        self.await_text("#sign-in .problem", "has no tokens")

    def test_a_token_that_ends_locks_the_page(self):
        token = self.file("token", b"first")
        daemon = self.serve(self.source("cam", [WHITE]), f"--view-token-file={token}")
        self.visit(daemon.url("/#cam"))
        self.give_token("first")
        self.await_white("#detail canvas")
        token.write_text("second")
        daemon.process.send_signal(signal.SIGHUP)
        self.await_text("#lapsed", "no longer accepts")
        self.give_token("second")
        self.await_texts("#detail header .state", ["live"])
        self.assertEqual(self.texts("#lapsed"), [])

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

        video, still, embed = self.texts("#share pre")
        query = "?" + urllib.parse.urlsplit(video).query
        self.assertEqual(video, proxy.url(f"/streams/cam/stream.mjpg{query}"))
        self.assertEqual(still, proxy.url(f"/streams/cam/snapshot.jpg{query}"))
        self.assertEqual(embed, f'<img src="{video}" alt="cam">')
        daemon.fetch(f"/streams/cam/snapshot.jpg{query}")
        self.assertEqual(daemon.ask(f"/streams/cam{query}", "DELETE").status, 403)
        self.find("#share li button").click()
        self.await_text("#share li button", "Copied")

    def test_a_stream_that_anyone_may_watch_gets_its_plain_link(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--admin-token=boss")
        self.visit(daemon.url("/"))
        self.find(".masthead .sign-in").click()
        self.give_token("boss")
        self.await_texts("#role", ["Signed in as admin"])
        self.find(".tile a").click()
        self.make_links()
        self.await_text("#share .hint", "Anyone may watch")
        self.assertEqual(self.texts("#share pre")[0], daemon.url("/streams/cam/stream.mjpg"))

    def test_without_an_admin_token_there_is_no_link(self):
        daemon = self.serve(self.source("cam", [WHITE]), "--view-token=secret")
        self.visit(daemon.url("/#cam"))
        self.give_token("secret")
        self.make_links()
        self.await_text("#sign-in .why", "admin")
        self.press("typo", Keys.ESCAPE)
        self.await_text("#share .problem", "No link was made")
        self.assertEqual(self.value("#sign-in input"), "")
        self.assertNotIn("secret", self.browser.page_source)
