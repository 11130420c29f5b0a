"""Reads what `kubectl get` or `kubectl cluster-info dump` wrote, as JSON or YAML."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, reduce
from operator import or_
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from ..common.errors import InputError
from ..common.text import counted, plain
from ..gke.system_workloads import SYSTEM_NAMESPACE, SYSTEM_NAMESPACES
from .objects import DaemonSet, Deployment, Job, Namespace, Object, Pod, ReplicaSet, StatefulSet
from .snapshot import ALL_KINDS, Snapshot

DUMP_COMMAND = "kubectl get nodes,pods,deploy,rs,sts,ds,jobs,rc,pdb,pv,pvc,sc,ns,events -A -o json"
DUMP_ADVICE = f"Write the dump with:\n  {DUMP_COMMAND} > cluster.json"
MAX_YAML_MIB = 64

_NOT_A_DUMP = (
    "is not a dump, which is only the JSON or YAML that `kubectl get` prints: no table, `describe`, messages or "
    "archive. Pools and stack files go after --pools, and a kubeconfig after --kubeconfig"
)
_STARTS_AS_JSON = re.compile(r"\s*[{\[]")
_KUBERNETES_KEY = re.compile(r"(?m)^[- ]*(apiVersion|kind|metadata|items):")
_STARTS_AS_ARRAY = re.compile(r"\s*\[")
# Between documents joined with `cat` or `>>`. Inside one document, a comma would stand here.
_JSON_SEAM = re.compile(r"(?<=\})[ \t\r]*\n[\s\ufeff]*(?=\{)")
_LOG_START = re.compile(r"(?m)^==== START (logs for .*) ====\r?$")
_PLURALS = {f"{name.lower()}{'es' if name.endswith('s') else 's'}": kind for name, kind in ALL_KINDS.items()} | {
    short: ALL_KINDS[name] for short, name in (("pvs", "PersistentVolume"), ("pvcs", "PersistentVolumeClaim"))
}

_OWN_GROUPS = ("storage.k8s.io", "events.k8s.io", "cloud.google.com", "autoscaling.x-k8s.io")
_BUILT_IN_NAMESPACES = 4  # default, kube-system, kube-public and kube-node-lease.
_GKE_ALONE = set(SYSTEM_NAMESPACES) - {SYSTEM_NAMESPACE}
_IN_EVERY_CLUSTER: tuple[type[Object], ...] = (Deployment, ReplicaSet, DaemonSet, Namespace)
_ANY_OBJECT: Any = reduce(or_, ALL_KINDS.values())

_Item = TypeVar("_Item")
_Convert = Callable[[Any, Any], Any]
"""Turns a piece of a document, JSON text or parsed YAML, into the given type."""


class _NotADumpError(Exception):
    """The text is something else altogether, as opposed to a damaged dump."""


class _Document(msgspec.Struct, Generic[_Item], rename="camel"):
    kind: str = ""
    api_version: Any = ""
    items: list[_Item] | msgspec.UnsetType | None = msgspec.UNSET


class _Name(msgspec.Struct):
    name: Any = ""


class _Heading(msgspec.Struct, rename="camel"):
    kind: str = ""
    api_version: Any = ""
    metadata: _Name = msgspec.field(default_factory=_Name)


class _Batch(NamedTuple):
    """The objects of one document."""

    objects: list[Object]
    is_list: bool
    kind: type[Object] | None = None
    """For a list of one kind, that kind. Such a list shows that the kind was read even when it is empty."""
    is_skipped: bool = False


class Dump(NamedTuple):
    name: str
    text: str
    is_required: bool = True
    """If not, it merely lies in a folder that was given, and may be something else altogether."""


def snapshot_from_dumps(dumps: Iterable[Dump | tuple[str, str]]) -> Snapshot:
    """Joins (name, text) pairs into one snapshot. Kinds that nothing here reads are skipped."""
    batches: list[_Batch] = []
    names, skipped = [], []
    for dump in (Dump(*each) for each in dumps):
        names.append(plain(dump.name))
        found = _read(dump)
        batches += found
        if dump.is_required and any(batch.is_skipped for batch in found):
            skipped.append(dump.name)
    objects = (item for batch in batches for item in batch.objects if not _is_foreign(item.api_version))
    snapshot = Snapshot(objects, (batch.kind for batch in batches if batch.kind))
    if not snapshot.nodes and (not snapshot.pods or any(pod.spec.node_name for pod in snapshot.pods)):
        shown = ", ".join(names) if len(names) < 4 else f"{names[0]} or {counted(len(names) - 1, 'other file')}"
        raise InputError(f"There are no nodes in {shown}. {DUMP_ADVICE}")
    snapshot.presume_empty(_evidently_empty(snapshot))
    snapshot.partial, snapshot.skipped = _why_partial(snapshot, batches), skipped
    return snapshot


def kind_named_by(path: str) -> type[Object] | None:
    """The kind that a file's name or folder stands for, as in `nodes.json` or `pods/default.json`."""
    file = PurePath(path)
    if _is_foreign(file.parent.name.partition(".")[2]):  # Such as nodes.longhorn.io.
        return None
    names = (name.partition(".")[0].replace("-", "").lower() for name in (file.parent.name, file.name))
    return next((_PLURALS[name] for name in names if name in _PLURALS), None)


@cache
def _is_foreign(api_version: str) -> bool:
    """Whether it is of an API group whose kinds only share their names with those that are read here."""
    group = api_version.partition("/")[0]
    return "." in group and group not in _OWN_GROUPS


def _read(dump: Dump) -> list[_Batch]:
    name = plain(dump.name)
    try:
        return _batches(dump.text, kind_named_by(dump.name))
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to be a dump. {DUMP_ADVICE}") from None
    except _NotADumpError:
        if not dump.is_required:
            return []
        problem = _NOT_A_DUMP if dump.text.strip() else "is empty, so kubectl may have failed"
        raise InputError(f"{name} {problem}. {DUMP_ADVICE}") from None
    except InputError as error:
        raise InputError(f"{name} {error}. {DUMP_ADVICE}") from None


def _why_partial(snapshot: Snapshot, batches: Iterable[_Batch]) -> str | None:
    """The sign that kubectl was not asked for all namespaces, if there is one."""
    namespaces = {pod.metadata.namespace for pod in snapshot.pods}
    if len(namespaces) == 1:
        return f"Every pod is in {min(namespaces)}."
    if namespaces and SYSTEM_NAMESPACE not in namespaces:
        return f"No pod is in {SYSTEM_NAMESPACE}."
    # `cluster-info dump` and support bundles write a list for each namespace that they cover.
    lists = 0
    for batch in (batch for batch in batches if batch.is_list):
        listed = {item.metadata.namespace for item in batch.objects if isinstance(item, Pod)}
        if len(listed) > 1:
            return None
        lists += bool(listed) or batch.kind is Pod
    if namespaces and 0 < lists < max(_BUILT_IN_NAMESPACES, len(snapshot.all(Namespace))):
        return f"It lists the pods of only {counted(lists, 'namespace')}."
    return None


def _evidently_empty(snapshot: Snapshot) -> list[type[Object]]:
    """The kinds that seem to have no objects. A dump does not say whether a kind was left out or has no objects.

    Many clusters have no StatefulSet or no Job. If the dump is otherwise whole and pods name just one, that one was
    deleted. Several do not vanish at once, and GKE restores its own.
    """
    if not all(snapshot.has_read(kind) for kind in _IN_EVERY_CLUSTER):
        return []
    empty: list[type[Object]] = []
    for kind in (StatefulSet, Job):
        if not snapshot.has_read(kind):
            owners = {
                (pod.metadata.namespace, owner.name)
                for pod in snapshot.pods
                if (owner := pod.controller) and owner.kind == kind.__name__ and owner.is_built_in
            }
            if len(owners) == 1 and owners.pop()[0] not in _GKE_ALONE:
                empty.append(kind)
    return empty


def _batches(text: str, named: type[Object] | None) -> list[_Batch]:
    """The objects of each document in the text. `named` is the kind that the file's name suggests."""
    if _STARTS_AS_JSON.match(text):
        return _json_batches(text, named)
    if not _KUBERNETES_KEY.search(text, 0, 100_000):
        raise _NotADumpError
    text = _without_logs(text)
    if len(text) > MAX_YAML_MIB * 2**20:
        raise InputError(f"is over {MAX_YAML_MIB} MiB, the limit for YAML. JSON reads far faster")
    from ..common.yaml_reader import yaml_documents  # PyYAML is slow to import.

    return [
        _unpack({"items": each} if isinstance(each, list) else each, msgspec.convert, Any, named, _is_cut_off(each))
        for each in yaml_documents(text)
    ]


def _without_logs(text: str) -> str:
    """The output of `kubectl cluster-info dump` without the containers' logs between its lists."""
    parts, position = [], 0
    while found := _LOG_START.search(text, position):
        parts.append(text[position : found.start()])
        closing = f"==== END {found[1]} ===="
        position = text.find(closing, found.end())
        if position < 0:
            raise InputError("is cut off in a container's log")
        position += len(closing)
    return "".join([*parts, text[position:]])


def _is_cut_off(document: Any) -> bool:
    """Whether a YAML list lacks its end. It has no closing bracket, but kubectl writes `kind` after the items."""
    return isinstance(document, dict) and "items" in document and not {"kind", "metadata"} & document.keys()


def _json_batches(text: str, named: type[Object] | None) -> list[_Batch]:
    if _STARTS_AS_ARRAY.match(text):  # As `jq .items` prints.
        text = f'{{"items":{text}}}'
    with suppress(msgspec.DecodeError):
        return [_unpack(text, _decode, msgspec.Raw, named)]
    try:  # It may be several documents.
        return [_unpack(part, _decode, msgspec.Raw, named) for part in _JSON_SEAM.split(_without_logs(text))]
    except msgspec.DecodeError as error:
        raise InputError(f"is cut off or is not valid JSON: {plain(error)}") from None


@cache
def _decoder(into: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(into)


def _decode(source: Any, into: Any) -> Any:
    return _decoder(into).decode(source)


def _unpack(source: Any, convert: _Convert, raw: Any, named: type[Object] | None, is_cut_off: bool = False) -> _Batch:
    """One document's objects. `raw` is the type that holds an item which is yet to be converted."""
    if is_cut_off:
        raise InputError("is cut off: its closing `kind: List` is missing")
    try:  # One pass does for the usual dump, whose every item is of a kind that is read.
        whole = convert(source, _Document[_ANY_OBJECT])
        if whole.kind == "List":
            return _Batch(whole.items or [], True)
    except msgspec.ValidationError:
        pass
    try:
        document = convert(source, _Document[raw])
    except msgspec.ValidationError:
        raise _NotADumpError from None
    if document.kind == "Config":
        raise _NotADumpError
    if not document.kind.endswith("List") and (document.kind or document.items is msgspec.UNSET):
        return _Batch(list(_objects([source], convert, None)), False)
    items = document.items or []
    # The API's own lists state the kind once for all their items. Some tools drop even that.
    if listed := document.kind.removesuffix("List"):
        kind = None if _is_foreign(str(document.api_version)) else ALL_KINDS.get(listed)
        return _Batch(list(_objects(items, convert, kind)) if kind else [], True, kind)
    if document.kind or (items and ((first := _heading(items[0], convert)).kind or not first.metadata.name)):
        return _Batch(list(_objects(items, convert, None)), True)
    return _Batch(list(_objects(items, convert, named)) if named else [], True, named, bool(items) and not named)


def _objects(items: Iterable[Any], convert: _Convert, listed: type[Object] | None) -> Iterator[Object]:
    for item in items:
        try:
            yield convert(item, listed or _ANY_OBJECT)
        except msgspec.ValidationError as error:
            heading = _heading(item, convert)
            kind = listed.__name__ if listed else heading.kind
            if not kind:
                raise _NotADumpError from None
            if kind in ALL_KINDS and not _is_foreign(str(heading.api_version)):
                name = plain(heading.metadata.name)
                raise InputError(f"has a malformed {kind} {name}: {plain(error)}") from None


def _heading(item: Any, convert: _Convert) -> _Heading:
    try:
        heading: _Heading = convert(item, _Heading)
    except msgspec.ValidationError:
        return _Heading()
    return heading
