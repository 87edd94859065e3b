"""The Helm chart, as an API server and the program take it. scripts/release/chart runs this."""

import base64
import functools
import json
import re
import shlex
import shutil
import ssl
import unittest
from pathlib import Path

from api_server import ApiServer
from harness import ROOT, Test, eventually, mjpegd, pictures, run, y4m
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
            ("default", ["PodDisruptionBudget", "Secret"]),
            ("no-tokens", ["PodDisruptionBudget"]),
            ("no-volumes", ["PodDisruptionBudget", "Secret"]),
            ("public", ["PodDisruptionBudget", "ServiceMonitor", "Secret"]),
            ("own-tokens", ["PodDisruptionBudget", "ServiceMonitor", "Secret"]),
            ("existing-secrets", ["PodDisruptionBudget", "ServiceMonitor", "Secret"]),
            ("gpu", ["HorizontalPodAutoscaler", "Secret"]),
        ]:
            with self.subTest(values):
                self.assertCountEqual([one["kind"] for one in admitted(values)],
                                      ["StatefulSet", "Secret", "Service", "Service", *extras])
                pod = spec(values, "StatefulSet")["template"]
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

    def test_a_gpu_and_an_autoscaler_change_the_pods(self):
        [pods] = of_kind("gpu", "StatefulSet")
        pod = pods["spec"]["template"]["spec"]
        [container] = pod["containers"]
        version = mjpegd("--version").stdout.split()[1].decode()
        self.assertEqual(container["image"], f"mjpegd:{version}-cuda")
        self.assertEqual(container["resources"]["limits"], {"memory": "1Gi", "nvidia.com/gpu": "1"})
        self.assertLessEqual({"runtimeClassName", "nodeSelector", "tolerations", "affinity"},
                             set(pod))
        self.assertGreater(pod["terminationGracePeriodSeconds"], 30 + 5)
        self.assertEqual(spec("gpu", "HorizontalPodAutoscaler")["scaleTargetRef"]["name"],
                         pods["metadata"]["name"])
        # Or each upgrade would undo the autoscaler's work.
        self.assertNotIn(b" replicas:", render("--values", VALUES["gpu"]).stdout)

    def test_the_state_is_on_a_claim_or_nowhere(self):
        [claim] = spec("default", "StatefulSet")["volumeClaimTemplates"]
        self.assertEqual(claim["metadata"]["name"], "state")
        self.assertNotIn("storageClassName", claim["spec"])
        [claim] = spec("gpu", "StatefulSet")["volumeClaimTemplates"]
        self.assertEqual(claim["spec"]["storageClassName"], "fast")
        self.assertIn({"name": "state", "persistentVolumeClaim": {"claimName": "my-state"}},
                      spec("public", "StatefulSet")["template"]["spec"]["volumes"])
        for values in "public", "no-volumes":
            self.assertNotIn("volumeClaimTemplates", spec(values, "StatefulSet"))

    def test_recordings_can_go_only_to_a_volume_of_the_users(self):
        for values, expected in [("default", {"/var/lib/mjpegd": True}),
                                 ("public", {"/var/lib/mjpegd": False})]:
            [container] = spec(values, "StatefulSet")["template"]["spec"]["containers"]
            self.assertEqual({mount["mountPath"]: mount.get("readOnly", False)
                              for mount in container["volumeMounts"]
                              if Path(mount["mountPath"]).is_relative_to("/var/lib/mjpegd")},
                             expected)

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
        # The API server admits a longer one, whose pods could then never be made.
        self.assertLessEqual(len(dict(names)["StatefulSet"]), 52)

    def test_wrong_values_are_refused_with_the_reason(self):
        for change, reason in [
            ("replica=3", "replica"), ("replicas=65", "replicas"), ("tokens.admin=a b", "admin"),
            ("anyone={all}", "anyone"), ("anyone={admin},tokens.view=v", "waives tokens.view"),
            ("tokens.existingSecret=cams-mjpegd,tokens.existingKeys={view}", "would replace"),
            ("state.existingClaim=c", "replicas=1"),
            ("state.existingClaim=c,replicas=1,autoscaling.enabled=true", "no autoscaling"),
            ("state.existingClaim=c,replicas=1,state.enabled=false", "leave one"),
            ("tokens.existingSecret=s,tokens.admin=a", "not both"),
            ("config=allow_host = 'a'", "allowHosts"),
            ("extraVolumeMounts[0].name=a,extraVolumeMounts[0].mountPath=/var/lib/mjpegd/a",
             "lost with the pod"),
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


class Release(Test):
    def upgrade(self, *arguments):
        """The tokens that the commands in Helm's notes then print, and what the pods are like."""
        notes = server.helm("upgrade", "--install", "kept", CHART, "--namespace", NAMESPACE,
                            *arguments).stdout.decode()
        commands = re.findall(r"kubectl (.* get secret .*data\.(\w+).*)", notes)
        printed = {right: server.kubectl(*shlex.split(command)).stdout.decode().strip()
                   for command, right in commands}
        address, _, printed["admin"] = printed["admin"].partition("#token=")
        self.assertEqual(address, "http://127.0.0.1:8080/")
        return printed, server.kubectl("-n", NAMESPACE, "get", "statefulset/kept-mjpegd",
                                       "-o", "jsonpath={.spec.template}").stdout

    def test_it_makes_three_tokens_which_last_until_others_are_given(self):
        tokens, pods = self.upgrade()
        self.assertEqual([len(token) for token in set(tokens.values())], [32] * 3)
        self.assertEqual(self.upgrade("--set=replicas=3"), (tokens, pods))

        changed, replaced = self.upgrade("--set=tokens.view=mine")
        self.assertEqual(changed, tokens | {"view": "mine"})
        self.assertNotEqual(replaced, pods)

        server.kubectl("-n", NAMESPACE, "create", "secret", "generic", "theirs",
                       "--from-literal=view=v")
        self.assertEqual(self.upgrade("--set=tokens.existingSecret=theirs",
                                      "--set=tokens.existingKeys={view}")[0],
                         tokens | {"view": "v"})


class Program(Test):
    """Runs the pod's command line, with its files in a folder and its addresses on loopback."""

    def run_pod(self, values, existing_secrets=None, name="pod", port=None, peers=None):
        root = self.folder / name
        self.secrets = (existing_secrets or {}) | {
            one["metadata"]["name"]: {key: base64.b64decode(text)
                                      for key, text in one["data"].items()}
            for one in of_kind(values, "Secret")}
        pod = spec(values, "StatefulSet")["template"]["spec"]
        [container] = pod["containers"]
        volumes = {volume["name"]: volume for volume in pod["volumes"]} | {
            claim["metadata"]["name"]: {"persistentVolumeClaim": claim}
            for claim in spec(values, "StatefulSet").get("volumeClaimTemplates", [])}
        for mount in container["volumeMounts"]:
            folder = root / mount["mountPath"].lstrip("/")
            if "persistentVolumeClaim" not in volumes[mount["name"]]:
                shutil.rmtree(folder, ignore_errors=True)  # Only a claim outlasts a pod.
            folder.mkdir(parents=True, exist_ok=True)
            if secret := volumes[mount["name"]].get("secret"):
                for key, data in self.secrets[secret["secretName"]].items():
                    (folder / key).write_bytes(data)
            for source in volumes[mount["name"]].get("projected", {}).get("sources", []):
                for item in source["secret"]["items"]:
                    (folder / item["path"]).write_bytes(
                        self.secrets[source["secret"]["name"]][item["key"]])
        writable = [mount["mountPath"] for mount in container["volumeMounts"]
                    if not mount.get("readOnly")]
        [state] = [word.partition("=")[2] for word in container["args"] if "--state-dir" in word]
        if state not in writable:
            (root / state.lstrip("/")).touch()  # As on a read-only root, no folder can be made.

        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        port = port or free_ports(1)[0]
        command, *arguments = container["args"]
        self.assertEqual(command, "serve")
        for flag in (f"--http=0.0.0.0:{ports['http']}", f"--tcp=0.0.0.0:{ports['tcp']}",
                     f"--peers={PEERS_HOST}:{ports['http']}"):
            arguments.remove(flag)
        arguments = [word.replace("=/", f"={root}/") for word in arguments]
        variables = {one["name"]: one["value"] for one in container.get("env", [])}
        node = Node(self, port, [f"--peers={peers or f'127.0.0.1:{port}'}", *arguments],
                    {"MJPEGD_ANYONE": "off"} | variables)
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

    def made(self, right):
        return self.read_secret({"name": "cams-mjpegd", "key": right})

    def test_each_token_that_the_chart_makes_opens_its_own_right(self):
        video = y4m(pictures(1))
        for values in ("default", "gpu"):
            with self.subTest(values):
                node = self.run_pod(values, name=values)
                for right, request in [("publish", ("POST", video)), ("view", ("GET",)),
                                       ("admin", ("PATCH", b"{}"))]:
                    self.assertIn(node.ask("/streams/cam", *request).status, (401, 403))
                    node.token = self.made(right)
                    node.fetch("/streams/cam", *request)
                self.assertEqual(node.metrics()["mjpegd_frame_memory_limit_bytes"], 600e6)

    def test_anyone_needs_no_token_under_the_services_names_and_the_allowed_ones(self):
        node = self.run_pod("public")
        service = f"cams-mjpegd.{NAMESPACE}.svc"
        for host in "cams-mjpegd", service, f"{service}.cluster.local", "cam.example.org":
            node.fetch("/metrics", headers={"Host": f"{host}:8080"})
        self.assertEqual(node.ask("/metrics", headers={"Host": "example.org"}).status, 403)
        self.assertEqual(node.ask("/streams/cam", "POST", y4m(pictures(1))).status, 401)
        self.assertNotIn("authorization", spec("public", "ServiceMonitor")["endpoints"][0])

        node = self.run_pod("no-tokens", name="open")
        node.fetch("/streams/cam", "POST", y4m(pictures(1)))
        node.fetch("/streams/cam", "PATCH", b"{}")

    def test_a_mask_outlasts_the_end_of_all_pods_at_once(self):
        ports = dict(zip(("old", "new"), free_ports(2)))
        peers = ",".join(f"127.0.0.1:{port}" for port in ports.values())

        def start(name):
            node = self.run_pod("default", name=name, port=ports[name], peers=peers)
            node.token = self.made("admin")
            return node

        def shown_by(node):
            node.fetch("/streams/cam", "POST", y4m(pictures(1)))
            return node.snapshot("cam")

        old = start("old")
        bare = shown_by(old)
        old.fetch("/streams/cam", "PATCH", b'{"mask": "32x32+0+0"}')
        masked = old.snapshot("cam")
        self.assertNotEqual(masked, bare)
        new = start("new")
        eventually(lambda: any("32x32" in file.read_text()
                               for file in (self.folder / "new").rglob("masks.json")))
        old.kill()
        new.kill()
        self.assertEqual(shown_by(start("new")), masked)

    def test_without_volumes_a_mask_that_would_be_lost_is_refused(self):
        node = self.run_pod("no-volumes")
        node.token = self.made("admin")
        node.fetch("/streams/cam", "POST", y4m(pictures(1)))
        answer = node.ask("/streams/cam", "PATCH", b'{"mask": "32x32+0+0"}')
        self.assertEqual(answer.status, 503)
        self.assertIn(b"put it in the configuration", answer.body)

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
        node.token = self.made("publish")
        node.fetch("/streams/cam", "POST", y4m(pictures(1)))
