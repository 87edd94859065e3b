"""A Kubernetes API server on loopback, with no nodes: it judges objects and runs none."""

import contextlib
import json
import secrets
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from harness import PATIENCE, eventually, run
from nodes import certify, free_ports


class ApiServer(contextlib.ExitStack):
    def start(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.log = self.enter_context((self.folder / "log").open("w"))
        self.processes = []
        store, store_peers, self.url = (f"{scheme}://127.0.0.1:{port}" for scheme, port
                                        in zip(("http", "http", "https"), free_ports(3)))
        self.token = secrets.token_hex(16)
        (self.folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        self.certificate, key = certify(self.folder, "api", "IP:127.0.0.1")

        self.launch("etcd", f"--data-dir={self.folder}/etcd", f"--listen-client-urls={store}",
                    f"--advertise-client-urls={store}", f"--listen-peer-urls={store_peers}")
        self.launch("kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1",
                    f"--secure-port={self.url.rsplit(':', 1)[1]}", "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
                    f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={key}",
                    f"--token-auth-file={self.folder}/tokens", "--authorization-mode=RBAC",
                    f"--service-account-issuer={self.url}",
                    f"--service-account-key-file={self.certificate}",
                    f"--service-account-signing-key-file={key}")
        eventually(self.is_ready)

    def launch(self, *command):
        process = self.enter_context(subprocess.Popen(command, stdout=self.log, stderr=self.log))
        self.callback(process.kill)
        self.processes.append(process)

    def is_ready(self):
        for process in self.processes:
            assert process.poll() is None, (self.folder / "log").read_text()[-4000:]
        context = ssl.create_default_context(cafile=self.certificate)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        with contextlib.suppress(OSError), opener.open(f"{self.url}/readyz", timeout=PATIENCE):
            return True

    def kubectl(self, *arguments, **options):
        """Reads none of the user's configuration, so that it can't reach a real cluster."""
        return run("kubectl", "--kubeconfig=/dev/null", f"--cache-dir={self.folder}/cache",
                   f"--server={self.url}", f"--certificate-authority={self.certificate}",
                   f"--token={self.token}", *arguments, **options)

    def helm(self, *arguments):
        return run("env", "KUBECONFIG=/dev/null", f"KUBECACHEDIR={self.folder}/cache", "helm",
                   f"--kube-apiserver={self.url}", f"--kube-ca-file={self.certificate}",
                   f"--kube-token={self.token}", *arguments)

    def try_out(self, manifests, status=0):
        return self.kubectl("apply", "--dry-run=server", "--validate=strict",
                            "--warnings-as-errors", "-o", "json", "-f", "-",
                            data=manifests, status=status)

    def admit(self, manifests):
        """The objects as the server would keep them."""
        return json.loads(self.try_out(manifests).stdout)["items"]
