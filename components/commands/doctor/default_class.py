"""Names the namespace label that made a Pending pod select a ComputeClass. Its own manifest does not show that."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...gke.labels import DEFAULT_CLASS_FOR_ALL_LABEL, DEFAULT_CLASS_LABEL
from ...kube.kubectl import kubectl
from ...kube.objects import Namespace, Pod, Workload
from ...kube.snapshot import Snapshot
from ...pinning.annotation import added_keys
from ...pinning.pins import class_in_the_way
from ...simulation.classes import class_named_by
from ...simulation.scale_up import Option
from ..findings import joined
from ..scale_up_findings import FAILING_PREDICATE, PendingFinding
from .inventory import POOL_LABELS


def with_default_class(
    answer: PendingFinding, pod: Pod, options: Sequence[Option], snapshot: Snapshot
) -> PendingFinding:
    """The answer, with the label and its fix if the pod got its class from its namespace and wakes no pool."""
    namespace, workload = snapshot.find(Namespace, pod.metadata.namespace), snapshot.workload_of(pod)
    name = class_named_by(pod)
    if answer.wakes or not (answer.is_problem or answer.cannot_tell) or namespace is None or name is None:
        return answer
    keys = (DEFAULT_CLASS_FOR_ALL_LABEL, *(() if pod.is_daemon else (DEFAULT_CLASS_LABEL,)))
    labels = [key for key in keys if namespace.metadata.labels.get(key) == name]
    if not labels or (isinstance(workload, Workload) and class_named_by(workload.new_pod(pod.name))):
        return answer
    cause = f"The namespace {namespace.name} has the label {labels[0]}={name}, so GKE made it select that ComputeClass."
    unlabel = kubectl(None, "label", "namespace", namespace.name, *(f"{key}-" for key in labels))
    remove = f"remove the label and then recreate the pod, which keeps its selector: {unlabel}"

    pool = {key: value for key, value in pod.spec.node_selector.items() if key in POOL_LABELS}
    known = (*snapshot.nodes, *(each.template.node for each in options))
    nodes = [node for node in known if pool.items() <= node.metadata.labels.items()] if pool else []
    if not nodes or not class_in_the_way(namespace, nodes):
        fix = joined(answer.fix, f"If it should not use the class, {remove}")
        return replace(answer, message=joined(answer.message, cause), fix=fix, is_waiting=False)

    selector = ",".join(f"{key}={value}" for key, value in pool.items())
    if isinstance(workload, Workload) and added_keys(workload):
        clash, cure = "gke-zero has pinned it to", "Run `pulumi up`, which takes the pins in that namespace off"
    else:
        clash, cure = "It also selects", f"Take {selector} out of its nodeSelector"
    return PendingFinding(
        f"{cause} {clash} {selector}, which is not in that class, so no node can ever match both.",
        f"{cure}. Or {remove}",
        kind=FAILING_PREDICATE,
        missing=[f"{selector} is not in its namespace's default ComputeClass, {name}"],
    )
