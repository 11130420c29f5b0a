"""Records a pool's `hourlyPrice` in the stack, which is where `gke-zero review` finds it before and after a change.

No field of the pool can hold it: a new resource label recreates every node, and a Kubernetes label would show the
price to the whole cluster. A component has no provider, so changing one calls nothing.
"""

import json

import pulumi

from ..gke.provider_fields import field_at
from ..nodepool.features import FEATURES
from ..plan.overrides import without_outputs
from ..plan.pool_inputs import PoolPlan
from .names import short_hash


def record_price(
    name: str, hourly_price: float, location: str, plan: pulumi.Output[PoolPlan], pool: pulumi.Resource
) -> None:
    inputs = {"hourlyPrice": hourly_price, "location": location, "billed": plan.apply(_billed)}
    options = pulumi.ResourceOptions(parent=pool, protect=False)
    pulumi.ComponentResource("gke-zero:index:StatedPrice", name, inputs, options).register_outputs({})


def _billed(plan: PoolPlan) -> str:
    """Changes with whatever else the pool's cost depends on, so that a preview without --show-sames has the price."""
    inputs, spec = without_outputs(plan.inputs), plan.spec
    hardware = [field_at(inputs, path) for feature in FEATURES for path in feature.priced]
    counts = [spec.gke_name, spec.min_nodes, spec.max_nodes, plan.warm and plan.warm.inputs()]
    return short_hash(json.dumps([hardware, counts], sort_keys=True, default=str))
