"""Other sites' pages that use the server."""

from browsers import FETCH, READ_PIXEL, WHITE, OtherSitePage
from harness import SIZE, eventually

# Scripts for `Page.call`.
OPEN_SOCKET = """(url) => new Promise((resolve) => {
    const socket = new WebSocket(url.replace('http', 'ws'));
    socket.onmessage = () => resolve('frame');
    socket.onclose = () => resolve('refused');
})"""
ADD_IMAGE = """(src, crossOrigin) => {
    document.body.replaceChildren(Object.assign(new Image(), {crossOrigin, src}));
}"""


class OtherSite(OtherSitePage):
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
