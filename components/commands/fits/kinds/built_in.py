"""The pods of Kubernetes' own kinds."""

from .pod_sets import Fields, Pods, PodSet, Source


def pod(manifest: Fields, source: Source) -> Pods:
    yield PodSet(manifest.data, ends=manifest.text("spec.restartPolicy", "Always") != "Always", controller="")


def replicated(spec: Fields, source: Source) -> Pods:
    replicas = spec.count("replicas")
    controller = {"Deployment": "ReplicaSet", "Notebook": "StatefulSet"}.get(source.kind)
    yield PodSet(spec.mapping("template"), replicas, replicas, controller=controller)


def job(spec: Fields, source: Source) -> Pods:
    yield jobs(spec, 1, 1)


def jobs(spec: Fields, fewest: int, most: int | None, role: str = "") -> PodSet:
    """The pods of several Jobs with this spec."""
    parallelism = spec.count("parallelism")
    each = min(parallelism, spec.count("completions", parallelism))
    return PodSet(spec.mapping("template"), fewest, most, role, each, ends=True, controller="Job")
