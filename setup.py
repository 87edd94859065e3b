"""Puts libmjpegd into the Python package. All else is in pyproject.toml.

It builds the library with CMake, unless MJPEGD_LIBRARY names one that is built already.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
LIBRARY = "libmjpegd.so.1"


def build_library(folder: Path) -> Path:
    if not shutil.which("cmake"):
        raise SystemExit("mjpegd is built with CMake and a C++20 compiler: install cmake and g++")
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-DMJPEGD_SERVER=OFF",
                    "-DMJPEGD_GSTREAMER=OFF", "-DMJPEGD_CUDA=OFF", "-DCMAKE_UNITY_BUILD=ON"],
                   check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0)))],
                   check=True)
    return folder / LIBRARY


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        library = os.environ.get("MJPEGD_LIBRARY") or build_library(Path(work, "cmake"))
        # An editable install is used from the checkout.
        package = Path(ROOT / "library/python" if self.editable_mode else self.build_lib, "mjpegd")
        subprocess.run(["strip", "--strip-unneeded", "-o", package / LIBRARY, library], check=True)


# Setuptools would otherwise work in build/, which is CMake's.
with tempfile.TemporaryDirectory() as work:
    [version] = re.findall(r"project\(mjpegd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    setup(version=version, cmdclass={"build_py": BuildWithLibrary},
          # The library needs no particular Python, but it does need this kind of machine.
          options={"build": {"build_base": work},
                   "bdist_wheel": {"plat_name": sysconfig.get_platform()}})
