"""Situations rebuilt from public reports. Each folder's case.json has the command, the source and the right answer."""

import json
from typing import NamedTuple

import pytest

from tests.mocks import ROOT
from tests.unit.commands.doctor.runs import run_doctor

CASES = ROOT / "tests" / "data" / "doctor" / "cases"


class Right(NamedTuple):
    says: list[str]
    never: tuple[str, ...] = ()
    status: int = 1
    wakes: bool | None = None
    """For the one Pending pod."""
    nodes: tuple[tuple[str, bool], ...] = ()
    """The state of each node after the system pool's, and whether it is idle."""


def waking(pool, *says):
    return Right([f"fits a new node of {pool} and should wake it", "Unschedulable for 3 hours", *says], wakes=True)


def not_waking(*says, never=()):
    return Right(list(says), ("should wake", *never), wakes=False)


STUCK_IDLE, STUCK_AT_WORK, IN_USE = (("stuck", True),), (("stuck", False),), (("in use", False),)
RIGHT = {
    "auto-provisioning": not_waking("Cannot tell", "spot-first creates its own pools", never=("rop", "select another")),
    "backoff-hidden": not_waking("empty group gke-lab-l4-", "back-off", "NVIDIA_L4_GPUS", never=("No pool named",)),
    "budget-named-all": Right(["patch pdb/--all --type=merge"], (" --all --type", "\x1b")),
    "busy-but-idle": Right(["hub/user-placeholder-0", "user-placeholder --replicas=0"], nodes=STUCK_IDLE),
    "busy-but-idle-c": Right(["ml/train-1", "ImagePullBackOff for 6 days"], nodes=STUCK_IDLE),
    "cluster-info-dump": Right(["gke-lab-work-22222222-bbbb: default/debug"], status=0, nodes=IN_USE),
    "cni-taint": not_waking("Rename the taint under ignore-taint.", "startup-taint.", never=("Add a toleration",)),
    "dra": not_waking("claims a device (gpu)", "Keep one node", "request nvidia.com/gpu"),
    "events-ignored": waking("l4", "FailedScaleUp", "GCE quota exceeded", "Raise the quota"),
    "evictable-under-budget": Right(["PDB pg-primary allows no"], ("Nothing blocks",), nodes=STUCK_AT_WORK),
    "evictable-under-budget-first-step": Right(["PDB pg-primary", "That is not enough"], nodes=STUCK_AT_WORK),
    "finalizer": Right(["ws/space-1", "example.io/backup for 9 hours"], ("deleting it now",), nodes=STUCK_IDLE),
    "gcloud-clusters-list": not_waking("does not tolerate the taint team=etl"),
    "gcloud-yaml": not_waking("does not tolerate the taint team=etl"),
    "gke-labels": waking("etl"),
    "gke-labels-c": not_waking("nearest pool is cheap", "needs cloud.google.com/gke-spot=true"),
    "gke-labels-daemons": not_waking("35m CPU short"),
    "gke-labels-flex": waking("flex"),
    "gke-labels-mig": waking("mig"),
    "gke-labels-mps": waking("mps"),
    "gpu-driver": not_waking("has nvidia-l4 and advertises no GPU: driver installation is disabled", "install the"),
    "idle-for-days": Right(
        ["(5 days old)", "cannot tell how long it has been empty", "gcloud logging read", "noScaleDown"],
        status=0,
        nodes=(("not known", False),),  # Its only pod is in kube-system.
    ),
    "component-name": Right(["\nci: 0 nodes (0 to 3)", "\nnb: 0 nodes"], ("ml-ci", "ml-nb"), status=0),
    "disk-attach": Right(["cannot use a pd-balanced disk", "Its disk does not attach"], ("running work",)),
    "partial-dump-idle": Right(["Cannot tell about 3 nodes", "Without -A"], ("3 idle", "a month", "removable"), 0),
    "foreign-kind": Right(["default/debug"], ("malformed",)),
    "late-label-in-affinity": not_waking(
        "needs example.io/daemon-ready.", "Put example.io/daemon-ready in the pool's own labels", never=("workspaces",)
    ),
    "no-place-to-move": Right(["3 nodes held by pods with nowhere to go", "only if packed closely"]),
    "late-resource": not_waking("only after a node has started", "keep one node", never=("equest less", "more room")),
    "live-notebooks": Right(
        ["jupyter-alice (3 hours old)", "jupyter-bob", "jupyter-carol", "linux-abc-runner-x"],
        ("elete", "idle", "$"),
        status=0,
        nodes=IN_USE * 2,
    ),
    "long-names": not_waking("of the pool nb-gpu-t4-highmem-16", "nearest pool is nb-gpu-t4-highmem-16", "of stock"),
    "many-aliases": Right(["limit for YAML", "aliases expand"], status=2),
    "one-namespace": Right(["Cannot tell", "Every pod is in default"], ("Yes",)),
    "pool-error": not_waking("big as ERROR", "IP space of the pod range is exhausted"),
    "queued": not_waking("only for a ProvisioningRequest", "Kueue"),
    "raw-ssd": not_waking("ephemeral-storage short"),
    "startup-taint": waking("sandbox"),
    "support-bundle": Right(["default/debug", "states no kind"], ("cut off",), status=0, nodes=IN_USE),
    "tpu-wake": waking("v5e"),
    "two-zone-disks": not_waking("d1 in us-central1-a, d2 in us-central1-b", never=("Give the pool a node",)),
    "unbound-claim": not_waking("PVC journal is unbound", "Fix the PVC or its StorageClass"),
}


@pytest.mark.parametrize("folder", sorted(CASES.iterdir()), ids=lambda folder: folder.name)
def test_the_right_answer(folder, monkeypatch, capsys):
    right, (_, *words) = RIGHT[folder.name], json.loads((folder / "case.json").read_text())["command"]
    monkeypatch.chdir(folder)
    status, out, err = run_doctor(monkeypatch, capsys, *words)
    assert status == right.status
    assert [phrase for phrase in right.says if phrase not in out + err] == []
    assert [phrase for phrase in (*right.never, "Wait.", "Wait:") if phrase in out + err] == []
    if right.wakes is not None or right.nodes:
        report = json.loads(run_doctor(monkeypatch, capsys, *words, "--json").out)
        assert [(each["finding"], each["wakes"]) for each in report["pending"]] == (
            [] if right.wakes is None else [(True, right.wakes)]
        )
        if right.nodes:
            assert tuple((node["state"], node["idle"]) for node in report["nodes"][1:]) == right.nodes
