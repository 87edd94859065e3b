"""mjpegd health."""

import socket
import subprocess

from harness import BINARY, PATIENCE, Test, mjpegd, run


class Health(Test):
    def listener(self):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.settimeout(PATIENCE)
        self.addCleanup(listener.close)
        return listener, listener.getsockname()[1]

    def test_it_asks_where_a_flag_a_variable_or_the_file_says(self):
        daemon = self.serve("--view-token", "s3cret")
        config = self.file("mjpegd.toml", f'http = "127.0.0.1:{daemon.http}"'.encode())
        for done in [mjpegd("health", "--http", daemon.http, "--demo", "--quality", 50),
                     mjpegd("health", "--config", config),
                     run("env", f"MJPEGD_HTTP=0.0.0.0:{daemon.http}", BINARY, "health")]:
            self.assertEqual(done.stdout, b"healthy\n")
        daemon.stop()
        self.assertIn("refused", mjpegd("health", "--http", daemon.http, status=1).stderr)
        self.assertIn("port 0", mjpegd("health", "--http", 0, status=2).stderr)

    def test_it_speaks_tls_whatever_the_name_in_the_certificate(self):
        key, certificate = self.folder / "key.pem", self.folder / "cert.pem"
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=cam.example", "-keyout", key, "-out", certificate)
        tls = ["--tls-cert", certificate, "--tls-key", key]
        port = self.serve(*tls).http
        self.assertEqual(mjpegd("health", "--http", port, *tls).stdout, b"healthy\n")
        self.assertIn("--tls-cert", mjpegd("health", "--http", port, status=1).stderr)

    def test_another_status_is_a_failure(self):
        listener, port = self.listener()
        probe = self.start(BINARY, "health", "--http", port, stderr=subprocess.PIPE)
        with listener.accept()[0] as connection:
            self.assertIn(b"GET /healthz ", connection.recv(1000))
            connection.sendall(b"HTTP/1.1 503 Service Unavailable\r\n\r\n")
            self.assertEqual(probe.wait(PATIENCE), 1)
        self.assertIn(b"503", probe.stderr.read())

    def test_silence_is_a_failure(self):
        _, port = self.listener()
        self.assertIn("no answer in 3 s", mjpegd("health", "--http", port, status=1).stderr)
