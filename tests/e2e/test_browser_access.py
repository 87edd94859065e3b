"""Signing in to the dashboard."""

import signal

from browser_proxy import Proxy
from browsers import DOTTED_HOST, WHITE, Keys, Page
from harness import eventually

TOKENS = "--view-token=v&+guest", "--admin-token=boss", "--publish-token=sender"


class Access(Page):
    def serve_with_a_private_stream(self, *options):
        config = self.file("mjpegd.toml", b'[streams.safe]\nview_token = "key"\n')
        return self.serve(f"--config={config}", self.source("safe", [WHITE]),
                          self.source("yard", [WHITE]), *options)

    def bring_token(self, token):
        """As when the address is pasted into a tab that has the dashboard open."""
        self.call("(token) => location.hash = `token=${token}`", token)

    def test_the_printed_address_opens_it_as_the_admin_and_keeps_no_token(self):
        daemon = self.serve("--anyone=off", self.source("cam", [WHITE]))
        self.visit(daemon.url(f"/#token={daemon.made_token()}"))
        self.assertEqual(self.browser.current_url, daemon.url("/"))
        self.await_texts("#role", ["Signed in as admin"])
        self.assertEqual(self.texts("dialog, .banner"), [])
        self.find(".tile a").click()
        self.find("#quality-input").send_keys(Keys.HOME)
        eventually(lambda: daemon.status("cam")["output"]["quality"] == 1)
        self.browser.back()
        self.await_texts("#detail", [])
        self.assertEqual(self.browser.current_url, daemon.url("/"))
        self.assert_quiet()
        self.reload()
        self.await_texts("#role", ["Signed in as admin"])

    def test_an_open_tab_takes_a_token_from_its_address_unless_it_is_wrong(self):
        daemon = self.serve(self.source("cam", [WHITE]), *TOKENS)
        self.visit(daemon.url("/#token=wrong"))
        self.await_text("#address", "the token is wrong")
        self.find("#gate input")
        self.call("""() => new MutationObserver(() => window.titles += document.title)
            .observe(document.querySelector('title'), {childList: true})""")
        self.bring_token("v%26+guest")
        self.await_texts("#role, #address", ["Signed in to view"])
        for token, refusal in (("wrong", "the token is wrong"), ("%E2%82%AC", "ASCII"),
                               ("sender", "publish token")):
            self.bring_token(token)
            self.await_text("#address", refusal)
            self.await_texts("#role, .tile .state", ["Signed in to view", "live"])
        self.bring_token("boss")
        self.await_texts("#role, #address", ["Signed in as admin"])
        self.assertNotIn("token", self.call("() => String(window.titles)"))
        for _ in range(6):
            self.assertEqual(self.browser.current_url, daemon.url("/"))
            self.browser.back()
        self.browser.forward()

    def test_a_newcomer_is_told_where_the_admin_token_is(self):
        daemon = self.serve("--anyone=off", self.source("cam", [WHITE]))
        self.visit(daemon.url("/#cam"))
        self.find("#quality-input").send_keys(Keys.HOME)
        self.await_text("#sign-in .why", "admin.token")
        self.await_text("#sign-in .where", "terminal")
        self.give_token(daemon.made_token())
        eventually(lambda: daemon.status("cam")["output"]["quality"] == 1)

    def test_an_untrusted_host_name_is_named_with_its_cure_and_a_token_opens_it(self):
        daemon = self.serve("--anyone=view", self.source("cam", [WHITE]))
        self.visit(f"http://{DOTTED_HOST}:{daemon.http}/")
        self.await_text("#gate .why", f"--allow-host '{DOTTED_HOST}'")
        self.assertEqual(self.texts("#outage"), [])
        self.give_token("wrong")
        self.await_text("#gate .problem", "Refused")
        self.give_token(daemon.made_token())
        self.await_texts(".tile .state", ["live"])
        self.find("#sign-out").click()
        self.await_text("#gate .why", "--allow-host")
        self.assertEqual(self.texts(".tile"), [])

        cured = self.serve("--anyone=off", f"--allow-host={DOTTED_HOST}",
                           self.source("cam", [WHITE]))
        self.visit(f"http://{DOTTED_HOST}:{cured.http}/")
        self.await_texts("#role, .tile .state", ["Not signed in", "live"])

    def test_the_role_is_shown_and_a_bad_token_does_not_cost_a_good_one(self):
        daemon = self.serve(self.source("cam", [WHITE]), *TOKENS)
        self.visit(daemon.url("/"))
        self.await_texts("#role", ["Not signed in"])
        self.await_text("#gate .why", "--view-token")
        self.give_token("wrong")
        self.await_text("#gate .problem", "Refused")
        self.give_token("v&+guest")
        self.await_white(".tile mjpegd-video")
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
        daemon = self.serve_with_a_private_stream()
        self.visit(daemon.url("/#safe"))
        self.await_text("#detail", "There is no stream named")
        self.await_text("#detail .if-hidden", "the view token or the admin token")
        self.find("#detail .sign-in").click()
        self.give_token("key")
        self.await_white("#detail mjpegd-video")
        self.find("#detail .close").click()
        self.await_texts("#role", ["Signed in to one stream"])
        self.find("#sign-out").click()
        self.await_texts("#role", ["Not signed in"])
        self.await_texts(".tile .name", ["yard"])

    def test_the_view_token_shows_a_private_stream_and_nothing_calls_that_hidden(self):
        daemon = self.serve_with_a_private_stream(*TOKENS)
        self.visit(daemon.url("/"))
        self.await_text("#gate", "The view token shows every stream")
        self.give_token("v&+guest")
        self.await_texts(".tile :is(.name, .state)", ["safe", "live", "yard", "live"])
        self.find(".masthead .sign-in").click()
        self.await_text("#sign-in .why", "The view token shows every stream")
        self.assertNotIn("hidden", self.find("#sign-in").text)
        self.call("() => location.hash = 'nosuch'")
        self.assertNotRegex(self.find("#detail .missing").text, "hidden|Sign in")

    def test_no_other_token_is_taken_when_the_admins_is_asked_for(self):
        daemon = self.serve_with_a_private_stream(*TOKENS)
        self.visit(daemon.url("/#yard"))
        self.give_token("v&+guest")
        self.find("#quality-input").send_keys(Keys.HOME)
        self.give_token("key")
        self.await_text("#sign-in .problem", "not the admin token")
        self.press(Keys.ESCAPE)
        self.await_text("#quality .problem", "Not changed")
        self.reload()
        self.await_texts("#role, #detail header .state", ["Signed in to view", "live"])

    def test_anyone_admin_still_asks_for_the_token_to_change_a_private_stream(self):
        daemon = self.serve_with_a_private_stream("--anyone=admin")
        self.visit(daemon.url("/#token=key"))
        self.find("[href='#safe']").click()
        self.find("#quality-input").send_keys(Keys.HOME)
        self.give_token(daemon.made_token())
        self.await_texts("#role, #sign-in", ["Signed in as admin"])
        self.await_polls(2)
        self.assertEqual(self.texts("#quality :is(output, .problem)"), ["1"])

    def test_a_token_that_is_cancelled_while_the_daemon_is_down_is_never_tried(self):
        options = self.source("cam", [WHITE]), *TOKENS
        proxy = Proxy(self, self.serve(*options))
        self.visit(proxy.url("/"))
        self.give_token("v&+guest")
        self.await_white(".tile mjpegd-video")
        proxy.daemon.stop()
        self.await_text("#outage", "does not answer")
        self.find(".masthead .sign-in").click()
        self.give_token("boss")
        self.await_text("#sign-in .kept", "will be tried")
        self.find("#sign-in .close").click()
        proxy.daemon = self.serve(*options)
        self.await_texts(".tile .state", ["live"])
        self.await_polls(2)
        self.assertEqual(self.texts("#role"), ["Signed in to view"])
        self.assertNotIn("boss", self.call("() => JSON.stringify(sessionStorage)"))

    def test_a_token_that_ends_locks_the_page(self):
        token = self.file("token", b"first")
        daemon = self.serve(self.source("cam", [WHITE]), f"--view-token-file={token}")
        self.visit(daemon.url("/#cam"))
        self.give_token("first")
        self.await_white("#detail mjpegd-video")
        token.write_text("second")
        daemon.process.send_signal(signal.SIGHUP)
        self.await_text("#lapsed", "no longer accepts")
        self.give_token("second")
        self.await_texts("#detail header .state", ["live"])
        self.assertEqual(self.texts("#lapsed"), [])
