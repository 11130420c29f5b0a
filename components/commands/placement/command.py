"""`gke-zero placement`: what a pod needs to reach a pool or a class, in the form that its tool takes."""

from enum import StrEnum
from typing import Annotated

import typer

from ...common.errors import InputError
from ...common.text import did_you_mean, plain
from ..stack_files import chosen_stack_files


class Form(StrEnum):
    YAML = "yaml"
    AFFINITY = "affinity"
    PATCH = "patch"
    KUEUE = "kueue"


def placement(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A pool, a class, or system.")],
    stack: Annotated[
        str | None, typer.Option(metavar="FILE", help="A stack's file or name. Every stack here when left out.")
    ] = None,
    form: Annotated[
        Form,
        typer.Option("--as", help="YAML with a nodeSelector or an affinity, a kubectl patch, or a ResourceFlavor."),
    ] = Form.YAML,
    under: Annotated[
        str, typer.Option(metavar="KEY.KEY", help="Nest the YAML under these keys, for Helm values.")
    ] = "",
    workload: Annotated[str, typer.Option(metavar="KIND/NAME", help="What the patch is for.")] = "deployment/NAME",
) -> None:
    """Print what a pod needs to reach a pool or a class.

    \b
    Examples:
      gke-zero placement gpu --under worker > placement.yaml
      gke-zero placement db --as patch --workload statefulset/postgres
      gke-zero placement gpu --as kueue | kubectl apply -f -
    """
    from ...gke.labels import SYSTEM_POOL
    from ...plan.stack import plan_stack_file
    from . import forms

    if under and form in (Form.PATCH, Form.KUEUE):
        raise InputError(f"--under nests Helm values, and does not go with --as {form}. Leave it out.")
    plans = {file: plan_stack_file(file) for file in chosen_stack_files(stack)}
    by_file = {file: plan.placements | {SYSTEM_POOL: plan.system_placement} for file, plan in plans.items()}
    found = {file: each[name] for file, each in by_file.items() if name in each}
    if not found:
        names = dict.fromkeys(known for each in by_file.values() for known in each)
        fix = did_you_mean(name, names) or f" There are: {', '.join(names) or 'none'}."
        raise InputError(plain(f"There is no pool or class {name} in {' or '.join(map(str, by_file))}.{fix}"))
    first, *others = found.values()
    if any(other != first for other in others):
        raise InputError(plain(f"{name} differs between {' and '.join(map(str, found))}. Choose one with --stack."))
    if form is Form.PATCH:
        print(forms.as_patch(first, workload))
    elif form is Form.KUEUE:
        print(forms.as_resource_flavor(first, name), end="")
    else:
        print(forms.as_values(first, under, by_affinity=form is Form.AFFINITY), end="")
