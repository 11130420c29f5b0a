"""Where a pod's persistent volumes let it run."""

from ..kube.objects import PersistentVolume, PersistentVolumeClaim, Pod
from ..kube.selectors import NodeSelector, NodeSelectorTerm, Requirement
from ..kube.snapshot import Snapshot
from .misfits import Misfit, Rule
from .nodesets import EVERY_NODE, NodeIndex, Obstacle

# Volumes made before CSI state their place in labels, under either spelling.
_PLACE_LABELS = {
    f"{domain}/{place}": f"topology.kubernetes.io/{place}"
    for domain in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for place in ("zone", "region")
}


def volume_obstacles(pod: Pod, snapshot: Snapshot, index: NodeIndex) -> list[Obstacle]:
    """An unbound claim restricts nothing: its disk is made where the pod lands."""
    found: list[Obstacle] = []
    for volume in pod.spec.volumes:
        if volume.persistent_volume_claim is None or not snapshot.has_read(PersistentVolumeClaim):
            continue
        name = volume.persistent_volume_claim.claim_name
        claim = snapshot.find(PersistentVolumeClaim, name, pod.metadata.namespace)
        if claim is None:
            found.append((Misfit(Rule.MISSING_CLAIM, name), EVERY_NODE))
        elif disk := snapshot.find(PersistentVolume, claim.spec.volume_name):
            found += [
                (Misfit(Rule.VOLUME, str(selector)), ~index.selected_by(selector)) for selector in _selectors(disk)
            ]
    return found


def _selectors(disk: PersistentVolume) -> list[NodeSelector]:
    if disk.spec.node_affinity.required is not None:
        return [disk.spec.node_affinity.required]
    return [
        NodeSelector((NodeSelectorTerm((Requirement(_PLACE_LABELS[key], "In", places),)),))
        for key, value in disk.metadata.labels.items()
        if key in _PLACE_LABELS and (places := tuple(value.split("__")))
    ]
