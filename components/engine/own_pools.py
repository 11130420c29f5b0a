"""Tells the system pool that this stack made from one that another stack made on the same cluster."""

import re

import pulumi

from ..gke.labels import SYSTEM_POOL
from ..pool.model import Pool
from .names import LONGEST_GKE_NAME, google_name, short_hash


def is_own_system_pool(component: str, pool: Pool) -> bool:
    """Whether this component made the pool, going by its name and that of its node account.

    With an account that the user gave, the pool's name alone decides.
    """
    if (pool.gke_name or "").rpartition("-")[0] != google_name(f"{component}-{SYSTEM_POOL}", LONGEST_GKE_NAME):
        return False
    account = re.match(r"[-a-z0-9]+-nodes-([0-9a-f]{6})@", pool.service_account or "")
    return account is None or account[1] == short_hash(f"{pulumi.get_project()}/{pulumi.get_stack()}/{component}")
