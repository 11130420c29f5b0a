"""kubectl commands that we suggest."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from ..common.text import plain
from ..gke.provider_fields import nested

_TEMPLATES = {
    **dict.fromkeys(("deployment", "deploy", "statefulset", "sts", "daemonset", "ds"), "spec.template.spec"),
    **dict.fromkeys(("cronjob", "cj"), "spec.jobTemplate.spec.template.spec"),
}


def kubectl(namespace: str | None, verb: str, kind: str, name: str, *rest: str) -> str:
    """A command on one object. A name such as --all is joined to its kind, so that it stays a name."""
    scope = ("-n", namespace) if namespace else ()
    target = (f"{kind}/{name}",) if name.startswith("-") else (kind, name)
    return shlex.join(["kubectl", *scope, *verb.split(), *target, *rest])


def patch_command(workload: str, pod_spec: Mapping[str, Any], namespace: str | None = None) -> str | None:
    """The kubectl command that merges these fields into the pod spec of KIND/NAME. None if its kind takes no patch."""
    kind, _, name = workload.partition("/")
    path = _TEMPLATES.get(kind.lower().partition(".")[0]) or _TEMPLATES.get(kind.lower().removesuffix("s"))
    if not (path and name):
        return None
    patch = json.dumps(nested({path: pod_spec}), separators=(",", ":"))
    where = ["-n", plain(namespace)] if namespace else []
    return shlex.join(["kubectl", *where, "patch", plain(workload), "--type=merge", "-p", patch])
