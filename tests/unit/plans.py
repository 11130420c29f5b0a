"""Plans from settings as a user writes them."""

import pytest

from components.plan.cluster import plan_cluster
from components.plan.stack import checked_plan
from components.settings.models import ClusterSettings
from components.settings.problems import SettingsError

ZONE = "us-central1-a"


def plan(found=None, subnet=None, **settings):
    written = {"location": ZONE, **settings}
    return checked_plan(ClusterSettings, written, lambda valid: plan_cluster(valid, found, subnet), "the stack")[1]


def problems(**settings):
    with pytest.raises(SettingsError) as refused:
        plan(**settings)
    return [str(problem) for problem in refused.value.problems]


def warnings(**settings):
    return [str(warning) for warning in plan(**settings).warnings]


def pool(machine="n2-standard-4", **settings):
    """Settings with the one pool `p`."""
    return {"pools": {"p": {"machineType": machine, "maxNodes": 2, **settings}}}


def node_config(**fields):
    return {"nodeConfig": fields}
