"""The key `mask`: what it hides reaches nobody, and only the admin can change it."""

import json
import random

from configured import ConfiguredTest
from harness import (SIZE, Test, encode, eventually, exchange, ffmpeg, mjpegd, needs_ffmpeg,
                     read_frame, unstamped, y4m)
from nodes import FRAMES, ClusterTest, Node, await_picture, free_ports, jpegs

MASK = "32x16+16+16"
MASKED = f"--mask={MASK}"


def patch(daemon, mask):
    return daemon.ask("/streams/cam", "PATCH", json.dumps({"mask": mask})).status


def put(daemon, frame=FRAMES[0], query=""):
    return daemon.ask(f"/streams/cam?{query}", "PUT", y4m([frame]))


def with_secret(seed, planes, box=(16, 16, 48, 32)):
    """Three 64x48 frames that depend on `seed` only inside the box. A plane is given by its bytes
    for a pixel across, and its share of the rows."""
    left, top, right, bottom = box
    frames = bytearray()
    for number in range(3):
        for across, down in planes:
            for y in range(int(48 * down)):
                row = bytearray(random.Random(f"{number} {y}").randbytes(int(64 * across)))
                if top * down <= y < bottom * down:
                    row[int(left * across):int(right * across)] = random.Random(
                        f"{seed} {number} {y}").randbytes(int((right - left) * across))
                frames += row
    return bytes(frames)


def tagged(jpeg, orientation):
    exif = (b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"
            + bytes([orientation]) + bytes(6))
    return jpeg[:2] + b"\xff\xe1\0" + bytes([len(exif) + 2]) + exif + jpeg[2:]


def grey_of(jpeg):
    return ffmpeg("-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "gray", "-", data=jpeg)


def grey_jpeg(width, height, secret=None):
    """It is mid-grey, and white within the box `secret`."""
    left, top, right, bottom = secret or (0, 0, 0, 0)
    samples = bytes(255 if left <= x < right and top <= y < bottom else 100
                    for y in range(height) for x in range(width))
    return encode(samples, f"--size={width}x{height}", "--format=gray", "--quality=100")[0]


def assert_hidden(test, jpeg):
    """Nothing white is left of a grey_jpeg(), and most of its grey is."""
    samples = sorted(grey_of(jpeg))
    test.assertLess(samples[-1], 130)
    test.assertGreater(samples[len(samples) // 4], 90)


SMALL = (64, 48, (16, 16, 48, 32))
LARGE = (128, 96, (32, 32, 96, 64))
I420 = [(1, 1), (0.5, 0.5), (0.5, 0.5)]


class Pictures(Test):
    def test_no_byte_depends_on_what_is_under_it(self):
        for planes, options in [
            (I420, "--format=i420"), ([(1, 1), (1, 0.5)], "--format=nv12"),
            ([(2, 1)], "--format=yuyv"), ([(3, 1)], "--format=bgr24"),
            ([(2, 1)], "--format=rgb565le"), ([(2, 1), (2, 0.5)], "--format=p010"),
            ([(2, 1)], "--format=gray16le --levels=auto"),
            ([(1, 1)], "--format=bayer_rggb8"), ([(2, 1)], "--format=bayer_gbrg16le"),
            ([(2, 1)] * 3, "--bands=3 --codec=j2k --lossless"),
            (I420, "--deinterlace"), (I420, "--stabilize --denoise=9"),
            (I420, "--denoise=9 --denoiser=temporal"), (I420, "--denoise=9 --denoiser=wavelet"),
            (I420, "--width=23 --rotate=90"), (I420, "--idle-fps=1"),
        ]:
            with self.subTest(options):
                def encoded(seed, *more):
                    return mjpegd("encode", "-", "-", "--size", SIZE, *options.split(), *more,
                                  data=with_secret(seed, planes)).stdout

                self.assertNotEqual(encoded(1), encoded(2))
                self.assertEqual(encoded(1, MASKED), encoded(2, MASKED))

    @needs_ffmpeg
    def test_it_is_black_and_lies_in_the_upright_picture(self):
        [jpeg] = encode(b"\xc8" * 64 * 48, "--size", SIZE, "--format=gray")
        for orientation in range(1, 9):
            [masked] = encode(tagged(jpeg, orientation), "--mask=16x8+8+0,8x8+0+40")
            grey = grey_of(masked)
            width = 64 if orientation < 5 else 48
            self.assertEqual(
                [level < 4 for level in grey],
                [(8 <= x < 24 and y < 8) or (x < 8 and 40 <= y < 48)
                 for y in range(64 * 48 // width) for x in range(width)], orientation)

    @needs_ffmpeg
    def test_it_follows_a_file_whose_size_changes(self):
        for jpeg in encode(grey_jpeg(*SMALL) + grey_jpeg(*LARGE), MASKED):
            assert_hidden(self, jpeg)
        assert_hidden(self, encode(grey_jpeg(*LARGE), f"{MASKED}@{SIZE}")[0])


@needs_ffmpeg
class FailingClosed(ConfiguredTest):
    def shown(self, daemon, jpeg, query=""):
        daemon.fetch(f"/streams/cam?{query}", "PUT", jpeg)
        return daemon.snapshot("cam")

    def test_its_size_outlasts_a_kill_and_another_shape_is_refused(self):
        options = ["--state-dir", self.folder / "state"]
        first = Node(self, 0, options)
        self.shown(first, grey_jpeg(*SMALL))
        self.assertEqual(patch(first, MASK), 200)
        first.kill()
        daemon = self.serve(*options)
        self.assertIn(f"stream cam: no source, so it waits for a publisher; no output; mask {MASK}",
                      daemon.log())
        assert_hidden(self, self.shown(daemon, grey_jpeg(*LARGE)))
        status = daemon.status("cam")
        self.assertEqual((status["output"]["mask"], status["mask_size"]), (MASK, SIZE))
        refusal = daemon.ask("/streams/cam", "PUT", grey_jpeg(128, 48))
        self.assertRegex(refusal.body.decode(), "(?s)bad_size.*another shape.*@128x48")

    def test_the_size_of_a_configured_one_outlasts_a_restart(self):
        for picture in SMALL, LARGE:
            daemon = self.serve(MASKED, "--state-dir", self.folder / "state")
            assert_hidden(self, self.shown(daemon, grey_jpeg(*picture)))
            daemon.stop()

    def test_no_key_moves_it_off_the_upright_picture(self):
        turned = tagged(grey_jpeg(64, 48, (0, 0, 16, 16)), 6)
        for options in [], ["--orientation=ignore"], ["--denoise=1", "--denoiser=temporal"]:
            daemon = self.serve("--mask=16x16+32+0", *options)
            for query in "", "flip=h", "rotate=90", "orientation=ignore", "orientation=auto":
                assert_hidden(self, self.shown(daemon, turned, query))

    def test_send_cannot_drop_the_tag_that_it_lies_by(self):
        turned = self.file("a.jpg", tagged(grey_jpeg(64, 48, (0, 0, 16, 16)), 3))
        daemon = self.serve("--mask=16x16+48+32")
        send = ["send", turned, "--to", f"127.0.0.1:{daemon.tcp}", "--name=cam"]
        self.assertIn("upright picture", mjpegd(*send, "--orientation=ignore", status=1).stderr)
        mjpegd(*send)
        assert_hidden(self, daemon.snapshot("cam"))

    def test_one_that_comes_with_a_new_size_is_not_measured_on_the_old_picture(self):
        def table(size, mask):
            return f'[streams.cam]\nsize = "{size}"\nformat = "gray"\nmask = "{mask}"\n'

        daemon = self.configured(table("128x96", "8x8+0+0"))
        self.shown(daemon, bytes(128 * 96))
        self.reload(daemon, table("256x192", "16x16+0+0"))
        self.shown(daemon, bytes(256 * 192))
        self.assertEqual(daemon.status("cam")["mask_size"], "256x192")

    def test_a_recording_that_fails_keeps_no_reload_from_adding_it(self):
        table = f'[streams.cam]\noutput = "{self.folder}/rec/cam.mkv"\n'
        daemon = self.configured(table)
        eventually((self.folder / "rec").exists)
        (self.folder / "rec").rename(self.folder / "gone")
        self.file("rec", b"")
        self.assertIn("reloaded", self.reload(daemon, f'{table}mask = "{MASK}"\n'))
        assert_hidden(self, self.shown(daemon, grey_jpeg(*SMALL)))

    def test_a_state_folder_that_cannot_be_entered_stops_the_start(self):
        (self.folder / "loop").symlink_to("loop")
        self.assertIn("masks.json", mjpegd("serve", "--check", "--admin-token=a", "--state-dir",
                                           self.folder / "loop", status=1).stderr)

    def test_what_cannot_be_stored_is_refused_or_warned_of(self):
        daemon = self.serve(MASKED, "--state-dir", self.file("file", b"") / "state")
        self.shown(daemon, grey_jpeg(*SMALL))
        daemon.await_log(f"stream cam: .*add @{SIZE}")
        refusal = daemon.ask("/streams/cam", "PATCH", '{"mask": "8x8+0+0", "quality": 5}')
        self.assertRegex(refusal.body.decode(), "lost at a restart.*--state-dir")
        output = daemon.status("cam")["output"]
        self.assertEqual((output["mask"], output["quality"]), (MASK, 100))

    def test_a_damaged_state_file_stops_the_start(self):
        self.file("masks.json", b'{"format":1,"rules":[{"na')
        for options in ["--check"], ["--http=0", "--tcp=0"]:
            self.assertIn("masks.json is damaged",
                          mjpegd("serve", *options, "--state-dir", self.folder, status=1).stderr)

    def test_a_reload_takes_it_away_only_for_off(self):
        for table in "", "[streams.cam]\n":
            daemon = self.configured(f'{table}mask = "{MASK}"\n')
            for cut_short in table, "", "":
                self.reload(daemon, cut_short)
                assert_hidden(self, self.shown(daemon, grey_jpeg(*SMALL)))
            self.assertIn('write mask = "off"', daemon.log())
            self.reload(daemon, f'{table}mask = "off"\n')
            self.assertEqual(daemon.snapshot("cam"), grey_jpeg(*SMALL))


class Streams(ConfiguredTest):
    def test_the_kept_frame_and_a_running_reply_are_masked_at_once(self):
        daemon = self.serve()
        producer, reply = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} reply=frames\n")
        reply.readline()
        producer.sendall(FRAMES[0])
        self.assertEqual(read_frame(reply)[1], jpegs()[0])
        viewer = daemon.watch("cam")
        self.assertEqual(daemon.snapshot("cam"), jpegs()[0])
        self.assertEqual(patch(daemon, MASK), 200)
        self.assertEqual(daemon.snapshot("cam"), jpegs(MASKED)[0])
        await_picture(viewer, jpegs(MASKED)[0])
        producer.sendall(FRAMES[1])
        self.assertEqual(read_frame(reply)[1], jpegs(MASKED)[1])

    def test_a_cameras_jpegs_stop_passing_through(self):
        daemon = self.configured("")
        daemon.fetch("/streams/cam", "PUT", jpegs()[0])
        self.assertEqual(daemon.snapshot("cam"), jpegs()[0])
        self.reload(daemon, f'[streams.cam]\nmask = "{MASK}"\n')
        self.assertEqual([daemon.fetch("/streams/cam/snapshot.jpg?passthrough=on")],
                         encode(jpegs()[0], MASKED, "--passthrough"))

    def test_no_viewer_producer_or_output_can_give_it(self):
        daemon = self.serve(MASKED)
        put(daemon)
        self.assertEqual(daemon.refusal("/streams/cam/snapshot.jpg?mask=off"), (400, "bad_option"))
        self.assertIn(b"not for a producer", put(daemon, query="mask=off").body)
        self.assertIn(b"not for a producer", exchange(daemon.tcp, b"MJPEGD/1 name=cam mask=off\n"))
        self.assertEqual(daemon.refusal("/encode?mask=off", "POST", b""), (400, "bad_option"))
        self.assertIn("belongs to the stream", mjpegd(
            "serve", "--check", f"--output=cam={self.folder}/a.mkv#mask=off", status=2).stderr)

    def test_a_frame_that_it_does_not_fit_is_refused(self):
        small = y4m([bytes(32 * 24 * 3 // 2)], "W32 H24")
        daemon = self.serve(MASKED, f"--source=file={self.file('small.y4m', small)}")
        self.assertEqual(daemon.refusal("/streams/cam", "PUT", small), (400, "bad_size"))
        put(daemon)
        self.assertEqual(daemon.snapshot("cam"), jpegs(MASKED)[0])
        self.assertEqual(patch(daemon, "65x1+0+0"), 400)
        self.assertIn("does not fit", eventually(lambda: daemon.status("file")["error"]))
        self.assertEqual(daemon.status("file")["frames_in"], 0)
        self.assertIn("leaves the picture", mjpegd(
            "serve", "--check", f"--set=a.mask={MASK}", "--size=32x24", status=2).stderr)

    def test_a_kept_frame_that_a_reloaded_one_does_not_fit_is_let_go(self):
        daemon = self.configured("")
        put(daemon)
        self.reload(daemon, '[streams.cam]\nmask = "65x1+0+0"\n')
        self.assertEqual(daemon.refusal("/streams/cam/snapshot.jpg"), (503, "unavailable"))
        daemon.fetch("/streams/cam", "PATCH", b'{"quality": 50}')

    def test_the_last_frame_of_a_source_goes_when_the_source_does(self):
        output = f'[streams.cam]\noutput = "{self.folder}/cam.mkv"\n'
        daemon = self.configured(f'{output}mask = "{MASK}"\n'
                                 f'source = "{self.file("cam.y4m", y4m(FRAMES[:1]))}"\n')
        self.assertEqual(daemon.snapshot("cam"), jpegs(MASKED)[0])
        self.reload(daemon, f'{output}mask = "off"\n')
        self.assertEqual(daemon.refusal("/streams/cam/snapshot.jpg"), (503, "unavailable"))
        self.assertIn("stream cam: it has no mask any more", daemon.log())

    def test_an_admins_mask_outlasts_its_stream_until_the_file_changes_it(self):
        daemon = self.configured("", "--max-streams", 1)
        put(daemon)
        patch(daemon, MASK)
        daemon.fetch("/streams/other", "PUT", y4m(FRAMES[:1]))
        self.assertEqual(daemon.status("cam"), {})
        self.reload(daemon, 'mask = "4x4+0+0"\n')
        put(daemon)
        self.assertEqual(daemon.snapshot("cam"), jpegs(MASKED)[0])
        self.reload(daemon, '[streams.cam]\nmask = "8x8+0+0"\n')
        self.assertIn("takes the place of the one that was set with PATCH", daemon.log())
        self.assertEqual(daemon.snapshot("cam"), jpegs("--mask=8x8+0+0")[0])
        patch(daemon, None)
        self.assertEqual(daemon.snapshot("cam"), jpegs()[0])


class Nodes(ClusterTest):
    def test_a_producer_does_not_shed_it_by_going_to_another_node(self):
        first, second = self.cluster(2)
        camera = self.publish(first, "cam")
        viewer = second.watch("cam")
        self.assertEqual(patch(second, MASK), 200)
        await_picture(viewer, jpegs(MASKED)[0])
        second.listing()
        first.kill()
        camera.stop()
        second.await_gauge("peers", 0)
        self.publish(second, "cam", showing=1)
        self.assertEqual(second.snapshot("cam"), jpegs(MASKED)[1])

    @needs_ffmpeg
    def test_its_size_holds_on_every_node(self):
        first, second = self.cluster(2, MASKED)
        first.fetch("/streams/cam", "PUT", grey_jpeg(*SMALL))
        second.fetch("/streams/cam", "PUT", grey_jpeg(*LARGE))
        assert_hidden(self, second.snapshot("cam"))

    def test_a_node_that_starts_learns_it_before_its_source_plays(self):
        ports = free_ports(2)
        peers = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports)]
        first = Node(self, ports[0], peers)
        put(first)
        patch(first, MASK)
        clip = self.file("cam.y4m", y4m(FRAMES[1:2]))
        Node(self, ports[1], [*peers, f"--source=cam={clip}",
                              f"--output=cam={self.folder}/stills/cam.jpg"])
        stills = eventually(lambda: sorted(self.folder.glob("stills/cam-*.jpg"))[:-1])
        self.assertEqual(unstamped(stills[0].read_bytes()), jpegs(MASKED)[1])

    def test_one_in_another_nodes_file_holds(self):
        ports = free_ports(2)
        peers = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports)]
        Node(self, ports[0], [*peers, f"--set=cam.mask={MASK}"])
        other = Node(self, ports[1], peers)
        other.await_gauge("peers", 1)
        put(other)
        self.assertEqual(other.snapshot("cam"), jpegs(MASKED)[0])
