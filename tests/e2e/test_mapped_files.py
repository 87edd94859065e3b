"""`encode` maps the frames of a file, and does not copy them."""

import os
import subprocess

from harness import BINARY, PATIENCE, Test, encode, mjpegd, pictures, split_jpegs, y4m

FRAMES = pictures(12, 640, 480)


class MappedFiles(Test):
    def test_a_file_gives_the_bytes_of_a_pipe(self):
        for data, options in ((y4m(FRAMES, "W640 H480"), ()),
                              (b"".join(FRAMES), ("--size", "640x480"))):
            for threads in (1, 3):
                done = mjpegd("encode", self.file("clip", data), "-", "--threads", threads,
                              *options)
                self.assertEqual(split_jpegs(done.stdout), encode(data, *options))

    def test_a_file_that_is_cut_meanwhile_gives_an_error_and_no_spoilt_frame(self):
        data, raw = b"".join(FRAMES), ("--size", "640x480")
        for threads, kept in ((1, 0), (1, 6 * len(FRAMES[0])), (8, 100)):
            clip = self.file("clip.yuv", data)
            process = self.start(BINARY, "encode", clip, "-", "--threads", threads, *raw,
                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
            first = process.stdout.read(1)
            os.truncate(clip, kept)
            rest, log = process.communicate(timeout=PATIENCE)
            self.assertEqual(process.returncode, 1)
            self.assertRegex(log.decode(), "cut short|ended inside")
            jpegs = split_jpegs(first + rest)
            self.assertEqual(jpegs, encode(data, *raw)[:len(jpegs)])
