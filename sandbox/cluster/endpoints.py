"""A cluster's two endpoints, and what GKE's API says of them."""

import base64

from .api import Api, Json
from .certificates import Authority
from .endpoint import Endpoint, Traffic


class Endpoints:
    def __init__(self, api: Api, public: Authority, own: Authority) -> None:
        self.traffic = Traffic()
        self._api, self._authorities = api, (public, own)
        self._dns, self._ip = self._listen()

    def configure(self, cluster: Json) -> None:
        config = cluster["controlPlaneEndpointsConfig"]
        self._dns.is_open = bool(config["dnsEndpointConfig"].get("allowExternalTraffic"))
        self._ip.is_open = bool(config["ipEndpointsConfig"].get("enabled"))

    @property
    def address(self) -> tuple[str, bool]:
        """The host that a client outside should use, and whether that is the DNS endpoint."""
        by_dns = self._dns.is_open or not self._ip.is_open
        return self._dns_name if by_dns else self._ip_address, by_dns

    def described(self, cluster: Json) -> Json:
        """The cluster's fields that tell of its endpoints."""
        config = cluster["controlPlaneEndpointsConfig"]
        dns = {**config["dnsEndpointConfig"], "endpoint": self._dns_name}
        addresses = {"publicEndpoint": self._ip_address, "privateEndpoint": "10.0.0.2"} if self._ip.is_open else {}
        by_default = {"enablePublicEndpoint": True, "authorizedNetworksConfig": {"gcpPublicCidrsAccessEnabled": True}}
        ip = by_default | config["ipEndpointsConfig"] | addresses if self._ip.is_open else {"enabled": False}
        private = {"enablePrivateNodes": cluster["networkConfig"].get("defaultEnablePrivateNodes", False)}
        certificate = base64.b64encode(self._authorities[1].pem).decode()
        return {
            "endpoint": self._ip_address if self._ip.is_open else self._dns_name,
            "controlPlaneEndpointsConfig": {"dnsEndpointConfig": dns, "ipEndpointsConfig": ip},
            "masterAuthorizedNetworksConfig": ip.get("authorizedNetworksConfig", {}),
            "privateClusterConfig": cluster.get("privateClusterConfig", {}) | private | addresses,
            "masterAuth": {**cluster["masterAuth"], "clusterCaCertificate": certificate},
        }

    def move(self) -> None:
        """Gives both new addresses, as rotating a control plane's does. The old ones stop answering."""
        old = self._dns, self._ip
        self._dns, self._ip = self._listen()
        for before, after in zip(old, (self._dns, self._ip), strict=True):
            after.is_open = before.is_open
            before.close()

    def close(self) -> None:
        self._dns.close()
        self._ip.close()

    @property
    def _dns_name(self) -> str:
        return f"localhost:{self._dns.server_port}"

    @property
    def _ip_address(self) -> str:
        return f"127.0.0.1:{self._ip.server_port}"

    def _listen(self) -> tuple[Endpoint, Endpoint]:
        dns, ip = (Endpoint(self._api, signer.server_context(), self.traffic) for signer in self._authorities)
        return dns, ip
