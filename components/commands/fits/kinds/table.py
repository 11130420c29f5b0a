"""The kinds that make pods, and those that are known to make none."""

from . import argo, batch, built_in, ray, services, spark
from .pod_sets import Reader

# Group and kind: where it keeps its spec, and what reads that. Kubernetes' own groups count as "".
READERS: dict[tuple[str, str], tuple[str, Reader]] = {
    ("", "Pod"): ("", built_in.pod),
    ("", "Deployment"): ("spec", built_in.replicated),
    ("", "ReplicaSet"): ("spec", built_in.replicated),
    ("", "ReplicationController"): ("spec", built_in.replicated),
    ("", "StatefulSet"): ("spec", built_in.replicated),
    ("", "DaemonSet"): ("spec", built_in.replicated),
    ("", "Job"): ("spec", built_in.job),
    ("", "CronJob"): ("spec.jobTemplate.spec", built_in.job),
    ("actions.github.com", "AutoscalingRunnerSet"): ("spec", batch.runner_scale_set),
    ("argoproj.io", "Workflow"): ("spec", argo.workflow),
    ("argoproj.io", "WorkflowTemplate"): ("spec", argo.workflow),
    ("argoproj.io", "ClusterWorkflowTemplate"): ("spec", argo.workflow),
    ("argoproj.io", "CronWorkflow"): ("spec.workflowSpec", argo.workflow),
    ("argoproj.io", "Rollout"): ("spec", services.rollout),
    ("batch.volcano.sh", "Job"): ("spec", batch.volcano_job),
    ("batch.volcano.sh", "CronJob"): ("spec.jobTemplate.spec", batch.volcano_job),
    ("flow.volcano.sh", "JobTemplate"): ("spec", batch.volcano_job),
    ("jobset.x-k8s.io", "JobSet"): ("spec", batch.job_set),
    ("keda.sh", "ScaledJob"): ("spec", batch.scaled_job),
    **{
        ("kubeflow.org", f"{framework}Job"): ("spec", batch.kubeflow_job)
        for framework in ("PyTorch", "TF", "MPI", "XGBoost", "Paddle", "JAX", "MX")
    },
    ("kubeflow.org", "Notebook"): ("spec", built_in.replicated),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): ("spec", services.leader_worker_set),
    ("monitoring.coreos.com", "Prometheus"): ("spec", services.prometheus),
    ("monitoring.coreos.com", "PrometheusAgent"): ("spec", services.prometheus),
    ("monitoring.coreos.com", "Alertmanager"): ("spec", services.prometheus),
    ("monitoring.coreos.com", "ThanosRuler"): ("spec", services.prometheus),
    ("postgresql.cnpg.io", "Cluster"): ("spec", services.postgres),
    ("postgresql.cnpg.io", "Pooler"): ("spec", services.pooler),
    ("ray.io", "RayCluster"): ("spec", ray.cluster),
    ("ray.io", "RayService"): ("spec.rayClusterConfig", ray.cluster),
    ("ray.io", "RayJob"): ("spec", ray.job),
    ("ray.io", "RayCronJob"): ("spec.jobTemplate", ray.job),
    ("serving.knative.dev", "Service"): ("spec", services.knative),
    ("serving.knative.dev", "Configuration"): ("spec", services.knative),
    ("serving.kserve.io", "InferenceService"): ("spec", services.inference_service),
    ("sparkoperator.k8s.io", "SparkApplication"): ("spec", spark.application),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): ("spec.template", spark.application),
    ("trainer.kubeflow.org", "TrainJob"): ("spec", batch.train_job),
}

# Group and kind: its fields for the fewest and the most replicas of its target, each with its default.
SCALERS = {
    ("", "HorizontalPodAutoscaler"): (("minReplicas", 1), ("maxReplicas", None)),
    ("keda.sh", "ScaledObject"): (("minReplicaCount", 0), ("maxReplicaCount", 100)),
}

_PODLESS_GROUPS = (
    *("cert-manager.io", "external-secrets.io", "bitnami.com", "secrets-store.csi.x-k8s.io", "kueue.x-k8s.io"),
    *("cloud.google.com", "networking.gke.io", "net.gke.io", "auto.gke.io", "gkebackup.gke.io", "monitoring.gke.io"),
    *(
        "monitoring.googleapis.com",
        "monitoring.coreos.com",
        "scheduling.volcano.sh",
        "scheduling.run.ai",
        "eventing.keda.sh",
    ),
    *("networking.istio.io", "security.istio.io", "telemetry.istio.io", "cilium.io", "projectcalico.org"),
    *("traefik.io", "projectcontour.io", "kyverno.io", "gatekeeper.sh", "internal.knative.dev", "k8s.cni.cncf.io"),
    # Kubernetes' own. Not all of k8s.io, which Spark's operator and others use too.
    *(f"{name}.k8s.io" for name in ("authorization", "authentication", "admissionregistration", "apiextensions")),
    *(f"{name}.k8s.io" for name in ("apiregistration", "apiserver", "autoscaling", "certificates", "coordination")),
    *(f"{name}.k8s.io" for name in ("discovery", "events", "networking", "node", "resource", "scheduling", "storage")),
)
_PODLESS_KINDS = {
    "argoproj.io": ("AppProject", "WorkflowEventBinding"),
    "flow.volcano.sh": ("JobFlow",),
    "keda.sh": ("TriggerAuthentication", "ClusterTriggerAuthentication"),
    "postgresql.cnpg.io": (
        *("Backup", "ScheduledBackup", "Database", "DatabaseRole", "Publication", "Subscription"),
        *("ImageCatalog", "ClusterImageCatalog"),
    ),
    "serving.knative.dev": ("Route", "DomainMapping"),
    "serving.kserve.io": ("ServingRuntime", "ClusterServingRuntime", "ClusterStorageContainer", "TrainedModel"),
    "trainer.kubeflow.org": ("TrainingRuntime", "ClusterTrainingRuntime"),
}


def is_podless(group: str, kind: str) -> bool:
    """Whether a kind with no reader is known to make no pods of its own."""
    if not group or kind in _PODLESS_KINDS.get(group, ()):
        return True
    return any(f".{group}".endswith(f".{known}") for known in _PODLESS_GROUPS)
