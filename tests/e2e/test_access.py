"""Tokens of one stream, links that expire, and the slowing of guesses."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from configured import ConfiguredTest, events
from harness import (SIZE, eventually, exchange, read_head, read_message, read_part,
                     websocket_request, y4m)
from nodes import FRAMES, ClusterTest, Node, await_card, await_picture, free_ports, jpegs

PRIVATE = '[streams.door]\nview_token = "see-door"\npublish_token = "give-door"\n'
PICTURE_ROUTES = ["stream.mjpg", "snapshot.jpg", "snapshot.jp2", "stream.j2k"]


def status(daemon, path, token="", method="GET", body=None):
    with daemon.open(f"{path}{'&' if '?' in path else '?'}token={token}", method, body) as answer:
        return answer.status


def put(daemon, name, token=""):
    return daemon.ask(f"/streams/{name}?token={token}", "PUT", y4m(FRAMES[:1]),
                      {"X-Meta": '"secret"'}).status


def share(daemon, name="door", seconds=600):
    return json.loads(daemon.fetch(f"/streams/{name}/share?token=rule", "POST",
                                   json.dumps({"seconds": seconds})))


def assert_ends(viewer):
    eventually(lambda: read_part(viewer) is None)


class StreamTokens(ConfiguredTest):
    def test_one_closes_its_stream_everywhere_with_no_other_token_set(self):
        daemon = self.configured(f'{PRIVATE}output = "{self.folder}/door.mkv"\n',
                                 "--anyone=admin")
        self.assertEqual([put(daemon, "door", token) for token in ("", "see-door", "give-door")],
                         [401, 403, 200])
        for path in [f"/streams/door/{route}" for route in PICTURE_ROUTES] + [
                "/streams/door", "/snapshot", "/stream", "/state", "/?action=snapshot_0"]:
            answers = [status(daemon, path, token) for token in ("", "give-door", "see-door")]
            self.assertEqual(answers, [401, 403, 200], path)
        for method, path in [("GET", "/streams/door/ws"), ("GET", "/streams/door/controls"),
                             ("GET", "/cluster/streams/door"), ("PATCH", "/streams/door"),
                             ("DELETE", "/streams/door")]:
            self.assertEqual(status(daemon, path, "", method), 401, path)
        self.assertEqual(put(daemon, "yard"), 200)
        for path in "/streams", "/metrics", "/events", "/cluster/streams":
            self.assertIn(b"yard", daemon.fetch(path), path)
            self.assertNotIn(b"door", daemon.fetch(path), path)
        shown = daemon.fetch("/streams?token=see-door")
        self.assertIn(b'"door"', shown)
        self.assertNotIn(b"-door", shown + daemon.log().encode())
        self.assertIn(b"unauthorized", exchange(daemon.tcp, b"MJPEGD/1 name=door\n"))
        self.assertEqual(status(daemon, "/streams/yard?view_token=x", "", "PUT", b""), 400)

    def test_it_opens_its_stream_alone_and_the_daemons_tokens_open_that_too(self):
        daemon = self.configured(PRIVATE, "--view-token=see", "--publish-token=give",
                                 "--admin-token=rule")
        self.assertEqual([put(daemon, "yard", "give-door"), put(daemon, "yard", "give"),
                          put(daemon, "door", "give")], [403, 200, 200])
        self.assertEqual([status(daemon, "/streams/door", token) for token in ("see", "rule")],
                         [200, 200])
        for path in "/streams/yard/snapshot.jpg", "/metrics":
            self.assertEqual(status(daemon, path, "see-door"), 403)
        listed = json.loads(daemon.fetch("/streams?token=see-door"))["streams"]
        self.assertEqual([one["name"] for one in listed], ["door"])
        self.assertEqual({event["stream"] for event in events(daemon, "see-door")}, {"door"})
        self.assertEqual([json.loads(daemon.fetch(f"/access?token={token}"))["role"]
                          for token in ("", "see", "see-door", "give-door", "rule")],
                         ["anyone", "view", "stream", "publish", "admin"])

    def test_a_reload_shuts_out_those_who_were_watching(self):
        daemon = self.configured("")
        put(daemon, "door")
        viewer = daemon.watch("door")
        self.reload(daemon, PRIVATE)
        assert_ends(viewer)

    def test_a_file_that_was_cut_short_opens_nothing(self):
        daemon = self.configured(f'admin_token = "rule"\n{PRIVATE}')
        put(daemon, "door", "give-door")
        self.reload(daemon, "")
        self.assertEqual([put(daemon, "door", token) for token in ("", "give-door")], [401, 200])
        self.assertEqual(status(daemon, "/streams/door/snapshot.jpg"), 401)
        self.assertNotIn(b"door", daemon.fetch("/events"))
        put(daemon, "yard", "rule")
        self.assertEqual([status(daemon, "/streams/yard", token, "DELETE")
                          for token in ("", "rule")], [401, 204])
        self.assertIn("admin_token has left the configuration, and holds until a restart",
                      daemon.log())

    def test_a_stream_that_is_made_public_shows_nothing_of_its_past(self):
        daemon = self.configured(PRIVATE)
        put(daemon, "door", "give-door")
        eventually(lambda: not json.loads(daemon.fetch("/streams/door?token=see-door"))["live"])
        self.reload(daemon, "[streams.door]\nquality = 80\n")
        self.assertEqual(status(daemon, "/streams/door/snapshot.jpg"), 401)
        self.reload(daemon, '[streams.door]\nview_token = "off"\npublish_token_file = "off"\n')
        self.assertIn("stream door: it has no view_token of its own any more", daemon.log())
        self.assertNotIn(b"door", daemon.fetch("/events"))
        self.assertEqual(status(daemon, "/streams/door/snapshot.jpg"), 503)
        self.assertEqual(put(daemon, "door"), 200)
        self.assertEqual(daemon.snapshot("door"), jpegs()[0])


class Links(ConfiguredTest):
    def setUp(self):
        super().setUp()
        self.daemon = self.configured('view_token = "see"\nadmin_token = "rule"\n')
        for name in "door", "yard":
            put(self.daemon, name, "rule")

    def test_one_shows_the_pictures_of_its_stream_and_nothing_else(self):
        daemon, link = self.daemon, share(self.daemon)
        token = link["token"]
        self.assertEqual(link["url"], daemon.url(f"/streams/door/stream.mjpg?token={token}"))
        snapshot = daemon.ask(f"/streams/door/snapshot.jpg?token={token}")
        self.assertEqual((snapshot.body, snapshot.headers["X-Meta"]), (jpegs()[0], None))
        self.assertIn("X-Meta", daemon.ask("/streams/door/snapshot.jpg?token=see").headers)
        self.assertNotIn("X-Meta", await_picture(
            daemon.open(f"/streams/door/stream.mjpg?token={token}"), jpegs()[0]))
        for method, path in [("GET", "/streams/yard/snapshot.jpg"), ("GET", "/streams/door"),
                             ("GET", "/streams"), ("GET", "/events"), ("GET", "/metrics"),
                             ("GET", "/state"), ("GET", "/streams/door/controls"),
                             ("PUT", "/streams/door"), ("POST", "/streams/door/share")]:
            self.assertEqual(status(daemon, path, token, method), 403, path)
        _, expires, signature, _ = token.split(".")
        for forged, name in [(f"link.{expires}.{signature}.yard", "yard"),
                             (f"link.{int(expires) + 1}.{signature}.door", "door")]:
            self.assertEqual(status(daemon, f"/streams/{name}/snapshot.jpg", forged), 401)

    def test_its_viewers_end_when_it_expires(self):
        link = share(self.daemon, seconds=4)
        _, reader = self.daemon.dial(
            websocket_request(f"/streams/door/ws?meta=on&token={link['token']}"), self.daemon.http)
        self.assertEqual(read_head(reader)[0], 101)
        while (message := read_message(reader))[0] != 8:
            self.assertNotIn(b"secret", message[1])
        self.assertEqual(message[1], (1008).to_bytes(2, "big"))
        self.assertGreaterEqual(time.time(), link["expires"])
        self.assertIn(b"expired", self.daemon.ask(f"/snapshot?token={link['token']}").body)

    def test_it_outlives_a_restart_and_ends_with_the_admin_token(self):
        path = f"/streams/door/stream.mjpg?token={share(self.daemon)['token']}"
        self.daemon.stop()
        daemon = self.serve("--config", self.config)
        put(daemon, "door", "rule")
        viewer = daemon.open(path)
        self.assertEqual(viewer.status, 200)
        self.reload(daemon, 'view_token = "see"\nadmin_token = "other"\n')
        assert_ends(viewer)
        self.assertEqual(daemon.refusal(path), (401, "unauthorized"))

    def test_a_request_for_one_is_checked(self):
        for body in '{"seconds": 0}', '{"seconds": 31622401}', '{"minutes": 5}', "5":
            self.assertEqual(status(self.daemon, "/streams/door/share", "rule", "POST", body), 400)
        self.assertEqual(status(self.daemon, "/streams/none/share", "rule", "POST", "{}"), 404)

    def test_none_is_made_that_would_guard_nothing(self):
        for options, reason in [([], b"--view-token"), (["--anyone=view"], b"without --anyone")]:
            daemon = self.configured(f'admin_token = "rule"\n{PRIVATE}', *options)
            for name in "door", "yard":
                put(daemon, name, "rule")
            refusal = daemon.ask("/streams/yard/share?token=rule", "POST", "{}")
            self.assertEqual(refusal.status, 403)
            self.assertIn(reason, refusal.body)
            self.assertIn("token", share(daemon, "door"))

    def test_a_browser_is_told_that_it_has_expired(self):
        url = f"/streams/door/stream.mjpg?token={share(self.daemon, seconds=2)['token']}"
        viewer = self.daemon.open(url)
        *_, (headers, last) = iter(lambda: read_part(viewer), None)
        no_signal = await_card(self.daemon.open("/streams/door/stream.mjpg?token=see"))
        self.assertIn("X-No-Signal", headers)
        self.assertNotEqual(last, no_signal)
        page = self.daemon.ask(url, headers={"Accept": "text/html,*/*"})
        self.assertEqual((page.status, page.body[:21]), (401, b"This link has expired"))
        self.assertNotIn("Basic", page.headers["WWW-Authenticate"])


class Guesses(ConfiguredTest):
    def test_they_are_slowed_and_leave_room_for_the_right_token(self):
        daemon = self.serve("--view-token=see", "--publish-token=give", "--max-connections=4")
        for number in range(8):
            self.assertEqual(status(daemon, "/streams", f"guess{number}"), 401)
        began = time.monotonic()
        guessers = []
        for number in range(9, 30):
            opening, port = ((f"GET /streams?token=guess{number} HTTP/1.1\r\n\r\n", daemon.http)
                             if number % 2 else (f"MJPEGD/1 token=x size={SIZE}\n", daemon.tcp))
            guessers.append(daemon.dial(opening, port)[1])
            eventually(lambda: f"mjpegd_wrong_tokens_total {number}\n".encode()
                       in daemon.fetch("/metrics?token=see"))
            self.assertEqual(status(daemon, "/streams", "see"), 200)
        with ThreadPoolExecutor(len(guessers)) as pool:
            answers = list(pool.map(lambda reader: (reader.readline(), time.monotonic()), guessers))
        for line, answered in answers:
            self.assertRegex(line, rb"^(HTTP/1.1 401|ERROR code=unauthorized)")
            self.assertGreaterEqual(answered - began, 2)


class Nodes(ClusterTest):
    def test_a_streams_tokens_and_links_hold_on_a_node_that_has_not_been_given_them(self):
        ports = free_ports(2)
        options = ["--peers", ",".join(f"127.0.0.1:{port}" for port in ports), "--admin-token=rule",
                   "--anyone=publish"]
        owner = Node(self, ports[0], [*options, "--config", self.file("a.toml", PRIVATE.encode())])
        other = Node(self, ports[1], options)
        other.await_gauge("peers", 1)
        self.assertEqual([put(other, "door"), put(owner, "door", "give-door")], [401, 200])
        for path in "/streams/door/snapshot.jpg", "/streams/door/stream.mjpg", "/snapshot":
            self.assertEqual([status(other, path, token) for token in ("see-door", "")], [200, 401])
        for path in "/streams", "/events", "/metrics":
            self.assertNotIn(b"door", other.fetch(path))
        self.assertIn(("door", owner.address),
                      [(event["stream"], event["node"]) for event in events(other, "see-door")])
        snapshot = other.ask(f"/streams/door/snapshot.jpg?token={share(owner)['token']}")
        self.assertEqual((snapshot.body, snapshot.headers["X-Meta"]), (jpegs()[0], None))
