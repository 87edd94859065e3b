"""Streams an X11 desktop to Chromium, by the commands of docs/desktop.md and by TigerVNC with
noVNC, and prints the bytes, the CPU time and the delay of each.

Usage: python3 tests/bench/desktop.py VIDEO [ROUNDS [SCREENSHOT_FOLDER]]
It needs Debian's xvfb, xterm, ffmpeg, tigervnc-standalone-server, novnc, chromium-driver,
python3-selenium, python3-xlib and python3-psutil.
"""

import os
import random
import re
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import Xlib.display

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from browsers import start_chromium  # noqa: E402
from harness import ROOT, Test, eventually  # noqa: E402

SIZE, WARM_UP, SECONDS = "1920x1080", 1.5, 4
LEVELS = 16  # A square in the screen's corner steps through this many greys.
XTERM = ("xterm", "-geometry", "260x68+20+20", "-fa", "DejaVu Sans Mono", "-fs", 9,
         "-bg", "white", "-fg", "black", "-e", sys.executable, "-c")
# It fills the terminal with coloured code, and then adds to it, so many pieces a second.
WRITER = """
import argparse, itertools, time
lines = [line.rstrip()[:84].ljust(85) for line in open(argparse.__file__) if line.strip()]
rows = ["".join("\\n" * (column == 0) + f"\\033[{(30, 31, 34, 32)[(row + column) %% 4]}m" +
                lines[row + 600 * column] for column in range(3)) for row in range(600)]
print(*rows[:60], sep="")
for piece in itertools.cycle(%s):
    print(piece, end="", flush=True)
    time.sleep(1 / %d)
"""
# It counts the WebSocket's bytes, and notes the time and the corner's grey of each drawing.
PAGE = """<!doctype html><body style="margin: 0"><script type="module">
window.bytes = 0;
window.drawings = [];
window.WebSocket = new Proxy(WebSocket, {construct(Socket, given) {
  const socket = new Socket(...given);
  socket.addEventListener('message', ({data}) => bytes += data.byteLength || data.length);
  return socket;
}});
const probe = new OffscreenCanvas(8, 8).getContext('2d');
const watch = (context, method) => context[method] = new Proxy(context[method], {apply(...call) {
  Reflect.apply(...call);
  probe.drawImage(context.canvas, 0, 0, 8, 8, 0, 0, 8, 8);
  drawings.push([Date.now() / 1000, Math.floor(probe.getImageData(4, 4, 1, 1).data[1] / %d)]);
}});
%s
</script>"""
ELEMENT = """await import('./mjpegd.js');
document.body.innerHTML = '<mjpegd-video src="%s"></mjpegd-video>';
watch(document.body.firstChild.canvas.getContext('bitmaprenderer'), 'transferFromImageBitmap');"""
NOVNC = """const {default: RFB} = await import('./core/rfb.js');
new RFB(document.body, `ws://${location.host}/`);
watch(document.querySelector('canvas').getContext('2d'), 'drawImage');"""
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_x(test, *command):
    """The server's process, and its display."""
    process = test.start(*command, "-dpi", 96, "-displayfd", 1, "-nolisten", "tcp", "-noreset",
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    test.addCleanup(process.wait)
    test.addCleanup(process.terminate)  # So that it takes its socket away.
    return process, f":{int(process.stdout.readline())}"


def start_site(test, port, script, vnc_port):
    """websockify serves the page, and for VNC it carries the connection too."""
    shutil.copytree("/usr/share/novnc", test.folder / "site", ignore_dangling_symlinks=True)
    (test.folder / "site/index.html").write_text(PAGE % (256 // LEVELS, script))
    shutil.copy(ROOT / "server/web/mjpegd.js", test.folder / "site")
    process = test.start("websockify", "--web", test.folder / "site", f"127.0.0.1:{port}",
                         f"127.0.0.1:{vnc_port}", **QUIET)
    eventually(lambda: is_open(port))
    return process


def start_mjpegd(test, port):
    """Like `start_vnc`, it gives the display, and the processes that serve it."""
    manual = (ROOT / "docs/desktop.md").read_text().replace("\\\n", "")
    serve, grab = (re.search(f"^{start}(.*)", manual, re.M)[1]
                   for start in ("mjpegd serve", "ffmpeg"))
    x, display = start_x(test, "Xvfb", "-screen", 0, f"{SIZE}x24")
    daemon = test.serve(*shlex.split(serve.replace("9001", "0")),
                        f"--cors-origin=http://127.0.0.1:{port}")
    grab = grab.replace("$DISPLAY", display).replace("9001", str(daemon.own_port("desk")))
    grabber = test.start("ffmpeg", *shlex.split(grab), **QUIET)
    daemon.await_status("desk", live=True)
    src = daemon.url(re.search(r'src="http://[^/]+(/streams/.*?)"', manual)[1])
    start_site(test, port, ELEMENT % src, free_port())
    return display, {"X": x, "FFmpeg": grabber, "mjpegd": daemon.process}


def start_vnc(test, port):
    vnc_port = free_port()
    x, display = start_x(test, "Xtigervnc", "-geometry", SIZE, "-depth", 24, "-localhost",
                         "-SecurityTypes", "None", "-rfbport", vnc_port)
    return display, {"X": x, "websockify": start_site(test, port, NOVNC, vnc_port)}


def cpu_seconds(process):
    root = psutil.Process(process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (root, *root.children(recursive=True)))


def blink(display, seconds):
    """Changes the corner's grey at uneven moments, and gives the time and level of each change."""
    connection, changes = Xlib.display.Display(display), []
    root, end = connection.screen().root, time.time() + seconds
    while time.time() < end:
        level = (len(changes) + 1) % LEVELS
        grey = (2 * level + 1) * 128 // LEVELS
        root.fill_rectangle(root.create_gc(foreground=grey * 0x010101), 0, 0, 16, 16)
        changes.append((time.time(), level))
        connection.sync()
        time.sleep(random.uniform(0.15, 0.25))
    connection.close()
    return changes


def delays(changes, arrivals):
    """A change that was skipped counts until a later one arrives."""
    for index, (changed, _) in enumerate(changes):
        later = changes[index:index + LEVELS // 2]
        shown = [at for at, seen in arrivals
                 if any(seen == level and at >= made for made, level in later)]
        yield min(shown, default=float("inf")) - changed


def measure(browser, start, program, screenshot):
    test, port = Test(), free_port()
    test.setUp()
    try:
        display, processes = start(test, port)
        test.start(*program, env=os.environ | {"DISPLAY": display}, **QUIET)
        browser.get(f"http://127.0.0.1:{port}/")
        eventually(lambda: browser.execute_script("return window.bytes > 50000"))
        time.sleep(WARM_UP)

        def totals():
            return {"Mbit/s": 8e-6 * browser.execute_script("return bytes"),
                    "pictures/s": browser.execute_script("return drawings.length"),
                    **{f"{name} %": 100 * cpu_seconds(each) for name, each in processes.items()},
                    "browser %": 100 * cpu_seconds(browser.service.process)}

        before, began = totals(), time.time()
        # In one process, python-xlib mixes up the extensions of two kinds of X server.
        with ProcessPoolExecutor(1) as pool:
            changes = pool.submit(blink, display, SECONDS).result()
        after, seconds = totals(), time.time() - began
        time.sleep(0.5)
        waits = list(delays(changes, browser.execute_script("return drawings")))
        if screenshot:
            browser.save_screenshot(screenshot)
        figures = {name: (after[name] - before[name]) / seconds for name in after}
        return figures | {"delay ms": 1000 * statistics.median(waits)}
    finally:
        browser.get("about:blank")
        test.doCleanups()


def main(video, rounds="3", screenshots=None):
    scenes = {"Typing": (*XTERM, WRITER % ("'The quick brown fox jumps over the lazy dog. '", 10)),
              "Scrolling": (*XTERM, WRITER % ("rows", 30)),
              "Video": ("ffplay", "-an", "-loop", 0, "-noborder", "-left", 320, "-top", 180,
                        "-x", 1280, "-y", 720, video)}
    # OpenGL is emulated under Xvfb, which would take the cores from what is measured.
    os.environ |= {"SDL_RENDER_DRIVER": "software", "SDL_FRAMEBUFFER_ACCELERATION": "0"}
    browser = start_chromium(os.devnull)
    try:
        browser.set_window_size(1920, 1220)
        for scene, program in scenes.items():
            runs = {start_mjpegd: [], start_vnc: []}
            for _ in range(int(rounds)):
                for start, results in runs.items():
                    file = screenshots and f"{screenshots}/{scene}-{start.__name__}.png"
                    results.append(measure(browser, start, program, file))
            for name, results in zip(("mjpegd", "TigerVNC"), runs.values()):
                medians = (f"{key} {statistics.median(run[key] for run in results):.3g}"
                           for key in results[0])
                print(f"{scene}, {name}:", ", ".join(medians), flush=True)
    finally:
        browser.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
