"""Who may do what, on every route and port, under a user's own defaults."""

import json
import os
import pty
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

from configured import ConfiguredTest
from harness import (BINARY, SIZE, Test, eventually, exchange, mjpegd, read_frame, read_part, run,
                     y4m)
from nodes import FRAMES, Node, free_ports

VIDEO = y4m(FRAMES[:1])
DEFAULTS = "--anyone=off"
STRANGER = "192.0.2.1"  # This address is for documentation, and exists only in a test's namespace.
ROUTES = {
    None: ["GET /", "GET /assets/app.js", "GET /mjpegd.js", "GET /openapi.json",
           "GET /healthz", "GET /readyz"],
    "publish": ["PUT /streams/cam", "POST /streams/cam", "POST /encode"],
    "view": [f"GET {path}" for path in (
        "/streams", "/events", "/metrics", "/stream", "/snapshot", "/snapshot.jpg", "/state",
        "/?action=stream", "/?action=snapshot", "/?action=stream_0", "/?action=snapshot_0",
        "/streams/cam", *(f"/streams/cam/{name}" for name in (
            "stream.mjpg", "snapshot.jpg", "stream.j2k", "snapshot.jp2", "ws", "controls")))],
    "admin": ["PATCH /streams/cam", "PATCH /streams/cam/controls", "GET /cluster/streams",
              "GET /cluster/streams/cam", "DELETE /streams/cam"],
}


def rights_at(daemon, admin_token, **headers):
    """The rights of a client over HTTP. All the routes of one right must agree."""
    daemon.fetch(f"/streams/cam?token={admin_token}", "PUT", VIDEO)
    rights = set()
    for right, routes in ROUTES.items():
        let_in = {}
        for route in routes:
            method, path = route.split()
            body = {"publish": VIDEO, "admin": b"{}"}.get(right) if method != "GET" else None
            with daemon.open(path, method, body, **headers) as answer:
                let_in[route] = answer.status not in (401, 403)
        daemon.test.assertEqual(len(set(let_in.values())), 1, let_in)
        if right is None:
            daemon.test.assertTrue(all(let_in.values()))
        elif all(let_in.values()):
            rights.add(right)
    return rights


def takes_frames_over_tcp(node):
    with node.connect(node.tcp) as connection:
        connection.sendall(f"MJPEGD/1 reply=frames size={SIZE}\n".encode())
        return connection.makefile("rb").readline().startswith(b"OK")


class ThisMachine(Test):
    def test_it_may_watch_and_publish_and_changes_take_the_made_token(self):
        daemon = self.serve(DEFAULTS)
        token = daemon.made_token()
        self.assertEqual(rights_at(daemon, token), {"view", "publish"})
        self.assertEqual(rights_at(daemon, token, Authorization=f"Bearer {token}"),
                         {"view", "publish", "admin"})
        self.assertRegex(daemon.ask("/streams/cam", "DELETE").body.decode(),
                         "admin.token.*--admin-token.*--anyone admin")
        self.assertNotIn(token, daemon.log())

    def test_any_token_closes_publishing_through_a_proxy(self):
        daemon = self.serve("--admin-token=rule")
        self.assertEqual(rights_at(daemon, "rule"), {"view"})
        self.assertTrue(exchange(daemon.tcp, b"MJPEGD/1 reply=frames\n" + VIDEO).startswith(b"OK"))

    def test_a_foreign_host_takes_a_token_unless_it_is_allowed(self):
        daemon = self.serve("--anyone=admin", "--allow-host=Cam.Example.org")
        token, everything = daemon.made_token(), {"view", "publish", "admin"}
        self.assertEqual(rights_at(daemon, token, Host="rebound.example:8080"), set())
        self.assertEqual(rights_at(daemon, token, Host="rebound.example",
                                   Authorization="Bearer made-up"), set())
        self.assertEqual(rights_at(daemon, token, Host="rebound.example",
                                   Authorization=f"Bearer {token}"), everything)
        for host in "cam.example.org:443", "printer.lan":
            self.assertEqual(rights_at(daemon, token, Host=host), everything)
        for path in "/streams", "/access":
            refusal = daemon.ask(path, headers={"Host": "rebound.example"})
            self.assertEqual(refusal.status, 403)
            self.assertIn(b"--allow-host 'rebound.example'", refusal.body)

    def test_flags_that_contradict_each_other_are_refused(self):
        for options, reason in [
            (["--anyone=view", "--view-token=a"], "--anyone view and --view-token"),
            (["--anyone=view,publish", "--publish-token=a"], "--anyone publish and --publish"),
            (["--anyone=admin", "--view-token=a"], "--anyone admin and --view-token"),
            (["--anyone=all"], "view, publish or admin"),
            (["--allow-host=https://a.example"], "cam.example.org"),
            (["--peers=127.0.0.1:1"], "--admin-token, or --anyone admin"),
            (["--peers=127.0.0.1:1", "--anyone=admin", "--set=a.view_token=b"], "--admin-token"),
        ]:
            self.assertIn(reason, mjpegd("serve", "--check", *options, status=2).stderr)


class OtherMachines(Test):
    def test_they_get_only_what_anyone_names(self):
        if "OWN_NETWORK" not in os.environ:
            return self.run_in_own_network()
        for anyone, rights in [("off", set()), ("view", {"view"}), ("publish", {"publish"}),
                               ("admin", {"view", "publish", "admin"})]:
            node = Node(self, 0, [f"--anyone={anyone}"], host=STRANGER)
            self.assertEqual(rights_at(node, node.made_token()), rights)
            self.assertEqual(takes_frames_over_tcp(node), "publish" in rights)

        node = Node(self, 0, [DEFAULTS, f"--listen=cam={STRANGER}:0"], host=STRANGER)
        with node.connect(node.own_port("cam")) as producer:
            producer.sendall(VIDEO)
        link = json.loads(node.fetch(f"/streams/cam/share?token={node.made_token()}", "POST", "{}"))
        node.fetch(f"/streams/cam/snapshot.jpg?token={link['token']}")

        # A socket on [::] sees IPv4 clients under mapped addresses.
        both = Node(self, 0, [DEFAULTS], host="[::]")
        for both.host, status in ("127.0.0.1", 200), ("::1", 200), (STRANGER, 401):
            self.assertEqual(both.ask("/streams").status, status, both.host)

    def run_in_own_network(self):
        start = ["unshare", "--map-root-user", "--net", "sh", "-c",
                 f'ip link set lo up && ip addr add {STRANGER}/32 dev lo && exec "$@"', "sh"]
        if (not shutil.which("unshare")
                or subprocess.run([*start, "true"], capture_output=True).returncode):
            self.skipTest("a process can't have a network of its own here")
        run(*start, "env", "OWN_NETWORK=1", sys.executable, "-B", "-m", "unittest", self.id())


class MadeToken(Test):
    def test_it_is_private_and_outlasts_a_restart_in_the_ports_own_folder(self):
        [port] = free_ports(1)
        tokens = []
        for _ in range(2):
            node = Node(self, port, [DEFAULTS], {"MJPEGD_STATE_DIR": None})
            tokens.append(node.made_token())
            node.stop()
        kept = self.states / f"mjpegd/{port}/admin.token"
        self.assertEqual(tokens, [kept.read_text().strip()] * 2)
        self.assertEqual(stat.S_IMODE(kept.stat().st_mode), 0o600)

    def test_a_terminal_gets_it_in_the_dashboards_address(self):
        ours, its = pty.openpty()
        self.addCleanup(os.close, its)
        terminal = self.enterContext(open(ours))
        self.start(BINARY, "serve", "--http=0", "--tcp=0", "--backend=cpu", stderr=its,
                   env=os.environ | {"STATE_DIRECTORY": f"{self.folder}:/nonexistent"})
        line = next(line for line in terminal if "watch at" in line)
        token = (self.folder / "admin.token").read_text().strip()
        self.assertRegex(line, rf"watch at http://127.0.0.1:\d+/#token={token}\s")

    def test_the_log_gets_it_if_it_cannot_be_kept(self):
        daemon = self.serve(DEFAULTS, "--state-dir", self.file("file", b"") / "state")
        [token] = daemon.await_log(r"can't be kept.*#token=(\w+).*--state-dir")
        self.assertIn("admin", rights_at(daemon, token, Authorization=f"Bearer {token}"))

    def test_a_state_folder_has_one_daemon_and_a_check_leaves_it_alone(self):
        state = self.folder / "state"
        mjpegd("serve", "--check", "--state-dir", state)
        self.assertFalse(state.exists())
        self.serve("--state-dir", state)
        mjpegd("serve", "--check", "--state-dir", state)
        self.assertIn("its own --state-dir", mjpegd(
            "serve", "--http=0", "--tcp=0", "--state-dir", state, status=1).stderr)


class Changes(ConfiguredTest):
    def test_a_changed_token_cuts_its_viewers_and_producers_and_no_others(self):
        tokens = 'view_token = "{}"\npublish_token = "{}"\nadmin_token = "rule"\n'
        daemon = self.configured(tokens.format("see", "give"))
        producer, reply = daemon.dial(f"MJPEGD/1 name=cam size={SIZE} reply=frames token=give\n")
        reply.readline()
        producer.sendall(FRAMES[0])
        read_frame(reply)
        _, upload = daemon.dial(f"PUT /streams/b?size={SIZE}&token=give HTTP/1.1\r\n"
                                "Transfer-Encoding: chunked\r\n\r\n", daemon.http)
        viewer, admin = (daemon.open(f"/streams/cam/stream.mjpg?token={token}")
                         for token in ("see", "rule"))
        eventually(lambda: daemon.ask("/streams/b?token=rule").status == 200)
        self.reload(daemon, tokens.format("see2", "give2"))
        eventually(lambda: read_part(viewer) is None)
        self.assertIn(b"code=unauthorized", reply.readline())
        self.assertIn(b"401", upload.readline())
        eventually(lambda: "X-No-Signal" in read_part(admin)[0])

    def test_a_token_goes_only_for_off_and_anyone_goes_at_once(self):
        daemon = self.configured('view_token = "see"\n')
        self.reload(daemon, 'anyone = "view"\n')
        self.assertEqual(daemon.ask("/streams").status, 401)
        self.assertIn('write view_token = "off"', daemon.log())
        self.reload(daemon, 'view_token = "off"\nanyone = "admin"\n')
        self.assertIn("admin", rights_at(daemon, "none"))
        self.reload(daemon, "")
        self.assertEqual(rights_at(daemon, "none"), {"view", "publish"})

    def test_an_admin_token_that_is_turned_off_leaves_a_made_one(self):
        daemon = self.configured('admin_token = "rule"\n')
        self.reload(daemon, 'admin_token = "off"\n')
        token = daemon.made_token()
        self.assertEqual([daemon.ask(f"/access?token={one}").status for one in ("rule", token)],
                         [401, 200])
        Path(daemon.variables["MJPEGD_STATE_DIR"], "admin.token").unlink()
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: daemon.ask(f"/access?token={token}").status == 401)

    def test_the_start_and_a_check_list_each_stream(self):
        options = ["--source=yard=rtsp://me:pw@127.0.0.1:1/key", "--set=yrad.mask=8x8+0+0",
                   f"--output=yard={self.folder}/y.mkv", "--set=yrad.view_token=see"]
        for said in mjpegd("serve", "--check", *options).stderr, self.serve(*options).log():
            self.assertEqual(re.findall(r"stream (y\w+: .*; .*; .*; .*)", said), [
                f"yard: source rtsp://127.0.0.1:1; output {self.folder}/y.mkv; no mask; "
                "this machine may watch, and others need a token or a link",
                "yrad: no source, so it waits for a publisher; no output; mask 8x8+0+0; "
                "watching takes its own view token"])
