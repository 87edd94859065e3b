"""A viewer's keys only narrow what the stream's own keys show."""

import json

from harness import (Test, encode, eventually, ffmpeg, jpeg_size, needs_ffmpeg, read_head,
                     read_message, read_part, websocket_request, y4m)
from nodes import ClusterTest

TOKENS = ["--view-token=see", "--admin-token=rule"]


def picture(width=160, height=120):
    """It is dark in its middle square, and bright on both sides of that."""
    side = (width - height) // 2
    row = b"\xfa" * side + b"\x28" * height + b"\xfa" * side
    return y4m([row * height], f"W{width} H{height} Cmono")


def brightest(jpeg):
    return max(ffmpeg("-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "gray", "-",
                      data=jpeg))


def link_to(daemon):
    return json.loads(daemon.fetch("/streams/cam/share?token=rule", "POST", "{}"))["token"]


def statuses(daemon, token, keys):
    """Those of the video and of both kinds of snapshot."""
    return {daemon.open(f"{path}?token={token}&{keys}").status
            for path in ("/streams/cam/stream.mjpg", "/streams/cam/snapshot.jpg", "/snapshot")}


@needs_ffmpeg
class OneDaemon(Test):
    def serving(self, *options, sent=picture()):
        daemon = self.serve(*TOKENS, *options)
        daemon.fetch("/streams/cam?token=rule", "PUT", sent)
        return daemon

    def test_keys_that_would_show_more_are_the_admins(self):
        for options, all_keys in [
            (["--crop=120x120+20+0"], ["crop=off", "crop=40x40%2B0%2B0"]),
            (["--width=60", "--height=60", "--fit=cover"], ["width=off", "fit=contain"]),
            (["--caption=Private", "--clock"], ["caption=off", "caption=Other", "clock=off"]),
        ]:
            daemon = self.serving(*options)
            for keys in all_keys:
                # The admin comes first, so that the rendition is there for the others to ask for.
                self.assertEqual([statuses(daemon, token, keys)
                                  for token in ("rule", "see", link_to(daemon))],
                                 [{200}, {403}, {403}], keys)

    def test_another_size_keeps_the_cut_of_cover_even_where_a_jpeg_is_shrunk(self):
        for sent in picture(656, 480), encode(picture(656, 480), "--quality=100")[0]:
            daemon = self.serving("--width=240", "--height=240", "--fit=cover", sent=sent)
            for keys, size in [("width=30", (30, 30)), ("height=400", (400, 400)),
                               ("width=60&height=20&fit=contain", (20, 20))]:
                jpeg = daemon.fetch(f"/streams/cam/snapshot.jpg?token=see&{keys}")
                self.assertEqual(jpeg_size(jpeg), size)
                self.assertLess(brightest(jpeg), 50, keys)

    def test_a_viewer_who_came_before_the_crop_is_cut(self):
        daemon = self.serving()
        viewer = daemon.open("/streams/cam/stream.mjpg?token=see&crop=off")
        _, socket = daemon.dial(websocket_request("/streams/cam/ws?token=see&crop=off"),
                                daemon.http)
        self.assertEqual(read_head(socket)[0], 101)
        daemon.fetch("/streams/cam?token=rule", "PATCH", '{"crop": "120x120+20+0"}')
        eventually(lambda: read_part(viewer) is None)
        eventually(lambda: read_message(socket) == (8, (1008).to_bytes(2, "big")))
        self.assertEqual(statuses(daemon, "see", "crop=off"), {403})

    def test_links_share_half_of_the_renditions(self):
        daemon = self.serving("--max-renditions=5")
        link = link_to(daemon)

        def watch(token, keys):
            return daemon.open(f"/streams/cam/stream.mjpg?token={token}&{keys}").status

        self.assertEqual([watch(link, f"width={width}") for width in (10, 20, 30, 10)],
                         [200, 200, 503, 200])
        self.assertEqual([watch(link, ""), watch("see", "width=30"), watch("see", "width=40")],
                         [200] * 3)


@needs_ffmpeg
class Nodes(ClusterTest):
    def test_a_request_that_is_passed_on_keeps_its_clients_rights(self):
        owner, other = self.cluster(2, *TOKENS, "--crop=120x120+20+0", token="see")
        owner.fetch("/streams/cam?token=rule", "PUT", picture())
        self.assertEqual([statuses(other, token, "crop=off")
                          for token in ("rule", "see", link_to(other))], [{200}, {403}, {403}])
        self.assertEqual(statuses(other, "see", "crop=40x40%2B40%2B0"), {200})
        claimed = other.ask("/streams/cam/snapshot.jpg?crop=off",
                            headers={"X-Mjpegd-Clearance": "admin"})
        self.assertEqual(claimed.status, 403)
