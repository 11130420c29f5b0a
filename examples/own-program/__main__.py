"""A program of your own: a cluster, and a Job that wakes one of its pools."""

import pulumi
import pulumi_kubernetes as k8s
from gke_zero import Cluster

cluster = Cluster(
    "ml",
    {
        "location": "us-central1-a",
        "deletion_protection": False,
        "pools": {"gpu": {"machine_type": "g2-standard-4", "max_nodes": 4}},
    },
)

k8s.batch.v1.Job(
    "train",
    spec={
        "template": {
            "spec": {
                **cluster.pools["gpu"].placement,
                "restart_policy": "Never",
                "containers": [
                    {
                        "name": "train",
                        "image": "mirror.gcr.io/library/busybox",
                        "command": ["sleep", "1"],
                        "resources": {"limits": {"nvidia.com/gpu": "1"}},
                    }
                ],
            }
        }
    },
    opts=pulumi.ResourceOptions(provider=cluster.provider),
)

pulumi.export("connect", cluster.connect)
