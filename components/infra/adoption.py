"""Imports a pool or a cluster that the user has, behind a check that the import changes nothing."""

from typing import Any

import pulumi

from ..plan.pool_inputs import Takeover
from ..providers.adoption import Adoption
from ..settings.problems import SettingsError


def refusal_of(what: str, takeover: Takeover) -> str | None:
    return str(SettingsError(what, takeover.refusals)) if takeover.refusals else None


def adopting(name: str, id_: str, props: dict[str, Any], options: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Declares the Adoption, and gives the options that import the resource after it and never delete it.

    With `import_` set, the engine itself refuses any replacement, whichever field the provider blames.
    """
    adoption = Adoption(name, {"pool": id_, **props}, options)
    return pulumi.ResourceOptions(import_=id_, retain_on_delete=True, depends_on=[adoption])
