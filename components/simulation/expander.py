"""Scores a possible scale-up as GKE's price expander does. The lowest score wins.

The formula and its constants are from GoogleCloudPlatform/cluster-autoscaler. Prices are dollars an hour.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import ceil, log2, tanh

from ..cost.node_price import boot_disk_price, node_price
from ..gke.labels import COMPUTE_CLASS_LABEL, GPU_RESOURCE, INSTANCE_TYPE_LABEL, TPU_RESOURCE, Taint, is_reserved
from ..gke.machines import family, machine
from ..gke.prices import HOURS_A_MONTH
from ..kube.objects import Node
from ..kube.quantities import CPU, EPHEMERAL_STORAGE, MEMORY, Amounts
from ..nodepool.model import Pool, Provisioning
from .estimator import Estimate

_GIB, _MIB = 2**30, 2**20
_RATES = {CPU: 0.033174 / 1000, MEMORY: 0.004446 / _GIB, GPU_RESOURCE: 0.70, EPHEMERAL_STORAGE: 0.1 / 730 / _GIB}
_STABILIZER = 500 * _RATES[CPU] + 500 * _MIB * _RATES[MEMORY]
_PREFERRED_VCPUS = {3: 1, 12: 2, 60: 4, 380: 8, 2300: 16, 18_300: 32, 107_900: 64, 2**63: 96}  # By a group's vCPUs.
_REGION = "us-central1"  # The expander has one price for all regions.
# The expander's own share of the on-demand price for Spot, which is not what Google bills.
_SPOT_SHARES = {
    **{"a2": 0.3, "a3": 0.42, "a4": 0.28, "a4x": 0.28, "g2": 0.3, "g4": 0.6, "h3": 1.0, "h4d": 0.6},
    **{"c2": 0.242, "c2d": 0.242, "c3": 0.091, "c3d": 0.4, "c4": 0.332, "c4a": 0.4, "c4d": 0.398, "c4n": 0.4},
    **{"e2": 0.3, "e4": 0.597, "m1": 0.211, "m2": 1.0, "m3": 0.391, "m4": 0.4, "t2a": 0.3, "t2d": 0.242},
    **{"n1": 0.211, "n2": 0.242, "n2d": 0.101, "n4": 0.259, "n4a": 0.4, "n4d": 0.4, "z3": 0.24, "z4d": 0.4},
    **{"ct4l": 0.3, "ct4p": 0.3},
}
_OTHER_SPOT_SHARE = 0.5


@dataclass
class GroupLoad:
    """The size of a workload group, and what its pods request."""

    vcpus: int = 0
    cpu: int = 0
    memory: int = 0

    def add(self, vcpus: int, cpu: int, memory: int) -> None:
        self.vcpus, self.cpu, self.memory = self.vcpus + vcpus, self.cpu + cpu, self.memory + memory


@dataclass(frozen=True)
class Offer:
    """A new node of one pool."""

    hourly: float
    vcpus: int
    room: Amounts  # What it has free beside its DaemonSets.


def workload_group(node: Node) -> frozenset[Taint]:
    """The taints that set the node apart. Nodes with the same are sized together."""
    labels = node.metadata.labels
    return frozenset(
        taint
        for taint in node.spec.taints
        if taint.repels
        and (labels.get(taint.key) == taint.value or taint.key in node.status.allocatable)
        and (taint.key == COMPUTE_CLASS_LABEL or not is_reserved(taint.key))
    )


def vcpus_of(node: Node) -> int:
    known = machine(node.metadata.labels.get(INSTANCE_TYPE_LABEL, ""))
    return known.vcpus if known else max(ceil(node.allocatable().get(CPU, 0) / 1000), 1)


def hourly_for_expander(pool: Pool, allocatable: Amounts) -> float:
    """A node's price to the autoscaler, which knows nothing of a pool's `hourlyPrice`."""
    listed = replace(pool, provisioning=Provisioning.ON_DEMAND, hourly_price=None, image=None)
    monthly, disk = node_price(listed, _REGION).monthly, boot_disk_price(listed, _REGION).known
    machine_hourly = _price(allocatable) if monthly is None else (monthly - disk) / HOURS_A_MONTH
    share = _SPOT_SHARES.get(family(pool.machine_type), _OTHER_SPOT_SHARE) if pool.spot else 1
    return machine_hourly * share + disk / HOURS_A_MONTH


def score(offer: Offer, estimate: Estimate, group: GroupLoad) -> float:
    """The price of the nodes for each dollar of work, raised where their size does not suit the group."""
    nodes, cpu, memory = estimate.nodes, estimate.total(CPU, 5), estimate.total(MEMORY, 5 * _MIB)
    work = _price({resource: estimate.total(resource) for resource in _RATES})
    if accelerators := offer.room.get(GPU_RESOURCE, 0) + offer.room.get(TPU_RESOURCE, 0):
        unfitness = 1000.0 * accelerators
    else:
        wanted = ceil(max(cpu / 1000, memory / _GIB / 6.5)) + group.vcpus
        preferred = [*_PREFERRED_VCPUS.values()][bisect_left([*_PREFERRED_VCPUS], wanted)]
        # The pull towards the preferred size is nearly gone at 30 nodes.
        unfitness = 1 + (1.65 ** abs(log2(offer.vcpus / preferred)) - 1) * (1 - tanh((nodes - 1) / 15))
    if not offer.room.get(GPU_RESOURCE):
        work += _reusable(offer, nodes, cpu, memory, group)
    return unfitness * (offer.hourly * nodes + _STABILIZER) / (work + _STABILIZER)


def _reusable(offer: Offer, nodes: int, cpu: int, memory: int, group: GroupLoad) -> float:
    """The price of the spare room that later pods, shaped like the group's, might use."""
    memory_a_cpu = (group.memory + 2 * memory) / (group.cpu + 2 * cpu)
    spare = min(nodes * offer.room.get(CPU, 0) - cpu, (nodes * offer.room.get(MEMORY, 0) - memory) / memory_a_cpu)
    if nodes > 1:
        spare = min(spare, nodes / (nodes - 1) * max(cpu, memory / memory_a_cpu))
    return max(spare, 0) / 2 * (_RATES[CPU] + memory_a_cpu * _RATES[MEMORY])


def _price(amounts: Amounts) -> float:
    return sum(amounts.get(resource, 0) * rate for resource, rate in _RATES.items())
