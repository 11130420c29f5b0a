"""The pods of operators whose work ends."""

from .built_in import jobs
from .pod_sets import Fields, Json, Pods, PodSet, Source, Unjudged, merged

_STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"


def job_set(spec: Fields, source: Source) -> Pods:
    for job in spec.each("replicatedJobs"):
        yield jobs(job.at("template.spec"), job.count("replicas"), job.count("replicas"), job.text("name"))


def scaled_job(spec: Fields, source: Source) -> Pods:
    yield jobs(spec.at("jobTargetRef"), spec.count("minReplicaCount", 0), spec.count("maxReplicaCount", 100))


def volcano_job(spec: Fields, source: Source) -> Pods:
    shared = {"spec": spec.scheduling()}
    for task in spec.each("tasks"):
        replicas = task.count("replicas")
        yield PodSet(merged(shared, task.mapping("template")), replicas, replicas, task.text("name"), ends=True)


def runner_scale_set(spec: Fields, source: Source) -> Pods:
    yield PodSet(spec.mapping("template"), spec.count("minRunners", 0), spec.maximum("maxRunners"), "runner", ends=True)
    listener = merged({"spec": {"containers": [{"name": "listener"}]}}, spec.mapping("listenerTemplate"))
    yield PodSet(listener, role="listener", is_incidental=True)


def kubeflow_job(spec: Fields, source: Source) -> Pods:
    for roles in (spec.at(key) for key in spec.data if key.endswith("ReplicaSpecs")):
        for role in roles.data:
            replicas, elastic = roles.at(role).count("replicas"), spec.at("elasticPolicy") if role == "Worker" else None
            fewest, most = ((elastic or Fields({})).count(key, replicas) for key in ("minReplicas", "maxReplicas"))
            yield PodSet(roles.at(role).mapping("template"), fewest, most, role, ends=True)


def train_job(spec: Fields, source: Source) -> Pods:
    """A TrainJob is its runtime's JobSet, with what it overrides."""
    kind, name = spec.text("runtimeRef.kind", "ClusterTrainingRuntime"), spec.text("runtimeRef.name")
    if (runtime := source.find(kind, name)) is None:
        yield Unjudged(f"its pods are described by the {kind} {name}, which is not in the input")
        return
    patches = (each.mapping("trainingRuntimeSpec.template.spec") for each in spec.each("runtimePatches"))
    job_set = Fields(merged(runtime.mapping("spec.template.spec"), *patches), f"{kind} {name}")
    nodes = spec.count("trainer.numNodes", runtime.count("spec.mlPolicy.numNodes"))
    resources = spec.mapping("trainer.resourcesPerNode")
    for job in job_set.each("replicatedJobs"):
        role = job.text("name")
        template = merged(job.mapping("template.spec.template"), *_overrides(spec, role))
        is_trainer = job.mapping("template.metadata.labels").get(_STEP_LABEL) == "trainer"
        # With MPI the launcher has the label, and the Job named node does the work.
        is_node = role == "node" or (is_trainer and not runtime.mapping("spec.mlPolicy.mpi"))
        if resources and (is_node or is_trainer):
            template = merged(template, {"spec": {"containers": [{"name": "node", "resources": resources}]}})
        helpers = runtime.get("spec.mlPolicy.mpi.runLauncherAsNode", bool, False)
        count = max(nodes - helpers, 1) if is_node else job.count("replicas") * job.count("template.spec.parallelism")
        yield PodSet(
            template, count, count, role, ends=True, is_incidental=not (is_node or is_trainer), controller="Job"
        )


def _overrides(spec: Fields, role: str) -> list[Json]:
    return [
        {"spec": each.at("spec").scheduling() | each.scheduling(), "metadata": each.mapping("metadata")}
        for key in ("podSpecOverrides", "podTemplateOverrides")
        for each in spec.each(key)
        if any(target.text("name") == role for target in each.each("targetJobs"))
    ]
