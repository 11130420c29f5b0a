"""Each expected sum starts from the published hourly price of the machine, and not from our rates."""

import pytest

from components.cost.node_price import node_price
from components.cost.totals import Monthly, cluster_cost, node_monthly
from components.nodepool.model import Gpu, Pool, Provisioning

T4 = Gpu("nvidia-tesla-t4", 2)
US, EUROPE = "us-central1", "europe-west4"


def pool(machine_type, **settings):
    return Pool("p", machine_type, **settings)


def dollars(amount):
    return pytest.approx(amount, rel=1e-4)


@pytest.mark.parametrize(
    ("spec", "region", "expected"),
    [
        pytest.param(pool("n2-highmem-4"), US, 0.262028 * 730 + 100 * 0.10, id="default disk"),
        pytest.param(
            pool("n2-highmem-4", provisioning=Provisioning.SPOT), EUROPE, 0.104872 * 730 + 100 * 0.11, id="Spot"
        ),
        pytest.param(
            pool("e2-medium", disk_type="pd-ssd", disk_size_gb=30),
            EUROPE,
            0.036886 * 730 + 30 * 0.187,
            id="SSD",
        ),
        pytest.param(pool("n1-standard-8", gpu=T4), US, (0.379998 + 2 * 0.35) * 730 + 10, id="attached GPUs"),
        pytest.param(
            pool("g2-standard-4", gpu=Gpu("nvidia-l4", 1)), US, 0.706832 * 730 + 10, id="a built-in GPU, once"
        ),
        pytest.param(pool("n2-standard-4", local_ssds=2), EUROPE, 0.213832 * 730 + 750 * 0.088 + 11, id="local SSDs"),
        pytest.param(pool("c3-standard-4-lssd", local_ssds=1), US, 0.242704 * 730 + 10, id="a built-in SSD, once"),
    ],
)
def test_a_node(spec, region, expected):
    assert node_monthly(spec, region) == dollars(expected)
    assert node_price(spec, region).estimates == ()


@pytest.mark.parametrize(
    ("spec", "region", "expected", "note"),
    [
        (pool("n4-standard-4"), US, 0.1814 * 730 + 10, "Hyperdisk"),
        (
            pool("n1-standard-8", gpu=T4, provisioning=Provisioning.SPOT),
            US,
            (0.13402 + 0.70) * 730 + 10,
            "GPUs attached to Spot",
        ),
        (pool("n1-standard-8", gpu=T4), EUROPE, (0.418336 + 0.70) * 730 + 11, "US price"),
        (
            pool("n2-standard-4", local_ssds=1, provisioning=Provisioning.SPOT),
            US,
            0.09212 * 730 + 30 + 10,
            "SSDs attached to Spot",
        ),
        (pool("n2-custom-4-16384"), US, 0.194236 * 1.05 * 730 + 10, "Custom machine types"),
    ],
)
def test_a_price_that_stands_in_for_another_says_so(spec, region, expected, note):
    assert node_monthly(spec, region) == dollars(expected)
    [estimate] = cluster_cost({"a": spec, "b": spec}, region, fee=True, nat=True).estimates
    assert note in estimate


@pytest.mark.parametrize(
    ("spec", "region", "reason"),
    [
        (pool("n9-standard-4"), US, "no price for n9-standard-4"),
        (pool("a4-highgpu-8g"), US, "no price for a4-highgpu-8g in us-central1"),
        (
            pool("m2-ultramem-208", provisioning=Provisioning.SPOT),
            US,
            "no Spot price for m2-ultramem-208 in us-central1",
        ),
        (pool("n1-standard-8", gpu=Gpu("nvidia-tesla-k80", 1)), US, "no price for the GPU nvidia-tesla-k80"),
        (pool("n2-standard-4", disk_type="pd-extreme"), US, "no price for pd-extreme disks in us-central1"),
        (pool("n2-standard-4"), "moon-south1", "no prices for the region moon-south1"),
    ],
)
def test_an_unknown_price_is_never_zero(spec, region, reason):
    assert node_monthly(spec, region) is None
    assert cluster_cost({"p": spec}, region, fee=False, nat=False).unknown == {"p": reason}


POOLS = {
    "system": pool("e2-standard-2", min_nodes=1, max_nodes=3, disk_size_gb=50),
    "gpu": pool("g2-standard-4", max_nodes=4, provisioning=Provisioning.SPOT),
}
SYSTEM_NODE, GPU_NODE = 0.0670114 * 730 + 5, 0.397336 * 730 + 10


def test_a_cluster_is_its_pools_the_fee_and_nat():
    cost = cluster_cost(POOLS, US, fee=True, nat=True)
    assert cost.pools["gpu"] == Monthly(0, dollars(4 * GPU_NODE))
    assert cost.total.minimum == dollars(SYSTEM_NODE + 73 + 0.0014 * 730)
    assert cost.total.maximum == dollars(3 * SYSTEM_NODE + 4 * GPU_NODE + 73 + 7 * 0.0014 * 730)
    assert (cost.known_min, cost.known_max) == (cost.total.minimum, cost.total.maximum)
    assert "2026-07-30" in cost.basis


def test_somebody_elses_cluster_and_nat_are_left_out():
    assert cluster_cost(POOLS, US, fee=False, nat=False).total.minimum == dollars(SYSTEM_NODE)


def test_nat_stops_growing_at_32_nodes():
    cost = cluster_cost({"p": pool("e2-medium", min_nodes=32, max_nodes=500)}, US, fee=False, nat=True)
    assert cost.nat == Monthly(dollars(0.0448 * 730), dollars(0.0448 * 730))


def test_an_unpriced_pool_costs_nothing_idle_and_leaves_a_lower_bound():
    cost = cluster_cost({**POOLS, "b200": pool("a4-highgpu-8g", max_nodes=2)}, US, fee=True, nat=False)
    assert cost.pools["b200"] == Monthly(0, None)
    assert cost.total == Monthly(dollars(SYSTEM_NODE + 73), None)
    assert cost.known_max == dollars(3 * SYSTEM_NODE + 4 * GPU_NODE + 73 + 2 * 10)
    assert cost.known_max_by_pool["b200"] == dollars(2 * 10)
