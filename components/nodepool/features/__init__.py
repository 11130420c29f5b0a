"""Each feature of a pool in one place: its settings, its fields at Google, and what it puts on a node."""

from .accelerators import Gpus, Tpus
from .base import Feature
from .capacity import Limits, Place, ProvisioningModel, Reservation
from .machine import BootDisk, LocalSsds, MachineType
from .scheduling import Identity, LabelsAndTaints
from .software import Isolation, NodeImage

FEATURES: tuple[Feature, ...] = (
    Place(),
    Limits(),
    ProvisioningModel(),
    Reservation(),
    MachineType(),
    BootDisk(),
    LocalSsds(),
    Gpus(),
    Tpus(),
    NodeImage(),
    Isolation(),
    Identity(),
    LabelsAndTaints(),  # Last, so that a declared label wins.
)
