"""The settings that a stack has before its first `up`."""

from tests.sandbox.helpers import ACCOUNT, ZONE

from .draft import Draft
from .edits import OPEN_ALL_DAY, TIMEOUT_MINUTES, VPC
from .reshaping import DEFAULT_NAMESPACE, NEVER_ADOPTED, NEW_POOLS

_PLAIN = {"location": ZONE, "nodeServiceAccount": ACCOUNT, "systemWorkloads": {"timeoutMinutes": TIMEOUT_MINUTES}}


def plain_start(cluster):
    """`cluster` names an existing one. With None, the stack makes one."""
    own = {"existing": {"cluster": cluster}} if cluster else {"network": VPC, "deletionProtection": False}
    return Draft(_PLAIN | own | {"pools": {"apps": NEW_POOLS[0]}})


def draw_start(rng, cluster, adoptable):
    """Has most features from the first step, so that short runs edit them too."""
    main, db = adoptable.get("main-pool"), adoptable.get("db-pool")
    system_pools = [
        {},
        {"existing.systemPool": NEVER_ADOPTED},
        {"systemPool": main},
        {"existing.systemPool": "main-pool", "pools.cache": main},
    ]
    jobs = {"pools": ["batch"], "namespaces": [DEFAULT_NAMESPACE]}
    parts = [
        rng.choice(system_pools) if cluster else {},
        {"pools.batch": rng.choice(NEW_POOLS)},
        rng.choice([{}, {"pools.data": db}, {"pools.data": db}]),
        rng.choice([{}, {"classes.cheap": jobs}, {"classes.cheap": jobs}]),
        rng.choice([{}, {}, {"pools.apps.warm": OPEN_ALL_DAY}]),
    ]
    draft = plain_start(cluster)
    for changes in parts:
        if draft.changed(changes).plan():  # An earlier stack may have left a pool tainted.
            draft = draft.changed(changes)
    return draft
