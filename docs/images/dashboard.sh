#!/usr/bin/env bash
# Makes dashboard.jpg from build/mjpegd, FFmpeg's generators, and the tests' Chromium.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; wait; rm -rf "$folder"' EXIT

../../build/mjpegd serve --http 0 --tcp 0 --state-dir "$folder/state" 2>"$folder/log" &
until url=$(grep -om1 'http://127.0.0.1:[0-9]*/' "$folder/log"); do
  kill -0 $!
  sleep 0.1
done

# Plays GENERATOR as the stream NAME for so many SECONDS. It is drawn first, to spare the processor.
publish() {
  local name=$1 seconds=$2 generator=$3
  ffmpeg -v error -f lavfi -i "$generator" -frames:v 45 -pix_fmt yuv420p "$folder/$name.y4m"
  ffmpeg -v fatal -nostdin -re -stream_loop -1 -i "$folder/$name.y4m" -t "$seconds" -f yuv4mpegpipe \
    "${url}streams/$name?range=limited&matrix=601${4:-}" &
}

shape=size=640x360:rate=15
publish garden 120 "mandelbrot=$shape:start_scale=0.02:end_scale=0.01:end_pts=45:maxiter=400"
publish lab 120 "life=size=128x72:rate=15:seed=7:ratio=0.2:mold=12:life_color=#7ee7c0:\
death_color=#0d1b2a:mold_color=#1b3a5c,scale=640:360:flags=neighbor"
publish lobby 120 "gradients=$shape:n=3:c0=#ff9a5a:c1=#c94b9b:c2=#2b3a8f:seed=3:\
x0=0:y0=0:x1=639:y1=359" '&clock=on'
publish printer 120 "smptehdbars=$shape" '&idle_fps=1'
publish workshop 120 "testsrc2=$shape"
publish front-door 3 "mandelbrot=$shape"

PYTHONPATH=../../tests/e2e /usr/bin/python3 -B - "$url" "$folder" <<'END'
import sys, time
from browsers import start_chromium

url, folder = sys.argv[1:]
with start_chromium(folder) as browser:
    window = {"width": 1280, "height": 748, "deviceScaleFactor": 1.25, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)
    dark = {"name": "prefers-color-scheme", "value": "dark"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [dark]})
    browser.get(url)
    time.sleep(30)  # The plots need something to show.
    browser.save_screenshot(f"{folder}/page.png")
END
ffmpeg -v error -y -i "$folder/page.png" -pix_fmt yuvj444p -q:v 5 dashboard.jpg
