"""What GKE does for a pod with a ComputeClass: its admission, and the order in which pools scale up."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from msgspec import structs

from ..gke import labels as keys
from ..kube.objects import ClassPriority, ComputeClass, Node, Pod
from ..kube.podspec import Toleration
from ..kube.snapshot import Snapshot
from .misfits import Misfit, Rule
from .scale_up import Option


def class_named_by(pod: Pod) -> str | None:
    affinity = pod.spec.affinity.node_affinity.required
    required = (each for each in (affinity.requirements() if affinity else ()) if each.key == keys.COMPUTE_CLASS_LABEL)
    by_affinity = next((each.values[0] for each in required if each.values), None)
    return pod.spec.node_selector.get(keys.COMPUTE_CLASS_LABEL) or by_affinity


def class_of(pod: Pod, snapshot: Snapshot) -> ComputeClass | None:
    """The class whose priorities decide which pool grows for the pod. Pools of no class belong to `default`."""
    found = snapshot.find(ComputeClass, class_named_by(pod) or keys.CLUSTER_DEFAULT_CLASS)
    return found if found and found.spec.priorities else None


def priority_in(compute_class: ComputeClass, node: Node) -> int | None:
    """When the class tries such a node, from 0. None if it never does."""
    rules = compute_class.spec.priorities
    is_of_another = node.metadata.labels.get(keys.COMPUTE_CLASS_LABEL, compute_class.name) != compute_class.name
    last = len(rules) if compute_class.spec.when_unsatisfiable == "ScaleUpAnyway" or is_of_another else None
    return next((index for index, rule in enumerate(rules) if _is_met(rule, node.metadata.labels)), last)


def in_class_order(pod: Pod, options: Sequence[Option], snapshot: Snapshot) -> list[Option]:
    """The pod's options, with those that fit in its class's order. A pool that the class leaves out is a misfit."""
    found = class_of(pod, snapshot)
    if found is None:
        return list(options)
    fitting = [(priority_in(found, each.template.node), each) for each in options if not each.misfits]
    return [
        *(each for _, each in sorted((pair for pair in fitting if pair[0] is not None), key=itemgetter(0))),
        *(replace(each, misfits=[Misfit(Rule.CLASS, found.name)]) for rank, each in fitting if rank is None),
        *(each for each in options if each.misfits),
    ]


def _is_met(rule: ClassPriority, labels: Mapping[str, str]) -> bool:
    """What else a rule may ask, such as a number of cores, is taken to be met."""
    if rule.nodepools:
        return labels.get(keys.GKE_POOL_LABEL) in rule.nodepools
    machine_type = labels.get(keys.INSTANCE_TYPE_LABEL, "")
    return (
        rule.machine_type in ("", machine_type)
        and rule.machine_family in ("", machine_type.partition("-")[0])
        and rule.gpu.type in ("", labels.get(keys.ACCELERATOR_LABEL))
        and rule.spot in (None, labels.get(keys.SPOT_LABEL) == "true")
    )


def admitted(pod: Pod, default_classes: Mapping[str, str]) -> Pod:
    """The pod with the selector and tolerations that GKE adds. `default_classes` is by namespace."""
    selector = dict(pod.spec.node_selector)
    name = class_named_by(pod)
    if name is None and not pod.is_daemon and (name := default_classes.get(pod.metadata.namespace)):
        selector[keys.COMPUTE_CLASS_LABEL] = name
    devices = [each for each in (keys.GPU_RESOURCE, keys.TPU_RESOURCE) if each in pod.requests()]
    added = [Toleration(device, "Exists", effect="NoSchedule") for device in devices]
    added += [Toleration(keys.COMPUTE_CLASS_LABEL, value=name, effect="NoSchedule")] if name else []
    if pod.spec.runtime_class_name == (gvisor := keys.GVISOR_TAINT).value:
        selector[gvisor.key] = gvisor.value
        added.append(Toleration(gvisor.key, value=gvisor.value, effect=gvisor.effect))
    spec = structs.replace(pod.spec, node_selector=selector, tolerations=(*pod.spec.tolerations, *added))
    return structs.replace(pod, spec=spec)


def why_rejected(pod: Pod) -> str | None:
    """Why GKE would reject a pod that `admitted` has seen. None if it would not."""
    name = class_named_by(pod)
    clashing = [key for key in keys.REFUSED_BESIDE_A_CLASS if key in pod.spec.node_selector]
    return f"GKE rejects a pod that selects both the class {name} and {clashing[0]}." if name and clashing else None
