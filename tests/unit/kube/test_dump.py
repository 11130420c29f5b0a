import json

import pytest
import yaml

from components.common.errors import InputError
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


LOG = (
    "==== START logs for container c of pod default/p ====\n"
    '}\n{"kind": "Node"}\n\tno newline==== END logs for container c of pod default/p ====\n'
)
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
    "a YAML array": [yaml.safe_dump([NODE, POD])],
    "YAML with an alias": [yaml.safe_dump({"kind": "List", "items": [NODE, POD, POD]})],
    "a whole list with no kind": [json.dumps({"items": [NODE, POD]})],
    "cluster-info dump": [f"{raw_list(NODE)}\n{LOG}{raw_list(POD)}\n{LOG}"],
    "cluster-info dump with CRLF": [f"{raw_list(NODE)}\n{LOG}{raw_list(POD)}\n{LOG}".replace("\n", "\r\n")],
    "cluster-info dump as YAML": [f"{as_yaml(NODE)}{LOG}---\n{as_yaml(POD)}{LOG}"],
    "with other kinds": [dump(thing("Service", "s", spec={"selector": 3}), NODE, POD), dump()],
}


@pytest.mark.parametrize("texts", FORMS.values(), ids=FORMS)
def test_every_form_reads_the_same(texts):
    found, clean = read(*texts), read(WHOLE)
    assert (found.nodes, found.pods) == (clean.nodes, clean.pods)
    assert len(found.pods) == 1


NOT_A_DUMP = "f is not a dump, which is only the JSON or YAML .* --pools, .* --kubeconfig"
BAD = {
    "empty": (" \n", "f is empty"),
    "describe": ("Name:               gke-a\nRoles:              <none>\n", NOT_A_DUMP),
    "a table": ("NAMESPACE   NAME   READY\nx   y   1/1\n", NOT_A_DUMP),
    "a warning first": ("Warning: v1 is deprecated\n" + WHOLE, NOT_A_DUMP),
    "cut-off JSON": (WHOLE[:400], "is cut off"),
    "JSON cut after a brace": (WHOLE[: WHOLE.rindex("}", 0, -30) + 1], "is cut off"),
    "cut-off YAML": (as_yaml(NODE, POD).partition("  status:")[0], "is cut off"),
    "broken JSON": (WHOLE.replace(":", "=", 1), "is not valid JSON"),
    "JSON with a prompt after it": (WHOLE + "user@host:~$", "is not valid JSON"),
    "broken YAML": ("kind: 1\n\tb: 2\n", "not valid YAML at line 2"),
    "an impossible date": ("kind: 2026-13-45\n", "not valid YAML"),
    "prose": ("hello", NOT_A_DUMP),
    "other JSON": ('[{"name": "pool"}]', NOT_A_DUMP),
    "a list of numbers": ("[3]", NOT_A_DUMP),
    "a wrong type": (dump(NODE, pod("p", priority="high")), r"malformed Pod p: .*\$.spec.priority"),
    "no nodes": (dump(POD), "no nodes in f"),
    "deep JSON": ('{"a":' * 100_000, "nested too deeply"),
    "deep YAML": ("kind: " + "[" * 500_000, "nested too deeply|nesting depth"),
    "YAML of 300 levels": ("kind: " + "[" * 300 + "]" * 300, "nested too deeply"),
    "aliases that multiply": (
        "kind: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(60)),
        "aliases expand to over 100,000",
    ),
    "merges that multiply": (
        "kind: &l0 {a: b}\n" + "".join(f"l{n + 1}: &l{n + 1} {{<<: [*l{n}, *l{n}]}}\n" for n in range(60)),
        "aliases expand to over 100,000",
    ),
    "an alias that holds itself": ("kind: &a [*a]\n", "an alias holds itself"),
    "an undefined alias": ("kind: *a\n", "undefined alias"),
    "depth that aliases add up": (
        "kind: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} {'[' * 60}*l{n}{']' * 60}\n" for n in range(20)),
        "line 3: nested too deeply",
    ),
    "a bad tag": ("kind: 1\nb: !!bool x\n", "YAML tag .*bool at line 2"),
    "a tag of Python's": ("kind: !!python/object:os.system []\n", "YAML tag"),
    "an impossible character": ('kind: "\\UFFFFFFFF"\n', "not valid YAML"),
    "a list as a key": ("kind: 1\n[a]: b\n", "not valid YAML"),
    "the year 9999": (dump(NODE, pod("p", created="9999-12-31T23:59:59Z")), "Pod p: the timestamp 9999-12-31"),
    "describe with tabs": ("Name:\t\tgke-a\n", NOT_A_DUMP),
    "events as a table": ("LAST SEEN   TYPE   REASON\n", NOT_A_DUMP),
    "names": ("node/gke-a\nnode/gke-b\n", NOT_A_DUMP),
    "cluster-info without dump": ("Kubernetes control plane is running at https://x\n", NOT_A_DUMP),
    "cluster-info's last word": ("Cluster info dumped to out\n", NOT_A_DUMP),
    "a log cut short": (WHOLE + "==== START logs for container c of pod a/b ====\nhi", "cut off in a container's log"),
    "a prompt first": ("$ kubectl get nodes -o json\n" + WHOLE, NOT_A_DUMP),
    "a fence": (f"```json\n{WHOLE}```", NOT_A_DUMP),
    "HTML": ("<!DOCTYPE html>\n<title>Sign in</title>", NOT_A_DUMP),
    "a tar archive": ("bundle/".ljust(257, "\0") + "ustar\0", NOT_A_DUMP),
    "a zip archive": ("PK\x03\x04", NOT_A_DUMP),
    "gcloud's pools": ('[{"name": "a", "config": {"machineType": "e2-medium"}}]', NOT_A_DUMP),
    "a stack file": ("config:\n  gke-zero:location: us-central1\n", NOT_A_DUMP),
    "a kubeconfig": ("kind: Config\ncurrent-context: a\n", NOT_A_DUMP),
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


def test_a_list_with_no_kind_takes_it_from_the_files_name_or_is_skipped():
    def bare(item):
        return json.dumps({"items": json.loads(raw_list(item))["items"]})

    files = {"nodes.json": bare(NODE), "pods/default.json": bare(POD), "widgets.json": bare(thing("Widget", "w"))}
    found = dumps.snapshot_from_dumps(files.items())
    assert (found.nodes, found.pods, found.skipped) == (read(WHOLE).nodes, read(WHOLE).pods, ["widgets.json"])


def test_an_empty_list_of_one_kind_shows_that_it_was_read():
    assert read(WHOLE, '{"kind": "ReplicaSetList", "items": null}').has_read(ReplicaSet)


DNS, NO_PODS = pod("kube-system/dns", "a"), '{"kind": "PodList", "items": []}'
NAMESPACES = dump(*(thing("Namespace", name) for name in "abcde"))
PARTS = {
    "all namespaces": ([dump(POD, DNS)], None),
    "the current namespace": ([dump(POD)], "Every pod is in default."),
    "kube-system": ([dump(DNS)], "Every pod is in kube-system."),
    "two of a team's": ([dump(POD, pod("shop/p", "a"))], "No pod is in kube-system."),
    "cluster-info's two": ([raw_list(DNS), raw_list(POD)], "It lists the pods of only 2 namespaces."),
    "cluster-info's all": ([raw_list(DNS), raw_list(POD), NO_PODS, NO_PODS], None),
    "a bundle of some": (
        [raw_list(DNS), raw_list(POD), NO_PODS, NO_PODS, NAMESPACES],
        "It lists the pods of only 4 namespaces.",
    ),
}


@pytest.mark.parametrize(("texts", "sign"), PARTS.values(), ids=PARTS)
def test_a_dump_of_some_namespaces_is_known_as_one(texts, sign):
    assert read(dump(NODE), *texts).partial == sign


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


@pytest.mark.parametrize("status", [{}, {"conditions": {"Ready": {}}}], ids=["decodes", "does not decode"])
def test_another_api_groups_kind_of_the_same_name_is_skipped(status):
    foreign = {"apiVersion": "longhorn.io/v1beta2", "kind": "Node", "metadata": {"name": "x"}, "status": status}
    listed = json.dumps({"apiVersion": "longhorn.io/v1beta2", "kind": "NodeList", "items": [foreign]})
    assert len(read(dump(NODE, foreign), listed).nodes) == 1
