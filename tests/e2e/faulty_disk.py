"""A folder whose writes and syncs a test can block, fail and watch."""

import contextlib
import os
import shutil
from pathlib import Path

from harness import run


class FaultyDisk:
    """It holds for a program that runs with `variables`. Permissions then bind root too."""

    def __init__(self, test):
        if not shutil.which("cc"):
            test.skipTest("there is no C compiler")
        self.control = test.folder.resolve()
        self.folder = self.control / "disk"
        self.folder.mkdir()
        library = self.control / "faulty_disk.so"
        run("cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c"), "-ldl")
        self.variables = {
            "LD_PRELOAD": str(library), "FAULTY_DISK": str(self.control),
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + " verify_asan_link_order=0"}

    @contextlib.contextmanager
    def fault(self, name):
        """`blocked-write`, `blocked-sync` or `failing-sync`."""
        (self.control / name).touch()
        try:
            yield
        finally:
            (self.control / name).unlink()

    def set_space(self, size, free):
        (self.control / "space.new").write_text(f"{size} {free}")
        (self.control / "space.new").rename(self.control / "space")

    def journal(self):
        """Lines such as `sync NAME`, `syncfs NAME`, `rename OLD_NAME` and `waiting FAULT`."""
        journal = self.control / "journal"
        return journal.read_text().splitlines() if journal.exists() else []
