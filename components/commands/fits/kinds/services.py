"""The pods of operators whose work runs on."""

from ....gke.labels import HOSTNAME_LABEL
from .pod_sets import Fields, Json, Pods, PodSet, Source, Unjudged, merged, whole_number, with_container

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_KSERVE_DEFAULTS = {"cpu": "1", "memory": "2Gi"}
_KSERVE_CONTAINER = "kserve-container"
_KSERVE_MODELS = (
    *("model", "sklearn", "xgboost", "tensorflow", "pytorch", "triton", "onnx", "huggingface", "pmml", "lightgbm"),
    *("paddle", "art", "alibi"),
)


def rollout(spec: Fields, source: Source) -> Pods:
    template = spec.mapping("template")
    if not template and (name := spec.text("workloadRef.name")):
        if (deployment := source.find("Deployment", name)) is None:
            yield Unjudged(f"its pods are described by the Deployment {name}, which is not in the input")
            return
        template = deployment.mapping("spec.template")
    yield PodSet(template, spec.count("replicas"), spec.count("replicas"), controller="ReplicaSet")


def leader_worker_set(spec: Fields, source: Source) -> Pods:
    groups, group = spec.count("replicas"), spec.at("leaderWorkerTemplate")
    worker = group.mapping("workerTemplate")
    yield PodSet(group.mapping("leaderTemplate") or worker, groups, groups, "leader", controller="StatefulSet")
    if (size := group.count("size")) > 1:
        yield PodSet(worker, groups, groups, "worker", size - 1, controller="StatefulSet")


def knative(spec: Fields, source: Source) -> Pods:
    annotations = spec.mapping("template.metadata.annotations")

    def bound(*names: str) -> int:
        keys = [key for name in names if (key := f"autoscaling.knative.dev/{name}") in annotations]
        return whole_number(annotations[keys[0]], keys[0]) if keys else 0

    template = with_container(spec.mapping("template"), "queue-proxy", cpu="25m")
    fewest, most = bound("min-scale", "minScale"), bound("max-scale", "maxScale")
    yield PodSet(template, fewest, most or None, controller="ReplicaSet")


def inference_service(spec: Fields, source: Source) -> Pods:
    for role in ("predictor", "transformer", "explainer"):
        if not (component := spec.at(role)):
            continue
        model = next((component.at(key) for key in _KSERVE_MODELS if key in component.data), Fields({}))
        name = model.text("runtime")
        runtime = source.find("ServingRuntime", name) or source.find("ClusterServingRuntime", name) or Fields({})
        fewest, most = component.count("minReplicas"), component.count("maxReplicas", 0)
        template = _served(runtime.at("spec"), component, model.mapping("resources"))
        yield PodSet(template, fewest, max(most, fewest) if most else None, role, controller="ReplicaSet")
        if workers := component.at("workerSpec"):
            count = max(workers.count("pipelineParallelSize", 2) - 1, 1)
            template = _served(runtime.at("spec.workerSpec"), workers, {})
            yield PodSet(template, count, count, "worker", controller="ReplicaSet")


def _served(runtime: Fields, component: Fields, resources: Json) -> Json:
    """KServe lays a component over its runtime, and gives the model server's container default requests."""
    containers = [each.data for each in component.each("containers")]
    if resources or not containers:
        containers.insert(0, {"name": _KSERVE_CONTAINER, "resources": resources})
    spec = Fields(
        merged(
            runtime.scheduling() | {"containers": [each.data for each in runtime.each("containers")]},
            component.scheduling() | {"containers": containers},
        )
    )
    server, *others = spec.each("containers")
    requests = _KSERVE_DEFAULTS | server.mapping("resources.limits") | server.mapping("resources.requests")
    containers = [merged(server.data, {"resources": {"requests": requests}}), *(each.data for each in others)]
    metadata = {key: component.mapping(key) for key in ("labels", "annotations")}
    return {"metadata": metadata, "spec": spec.data | {"containers": containers}}


def postgres(spec: Fields, source: Source) -> Pods:
    given, labels = spec.at("affinity"), {"cnpg.io/cluster": source.name, "cnpg.io/podRole": "instance"}
    apart = [each.data for each in given.each(f"additionalPodAntiAffinity.{_REQUIRED}")]
    if given.get("enablePodAntiAffinity", bool, True) and given.text("podAntiAffinityType") == "required":
        apart.append(
            {"labelSelector": {"matchLabels": labels}, "topologyKey": given.text("topologyKey") or HOSTNAME_LABEL}
        )
    affinity = {
        "nodeAffinity": given.mapping("nodeAffinity"),
        "podAffinity": given.mapping("additionalPodAffinity"),
        "podAntiAffinity": {_REQUIRED: apart},
    }
    containers = [{"name": "postgres", "resources": spec.mapping("resources")}]
    pod = spec.scheduling() | given.scheduling() | {"affinity": affinity, "containers": containers}
    template = {"metadata": merged(spec.mapping("inheritedMetadata"), {"labels": labels}), "spec": pod}
    yield PodSet(template, spec.count("instances"), spec.count("instances"))


def pooler(spec: Fields, source: Source) -> Pods:
    template = merged({"spec": {"containers": [{"name": "pgbouncer"}]}}, spec.mapping("template"))
    yield PodSet(template, spec.count("instances"), spec.count("instances"), controller="ReplicaSet")


def prometheus(spec: Fields, source: Source) -> Pods:
    """Prometheus and the other kinds of its operator, which share their fields."""
    main = {"PrometheusAgent": "prometheus", "ThanosRuler": "thanos-ruler"}.get(source.kind, source.kind.lower())
    resources = spec.at("resources")
    if main == "alertmanager":
        resources = Fields(merged({"requests": {"memory": "200Mi"}}, resources.data))
    labels = {"app.kubernetes.io/name": main, "app.kubernetes.io/instance": source.name, main: source.name}
    pod = spec.scheduling() | {"containers": [{"name": main, "resources": resources.data}]}
    template = with_container({"spec": pod}, "config-reloader", cpu="10m", memory="50Mi")
    own = {key: spec.data[key] for key in ("containers", "initContainers") if key in spec.data}
    template = merged(template, {"spec": own, "metadata": merged(spec.mapping("podMetadata"), {"labels": labels})})
    shards, controller = spec.count("shards"), spec.text("mode", "StatefulSet")
    yield PodSet(template, shards, shards, each=spec.count("replicas"), controller=controller)
