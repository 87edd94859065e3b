"""What `cmake --install` and CPack make of the build, used from outside the checkout."""

import importlib.util
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from harness import (BINARY, PYTHON_PACKAGE, ROOT, Test, encode, jpeg_size, mjpegd, pictures, run,
                     split_jpegs, y4m)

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
        by_hand = (sys.executable, self.examples / "protocol_by_hand.py", self.serve().tcp)
        self.assertEqual(self.example_output(f"PYTHONPATH={PYTHON_PACKAGE}", sys.executable, "-B",
                                             self.examples / "encode_arrays.py"),
                         self.example_output(*by_hand))
        for key, code in ("qualty=1", "bad_option"), ("max_bytes=700", "does_not_fit"):
            self.assertIn(f"ERROR code={code}", run(*by_hand, key, status=1).stderr)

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
        installed = f"={self.prefix}/bin/mjpegd serve".encode()
        path = self.file("mjpegd.service", unit.replace(b"=mjpegd serve", installed))
        self.assertNotIn("mjpegd", run("systemd-analyze", "verify", "--man=no", path).stderr)
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", path)


@unittest.skipUnless(all(map(importlib.util.find_spec, ("ensurepip", "pip", "wheel"))),
                     "Python's tools for wheels are not installed")
class Wheel(Test):
    def test_it_encodes_in_a_fresh_environment_with_nothing_else(self):
        run("env", f"MJPEGD_LIBRARY={BUILD}/libmjpegd.so.1", sys.executable, "-B", "-m", "pip",
            "wheel", "--no-index", "--no-deps", "--no-build-isolation", "-w", self.folder, ROOT)
        [wheel] = self.folder.glob("mjpegd-*-py3-none-linux_*.whl")
        run(sys.executable, "-m", "venv", self.folder / "venv")
        run(self.folder / "venv/bin/pip", "install", "--no-index", wheel)
        self.assertTrue(any(self.folder.rglob("site-packages/mjpegd/py.typed")))
        program = ("import mjpegd, sys; sys.stdout.buffer.write("
                   "mjpegd.encode(sys.stdin.buffer.read(), size='64x48', format='i420'))")
        done = run("env", "-i", "-C", "/", self.folder / "venv/bin/python", "-c", program,
                   data=pictures(1)[0])
        self.assertEqual([done.stdout], encode(y4m(pictures(1))))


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
            ("gstreamer1.0-mjpegd", "libgstreamer1.0-0", ["/gstreamer-1.0/libgstmjpegd.so"]),
        ]:
            [package] = self.folder.glob(f"{name}_*.deb")
            depends = text_of("dpkg-deb", "--field", package, "Depends")
            self.assertIn(dependency, depends)
            self.assertEqual("libav" in depends or "boost" in depends, name == "mjpegd")
            contents = text_of("dpkg-deb", "--contents", package)
            for file in files:
                self.assertIn(f"{file}\n", contents)
