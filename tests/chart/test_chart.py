"""The Helm chart, as an API server and the program take it. scripts/chart-check runs this."""

import base64
import functools
import json
import re
import ssl
import unittest
from pathlib import Path

from api_server import ApiServer
from harness import ROOT, Test, mjpegd, pictures, run, y4m
from nodes import Node, certify, free_ports

HERE = Path(__file__).parent
CHART = ROOT / "deploy/helm/mjpegd"
VALUES = {"default": CHART / "values.yaml"} | {path.stem: path for path in HERE.glob("values/*")}
NAMESPACE = "video"
PEERS_HOST = f"cams-mjpegd-peers.{NAMESPACE}.svc"
server = ApiServer()


def setUpModule():
    unittest.addModuleCleanup(server.close)
    server.start()
    server.kubectl("apply", "-f", HERE / "setting.yaml")
    server.kubectl("wait", "--for=condition=Established", "--timeout=30s", "crd", "--all")


def render(*arguments, release="cams", status=0):
    return run("helm", "template", release, CHART, "--namespace", NAMESPACE, *arguments,
               status=status)


@functools.cache
def admitted(values):
    return server.admit(render("--values", VALUES[values]).stdout)


def of_kind(values, kind):
    return [one for one in admitted(values) if one["kind"] == kind]


def spec(values, kind):
    [found] = of_kind(values, kind)
    return found["spec"]


def selects(selector, selected):
    return selector.items() <= selected["metadata"]["labels"].items()


class Admission(Test):
    def test_each_set_of_values_is_admitted_and_its_objects_find_each_other(self):
        for values, extras in [
            ("default", ["PodDisruptionBudget"]),
            ("own-tokens", ["PodDisruptionBudget", "ServiceMonitor", "Secret"]),
            ("existing-secrets", ["PodDisruptionBudget", "ServiceMonitor"]),
            ("gpu", ["HorizontalPodAutoscaler"]),
        ]:
            with self.subTest(values):
                self.assertCountEqual([one["kind"] for one in admitted(values)],
                                      ["Deployment", "Secret", "Service", "Service", *extras])
                pod = spec(values, "Deployment")["template"]
                ports = [port["name"] for port in pod["spec"]["containers"][0]["ports"]]
                for service in of_kind(values, "Service"):
                    self.assertTrue(selects(service["spec"]["selector"], pod))
                    for port in service["spec"]["ports"]:
                        self.assertIn(port["targetPort"], ports)
                for budget in of_kind(values, "PodDisruptionBudget"):
                    self.assertTrue(selects(budget["spec"]["selector"]["matchLabels"], pod))
                for monitor in of_kind(values, "ServiceMonitor"):
                    wanted = monitor["spec"]["selector"]["matchLabels"]
                    self.assertEqual(sum(selects(wanted, service)
                                         for service in of_kind(values, "Service")), 1)

    def test_the_peers_are_a_headless_service_that_keeps_draining_nodes(self):
        [service] = [one["spec"] for one in of_kind("default", "Service")
                     if PEERS_HOST.startswith(one["metadata"]["name"] + ".")]
        self.assertEqual(service["clusterIP"], "None")
        self.assertTrue(service["publishNotReadyAddresses"])

    def test_a_gpu_and_an_autoscaler_change_the_deployment(self):
        [deployment] = of_kind("gpu", "Deployment")
        pod = deployment["spec"]["template"]["spec"]
        [container] = pod["containers"]
        version = mjpegd("--version").stdout.split()[-1].decode()
        self.assertEqual(container["image"], f"mjpegd:{version}-cuda")
        self.assertEqual(container["resources"]["limits"], {"memory": "1Gi", "nvidia.com/gpu": "1"})
        self.assertLessEqual({"runtimeClassName", "nodeSelector", "tolerations", "affinity"},
                             set(pod))
        self.assertGreater(pod["terminationGracePeriodSeconds"], 30 + 5)
        self.assertEqual(spec("gpu", "HorizontalPodAutoscaler")["scaleTargetRef"]["name"],
                         deployment["metadata"]["name"])
        # Or each upgrade would undo the autoscaler's work.
        self.assertNotIn(b" replicas:", render("--values", VALUES["gpu"]).stdout)

    def test_a_new_token_or_configuration_replaces_the_pods(self):
        checksums = {re.search(rb"checksum/files: (.*)", render(*change).stdout)[1]
                     for change in ([], ["--set=tokens.admin=a"], ["--set=config=#"])}
        self.assertEqual(len(checksums), 3)

    def test_the_longest_release_name_and_the_manuals_values_are_admitted(self):
        example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.S)
        values = self.file("example.yaml", example[1].encode())
        objects = server.admit(render("--values", values, release="a" * 53).stdout)
        names = [(one["kind"], one["metadata"]["name"]) for one in objects]
        self.assertCountEqual(names, set(names))

    def test_wrong_values_are_refused_with_the_reason(self):
        for change, reason in [
            ("replica=3", "replica"), ("replicas=65", "replicas"), ("tokens.admin=a b", "admin"),
            ("tokens.view=v", "admin token"),
            ("tokens.existingSecret=s,tokens.existingKeys={view}", "admin token"),
            ("tokens.existingSecret=s,tokens.admin=a", "not both"),
        ]:
            with self.subTest(change):
                self.assertIn(reason, render(f"--set={change}", status=1).stderr)

    def test_the_server_refuses_faults_that_helm_passes(self):
        good = render("--values", VALUES["own-tokens"]).stdout
        for old, new, reason in [
            (b"readOnlyRootFilesystem", b"readOnlyRootFileSystem", "unknown field"),
            (b"runAsNonRoot: true", b"runAsNonRoot: false", 'PodSecurity "restricted'),
            (b"{name: tokens,", b"{name: token,", "Not found"),
            (b"authorization:", b"authorisation:", "unknown field"),
        ]:
            with self.subTest(new):
                self.assertIn(reason, server.try_out(good.replace(old, new), status=1).stderr)


class Program(Test):
    """Runs the pod's command line, with its files in a folder and its addresses on loopback."""

    def run_pod(self, values, existing_secrets=None):
        self.secrets = (existing_secrets or {}) | {
            one["metadata"]["name"]: {key: base64.b64decode(text)
                                      for key, text in one["data"].items()}
            for one in of_kind(values, "Secret")}
        pod = spec(values, "Deployment")["template"]["spec"]
        [container] = pod["containers"]
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in container["volumeMounts"]:
            folder = self.folder / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True)
            if secret := volumes[mount["name"]].get("secret"):
                for key, data in self.secrets[secret["secretName"]].items():
                    (folder / key).write_bytes(data)

        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        [port] = free_ports(1)
        command, *arguments = container["args"]
        self.assertEqual(command, "serve")
        for flag in (f"--http=0.0.0.0:{ports['http']}", f"--tcp=0.0.0.0:{ports['tcp']}",
                     f"--peers={PEERS_HOST}:{ports['http']}"):
            arguments.remove(flag)
        arguments = [word.replace("=/", f"={self.folder}/") for word in arguments]
        variables = {one["name"]: one["value"] for one in container.get("env", [])}
        node = Node(self, port, [f"--peers=127.0.0.1:{port}", *arguments], variables)
        self.addCleanup(node.kill)  # Rather than wait while it drains.

        for probe in ("startupProbe", "readinessProbe"):
            request = container[probe]["httpGet"]
            self.assertEqual(request["port"], "http")
            if request["scheme"] == "HTTPS":
                node.context = ssl._create_unverified_context()  # As the kubelet does.
            node.fetch(request["path"])
        return node

    def read_secret(self, reference):
        return self.secrets[reference["name"]][reference["key"]].decode()

    def scrape(self, node, values):
        [endpoint] = spec(values, "ServiceMonitor")["endpoints"]
        node.context = None
        if endpoint["scheme"] == "https":
            tls = endpoint["tlsConfig"]
            node.context = ssl.create_default_context(cadata=self.read_secret(tls["ca"]["secret"]))
            node.server_name = tls["serverName"]
        self.assertEqual(node.ask(endpoint["path"]).status, 401)
        node.token = self.read_secret(endpoint["authorization"]["credentials"])
        self.assertIn(b"mjpegd_peers", node.fetch(endpoint["path"]))

    def test_it_starts_without_secrets(self):
        for values in ("default", "gpu"):
            with self.subTest(values):
                self.folder = self.folder / values
                metrics = self.run_pod(values).metrics()
                self.assertEqual(metrics["mjpegd_frame_memory_limit_bytes"], 600e6)

    def test_it_takes_the_charts_tokens_configuration_and_variables(self):
        node, video = self.run_pod("own-tokens"), y4m(pictures(1))
        self.scrape(node, "own-tokens")
        self.assertEqual(node.ask("/streams/cam", "POST", video).status, 403)
        node.token = 'p"ub:#'
        node.fetch("/streams/cam", "POST", video)
        node.token = "123456"
        output = json.loads(node.fetch("/streams/cam", "PATCH", b"{}"))["output"]
        self.assertEqual((output["quality"], output["width"], output["restart"]), (61, 32, 7))
        node.await_log("debug")

    def test_it_takes_existing_secrets(self):
        certificate, key = map(Path.read_bytes, certify(self.folder, "pod", f"DNS:{PEERS_HOST}"))
        node = self.run_pod("existing-secrets", {
            "my-tokens": {"view": b"v", "admin": b"a"},
            "my-certificate": {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate}})
        self.scrape(node, "existing-secrets")
