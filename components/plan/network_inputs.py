"""What we send for a VPC that we make, in the provider's camelCase."""

from typing import Any

from ..gke.labels import region_of
from ..gke.provider_fields import merged
from ..settings.models import ClusterSettings
from .overrides import checked_overrides

POD_RANGE, SERVICE_RANGE = "pods", "services"

_FLOW_LOGS = {"aggregationInterval": "INTERVAL_5_SEC", "flowSampling": 0.5, "metadata": "INCLUDE_ALL_METADATA"}


def network_inputs(settings: ClusterSettings) -> dict[str, dict[str, Any]]:
    """For `vpc`, `subnetwork`, `router` and `nat`, all but what one takes from another resource."""
    network, place = settings.network, {"project": settings.project, "region": region_of(settings.location)}
    ours = {
        "vpc": {"project": settings.project, "autoCreateSubnetworks": False},
        "subnetwork": {
            **place,
            "ipCidrRange": str(network.node_cidr),
            "privateIpGoogleAccess": True,
            "secondaryIpRanges": [
                {"rangeName": POD_RANGE, "ipCidrRange": str(network.pod_cidr)},
                {"rangeName": SERVICE_RANGE, "ipCidrRange": str(network.service_cidr)},
            ],
            "logConfig": _FLOW_LOGS if settings.hardened else None,
        },
        "router": place,
        "nat": {
            **place,
            "natIpAllocateOption": "MANUAL_ONLY" if network.nat_addresses else "AUTO_ONLY",
            "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES",
            # The fixed 64 ports a node are too few for a hundred pods.
            "enableDynamicPortAllocation": True,
            "enableEndpointIndependentMapping": False,
        },
    }
    return merged(ours, checked_overrides("network", network.overrides)[0])
