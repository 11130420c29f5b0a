"""Finds the steps that weaken security or protection. `gke/safeguards.py` says which values do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...gke.provider_fields import merged, nested
from ...gke.safeguards import AUTHORIZED, IP_ENDPOINT, OF_STORED_DATA, OPEN_TO_EVERYONE, SAFEGUARDS, Safeguard, weakened
from ...nodepool.ownership import setting_for
from ...plan.cluster_inputs import cluster_inputs
from ...plan.pool_inputs import SAFE_DEFAULTS
from ...settings.models import ClusterSettings
from .changed_fields import causes, changed_fields
from .changes import Cause, Change, ChangeKind
from .preview import CLUSTER, DELETION_LOCK, Preview, Step
from .values import FieldChange, as_text, differences, holds_opaque, parse_path, readable, value_at

_WEAKENED = ChangeKind.SECURITY_WEAKENED
_DELETION_GUARD = "gke-zero:index:DeletionGuard"
_A_NEW_POOL = {
    **SAFE_DEFAULTS,
    # These two follow from a cluster that we make.
    "networkConfig.enablePrivateNodes": True,
    "nodeConfig.workloadMetadataConfig.mode": "GKE_METADATA",
}
_FOLLOW_A_SETTING = (IP_ENDPOINT, "management.autoRepair", "management.autoUpgrade")

Losses = dict[str, list[FieldChange]]
"""The fields behind each loss."""


def losses_of(step: Step) -> Losses:
    """What a step on a cluster or a pool weakens."""
    if step.action == "create":
        return _losses_on_create(step)
    fields = changed_fields(step) if step.action in ("update", "replace") else []
    if step.action == "replace":  # The provider may report only what forces it.
        fields += [edit for edit in differences(step.old.inputs, step.new.inputs) if edit not in fields]
    return _fields_by_loss(weakened(step.kind, live_fields(step), readable(step.new.inputs)), step, fields)


def weakening_changes(step: Step, change: Change) -> Iterator[Change]:
    for loss, fields in losses_of(step).items():
        yield replace(change, kind=_WEAKENED, consequence=f"{loss}.", causes=causes(step, fields))


def live_fields(step: Step) -> dict[str, Any]:
    """The fields before the step, with what Google chose for those that the program left out."""
    return merged(readable(step.old.inputs), readable(step.old.outputs))


def hides_a_safeguard(step: Step, field: FieldChange) -> bool:
    """Whether the field bears on security, and the preview does not show its value."""
    is_inline = field.path[0] == "nodePools"
    own = replace(field, path=field.path[2:]) if is_inline else field
    guarded = (parse_path(each.field) for each in SAFEGUARDS["pool" if is_inline else step.kind])
    return holds_opaque([field.before, field.after]) and any(map(own.touches, guarded))


def judge_data_protection(step: Step, noun: str) -> Iterator[Change]:
    """Judges an update of a database, a bucket or the like."""
    before, after = live_fields(step), readable(step.new.inputs)
    found = [each for each in OF_STORED_DATA if each.is_weakened(before, after)]
    for loss, fields in _fields_by_loss(found, step, changed_fields(step)).items():
        why = tuple(Cause(field.name, field.name, as_text(field.before), as_text(field.after)) for field in fields)
        yield Change(_WEAKENED, step.urn, noun, step.name, f"{loss}.", why)


def judge_options(step: Step, preview: Preview) -> Iterator[Change]:
    """Judges Pulumi's `protect` and `retainOnDelete`, which can come off a resource that is otherwise the same."""
    old, new = step.old, step.new
    if lifts_deletion_protection(step):
        # It sets `protect` too. On a cluster that we only look up, the lock is all that holds it.
        clusters = (each for each in preview.of_type(CLUSTER) if each.is_ours and each.parent_name == step.parent_name)
        if step.type == DELETION_LOCK and not any(map(lifts_deletion_protection, clusters)):
            cause = Cause("deletionProtection", "deletionProtection", "true", as_text(new.inputs["deletionProtection"]))
            lost = "loses its deletion protection, so `destroy` can delete the pools that this stack made."
            yield Change(_WEAKENED, step.urn, "Cluster", step.parent_name, lost, (cause,))
    elif old.protect and not new.protect and step.type != _DELETION_GUARD:
        lost = "loses Pulumi's protection, so a later `up` or `destroy` can delete it."
        yield Change(_WEAKENED, step.urn, "Resource", step.name, lost, (Cause("protect", "", "true", "false"),))
    if old.retain_on_delete and not new.retain_on_delete:
        lost = "will now be deleted when it leaves the stack."
        yield Change(_WEAKENED, step.urn, "Resource", step.name, lost, (Cause("retainOnDelete", "", "true", "false"),))


def lifts_deletion_protection(step: Step) -> bool:
    before, after = (state.inputs.get("deletionProtection") for state in (step.old, step.new))
    return step.type in (CLUSTER, DELETION_LOCK) and before is True and after is False


def _fields_by_loss(safeguards: Iterable[Safeguard], step: Step, fields: list[FieldChange]) -> Losses:
    """Keeps the losses that the step's own changes cause. Google keeps many fields that a program leaves out."""
    losses: Losses = {}
    for each in safeguards:
        own, others = parse_path(each.field), [parse_path(field) for field in each.also]
        blamed = [field for field in fields if field.touches(own)]
        blamed = blamed or [field for field in fields if any(map(field.touches, others))]
        is_hidden = any(holds_opaque(value_at(step.new.inputs, path)) for path in (own, *others))
        if blamed and not is_hidden:
            losses.setdefault(each.loss, []).extend(blamed)
    return losses


def _losses_on_create(step: Step) -> Losses:
    """Compares a new cluster or pool with the defaults: ours, or else GKE's.

    What one of our settings chooses does not count, but for an endpoint that is open to everyone.
    """
    inputs, kind = readable(step.new.inputs), step.kind
    if kind == "pool":
        defaults = nested(_A_NEW_POOL) if step.is_ours else {}
    else:
        ours = cluster_inputs(ClusterSettings(location="us-central1"))
        defaults = ours if step.is_ours else {"controlPlaneEndpointsConfig": ours["controlPlaneEndpointsConfig"]}
        defaults[AUTHORIZED] = {"gcpPublicCidrsAccessEnabled": False}
    stated = [field for field in differences(defaults, inputs) if field.after is not None]
    overridden = [each for each in stated if not setting_for(kind, each.name) and each.name not in _FOLLOW_A_SETTING]
    found = weakened(kind, defaults, inputs)
    wide_open = [each for each in found if each is OPEN_TO_EVERYONE]
    return _fields_by_loss(found, step, overridden) | _fields_by_loss(wide_open, step, stated)
