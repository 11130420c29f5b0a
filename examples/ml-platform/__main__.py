"""An ML platform: Spot GPUs that fall back, a CI pool, a Helm chart's add-on, and a server that reads a bucket."""

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s
from gke_zero import Cluster, stack_settings

cluster = Cluster("ml", stack_settings())
on_the_cluster = pulumi.ResourceOptions(provider=cluster.provider, depends_on=[cluster])

# An add-on never ends, so on a workload pool it would hold a node at all hours.
k8s.helm.v3.Release("dashboard", chart="./dashboard", values=cluster.system_placement.manifest(), opts=on_the_cluster)

models = gcp.storage.Bucket("models", location="us-central1", uniform_bucket_level_access=True)
account = k8s.core.v1.ServiceAccount("server", metadata={"namespace": "default"}, opts=on_the_cluster)
may_read = gcp.storage.BucketIAMMember(
    "server-reads-models",
    bucket=models.name,
    role="roles/storage.objectViewer",
    member=cluster.principal("default", account.metadata.name),
)

labels = {"app": "server"}
server = {
    "name": "server",
    "image": pulumi.Config().require("modelImage"),
    "command": ["httpd", "-f", "-p", "8080", "-h", "/models"],
    "resources": {"limits": {"nvidia.com/gpu": "1"}},
    "volume_mounts": [{"name": "models", "mount_path": "/models", "read_only": True}],
}
fuse = {"driver": "gcsfuse.csi.storage.gke.io", "read_only": True, "volume_attributes": {"bucketName": models.name}}
k8s.apps.v1.Deployment(
    "server",
    spec={
        "selector": {"match_labels": labels},
        "template": {
            "metadata": {"labels": labels, "annotations": {"gke-gcsfuse/volumes": "true"}},
            "spec": {
                **cluster.placements["inference"],
                "service_account_name": account.metadata.name,
                "containers": [server],
                "volumes": [{"name": "models", "csi": fuse}],
            },
        },
    },
    opts=on_the_cluster.merge(pulumi.ResourceOptions(depends_on=[may_read])),
)
k8s.core.v1.Service("server", spec={"selector": labels, "ports": [{"port": 8080}]}, opts=on_the_cluster)

for name, value in cluster.stack_outputs.items():  # CI's runners take their place from `placements`.
    pulumi.export(name, value)
