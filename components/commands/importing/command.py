"""`gke-zero import`: a stack file that takes over a cluster's pools, or all of it."""

import sys
from typing import Annotated

import typer

from ...common.reading import name_of, read_text
from ...common.text import plain
from ..stack_files import for_this_project


def take_over(
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="gcloud's JSON or YAML. Standard input if left out, or -.")
    ] = "-",
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="Which cluster, of a list.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Take over the cluster's own settings too.")] = False,
) -> None:
    """Print a stack file that takes over a cluster's pools as they are, or the whole cluster.

    \b
    Example:
      gcloud container clusters describe prod --location us-central1 --format json \\
        | gke-zero import > Pulumi.prod.yaml
    """
    from ..gcloud_output import gcloud_entries
    from .stack_file import DESCRIBE_COMMAND, choose_cluster, import_cluster

    source, advice = name_of(file), f"Write it with: {DESCRIBE_COMMAND}"
    entries = gcloud_entries(source, read_text(file, advice), advice)
    imported = import_cluster(choose_cluster(entries, cluster, source), source, whole=whole)
    print(for_this_project(str(imported)), end="")
    if not sys.stdout.isatty():  # The file's comments are out of sight.
        print("\n".join(map(plain, imported.notes)), file=sys.stderr)
