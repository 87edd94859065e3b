"""What the dashboard says when a producer or the daemon goes."""

import json

from browser_proxy import Proxy
from browsers import BLACK, IS_UNCOVERED, WHITE, Keys, Page, Producer
from harness import SIZE, eventually


class Outages(Page):
    def evict(self, daemon, name, newcomer):
        """At --max-streams, an abandoned stream goes at once, and not after its minute."""
        eventually(lambda: daemon.status(name).get("frames_in"))
        daemon.await_status(name, live=False, viewers=0)
        producer = Producer(daemon, newcomer)

        def is_gone():
            nonlocal producer
            # It is refused if it comes just while the page takes the last picture.
            if not producer.thread.is_alive():
                producer = Producer(daemon, newcomer)
            return not daemon.status(name)

        eventually(is_gone)

    def test_a_lost_stream_stays_first_until_it_is_dismissed(self):
        daemon = self.serve("--max-streams=8")
        names = [f"cam{number}" for number in range(1, 9)]
        lost = [Producer(daemon, name) for name in names][4]
        self.visit(daemon.url("/"))
        self.await_texts(".tile .state", ["live"] * 8)
        self.find("[href='#cam5']").send_keys("")
        lost.kill()
        self.await_texts(".tile .state", ["down"] + ["live"] * 7)
        self.assertEqual(self.texts(".total-live, #alarms"), ["1 down", "7/8"])
        self.assertTrue(self.focused("[href='#cam5']"))
        self.await_white(".tile mjpegd-video")

        last_live = daemon.status("cam5")["last_live"]
        self.evict(daemon, "cam5", "cam9")
        self.find(".dismiss")
        events = json.loads(daemon.fetch("/events"))["events"]
        [left] = [event for event in events if event["type"] == "producer_left"]
        times = [self.clock_time(time) for time in (last_live, left["time"])]
        # A page that is opened afterwards has only the events to go by.
        for _ in range(2):
            self.await_texts(".total-live", ["8/9"])
            self.assertEqual(self.texts(".tile .name")[0], "cam5")
            [notice] = self.texts(".tile .notice")
            self.assertIn(lost.address, notice)
            self.assertIn(left["message"].lower(), notice.lower())
            self.assertTrue(any(f"since {time}" in notice for time in times), notice)
            self.assertEqual(self.browser.title, "(1 down) mjpegd")
            self.reload()

        self.find(".dismiss").send_keys(Keys.ENTER)
        self.await_texts(".total-live", ["8/8"])
        self.assertTrue(self.focused(".tile a"))
        self.reload()
        self.await_texts(".total-live", ["8/8"])

    def test_a_dismissed_stream_is_reported_when_it_is_lost_again(self):
        daemon = self.serve("--max-streams=1")
        Producer(daemon, "door").kill()
        self.evict(daemon, "door", "yard")
        self.visit(daemon.url("/"))
        self.find(".dismiss").click()
        self.await_texts(".tile .name", ["yard"])

        # A stream that was removed on purpose is not missed.
        daemon.ask("/streams/yard", "DELETE")
        self.await_text("#empty", "No streams yet")
        Producer(daemon, "door").kill()
        self.evict(daemon, "door", "hall")
        self.await_texts(".tile .name", ["door", "hall"])

    def test_a_stream_that_was_once_removed_is_missed_when_its_next_producer_fails(self):
        daemon = self.serve("--max-streams=1")
        Producer(daemon, "door")
        daemon.await_status("door", live=True)
        daemon.ask("/streams/door", "DELETE")
        daemon.ask(f"/streams/door?size={SIZE}", "PUT", b"less than a frame")
        eventually(
            lambda: json.loads(daemon.fetch("/events"))["events"][-1]["type"] == "producer_left")
        Producer(daemon, "yard")
        daemon.await_status("yard", live=True)
        self.visit(daemon.url("/"))
        self.await_texts(".tile :is(.name, .state)", ["door", "down", "yard", "live"])

    def test_a_silent_producer_is_down_until_it_sends_again(self):
        daemon = self.serve()
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        producer.sendall(WHITE)
        reason = daemon.await_status("cam", live=False, frames_in=1)["reason"]
        self.visit(daemon.url("/#cam"))
        self.await_texts("#detail header .state", ["down"])
        self.await_text("#detail .reason", reason[1:10])
        self.await_white("#detail mjpegd-video")
        producer.sendall(BLACK)
        self.await_black("#detail mjpegd-video")

    def test_a_stream_that_is_long_dead_still_has_its_last_picture(self):
        daemon = self.serve(f"--output=cam={self.folder}/cam.mkv")
        producer = Producer(daemon, "cam")
        eventually(lambda: daemon.status("cam")["frames_in"] > 1)
        producer.kill()
        eventually(lambda: daemon.ask("/streams/cam/snapshot.jpg").status == 503)
        self.visit(daemon.url("/#cam"))
        self.await_white("#detail mjpegd-video")
        self.await_texts("#detail header .state", ["down"])
        self.find("#detail .save").click()
        self.await_text("#detail .saved", "the last picture that came")

    def test_a_restart_is_told_in_full_screen_and_the_picture_comes_back(self):
        proxy = Proxy(self, self.serve())
        for name in ("cam", "door", "yard"):
            Producer(proxy.daemon, name)
        self.visit(proxy.url("/#cam"))
        self.await_white("#detail mjpegd-video")
        self.await_texts(".total-live", ["3/3"])
        self.find("#detail .enlarge").click()
        self.find(":fullscreen mjpegd-video")

        stopping, proxy.daemon = proxy.daemon, None
        stopping.stop()
        self.await_text(":fullscreen .outage", "does not answer")
        self.assertTrue(self.call(IS_UNCOVERED, ":fullscreen .outage"))
        self.assertEqual(self.each("#detail header .state", "it.textContent"), ["unknown"])

        proxy.daemon = self.serve()
        self.await_text(":fullscreen .notice", "Down since")
        Producer(proxy.daemon, "cam", [BLACK])
        self.await_black(":fullscreen mjpegd-video")
        self.await_texts(":fullscreen > p", [])

        # The new daemon has never heard of the other two.
        self.call("() => document.exitFullscreen()")
        self.find("#detail .close").send_keys(Keys.ENTER)
        self.await_texts(".tile .state", ["down", "down", "live"])
        self.find("#dismiss-all").send_keys(Keys.ENTER)
        self.await_texts(".tile .name", ["cam"])

    def test_a_camera_that_is_down_keeps_its_time_across_a_restart(self):
        camera = f"--source=cam={self.folder}/missing.y4m"
        proxy = Proxy(self, self.serve(camera))
        self.visit(proxy.url("/"))
        self.await_text(".tile .headline", "Down since")
        since = self.texts(".tile .headline")[0].split(", for")[0]
        self.await_polls(1)
        proxy.daemon = self.serve(camera, self.source("new", [WHITE]))
        self.await_texts(".tile .state", ["down", "live"])
        self.await_text(".tile .headline", f"{since}, for")

    def test_a_token_that_is_typed_while_the_daemon_is_down_is_kept(self):
        options = self.source("cam", [WHITE]), "--view-token=secret"
        proxy = Proxy(self, self.serve(*options))
        self.visit(proxy.url("/"))
        self.find("#gate input")
        proxy.daemon.stop()
        self.await_text("#outage", "does not answer")
        self.give_token("secret")
        self.await_text("#gate .kept", "will be tried")
        proxy.daemon = self.serve(*options)
        self.await_white(".tile mjpegd-video")
        self.assertEqual(self.texts("#role, #outage, #gate"), ["Signed in to view"])

    def test_a_name_that_no_stream_has_is_said_so(self):
        daemon = self.serve()
        self.visit(daemon.url("/#nosuch"))
        self.await_text("#detail", "There is no stream named “nosuch”")
        for fragment, name in (("<b>%20x", "<b> x"), ("%", "%"), ("nosuch", "nosuch")):
            self.call("(fragment) => location.hash = fragment", fragment)
            self.await_texts(".missing h3", [f"There is no stream named “{name}”."])
        Producer(daemon, "nosuch")
        self.await_white("#detail mjpegd-video")
        self.assertEqual(self.texts(".missing"), [])
        self.assert_quiet()
