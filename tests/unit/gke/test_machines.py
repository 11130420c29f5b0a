import pytest

from components.gke.machines import architecture, custom_type_problem, machine, machine_names, needs_hyperdisk


@pytest.mark.parametrize(
    ("name", "family", "vcpus", "memory_mib", "shared_core", "local_ssd_gib"),
    [
        ("e2-medium", "e2", 2, 4096, True, 0),
        ("n1-highcpu-2", "n1", 2, 1843, False, 0),
        ("n2-highmem-96", "n2", 96, 786432, False, 0),
        ("n2-highmem-128", "n2", 128, 884736, False, 0),
        ("c3-standard-22-lssd", "c3", 22, 90112, False, 1500),
        ("custom-4-8192", "n1", 4, 8192, False, 0),
        ("n2-custom-4-8192", "n2", 4, 8192, False, 0),
        ("n2d-custom-2-65536-ext", "n2d", 2, 65536, False, 0),
        ("e2-custom-medium-6144", "e2", 2, 6144, True, 0),
    ],
)
def test_shapes(name, family, vcpus, memory_mib, shared_core, local_ssd_gib):
    found = machine(name)
    assert (found.name, found.family, found.vcpus, found.memory_mib) == (name, family, vcpus, memory_mib)
    assert (found.shared_core, found.local_ssd_gib, found.gpu_type) == (shared_core, local_ssd_gib, None)


@pytest.mark.parametrize(
    ("name", "gpu_type", "count"),
    [
        ("g2-standard-32", "nvidia-l4", 1),
        ("g2-custom-24-110592", "nvidia-l4", 2),
        ("g4-standard-12", "nvidia-rtx-pro-6000", 0.25),
        ("a2-ultragpu-2g", "nvidia-a100-80gb", 2),
        ("a3-ultragpu-8g", "nvidia-h200-141gb", 8),
        ("a4x-highgpu-4g", "nvidia-gb200", 4),
    ],
)
def test_built_in_gpus(name, gpu_type, count):
    assert (machine(name).gpu_type, machine(name).gpu_count) == (gpu_type, count)


def test_every_accelerator_type_has_its_gpus():
    with_gpus = {name for name in machine_names() if machine(name).gpu_type}
    assert with_gpus == {name for name in machine_names() if name.startswith(("a", "g2", "g4"))}


@pytest.mark.parametrize("name", ["", "n2-standard-5", "N2-standard-4", "n9-custom-4-8192", "custom-3-8192"])
def test_a_type_that_we_lack_is_none(name):
    assert machine(name) is None


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("n2-custom-4", "FAMILY-custom-VCPUS-MIB"),
        ("n2-custom-0-1024", "FAMILY-custom-VCPUS-MIB"),
        ("c2-custom-4-8192", "c2 has no custom types"),
        ("n2-custom-4-8", "multiple of 256"),
        ("n2-custom-34-65536", "cannot have 34 vCPUs"),
        ("n2d-custom-6-8192", "cannot have 6 vCPUs"),
        ("g2-custom-6-24576", "cannot have 6 vCPUs"),
        ("custom-4-3584", "at least 3840 MiB"),
        ("n2-custom-2-16640", "at most 16384 MiB. Add vCPUs, or -ext"),
        ("e2-custom-32-262144", "at most 131072 MiB"),
        ("e2-custom-2-32768-ext", "no extended memory"),
        ("n2-custom-small-2048", "Only e2"),
        ("e2-custom-micro-4096", "1024 to 2048 MiB"),
    ],
)
def test_a_custom_shape_that_compute_engine_rejects(name, problem):
    assert problem in custom_type_problem(name)


@pytest.mark.parametrize("name", ["n2-standard-4", "custom-1-1024", "n2-custom-2-16384", "n9-custom-3-512"])
def test_other_names_have_no_shape_problem(name):
    assert custom_type_problem(name) is None


def test_architecture_goes_by_family():
    arm = ["t2a-standard-4", "c4a-standard-999", "n4a-custom-2-4096", "a4x-highgpu-4g", "c5a-standard-4"]
    assert {architecture(name) for name in arm} == {"arm64"}
    assert {architecture(name) for name in ("n2d-standard-2", "a4-highgpu-8g", "custom-2-4096", "")} == {"amd64"}


def test_the_fourth_generation_needs_hyperdisk():
    assert all(map(needs_hyperdisk, ["n4-standard-2", "c4a-standard-4", "n5-standard-2", "a3-ultragpu-8g"]))
    assert not any(map(needs_hyperdisk, ["n2-standard-2", "c3-standard-4", "custom-4-8192", "ct5lp-hightpu-1t"]))
