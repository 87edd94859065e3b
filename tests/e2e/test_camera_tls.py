"""Sources in TLS: who is believed, and who is given the login."""

import contextlib
import hashlib
import itertools
import shutil
import socket
import ssl
import threading
import unittest
import warnings

from cameras import (CameraTest, HttpCamera, bare_server, behind_login, camera_jpegs, files, moving,
                     redirection, rtsp_camera, video, whole_answer)
from configured import ConfiguredTest
from harness import (PATIENCE, eventually, exchange, mjpegd, needs_ffmpeg, pictures, run,
                     split_jpegs, y4m)
from nodes import certify


class Identity:
    def __init__(self, certificate, key):
        self.certificate, self.key = certificate, key
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, key)
        der = ssl.PEM_cert_to_DER_cert(certificate.read_text())
        self.fingerprint = hashlib.sha256(der).hexdigest()


@unittest.skipUnless(shutil.which("openssl"), "openssl is not installed")
class TlsTest(CameraTest, ConfiguredTest):
    def setUp(self):
        super().setUp()
        self.own = self.identity("own")

    def identity(self, name, subjects="IP:127.0.0.1"):
        return Identity(*certify(self.folder, name, subjects))

    def camera(self, identity):
        return HttpCamera(self, behind_login(video(camera_jpegs())), identity.context)


class Certificates(TlsTest):
    def test_a_stranger_is_sent_nothing_and_the_error_has_the_line_to_paste(self):
        camera, other = self.camera(self.own), self.identity("other")
        for options in ((), ("--source-ca", "system"), ("--source-ca", other.certificate),
                        ("--set", f"cam.fingerprint={other.fingerprint}"),
                        ("--source-ca", self.own.certificate, "--fingerprint", other.fingerprint)):
            with self.subTest(options):
                daemon = self.serve_cameras({"cam": camera.login_url}, *options)
                self.assertIn(f"--set cam.fingerprint={self.own.fingerprint} ",
                              self.await_error(daemon, "cam"))
        self.assertEqual(camera.targets, [])

    def test_a_fingerprint_in_any_spelling_needs_no_name_and_no_authority(self):
        nameless = self.identity("nameless", "DNS:elsewhere.example")
        digits = nameless.fingerprint
        spellings = {"bare": digits, "colons": bytes.fromhex(digits).hex(":").upper(), "any": "any"}
        daemon = self.serve_cameras(
            dict.fromkeys([*spellings, "named"], self.camera(nameless).login_url),
            "--source-ca", nameless.certificate,
            *(f"--set={name}.fingerprint={value}" for name, value in spellings.items()))
        for name in spellings:
            self.await_frames(daemon, name, 2)
        self.assertIn("mismatch", self.await_error(daemon, "named"))
        for wrong in ("", "off", digits[1:], digits[1:] + "g"):
            refused = mjpegd("serve", "--check", f"--set=cam.fingerprint={wrong}", status=2)
            self.assertIn("64 hexadecimal digits", refused.stderr)

    def test_an_authority_or_the_leaf_that_it_signed_is_enough(self):
        leaf, key = self.folder / "leaf.crt", self.folder / "leaf.key"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=leaf", "-addext", "subjectAltName=IP:127.0.0.1",
            "-CA", self.own.certificate, "-CAkey", self.own.key, "-keyout", key, "-out", leaf)
        urls = {"cam": self.camera(Identity(leaf, key)).login_url}
        for believed in (leaf, self.own.certificate):
            self.await_frames(self.serve_cameras(urls, "--source-ca", believed), "cam", 2)
        system = self.serve_cameras(urls, variables={"SSL_CERT_FILE": str(self.own.certificate)})
        self.await_frames(system, "cam", 2)

    def test_a_name_is_sent_as_sni_and_an_address_is_not(self):
        told = set()
        self.own.context.sni_callback = lambda _, name, __: told.add(name)
        url = self.camera(self.own).login_url
        daemon = self.serve_cameras({"address": url, "name": url.replace("127.0.0.1", "localhost")},
                                    "--fingerprint", self.own.fingerprint)
        self.await_frames(daemon, "address", 1)
        self.await_frames(daemon, "name", 1)
        self.assertEqual(told, {None, "localhost"})

    def test_only_any_allows_old_tls(self):
        if not ssl.HAS_TLSv1:
            self.skipTest("this Python has no TLS 1.0")
        self.own.context.set_ciphers("DEFAULT:@SECLEVEL=0")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self.own.context.minimum_version = ssl.TLSVersion.TLSv1
            self.own.context.maximum_version = ssl.TLSVersion.TLSv1
        daemon = self.serve_cameras(dict.fromkeys(("any", "cam"), self.camera(self.own).login_url),
                                    "--fingerprint", self.own.fingerprint,
                                    "--set", "any.fingerprint=any")
        self.await_frames(daemon, "any", 2)
        self.assertIn("--set cam.fingerprint=any", self.await_error(daemon, "cam"))

    def test_a_reload_that_changes_the_fingerprint_opens_the_source_again(self):
        table = f'[streams.cam]\nsource = "{self.camera(self.own).login_url}"\n'
        daemon = self.configured(f'{table}fingerprint = "{self.own.fingerprint}"\n')
        self.await_frames(daemon, "cam", 2)
        self.assertIn("reloaded", self.reload(daemon, f'{table}fingerprint = "{"a" * 64}"\n'))
        eventually(lambda: self.own.fingerprint in (daemon.status("cam")["error"] or ""))

    def test_no_client_can_give_a_fingerprint(self):
        daemon = self.serve("--demo", "--admin-token", "rule")
        self.assertIn(b"ERROR code=bad_option",
                      exchange(daemon.tcp, b"MJPEGD/1 name=a fingerprint=any token=rule\n"))
        for request in (("/streams/a?token=rule&fingerprint=any", "PUT", camera_jpegs()[0]),
                        ("/streams/demo?token=rule", "PATCH", b'{"fingerprint": "any"}')):
            self.assertEqual(daemon.ask(*request).status, 400, request[0])

    def test_encode_and_send_verify_their_input(self):
        jpegs = b"".join(camera_jpegs())
        https = HttpCamera(self, lambda *_: whole_answer(jpegs), self.own.context).url
        port = bare_server(self, lambda peer: peer.sendall(y4m(pictures(4))), self.own.context)
        daemon = self.serve()
        for url in (https, f"tls://127.0.0.1:{port}"):
            for command in (("encode", url, "-"), ("send", url, "--to", daemon.tcp)):
                with self.subTest(command):
                    self.assertIn(f"--fingerprint {self.own.fingerprint}",
                                  mjpegd(*command, status=1).stderr)
                    done = mjpegd(*command, "--fingerprint", self.own.fingerprint)
                    self.assertEqual(len(split_jpegs(done.stdout)), 4)

    def test_what_only_ffmpeg_opens_needs_any(self):
        heard = []
        port = bare_server(self, lambda peer: heard.append(peer.recv(7)), self.own.context)
        for scheme, options in itertools.product(
                ("rtsps", "rtmps", "rtmpts", "tls", "async:https"),
                ((), ("--source-ca", self.own.certificate),
                 ("--fingerprint", self.own.fingerprint))):
            url = f"{scheme}://me:s3cret@127.0.0.1:{port}/a?b"
            refused = mjpegd("serve", "--check", f"--source=cam={url}", *options, status=1)
            self.assertIn("--set cam.fingerprint=any", refused.stderr)
            refused = mjpegd("encode", url, "-", *options, status=1)
            self.assertIn("--fingerprint any", refused.stderr)
        self.assertEqual(heard, [])

    def test_a_fingerprint_that_would_protect_nothing_is_refused(self):
        for source in ([], ["--source=cam=rtsp://127.0.0.1/"], ["--source=cam=http://127.0.0.1/"]):
            refused = mjpegd("serve", "--check", f"--set=cam.fingerprint={self.own.fingerprint}",
                             *source, status=1)
            self.assertIn("would protect nothing", refused.stderr)

    @needs_ffmpeg
    def test_rtsp_plays_and_with_any_so_does_rtsps(self):
        talk = rtsp_camera(moving(3, "-f", "mpegts", "-"))
        daemon = self.serve_cameras(
            {"plain": f"rtsp://me:s3cret@127.0.0.1:{bare_server(self, talk)}/",
             "secure": f"rtsps://127.0.0.1:{bare_server(self, talk, self.own.context)}/"},
            "--set", "secure.fingerprint=any")
        self.await_frames(daemon, "plain", 5)
        self.await_frames(daemon, "secure", 5)


class Detours(TlsTest):
    def test_a_redirection_neither_leaves_tls_nor_reaches_a_stranger(self):
        others = {"plain": HttpCamera(self, video(camera_jpegs())),
                  "stranger": self.camera(self.identity("stranger"))}
        camera = HttpCamera(self, lambda target, _: redirection(others[target[1:]].url),
                            self.own.context)
        urls = {name: f"{camera.login_url}/{name}" for name in others}
        for options in (("--fingerprint", self.own.fingerprint),
                        ("--source-ca", self.own.certificate)):
            daemon = self.serve_cameras(urls, *options)
            for name, other in others.items():
                self.assertIn(f"it leads to {other.url},", self.await_error(daemon, name))
                self.assertEqual(other.targets, [])
        self.await_frames(self.serve_cameras(urls, "--fingerprint", "any"), "plain", 2)

    def test_a_redirection_does_not_take_the_login_along(self):
        other = self.camera(self.own)
        camera = HttpCamera(self, behind_login(lambda *_: redirection(other.url)), self.own.context)
        daemon = self.serve_cameras({"cam": camera.login_url}, "--source-ca", self.own.certificate)
        self.assertIn("wants a login", self.await_error(daemon, "cam"))
        self.assertEqual({headers["Authorization"] for headers in other.headers}, {None})

    def test_a_redirection_of_rtsp_does_not_take_the_login_along(self):
        def redirect(peer):
            sequence = peer.recv(4096).split(b"CSeq: ")[1].split()[0].decode()
            peer.sendall(f"RTSP/1.0 302 Found\r\nCSeq: {sequence}\r\n"
                         f"Location: rtsp://127.0.0.1:{other}/\r\n\r\n".encode())

        heard = []
        other = bare_server(self, lambda peer: heard.append(peer.recv(7)))
        place = f"127.0.0.1:{bare_server(self, redirect)}/"
        daemon = self.serve_cameras({"cam": f"rtsp://me:s3cret@{place}"})
        self.assertIn(f"redirects to rtsp://127.0.0.1:{other}", self.await_error(daemon, "cam"))
        self.assertFalse(any(heard))
        self.serve_cameras({"cam": f"rtsp://{place}"})
        eventually(lambda: b"OPTIONS" in heard)

    @needs_ffmpeg
    def test_the_entries_of_a_playlist_are_held_to_the_same_rules(self):
        def encode_from(server, status):
            self.file("list", f"#EXTM3U\n#EXTINF:1,\n{server.url}/a.ts\n#EXT-X-ENDLIST\n".encode())
            return mjpegd("encode", f"{camera.login_url}/list", "-",
                          "--fingerprint", self.own.fingerprint, status=status)

        moving(1, self.folder / "a.ts")
        answer = behind_login(files(self.folder))
        camera = HttpCamera(self, answer, self.own.context)
        self.assertEqual(len(split_jpegs(encode_from(camera, 0).stdout)), 10)
        for context, cause in ((None, "plain HTTP"), (self.identity("b").context, "certificate")):
            server = HttpCamera(self, answer, context)
            self.assertIn(cause, encode_from(server, 1).stderr)
            self.assertEqual(server.targets, [])
        twin = HttpCamera(self, answer, self.own.context)
        self.assertIn("wants a login", encode_from(twin, 1).stderr)
        self.assertEqual({headers["Authorization"] for headers in twin.headers}, {None})

    def test_a_proxy_carries_plain_and_verified_sources(self):
        def copy(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    sink.sendall(data)

        def relay(peer):
            request = peer.recv(4096)
            if b"Proxy-Authorization: Basic dTpw\r\n" not in request:
                return peer.sendall(b"HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic\r\n\r\n")
            method, target = request.decode().split()[:2]
            asked.add((method, target))
            port = secure.port if method == "CONNECT" else plain.port
            with socket.create_connection(("127.0.0.1", port), PATIENCE) as server:
                if method == "CONNECT":
                    peer.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                else:
                    server.sendall(request)
                threading.Thread(target=copy, args=[peer, server], daemon=True).start()
                copy(server, peer)

        asked, secure, plain = set(), self.camera(self.own), HttpCamera(self, video(camera_jpegs()))
        daemon = self.serve_cameras(
            {"plain": f"{plain.url}/v", "direct": f"http://localhost:{plain.port}/direct",
             "pinned": secure.login_url, "unknown": secure.login_url},
            "--set", f"pinned.fingerprint={self.own.fingerprint}",
            variables={"http_proxy": f"http://u:p@127.0.0.1:{bare_server(self, relay)}",
                       "no_proxy": ".example, localhost"})
        for name in ("plain", "direct", "pinned"):
            self.await_frames(daemon, name, 2)
        self.assertIn(self.own.fingerprint, self.await_error(daemon, "unknown"))
        self.assertEqual(asked,
                         {("GET", f"{plain.url}/v"), ("CONNECT", f"127.0.0.1:{secure.port}")})
        self.assertEqual({headers["Proxy-Authorization"] for headers in secure.headers}, {None})
