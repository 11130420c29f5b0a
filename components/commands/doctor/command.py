"""`gke-zero doctor`: its options. The work is imported only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ...common.errors import InputError
from ..options import check_threshold
from ..output import FINDINGS


def doctor(
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="[FILE|NODE]")] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="FILE...",
            help="Read what `kubectl get -o json` (or yaml) or `kubectl cluster-info dump` wrote, or a support "
            "bundle's folder. - is standard input.",
        ),
    ] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE...", help="Ask whether these nodes can be deleted together."),
    ] = None,
    pools: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Describe pools at zero: a stack file, or the JSON or YAML of `gcloud container node-pools list`. "
            "The default is the matching stack file in this folder.",
        ),
    ] = None,
    context: Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig context to use.")] = None,
    kubeconfig: Annotated[str | None, typer.Option(metavar="FILE", help="The kubeconfig to use.")] = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Judge ages at this time, such as 2026-12-01T12:00:00Z."),
    ] = None,
    threshold: Annotated[
        float, typer.Option(metavar="SHARE", help="The utilisation above which a node is kept.")
    ] = 0.5,
    show_all: Annotated[bool, typer.Option("--all", help="List every case, however many.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    script: Annotated[
        bool, typer.Option("--script", help="Print a kubectl script that pins system workloads, and can undo that.")
    ] = False,
) -> None:
    """Say why a node is still here, why a pod woke no pool, or whether nodes can go.

    \b
    Examples:
      gke-zero doctor                          the cluster of the current context
      gke-zero doctor --from cluster.json      a dump
      gke-zero doctor --pools Pulumi.dev.yaml  with the pools that are at zero
      gke-zero doctor --remove NODE NODE       can I delete these nodes?
      gke-zero doctor --script > pins.sh       the pins and PDBs, with no Pulumi

    \b
    Write a dump with:
      kubectl get nodes,pods,deploy,rs,sts,ds,jobs,rc,pdb,pv,pvc,sc,ns,events -A -o json
    """
    import msgspec

    from . import cluster_input, pools_input, text
    from .diagnosis import diagnose
    from .node_removal import plan_removal
    from .report import Diagnosis, Removal

    files, nodes = cluster_input.files_and_nodes(sources or [], remove or [], more or [])
    if script and (nodes or as_json):
        raise InputError("--script prints a shell script. Leave out --remove and --json.")
    time = cluster_input.parse_time(now)
    check_threshold(threshold)
    described = pools_input.read_pools(pools, files) if pools else []
    snapshot, cluster = cluster_input.read_cluster(files, kubeconfig, context)
    if script:
        from .inventory import Inventory
        from .script import pin_script

        print(pin_script(snapshot, Inventory(snapshot, described, cluster)), end="")
        return
    report: Diagnosis | Removal
    if nodes:
        report = plan_removal(snapshot, nodes)
    else:
        described = described if pools else pools_input.pools_of_the_stack_in(Path(), snapshot)
        report = diagnose(snapshot, time, described, threshold, cluster)
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(report)))
    elif isinstance(report, Diagnosis) and sys.stdout.isatty():
        from .picture import draw  # It loads Rich.

        draw(report, show_all=show_all)
        typer.echo(text.render(report, show_all, with_pools=show_all))
    else:
        typer.echo(text.render(report, show_all))
    if report.findings:
        raise typer.Exit(FINDINGS)
