"""The library as a Python user meets it, and the parts of Pulumi that it leans on."""

import inspect
import re

import pulumi
import pytest

import components
from components import ClusterSettings, PoolSettings, SettingsError, Taint
from components.infra import internals
from tests.mocks import ROOT, run


def test_the_typed_path_has_our_errors_and_no_traceback():
    with pytest.raises(SettingsError) as refused:
        PoolSettings(machine_typ="n2-standard-4", max_nodes=0)
    heading, *problems = str(refused.value).splitlines()
    assert re.fullmatch(r"PoolSettings at test_python_api.py:\d+ has 2 problems:", heading)
    assert sorted(problems) == [
        "  machine_typ: unknown setting. Did you mean machine_type?",
        "  max_nodes: 0 would never allow a node. Use 1 or more, or remove the pool.",
    ]
    assert isinstance(refused.value, pulumi.RunError) and isinstance(refused.value, ValueError)
    with pytest.raises(SettingsError, match=r"pools\.db\.spott: unknown setting"):
        ClusterSettings(location="us-central1", pools={"db": {"machine_type": "e2-medium", "max_nodes": 1, "spott": 1}})


def test_a_taint_may_be_given_as_an_object():
    assert PoolSettings(machine_type="e2-medium", max_nodes=1, taints=[Taint("a", "b")]).taints == [Taint("a", "b")]


@pytest.mark.parametrize("name", ["Cluster", "WorkloadPool", "SystemPool", "SystemWorkloads", "ComputeClass"])
def test_a_component_takes_a_model_or_its_dict_and_nothing_private(name):
    parameters = inspect.signature(getattr(components, name)).parameters
    assert list(parameters) == ["name", "args", "opts"]
    model, typed_dict, *_ = accepted = parameters["args"].annotation.__args__
    assert {each.__name__ for each in accepted} <= set(components.__all__)
    assert typed_dict.__annotations__.keys() == model.model_fields.keys()


def test_pulumis_internals_are_used_in_one_place():
    undocumented = re.compile(r"\.future\(\)|\.resources\(\)|pulumi\.runtime\.(?!is_dry_run)|from pulumi\.\w+ import")
    users = [path.name for path in (ROOT / "components").rglob("*.py") if undocumented.search(path.read_text())]
    assert users == ["internals.py"]


def test_they_are_where_we_left_them():
    seen = {}

    def program():
        empty, holder = (pulumi.ComponentResource("a:b:P", name) for name in ("empty", "holder"))
        pulumi.CustomResource("a:b:E", "with-no-field", {"field": None}, pulumi.ResourceOptions(parent=holder))
        resource = pulumi.CustomResource("a:b:C", "r", {})
        pulumi.runtime.set_all_config({"gke-zero:k": "v"}, ["gke-zero:k"])
        seen["config"], seen["program"] = internals.stack_config()["gke-zero:k"], internals.running_program()

        async def look():
            seen["sources"] = await internals.sources_of(resource.id) == {resource}
            seen["failed"] = [await internals.holds_a_failure(each) for each in (empty, holder)]
            return await internals.value_of(resource.urn)

        follower = pulumi.ResourceOptions(deleted_with=internals.resource_with_urn(look()))
        pulumi.CustomResource("a:b:D", "follower", {}, follower)
        assert internals.is_under_mocks()
        seen["answer"] = internals.invoke("a:b:getSubnetwork", {}, pulumi.InvokeOptions())["ipCidrRange"]

    assert run(program).of("a:b:D")[0].request.deletedWith.endswith("a:b:C::r")
    assert isinstance(seen.pop("program"), pulumi.Resource)
    assert seen == {"config": ("v", True), "sources": True, "failed": [False, True], "answer": "10.0.0.0/20"}
    assert internals.holds_unknowns({"a": [pulumi.UNKNOWN]}) and not internals.holds_unknowns({"a": []})
