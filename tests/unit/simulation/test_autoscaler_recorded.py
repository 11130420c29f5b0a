"""Agreement with verdicts recorded from the real autoscaler (kubernetes-sigs/cluster-autoscaler 33c3f97)."""

import gzip
from datetime import datetime

import msgspec
import pytest

from components.commands.doctor.diagnosis import diagnose
from components.kube.dump import snapshot_from_dumps
from tests.mocks import ROOT

RECORDED = ROOT / "tests" / "data" / "autoscaler-verdicts.jsonl.gz"
NODE = "no.scale.down.node."
NO_PLACE = f"{NODE}no.place.to.move.pods"
LOG_IDS = {
    "NotEnoughPdb": f"{NODE}pod.not.enough.pdb",
    "NotReplicated": f"{NODE}pod.not.backed.by.controller",
    "UnmovableKubeSystemPod": f"{NODE}pod.kube.system.unmovable",
    "NotSafeToEvictAnnotation": f"{NODE}pod.not.safe.to.evict.annotation",
    "ControllerNotFound": f"{NODE}pod.controller.not.found",
    "NotUnderutilized": "utilization.above.threshold",
    "ScaleDownDisabledAnnotation": f"{NODE}scale.down.disabled.annotation",
}


class Case(msgspec.Struct):
    id: int
    now: datetime
    snapshot: msgspec.Raw
    nodes: dict[str, dict]


def test_every_stable_node_gets_the_real_autoscalers_verdict():
    compared = 0
    for case in msgspec.json.Decoder(Case).decode_lines(gzip.decompress(RECORDED.read_bytes())):
        report = diagnose(snapshot_from_dumps([("case", bytes(case.snapshot).decode())]), case.now)
        assert {node.name for node in report.nodes} == set(case.nodes)
        for node in report.nodes:
            real, where = case.nodes[node.name], f"cluster {case.id}, node {node.name}"
            assert node.utilization == pytest.approx(real["utilization"], abs=1e-9), where

            by_pod = {each.pod: each.reason for each in node.blockers if each.pod and each.reason != NO_PLACE}
            assert by_pod == {pod: LOG_IDS[why] for pod, why in (real["blockingPods"] or {}).items()}, where

            of_node = [each.reason for each in node.blockers if not each.pod]
            assert of_node[:1] == ([] if real["eligible"] else [LOG_IDS[real["ineligibleReason"]]]), where

            if real["stable"]:
                compared += 1
                assert node.removable == (real["eligible"] and real["removable"]), where
                # The autoscaler looks for room only when no pod blocks.
                if not by_pod:
                    has_no_place = any(each.reason == NO_PLACE for each in node.blockers)
                    assert has_no_place == (real["reason"] == "NoPlaceToMovePods"), where
    assert compared == 572
