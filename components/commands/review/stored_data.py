"""Judges the resources that hold data: databases, volumes, buckets, keys, and what takes those along."""

from collections.abc import Iterator

from .changes import Cause, Change, ChangeKind
from .preview import Step
from .security import judge_data_protection
from .values import value_at

_DATA = "the data in it is lost."
_BACKUP = "nothing can be restored from it any more."
_KEY = "what it encrypted cannot be read once it is destroyed."
# By type token, without the resource's own module: (noun, what its deletion costs).
_GOOGLES = {
    "alloydb:Backup": ("Backup", _BACKUP),
    "alloydb:Cluster": ("AlloyDB cluster", _DATA),
    "alloydb:Instance": ("AlloyDB instance", "its clients lose the database."),
    "artifactregistry:Repository": ("Repository", "its images and packages are lost."),
    "backupdisasterrecovery:BackupVault": ("Backup vault", _BACKUP),
    "bigquery:Dataset": ("BigQuery dataset", _DATA),
    "bigquery:Table": ("BigQuery table", _DATA),
    "bigtable:Instance": ("Bigtable instance", _DATA),
    "bigtable:Table": ("Bigtable table", _DATA),
    "compute:Disk": ("Disk", _DATA),
    "compute:RegionDisk": ("Disk", _DATA),
    "compute:Snapshot": ("Snapshot", _BACKUP),
    "filestore:Backup": ("Backup", _BACKUP),
    "filestore:Instance": ("Filestore instance", _DATA),
    "filestore:Snapshot": ("Snapshot", _BACKUP),
    "firestore:Database": ("Firestore database", _DATA),
    "gkebackup:BackupPlan": ("Backup plan", "no more backups are made by it."),
    "kms:CryptoKey": ("KMS key", _KEY),
    "kms:CryptoKeyVersion": ("KMS key version", _KEY),
    "logging:ProjectBucketConfig": ("Log bucket", _DATA),
    "lustre:Instance": ("Lustre instance", _DATA),
    "managedkafka:Cluster": ("Kafka cluster", _DATA),
    "managedkafka:Topic": ("Kafka topic", _DATA),
    "memcache:Instance": ("Memcached instance", _DATA),
    "memorystore:Instance": ("Memorystore instance", _DATA),
    "netapp:Backup": ("Backup", _BACKUP),
    "netapp:Volume": ("NetApp volume", _DATA),
    "oracledatabase:AutonomousDatabase": ("Oracle database", _DATA),
    "oracledatabase:DbSystem": ("Oracle database", _DATA),
    "organizations:Project": ("Project", "everything in it is shut down, and then lost."),
    "parallelstore:Instance": ("Parallelstore instance", _DATA),
    "pubsub:Subscription": ("Subscription", "its unacknowledged messages are lost."),
    "pubsub:Topic": ("Topic", "its retained messages are lost, and its subscriptions get no more."),
    "redis:Cluster": ("Redis cluster", _DATA),
    "redis:Instance": ("Redis instance", _DATA),
    "secretmanager:RegionalSecret": ("Secret", "every version of it is lost."),
    "secretmanager:Secret": ("Secret", "every version of it is lost."),
    "spanner:Database": ("Spanner database", _DATA),
    "spanner:Instance": ("Spanner instance", _DATA),
    "sql:Database": ("Cloud SQL database", _DATA),
    "sql:DatabaseInstance": ("Cloud SQL instance", _DATA),
    "storage:Bucket": ("Bucket", _DATA),
}
# By API group and kind, whatever the version.
_KUBERNETES = {
    "apiextensions.k8s.io:CustomResourceDefinition": ("CRD", "every object of its kind is lost."),
    "apps:StatefulSet": ("StatefulSet", "its pods stop, and its PVCs go too if its retention policy says so."),
    "core:Namespace": ("Namespace", "every workload, Secret and PVC in it is lost."),
    "core:PersistentVolume": ("PV", "unless its reclaim policy is Retain, the data on it is lost."),
    "core:PersistentVolumeClaim": ("PVC", "unless its volume's reclaim policy is Retain, the data on it is lost."),
    "helm.sh:Release": ("Helm release", "what it installed is uninstalled, with any PVC among that."),
    "snapshot.storage.k8s.io:VolumeSnapshot": ("Snapshot", _BACKUP),
}
_BY_PACKAGE = {"gcp": _GOOGLES, "kubernetes": _KUBERNETES}


def judge_stored_data(step: Step) -> Iterator[Change]:
    """Nothing for a step that neither deletes data nor weakens its protection."""
    package, _, rest = step.type.partition(":")
    known = _BY_PACKAGE.get(package, {}).get(f"{rest.partition('/')[0]}:{rest.rpartition(':')[2]}")
    if known is None:
        return
    noun, lost = known
    if step.action == "update":
        yield from judge_data_protection(step, noun)
    elif step.action in ("delete", "replace") and not step.old.is_kept and not _holds_none(step):
        why = tuple(Cause(field, field) for field in step.replace_reasons)
        yield Change(ChangeKind.DATA_DELETED, step.urn, noun, step.name, f"is {step.action}d: {lost}", why)


def _holds_none(step: Step) -> bool:
    """Whether it is a BigQuery view, or a PV whose disk outlives it."""
    reclaims = value_at(step.old.outputs, ("spec", "persistentVolumeReclaimPolicy"))
    return reclaims == "Retain" or (step.type.startswith("gcp:bigquery/") and bool(step.old.inputs.get("view")))
