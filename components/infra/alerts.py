"""Cloud Monitoring policies that tell of idle nodes."""

from collections.abc import Mapping

import pulumi
import pulumi_gcp as gcp

from ..plan.alerts import channel_name, policy_inputs, watched_pools
from ..plan.cluster import Plan


def make_alerts(
    name: str,
    plan: Plan,
    cluster: pulumi.Input[str],
    project: pulumi.Input[str] | None,
    pools: Mapping[str, gcp.container.NodePool],
    options: pulumi.ResourceOptions,
) -> list[pulumi.Resource]:
    """A policy for each pool that can have a node too many, and a channel for each email address."""
    settings, watched = plan.settings, watched_pools(plan.pools.values(), plan.their_system_pool)
    if settings.alerts is None or not watched:
        return []
    api = gcp.projects.Service(
        f"{name}-monitoring",
        project=project,
        service="monitoring.googleapis.com",
        disable_on_destroy=False,
        opts=options,
    )
    options = options.merge(pulumi.ResourceOptions(depends_on=[api]))
    emails = {
        address: gcp.monitoring.NotificationChannel(
            f"{name}-{channel_name(address)}",
            project=project,
            type="email",
            display_name=address,
            labels={"email_address": address},
            opts=options,
        )
        for address in settings.alerts.channels
        if isinstance(address, str) and "@" in address
    }
    channels = [
        emails[each].name if isinstance(each, str) and each in emails else each for each in settings.alerts.channels
    ]
    policies: list[pulumi.Resource] = []
    for pool in watched:
        groups = pools[pool.name].instance_group_urls
        inputs = pulumi.Output.all(pool, cluster, groups).apply(lambda known: policy_inputs(settings, *known))
        policies.append(
            gcp.monitoring.AlertPolicy(
                f"{name}-{pool.name}-idle",
                project=project,
                combiner="OR",
                severity="WARNING",
                display_name=inputs["displayName"],
                conditions=inputs["conditions"],
                documentation=inputs["documentation"],
                notification_channels=channels or None,
                opts=options,
            )
        )
    return [*emails.values(), *policies]
