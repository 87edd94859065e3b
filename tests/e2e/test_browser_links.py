"""The dashboard when the link to the daemon is frozen, refused or slow."""

import threading

from browser_proxy import PREFIX, Proxy
from browsers import BLACK, DOTTED_HOST, WHITE, Keys, Page, Producer
from harness import PATIENCE, SIZE, eventually, pictures


class Links(Page):
    def test_a_frozen_socket_is_called_stalled_and_snapshots_take_over(self):
        proxy = Proxy(self, self.serve())
        producer = Producer(proxy.daemon, "cam")
        self.visit(proxy.url("/"))
        self.await_white(".tile mjpegd-video")
        self.await_texts(".tile .state", ["live"])

        proxy.refuses_snapshots = True
        proxy.flowing.clear()
        producer.frames = [BLACK]
        self.await_texts(".tile .state", ["stalled"])
        self.await_text(".tile .notice", "Snapshots fail too")
        proxy.refuses_snapshots = False
        self.await_black(".tile mjpegd-video")
        self.await_texts(".tile .state", ["snapshots"])
        self.await_text(".tile .notice", "Stalled")
        producer.frames = [WHITE]
        self.await_white(".tile mjpegd-video")

        proxy.flowing.set()
        self.await_texts(".tile .state", ["live"])
        self.assertEqual(self.texts(".tile .notice"), [])

    def test_a_refused_socket_is_named_and_snapshots_take_over(self):
        proxy = Proxy(self, self.serve("--view-token=secret"))
        proxy.refuses_sockets = True
        producer = Producer(proxy.daemon, "cam")
        self.visit(proxy.url("/#cam"))
        self.give_token("secret")
        self.await_text("#detail .notice", "refused")
        self.await_text("#detail .notice", "must pass WebSocket on")
        self.await_white("#detail mjpegd-video")
        producer.frames = [BLACK]
        self.await_black("#detail mjpegd-video")
        self.await_texts("#detail header .state", ["snapshots"])
        proxy.refuses_sockets = False
        self.await_texts("#detail header .state", ["live"])

    def test_streams_that_are_meant_to_be_slow_are_not_called_stalled(self):
        daemon = self.serve()
        Producer(daemon, "capped", pictures(2), f"size={SIZE} fps=1/600")
        Producer(daemon, "resting", keys=f"size={SIZE} idle_fps=1/600")
        daemon.dial(f"MJPEGD/1 name=slow size={SIZE} rate=1/600\n")[0].sendall(WHITE)
        self.visit(daemon.url("/"))
        self.await_texts(".tile .state", ["live", "resting", "live"])
        self.await_polls(7)
        self.assertEqual(self.texts(".tile .state"), ["live", "resting", "live"])

    def test_a_frame_that_overtakes_the_status_is_not_waited_for(self):
        def send_a_frame(_):
            proxy.edit_stream = lambda _: None
            producer.sendall(BLACK)
            shown.wait(PATIENCE)

        proxy, shown = Proxy(self, self.serve()), threading.Event()
        producer, _ = proxy.daemon.dial(f"MJPEGD/1 name=slow size={SIZE} rate=1/600\n")
        producer.sendall(WHITE)
        self.visit(proxy.url("/"))
        self.await_white(".tile mjpegd-video")
        proxy.edit_stream = send_a_frame
        self.await_black(".tile mjpegd-video")
        shown.set()
        self.await_polls(7)
        self.assertEqual(self.texts(".tile .state"), ["live"])

    def test_a_proxy_that_hides_the_pages_host_is_named_with_its_cure(self):
        proxy = Proxy(self, self.serve("--admin-token=boss"))
        proxy.rewrites_host = True
        producer = Producer(proxy.daemon, "cam")
        origin = f"http://{DOTTED_HOST}:{proxy.server_port}"
        self.visit(f"{origin}{PREFIX}/")
        self.await_text("#guard", "--cors-origin")
        self.await_text("#guard", DOTTED_HOST)
        self.await_white(".tile mjpegd-video")
        producer.frames = [BLACK]
        self.await_black(".tile mjpegd-video")
        self.await_texts(".tile .state", ["snapshots"])
        self.find(".tile a").click()
        self.await_text("#detail .guard", "--cors-origin")
        self.assert_quiet()
        # No token would help, so none is asked for.
        self.find("#quality-input").send_keys(Keys.LEFT)
        self.await_text("#quality .problem", "--cors-origin")

        proxy.daemon = self.serve(self.source("cam", [WHITE]), f"--cors-origin={origin}")
        self.await_texts("#detail header .state", ["live"])
        self.assertEqual(self.texts("#guard, #detail .guard"), [])

    def test_the_picture_adapts_to_a_slow_link_unless_that_is_turned_off(self):
        def rungs():
            return [it["rung"] for it in proxy.daemon.status("cam")["renditions"] if it["viewers"]]

        proxy = Proxy(self, self.serve())
        proxy.bytes_per_second = 150_000
        Producer(proxy.daemon, "cam", pictures(3, 320, 240), "size=320x240", rate=20)
        self.visit(proxy.url("/#cam"))
        self.find("#adapt:checked")
        eventually(lambda: any(rungs()))
        self.await_texts("#detail header .state", ["reduced"])
        self.find("#adapt").send_keys(Keys.SPACE)
        self.await_equal(rungs, [0])
        self.await_polls(3)
        self.assertEqual(rungs(), [0])
        self.assertEqual(self.texts("#detail header .state"), ["live"])
