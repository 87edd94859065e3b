"""Configuration, the log, metrics, and the description of the API."""

import datetime
import json
import re

from harness import (BINARY, ROOT, SIZE, Test, encode, eventually, exchange, mjpegd, part_numbered,
                     pictures, run, y4m)

FRAMES = pictures(3)
VIDEO = y4m(FRAMES)


class Configuration(Test):
    def test_a_flag_beats_a_variable_which_beats_the_file_but_for_its_streams(self):
        config = self.file("mjpegd.toml", f"""
            quality = 11
            restart = 1
            max-bytes = "150k"
            clock = true
            [streams.arm]
            listen = "127.0.0.1:0"
            size = "{SIZE}"
            quality = 44
            fps = 0.5
            clock = false
            [streams."a.b"]
            source = "{self.file('clip.y4m', VIDEO)}"
            """.encode())
        daemon = self.serve("--quality", 33, variables={
            "MJPEGD_CONFIG": str(config), "MJPEGD_QUALITY": "22", "MJPEGD_RESTART": "2",
            "MJPEGD_SET": "a.b.width=32\na.b.flip=h", "MJPEGD_QUALTY": "1",
            "MJPEGD_SERVICE_HOST": "127.0.0.1"})
        exchange(daemon.own_port("arm"), FRAMES[0])
        for name, wanted in [
            ("a.b", dict(quality=33, restart=2, max_bytes=150000, clock=True, width=32, flip="h")),
            ("arm", dict(quality=44, restart=2, clock=False, width=None)),
        ]:
            eventually(lambda: daemon.status(name).get("frames_in"))
            output = daemon.status(name)["output"]
            self.assertEqual({key: output[key] for key in wanted}, wanted)
        self.assertRegex(daemon.log(), "MJPEGD_QUALTY.*did you mean")
        self.assertNotIn("MJPEGD_SERVICE_HOST", daemon.log())

    def test_a_fault_is_named_with_its_line_and_a_cure(self):
        for text, expected in [
            ("# Mine\n\nqualty = 3", r":3: .*did you mean quality\?"),
            ("[streams.a]\nclock = true\nsorce = 'x'", r":3: .*did you mean source\?"),
            ("[streams.a]\nquality = 101", ":2: .*1 to 100"),
            ("[streams.a]\nthreads = 1", ":2: .*above the first table"),
            ("quality = 1\nview_token = s3cret", ":2: .*quotes"),
        ]:
            with self.subTest(text):
                config = self.file("bad.toml", text.encode())
                said = mjpegd("encode", "-", "-", "--config", config, status=2).stderr
                self.assertRegex(said, f"bad.toml{expected}")
                self.assertNotIn("s3cret", said)
        said = run("env", "MJPEGD_QUALITY=0", BINARY, "encode", "-", "-", status=2).stderr
        self.assertRegex(said, "MJPEGD_QUALITY.*1 to 100")

    def test_the_manuals_example_is_accepted(self):
        manual = (ROOT / "docs/operation.md").read_text()
        example = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
        quality = re.search(r"quality = (\d+)", example)[1]
        self.assertEqual(encode(VIDEO, "--config", self.file("example.toml", example.encode())),
                         encode(VIDEO, "--quality", quality))


class Monitoring(Test):
    def test_every_line_of_a_json_log_is_an_object_whatever_peers_send(self):
        daemon = self.serve("--log-format", "json", "--log-level", "debug",
                            "--source", f"gone={self.folder}/gone.mkv",
                            variables={"TZ": "EST5", "MJPEGD_QUALTY": "1"})
        daemon.ask("/streams/a?%22%5c%0a%ff=1", "POST", VIDEO)
        exchange(daemon.tcp, b'MJPEGD/1 "\\\x01\xff\xc3=1\n')
        daemon.await_log("No such file")
        daemon.stop()
        self.assertNotRegex(daemon.log(), r"(?m)^[^{].*")
        entries = [json.loads(line) for line in daemon.log().splitlines()]
        self.assertLessEqual({"debug", "info", "warning"}, {entry["level"] for entry in entries})
        self.assertEqual(sum("unknown key" in entry["message"] for entry in entries), 2)
        now = datetime.datetime.now(datetime.timezone.utc)
        for entry in entries:
            self.assertEqual(set(entry), {"time", "level", "message"})
            then = datetime.datetime.strptime(entry["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
            self.assertLess(abs(now - then), datetime.timedelta(minutes=30))

    def test_metrics_count_what_happened_and_are_those_of_the_manual(self):
        daemon = self.serve("--output", f"kept={self.folder}/kept.mkv#when=trigger")
        producer, _ = daemon.dial(f"MJPEGD/1 name=cam size={SIZE}\n")
        viewer, sizes = daemon.watch("cam"), []
        for sequence, frame in enumerate(FRAMES + FRAMES[-1:]):
            producer.sendall(frame)
            sizes.append(len(part_numbered(viewer, sequence)[1]))
        metrics = daemon.metrics()
        for name, value in dict(stream_live=1, viewers=1, renditions=1, frames_in_total=4,
                                frames_encoded_total=3, frames_repeated_total=1,
                                frames_dropped_total=0, encoded_bytes_total=sum(sizes[:3])).items():
            self.assertEqual(metrics[f'mjpegd_{name}{{stream="cam"}}'], value, name)

        delay = "mjpegd_frame_delay_seconds"
        buckets = [(float(name.split('"')[3]), count) for name, count in metrics.items()
                   if name.startswith(f'{delay}_bucket{{stream="cam"')]
        bounds, counts = map(list, zip(*buckets))
        self.assertEqual((bounds, counts), (sorted(set(bounds)), sorted(counts)))
        self.assertEqual(buckets[-1], (float("inf"), metrics[f'{delay}_count{{stream="cam"}}']))
        self.assertEqual(counts[-1], 3)
        longest = bounds[counts.index(3)]
        self.assertTrue(0 < metrics[f'{delay}_sum{{stream="cam"}}'] <= 3 * longest)

        daemon.fetch("/streams/still?idle_fps=1", "PUT", y4m(FRAMES))
        table = (ROOT / "docs/operation.md").read_text().split("## Metrics")[1].split("\n## ")[0]
        documented = {name for cell in re.findall(r"^\|(.*?)\|", table, re.MULTILINE)
                      for name in re.findall(r"`(\w+)`", cell)}
        served = re.findall(r"# TYPE mjpegd_(\w+)", daemon.fetch("/metrics").decode())
        self.assertCountEqual(served, documented)


class OpenApi(Test):
    TYPES = {"object": [dict], "array": [list], "string": [str], "integer": [int],
             "number": [int, float], "boolean": [bool], "null": [type(None)]}

    def load(self, *options):
        self.daemon = self.serve(*options)
        self.api = json.loads(self.daemon.fetch("/openapi.json"))

    def resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.api["components"][kind][name]

    def check(self, value, schema, where):
        schema = self.resolve(schema)
        if "oneOf" in schema:
            [schema] = [one for one in schema["oneOf"]
                        if (one.get("type") == "null") == (value is None)]
            return self.check(value, schema, where)
        if "enum" in schema:
            return self.assertIn(value, schema["enum"], where)
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        self.assertIn(type(value), [kind for name in names for kind in self.TYPES[name]], where)
        if isinstance(value, list):
            self.assertTrue(value, f"{where} is empty, so its items go unchecked")
            for item in value:
                self.check(item, schema["items"], f"{where}[]")
        if isinstance(value, dict):
            if not where.endswith(("[].output", ".configured")):  # They have only some keys.
                self.assertCountEqual(value, schema["properties"], where)
            for key, item in value.items():
                self.check(item, schema["properties"][key], f"{where}.{key}")

    def test_it_has_the_routes_of_the_code_and_of_the_daemon(self):
        self.load("--publish-token", "p", "--view-token", "v", "--admin-token", "a")
        source = (ROOT / "server/http/routes.cpp").read_text()
        table = re.findall(r'Route\{"(\w+)",\s*"([^"]+)",\s*(?:Right::(\w+))?',
                           source.replace("kNodeStreamsPath", '"/cluster/streams"'))
        described = []
        for template, operations in self.api["paths"].items():
            path = template.replace("{name}", "icon.svg")  # A stream's name too.
            allowed = self.daemon.ask(path, "OPTIONS").getheader("Allow")
            self.assertCountEqual(allowed.lower().split(", "), operations, path)
            for method, operation in operations.items():
                right = re.search(r"Needs the (\w+) token|$", operation["summary"])[1] or ""
                described.append((method.upper(), template.replace("{name}", "*"), right))
                self.assertEqual(operation.get("security") == [], not right, path)
                self.assertEqual(self.daemon.ask(path, method.upper()).status,
                                 401 if right else 200, path)
                for node in [*operation.get("parameters", []), *operation["responses"].values()]:
                    self.assertTrue(self.resolve(node))
        self.assertCountEqual(described, [(method, path, right.replace("pictures", "view"))
                                          for method, path, right in table])

    def test_it_has_the_fields_of_real_answers(self):
        self.load("--output", f"cam={self.folder}/cam.mkv")
        every_key = ("stride=64&plane_height=48&bitrate=1M&max_bytes=1M&sampling=444&restart=1"
                     "&fps=5&crop=32x32+0+0&width=16&height=16&rotate=90&flip=hv&clock=1")
        answers = {"/streams": "Streams", "/streams/cam": "Stream", "/nothing": "Error"}
        for query in ("", every_key):
            self.daemon.fetch(f"/streams/cam?size={SIZE}&{query}", "POST", FRAMES[0])
            self.daemon.open("/streams/cam/stream.mjpg?quality=5")
            for path, name in answers.items():
                self.check(json.loads(self.daemon.ask(path).body),
                           self.api["components"]["schemas"][name], name)
