"""Wraps undocumented parts of Pulumi's SDK. tests/unit/test_python_api.py fails if one of them moves."""

from collections.abc import Awaitable, Mapping
from types import SimpleNamespace
from typing import Any, cast

import pulumi
from pulumi.output import contains_unknowns
from pulumi.runtime import config, settings
from pulumi.runtime.mocks import MockMonitor


def holds_unknowns(value: Any) -> bool:
    return contains_unknowns(value)


async def value_of(output: pulumi.Output[Any]) -> Any:
    """The Output's value, or None while a preview does not know it."""
    return await output.future()


async def sources_of(value: Any) -> set[pulumi.Resource]:
    """The resources that an Input comes from."""
    return await pulumi.Output.from_input(value).resources()


async def holds_a_failure(resource: pulumi.Resource) -> bool:
    """In an update, whether it or a resource under it failed. The SDK then knows none of that one's fields."""
    if isinstance(resource, pulumi.CustomResource):
        fields = (value for name, value in vars(resource).items() if name not in ("urn", "id"))
        return all([await value_of(field) is None for field in fields if isinstance(field, pulumi.Output)])
    return any([await holds_a_failure(child) for child in list(resource._childResources)])


def resource_with_urn(urn: Awaitable[str]) -> pulumi.Resource:
    """A stand-in for a resource, good only for deleted_with, which takes an empty URN for none."""
    return cast("pulumi.Resource", SimpleNamespace(urn=pulumi.Output.from_input(urn)))


def running_program() -> Any:
    """An object that is another one for each program that this process runs."""
    return pulumi.runtime.get_root_resource()


def is_under_mocks() -> bool:
    return isinstance(settings.get_monitor(), MockMonitor)


def stack_config() -> dict[str, tuple[Any, bool]]:
    """Each key's value, and whether it is secret. pulumi.Config cannot list them."""
    keys = {**config.get_config_env(), **config.CONFIG.get()}
    return {key: (config.get_config(key), config.is_config_secret(key)) for key in keys}


def invoke(token: str, arguments: Mapping[str, Any], options: pulumi.InvokeOptions) -> Mapping[str, Any]:
    answer: Mapping[str, Any] = pulumi.runtime.invoke(token, arguments, options).value
    return answer
