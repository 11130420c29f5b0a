"""Resource options that our components cannot honour."""

import pulumi

from ..text import plain


def refuse_import(component: str, options: pulumi.ResourceOptions | None) -> None:
    """Raises if `import_` is set: Pulumi would ignore it, and make a second pool beside the one meant."""
    if options and options.import_:
        raise pulumi.RunError(
            f"{plain(component)}: import_ does not reach a component's children. To take over a pool that you have, "
            "give it `adopt`, with its name in GKE. To add to a cluster that you have, use `existing`. "
            "`gke-zero import` writes both."
        )
