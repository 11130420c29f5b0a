"""What a cluster needs from its Google Cloud project: APIs, a service account and a VPC."""

from dataclasses import dataclass, field

import pulumi
import pulumi_gcp as gcp

from ..gke.labels import region_of
from ..plan.cluster_inputs import POD_RANGE, SERVICE_RANGE
from ..settings.models import ClusterSettings
from .names import google_name, short_hash

_LONGEST_NAME = 48  # Compute Engine takes 63 characters, and auto-naming adds 8.


@dataclass
class Foundation:
    """What a cluster's nodes need of their project. `ready` must exist before any node does."""

    project: pulumi.Output[str]
    node_service_account: pulumi.Input[str]
    ready: list[pulumi.Resource] = field(default_factory=list)


def make_foundation(
    name: str, settings: ClusterSettings, project: pulumi.Input[str] | None, options: pulumi.ResourceOptions
) -> Foundation:
    """Declares the APIs, the service account and its roles. `project` is None for the provider's."""
    services = [
        gcp.projects.Service(
            f"{name}-{api}",
            project=project,
            service=f"{api}.googleapis.com",
            disable_on_destroy=False,  # Others in the project use them too.
            opts=options,
        )
        for api in apis(settings)
    ]
    if settings.node_service_account:
        return Foundation(services[0].project, settings.node_service_account, [*services])
    unique = short_hash(f"{pulumi.get_project()}/{pulumi.get_stack()}/{name}")
    # A new account would replace every pool. So a renamed stack keeps its own, and so does a stack from 1.0.0,
    # which made the account in the provider's project even where the cluster's path named another.
    kept = ["accountId"] if project is settings.project else ["accountId", "project"]
    account = gcp.serviceaccount.Account(
        f"{name}-nodes",
        project=project,
        account_id=f"{google_name(name, 17)}-nodes-{unique}",
        display_name="GKE nodes, made by gke-zero",
        opts=options.merge(pulumi.ResourceOptions(depends_on=services, ignore_changes=kept)),
    )
    grants = [
        # IAMBinding would strip the role from its other members.
        gcp.projects.IAMMember(
            f"{name}-nodes-{role}",
            project=account.project,
            role=f"roles/{role}",
            member=account.email.apply(lambda email: f"serviceAccount:{email}"),
            opts=options,
        )
        for role in node_roles(settings)
    ]
    return Foundation(services[0].project, account.email, [*services, *grants])


def make_network(
    name: str, settings: ClusterSettings, options: pulumi.ResourceOptions
) -> tuple[dict[str, pulumi.Input[str]], list[pulumi.Resource]]:
    """The cluster's `network` and `subnetwork`, and what must exist before any node does."""
    network, project, region = settings.network, settings.project, region_of(settings.location)
    if network.name is not None and network.subnetwork is not None:
        return {
            "network": _in_project(network.project, "global/networks", network.name),
            "subnetwork": _in_project(network.project, f"regions/{region}/subnetworks", network.subnetwork),
        }, []
    child = google_name(name, _LONGEST_NAME)
    vpc = gcp.compute.Network(child, project=project, auto_create_subnetworks=False, opts=options)
    subnet = gcp.compute.Subnetwork(
        child,
        project=project,
        region=region,
        network=vpc.id,
        ip_cidr_range=str(network.node_cidr),
        private_ip_google_access=True,
        secondary_ip_ranges=[
            {"range_name": POD_RANGE, "ip_cidr_range": str(network.pod_cidr)},
            {"range_name": SERVICE_RANGE, "ip_cidr_range": str(network.service_cidr)},
        ],
        opts=options,
    )
    router = gcp.compute.Router(child, project=project, region=region, network=vpc.id, opts=options)
    nat = gcp.compute.RouterNat(
        child,
        project=project,
        region=region,
        router=router.name,
        nat_ip_allocate_option="AUTO_ONLY",
        source_subnetwork_ip_ranges_to_nat="ALL_SUBNETWORKS_ALL_IP_RANGES",
        # The fixed 64 ports a node are too few for a hundred pods.
        enable_dynamic_port_allocation=True,
        enable_endpoint_independent_mapping=False,
        opts=options,
    )
    return {"network": vpc.id, "subnetwork": subnet.id}, [nat]


def _in_project(project: pulumi.Input[str] | None, collection: str, name: pulumi.Input[str]) -> pulumi.Input[str]:
    if project is None:
        return name
    return pulumi.Output.all(project, name).apply(
        lambda parts: parts[1] if "/" in parts[1] else f"projects/{parts[0]}/{collection}/{parts[1]}"
    )


def apis(settings: ClusterSettings) -> list[str]:
    streaming = ["containerfilesystem"] if _streams_images(settings) else []
    return ["container", "compute", "iam", "cloudresourcemanager", *streaming]


def node_roles(settings: ClusterSettings) -> list[str]:
    streaming = ["serviceusage.serviceUsageConsumer"] if _streams_images(settings) else []
    return ["container.defaultNodeServiceAccount", "artifactregistry.reader", *streaming]


def _streams_images(settings: ClusterSettings) -> bool:
    return any(pool.image_streaming and not pool.adopt for pool in (settings.system_pool, *settings.pools.values()))
