"""Asks the provider which values each field allows. `python -m tests.provider.choices` renews the library's table."""

import json
import re
import tempfile
from pathlib import Path

from components.gke.tables import FOLDER
from sandbox.tools.dead_end import dead_end
from sandbox.tools.programs import conda_prefix
from tests.provider.probes import TYPES, settable_fields, with_only
from tests.provider.tofu import Tofu

_REFUSAL = re.compile(r"expected ([\w.]+) to be one of \[(.*?)\], got")
# Values that the provider's source had gained by August 2026, and that pulumi-gcp may therefore take.
_NEWER = {"loggingConfig.enableComponents": ["KCP_VPA"]}


def choices(tofu):
    """By kind and Pulumi's path, the values that a field allows."""
    return {kind: _choices_of(tofu, kind) for kind in TYPES}


def _choices_of(tofu, kind):
    """Each field is tried on a resource of its own, since one that conflicts with another is not validated."""
    fields, block = sorted(settable_fields(tofu, kind)[0].items()), tofu.schemas[TYPES[kind]]["block"]
    plan = tofu.plan({f"probe{at}": (TYPES[kind], with_only(block, theirs)) for at, (_, theirs) in enumerate(fields)})
    allowed = {
        tuple(step for step in each[1].split(".") if not step.isdecimal()): sorted(re.findall(r'"(.*?)"', each[2]))
        for each in filter(None, map(_REFUSAL.search, plan.errors))
    }
    return {ours: allowed[theirs] + _NEWER.get(ours, []) for ours, theirs in fields if theirs in allowed}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = choices(Tofu(conda_prefix(), Path(folder), dead_end()))
    (FOLDER / "provider-choices.json").write_text(json.dumps(table, separators=(",", ":")) + "\n")
