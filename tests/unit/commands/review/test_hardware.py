"""`review` on auto-provisioning, the newer pool settings, and other providers' clusters."""

import pytest

from components.commands.review.markdown import as_markdown
from components.commands.review.report import review_preview
from tests.unit.plans import ZONE, plan, pool

from .previews import OUR_CLUSTER, OUR_POOL, POOL, preview, reviewed, step, verdicts

NATIVE = "google-native:container/v1beta1"


@pytest.mark.parametrize(
    ("op", "types", "kind"),
    [
        ("replace", f"{NATIVE}:Cluster", "cluster-replaced"),
        ("delete", f"{NATIVE}:NodePool", "pool-deleted"),
        ("replace", "google:index/containerNodePool:ContainerNodePool", "pool-replaced"),
        ("create", f"{NATIVE}:Cluster", "harmless"),
    ],
)
def test_another_providers_cluster_is_judged_by_its_step_and_is_never_free(op, types, kind):
    review = reviewed(step(op, types, {"name": "prod"}))
    assert verdicts(review) == [(kind, [])]
    assert review["monthlyMax"]["change"] is None


def test_its_update_earns_no_all_clear():
    update = preview(step("update", f"{NATIVE}:NodePool", {"version": "1"}, {"version": "2"}))
    assert as_markdown(review_preview(update, "")).startswith("## Stack `dev`: 1 change that may disrupt")


@pytest.mark.parametrize(
    ("op", "edit", "kind", "setting"),
    [
        ("update", {"nodeConfig.imageType": "UBUNTU_CONTAINERD"}, "nodes-recreated", "image"),
        ("replace", {"nodeConfig.preemptible": True}, "pool-replaced", "preemptible"),
        ("replace", {"placementPolicy": {"type": "COMPACT", "tpuTopology": "4x4"}}, "pool-replaced", "tpu.topology"),
    ],
)
def test_a_change_is_blamed_on_its_setting(op, edit, kind, setting):
    assert verdicts(reviewed(step(op, OUR_POOL, POOL, edit))) == [(kind, [f"pools.db.{setting}"])]


def test_a_windows_licence_shows_in_the_cost():
    review = reviewed(step("update", OUR_POOL, POOL, {"nodeConfig.imageType": "WINDOWS_LTSC_CONTAINERD"}))
    assert review["monthlyMin"]["change"] == pytest.approx(4 * 0.046 * 730, abs=0.01)


@pytest.mark.parametrize("gpus", [{"nvidia-l4": 8}, {"nvidia-b200": 8}])
def test_auto_provisioning_costs_what_check_says(gpus):
    written = {"network": {"name": "vpc", "subnetwork": "gke"}, "systemPool": {"maxNodes": 3}, **pool(maxNodes=100)}
    before = plan(**written)
    after = plan(**written, autoProvisioning=True, limits={"cpu": 256, "memoryGb": 1024, "gpus": gpus})
    edit = {"clusterAutoscaling": after.cluster_inputs["clusterAutoscaling"]}
    pools = [
        step("same", OUR_POOL, {**each.inputs, "location": ZONE}, name=name) for name, each in after.planned.items()
    ]
    review = reviewed(step("update", OUR_CLUSTER, before.cluster_inputs, edit), *pools)
    assert review["monthlyMax"]["after"] == pytest.approx(after.cost.total.maximum, abs=0.01)
    assert {setting for _, settings in verdicts(review) for setting in settings} == {"autoProvisioning", "limits"}
