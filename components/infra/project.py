"""What a cluster needs from its Google Cloud project: APIs, a service account and a key."""

from dataclasses import dataclass, field

import pulumi
import pulumi_gcp as gcp

from ..gke.labels import region_of
from ..plan.cluster import Plan
from ..plan.hardening import KEY_NAME, OWN_KEY, key_of
from ..settings.models import ClusterSettings
from .names import google_name, short_hash

_LONGEST_NAME = 48  # A key ring's may have 63 characters, and auto-naming adds 8.
_ROTATION_SECONDS = 90 * 24 * 3600
_AGENTS = {"secrets": "container-engine-robot", "disks": "compute-system"}  # Google's accounts that use the key.


@dataclass
class Foundation:
    """What a cluster's nodes need of their project. `ready` must exist before any node does."""

    project: pulumi.Output[str]
    node_service_account: pulumi.Input[str] | None  # None where no pool is made.
    ready: list[pulumi.Resource] = field(default_factory=list)
    own_key: pulumi.Output[str] | None = None


def foundation_on_existing(
    name: str, plan: Plan, project: pulumi.Input[str] | None, options: pulumi.ResourceOptions
) -> Foundation | None:
    """None where the stack makes neither a pool nor a key, so that it needs no rights on the project."""
    is_needed = plan.makes_pools or key_of(plan.settings) is OWN_KEY
    return make_foundation(name, plan, project, options) if is_needed else None


def make_foundation(
    name: str, plan: Plan, project: pulumi.Input[str] | None, options: pulumi.ResourceOptions
) -> Foundation:
    """Declares the APIs, the service account and its roles. `project` is None for the provider's."""
    settings = plan.settings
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
    key, ready = None, list[pulumi.Resource](services)
    if key_of(settings) is OWN_KEY:
        after_services = options.merge(pulumi.ResourceOptions(depends_on=services))
        key, key_grants = _make_key(name, services[0].project, region_of(settings.location), after_services)
        ready += key_grants
    if settings.node_service_account or not plan.makes_pools:
        return Foundation(services[0].project, settings.node_service_account, ready, key)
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
    return Foundation(services[0].project, account.email, [*ready, *grants], key)


def _make_key(
    name: str, project: pulumi.Output[str], region: str, options: pulumi.ResourceOptions
) -> tuple[pulumi.Output[str], list[pulumi.Resource]]:
    """The key's name, and the grants that GKE needs on it.

    None is ever deleted: the provider would destroy every version, and a disk or a backup can outlive the stack.
    """
    kept = options.merge(pulumi.ResourceOptions(retain_on_delete=True))
    ring = gcp.kms.KeyRing(google_name(name, _LONGEST_NAME), project=project, location=region, opts=kept)
    key = gcp.kms.CryptoKey(name, name=KEY_NAME, key_ring=ring.id, rotation_period=f"{_ROTATION_SECONDS}s", opts=kept)
    number = project_number(project, options.parent)
    return key.id, [
        gcp.kms.CryptoKeyIAMMember(
            f"{name}-{use}",
            crypto_key_id=key.id,
            role="roles/cloudkms.cryptoKeyEncrypterDecrypter",
            member=pulumi.Output.concat("serviceAccount:service-", number, f"@{agent}.iam.gserviceaccount.com"),
            opts=kept,
        )
        for use, agent in _AGENTS.items()
    ]


def project_number(project: pulumi.Input[str], parent: pulumi.Resource | None) -> pulumi.Output[str]:
    found = gcp.organizations.get_project_output(project_id=project, opts=pulumi.InvokeOptions(parent=parent))
    number: pulumi.Output[str] = found.number
    return number


def apis(settings: ClusterSettings) -> list[str]:
    streaming = ["containerfilesystem"] if _streams_images(settings) else []
    keys = ["cloudkms"] if key_of(settings) is OWN_KEY else []
    return ["container", "compute", "iam", "cloudresourcemanager", *streaming, *keys]


def node_roles(settings: ClusterSettings) -> list[str]:
    streaming = ["serviceusage.serviceUsageConsumer"] if _streams_images(settings) else []
    return ["container.defaultNodeServiceAccount", "artifactregistry.reader", *streaming]


def _streams_images(settings: ClusterSettings) -> bool:
    return any(pool.image_streaming and not pool.adopt for pool in (settings.system_pool, *settings.pools.values()))
