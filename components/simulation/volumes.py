"""The nodes that a pod's PVCs rule out."""

from collections import defaultdict
from functools import cached_property

from ..kube.objects import PersistentVolume, PersistentVolumeClaim, Pod, StorageClass
from ..kube.selectors import NodeSelector, Requirement
from ..kube.snapshot import Snapshot
from .misfits import Misfit, Rule
from .nodesets import EVERY_NODE, NodeIndex, NodeSet, Obstacle

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
# Volumes made before CSI state their place in labels, under either spelling.
_PLACE_LABELS = {
    f"{domain}/{place}": f"topology.kubernetes.io/{place}"
    for domain in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for place in ("zone", "region")
}


class Volumes:
    def __init__(self, snapshot: Snapshot, index: NodeIndex) -> None:
        self._snapshot, self._index = snapshot, index

    def obstacles(self, pod: Pod) -> list[Obstacle]:
        """The nodes that each of the pod's pvcs rules out. None, if pvcs were not read."""
        found: list[Obstacle] = []
        for name in pod.pvc_names() if self._snapshot.has_read(PersistentVolumeClaim) else ():
            pvc = self._snapshot.find(PersistentVolumeClaim, name, pod.metadata.namespace)
            is_mounted = any(
                each.persistent_volume_claim and each.persistent_volume_claim.claim_name == name
                for each in pod.spec.volumes
            )
            if not is_mounted and (pvc is None or pod.spec.node_name):
                continue  # An ephemeral volume is made anew for each pod.
            if pvc is None:
                found.append((Misfit(Rule.MISSING_PVC, name), EVERY_NODE))
            elif not pvc.spec.volume_name:
                found += self._of_unbound(pvc)
            elif disk := self._snapshot.find(PersistentVolume, pvc.spec.volume_name):
                found += [self._index.outside(selector, Rule.VOLUME) for selector in selectors_of(disk)]
        return found

    def _of_unbound(self, pvc: PersistentVolumeClaim) -> list[Obstacle]:
        """The nodes that its StorageClass rules out. One that was not read is taken to allow any node."""
        name = pvc.spec.storage_class_name
        if name != "" and not self._snapshot.has_read(StorageClass):
            return []
        storage = self._snapshot.find(StorageClass, name or "")
        if storage is None or storage.volume_binding_mode != "WaitForFirstConsumer":
            return [(Misfit(Rule.UNBOUND_PVC, pvc.name), EVERY_NODE)]
        if storage.provisioner == _NO_PROVISIONER:
            return [(Misfit(Rule.LOCAL_PVC, pvc.name), ~self._nodes_with_a_volume_for(pvc, storage))]
        terms = [
            [Requirement(label.key, "In", label.values) for label in topology.match_label_expressions]
            for topology in storage.allowed_topologies
        ]
        return [self._index.outside(NodeSelector.of(*terms), Rule.VOLUME)] if terms else []

    def _nodes_with_a_volume_for(self, pvc: PersistentVolumeClaim, storage: StorageClass) -> NodeSet:
        nodes = 0
        for disk in self._by_class[storage.name]:
            holder, required = disk.spec.claim_ref, disk.spec.node_affinity.required
            if holder is None or (holder.namespace, holder.name) == (pvc.metadata.namespace, pvc.name):
                nodes |= self._index.selected_by(required) if required else EVERY_NODE
        return nodes

    @cached_property
    def _by_class(self) -> dict[str, list[PersistentVolume]]:
        disks = defaultdict(list)
        for disk in self._snapshot.all(PersistentVolume):
            disks[disk.spec.storage_class_name].append(disk)
        return disks


def selectors_of(disk: PersistentVolume) -> list[NodeSelector]:
    """What a node must meet to attach this volume."""
    if disk.spec.node_affinity.required is not None:
        return [disk.spec.node_affinity.required]
    return [
        NodeSelector.of([Requirement(_PLACE_LABELS[key], "In", tuple(value.split("__")))])
        for key, value in disk.metadata.labels.items()
        if key in _PLACE_LABELS
    ]
