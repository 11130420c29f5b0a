"""The order in which GKE grows pools for a pod that names a ComputeClass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..gke import labels as keys
from ..kube.objects import ClassPriority, ComputeClass, Pod
from ..kube.snapshot import Snapshot
from .misfits import Misfit, Rule
from .scale_up import Option


def class_named_by(pod: Pod) -> str | None:
    affinity = pod.spec.affinity.node_affinity.required
    required = (each for each in (affinity.requirements() if affinity else ()) if each.key == keys.COMPUTE_CLASS_LABEL)
    by_affinity = next((each.values[0] for each in required if each.values), None)
    return pod.spec.node_selector.get(keys.COMPUTE_CLASS_LABEL) or by_affinity


def in_class_order(pod: Pod, options: Sequence[Option], snapshot: Snapshot) -> list[Option]:
    """The pod's options, with those that fit in its class's order. A pool that the class leaves out is a misfit."""
    found = snapshot.find(ComputeClass, class_named_by(pod) or "")
    if found is None or not found.spec.priorities:
        return list(options)
    rules = found.spec.priorities

    def rank(option: Option) -> int:
        labels = option.template.node.metadata.labels
        return next((index for index, rule in enumerate(rules) if _is_met(rule, labels)), len(rules))

    def judged(option: Option) -> Option:
        if rank(option) < len(rules) or found.spec.when_unsatisfiable == "ScaleUpAnyway":
            return option
        return replace(option, misfits=[Misfit(Rule.CLASS, found.name)])

    fitting = sorted((judged(each) for each in options if not each.misfits), key=rank)
    return [*fitting, *(each for each in options if each.misfits)]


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
