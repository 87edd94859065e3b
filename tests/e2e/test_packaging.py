"""What `cmake --install` and CPack make of the build, used from outside the checkout."""

import importlib.util
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from harness import BINARY, Test, encode, jpeg_size, mjpegd, pictures, run, split_jpegs, y4m

BUILD = Path(BINARY).parent


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"not installed: {missing}")


def text_of(*command):
    return run(*command).stdout.decode()


def flags_of(command):
    return set(re.findall(r"(?m)^ {2,10}(?:-\w, *)?(--[a-z-]+)", text_of(BINARY, command, "-h")))


class Installed(Test):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.prefix = Path(folder.name)
        run("cmake", "--install", BUILD, "--prefix", cls.prefix)
        cls.library = next(cls.prefix.rglob("libmjpegd.so.1"))
        cls.examples = cls.prefix / "share/doc/libmjpegd-dev/examples"

    def example_output(self, *command):
        output = run("env", f"LD_LIBRARY_PATH={self.library.parent}", *command).stdout
        jpegs = split_jpegs(output)
        self.assertEqual([jpeg_size(jpeg) for jpeg in set(jpegs)], [(320, 240)] * 25)
        return jpegs

    def test_the_program_encodes(self):
        video = y4m(pictures(2))
        done = run("env", "-C", "/", self.prefix / "bin/mjpegd", "encode", "-", "-", data=video)
        self.assertEqual(split_jpegs(done.stdout), encode(video))

    def test_the_library_exports_its_header_and_needs_only_the_language(self):
        header = (self.prefix / "include/mjpegd.h").read_text()
        symbols = text_of("nm", "--dynamic", "--defined-only", self.library)
        self.assertEqual(set(re.findall(r" [^A] (\w+)", symbols)),
                         set(re.findall(r"(mjpegd_\w+)\(", header)))
        needed = re.findall(r"NEEDED +(\w+)", text_of("objdump", "-p", self.library))
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"ld", "libc", "libgcc_s", "libm", "libstdc"})

    def test_the_c_example_builds_with_pkg_config_and_with_cmake(self):
        flags = text_of("env", f"PKG_CONFIG_PATH={self.library.parent}/pkgconfig",
                        "pkg-config", "--cflags", "--libs", "mjpegd")
        run("cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
            self.examples / "encode.c", *flags.split(), "-o", self.folder / "plain")
        run("cmake", "-GNinja", "-S", self.examples, "-B", self.folder,
            f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", self.folder)
        first = bytes(x % 256 for x in range(320)) * 240 + b"\x60" * 19200 + b"\xa0" * 19200
        expected = encode(first, "--size", "320x240", "--range", "full", "--quality", 90)
        for program in "plain", "encode":
            self.assertEqual(self.example_output(self.folder / program)[:1], expected)

    @unittest.skipUnless(importlib.util.find_spec("numpy"), "NumPy is not installed")
    def test_the_numpy_examples_agree(self):
        self.assertEqual(
            self.example_output(sys.executable, self.examples / "numpy_library.py"),
            self.example_output(sys.executable, self.examples / "numpy_tcp.py", self.serve().tcp))

    def test_the_sample_configuration_holds_with_every_line_switched_on(self):
        sample = (self.prefix / "share/mjpegd/mjpegd.toml").read_bytes()
        for text in sample, re.sub(rb"(?m)^#(?=\S)", b"", sample):
            self.assertEqual(len(encode(y4m(pictures(1)), "--config", self.file("c", text))), 1)

    @needs("man")
    def test_the_man_page_has_every_flag(self):
        done = run("env", "LC_ALL=C", "man", "--warnings", "-M", self.prefix / "share/man",
                   "mjpegd")
        self.assertEqual(done.stderr, "")
        flags = flags_of("serve") | flags_of("encode") | flags_of("send")
        self.assertLessEqual({"--max-bytes", "--verify", "--output"}, flags)
        self.assertLessEqual(flags, set(done.stdout.decode().split()))
        self.assertIn("man or bash", mjpegd("generate", "pdf", status=2).stderr)

    def test_bash_completes_commands_and_their_own_flags(self):
        def offers(*words):
            script = ('source "$0"; COMP_WORDS=(mjpegd "$@") COMP_CWORD=$#; '
                      '_mjpegd mjpegd "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; '
                      'echo "${COMPREPLY[@]}"')
            completion = self.prefix / "share/bash-completion/completions/mjpegd"
            return set(text_of("bash", "-c", script, completion, *words).split())

        self.assertEqual(offers("se"), {"send", "serve"})
        self.assertEqual(offers("serve", "--demo", "--"), flags_of("serve"))
        self.assertEqual(offers("encode", "--ver"), {"--verify"})
        self.assertEqual(offers("serve", "--config", "-"), set())

    @needs("systemd-analyze")
    def test_systemd_accepts_the_unit_and_finds_it_confined(self):
        unit = (self.prefix / "lib/systemd/system/mjpegd.service").read_bytes()
        path = self.file("mjpegd.service",
                         unit.replace(b"ExecStart=", f"ExecStart={self.prefix}/bin/".encode()))
        self.assertNotIn("mjpegd", run("systemd-analyze", "verify", "--man=no", path).stderr)
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", path)


@needs("dpkg-shlibdeps", "file")
class Debian(Test):
    def test_packages_hold_their_files_and_name_their_dependencies(self):
        if not re.search(r"libavformat\S* => (/usr)?/lib/", text_of("ldd", BINARY)):
            self.skipTest("the program is built against an FFmpeg that is not the system's")
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        for name, dependency, files in [
            ("mjpegd", "libavformat", ["/usr/bin/mjpegd", "/etc/mjpegd/mjpegd.toml",
                                       "/usr/lib/systemd/system/mjpegd.service"]),
            ("libmjpegd1", "libstdc++6", ["/libmjpegd.so.1"]),
            ("libmjpegd-dev", "libmjpegd1 (=", ["/usr/include/mjpegd.h", "/mjpegd.pc"]),
        ]:
            [package] = self.folder.glob(f"{name}_*.deb")
            depends = text_of("dpkg-deb", "--field", package, "Depends")
            self.assertIn(dependency, depends)
            self.assertEqual("libav" in depends or "boost" in depends, name == "mjpegd")
            contents = text_of("dpkg-deb", "--contents", package)
            for file in files:
                self.assertIn(f"{file}\n", contents)
