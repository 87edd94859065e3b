"""Encodes NumPy arrays in this process: python3 encode_arrays.py > gradient.mjpeg"""

import sys

import numpy as np

import mjpegd

scene = np.zeros((240, 420, 3), np.uint8)
scene[:, :, 0] = np.arange(420) % 256
for left in range(0, 100, 4):
    # The slice is read where it lies.
    sys.stdout.buffer.write(mjpegd.encode(scene[:, left:left + 320], format="rgb24", quality=90))
