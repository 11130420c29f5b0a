import json

import pytest
import yaml

from components.errors import InputError
from components.kube import dump as dumps
from components.kube.objects import DaemonSet, Deployment, Namespace, ReplicaSet, StatefulSet
from tests.unit.cluster_builders import ago, dump, node, pod, snapshot, thing

NODE, POD = node("a"), pod("p", "a", labels={"sign": "="})
WHOLE = dump(NODE, POD)


def as_yaml(*items):
    return yaml.safe_dump(json.loads(dump(*items))).replace("'='", "=")


def read(*texts):
    return dumps.snapshot_from_dumps(("f", text) for text in texts)


def raw_list(item):
    bare = {key: value for key, value in item.items() if key != "kind"}
    return json.dumps({"kind": f"{item['kind']}List", "items": [bare]})


FORMS = {
    "YAML": [as_yaml(NODE, POD)],
    "YAML with CRLF": [as_yaml(NODE, POD).replace("\n", "\r\n")],
    "YAML documents": [yaml.safe_dump_all([NODE, None, POD])],
    "YAML joined with >>": [as_yaml(NODE) + "\ufeff" + as_yaml(POD)],
    "YAML with unquoted times": [as_yaml(NODE, POD).replace(f"'{ago(minutes=20)}'", ago(minutes=20))],
    "two files": [dump(NODE), as_yaml(POD)],
    "the same file twice": [WHOLE, WHOLE],
    "JSON joined with >>": [dump(NODE) + "\ufeff" + dump(POD)],
    "JSON lines": [f"{json.dumps(NODE)}\r\n{json.dumps(POD)}\r\n"],
    "an array": [json.dumps([NODE, POD])],
    "the API's own lists": [raw_list(NODE), raw_list(POD), raw_list(thing("Service", "s"))],
    "with other kinds": [dump(thing("Service", "s", spec={"selector": 3}), NODE, POD), dump()],
}


@pytest.mark.parametrize("texts", FORMS.values(), ids=FORMS)
def test_every_form_reads_the_same(texts):
    found, clean = read(*texts), read(WHOLE)
    assert (found.nodes, found.pods) == (clean.nodes, clean.pods)
    assert len(found.pods) == 1


BAD = {
    "empty": (" \n", "f is empty"),
    "describe": ("Name:               gke-a\nRoles:              <none>\n", "kubectl describe"),
    "a table": ("NAMESPACE   NAME   READY\nx   y   1/1\n", "kubectl's table"),
    "a warning first": ("Warning: v1 is deprecated\n" + WHOLE, "leave out `2>&1`"),
    "cut-off JSON": (WHOLE[:400], "is cut off"),
    "JSON cut after a brace": (WHOLE[: WHOLE.rindex("}", 0, -30) + 1], "is cut off"),
    "cut-off YAML": (as_yaml(NODE, POD).partition("  status:")[0], "is cut off"),
    "broken JSON": (WHOLE.replace(":", "=", 1), "is not valid JSON"),
    "JSON with a prompt after it": (WHOLE + "user@host:~$", "is not valid JSON"),
    "broken YAML": ("a: 1\n\tb: 2\n", "not valid YAML at line 2"),
    "an impossible date": ("a: 2026-13-45\n", "not valid YAML"),
    "prose": ("hello", "is not a list of Kubernetes objects"),
    "other JSON": ('[{"name": "pool"}]', "not a Kubernetes object"),
    "a list of numbers": ("[3]", "not a Kubernetes object"),
    "a wrong type": (dump(NODE, pod("p", priority="high")), r"malformed Pod p: .*\$.spec.priority"),
    "no nodes": (dump(POD), "no nodes in f"),
    "deep JSON": ('{"a":' * 100_000, "nested too deeply"),
    "deep YAML": ("a: " + "[" * 5000, "not valid YAML"),
}


@pytest.mark.parametrize(("text", "cause"), BAD.values(), ids=BAD)
def test_bad_input_names_its_cause_and_the_command(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(text)
    assert dumps.DUMP_COMMAND in str(caught.value)


def test_yaml_has_a_size_limit(monkeypatch):
    monkeypatch.setattr(dumps, "MAX_YAML_MIB", 0)
    with pytest.raises(InputError, match="the limit for YAML"):
        read(as_yaml(NODE))


def test_yaml_aliases_are_not_multiplied_out():
    laughs = "".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(60))
    assert len(read(f"l0: &l0 x\n{laughs}{as_yaml(NODE)}").nodes) == 1


EVERY_CLUSTER = [thing(kind.__name__, "x") for kind in (Deployment, ReplicaSet, DaemonSet, Namespace)]


@pytest.mark.parametrize(
    ("others", "keys", "is_presumed_empty"),
    [
        (EVERY_CLUSTER, ["db"], True),
        (EVERY_CLUSTER[1:], ["db"], False),
        (EVERY_CLUSTER, ["db", "shop/db"], False),
        (EVERY_CLUSTER, ["gke-managed-cim/db"], False),
    ],
    ids=["one owner in a whole dump", "a partial dump", "several owners", "one of GKE's"],
)
def test_a_kind_absent_from_a_dump_is_unknown_unless_evidently_empty(others, keys, is_presumed_empty):
    found = snapshot(NODE, *others, *(pod(key, "a", owner="StatefulSet/db") for key in keys))
    assert found.has_read(StatefulSet) == is_presumed_empty
