"""Reads what `pulumi preview --json` prints."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from ...common.errors import InputError
from ...common.reading import parse_json
from ...common.text import plain
from ...gke.labels import POOL_LABEL
from ...gke.provider_fields import Kind, provider_fields
from .values import cleaned, is_opaque, value_at, wrongly_typed

HOW_TO_MAKE_ONE = "Make one with: pulumi preview --json --show-sames > preview.json"

CLUSTER = "gcp:container/cluster:Cluster"
NODE_POOL = "gcp:container/nodePool:NodePool"
NAT = "gcp:compute/routerNat:RouterNat"
DYNAMIC = "pulumi-python:dynamic/gke-zero:"
PIN = f"{DYNAMIC}Pin"
WARM_HOURS = f"{DYNAMIC}WarmHours"
DELETION_LOCK = f"{DYNAMIC}DeletionLock"
STATED_PRICE = "gke-zero:index:StatedPrice"
STACK = "pulumi:pulumi:Stack"

# The engine's operations, each as what it does to the resource. None changes nothing of ours.
_ACTIONS = {
    "same": "same",
    "import": "same",
    "create": "create",
    "update": "update",
    "replace": "replace",
    "create-replacement": "replace",
    "import-replacement": "replace",
    "delete": "delete",
    "delete-replaced": "delete",
    **dict.fromkeys(("read", "read-replacement", "refresh", "discard", "discard-replaced")),
    **dict.fromkeys(("remove-pending-replace", "diff", "extend-parameterize")),
}
# google-native, and Google's Terraform provider under Pulumi's dynamic bridge.
_OF_ANOTHER_PROVIDER = re.compile(
    r"google-native:container/\w+:(?P<native>Cluster|NodePool)"
    r"|google(-beta)?:index/\w+:Container(?P<bridged>Cluster|NodePool)"
)
_URN = re.compile(r"urn:pulumi:(?P<stack>.*?)::.*?::(?P<types>.+?)::(?P<name>.*)", re.DOTALL)


def _check_urn(urn: str) -> str:
    if not _URN.fullmatch(urn):
        raise ValueError("not a Pulumi URN")
    return urn


def _check_operation(operation: str) -> str:
    if operation not in _ACTIONS:
        raise ValueError("an operation that this version of gke-zero does not know")
    return operation


_T = TypeVar("_T")
# Go prints an empty map or list as null.
_List = Annotated[list[_T], BeforeValidator(lambda value: [] if value is None else value)]
_Map = Annotated[dict[str, _T], BeforeValidator(lambda value: {} if value is None else value)]
_Properties = Annotated[_Map[Any], AfterValidator(lambda values: {k: cleaned(v) for k, v in values.items()})]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class State(_Model):
    parent: str = ""
    custom: bool = True
    protect: bool = False
    retain_on_delete: bool = False
    import_id: str = Field(default="", alias="importID")
    inputs: _Properties = {}
    outputs: _Properties = {}

    @property
    def is_kept(self) -> bool:
        """Whether Pulumi or Google's provider only forgets the resource when told to delete it."""
        return self.retain_on_delete or (self.outputs | self.inputs).get("deletionPolicy") == "ABANDON"


class FieldDiff(_Model):
    kind: str = ""


class Step(_Model):
    op: Annotated[str, AfterValidator(_check_operation)]
    urn: Annotated[str, AfterValidator(_check_urn)]
    old_state: State | None = None
    new_state: State | None = None
    diff_reasons: _List[str] = []
    replace_reasons: _List[str] = []
    detailed_diff: _Map[FieldDiff] = {}

    @property
    def action(self) -> str | None:
        """What it does: same, create, update, replace or delete."""
        return _ACTIONS[self.op]

    @property
    def name(self) -> str:
        return self._urn_part("name")

    @property
    def stack(self) -> str:
        return self._urn_part("stack")

    @cached_property
    def types(self) -> list[str]:
        """The types of its ancestors, and last its own."""
        return self._urn_part("types").split("$")

    @property
    def type(self) -> str:
        return self.types[-1]

    @property
    def is_ours(self) -> bool:
        """Whether it is one of gke-zero's components, or lies under one. A user's own resource can too."""
        return any(name.startswith("gke-zero:") for name in self.types)

    @property
    def is_in_our_cluster(self) -> bool:
        """Whether it lies under a Cluster component, and so comes from a stack file's settings."""
        return "gke-zero:index:Cluster" in self.types

    @property
    def kind(self) -> Kind:
        """For a GKE cluster or node pool, which of the two it is."""
        return "cluster" if self.type == CLUSTER else "pool"

    @property
    def other_providers_noun(self) -> str | None:
        """Cluster or Pool, for one that another provider than pulumi-gcp manages."""
        found = _OF_ANOTHER_PROVIDER.fullmatch(self.type)
        return (found["native"] or found["bridged"]).removeprefix("Node") if found else None

    @property
    def pool_name(self) -> str:
        """A pool's name in the stack file, or else in the program."""
        label = value_at(self.new.inputs, ("nodeConfig", "labels", POOL_LABEL))
        return label if isinstance(label, str) and label and not is_opaque(label) else self.name

    @property
    def parent_name(self) -> str:
        return self.new.parent.rpartition("::")[2]

    @property
    def old(self) -> State:
        return self.old_state or self.new_state or State()

    @property
    def new(self) -> State:
        return self.new_state or self.old

    def state(self, after: bool) -> State:
        return self.new if after else self.old

    def exists(self, after: bool) -> bool:
        """Whether the resource exists after the step, or before it."""
        return self.action != ("delete" if after else "create")

    def _urn_part(self, part: str) -> str:
        match = _URN.fullmatch(self.urn)
        return match[part] if match else ""


class Diagnostic(_Model):
    urn: str = ""
    message: str = ""
    severity: str = ""


class _Digest(_Model):
    config: _Map[Any] = {}
    steps: _List[Step] = []
    diagnostics: _List[Diagnostic] = []
    change_summary: _Map[int] = {}


@dataclass(frozen=True)
class Preview:
    steps: list[Step]
    """One for each resource that the stack manages and the preview shows. A changed import makes two."""
    config: dict[str, Any]
    errors: list[str]
    """Empty unless the preview failed."""
    warnings: list[str]
    messages: list[str]
    """All that our components log, warnings included."""
    shows_everything: bool
    """False where unchanged resources are left out, as without --show-sames."""
    imported: frozenset[str] = frozenset()
    """The URNs of what the stack takes over."""

    def of_type(self, resource_type: str) -> list[Step]:
        return self._by_type.get(resource_type, [])

    @cached_property
    def _by_type(self) -> dict[str, list[Step]]:
        by_type: dict[str, list[Step]] = {}
        for step in self.steps:
            by_type.setdefault(step.type, []).append(step)
        return by_type


def read_preview(text: str, source: str) -> Preview:
    """Reads the text of a preview. `source` names the file in messages."""
    digest = _digest(text, plain(source))
    steps = _with_imports_apart(_after_refresh(digest.steps))
    errors = [each.message for each in digest.diagnostics if each.severity == "error"]
    if not errors and not digest.change_summary:
        errors = ["Pulumi stopped before it had finished: the preview has no summary."]
    resources = _one_for_each_resource(steps)
    if not errors:
        _check_field_types(resources, source)
    sames = sum(step.op == "same" for step in steps)
    return Preview(
        steps=resources,
        config=digest.config,
        errors=errors,
        warnings=[
            each.message for each in digest.diagnostics if each.severity == "warning" and "gke-zero:index:" in each.urn
        ],
        messages=[each.message for each in digest.diagnostics if "gke-zero:index:" in each.urn],
        shows_everything=sames >= digest.change_summary.get("same", 0),
        imported=frozenset(step.urn for step in steps if step.op.startswith("import")),
    )


def _digest(text: str, source: str) -> _Digest:
    if not text.strip():
        raise InputError(
            f"{source} is empty, so the preview failed before it began. "
            f"Pulumi's standard error has the cause. {HOW_TO_MAKE_ONE}"
        )
    causes = "It may be cut short, lack --json, or have Pulumi's standard error mixed in."
    document = parse_json(text, source, f"{causes} {HOW_TO_MAKE_ONE}")
    known = ("steps", "diagnostics", "changeSummary", "config")
    if not isinstance(document, dict) or not any(key in document for key in known):
        raise InputError(f"{source} is JSON, but not a Pulumi preview. {HOW_TO_MAKE_ONE}")
    try:
        return _Digest.model_validate(document)
    except ValidationError as problem:
        first = problem.errors()[0]
        where = plain(".".join(map(str, first["loc"])))
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{source}: {where}: {reason}. {HOW_TO_MAKE_ONE}") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply. {HOW_TO_MAKE_ONE}") from None


def _check_field_types(steps: list[Step], source: str) -> None:
    """Refuses a cluster or a pool with a field that Google's provider would never have accepted."""
    for step in steps:
        for state in (step.old, step.new) if step.type in (CLUSTER, NODE_POOL) else ():
            if path := wrongly_typed(state.inputs, provider_fields(step.kind)):
                where = f"{step.name}: {'.'.join(map(str, path))}"
                raise InputError(f"{plain(source)}: {plain(where)} has the wrong type. {HOW_TO_MAKE_ONE}")


def _after_refresh(steps: list[Step]) -> list[Step]:
    """The steps without the drift that --refresh lists first, as updates and deletions that nobody will make."""
    start = next((at for at, step in enumerate(steps) if step.type == STACK and step.op != "refresh"), 0)
    refreshed_first = any(step.op == "refresh" for step in steps[:start])
    return steps[start:] if refreshed_first else steps


def _with_imports_apart(steps: list[Step]) -> list[Step]:
    """The engine calls a changed `import` a replacement. It deletes one resource, and imports another."""

    def imports_another(step: Step) -> bool:
        return step.op == "replace" and step.new.import_id not in ("", step.old.import_id)

    swapped = {step.urn for step in steps if imports_another(step)}
    apart = []
    for step in steps:
        if step.urn in swapped and imports_another(step):
            apart.append(step.model_copy(update={"op": "delete", "new_state": None}))
            apart.append(step.model_copy(update={"op": "import", "old_state": None}))
        elif step.urn not in swapped or step.op not in ("import-replacement", "delete-replaced"):
            apart.append(step)
    return apart


def _one_for_each_resource(steps: list[Step]) -> list[Step]:
    """Each resource's main step. With --show-replacement-steps a replacement is three, and `replace` says most."""
    chosen: dict[tuple[str, bool], Step] = {}
    for step in steps:
        key = step.urn, step.op == "delete"
        earlier = chosen.get(key)
        outranked = earlier is not None and (earlier.op == "replace" or step.op == "delete-replaced")
        if step.action and not outranked:
            chosen[key] = step
    return list(chosen.values())
