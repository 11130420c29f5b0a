"""Outputs and resource options that previews can work with, and failures without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pulumi

from ..common.errors import GkeZeroError
from ..common.text import plain
from .internals import holds_a_failure, holds_unknowns, sources_of, value_of

# GKE queues operations on a cluster, and upgrades a pool one node at a time.
LONG_TIMEOUTS = pulumi.CustomTimeouts(create="2h", update="12h", delete="3h")


@contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except GkeZeroError as error:
        raise pulumi.RunError(str(error)) from None


def known_or_none(value: Any) -> pulumi.Output[Any]:
    """The value, or None where it is unknown.

    Callbacks on the result also run in a preview, so that what they declare is in it.
    """
    return pulumi.Output.from_input(value).apply(
        lambda known: None if holds_unknowns(known) else known, run_with_unknowns=True
    )


def after(step: pulumi.Output[Any]) -> pulumi.Output[list[pulumi.Resource]]:
    """A depends_on that waits for this step of the program, and never starts the resource if it fails."""
    return _without_dependencies(step).apply(lambda _: [])


def once_registered(component: pulumi.Resource) -> pulumi.Output[str]:
    """Its URN, which arrives once all that it depends on is up, and which a preview always knows.

    `component.urn` itself would make a child depend on its own parent, which is a cycle.
    """
    return _without_dependencies(component.urn)


def once_all_registered(resources: pulumi.Output[list[pulumi.Resource]]) -> pulumi.Output[Any]:
    """A step that comes once the engine has dealt with each of them."""
    urns: pulumi.Output[Any] = resources.apply(lambda each: [resource.urn for resource in each])
    return urns.apply(pulumi.Output.from_input)


def once_made(*values: Any) -> pulumi.Output[list[Any]]:
    """The values, unknown while a resource that they come from is yet to be made, even if its name is known."""
    together = pulumi.Output.all(*values)

    async def source_ids() -> list[pulumi.Output[str]]:
        return [source.id for source in await sources_of(together) if isinstance(source, pulumi.CustomResource)]

    return pulumi.Output.all(together, source_ids()).apply(lambda both: list(both[0]))


def _without_dependencies(output: pulumi.Output[Any]) -> pulumi.Output[Any]:
    """The value, without the resources that it came from."""
    value: Any = value_of(output)
    return pulumi.Output.from_input(value)


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output.from_input(pulumi.UNKNOWN)


def all_known_or_none(*values: Any) -> pulumi.Output[list[Any]]:
    return pulumi.Output.all(*map(known_or_none, values))


def refuse_import(component: str, options: pulumi.ResourceOptions | None) -> None:
    """Raises if `import_` is set: Pulumi would ignore it, and make a second pool beside the one meant."""
    if options and options.import_:
        raise pulumi.RunError(
            f"{plain(component)}: import_ does not reach a component's children. To take over a pool that you have, "
            "give it `adopt`, with its name in GKE. To add to a cluster that you have, use `existing`. "
            "`gke-zero import` writes both."
        )


def stop_after_a_failure(component: pulumi.Resource, last: pulumi.CustomResource) -> None:
    """Ends the program if a resource of the component failed. `last` depends on all the others.

    Otherwise `--continue-on-error` would delete what skipped resources still depend on.
    """

    async def check(id_: str | None) -> None:
        if not id_ and await holds_a_failure(component):  # `--target` may skip the last one too.
            raise pulumi.RunError("A step failed, so nothing is deleted. Fix it, and run `pulumi up` again.")

    if not pulumi.runtime.is_dry_run():
        _: pulumi.Output[None] = known_or_none(last.id).apply(check)
