"""`mjpegd run`, and the stand-in for libjpeg under each way of calling libjpeg and TurboJPEG."""

import os
import pickle
import re
import shutil
import sys
import unittest
from pathlib import Path

import numpy as np
from harness import BINARY, SANITIZERS, mjpegd, run
from PIL import Image
from preloading import LIBRARY, PREFIX, PreloadTest, outcomes, scene

HERE = Path(__file__).parent
GRAY, RGB, YCBCR, CMYK = 1, 2, 3, 4
ORDERS = dict(zip((RGB, *range(6, 16)),
                  "RGB RGB RGBX BGR BGRX XBGR XRGB RGBX BGRX XBGR XRGB".split()))
SAMPLINGS = [dict(across=1, down=1), dict(across=2, down=1), dict(across=2, down=2)]
GREY = dict(colours=GRAY, stored=GRAY, across=1, down=1)
PICTURE = scene(301, 133)


def padded_planes(picture, across, down, block=8):
    width, height = picture.size
    pixels = np.pad(picture.convert("YCbCr"), ((0, -height % (block * down)),
                                               (0, -width % (block * across)), (0, 0)), "edge")
    return [Image.fromarray(pixels[..., c]).reduce((across, down) if c else 1).tobytes()
            for c in range(3)]


def job(picture=PICTURE, colours=RGB, **options):
    """What libjpeg_user.py takes."""
    if colours in ORDERS:
        pixels = np.asarray(picture.convert("RGBA"))[..., list(map("RGBX".index, ORDERS[colours]))]
    else:
        pixels = np.atleast_3d(picture.convert({GRAY: "L", YCBCR: "YCbCr", CMYK: "CMYK"}[colours]))
    if options.get("raw"):
        data = b"".join(padded_planes(picture, options["across"], options["down"]))
    else:
        data = pixels[::-1 if options.get("bottom_up") else 1].tobytes()
    return dict(width=picture.width, height=picture.height, components=pixels.shape[2],
                colours=colours, **options), data


@unittest.skipUnless(shutil.which("cc"), "there is no C compiler")
class CallsTest(PreloadTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.build("user.so", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib")

    @classmethod
    def build(cls, name, *options):
        run("cc", "-shared", "-fPIC", "-o", cls.folder / name, HERE / "libjpeg_user.c", *options,
            "-ljpeg")

    def call(self, *request, preloaded=True):
        done = (self.run_preloaded if preloaded else run)(
            sys.executable, "-BS", HERE / "libjpeg_user.py", self.folder,
            data=pickle.dumps(request))
        self.outcomes = outcomes(done.stderr)
        return pickle.loads(done.stdout)

    def assert_taken(self, cases, picture=PICTURE):
        """Returns our JPEGs."""
        cases = [{"picture": picture, **case} for case in cases]
        jobs = [job(**case) for case in cases]
        theirs, ours = self.call("encode", jobs, preloaded=False), self.call("encode", jobs)
        self.assertEqual(self.outcomes, {"taken": len(jobs)})
        for case, (asked, _), our, their in zip(cases, jobs, ours, theirs):
            with self.subTest(**asked):
                self.assert_as_asked(our, their, case["picture"], case.get("optimize"))
        return ours

    def test_every_colour_order_and_sampling(self):
        self.assert_taken([dict(colours=colours, rows_at_once=rows, **form)
                           for colours in (*ORDERS, YCBCR) for rows in (1, 500)
                           for form in (*SAMPLINGS, dict(stored=GRAY))] + [GREY])

    def test_raw_data(self):
        self.assert_taken([dict(raw=1, **form) for form in (*SAMPLINGS, GREY)])

    def test_the_extremes_of_quality(self):
        noise = Image.fromarray(np.random.default_rng(1).choice(np.uint8([0, 255]), (64, 300, 3)))
        self.assert_taken([dict(picture=picture, quality=quality, optimize=optimize, **form)
                           for picture, qualities in ((PICTURE, (1, 8, 13, 50, 95, 98, 100)),
                                                      (noise, (100,)))
                           for quality in qualities for optimize in (0, 1)
                           for form in (SAMPLINGS[0], SAMPLINGS[2], GREY)])

    def test_flat_colours_are_those_of_libjpeg(self):
        colours = np.random.default_rng(2).integers(0, 256, (5, 40, 3), np.uint8)
        colours[0, :3] = (0, 0, 0), (255, 255, 255), (0, 0, 255)
        card = Image.fromarray(colours.repeat(16, 0).repeat(16, 1)[:-11, :-15])
        jobs = [job(card, order, quality=quality, restart=7, rows_at_once=rows, **form)
                for order, rows in ((RGB, 1), (10, 500)) for quality in (20, 75, 85, 100)
                for form in (*SAMPLINGS, dict(stored=GRAY))]
        theirs, ours = self.call("encode", jobs, preloaded=False), self.call("encode", jobs)
        self.assertEqual(self.outcomes, {"taken": len(jobs)})
        for (asked, _), our, their in zip(jobs, ours, theirs):
            self.assertTrue(our == their, asked)

    def test_every_kind_of_edge(self):
        sizes = (32, 128), (33, 129), (40, 120), (65, 72), (264, 24), (257, 17), (4100, 1)
        self.assert_taken([dict(picture=scene(*size), raw=raw, **form)
                           for size in sizes for raw in (0, 1) for form in (*SAMPLINGS, GREY)]
                          + [dict(picture=scene(65500, 3))])

    def test_restart_intervals_and_own_huffman_tables(self):
        self.assert_taken([dict(restart=restart, optimize=optimize, **form)
                           for restart in (1, 7, 19, 100, 65535) for optimize in (0, 1)
                           for form in (*SAMPLINGS, GREY)] + [dict(huffman=1), {}])

    def test_the_bytes_do_not_depend_on_how_rows_come_or_on_suspension(self):
        for common in (dict(quality=97, restart=5), dict(raw=1, across=2, down=2, quality=97)):
            ways = [dict(rows_at_once=rows, suspends=suspends, bottom_up=up, **common)
                    for rows in (1, 7, 16, 17, 500) for suspends in (0, 1)
                    for up in (0, 1) if not (up and "raw" in common)]
            self.assertEqual(len(set(self.assert_taken(ways))), 1)

    def test_what_the_kernels_can_not_make_is_left_untouched(self):
        reasons = {"progressive": [dict(progressive=1)], "arithmetic": [dict(arithmetic=1)],
                   "smoothing": [dict(smoothing=30)],
                   "too small": [dict(picture=scene(1, 1)), dict(picture=scene(31, 200))],
                   "neither YCbCr": [dict(colours=CMYK, stored=CMYK), dict(stored=RGB)],
                   "sampling": [dict(across=4, down=1), dict(across=1, down=2)],
                   "quantization": [dict(quality=3, wide_steps=1), dict(own_cr_steps=1)],
                   "Huffman": [dict(huffman=2), dict(huffman=3)]}
        jobs = [job(**case) for cases in reasons.values() for case in cases]
        theirs = self.call("encode", jobs, preloaded=False)
        self.assertEqual(self.call("encode", jobs), theirs)
        for reason, cases in reasons.items():
            self.assertEqual([count for text, count in self.outcomes.items() if reason in text],
                             [len(cases)], reason)

    def test_errors_are_those_of_libjpeg_and_leave_the_object_usable(self):
        faults = [job(fails_at_byte=3000), job(aborts_at_row=40), job(optimize=1, aborts_at_row=40),
                  job(optimize=1, suspends=1), job(across=5), (dict(width=0, height=5), b"x")]
        jobs = [one for fault in faults for one in (fault, job())]
        theirs, ours = self.call("encode", jobs, preloaded=False), self.call("encode", jobs)
        self.assertTrue(all(error < 0 for error in theirs[::2]))
        self.assertEqual(ours[::2], theirs[::2])
        self.assertEqual(set(ours[1::2]), set(self.assert_taken([{}])))

        added_bytes, added_threads = self.call("growth", faults[:4], 100)
        self.assertLess(added_bytes, 8 << 20)  # Each picture holds over 100 KB while it lasts.
        self.assertEqual(added_threads, 0)

    def test_threads_and_fork(self):
        cases = [dict(quality=60), dict(optimize=1), GREY, dict(huffman=1), dict(suspends=1)]
        alone = self.assert_taken(cases)
        results = self.call("encode_in_threads_and_a_child", [job(**case) for case in cases])
        self.assertEqual(results, 9 * [alone])

    @unittest.skipIf(PREFIX == Path("/usr"), "MJPEGD_LIBJPEG names no second libjpeg")
    def test_two_versions_of_libjpeg_in_one_process(self):
        self.build("system.so")
        alone = self.assert_taken([{}])
        in_turn = self.call("encode_with_each", [job()], ["user.so", "system.so"])
        self.assertEqual(in_turn, 4 * [alone])

    def copy_of_libjpeg(self, name, *changes):
        """Builds the user NAME.so on a changed libjpeg with another soname, as a wheel carries."""
        listed = run("ldd", self.folder / "user.so").stdout.decode()
        soname, path = re.search(r"(libjpeg\S+) => (\S+)", listed).groups()
        data, renamed = Path(path).read_bytes(), soname.replace("jpeg", name)
        for old, new in ((soname.encode(), renamed.encode()), *changes):
            self.assertIn(old, data)
            data = data.replace(old, new)
        (self.folder / name).mkdir()
        for file in (renamed, "libjpeg.so"):
            (self.folder / name / file).write_bytes(data)
        self.build(f"{name}.so", f"-I{PREFIX}/include", f"-L{self.folder / name}",
                   f"-Wl,-rpath,{self.folder / name}")
        return f"{name}.so"

    def test_a_private_copy_of_libjpeg_is_reached(self):
        alone = self.assert_taken([{}])
        self.assertEqual(self.call("encode", [job()], self.copy_of_libjpeg("copy")), alone)

    def test_an_unknown_libjpeg_is_left_alone(self):
        user = self.copy_of_libjpeg("else", (b"libjpeg-turbo Project", b"libjpeg-other Project"))
        theirs = self.call("encode", [job()], user, preloaded=False)
        self.assertEqual(self.call("encode", [job()], user), theirs)
        self.assertRegex(*self.outcomes, "not libjpeg-turbo")

    def test_turbojpeg(self):
        own = PREFIX / "lib/libturbojpeg.so.0"
        request = ("turbo", str(own) if own.exists() else own.name, PICTURE.tobytes(),
                   padded_planes(PICTURE, 2, 2, block=1), *PICTURE.size)
        theirs, their_errors = self.call(*request, preloaded=False)
        ours, errors = self.call(*request)
        self.assertEqual(self.outcomes, {"taken": len(theirs)})
        self.assertEqual(errors, their_errors)
        for name in theirs:
            with self.subTest(name):
                self.assert_as_asked(ours[name], theirs[name], PICTURE)


@unittest.skipIf(SANITIZERS, "a sanitized library loads only after its runtime")
class CommandTest(PreloadTest):
    def test_the_program_gets_its_words_its_streams_and_its_status(self):
        words = ["--a_b", "--", "--verbose", "", "two words"]
        script = 'cat; printf "<%s>" "$@"; exit 7'
        for dashes in (["--"], []):
            done = mjpegd("run", *dashes, "sh", "-c", script, "sh", *words, data=b"in", status=7)
            self.assertEqual(done.stdout.decode(), "in" + "".join(f"<{word}>" for word in words))
            self.assertEqual(done.stderr, "")

    def test_the_program_inherits_signals_and_other_preloads(self):
        for trap in ("", "trap '' PIPE;"):
            script = trap + 'exec "$@" grep -E "SigIgn|SigBlk" /proc/self/status'
            self.assertEqual(run("sh", "-c", script, "sh", BINARY, "run", "--").stdout,
                             run("sh", "-c", script, "sh").stdout)
        done = run("env", "LD_PRELOAD=libm.so.6", BINARY, "run", "--", "printenv", "LD_PRELOAD")
        self.assertEqual(done.stdout.decode(), f"libm.so.6:{os.path.realpath(LIBRARY)}\n")

    def test_verbose_says_once_that_nothing_came(self):
        done = mjpegd("run", "--verbose", "--", "bash", "-c", "/bin/true; /bin/true; exit")
        self.assertRegex(done.stderr, r"\Amjpegd: bash\[\d+\]: 0 pictures taken: .*\n\Z")

    def test_errors_name_the_cure(self):
        self.assertIn("mjpegd run -- PROGRAM", mjpegd("run", "--", status=2).stderr)
        self.assertIn("--verbose", mjpegd("run", "--verbos", "--", "true", status=2).stderr)
        self.assertIn("No such file", mjpegd("run", "--", self.folder / "absent", status=1).stderr)
        moved = self.folder / "a b"
        moved.mkdir()
        shutil.copy(BINARY, moved)
        self.assertIn("libmjpegd1", run(moved / "mjpegd", "run", "true", status=1).stderr)
        shutil.copy(LIBRARY, moved)
        self.assertIn("no space", run(moved / "mjpegd", "run", "true", status=1).stderr)

    def test_the_library_brings_nothing_else_into_a_process(self):
        names = run("nm", "-Dgj", "--defined-only", LIBRARY).stdout.split()
        self.assertIn(b"jpeg_start_compress", names)
        for name in names:
            self.assertRegex(name, rb"^(jpeg_start_compress$|tj3?Compress)")
        for needed in re.findall(rb"NEEDED +(\S+)", run("objdump", "-p", LIBRARY).stdout):
            self.assertRegex(needed, rb"^(libc|libm)\.so|^ld-")
