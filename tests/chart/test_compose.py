"""The compose file and what it mounts. scripts/release/chart runs this."""

import contextlib
import json
import re
import urllib.parse
from pathlib import Path

from harness import PATIENCE, ROOT, Test, eventually, run
from nodes import Client, free_ports
from test_clients import NetworkTest

COMPOSE = ROOT / "deploy/compose.yaml"
MONITORING = ROOT / "deploy/monitoring"


def compose(*arguments, file=COMPOSE, **options):
    return run("docker-compose", "--file", file, *arguments, **options)


def services():
    return json.loads(compose("--profile=*", "config", "--format=json").stdout)["services"]


class Compose(Test):
    def test_each_profile_is_valid_and_has_its_services(self):
        for profile, extras in [("", []), ("gpu", ["mjpegd-gpu"]),
                                ("monitoring", ["prometheus", "grafana"])]:
            with self.subTest(profile):
                self.assertEqual(compose(f"--profile={profile}", "config", "-q").stderr, "")
                names = compose(f"--profile={profile}", "config", "--services").stdout.decode()
                self.assertCountEqual(names.split(), ["mjpegd", *extras])
        broken = self.file("compose.yaml", COMPOSE.read_bytes().replace(b"cap_drop", b"cap_dorp"))
        self.assertIn("cap_dorp", compose("config", "-q", file=broken, status=1).stderr)

    def test_ports_are_distinct_and_on_loopback_and_mounted_files_exist(self):
        every = services().values()
        ports = [port for service in every for port in service["ports"]]
        self.assertEqual({port["host_ip"] for port in ports}, {"127.0.0.1"})
        self.assertEqual(len({port["published"] for port in ports}), len(ports))
        mounted = [Path(volume["source"]) for service in every
                   for volume in service.get("volumes", []) if volume["type"] == "bind"]
        self.assertCountEqual(mounted, MONITORING.iterdir())

    def test_each_daemon_has_a_volume_of_its_own(self):
        volumes = [volume for name, service in services().items() if "mjpegd" in name
                   for volume in service["volumes"]]
        self.assertEqual([(volume["type"], volume["target"]) for volume in volumes],
                         [("volume", "/var/lib/mjpegd")] * 2)
        self.assertEqual(len({volume["source"] for volume in volumes}), 2)

    def test_prometheus_scrapes_the_demo_and_answers_every_query_of_the_dashboard(self):
        command, *arguments = services()["mjpegd"]["command"]
        self.assertEqual(command, "serve")
        daemon = self.serve(*arguments)
        daemon.open("/streams/demo/stream.mjpg?width=32")

        config = (MONITORING / "prometheus.yml").read_text()
        self.assertCountEqual(re.findall(r'"([\w-]+):8080"', config),
                              [name for name in services() if "mjpegd" in name])
        config = re.sub(r'[\w-]+:8080', f"127.0.0.1:{daemon.http}", config).replace(" 5s", " 500ms")
        prometheus = Client(self, *free_ports(1), None)
        process = self.start("prometheus", f"--web.listen-address=127.0.0.1:{prometheus.http}",
                             "--config.file", self.file("prometheus.yml", config.encode()),
                             "--storage.tsdb.path", self.folder / "data", "--log.level=error")

        def has_data(query):
            self.assertIsNone(process.poll())
            with contextlib.suppress(ConnectionRefusedError):
                answer = prometheus.ask(f"/api/v1/query?query={urllib.parse.quote(query)}")
                self.assertIn(answer.status, (200, 503), answer.body)
                return answer.status == 200 and json.loads(answer.body)["data"]["result"]

        for panel in json.loads((MONITORING / "dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                query = re.sub(r"\$\w+", ".*", target["expr"].replace("$__rate_interval", "1m"))
                with self.subTest(panel["title"]):
                    eventually(lambda: has_data(query))


class Rights(NetworkTest):
    def test_the_host_and_prometheus_need_no_token_but_to_change_a_stream(self):
        for name in "mjpegd", "mjpegd-gpu":
            with self.subTest(name):
                command = [word.replace("cuda", "cpu") for word in services()[name]["command"]]
                process, _ = self.start_daemon("MJPEGD_HTTP=0.0.0.0:8080", "mjpegd", *command)
                url = "http://192.0.2.7:8080"
                self.assertEqual(self.status_of("-H", f"Host: {name}:8080", f"{url}/metrics"), 200)
                self.assertEqual(self.publish(f"{url}/streams/cam"), 200)
                self.assertEqual(self.status_of(f"{url}/streams/cam/snapshot.jpg"), 200)
                self.assertEqual(self.status_of("-X", "DELETE", f"{url}/streams/cam"), 401)
                process.terminate()
                self.assertEqual(process.wait(PATIENCE), 0)
