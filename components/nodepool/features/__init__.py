"""Each feature of a pool in one place: its settings, provider fields, node and refusals."""

from .base import Feature
from .capacity import Limits, Place, ProvisioningModel, Reservation
from .disks import BootDisk, LocalSsds
from .gpus import Gpus
from .machine import MachineType
from .scheduling import Identity, LabelsAndTaints
from .software import Isolation, NodeImage
from .tpus import Tpus

# The order is that of a placement's tolerations, so another would restart users' pods.
FEATURES: tuple[Feature, ...] = (
    Limits(),
    Place(),
    ProvisioningModel(),
    Reservation(),
    MachineType(),
    Gpus(),
    Tpus(),
    NodeImage(),
    Isolation(),
    BootDisk(),
    LocalSsds(),
    Identity(),
    LabelsAndTaints(),  # Last, so that a declared label wins.
)
