"""`gke-zero check`: the preview's answers from stack files alone."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..common.errors import InputError
from ..common.text import plain
from .output import BAD_INPUT, FINDINGS
from .stack_files import stack_files_in


def check(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Stack files. Every Pulumi.*.yaml here when left out."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: an object, or a list for several.")] = False,
    resolved: Annotated[
        bool, typer.Option("--resolved", help="Print the settings with `extends` and `poolDefaults` worked in.")
    ] = False,
) -> None:
    """Is this stack file valid, will the system pods fit, and what can it cost?

    Needs no Pulumi and no credentials. Exits 1 over maxMonthlyCost and 2 on a bad file. Warnings leave it 0.

    \b
    Examples:
      gke-zero check
      gke-zero check Pulumi.prod.yaml --json
      gke-zero check Pulumi.prod.yaml --resolved
    """
    paths = files or stack_files_in(Path())
    if not paths:
        raise InputError("There is no Pulumi.<stack>.yaml here. Name a stack file: gke-zero check FILE")
    reports, statuses = [], []
    for index, path in enumerate(paths):
        status, report, lines = _check_one(path, resolved)
        statuses.append(status)
        reports.append({"file": str(path), **report})
        if not as_json and lines:
            print((("---\n" if resolved else "\n") if index else "") + "\n".join(lines), flush=True)
        for error in report["errors"]:
            print(error, file=sys.stderr)
    if as_json:
        print(json.dumps(reports if len(reports) > 1 else reports[0], indent=2))
    raise typer.Exit(max(statuses))


def _check_one(path: Path, resolved: bool) -> tuple[int, dict[str, Any], list[str]]:
    from ..common.yaml_writer import to_yaml
    from ..plan.stack import plan_stack
    from ..plan.summary import summary_json, summary_lines
    from ..settings.stack_file import read_stack_file

    try:
        stack = read_stack_file(path)
        plan = plan_stack(stack)
    except InputError as error:
        return BAD_INPUT, {"errors": [str(error)]}, []
    excess = plan.over_cost_limit
    errors = [f"{stack.locate(excess.path)}: {excess}"] if excess else []
    warnings = [f"warning: {stack.locate(warning.path)}: {warning}" for warning in plan.warnings]
    lines = [f"{plain(path)}: {plan.location}", *summary_lines(plan), *warnings]
    report = {**summary_json(plan), "errors": errors}
    if resolved:
        prefix = f"{stack.project}:" if stack.project else ""
        config = {prefix + key: value for key, value in stack.settings.items() if value is not None}
        notes = [f"# {plain(path)}", *(f"# Left out: {what}." for what in stack.unread)]
        report, lines = {**report, "resolved": stack.settings}, [*notes, to_yaml({"config": config}).rstrip()]
    return FINDINGS if excess else 0, report, lines
