"""What review makes of the preview's words on running pods."""

import pytest

from components.commands.review.markdown import as_markdown
from components.commands.review.report import as_json, review_preview
from components.simulation.impact.message import NONE_AFFECTED, not_checked, released_with_pins
from tests.unit.pinning.test_running_pods import ML, with_trainer

from .previews import OUR_POOL, POOL, preview, step, urn

SMALLER = step("update", OUR_POOL, POOL, {"nodeConfig.machineType": "n2-standard-2"})
FEWER = step("update", OUR_POOL, POOL, {"autoscaling.totalMaxNodeCount": 1})


def review(change, *notes):
    said = [
        {"urn": urn("gke-zero:index:Cluster", "main"), "message": f"{note}\n", "severity": "info"} for note in notes
    ]
    found = review_preview(preview(change, diagnostics=said), "preview.json")
    return as_markdown(found), as_json(found)


def of_db(replicas, edit):
    return with_trainer(replicas).message(pools={"ml": ML | edit}).replace("Pool ml", "Pool db")


def test_stranded_pods_stand_under_the_headline_and_beside_the_change():
    text, data = review(SMALLER, of_db(1, {"machineType": "n2-standard-2"}))
    assert "\n\nRunning pods: this strands `ml/trainer`, and restarts 1 pod on 1 node.\n\n" in text
    assert "restarts.\n  - Running pods: strands `ml/trainer`, and restarts 1 pod on 1 node.\n" in text
    assert "### Running pods\n\n```text\nPool db\nDeployment ml/trainer: 1 pod would stay Pending" in text
    assert data["changes"][0]["runningPods"] == "strands ml/trainer, and restarts 1 pod on 1 node."
    assert (data["runningPods"]["checked"], data["warnings"]) == (True, [])


def test_a_lower_maximum_is_disruptive_only_if_it_strands_a_pod():
    assert review(FEWER, of_db(3, {"maxNodes": 1}))[1]["disruptive"]
    text, data = review(FEWER, of_db(1, {"maxNodes": 1}))
    assert "Running pods: this affects no running pod." in text
    assert not data["disruptive"]


@pytest.mark.parametrize("notes", [[], [NONE_AFFECTED], [not_checked("No answer from [x](http://a.b) @all.")]], ids=str)
def test_a_change_that_the_check_did_not_see_gets_no_all_clear(notes):
    text, data = review(SMALLER, *notes)
    assert "\n\nRunning pods: not checked." in text
    assert "  - Running pods: not checked for this change." in text
    assert "affects" not in text
    assert "from [x]" not in text
    assert " @all" not in text
    assert not data["runningPods"]["checked"]


def test_a_pool_that_leaves_with_the_pins_on_it_fails_the_review():
    leaves = step("delete", OUR_POOL, POOL | {"name": "main"}, state={"retainOnDelete": True})
    assert not review(leaves, NONE_AFFECTED)[1]["disruptive"]
    text, data = review(leaves, NONE_AFFECTED, released_with_pins("main"))
    assert "Pool `main` leaves the stack while the system pods stay pinned to it." in text
    assert data["disruptive"]
