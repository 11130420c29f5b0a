"""Read what `kubectl get -o json` or `-o yaml` wrote."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from operator import or_
from typing import Any, Generic, TypeVar

import msgspec

from ..errors import InputError
from ..gke.system_workloads import SYSTEM_NAMESPACE, SYSTEM_NAMESPACES
from ..text import plain
from .objects import DaemonSet, Deployment, Job, Namespace, Object, ReplicaSet, StatefulSet
from .snapshot import KINDS, Snapshot

DUMP_COMMAND = "kubectl get nodes,pods,deploy,rs,sts,ds,jobs,rc,pdb,pv,pvc,ns -A -o json"
MAX_YAML_MIB = 64

_ADVICE = f"Write the dump with:\n  {DUMP_COMMAND} > cluster.json"
_STARTS_AS_JSON = re.compile(r"\s*[{\[]")
_STARTS_AS_ARRAY = re.compile(r"\s*\[")
_REFUSED = {
    "is empty, so kubectl may have failed": re.compile(r"\s*\Z"),
    "is the output of `kubectl describe`, which leaves out too much": re.compile(r"\s*Name: {2,}"),
    "is kubectl's table, which leaves out too much": re.compile(r"\s*(NAMESPACE +)?NAME {2,}"),
    "starts with a message from kubectl, so leave out `2>&1`": re.compile(
        r"\s*([Ee]rror|Warning|WARNING|Unable to|The connection|[EWI]\d{4} )"
    ),
}
# Between documents joined with `cat` or `>>`. Inside one document, a comma would stand here.
_JSON_SEAM = re.compile(r"(?<=\})[ \t\r]*\n[\s\ufeff]*(?=\{)")

_GKE_ALONE = set(SYSTEM_NAMESPACES) - {SYSTEM_NAMESPACE}
_IN_EVERY_CLUSTER: tuple[type[Object], ...] = (Deployment, ReplicaSet, DaemonSet, Namespace)
_ANY_OBJECT: Any = reduce(or_, KINDS.values())

_Item = TypeVar("_Item")
_Convert = Callable[[Any, Any], Any]
"""Turns a piece of a document, JSON text or parsed YAML, into the given type."""


class _Document(msgspec.Struct, Generic[_Item]):
    kind: str = ""
    items: list[_Item] | msgspec.UnsetType | None = msgspec.UNSET


class _Name(msgspec.Struct):
    name: Any = ""


class _Heading(msgspec.Struct):
    kind: str = ""
    metadata: _Name = msgspec.field(default_factory=_Name)


def snapshot_from_dumps(dumps: Iterable[tuple[str, str]]) -> Snapshot:
    """Join (name, text) pairs into one snapshot. Kinds that nothing here reads are skipped."""
    objects: list[Object] = []
    names = []
    for name, text in dumps:
        names.append(plain(name))
        try:
            objects += _objects(text)
        except RecursionError:
            raise InputError(f"{plain(name)} is nested too deeply to be a dump. {_ADVICE}") from None
        except InputError as error:
            raise InputError(f"{plain(name)} {error}. {_ADVICE}") from None
    snapshot = Snapshot(objects)
    if not snapshot.nodes and (not snapshot.pods or any(pod.spec.node_name for pod in snapshot.pods)):
        raise InputError(f"There are no nodes in {', '.join(names)}. {_ADVICE}")
    snapshot.presume_empty(_evidently_empty(snapshot))
    return snapshot


def _evidently_empty(snapshot: Snapshot) -> list[type[Object]]:
    """A dump does not say whether a kind was left out or has no objects.

    Many clusters have no StatefulSet or no Job. If the dump is otherwise whole and pods name just
    one, that one was deleted. Several do not vanish at once, and GKE restores its own.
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


def _objects(text: str) -> list[Object]:
    for problem, pattern in _REFUSED.items():
        if pattern.match(text):
            raise InputError(problem)
    if _STARTS_AS_JSON.match(text):
        return _json_objects(text)
    if len(text) > MAX_YAML_MIB * 2**20:
        raise InputError(f"is over {MAX_YAML_MIB} MiB, the limit for YAML. JSON reads far faster")
    from .yaml_documents import yaml_documents  # PyYAML is slow to import.

    return [found for each in yaml_documents(text) for found in _unpack(each, msgspec.convert, Any)]


def _json_objects(text: str) -> list[Object]:
    if _STARTS_AS_ARRAY.match(text):  # As `jq .items` prints.
        text = f'{{"kind":"List","items":{text}}}'
    try:
        try:
            return list(_unpack(text, _decode, msgspec.Raw))
        except msgspec.DecodeError as error:
            if "trailing characters" not in str(error):
                raise
        return [found for part in _JSON_SEAM.split(text) for found in _unpack(part, _decode, msgspec.Raw)]
    except msgspec.DecodeError as error:
        problem = "is cut off" if "truncated" in str(error) else f"is not valid JSON: {plain(error)}"
        raise InputError(problem) from None


@cache
def _decoder(into: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(into)


def _decode(source: Any, into: Any) -> Any:
    return _decoder(into).decode(source)


def _unpack(source: Any, convert: _Convert, item_type: Any) -> Iterator[Object]:
    try:
        document = convert(source, _Document[item_type])
    except msgspec.ValidationError:
        raise InputError("is not a list of Kubernetes objects") from None
    if document.items is not msgspec.UNSET and not document.kind:
        raise InputError("is cut off: its closing `kind: List` is missing")
    is_list = document.kind.endswith("List")
    # The API's own lists, from `kubectl get --raw`, state the kind once for all their items.
    listed = document.kind.removesuffix("List") if is_list else ""
    if listed and listed not in KINDS:
        return
    for item in document.items or () if is_list else [source]:
        try:
            yield convert(item, KINDS.get(listed, _ANY_OBJECT))
        except msgspec.ValidationError as error:
            heading = _heading(item, convert)
            kind = listed or heading.kind
            if not kind:
                raise InputError("holds something that is not a Kubernetes object") from None
            if kind in KINDS:
                name = plain(heading.metadata.name)
                raise InputError(f"has a malformed {kind} {name}: {plain(error)}") from None


def _heading(item: Any, convert: _Convert) -> _Heading:
    try:
        heading: _Heading = convert(item, _Heading)
    except msgspec.ValidationError:
        return _Heading()
    return heading
