"""The `gke-zero/pin` annotation, which records the nodeSelector keys that a pin added. It is a stored format."""

from collections.abc import Mapping
from typing import Any

import msgspec

from ..gke.labels import POOL_LABEL, SYSTEM_POOL
from ..kube.objects import Deployment, Workload

ANNOTATION = "gke-zero/pin"
OUR_SYSTEM_POOL = {POOL_LABEL: SYSTEM_POOL}


class PinRecord(msgspec.Struct, rename="camel", frozen=True):
    owner: str  # The id of the one pin that may take the keys off again.
    added: dict[str, str]  # Keys that the workload had of its own are never listed.
    rolled_out: bool


def record_of(workload: Workload) -> PinRecord | None:
    try:
        return msgspec.json.decode(workload.metadata.annotations.get(ANNOTATION, ""), type=PinRecord)
    except msgspec.DecodeError:
        return None


def node_selector_of(workload: Workload) -> dict[str, str]:
    return workload.spec.template.spec.node_selector


def selects(workload: Workload, labels: Mapping[str, str]) -> bool:
    return labels.items() <= node_selector_of(workload).items()


def added_keys(workload: Workload) -> dict[str, str]:
    """The nodeSelector keys that a pin added. Our system pool's label counts even if the annotation is lost."""
    record = record_of(workload)
    ours = OUR_SYSTEM_POOL.items() | (record.added if record else {}).items()
    return dict(sorted(ours & node_selector_of(workload).items()))


def own_keys(workload: Workload) -> dict[str, str]:
    """The workload's nodeSelector without any pin."""
    return dict(sorted(node_selector_of(workload).items() - added_keys(workload).items()))


def pin_patch(workload: Workload, record: PinRecord | None) -> dict[str, Any]:
    """The merge patch that gives the workload this pin, or none. It sets the keys and the annotation together."""
    keys: dict[str, str | None] = dict.fromkeys(added_keys(workload))
    keys |= record.added if record else {}
    text = msgspec.json.encode(record, order="sorted").decode() if record else None
    return {"metadata": {"annotations": {ANNOTATION: text}}, "spec": {"template": {"spec": {"nodeSelector": keys}}}}


def is_healthy(workload: Workload) -> bool:
    return workload.status.available_replicas >= workload.spec.replicas


def is_observed(workload: Workload) -> bool:
    return workload.status.observed_generation >= workload.metadata.generation


def is_rolled_out(workload: Workload) -> bool:
    status, wanted = workload.status, workload.spec.replicas
    updated = status.updated_replicas == wanted or (
        not isinstance(workload, Deployment) and status.current_revision == status.update_revision
    )
    return is_observed(workload) and updated and status.replicas == wanted and is_healthy(workload)
