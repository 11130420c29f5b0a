"""Prices the stack before and after a preview."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

from ...cost.node_price import NodePrice, node_price
from ...cost.totals import Cost, Monthly, basis, cluster_cost, fee_monthly, pool_monthly, total
from ...gke.labels import region_of
from ...gke.provider_fields import field_at
from ...nodepool.features import FEATURES
from ...nodepool.limits import ClusterLimits
from .preview import CLUSTER, NAT, NODE_POOL, STATED_PRICE, WARM_HOURS, Preview, Step
from .priced_pools import PreviewPool, cluster_location, pools_of, sibling_pool
from .values import holds_opaque, readable, value_at

_NOTHING = Monthly(0.0, 0.0)
_UNKNOWN = Monthly(None, None)


@dataclass(frozen=True)
class CostLine:
    noun: str
    name: str
    before: Monthly
    after: Monthly
    change: Monthly
    unknown: tuple[str, ...] = ()
    """Why a figure is missing."""
    estimates: tuple[str, ...] = ()

    @property
    def changes(self) -> bool:
        return any(amount is None or abs(amount) >= 0.005 for amount in (self.change.minimum, self.change.maximum))


@dataclass(frozen=True)
class Costs:
    lines: list[CostLine]
    before: Monthly
    after: Monthly
    change: Monthly
    totals_shown: bool
    """False where the preview leaves out unchanged resources, so that only `change` is known."""
    basis: str


def costs(preview: Preview) -> Costs:
    steps = [*preview.of_type(NODE_POOL), *preview.of_type(CLUSTER)]
    old_pools, new_pools = (_pools_by_step(steps, preview, after=side) for side in (False, True))
    lines = [_pool_line(*each) for each in zip(steps, old_pools, new_pools, strict=True) if any(each[1:])]
    before, after = list(chain(*old_pools)), list(chain(*new_pools))
    lines.sort(key=lambda line: (line.noun, line.name))
    for step in preview.of_type(CLUSTER):
        fees = (fee_monthly() if step.exists(side) else _NOTHING for side in (False, True))
        lines.append(_line("Fee of cluster", step.name, *fees))
        if any(_limits(step, side) for side in (False, True)):
            lines.append(_auto_provisioning_line(step, preview, before, after))
    lines += [_other_providers_line(step, noun) for step in preview.steps if (noun := step.other_providers_noun)]
    unpriced = (each for each in preview.of_type(WARM_HOURS) if not sibling_pool(each, preview))
    lines += [_without_its_pool("Warm window", step, Monthly(None, 0.0)) for step in unpriced if step.action != "same"]
    prices = (each for each in preview.of_type(STATED_PRICE) if not sibling_pool(each, preview))
    lines += [_without_its_pool("Price of pool", step, _UNKNOWN) for step in prices if _changes_the_price(step)]
    # NAT is priced by the number of all nodes, which takes every pool to know.
    if (gateways := preview.of_type(NAT)) and preview.shows_everything:
        old_nat, new_nat = _nat(preview, before, after=False), _nat(preview, after, after=True)
        lines.append(_line("NAT gateway", gateways[0].name, old_nat, new_nat))
    shown = preview.shows_everything
    return Costs(
        lines=lines,
        before=total(*(line.before for line in lines)) if shown else _UNKNOWN,
        after=total(*(line.after for line in lines)) if shown else _UNKNOWN,
        change=total(*(line.change for line in lines)),
        totals_shown=shown,
        basis=basis(),
    )


def _pools_by_step(steps: list[Step], preview: Preview, *, after: bool) -> list[list[PreviewPool]]:
    """The pools of each step, with their maximums capped by the cluster's limits as `check` caps them."""
    found = [pools_of(step, preview, after=after) for step in steps]
    limits, pools = _shared_limits(preview, after), list(chain(*found))
    if limits is None or not all(map(_is_known, pools)):
        return found
    capped = iter(limits.capped([pool.spec for pool in pools]))
    return [[replace(pool, spec=next(capped)) for pool in of_a_step] for of_a_step in found]


def _cluster_cost(pools: list[PreviewPool], region: str, limits: ClusterLimits | None) -> Cost:
    specs = {str(index): pool.spec for index, pool in enumerate(pools)}
    warm = {str(index): pool.warm for index, pool in enumerate(pools) if pool.warm}
    return cluster_cost(specs, region, fee=True, nat=True, limits=limits, warm=warm)


def _line(noun: str, name: str, before: Monthly, after: Monthly) -> CostLine:
    return CostLine(noun, name, before, after, _difference(before, after))


def _pool_line(step: Step, old: list[PreviewPool], new: list[PreviewPool]) -> CostLine:
    before, after = (total(*map(_monthly, pools)) for pools in (old, new))
    prices = [_price(pool) for pool in (*old, *new)]
    # An unknown price that stays as it is changes nothing.
    unchanged = _billed(old) == _billed(new) and (step.action == "same" or all(map(_is_known, new)))
    return CostLine(
        noun="Pool" if step.type == NODE_POOL else "Pools within cluster",
        name=step.pool_name,
        before=before,
        after=after,
        change=_NOTHING if unchanged else _difference(before, after),
        unknown=_each_once(reason for price in prices for reason in price.unknown),
        estimates=_each_once(note for price in prices for note in price.estimates),
    )


def _without_its_pool(noun: str, step: Step, amount: Monthly) -> CostLine:
    return CostLine(noun, step.name, amount, amount, amount, ("the preview leaves out its pool",))


def _changes_the_price(step: Step) -> bool:
    old, new = (state.inputs.get("hourlyPrice") for state in (step.old, step.new))
    return step.action in ("create", "delete") or old != new


def _other_providers_line(step: Step, noun: str) -> CostLine:
    before, after = (_UNKNOWN if step.exists(side) else _NOTHING for side in (False, True))
    change = _NOTHING if step.action == "same" else _UNKNOWN
    return CostLine(noun, step.name, before, after, change, unknown=("review cannot read its provider's fields",))


def _limits(cluster: Step, after: bool) -> ClusterLimits | None:
    inputs = cluster.state(after).inputs
    if not cluster.exists(after):
        return None
    hidden = holds_opaque(value_at(inputs, ("clusterAutoscaling", "enabled")))
    return ClusterLimits() if hidden else ClusterLimits.from_provider(readable(inputs))


def _shared_limits(preview: Preview, after: bool) -> ClusterLimits | None:
    """The limits that cover all the preview's pools. None with several clusters, or with pools left out."""
    clusters = preview.of_type(CLUSTER)
    return _limits(clusters[0], after) if preview.shows_everything and len(clusters) == 1 else None


def _auto_provisioning_line(
    cluster: Step, preview: Preview, before: list[PreviewPool], after: list[PreviewPool]
) -> CostLine:
    """What the cluster's limits add to its pools' own maximums, or take from them."""
    sides, prices = [], []
    for is_after, seen in ((False, before), (True, after)):
        limits = _limits(cluster, is_after)
        if limits is None:
            sides.append(_NOTHING)
            continue
        pools = seen if _shared_limits(preview, is_after) else []  # Otherwise the limits count in full.
        cost = _cluster_cost(pools, region_of(cluster_location(cluster, preview, after=is_after)), limits)
        prices.append(cost.auto_provisioned_price)
        sides.append(Monthly(0.0, _difference(total(*map(_monthly, pools)), cost.nodes).maximum))
    unchanged = _limits(cluster, False) == _limits(cluster, True) and before == after
    return CostLine(
        noun="Auto-provisioning of cluster",
        name=cluster.name,
        before=sides[0],
        after=sides[1],
        change=_NOTHING if unchanged else _difference(*sides),
        unknown=_each_once(reason for price in prices for reason in price.unknown),
        estimates=_each_once(note for price in prices for note in price.estimates),
    )


def _billed(pools: list[PreviewPool]) -> list[tuple[object, ...]]:
    """The pools without what no price depends on."""
    priced = [path for feature in FEATURES for path in feature.priced]
    return [
        (
            pool.region,
            _is_known(pool),
            pool.spec.min_nodes,
            pool.spec.max_nodes,
            pool.warm,
            pool.spec.hourly_price,
            [field_at(pool.fields, path) for path in priced],
        )
        for pool in pools
    ]


def _is_known(pool: PreviewPool) -> bool:
    return pool.size_known and pool.hardware_known


def _price(pool: PreviewPool) -> NodePrice:
    if not _is_known(pool):
        return NodePrice(unknown=("the preview does not show its size or hardware",))
    if pool.region is None:
        return NodePrice(unknown=("the preview does not show its region",))
    return node_price(pool.spec, pool.region)


def _monthly(pool: PreviewPool) -> Monthly:
    return pool_monthly(pool.spec, _price(pool).monthly, pool.warm) if pool.size_known else _UNKNOWN


def _nat(preview: Preview, pools: list[PreviewPool], *, after: bool) -> Monthly:
    if not any(gateway.exists(after) for gateway in preview.of_type(NAT)):
        return _NOTHING
    if not all(pool.size_known for pool in pools):
        return _UNKNOWN
    return _cluster_cost(pools, "", _shared_limits(preview, after)).nat  # Its price is the same in every region.


def _difference(before: Monthly, after: Monthly) -> Monthly:
    def minus(new: float | None, old: float | None) -> float | None:
        return None if new is None or old is None else new - old

    return Monthly(minus(after.minimum, before.minimum), minus(after.maximum, before.maximum))


def _each_once(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
