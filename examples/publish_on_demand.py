"""Draws a moving square, with its place as metadata, only while someone watches.

python3 publish_on_demand.py [HOST:PORT]

If the daemon needs a token, as it does from another machine, put it in MJPEGD_PUBLISH_TOKEN.
"""

import os
import sys
import time

import numpy as np

import mjpegd

address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9000"
token = os.environ.get("MJPEGD_PUBLISH_TOKEN")
with mjpegd.Publisher("square", address, token=token, format="rgb24") as publisher:
    while True:
        if publisher.wanted:
            left = int(time.monotonic() * 100) % 280
            picture = np.zeros((240, 320, 3), np.uint8)
            picture[100:140, left:left + 40] = (255, 160, 0)
            publisher.send(picture, meta={"box": [left, 100, 40, 40]})
        time.sleep(1 / 30)
