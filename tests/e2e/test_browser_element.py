"""The element <mjpegd-video>, on another site's page."""

import base64
import json
import random
import signal

from browser_proxy import Proxy
from browsers import BLACK, READ_PIXEL, WHITE, OtherSitePage, Producer
from harness import SIZE, eventually, pictures

VIDEO = "mjpegd-video"
WIDTH, HEIGHT = 320, 192

# Scripts for `Page.call`.
EMBED = """async (script, src, token) => {
    window.seen = {frame: [], draw: [], statechange: [], messages: []};
    window.WebSocket = class extends WebSocket {
        constructor(url) {
            super(url);
            this.addEventListener('message', ({data}) => {
                if (data.byteLength) seen.messages.push(new Uint8Array(data)[0]);
            });
        }
    };
    // As on a real page, the element is there before the module is.
    window.video = Object.assign(document.createElement('mjpegd-video'), {src, token});
    for (const type of ['frame', 'draw'])
        video.addEventListener(type, ({detail}) => seen[type].push(detail));
    video.addEventListener('statechange', () => seen.statechange.push(video.state));
    document.body.replaceChildren(video);
    await new Promise((onload, onerror) => document.head.append(Object.assign(
        document.createElement('script'), {type: 'module', src: script, onload, onerror})));
}"""
# Of the canvas, or of a JPEG as the browser decodes it. They are RGBA, in Base64.
PIXELS = """async (url) => {
    const source = url ? await createImageBitmap(await (await fetch(url)).blob()) : video.canvas;
    const {width, height} = source;
    const canvas = Object.assign(document.createElement('canvas'), {width, height});
    canvas.getContext('2d').drawImage(source, 0, 0);
    const {data} = canvas.getContext('2d').getImageData(0, 0, width, height);
    return btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(''));
}"""
HOLD_DECODING = """() => {
    const decode = createImageBitmap;
    const released = new Promise((resolve) => window.release = resolve);
    window.createImageBitmap = (blob) => released.then(() => decode(blob));
}"""


def typing(count):
    """RGB frames, each with one more mark of coloured pixels than the last."""
    chance, page = random.Random(1), bytearray(b"\xff" * (3 * WIDTH * HEIGHT))
    for _ in range(count):
        left, top = chance.randrange(WIDTH - 9), chance.randrange(HEIGHT - 12)
        for row in range(top, top + 12):
            page[3 * (row * WIDTH + left):3 * (row * WIDTH + left + 9)] = chance.randbytes(27)
        yield bytes(page)


class Element(OtherSitePage):
    def serve_site(self, *options):
        return self.serve(f"--cors-origin={self.origin}", *options)

    def embed(self, server, path, token=""):
        self.visit(self.origin)
        self.call(EMBED, server.url("/mjpegd.js"), server.url(path), token)

    def get(self, expression):
        return self.call(f"() => {expression}")

    def await_state(self, state, old):
        self.await_equal(lambda: self.get("[video.getAttribute('state'), video.old]"), [state, old])

    def notice(self):
        return self.get("video.shadowRoot.querySelector('[part=notice]').textContent")

    def assert_shows(self, source, snapshot):
        self.assertTrue(self.call(PIXELS, None) == self.call(PIXELS, snapshot), "unlike the JPEG")
        shown = bytearray(base64.b64decode(self.call(PIXELS, None)))
        del shown[3::4]
        self.assertEqual(len(shown), len(source))
        # Quality 100 leaves only the rounding of two colour conversions and two transforms.
        self.assertLessEqual(max(abs(a - b) for a, b in zip(shown, source)), 6)

    def test_patches_give_the_sources_pixels_even_if_most_are_never_decoded(self):
        def send(number):
            producer.sendall(b'FRAME XMETA={"n": %d}\n' % number + frames[number])
            eventually(lambda: self.get("seen.frame.length") == number + 1)

        daemon, frames = self.serve_site(), list(typing(16))
        producer, _ = daemon.dial(f"MJPEGD/1 name=desk size={WIDTH}x{HEIGHT} format=rgb24 "
                                  "sampling=444 quality=100 markers=on rate=1/600\n")
        snapshot = daemon.url("/streams/desk/snapshot.jpg")
        daemon.await_status("desk")
        self.embed(daemon, "/streams/desk")
        for number in range(3):
            send(number)
            self.await_equal(lambda: self.get("video.frame?.meta"), {"n": number})
        self.assert_shows(frames[2], snapshot)

        self.call(HOLD_DECODING)
        for number in range(3, 16):
            send(number)
        self.call("() => release()")
        self.await_equal(lambda: self.get("video.frame.meta"), {"n": 15})
        self.assert_shows(frames[15], snapshot)
        self.assertEqual(self.get("seen.frame.map(({meta}) => meta.n)"), list(range(16)))
        self.assertEqual(self.get("[...new Set(seen.draw.map(({meta}) => meta.n))]"),
                         [0, 1, 2, 3, 15])
        self.assertGreater(self.get("seen.messages").count(0), 8, "they were not patches")

    def test_an_unchanged_frame_is_not_called_drawn_if_its_picture_never_was(self):
        daemon = self.serve_site()
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} markers=on rate=1/600\n")
        daemon.await_status("cam")
        self.embed(daemon, "/streams/cam")
        self.call("""() => {
            window.decode = createImageBitmap;
            window.createImageBitmap = () => Promise.reject();
        }""")
        for number, frame in enumerate((WHITE, WHITE, BLACK)):
            if frame == BLACK:
                self.call("() => window.createImageBitmap = decode")
            producer.sendall(b"FRAME XMETA=%d\n" % number + frame)
            eventually(lambda n=number: n in self.get("seen.frame.map(({meta}) => meta)"))
        self.await_equal(lambda: self.get("[...new Set(seen.draw.map(({meta}) => meta))]"), [2])

    def test_it_keeps_an_old_picture_says_so_and_outlasts_a_restart(self):
        proxy = Proxy(self, self.serve_site())
        producer = Producer(proxy.daemon, "cam")
        self.embed(proxy, "/streams/cam")
        self.await_white(VIDEO)
        self.await_state("playing", False)
        self.assertEqual(self.notice(), "")
        producer.kill()
        self.await_state("no-signal", True)
        self.assertIn("No signal since", self.notice())
        self.assertEqual(self.call(READ_PIXEL, VIDEO), 255)

        stopping, proxy.daemon = proxy.daemon, None
        stopping.stop()
        self.await_state("refused", True)
        self.assertIn("Not live since", self.notice())
        proxy.daemon = self.serve_site()
        Producer(proxy.daemon, "cam", [bytes(32 * 32 * 3 // 2)], "size=32x32")
        self.await_state("playing", False)
        self.await_equal(lambda: self.get("video.canvas.width"), 32)
        self.assertEqual(self.notice(), "")

    def test_snapshots_take_over_with_the_token_and_the_metadata(self):
        proxy = Proxy(self, self.serve_site("--view-token=v&+", "--anyone=publish"))
        proxy.refuses_sockets = True
        frames = [[b'FRAME XMETA="%d"\n' % n + frame] for n, frame in enumerate((WHITE, BLACK))]
        producer = Producer(proxy.daemon, "cam", frames[0], f"size={SIZE} markers=on")
        self.embed(proxy, "/streams/cam", "v&+")
        self.await_white(VIDEO)
        producer.frames = frames[1]
        self.await_black(VIDEO)
        self.await_state("refused", False)
        self.assertEqual(self.get("video.frame.meta"), "1")

    def test_a_shared_link_plays_until_it_ends(self):
        admin = self.file("token", b"boss")
        daemon = self.serve_site(self.source("cam", [WHITE]), "--view-token=secret",
                                 f"--admin-token-file={admin}")
        link = json.loads(daemon.fetch("/streams/cam/share?token=boss", "POST", "{}"))["url"]
        self.embed(daemon, link.removeprefix(daemon.url("")))
        self.await_state("playing", False)
        self.await_white(VIDEO)
        admin.write_text("another")
        daemon.process.send_signal(signal.SIGHUP)
        self.await_state("refused", True)
        eventually(lambda: "link" in self.notice())

    def test_a_site_that_is_not_named_shows_snapshots_that_it_cannot_read(self):
        daemon = self.serve(self.source("cam", [WHITE]))
        self.embed(daemon, "/streams/cam")
        self.await_state("refused", False)
        self.await_equal(lambda: self.call(READ_PIXEL, VIDEO), "SecurityError")

    def test_src_may_change_and_the_viewer_leaves_with_the_element(self):
        daemon = self.serve_site(self.source("cam", pictures(2)))
        daemon.fetch(f"/streams/still?size={SIZE}", "PUT", BLACK)
        self.embed(daemon, "/streams/cam?width=32")
        self.await_equal(lambda: self.get("video.canvas.width"), 32)
        self.call("(src) => video.src = src", daemon.url("/streams/still/snapshot.jpg"))
        self.await_equal(lambda: self.get("[video.state, video.canvas.width]"), ["still", 64])
        self.await_black(VIDEO)
        daemon.await_status("cam", viewers=0)
        self.call("(src) => video.src = src", daemon.url("/streams/cam"))
        daemon.await_status("cam", viewers=1)
        self.call("() => video.remove()")
        daemon.await_status("cam", viewers=0)
        self.await_state("off", True)
