"""A shell script that does with kubectl what a stack's pins and PDBs do, and undoes it."""

import json
import shlex
from collections.abc import Sequence

from ...common.errors import InputError
from ...common.text import plain
from ...gke.labels import GKE_POOL_LABEL
from ...gke.system_workloads import SYSTEM_NAMESPACE, SYSTEM_NAMESPACES
from ...kube.dump import DUMP_ADVICE
from ...kube.objects import DaemonSet, Deployment, Namespace, Pod, PodDisruptionBudget, Workload
from ...kube.snapshot import Snapshot
from ...pinning.annotation import ANNOTATION, PinRecord, own_keys, pin_patch, record_of
from ...pinning.pdbs import PlannedPdb, choose_pdbs, pdb_spec
from ...pinning.pins import choose_pins, in_waves
from .inventory import Inventory, pinnable, why_unfit

_OWNER = "script"
_PDB_LABELS = {"gke-zero/made-by": _OWNER}
_SCRIPT = """\
#!/bin/sh
# Pins GKE's own workloads to the pool {pool}, which restarts each once, and lets the autoscaler move them.
#   sh THIS_FILE        apply
#   sh THIS_FILE undo   take it all off again
# Run it again after GKE upgrades the cluster: write a new one with `gke-zero doctor --script`.
{warnings}set -eu
timeout=${{TIMEOUT:-15m}}
{identity}
# Each takes: namespace, kind/name, the pods' labels, the patch, and the patch that undoes it.
pin() {{
  kubectl -n "$1" patch "$2" --type merge -p "$4"
  kubectl -n "$1" rollout status "$2" --timeout "$timeout" && return
  unpin "$@"
  echo "$1/$2 did not roll out on the system pool, so its pin is off again. Make room there, and run this again." >&2
  exit 1
}}
unpin() {{
  [ -n "$(kubectl -n "$1" get "$2" --ignore-not-found -o name)" ] || return 0
  kubectl -n "$1" patch "$2" --type merge -p "$5"
  # A StatefulSet does not replace a Pending pod by itself.
  kubectl -n "$1" delete pods --selector "$3" --field-selector status.phase=Pending --wait=false >/dev/null
  kubectl -n "$1" rollout status "$2" --timeout "$timeout" || true
}}

# kube-dns comes last, when the others have shown that the pool works.
each_workload() {{
{workloads}
}}

case "${{1:-apply}}" in
apply)
  if ! kubectl get nodes --selector {selector} --no-headers | grep -q ' Ready '; then
    echo "The pool has no Ready node here. Is kubectl pointed at the right cluster?" >&2
    exit 1
  fi
{pdbs}  each_workload pin
  ;;
undo)
  each_workload unpin
  kubectl -n kube-system delete poddisruptionbudgets --selector {ours}
  ;;
*)
  echo "Give no argument, or undo." >&2
  exit 2
  ;;
esac
"""
_IDENTITY = """
if [ "$(kubectl get namespace kube-system -o 'jsonpath={{.metadata.uid}}')" != {uid} ]; then
  echo "kubectl is pointed at another cluster than the one that this script was written for." >&2
  exit 1
fi
"""


def pin_script(snapshot: Snapshot, inventory: Inventory) -> str:
    """Writes the script. Raises InputError where a stack would refuse to pin."""
    workloads = pinnable(snapshot, SYSTEM_NAMESPACES)
    pool = _system_pool(snapshot, inventory, workloads)
    selector = {GKE_POOL_LABEL: inventory.nodes[pool][0].metadata.labels[GKE_POOL_LABEL]}
    namespaces = [each for each in snapshot.all(Namespace) if each.name in SYSTEM_NAMESPACES]
    pins = choose_pins(workloads, inventory.nodes[pool], selector, namespaces, advice="")  # A script has no settings.
    by_name = {(each.kind, each.metadata.namespace, each.name): each for each in workloads}
    in_turn = [by_name[pin.kind, pin.namespace, pin.name] for wave in in_waves(pins.pins) for pin in wave]

    in_kube_system = Snapshot(
        item
        for kind in (PodDisruptionBudget, DaemonSet, Pod)
        for item in snapshot.all(kind)
        if item.metadata.namespace == SYSTEM_NAMESPACE
    )
    pdbs = choose_pdbs(
        [each for each in workloads if each.metadata.namespace == SYSTEM_NAMESPACE],
        lambda _: True,
        in_kube_system,
        lambda pdb: _PDB_LABELS.items() <= pdb.metadata.labels.items(),
    )
    warnings = [*pins.warnings, *pdbs.warnings]
    uid = next((each.metadata.uid for each in namespaces if each.name == SYSTEM_NAMESPACE), "")
    return _SCRIPT.format(
        pool=plain(selector[GKE_POOL_LABEL]),
        warnings="".join(f"# {plain(warning)}\n" for warning in warnings),
        identity=_IDENTITY.format(uid=shlex.quote(plain(uid))) if uid else "",
        workloads="\n".join(_line(each, selector) for each in in_turn) or "  :",
        selector=shlex.quote(plain(_query(selector))),
        pdbs=_applying(pdbs.pdbs),
        ours=_query(_PDB_LABELS),
    )


def _system_pool(snapshot: Snapshot, inventory: Inventory, workloads: Sequence[Workload]) -> str:
    if snapshot.partial or not (snapshot.has_read(Deployment) and snapshot.has_read(DaemonSet)):
        raise InputError(f"A script needs every namespace's pods, workloads and PDBs. {DUMP_ADVICE}")
    if any((record := record_of(each)) and record.owner != _OWNER for each in workloads):
        raise InputError("A gke-zero stack holds this cluster's pins. Run `pulumi up` there, in place of a script.")
    pool, fix = inventory.system_pool, "Add a small untainted pool with a minimum of one node, and ask again."
    if pool is None or GKE_POOL_LABEL not in inventory.nodes[pool][0].metadata.labels:
        raise InputError(f"No running pool suits GKE's own pods, so there is no script. {fix}")
    if unfit := why_unfit(pool, snapshot, inventory, SYSTEM_NAMESPACES):
        raise InputError(f"{plain(pool)}, the likeliest system pool, {unfit}, so there is no script. {fix}")
    return pool


def _line(workload: Workload, selector: dict[str, str]) -> str:
    added = dict(selector.items() - own_keys(workload).items())
    keys_off = {"template": {"spec": {"nodeSelector": dict.fromkeys(added)}}}
    patches = (
        pin_patch(workload, PinRecord(_OWNER, added, True)),
        {"metadata": {"annotations": {ANNOTATION: None}}, "spec": keys_off},
    )
    name = f"{workload.kind.lower()}/{workload.name}"
    words = (workload.metadata.namespace, name, _query(workload.spec.template.metadata.labels))
    quoted = [shlex.join(map(plain, words)), *(shlex.quote(json.dumps(each)) for each in patches)]
    return '  "$1" ' + " \\\n    ".join(quoted)


def _applying(pdbs: Sequence[PlannedPdb]) -> str:
    manifests = [
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": f"{pdb.name}-gke-zero", "namespace": SYSTEM_NAMESPACE, "labels": _PDB_LABELS},
            "spec": pdb_spec(pdb.selector),
        }
        for pdb in pdbs
    ]
    documents = "".join(f"{json.dumps(each)}\n" for each in manifests)
    return f"  kubectl apply --filename - <<'PDBS'\n{documents}PDBS\n" if pdbs else ""


def _query(labels: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())
