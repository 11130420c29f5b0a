"""Which pods a node takes, and who it is to Google."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...gke import labels as keys
from ...gke.allocatable import DEFAULT_MAX_PODS
from ...gke.provider_fields import field_at
from ...settings.problems import Problem
from ..model import Pool
from .base import AnyPool, Attributes, Feature, Fields, LiveNode, Proposal

_MOST_LABEL_CHARACTERS = 1024
_POD_LIMITS = range(8, 513)
_FEWEST_USEFUL_PODS = 16
_METADATA_MODE = "nodeConfig.workloadMetadataConfig.mode"
_METADATA_SERVER_LABEL = "iam.gke.io/gke-metadata-server-enabled"
_PRIVATE_LABEL = "cloud.google.com/private-node"
_MAX_PODS_LABEL = "cloud.google.com/gke-max-pods-per-node"


class Identity(Feature):
    owns = {"nodeConfig.resourceLabels": "resourceLabels", "nodeConfig.serviceAccount": "nodeServiceAccount"}
    label_keys = (_METADATA_SERVER_LABEL, _PRIVATE_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"resource_labels": settings.resource_labels, "service_account": settings.node_service_account}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {
            "nodeConfig.resourceLabels": pool.resource_labels,
            "nodeConfig.serviceAccount": pool.service_account,
            _METADATA_MODE: "GKE_METADATA" if pool.workload_identity else None,
            "networkConfig.enablePrivateNodes": pool.private_nodes or None,
        }

    def read(self, fields: Fields, base: Pool) -> Attributes:
        mode = field_at(fields, _METADATA_MODE)
        return {
            "resource_labels": dict(field_at(fields, "nodeConfig.resourceLabels") or base.resource_labels),
            "service_account": field_at(fields, "nodeConfig.serviceAccount") or None,
            "workload_identity": mode == "GKE_METADATA" if mode else None,
            "private_nodes": field_at(fields, "networkConfig.enablePrivateNodes"),
        }

    def from_node(self, node: LiveNode) -> Attributes:
        private = node.has(_PRIVATE_LABEL) if _PRIVATE_LABEL in node.labels else None
        return {"workload_identity": node.has(_METADATA_SERVER_LABEL), "private_nodes": private}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        private = None if pool.private_nodes is None else str(pool.private_nodes).lower()
        return {_METADATA_SERVER_LABEL: pool.workload_identity, _PRIVATE_LABEL: private}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        account = pool.service_account != "default" and pool.service_account
        return {"nodeServiceAccount": account, "resourceLabels": dict(pool.resource_labels)}


class LabelsAndTaints(Feature):
    owns = {"nodeConfig.labels": "labels", "nodeConfig.taints": "taints"}
    label_keys = (keys.GKE_POOL_LABEL, _MAX_PODS_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        return {"labels": settings.labels, "taints": tuple(settings.taints or ())}

    def write(self, pool: Pool) -> dict[str, Any]:
        return {"nodeConfig.labels": pool.labels, "nodeConfig.taints": [each.to_api() for each in pool.taints] or None}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        labels = dict(field_at(fields, "nodeConfig.labels") or base.labels)
        return {
            "name": labels.get(keys.POOL_LABEL) or fields.get("name") or None,
            "gke_name": fields.get("name") or None,
            "labels": labels,
            "taints": tuple(map(keys.Taint.from_api, field_at(fields, "nodeConfig.taints") or ())) or None,
            "max_pods": int(fields.get("maxPodsPerNode") or base.max_pods),
        }

    def from_node(self, node: LiveNode) -> Attributes:
        gke_name = node.labels.get(keys.GKE_POOL_LABEL)
        return {
            "name": node.labels.get(keys.POOL_LABEL) or gke_name or "",
            "gke_name": gke_name,
            "labels": {
                key: value
                for key, value in node.labels.items()
                if key.startswith("gke-zero/") or key in keys.SET_BY_USERS
            },
            "taints": node.taints,
            "max_pods": node.count(_MAX_PODS_LABEL) or node.allocatable.get("pods") or DEFAULT_MAX_PODS,
        }

    def labels(self, pool: Pool) -> Mapping[str, object]:
        return {keys.GKE_POOL_LABEL: pool.gke_name or pool.name, _MAX_PODS_LABEL: pool.max_pods, **pool.labels}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        return {"pods": str(pool.max_pods)}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        labels = {key: value for key, value in pool.labels.items() if key != keys.POOL_LABEL}
        return {"labels": labels, "taints": list(map(str, pool.taints))}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        pool = proposal.pool
        if (length := sum(len(key) + len(value) for key, value in pool.labels.items())) > _MOST_LABEL_CHARACTERS:
            message = f"{length:,} characters in all, and GKE takes {_MOST_LABEL_CHARACTERS:,}. Cut some."
            yield Problem(("labels",), message)
        if "maxPodsPerNode" in proposal.inputs and pool.max_pods not in _POD_LIMITS:
            message = f"{pool.max_pods} will not do: GKE takes {_POD_LIMITS[0]} to {_POD_LIMITS[-1]}. Use one of those."
            yield Problem(("overrides", "maxPodsPerNode"), message)
        seen = {(taint.key, taint.effect): taint for taint in proposal.gke_taints}
        for taint in pool.taints:
            if earlier := seen.get((taint.key, taint.effect)):
                message = f"{taint} repeats the key and effect of {earlier}, which the pool has. Remove it."
                yield Problem(("taints",), message)
            seen[taint.key, taint.effect] = taint

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        most = proposal.pool.max_pods
        if "maxPodsPerNode" in proposal.inputs and most < _FEWEST_USEFUL_PODS and not proposal.settings.adopt:
            message = f"GKE's own pods may take all {most} slots. Use {_FEWEST_USEFUL_PODS} or more."
            yield Problem(("overrides", "maxPodsPerNode"), message)
