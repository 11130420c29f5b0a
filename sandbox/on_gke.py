"""Tells the story on a real Google Cloud project, which costs money."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml

from components.cost.totals import node_monthly
from components.gke.access import AUTH_PLUGIN, AUTH_PLUGIN_HINT
from components.gke.labels import region_of
from components.gke.prices import HOURS_A_MONTH
from components.plan.stack import plan_stack_file

from . import CHECKOUT, SandboxError
from .box import copy_program
from .stacks import Stack
from .story import POOL, Story

_NEEDS = {
    "pulumi": "See https://www.pulumi.com/docs/install.",
    "kubectl": "Install it with `gcloud components install kubectl`.",
    AUTH_PLUGIN: AUTH_PLUGIN_HINT,
}
_HOUR = 3600.0


def cost_notice(project: str) -> str:
    plan = plan_stack_file(CHECKOUT / "Pulumi.dev.yaml")
    one_node = node_monthly(plan.pools[POOL], region_of(plan.location)) or 0
    hourly = (plan.cost.known_min + one_node) / HOURS_A_MONTH
    return (
        f"This makes a GKE cluster in the project {project}, in {plan.location}, wakes one node, and destroys it all.\n"
        f"It costs about ${hourly:.2f} an hour at list prices. Allow an hour. The APIs that it enables stay on."
    )


def try_on_gke(
    project: str, environment: Mapping[str, str], ask: Callable[[str], str] = input, pause: float = 10
) -> None:
    """The stack's state is in a scratch folder, which stays only if `destroy` fails."""
    missing = [f"{name}. {how}" for name, how in _NEEDS.items() if not shutil.which(name, path=environment["PATH"])]
    if missing:
        raise SandboxError("\n  ".join(["This needs:", *missing]))
    print(cost_notice(project))
    if ask("Type the project's id to go on: ").strip() != project:
        raise SandboxError("Nothing was made.")
    folder = Path(tempfile.mkdtemp(prefix="gke-zero-on-gke-")) / "program"
    copy_program(folder)
    own = {"PULUMI_BACKEND_URL": folder.parent.as_uri(), "PULUMI_CONFIG_PASSPHRASE": ""}
    stack = Stack(folder, f"try-{secrets.token_hex(3)}", {**environment, **own}, timeout=2 * _HOUR)
    settings = yaml.safe_load((folder / "Pulumi.dev.yaml").read_text())
    settings["config"]["gcp:project"] = project
    stack.file.write_text(yaml.safe_dump(settings))
    stack.pulumi("stack", "init", stack.name)
    try:
        Story(stack, patience=_HOUR / 2, pause=pause).tell()
    finally:
        if stack.state()["deployment"].get("resources"):
            variables = f"PULUMI_BACKEND_URL={own['PULUMI_BACKEND_URL']} PULUMI_CONFIG_PASSPHRASE="
            print(
                f"Resources are left, and cost money. Run:\n  cd {folder} && {variables} pulumi destroy -s {stack.name}"
            )
        else:
            shutil.rmtree(folder.parent)
