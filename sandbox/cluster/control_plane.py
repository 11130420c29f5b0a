"""Real etcd, kube-apiserver, controller-manager and scheduler, on loopback."""

import json
import os
import ssl
import threading
from pathlib import Path

import urllib3

from components.common.errors import ApiError
from components.kube.snapshot import KINDS

from .. import SandboxError
from ..tools import programs
from ..tools.processes import Child, free_ports, wait_until
from .api import Api, Mirror
from .certificates import Authority, key_pem, new_key
from .compute_classes import ClassAdmission

_CLUSTER_SCOPED = ("Node", "PersistentVolume")
_CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,cronjob,ttl-after-finished,disruption,garbagecollector,"
    "persistentvolume-binder,namespace,endpoint"
)


class ControlPlane:
    """One cluster's control plane, which boots in the background. That takes seconds, so it is wiped and reused."""

    def __init__(self, folder: Path, token: str) -> None:
        folder.mkdir()
        self._folder, self._token = folder, token
        self._children: list[Child] = []
        self._starting = threading.Lock()
        self._stopped = False
        self._authority = Authority("control-plane", folder)
        self._ports = free_ports(3)
        self.api = Api(self._ports[0], token, ssl.create_default_context(cafile=self._authority.file))
        self._admission = ClassAdmission(self.api, self._authority)
        self._mirror: Mirror | None = None
        self._failure: Exception | None = None
        self._boot = threading.Thread(target=self._start, daemon=True)
        self._boot.start()

    def ready(self) -> Mirror:
        self._boot.join()
        if self._mirror is None:
            logs = "\n".join(log.read_text()[-1000:] for log in self._folder.glob("*.log"))
            raise SandboxError(f"The control plane did not start. {self._failure}\n{logs}")
        return self._mirror

    def wipe(self) -> None:
        """Empties the cluster. Owners go before what they own, or they would make it again."""
        mirror = self.ready()
        kinds = [kind for kind in KINDS if kind not in ("Namespace", "ConfigMap", "Pod")] + ["Pod"]

        def is_empty() -> bool:
            snapshot = mirror.snapshot()
            left = [(kind, item.metadata.namespace) for kind in kinds for item in snapshot.all(KINDS[kind])]
            for kind, namespace in dict.fromkeys(left):
                self.api.delete(kind, None if kind in _CLUSTER_SCOPED else namespace)
            return not left

        for namespace in {each["metadata"]["namespace"] for each in self.api.items("CronJob")}:
            self.api.delete("CronJob", namespace)
        for kind in ("ComputeClass", "StorageClass"):
            self.api.delete(kind, None)
        wait_until(is_empty, "the cluster is empty")
        for name in ("cluster-autoscaler-status", "gke-zero"):
            self.api.delete("ConfigMap", "kube-system", name)
        for namespace in self.api.items("Namespace"):
            metadata = namespace["metadata"]
            added = dict.fromkeys(key for key in metadata["labels"] if not key.startswith("kubernetes.io/"))
            if added or "annotations" in metadata:
                self.api.patch(
                    "Namespace", None, metadata["name"], {"metadata": {"labels": added, "annotations": None}}
                )
        wait_until(
            lambda: not any("deletionTimestamp" in each["metadata"] for each in self.api.items("Namespace")),
            "deleted namespaces have gone",
        )

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
            if self._mirror:
                self._mirror.close()
            for child in reversed(self._children):
                child.stop()
            self._admission.shutdown()
            self._admission.server_close()

    def _start(self) -> None:
        try:
            self._start_api_server()
            wait_until(self._answers, "kube-apiserver is ready", 120)
            self._admission.install()
            self._start_controllers()
            self._mirror = Mirror(self.api)
        except SandboxError as error:
            self._failure = error

    def _start_api_server(self) -> None:
        folder, (api_port, etcd_port, peer_port) = self._folder, self._ports
        etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        (folder / "accounts.key").write_bytes(key_pem(new_key()))
        self._spawn(
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
            # A lone member needs few ticks, and each wakes it.
            "--heartbeat-interval=500",
            "--election-timeout=2500",
            "--backend-batch-interval=5s",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={api_port}",
            f"--tls-cert-file={self._authority.server_file}",
            f"--tls-private-key-file={self._authority.server_file}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--anonymous-auth=false",
            f"--service-account-key-file={folder / 'accounts.key'}",
            f"--service-account-signing-key-file={folder / 'accounts.key'}",
            "--service-account-issuer=https://localhost",
            "--service-cluster-ip-range=10.0.16.0/20",
            "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
            "--enable-admission-plugins=ExtendedResourceToleration",
            "--enable-priority-and-fairness=false",
        )

    def _start_controllers(self) -> None:
        cluster = {
            "server": f"https://127.0.0.1:{self._ports[0]}",
            "certificate-authority": str(self._authority.file),
        }
        kubeconfig = self._folder / "kubeconfig"
        kubeconfig.write_text(json.dumps(kubeconfig_for("admin", cluster, {"token": self._token})))
        common = (
            f"--kubeconfig={kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=500",
        )
        # The node lifecycle controller stays off, since no kubelet sends heartbeats.
        self._spawn("kube-controller-manager", *common, f"--controllers={_CONTROLLERS}")
        self._spawn("kube-scheduler", *common)

    def _answers(self) -> bool:
        if self._stopped or any(child.process.poll() is not None for child in self._children):
            raise SandboxError("One of its programs ended.")
        try:
            ready = self.api.http.request("GET", "/readyz", headers=self.api.headers, timeout=5).status == 200
            return ready and all(self.api.get("Namespace", None, name) for name in ("default", "kube-system"))
        except (urllib3.exceptions.HTTPError, ApiError):
            return False

    def _spawn(self, program: str, *arguments: str) -> None:
        with self._starting, (self._folder / f"{program}.log").open("w") as log:
            if not self._stopped:
                environment = os.environ | {"GOGC": "300"}  # Memory is cheaper than time.
                self._children.append(
                    Child([programs.conda_prefix() / "bin" / program, *arguments], log, env=environment)
                )


def kubeconfig_for(name: str, cluster: dict[str, str], user: dict[str, str]) -> dict[str, object]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": user}],
    }
