"""`check` on stack files that Google refused, or that real clusters run. Each is a folder of tests/data/check."""

import json
import sys

import pytest

from components.commands.app import main
from tests.mocks import ROOT

CASES = ROOT / "tests" / "data" / "check"
EXPECTED = {
    "auto-provisioning-cost": (1, "maxMonthlyCost: with all the nodes that auto-provisioning allows a month costs $30"),
    "compute-class-label": (0, "cloud.google.com/compute-class=fast"),
    "f1-micro": (2, "pools.work.machineType: GKE no longer makes f1-micro nodes."),
    "gpu-zone": (0, "Not checked: whether the zones offer these GPUs or TPUs."),
    "lock-out": (2, "overrides.controlPlaneEndpointsConfig: this closes both the DNS and the IP endpoint"),
    "machine-feature": (2, "c3-standard-4 cannot run SEV nodes. Set confidentialInstanceType: TDX."),
    "machine-feature-c": (2, "pools.work.diskType: n2-standard-16 cannot boot from hyperdisk-balanced."),
    "one-warm-node": (0, "pools.big.minNodes: the pool starts empty"),
    "reservation-paths": (0, "$0 + reservation", "r1/reservationBlocks/r1-block-0001, which Google bills even while"),
    "ssd-count": (2, "pools.work.localSsds: n2-standard-16 takes 2, 4, 8, 16 or 24 local SSDs"),
    "ssd-mix": (2, "GKE rejects localSsds with nodeConfig.localSsdCount."),
    "stack-environment": (2, "location: missing.", "the stack's `environment`, so it may come from there."),
    "stack-prefix": (2, "the keys start with gke-zero:, but Pulumi.yaml names the project platform."),
    "tpu-queued": (2, "GKE rejects a TPU with both flexStart and queuedProvisioning."),
    "tpu-slice": (0, "ct5lp-hightpu-4t 4x4  0 or 4"),
    "tpu-slice-size": (2, "pools.slice.maxNodes: a 16x16 slice has 64 hosts, not 3."),
    "tpu-slice-workaround": (0, "ct5lp-hightpu-4t 4x4  0 or 4"),
    "version-skew": (2, "pools.newer.version: 1.35.3-gke.1943000 is newer", "is 5 minor versions behind"),
    "windows-pool": (0, "gke-zero/pool=win, node.kubernetes.io/os=windows", "Windows nodes include a licence"),
    "windows-system-pool": (2, "systemPool.overrides.nodeConfig.imageType: the system pods need Linux."),
}


@pytest.fixture
def check(monkeypatch, capsys):
    def run(case, *options):
        monkeypatch.chdir(CASES / case)
        monkeypatch.setattr(sys, "argv", ["gke-zero", "check", *options])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("case", sorted(folder.name for folder in CASES.iterdir()))
def test_case(check, case):
    status, out, err = check(case)
    expected_status, *phrases = EXPECTED[case]
    assert status == expected_status
    assert [phrase for phrase in phrases if phrase not in out + err] == []


def test_json_tells_a_windows_node_from_a_linux_one(check):
    report = json.loads(check("windows-pool", "--json")[1])
    linux, windows = report["pools"]["linux"], report["pools"]["win"]
    assert (linux["image"], windows["image"]) == ("cos", "windows")
    assert windows["nodeHourly"] - linux["nodeHourly"] == pytest.approx(32 * 0.046, abs=1e-3)
    assert windows["allocatable"]["memoryMib"] < linux["allocatable"]["memoryMib"]
    assert report["quota"] == {"vcpus": {"e2": 4, "n2": 1024}, "gpus": {}, "tpuChips": {}, "diskGb": {"SSD": 3300}}


def test_json_describes_a_slice(check):
    report = json.loads(check("tpu-slice", "--json")[1])
    assert report["pools"]["slice"]["tpu"] == {
        "type": "tpu-v5-lite-podslice",
        "chips": 4,
        "topology": "4x4",
        "hosts": 4,
    }
    assert report["pools"]["slice"]["monthlyMax"] == pytest.approx(16 * 1.2 * 730 + 4 * 10, rel=1e-3)
    assert report["quota"]["tpuChips"] == {"tpu-v5-lite-podslice": 16}
