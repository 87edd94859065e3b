#!/usr/bin/env bash
# Makes timeline.jpg from build/mjpegd, a generator of FFmpeg's, and the tests' Chromium.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

PYTHONPATH=../../tests/e2e /usr/bin/python3 -B - <<'END'
import contextlib, json, time, unittest
from browsers import Keys, Page, Producer
from harness import ffmpeg

SIZE = 640 * 360 * 3 // 2
ZOOM = "mandelbrot=size=640x360:rate=5:start_scale=0.02:end_scale=0.005:end_pts=20:maxiter=400"


class Picture(Page):
    def test(self):
        video = ffmpeg("-f", "lavfi", "-i", ZOOM, "-frames:v", 20, "-pix_fmt", "yuv420p",
                       "-f", "rawvideo", "-")
        frames = [
            f"FRAME XMETA={json.dumps({'zoom': 50 + at, 'focus': 'locked'})}\n".encode()
            + video[at * SIZE:(at + 1) * SIZE] for at in range(20)]
        with contextlib.chdir(self.folder):
            daemon = self.serve("--output=scope=all/scope.mkv",
                                "--output=scope=moved/scope.mkv#when=motion")
        # It stands, moves, stands and is down, and then all but the last again.
        for pause in 0, 12:
            time.sleep(pause)
            producer = Producer(daemon, "scope", frames[:1] * 30 + frames + frames[-1:] * 99,
                                "size=640x360 range=limited matrix=601 markers=on")
            time.sleep(18)
            if not pause:
                producer.kill()

        window = {"width": 1280, "height": 800, "deviceScaleFactor": 1.25, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)
        self.visit(daemon.url("/#scope"))
        for keys, button in (Keys.PAGE_DOWN * 3, ".mark-start"), (Keys.PAGE_UP, ".mark-end"):
            time.sleep(1)
            self.find(".track").send_keys(keys)
            self.find(button).click()
        time.sleep(1)
        ffmpeg("-i", "-", "-pix_fmt", "yuvj444p", "-q:v", 5, "timeline.jpg",
               data=self.browser.get_screenshot_as_png())


unittest.main(defaultTest="Picture")
END
