"""Declares the container.Cluster from its plan: a new one, or one that is taken over."""

from typing import Any

import pulumi
import pulumi_gcp as gcp

from ..gke.access import Access
from ..nodepool.credentials import with_secrets
from ..plan.cluster import Plan
from ..plan.cluster_inputs import with_identities
from ..plan.hardening import with_key
from .adoption import adopting, refusal_of
from .lookups import cluster_fields
from .names import LONGEST_GKE_NAME, as_keywords, google_name
from .network import Network
from .outputs import LONG_TIMEOUTS
from .project import Foundation, foundation_on_existing

# They repeat each pool's metadata and registry hosts.
_MAY_HOLD_CREDENTIALS = ["nodeConfig", "nodePools", "nodePoolDefaults"]


def make_cluster(
    name: str, plan: Plan, foundation: Foundation, vpc: Network, options: pulumi.ResourceOptions
) -> gcp.container.Cluster:
    workload_pool = foundation.project.apply(lambda project: f"{project}.svc.id.goog")
    inputs = with_identities(plan.cluster_inputs, foundation.node_service_account, workload_pool)
    inputs = with_key(inputs, foundation.own_key) | {"network": vpc.network, "subnetwork": vpc.subnetwork}
    return gcp.container.Cluster(
        google_name(name, LONGEST_GKE_NAME),
        **as_keywords(gcp.container.ClusterArgs, inputs),
        opts=options.merge(
            pulumi.ResourceOptions(
                depends_on=vpc.ready,
                protect=plan.settings.protected or None,
                # These describe the default pool, which is gone. A difference would replace the cluster.
                ignore_changes=["nodeConfig", "initialNodeCount"],
                custom_timeouts=LONG_TIMEOUTS,
                # A named cluster would be deleted before its replacement exists. Failing on the name is safer,
                # and Pulumi 3.277 hangs when it deletes a Kubernetes provider's resources that way.
                delete_before_replace=False,
            )
        ),
    )


def adopt_cluster(
    name: str, plan: Plan, today: Access, project: pulumi.Input[str] | None, options: pulumi.ResourceOptions
) -> tuple[gcp.container.Cluster, Foundation | None]:
    """Imports the cluster. Its foundation comes after the check, which may refuse, and before the cluster."""
    adopted = plan.adopted_cluster
    assert adopted
    imported = adopting(name, today.id, {"refusal": refusal_of(f"The cluster {today.name}", adopted.takeover)}, options)
    options = options.merge(pulumi.ResourceOptions(depends_on=imported.depends_on))
    foundation = foundation_on_existing(name, plan, project, options)
    ready, own_key = (foundation.ready, foundation.own_key) if foundation else ([], None)
    place = {"name": today.name, "location": today.location, "project": today.project}
    # The provider turns its protection on when it imports, and it stays on.
    inputs = {**with_key(adopted.inputs, own_key), **place, "deletionProtection": True}
    own = pulumi.ResourceOptions(
        depends_on=ready if own_key else [],
        ignore_changes=[*adopted.ignored],
        custom_timeouts=LONG_TIMEOUTS,
        additional_secret_outputs=_MAY_HOLD_CREDENTIALS,
    )
    cluster = gcp.container.Cluster(
        f"{name}-adopted",  # Under one name, a cluster of ours would be forgotten, and not protected.
        **as_keywords(gcp.container.ClusterArgs, with_secrets(inputs, pulumi.Output.secret, "cluster")),
        opts=options.merge(own).merge(imported),
    )
    return cluster, foundation


def fields_to_reach(cluster: gcp.container.Cluster) -> pulumi.Output[dict[str, Any]]:
    """The fields that say how to reach the cluster.

    They come from the cluster alone: were they to depend on a pool, replacing that pool would preview as new pins.
    """
    # The rest of master_auth is secret. The CA's certificate is not.
    certificate = pulumi.Output.unsecret(cluster.master_auth.cluster_ca_certificate)
    return pulumi.Output.all(
        name=cluster.name,
        project=cluster.project,
        location=cluster.location,
        endpoint=cluster.endpoint,
        control_plane_endpoints_config=cluster.control_plane_endpoints_config,
        master_auth={"cluster_ca_certificate": certificate},
    ).apply(cluster_fields)
