"""What `cmake --install` and CPack make of the build, used from outside the checkout."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from harness import (BINARY, PATIENCE, PYTHON_PACKAGE, ROOT, Test, encode, jpeg_size, mjpegd,
                     pictures, run, split_jpegs, y4m)
from test_clients import NetworkTest, succeeds

BUILD = Path(BINARY).parent
FFMPEG_MODULE = BUILD / "lib/mjpegd/ffmpeg.so"
HAS_CUDA = (BUILD / "lib/mjpegd/cuda.so").exists()
INSTALLING = (ROOT / "docs/install.md").read_text()
[VERSION] = re.findall(r"project\(mjpegd VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())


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

    def test_the_program_finds_its_modules_in_the_prefix(self):
        info = text_of("env", "-i", "-C", "/", self.prefix / "bin/mjpegd", "info")
        loaded = re.findall(r"(\w+) +loads", info)
        self.assertEqual(loaded, ["ffmpeg", "text"] + ["cuda"] * HAS_CUDA)

    def test_the_program_finds_the_stand_in_for_libjpeg_in_the_prefix(self):
        maps = text_of(self.prefix / "bin/mjpegd", "run", "--", "cat", "/proc/self/maps")
        self.assertIn(str(self.library.with_name("libmjpegd-preload.so")), maps)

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
        by_hand = (sys.executable, self.examples / "protocol_by_hand.py",
                   self.serve("--anyone=off").tcp)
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


class Version(Test):
    def test_the_program_the_chart_and_the_manual_agree(self):
        line = mjpegd("--version").stdout.decode()
        self.assertRegex(line, rf"^mjpegd {re.escape(VERSION)} \(([0-9a-f]{{7}}|unknown)\)\n$")
        self.assertTrue(mjpegd("info").stdout.decode().startswith(line))
        for file, pattern in [("deploy/helm/mjpegd/Chart.yaml", r'ersion: "?(\d[\d.]+)'),
                              ("docs/kubernetes.md", r"/mjpegd:([\d.]+)")]:
            self.assertEqual(re.findall(pattern, (ROOT / file).read_text()), [VERSION] * 2)


@needs("git", "ninja")
class Commit(Test):
    """A small program that is given its version as mjpegd is."""

    def setUp(self):
        super().setUp()
        self.clone = self.folder / "a clone"
        for name in (".gitattributes", "cmake/version.cmake", "cmake/write_version.cmake",
                     "server/cli/version.h", "server/cli/version.cpp.in"):
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.clone / name)
        # It is not copied, since in an archive it is already filled in.
        (self.clone / "cmake/archived-commit").write_text("$Format:%H$\n")
        (self.clone / "main.cpp").write_text('#include <cstdio>\n#include "server/cli/version.h"\n'
                                             "int main() { std::puts(mjpegd::version_line()); }\n")
        (self.clone / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(small VERSION 1.2.3 LANGUAGES CXX)\n"
            "include_directories(.)\nadd_executable(small main.cpp)\n"
            "include(cmake/version.cmake)\nadd_version_line(small)\n")
        self.git("init", "--initial-branch=fix/c++")
        self.git("add", ".")
        self.first = self.commit()

    def git(self, *arguments, folder=None):
        return text_of("env", "GIT_CONFIG_GLOBAL=/dev/null", "git", "-C", folder or self.clone,
                       "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments).strip()

    def commit(self, folder=None):
        self.git("commit", "--allow-empty", "--message=More", folder=folder)
        return self.git("rev-parse", "HEAD", folder=folder)[:7]

    def found_in(self, sources, given=""):
        run("cmake", "-DVERSION=1", f"-DCOMMIT={given}", f"-DOUTPUT={self.folder}/version.cpp",
            "-P", sources / "cmake/write_version.cmake")
        return re.search(r"mjpegd 1 \((.*)\)", (self.folder / "version.cpp").read_text())[1]

    def test_a_new_commit_compiles_one_file_and_no_commit_none(self):
        def build(commit):
            log = text_of("cmake", "--build", self.folder / "build")
            self.assertEqual(text_of(self.folder / "build/small"), f"mjpegd 1.2.3 ({commit})\n")
            return re.findall(r"Building CXX object \S+/(\S+)", log)

        run("cmake", "-GNinja", "-DCMAKE_UNITY_BUILD=ON", "-S", self.clone,
            "-B", self.folder / "build")
        self.assertEqual(len(build(self.first)), 2)
        self.assertEqual(build(self.first), [])
        self.assertEqual(build(self.commit()), ["version.cpp.o"])

    def test_a_worktree_gives_its_own(self):
        tree = self.folder / "tree"
        self.git("worktree", "add", "--detach", tree)
        second = self.commit(tree)
        self.assertEqual((self.found_in(tree), self.found_in(self.clone)), (second, self.first))

    def test_an_archive_gives_its_own_and_a_copy_none_inside_another_repository(self):
        self.git("archive", "--prefix=archive/", "--output", self.folder / "sources.tar", "HEAD")
        copy = shutil.copytree(self.clone, self.folder / "copy", ignore=lambda *_: [".git"])
        copy = copy.rename(self.clone / "copy")
        run("tar", "-C", self.clone, "-xf", self.folder / "sources.tar")
        self.commit()
        self.assertEqual(self.found_in(self.clone / "archive"), self.first)
        self.assertEqual(self.found_in(copy), "unknown")
        self.assertEqual(self.found_in(copy, given="0123456789abcdef"), "0123456")

    def test_the_files_that_the_images_build_sees_are_enough(self):
        kept = re.findall(r"(?m)^!(\S+)", (ROOT / ".dockerignore").read_text())
        for step in ("status",), ("pack-refs", "--all"), ("checkout", "--detach"):
            with self.subTest(step):
                commit = self.commit()
                self.git(*step)
                context = shutil.copytree(self.clone, self.folder / step[0],
                                          ignore=lambda *_: [".git"])
                run("env", "-C", self.clone, "cp", "--parents", "--recursive",
                    *(name for name in kept if (self.clone / name).exists()), context)
                self.assertEqual(self.found_in(context), commit)


class Container(NetworkTest):
    """The image's command and variables, with a folder in place of its volume."""

    STREAM = "http://192.0.2.7:8080/streams/cam"

    def setUp(self):
        super().setUp()
        dockerfile = (ROOT / "Dockerfile").read_text()
        self.assertEqual(re.findall(r"(?m)^VOLUME (.*)", dockerfile), ["/var/lib/mjpegd"] * 2)
        self.volume = self.folder / "volume"
        variables = re.search(r"(?m)^ENV (MJPEGD.*)", dockerfile)[1]
        self.variables = variables.replace("/var/lib/mjpegd", str(self.volume)).split()
        self.usual = json.loads(re.search(r"(?m)^CMD (.*)", dockerfile)[1])

    def run_image(self, *arguments):
        """Returns the process, and the arguments with which curl is the admin."""
        process, log = self.start_daemon(*self.variables, "mjpegd", *(arguments or self.usual))
        token = (self.volume / "admin.token").read_text().strip()
        self.assertIn(f"{self.volume}/admin.token", log)
        self.assertNotIn(token, log)
        run(*self.inside, *self.variables, "mjpegd", "health")
        return process, ("--oauth2-bearer", token)

    def test_by_itself_it_opens_only_to_the_admin(self):
        _, admin = self.run_image()
        self.assertEqual(self.publish(self.STREAM), 401)
        self.assertEqual(self.publish(self.STREAM, *admin), 200)
        self.assertEqual(self.status_of(f"{self.STREAM}/snapshot.jpg"), 401)

    def test_the_manuals_commands_let_the_host_watch_and_publish_and_keep_token_and_mask(self):
        commands = re.findall(r"(?m)^docker run .*", INSTALLING.replace("\\\n", ""))
        for command in commands:
            self.assertRegex(command, r" -v [\w-]+:/var/lib/mjpegd ")
            self.assertEqual(set(re.findall(r" -p ([^:]+)", command)), {"127.0.0.1"})
        first, second = (shlex.split(command[command.index(" serve"):]) for command in commands)
        change = self.STREAM, "-X", "PATCH", "-d", '{"mask": "64x48+0+0"}'

        process, admin = self.run_image(*first)
        self.assertEqual(self.publish(self.STREAM), 200)
        bare = self.curl(f"{self.STREAM}/snapshot.jpg")
        self.assertEqual(self.status_of(*change), 401)
        self.assertEqual(self.status_of(*change, *admin), 200)
        masked = self.curl(f"{self.STREAM}/snapshot.jpg")
        self.assertEqual((bare[0], masked[0], bare == masked), (200, 200, False))
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)

        self.assertEqual(self.run_image(*second)[1], admin)
        self.assertEqual(self.publish(self.STREAM), 200)
        self.assertEqual(self.curl(f"{self.STREAM}/snapshot.jpg"), masked)


@unittest.skipUnless(all(map(importlib.util.find_spec, ("ensurepip", "pip", "wheel"))),
                     "Python's tools for wheels are not installed")
class Wheel(Test):
    def test_it_encodes_in_a_fresh_environment_with_nothing_else(self):
        run("env", f"MJPEGD_EXTENSION={BUILD}/python/mjpegd/_native.abi3.so", sys.executable, "-B",
            "-m", "pip", "wheel", "--no-index", "--no-deps", "--no-build-isolation", "-w",
            self.folder, ROOT)
        [wheel] = self.folder.glob(f"mjpegd-{VERSION}-cp311-abi3-linux_*.whl")
        run(sys.executable, "-m", "venv", self.folder / "venv")
        run(self.folder / "venv/bin/pip", "install", "--no-index", wheel)
        self.assertTrue(any(self.folder.rglob("site-packages/mjpegd/py.typed")))
        program = ("import mjpegd, sys; sys.stdout.buffer.write("
                   "mjpegd.encode(sys.stdin.buffer.read(), size='64x48', format='i420'))")
        done = run("env", "-i", "-C", "/", self.folder / "venv/bin/python", "-c", program,
                   data=pictures(1)[0])
        self.assertEqual([done.stdout], encode(y4m(pictures(1))))
        self.assertLess(wheel.stat().st_size, 2_000_000)
        if HAS_CUDA:
            self.assert_loads_the_installed_cuda_module(self.folder / "venv")

    def assert_loads_the_installed_cuda_module(self, prefix):
        run("cmake", "--install", BUILD, "--component", "cuda", "--prefix", prefix)
        # The module is loaded whether or not it then finds a GPU.
        program = ("import contextlib, mjpegd\n"
                   "with contextlib.suppress(Exception):\n"
                   "    mjpegd.encode(bytes(64), size='8x8', format='gray', backend='cuda')\n"
                   "print(open('/proc/self/maps').read())")
        maps = text_of("env", "-i", "-C", "/", prefix / "bin/python", "-c", program)
        self.assertIn(f"{prefix}/lib/mjpegd/cuda.so", maps)


@needs("dpkg-shlibdeps", "file")
class Debian(Test):
    CONFIGURATION = "/etc/mjpegd/mjpegd.toml"

    @classmethod
    def setUpClass(cls):
        if not re.search(r"libavformat\S* => (/usr)?/lib/", text_of("ldd", FFMPEG_MODULE)):
            raise unittest.SkipTest("the program's FFmpeg is not the system's")
        cls.packages = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.packages)

    def on_a_copy_of_the_system(self, script):
        """What a script prints. It has an empty database of packages and no systemd, and all that
        it changes is forgotten. `old` installs a stand-in for a release that shipped the mode 644,
        and `new` this release."""
        overlays = f"""cd {self.folder}; mkdir -p changes; mount -t tmpfs none changes; cd changes
            for top in etc usr; do
              mkdir $top $top.work
              mount -t overlay -o lowerdir=/$top,upperdir=$top,workdir=$top.work none /$top
            done
            mount -t tmpfs none /run; mount -t tmpfs none /var/lib/dpkg"""
        if os.geteuid() != 0 or not succeeds("unshare", "--mount", "sh", "-ec", overlays):
            self.skipTest("it needs root, and overlay mounts")
        [package] = self.packages.glob("mjpegd_*.deb")
        return text_of("unshare", "--mount", "sh", "-ec", f"""{overlays}
            umask 022; file={self.CONFIGURATION}; rm -rf /etc/mjpegd
            mkdir -p old/DEBIAN old/etc/mjpegd; echo '# Old' >old$file
            echo $file >old/DEBIAN/conffiles
            printf 'Package: mjpegd\\nVersion: 0.0.1\\nArchitecture: all\\n' >old/DEBIAN/control
            dpkg-deb --build old >&2
            old() {{ dpkg --log=log --install old.deb >&2; }}
            new() {{ dpkg --log=log --force-depends "$@" --install {package} >&2; }}
            {script}""")

    def test_only_root_and_the_service_may_read_the_configuration(self):
        edit = "old; echo '# Mine' >>$file"
        for steps, expected in [
            ("new", ["mjpegd 640"]),
            ("rm -f /usr/bin/systemd-sysusers; new", ["mjpegd 640"]),
            ("old; new", ["mjpegd 640"]),
            (f"{edit}; new --force-confold; rm $file.dpkg-dist", ["mjpegd 640"]),
            (f"{edit}; new --force-confnew", ["mjpegd 640"] * 2),
            ("old; dpkg-statoverride --add root root 644 $file; new", ["root 644"]),
            ("old; chgrp video $file; new", ["video 644"]),
            ("new; chmod 644 $file; new", ["mjpegd 644"]),
        ]:
            with self.subTest(steps):
                modes = self.on_a_copy_of_the_system(f"{steps}; stat --format '%G %a' $file*")
                self.assertEqual(modes.splitlines(), expected)

    def test_the_program_recommends_its_modules(self):
        [package] = self.packages.glob("mjpegd_*.deb")
        recommends = text_of("dpkg-deb", "--field", package, "Recommends")
        for module in ["ffmpeg", "text"] + ["cuda"] * HAS_CUDA:
            self.assertIn(f"mjpegd-{module} (= {VERSION})", recommends)

    def test_packages_hold_their_files_and_name_their_dependencies(self):
        for name, dependency, files in [
            ("mjpegd", "libboost", ["/usr/bin/mjpegd", self.CONFIGURATION, "/CHANGELOG.md",
                                    "/usr/lib/systemd/system/mjpegd.service"]),
            ("mjpegd-ffmpeg", "mjpegd (=", ["/usr/lib/mjpegd/ffmpeg.so"]),
            ("mjpegd-text", "fonts-dejavu-core", ["/usr/lib/mjpegd/text.so"]),
            *[("mjpegd-cuda", "libstdc++6", ["/usr/lib/mjpegd/cuda.so"])] * HAS_CUDA,
            ("libmjpegd1", "libstdc++6", ["/libmjpegd.so.1", "/libmjpegd-preload.so"]),
            ("libmjpegd-dev", "libmjpegd1 (=", ["/usr/include/mjpegd.h", "/mjpegd.pc"]),
            ("gstreamer1.0-mjpegd", "libgstreamer1.0-0", ["/gstreamer-1.0/libgstmjpegd.so"]),
        ]:
            [package] = self.packages.glob(f"{name}_{VERSION}_*.deb")
            depends = text_of("dpkg-deb", "--field", package, "Depends")
            self.assertIn(dependency, depends)
            for library, owner in ("boost", ""), ("libav", "-ffmpeg"), ("pango", "-text"):
                self.assertEqual(library in depends, name == f"mjpegd{owner}")
            contents = text_of("dpkg-deb", "--contents", package)
            for file in files:
                self.assertIn(f"{file}\n", contents)
