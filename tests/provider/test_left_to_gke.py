"""What we leave out of an adopted cluster's inputs, the provider must keep."""

from functools import reduce

import pytest

from components.plan.adoption.cluster_leaves import LEFT_TO_GKE
from tests.provider.probes import TYPES, every_field, settable_fields

pytestmark = pytest.mark.xdist_group("tofu")

NOT_LEFT = "resourceUsageExportConfig"  # To show that the probe sees a field go.
NOT_REPLACED = {"name": "old", "network": "default", "enable_kubernetes_alpha": False}


def value_at(fields, path):
    return reduce(lambda block, name: (block[0] if isinstance(block, list) else block).get(name), path, fields)


def test_the_provider_keeps_each_field_that_is_left_to_gke(tofu):
    resource_type = TYPES["cluster"]
    block, (fields, blocks) = tofu.schemas[resource_type]["block"], settable_fields(tofu, "cluster")
    paths = {
        ours.replace(".", "-"): theirs for ours, theirs in (fields | blocks).items() if ours in (*LEFT_TO_GKE, NOT_LEFT)
    }
    # The provider's own rules refuse these beside unknown values.
    paths = {
        name: path for name, path in paths.items() if path[:2] != ("cluster_autoscaling", "auto_provisioning_defaults")
    }
    state, config = {}, {}
    for name, path in paths.items():
        had, sent = ({**NOT_REPLACED, path[0]: every_field(block, known=known)[path[0]]} for known in (True, False))
        del (value_at(sent, path[:-1])[0] if path[1:] else sent)[path[-1]]
        for each in (had, sent):
            each.get("cluster_autoscaling", [{}])[0].pop("auto_provisioning_defaults", None)
        state[name], config[name] = (resource_type, had), (resource_type, sent)
    plan = tofu.plan(config, state)
    assert plan.errors == []
    dropped = [
        name
        for name, path in paths.items()
        if not any(value_at(plan.changes[name][key], path) for key in ("after", "after_unknown"))
    ]
    assert len(paths) > 60
    assert dropped == [NOT_LEFT]
