"""The kernel's virtual cameras. scripts/camera-check runs these tests in a guest that has them."""

import unittest
from pathlib import Path

from harness import run

SINGLE, MULTI = "/dev/video0", "/dev/video1"
DRIVER = Path("/sys/bus/platform/drivers/vivid")

in_guest = unittest.skipUnless(Path("/etc/systemd/system/check.service").exists(),
                               "it loads and unloads drivers, so it runs only in the guest")


def load():
    """Two devices, each with a webcam at input 0 and an HDMI capture card at input 1."""
    run("modprobe", "vivid", "n_devs=2", "node_types=1,1", "multiplanar=1,2", "num_inputs=2,2",
        "input_types=12,12")
    run("udevadm", "settle")


def unload():
    run("modprobe", "--remove", "vivid")


def unplug():
    (DRIVER / "unbind").write_text("vivid.0")


def plug_in():
    (DRIVER / "bind").write_text("vivid.0")


def control(*arguments, device=SINGLE):
    return run("v4l2-ctl", "--device", device, *arguments).stdout.decode()
