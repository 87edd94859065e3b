"""`mjpegd tune`, and the keys that it sets. Which values win is never checked."""

import signal
import stat
import subprocess
import tomllib

from harness import BINARY, PATIENCE, SIZE, Test, encode, mjpegd, pictures, y4m

VIDEO = y4m(pictures(2))
TUNED_KEYS = {"backend", "threads", "slice", "tile", "gpu_block"}
STALE_LINE = 'backend = "scalar"'  # Never a candidate.
OWN_LINES = ["# The porch.", "quality = 55  # Enough.", "# tile = \"32x8\"", "",
             "[streams.door]", "denoise = 8"]
CONFIG = "\n".join([*OWN_LINES[:2], STALE_LINE, *OWN_LINES[2:], ""]).encode()


class Tuning(Test):
    def test_a_run_saves_its_choices_in_a_file_that_serve_and_encode_read(self):
        path = self.file("real.toml", CONFIG)
        path.chmod(0o640)
        link = self.folder / "link.toml"
        link.symlink_to(path)
        done = mjpegd("tune", "--size", SIZE, "--config", link)

        heading, *rows = (line.split() for line in done.stdout.decode().splitlines())
        self.assertEqual(heading, ["key", "value", "frames/s"])
        winners = [row for row in rows if row[-1] == "chosen"]
        chosen = {key: value for key, value, *_ in winners}
        self.assertCountEqual([row[0] for row in winners], {row[0] for row in rows})
        self.assertEqual(set(chosen), {"backend", "gpu_block"} if chosen["backend"] == "cuda"
                         else TUNED_KEYS - {"gpu_block"})
        self.assertGreater(len(rows), len(winners))
        self.assertGreater(float(winners[0][2]), 0)
        self.assertIn("timing backend", done.stderr)

        text = path.read_text()
        saved = tomllib.loads(text)
        self.assertEqual({key: str(saved[key]) for key in TUNED_KEYS & set(saved)}, chosen)
        self.assertEqual([line for line in text.splitlines()
                          if line.split(" ")[0] not in TUNED_KEYS], OWN_LINES)
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o640)
        self.assertTrue(link.is_symlink())
        self.assertCountEqual(self.folder.iterdir(), [path, link])

        self.assertEqual(encode(VIDEO, "--config", link), encode(VIDEO, "--quality", 55))
        daemon = self.serve("--config", link)
        daemon.fetch("/streams/door", "POST", VIDEO)
        self.assertEqual(daemon.snapshot("door"),
                         encode(VIDEO, "--quality", 55, "--denoise", 8)[-1])

    def test_an_interrupt_leaves_the_file_alone_and_makes_none(self):
        path = self.file("old.toml", CONFIG)
        for output in ("-o", path), ():
            process = self.start(BINARY, "tune", "--size", SIZE, *output, cwd=self.folder,
                                 stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            self.assertIn(b"timing", process.stderr.readline())
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(PATIENCE), 1)
            self.assertIn(b"interrupted", process.stderr.read())
            self.assertEqual(list(self.folder.iterdir()), [path])
            self.assertEqual(path.read_bytes(), CONFIG)

    def test_a_faulty_configuration_is_refused_before_any_timing(self):
        path = self.file("c.toml", b"tile = 64\n")
        done = mjpegd("tune", "--config", path, status=2)
        self.assertIn("c.toml:1: tile can't be '64'", done.stderr)
        self.assertEqual((done.stdout, path.read_bytes()), (b"", b"tile = 64\n"))


class Keys(Test):
    def test_bad_values_are_refused_with_the_good_ones(self):
        for key, values, advice in [("slice", ["719", "16385"], "720 to 16384"),
                                    ("tile", ["48x8", "32x12", "2080x8"], "multiples of 32x8"),
                                    ("gpu_block", ["0x8", "32x17"], "at most 512 threads")]:
            for value in values:
                with self.subTest(key=key, value=value):
                    done = mjpegd("encode", "-", "-", f"--{key.replace('_', '-')}", value, status=2)
                    self.assertRegex(done.stderr, f"{key} can't be '{value}': .*{advice}")
