"""The edits whose values depend on the stack: of its pools, its classes and its choice of system pool.

Each function yields the changes that could be made at a path.
"""

POOL_KEYS, CLASS_NAMES = ("apps", "batch", "cache", "data"), ("cheap", "fast")
DEFAULT_NAMESPACE = "vendor"  # The one that a class may claim.
NEVER_ADOPTED = "spare"  # It stays untainted, so unpinned system pods always have somewhere to go.
NEW_POOLS = (
    {"machineType": "n2-standard-8", "maxNodes": 2},
    {"machineType": "n2-standard-8", "maxNodes": 3, "labels": {"tier": "gold"}, "spot": True},
    {"machineType": "n2-standard-4", "minNodes": 1, "maxNodes": 3, "taints": [], "labels": {"tier": "gold"}},
)


def pools(draft, _):
    """Adds, removes or renames a pool. Removing an adopted one releases it."""
    free = _free_key(draft)
    for pool in NEW_POOLS if free else ():
        yield {f"pools.{free}": pool}
    for key, pool in draft.pools.items():
        yield {f"pools.{key}": None} | _in_classes(draft, key, None)
        if free:
            yield {f"pools.{key}": None, f"pools.{free}": pool} | _in_classes(draft, key, free)


def adopted_pool(draft, path):
    """Puts a pool of the user's under a free key or in place of this pool, or releases this one for a new pool."""
    entry = path.removesuffix(".adopt")
    for pool in _not_adopted(draft):
        yield {entry: pool}
        if free := _free_key(draft):
            yield {f"pools.{free}": pool}
    if draft.at(path):
        yield {path: None, f"{entry}.fixedNodes": None, f"{entry}.maxNodes": 3}


def adopted_system_pool(draft, path):
    for pool in _not_adopted(draft):
        yield {"systemPool": pool, "existing.systemPool": None}
    for key, pool in draft.pools.items():
        if "adopt" in pool:
            moved = {"systemPool": pool, "existing.systemPool": None, f"pools.{key}": None}
            yield moved | _in_classes(draft, key, None)
    if draft.at(path):
        yield {"systemPool": None}


def fixed_nodes(draft, path):
    entry = path.removesuffix(".fixedNodes")
    if draft.at(path) is not None:
        yield {path: None, f"{entry}.maxNodes": 4}
    elif draft.at(f"{entry}.adopt"):
        yield {path: 1, f"{entry}.minNodes": None, f"{entry}.maxNodes": None}


def named_system_pool(draft, path):
    """Ours, or any other pool with a node: the user's, an adopted one, or a workload pool that the stack made."""
    if not draft.at("existing"):
        return
    yield {path: None}
    yield {path: NEVER_ADOPTED, "systemPool": None}
    for name, key in draft.with_nodes.items():
        change = {path: name, "systemPool": None}
        if key in draft.pools:
            change |= {f"pools.{key}.taints": []} | _in_classes(draft, key, None)
        yield change
        old = draft.adopted.get(draft.pinned_to) or draft.with_nodes.get(draft.pinned_to)
        if old in draft.pools and old != key:  # The pins must move before the pool that they leave changes.
            yield change | {f"pools.{old}.taints": ["team=a:NoSchedule"]}
            yield change | {f"pools.{old}": None} | _in_classes(draft, old, None)


def classes(draft, _):
    """Adds, removes or renames a class."""
    free = next((name for name in CLASS_NAMES if name not in draft.classes), None)
    for key in draft.pools if free else ():
        yield {f"classes.{free}": {"pools": [key]}}
        yield {f"classes.{free}": {"pools": [key], "namespaces": [DEFAULT_NAMESPACE]}}
    for name, each in draft.classes.items():
        yield {f"classes.{name}": None}
        if free:
            yield {f"classes.{name}": None, f"classes.{free}": each}


def members(draft, path):
    listed = draft.at(path)
    yield {path: listed[::-1]}
    for key in draft.pools:
        if key in listed:
            yield {path: [each for each in listed if each != key]}
        else:
            yield _in_classes(draft, key, None) | {path: [*listed, key]}


def _free_key(draft):
    return next((key for key in POOL_KEYS if key not in draft.pools), None)


def _not_adopted(draft):
    return [pool for name, pool in draft.adoptable.items() if name not in draft.adopted]


def _in_classes(draft, key, new_key):
    """The changes that follow in the pool's class when it is renamed, or with None removed."""
    if (name := draft.class_of(key)) is None:
        return {}
    listed = [new_key if each == key else each for each in draft.classes[name]["pools"] if new_key or each != key]
    return {f"classes.{name}.pools": listed} if listed else {f"classes.{name}": None}
