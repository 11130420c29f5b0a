import json

import pytest
import yaml

from components.gke import prices
from components.gke.machines import machine
from scripts import renew_prices

# On-demand and Spot list prices of 2026-07-30, drawn at random, one for each family or series with rates
# of its own. From Cyclenerd/google-cloud-pricing-cost-calculator, Apache-2.0.
LISTED = [
    ("a2-highgpu-1g", "us-south1", 4.33459, 0.42996),
    ("a2-megagpu-16g", "us-west2", 65.556, 5.9),
    ("a2-ultragpu-1g", "europe-west10", 7.79198, 2.48583),
    ("a3-highgpu-2g", "me-central2", 35.396, 3.59283),
    ("a3-megagpu-8g", "asia-southeast1", 119.975, 53.6715),
    ("c2-standard-60", "asia-northeast1", 4.01784, 1.07388),
    ("c2d-standard-56", "europe-west3", 3.27533, 0.866656),
    ("c3-standard-8", "africa-south1", 0.44398, 0.049904),
    ("c3d-standard-16", "asia-east1", 0.84108, 0.305152),
    ("c4-standard-16", "asia-south1", 0.822307, 0.41236),
    ("c4a-highmem-4", "us-west1", 0.23576, 0.101904),
    ("c4d-highcpu-4", "asia-east1", 0.181892, 0.0724694),
    ("c4n-highmem-4", "us-east1", 0.417091, 0.166836),
    ("e2-highcpu-16", "northamerica-northeast2", 0.435705, 0.083296),
    ("f1-micro", "europe-west9", 0.008816, 0.003664),
    ("g1-small", "me-west1", 0.02827, 0.002555),
    ("g2-standard-96", "us-central1", 8.00333, 4.49926),
    ("g4-standard-12", "asia-east1", 1.46248, 0.585415),
    ("h3-standard-88", "northamerica-northeast2", 5.42138, 2.05392),
    ("m1-ultramem-160", "me-central2", 40.2758, 3.6263),
    ("m2-megamem-416", "europe-west1", 55.4413, None),
    ("m3-ultramem-32", "northamerica-northeast1", 6.70702, 0.671392),
    ("m4-hypermem-16", "me-central1", 1.7688, 0.234248),
    ("m4-megamem-224", "us-south1", 20.872, 2.76848),
    ("m4-ultramem-112", "asia-south2", 16.1169, 2.14),
    ("n1-highcpu-16", "europe-west8", 0.657475, 0.0595136),
    ("n2-highcpu-2", "europe-central2", 0.086754, 0.025086),
    ("n2d-standard-64", "northamerica-northeast2", 2.97664, 1.15021),
    ("n4-highcpu-16", "asia-southeast2", 0.823387, 0.372224),
    ("n4a-standard-64", "europe-west4", 2.58688, 1.08659),
    ("n4d-standard-16", "europe-west9", 0.78608, 0.256736),
    ("t2a-standard-2", "us-east1", 0.077, 0.032784),
    ("t2d-standard-48", "europe-west10", 2.61254, 0.345696),
    ("z3-highmem-44-standardlssd", "us-east4", 5.61233, 1.28447),
]


def hourly(name, region="us-central1", **options):
    return prices.machine_hourly(machine(name), region, **options)


@pytest.mark.parametrize(("name", "region", "on_demand", "spot"), LISTED)
def test_the_rates_give_the_listed_price(name, region, on_demand, spot):
    assert hourly(name, region) == pytest.approx(on_demand, rel=1e-4)
    assert hourly(name, region, spot=True) == (spot and pytest.approx(spot, rel=1e-4))


@pytest.mark.parametrize(
    ("name", "region"),
    [
        pytest.param("a4-highgpu-8g", "us-central1", id="a family with no prices"),
        pytest.param("n1-ultramem-40", "us-central1", id="a type that its family's rates would misprice"),
        pytest.param("t2a-standard-4", "africa-south1", id="a region without the family"),
        pytest.param("n2-standard-4", "moon-south1", id="a region that we lack"),
    ],
)
def test_a_price_that_the_list_lacks_is_none(name, region):
    assert hourly(name, region) is None


def test_a_custom_type_costs_5_percent_more_than_the_same_predefined_shape():
    assert hourly("n2-custom-4-16384") == pytest.approx(1.05 * hourly("n2-standard-4"))
    assert hourly("e2-custom-medium-4096") == pytest.approx(1.05 * hourly("e2-medium"), rel=1e-4)


def test_only_memory_beyond_the_limit_is_billed_as_extended():
    assert hourly("n2-custom-2-8192-ext") == hourly("n2-custom-2-8192")
    assert hourly("n2-custom-2-20480-ext") - hourly("n2-custom-2-16384") == pytest.approx(4 * 0.004237 * 2.25, 1e-3)


def test_disk_prices():
    assert prices.disk_gib_monthly("pd-ssd", "us-central1") == 0.17
    assert prices.disk_gib_monthly("pd-extreme", "us-central1") is None
    assert prices.disk_gib_monthly("pd-ssd", "moon-south1") is None


def renewed(tmp_path, hourly_by_type):
    instances = {name: {"cost": {"us-east1": {"hour": price}}} for name, price in hourly_by_type.items()}
    storage = {disk: {"cost": {"us-east1": {"month": 0.5}}} for disk in ("hdd", "balanced", "ssd", "local")}
    price_list = {"about": {"timestamp": 1798761600}, "compute": {"instance": instances, "storage": storage}}
    (tmp_path / "pricing.yml").write_text(yaml.safe_dump(price_list))
    renew_prices.main([str(tmp_path / "pricing.yml"), "--output", str(tmp_path / "prices.json")])
    return json.loads((tmp_path / "prices.json").read_bytes())


def test_renewal_recovers_the_rates_behind_a_price_list(tmp_path, capsys):
    # At 0.03 a vCPU and 0.004 a GiB.
    table = renewed(tmp_path, {"n2-standard-2": 0.092, "n2-highmem-2": 0.124, "n2-highcpu-8": 0.272, "n9-big-2": 1})
    assert table["rates"] == {"n2": {"onDemand": [[0.03, 0.004]], "spot": [None]}}
    assert (table["date"], table["regions"], table["disks"]["pd-ssd"]) == ("2027-01-01", ["us-east1"], [0.5])
    assert "n2-standard-4" in table["unpriced"]
    assert "machines.json and run again: n9-big-2" in capsys.readouterr().out


def test_renewal_splits_a_family_that_no_rates_fit(tmp_path):
    listed = {"n2-standard-2": 0.1, "n2-standard-4": 0.2, "n2-highmem-2": 0.2, "n2-highmem-4": 9}
    assert set(renewed(tmp_path, listed)["rates"]) == {"n2-standard", "n2-highmem-2", "n2-highmem-4"}


def test_renewal_refuses_another_file(tmp_path, capsys):
    (tmp_path / "other.yml").write_text("name: other")
    with pytest.raises(SystemExit):
        renew_prices.main([str(tmp_path / "other.yml"), "--output", str(tmp_path / "prices.json")])
    assert "is not the calculator's pricing.yml" in capsys.readouterr().err
    assert not (tmp_path / "prices.json").exists()
