"""TPUs: one host, or a slice of several."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...common.text import either
from ...gke import hardware
from ...gke import labels as keys
from ...gke.provider_fields import merged
from ...settings.problems import KeyPath, Problem
from ..model import Pool, Provisioning, Tpu
from .base import AnyPool, Attributes, Feature, Fields, LiveNode, Proposal
from .gpus import COUNT_LABEL, any_zone_warnings
from .machine import machine_type_of

TPU_TOPOLOGY = "placementPolicy.tpuTopology"


class Tpus(Feature):
    shares = {TPU_TOPOLOGY: "tpu.topology", "placementPolicy.policyName": "tpu.workloadPolicy"}
    follows = {"placementPolicy.type": (TPU_TOPOLOGY, "placementPolicy.policyName")}
    label_keys = (keys.TPU_LABEL, keys.TPU_TOPOLOGY_LABEL, COUNT_LABEL)

    def from_settings(self, settings: AnyPool) -> Attributes:
        wanted = settings.tpu
        chosen = (wanted.topology, wanted.workload_policy) if wanted else (None, None)
        return {"tpu": tpu_of(settings.machine_type, *chosen)}

    def write(self, pool: Pool) -> dict[str, Any]:
        """The fields of a slice. One host needs only its machine type."""
        if pool.tpu is None or not pool.is_slice:
            return {}
        policy = pool.tpu.workload_policy
        # The provider requires a type, even where a workload policy takes its place.
        placement = {"type": "" if policy else "COMPACT", "tpuTopology": pool.tpu.topology, "policyName": policy}
        return {"placementPolicy": placement}

    def read(self, fields: Fields, base: Pool) -> Attributes:
        # The topology of one host is never sent, so only a slice's is kept.
        placement = merged(self.write(base).get("placementPolicy", {}), fields.get("placementPolicy") or {})
        chosen = (placement.get("tpuTopology"), placement.get("policyName"))
        return {"tpu": tpu_of(machine_type_of(fields, base), *chosen)}

    def from_node(self, node: LiveNode) -> Attributes:
        return {"tpu": tpu_of(node.machine_type, node.labels.get(keys.TPU_TOPOLOGY_LABEL))}

    def labels(self, pool: Pool) -> Mapping[str, object]:
        tpu = pool.tpu
        return {keys.TPU_LABEL: tpu.type, keys.TPU_TOPOLOGY_LABEL: tpu.topology, COUNT_LABEL: tpu.chips} if tpu else {}

    def taints(self, pool: Pool) -> Mapping[keys.Taint, bool]:
        return {keys.TPU_TAINT: pool.tpu is not None}

    def resources(self, pool: Pool) -> Mapping[str, str]:
        uses_dra = pool.labels.get(keys.TPU_DRA_LABEL) == "true"
        return {keys.TPU_RESOURCE: str(pool.tpu.chips)} if pool.tpu and not uses_dra else {}

    def to_settings(self, pool: Pool, fields: Fields) -> dict[str, Any]:
        tpu = pool.tpu if pool.is_slice else None
        return {"tpu": tpu and merged({"topology": tpu.topology, "workloadPolicy": tpu.workload_policy}, {})}

    def problems(self, proposal: Proposal) -> Iterator[Problem]:
        settings, pool = proposal.settings, proposal.pool
        if pool.tpu and not proposal.is_system:
            yield from _tpu_problems(settings, pool, pool.tpu)
        elif settings.tpu:
            yield Problem(("tpu",), f"{pool.machine_type} has no TPU. Use a machine type such as ct5lp-hightpu-4t.")

    def warnings(self, proposal: Proposal) -> Iterator[Problem]:
        if proposal.pool.tpu and not proposal.pool.gpu and proposal.is_new_workload_pool:
            yield from any_zone_warnings(proposal.pool, "TPU")


def tpu_of(machine_type: str, topology: str | None = None, workload_policy: str | None = None) -> Tpu | None:
    """The TPU of a machine type, as one host unless a topology is given. None for a type that has none."""
    if host := hardware.tpu_host(machine_type):
        return Tpu(host.type, host.chips, topology or host.topology, workload_policy or None)
    if not hardware.is_tpu_type(machine_type):
        return None
    chips = re.search(r"-([1-9][0-9]?)t\b", machine_type)
    return Tpu(None, int(chips[1]) if chips else 4, topology or None, workload_policy or None)


def _tpu_problems(settings: AnyPool, pool: Pool, tpu: Tpu) -> Iterator[Problem]:
    if pool.queued and pool.provisioning is Provisioning.FLEX_START:
        message = "GKE rejects a TPU with both flexStart and queuedProvisioning. Remove this one."
        yield Problem(("queuedProvisioning",), message)
    path: KeyPath = ("tpu", "topology") if settings.tpu else ("overrides", "placementPolicy", "tpuTopology")
    host = hardware.tpu_host(pool.machine_type)
    # A topology of one host is not sent, so only the settings have it.
    topology = settings.tpu.topology if settings.tpu else tpu.topology
    if host and (problem := _topology_problem(pool.machine_type, host, topology)):
        yield Problem(path if tpu.topology else ("tpu",), problem)
    elif pool.is_slice:
        yield from _slice_problems(pool, tpu)
        if host and host.needs_workload_policy and not tpu.workload_policy:
            yield Problem(
                ("tpu", "workloadPolicy"),
                f"missing, and a {tpu.type} slice needs one. Make it with `gcloud compute resource-policies create "
                f"workload-policy NAME --type HIGH_THROUGHPUT --accelerator-topology {tpu.topology}`.",
            )
    elif settings.tpu and settings.tpu.workload_policy:
        yield Problem(("tpu", "workloadPolicy"), f"{tpu.topology} is one host, which takes no policy. Remove it.")


def _topology_problem(name: str, host: hardware.TpuHost, topology: str | None) -> str | None:
    example = "4x4" if host.dimensions == 2 else "2x2x2"
    if topology is None:
        return f"{name} comes only in slices. Add a topology, such as tpu: {{topology: {example}}}."
    if topology == host.topology:
        return None
    if not host.joins_slices:
        return f"{name} is one host of {host.topology}. Use that, or for a slice a type with 4 chips that joins one."
    if not re.fullmatch("x".join(["[0-9]{1,4}"] * host.dimensions), topology):
        return f"{host.type} topologies have {host.dimensions} dimensions. Write one such as {example}."
    sides = [int(side) for side in topology.split("x")]
    # A host is a 2x2 square of chips.
    if any(side % 2 for side in sides[:2]) or math.prod(sides) <= host.chips:
        alone = f"{host.topology} for one host, or " if host.topology else ""
        return f"{topology} is not made of whole {name} hosts. Use {alone}a slice such as {example}."
    if host.dimensions == 2 and topology not in host.flat_slices:
        return f"{host.type} has no {topology} slice. Use {either(host.flat_slices)}."
    return None


def _slice_problems(pool: Pool, tpu: Tpu) -> Iterator[Problem]:
    hosts = f"a {tpu.topology} slice has {tpu.hosts} hosts"
    if pool.max_nodes != tpu.hosts:
        yield Problem(("maxNodes",), f"{hosts}, not {pool.max_nodes}. Use {tpu.hosts}, and a pool for each slice.")
    if pool.min_nodes not in (0, tpu.hosts):
        yield Problem(("minNodes",), f"{hosts}, and runs all or none. Use 0 or {tpu.hosts}.")
    if len(pool.zones) != 1:
        yield Problem(("zones",), "a TPU slice is in one zone. Name exactly one.")
