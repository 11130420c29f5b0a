"""What each machine family can take: GPUs, boot disks and local SSDs."""

from .machines import Machine, machine, machine_names, needs_hyperdisk

LOCAL_SSD_GIB = 375

# N1 alone takes attached GPUs. For each count that GKE offers: the most vCPUs that may go with it.
ATTACHED_GPUS = {
    "nvidia-tesla-t4": {1: 48, 2: 48, 4: 96},
    "nvidia-tesla-p4": {1: 24, 2: 48, 4: 96},
    "nvidia-tesla-p100": {1: 16, 2: 32, 4: 96},
    "nvidia-tesla-v100": {1: 12, 2: 24, 4: 48, 8: 96},
}

_NO_STANDARD_DISK = ("g2-", "c3-", "c3d-", "a3-", "h3-")
_ATTACHES_LOCAL_SSDS = {"n1", "n2", "n2d", "c2", "c2d", "a2", "g2", "g4", "m1", "m3"}


def default_disk_type(machine_type: str) -> str | None:
    """None for a machine type that our table lacks, so that GKE chooses."""
    if needs_hyperdisk(machine_type):
        return "hyperdisk-balanced"
    return "pd-balanced" if machine(machine_type) else None


def boots_from(machine_type: str, disk_type: str) -> bool:
    if needs_hyperdisk(machine_type):
        return disk_type.startswith("hyperdisk")
    if disk_type.startswith("hyperdisk"):
        return not machine_type.startswith(("e2-", "n1-", "custom-", "t2a-"))
    return disk_type != "pd-standard" or not machine_type.startswith(_NO_STANDARD_DISK)


def built_in_local_ssds(shape: Machine) -> int | None:
    """How many come with the machine. None for Z3, whose disks differ in size."""
    return None if shape.family == "z3" else shape.local_ssd_gib // LOCAL_SSD_GIB


def attaches_local_ssds(shape: Machine) -> bool:
    return shape.family in _ATTACHES_LOCAL_SSDS and not shape.local_ssd_gib


def smallest_with_gpu(gpu_type: str) -> str | None:
    """A machine type that has or takes this GPU, to suggest."""
    if gpu_type in ATTACHED_GPUS:
        return "n1-standard-4"
    shapes = (machine(name) for name in machine_names())
    having = [shape for shape in shapes if shape and shape.gpu_type == gpu_type]
    return min(having, key=lambda shape: shape.vcpus).name if having else None
