"""The Grafana dashboard, held against the program's metrics."""

import json
import re

from harness import ROOT, Test, pictures, y4m
from nodes import Node, free_ports

DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())


class Dashboard(Test):
    def test_every_query_names_metrics_that_are_served_with_its_labels(self):
        [port] = free_ports(1)
        node = Node(self, port, ["--peers", f"127.0.0.1:{port}"])
        node.fetch("/streams/cam", "POST", y4m(pictures(1)))
        # Prometheus adds the instance.
        served = {sample.split("{")[0]: {"instance", *re.findall(r'(\w+)="', sample)}
                  for sample in node.metrics()}
        queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
        queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]
                    if variable["type"] == "query"]
        for query in queries:
            with self.subTest(query):
                names = re.findall(r"\b(?:mjpegd|process)_\w+", query)
                self.assertTrue(names)
                labels = re.findall(r"(\w+)=~", query) + re.findall(r", (\w+)\)", query)
                labels += re.findall(r"by \((\w+)", query)
                for name in names:
                    self.assertIn(name, served)
                    self.assertLessEqual(set(labels), served[name])
                for rated in re.findall(r"rate\((\w+)", query):
                    self.assertRegex(rated, "_(total|bucket)$")
