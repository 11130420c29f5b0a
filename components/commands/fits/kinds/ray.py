"""The pods of KubeRay's kinds."""

from collections.abc import Iterator
from dataclasses import replace

from .pod_sets import Fields, Pods, PodSet, Source, merged, with_container


def cluster(spec: Fields, source: Source) -> Iterator[PodSet]:
    head = spec.mapping("headGroupSpec.template")
    if spec.get("enableInTreeAutoscaling", bool, False):
        resources = spec.mapping("autoscalerOptions.resources") or {"requests": {"cpu": "500m", "memory": "512Mi"}}
        head = merged(head, {"spec": {"containers": [{"name": "autoscaler", "resources": resources}]}})
    yield PodSet(head, role="head")
    for group in spec.each("workerGroupSpecs"):
        fewest = group.count("minReplicas", 0)
        replicas = max(group.count("replicas", 0), fewest)
        most = group.maximum("maxReplicas", None if spec.data.get("enableInTreeAutoscaling") else replicas)
        fewest = replicas if most is None else min(fewest if "maxReplicas" in group.data else replicas, most)
        yield PodSet(group.mapping("template"), fewest, most, group.text("groupName"), group.count("numOfHosts"))


def job(spec: Fields, source: Source) -> Pods:
    ends = spec.get("shutdownAfterJobFinishes", bool, False) or "deletionStrategy" in spec.data
    if own := spec.at("rayClusterSpec"):
        yield from (replace(pods, ends=ends) for pods in cluster(own, source))
    if spec.text("submissionMode", "K8sJobMode") == "K8sJobMode":
        given = spec.mapping("submitterPodTemplate")
        template = given or with_container({}, "ray-job-submitter", cpu="500m", memory="200Mi")
        yield PodSet(template, role="submitter", ends=True, is_incidental=True, controller="Job")
