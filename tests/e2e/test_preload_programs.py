"""Real programs get the JPEGs that they ask for from the stand-in for libjpeg."""

import importlib.util
import shutil
import sys
import unittest

from harness import run
from preloading import PREFIX, PreloadTest, outcomes, scene

# It is larger than Pillow's buffer as a JPEG, so that Pillow's destination suspends.
PICTURE = scene(803, 501)

PILLOW = """
import sys
from PIL import Image
picture, exif = Image.open(sys.argv[1]), Image.Exif()
exif[271] = "maker"
picture.save("plain.jpg", quality=95)
picture.save("tagged.jpg", exif=exif, icc_profile=bytes(70000), dpi=(300, 200), subsampling=0)
picture.save("tables.jpg", qtables="web_low")
picture.save("fitted.jpg", optimize=True)
picture.convert("L").save("grey.jpg")
"""

OPENCV = """
import sys, cv2
picture = cv2.imread(sys.argv[1])
cv2.imencode(".jpg", picture)[1].tofile("plain.jpg")
cv2.imwrite("restart.jpg", picture,
            (cv2.IMWRITE_JPEG_RST_INTERVAL, 9, cv2.IMWRITE_JPEG_QUALITY, 60))
"""


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


class ProgramsTest(PreloadTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.input = cls.folder / "in.ppm"
        PICTURE.save(cls.input)

    def assert_all_taken(self, *command):
        """The program writes JPEGs into its folder. Those named fitted have their own tables."""
        folders = [self.folder / f"{self.id()}.{side}" for side in ("theirs", "ours")]
        for folder, start in zip(folders, (run, self.run_preloaded)):
            folder.mkdir()
            shutil.copy(self.input, folder)
            done = start("env", "-C", folder, *command)
        self.assertEqual(list(outcomes(done.stderr)), ["taken"], done.stderr)
        files = list(folders[0].glob("*.jpg"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                ours, theirs = (folders[1] / file.name).read_bytes(), file.read_bytes()
                self.assertNotEqual(ours, theirs)
                self.assert_as_asked(ours, theirs, PICTURE, fitted=file.stem == "fitted")

    def test_pillow(self):
        self.assert_all_taken(PREFIX / "bin/python3", "-c", PILLOW, "in.ppm")

    @unittest.skipUnless(importlib.util.find_spec("cv2"), "OpenCV is not installed")
    def test_opencv(self):
        self.assert_all_taken(sys.executable, "-c", OPENCV, "in.ppm")

    @needs(PREFIX / "bin/cjpeg")
    def test_cjpeg(self):
        self.assert_all_taken(PREFIX / "bin/cjpeg", "-restart", 2, "-sample", "2x1",
                              "-outfile", "out.jpg", "in.ppm")

    @needs(PREFIX / "bin/tjbench")
    def test_tjbench(self):
        self.assert_all_taken(PREFIX / "bin/tjbench", "in.ppm", 90, "-componly", "-bottomup",
                              "-benchtime", 0.001, "-warmup", 0)

    @needs("gst-launch-1.0")
    def test_jpegenc(self):
        PICTURE.save(self.folder / "in.png")
        self.assert_all_taken("gst-launch-1.0", "-q", *(
            "filesrc location=../in.png ! pngdec ! videoconvert "
            "! video/x-raw,format=I420,colorimetry=1:4:0:0 ! jpegenc ! filesink location=out.jpg"
        ).split())

    @needs("convert")
    def test_imagemagick(self):
        self.assert_all_taken("convert", "in.ppm", "-comment", "hello", "fitted.jpg")
