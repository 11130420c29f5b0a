import pytest

from components.gke.allocatable import allocatable
from components.gke.machines import machine, machine_names

# Read off real GKE nodes: public `kubectl describe node` output, and 2i2c-org/infrastructure (BSD-3-Clause).
REAL_NODES = {
    "e2-small": (940, 1397472),
    "e2-medium": (940, 2880076),
    "n1-standard-2": (1930, 5745148),
    "n2-highmem-2": (1930, 13597934),
    "n2-standard-4": (3920, 13591652),
    "n2-highmem-8": (7910, 60051948),
    "n2-standard-16": (15890, 60040164),
    "n2-highmem-16": (15890, 122200000),
}


def offered(name, **options):
    return allocatable(machine(name), **options)


@pytest.mark.parametrize("name", REAL_NODES)
def test_matches_a_real_node(name):
    cpu_milli, memory_kib = REAL_NODES[name]
    assert offered(name).cpu_milli == cpu_milli
    assert offered(name).memory_mib == pytest.approx(memory_kib / 1024, rel=0.005)


@pytest.mark.parametrize(
    ("name", "nominal", "kernel", "reserved"),
    [
        pytest.param("n2-standard-48", 196608, 3240.7, 9320 + 1372, id="between two measured sizes"),
        pytest.param("t2a-standard-16", 65536, 1350.0, 2600 + 2972, id="Arm"),
        pytest.param("c4a-highmem-48", 393216, 7367.3, 9320 + 5304, id="beyond the largest measured size"),
        pytest.param("f1-micro", 614, 52.5, 255, id="below the smallest, with the flat reserve"),
    ],
)
def test_memory_is_what_the_kernel_the_reserve_and_eviction_leave(name, nominal, kernel, reserved):
    assert offered(name).memory_mib == pytest.approx(nominal - kernel - reserved - 100, abs=1)


def test_more_than_110_pods_cost_400m():
    assert offered("n2-standard-4", max_pods=110).cpu_milli == 3920
    assert offered("n2-standard-4", max_pods=111).cpu_milli == 3520


def test_image_streaming_adds_4_percent_to_the_reserve():
    taken = offered("n2-standard-4").memory_mib - offered("n2-standard-4", image_streaming=True).memory_mib
    assert taken == int(2623 * 0.04)


def test_ubuntu_takes_a_little_more():
    assert offered("e2-medium").memory_mib - offered("e2-medium", ubuntu=True).memory_mib in (5, 6)


@pytest.mark.parametrize("version", [None, "latest", "1.36.3-gke.100", "1.9"])
def test_the_reserve_is_not_capped_before_1_37(version):
    assert offered("c4d-standard-384", version=version).cpu_milli == 384_000 - 1030


def test_the_reserve_is_capped_from_1_37():
    assert offered("c4d-standard-384", version="1.37.0-gke.1").cpu_milli == 383_000
    freed = offered("n2-standard-16", version="1.37").memory_mib - offered("n2-standard-16").memory_mib
    assert freed == 5572 - (15 * 110 + 500)


def test_every_machine_offers_part_of_what_it_has():
    for shape in map(machine, machine_names()):
        assert 0 < allocatable(shape).cpu_milli < shape.vcpus * 1000, shape.name
        assert 0 < allocatable(shape).memory_mib < shape.memory_mib, shape.name
