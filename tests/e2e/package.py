"""The Python package under test, which is `mjpegd` here, and NumPy."""

import importlib
import sys

from harness import PYTHON_PACKAGE

sys.path.insert(0, PYTHON_PACKAGE)
mjpegd = importlib.import_module("mjpegd")
np = importlib.import_module("numpy")
assert mjpegd.__file__.startswith(PYTHON_PACKAGE), mjpegd.__file__


def noise(*shape, seed=0, dtype="uint8"):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype)
