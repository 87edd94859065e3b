"""Puts the extension into the Python package. All else is in pyproject.toml.

It builds the extension with CMake, unless MJPEGD_EXTENSION names one that is built already.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


def build_extension(folder: Path) -> Path:
    headers = sysconfig.get_path("include")
    if not shutil.which("cmake") or not Path(headers, "Python.h").exists():
        raise SystemExit("mjpegd is built with CMake, a C++20 compiler and Python's headers: "
                         "install cmake, g++ and python3-dev")
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, f"-DMJPEGD_PYTHON_HEADERS={headers}",
                    "-DMJPEGD_SERVER=OFF", "-DMJPEGD_GSTREAMER=OFF", "-DMJPEGD_CUDA=OFF",
                    "-DCMAKE_UNITY_BUILD=ON"], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "mjpegd_python", "--parallel",
                    str(len(os.sched_getaffinity(0)))], check=True)
    return folder / "python/mjpegd/_native.abi3.so"


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        built = os.environ.get("MJPEGD_EXTENSION") or build_extension(Path(work, "cmake"))
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "--strip-unneeded", "-o", target, built], check=True)


# Setuptools would otherwise work in build/, which is CMake's.
with tempfile.TemporaryDirectory() as work:
    [version] = re.findall(r"project\(mjpegd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    setup(version=version, cmdclass={"build_ext": BuildWithCMake},
          ext_modules=[Extension("mjpegd._native", sources=[], py_limited_api=True)],
          options={"build": {"build_base": work}, "bdist_wheel": {"py_limited_api": "cp311"}})
