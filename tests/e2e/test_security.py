"""Tokens, TLS, reloading, and other sites' pages."""

import base64
import http.client
import shutil
import signal
import socket
import ssl
import unittest

from harness import (PATIENCE, SIZE, Test, eventually, exchange, mjpegd, part_numbered, pictures,
                     read_frame, read_head, run, split_jpegs, websocket_request, y4m)

FRAMES = pictures(2)
VIDEO = y4m(FRAMES)
TOKENS = {"publish": "s3cret-Publish", "view": "s3cret-View", "admin": "s3cret-Admin"}
FRIEND, STRANGER = "https://friend.example", "https://stranger.example"


def basic(token):
    return base64.b64encode(f"anyone:{token}".encode()).decode()


def handshake(daemon, origin):
    request = websocket_request("/streams/cam/ws", f"Origin: {origin}\r\n")
    return read_head(daemon.dial(request, daemon.http)[1])[0]


def reload(daemon):
    """Returns the line that tells how it went."""
    def outcomes():
        return [line for line in daemon.log().splitlines()
                if "reloaded" in line or "still holds" in line]

    before = len(outcomes())
    daemon.process.send_signal(signal.SIGHUP)
    return eventually(lambda: outcomes()[before:])[0]


class Tokens(Test):
    def test_each_token_allows_its_own_in_every_form_and_none_is_logged(self):
        view_file = self.file("view", TOKENS["view"].encode() + b"\r\n")
        daemon = self.serve("--publish-token", TOKENS["publish"], "--view-token-file", view_file,
                            "--log-level", "debug",
                            variables={"MJPEGD_ADMIN_TOKEN": TOKENS["admin"]})
        wrong = ["s3cret", "s3cret-admin", "s3cret-Admin2"]
        for right, method, path, body in [
            ("publish", "PUT", "/streams/cam", y4m(FRAMES[:1])),
            ("publish", "POST", "/encode", VIDEO),
            ("view", "GET", "/streams/cam/snapshot.jpg", None), ("view", "GET", "/metrics", None),
            ("admin", "PATCH", "/streams/cam", b"{}"),
        ]:
            self.assertIn("Basic", daemon.ask(path, method, body).getheader("WWW-Authenticate"))
            for token in [*TOKENS.values(), *wrong]:
                allowed = token in (TOKENS[right], TOKENS["admin"])
                forms = [(f"?token={token}", {}), ("", {"Authorization": f"Bearer {token}"}),
                         ("", {"Authorization": f"Basic {basic(token)}"})]
                statuses = [daemon.ask(path + query, method, body, headers).status
                            for query, headers in forms]
                self.assertEqual(statuses, [200 if allowed else 401 if token in wrong else 403] * 3,
                                 (method, path, token))
        for path in ("/?action=stream", "/?action=snapshot"):
            self.assertEqual(daemon.open(path).status, 401)
        request = "POST /streams/cam HTTP/1.1\r\nExpect: 100-continue\r\n\r\n"
        self.assertEqual(read_head(daemon.dial(request, daemon.http)[1])[0], 401)

        for words, answer in [("", "ERROR code=unauthorized"),
                              ("token=s3cret", "ERROR code=unauthorized"),
                              (f"token={TOKENS['view']}", "ERROR code=forbidden"),
                              (f"tokn={TOKENS['publish']}", "ERROR code=bad_option"),
                              (f"token={TOKENS['publish']}", "OK"),
                              (f"token={TOKENS['admin']}", "OK")]:
            reply = exchange(daemon.tcp, f"MJPEGD/1 reply=frames {words}\n".encode() + VIDEO)
            self.assertTrue(reply.startswith(answer.encode()), (words, reply[:80]))
        self.assertEqual(exchange(daemon.tcp, VIDEO), b"")
        self.assertEqual(daemon.ask(f"/streams/default?token={TOKENS['view']}").status, 404)

        # Mistakes that invite a message to quote the token.
        daemon.ask(f"/nothing?token={TOKENS['admin']}")
        exchange(daemon.http, f"MJPEGD/1 token={TOKENS['publish']}\n\n".encode())
        exchange(daemon.tcp, f"GET /?token={TOKENS['admin']} HTTP/1.1\r\n\r\n".encode())
        daemon.stop()
        self.assertIn("/snapshot.jpg", daemon.log())
        for secret in ("s3cret", basic("s3cret")[:16]):
            self.assertEqual([line for line in daemon.log().splitlines() if secret in line], [])

    def test_sighup_takes_a_new_token_and_keeps_the_old_if_there_is_none(self):
        def accepted():
            return [token for token in ("old", "new", "")
                    if daemon.ask(f"/streams?token={token}").status == 200]

        path = self.file("view", b"old\n")
        daemon = self.serve("--view-token-file", path)
        producer, reply = daemon.dial(f"MJPEGD/1 name=cam reply=frames size={SIZE}\n")
        reply.readline()
        path.write_text("new\n")
        self.assertEqual(accepted(), ["old"])
        reload(daemon)
        self.assertEqual(accepted(), ["new"])
        viewer = daemon.open("/streams/cam/stream.mjpg?token=new")
        for spoil in (lambda: path.write_text(""), path.unlink):
            spoil()
            self.assertIn(str(path), reload(daemon))
            self.assertEqual(accepted(), ["new"])
        producer.sendall(FRAMES[0])
        self.assertEqual(part_numbered(viewer, 0)[1], read_frame(reply)[1])
        for query in ("", "?token=new"):
            self.assertIn(daemon.ask(f"/streams/cam{query}", "DELETE").status, (401, 403))


@unittest.skipUnless(shutil.which("openssl"), "openssl is not installed")
class Tls(Test):
    def certify(self, name):
        """Replaces the daemon's key and certificate, and returns a copy of the latter."""
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
            "-keyout", self.folder / "key.pem", "-out", self.folder / "cert.pem")
        return self.file(name, (self.folder / "cert.pem").read_bytes())

    def setUp(self):
        super().setUp()
        self.authority = self.certify("first")
        self.daemon = self.serve("--tls-cert", self.folder / "cert.pem",
                                 "--tls-key", self.folder / "key.pem")

    def secure(self, port, authority):
        context = ssl.create_default_context(cafile=authority)
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as plain:
            connection = context.wrap_socket(plain, server_hostname="127.0.0.1")
        self.addCleanup(connection.close)
        return connection

    def get(self, path, authority):
        connection = self.secure(self.daemon.http, authority)
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        response = http.client.HTTPResponse(connection)
        self.addCleanup(response.close)
        response.begin()
        return response

    def test_both_ports_speak_tls_and_nothing_else(self):
        self.assertNotIn(b"200 OK", exchange(self.daemon.http, b"GET /healthz HTTP/1.0\r\n\r\n"))
        self.assertNotIn(b"\xff\xd8", exchange(self.daemon.tcp, b"MJPEGD/1 reply=mjpeg\n" + VIDEO))
        exchange(self.daemon.tcp, VIDEO)
        self.assertEqual(self.get("/streams/default", self.authority).status, 404)

        send = ["send", "-", "--to", f"127.0.0.1:{self.daemon.tcp}", "--name", "cam", "-o", "-"]
        large = y4m(pictures(2, 320, 240) * 5, "W320 H240")  # Many records each way.
        jpegs = split_jpegs(mjpegd(*send, "--tls-ca", self.authority, data=large).stdout)
        self.assertEqual(jpegs, jpegs[:2] * 5)
        self.assertEqual(self.get("/snapshot", self.authority).read(), jpegs[-1])
        self.assertIn("certificate", mjpegd(*send, "--tls", data=VIDEO, status=1).stderr)

    def test_sighup_takes_a_new_certificate_and_keeps_the_old_if_it_is_broken(self):
        producer = self.secure(self.daemon.tcp, self.authority)
        producer.sendall(f"MJPEGD/1 name=cam reply=frames size={SIZE}\n".encode())
        producer.recv(1)
        viewer = self.get("/stream", self.authority)
        second = self.certify("second")
        self.assertIn("reloaded", reload(self.daemon))
        with self.assertRaises(ssl.SSLCertVerificationError):
            self.secure(self.daemon.http, self.authority)
        self.file("cert.pem", self.authority.read_bytes())  # It does not match the key.
        self.assertIn("still holds", reload(self.daemon))
        self.secure(self.daemon.tcp, second)
        producer.sendall(FRAMES[0])
        self.assertEqual(part_numbered(viewer, 0)[1], self.get("/snapshot", second).read())


class Origins(Test):
    def changes(self, daemon, **headers):
        """The set of statuses for all that alters something or costs work."""
        return {daemon.ask(path, method, body, headers).status for path, method, body in [
            ("/encode", "POST", VIDEO), ("/streams/cam", "PATCH", b"{}"),
            ("/streams/cam", "DELETE", None), ("/streams/cam", "POST", VIDEO)]}

    def readable_by(self, daemon, origin):
        return {daemon.open(path, Origin=origin).getheader("Access-Control-Allow-Origin")
                for path in ("/streams", "/snapshot", "/stream", "/nothing")}

    def test_only_the_dashboard_and_named_sites_may_act(self):
        daemon = self.serve("--cors-origin", FRIEND)
        daemon.fetch("/streams/cam", "POST", VIDEO)
        for origin in (STRANGER, "null", FRIEND + ".stranger.example", "http://127.0.0.1:1"):
            with self.subTest(origin):
                self.assertEqual(self.changes(daemon, Origin=origin), {403})
                self.assertEqual(handshake(daemon, origin), 403)
                self.assertEqual(self.readable_by(daemon, origin), {None})
        self.assertEqual(self.changes(daemon, Origin="http://rebound.example",
                                      Host="rebound.example"), {403})
        self.assertEqual(daemon.status("cam")["frames_in"], 2)
        daemon.fetch("/snapshot", headers={"Origin": STRANGER})

        for headers in ({"Origin": FRIEND}, {"Origin": daemon.url("")},
                        {"Origin": "http://pi.local:8080", "Host": "pi.local:8080"}):
            self.assertEqual(self.changes(daemon, **headers), {200, 204}, headers)
        self.assertEqual(handshake(daemon, FRIEND), 101)
        self.assertEqual(self.readable_by(daemon, FRIEND), {FRIEND})

    def test_a_star_lets_any_page_read_and_a_preflight_needs_no_token(self):
        daemon = self.serve("--cors-origin", "*", "--admin-token", "admin")
        daemon.fetch("/streams/cam?token=admin", "POST", VIDEO)
        self.assertEqual(self.readable_by(daemon, STRANGER), {"*"})
        self.assertEqual(handshake(daemon, STRANGER), 101)
        self.assertEqual(self.changes(daemon, Origin=STRANGER, Authorization="Bearer admin"), {403})
        preflight = daemon.ask("/streams/cam", "OPTIONS", headers={
            "Origin": STRANGER, "Access-Control-Request-Method": "PATCH"})
        self.assertEqual(preflight.status, 204)
        self.assertIn("PATCH", preflight.getheader("Access-Control-Allow-Methods"))
        self.assertIn("Authorization", preflight.getheader("Access-Control-Allow-Headers"))
