"""The fields of a pool or cluster that can hold a credential. We never print them, and send them as secrets.

Every other text field is a name, a number or a reference to Secret Manager.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..gke.provider_fields import Kind, field_at, nested, provider_fields
from .leaves import is_default, leaves_of

METADATA = "nodeConfig.metadata"
REGISTRY_HOSTS = "nodeConfig.containerdConfig.registryHosts"
DEFAULT_REGISTRY_HOSTS = "nodePoolDefaults.nodeConfigDefaults.containerdConfig.registryHosts"

# A login, a longer path or a query may be a token.
_BARE_HOST = re.compile(r"(https?://)?[-\w.*]+(:[0-9]+)?(/v2)?/?")


def may_hold_a_credential(path: str, value: Any) -> bool:
    """Judges a field whole, since no key's name tells whether its value is secret."""
    if path == METADATA:
        return bool(value) and not is_default(path, value)
    if path not in (REGISTRY_HOSTS, DEFAULT_REGISTRY_HOSTS) or not value:
        return False
    if not (isinstance(value, list) and all(isinstance(each.get("hosts", []), list) for each in value)):
        return True  # An Output, which we cannot look into.
    hosts = [host for registry in value for host in registry.get("hosts", ())]
    addresses = [*(registry.get("server") for registry in value), *(host.get("host") for host in hosts)]
    return any(host.get("headers") for host in hosts) or not all(_BARE_HOST.fullmatch(str(each)) for each in addresses)


def credential_fields(fields: Mapping[str, Any]) -> list[str]:
    """The paths of those of a live pool's or cluster's fields that may hold a credential."""
    paths = (METADATA, REGISTRY_HOSTS, DEFAULT_REGISTRY_HOSTS)
    return [path for path in paths if may_hold_a_credential(path, field_at(fields, path))]


def with_secrets(inputs: Mapping[str, Any], secret: Callable[[Any], Any], kind: Kind = "pool") -> dict[str, Any]:
    """The inputs, with `secret` applied to each field that may hold a credential."""
    return nested(
        {
            path: secret(value) if may_hold_a_credential(path, value) else value
            for path, value in leaves_of(inputs, provider_fields(kind)).items()
        }
    )
