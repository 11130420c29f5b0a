"""Which of a cluster's endpoints to use, and the gcloud command that connects to it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .provider_fields import field_at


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
    def connect_command(self) -> str:
        place = ["--location", self.location, "--project", self.project]
        endpoint = [] if self.ca_certificate else ["--dns-endpoint"]
        return shlex.join(["gcloud", "container", "clusters", "get-credentials", self.name, *place, *endpoint])
