"""How to reach a cluster: its endpoint, a kubeconfig with no credential, and gcloud's command."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import yaml

from .provider_fields import field_at

AUTH_PLUGIN = "gke-gcloud-auth-plugin"
AUTH_PLUGIN_HINT = (
    f"Install it with `gcloud components install {AUTH_PLUGIN}`, or as the package google-cloud-cli-{AUTH_PLUGIN}."
)


@dataclass(frozen=True)
class Access:
    name: str
    project: str
    location: str
    host: str
    ca_certificate: str | None  # None for the DNS endpoint.

    @classmethod
    def from_provider(cls, cluster: Mapping[str, Any]) -> Self:
        endpoints = cluster.get("controlPlaneEndpointsConfig") or {}
        dns_name = field_at(endpoints, "dnsEndpointConfig.endpoint")
        # With the IP endpoints off, `endpoint` holds the DNS name too.
        by_dns = dns_name and (
            field_at(endpoints, "dnsEndpointConfig.allowExternalTraffic")
            or field_at(endpoints, "ipEndpointsConfig.enabled") is False
            or cluster["endpoint"] == dns_name
        )
        host, ca_certificate = (
            (dns_name, None) if by_dns else (cluster["endpoint"], field_at(cluster, "masterAuth.clusterCaCertificate"))
        )
        return cls(cluster["name"], cluster["project"], cluster["location"], host, ca_certificate)

    @property
    def id(self) -> str:
        return f"projects/{self.project}/locations/{self.location}/clusters/{self.name}"

    @property
    def context(self) -> str:
        """The kubeconfig context's name, as gcloud writes it."""
        return f"gke_{self.project}_{self.location}_{self.name}"

    @property
    def kubeconfig(self) -> str:
        """It holds no credential, and no CA for the DNS endpoint, whose certificate is publicly signed."""
        name, cluster = self.context, {"server": f"https://{self.host}"}
        if self.ca_certificate:
            cluster["certificate-authority-data"] = self.ca_certificate
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": AUTH_PLUGIN,
            # The identity that the gcp provider uses, which need not be gcloud's active account.
            "args": ["--use_application_default_credentials"],
            "installHint": AUTH_PLUGIN_HINT,
        }
        config: dict[str, Any] = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "users": [{"name": name, "user": {"exec": plugin}}],
        }
        return yaml.safe_dump(config, sort_keys=False, width=200)

    @property
    def connect_command(self) -> str:
        place = ["--location", self.location, "--project", self.project]
        endpoint = [] if self.ca_certificate else ["--dns-endpoint"]
        return shlex.join(["gcloud", "container", "clusters", "get-credentials", self.name, *place, *endpoint])
