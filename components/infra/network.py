"""The VPC of a cluster that we make."""

from typing import NamedTuple

import pulumi
import pulumi_gcp as gcp

from ..gke.labels import region_of
from ..plan.network_inputs import network_inputs
from ..settings.models import ClusterSettings
from .names import as_keywords, google_name

_LONGEST_NAME = 48  # Compute Engine takes 63 characters, and auto-naming adds 8.


class Network(NamedTuple):
    network: pulumi.Input[str]
    subnetwork: pulumi.Input[str]
    ready: list[pulumi.Resource]
    """What must exist before any node does."""
    nat_addresses: list[pulumi.Output[str]]


def make_network(name: str, settings: ClusterSettings, options: pulumi.ResourceOptions) -> Network:
    """Declares a VPC with its NAT, unless the settings name one."""
    network, region = settings.network, region_of(settings.location)
    if network.name is not None and network.subnetwork is not None:
        theirs = _in_project(network.project, "global/networks", network.name)
        return Network(
            theirs, _in_project(network.project, f"regions/{region}/subnetworks", network.subnetwork), [], []
        )
    child, inputs, compute = google_name(name, _LONGEST_NAME), network_inputs(settings), gcp.compute
    vpc = compute.Network(child, **as_keywords(compute.NetworkArgs, inputs["vpc"]), opts=options)
    fields = as_keywords(compute.SubnetworkArgs, inputs["subnetwork"])
    subnet = compute.Subnetwork(child, network=vpc.id, **fields, opts=options)
    router = compute.Router(child, network=vpc.id, **as_keywords(compute.RouterArgs, inputs["router"]), opts=options)
    addresses = [
        compute.Address(f"{child}-{index}", project=settings.project, region=region, opts=options)
        for index in range(network.nat_addresses or 0)
    ]
    static = {"natIps": [each.self_link for each in addresses]} if addresses else {}
    fields = as_keywords(compute.RouterNatArgs, inputs["nat"] | static)
    nat = compute.RouterNat(child, router=router.name, **fields, opts=options)
    return Network(vpc.id, subnet.id, [nat], [each.address for each in addresses])


def _in_project(project: pulumi.Input[str] | None, collection: str, name: pulumi.Input[str]) -> pulumi.Input[str]:
    if project is None:
        return name
    return pulumi.Output.all(project, name).apply(
        lambda parts: parts[1] if "/" in parts[1] else f"projects/{parts[0]}/{collection}/{parts[1]}"
    )
