"""Going back: what recordings keep of a frame, and the routes that play them."""

import datetime
import functools
import io
import json
import os
import socket
import time

from PIL import Image

from harness import (PATIENCE, Test, encode, eventually, ffmpeg, pictures, read_head,
                     read_message, read_part, run, split_jpegs, unstamped, websocket_request, y4m)
from nodes import ClusterTest

WHITE = b"\xff" * 64 * 48 + b"\x80" * 2 * 32 * 24
NOISE = pictures(6, 64, 48)
NOON = 1_700_000_000


@functools.cache
def noise_jpegs():
    return encode(y4m(NOISE, "W64 H48 F25:1"))


def record(daemon, frames, first=0, keys="", size="64x48"):
    """Sends the frames, each with its number, and waits until every output has them."""
    def written():
        return [count for name, count in daemon.metrics().items()
                if name.startswith("mjpegd_output_frames_written")]

    before = written()
    with socket.create_connection(("127.0.0.1", daemon.tcp), PATIENCE) as producer:
        producer.sendall(f"MJPEGD/1 name=cam size={size} rate=25 markers=on {keys}\n".encode())
        for sent, frame in enumerate(frames):
            number = first + sent
            producer.sendall(b'FRAME XPTS=%d XMETA={"n": %d}\n' % (40_000 * number, number) + frame)
            eventually(lambda: written() == [count + sent + 1 for count in before])
    daemon.await_status("cam", live=False)


def listing(daemon, query=""):
    return json.loads(daemon.fetch(f"/streams/cam/recordings?{query}"))


def replay(daemon, query="from=0&speed=1000"):
    with daemon.open(f"/streams/cam/stream.mjpg?{query}") as response:
        assert response.status == 200, response.read()
        return list(iter(lambda: read_part(response), None))


def numbers(parts):
    return [json.loads(headers["X-Meta"])["n"] for headers, _ in parts]


def dark_box(jpeg):
    return Image.open(io.BytesIO(jpeg)).convert("L").point(lambda y: 255 * (y < 128)).getbbox()


def size_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).size


class Recorded(Test):
    def recorder(self, *options, output="cam.mkv"):
        return self.serve("--output", f"cam={self.folder}/{output}", *options)

    def old_segments(self, starts, extension="mkv"):
        """Files with no comments, of six frames at 2 a second, that begin so long after NOON."""
        ffmpeg("-f", "mjpeg", "-framerate", 2, "-i", "-", "-c", "copy",
               self.folder / f"old.{extension}", data=b"".join(noise_jpegs()))
        files = []
        for start in starts:
            name = time.strftime(f"cam-%Y%m%d-%H%M%S-000.{extension}", time.gmtime(NOON + start))
            files.append(self.file(name, (self.folder / f"old.{extension}").read_bytes()))
        return files


class Frames(Recorded):
    def check_everything(self, daemon):
        parts = replay(daemon)
        self.assertEqual([jpeg for _, jpeg in parts], noise_jpegs())
        self.assertEqual(numbers(parts), list(range(6)))
        self.assertEqual([int(head["X-Pts"]) for head, _ in parts], list(range(0, 240_000, 40_000)))
        times = [headers["X-Timestamp"] for headers, _ in parts]
        spans = listing(daemon)["spans"]
        self.assertEqual((spans[0]["from"], spans[-1]["to"], sum(one["frames"] for one in spans)),
                         (float(times[0]), float(times[-1]), 6))
        for number, moment in enumerate(times):
            for step in (-1, 0, 1):
                answer = daemon.ask(f"/streams/cam/snapshot.jpg?at={moment}&step={step}")
                if 0 <= number + step < 6:
                    self.assertEqual((answer.headers["X-Timestamp"], answer.body),
                                     (times[number + step], parts[number + step][1]))
                else:
                    self.assertEqual(answer.status, 404)
        stretch = f"from={times[1]}&to={times[4]}"
        self.assertEqual(numbers(replay(daemon, f"{stretch}&speed=1000")), [1, 2, 3, 4])
        clip = self.file("clip", daemon.fetch(f"/streams/cam/clip.mkv?{stretch}"))
        frames = split_jpegs(ffmpeg("-i", clip, "-c", "copy", "-f", "mjpeg", "-"))
        self.assertEqual(list(map(unstamped, frames)), noise_jpegs()[1:5])
        self.assertIn(b' pts=40000 meta={"n": 1}', frames[0])
        return times

    def test_each_kind_of_file_gives_them_back_while_it_is_written_and_afterwards(self):
        for kind in ("mkv", "mov", "avi", "jpg"):
            with self.subTest(kind):
                daemon = self.recorder(output=f"{kind}/cam.{kind}")
                record(daemon, NOISE[:3])
                daemon.stop()
                daemon = self.recorder(output=f"{kind}/cam.{kind}")
                record(daemon, NOISE[3:], 3)
                live = daemon.ask("/streams/cam/snapshot.jpg").headers["X-Timestamp"]
                times = self.check_everything(daemon)
                self.assertEqual(times[-1], live)
                daemon.stop()
                daemon = self.recorder(output=f"{kind}/cam.{kind}")
                self.assertEqual(self.check_everything(daemon), times)
                daemon.stop()

    def test_a_websocket_gets_them_and_a_normal_close(self):
        daemon = self.recorder()
        record(daemon, NOISE[:2])
        _, reader = daemon.dial(websocket_request("/streams/cam/ws?from=-60&meta=on"), daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        for number in range(2):
            self.assertEqual(json.loads(read_message(reader)[1])["meta"], {"n": number})
            self.assertEqual(read_message(reader), (2, noise_jpegs()[number]))
        self.assertEqual(read_message(reader), (8, b"\x03\xe8"))

    def test_jpeg_2000_is_played_only_as_it_is(self):
        daemon = self.recorder("--codec=j2k")
        record(daemon, NOISE[:1])
        live = daemon.fetch("/streams/cam/snapshot.jp2")
        daemon.stop()
        daemon = self.recorder("--codec=j2k")
        moment = listing(daemon)["spans"][0]["from"]
        self.assertEqual(daemon.fetch(f"/streams/cam/snapshot.jp2?at={moment}"), live)
        self.assertEqual(daemon.ask(f"/streams/cam/snapshot.jpg?at={moment}").status, 400)

    def test_outputs_are_joined_unless_one_is_named(self):
        daemon = self.recorder("--output", f"cam={self.folder}/full.mkv", output="cam.mkv#width=32")
        record(daemon, NOISE[:2])
        self.assertEqual(sorted((one["output"], one["when"]) for one in listing(daemon)["spans"]),
                         [(0, "always"), (1, "always")])
        for choice, size in (("", (64, 48)), ("output=0", (32, 24)), ("output=cam.mkv", (32, 24))):
            self.assertEqual([size_of(jpeg) for _, jpeg in replay(daemon, f"from=0&{choice}")],
                             [size, size])

    def test_bad_requests_are_refused(self):
        self.old_segments([0])
        daemon = self.recorder()
        for request in ("snapshot.jpg?at=noon", "snapshot.jpg?at=1&step=2", "stream.mjpg?to=5",
                        "stream.mjpg?from=1&speed=0", "clip.mkv", "clip.mkv?from=9&to=8",
                        "recordings?limit=0", f"recordings?output={self.folder}/old.mkv",
                        f"snapshot.jpg?at={NOON}&width=640"):
            self.assertEqual(daemon.refusal(f"/streams/cam/{request}"), (400, "bad_option"),
                             request)
        self.assertEqual(daemon.refusal("/streams/other/recordings"), (404, "not_found"))


class Files(Recorded):
    def test_older_recordings_are_timed_by_their_names(self):
        for kind in ("mkv", "mov", "avi"):
            [file] = self.old_segments([0], kind)
            daemon = self.recorder(output=f"cam.{kind}")
            self.assertEqual(listing(daemon), {"next": None, "spans": [
                {"from": NOON, "to": NOON + 2.5, "frames": 6, "bytes": file.stat().st_size,
                 "output": 0, "when": "always"}]})
            moment = datetime.datetime.fromtimestamp(NOON + 1.2, datetime.UTC).isoformat()
            self.assertEqual(daemon.fetch(f"/streams/cam/snapshot.jpg?at={moment}"),
                             noise_jpegs()[2])

    def test_a_gap_has_no_frame_and_is_stepped_and_played_over(self):
        self.old_segments([0, 3600])
        daemon = self.recorder()
        for moment in (NOON - 1, NOON + 100, NOON + 7200):
            self.assertEqual(daemon.ask(f"/streams/cam/snapshot.jpg?at={moment}").status, 404)
        for step, found in ((-1, NOON + 2.5), (1, NOON + 3600)):
            answer = daemon.ask(f"/streams/cam/snapshot.jpg?at={NOON + 100}&step={step}")
            self.assertEqual(float(answer.headers["X-Timestamp"]), found)
        began = time.monotonic()
        self.assertEqual(len(replay(daemon, f"from={NOON + 2}&to={NOON + 3600}&speed=2")), 3)
        self.assertGreater(time.monotonic() - began, 1.2)
        thinned = replay(daemon, f"from={NOON}&to={NOON + 9}&speed=100&fps=100")
        self.assertEqual([float(head["X-Timestamp"]) - NOON for head, _ in thinned], [0, 1, 2])

    def test_a_clip_states_how_long_it_plays(self):
        self.old_segments([0, 3])
        clip = self.file("clip", self.recorder().fetch("/streams/cam/clip.mkv?from=0&speed=2"))
        said = run("ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv", clip)
        self.assertEqual(said.stdout, b"format,3.000000\n")

    def test_pages_cover_every_span_once(self):
        self.old_segments(range(0, 70, 10))
        daemon, starts, page = self.recorder(), [], {"next": 0}
        while page["next"] is not None:
            page = listing(daemon, f"from={page['next']}&limit=3")
            starts.append([one["from"] - NOON for one in page["spans"]])
        self.assertEqual(starts, [[0, 10, 20], [30, 40, 50], [60]])
        within = listing(daemon, f"from={NOON + 11}&to={NOON + 20}")["spans"]
        self.assertEqual([one["from"] - NOON for one in within], [10, 20])

    def test_what_is_deleted_damaged_or_a_link_is_a_gap(self):
        files = self.old_segments(range(0, 60, 10))
        daemon = self.recorder()
        self.assertEqual(len(listing(daemon)["spans"]), 6)
        files[1].unlink()
        files[2].write_bytes(os.urandom(3000))
        files[3].unlink()
        files[3].symlink_to(files[0])
        whole = files[4].read_bytes()
        files[4].write_bytes(whole[:whole.index(noise_jpegs()[3]) + 50])
        third = noise_jpegs()[2]
        files[5].write_bytes(whole.replace(third, bytes(len(third))))
        self.assertEqual([noise_jpegs().index(jpeg) for _, jpeg in replay(daemon)],
                         [0, 1, 2, 3, 4, 5, 0, 1, 2, 0, 1, 3, 4, 5])
        self.assertEqual([one["from"] - NOON for one in listing(daemon)["spans"]], [0, 40, 50])

    def test_a_file_that_somebody_has_labelled_is_played_and_never_deleted(self):
        first, second = self.old_segments([0, 10])
        kept = first.rename(first.with_stem(first.stem + "-burglar"))
        daemon = self.recorder("--max-disk=20k")
        record(daemon, NOISE[:1])
        self.assertEqual((kept.exists(), second.exists()), (True, False))
        self.assertEqual(listing(daemon)["spans"][0]["from"], NOON)

    def test_replays_are_bounded_in_count(self):
        self.old_segments([0])
        daemon = self.recorder()
        viewers = [daemon.open("/streams/cam/stream.mjpg?from=0&speed=0.01") for _ in range(32)]
        self.assertEqual({viewer.status for viewer in viewers}, {200})
        self.assertEqual(daemon.refusal("/streams/cam/recordings"), (503, "unavailable"))
        record(daemon, NOISE[:2])
        viewers[0].close()
        eventually(lambda: daemon.ask("/streams/cam/recordings").status == 200)


class Rights(Recorded):
    ROUTES = ("recordings?", f"snapshot.jpg?at={NOON}", f"stream.mjpg?from=0&to={NOON}",
              "clip.mkv?from=0")
    TOKENS = ("--admin-token=rule", "--view-token=look")

    def statuses(self, daemon, token):
        return {daemon.ask(f"/streams/cam/{route}&token={token}").status for route in self.ROUTES}

    def test_viewers_leave_room_for_the_admin(self):
        self.old_segments([0, 60])
        daemon = self.recorder(*self.TOKENS, "--set=cam.playback=view")
        viewers = [daemon.open("/streams/cam/stream.mjpg?from=0&speed=0.01&token=look")
                   for _ in range(25)]
        self.assertEqual([viewer.status for viewer in viewers], [200] * 24 + [503])
        self.assertEqual(daemon.ask("/streams/cam/recordings?token=rule").status, 200)
        for route in f"snapshot.jpg?at={NOON}", "clip.mkv?from=0":
            self.assertEqual(daemon.ask(f"/streams/cam/{route}&codec=j2k&token=rule").status, 400)

    def test_playback_says_who_and_a_link_never_may(self):
        self.old_segments([0])
        for option, who, viewers in (([], "admin", 403),
                                     (["--set=cam.playback=view"], "view", 200)):
            daemon = self.recorder(*self.TOKENS, *option)
            link = json.loads(daemon.fetch("/streams/cam/share?token=rule", "POST"))["token"]
            self.assertEqual([self.statuses(daemon, token) for token in ("", link, "look", "rule")],
                             [{401}, {403}, {viewers}, {200}])
            self.assertEqual(json.loads(daemon.fetch("/streams/cam?token=look"))["playback"], who)
            daemon.stop()

    def test_a_later_mask_follows_the_crop_size_and_turn_of_its_time(self):
        cases = {"": (0, 0, 16, 16), "rotate=90": (32, 0, 48, 16), "flip=h": (48, 0, 64, 16),
                 "crop=32x32+8+8": (0, 0, 8, 8), "width=32": (0, 0, 11, 11),
                 "crop=32x32+32+0": None}
        daemon = self.recorder()
        for keys in cases:
            record(daemon, [WHITE], keys=keys)
        daemon.fetch("/streams/cam", "PATCH", '{"mask": "16x16+0+0@64x48"}')
        for (keys, box), (_, jpeg) in zip(cases.items(), replay(daemon), strict=True):
            found = dark_box(jpeg)
            self.assertEqual(found and found[:2], box and box[:2], keys)
            for edge, least in zip(found or (), box or ()):
                self.assertIn(edge - least, (0, 1), keys)
        clip = self.file("clip", daemon.fetch("/streams/cam/clip.mkv?from=0"))
        first = ffmpeg("-i", clip, "-c", "copy", "-frames", 1, "-f", "mjpeg", "-")
        self.assertEqual(dark_box(first), (0, 0, 16, 16))

    def test_a_mask_that_comes_during_a_replay_holds_from_the_next_frame(self):
        self.old_segments([0])
        daemon = self.recorder()
        viewer = daemon.open("/streams/cam/stream.mjpg?from=0&speed=0.3")
        self.assertEqual(read_part(viewer)[1], noise_jpegs()[0])
        daemon.fetch("/streams/cam", "PATCH", '{"mask": "64x48+0+0@64x48"}')
        picture = Image.open(io.BytesIO(read_part(viewer)[1])).convert("L")
        self.assertLess(picture.getextrema()[1], 9)

    def test_a_mask_that_cannot_be_placed_shows_nothing(self):
        self.old_segments([0])
        for mask, output in (("8x8+0+0@64x64", "cam.mkv"), ("8x8+0+0@64x48", "cam.mkv#rotate=180")):
            daemon = self.recorder("--set", f"cam.mask={mask}", output=output)
            for route in self.ROUTES[1:]:
                self.assertEqual(daemon.refusal(f"/streams/cam/{route}"), (403, "forbidden"))
            daemon.stop()

    def test_a_later_crop_holds_for_viewers_and_is_not_applied_twice(self):
        daemon = self.recorder()
        record(daemon, NOISE[:1])
        daemon.stop()
        daemon = self.recorder("--set=cam.crop=32x16+16+16")
        record(daemon, NOISE[:1], 1)
        daemon.stop()
        daemon = self.recorder("--set=cam.crop=32x16+16+16", "--set=cam.playback=view",
                               *self.TOKENS)
        for query, sizes in (("token=look", [(32, 16)] * 2), ("token=rule", [(64, 48), (32, 16)]),
                             ("token=look&crop=16x16+16+16&width=8", [(8, 8)] * 2)):
            parts = replay(daemon, f"from=0&speed=1000&{query.replace('+', '%2B')}")
            self.assertEqual([size_of(jpeg) for _, jpeg in parts], sizes)
        self.assertEqual(daemon.ask("/streams/cam/clip.mkv?from=0&token=look&crop=off").status, 403)

    def test_only_the_admin_gets_the_past_without_the_caption_or_the_clock(self):
        for key, text in (("caption", "Ours"), ("clock", "on")):
            options = (f"--set=cam.{key}={text}", "--set=cam.playback=view",
                       "--output", f"cam={self.folder}/{key}/bare.mkv#{key}=off")
            daemon = self.recorder(*options, output=f"{key}/cam.mkv")
            record(daemon, [b"\xff" * 640 * 96 + b"\x80" * 640 * 48], size="640x96")
            daemon.stop()
            daemon = self.recorder(*options, *self.TOKENS, output=f"{key}/cam.mkv")

            def picture(query):
                return replay(daemon, f"from=0&{query}")[0][1]

            with self.subTest(key):
                self.assertEqual(picture("token=look"), picture("token=rule"))
                for query in ("output=bare.mkv", "crop=600x48%2B0%2B48"):
                    self.assertIsNone(dark_box(picture(f"token=rule&{query}")), query)
                    self.assertIsNotNone(dark_box(picture(f"token=look&{query}")), query)
                refused = daemon.ask(f"/streams/cam/clip.mkv?from=0&token=look&{key}=off")
                self.assertEqual(refused.status, 403)
            daemon.stop()


class Nodes(ClusterTest):
    def test_any_node_joins_what_the_others_have_recorded(self):
        nodes = self.cluster_of([("--output", f"cam={self.folder}/{name}/cam.mkv") for name in "ab"]
                                + [()], "--admin-token=rule", "--view-token=look", token="rule")
        record(nodes[0], NOISE[:2])
        record(nodes[1], NOISE[2:4], 2)
        for node in nodes:
            parts = replay(node)
            self.assertEqual((numbers(parts), [jpeg for _, jpeg in parts]),
                             ([0, 1, 2, 3], noise_jpegs()[:4]))
            self.assertEqual([one["frames"] for one in listing(node)["spans"]], [2, 2])
            moment = parts[2][0]["X-Timestamp"]
            self.assertEqual(node.fetch(f"/streams/cam/snapshot.jpg?at={moment}&step=-1"),
                             parts[1][1])
            self.assertEqual(node.fetch("/streams/cam/clip.mkv?from=0").count(b"mjpegd-frame"), 4)
            self.assertEqual(node.status("cam")["playback"], "admin")
        nodes[2].token = "look"
        self.assertEqual(nodes[2].ask("/streams/cam/stream.mjpg?from=0").status, 403)

    def test_a_crop_on_the_producers_node_holds_for_what_the_others_have_recorded(self):
        nodes = self.cluster_of([("--output", f"cam={self.folder}/{name}/cam.mkv") for name in "ab"]
                                + [()], "--admin-token=rule", "--view-token=look",
                                "--set=cam.playback=view", token="rule")
        record(nodes[0], NOISE[:1])
        record(nodes[1], NOISE[:1], 1)
        nodes[1].fetch("/streams/cam", "PATCH", '{"crop": "32x16+16+16"}')
        nodes[0].listing()  # It asks the others now, and not at its next tick.
        for node in nodes:
            self.assertEqual([size_of(jpeg) for _, jpeg in replay(node)], [(64, 48)] * 2)
            node.token = "look"
            self.assertEqual([size_of(jpeg) for _, jpeg in replay(node)], [(32, 16)] * 2)
